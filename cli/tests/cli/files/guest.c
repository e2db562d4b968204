/* A library behaves the same in any floating-point mode, with buffers that overlap, and after a fork. */
#define _GNU_SOURCE
#include "guest.h"

#include <fenv.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define REQUIRE(holds) ((holds) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #holds), exit(1)))
#define TRAPS (FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW)

/* The state is a, b, the four cells of u, and then all of w. */
static double *state(guest_instance *model) {
    double *u = malloc(guest_state_count() * sizeof *u);
    REQUIRE(guest_initial_state(model, u) == guest_OK);
    return u;
}

static int is_host_mode(void) { return fegetround() == FE_UPWARD && fegetexcept() == TRAPS; }

static void *check_mode(void *unused) {
    REQUIRE(is_host_mode());
    return unused;
}

/* Starts a thread, as OpenMP does in its first loop. */
static void loop(void *calls, int count, void (*task)(void *, int), void *data) {
    pthread_t thread;
    REQUIRE(!pthread_create(&thread, NULL, check_mode, NULL) && !pthread_join(thread, NULL));
    for (int i = 0; i < count; i++) task(data, i);
    ++*(int *)calls;
}

/* Linking with -Ofast flushes subnormals as well. */
static void the_mode_is_set_aside(void) {
    fesetround(FE_UPWARD), feenableexcept(TRAPS);
    guest_instance *model = guest_create();
    double *u = state(model), stop, *values = malloc(guest_jacobian_nonzeros(model) * sizeof *values);
    int fired[3], calls = 0;
    REQUIRE(guest_fire_at_start(model, 0, u, fired) == guest_OK && u[0] == 5);
    REQUIRE(guest_next_stop(model, 0, u, &stop) == guest_OK && stop == 0.1);
    REQUIRE(guest_jacobian(model, 0, u, values) == guest_OK);
    REQUIRE(guest_set_parallel_for(model, 2, loop, &calls) == guest_OK);
    REQUIRE(guest_rhs(model, 0, u, u) == guest_OK && calls > 0);
    guest_destroy(model);
    REQUIRE(is_host_mode());
    fesetround(FE_TONEAREST), fedisableexcept(TRAPS);
}

static void results_may_overlap_arguments(void) {
    guest_instance *model = guest_create();
    double *u = state(model);
    int both[3] = {1, 0, 0};
    /* The root functions are b - 7 and a - 9, so the first overwrites what the second reads. */
    REQUIRE(guest_roots(model, 0, u, u) == guest_OK && u[0] == -5 && u[1] == -8);
    REQUIRE(guest_fire_at_root(model, 0, u, both, both) == guest_OK && u[1] == 0 && u[0] == -5);
    REQUIRE(both[0] + both[1] + both[2] == guest_CHANGED);
    memcpy(u, (int[]){0, 1}, sizeof *u);
    u[1] = 3;
    REQUIRE(guest_fire_at_root(model, 0, u, (int *)u, both) == guest_OK && u[0] == 0 && u[1] == 3);
    REQUIRE(guest_fire_at_step(model, 0, u, (int *)u) == guest_INVALID);
    REQUIRE(guest_jacobian_pattern(model, (int64_t *)u, (int64_t *)u) == guest_INVALID);
    guest_destroy(model);
}

static int threads(void) {
    char line[256];
    int count = 0;
    FILE *status = fopen("/proc/self/status", "r");
    while (fgets(line, sizeof line, status)) sscanf(line, "Threads: %d", &count);
    return fclose(status), count;
}

static void a_child_may_use_and_destroy_an_instance(void) {
    guest_instance *model = guest_create();
    double *u = state(model), *du = state(model);
    REQUIRE(guest_set_threads(model, 4) == guest_OK && guest_rhs(model, 0, u, du) == guest_OK);
    for (int way = 0, status; way < 4; way++) {
        if (!fork()) {
            alarm(60);
            if (way == 1) REQUIRE(guest_set_threads(model, 4) == guest_OK && threads() == 4);
            if (way == 2) REQUIRE(guest_set_threads(model, 1) == guest_OK);
            if (way == 3) REQUIRE(guest_set_threads(guest_create(), 4) == guest_OK);
            REQUIRE(guest_rhs(model, 0, u, u) == guest_OK && !memcmp(u, du, guest_state_count() * sizeof *u));
            guest_destroy(model);
            _exit(0);
        }
        REQUIRE(wait(&status) > 0 && status == 0);
    }
    guest_destroy(model);
}

int main(void) {
    the_mode_is_set_aside();
    results_may_overlap_arguments();
    a_child_may_use_and_destroy_an_instance();
}
