#include "collectives/timing/timing.h"

#include "collectives/algorithm.h"
#include "collectives/timing/estimate.h"
#include "collectives/timing/extrapolation.h"
#include "collectives/timing/known_times.h"
#include "collectives/timing/one_step.h"
#include "collectives/timing/start.h"
#include "collectives/timing/symmetry.h"

#include <math.h>
#include <string.h>

const char *const pod_shortcut_names[POD_SHORTCUT_COUNT] = {"symmetry", "burst", "lockstep",
                                                            "miniature"};

/* A schedule that looks like ending within this share of the deadline is worth more work. */
#define PROMISING_SHARE 0.9
/* A schedule whose estimate is this many times the deadline is not simulated. */
#define HOPELESS_FACTOR 1.25

/* What a shortcut gives in place of a time where it does not hold. */
enum { DOES_NOT_HOLD = -1 };

typedef struct timer {
    pod_arena *arena, *scratch;
    const pod_network *network;
    pod_timing_limits limits; /* with what is left of the deadline */
    double spent_flows;
    pod_network_time *timing;
    pod_send_list sends;
} timer;

static pod_link_load begin_load(timer *p, const pod_job *jobs, int job_count)
{
    pod_quotient quotient = p->limits.forbids_shortcuts
                                ? pod_quotient_identity(p->arena, p->network)
                                : pod_quotient_of_jobs(p->arena, p->network, jobs, job_count);
    if (quotient.class_count < p->network->chip_count)
        p->timing->shortcuts |= POD_BY_SYMMETRY;
    return pod_add_link_load(p->arena, &p->timing->loads, quotient);
}

static void clear_load(const pod_link_load *load)
{
    memset(load->class_bytes, 0, pod_link_class_count(&load->quotient) * sizeof *load->class_bytes);
}

/* A schedule that is too large, but could not have met the deadline, is merely late. */
static bool can_afford(timer *p, pod_estimate estimate)
{
    p->spent_flows += estimate.flows;
    bool is_promising = estimate.time_ps < PROMISING_SHARE * (double)p->limits.deadline_ps;
    if (p->spent_flows <=
        fmax(p->limits.most_flows, is_promising ? p->limits.most_promising_flows : 0))
        return true;
    p->timing->too_large = estimate.time_ps < (double)p->limits.deadline_ps;
    return false;
}

/* Does not hold if sends and receipts do not match up: the engine then finds out where. */
static int64_t run_single_step(timer *p, const pod_stage *stage, const pod_link_load *load)
{
    pod_one_step_plan plan = pod_plan_one_step(p->scratch, &load->quotient, stage);
    if (!can_afford(p, plan.estimate))
        return POD_FOREVER_PS;
    int64_t time_ps;
    if (!pod_run_one_step(p->scratch, &plan, load, &time_ps))
        return DOES_NOT_HOLD;
    p->timing->shortcuts |= POD_BY_SINGLE_STEP;
    if (plan.senders.class_count < load->quotient.class_count)
        p->timing->shortcuts |= POD_BY_SYMMETRY;
    return time_ps;
}

/* For a stage of one phase whose pattern is symmetric, so that what holds for one device holds for
 * all. Does not hold if the devices fall out of step. */
static pod_status run_in_lockstep(timer *p, const pod_stage *stage, const pod_link_load *load,
                                  int64_t *out_ps, pod_error *err)
{
    pod_channel channel = *stage->channels.items;
    pod_stage single_step = *stage;
    single_step.channels.items = &channel;
    channel.phases->step_count = 1;
    int link_count = pod_link_class_count(&load->quotient);
    int64_t *step_bytes = POD_NEW(p->scratch, int64_t, link_count), time_ps = 0;

    pod_step step = {stage, stage->channels.items, stage->channels.items->phases, 0};
    for (int repeats; step.index < step.phase->step_count; step.index += repeats) {
        repeats = pod_send_list_fill_run(&p->sends, &step, channel.grid->device_at[0]);
        channel.phases->first_step = step.index;
        pod_job job = {.stages = &single_step, .stage_count = 1, .end_ps = POD_FOREVER_PS};
        if (can_afford(p, pod_estimate_jobs(p->scratch, &load->quotient, &job, 1)))
            POD_TRY(pod_engine_run(p->scratch, &load->quotient, &job, 1,
                                   p->limits.deadline_ps - time_ps, step_bytes, err));
        if (job.end_ps < POD_FOREVER_PS && !job.ends_in_step) {
            *out_ps = DOES_NOT_HOLD;
            return POD_OK;
        }
        time_ps = pod_add_ps(time_ps, pod_times_ps(job.end_ps, repeats));
        if (time_ps > p->limits.deadline_ps || time_ps == POD_FOREVER_PS)
            break;
        for (int link = 0; link < link_count; link++) {
            load->class_bytes[link] += repeats * step_bytes[link];
            step_bytes[link] = 0;
        }
    }
    p->timing->shortcuts |= POD_BY_LOCKSTEP;
    *out_ps = time_ps;
    return POD_OK;
}

