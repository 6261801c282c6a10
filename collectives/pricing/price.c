#include "collectives/pricing/price.h"

#include "collectives/pricing/symmetry.h"
#include "ici/burst.h"
#include "ici/route.h"

#include <math.h>
#include <string.h>

/* A flow in a burst costs this share of one in the engine. */
#define BURST_FLOW_COST 0.125

/* A schedule that looks like ending within this share of the deadline is worth more work. */
#define PROMISING_SHARE 0.9
/* One that looks like taking this many times as long is not priced. */
#define HOPELESS_FACTOR 1.25
/* Of a longer phase, only so many steps are looked at to see whether it is hopeless. */
enum { MOST_SAMPLED_STEPS = 32 };

typedef struct estimate {
    double flows, time_ps;
} estimate;

typedef struct pricer {
    pod_arena *arena, *scratch;
    const pod_network *network;
    pod_price_limits limits; /* with what is left of the deadline */
    double spent_flows;
    pod_price *price;
    pod_link_load load; /* of the jobs at hand */
    pod_post post;
    pod_router router;
} pricer;

static void fold_for(pricer *p, const pod_job *jobs, int job_count)
{
    pod_fold fold = p->limits.forbids_shortcuts
                        ? pod_fold_find(p->arena, p->network, NULL, NULL)
                        : pod_fold_jobs(p->arena, p->network, jobs, job_count);
    p->load = (pod_link_load){fold, POD_NEW(p->arena, int64_t, pod_folded_link_count(&fold))};
    POD_PUSH(p->arena, &p->price->loads, p->load);
    if (fold.class_count < p->network->chip_count)
        p->price->shortcuts |= POD_BY_SYMMETRY;
}

/* Judges by one device in the middle of a group, in the middle step of each phase. The time is the
 * longer of that device's own way through its steps and the mean load of the torus's links. */
static estimate estimate_stage(pricer *p, const pod_stage *stage)
{
    const pod_network *network = p->network;
    estimate guess = {0};
    double load_ps = 0;
    for (int l = 0; l < stage->lanes.count; l++) {
        const pod_lane *lane = &stage->lanes.items[l];
        int device = lane->grid->device_at[lane->grid->size / 2];
        double lane_ps = 0, per_chip = (double)lane->grid->cell_count / network->chip_count;
        for (const pod_phase *phase = lane->phases; phase < lane->phases + lane->phase_count;
             phase++) {
            pod_post_fill(&p->post, &(pod_step){stage, lane, phase, phase->step_count / 2}, device);
            double step_ps = 0;
            for (int i = 0; i < p->post.sent_count; i++) {
                pod_route(&p->router, device, p->post.sent[i].to_device, p->post.sent[i].bytes);
                pod_route_cost cost = pod_route_cost_of(&p->router);
                guess.flows += (double)p->router.links.count * phase->step_count * per_chip;
                load_ps += cost.torus_ps * phase->step_count * per_chip;
                step_ps = fmax(step_ps, cost.alone_ps);
            }
            lane_ps += step_ps * phase->step_count;
        }
        guess.time_ps = fmax(guess.time_ps, lane_ps);
    }
    guess.flows *= p->load.fold.class_count;
    guess.time_ps = fmax(guess.time_ps, load_ps / (2 * network->torus.spec.axes));
    return guess;
}

/* A device ends a step no sooner than its messages have left it, if each had the links to itself.
 */
static double least_step_ps(pricer *p, const pod_step *step, int device)
{
    pod_post_fill(&p->post, step, device);
    if (p->post.sent_count == 0)
        return 0;
    double sending_ps = (double)pod_issue_ps(p->network, p->post.sent_count);
    for (int i = 0; i < pod_min(p->post.sent_count, 2); i++) {
        pod_route(&p->router, device, p->post.sent[i].to_device, p->post.sent[i].bytes);
        sending_ps = fmax(sending_ps, pod_route_cost_of(&p->router).alone_ps);
    }
    return sending_ps + (double)pod_step_overhead_ps(p->network);
}

/* By one device's way through each stage's first lane. This needs no fold, which on a large pod
 * costs more than all else that is done for a rival. */
static double least_time_ps(pricer *p, const pod_job *job)
{
    double time_ps = 0;
    for (const pod_stage *stage = job->stages; stage < job->stages + job->stage_count; stage++) {
        const pod_lane *lane = stage->lanes.items;
        for (const pod_phase *phase = lane->phases; phase < lane->phases + lane->phase_count;
             phase++) {
            int stride = (int)pod_ceil_div(phase->step_count, MOST_SAMPLED_STEPS);
            for (int index = stride - 1; index < phase->step_count; index += stride)
                time_ps += stride * least_step_ps(p, &(pod_step){stage, lane, phase, index},
                                                  lane->grid->device_at[0]);
        }
    }
    return time_ps;
}

