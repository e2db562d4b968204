/* Compares tiles of the channel, each variable with its own halo, with the whole domain. */
#include "tile.h"
#include "whole.h"
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { NX = 96, NY = 61, ROOM = 3 * (NX + 2) * (NY + 2) };
static double u[ROOM], du[ROOM], local[ROOM], rate[ROOM];

/* Copies the state to the tile, or else says whether the owned rates are those of the whole. */
static int visit(tile_instance *tile, const int64_t *start, const int64_t *count, int compares) {
    int same = 1;
    for (size_t field = 0; field < 3; field++) {
        const tile_variable *block = tile_variable_at(tile, field);
        int64_t below[tile_CUTS], above[tile_CUTS];
        same &= tile_halo(block->name, below, above) == tile_OK && block->shape[0] == below[0] + count[0] + above[0];
        for (int64_t k = 0; k < (int64_t)block->count; k++) {
            int64_t i = k % block->shape[0] - below[0], j = k / block->shape[0] - below[1], y = start[1] + j;
            int64_t at = whole_state_offset(block->name) + (start[0] + i + NX) % NX + NX * y;
            if (!compares) local[block->offset + k] = y < 0 || y >= NY ? NAN : u[at];
            else if (i >= 0 && i < count[0] && j >= 0 && j < count[1]) same &= !memcmp(rate + block->offset + k, du + at, 8);
        }
    }
    return same;
}

int main(void) {
    whole_instance *whole = whole_create();
    tile_instance *tile = tile_create();
    for (int k = 0; k < ROOM; k++) u[k] = 1 + k * 7919 % 1009 / 1009.0;
    if (whole_rhs(whole, 0, u, du) || tile_rhs(tile, 0, local, rate) != tile_FAULT) return 1;
    puts(tile_error(tile));

    const int64_t boxes[][4] = {{90, 0, 7, 1}, {0, 0, NX, NY}, {61, 40, 35, 21}, {0, 0, 3, 1}, {17, 9, 41, 30}};
    int64_t length[tile_CUTS];
    int periodic[tile_CUTS];
    if (tile_domain(length, periodic) || length[1] != NY || !periodic[0] || periodic[1]) return 2;
    if (tile_halo("none", length, length) != tile_INVALID || tile_halo("h", NULL, NULL) != tile_INVALID) return 3;
    if (tile_set_tile(tile, NULL, length) != tile_INVALID || tile_set_tile(tile, boxes[0], boxes[0] + 2) != tile_INVALID) return 4;
    puts(tile_error(tile));
    for (int box = 1; box < 5; box++) {
        const int64_t *start = boxes[box], *count = start + 2;
        if (tile_set_tile(tile, start, count) || !visit(tile, start, count, 0) || tile_rhs(tile, 0, local, rate)) return 5;
        printf("%d%c", visit(tile, start, count, 1), box < 4 ? ' ' : '\n');
    }
    tile_destroy(tile);
    whole_destroy(whole);
    return 0;
}
