/* Measures what this machine can do at best, and prints the median of each figure as a Markdown table. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

typedef double lanes __attribute__((vector_size(64)));
enum { LANES = 8, CHAINS = 12, ROUNDS = 1000000, SAMPLES = 21, MEGABYTE = 1000000 };

static volatile double seed = 1.0000001, sink;
static lanes *from, *to;

static double now(void) {
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec + 1e-9 * t.tv_nsec;
}

static int ascending(const void *a, const void *b) { return (*(double *)a > *(double *)b) - (*(double *)a < *(double *)b); }

/* Independent chains of one operation, in registers; the result is operations on single numbers in a nanosecond. */
#define CHAINED(name, next)                                                  \
    static double name(void) {                                               \
        lanes x[CHAINS], k = (lanes){0} + seed;                              \
        for (int c = 0; c < CHAINS; c++) x[c] = k + (double)c;               \
        double start = now();                                                \
        for (long round = 0; round < ROUNDS; round++)                        \
            _Pragma("unroll") for (int c = 0; c < CHAINS; c++) x[c] = next;  \
        for (int c = 1; c < CHAINS; c++) x[0] += x[c];                       \
        for (int lane = 0; lane < LANES; lane++) sink = x[0][lane];          \
        return 1e-9 * ROUNDS * CHAINS * LANES / (now() - start);             \
    }
CHAINED(arithmetic, c % 2 ? x[c] * k : x[c] + k)
CHAINED(divisions, x[c] / k)

static void *alongside(void *unused) { return arithmetic(), unused; }

static double two_threads(void) {
    double start = now();
    for (int k = 0; k < 8; k++) arithmetic();
    double alone = now() - start;
    start = now();
    for (int k = 0; k < 8; k++) {
        pthread_t other;
        if (pthread_create(&other, NULL, alongside, NULL)) exit(1);
        arithmetic();
        pthread_join(other, NULL);
    }
    return 2 * alone / (now() - start);
}

/* Gigabytes read and written in a second, by a loop that scales one array into another. */
static double scale(long bytes) {
    double start = now(), k = seed;
    for (long i = 0; i < bytes / (long)sizeof *from; i++) to[i] = from[i] * k;
    return 2e-9 * bytes / (now() - start);
}
static double scale_4(void) { return scale(4 * MEGABYTE); }
static double scale_12(void) { return scale(12 * MEGABYTE); }
static double scale_64(void) { return scale(64 * MEGABYTE); }

static double sum_8(void) {
    lanes a = {0}, b = {0};
    double start = now();
    for (long i = 0; i < 8 * MEGABYTE / (long)sizeof *from; i += 2) a += from[i], b += from[i + 1];
    for (int lane = 0; lane < LANES; lane++) sink = a[lane] + b[lane];
    return 8e-9 * MEGABYTE / (now() - start);
}

static void report(const char *name, double (*measure)(void)) {
    double samples[SAMPLES];
    for (int s = 0; s < SAMPLES; s++) samples[s] = measure();
    qsort(samples, SAMPLES, sizeof *samples, ascending);
    printf("| %s | %.3g |\n", name, samples[SAMPLES / 2]);
}

int main(void) {
    from = aligned_alloc(64, 64 * MEGABYTE), to = aligned_alloc(64, 64 * MEGABYTE);
    if (!from || !to) return 1;
    for (long i = 0; i < 64 * MEGABYTE / (long)sizeof *from; i++) from[i] = to[i] = (lanes){0} + seed;
    puts("| bound | measured |\n| --- | ---: |");
    report("sums and products in a nanosecond", arithmetic);
    report("divisions in a nanosecond", divisions);
    report("GB/s reading 8 MB", sum_8);
    report("GB/s scaling 4 MB into another 4", scale_4);
    report("GB/s scaling 12 MB into another 12", scale_12);
    report("GB/s scaling 64 MB into another 64", scale_64);
    report("two threads over one, on arithmetic in registers", two_threads);
    return 0;
}
