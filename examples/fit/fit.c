/* fit DATA.csv: finds the rate constants of chain.esm from measurements of B.
 *
 *     esmc build chain.esm --derivatives -o build
 *     cc fit.c -Ibuild -Lbuild -lchain -lm -Wl,-rpath,build -o build/fit && build/fit data.csv
 *
 * The midpoint rule integrates the model. Going back over the same steps with chain_vjp and chain_input_vjp gives the
 * exact gradient of the squared misfit, at a cost that does not depend on the number of parameters. BFGS follows it.
 * data.csv is the solution for k1 = 0.8 and k2 = 0.3, rounded to three decimals. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "chain.h"

enum { SPECIES = 3, COLUMNS = 3, STEPS = 1000, ITERATIONS = 100 };
static const double DT = 0.01;
static const char *const NAMES[2] = {"Chain.k1", "Chain.k2"};

static chain_instance *model;
static double measured[STEPS + 1];

static void fail(const char *message) { fprintf(stderr, "fit: %s\n", message), exit(1); }
static void must(int status) { if (status) fail(chain_error(model)); }

static void read_data(const char *path) {
    FILE *file = fopen(path, "r");
    double t, b;
    if (!file || fscanf(file, "%*[^\n]") == EOF) fail("cannot read the data");
    for (int s = 0; s <= STEPS; s++) measured[s] = NAN;
    while (fscanf(file, "%lf,%lf", &t, &b) == 2) {
        if (!(t > DT / 2 && t <= STEPS * DT)) fail("a time lies outside the run");
        measured[lround(t / DT)] = b;
    }
    if (!feof(file)) fail("a row is not `time,value`");
    fclose(file);
}

/* Takes the adjoint `w` of a right-hand side at `u` back to the state, in `wj`, and adds to that of the constants. */
static void back(double t, const double *u, const double *w, double *wj, double *gradient) {
    double wp[COLUMNS];
    must(chain_vjp(model, t, u, w, wj));
    must(chain_input_vjp(model, t, u, w, wp));
    for (int p = 0; p < 2; p++) gradient[p] += wp[chain_gradient_offset(model, NAMES[p])];
}

/* The misfit, and its gradient, for the logarithms of the constants: these keep them positive. */
static double misfit(const double *logs, double *gradient) {
    static double u[STEPS + 1][SPECIES], middle[STEPS][SPECIES];
    double k[2] = {exp(logs[0]), exp(logs[1])}, du[SPECIES], w[SPECIES], wj[SPECIES], adjoint[SPECIES] = {0}, sum = 0;
    for (int p = 0; p < 2; p++) must(chain_set_input(model, NAMES[p], &k[p], 1)), gradient[p] = 0;
    must(chain_initial_state(model, u[0]));
    for (int s = 0; s < STEPS; s++) {
        must(chain_rhs(model, s * DT, u[s], du));
        for (int i = 0; i < SPECIES; i++) middle[s][i] = u[s][i] + DT / 2 * du[i];
        must(chain_rhs(model, (s + 0.5) * DT, middle[s], du));
        for (int i = 0; i < SPECIES; i++) u[s + 1][i] = u[s][i] + DT * du[i];
    }
    ptrdiff_t b = chain_state_offset("Chain.B");
    for (int s = STEPS - 1; s >= 0; s--) {
        double miss = isnan(measured[s + 1]) ? 0 : u[s + 1][b] - measured[s + 1];
        sum += miss * miss, adjoint[b] += 2 * miss;
        for (int i = 0; i < SPECIES; i++) w[i] = DT * adjoint[i];
        back((s + 0.5) * DT, middle[s], w, wj, gradient);
        for (int i = 0; i < SPECIES; i++) adjoint[i] += wj[i], w[i] = DT / 2 * wj[i];
        back(s * DT, u[s], w, wj, gradient);
        for (int i = 0; i < SPECIES; i++) adjoint[i] += wj[i];
    }
    for (int p = 0; p < 2; p++) gradient[p] *= k[p];
    return sum;
}

static double dot(const double *a, const double *b) { return a[0] * b[0] + a[1] * b[1]; }

/* The BFGS update of the inverse Hessian `h`, after the step `s` has changed the gradient by `y`. */
static void learn(double h[2][2], const double *s, const double *y) {
    double hy[2] = {dot(h[0], y), dot(h[1], y)}, sy = dot(s, y);
    for (int i = 0; i < 2 && sy > 0; i++)
        for (int j = 0; j < 2; j++) h[i][j] += ((1 + dot(y, hy) / sy) * s[i] * s[j] - hy[i] * s[j] - s[i] * hy[j]) / sy;
}

int main(int argc, char **argv) {
    if (argc != 2) return fprintf(stderr, "usage: fit DATA.csv\n"), 2;
    read_data(argv[1]);
    if (!(model = chain_create())) fail(chain_error(NULL));
    if (chain_state_count() != SPECIES || chain_gradient_count(model) != COLUMNS) fail("this is another model");

    double x[2] = {log(0.1), log(0.1)}, g[2], h[2][2] = {{1, 0}, {0, 1}}, f = misfit(x, g);
    int iteration = 0;
    for (; dot(g, g) > 1e-16; iteration++) {
        if (iteration == ITERATIONS) fail("the fit does not converge");
        double s[2] = {-dot(h[0], g), -dot(h[1], g)}, trial[2], next[2], lower;
        for (int halvings = 0;; halvings++, s[0] /= 2, s[1] /= 2) {
            if (halvings == 60) fail("no step lowers the misfit");
            trial[0] = x[0] + s[0], trial[1] = x[1] + s[1];
            if ((lower = misfit(trial, next)) <= f + 1e-4 * dot(g, s)) break;
        }
        learn(h, s, (double[]){next[0] - g[0], next[1] - g[1]});
        x[0] = trial[0], x[1] = trial[1], g[0] = next[0], g[1] = next[1], f = lower;
    }
    printf("k1 = %.2f, k2 = %.2f\nmisfit %.1e after %d steps\n", exp(x[0]), exp(x[1]), f, iteration);
    chain_destroy(model);
    return 0;
}
