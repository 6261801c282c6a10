/* The pod that a command ran on. */
#include "report/json/describe.h"

#include "ici/metrics.h"
#include "topologies/shape.h"

static void describe_networks(const pod_hardware *hardware, json_object *pod)
{
    const pod_wiring *within = hardware->ici.network.wiring,
                     *between = hardware->dcn.network.wiring;
    pod_json_put_text(pod, "network", hardware->ici.network.name);
    pod_json_put_text(pod, "dcn_network", hardware->dcn.network.name);
    if (within) {
        pod_json_put_text(pod, "wiring", within->description);
        pod_json_put_integer(pod, "switches",
                             (int64_t)within->switches.count * hardware->slice.count);
    }
    if (between)
        pod_json_put_text(pod, "dcn_wiring", between->description);
}

void pod_describe_pod(pod_arena *arena, const pod_topology *topology, bool is_ideal,
                      pod_strings *notes, json_object *report)
{
    const pod_hardware *hardware = &topology->hardware;
    const pod_slice_spec *slice = &hardware->slice;
    const pod_network *network = topology->network;
    pod_distances distances = pod_slice_distances(arena, network);
    if (distances.is_sampled)
        POD_PUSH(arena, notes,
                 "the diameter and mean hops are measured from only some of the chips");
    json_object *pod = pod_json_put_object(report, "pod");
    pod_json_put_text(pod, "name", hardware->name);
    pod_json_put_text(pod, "generation", hardware->generation);
    pod_json_put_text(pod, "shape", pod_shape_format(arena, slice->shape, slice->axes));
    pod_strings wrapped = {0};
    for (int axis = 0; axis < POD_AXES; axis++)
        if (slice->wrap[axis])
            POD_PUSH(arena, &wrapped, pod_axis_names[axis]);
    pod_json_put_texts(pod, "wrap", &wrapped);
    pod_json_put_bool(pod, "twist", slice->twist);
    describe_networks(hardware, pod);
    pod_json_put_integer(pod, "slices", slice->count);
    pod_json_put_integer(pod, "chips", network->chip_count);
    pod_json_put_integer(pod, "devices", network->device_count);
    pod_json_put_integer(pod, "hosts", network->host_count);
    pod_json_put_integer(pod, "diameter", distances.diameter_hops);
    pod_json_put_real(pod, "mean_hops", distances.mean_hops);
    pod_json_put_bool(pod, "ideal", is_ideal);
    pod_json_put_text(pod, "software", hardware->software.name);
    pod_json_put_texts(pod, "failed", &topology->failed);
    pod_json_put_texts(pod, "slowed", &topology->slowed);
}
