#include "ici/metrics.h"

#include "base/units.h"

#include <math.h>

/* Distances along different axes add up, so each axis is summed alone. */
static pod_distances distances_untwisted(const pod_torus *torus)
{
    pod_distances distances = {0};
    for (int axis = 0; axis < POD_AXES; axis++) {
        int length = torus->spec.shape[axis];
        distances.diameter_hops += torus->spec.wrap[axis] ? length / 2 : length - 1;
        for (int apart = 1; apart < length; apart++) {
            double hops = (double)(torus->spec.wrap[axis] ? pod_min(apart, length - apart) : apart);
            distances.mean_hops += 2 * hops * (length - apart) / length / length;
        }
    }
    distances.mean_hops *= torus->chip_count / fmax(torus->chip_count - 1, 1);
    return distances;
}

/* Breadth-first search from each of the first `sources` chips of a slice. It runs 64 searches at
 * once, a bit each. */
static pod_distances distances_searched(pod_arena *arena, const pod_network *network, int start,
                                        int sources)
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
    int64_t hop_sum = 0, pair_count = 0, diameter_hops = 0;
    for (int first = 0; first < sources; first += 64) {
        for (int chip = 0; chip < chip_count; chip++)
            reached[chip] = first <= chip && chip < pod_min(first + 64, sources)
                                ? UINT64_C(1) << (chip - first)
                                : 0;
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
            hop_sum += hops * found;
            pair_count += found;
            diameter_hops = pod_max(diameter_hops, found ? hops : 0);
        }
    }
    return (pod_distances){.diameter_hops = (int)diameter_hops,
                           .mean_hops = (double)hop_sum / fmax((double)pair_count, 1)};
}

static bool has_dead_link(const pod_network *network, int start)
{
    for (int chip = start; network->has_dead_links && chip < start + network->torus.chip_count;
         chip++)
        for (int way = 0; way < POD_DIRECTIONS; way++)
            if (pod_neighbour(network, chip, way) != POD_NO_CHIP &&
                !pod_link_works(network, chip, way))
                return true;
    return false;
}

/* All the chips, if searching from them takes no more than about a second. */
static int affordable_sources(const pod_torus *torus)
{
    const int64_t most_visits = 200 * 1000 * 1000;
    int64_t visits_per_search =
        (int64_t)torus->chip_count * (distances_untwisted(torus).diameter_hops + 1);
    return (int)pod_min(torus->chip_count, pod_max(1, 64 * (most_visits / visits_per_search)));
}

pod_distances pod_slice_distances(pod_arena *arena, const pod_network *network)
{
    const pod_torus *torus = &network->torus;
    pod_arena *scratch = pod_arena_child(arena);
    pod_distances worst = {.diameter_hops = -1};
    for (int start = 0; start < network->chip_count; start += torus->chip_count) {
        if (!has_dead_link(network, start))
            continue;
        int sources = affordable_sources(torus);
        pod_distances slice = distances_searched(scratch, network, start, sources);
        slice.is_sampled = sources < torus->chip_count;
        worst = slice.diameter_hops > worst.diameter_hops ? slice : worst;
    }
    /* A twisted torus looks the same from every chip. */
    if (worst.diameter_hops < 0)
        worst = torus->spec.twist ? distances_searched(scratch, network, 0, 1)
                                  : distances_untwisted(torus);
    pod_arena_destroy(scratch);
    return worst;
}

/* The links that leave the slab of half the axis that begins at `low`. */
static pod_bisection cut_slab(const pod_network *network, int start, pod_axis axis, int low)
{
    const pod_torus *torus = &network->torus;
    int length = torus->spec.shape[axis];
    pod_bisection cut = {.axis = axis};
    for (int chip = 0; chip < torus->chip_count; chip++) {
        if (pod_wrap(torus->coordinates[chip].at[axis] - low, length) >= length / 2)
            continue;
        for (int way = 0; way < POD_DIRECTIONS; way++) {
            if (!pod_link_works(network, start + chip, way))
                continue;
            int far = torus->coordinates[torus->neighbours[chip][way]].at[axis];
            if (pod_wrap(far - low, length) < length / 2)
                continue;
            cut.links++;
            cut.bytes_per_s += POD_PS_PER_S / network->hardware->ici.link_efficiency /
                               network->links[pod_link_id(network, start + chip, way)].ps_per_byte;
        }
    }
    return cut;
}

pod_bisection pod_slice_bisection(const pod_network *network)
{
    const pod_slice_spec *spec = &network->torus.spec;
    pod_bisection narrowest = {0};
    /* Without faults, all slices are alike and so are all slabs of an axis. */
    int end = network->has_faults ? network->chip_count : 1;
    for (int start = 0; start < end; start += network->torus.chip_count) {
        for (pod_axis axis = 0; axis <= POD_AXIS_Z; axis++) {
            int lows = network->has_faults && spec->wrap[axis] ? spec->shape[axis] : 1;
            for (int low = 0; low < lows; low++) {
                pod_bisection cut = cut_slab(network, start, axis, low);
                if (cut.links && (!narrowest.links || cut.bytes_per_s < narrowest.bytes_per_s))
                    narrowest = cut;
            }
        }
    }
    return narrowest;
}
