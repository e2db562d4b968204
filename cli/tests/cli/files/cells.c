/* Three cells with a rate constant each and one source, and then one cell at the default rate. */
#include "box.h"
#include <stdio.h>

int main(void) {
    box_instance *box = box_create();
    double k[] = {1, 2, 3}, source = 100, u[3], du[3];
    if (box_set_cells(box, (size_t)-1) != box_INVALID || box_rhs(box, 0, NULL, NULL)) return 1;
    if (box_set_cells(box, 3) || box_set_input(box, "k", k, 3) || box_set_input(box, "s", &source, 1)) return 2;
    if (box_initial_state(box, u) || box_rhs(box, 0, u, du)) return 3;
    printf("%zu %g %g %g\n", box_state_length(box), du[0], du[1], du[2]);
    if (box_set_cells(box, 1) || box_rhs(box, 0, u, du)) return 4;
    printf("%zu %g\n", box_state_length(box), du[0]);
    box_destroy(box);
    return 0;
}
