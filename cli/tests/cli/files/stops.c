/* Prints every stop of a model, before and after a change of its parameter. */
#include "model.h"
#include <math.h>
#include <stdio.h>

static int print_stops(model_instance *model) {
    double u = 0;
    for (double t = 0; !isinf(t);) {
        if (model_next_stop(model, t, &u, &t)) return 1;
        printf("%.17g%c", t, isinf(t) ? '\n' : ' ');
    }
    return 0;
}

int main(void) {
    model_instance *model = model_create();
    double on = 1234.5;
#ifdef CELLS
    if (model_set_cells(model, 1)) return 1;
#endif
    int failed = print_stops(model) || model_set_input(model, "on", &on, 1) || print_stops(model);
    model_destroy(model);
    return failed;
}
