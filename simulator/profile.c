#include "simulator/profile.h"

#include "base/options.h"
#include "chip/memory.h"
#include "compiler/offload.h"
#include "compiler/passes/passes.h"
#include "ici/faults.h"
#include "program/flops.h"
#include "simulator/in_flight.h"

#include <math.h>

enum { MOST_NAMED_ARRAYS = 4, MOST_JITTER = 1 };

static bool would_fit(const pod_profile *profile, const pod_buffer_assignment *memory)
{
    return pod_saturating_times(memory->peak_bytes, profile->shares) <=
           profile->summary.hbm_capacity_bytes;
}

static pod_status run_timeline(pod_profile *profile, pod_contention *contention,
                               pod_timeline_options options, pod_error *err)
{
    const pod_graph *graph = profile->executable->device_graph;
    POD_TRY(pod_timeline_simulate(profile->arena, contention, options, &profile->timeline, err));
    pod_analyse_liveness(profile->arena, graph, profile->timeline.order);
    pod_hold_operands_in_flight(profile->arena, graph, &profile->timeline);
    profile->memory =
        pod_assign_buffers(profile->arena, &profile->executable->topology->hardware.chip, graph,
                           profile->timeline.order, POD_IN_HBM);
    return POD_OK;
}

/* As a compiler would, this runs less ahead, or not at all, but only if that makes the program fit.
 * A program that fits in neither order has the time that it would take with enough HBM, and the
 * least memory with which it would run. */
static pod_status run_within_hbm(pod_profile *profile, double slowdown, bool lists_tasks,
                                 pod_error *err)
{
    const pod_executable *executable = profile->executable;
    pod_contention contention = pod_contention_make(profile->arena, executable);
    pod_timeline_options options = {.overlaps = !profile->options.forbids_overlap,
                                    .has_same_operands = profile->options.has_same_operands,
                                    .ahead_bytes = pod_ahead_bytes(&executable->topology->hardware),
                                    .lists_tasks = lists_tasks,
                                    .slowdown = slowdown,
                                    .skipped_share = profile->options.skipped_share,
                                    .flow = profile->flow};
    POD_TRY(run_timeline(profile, &contention, options, err));
    if (would_fit(profile, &profile->memory))
        return POD_OK;
    pod_buffer_assignment in_order =
        pod_assign_buffers(profile->arena, &executable->topology->hardware.chip,
                           executable->device_graph, executable->fusions, POD_IN_HBM);
    int64_t room_bytes =
        profile->summary.hbm_capacity_bytes / profile->shares - in_order.peak_bytes;
    while (room_bytes >= 0 && options.ahead_bytes > 0 && !would_fit(profile, &profile->memory)) {
        options.ahead_bytes = options.ahead_bytes > room_bytes ? room_bytes : 0;
        POD_TRY(run_timeline(profile, &contention, options, err));
    }
    if (!would_fit(profile, &profile->memory) && in_order.peak_bytes < profile->memory.peak_bytes)
        profile->memory = in_order;
    return POD_OK;
}

/* XLA's scheduler spends HBM on hiding latency for as long as there is some to spare. */
static void add_slack(pod_profile *profile)
{
    double slack_matmuls = profile->executable->topology->hardware.compiler.slack_matmuls;
    profile->tight_bytes = profile->memory.peak_bytes;
    if (!profile->options.forbids_overlap && would_fit(profile, &profile->memory))
        profile->memory.peak_bytes =
            pod_pack_heap_within(profile->arena, &profile->memory.heap, slack_matmuls,
                                 profile->summary.hbm_capacity_bytes / profile->shares);
}

static void wait_for_host(pod_profile *profile)
{
    double wait_us = profile->executable->topology->hardware.software.host_us_per_run;
    pod_times *times = &profile->timeline.times;
    pod_stretch_times(times, pod_add_ps(times->total_ps, pod_ceil_ps(wait_us * POD_PS_PER_US)),
                      POD_WAITING_FOR_HOST);
}

