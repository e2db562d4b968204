/* The adjoint of x' = -k x^2 - (t > start) loss x, in cells that have their own k, against its closed form. */
#include "box.h"
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, box_error(box)), exit(1)))

enum { CELLS = 300, PLACES = CELLS + 3 };

static int is_near(double found, double expected) { return fabs(found - expected) < 1e-4 * fabs(expected); }

static void adjoint(int order, int threads, double *w, double *wp) {
    double k[CELLS], u[CELLS], steps[CELLS], later_steps[CELLS];
    box_instance *box = box_create();
    for (int cell = 0; cell < CELLS; cell++) k[cell] = 1 + cell % 7, u[cell] = 2, w[cell] = 1 + cell % 2;
    REQUIRE(!box_set_cells(box, CELLS) && !box_set_input(box, "k", k, CELLS) && !box_set_threads(box, threads));
    REQUIRE(!box_set_order(box, order) && box_gradient_count(box) == PLACES && !box_next_steps(box, steps));
    REQUIRE(!box_integrate_adjoint(box, 0, 1, u, w, wp));
    REQUIRE(u[0] == 2 && !box_next_steps(box, later_steps) && !memcmp(steps, later_steps, sizeof steps));

    /* With no loss, x ends at 2 / (1 + 2 k). */
    double by_loss = 0;
    for (int cell = 0; cell < CELLS; cell++) {
        double weight = 1 + cell % 2, end = 2 / (1 + 2 * k[cell]);
        REQUIRE(is_near(w[cell], weight * end * end / 4));
        REQUIRE(is_near(wp[box_gradient_offset(box, "k") + cell], -weight * end * end));
        by_loss -= weight * end * end * (0.25 + 0.375 * k[cell]);
    }
    REQUIRE(is_near(wp[box_gradient_offset(box, "loss")], by_loss));
    REQUIRE(isnan(wp[box_gradient_offset(box, "start")]) && isnan(wp[PLACES - 1]));
    REQUIRE(!box_integrate_adjoint(box, 0, 0, u, w, NULL) && box_integrate_adjoint(box, 0, 1, u, NULL, wp) == box_INVALID);
    box_destroy(box);
}

int main(void) {
    double w[2][CELLS], wp[2][PLACES];
    adjoint(3, 1, w[0], wp[0]);
    adjoint(4, 1, w[0], wp[0]);
    adjoint(4, 3, w[1], wp[1]);
    return memcmp(w[0], w[1], sizeof w[0]) || memcmp(wp[0], wp[1], sizeof wp[0]);
}
