/* derivatives MODEL.so: times each derivative call of a compiled model turn by turn with its right-hand side, on the
 * model's own initial state, and measures how well the calls agree with each other and with differences. */
#include <dlfcn.h>
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { SAMPLES = 9 };
enum call { RHS, JVP, VJP, GRADIENT, JACOBIAN, CALLS };
typedef int two_buffers(void *, double, const double *, double *);
typedef int three_buffers(void *, double, const double *, const double *, double *);

static void *library, *model;
static two_buffers *rhs, *jacobian;
static three_buffers *jvp, *vjp, *gradient;
static double *u, *v, *w, *du, *jv, *wj, *wp, *values;
static size_t n;

static void *need(void *found, const char *what) {
    if (!found) fprintf(stderr, "derivatives: cannot get %s\n", what), exit(1);
    return found;
}
#define SYMBOL(name) need(dlsym(library, "model_" name), name)

static void *numbers(size_t count) { return need(calloc(count + 1, 8), "memory"); }

static void must(int status) {
    if (status) fprintf(stderr, "%s\n", ((const char *(*)(void *))SYMBOL("error"))(model)), exit(1);
}

static double now(void) {
    struct timespec t;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &t);
    return t.tv_sec + 1e-9 * t.tv_nsec;
}

static double seconds(enum call call, long repeats) {
    double start = now();
    for (long r = 0; r < repeats; r++) {
        if (call == RHS) must(rhs(model, 0, u, du));
        if (call == JVP) must(jvp(model, 0, u, v, jv));
        if (call == VJP) must(vjp(model, 0, u, w, wj));
        if (call == GRADIENT) must(gradient(model, 0, u, w, wp));
        if (call == JACOBIAN) must(jacobian(model, 0, u, values));
    }
    return (now() - start) / repeats;
}

static int ascending(const void *a, const void *b) { return (*(double *)a > *(double *)b) - (*(double *)a < *(double *)b); }

/* A NaN is the worst of all. */
static double worse(double worst, double error) { return isnan(error) ? 1e300 : fmax(worst, error); }

/* How far J v is from a central difference in each row, as a share of that row's terms. */
static void difference(double step, const double *terms, double *errors) {
    double *moved = numbers(n), *above = numbers(n), *below = numbers(n);
    for (size_t k = 0; k < n; k++) moved[k] = u[k] + step * v[k];
    must(rhs(model, 0, moved, above));
    for (size_t k = 0; k < n; k++) moved[k] = u[k] - step * v[k];
    must(rhs(model, 0, moved, below));
    for (size_t k = 0; k < n; k++) {
        double gap = fabs((above[k] - below[k]) / (2 * step) - jv[k]);
        errors[k] = fmin(errors[k], worse(0, gap / (terms[k] + fabs(du[k]) + 1e-300)));
    }
    free(moved), free(above), free(below);
}

static void compare(size_t nonzeros) {
    int64_t *starts = numbers(n + 1), *columns = numbers(nonzeros);
    double *terms = numbers(n), *errors = numbers(n), assembled = 0, differences = 0;
    long double forward = 0, backward = 0, size = 1e-300;
    must(((int (*)(void *, int64_t *, int64_t *))SYMBOL("jacobian_pattern"))(model, starts, columns));
    for (size_t row = 0; row < n; row++) {
        double sum = 0;
        for (int64_t k = starts[row]; k < starts[row + 1]; k++)
            sum += values[k] * v[columns[k]], terms[row] += fabs(values[k] * u[columns[k]]);
        assembled = worse(assembled, fabs(sum - jv[row]) / (terms[row] + 1e-300));
        forward += w[row] * jv[row], backward += wj[row] * v[row], size += fabs(w[row] * jv[row]);
        errors[row] = INFINITY;
    }
    /* A step that crosses a kink of max or abs says nothing, so each row counts with its best step. */
    for (double step = 1e-5; step > 1e-9; step /= 10) difference(step, terms, errors);
    for (size_t row = 0; row < n; row++) differences = worse(differences, errors[row]);
    printf("\"differences\": %g, \"transpose\": %g, \"assembled\": %g}\n", differences,
           worse(0, fabsl(forward - backward) / size), assembled);
}

int main(int argc, char **argv) {
    if (argc != 2) return fprintf(stderr, "usage: derivatives MODEL.so\n"), 2;
    library = need(dlopen(argv[1], RTLD_NOW), argv[1]);
    rhs = SYMBOL("rhs"), jvp = SYMBOL("jvp"), vjp = SYMBOL("vjp");
    gradient = SYMBOL("input_vjp"), jacobian = SYMBOL("jacobian");
    model = need(((void *(*)(void))SYMBOL("create"))(), "an instance");
    n = ((size_t(*)(void))SYMBOL("state_count"))();
    double start = now();
    size_t nonzeros = ((size_t(*)(void *))SYMBOL("jacobian_nonzeros"))(model);
    printf("{\"nonzeros\": %zu, \"pattern_s\": %g, ", nonzeros, now() - start);
    u = numbers(n), v = numbers(n), w = numbers(n), du = numbers(n), jv = numbers(n), wj = numbers(n);
    wp = numbers(((size_t(*)(void *))SYMBOL("gradient_count"))(model)), values = numbers(nonzeros);
    must(((int (*)(void *, double *))SYMBOL("initial_state"))(model, u));
    must(rhs(model, 0, u, du));
    /* Species differ by many powers of ten, so each direction is scaled to its own cell. */
    for (size_t k = 0; k < n; k++) v[k] = u[k] * (2 * drand48() - 1), w[k] = (2 * drand48() - 1) / (1 + fabs(du[k]));

    static const char *names[] = {"rhs_s", "jvp_s", "vjp_s", "gradient_s", "jacobian_s"};
    double times[CALLS][SAMPLES];
    long repeats[CALLS];
    for (int call = 0; call < CALLS; call++) seconds(call, 1), repeats[call] = 1 + 0.02 / seconds(call, 1);
    for (int s = 0; s < SAMPLES; s++)
        for (int call = 0; call < CALLS; call++) times[call][s] = seconds(call, repeats[call]);
    for (int call = 0; call < CALLS; call++) {
        qsort(times[call], SAMPLES, sizeof(double), ascending);
        printf("\"%s\": %g, ", names[call], times[call][SAMPLES / 2]);
    }
    compare(nonzeros);
    return 0;
}
