/* The bisection of a slice. Its distances are in distances.c. */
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
