/* The derivatives of some cells, and those of the channel as four tiles add them up. */
#include "box.h"
#include "tile.h"
#include "whole.h"
#include <math.h>
#include <stdio.h>

static int cells(void) {
    box_instance *box = box_create();
    double k[] = {1, 2, 3}, u[] = {8, 8, 8}, w[] = {1, 10, 100}, values[3], wp[5];
    int64_t starts[4], columns[3];
    if (box_set_cells(box, 3) || box_set_input(box, "k", k, 3) || box_gradient_count(box) != 5) return 1;
    size_t entries = box_jacobian_nonzeros(box);
    if (entries != 3 || box_jacobian_pattern(box, starts, columns) || starts[2] != 2 || columns[2] != 2) return 1;
    if (box_jacobian(box, 0, u, values) || box_input_vjp(box, 0, u, w, wp)) return 1;
    const double *own = wp + box_gradient_offset(box, "k");
    printf("%zu entries: %g %g %g, ", entries, values[0], values[1], values[2]);
    printf("gradient %g %g %g, shared %g\n", own[0], own[1], own[2], wp[box_gradient_offset(box, "s")]);

    if (box_set_cells(box, 1) || box_jacobian(box, 0, u, values) != box_INVALID) return 1;
    puts(box_error(box));
    entries = box_jacobian_nonzeros(box);
    if (box_jacobian(box, 0, u, values)) return 1;
    printf("%zu entry: %g\n", entries, values[0]);
    box_destroy(box);
    return 0;
}

enum { NX = 96, NY = 61, ROOM = 3 * (NX + 2) * (NY + 2), WIDEST_ROW = 16 };
static double u[ROOM], v[ROOM], jv[ROOM], wj[ROOM];
/* What the tiles give, by their products and by their Jacobians. */
static double product_jv[ROOM], product_wj[ROOM], matrix_jv[ROOM], matrix_wj[ROOM];

/* Where each cell of the tile lies in the whole, or -1, and whether it is owned. */
static void locate(tile_instance *tile, const int64_t *start, const int64_t *count, int64_t *global, int *owned) {
    for (size_t field = 0; field < 3; field++) {
        const tile_variable *block = tile_variable_at(tile, field);
        int64_t below[tile_CUTS], above[tile_CUTS];
        tile_halo(block->name, below, above);
        for (int64_t k = 0; k < (int64_t)block->count; k++) {
            int64_t i = k % block->shape[0] - below[0], j = k / block->shape[0] - below[1], y = start[1] + j;
            int64_t at = whole_state_offset(block->name) + (start[0] + i + NX) % NX + NX * y;
            global[block->offset + k] = y < 0 || y >= NY ? -1 : at;
            owned[block->offset + k] = i >= 0 && i < count[0] && j >= 0 && j < count[1];
        }
    }
}

static int add_tile(tile_instance *tile, const int64_t *start, const int64_t *count) {
    static double own_u[ROOM], own_v[ROOM], own_w[ROOM], own_jv[ROOM], own_wj[ROOM], values[WIDEST_ROW * ROOM];
    static int64_t global[ROOM], starts[ROOM + 1], columns[WIDEST_ROW * ROOM];
    static int owned[ROOM];
    if (tile_set_tile(tile, start, count)) return 1;
    size_t length = tile_state_length(tile), entries = tile_jacobian_nonzeros(tile);
    if (entries == 0 || entries > WIDEST_ROW * ROOM) return 1;
    locate(tile, start, count, global, owned);
    for (size_t k = 0; k < length; k++) {
        own_u[k] = global[k] < 0 ? NAN : u[global[k]];
        own_v[k] = global[k] < 0 ? NAN : v[global[k]];
        own_w[k] = owned[k] ? own_v[k] : NAN;
    }
    if (tile_jvp(tile, 0, own_u, own_v, own_jv) || tile_vjp(tile, 0, own_u, own_w, own_wj)) return 1;
    if (tile_jacobian_pattern(tile, starts, columns) || tile_jacobian(tile, 0, own_u, values)) return 1;
    for (size_t k = 0; k < length; k++) {
        if (owned[k]) product_jv[global[k]] = own_jv[k];
        if (global[k] >= 0) product_wj[global[k]] += own_wj[k];
        for (int64_t entry = starts[k]; entry < starts[k + 1]; entry++) {
            if (!owned[k] || global[columns[entry]] < 0) return 1;
            matrix_jv[global[k]] += values[entry] * own_v[columns[entry]];
            matrix_wj[global[columns[entry]]] += values[entry] * own_w[k];
        }
    }
    return 0;
}

static int agree(const double *found, const double *expected) {
    double error = 0, total = 0;
    for (int k = 0; k < ROOM; k++) error += fabs(found[k] - expected[k]), total += fabs(expected[k]);
    return error < 1e-13 * total;
}

static int tiles(void) {
    const int64_t boxes[][4] = {{0, 0, 61, 40}, {61, 0, 35, 40}, {0, 40, 1, 21}, {1, 40, 95, 21}};
    whole_instance *whole = whole_create();
    tile_instance *tile = tile_create();
    for (int k = 0; k < ROOM; k++) u[k] = 1 + k * 7919 % 1009 / 1009.0, v[k] = k * 4729 % 101 / 101.0 - 0.5;
    if (whole_jvp(whole, 0, u, v, jv) || whole_vjp(whole, 0, u, v, wj)) return 2;
    for (int box = 0; box < 4; box++)
        if (add_tile(tile, boxes[box], boxes[box] + 2)) return 3;
    printf("tiles agree: %d %d ", agree(product_jv, jv), agree(product_wj, wj));
    printf("%d %d\n", agree(matrix_jv, jv), agree(matrix_wj, wj));
    tile_destroy(tile);
    whole_destroy(whole);
    return 0;
}

int main(void) {
    return cells() ? 1 : tiles();
}
