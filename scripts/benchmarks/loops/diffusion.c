/* The workload `diffusion` by hand. The benchmark defines the sizes, IN and OUT before this text. */
static const double zeros[N];
void setup(void) {}
void rhs(IN, OUT) {
  for (long k = 0; k < N; k++) for (long j = 0; j < N; j++) {
    const double *c = in + (k * N + j) * N;
    const double *n = j + 1 < N ? c + N : zeros, *s = j ? c - N : zeros;
    const double *up = k + 1 < N ? c + N * N : zeros, *dn = k ? c - N * N : zeros;
    double *d = out + (k * N + j) * N;
#define CELL(i, e, w) d[i] = 0.1 * (e + w + n[i] + s[i] + up[i] + dn[i] - 6 * c[i])
    CELL(0, c[1], 0);
    for (long i = 1; i < N - 1; i++) CELL(i, c[i + 1], c[i - 1]);
    CELL(N - 1, 0, c[N - 2]);
  }
}
