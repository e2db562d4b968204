/* The workload `shallow_water` by hand. The benchmark defines the sizes, IN and OUT before this text. */
enum { C = N * N };
static double vx[C], vy[C], c[C], fx[3][C + 8], fy[3][C + 8];
static inline __attribute__((always_inline)) void face(IN, const double *v, double (*f)[C + 8], int along, long a, long b) {
  double sa = fabs(v[a]) + c[a], sb = fabs(v[b]) + c[b], fastest = sa > sb ? sa : sb;
  for (int s = 0; s < 3; s++) {
    double qa = in[s * C + a], qb = in[s * C + b], fa = qa * v[a], fb = qb * v[b];
    if (s == along) fa += 0.5 * (in[a] * in[a]) * 9.81, fb += 0.5 * (in[b] * in[b]) * 9.81;
    f[s][a] = 0.5 * (fa + fb - fastest * (qb - qa));
  }
}
void setup(void) {}
void rhs(IN, OUT) {
  for (long a = 0; a < C; a++) vx[a] = in[C + a] / in[a], vy[a] = in[2 * C + a] / in[a], c[a] = sqrt(9.81 * in[a]);
  for (long j = 0; j < N; j++) {
    long row = j * N, north = (j + 1) % N * N;
    for (long i = 0; i < N - 1; i++) face(in, vx, fx, 1, row + i, row + i + 1);
    face(in, vx, fx, 1, row + N - 1, row);
    for (long i = 0; i < N; i++) face(in, vy, fy, 2, row + i, north + i);
  }
  for (int s = 0; s < 3; s++) for (long j = 0; j < N; j++) {
    const double *x = fx[s] + j * N, *y = fy[s] + j * N, *south = fy[s] + (j + N - 1) % N * N;
    double *d = out + s * C + j * N;
    d[0] = (x[N - 1] - x[0]) + (south[0] - y[0]);
    for (long i = 1; i < N; i++) d[i] = (x[i - 1] - x[i]) + (south[i] - y[i]);
  }
}
