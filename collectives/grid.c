#include "collectives/grid.h"

#include "base/units.h"

#include <stdlib.h>

static double axis_gbytes_per_s(const pod_hardware *hardware, pod_axis axis)
{
    return axis == POD_AXIS_SLICE  ? hardware->dcn.gbytes_per_s_per_chip * hardware->dcn.efficiency
           : axis == POD_AXIS_CORE ? hardware->ici.core.link_gbytes_per_s
                                   : hardware->ici.axis[axis % POD_AXIS_COUNT].link_gbytes_per_s;
}

/* Judged on the first group. Members that lie n hops apart share their links with n - 1 others. */
static void measure_dim(const pod_network *network, const int *device_at, pod_grid_dim *dim)
{
    int first = device_at[0], second = device_at[dim->length > 1 ? dim->stride : 0];
    int hops = (int)pod_max(pod_device_hops(network, first, second), 1);
    int last = device_at[(dim->length - 1) * dim->stride];
    dim->is_closed = dim->length > 2 && pod_device_hops(network, last, first) <= hops;
    bool is_two_way = dim->is_closed && pod_is_ici_dim(dim);
    if (dim->length == 2 && dim->axis <= POD_AXIS_Z)
        is_two_way = network->torus.spec.wrap[dim->axis] && !network->torus.spec.twist &&
                     2 * hops == network->torus.spec.shape[dim->axis];
    dim->ps_per_byte =
        1e3 * hops / axis_gbytes_per_s(network->hardware, dim->axis) / (is_two_way ? 2 : 1);
}

static void set_strides(pod_grid *grid)
{
    for (int d = grid->dim_count - 1, stride = 1; d >= 0; stride *= grid->dims[d--].length)
        grid->dims[d].stride = stride;
}

/* Completes a grid whose size, cell count, lengths, axes and devices are set. */
static pod_grid *finish(pod_arena *arena, const pod_network *network, pod_grid grid)
{
    set_strides(&grid);
    for (int d = 0; d < grid.dim_count; d++)
        measure_dim(network, grid.device_at, &grid.dims[d]);
    pod_groups cells = {1, grid.cell_count, grid.device_at};
    grid.cell_of = pod_groups_index(arena, &cells, network->device_count);
    return pod_arena_copy(arena, &grid, 1, sizeof grid);
}

static int distinct_coordinates(pod_arena *arena, const pod_network *network,
                                const pod_groups *groups, pod_axis axis)
{
    bool *is_seen = POD_NEW(arena, bool, pod_axis_length(network->hardware, axis));
    int count = 0;
    for (int i = 0; i < groups->size; i++) {
        bool *seen = &is_seen[pod_device_coordinate(network, groups->members[i], axis)];
        count += !*seen;
        *seen = true;
    }
    return count;
}

/* The one axis along which the first group lies, or POD_AXIS_COUNT. */
static pod_axis only_axis(const pod_network *network, const pod_groups *groups)
{
    pod_axis found = POD_AXIS_COUNT;
    for (int i = 1; i < groups->size; i++) {
        for (pod_axis axis = 0; axis < POD_AXIS_COUNT; axis++) {
            if (pod_device_coordinate(network, groups->members[i], axis) ==
                pod_device_coordinate(network, groups->members[0], axis))
                continue;
            if (found != POD_AXIS_COUNT && found != axis)
                return POD_AXIS_COUNT;
            found = axis;
        }
    }
    return found;
}

pod_grid *pod_grid_as_listed(pod_arena *arena, const pod_network *network, const pod_groups *groups)
{
    return finish(arena, network,
                  (pod_grid){.size = groups->size,
                             .cell_count = groups->count * groups->size,
                             .dim_count = 1,
                             .dims = {{.length = groups->size, .axis = only_axis(network, groups)}},
                             .device_at = groups->members});
}

