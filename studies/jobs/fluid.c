/* Each run goes through its segments at some share of its pace alone, and loads each link in
 * proportion. A link that is asked for more than it has is shared as the message engine shares it:
 * equally among the flows, where what one run leaves goes to the others. A run's pace is set by the
 * link that gives it least. This is weighted max-min fairness. */
#include "base/map.h"
#include "studies/jobs/demand.h"
#include "studies/jobs/network.h"

#include <math.h>
#include <stdlib.h>

enum { NONE = -1, MOST_ROUNDS = 100, MOST_KNOWN_PACES = 1 << 16 };
#define SETTLED 1e-6 /* the change in a pace at which the rounds end */

typedef struct run {
    int segment, tag;
    double left_ps; /* of its segment, at its pace alone */
} run;

/* One run on one link. */
typedef struct claim {
    const pod_link_demand *demand;
    int run, next_on_link;
} claim;

typedef struct fluid {
    pod_shared_network base;
    pod_arena *arena;
    const pod_demands *demands;
    double now_ps;
    POD_LIST(run) runs;
    /* Jobs repeat themselves, so the paces are kept for each set of segments. */
    pod_arena *memory;
    pod_map known_paces;
    int known_count;
    POD_LIST(int) key;
    POD_LIST(claim) claims; /* run by run */
    int *first_on_link;
} fluid;

/* The share of the link that the claim would get if it wanted all of it. */
static double share_of(const fluid *f, const claim *own, const double *paces)
{
    double per_flow = 0;
    for (double before = -1; per_flow > before;) {
        double left = 1, flows = 0;
        for (int c = f->first_on_link[own->demand->link]; c != NONE;) {
            const claim *other = &f->claims.items[c];
            double wanted = paces[other->run] * other->demand->load;
            if (other != own && wanted < other->demand->flows * per_flow)
                left -= wanted;
            else
                flows += other->demand->flows;
            c = other->next_on_link;
        }
        before = per_flow;
        per_flow = fmax(per_flow, left / flows);
    }
    return per_flow * own->demand->flows;
}

static void list_claims(fluid *f)
{
    for (int c = 0; c < f->claims.count; c++)
        f->first_on_link[f->claims.items[c].demand->link] = NONE;
    f->claims.count = 0;
    for (int r = 0; r < f->runs.count; r++) {
        const pod_segment *segment = &f->demands->segments.items[f->runs.items[r].segment];
        for (int i = 0; i < segment->links.count; i++) {
            int *first = &f->first_on_link[segment->links.items[i].link];
            POD_PUSH(f->arena, &f->claims, (claim){&segment->links.items[i], r, *first});
            *first = f->claims.count - 1;
        }
    }
}

static void solve(fluid *f, double *paces)
{
    list_claims(f);
    for (int r = 0; r < f->runs.count; r++)
        paces[r] = 1;
    double change = 1;
    for (int round = 0; round < MOST_ROUNDS && change > SETTLED; round++) {
        change = 0;
        for (int r = 0, c = 0; r < f->runs.count; r++) {
            double pace = 1;
            for (; c < f->claims.count && f->claims.items[c].run == r; c++)
                pace = fmin(pace, share_of(f, &f->claims.items[c], paces) /
                                      f->claims.items[c].demand->load);
            change = fmax(change, fabs(pace / paces[r] - 1));
            paces[r] = pace;
        }
    }
}

static int by_segment(const void *a, const void *b)
{
    const run *left = a, *right = b;
    return left->segment != right->segment ? left->segment - right->segment
                                           : left->tag - right->tag;
}

/* Sorts the runs, and gives the pace of each. */
static const double *find_paces(fluid *f)
{
    qsort(f->runs.items, f->runs.count, sizeof(run), by_segment);
    f->key.count = 0;
    for (int r = 0; r < f->runs.count; r++)
        POD_PUSH(f->arena, &f->key, f->runs.items[r].segment);
    if (f->known_count == MOST_KNOWN_PACES) {
        pod_arena_destroy(f->memory);
        f->memory = pod_arena_child(f->arena);
        f->known_paces = (pod_map){0};
        f->known_count = 0;
    }
    void **paces =
        pod_map_slot(f->memory, &f->known_paces, f->key.items, f->key.count * sizeof(int));
    if (!*paces) {
        *paces = POD_NEW(f->memory, double, f->runs.count);
        f->known_count++;
        solve(f, *paces);
    }
    return *paces;
}

/* Runs to the end of a segment, and gives its run. */
static run *advance(fluid *f)
{
    const double *paces = find_paces(f);
    run *runs = f->runs.items;
    int first = 0;
    for (int r = 1; r < f->runs.count; r++)
        if (runs[r].left_ps / paces[r] < runs[first].left_ps / paces[first])
            first = r;
    double passed_ps = runs[first].left_ps / paces[first];
    for (int r = 0; r < f->runs.count; r++)
        runs[r].left_ps = fmax(runs[r].left_ps - passed_ps * paces[r], 0);
    f->now_ps += passed_ps;
    return &runs[first];
}

/* The wait for its start counts as part of a run's first segment, which no link can slow. */
static void start(pod_shared_network *base, int traffic, int64_t start_ps, int tag)
{
    fluid *f = (fluid *)base;
    int first = f->demands->first_segment[traffic];
    double wait_ps = fmax((double)start_ps - f->now_ps, 0);
    POD_PUSH(f->arena, &f->runs,
             (run){first, tag, wait_ps + f->demands->segments.items[first].alone_ps});
}

static bool next(pod_shared_network *base, int *out_tag, int64_t *out_end_ps)
{
    fluid *f = (fluid *)base;
    const pod_segment *segments = f->demands->segments.items;
    while (f->runs.count > 0) {
        pod_checkpoint(f->arena);
        run *moved = advance(f);
        if (segments[moved->segment].is_last) {
            *out_tag = moved->tag;
            *out_end_ps = llround(fmin(f->now_ps, (double)POD_FOREVER_PS));
            *moved = f->runs.items[--f->runs.count];
            return true;
        }
        moved->left_ps = segments[++moved->segment].alone_ps;
    }
    return false;
}

pod_shared_network *pod_network_of_fluid(pod_arena *arena, const pod_demands *demands)
{
    fluid *f = POD_NEW(arena, fluid, 1);
    *f = (fluid){.base = {start, next},
                 .arena = arena,
                 .demands = demands,
                 .memory = pod_arena_child(arena),
                 .first_on_link = POD_NEW(arena, int, demands->link_count)};
    for (int link = 0; link < demands->link_count; link++)
        f->first_on_link[link] = NONE;
    return &f->base;
}
