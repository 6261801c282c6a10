/* On a graph with levels of its own, the devices stand in one line in which neighbours are near
 * (pod_locality). A mesh is laid along it, so that its innermost axis gets the nearest chips. */
#include "sharding/placement/parts.h"

/* The device of slice 0 at a place in that line. */
static int device_in_line(const pod_hardware *hardware, int place)
{
    int devices = hardware->chip.devices;
    return hardware->ici.network.wiring->locality.end_at[place / devices] * devices +
           place % devices;
}

pod_placement pod_place_in_line(pod_arena *arena, const pod_slice_mesh *mesh, const int *order)
{
    int strides[POD_MAX_MESH_AXES] = {0};
    pod_strings names = {0};
    for (int i = mesh->axes - 1, stride = 1; i >= 0; i--) {
        int axis = order ? order[i] : i;
        strides[axis] = stride;
        stride *= mesh->sizes[axis];
        if (mesh->sizes[axis] > 1)
            POD_PUSH(arena, &names, mesh->whole->names.items[axis]);
    }
    int *device_at = POD_NEW(arena, int, mesh->device_count);
    for (int position = 0; position < mesh->device_count; position++) {
        int place = 0;
        for (int axis = mesh->axes - 1, rest = position; axis >= 0; rest /= mesh->sizes[axis--])
            place += rest % mesh->sizes[axis] * strides[axis];
        device_at[position] = device_in_line(mesh->hardware, place);
    }
    return (pod_placement){names.count ? pod_format(arena, "the nearest chips to %s",
                                                    pod_join(arena, &names, ", then to "))
                                       : "one device",
                           device_at};
}

int *pod_devices_in_jax_order(pod_arena *arena, const pod_hardware *hardware)
{
    int *devices = pod_devices_shown_to_jax(arena, hardware);
    int per_slice = pod_box_volume(pod_device_box(hardware));
    for (int id = 0; pod_has_levels(hardware) && id < per_slice * hardware->slice.count; id++)
        devices[id] = id - id % per_slice + device_in_line(hardware, id % per_slice);
    return devices;
}
