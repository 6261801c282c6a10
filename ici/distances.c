/* The diameter and mean distance of a slice. A few dead links lengthen the ways from only a few
 * chips, such as those in line with them. Those are searched; the others have a closed form. */
#include "ici/metrics.h"

#include "base/units.h"

#include <math.h>
#include <string.h>

/* With more chips than this at the ends of dead links, every source is searched. */
enum { MOST_ENDS = 64, SEARCHES_AT_ONCE = 64 };
/* About a second's worth. */
#define MOST_VISITS INT64_C(200000000)

typedef POD_LIST(int) chip_list;

/* Over the ways from some chips to all others. */
typedef struct tally {
    int64_t hop_sum, way_count, most_hops;
} tally;

static void add_tally(tally *whole, tally part)
{
    whole->hop_sum += part.hop_sum;
    whole->way_count += part.way_count;
    whole->most_hops = pod_max(whole->most_hops, part.most_hops);
}

/* Distances along different axes add up, so each axis is summed alone. */
static tally tally_untwisted(const pod_torus *torus, int chip)
{
    tally ways = {.way_count = torus->chip_count - 1};
    for (int axis = 0; axis < POD_AXES; axis++) {
        int64_t length = torus->spec.shape[axis];
        int64_t below = torus->spec.wrap[axis] ? length / 2 : torus->coordinates[chip].at[axis];
        int64_t above = length - 1 - below;
        ways.hop_sum +=
            (below * (below + 1) + above * (above + 1)) / 2 * torus->chip_count / length;
        ways.most_hops += pod_max(below, above);
    }
    return ways;
}

/* A twisted torus looks the same from every chip. */
static tally tally_twisted(const pod_torus *torus)
{
    tally ways = {0};
    for (int chip = 1; torus->spec.twist && chip < torus->chip_count; chip++) {
        int hops = pod_torus_hops(torus, 0, chip);
        add_tally(&ways, (tally){hops, 1, hops});
    }
    return ways;
}

/* Breadth-first search from each source, many at once, with a bit for each. */
static tally tally_searched(pod_arena *arena, const pod_network *network, int start,
                            const chip_list *sources)
{
    int chip_count = network->torus.chip_count, (*from)[POD_DIRECTIONS];
    from = pod_arena_alloc(arena, chip_count, sizeof *from);
    for (int chip = 0; chip < chip_count; chip++)
        for (int way = 0; way < POD_DIRECTIONS; way++)
            from[chip][way] = pod_link_works(network, start + chip, way)
                                  ? network->torus.neighbours[chip][way]
                                  : chip;

    uint64_t *reached = POD_NEW(arena, uint64_t, chip_count);
    uint64_t *next = POD_NEW(arena, uint64_t, chip_count);
    tally ways = {0};
    for (int first = 0; first < sources->count; first += SEARCHES_AT_ONCE) {
        memset(reached, 0, chip_count * sizeof *reached);
        for (int i = first; i < pod_min(first + SEARCHES_AT_ONCE, sources->count); i++)
            reached[sources->items[i]] = UINT64_C(1) << (i - first);
        for (int64_t hops = 1, found = 1; found > 0; hops++) {
            found = 0;
            for (int chip = 0; chip < chip_count; chip++) {
                uint64_t bits = reached[chip];
                for (int way = 0; way < POD_DIRECTIONS; way++)
                    bits |= reached[from[chip][way]];
                next[chip] = bits;
                found += bits == reached[chip] ? 0 : __builtin_popcountll(bits ^ reached[chip]);
            }
            uint64_t *spare = reached;
            reached = next;
            next = spare;
            add_tally(&ways, (tally){hops * found, found, found ? hops : 0});
        }
    }
    return ways;
}

static chip_list ends_of_dead_links(pod_arena *arena, const pod_network *network, int start)
{
    chip_list ends = {0};
    for (int chip = 0; network->has_dead_links && chip < network->torus.chip_count; chip++) {
        bool is_end = false;
        for (int way = 0; way < POD_DIRECTIONS; way++)
            is_end |= network->torus.neighbours[chip][way] != POD_NO_CHIP &&
                      !pod_link_works(network, start + chip, way);
        if (is_end)
            POD_PUSH(arena, &ends, chip);
    }
    return ends;
}

/* All of a source's ways keep their lengths if each end of a dead link still has a link that leads
 * closer to it. If so, takes the ways to dead chips out of its healthy tally. */
static bool keeps_distances(const pod_network *network, int start, const chip_list *ends,
                            int source, tally *ways)
{
    const pod_torus *torus = &network->torus;
    for (int i = 0; i < ends->count; i++) {
        int end = ends->items[i];
        int hops = pod_torus_hops(torus, source, end);
        bool is_as_near = hops == 0;
        if (network->chip_speed[start + end] == 0) {
            add_tally(ways, (tally){-hops, -1, 0});
            is_as_near = hops > 0 && hops < ways->most_hops;
        }
        for (int way = 0; !is_as_near && way < POD_DIRECTIONS; way++)
            is_as_near = pod_link_works(network, start + end, way) &&
                         pod_torus_hops(torus, source, torus->neighbours[end][way]) < hops;
        if (!is_as_near)
            return false;
    }
    return true;
}

/* Keeps as many as can be searched, evenly spread. */
static void thin_out(const pod_torus *torus, chip_list *sources)
{
    int64_t visits_each = torus->chip_count * (tally_untwisted(torus, 0).most_hops + 1);
    int64_t kept =
        pod_min(sources->count, pod_max(1, SEARCHES_AT_ONCE * (MOST_VISITS / visits_each)));
    for (int i = 0; i < kept; i++)
        sources->items[i] = sources->items[i * (int64_t)sources->count / kept];
    sources->count = (int)kept;
}

static pod_distances slice_distances(pod_arena *scratch, const pod_network *network, int start,
                                     const chip_list *ends)
{
    const pod_torus *torus = &network->torus;
    tally all = {0}, twisted = tally_twisted(torus);
    chip_list disturbed = {0};
    for (int chip = 0; chip < torus->chip_count; chip++) {
        tally ways = torus->spec.twist ? twisted : tally_untwisted(torus, chip);
        if (ends->count <= MOST_ENDS && keeps_distances(network, start, ends, chip, &ways))
            add_tally(&all, ways);
        else
            POD_PUSH(scratch, &disturbed, chip);
    }
    int disturbed_count = disturbed.count;
    thin_out(torus, &disturbed);
    if (disturbed.count)
        add_tally(&all, tally_searched(scratch, network, start, &disturbed));
    return (pod_distances){.diameter_hops = (int)all.most_hops,
                           .is_sampled = disturbed.count < disturbed_count,
                           .mean_hops = (double)all.hop_sum / fmax((double)all.way_count, 1)};
}

pod_distances pod_slice_distances(pod_arena *arena, const pod_network *network)
{
    if (pod_is_graph(network))
        return pod_graph_distances(network);
    pod_arena *scratch = pod_arena_child(arena);
    pod_distances worst = {.diameter_hops = -1};
    for (int start = 0; start < network->chip_count; start += network->torus.chip_count) {
        chip_list ends = ends_of_dead_links(scratch, network, start);
        pod_distances slice = ends.count ? slice_distances(scratch, network, start, &ends) : worst;
        worst = slice.diameter_hops > worst.diameter_hops ? slice : worst;
    }
    if (worst.diameter_hops < 0)
        worst = slice_distances(scratch, network, 0, &(chip_list){0});
    pod_arena_destroy(scratch);
    return worst;
}