/* Slices, then longer and slower axes, then cores. */
static bool comes_before(const pod_hardware *hardware, const pod_grid_dim *a, const pod_grid_dim *b)
{
    if (!pod_is_ici_dim(a) || !pod_is_ici_dim(b))
        return a->axis == POD_AXIS_SLICE || b->axis == POD_AXIS_CORE;
    if (a->length != b->length)
        return a->length > b->length;
    if (hardware->slice.wrap[a->axis] != hardware->slice.wrap[b->axis])
        return hardware->slice.wrap[b->axis];
    return axis_gbytes_per_s(hardware, a->axis) < axis_gbytes_per_s(hardware, b->axis);
}

static int compare_keys(const void *a, const void *b)
{
    int64_t left = *(const int64_t *)a, right = *(const int64_t *)b;
    return (left > right) - (left < right);
}

static int *sort_into_cells(pod_arena *arena, const pod_network *network, const pod_groups *groups,
                            const pod_grid *grid)
{
    int *device_at = POD_NEW(arena, int, grid->cell_count);
    int64_t *keys = POD_NEW(arena, int64_t, grid->size);
    for (int start = 0; start < grid->cell_count; start += grid->size) {
        for (int i = 0; i < grid->size; i++) {
            int device = groups->members[start + i];
            int64_t key = 0;
            for (const pod_grid_dim *dim = grid->dims; dim < grid->dims + grid->dim_count; dim++)
                key = key * pod_axis_length(network->hardware, dim->axis) +
                      pod_device_coordinate(network, device, dim->axis);
            keys[i] = key * network->device_count + device;
        }
        qsort(keys, grid->size, sizeof *keys, compare_keys);
        for (int i = 0; i < grid->size; i++)
            device_at[start + i] = (int)(keys[i] % network->device_count);
    }
    return device_at;
}

pod_grid *pod_grid_along_axes(pod_arena *arena, const pod_network *network,
                              const pod_groups *groups)
{
    pod_grid grid = {.size = groups->size, .cell_count = groups->count * groups->size};
    int64_t box_size = 1;
    for (pod_axis axis = 0; axis < POD_AXIS_COUNT; axis++) {
        pod_grid_dim dim = {.length = distinct_coordinates(arena, network, groups, axis),
                            .axis = axis};
        if (dim.length == 1)
            continue;
        int at = grid.dim_count++;
        for (; at > 0 && comes_before(network->hardware, &dim, &grid.dims[at - 1]); at--)
            grid.dims[at] = grid.dims[at - 1];
        grid.dims[at] = dim;
        box_size *= dim.length;
    }
    if (box_size != groups->size || grid.dim_count == 0)
        return pod_grid_as_listed(arena, network, groups);
    grid.device_at = sort_into_cells(arena, network, groups, &grid);
    return finish(arena, network, grid);
}

pod_grid *pod_grid_rooted(pod_arena *arena, const pod_network *network, const pod_grid *box,
                          const pod_groups *groups)
{
    int *device_at = POD_NEW(arena, int, box->cell_count);
    for (int cell = 0; cell < box->cell_count; cell++) {
        int source = cell - cell % box->size, root = box->cell_of[groups->members[source]];
        for (int d = 0; d < box->dim_count; d++)
            source += (pod_grid_position(box, cell, d) + pod_grid_position(box, root, d)) %
                      box->dims[d].length * box->dims[d].stride;
        device_at[cell] = box->device_at[source];
    }
    pod_grid grid = *box;
    grid.device_at = device_at;
    return finish(arena, network, grid);
}

pod_grid *pod_grid_flatten(pod_arena *arena, const pod_network *network, const pod_grid *box,
                           const int *order)
{
    int *device_at = POD_NEW(arena, int, box->cell_count);
    for (int start = 0; start < box->cell_count; start += box->size)
        for (int i = 0; i < box->size; i++)
            device_at[start + i] = box->device_at[start + order[i]];
    return pod_grid_as_listed(arena, network,
                              &(pod_groups){box->cell_count / box->size, box->size, device_at});
}

/* The cell at which row number `row` begins, as the rows snake through all other dimensions. */
static int row_start(const pod_grid *box, int row_dim, int row)
{
    int cell = 0;
    for (int d = box->dim_count - 1; d >= 0; d--) {
        if (d == row_dim)
            continue;
        int length = box->dims[d].length, position = row % length;
        row /= length;
        cell += (row % 2 ? length - 1 - position : position) * box->dims[d].stride;
    }
    return cell;
}

