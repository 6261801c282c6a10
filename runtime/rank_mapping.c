/* Recursive bisection: halve the machines, and cut their blocks across the longest axis. */
#include "runtime/rank_mapping.h"

#include "base/units.h"

#include <stdlib.h>

typedef struct entry {
    int64_t key;
    int index; /* of a rank or a block */
} entry;

typedef struct mapping {
    const pod_network *network;
    pod_ranks ranks;
} mapping;

static int compare_entries(const void *left, const void *right)
{
    const entry *a = left, *b = right;
    return a->key != b->key ? (a->key > b->key) - (a->key < b->key) : a->index - b->index;
}

/* Gives a coordinate of the block's first chip. */
static int coordinate(const mapping *s, int block, pod_axis axis)
{
    int device = pod_first_device_of_rank(&s->ranks, s->network, block);
    return pod_device_level(s->network, device, axis);
}

static int64_t extent(const mapping *s, const entry *blocks, int count, pod_axis axis)
{
    int64_t least = INT64_MAX, most = 0;
    for (int i = 0; i < count; i++) {
        least = pod_min(least, coordinate(s, blocks[i].index, axis));
        most = pod_max(most, coordinate(s, blocks[i].index, axis));
    }
    return most - least;
}

/* No link of the torus joins two slices, so they part first. */
static pod_axis axis_to_cut(const mapping *s, const entry *blocks, int count)
{
    if (extent(s, blocks, count, POD_AXIS_SLICE) > 0)
        return POD_AXIS_SLICE;
    pod_axis longest = POD_AXIS_X;
    /* A graph's outer levels have the fewest links. */
    if (pod_has_levels(s->network->hardware)) {
        while (longest < POD_AXIS_Z && extent(s, blocks, count, longest) == 0)
            longest++;
        return longest;
    }
    for (pod_axis axis = POD_AXIS_Y; axis <= POD_AXIS_Z; axis++)
        if (extent(s, blocks, count, axis) > extent(s, blocks, count, longest))
            longest = axis;
    return longest;
}

/* The first rank of the machine that starts nearest the middle; 0 if there is only one machine. */
static int middle_boundary(const entry *ranks, int count)
{
    int best = 0;
    for (int i = 1; i < count; i++)
        if (ranks[i].key != ranks[i - 1].key && abs(2 * i - count) < abs(2 * best - count))
            best = i;
    return best;
}

/* Orders the blocks to match `ranks`, which are sorted by machine. */
static void bisect(const mapping *s, const entry *ranks, entry *blocks, int count)
{
    int half = middle_boundary(ranks, count);
    pod_axis axis = axis_to_cut(s, blocks, count);
    for (int i = 0; i < count; i++)
        blocks[i].key = half ? coordinate(s, blocks[i].index, axis) : 0;
    qsort(blocks, count, sizeof *blocks, compare_entries);
    if (half) {
        bisect(s, ranks, blocks, half);
        bisect(s, ranks + half, blocks + half, count - half);
    }
}

int *pod_map_ranks(pod_arena *arena, const pod_network *network, const int64_t *machine_of,
                   int rank_count)
{
    entry *ranks = POD_NEW(arena, entry, rank_count), *blocks = POD_NEW(arena, entry, rank_count);
    for (int i = 0; i < rank_count; i++)
        ranks[i] = blocks[i] = (entry){machine_of[i], i};
    qsort(ranks, rank_count, sizeof *ranks, compare_entries);
    bisect(&(mapping){network, {.count = rank_count}}, ranks, blocks, rank_count);
    int *rank_in = POD_NEW(arena, int, rank_count);
    for (int i = 0; i < rank_count; i++)
        rank_in[blocks[i].index] = ranks[i].index;
    return rank_in;
}
