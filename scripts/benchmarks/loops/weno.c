/* The workload `weno` by hand. The benchmark defines the sizes, IN and OUT before this text. */
static double fx[N * N], fy[N * N];
static inline double sq(double x) { return x * x; }
static inline __attribute__((always_inline)) double face(double a, double b, double c, double d, double e) {
  double w0 = 0.1 / sq(1e-6 + (13.0 / 12 * sq(a - 2 * b + c) + 0.25 * sq(a - 4 * b + 3 * c)));
  double w1 = 0.6 / sq(1e-6 + (13.0 / 12 * sq(b - 2 * c + d) + 0.25 * sq(b - d)));
  double w2 = 0.3 / sq(1e-6 + (13.0 / 12 * sq(c - 2 * d + e) + 0.25 * sq(3 * c - 4 * d + e)));
  return (w0 * (2 * a - 7 * b + 11 * c) + w1 * (5 * c - b + 2 * d) + w2 * (2 * c + 5 * d - e)) / (6 * (w0 + w1 + w2));
}
#define W(i) (((i) + N) % N)
void setup(void) {}
void rhs(IN, OUT) {
  for (long j = 0; j < N; j++) {
    const double *q = in + j * N, *a = in + W(j - 2) * N, *b = in + W(j - 1) * N, *d = in + W(j + 1) * N, *e = in + W(j + 2) * N;
    for (long i = 2; i < N - 2; i++) fx[j * N + i] = face(q[i - 2], q[i - 1], q[i], q[i + 1], q[i + 2]);
    for (long i = N - 2; i < N + 2; i++) fx[j * N + W(i)] = face(q[W(i - 2)], q[W(i - 1)], q[W(i)], q[W(i + 1)], q[W(i + 2)]);
    for (long i = 0; i < N; i++) fy[j * N + i] = face(a[i], b[i], q[i], d[i], e[i]);
  }
  for (long j = 0; j < N; j++) {
    const double *x = fx + j * N, *y = fy + j * N, *s = fy + W(j - 1) * N;
    out[j * N] = 1.5 * (x[N - 1] - x[0]) + 0.5 * (s[0] - y[0]);
    for (long i = 1; i < N; i++) out[j * N + i] = 1.5 * (x[i - 1] - x[i]) + 0.5 * (s[i] - y[i]);
  }
}
