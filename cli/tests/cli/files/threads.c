/* A large model on every kind of thread, in a host that counts allocations and has floating-point settings of its own. */
#define _GNU_SOURCE
#include "probe_host.h"

#include <dirent.h>
#include <fenv.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

static atomic_long allocations;
void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t), *__libc_memalign(size_t, size_t);
void *malloc(size_t bytes) { return allocations++, __libc_malloc(bytes); }
void *calloc(size_t count, size_t bytes) { return allocations++, __libc_calloc(count, bytes); }
void *realloc(void *old, size_t bytes) { return allocations++, __libc_realloc(old, bytes); }
int posix_memalign(void **block, size_t align, size_t bytes) { return allocations++, !(*block = __libc_memalign(align, bytes)); }

/* The library's threads that are in the scheduler's state `wanted`, or in any for '?'. */
static int workers(char wanted) {
    DIR *tasks = opendir("/proc/self/task");
    int count = 0;
    for (struct dirent *task; (task = readdir(tasks));) {
        char path[300], state;
        snprintf(path, sizeof path, "/proc/self/task/%s/stat", task->d_name);
        FILE *file = fopen(path, "r");
        if (file && fscanf(file, "%*d (esmc) %c", &state) == 1) count += wanted == '?' || state == wanted;
        if (file) fclose(file);
    }
    return closedir(tasks), count;
}

static int eventually(char state, int count) {
    for (int tries = 0; tries < 3000 && workers(state) != count; tries++) usleep(10000);
    return workers(state) == count;
}

static void exercise(probe_instance *model, const double *u, double *du) {
    for (int round = 1; round <= 4; round++) {
        set(model, "k", round), set(model, "wind", 2 * round);
        REQUIRE(probe_observe(model, 0, u, "loss", du, probe_state_count() - 1) == probe_OK && du[9] == round * 10 * u[10]);
        REQUIRE(probe_rhs(model, 0, u, du) == probe_OK && is_right(u, du, round, 2 * round));
    }
}

static void steady_calls_allocate_nothing(int threads) {
    double *u = state(), *du = state();
    long before = allocations;
    probe_instance *model = ready(1, 1);
    REQUIRE(probe_set_threads(model, threads) == probe_OK && allocations > before);
    REQUIRE(probe_rhs(model, 0, u, du) == probe_OK && eventually('S', threads - 1));
    before = allocations;
    exercise(model, u, du);
    REQUIRE(probe_initial_state(model, du) == probe_OK && allocations == before);
    probe_destroy(model);
    REQUIRE(eventually('?', 0));
}

static void *own_instance(void *unused) {
    probe_instance *model = ready(1, 1);
    REQUIRE(probe_set_threads(model, 2) == probe_OK);
    exercise(model, state(), state());
    return probe_destroy(model), unused;
}

static void backwards(void *tasks, int count, void (*task)(void *, int), void *data) {
    for (*(int *)tasks = count; count > 0;) task(data, --count);
}

static void the_host_supplies_threads(void) {
    probe_instance *model = ready(1, 1);
    int tasks = 0;
    REQUIRE(probe_set_threads(model, 2) == probe_OK && probe_set_parallel_for(model, 3, backwards, &tasks) == probe_OK);
    exercise(model, state(), state());
    REQUIRE(tasks == 3 && eventually('?', 0));
    probe_destroy(model);
}

static void the_hosts_rounding_and_traps_stay_outside(void) {
    probe_instance *model = ready(0.1, 0.3);
    double *u = state(), *nearest = state(), *du = state();
    REQUIRE(probe_rhs(model, 0, u, nearest) == probe_OK);
    set(model, "k", 0);
    fesetround(FE_UPWARD), feclearexcept(FE_ALL_EXCEPT), feenableexcept(FE_DIVBYZERO);
    REQUIRE(probe_set_threads(model, 2) == probe_OK && probe_rhs(model, 0, u, du) == probe_OK && du[0] > 1e308);
    set(model, "k", 0.1);
    REQUIRE(probe_rhs(model, 0, u, du) == probe_OK && !memcmp(du, nearest, probe_state_count() * sizeof *du));
    volatile double tiny = 1e-300;
    REQUIRE(1 + tiny > 1);
    probe_destroy(model);
}

int main(void) {
    pthread_t hosts[3];
    steady_calls_allocate_nothing(1);
    steady_calls_allocate_nothing(3);
    for (int k = 0; k < 3; k++) pthread_create(hosts + k, NULL, own_instance, NULL);
    for (int k = 0; k < 3; k++) pthread_join(hosts[k], NULL);
    the_host_supplies_threads();
    the_hosts_rounding_and_traps_stay_outside();
}