/* One that is too large, but could not have met the deadline anyway, is merely late. */
static bool can_afford(pricer *p, estimate guess, double flow_cost)
{
    p->spent_flows += guess.flows * flow_cost;
    bool is_promising = guess.time_ps < PROMISING_SHARE * (double)p->limits.deadline_ps;
    if (p->spent_flows <=
        fmax(p->limits.most_flows, is_promising ? p->limits.most_promising_flows : 0))
        return true;
    p->price->too_large = guess.time_ps < (double)p->limits.deadline_ps;
    return false;
}

/* Gives -1 if sends and receipts do not match up, for the engine to find out where. */
static int64_t run_burst(pricer *p, const pod_stage *stage)
{
    const pod_lane *lane = stage->lanes.items;
    const pod_fold *fold = &p->load.fold;
    pod_burst *burst = pod_burst_create(p->scratch, fold, p->load.folded_bytes);
    int64_t issue_ps = 0, unmatched = 0;
    for (int cell = 0; cell < lane->grid->cell_count; cell++) {
        int device = lane->grid->device_at[cell], chip = pod_device_chip(p->network, device);
        if (fold->chip_of_class[fold->class_of_chip[chip]] != chip)
            continue;
        pod_post_fill(&p->post, &(pod_step){stage, lane, lane->phases, 0}, device);
        unmatched += p->post.sent_count - p->post.expected_count;
        issue_ps = pod_max(issue_ps, pod_issue_ps(p->network, p->post.sent_count));
        for (int i = 0; i < p->post.sent_count; i++)
            pod_burst_send(burst, device, p->post.sent[i].to_device, p->post.sent[i].bytes);
    }
    if (unmatched != 0)
        return -1;
    p->price->shortcuts |= POD_BY_BURST;
    return pod_add_ps(pod_step_overhead_ps(p->network), pod_max(issue_ps, pod_burst_ps(burst)));
}

/* How many steps from `first` on send the same bytes to the same partners. With a symmetric
 * pattern, what holds for one device holds for all. */
static int alike_steps(pricer *p, const pod_stage *stage, int first)
{
    const pod_lane *lane = stage->lanes.items;
    pod_step step = {stage, lane, lane->phases, first};
    pod_post_fill(&p->post, &step, lane->grid->device_at[0]);
    int count = p->post.sent_count;
    const pod_message *model = pod_arena_copy(p->scratch, p->post.sent, count, sizeof *model);
    for (bool is_alike = true; is_alike && ++step.index < lane->phases->step_count;) {
        pod_post_fill(&p->post, &step, lane->grid->device_at[0]);
        is_alike = p->post.sent_count == count;
        for (int i = 0; is_alike && i < count; i++)
            is_alike = p->post.sent[i].to_device == model[i].to_device &&
                       p->post.sent[i].bytes == model[i].bytes;
    }
    return step.index - first;
}

/* Leaves *out_ps negative if the devices fall out of step. */
static pod_status run_in_lockstep(pricer *p, const pod_stage *stage, int64_t *out_ps,
                                  pod_error *err)
{
    pod_lane lane = *stage->lanes.items;
    pod_stage single_step = *stage;
    single_step.lanes.items = &lane;
    lane.phases->step_count = 1;
    int link_count = pod_folded_link_count(&p->load.fold);
    int64_t *step_bytes = POD_NEW(p->scratch, int64_t, link_count), time_ps = 0;

    for (int first = 0, repeats; first < stage->lanes.items->phases->step_count; first += repeats) {
        repeats = alike_steps(p, stage, first);
        lane.phases->first_step = first;
        pod_job job = {&single_step, 1, POD_FOREVER_PS, false};
        if (can_afford(p, estimate_stage(p, &single_step), 1))
            POD_TRY(pod_engine_run(p->scratch, &p->load.fold, &job, 1,
                                   p->limits.deadline_ps - time_ps, step_bytes, err));
        if (job.end_ps < POD_FOREVER_PS && !job.ends_in_step) {
            memset(p->load.folded_bytes, 0, link_count * sizeof(int64_t));
            return POD_OK;
        }
        time_ps = pod_add_ps(time_ps, pod_times_ps(job.end_ps, repeats));
        if (time_ps > p->limits.deadline_ps || time_ps == POD_FOREVER_PS)
            break;
        for (int link = 0; link < link_count; link++) {
            p->load.folded_bytes[link] += repeats * step_bytes[link];
            step_bytes[link] = 0;
        }
    }
    p->price->shortcuts |= POD_BY_LOCKSTEP;
    *out_ps = time_ps;
    return POD_OK;
}

