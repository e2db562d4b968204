/* Makes each call of a library on one thread and on three, and prints the bits of all results. DERIVATIVES, TILE, EVENTS
 * and CELLS say what the library has. The host does no arithmetic that rounds, so any difference is the library's. */
#include "model.h"
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CELL_COUNT = 75 };
static const double TIME = 30000;
static model_instance *model;

static void must(int status) {
    if (status != model_OK) fprintf(stderr, "%s\n", model_error(model)), exit(1);
}

static void *zeros(size_t count, size_t size) {
    void *memory = calloc(count + 1, size);
    if (!memory) exit(1);
    return memory;
}

/* The sign and the payload of a NaN may differ. */
static void print(const char *label, const double *values, size_t count) {
    puts(label);
    for (size_t k = 0; k < count; k++) {
        uint64_t bits;
        memcpy(&bits, values + k, sizeof bits);
        values[k] == values[k] ? printf("%016" PRIx64 "\n", bits) : puts("NaN");
    }
}

/* Chooses the tile or the cells, and gives the length of the state. */
static size_t size_up(void) {
#if defined TILE
    const int64_t start[] = {0, 3}, count[] = {21, 17};
    must(model_set_tile(model, start, count));
    return model_state_length(model);
#elif defined CELLS
    must(model_set_cells(model, CELL_COUNT));
    return model_state_length(model);
#else
    return model_state_count();
#endif
}

static void observe(const double *u) {
    const model_variable *variable;
    for (size_t k = 0; (variable = model_variable_at(model, k)); k++) {
        if (variable->kind != model_OBSERVED) continue;
        double *values = zeros(variable->count, sizeof *values);
        must(model_observe(model, TIME, u, variable->name, values, variable->count));
        print(variable->name, values, variable->count);
        free(values);
    }
}

#ifdef DERIVATIVES
static void differentiate(const double *u, size_t n) {
    size_t nonzeros = model_jacobian_nonzeros(model);
    double *direction = zeros(n, sizeof *u), *product = zeros(n, sizeof *u), *jacobian = zeros(nonzeros, sizeof *u);
    for (size_t k = 0; k < n; k++) direction[k] = (int)(k % 7) - 2;
    must(model_jvp(model, TIME, u, direction, product));
    print("jvp", product, n);
    must(model_vjp(model, TIME, u, direction, product));
    print("vjp", product, n);
    must(model_jacobian(model, TIME, u, jacobian));
    print("jacobian", jacobian, nonzeros);
    free(direction), free(product), free(jacobian);
}
#endif

#ifdef EVENTS
static void fire(double *u, size_t n) {
    int *fired = zeros(model_event_count(), sizeof *fired);
    must(model_fire_at_start(model, 0, u, fired));
    for (double t = 0; t < 172800;) {
        must(model_next_stop(model, t, u, &t));
        print("stop", &t, 1);
        if (t < 172800) must(model_fire_at_step(model, t, u, fired));
        print("state", u, n);
    }
    free(fired);
}
#endif

#ifdef CELLS
static void integrate(double *u, size_t n) {
    size_t inputs = model_gradient_count(model);
    double *weights = zeros(n, sizeof *u), *gradient = zeros(inputs, sizeof *u), sun[CELL_COUNT];
    for (int cell = 0; cell < CELL_COUNT; cell++) sun[cell] = cell / 128.0;
    for (size_t k = 0; k < n; k++) weights[k] = 1;
    must(model_set_input(model, "sun", sun, CELL_COUNT));
    must(model_integrate_adjoint(model, 0, 600, u, weights, gradient));
    print("adjoint", weights, n);
    print("gradient", gradient, inputs);
    must(model_integrate(model, 0, 3600, u));
    print("integrated", u, n);
    free(weights), free(gradient);
}
#endif

static void run(int threads) {
    if (!(model = model_create())) must(model_EXHAUSTED);
    must(model_set_threads(model, threads));
    size_t n = size_up();
    double *u = zeros(n, sizeof *u), *du = zeros(n, sizeof *u);
    for (size_t k = 0; k < n; k++) u[k] = 1; /* This stays in the halos. */
    must(model_initial_state(model, u));
    print("initial state", u, n);
    must(model_rhs(model, TIME, u, du));
    print("rhs", du, n);
    observe(u);
#ifdef DERIVATIVES
    differentiate(u, n);
#endif
#ifdef EVENTS
    fire(u, n);
#endif
#ifdef CELLS
    integrate(u, n);
#endif
    printf("%d: ", model_set_input(model, "no such input", u, 1));
    puts(model_error(model));
    free(u), free(du);
    model_destroy(model);
}

int main(void) {
    run(1);
    run(3);
    return 0;
}
