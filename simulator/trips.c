/* A trip serves its neighbours in two ways: HBM prefetches for the next, and transfers of the next
 * and of the one before run during it. The loop loses both gains once, at its ends. */
#include "simulator/trips.h"

#include "base/units.h"
#include "simulator/tasks.h"

#define LEAST_SHIFT_GAIN 0.001

/* Says whether any is now shifted. */
static bool shift_transfers(pod_node *nodes, int count, bool shifts)
{
    bool is_any_shifted = false;
    for (pod_node *n = nodes; n < nodes + count; n++) {
        n->is_shifted = shifts && n->fusion->trip_shift != POD_OWN_TRIP;
        is_any_shifted |= n->is_shifted;
    }
    return is_any_shifted;
}

/* Transfers move to other trips only if that saves enough time to be worth their second buffers. */
static pod_status overlap_trips(const pod_scheduler *s, pod_node *nodes, pod_fusions *fusions,
                                int64_t lead_ps, pod_block_schedule *schedule, pod_error *err)
{
    int count = fusions->list.count;
    bool may_shift = s->options.overlaps && s->options.ahead_bytes > 0;
    if (!shift_transfers(nodes, count, may_shift))
        return POD_OK;
    double most_ps = (1 - LEAST_SHIFT_GAIN) * (double)schedule->times.total_ps;
    POD_TRY(pod_schedule_block(s, nodes, count, lead_ps, schedule, err));
    fusions->shifts_transfers = (double)schedule->times.total_ps < most_ps;
    if (fusions->shifts_transfers)
        return POD_OK;
    shift_transfers(nodes, count, false);
    return pod_schedule_block(s, nodes, count, lead_ps, schedule, err);
}

/* Adds the wait for the shifted transfers before the first trip and after the last, and counts it
 * against the collectives among them. */
static void add_ends_of_loop(pod_node *nodes, int count, int64_t passes, const pod_times *unshifted,
                             const pod_times *shifted, pod_times *loop)
{
    int64_t wait_ps = unshifted->total_ps - shifted->total_ps;
    int64_t host_ps =
        unshifted->activity_ps[POD_WAITING_FOR_HOST] - shifted->activity_ps[POD_WAITING_FOR_HOST];
    host_ps = pod_min(pod_max(host_ps, 0), wait_ps);
    pod_stretch_times(loop, pod_add_ps(loop->total_ps, host_ps), POD_WAITING_FOR_HOST);
    pod_stretch_times(loop, pod_add_ps(loop->total_ps, wait_ps - host_ps), POD_WAITING_FOR_NETWORK);
    double all_ps = 0;
    for (const pod_node *n = nodes; n < nodes + count; n++)
        all_ps += n->is_shifted && n->collective ? (double)n->event->busy_ps : 0;
    for (pod_node *n = nodes; all_ps > 0 && n < nodes + count; n++)
        if (n->is_shifted && n->collective)
            n->event->exposed_ps += (int64_t)((double)(wait_ps - host_ps) / (double)passes *
                                              (double)n->event->busy_ps / all_ps);
}

pod_status pod_schedule_trips(const pod_scheduler *s, pod_node *nodes, pod_fusions *fusions,
                              pod_region_time *region, pod_times *out, pod_error *err)
{
    int count = fusions->list.count;
    int64_t passes = region->passes;
    pod_block_schedule schedule;
    POD_TRY(pod_schedule_block(s, nodes, count, 0, &schedule, err));
    *out = (pod_times){0};
    if (passes > 1) {
        int64_t first_ps = schedule.times.total_ps, lead_ps = schedule.lead_ps;
        if (lead_ps > 0)
            POD_TRY(pod_schedule_block(s, nodes, count, lead_ps, &schedule, err));
        pod_stretch_times(out, first_ps - schedule.times.total_ps, POD_WAITING_FOR_MEMORY);
        pod_times unshifted = schedule.times;
        POD_TRY(overlap_trips(s, nodes, fusions, lead_ps, &schedule, err));
        add_ends_of_loop(nodes, count, passes, &unshifted, &schedule.times, out);
    }
    pod_add_times(out, &schedule.times, passes);
    fusions->list.items = schedule.order;
    fusions->list.capacity = count;
    region->pass_ps = schedule.times.total_ps;
    if (s->options.lists_tasks)
        region->tasks = pod_list_tasks(s, nodes, count, region->pass_ps);
    return POD_OK;
}
