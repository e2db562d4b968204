// Binary32 records, one after another, whose number is given at run time.
tape 2 records

size n max 1000
port inputs f32[3*n]
port outputs f32[2*n]

def a[n] = argument inputs at 0 by [3]
def b[n] = argument inputs at 1 by [3]
def c[n] = argument inputs at 2 by [3]
def sum[n] = map a[i0] * b[i0] + c[i0]
def least[n] = map min(sum[i0], a[i0] / f32(3.0))

entry run(inputs) -> (outputs) hot
    write sum to outputs at 0 by [2]
    write least to outputs at 1 by [2]