/* The reduced topology gives the time. The bytes are counted on the full pod, if the time is of
 * use. */
static pod_status run_reduced(timer *p, pod_job *jobs, int job_count, const pod_shrunk_jobs *shrunk,
                              double estimated_ps, pod_error *err)
{
    pod_quotient quotient =
        pod_quotient_of_jobs(p->scratch, shrunk->network, shrunk->jobs, job_count);
    double flows = pod_estimate_jobs(p->scratch, &quotient, shrunk->jobs, job_count).flows;
    /* Slices that are left out still count, or what they save would go on trying more chunks. */
    flows *= (double)p->network->torus.spec.count / shrunk->network->torus.spec.count;
    if (!can_afford(p, (pod_estimate){flows, estimated_ps}))
        return POD_OK;
    POD_TRY(pod_engine_run(p->scratch, &quotient, shrunk->jobs, job_count, p->limits.deadline_ps,
                           POD_NEW(p->scratch, int64_t, pod_link_class_count(&quotient)), err));
    for (int i = 0; i < job_count; i++)
        if (shrunk->jobs[i].end_ps == POD_FOREVER_PS)
            return POD_OK;
    p->timing->loads.count--; /* the one that the engine would have filled */
    p->timing->too_large =
        !pod_count_link_loads(p->arena, p->network, jobs, job_count, &p->timing->loads);
    for (int i = 0; i < job_count && !p->timing->too_large; i++)
        jobs[i].end_ps = shrunk->jobs[i].end_ps;
    p->timing->shortcuts |= POD_BY_REDUCED_TOPOLOGY;
    return POD_OK;
}

static pod_status run_engine(timer *p, pod_job *jobs, int job_count, const pod_link_load *load,
                             pod_error *err)
{
    for (int i = 0; i < job_count; i++)
        jobs[i].end_ps = POD_FOREVER_PS;
    pod_estimate estimate = pod_estimate_jobs(p->scratch, &load->quotient, jobs, job_count);
    if (!p->limits.forbids_shortcuts && estimate.flows > POD_FEW_FLOWS) {
        pod_shrunk_jobs shrunk = pod_shrink_jobs(p->scratch, p->network, jobs, job_count);
        if (shrunk.network)
            return run_reduced(p, jobs, job_count, &shrunk, estimate.time_ps, err);
    }
    if (!can_afford(p, estimate))
        return POD_OK;
    return pod_engine_run(p->scratch, &load->quotient, jobs, job_count, p->limits.deadline_ps,
                          load->class_bytes, err);
}

static pod_status time_stage(timer *p, const pod_stage *stage, int64_t *out_ps, pod_error *err)
{
    pod_job job = {.stages = stage, .stage_count = 1};
    pod_link_load load = begin_load(p, &job, 1);
    const pod_phase *phase = stage->channels.items->phases;
    bool has_one_phase = stage->channels.count == 1 && stage->channels.items->phase_count == 1;
    *out_ps = DOES_NOT_HOLD;
    if (has_one_phase && phase->step_count == 1)
        *out_ps = run_single_step(p, stage, &load);
    else if (has_one_phase && phase->pattern->symmetry != POD_SYMMETRY_NONE)
        POD_TRY(run_in_lockstep(p, stage, &load, out_ps, err));
    if (*out_ps == DOES_NOT_HOLD) {
        clear_load(&load);
        POD_TRY(run_engine(p, &job, 1, &load, err));
        *out_ps = job.end_ps;
    }
    return POD_OK;
}

/* Alone on the network, a job's stages are independent, and each can take its own shortcut. */
static pod_status time_alone(timer *p, pod_job *job, pod_error *err)
{
    if (p->limits.deadline_ps < POD_FOREVER_PS &&
        pod_takes_longer_than(p->scratch, p->network, job,
                              HOPELESS_FACTOR * (double)p->limits.deadline_ps))
        job->end_ps = POD_FOREVER_PS;
    for (int stage = 0; stage < job->stage_count && job->end_ps < POD_FOREVER_PS; stage++) {
        int64_t stage_ps;
        POD_TRY(time_stage(p, &job->stages[stage], &stage_ps, err));
        job->end_ps = stage_ps > p->limits.deadline_ps ? POD_FOREVER_PS : job->end_ps + stage_ps;
        p->limits.deadline_ps -= stage_ps;
    }
    return POD_OK;
}

