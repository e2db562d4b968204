/* Prints the last rate of probe.esm, or why there is no instance. */
#include "probe_host.h"

int main(void) {
    probe_instance *model = probe_create();
    if (!model) return puts(probe_error(NULL)) < 0;
    double *u = state(), *du = state();
    set(model, "wind", 1);
    REQUIRE(probe_rhs(model, 0, u, du) == probe_OK);
    printf("%g\n", du[probe_state_count() - 1]);
}
