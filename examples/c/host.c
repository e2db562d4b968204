/* Runs the river for a day, and compares it with the steady state that its equations have. */
#include "river.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static river_instance *river;

static void check(int status) {
    if (status != river_OK) {
        fprintf(stderr, "%s\n", river_error(river));
        exit(1);
    }
}

int main(void) {
    const double inflow = 8, dt = 60, day = 86400;
    size_t n = river_state_count();
    double *c = malloc(n * sizeof *c), *dc = malloc(n * sizeof *dc), *flux = malloc(n * sizeof *flux);

    river = river_create();
    check(river_set_input(river, "River.inflow", &inflow, 1));
    check(river_initial_state(river, c));
    for (double t = 0; t < day; t += dt) {
        check(river_rhs(river, t, c, dc));
        for (size_t i = 0; i < n; i++) c[i] += dt * dc[i];
    }
    check(river_observe(river, day, c, "flux", flux, n));
    river_destroy(river);

    /* Each reach passes on speed / (speed + rate * dx) of what it gets. */
    double worst = 0;
    printf("%4s %10s %10s %12s\n", "km", "g/m^3", "exact", "g/m^2/s");
    for (size_t i = 24; i < n; i += 25) {
        double exact = inflow * pow(0.5 / (0.5 + 5e-5 * 100), i + 1);
        printf("%4.1f %10.6f %10.6f %12.6f\n", (i + 1) * 0.1, c[i], exact, flux[i]);
        worst += fabs(c[i] - exact) + fabs(flux[i] - 0.5 * exact);
    }
    free(c), free(dc), free(flux);
    return worst < 1e-9 ? 0 : 1;
}
