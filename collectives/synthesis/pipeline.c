#include "collectives/synthesis/pipeline.h"

#include "collectives/timing/engine.h"

#include <math.h>

enum { MOST_CHUNKS = 256 };
/* More chunks must gain this much to be worth their messages. */
#define CHUNKS_MUST_GAIN 0.01

/* A tree's chunks on one arc. The first crosses in `first_step`, and the others follow. */
typedef struct stream {
    int first_step;
    int share_and_block; /* the tree's number within its group */
} stream;

/* What the executor needs to tell the pieces of a message, whose subject is its arc. */
typedef struct streams {
    stream *all;
    int *first_of_arc; /* each arc's are in order of their first steps, and then of their trees */
    int block_count, chunks;
    int rising_steps; /* a stream that starts in one of these goes up its tree */
} streams;

static int rising_steps(pod_collective_kind kind, const pod_forest *forest)
{
    return pod_goes_up_trees(kind) ? forest->depth : 0;
}

/* How many steps one chunk takes. */
static int steps_through(pod_collective_kind kind, const pod_forest *forest)
{
    return forest->depth * (pod_goes_up_trees(kind) + pod_goes_down_trees(kind));
}

typedef struct passage {
    int arc, first_step;
} passage;

/* Lists the one or two ways in which data crosses a branch. Gives how many. */
static int passages_of(pod_collective_kind kind, const pod_forest *forest, pod_branch branch,
                       passage out[2])
{
    int count = 0;
    if (branch.depth > 0 && pod_goes_up_trees(kind))
        out[count++] = (passage){branch.arc ^ 1, forest->depth - branch.depth};
    if (branch.depth > 0 && pod_goes_down_trees(kind))
        out[count++] = (passage){branch.arc, rising_steps(kind, forest) + branch.depth - 1};
    return count;
}

/* How many streams start on each arc in each step, by arc and then by step. It has room for two
 * more entries in front, as a counting sort needs. */
static int *count_streams(pod_arena *arena, const pod_collective *collective,
                          const pod_forest *forest)
{
    size_t steps = steps_through(collective->kind, forest);
    int *counts = POD_NEW(arena, int, forest->overlay->arcs.count *steps + 2) + 2;
    for (size_t i = 0; i < (size_t)forest->tree_count * collective->groups.size; i++) {
        passage ways[2];
        for (int n = passages_of(collective->kind, forest, forest->branches[i], ways); n-- > 0;)
            counts[ways[n].arc * steps + ways[n].first_step]++;
    }
    return counts;
}

/* The traffic of one chunk of each tree, as if each tree's share were one byte. */
typedef struct profile {
    int step_count;
    POD_LIST(double *) rows; /* for each link in use: its work before each step, and in all */
    double **row_of_link;
    /* The most work of any link from the first step, and up to the last; 0 until it is known. */
    double *filling_ps, *draining_ps;
    double first_flows, flows_per_chunk;
    double latency_ps, tail_ps, overhead_ps; /* of a step */
} profile;

static void add_arc_to_profile(pod_arena *arena, const pod_network *network,
                               const pod_overlay *overlay, const pod_overlay_arc *arc,
                               const int *counts, profile *p)
{
    for (int i = 0; i < arc->crossing_count; i++) {
        pod_crossing crossing = overlay->crossings.items[arc->first_crossing + i];
        double **row = &p->row_of_link[crossing.link];
        if (!*row)
            POD_PUSH(arena, &p->rows, *row = POD_NEW(arena, double, p->step_count + 1));
        double work_ps = 0, stream_ps = crossing.share * network->links[crossing.link].ps_per_byte;
        for (int step = 0; step < p->step_count; step++)
            (*row)[step + 1] += work_ps += counts[step] * stream_ps;
    }
    p->flows_per_chunk += arc->crossing_count;
    p->latency_ps = fmax(p->latency_ps, (double)arc->latency_ps);
    p->tail_ps = fmax(p->tail_ps, (double)arc->tail_ps);
}

