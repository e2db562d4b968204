/* What the entry points share with the runtime. The structures mirror those of its module `c`. */
#include <string.h>

typedef void (*esmc_kernel)(void *const *bases, void *scratch, int64_t begin, int64_t end);
struct esmc_bytes { const unsigned char *start; size_t length; };
struct esmc_variant { const char *features; struct esmc_bytes plan; const esmc_kernel *functions; size_t count; };
struct esmc_library {
    struct esmc_bytes interface;
    const struct esmc_variant *variants;
    size_t count;
    const struct esmc_stiff *integrator;
};
struct esmc_stiff { struct esmc_library program; struct esmc_bytes lanes; };
struct esmc_offset { const char *name; ptrdiff_t offset; };

NAME_instance *esmc_create(const struct esmc_library *library) __asm__("esmc_create.@VERSION@");
const char *esmc_error(const struct esmc_library *library, const NAME_instance *instance);
int esmc_call(NAME_instance *instance, size_t entry, const void *const *arguments, const void *const *results);

/* The standard floating-point mode, until the enclosing function returns. The host's waits in `esmc_host_mode`. */
uint64_t esmc_enter_standard_mode(void);
void esmc_restore_mode(const uint64_t *mode);
#define ESMC_STANDARD_MODE \
    const uint64_t esmc_host_mode __attribute__((cleanup(esmc_restore_mode))) = esmc_enter_standard_mode()

#define ESMC_BLOB(name) \
    __asm__(".pushsection .rodata\n.balign 8\n" #name ":\n.incbin \"" #name ".bin\"\n.popsection"); \
    extern const unsigned char name[] __attribute__((visibility("hidden")))

static inline ptrdiff_t esmc_find_offset(const struct esmc_offset *sorted, size_t count, const char *name) {
    for (size_t low = 0, high = name ? count : 0; low < high;) {
        size_t middle = low + (high - low) / 2;
        int order = strcmp(name, sorted[middle].name);
        if (order == 0) return sorted[middle].offset;
        if (order < 0) high = middle; else low = middle + 1;
    }
    return -1;
}
