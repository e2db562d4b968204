/* Runs one compiled function after another on memory that aarch64.rs sends. TABLES lists each model's functions. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef void (*kernel)(char **bases, char *scratch, int64_t begin, int64_t end);
extern const kernel DECLARED;
static const kernel *const tables[] = {TABLES};

static void receive(void *into, size_t bytes) {
    fflush(stdout);
    if (fread(into, 1, bytes, stdin) != bytes) exit(0);
}

/* The scalar functions belong to the runtime, so the other side computes them. The number 0 ends a kernel. */
static double ask(int64_t number, double x) {
    struct { int64_t number; double x; } call = {number, x};
    fwrite(&call, sizeof call, 1, stdout);
    if (number) receive(&x, sizeof x);
    return x;
}

#define ASK(number, name) double esmc_##name(double x) { return ask(number, x); }
ASK(1, sin) ASK(2, cos) ASK(3, tan) ASK(4, sinh) ASK(5, cosh) ASK(6, asinh) ASK(7, acosh) ASK(8, atanh)

int main(void) {
    for (;;) {
        struct { int64_t model, function, begin, end, memories; } call;
        receive(&call, sizeof call);
        char *memory[call.memories], *before[call.memories];
        int64_t bytes[call.memories];
        for (int k = 0; k < call.memories; k++) {
            receive(bytes + k, sizeof *bytes);
            receive(memory[k] = aligned_alloc(64, bytes[k] + 64), bytes[k]);
            before[k] = memcpy(malloc(bytes[k] + 1), memory[k], bytes[k]);
        }
        tables[call.model][call.function](memory + 1, memory[0], call.begin, call.end);
        ask(0, 0);
        for (int k = 0; k < call.memories; k++) {
            int64_t changed = memcmp(before[k], memory[k], bytes[k]) != 0;
            fwrite(&changed, sizeof changed, 1, stdout);
            fwrite(memory[k], changed, bytes[k], stdout);
            free(memory[k]), free(before[k]);
        }
    }
}
