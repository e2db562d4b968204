// Costly fluxes on a periodic grid pass through rolling rows, in one kernel.
tape 2 fluxes

port t f64[1]
port u f64[777]
port du f64[777]

def h[37, 21] = argument u
def c[37, 21] = map sqrt(abs(h[i0, i1])) / (h[i0, i1] * h[i0, i1] + 1.0)
def east[37, 21] = map c[i0, i1] / (c[mod(i0 + 1, 37), i1] + 2.0)
def north[37, 21] = map c[i0, i1] / (c[i0, mod(i1 + 1, 21)] + 2.0)
def rate[37, 21] = map east[mod(i0 - 1, 37), i1] - east[i0, i1] + north[i0, mod(i1 - 1, 21)] - north[i0, i1]

entry rhs(t, u) -> (du) hot
    write rate to du
