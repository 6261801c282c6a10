#include "collectives/timing/extrapolation.h"

#include "ici/reduced_topology.h"

#include <assert.h>

/* The members that a row keeps. A line's error falls as it gets longer, so it keeps more on a pod
 * with fewer long axes. On a twisted torus that counts for half of a long axis. */
enum { RING_MEMBERS = 8, TWISTED_LINE_MEMBERS = 10, LINE_MEMBERS = 12 };
static const int line_members_by_long_axes[POD_AXES + 1] = {LINE_MEMBERS, 128, 24, LINE_MEMBERS};

/* A reduced topology with a larger share of the chips than this saves too little. */
#define MOST_CHIP_SHARE 0.67

typedef struct grid_pair {
    const pod_grid *full, *small;
} grid_pair;

typedef struct shrinker {
    pod_arena *arena;
    pod_reduced_topology reduced;
    POD_LIST(grid_pair) grids;
} shrinker;

/* The hops between the first two members of the first row. */
static int spacing_of(const pod_network *network, const pod_grid *grid, const pod_grid_dim *dim)
{
    return pod_device_hops(network, grid->device_at[0], grid->device_at[dim->stride]);
}

static bool is_ring(const pod_phase *phase)
{
    return phase->pattern->is_between_neighbours && phase->row.is_closed &&
           phase->pattern->symmetry == POD_SYMMETRY_ROTATION;
}

/* How many members the phase's rows must keep, for the time to stay within 1%. */
static int members_to_keep(const pod_network *network, const pod_step *step)
{
    int length = step->phase->row.length;
    if (is_ring(step->phase)) {
        /* In an all-to-all the messages shrink, so a fault's early delays tell from far away. */
        bool is_far_reaching = step->stage->action == POD_EXCHANGE && network->has_faults;
        return (int)pod_max(RING_MEMBERS, is_far_reaching ? length / 2 : 0);
    }
    /* On a line, what a fault costs turns on just where it lies. */
    if (!step->phase->pattern->scale || network->has_faults)
        return length;
    if (network->torus.spec.twist)
        return TWISTED_LINE_MEMBERS;
    int long_axes = 0;
    for (int axis = 0; axis < POD_AXES; axis++)
        long_axes += network->torus.spec.shape[axis] > LINE_MEMBERS;
    return line_members_by_long_axes[long_axes];
}

/* A row that spans its axis loses members; a line loses them in pairs, so that its middle stays a
 * member or a link. Shorter rows go whole. Gives false for a row that winds through the torus. */
static bool fit_thinning(const pod_network *network, const pod_step *step,
                         pod_thinning thinning[POD_AXES])
{
    const pod_grid *grid = step->channel->grid;
    const pod_grid_dim *dim = &grid->dims[step->phase->dim];
    if (dim->axis > POD_AXIS_Z || dim->length == 1)
        return dim->axis != POD_AXIS_COUNT;
    const pod_torus *torus = &network->torus;
    int spacing = spacing_of(network, grid, dim);
    int axis_length = torus->spec.twist ? torus->twist_hops : torus->spec.shape[dim->axis];
    int64_t block = (int64_t)spacing * dim->length, least = block;
    if (block >= axis_length) {
        block = is_ring(step->phase) ? spacing : 2 * spacing;
        least = (int64_t)spacing * members_to_keep(network, step);
    }
    pod_thinning *own = &thinning[dim->axis];
    *own = pod_thinning_both(
        *own, (pod_thinning){(int)pod_min(block, axis_length), (int)pod_min(least, axis_length)});
    return true;
}

static int cell_along(const pod_grid *grid, int cell, int dim, int places)
{
    int position = pod_grid_position(grid, cell, dim);
    return cell +
           ((position + places) % grid->dims[dim].length - position) * grid->dims[dim].stride;
}

/* Whether all rows run straight up the dimension's axis, with their members `spacing` apart. Only
 * then are the rows and the stretches that a reduced topology leaves out like those that it keeps.
 */
static bool is_regular(const pod_network *network, const pod_grid *grid, int d, int spacing)
{
    const pod_grid_dim *dim = &grid->dims[d];
    const pod_torus *torus = &network->torus;
    for (int cell = 0; cell < grid->cell_count; cell++) {
        int next_cell = cell_along(grid, cell, d, 1);
        if (next_cell < cell && !dim->is_closed)
            continue;
        int chip = pod_device_chip(network, grid->device_at[cell]);
        int next = pod_device_chip(network, grid->device_at[next_cell]);
        int start = pod_slice_start(network, chip);
        if (next != start + pod_torus_shift(torus, chip - start, (int)dim->axis, spacing) ||
            (next < chip && !torus->spec.wrap[dim->axis]))
            return false;
    }
    return true;
}

/* Whether each row of the small grid comes from one row of the full grid, and lies as that does.
 * `full_cells` is indexed by the cells of the small one. */
static bool keeps_rows(const pod_reduced_topology *reduced, grid_pair grids, const int *full_cells,
                       int d)
{
    const pod_grid *full = grids.full, *small = grids.small;
    const pod_grid_dim *dim = &full->dims[d];
    for (int cell = 0; cell < small->cell_count; cell++) {
        int own = full_cells[cell], next = full_cells[cell_along(small, cell, d, 1)];
        int places = pod_grid_position(full, next, d) - pod_grid_position(full, own, d);
        if (next != own + places * dim->stride)
            return false;
    }
    if (dim->axis > POD_AXIS_Z || dim->length == 1)
        return true;
    int spacing = spacing_of(reduced->full, full, dim);
    return is_regular(reduced->full, full, d, spacing) &&
           is_regular(reduced->network, small, d, spacing);
}

