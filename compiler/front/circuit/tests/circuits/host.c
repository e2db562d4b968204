/* The corners of a circuit's C interface. */
#include "snowpack.h"

#include <assert.h>
#include <string.h>

enum { MANY = (1 << 17) + 37 };
static float inputs[MANY][snowpack_INPUTS], outputs[MANY][snowpack_OUTPUTS];

int main(void) {
    snowpack_instance *it = snowpack_create();
    assert(it && snowpack_input_count() == 4 && snowpack_output_count() == 2);
    assert(snowpack_run(it, NULL, NULL, 0) == snowpack_OK);
    assert(snowpack_run(it, NULL, *outputs, 1) == snowpack_INVALID && strstr(snowpack_error(it), "`inputs`"));
    assert(snowpack_run(it, *inputs, *outputs, (size_t)-1) == snowpack_INVALID);
    assert(snowpack_run(NULL, *inputs, *outputs, 1) == snowpack_INVALID);

    /* More records than one kernel call takes, on threads. The first bad record is the one named. */
    for (int k = 0; k < MANY; k++) inputs[k][0] = k % 500;
    assert(snowpack_set_threads(it, 3) == snowpack_OK);
    inputs[MANY - 9][1] = inputs[MANY - 2][0] = -31;
    assert(snowpack_run(it, *inputs, *outputs, MANY) == snowpack_INVALID);
    assert(strstr(snowpack_error(it), "record 131100, cell 1"));
    inputs[MANY - 9][1] = 0;
    outputs[MANY - 2][0] = 7;
    assert(snowpack_run(it, *inputs, *outputs, MANY - 2) == snowpack_OK && outputs[MANY - 2][0] == 7);
    for (int k = 0; k < MANY - 2; k++) assert(outputs[k][0] == k % 500 && outputs[k][1] == 0);

    const float days[] = {100, 4, 0, 2, 100, 5, 0, 2}, weights[] = {0.5, 2};
    double slopes[4];
    assert(snowpack_gradient(it, days, weights, 2, 0, snowpack_STRAIGHT_THROUGH, snowpack_REFUSE, slopes) == snowpack_OK);
    assert(slopes[0] == 2.5 && slopes[3] == -12);
    assert(snowpack_gradient(it, NULL, NULL, 0, 0, 0, 0, slopes) == snowpack_OK && slopes[3] == 0);
    assert(snowpack_gradient(it, days, NULL, 2, 2, 0, 0, slopes) == snowpack_INVALID);
    assert(snowpack_gradient(it, days, NULL, 2, 0, 2, 0, slopes) == snowpack_INVALID);
    assert(snowpack_gradient(it, inputs[MANY - 3], NULL, 2, 0, 1, 1, slopes) == snowpack_INVALID);
    assert(strstr(snowpack_error(it), "record 1, cell 0"));

    /* The outputs may overwrite the inputs. */
    assert(snowpack_run(it, *inputs, *inputs + 1, 400) == snowpack_OK);
    assert(memcmp(*inputs + 1, *outputs, 400 * sizeof *outputs) == 0);
    snowpack_destroy(it);
    return 0;
}
