/* The workload `source_receptor` by hand. The benchmark defines the sizes, IN and OUT before this text. */
static double K[N][N];
void setup(void) { for (int j = 0; j < N; j++) for (int i = 0; i < N; i++) K[j][i] = 0.001 * (1 + sin((i + 1.0) * (j + 1))); }
void rhs(IN, OUT) {
  for (long i = 0; i < N; i++) out[i] = 0, out[N + i] = -0.1 * in[N + i];
  for (long j = 0; j < N; j++) for (long i = 0; i < N; i++) out[i] += K[j][i] * in[N + j];
}
