/* What the header promises, for right and for wrong calls. It is C99 and C++. */
#include "probe_host.h"

#define FAILS(call, status, text) (REQUIRE((call) == status), REQUIRE(strstr(probe_error(model), text)))

static void layout(probe_instance *model) {
    const probe_variable *x = probe_find_variable(model, "x");
    REQUIRE(probe_abi_version() == probe_ABI && probe_state_count() == 4);
    REQUIRE(probe_state_offset("M.pick") == 0 && probe_state_offset("M.x") == 1 && probe_state_offset("x") == 1);
    REQUIRE(probe_state_offset("k") == -1 && probe_state_offset("") == -1 && probe_state_offset(NULL) == -1);
    REQUIRE(x == probe_variable_at(model, 1) && !strcmp(x->name, "M.x") && !strcmp(x->units, "m"));
    REQUIRE(x->kind == probe_STATE && x->rank == 1 && x->shape[0] == 3 && x->count == 3 && x->offset == 1);
    REQUIRE(probe_variable_at(model, 2)->kind == probe_PARAMETER && probe_variable_at(model, 2)->offset == -1);
    REQUIRE(probe_variable_at(model, 3)->kind == probe_FORCING && probe_variable_at(model, 4)->kind == probe_OBSERVED);
    REQUIRE(!probe_variable_at(model, 5) && !probe_find_variable(model, "y") && !probe_find_variable(model, NULL));
}

static void wrong_calls(probe_instance *model, double *u, double *du) {
    FAILS(probe_rhs(model, 0, NULL, du), probe_INVALID, "`u` is a null pointer");
    FAILS(probe_rhs(model, 0, u, NULL), probe_INVALID, "`du` is a null pointer");
    FAILS(probe_initial_state(model, NULL), probe_INVALID, "`u` is a null pointer");
    FAILS(probe_set_input(model, "k", u, 2), probe_INVALID, "`M.k` has 1 value, not 2");
    FAILS(probe_set_input(model, "k", u, (size_t)-1), probe_INVALID, "longer than memory");
    FAILS(probe_set_input(model, "k", NULL, 1), probe_INVALID, "`values` is a null pointer");
    FAILS(probe_set_input(model, NULL, u, 1), probe_INVALID, "the name is a null pointer");
    FAILS(probe_set_input(model, "\xff", u, 1), probe_INVALID, "not UTF-8");
    FAILS(probe_set_input(model, "x", u, 3), probe_INVALID, "no parameter or forcing `x`");
    FAILS(probe_observe(model, 0, u, "loss", du, 4), probe_INVALID, "`M.loss` has 3 values, not 4");
    FAILS(probe_observe(model, 0, u, "gain", du, 3), probe_INVALID, "no observed value `gain`");
    FAILS(probe_set_threads(model, 0), probe_INVALID, "from 1 to");
    FAILS(probe_set_threads(model, -1), probe_INVALID, "from 1 to");
    FAILS(probe_set_parallel_for(model, 2, NULL, NULL), probe_INVALID, "null pointer");
    REQUIRE(probe_rhs(NULL, 0, u, du) == probe_INVALID && probe_set_threads(NULL, 1) == probe_INVALID);
    REQUIRE(probe_error(NULL) && !probe_variable_at(NULL, 0));
    probe_destroy(NULL);
}

int main(void) {
    probe_instance *model = probe_create();
    double *u = state(), *du = state(), start[4];
    REQUIRE(model && !strcmp(probe_error(model), "") && probe_set_threads(model, 3) == probe_OK);
    layout(model);
    REQUIRE(probe_initial_state(model, start) == probe_OK && start[0] == 2 && start[3] == 1);
    FAILS(probe_rhs(model, 0, u, du), probe_FAULT, "`M.wind`");

    /* Each input takes effect, though what depends on it alone is kept between calls. */
    set(model, "wind", -3);
    REQUIRE(probe_rhs(model, 0, u, du) == probe_OK && is_right(u, du, 0.5, 3) && du[0] == 10);
    set(model, "wind", 4);
    REQUIRE(probe_rhs(model, 0, u, du) == probe_OK && is_right(u, du, 0.5, 4));
    set(model, "k", 2);
    REQUIRE(probe_rhs(model, 0, u, du) == probe_OK && is_right(u, du, 2, 4) && du[0] == 5);

    wrong_calls(model, u, du);
    u[0] = 4;
    FAILS(probe_rhs(model, 0, u, du), probe_FAULT, "fault in `D(M.pick)`");
    REQUIRE(probe_observe(model, 0, u, "loss", du, 3) == probe_OK && du[2] == 2 * 3 * u[3]);
    u[0] = 2;

    /* A result may take the place of an argument. */
    memcpy(du, u, sizeof start);
    REQUIRE(probe_rhs(model, 0, du, du) == probe_OK && is_right(u, du, 2, 4));
    memcpy(du, u, sizeof start);
    REQUIRE(probe_observe(model, 0, du, "loss", du, 3) == probe_OK && du[0] == 2 * u[1] && du[2] == 6 * u[3]);
    probe_destroy(model);
    free(u), free(du);
    return 0;
}