static bool are_routed_alike(const pod_schedule *const *schedules, int count)
{
    for (int i = 1; i < count; i++)
        if (schedules[i]->network != schedules[0]->network)
            return false;
    return true;
}

static const pod_network *network_of_all(const pod_network *network,
                                         const pod_schedule *const *schedules, int count)
{
    return are_routed_alike(schedules, count) ? pod_network_for(schedules[0], network) : network;
}

static pod_status simulate(pod_arena *arena, const pod_network *network,
                           const pod_schedule *const *schedules, int count,
                           pod_timing_limits limits, pod_network_time *out, pod_error *err)
{
    bool are_alike = are_routed_alike(schedules, count);
    limits.forbids_shortcuts |= !are_alike;
    pod_arena *scratch = pod_arena_child(arena);
    timer p = {.arena = arena,
               .scratch = scratch,
               .network = network_of_all(network, schedules, count),
               .limits = limits,
               .timing = out,
               .sends = pod_send_list_make(scratch, network)};
    pod_job *jobs = POD_NEW(scratch, pod_job, count);
    int64_t *starts_ps = POD_NEW(scratch, int64_t, count);
    for (int i = 0; i < count; i++) {
        jobs[i] = (pod_job){.stages = schedules[i]->stages,
                            .stage_count = schedules[i]->stage_count,
                            .network = are_alike ? NULL : schedules[i]->network};
        if (jobs[i].stage_count)
            starts_ps[i] = pod_collective_start_ps(scratch, network, &schedules[i]->collective);
    }

    if (count == 1 && !limits.forbids_shortcuts) {
        if (limits.deadline_ps < POD_FOREVER_PS)
            p.limits.deadline_ps = pod_max(limits.deadline_ps - *starts_ps, 0);
        POD_TRY(time_alone(&p, jobs, err));
    } else {
        pod_link_load load = begin_load(&p, jobs, count);
        POD_TRY(run_engine(&p, jobs, count, &load, err));
    }
    for (int i = 0; i < count; i++) {
        out->ends_ps[i] = jobs[i].stage_count ? pod_add_ps(starts_ps[i], jobs[i].end_ps) : 0;
        out->ends_ps[i] = pod_max(out->ends_ps[i], schedules[i]->least_ps);
        out->time_ps = pod_max(out->time_ps, out->ends_ps[i]);
    }
    pod_arena_destroy(scratch);
    return POD_OK;
}

/* Outlines that differ may give the same messages, so those are looked up in their turn. */
static pod_status fill_in_and_simulate(pod_arena *arena, const pod_network *network,
                                       const pod_schedule *const *schedules, int count,
                                       pod_timing_limits limits, pod_network_time *out,
                                       pod_error *err)
{
    pod_arena *scratch = pod_arena_child(arena);
    const pod_schedule **whole = POD_NEW(scratch, const pod_schedule *, count);
    bool has_outlines = false;
    for (int i = 0; i < count; i++) {
        whole[i] = pod_fill_in_schedule(scratch, network, schedules[i]);
        has_outlines |= schedules[i]->is_outline;
    }
    POD_TRY((has_outlines ? pod_time_schedules : simulate)(arena, network, whole, count, limits,
                                                           out, err));
    pod_arena_destroy(scratch);
    return POD_OK;
}

pod_status pod_time_schedules(pod_arena *arena, const pod_network *network,
                              const pod_schedule *const *schedules, int count,
                              pod_timing_limits limits, pod_network_time *out, pod_error *err)
{
    *out = (pod_network_time){.ends_ps = POD_NEW(arena, int64_t, count)};
    pod_lookup *lookup = pod_look_up_time(arena, network, schedules, count, limits);
    pod_status status = pod_lookup_find(lookup) ? POD_OK
                                                : fill_in_and_simulate(arena, network, schedules,
                                                                       count, limits, out, err);
    if (status == POD_OK)
        pod_transfer_time(lookup, arena, network_of_all(network, schedules, count), count, out);
    pod_lookup_end(lookup);
    return status;
}

void pod_count_link_bytes(const pod_network_time *timing, int64_t times, int64_t *link_bytes)
{
    for (int i = 0; i < timing->loads.count; i++)
        pod_expand_class_bytes(&timing->loads.items[i].quotient, timing->loads.items[i].class_bytes,
                               times, link_bytes);
}
