/* What the header promises of derivatives, for x' = k x y and y' = t x[pick]. It prints nothing unless one fails. */
#include <assert.h>
#include <string.h>

#include "pull.h"

#define SAME(type, got, ...) do { const type wanted[] = {__VA_ARGS__}; \
    for (size_t k = 0; k < sizeof wanted / sizeof *wanted; k++) assert(got[k] == wanted[k]); } while (0)

int main(void) {
    pull_instance *model = pull_create();
    const double u[4] = {1, 2, 4, 3}, ones[4] = {1, 1, 1, 1}, last = 3, outside = 9;
    double out[7], shared[7] = {1, 2, 4, 3};
    int64_t starts[5], columns[7];

    assert(pull_jvp(model, 5, u, ones, out) == pull_OK);
    SAME(double, out, 2, 2.5, 3.5, 5);
    assert(pull_vjp(model, 5, u, ones, out) == pull_OK);
    SAME(double, out, 6.5, 1.5, 1.5, 3.5);

    assert(pull_gradient_count(model) == 3 && pull_gradient_count(NULL) == 0);
    assert(pull_gradient_offset(model, "M.k") == 0 && pull_gradient_offset(model, "pick") == 1);
    assert(pull_gradient_offset(model, "q") == -1 && strstr(pull_error(model), "`q`"));
    assert(pull_gradient_offset(model, NULL) == -1 && pull_gradient_offset(NULL, "k") == -1);
    assert(pull_input_vjp(model, 5, u, ones, out) == pull_OK);
    SAME(double, out, 21, 0, 1);
    assert(pull_input_jvp(model, 5, u, ones, out) == pull_OK);
    SAME(double, out, 3, 6, 12, 1);

    assert(pull_jacobian_nonzeros(model) == 7 && pull_jacobian_nonzeros(NULL) == 0);
    assert(pull_jacobian_pattern(model, starts, columns) == pull_OK);
    SAME(int64_t, starts, 0, 2, 4, 6, 7);
    SAME(int64_t, columns, 0, 3, 1, 3, 2, 3, 0);
    assert(pull_jacobian(model, 5, shared, shared) == pull_OK);
    SAME(double, shared, 1.5, 0.5, 1.5, 1, 1.5, 2, 5);
    assert(pull_jacobian(model, 5, u, NULL) == pull_INVALID && pull_jacobian(model, 5, NULL, out) == pull_INVALID);
    assert(pull_jacobian_pattern(model, starts, NULL) == pull_INVALID);

    /* A parameter that is no subscript leaves the pattern alone. */
    assert(pull_set_input(model, "k", &last, 1) == pull_OK && pull_jacobian(model, 5, u, out) == pull_OK);
    SAME(double, out, 9, 3, 9, 6, 9, 12, 5);

    assert(pull_set_input(model, "pick", &outside, 1) == pull_OK);
    assert(pull_jacobian(model, 5, u, out) == pull_INVALID && strstr(pull_error(model), "pattern has changed"));
    assert(pull_jacobian_nonzeros(model) == 6);
    assert(pull_set_input(model, "pick", &last, 1) == pull_OK);
    assert(pull_jacobian_pattern(model, starts, columns) == pull_INVALID);
    assert(pull_jacobian_nonzeros(model) == 7 && pull_jacobian_pattern(model, starts, columns) == pull_OK);
    assert(columns[6] == 2);
    pull_destroy(model);
    return 0;
}