/* Sets the small grid's lengths and strides by the rows through a cell of the full one. */
static void measure_grid(const pod_reduced_topology *reduced, const pod_grid *full, int cell,
                         pod_grid *small)
{
    small->size = 1;
    for (int d = full->dim_count - 1; d >= 0; d--) {
        pod_grid_dim *dim = &small->dims[d];
        dim->length = 1;
        for (int places = 1; places < full->dims[d].length; places++) {
            int device = full->device_at[cell_along(full, cell, d, places)];
            dim->length += pod_reduced_device(reduced, device) != POD_LEFT_OUT;
        }
        dim->stride = small->size;
        small->size *= dim->length;
    }
}

/* Gives NULL unless the grid covers the pod, and the cells that stay form a grid like it. */
static const pod_grid *shrink_grid(pod_arena *arena, const pod_reduced_topology *reduced,
                                   const pod_grid *full)
{
    if (full->cell_count != reduced->full->device_count)
        return NULL;
    int cell_count = reduced->network->device_count;
    int *full_cells = POD_NEW(arena, int, cell_count), *device_at = POD_NEW(arena, int, cell_count);
    for (int cell = 0, kept = 0; cell < full->cell_count; cell++) {
        int device = pod_reduced_device(reduced, full->device_at[cell]);
        if (device != POD_LEFT_OUT) {
            full_cells[kept] = cell;
            device_at[kept++] = device;
        }
    }
    pod_grid *small = pod_arena_copy(arena, full, 1, sizeof *full);
    small->cell_count = cell_count;
    small->device_at = device_at;
    small->cell_of = pod_groups_index(arena, &(pod_groups){1, cell_count, device_at}, cell_count);
    measure_grid(reduced, full, full_cells[0], small);
    assert(small->size > 0);
    if (cell_count % small->size)
        return NULL;
    for (int d = 0; d < full->dim_count; d++)
        if (!keeps_rows(reduced, (grid_pair){full, small}, full_cells, d))
            return NULL;
    return small;
}

static const pod_grid *small_grid(shrinker *s, const pod_grid *full)
{
    for (int i = 0; i < s->grids.count; i++)
        if (s->grids.items[i].full == full)
            return s->grids.items[i].small;
    const pod_grid *small = shrink_grid(s->arena, &s->reduced, full);
    POD_PUSH(s->arena, &s->grids, (grid_pair){full, small});
    return small;
}

static bool shrink_channel(shrinker *s, pod_channel *channel)
{
    channel->grid = small_grid(s, channel->grid);
    if (!channel->grid)
        return false;
    for (pod_phase *phase = channel->phases; phase < channel->phases + channel->phase_count;
         phase++) {
        int length = channel->grid->dims[phase->dim].length;
        if (length == phase->row.length)
            continue;
        if (length < RING_MEMBERS)
            return false;
        if (is_ring(phase))
            continue;
        if (!phase->pattern->scale || s->reduced.full->has_faults)
            return false;
        phase->row.full_length = phase->row.length;
        phase->row.length = length;
        phase->step_count = phase->pattern->steps(&phase->row);
    }
    return true;
}

static bool shrink_job(shrinker *s, pod_job *job)
{
    pod_stage *stages = pod_arena_copy(s->arena, job->stages, job->stage_count, sizeof *stages);
    job->stages = stages;
    for (pod_stage *stage = stages; stage < stages + job->stage_count; stage++) {
        stage->channels.items = pod_arena_copy(s->arena, stage->channels.items,
                                               stage->channels.count, sizeof(pod_channel));
        for (int l = 0; l < stage->channels.count; l++)
            if (!shrink_channel(s, &stage->channels.items[l]))
                return false;
    }
    return true;
}

static bool may_cross_slices(const pod_grid *grid)
{
    for (int d = 0; d < grid->dim_count; d++)
        if (grid->dims[d].axis >= POD_AXIS_SLICE && grid->dims[d].length > 1)
            return true;
    return false;
}

pod_shrunk_jobs pod_shrink_jobs(pod_arena *arena, const pod_network *network, const pod_job *jobs,
                                int job_count)
{
    if (pod_is_graph(network) || network->routes)
        return (pod_shrunk_jobs){0};
    pod_thinning thinning[POD_AXES] = {{1, 1}, {1, 1}, {1, 1}};
    pod_steps phases = pod_first_steps(arena, jobs, job_count);
    bool crosses = false;
    for (int i = 0; i < phases.count; i++) {
        if (phases.items[i].phase->listing || !fit_thinning(network, &phases.items[i], thinning))
            return (pod_shrunk_jobs){0};
        crosses |= may_cross_slices(phases.items[i].channel->grid);
    }
    if (crosses && network->dcn)
        return (pod_shrunk_jobs){0};

    shrinker s = {.arena = arena,
                  .reduced = pod_reduce_topology(arena, network, thinning, crosses)};
    pod_job *shrunk = pod_arena_copy(arena, jobs, job_count, sizeof *jobs);
    bool is_possible = s.reduced.network->chip_count <= MOST_CHIP_SHARE * network->chip_count;
    for (int i = 0; is_possible && i < job_count; i++)
        is_possible = shrink_job(&s, &shrunk[i]);
    return (pod_shrunk_jobs){is_possible ? s.reduced.network : NULL, shrunk};
}
