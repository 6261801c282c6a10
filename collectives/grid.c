#include "collectives/grid.h"

#include "base/divisors.h"
#include "base/units.h"
#include "ici/route.h"
#include "ici/winding.h"

#include <stdlib.h>

void pod_key_groups(pod_lookup *lookup, const pod_groups *groups)
{
    POD_LOOKUP_KEY(lookup, groups->size);
    pod_lookup_key_list(lookup, groups->members, groups->count * groups->size);
}

void pod_key_collective(pod_lookup *lookup, const pod_collective *collective)
{
    POD_LOOKUP_KEY(lookup, collective->kind, collective->dtype, collective->elements);
    pod_key_groups(lookup, &collective->groups);
    pod_lookup_key_list(lookup, collective->targets,
                        collective->targets ? collective->groups.size : 0);
}

/* A dimension that follows no single axis is taken to be as fast as x. */
static double axis_gbytes_per_s(const pod_hardware *hardware, pod_axis axis)
{
    if (axis == POD_AXIS_SLICE)
        return hardware->dcn.gbytes_per_s_per_chip * hardware->dcn.efficiency;
    if (axis == POD_AXIS_CORE)
        return hardware->ici.core.link_gbytes_per_s;
    return hardware->ici.axis[axis <= POD_AXIS_Z ? axis : POD_AXIS_X].link_gbytes_per_s;
}

/* Judged on the first group. Members that lie n hops apart share their links with n - 1 others. */
static void measure_dim(const pod_network *network, const int *device_at, pod_grid_dim *dim)
{
    int first = device_at[0], second = device_at[dim->length > 1 ? dim->stride : 0];
    int hops = (int)pod_max(pod_device_hops(network, first, second), 1);
    int last = device_at[(dim->length - 1) * dim->stride];
    dim->is_closed = dim->length > 2 && pod_device_hops(network, last, first) <= hops;
    bool is_two_way = dim->is_closed && pod_is_ici_dim(dim);
    /* Two members halfway round a ring from each other use both ways. */
    if (dim->length == 2 && dim->axis <= POD_AXIS_Z)
        is_two_way = network->torus.spec.wrap[dim->axis] && !network->torus.spec.twist &&
                     2 * hops == network->torus.spec.shape[dim->axis];
    const double ps_per_byte_at_1_gbyte_per_s = 1e3;
    dim->ps_per_byte = ps_per_byte_at_1_gbyte_per_s * hops /
                       axis_gbytes_per_s(network->hardware, dim->axis) / (is_two_way ? 2 : 1);
}

/* A graph's links each have their own rate, so the first two members' route gives it. */
static void measure_rate_on_graph(pod_router *router, const int *device_at, pod_grid_dim *dim)
{
    const int64_t probe_bytes = POD_GIB; /* enough to hide the latency */
    pod_route(router, device_at[0], device_at[dim->stride], probe_bytes);
    int hops = (int)pod_max(router->paths.items[0].count, 1);
    double slowest_ps =
        pod_route_cost_of(router).alone_ps * router->network->hardware->ici.link_efficiency;
    if (slowest_ps > 0)
        dim->ps_per_byte = slowest_ps / (double)probe_bytes * hops / (dim->is_closed ? 2 : 1);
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
    pod_router router = pod_router_make(arena, network);
    for (pod_grid_dim *dim = grid.dims; dim < grid.dims + grid.dim_count; dim++) {
        measure_dim(network, grid.device_at, dim);
        if (pod_is_graph(network) && dim->axis <= POD_AXIS_Z && dim->length > 1)
            measure_rate_on_graph(&router, grid.device_at, dim);
    }
    pod_groups cells = {1, grid.cell_count, grid.device_at};
    grid.cell_of = pod_groups_index(arena, &cells, network->device_count);
    return pod_arena_copy(arena, &grid, 1, sizeof grid);
}

static int distinct_coordinates(pod_arena *arena, const pod_network *network,
                                const pod_groups *groups, pod_axis axis)
{
    bool *is_seen = POD_NEW(arena, bool, pod_level_count(network->hardware, axis));
    int count = 0;
    for (int i = 0; i < groups->size; i++) {
        bool *seen = &is_seen[pod_device_level(network, groups->members[i], axis)];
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
            if (pod_device_level(network, groups->members[i], axis) ==
                pod_device_level(network, groups->members[0], axis))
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

/* Slices, then longer and slower axes, or a graph's outer levels, then cores. */
static bool comes_before(const pod_hardware *hardware, const pod_grid_dim *a, const pod_grid_dim *b)
{
    if (!pod_is_ici_dim(a) || !pod_is_ici_dim(b))
        return a->axis == POD_AXIS_SLICE || b->axis == POD_AXIS_CORE;
    if (pod_has_levels(hardware))
        return a->axis < b->axis;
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

/* Sorts each group by its members' coordinates along the grid's dimensions. */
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
                key = key * pod_level_count(network->hardware, dim->axis) +
                      pod_device_level(network, device, dim->axis);
            keys[i] = key * network->device_count + device;
        }
        qsort(keys, grid->size, sizeof *keys, compare_keys);
        for (int i = 0; i < grid->size; i++)
            device_at[start + i] = (int)(keys[i] % network->device_count);
    }
    return device_at;
}

/* One dimension, in the graph's own order of its chips. */
static pod_grid *grid_by_locality(pod_arena *arena, const pod_network *network,
                                  const pod_groups *groups)
{
    pod_grid levels = {.size = groups->size,
                       .cell_count = groups->count * groups->size,
                       .dim_count = POD_AXIS_COUNT,
                       .dims = {{.axis = POD_AXIS_SLICE},
                                {.axis = POD_AXIS_X},
                                {.axis = POD_AXIS_Y},
                                {.axis = POD_AXIS_Z},
                                {.axis = POD_AXIS_CORE}}};
    pod_groups sorted = {groups->count, groups->size,
                         sort_into_cells(arena, network, groups, &levels)};
    return pod_grid_as_listed(arena, network, &sorted);
}

