// Ragged rows through a table, and a scatter back.
tape 2 mesh

port t f64[1]
port u f64[7]
port du f64[7]

def x[7] = argument u
def starts[8] = data int [0, 2, 2, 5, 6, 9, 10, 12]
def neighbours[12] = data int [1, 6, 0, 3, 9, 2, 4, 5, 6, -1, 0, 5]
def gathered[7] = map fold add(i1 in starts[i0]..starts[i0 + 1]: x[neighbours[i1]] - x[i0])
def rate[7] = scatter add(i0 in 0..12 if i0 != 3: gathered[i0 / 2] to [neighbours[i0]])

entry rhs(t, u) -> (du) hot
    write rate to du
