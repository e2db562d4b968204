/* The workload `mesh` by hand. The benchmark defines the sizes, IN and OUT before this text. */
static int nbr[N][6];
void setup(void) {
  for (int c = 1; c <= N; c++) for (int k = 1; k <= 6; k++) nbr[c - 1][k - 1] = fmax(1, fmin(N, floor(400 * sin((double)c * k)) + c)) - 1;
}
void rhs(IN, OUT) {
  for (long c = 0; c < N; c++) {
    double sum = 0;
    for (int k = 0; k < 6; k++) sum += 0.1 * (in[nbr[c][k]] - in[c]);
    out[c] = sum;
  }
}
