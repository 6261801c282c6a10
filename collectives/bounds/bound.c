#include "collectives/bounds/bound.h"

#include "base/units.h"
#include "collectives/bounds/cuts.h"

#include <math.h>

const char *const pod_bound_names[POD_BOUND_KINDS] = {"none",     "cut",     "partition",
                                                      "distance", "latency", "core"};

/* Sums of rates are rounded, and that must not lift a bound above a time that attains it. */
#define ROUNDING_MARGIN 1e-9
enum { MOST_SEARCHED_CABLES = 1 << 23, NONE = -1 };

typedef struct survey {
    pod_cable_graph graph;
    pod_cuts cuts;
    int latency_source;
    double *latencies_ps; /* by node, from that one */
} survey;

struct pod_bounder {
    pod_arena *arena;
    const pod_network *network;
    bool searches;
    survey *surveys[2]; /* without and with the links between slices, each made when it is needed */
};

/* The members on one side of a cut, and how many blocks must cross it. */
typedef struct tally {
    int *inside; /* by group */
    bool *has_root;
    int groups_inside;
    int64_t blocks_in, blocks_out;
} tally;

typedef struct search {
    pod_arena *scratch;
    const pod_network *network;
    const pod_collective *collective;
    survey *survey;
    double buffer_bytes;
    int *chip_of;                /* by cell */
    int *first_cell, *next_cell; /* the cells on each node, as a list */
    tally tally;
    pod_bound best;
    double best_ps;
    const pod_cut *best_cut;
} search;

pod_bounder *pod_bounder_create(pod_arena *arena, const pod_network *network, bool searches)
{
    return pod_arena_copy(arena, &(pod_bounder){arena, network, searches, {0}}, 1,
                          sizeof(pod_bounder));
}

static bool offer(search *s, double time_ps, pod_bound bound)
{
    if (!(time_ps > s->best_ps * (1 + ROUNDING_MARGIN)))
        return false;
    s->best = bound;
    s->best_ps = time_ps;
    s->best_cut = NULL;
    return true;
}

static bool offer_load(search *s, pod_bound_kind kind, double bytes, const pod_cut *links)
{
    return links->cable_count > 0 && links->bytes_per_ps > 0 &&
           offer(s, bytes / links->bytes_per_ps,
                 (pod_bound){.kind = kind,
                             .bytes = bytes,
                             .bytes_per_s = links->bytes_per_ps * POD_PS_PER_S,
                             .link_count = links->cable_count});
}

/* Adds or takes away what one group must send across the cut. A reduce-scatter is a gather played
 * backwards, which comes to the same, since the cut is as wide one way as the other. */
static void count_group(search *s, int group, int64_t sign)
{
    tally *t = &s->tally;
    int64_t size = s->collective->groups.size, in = t->inside[group], out = size - in;
    t->groups_inside += (int)sign * (in > 0);
    if (in == 0 || out == 0)
        return;
    pod_collective_kind kind = s->collective->kind;
    bool has_root = t->has_root[group];
    t->blocks_in += sign * (kind == POD_ALL_TO_ALL   ? in * out
                            : kind == POD_ALL_REDUCE ? size
                            : kind == POD_BROADCAST  ? size * !has_root
                                                     : out);
    t->blocks_out += sign * (kind == POD_BROADCAST    ? size * has_root
                             : kind == POD_ALL_TO_ALL ? 0
                                                      : in);
}

/* Moves the members on some nodes to the inside of the cut, or back out. */
static void move_nodes(search *s, const int *nodes, int count, int sign)
{
    int size = s->collective->groups.size;
    for (int i = 0; i < count; i++) {
        for (int cell = s->first_cell[nodes[i]]; cell != NONE; cell = s->next_cell[cell]) {
            int group = cell / size;
            count_group(s, group, -1);
            s->tally.inside[group] += sign;
            s->tally.has_root[group] ^= cell == group * size;
            count_group(s, group, 1);
        }
    }
}

static void offer_cut(search *s, const pod_cut *cut, double bytes)
{
    if (offer_load(s, POD_BOUND_CUT, bytes, cut))
        s->best_cut = cut;
}

static void offer_tally(search *s, const pod_cut *cut)
{
    double blocks = (double)pod_max(s->tally.blocks_in, s->tally.blocks_out);
    offer_cut(s, cut, blocks * s->buffer_bytes / s->collective->groups.size);
}

