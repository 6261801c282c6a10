#include "collectives/timing/symmetry.h"

#include "base/cache.h"

/* The rows of one dimension of one grid, and what their pattern allows. */
typedef struct rows {
    const pod_grid *grid;
    int dim;
    pod_symmetry symmetry;
} rows;

typedef struct traffic {
    const pod_network *network;
    POD_LIST(rows) all_rows;
} traffic;

static int shifted_cell(const traffic *t, const pod_shift *shift, const pod_grid *grid, int cell)
{
    int device = grid->device_at[cell], chip = pod_device_chip(t->network, device);
    return grid->cell_of[device + (shift->image[chip] - chip) * t->network->hardware->chip.devices];
}

static int block_of(const traffic *t, const pod_shift *shift, int device)
{
    return pod_device_coordinate(t->network, device, shift->axis) / shift->hops;
}

/* The shift must take each row onto a row, renumbering it only as the pattern allows. */
static bool maps_row_to_row(const traffic *t, const pod_shift *shift, const rows *r, int first)
{
    const pod_grid *grid = r->grid;
    const pod_grid_dim *dim = &grid->dims[r->dim];
    bool wraps = shift->axis == POD_AXIS_SLICE || pod_is_graph(t->network) ||
                 t->network->torus.spec.wrap[shift->axis];
    int first_image = shifted_cell(t, shift, grid, first);
    if (first_image == POD_NO_MEMBER)
        return false;
    int turn = pod_grid_position(grid, first_image, r->dim);
    int row_start = first_image - turn * dim->stride;
    if (turn != 0 && r->symmetry == POD_SYMMETRY_NONE)
        return false;
    for (int position = 1; position < dim->length; position++) {
        int cell = first + position * dim->stride, image = shifted_cell(t, shift, grid, cell);
        if (image == POD_NO_MEMBER)
            return false;
        int image_position =
            r->symmetry == POD_SYMMETRY_ANY
                ? pod_grid_position(grid, image, r->dim)
                : position + turn - (position + turn < dim->length ? 0 : dim->length);
        if (image != row_start + image_position * dim->stride)
            return false;
        if (!wraps &&
            block_of(t, shift, grid->device_at[cell]) != block_of(t, shift, grid->device_at[first]))
            return false;
    }
    return true;
}

static bool survives_shift(const void *context, const pod_shift *shift)
{
    const traffic *t = context;
    for (int n = 0; n < t->all_rows.count; n++) {
        const rows *r = &t->all_rows.items[n];
        const pod_grid_dim *dim = &r->grid->dims[r->dim];
        for (int outer = 0; outer < r->grid->cell_count; outer += dim->length * dim->stride)
            for (int inner = 0; inner < dim->stride; inner++)
                if (!maps_row_to_row(t, shift, r, outer + inner))
                    return false;
    }
    return true;
}

static rows rows_of(const pod_step *step)
{
    return (rows){step->channel->grid, step->phase->dim, step->phase->pattern->symmetry};
}

static void include_rows(pod_arena *arena, traffic *t, rows added)
{
    for (int i = 0; i < t->all_rows.count; i++) {
        const rows *r = &t->all_rows.items[i];
        if (r->grid == added.grid && r->dim == added.dim && r->symmetry == added.symmetry)
            return;
    }
    POD_PUSH(arena, &t->all_rows, added);
}

static pod_quotient quotient_of(pod_arena *arena, const traffic *t)
{
    if (!pod_has_symmetry(t->network))
        return pod_quotient_identity(arena, t->network);
    pod_lookup *lookup = pod_network_lookup(arena, t->network, "symmetry");
    for (int i = 0; i < t->all_rows.count; i++) {
        const rows *r = &t->all_rows.items[i];
        bool has_new_grid = i == 0 || r->grid != r[-1].grid;
        const pod_grid_dim *dim = &r->grid->dims[r->dim];
        POD_LOOKUP_KEY(lookup, has_new_grid, dim->length, dim->stride, r->symmetry);
        if (has_new_grid)
            pod_lookup_key_list(lookup, r->grid->device_at, r->grid->cell_count);
    }
    pod_periods periods;
    if (!pod_lookup_find(lookup))
        periods = pod_find_periods(arena, t->network, survives_shift, t);
    pod_lookup_transfer(lookup, &periods, sizeof periods);
    pod_lookup_end(lookup);
    return pod_quotient_by(arena, t->network, periods);
}

pod_quotient pod_quotient_of_jobs(pod_arena *arena, const pod_network *network, const pod_job *jobs,
                                  int job_count)
{
    traffic t = {.network = network};
    pod_steps steps = pod_first_steps(arena, jobs, job_count);
    for (int i = 0; i < steps.count; i++) {
        if (steps.items[i].phase->listing)
            return pod_quotient_identity(arena, network);
        include_rows(arena, &t, rows_of(&steps.items[i]));
    }
    return quotient_of(arena, &t);
}

pod_quotient pod_quotient_of_phase(pod_arena *arena, const pod_network *network,
                                   const pod_step *step)
{
    /* A scatter leaves some rows out, so that they are not alike. */
    if (step->stage->action == POD_SCATTER)
        return pod_quotient_identity(arena, network);
    rows own = rows_of(step);
    return quotient_of(arena, &(traffic){network, {&own, 1, 1}});
}
