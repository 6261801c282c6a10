#include "collectives/timing/known_times.h"

#include "collectives/algorithm.h"
#include "collectives/timing/start.h"

/* On a large pod with no symmetry, the loads of one program's schedules would fill the cache. */
enum { MOST_KEPT_LOAD_BYTES = 1 << 20 };

typedef struct key_writer {
    pod_arena *scratch;
    pod_lookup *lookup;
    POD_LIST(const pod_grid *) grids; /* that the key has already */
} key_writer;

static void key_grid(key_writer *w, const pod_grid *grid)
{
    int number = 0;
    while (number < w->grids.count && w->grids.items[number] != grid)
        number++;
    POD_LOOKUP_KEY(w->lookup, number);
    if (number < w->grids.count)
        return;
    POD_PUSH(w->scratch, &w->grids, grid);
    POD_LOOKUP_KEY(w->lookup, grid->size, grid->dim_count);
    for (const pod_grid_dim *dim = grid->dims; dim < grid->dims + grid->dim_count; dim++)
        POD_LOOKUP_KEY(w->lookup, dim->length, dim->stride, dim->axis, dim->is_closed);
    pod_lookup_key_list(w->lookup, grid->device_at, grid->cell_count);
}

static void key_phase(pod_lookup *lookup, const pod_phase *phase)
{
    const pod_row *row = &phase->row;
    const int fields[] = {row->length,       row->is_closed,           row->targets != NULL,
                          phase->dim,        (int)phase->settled_dims, phase->first_step,
                          phase->step_count, phase->blocks_per_part};
    POD_LOOKUP_KEY(lookup, (intptr_t)phase->pattern);
    pod_lookup_key(lookup, fields, sizeof fields);
    if (row->targets)
        pod_lookup_key_list(lookup, row->targets, row->length);
}

static void key_stage(key_writer *w, const pod_stage *stage)
{
    POD_LOOKUP_KEY(w->lookup, stage->action, stage->dtype, stage->is_whole, stage->is_pipelined,
                   stage->channels.count);
    for (int i = 0; i < stage->channels.count; i++) {
        const pod_channel *channel = &stage->channels.items[i];
        key_grid(w, channel->grid);
        POD_LOOKUP_KEY(w->lookup, channel->elements, channel->first_wave, channel->phase_count);
        for (int phase = 0; phase < channel->phase_count; phase++)
            key_phase(w->lookup, &channel->phases[phase]);
    }
}

/* Such a schedule's messages follow from its collective, its algorithm and its chunks. */
static bool goes_by_name(const pod_schedule *schedule)
{
    return schedule->is_outline || schedule->algorithm == pod_synthesizer()->name;
}

static void key_schedule(key_writer *w, const pod_network *network, const pod_schedule *schedule)
{
    POD_LOOKUP_KEY(w->lookup, (intptr_t)schedule->network, schedule->least_ps, schedule->is_outline,
                   goes_by_name(schedule));
    if (goes_by_name(schedule)) {
        POD_LOOKUP_KEY(w->lookup, (intptr_t)schedule->algorithm, schedule->chunks);
        pod_key_collective(w->lookup, &schedule->collective);
        return;
    }
    POD_LOOKUP_KEY(w->lookup, pod_collective_start_ps(w->scratch, network, &schedule->collective),
                   schedule->stage_count);
    for (int stage = 0; stage < schedule->stage_count; stage++)
        key_stage(w, &schedule->stages[stage]);
}

static bool has_key(const pod_network *network, const pod_schedule *schedule)
{
    return network->cache && pod_network_for(schedule, network)->cache &&
           (goes_by_name(schedule) || schedule->chunks_per_block == 0);
}

pod_lookup *pod_look_up_time(pod_arena *arena, const pod_network *network,
                             const pod_schedule *const *schedules, int count,
                             pod_timing_limits limits)
{
    for (int i = 0; i < count; i++)
        if (!has_key(network, schedules[i]))
            return NULL;
    key_writer w = {.lookup = pod_network_lookup(arena, network, count > 1 ? "batch" : "time")};
    w.scratch = pod_arena_child(arena);
    POD_LOOKUP_KEY(w.lookup, count, limits.forbids_shortcuts, limits.deadline_ps,
                   (int64_t)limits.most_flows, (int64_t)limits.most_promising_flows);
    for (int i = 0; i < count; i++)
        key_schedule(&w, network, schedules[i]);
    pod_arena_destroy(w.scratch);
    return w.lookup;
}

static size_t bytes_of(const pod_link_load *load)
{
    return pod_link_class_count(&load->quotient) * sizeof *load->class_bytes;
}

/* A load that is being found has no quotient yet. */
static void transfer_load(pod_lookup *lookup, pod_arena *arena, const pod_network *network,
                          pod_link_load *load)
{
    pod_lookup_transfer(lookup, &load->quotient.periods, sizeof load->quotient.periods);
    if (!load->quotient.network)
        load->quotient = pod_quotient_by(arena, network, load->quotient.periods);
    load->class_bytes = pod_lookup_transfer_array(lookup, arena, load->class_bytes, bytes_of(load));
}

void pod_transfer_time(pod_lookup *lookup, pod_arena *arena, const pod_network *network, int count,
                       pod_network_time *time)
{
    int load_count = count == 1 && time->time_ps < POD_FOREVER_PS ? time->loads.count : 0;
    size_t load_bytes = 0;
    for (int i = 0; i < load_count; i++)
        load_bytes += bytes_of(&time->loads.items[i]);
    if (load_bytes > MOST_KEPT_LOAD_BYTES)
        return;
    pod_lookup_transfer(lookup, &time->time_ps, sizeof time->time_ps);
    pod_lookup_transfer(lookup, time->ends_ps, count * sizeof *time->ends_ps);
    pod_lookup_transfer(lookup, &time->too_large, sizeof time->too_large);
    pod_lookup_transfer(lookup, &time->shortcuts, sizeof time->shortcuts);
    pod_lookup_transfer(lookup, &load_count, sizeof load_count);
    for (int i = 0; i < load_count; i++) {
        if (i == time->loads.count)
            POD_PUSH(arena, &time->loads, (pod_link_load){0});
        transfer_load(lookup, arena, network, &time->loads.items[i]);
    }
}
