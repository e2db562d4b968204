/* Runs one day of the snow model at three stations, and asks how the runoff depends on the melt rate. */
#include "snowpack.h"

#include <stdio.h>

enum { STATIONS = 3, RUNOFF = 1, MELT_RATE = 3 };

int main(void) {
    /* depth, temperature, rain, melt rate */
    float inputs[STATIONS][snowpack_INPUTS] = {{120, -5, 12, 3}, {80, 4, 2, 3}, {5, 10, 0, 3}};
    float outputs[STATIONS][snowpack_OUTPUTS];
    double gradient[snowpack_INPUTS];

    snowpack_instance *model = snowpack_create();
    if (!model || snowpack_run(model, *inputs, *outputs, STATIONS) ||
        snowpack_gradient(model, *inputs, NULL, STATIONS, RUNOFF, snowpack_STRAIGHT_THROUGH, snowpack_REFUSE, gradient)) {
        fprintf(stderr, "%s\n", snowpack_error(model));
        return 1;
    }
    for (int k = 0; k < STATIONS; k++) printf("station %d: depth %g, runoff %g\n", k, outputs[k][0], outputs[k][1]);
    printf("d(total runoff)/d(melt rate) = %g\n", gradient[MELT_RATE]);

    inputs[2][1] = 45;
    if (snowpack_run(model, *inputs, *outputs, STATIONS)) printf("refused: %s\n", snowpack_error(model));
    snowpack_destroy(model);
    return 0;
}
