// Sweeps down and up and a fold, along columns, run in blocks with their lanes across the columns.
tape 2 columns

port t f64[1]
port u f64[1050]
port du f64[1050]

def q[150, 7] = argument u
def depth[150, 7] = sweep down 1: prior f64[i0, i1 + 1] + abs(q[i0, i1])
def light[150, 7] = sweep up 1: 0.5 * prior f64[i0, i1 - 1] + 1.0 / (1.0 + depth[i0, i1])
def mean[150] = map fold add(i1 in 0..7: light[i0, i1])
def rate[150, 7] = map light[i0, i1] - mean[i0]

entry rhs(t, u) -> (du) hot
    write rate to du