/* The timeline is that of the fastest chip, and the others are slower by their own ratios. */
static pod_status run_devices(pod_profile *profile, bool lists_tasks, pod_error *err)
{
    const pod_executable *executable = profile->executable;
    const pod_mesh *mesh = executable->graph->mesh;
    pod_burdens burdens = pod_find_burdens(profile->arena, pod_network_of(executable),
                                           mesh->device_at, mesh->device_count);
    profile->shares = burdens.most_shares;
    pod_clock_options options = {.jitter = profile->options.jitter,
                                 .seed = profile->options.seed,
                                 .is_plain = executable->network_options.forbids_shortcuts};
    double least = INFINITY;
    for (int at = 0; at < mesh->device_count; at++)
        least = fmin(least, burdens.slowdowns[at]);
    bool differ = options.jitter > 0 || pod_has_uneven_work(executable);
    for (int at = 0; at < mesh->device_count; at++) {
        burdens.slowdowns[at] /= least;
        differ |= burdens.slowdowns[at] != 1;
    }
    POD_TRY(run_within_hbm(profile, least, differ || lists_tasks, err));
    add_slack(profile);
    if (differ)
        profile->devices = pod_time_devices(profile->arena, executable, burdens.slowdowns, options,
                                            &profile->timeline);
    wait_for_host(profile);
    if (profile->timeline.times.total_ps == POD_FOREVER_PS)
        return pod_fail(err, POD_EINVAL, "this run takes longer than the limit of 53 days");
    return POD_OK;
}

/* The share of the time in which a pipeline only drains, and which the next run could use. */
static double draining_share(const pod_profile *profile)
{
    const pod_fusions *main = profile->timeline.order;
    double total_s = 0;
    for (int i = 0; i < main->list.count; i++) {
        const pod_fusion *fusion = &main->list.items[i];
        if (fusion->op->code == POD_OP_WHILE)
            total_s += pod_seconds(pod_event_of(profile, fusion->id)->busy_ps) *
                       fusion->op->draining_share;
    }
    return total_s > 0 ? total_s / pod_seconds(profile->timeline.schedule_ps) : 0;
}

/* The executable's own count comes first, since it has the products that were simplified away. */
static double flops_of(const pod_profile *profile)
{
    const pod_executable *e = profile->executable;
    if (profile->flow.count == 0)
        return e->flops;
    return e->flops - pod_useful_flops(e->graph, e->assumed_trips) +
           pod_useful_flops_in(e->graph, &profile->flow, e->assumed_trips);
}

static void summarise(pod_profile *profile)
{
    const pod_executable *executable = profile->executable;
    const pod_hardware *hardware = &executable->topology->hardware;
    const int64_t *activity_ps = profile->timeline.times.activity_ps;
    pod_summary *summary = &profile->summary;
    summary->time_s = pod_seconds(profile->timeline.times.total_ps);
    summary->compute_s = pod_seconds(activity_ps[POD_COMPUTING]);
    summary->memory_s = pod_seconds(activity_ps[POD_WAITING_FOR_MEMORY]);
    summary->network_s = pod_seconds(activity_ps[POD_WAITING_FOR_NETWORK]);
    summary->overhead_s = pod_seconds(activity_ps[POD_STARTING_OPS]);
    summary->sparse_core_s = pod_seconds(activity_ps[POD_WAITING_FOR_SPARSE_CORES]);
    summary->host_s = pod_seconds(activity_ps[POD_WAITING_FOR_HOST]);
    summary->idle_s = pod_seconds(activity_ps[POD_WAITING_FOR_OTHERS]);
    summary->period_s = fmax(summary->time_s * (1 - draining_share(profile)),
                             fmin(profile->devices.busiest_ps / POD_PS_PER_S, summary->time_s));
    summary->flops = flops_of(profile);
    double peak_flops = pod_peak_flops_per_s(&hardware->chip) * summary->time_s *
                        pod_executable_device_count(executable);
    summary->mfu = peak_flops > 0 ? summary->flops / peak_flops : 0;
    summary->hbm_peak_bytes = pod_saturating_times(profile->memory.peak_bytes, profile->shares);
    summary->fits = would_fit(profile, &profile->memory);
    summary->offloaded_bytes = pod_offloaded_bytes(profile->arena, executable);
    summary->fits_host = pod_host_holds(hardware, summary->offloaded_bytes);
}

