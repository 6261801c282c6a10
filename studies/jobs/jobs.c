#include "studies/jobs/jobs.h"

#include "studies/jobs/causes.h"
#include "studies/jobs/demand.h"

#include <math.h>

/* The message engine takes a few seconds over this many flows. */
#define AFFORDABLE_FLOWS 2e7

typedef struct study {
    pod_arena *arena;
    pod_sharing sharing;
    pod_jobs_engine engine;
    pod_demands demands; /* for the fluid */
} study;

static double step_ps(const pod_placed_job *job)
{
    return (double)job->profile->timeline.times.total_ps;
}

/* The jobs that take part in the replay: a bit for each. */
static uint64_t sharing_jobs(const pod_sharing *sharing)
{
    uint64_t jobs = 0;
    for (int t = 0; t < sharing->traffics.count; t++)
        jobs |= UINT64_C(1) << sharing->traffics.items[t].job;
    return jobs;
}

/* What the replay will take at least. */
typedef struct effort {
    double runs, flows;
} effort;

/* A job with short steps repeats them for as long as the slowest job runs. */
static effort effort_of(const study *s, pod_jobs_options options)
{
    const pod_sharing *sharing = &s->sharing;
    double until_ps = 0;
    for (int t = 0; t < sharing->traffics.count; t++) {
        const pod_placed_job *job = &sharing->jobs[sharing->traffics.items[t].job];
        until_ps = fmax(until_ps, (double)job->delay_ps + options.steps * step_ps(job));
    }
    effort sum = {0};
    for (int t = 0; t < sharing->traffics.count; t++) {
        const pod_shared_traffic *traffic = &sharing->traffics.items[t];
        double runs = traffic->runs * (1 + until_ps / step_ps(&sharing->jobs[traffic->job]));
        sum.runs += runs;
        if (options.engine != POD_JOBS_AS_FLUID)
            sum.flows += runs * pod_flows_of_traffic(s->arena, sharing, t);
    }
    return sum;
}

static pod_status choose_engine(study *s, pod_jobs_options options, pod_error *err)
{
    effort needed = effort_of(s, options);
    s->engine = options.engine != POD_JOBS_AUTO    ? options.engine
                : needed.flows <= AFFORDABLE_FLOWS ? POD_JOBS_BY_MESSAGES
                                                   : POD_JOBS_AS_FLUID;
    if (s->engine == POD_JOBS_BY_MESSAGES && needed.flows > POD_MOST_FLOWS)
        return pod_fail(err, POD_ECANNOT,
                        "these jobs are above the limit of %.0e flows to simulate one by one; give "
                        "fewer --steps, or leave out --engine",
                        POD_MOST_FLOWS);
    POD_TRY(pod_check_replay_length(2 * needed.runs, err));
    return s->engine == POD_JOBS_AS_FLUID
               ? pod_measure_demands(s->arena, &s->sharing, &s->demands, err)
               : POD_OK;
}

static pod_status replay(const study *s, uint64_t jobs, int steps, pod_replay_times *times,
                         pod_error *err)
{
    pod_arena *scratch = pod_arena_child(s->arena);
    pod_shared_network *network = s->engine == POD_JOBS_AS_FLUID
                                      ? pod_network_of_fluid(scratch, &s->demands)
                                      : pod_network_of_messages(scratch, &s->sharing);
    pod_status status = pod_replay_jobs(scratch, &s->sharing, jobs, steps, network, times, err);
    pod_arena_destroy(scratch);
    return status;
}

static pod_replay_times no_times(pod_arena *arena, const pod_sharing *sharing)
{
    return (pod_replay_times){POD_NEW(arena, pod_tally, sharing->job_count),
                              POD_NEW(arena, pod_tally, sharing->traffics.count)};
}

pod_status pod_share_links(pod_arena *arena, const pod_placed_job *jobs, int job_count,
                           pod_jobs_options options, pod_jobs_outcome *out, pod_error *err)
{
    study s = {.arena = arena, .sharing = pod_find_sharing(arena, jobs, job_count)};
    POD_TRY(choose_engine(&s, options, err));
    *out = (pod_jobs_outcome){POD_NEW(arena, pod_job_outcome, job_count), s.sharing.links.count,
                              s.engine};
    uint64_t sharers = sharing_jobs(&s.sharing);
    pod_replay_times alone = no_times(arena, &s.sharing), together = no_times(arena, &s.sharing);
    if (sharers)
        POD_TRY(replay(&s, sharers, options.steps, &together, err));
    for (int job = 0; job < job_count; job++) {
        pod_job_outcome *own = &out->jobs[job];
        own->slowdown = own->longest_slowdown = 1;
        if (together.steps[job].count == 0)
            continue;
        POD_TRY(replay(&s, UINT64_C(1) << job, 1, &alone, err));
        own->slowdown = pod_mean_ps(&together.steps[job]) / pod_mean_ps(&alone.steps[job]);
        own->longest_slowdown = together.steps[job].longest_ps / pod_mean_ps(&alone.steps[job]);
    }
    pod_find_causes(arena, &s.sharing, &alone, &together, out->jobs);
    return POD_OK;
}
