#include "ici/reduced_topology.h"

#include "base/units.h"

#include <assert.h>
#include <limits.h>

enum { LEAST_MARGIN_PLANES = 3 };

/* Which planes across one axis stay. */
typedef struct planes {
    int *place; /* by coordinate: the new one, or POD_LEFT_OUT */
    int kept_count;
} planes;

pod_thinning pod_thinning_both(pod_thinning a, pod_thinning b)
{
    assert(a.block_planes > 0 && b.block_planes > 0);
    int64_t multiple = a.block_planes;
    while (multiple % b.block_planes)
        multiple += a.block_planes;
    return (pod_thinning){(int)pod_min(multiple, INT_MAX),
                          (int)pod_max(a.least_planes, b.least_planes)};
}

/* The planes that stay on either side of a fault. They carry its detours and feel its delays. The
 * wider a fault is, the more must stay, or the way round the torus would be the shorter detour. */
static int margin_planes(pod_arena *arena, const pod_network *full)
{
    int margin = LEAST_MARGIN_PLANES;
    for (int axis = 0; axis < POD_AXES; axis++) {
        const bool *is_impaired = pod_impaired_planes(arena, full, axis);
        int length = full->torus.spec.shape[axis];
        for (int at = 0, width = 0; at < 2 * length; at++) {
            width = is_impaired[at % length] ? width + 1 : 0;
            margin = (int)pod_max(margin, pod_min(width, length));
        }
    }
    return margin;
}

/* A twist ties the axes together, so there a plane that one needs is kept on all, in each half. */
static bool *planes_needed(pod_arena *arena, const pod_network *full, int axis, int period)
{
    bool *is_needed = POD_NEW(arena, bool, period);
    int margin = margin_planes(arena, full);
    for (int other = 0; other < POD_AXES; other++) {
        if (other != axis && !full->torus.spec.twist)
            continue;
        const bool *is_impaired = pod_impaired_planes(arena, full, other);
        for (int at = 0; at < full->torus.spec.shape[other]; at++)
            for (int side = -margin; is_impaired[at] && side <= margin; side++)
                is_needed[pod_wrap(at + side, period)] = true;
    }
    return is_needed;
}

static bool is_spare(const bool *is_needed, int block, int block_planes)
{
    for (int plane = block * block_planes; plane < (block + 1) * block_planes; plane++)
        if (is_needed[plane])
            return false;
    return true;
}

/* Gives, for each whole block in a period, whether it goes. */
static bool *blocks_left_out(pod_arena *arena, const bool *is_needed, int period,
                             pod_thinning thinning)
{
    assert(thinning.block_planes > 0);
    int block_count = period / thinning.block_planes;
    int64_t spare_count = 0, spare_seen = 0;
    for (int block = 0; block < block_count; block++)
        spare_count += is_spare(is_needed, block, thinning.block_planes);
    int64_t wanted = pod_max(period - thinning.least_planes, 0) / thinning.block_planes;
    int64_t going = pod_min(wanted, spare_count);

    bool *goes = POD_NEW(arena, bool, block_count + 1); /* a last, partial block stays */
    for (int block = 0; spare_count > 0 && block < block_count; block++) {
        if (!is_spare(is_needed, block, thinning.block_planes))
            continue;
        /* The share of the spare blocks so far that should have gone, rounded. */
        int64_t gone = (spare_seen * going + spare_count / 2) / spare_count;
        spare_seen++;
        goes[block] = (spare_seen * going + spare_count / 2) / spare_count > gone;
    }
    return goes;
}

static planes choose_planes(pod_arena *arena, const pod_network *full, int axis,
                            pod_thinning thinning)
{
    const pod_torus *torus = &full->torus;
    int length = torus->spec.shape[axis], period = torus->spec.twist ? torus->twist_hops : length;
    /* Between slices, the chips of a host share its NIC. */
    for (int other = 0; torus->spec.count > 1 && other < POD_AXES; other++)
        if (other == axis || torus->spec.twist)
            thinning =
                pod_thinning_both(thinning, (pod_thinning){full->hardware->host.shape[other], 1});
    const bool *goes =
        blocks_left_out(arena, planes_needed(arena, full, axis, period), period, thinning);
    planes chosen = {.place = POD_NEW(arena, int, length)};
    for (int at = 0; at < length; at++)
        chosen.place[at] =
            goes[at % period / thinning.block_planes] ? POD_LEFT_OUT : chosen.kept_count++;
    return chosen;
}