/* Gives how many groups have a member inside. */
static int try_cut(search *s, const pod_cut *cut)
{
    move_nodes(s, cut->nodes, cut->node_count, 1);
    offer_tally(s, cut);
    int groups_inside = s->tally.groups_inside;
    move_nodes(s, cut->nodes, cut->node_count, -1);
    return groups_inside;
}

static void try_grown_cuts(search *s)
{
    const pod_cuts *cuts = &s->survey->cuts;
    for (int i = 0, moved = 0; i < cuts->grown.count; i++) {
        const pod_cut *cut = &cuts->grown.items[i];
        move_nodes(s, cut->nodes + moved, cut->node_count - moved, 1);
        moved = cut->node_count;
        offer_tally(s, cut);
        if (i + 1 == cuts->grown.count || cut[1].nodes != cut->nodes) {
            move_nodes(s, cut->nodes, moved, -1);
            moved = 0;
        }
    }
}

typedef struct part {
    const pod_cut *cut;
    int group_count;
} part;

/* The parts that hold members, and their cuts together. */
typedef struct partition {
    int part_count;
    int64_t groups_in_parts;
    pod_cut cuts;
} partition;

static void count_part(partition *p, part own, int sign)
{
    if (own.group_count == 0)
        return;
    p->part_count += sign;
    p->groups_in_parts += (int64_t)sign * own.group_count;
    p->cuts.cable_count += sign * own.cut->cable_count;
    p->cuts.bytes_per_ps += sign * own.cut->bytes_per_ps;
}

/* For p parts all to learn of each other takes 2 (p - 1) one-way messages, as in the gossip
 * problem. That holds for each element of a sum, and each message enters a part. */
static void offer_partition(search *s, const partition *p)
{
    int64_t messages = 2 * (p->groups_in_parts - s->collective->groups.count);
    if (s->collective->kind == POD_ALL_REDUCE &&
        offer_load(s, POD_BOUND_PARTITION, (double)messages * s->buffer_bytes, &p->cuts))
        s->best.part_count = p->part_count;
}

static void try_nodes_and_mergers(search *s)
{
    const pod_cuts *cuts = &s->survey->cuts;
    int node_count = s->survey->graph.node_count;
    part *parts = POD_NEW(s->scratch, part, node_count);
    partition all = {0};
    for (int i = 0; i < node_count; i++) {
        const pod_cut *cut = &cuts->around[cuts->merged_order ? cuts->merged_order[i] : i];
        count_part(&all, parts[i] = (part){cut, try_cut(s, cut)}, 1);
    }
    offer_partition(s, &all);
    for (int i = 0; i < cuts->mergers.count; i++) {
        const pod_merger *merger = &cuts->mergers.items[i];
        count_part(&all, parts[merger->first], -1);
        count_part(&all, parts[merger->second], -1);
        parts[merger->first] = (part){&merger->joined, try_cut(s, &merger->joined)};
        count_part(&all, parts[merger->first], 1);
        offer_partition(s, &all);
    }
}

/* Each slice is a part. Its cut is the way out of the slice, or else its hosts' NICs. */
static void try_slices_as_parts(search *s)
{
    const pod_cable_graph *graph = &s->survey->graph;
    const pod_groups *groups = &s->collective->groups;
    int slice_count = s->network->torus.spec.count;
    pod_cut *cuts = POD_NEW(s->scratch, pod_cut, slice_count);
    for (int end = 0; end < 2 * graph->cables.count; end++) {
        const pod_graph_cable *cable = &graph->cables.items[end / 2];
        int slice = graph->slice_of[cable->ends[end % 2]];
        if (slice != NONE && slice != graph->slice_of[cable->ends[1 - end % 2]]) {
            cuts[slice].cable_count++;
            cuts[slice].bytes_per_ps += cable->bytes_per_ps;
        }
    }
    int *group_counts = POD_NEW(s->scratch, int, slice_count);
    int *groups_seen = POD_NEW(s->scratch, int, slice_count);
    for (int cell = 0; cell < groups->count * groups->size; cell++) {
        int slice = graph->slice_of[s->chip_of[cell]];
        group_counts[slice] += groups_seen[slice] <= cell / groups->size;
        groups_seen[slice] = cell / groups->size + 1;
    }
    partition all = {0};
    for (int slice = 0; slice < slice_count; slice++)
        count_part(&all, (part){&cuts[slice], group_counts[slice]}, 1);
    offer_partition(s, &all);
}

