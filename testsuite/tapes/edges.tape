// Zero, clamped and one-sided edges are split off, so that the interior has no branch.
tape 2 edges

port t f64[1]
port u f64[315]
port du f64[315]

def x[35, 9] = argument u
def slope[36, 9] = map x[i0, i1] - x[i0 - 1, i1]
def rate[35, 9] = map select(i1 == 0, x[i0, 1] - x[i0, 0], slope[i0 + 1, i1] - slope[i0, min(i1 + 1, 8)])

entry rhs(t, u) -> (du) hot
    write rate to du
