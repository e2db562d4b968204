/* The workload `columns` by hand. The benchmark defines the sizes, IN and OUT before this text. */
static double tau[N], up[L][N], load[L][N];
void setup(void) {}
void rhs(IN, OUT) {
  for (long c = 0; c < N; c++) {
    double mix = 0.3 * in[c];
    up[0][c] = mix / (1 + 2 * mix), load[0][c] = in[c] / (1 + 2 * mix), tau[c] = 0;
  }
  for (long k = 1; k < L; k++) for (long c = 0; c < N; c++) {
    double q = in[k * N + c], mix = 0.3 * q, pivot = 1 + 2 * mix - mix * up[k - 1][c];
    up[k][c] = mix / pivot, load[k][c] = (q + mix * load[k - 1][c]) / pivot;
  }
  for (long k = L - 2; k >= 0; k--) for (long c = 0; c < N; c++) load[k][c] += up[k][c] * load[k + 1][c];
  for (long k = 0; k < L; k++) for (long c = 0; c < N; c++) {
    tau[c] += 0.02 * in[k * N + c];
    out[k * N + c] = (load[k][c] - in[k * N + c]) + 0.1 * exp(-tau[c]);
  }
}
