/* tiles WHOLE.so TILED.so START COUNT: times the right-hand side of a whole domain turn by turn with that of one tile,
 * which has the same START and COUNT along every cut. */
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { SAMPLES = 41, MOST_CUTS = 8 };

struct model {
    void *library, *instance;
    int (*rhs)(void *, double, const double *, double *);
    double *u, *du;
};

static void *need(void *found, const char *what) {
    if (!found) fprintf(stderr, "tiles: cannot get %s\n", what), exit(1);
    return found;
}
#define CALL(model, type, name) ((type)need(dlsym((model)->library, "model_" name), name))

static void must(struct model *model, int status) {
    if (status) fprintf(stderr, "%s\n", CALL(model, const char *(*)(void *), "error")(model->instance)), exit(1);
}

static struct model load(const char *path) {
    struct model model = {.library = need(dlopen(path, RTLD_NOW), path)};
    model.instance = need(CALL(&model, void *(*)(void), "create")(), "an instance");
    model.rhs = CALL(&model, int (*)(void *, double, const double *, double *), "rhs");
    return model;
}

/* The initial state, with ones in the halos. */
static void fill(struct model *model, size_t count) {
    model->u = need(calloc(count, sizeof(double)), "memory");
    model->du = need(calloc(count, sizeof(double)), "memory");
    for (size_t k = 0; k < count; k++) model->u[k] = 1;
    must(model, CALL(model, int (*)(void *, double *), "initial_state")(model->instance, model->u));
}

/* The thread's own time, which other programs disturb less than the clock's. */
static double now(void) {
    struct timespec t;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t);
    return t.tv_sec + 1e-9 * t.tv_nsec;
}

static double seconds(struct model *model, long repeats) {
    must(model, model->rhs(model->instance, 0, model->u, model->du));
    double start = now();
    for (long r = 0; r < repeats; r++) must(model, model->rhs(model->instance, 0, model->u, model->du));
    return (now() - start) / repeats;
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv) {
    if (argc != 5) return fprintf(stderr, "usage: tiles WHOLE.so TILED.so START COUNT\n"), 2;
    struct model whole = load(argv[1]), tile = load(argv[2]);
    int64_t start[MOST_CUTS], count[MOST_CUTS];
    for (int cut = 0; cut < MOST_CUTS; cut++) start[cut] = atol(argv[3]), count[cut] = atol(argv[4]);
    must(&tile, CALL(&tile, int (*)(void *, int64_t *, int64_t *), "set_tile")(tile.instance, start, count));
    fill(&whole, CALL(&whole, size_t (*)(void), "state_count")());
    fill(&tile, CALL(&tile, size_t (*)(void *), "state_length")(tile.instance));

    long repeats = 1 + (long)(0.004 / seconds(&whole, 1));
    double times[SAMPLES], ratios[SAMPLES];
    for (int sample = 0; sample < SAMPLES; sample++) {
        times[sample] = seconds(&whole, repeats);
        ratios[sample] = seconds(&tile, repeats) / times[sample];
    }
    qsort(times, SAMPLES, sizeof *times, ascending);
    qsort(ratios, SAMPLES, sizeof *ratios, ascending);
    printf("{\"whole_s\": %g, \"ratio\": %g}\n", times[SAMPLES / 2], ratios[SAMPLES / 2]);
    return 0;
}