static pod_grid *arrange_along_axes(pod_arena *arena, const pod_network *network,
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
        return pod_has_levels(network->hardware) ? grid_by_locality(arena, network, groups)
                                                 : pod_grid_as_listed(arena, network, groups);
    grid.device_at = sort_into_cells(arena, network, groups, &grid);
    return finish(arena, network, grid);
}

pod_grid *pod_grid_along_axes(pod_arena *arena, const pod_network *network,
                              const pod_groups *groups)
{
    pod_lookup *lookup = pod_network_lookup(arena, network, "box");
    pod_key_groups(lookup, groups);
    pod_grid *box = pod_lookup_find(lookup) ? POD_NEW(arena, pod_grid, 1)
                                            : arrange_along_axes(arena, network, groups);
    pod_lookup_transfer(lookup, box, sizeof *box);
    box->device_at =
        pod_lookup_transfer_array(lookup, arena, box->device_at, box->cell_count * sizeof(int));
    box->cell_of =
        pod_lookup_transfer_array(lookup, arena, box->cell_of, network->device_count * sizeof(int));
    pod_lookup_end(lookup);
    return box;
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

const pod_grid *pod_grid_cut(pod_arena *arena, const pod_network *network, const pod_grid *box,
                             int dim)
{
    int inner = pod_middle_divisor(box->dims[dim].length);
    if (inner == 1)
        return box;
    pod_grid grid = *box;
    for (int d = grid.dim_count++; d > dim; d--)
        grid.dims[d] = grid.dims[d - 1];
    grid.dims[dim].length /= inner;
    grid.dims[dim + 1].length = inner;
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

/* The dimension for a comb's rows: one of the torus, and if possible one that closes the cycle. */
static int comb_dim(const pod_grid *box)
{
    int open_dim = -1;
    for (int d = 0; d < box->dim_count; d++) {
        const pod_grid_dim *dim = &box->dims[d];
        if (pod_is_ici_dim(dim) && (box->size / dim->length % 2 == 0 || dim->is_closed))
            return d;
        if (pod_is_ici_dim(dim) && open_dim < 0)
            open_dim = d;
    }
    return open_dim >= 0 ? open_dim : box->dim_count - 1;
}

pod_grid *pod_grid_cycle(pod_arena *arena, const pod_network *network, const pod_grid *box)
{
    int lengths[POD_AXIS_COUNT] = {0}, row_dim = comb_dim(box);
    for (int d = 0; d < box->dim_count; d++)
        lengths[d] = box->dims[d].length;
    int *order = POD_NEW(arena, int, box->size);
    for (int step = 0; step < box->size; step++) {
        /* A graph's levels are blocks within blocks, so a cycle finishes each before it leaves. */
        if (pod_has_levels(network->hardware)) {
            order[step] = step;
            continue;
        }
        int positions[POD_AXIS_COUNT];
        pod_comb_point(lengths, box->dim_count, row_dim, step, positions);
        for (int d = 0; d < box->dim_count; d++)
            order[step] += positions[d] * box->dims[d].stride;
    }
    pod_grid *cycle = pod_grid_flatten(arena, network, box, order);
    cycle->dims[0].is_closed = box->dim_count > 1 || box->dims[0].is_closed;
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

/* The device in a cell of `grid`: from the corner of its group and slice, so many hops along each
 * of the torus's dimensions. */
static int device_on_laps(const pod_network *network, const pod_grid *box, const pod_grid *grid,
                          int cell, int shift_hops)
{
    const pod_torus *torus = &network->torus;
    int corner_cell = cell - cell % box->size;
    for (int d = 0; d < grid->dim_count; d++)
        if (!pod_is_ici_dim(&grid->dims[d]))
            corner_cell += pod_grid_position(grid, cell, d) * box->dims[d].stride;
    int corner = box->device_at[corner_cell];
    int corner_chip = pod_device_chip(network, corner) % torus->chip_count, chip = corner_chip;
    for (int d = 0; d < grid->dim_count; d++)
        if (pod_is_ici_dim(&grid->dims[d]))
            chip = pod_torus_shift(torus, chip, (int)grid->dims[d].axis,
                                   pod_grid_position(grid, cell, d) + shift_hops);
    return corner + (chip - corner_chip) * network->hardware->chip.devices;
}

const pod_grid *pod_grid_untwist(pod_arena *arena, const pod_network *network, const pod_grid *box,
                                 const int *order, int count, bool is_shifted)
{
    const pod_torus *torus = &network->torus;
    for (int i = 0; i < count; i++)
        if (!torus->spec.twist || box->dims[order[i]].axis > POD_AXIS_Z)
            return box;
    pod_grid grid = *box;
    measure_laps(arena, torus, &grid, order, count);
    set_strides(&grid);
    if (grid.dims[0].length * grid.dims[0].stride != box->size)
        return box;

    int *device_at = POD_NEW(arena, int, box->cell_count);
    for (int cell = 0; cell < box->cell_count; cell++) {
        device_at[cell] =
            device_on_laps(network, box, &grid, cell, is_shifted ? torus->twist_hops / 2 : 0);
        int old_cell = box->cell_of[device_at[cell]];
        bool leaves_group = old_cell == POD_NO_MEMBER || old_cell / box->size != cell / box->size;
        if (leaves_group)
            return box;
    }
    grid.device_at = device_at;
    return finish(arena, network, grid);
}