static pod_collective_info describe_collective(const pod_profile *profile,
                                               const pod_collective_instance *instance)
{
    const pod_collective_op *op = instance->op->collective;
    const pod_schedule *schedule = instance->selection->schedule;
    const pod_event *event = pod_event_of(profile, instance->fusion_id);
    /* The copies of one kernel share its wait. */
    int64_t exposed_ps =
        instance->kernel_copies
            ? event->times.activity_ps[POD_WAITING_FOR_NETWORK] / instance->kernel_copies
            : event->exposed_ps;
    bool spans_axes = op->kind == POD_PERMUTE && op->axes.count;
    return (pod_collective_info){
        .op = pod_op_name(instance->op),
        .algorithm = schedule->algorithm,
        .location = instance->op->location,
        .reason = op->reason,
        .bytes = pod_collective_bytes(&schedule->collective),
        .count = event->runs,
        .group_size = spans_axes ? pod_axes_size(profile->executable->graph->mesh, &op->axes)
                                 : op->groups.size,
        .time_s = pod_seconds(instance->kernel_copies ? event->times.network_ps : event->busy_ps),
        .alone_s = pod_seconds(instance->selection->timing.time_ps),
        .exposed_s = pod_seconds(exposed_ps)};
}

typedef struct simulating {
    const pod_executable *executable;
    pod_simulate_options options;
    const pod_flow *flow;
    bool lists_tasks;
    pod_profile *made;
} simulating;

static pod_status simulate(pod_arena *arena, void *context, pod_error *err)
{
    simulating *s = context;
    if (!(s->options.skipped_share >= 0 && s->options.skipped_share <= 1))
        return pod_fail(err, POD_EINVAL, "skipped_share is %g, and not from 0 to 1",
                        s->options.skipped_share);
    if (!(s->options.jitter >= 0 && s->options.jitter <= MOST_JITTER))
        return pod_fail(err, POD_EINVAL, "jitter is %g, and not from 0 to %d", s->options.jitter,
                        MOST_JITTER);
    const pod_collectives *collectives = &s->executable->collectives;
    pod_arena_hold(arena, s->executable->arena);
    pod_profile *profile = s->made = POD_NEW(arena, pod_profile, 1);
    *profile =
        (pod_profile){.arena = arena,
                      .executable = s->executable,
                      .options = s->options,
                      .summary.hbm_capacity_bytes =
                          pod_hbm_capacity_bytes(&s->executable->topology->hardware.chip),
                      .collectives = POD_NEW(arena, pod_collective_info, collectives->all.count)};
    profile->options.monitor = NULL; /* the caller may destroy it */
    for (int i = 0; i < s->executable->fixed_flow.count; i++)
        POD_PUSH(arena, &profile->flow, s->executable->fixed_flow.items[i]);
    for (int i = 0; i < s->flow->count; i++)
        POD_PUSH(arena, &profile->flow, s->flow->items[i]);
    POD_TRY(run_devices(profile, s->lists_tasks, err));
    summarise(profile);
    for (int i = 0; i < collectives->all.count; i++)
        profile->collectives[i] = describe_collective(profile, collectives->all.items[i]);
    return POD_OK;
}

pod_status pod_simulate_flow(const pod_executable *executable, const pod_simulate_options *options,
                             const pod_flow *flow, pod_profile **out, pod_error *err)
{
    simulating s = {.executable = executable, .flow = flow};
    *out = NULL;
    POD_TRY(pod_copy_options(&s.options, sizeof s.options, options, err));
    POD_TRY(pod_require(executable, "the executable", err));
    POD_TRY(pod_arena_run_and_keep(s.options.monitor, simulate, &s, err));
    *out = s.made;
    return POD_OK;
}

pod_status pod_simulate(const pod_executable *executable, const pod_simulate_options *options,
                        pod_profile **out, pod_error *err)
{
    return pod_simulate_flow(executable, options, &(pod_flow){0}, out, err);
}

pod_status pod_simulate_with_tasks(const pod_profile *profile, pod_monitor *monitor,
                                   pod_profile **out, pod_error *err)
{
    simulating s = {.executable = profile->executable,
                    .options = profile->options,
                    .flow = &(pod_flow){0},
                    .lists_tasks = true};
    POD_TRY(pod_arena_run_and_keep(monitor, simulate, &s, err));
    *out = s.made;
    return POD_OK;
}

void pod_profile_release(pod_profile *profile)
{
    if (profile)
        pod_arena_release(profile->arena);
}

const pod_summary *pod_profile_summary(const pod_profile *profile)
{
    return &profile->summary;
}

const pod_collective_info *pod_profile_collective(const pod_profile *profile, int index)
{
    bool exists = index >= 0 && index < profile->executable->collectives.all.count;
    return exists ? &profile->collectives[index] : NULL;
}