static profile profile_of(pod_arena *arena, const pod_network *network,
                          const pod_collective *collective, const pod_forest *forest)
{
    const pod_overlay *overlay = forest->overlay;
    profile p = {.step_count = steps_through(collective->kind, forest),
                 .row_of_link = POD_NEW(arena, double *, network->link_count),
                 .overhead_ps = (double)pod_step_overhead_ps(network)};
    p.filling_ps = POD_NEW(arena, double, p.step_count + 1);
    p.draining_ps = POD_NEW(arena, double, p.step_count + 1);
    const int *counts = count_streams(arena, collective, forest);
    int cell_count = collective->groups.count * collective->groups.size, most_arcs = 0;
    int *used_arcs = POD_NEW(arena, int, cell_count);
    for (const pod_overlay_arc *arc = overlay->arcs.items;
         arc < overlay->arcs.items + overlay->arcs.count; arc++, counts += p.step_count) {
        int busy_steps = 0;
        for (int step = 0; step < p.step_count; step++)
            busy_steps += counts[step] > 0;
        if (busy_steps == 0)
            continue;
        add_arc_to_profile(arena, network, overlay, arc, counts, &p);
        p.first_flows += busy_steps * arc->crossing_count;
        most_arcs = (int)pod_max(most_arcs, ++used_arcs[arc->from_cell]);
    }
    p.latency_ps = fmax(p.latency_ps, (double)pod_issue_ps(network, most_arcs));
    return p;
}

/* A step of the pipeline has the streams that began in the `chunks` steps up to it. While the
 * pipeline fills and drains, some of those steps lie outside the profile. */
static double busiest_ps(const profile *p, int step, int chunks)
{
    int first = (int)pod_max(step + 1 - chunks, 0), end = (int)pod_min(step + 1, p->step_count);
    double *known_ps = first == 0             ? &p->filling_ps[end]
                       : end == p->step_count ? &p->draining_ps[first]
                                              : &(double){0};
    if (*known_ps > 0)
        return *known_ps;
    double most_ps = 0;
    for (int i = 0; i < p->rows.count; i++) {
        double work_ps = p->rows.items[i][end] - p->rows.items[i][first];
        most_ps = work_ps > most_ps ? work_ps : most_ps;
    }
    return *known_ps = most_ps;
}

/* As if every step waited for the busiest link of the whole pod. */
static double estimate_ps(const profile *p, double share_bytes, int chunks)
{
    int step_count = p->step_count + chunks - 1;
    double time_ps = 0;
    for (int step = 0; step < step_count; step++)
        time_ps +=
            p->overhead_ps +
            fmax(busiest_ps(p, step, chunks) * share_bytes / chunks + p->tail_ps, p->latency_ps);
    return time_ps;
}

pod_pipeline pod_choose_pipeline(pod_arena *arena, const pod_network *network,
                                 const pod_collective *collective, const pod_forest *forest,
                                 double most_flows)
{
    pod_arena *scratch = pod_arena_child(arena);
    profile p = profile_of(scratch, network, collective, forest);
    double shares = (double)forest->block_count * forest->trees_per_block;
    double share_bytes = (double)pod_collective_bytes(collective) / shares;
    double affordable = 1 + (most_flows - p.first_flows) / fmax(p.flows_per_chunk, 1);
    int most_chunks =
        (int)fmax(1, fmin(fmin(affordable, MOST_CHUNKS), (double)collective->elements / shares));
    pod_pipeline best = {1, estimate_ps(&p, share_bytes, 1)};
    for (int chunks = 1; chunks < most_chunks;) {
        chunks = (int)pod_min(chunks + (chunks + 1) / 2, most_chunks);
        double time_ps = estimate_ps(&p, share_bytes, chunks);
        if (time_ps < (1 - CHUNKS_MUST_GAIN) * best.estimated_ps)
            best = (pod_pipeline){chunks, time_ps};
    }
    pod_arena_destroy(scratch);
    return best;
}

static streams *sort_streams(pod_arena *arena, const pod_collective *collective,
                             const pod_forest *forest, int chunks)
{
    pod_arena *scratch = pod_arena_child(arena);
    size_t steps = steps_through(collective->kind, forest), arcs = forest->overlay->arcs.count;
    int *first = count_streams(scratch, collective, forest) - 2, size = collective->groups.size;
    for (size_t slot = 0; slot < arcs * steps; slot++)
        first[slot + 2] += first[slot + 1];
    streams sorted = {.all = POD_NEW(arena, stream, first[arcs * steps + 1]),
                      .first_of_arc = POD_NEW(arena, int, arcs + 1),
                      .block_count = forest->block_count,
                      .chunks = chunks,
                      .rising_steps = rising_steps(collective->kind, forest)};
    const pod_branch *branch = forest->branches;
    for (int tree = 0; tree < forest->tree_count; tree++) {
        for (int member = 0; member < size; member++, branch++) {
            passage ways[2];
            for (int n = passages_of(collective->kind, forest, *branch, ways); n-- > 0;)
                sorted.all[first[ways[n].arc * steps + ways[n].first_step + 1]++] =
                    (stream){ways[n].first_step, tree / collective->groups.count};
        }
    }
    for (size_t arc = 0; arc <= arcs; arc++)
        sorted.first_of_arc[arc] = first[arc * steps];
    pod_arena_destroy(scratch);
    return pod_arena_copy(arena, &sorted, 1, sizeof sorted);
}