static planes choose_slices(pod_arena *arena, const pod_network *full, bool keeps_all)
{
    int count = full->torus.spec.count, per_slice = full->torus.chip_count;
    bool *is_impaired = POD_NEW(arena, bool, count), has_any = false;
    for (int chip = 0; chip < full->chip_count; chip++)
        has_any |= is_impaired[chip / per_slice] |= full->is_impaired[chip];
    planes chosen = {.place = POD_NEW(arena, int, count)};
    for (int slice = 0; slice < count; slice++)
        chosen.place[slice] =
            keeps_all || !has_any || is_impaired[slice] ? chosen.kept_count++ : POD_LEFT_OUT;
    return chosen;
}

static int place_chip(const pod_network *full, const pod_network *small, const planes *by_axis,
                      const planes *slices, int chip)
{
    int per_slice = full->torus.chip_count, slice = slices->place[chip / per_slice];
    if (slice == POD_LEFT_OUT)
        return POD_LEFT_OUT;
    pod_vector place = full->torus.coordinates[chip % per_slice];
    for (int axis = 0; axis < POD_AXES; axis++) {
        place.at[axis] = by_axis[axis].place[place.at[axis]];
        if (place.at[axis] == POD_LEFT_OUT)
            return POD_LEFT_OUT;
    }
    return slice * small->torus.chip_count + pod_torus_chip(&small->torus, place);
}

/* An impaired chip keeps its neighbours, so it has the same links in both pods. */
static void copy_faults(const pod_network *full, const int *chip_of, pod_network *small)
{
    small->has_faults = full->has_faults;
    small->has_dead_links = full->has_dead_links;
    for (int chip = 0; chip < full->chip_count; chip++) {
        if (!full->is_impaired[chip])
            continue;
        int place = chip_of[chip];
        small->is_impaired[place] = true;
        small->chip_speed[place] = full->chip_speed[chip];
        small->failover[place] = chip_of[full->failover[chip]];
        for (int port = 0; port < full->port_count; port++)
            if (port != POD_PORT_DCN_OUT && port != POD_PORT_DCN_IN)
                small->links[pod_link_id(small, place, port)] =
                    full->links[pod_link_id(full, chip, port)];
    }
}

pod_reduced_topology pod_reduce_topology(pod_arena *arena, const pod_network *full,
                                         const pod_thinning thinning[POD_AXES], bool crosses_slices)
{
    pod_thinning shared =
        pod_thinning_both(thinning[0], pod_thinning_both(thinning[1], thinning[2]));
    pod_hardware *hardware = pod_arena_copy(arena, full->hardware, 1, sizeof *hardware);
    hardware->dcn.network.wiring = NULL; /* no traffic that crosses a graph is reduced */
    planes by_axis[POD_AXES];
    for (int axis = 0; axis < POD_AXES; axis++) {
        by_axis[axis] =
            choose_planes(arena, full, axis, hardware->slice.twist ? shared : thinning[axis]);
        /* Each chip keeps its share of the data-centre network. */
        hardware->dcn.gbytes_per_s_per_slice *=
            (double)by_axis[axis].kept_count / hardware->slice.shape[axis];
        hardware->slice.shape[axis] = by_axis[axis].kept_count;
    }
    planes slices = choose_slices(arena, full, crosses_slices);
    hardware->slice.count = slices.kept_count;
    pod_network *small = pod_network_build(arena, hardware);
    int *chip_of = POD_NEW(arena, int, full->chip_count);
    for (int chip = 0; chip < full->chip_count; chip++)
        chip_of[chip] = place_chip(full, small, by_axis, &slices, chip);
    copy_faults(full, chip_of, small);
    return (pod_reduced_topology){full, small, chip_of};
}

int pod_reduced_device(const pod_reduced_topology *reduced, int device)
{
    int per_chip = reduced->full->hardware->chip.devices;
    int chip = reduced->chip_of[device / per_chip];
    return chip == POD_LEFT_OUT ? POD_LEFT_OUT : chip * per_chip + device % per_chip;
}