const char *pod_profile_note(const pod_profile *profile, int index)
{
    return pod_strings_at(&profile->timeline.assumptions, index);
}

static int64_t *link_bytes_of(pod_arena *arena, const pod_profile *profile, bool idle_stages_send)
{
    const pod_collectives *collectives = &profile->executable->collectives;
    int64_t *link_bytes = POD_NEW(arena, int64_t, pod_network_of(profile->executable)->link_count);
    /* Counting takes a pass over the links, so collectives with equal traffic count as one. */
    struct traffic {
        const pod_network_time *timing;
        int64_t runs;
    } *traffics = POD_NEW(arena, struct traffic, collectives->traffic_count);
    for (int i = 0; i < collectives->all.count; i++) {
        const pod_collective_instance *instance = collectives->all.items[i];
        struct traffic *traffic = &traffics[instance->traffic_index];
        traffic->timing = &instance->selection->timing;
        const pod_event *event = pod_event_of(profile, instance->fusion_id);
        int64_t idle_runs = idle_stages_send ? event->idle_runs : 0;
        traffic->runs = pod_saturating_add(traffic->runs, event->runs + idle_runs);
    }
    for (int i = 0; i < collectives->traffic_count; i++)
        if (traffics[i].timing) /* Some only compute a kernel's values. */
            pod_count_link_bytes(traffics[i].timing, traffics[i].runs, link_bytes);
    return link_bytes;
}

int64_t *pod_simulated_link_bytes(pod_arena *arena, const pod_profile *profile)
{
    return link_bytes_of(arena, profile, false);
}

int64_t *pod_executed_link_bytes(pod_arena *arena, const pod_profile *profile)
{
    return link_bytes_of(arena, profile, true);
}

int64_t pod_least_hbm_bytes(pod_arena *arena, const pod_executable *executable)
{
    const pod_graph *graph = executable->device_graph;
    if (!pod_host_holds(&executable->topology->hardware, pod_offloaded_bytes(arena, executable)))
        return INT64_MAX;
    return pod_assign_buffers(arena, &executable->topology->hardware.chip, graph,
                              executable->fusions, POD_IN_HBM)
        .peak_bytes;
}

/* Arguments and results have known sizes, so the error is at most that of the temporaries. */
bool pod_fit_is_close(const pod_profile *profile)
{
    const pod_hardware *hardware = &profile->executable->topology->hardware;
    const pod_heap *heap = &profile->memory.heap;
    double peak_bytes = (double)profile->memory.peak_bytes, spread = hardware->memory_spread;
    double room_bytes = (double)profile->summary.hbm_capacity_bytes / profile->shares;
    if (!profile->summary.fits)
        return fmax(peak_bytes / (1 + spread), (double)heap->allocated_bytes) <= room_bytes;
    bool is_squeezed =
        !profile->options.forbids_overlap && heap->slack_matmuls < hardware->compiler.slack_matmuls;
    return is_squeezed || profile->executable->rematerialised_count > 0 ||
           peak_bytes + fmin(peak_bytes * spread, (double)heap->temporary_bytes) > room_bytes;
}

const char *pod_describe_overflow(pod_arena *arena, const pod_profile *profile)
{
    pod_strings largest = {0};
    for (int i = 0; i < pod_min(profile->memory.arrays.count, MOST_NAMED_ARRAYS); i++) {
        const pod_held_array *array = &profile->memory.arrays.items[i];
        POD_PUSH(arena, &largest,
                 pod_format(arena, "%s (%s)", pod_array_label(arena, array->origin),
                            pod_format_bytes(arena, (double)array->bytes)));
    }
    return pod_format(arena, "a device needs %s of HBM and has %s. The largest arrays are %s",
                      pod_format_hbm(arena, profile->summary.hbm_peak_bytes),
                      pod_format_hbm(arena, profile->summary.hbm_capacity_bytes),
                      pod_join(arena, &largest, ", "));
}

pod_status pod_profile_check_fit(pod_arena *arena, const pod_profile *profile, pod_error *err)
{
    if (profile->summary.fits)
        return POD_OK;
    return pod_fail(err, POD_ECANNOT,
                    "%s. Shard them over more chips, or use --time-only to time it anyway",
                    pod_describe_overflow(arena, profile));
}
