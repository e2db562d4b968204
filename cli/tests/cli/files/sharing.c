/* Every call that threads share gives the bits of one thread. The threads are the library's own if there is an argument.
 * Otherwise the host starts them for each loop, which is an order that helgrind can follow. */
#include "box.h"
#include "probe_host.h"

#include <pthread.h>

enum { THREADS = 3, CELLS = 200, SPECIES = 3 };

static int uses_own_threads, shared_loops;

typedef struct {
    void (*task)(void *, int), *data;
    int index;
} Task;

static void *perform(void *task) {
    Task *own = task;
    return own->task(own->data, own->index), NULL;
}

static void on_new_threads(void *unused, int count, void (*task)(void *, int), void *data) {
    pthread_t threads[THREADS];
    Task tasks[THREADS];
    (void)unused;
    REQUIRE(count <= THREADS);
    shared_loops += count > 1;
    for (int k = 0; k < count; k++) tasks[k] = (Task){task, data, k}, REQUIRE(!pthread_create(threads + k, NULL, perform, tasks + k));
    for (int k = 0; k < count; k++) pthread_join(threads[k], NULL);
}

/* The rates and both products, one after another. */
static double *grid(int threads) {
    size_t count = probe_state_count();
    double *u = state(), *results = malloc(3 * count * sizeof *results);
    probe_instance *model = ready(0.1, 0.3);
    REQUIRE(!(uses_own_threads ? probe_set_threads(model, threads) : probe_set_parallel_for(model, threads, on_new_threads, NULL)));
    for (int round = 0; round < (uses_own_threads ? 50 : 1); round++) {
        REQUIRE(!probe_rhs(model, 0, u, results) && !probe_jvp(model, 0, u, u, results + count));
        REQUIRE(!probe_vjp(model, 0, u, u, results + 2 * count));
    }
    probe_destroy(model), free(u);
    return results;
}

/* The state of Robertson's reactions at the end, and then its adjoint. */
static double *chemistry(int threads) {
    double *u = malloc(2 * CELLS * SPECIES * sizeof *u), *w = u + CELLS * SPECIES;
    box_instance *box = box_create();
    REQUIRE(!box_set_cells(box, CELLS) && !box_initial_state(box, u));
    REQUIRE(!(uses_own_threads ? box_set_threads(box, threads) : box_set_parallel_for(box, threads, on_new_threads, NULL)));
    for (int at = 0; at < CELLS * SPECIES; at++) u[at] *= 1 + at % 11, w[at] = at % 5;
    double *wp = malloc(box_gradient_count(box) * sizeof *wp);
    REQUIRE(!box_integrate_adjoint(box, 0, 1, u, w, wp) && !box_integrate(box, 0, 1, u));
    box_destroy(box), free(wp);
    return u;
}

static void compare(double *(*compute)(int), size_t count) {
    shared_loops = 0;
    double *alone = compute(1), *shared = compute(THREADS);
    REQUIRE(!memcmp(alone, shared, count * sizeof *alone) && (uses_own_threads || shared_loops >= 2));
    free(alone), free(shared);
}

int main(int argc, char **argv) {
    (void)argv;
    uses_own_threads = argc > 1;
    compare(grid, 3 * probe_state_count());
    compare(chemistry, 2 * CELLS * SPECIES);
}