/* The cycle is a comb: back and forth along the rows, and home through their first cells. That
 * takes an even number of rows, or rows that close; otherwise one step is long. */
pod_grid *pod_grid_cycle(pod_arena *arena, const pod_network *network, const pod_grid *box)
{
    int row_dim = box->dim_count - 1, best_merit = 0;
    for (int d = 0; d < box->dim_count; d++) {
        const pod_grid_dim *dim = &box->dims[d];
        int merit =
            pod_is_ici_dim(dim) * (1 + (box->size / dim->length % 2 == 0 || dim->is_closed));
        if (merit > best_merit) {
            best_merit = merit;
            row_dim = d;
        }
    }
    int length = box->dims[row_dim].length, rows = box->size / length, count = 1;
    int *order = POD_NEW(arena, int, box->size);
    for (int row = 0; row < rows; row++)
        for (int i = 1; i < length; i++)
            order[count++] = row_start(box, row_dim, row) +
                             (row % 2 ? length - i : i) * box->dims[row_dim].stride;
    for (int row = rows - 1; row > 0; row--)
        order[count++] = row_start(box, row_dim, row);
    pod_grid *cycle = pod_grid_flatten(arena, network, box, order);
    cycle->dims[0].is_closed = rows > 1 || box->dims[0].is_closed;
    return cycle;
}

/* Gives each dimension, in turn, the hops that it takes to come back to chips already covered. */
static void measure_laps(pod_arena *arena, const pod_torus *torus, pod_grid *grid, const int *order,
                         int count)
{
    bool *is_covered = POD_NEW(arena, bool, torus->chip_count);
    int *covered = POD_NEW(arena, int, torus->chip_count), covered_count = 1;
    is_covered[0] = true;
    for (int i = 0; i < count; i++) {
        pod_grid_dim *dim = &grid->dims[order[i]];
        int axis = (int)dim->axis, layer = covered_count;
        for (dim->length = 1; !is_covered[pod_torus_shift(torus, 0, axis, dim->length)];
             dim->length++)
            for (int c = 0; c < layer; c++) {
                covered[covered_count] = pod_torus_shift(torus, covered[c], axis, dim->length);
                is_covered[covered[covered_count++]] = true;
            }
    }
}

const pod_grid *pod_grid_untwist(pod_arena *arena, const pod_network *network, const pod_grid *box,
                                 const int *order, int count, bool is_shifted)
{
    const pod_torus *torus = &network->torus;
    int size = box->size, devices = network->hardware->chip.devices;
    for (int i = 0; i < count; i++)
        if (!torus->spec.twist || box->dims[order[i]].axis > POD_AXIS_Z)
            return box;
    pod_grid grid = *box;
    measure_laps(arena, torus, &grid, order, count);
    set_strides(&grid);
    if (grid.dims[0].length * grid.dims[0].stride != size)
        return box;

    int *device_at = POD_NEW(arena, int, box->cell_count);
    for (int cell = 0; cell < box->cell_count; cell++) {
        int box_cell = cell - cell % size;
        for (int d = 0; d < grid.dim_count; d++)
            if (!pod_is_ici_dim(&grid.dims[d]))
                box_cell += pod_grid_position(&grid, cell, d) * box->dims[d].stride;
        int corner = box->device_at[box_cell], chip = corner / devices % torus->chip_count;
        int moved = chip;
        for (int i = 0; i < count; i++)
            moved = pod_torus_shift(torus, moved, (int)grid.dims[order[i]].axis,
                                    pod_grid_position(&grid, cell, order[i]) +
                                        (is_shifted ? torus->twist_hops / 2 : 0));
        device_at[cell] = corner + (moved - chip) * devices;
        int old_cell = box->cell_of[device_at[cell]];
        if (old_cell == POD_NO_MEMBER || old_cell / size != cell / size)
            return box;
    }
    grid.device_at = device_at;
    return finish(arena, network, grid);
}
