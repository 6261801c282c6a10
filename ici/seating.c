/* Recursive bisection: halve the machines, and cut their seats across the longest side. */
#include "ici/seating.h"

#include "base/units.h"

#include <stdlib.h>

enum { SLICE_SIDE = POD_AXES };

typedef struct entry {
    int64_t key;
    int index; /* of a rank or a seat */
} entry;

typedef struct hall {
    const pod_network *network;
    pod_ranks ranks;
} hall;

static int compare_entries(const void *left, const void *right)
{
    const entry *a = left, *b = right;
    return a->key != b->key ? (a->key > b->key) - (a->key < b->key) : a->index - b->index;
}

/* Of the seat's first chip. */
static int coordinate(const hall *h, int seat, int side)
{
    int device = pod_first_device_of_rank(&h->ranks, h->network, seat);
    return pod_device_coordinate(h->network, device,
                                 side == SLICE_SIDE ? POD_AXIS_SLICE : (pod_axis)side);
}

static int64_t extent(const hall *h, const entry *seats, int count, int side)
{
    int64_t least = INT64_MAX, most = 0;
    for (int i = 0; i < count; i++) {
        least = pod_min(least, coordinate(h, seats[i].index, side));
        most = pod_max(most, coordinate(h, seats[i].index, side));
    }
    return most - least;
}

/* No link of the torus joins two slices, so they part first. */
static int side_to_cut(const hall *h, const entry *seats, int count)
{
    if (extent(h, seats, count, SLICE_SIDE) > 0)
        return SLICE_SIDE;
    int longest = 0;
    for (int side = 1; side < POD_AXES; side++)
        if (extent(h, seats, count, side) > extent(h, seats, count, longest))
            longest = side;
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

/* Orders the seats to match `ranks`, which are sorted by machine. */
static void bisect(const hall *h, const entry *ranks, entry *seats, int count)
{
    int half = middle_boundary(ranks, count), side = side_to_cut(h, seats, count);
    for (int i = 0; i < count; i++)
        seats[i].key = half ? coordinate(h, seats[i].index, side) : 0;
    qsort(seats, count, sizeof *seats, compare_entries);
    if (half) {
        bisect(h, ranks, seats, half);
        bisect(h, ranks + half, seats + half, count - half);
    }
}

int *pod_seat_ranks(pod_arena *arena, const pod_network *network, const int64_t *machine_of,
                    int rank_count)
{
    entry *ranks = POD_NEW(arena, entry, rank_count), *seats = POD_NEW(arena, entry, rank_count);
    for (int i = 0; i < rank_count; i++)
        ranks[i] = seats[i] = (entry){machine_of[i], i};
    qsort(ranks, rank_count, sizeof *ranks, compare_entries);
    bisect(&(hall){network, {.count = rank_count}}, ranks, seats, rank_count);
    int *rank_in = POD_NEW(arena, int, rank_count);
    for (int i = 0; i < rank_count; i++)
        rank_in[seats[i].index] = ranks[i].index;
    return rank_in;
}
