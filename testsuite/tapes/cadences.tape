// Each part of one expression runs at its own cadence.
tape 2 cadences

port t f64[1]
port u f64[33]
port du f64[33]
parameter p[33] default [0.5]
forcing f[33] default [1.5]

def p[33] = input p
def f[33] = input f
def x[33] = argument u
def rate[33] = map x[i0] * (sqrt(abs(p[i0]) + 2.0) / (f[i0] * f[i0] + 1.0))

entry rhs(t, u) -> (du) hot
    write rate to du
