// The first fault in document order is the one reported, and an arm that is not taken has none.
tape 2 faults

port t f64[1]
port u f64[23]
port du f64[23]
forcing wind
rule speed

def wind = input wind
def x[23] = argument u
def table[3] = data f64 [1, 2, 4]
def drag[23] = map select(x[i0] < 0.0, 0.0, guard(int(x[i0]) < 3, "beyond the table", table[int(x[i0])]))
def speed[23] = map guard(x[i0] > -1.4, "too slow", x[i0] * wind)
def rate[23] = map speed[i0] - drag[i0]

entry rhs(t, u) -> (du) hot
    write rate to du
observed drag[23] = drag
