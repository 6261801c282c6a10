#include "ici/winding.h"

#include <assert.h>

void pod_snake_point(const int *lengths, int sides, int step, int *out)
{
    for (int side = sides - 1; side >= 0; side--) {
        assert(lengths[side] > 0);
        int along = step % lengths[side];
        step /= lengths[side];
        out[side] = step % 2 ? lengths[side] - 1 - along : along;
    }
}

void pod_comb_point(const int *lengths, int sides, int row_side, int step, int *out)
{
    assert(sides <= POD_AXIS_COUNT);
    int spine[POD_AXIS_COUNT] = {0}, rows = 1; /* the box of the rows' first points */
    for (int side = 0; side < sides; side++) {
        spine[side] = side == row_side ? 1 : lengths[side];
        rows *= spine[side];
    }
    int tooth = lengths[row_side] - 1, steps_left = rows * lengths[row_side] - step;
    if (step == 0 || steps_left < rows) {
        pod_snake_point(spine, sides, step == 0 ? 0 : steps_left, out);
        return;
    }
    int row = (step - 1) / tooth, along = (step - 1) % tooth;
    pod_snake_point(spine, sides, row, out);
    out[row_side] = row % 2 ? tooth - along : 1 + along;
}
