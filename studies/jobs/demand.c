#include "studies/jobs/demand.h"

#include "base/map.h"
#include "collectives/timing/estimate.h"
#include "collectives/timing/symmetry.h"
#include "studies/jobs/network.h"

#include <math.h>

/* A segment ends with a step of the schedule, and lasts at least one part in this many of it. */
enum { MOST_SEGMENTS = 16 };
/* Segments that follow each other are merged if their loads differ by no more than this. */
#define SAME_LOAD 0.02

typedef struct recorder {
    pod_arena *arena;
    const pod_sharing *sharing;
    pod_demands *demands;
    pod_quotient quotient;
    pod_engine *engine;
    pod_link_activity *before; /* by shared link, at the end of the last segment */
    int64_t cut_ps;
} recorder;

static bool has_same_loads(const pod_segment *a, const pod_segment *b)
{
    bool is_same = a->links.count == b->links.count;
    for (int i = 0; is_same && i < a->links.count; i++) {
        const pod_link_demand *left = &a->links.items[i], *right = &b->links.items[i];
        is_same = left->link == right->link && fabs(left->load - right->load) <= SAME_LOAD &&
                  fabs(left->flows / right->flows - 1) <= SAME_LOAD;
    }
    return is_same;
}

static void merge(pod_segment *into, const pod_segment *added)
{
    into->alone_ps += added->alone_ps;
    for (int i = 0; i < into->links.count; i++)
        into->links.items[i].load += (added->links.items[i].load - into->links.items[i].load) *
                                     added->alone_ps / into->alone_ps;
}

static void cut_segment(recorder *r, int64_t at_ps)
{
    if (at_ps <= r->cut_ps)
        return;
    pod_segment segment = {
        .alone_ps = (double)(at_ps - r->cut_ps),
        .links = {.items = POD_NEW(r->arena, pod_link_demand, 1), .capacity = 1}};
    r->cut_ps = at_ps;
    for (int i = 0; i < r->sharing->links.count; i++) {
        int link = r->sharing->links.items[i];
        pod_link_activity now =
            pod_flows_activity(pod_engine_flows(r->engine), pod_link_class(&r->quotient, link));
        double busy_ps = (double)(now.busy_ps - r->before[i].busy_ps);
        double share_ps = (double)pod_max(now.share_ps - r->before[i].share_ps, 1);
        if (busy_ps > 0)
            POD_PUSH(r->arena, &segment.links,
                     (pod_link_demand){i, fmin(busy_ps / segment.alone_ps, 1),
                                       busy_ps / share_ps * pod_flow_copies(&r->quotient, link)});
        r->before[i] = now;
    }
    pod_segment *last = &r->demands->segments.items[r->demands->segments.count - 1];
    if (has_same_loads(last, &segment))
        merge(last, &segment);
    else
        POD_PUSH(r->arena, &r->demands->segments, segment);
}

static pod_status record(pod_arena *scratch, recorder *r, int traffic, pod_error *err)
{
    const pod_shared_traffic *own = &r->sharing->traffics.items[traffic];
    pod_job job = pod_job_of_traffic(r->sharing, traffic);
    r->quotient = pod_quotient_of_jobs(
        scratch, pod_network_for(own->selection->schedule, r->sharing->network), &job, 1);
    if (pod_estimate_jobs(scratch, &r->quotient, &job, 1).flows > POD_MOST_FLOWS)
        return pod_fail(err, POD_ECANNOT,
                        "an %s of job '%s' is above the limit of %.0e flows on shared links",
                        own->first->op, r->sharing->jobs[own->job].name, POD_MOST_FLOWS);
    r->before = POD_NEW(scratch, pod_link_activity, r->sharing->links.count);
    r->engine = pod_engine_create(scratch, &r->quotient,
                                  POD_NEW(scratch, int64_t, pod_link_class_count(&r->quotient)));
    int64_t launch_ps = own->launch_ps;
    int64_t least_ps = (own->selection->timing.time_ps - launch_ps) / MOST_SEGMENTS;
    POD_PUSH(r->arena, &r->demands->segments, (pod_segment){.alone_ps = (double)launch_ps});
    pod_engine_start(r->engine, pod_engine_add(r->engine, &job), 0);
    /* The engine tells of a step's end after the pause that follows it. */
    int64_t pause_ps = pod_step_overhead_ps(r->sharing->network);
    for (pod_engine_event event; pod_engine_next(r->engine, &event);) {
        int64_t at_ps = event.now_ps - pause_ps;
        if (event.has_ended)
            cut_segment(r, job.end_ps);
        else if (at_ps - r->cut_ps >= least_ps)
            cut_segment(r, at_ps);
    }
    r->demands->segments.items[r->demands->segments.count - 1].is_last = true;
    return POD_OK;
}

/* Most networks have many links that carry the same, and one of them can stand for all. */
static void drop_alike_links(pod_arena *arena, pod_demands *demands)
{
    pod_arena *scratch = pod_arena_child(arena);
    int *class_of = POD_NEW(scratch, int, demands->link_count), class_count = 1;
    pod_map classes = {0};
    for (int s = 0; s < demands->segments.count; s++) {
        const pod_segment *segment = &demands->segments.items[s];
        for (int i = 0; i < segment->links.count; i++) {
            const pod_link_demand *on = &segment->links.items[i];
            int64_t key[] = {s, class_of[on->link], llround(1e3 * on->load),
                             llround(1e3 * log(on->flows))};
            void **known = pod_map_slot(scratch, &classes, key, sizeof key);
            if (!*known)
                *known = pod_arena_copy(scratch, &(int){class_count++}, 1, sizeof(int));
            class_of[on->link] = *(int *)*known;
        }
    }
    int *kept_link = POD_NEW(scratch, int, class_count);
    for (int link = 0; link < demands->link_count; link++)
        kept_link[class_of[link]] = link;
    for (int s = 0; s < demands->segments.count; s++) {
        pod_segment *segment = &demands->segments.items[s];
        int kept = 0;
        for (int i = 0; i < segment->links.count; i++)
            if (kept_link[class_of[segment->links.items[i].link]] == segment->links.items[i].link)
                segment->links.items[kept++] = segment->links.items[i];
        segment->links.count = kept;
    }
    pod_arena_destroy(scratch);
}

pod_status pod_measure_demands(pod_arena *arena, const pod_sharing *sharing, pod_demands *out,
                               pod_error *err)
{
    *out = (pod_demands){.first_segment = POD_NEW(arena, int, sharing->traffics.count),
                         .link_count = sharing->links.count};
    for (int traffic = 0; traffic < sharing->traffics.count; traffic++) {
        pod_arena *scratch = pod_arena_child(arena);
        recorder r = {.arena = arena, .sharing = sharing, .demands = out};
        out->first_segment[traffic] = out->segments.count;
        POD_TRY(record(scratch, &r, traffic, err));
        pod_arena_destroy(scratch);
    }
    drop_alike_links(arena, out);
    return POD_OK;
}
