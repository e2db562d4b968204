// A chain of pointwise rules is one loop, and what depends on a parameter alone leaves it.
tape 2 pointwise

port t f64[1]
port u f64[101]
port du f64[101]
parameter k default [0.7]

def k = input k
def x[101] = argument u
def a[101] = map x[i0] * exp(-k)
def b[101] = map a[i0] * a[i0] + 1.0
def rate[101] = map sqrt(b[i0]) - a[i0]

entry rhs(t, u) -> (du) hot
    write rate to du
observed b[101] = b
