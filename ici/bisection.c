/* The bisection of a slice. */
#include "ici/metrics.h"

#include "base/units.h"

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

static bool is_impaired_slice(const pod_network *network, int start)
{
    for (int chip = start; chip < start + network->torus.chip_count; chip++)
        if (network->is_impaired[chip])
            return true;
    return false;
}

/* Healthy slices are all alike, and so are an axis's slabs that have no fault at either face. */
pod_bisection pod_slice_bisection(pod_arena *arena, const pod_network *network)
{
    if (pod_is_graph(network))
        return pod_graph_bisection(arena, network);
    const pod_slice_spec *spec = &network->torus.spec;
    const bool *is_impaired[POD_AXES];
    for (int axis = 0; axis < POD_AXES; axis++)
        is_impaired[axis] = pod_impaired_planes(arena, network, axis);
    pod_bisection narrowest = {0};
    for (int start = 0; start < network->chip_count; start += network->torus.chip_count) {
        if (start > 0 && !is_impaired_slice(network, start))
            continue;
        for (pod_axis axis = 0; axis <= POD_AXIS_Z; axis++) {
            int length = spec->shape[axis];
            for (int low = 0; low < (spec->wrap[axis] ? length : 1); low++) {
                int high = pod_wrap(low + length / 2 - 1, length);
                if (low > 0 && !is_impaired[axis][low] && !is_impaired[axis][high])
                    continue;
                pod_bisection cut = cut_slab(network, start, axis, low);
                if (cut.links && (!narrowest.links || cut.bytes_per_s < narrowest.bytes_per_s))
                    narrowest = cut;
            }
        }
    }
    return narrowest;
}
