/* What the hosts of probe.esm share. Its state is `pick`, and then the cells of `x`. */
#include "probe.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(holds) ((holds) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #holds), exit(1)))

static inline void set(probe_instance *model, const char *name, double value) {
    REQUIRE(probe_set_input(model, name, &value, 1) == probe_OK);
}

static inline probe_instance *ready(double k, double wind) {
    probe_instance *model = probe_create();
    REQUIRE(model);
    set(model, "k", k), set(model, "M.wind", wind);
    return model;
}

static inline double *state(void) {
    double *u = (double *)malloc(probe_state_count() * sizeof *u);
    for (size_t i = 0; i < probe_state_count(); i++) u[i] = 2 + i % 7;
    return u;
}

/* Whether `du` has the rates of `x`. All the numbers are exact. */
static inline int is_right(const double *u, const double *du, double k, double wind) {
    for (size_t i = 1; i < probe_state_count(); i++)
        if (du[i] != (i > 1 ? u[i - 1] : 0) - k * i * u[i] + wind) return 0;
    return 1;
}