static pod_status run_engine(pricer *p, pod_job *jobs, int job_count, pod_error *err)
{
    estimate all = {0};
    for (pod_job *job = jobs; job < jobs + job_count; job++) {
        job->end_ps = POD_FOREVER_PS;
        for (int stage = 0; stage < job->stage_count; stage++) {
            estimate guess = estimate_stage(p, &job->stages[stage]);
            all = (estimate){all.flows + guess.flows, fmax(all.time_ps, guess.time_ps)};
        }
    }
    if (!can_afford(p, all, 1))
        return POD_OK;
    return pod_engine_run(p->scratch, &p->load.fold, jobs, job_count, p->limits.deadline_ps,
                          p->load.folded_bytes, err);
}

static pod_status price_stage(pricer *p, const pod_stage *stage, int64_t *out_ps, pod_error *err)
{
    pod_job job = {.stages = stage, .stage_count = 1};
    fold_for(p, &job, 1);
    const pod_phase *phase = stage->lanes.items->phases;
    bool has_one_phase = stage->lanes.count == 1 && stage->lanes.items->phase_count == 1;
    *out_ps = -1;
    if (has_one_phase && phase->step_count == 1)
        *out_ps = can_afford(p, estimate_stage(p, stage), BURST_FLOW_COST) ? run_burst(p, stage)
                                                                           : POD_FOREVER_PS;
    else if (has_one_phase && phase->pattern->symmetry != POD_SYMMETRY_NONE)
        POD_TRY(run_in_lockstep(p, stage, out_ps, err));
    if (*out_ps < 0) {
        POD_TRY(run_engine(p, &job, 1, err));
        *out_ps = job.end_ps;
    }
    return POD_OK;
}

/* Alone on the network, a job's stages are independent, and each can take its own shortcut. */
static pod_status price_alone(pricer *p, pod_job *job, pod_error *err)
{
    if (p->limits.deadline_ps < POD_FOREVER_PS &&
        least_time_ps(p, job) > HOPELESS_FACTOR * (double)p->limits.deadline_ps)
        job->end_ps = POD_FOREVER_PS;
    for (int stage = 0; stage < job->stage_count && job->end_ps < POD_FOREVER_PS; stage++) {
        int64_t stage_ps;
        POD_TRY(price_stage(p, &job->stages[stage], &stage_ps, err));
        job->end_ps = stage_ps > p->limits.deadline_ps ? POD_FOREVER_PS : job->end_ps + stage_ps;
        p->limits.deadline_ps -= stage_ps;
    }
    return POD_OK;
}

pod_status pod_price_schedules(pod_arena *arena, const pod_network *network,
                               const pod_schedule *const *schedules, int count,
                               pod_price_limits limits, pod_price *out, pod_error *err)
{
    *out = (pod_price){.ends_ps = POD_NEW(arena, int64_t, count)};
    pod_arena *scratch = pod_arena_child(arena);
    pricer p = {.arena = arena,
                .scratch = scratch,
                .network = network,
                .limits = limits,
                .price = out,
                .post = pod_post_make(scratch, network),
                .router = pod_router_make(scratch, network)};
    pod_job *jobs = POD_NEW(scratch, pod_job, count);
    for (int i = 0; i < count; i++)
        jobs[i] =
            (pod_job){.stages = schedules[i]->stages, .stage_count = schedules[i]->stage_count};

    if (count == 1 && !limits.forbids_shortcuts) {
        POD_TRY(price_alone(&p, jobs, err));
    } else {
        fold_for(&p, jobs, count);
        POD_TRY(run_engine(&p, jobs, count, err));
    }
    int64_t launch_ps = llround(network->hardware->ici.launch_overhead_us * POD_PS_PER_US);
    for (int i = 0; i < count; i++) {
        out->ends_ps[i] = jobs[i].stage_count ? pod_add_ps(launch_ps, jobs[i].end_ps) : 0;
        out->time_ps = pod_max(out->time_ps, out->ends_ps[i]);
    }
    pod_arena_destroy(scratch);
    return POD_OK;
}

void pod_price_count_bytes(const pod_price *price, int64_t times, int64_t *link_bytes)
{
    for (int i = 0; i < price->loads.count; i++)
        pod_unfold_bytes(&price->loads.items[i].fold, price->loads.items[i].folded_bytes, times,
                         link_bytes);
}
