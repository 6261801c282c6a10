#include "studies/jobs/traffic.h"

#include "collectives/timing/start.h"

static void find_links(pod_arena *arena, pod_sharing *s)
{
    pod_arena *scratch = pod_arena_child(arena);
    uint64_t *users = POD_NEW(scratch, uint64_t, s->network->link_count);
    for (int job = 0; job < s->job_count; job++) {
        pod_arena *own = pod_arena_child(scratch);
        const int64_t *bytes = pod_simulated_link_bytes(own, s->jobs[job].profile);
        for (int link = 0; link < s->network->link_count; link++)
            users[link] |= (uint64_t)(bytes[link] > 0) << job;
        pod_arena_destroy(own);
    }
    for (int link = 0; link < s->network->link_count; link++)
        if (__builtin_popcountll(users[link]) > 1)
            POD_PUSH(arena, &s->links, link);
    s->users = POD_NEW(arena, uint64_t, s->links.count);
    for (int i = 0; i < s->links.count; i++)
        s->users[i] = users[s->links.items[i]];
    pod_arena_destroy(scratch);
}

static double *work_ps_of(pod_arena *arena, const pod_sharing *s, const pod_selection *selection)
{
    double *work_ps = POD_NEW(arena, double, s->links.count);
    pod_arena *scratch = pod_arena_child(arena);
    int64_t *bytes = POD_NEW(scratch, int64_t, s->network->link_count);
    pod_count_link_bytes(&selection->timing, 1, bytes);
    for (int i = 0; i < s->links.count; i++) {
        int link = s->links.items[i];
        work_ps[i] = (double)bytes[link] * s->network->links[link].ps_per_byte;
    }
    pod_arena_destroy(scratch);
    return work_ps;
}

double *pod_shared_work_ps(pod_arena *arena, const pod_sharing *sharing, int traffic)
{
    return work_ps_of(arena, sharing, sharing->traffics.items[traffic].selection);
}

static bool is_shared(pod_arena *arena, const pod_sharing *s, const pod_selection *selection)
{
    pod_arena *scratch = pod_arena_child(arena);
    const double *work_ps = work_ps_of(scratch, s, selection);
    bool found = false;
    for (int i = 0; i < s->links.count; i++)
        found |= work_ps[i] > 0;
    pod_arena_destroy(scratch);
    return found;
}

static void find_traffics(pod_arena *arena, pod_sharing *s, int job)
{
    const pod_profile *profile = s->jobs[job].profile;
    const pod_collectives *collectives = &profile->executable->collectives;
    int *traffic_of = s->traffic_of[job] = POD_NEW(arena, int, collectives->traffic_count);
    bool *is_known = POD_NEW(arena, bool, collectives->traffic_count);
    for (int i = 0; i < collectives->traffic_count; i++)
        traffic_of[i] = POD_NOT_SHARED;
    for (int i = 0; i < collectives->all.count; i++) {
        const pod_collective_instance *instance = collectives->all.items[i];
        const pod_collective_info *info = &profile->collectives[i];
        int own = instance->traffic_index;
        if (info->count == 0)
            continue;
        if (!is_known[own] && is_shared(arena, s, instance->selection)) {
            traffic_of[own] = s->traffics.count;
            int64_t launch_ps = pod_collective_start_ps(arena, s->network,
                                                        &instance->selection->schedule->collective);
            POD_PUSH(arena, &s->traffics,
                     (pod_shared_traffic){job, instance->selection, info, launch_ps, 0});
        }
        is_known[own] = true;
        if (traffic_of[own] != POD_NOT_SHARED)
            s->traffics.items[traffic_of[own]].runs += (double)info->count;
    }
}

pod_sharing pod_find_sharing(pod_arena *arena, const pod_placed_job *jobs, int job_count)
{
    pod_sharing sharing = {.network = pod_network_of(jobs[0].profile->executable),
                           .jobs = jobs,
                           .job_count = job_count,
                           .traffic_of = POD_NEW(arena, int *, job_count)};
    find_links(arena, &sharing);
    for (int job = 0; job < job_count; job++)
        find_traffics(arena, &sharing, job);
    return sharing;
}
