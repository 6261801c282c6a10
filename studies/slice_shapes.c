#include "studies/slice_shapes.h"

#include "topologies/shape.h"

static pod_measured_shape measure(pod_arena *arena, pod_hardware hardware,
                                  const int shape[POD_AXES], bool twist)
{
    hardware.slice =
        (pod_slice_spec){1, POD_AXES, {shape[0], shape[1], shape[2]}, {true, true, true}, twist};
    pod_arena *scratch = pod_arena_child(arena);
    const pod_network *network = pod_network_build(scratch, &hardware);
    pod_measured_shape measured = {hardware.slice, pod_slice_distances(scratch, network),
                                   pod_slice_bisection(scratch, network)};
    pod_arena_destroy(scratch);
    return measured;
}

pod_status pod_compare_slice_shapes(pod_arena *arena, const pod_topology *topology,
                                    pod_slice_shapes *out, pod_error *err)
{
    const pod_hardware *hardware = &topology->hardware;
    if (pod_is_graph(topology->network))
        return pod_fail(err, POD_EINVAL, "optical switches join cubes into a torus, and %s is %s",
                        hardware->name, topology->network->wiring->description);
    if (hardware->ocs.cubes && !pod_shape_is_whole_cubes(hardware->slice.shape))
        return pod_fail(err, POD_EINVAL,
                        "optical switches join whole 4x4x4 cubes, and %s is not made of them; try "
                        "--pod %s-4x4x8",
                        hardware->name, hardware->generation);
    *out = (pod_slice_shapes){.cubes = topology->network->torus.chip_count / POD_CUBE_CHIPS,
                              .cubes_in_pod = hardware->ocs.cubes};
    pod_shapes shapes;
    POD_TRY(pod_ocs_shapes(arena, hardware, out->cubes, &shapes, err));
    for (int i = 0; i < shapes.count; i++) {
        const int *shape = shapes.items[i].lengths;
        POD_PUSH(arena, &out->shapes, measure(arena, *hardware, shape, false));
        if (pod_shape_can_twist(shape))
            POD_PUSH(arena, &out->shapes, measure(arena, *hardware, shape, true));
    }
    return POD_OK;
}