/* The cell that a permute's cell sends to, or NONE. */
static int target_of(const search *s, int cell)
{
    int member = cell % s->collective->groups.size, target = s->collective->targets[member];
    return target == POD_NO_MEMBER ? NONE : cell - member + target;
}

static void try_senders(search *s)
{
    for (int chip = 0; chip < s->network->chip_count; chip++) {
        int leaving = 0;
        for (int cell = s->first_cell[chip]; cell != NONE; cell = s->next_cell[cell])
            leaving += target_of(s, cell) != NONE && s->chip_of[target_of(s, cell)] != chip;
        offer_cut(s, &s->survey->cuts.around[chip], leaving * s->buffer_bytes);
    }
}

/* On a healthy twisted torus all chips are alike, so one can stand for a group of them all. */
static bool are_all_alike(const search *s)
{
    const pod_network *network = s->network;
    return network->torus.spec.twist && !network->has_faults &&
           s->collective->groups.size == network->device_count && network->torus.spec.count == 1;
}

/* Each block of an all-to-all takes up a link for each hop of its way. */
static void try_distances(search *s, bool searches)
{
    const pod_cable_graph *graph = &s->survey->graph;
    int size = s->collective->groups.size, cell_count = s->collective->groups.count * size;
    int senders = are_all_alike(s) ? 1 : cell_count;
    if (senders > 1 && (!searches || (int64_t)senders * graph->cables.count > MOST_SEARCHED_CABLES))
        return;
    double *lengths = POD_NEW(s->scratch, double, graph->cables.count), hops = 0;
    double *distances = POD_NEW(s->scratch, double, graph->node_count);
    pod_cut all = {.cable_count = 2 * graph->cables.count};
    for (int i = 0; i < graph->cables.count; i++) {
        lengths[i] = 1;
        all.bytes_per_ps += 2 * graph->cables.items[i].bytes_per_ps;
    }
    for (int cell = 0; cell < senders; cell++) {
        pod_find_distances(s->scratch, graph, lengths, s->chip_of[cell], distances);
        for (int member = 0; member < size; member++)
            hops += distances[s->chip_of[cell - cell % size + member]];
    }
    offer_load(s, POD_BOUND_DISTANCE, hops * cell_count / senders * s->buffer_bytes / size, &all);
}

/* From the first member to the farthest that must hear from it. */
static void try_latency(search *s, pod_arena *arena)
{
    survey *known = s->survey;
    int source = s->chip_of[0], farthest = source;
    if (known->latency_source != source) {
        double *lengths = POD_NEW(s->scratch, double, known->graph.cables.count);
        for (int i = 0; i < known->graph.cables.count; i++)
            lengths[i] = known->graph.cables.items[i].latency_ps;
        pod_find_distances(s->scratch, &known->graph, lengths, source, known->latencies_ps);
        known->latency_source = source;
    }
    for (int cell = 0; cell < s->collective->groups.size; cell++)
        if ((s->collective->kind != POD_PERMUTE || cell == target_of(s, 0)) &&
            known->latencies_ps[s->chip_of[cell]] > known->latencies_ps[farthest])
            farthest = s->chip_of[cell];
    if (offer(s, known->latencies_ps[farthest], (pod_bound){.kind = POD_BOUND_LATENCY})) {
        POD_PUSH(arena, &s->best.chips, source);
        POD_PUSH(arena, &s->best.chips, farthest);
    }
}

/* The first of a pair on one chip must send half of the buffer, or all of it. */
static void try_cores(search *s)
{
    const pod_collective *collective = s->collective;
    if (collective->groups.size != 2 || s->chip_of[0] != s->chip_of[1] ||
        (collective->kind == POD_PERMUTE && target_of(s, 0) != 1))
        return;
    int core = pod_device_coordinate(s->network, collective->groups.members[0], POD_AXIS_CORE);
    double ps_per_byte =
        s->network->links[pod_link_id(s->network, s->chip_of[0], POD_PORT_CORE + core)].ps_per_byte;
    bool sends_half = collective->kind == POD_ALL_GATHER ||
                      collective->kind == POD_REDUCE_SCATTER || collective->kind == POD_ALL_TO_ALL;
    if (ps_per_byte > 0)
        offer_load(s, POD_BOUND_CORE, s->buffer_bytes / (sends_half ? 2 : 1),
                   &(pod_cut){.cable_count = 1, .bytes_per_ps = 1 / ps_per_byte});
}

