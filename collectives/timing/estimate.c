#include "collectives/timing/estimate.h"

#include "collectives/listing.h"

#include <math.h>

/* An estimate samples about this many steps of a phase, or messages of a step. */
enum { MOST_SAMPLED_STEPS = 32, MOST_SAMPLED_MESSAGES = 128, SAMPLING_STRIDE = 1000003 };

typedef struct probe {
    const pod_network *network;
    pod_send_list sends;
    pod_router router;
} probe;

static probe make_probe(pod_arena *arena, const pod_network *network)
{
    return (probe){network, pod_send_list_make(arena, network), pod_router_make(arena, network)};
}

/* One device's messages in one step. */
typedef struct step_cost {
    double flows;
    double longest_ps; /* of any one of them, alone on its links */
    /* How long each link of an axis would be busy, if all devices sent as this one does. */
    double load_ps[POD_AXES];
} step_cost;

static step_cost cost_of_step(probe *p, const pod_step *step, int cell)
{
    const pod_grid *grid = step->channel->grid;
    int device = grid->device_at[cell];
    pod_send_list_fill(&p->sends, step, device);
    int64_t count = p->sends.sent_count, sampled = pod_min(count, MOST_SAMPLED_MESSAGES);
    double senders_per_chip = (double)grid->cell_count / p->network->chip_count;
    step_cost cost = {0};
    for (int64_t i = 0; i < sampled; i++) {
        /* A prime stride does not fall in with the rows of the pod, as an even one would. */
        const pod_message *message = &p->sends.sent[i * SAMPLING_STRIDE % count];
        pod_route(&p->router, device, message->to_device, message->bytes);
        pod_route_cost route = pod_route_cost_of(&p->router);
        double weight = senders_per_chip * (double)count / (double)sampled;
        cost.flows += weight * p->router.links.count;
        cost.longest_ps = fmax(cost.longest_ps, route.alone_ps);
        for (int axis = 0; axis < POD_AXES; axis++)
            cost.load_ps[axis] += weight * route.axis_ps[axis] / 2; /* a link each way */
    }
    return cost;
}

static double busiest_axis_ps(const double load_ps[POD_AXES])
{
    return fmax(load_ps[0], fmax(load_ps[1], load_ps[2]));
}

/* How many steps of the phase each sampled step stands for. */
static int step_stride(const pod_phase *phase, int most_steps)
{
    return (int)pod_ceil_div(phase->step_count, most_steps);
}

/* Judges by one device in the middle of a group. The time is the longer of that device's own way
 * through its steps and the load of the busiest axis. The flows are those of one chip. */
static pod_estimate estimate_stage(probe *p, const pod_stage *stage)
{
    pod_estimate estimate = {0};
    double load_ps[POD_AXES] = {0};
    for (int l = 0; l < stage->channels.count; l++) {
        const pod_channel *channel = &stage->channels.items[l];
        double channel_ps = 0;
        for (const pod_phase *phase = channel->phases;
             phase < channel->phases + channel->phase_count; phase++) {
            if (phase->listing) {
                estimate.flows += (double)phase->listing->flows / p->network->chip_count;
                continue;
            }
            int stride =
                step_stride(phase, phase->pattern->is_between_neighbours ? 1 : MOST_SAMPLED_STEPS);
            for (int index = stride / 2; index < phase->step_count; index += stride) {
                step_cost cost = cost_of_step(p, &(pod_step){stage, channel, phase, index},
                                              channel->grid->size / 2);
                estimate.flows += stride * cost.flows;
                channel_ps += stride * cost.longest_ps;
                for (int axis = 0; axis < POD_AXES; axis++)
                    load_ps[axis] += stride * cost.load_ps[axis];
            }
        }
        estimate.time_ps = fmax(estimate.time_ps, channel_ps);
    }
    estimate.time_ps = fmax(estimate.time_ps, busiest_axis_ps(load_ps));
    return estimate;
}

pod_estimate pod_estimate_jobs(pod_arena *arena, const pod_quotient *quotient, const pod_job *jobs,
                               int job_count)
{
    pod_arena *scratch = pod_arena_child(arena);
    probe p = make_probe(scratch, quotient->network);
    pod_estimate all = {0};
    for (const pod_job *job = jobs; job < jobs + job_count; job++) {
        for (int stage = 0; stage < job->stage_count; stage++) {
            pod_estimate estimate = estimate_stage(&p, &job->stages[stage]);
            all.flows += estimate.flows * quotient->class_count;
            all.time_ps = fmax(all.time_ps, estimate.time_ps);
        }
    }
    pod_arena_destroy(scratch);
    return all;
}

/* The first device ends a step no sooner than its messages have left it. If the others that are
 * looked at send too, then most do, and it must share the links with them. */
static double least_step_ps(probe *p, const pod_step *step)
{
    step_cost own = cost_of_step(p, step, 0);
    int sent_count = p->sends.sent_count, size = step->channel->grid->size;
    if (sent_count == 0)
        return 0;
    double alone_ps = fmax(own.longest_ps, (double)pod_issue_ps(p->network, sent_count));
    double shared_ps = busiest_axis_ps(own.load_ps);
    const int others[] = {size - 1, size / 3, 2 * size / 3};
    for (int i = 0; i < POD_COUNT(others) && shared_ps > alone_ps; i++) {
        step_cost other = cost_of_step(p, step, others[i]);
        shared_ps = fmin(shared_ps, busiest_axis_ps(other.load_ps));
    }
    return fmax(alone_ps, shared_ps) + (double)pod_step_overhead_ps(p->network);
}

bool pod_takes_longer_than(pod_arena *arena, const pod_network *network, const pod_job *job,
                           double time_ps)
{
    pod_arena *scratch = pod_arena_child(arena);
    probe p = make_probe(scratch, network);
    double least_ps = 0;
    for (const pod_stage *stage = job->stages; stage < job->stages + job->stage_count; stage++) {
        const pod_channel *channel = stage->channels.items;
        for (const pod_phase *phase = channel->phases;
             phase < channel->phases + channel->phase_count && !phase->listing; phase++) {
            int stride = step_stride(phase, MOST_SAMPLED_STEPS);
            for (int index = stride - 1; index < phase->step_count && least_ps <= time_ps;
                 index += stride)
                least_ps += stride * least_step_ps(&p, &(pod_step){stage, channel, phase, index});
        }
    }
    pod_arena_destroy(scratch);
    return least_ps > time_ps;
}
