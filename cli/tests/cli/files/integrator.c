/* Decay at each cell's own rate: a failed cell, a restart, threads, and memory that does not follow the cells. */
#include "box.h"
#include <malloc.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(condition) ((condition) ? (void)0 : (printf("line %d: %s\n", __LINE__, box_error(box)), exit(1)))

static box_instance *make(size_t cells, double *u) {
    box_instance *box = box_create();
    REQUIRE(!box_set_cells(box, cells) && !box_set_tolerances(box, 1e-7, 1e-12));
    for (size_t cell = 0; cell < cells; cell++) u[cell] = 1 + cell % 3;
    REQUIRE(!box_set_input(box, "k", u, cells) && !box_initial_state(box, u));
    return box;
}

static void one_cell_fails(void) {
    double u[3];
    int outcomes[3];
    int64_t counts[3];
    box_instance *box = make(3, u);
    u[1] = NAN;
    REQUIRE(box_integrate(box, 0, 1, u) == box_FAULT);
    puts(box_error(box));
    REQUIRE(!box_cell_outcomes(box, outcomes) && !box_step_counts(box, counts));
    REQUIRE(outcomes[0] == box_DONE && outcomes[1] == box_NOT_FINITE && outcomes[2] == box_DONE && counts[2] > counts[0]);
    REQUIRE(fabs(u[0] - 8 * exp(-1)) < 1e-6 && isnan(u[1]) && fabs(u[2] - 8 * exp(-3)) < 1e-6);
    REQUIRE(!*box_cell_error(box, 0) && *box_cell_error(box, 1));
    REQUIRE(box_integrate(box, 0, 1, NULL) == box_INVALID && box_set_order(box, 5) == box_INVALID);
    REQUIRE(box_set_state_tolerances(box, "k", 1e-3, 1) == box_INVALID && !box_set_state_tolerances(box, "x", 1e-3, 1));
    box_destroy(box);
}

static void a_restart_on_three_threads_has_the_same_bits(void) {
    enum { CELLS = 5000 };
    static double u[CELLS], restarted[CELLS], steps[CELLS];
    box_instance *box = make(CELLS, u), *other = make(CELLS, restarted);
    REQUIRE(!box_integrate(box, 0, 1, u) && !box_next_steps(box, steps));
    memcpy(restarted, u, sizeof u);
    REQUIRE(!box_set_threads(other, 3) && !box_set_next_steps(other, steps));
    REQUIRE(!box_integrate(box, 1, 2, u) && !box_integrate(other, 1, 2, restarted) && !memcmp(u, restarted, sizeof u));
    REQUIRE(!box_forget_steps(box) && !box_next_steps(box, steps) && steps[7] == 0);
    box_destroy(box);
    box_destroy(other);
}

static size_t allocated(void) { return mallinfo2().uordblks + mallinfo2().hblkhd; }

static void a_call_takes_no_memory_for_a_cell(void) {
    enum { CELLS = 100000 };
    static double u[CELLS];
    box_instance *box = make(CELLS, u);
    REQUIRE(!box_forget_steps(box));
    size_t before = allocated();
    REQUIRE(!box_integrate(box, 0, 0.01, u) && allocated() - before < CELLS);
    box_destroy(box);
}

int main(void) {
    one_cell_fails();
    a_restart_on_three_threads_has_the_same_bits();
    a_call_takes_no_memory_for_a_cell();
    return 0;
}
