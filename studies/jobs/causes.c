/* A link is to blame for a traffic's delay in proportion to the share of the traffic's time for
 * which it is needed, times the load that the other jobs put on it. */
#include "studies/jobs/causes.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_LINKS = 3 };
/* A smaller difference than this share is no delay, and does not tell two links apart. */
#define NEGLIGIBLE 1e-3
#define MINOR_BLAME 0.1 /* beside the worst link's */

typedef struct ledger {
    const pod_sharing *sharing;
    double *loads, *exposures; /* by job and shared link */
    double *total_loads;       /* by shared link */
} ledger;

static double lost_s(const pod_delayed_traffic *traffic)
{
    return traffic->runs * (traffic->shared_s - traffic->alone_s);
}

static int most_lost_first(const void *a, const void *b)
{
    const pod_delayed_traffic *left = a, *right = b;
    double gap = lost_s(right) - lost_s(left);
    return gap != 0 ? (gap > 0) - (gap < 0) : (int)(left->first - right->first);
}

static void enter_traffic(pod_arena *arena, const ledger *l, int traffic,
                          const pod_delayed_traffic *delayed, pod_job_outcome *outcome)
{
    const pod_sharing *s = l->sharing;
    int job = s->traffics.items[traffic].job;
    double step_ps = (double)s->jobs[job].profile->timeline.times.total_ps * outcome->slowdown;
    bool is_delayed = delayed->shared_s > (1 + NEGLIGIBLE) * delayed->alone_s;
    if (is_delayed)
        POD_PUSH(arena, &outcome->traffics, *delayed);
    pod_arena *scratch = pod_arena_child(arena);
    const double *work_ps = pod_shared_work_ps(scratch, s, traffic);
    for (int i = 0; i < s->links.count; i++) {
        size_t at = (size_t)job * s->links.count + i;
        l->loads[at] += delayed->runs * work_ps[i] / step_ps;
        l->total_loads[i] += delayed->runs * work_ps[i] / step_ps;
        l->exposures[at] += is_delayed ? lost_s(delayed) * work_ps[i] / delayed->alone_s : 0;
    }
    pod_arena_destroy(scratch);
}

static pod_contested_link contest_on(const ledger *l, int job, int shared_link)
{
    const pod_sharing *s = l->sharing;
    double own_load = l->loads[(size_t)job * s->links.count + shared_link];
    return (pod_contested_link){.link = s->links.items[shared_link],
                                .own_load = own_load,
                                .others_load = l->total_loads[shared_link] - own_load,
                                .others = s->users[shared_link] & ~(UINT64_C(1) << job)};
}

static bool are_alike(pod_contested_link a, pod_contested_link b)
{
    return a.others == b.others && fabs(a.own_load - b.own_load) <= NEGLIGIBLE * a.own_load &&
           fabs(a.others_load - b.others_load) <= NEGLIGIBLE * a.others_load;
}

/* Lists the link that is most to blame, if its blame is above `least`, and takes it and its like
 * out of the ledger. Gives that blame. */
static double list_worst_link(pod_arena *arena, const ledger *l, int job, double least,
                              pod_job_outcome *outcome)
{
    int count = l->sharing->links.count;
    double *exposures = l->exposures + (size_t)job * count, most = 0;
    pod_contested_link worst = {0};
    for (int i = 0; i < count; i++) {
        pod_contested_link contest = contest_on(l, job, i);
        if (exposures[i] * contest.others_load > (1 + NEGLIGIBLE) * most) {
            most = exposures[i] * contest.others_load;
            worst = contest;
        }
    }
    if (most <= least)
        return most;
    for (int i = 0; i < count; i++) {
        pod_contested_link contest = contest_on(l, job, i);
        if (exposures[i] > 0 && are_alike(worst, contest)) {
            exposures[i] = 0;
            worst.alike += contest.link != worst.link;
        }
    }
    POD_PUSH(arena, &outcome->links, worst);
    return most;
}

void pod_find_causes(pod_arena *arena, const pod_sharing *sharing, const pod_replay_times *alone,
                     const pod_replay_times *together, pod_job_outcome *outcomes)
{
    pod_arena *scratch = pod_arena_child(arena);
    size_t cells = (size_t)sharing->job_count * sharing->links.count;
    ledger l = {sharing, POD_NEW(scratch, double, cells), POD_NEW(scratch, double, cells),
                POD_NEW(scratch, double, sharing->links.count)};
    for (int t = 0; t < sharing->traffics.count; t++) {
        const pod_shared_traffic *traffic = &sharing->traffics.items[t];
        pod_delayed_traffic delayed = {traffic->first, traffic->runs,
                                       pod_mean_ps(&alone->traffics[t]) / POD_PS_PER_S,
                                       pod_mean_ps(&together->traffics[t]) / POD_PS_PER_S};
        enter_traffic(arena, &l, t, &delayed, &outcomes[traffic->job]);
    }
    for (int job = 0; job < sharing->job_count; job++) {
        pod_job_outcome *outcome = &outcomes[job];
        for (int i = 0; i < sharing->links.count; i++)
            outcome->shared_links += (int)(sharing->users[i] >> job & 1);
        if (outcome->traffics.count > 1)
            qsort(outcome->traffics.items, outcome->traffics.count, sizeof(pod_delayed_traffic),
                  most_lost_first);
        double worst = list_worst_link(arena, &l, job, 0, outcome);
        for (int i = 1; i < MOST_LINKS; i++)
            list_worst_link(arena, &l, job, MINOR_BLAME * worst, outcome);
    }
    pod_arena_destroy(scratch);
}
