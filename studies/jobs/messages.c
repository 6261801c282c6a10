#include "collectives/timing/estimate.h"
#include "studies/jobs/network.h"

enum { NONE = -1 };

/* A job of the engine, which serves one run of its traffic after another. */
typedef struct carrier {
    pod_job *job;
    int traffic, tag;
    int next_idle;
} carrier;

typedef struct message_network {
    pod_shared_network base;
    pod_arena *arena;
    const pod_sharing *sharing;
    pod_quotient quotient;
    pod_engine *engine;
    POD_LIST(carrier) carriers; /* by the engine's number */
    int *first_idle;            /* by traffic */
} message_network;

pod_job pod_job_of_traffic(const pod_sharing *sharing, int traffic)
{
    const pod_schedule *schedule = sharing->traffics.items[traffic].selection->schedule;
    return (pod_job){.stages = schedule->stages,
                     .stage_count = schedule->stage_count,
                     .network = schedule->network};
}

static void start(pod_shared_network *base, int traffic, int64_t start_ps, int tag)
{
    message_network *m = (message_network *)base;
    if (m->first_idle[traffic] == NONE) {
        pod_job *job = POD_NEW(m->arena, pod_job, 1);
        *job = pod_job_of_traffic(m->sharing, traffic);
        m->first_idle[traffic] = pod_engine_add(m->engine, job);
        POD_PUSH(m->arena, &m->carriers, (carrier){job, traffic, .next_idle = NONE});
    }
    int number = m->first_idle[traffic];
    m->first_idle[traffic] = m->carriers.items[number].next_idle;
    m->carriers.items[number].tag = tag;
    pod_engine_start(m->engine, number,
                     pod_add_ps(start_ps, m->sharing->traffics.items[traffic].launch_ps));
}

static bool next(pod_shared_network *base, int *out_tag, int64_t *out_end_ps)
{
    message_network *m = (message_network *)base;
    for (pod_engine_event event; pod_engine_next(m->engine, &event);) {
        if (!event.has_ended)
            continue;
        carrier *ended = &m->carriers.items[event.job];
        ended->next_idle = m->first_idle[ended->traffic];
        m->first_idle[ended->traffic] = event.job;
        *out_tag = ended->tag;
        *out_end_ps = ended->job->end_ps;
        return true;
    }
    return false;
}

pod_shared_network *pod_network_of_messages(pod_arena *arena, const pod_sharing *sharing)
{
    message_network *m = POD_NEW(arena, message_network, 1);
    *m = (message_network){.base = {start, next},
                           .arena = arena,
                           .sharing = sharing,
                           .quotient = pod_quotient_identity(arena, sharing->network),
                           .first_idle = POD_NEW(arena, int, sharing->traffics.count)};
    m->engine = pod_engine_create(arena, &m->quotient,
                                  POD_NEW(arena, int64_t, pod_link_class_count(&m->quotient)));
    for (int traffic = 0; traffic < sharing->traffics.count; traffic++)
        m->first_idle[traffic] = NONE;
    return &m->base;
}

double pod_flows_of_traffic(pod_arena *arena, const pod_sharing *sharing, int traffic)
{
    pod_arena *scratch = pod_arena_child(arena);
    pod_quotient quotient = pod_quotient_identity(
        scratch,
        pod_network_for(sharing->traffics.items[traffic].selection->schedule, sharing->network));
    pod_job job = pod_job_of_traffic(sharing, traffic);
    double flows = pod_estimate_jobs(scratch, &quotient, &job, 1).flows;
    pod_arena_destroy(scratch);
    return flows;
}