static void list_smaller_side(search *s, pod_arena *arena)
{
    int chip_count = s->network->chip_count, inside = 0;
    bool *is_inside = POD_NEW(s->scratch, bool, s->survey->graph.node_count);
    for (int i = 0; i < s->best_cut->node_count; i++) {
        is_inside[s->best_cut->nodes[i]] = true;
        inside += s->best_cut->nodes[i] < chip_count;
    }
    for (int chip = 0; chip < chip_count; chip++)
        if (is_inside[chip] == (2 * inside <= chip_count) && s->network->chip_speed[chip] > 0)
            POD_PUSH(arena, &s->best.chips, chip);
}

static survey *survey_of(pod_bounder *bounder, bool joins_slices)
{
    survey **known = &bounder->surveys[joins_slices];
    if (*known)
        return *known;
    pod_arena *arena = bounder->arena;
    survey made = {pod_cable_graph_of(arena, bounder->network, joins_slices),
                   .latency_source = NONE};
    made.cuts = pod_find_cuts(arena, bounder->network, &made.graph, bounder->searches);
    made.latencies_ps = POD_NEW(arena, double, made.graph.node_count);
    return *known = pod_arena_copy(arena, &made, 1, sizeof made);
}

/* Gives whether any group spans slices. */
static bool find_members(search *s, pod_bounder *bounder)
{
    const pod_network *network = s->network;
    const pod_groups *groups = &s->collective->groups;
    int cell_count = groups->count * groups->size;
    bool joins_slices = false;
    s->chip_of = POD_NEW(s->scratch, int, cell_count);
    for (int cell = 0; cell < cell_count; cell++) {
        s->chip_of[cell] = pod_working_chip(network, groups->members[cell]);
        joins_slices |= network->torus.spec.count > 1 && cell % groups->size > 0 &&
                        pod_slice_start(network, s->chip_of[cell]) !=
                            pod_slice_start(network, s->chip_of[cell - 1]);
    }
    s->survey = survey_of(bounder, joins_slices);
    s->first_cell = POD_NEW(s->scratch, int, s->survey->graph.node_count);
    s->next_cell = POD_NEW(s->scratch, int, cell_count);
    for (int node = 0; node < s->survey->graph.node_count; node++)
        s->first_cell[node] = NONE;
    for (int cell = 0; cell < cell_count; cell++) {
        s->next_cell[cell] = s->first_cell[s->chip_of[cell]];
        s->first_cell[s->chip_of[cell]] = cell;
    }
    return joins_slices;
}

pod_bound pod_lower_bound(pod_bounder *bounder, const pod_collective *collective)
{
    pod_arena *scratch = pod_arena_child(bounder->arena);
    search s = {.scratch = scratch,
                .network = bounder->network,
                .collective = collective,
                .buffer_bytes =
                    (double)collective->elements * pod_dtypes[collective->dtype].bits / 8,
                .tally = {.inside = POD_NEW(scratch, int, collective->groups.count),
                          .has_root = POD_NEW(scratch, bool, collective->groups.count)}};
    bool joins_slices = find_members(&s, bounder);
    if (collective->kind == POD_PERMUTE) {
        try_senders(&s);
    } else {
        try_nodes_and_mergers(&s);
        try_grown_cuts(&s);
    }
    if (collective->kind == POD_ALL_REDUCE && joins_slices)
        try_slices_as_parts(&s);
    if (collective->kind == POD_ALL_TO_ALL)
        try_distances(&s, bounder->searches);
    try_cores(&s);
    try_latency(&s, bounder->arena);
    if (s.best_cut)
        list_smaller_side(&s, bounder->arena);
    s.best.time_ps = pod_ceil_ps(floor(s.best_ps * (1 - ROUNDING_MARGIN)));
    pod_arena_destroy(scratch);
    return s.best;
}
