#include "ici/torus.h"

#include "base/units.h"

#include <limits.h>
#include <stdlib.h>

static bool is_twisted_axis(const pod_torus *torus, int axis)
{
    return torus->spec.shape[axis] == torus->twist_hops;
}

int pod_torus_chip(const pod_torus *torus, pod_vector coordinates)
{
    const int *shape = torus->spec.shape, *at = coordinates.at;
    return (at[0] * shape[1] + at[1]) * shape[2] + at[2];
}

int pod_torus_shift(const pod_torus *torus, int chip, int axis, int hops)
{
    const int *shape = torus->spec.shape;
    pod_vector to = torus->coordinates[chip];
    int unwrapped = to.at[axis] + hops;
    to.at[axis] = unwrapped;
    if (0 <= unwrapped && unwrapped < shape[axis])
        return pod_torus_chip(torus, to);
    to.at[axis] = pod_wrap(unwrapped, shape[axis]);
    int crossings = (unwrapped - to.at[axis]) / shape[axis];
    if (is_twisted_axis(torus, axis) && crossings % 2)
        for (int other = 0; other < POD_AXES; other++)
            if (!is_twisted_axis(torus, other))
                to.at[other] = (to.at[other] + torus->twist_hops) % shape[other];
    return pod_torus_chip(torus, to);
}

pod_torus pod_torus_build(pod_arena *arena, const pod_slice_spec *spec)
{
    const int *shape = spec->shape;
    pod_torus torus = {.spec = *spec, .chip_count = shape[0] * shape[1] * shape[2]};
    if (spec->twist)
        torus.twist_hops = (int)pod_min(shape[0], pod_min(shape[1], shape[2]));
    torus.coordinates = POD_NEW(arena, pod_vector, torus.chip_count);
    torus.neighbours = pod_arena_alloc(arena, torus.chip_count, sizeof *torus.neighbours);
    for (int chip = 0; chip < torus.chip_count; chip++) {
        torus.coordinates[chip] =
            (pod_vector){{chip / shape[2] / shape[1], chip / shape[2] % shape[1], chip % shape[2]}};
        for (int direction = 0; direction < POD_DIRECTIONS; direction++) {
            int axis = direction / 2, hop = direction % 2 ? -1 : 1;
            int next = torus.coordinates[chip].at[axis] + hop;
            bool exists = spec->wrap[axis] || (0 <= next && next < shape[axis]);
            torus.neighbours[chip][direction] =
                exists ? pod_torus_shift(&torus, chip, axis, hop) : POD_NO_CHIP;
        }
    }
    return torus;
}

/* The shortest offset that crosses the wraparound of just the twisted axes in `crossed`. Sets a
 * bit of `tied` for each axis on which going the other way is as short. */
static pod_vector offset_crossing(const pod_torus *torus, int from, int to, unsigned crossed,
                                  unsigned *tied)
{
    pod_vector offset;
    *tied = 0;
    for (int axis = 0; axis < POD_AXES; axis++) {
        int length = torus->spec.shape[axis];
        int hops = torus->coordinates[to].at[axis] - torus->coordinates[from].at[axis];
        if (is_twisted_axis(torus, axis)) {
            if (crossed >> axis & 1)
                hops += hops > 0 ? -length : length;
            *tied |= (unsigned)(hops == length) << axis;
        } else if (torus->spec.wrap[axis]) {
            hops += __builtin_parity(crossed) * torus->twist_hops;
            hops += 2 * hops > length ? -length : 2 * hops <= -length ? length : 0;
            *tied |= (unsigned)(2 * hops == length) << axis;
        }
        offset.at[axis] = hops;
    }
    return offset;
}

static int length_of(pod_vector offset)
{
    return abs(offset.at[0]) + abs(offset.at[1]) + abs(offset.at[2]);
}

static int64_t sort_key(pod_vector offset)
{
    const int64_t radix = 1 << 20;
    return (offset.at[0] * radix + offset.at[1]) * radix + offset.at[2];
}

static void insert_sorted(pod_vector *offsets, int count, pod_vector added)
{
    for (; count > 0 && sort_key(offsets[count - 1]) < sort_key(added); count--)
        offsets[count] = offsets[count - 1];
    offsets[count] = added;
}

int pod_torus_offsets(const pod_torus *torus, int from, int to, pod_vector out[POD_MAX_OFFSETS])
{
    unsigned twisted = 0, tied;
    for (int axis = 0; axis < POD_AXES; axis++)
        twisted |= (unsigned)is_twisted_axis(torus, axis) << axis;

    int count = 0, least_hops = INT_MAX;
    for (unsigned crossed = 0; crossed <= twisted; crossed++) {
        if (crossed & ~twisted)
            continue;
        pod_vector offset = offset_crossing(torus, from, to, crossed, &tied);
        if (length_of(offset) > least_hops)
            continue;
        if (length_of(offset) < least_hops)
            count = 0;
        least_hops = length_of(offset);
        for (unsigned flipped = 0; flipped <= tied; flipped++) {
            if (flipped & ~tied)
                continue;
            pod_vector way = offset;
            for (int axis = 0; axis < POD_AXES; axis++)
                way.at[axis] *= flipped >> axis & 1 ? -1 : 1;
            insert_sorted(out, count++, way);
        }
    }
    return count;
}

int pod_torus_hops(const pod_torus *torus, int from, int to)
{
    pod_vector offsets[POD_MAX_OFFSETS] = {0};
    pod_torus_offsets(torus, from, to, offsets);
    return length_of(offsets[0]);
}