static void list_pieces(pod_arena *arena, const void *context, const pod_listed_message *message,
                        pod_pieces *out)
{
    const streams *s = context;
    const int *first = &s->first_of_arc[message->subject];
    for (const stream *own = s->all + first[0];
         own < s->all + first[1] && own->first_step <= message->step; own++) {
        int chunk = message->step - own->first_step;
        int64_t share = own->share_and_block / s->block_count;
        if (chunk < s->chunks)
            POD_PUSH(arena, out,
                     (pod_piece){.block = own->share_and_block % s->block_count,
                                 .first_chunk = share * s->chunks + chunk,
                                 .chunks = 1,
                                 .is_added = own->first_step < s->rising_steps});
    }
}

/* Adds up what an arc carries in each step. Streams that differ only in their blocks go together.
 * A step with a message starts at 1, so that an empty message can be told from none. */
static void count_elements(const streams *s, int arc, const int64_t *chunk_elements,
                           int64_t *by_step)
{
    const stream *end = s->all + s->first_of_arc[arc + 1];
    for (const stream *own = s->all + s->first_of_arc[arc], *next; own < end; own = next) {
        int share = own->share_and_block / s->block_count;
        for (next = own + 1; next < end && next->first_step == own->first_step &&
                             next->share_and_block < (share + 1) * s->block_count;)
            next++;
        for (int chunk = 0; chunk < s->chunks; chunk++) {
            int64_t *sum = &by_step[own->first_step + chunk];
            *sum = pod_max(*sum, 1) + (next - own) * chunk_elements[share * s->chunks + chunk];
        }
    }
}

static int count_messages(const streams *s, int arc_count)
{
    int count = 0;
    for (int arc = 0; arc < arc_count; arc++) {
        for (int i = s->first_of_arc[arc], end_step = 0; i < s->first_of_arc[arc + 1]; i++) {
            int first_new_step = (int)pod_max(end_step, s->all[i].first_step);
            end_step = s->all[i].first_step + s->chunks;
            count += end_step - first_new_step;
        }
    }
    return count;
}

static const int *links_of(pod_arena *arena, const pod_overlay *overlay)
{
    int *links = POD_NEW(arena, int, overlay->crossings.count);
    for (int i = 0; i < overlay->crossings.count; i++)
        links[i] = overlay->crossings.items[i].link;
    return links;
}

pod_listing pod_list_pipeline(pod_arena *arena, const pod_forest *forest, int chunks,
                              pod_schedule *schedule)
{
    const pod_collective *collective = &schedule->collective;
    const pod_overlay *overlay = forest->overlay;
    const streams *s = sort_streams(arena, collective, forest, chunks);
    schedule->chunks = chunks;
    schedule->chunks_per_block = (int64_t)chunks * forest->trees_per_block;
    int64_t *chunk_elements = POD_NEW(arena, int64_t, schedule->chunks_per_block);
    for (int chunk = 0; chunk < schedule->chunks_per_block; chunk++)
        chunk_elements[chunk] = pod_chunk_elements(schedule, chunk, 1);
    pod_listed_message *messages =
        POD_NEW(arena, pod_listed_message, count_messages(s, overlay->arcs.count));
    pod_listing listing = {.messages = messages,
                           .step_count = steps_through(collective->kind, forest) + chunks - 1,
                           .links = links_of(arena, overlay),
                           .list_pieces = list_pieces,
                           .context = s};
    int64_t *by_step = POD_NEW(arena, int64_t, listing.step_count);
    for (int id = 0; id < overlay->arcs.count; id++) {
        const pod_overlay_arc *arc = &overlay->arcs.items[id];
        count_elements(s, id, chunk_elements, by_step);
        for (int step = 0; step < listing.step_count; by_step[step++] = 0)
            if (by_step[step] > 0)
                messages[listing.message_count++] = (pod_listed_message){
                    .step = step,
                    .from_device = collective->groups.members[arc->from_cell],
                    .to_device = collective->groups.members[arc->to_cell],
                    .first_link = arc->first_crossing,
                    .link_count = arc->is_routed ? 0 : arc->crossing_count,
                    .subject = (uint32_t)id,
                    .bytes = pod_packed_bytes(collective->dtype, by_step[step] - 1)};
    }
    return listing;
}
