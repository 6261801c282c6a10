/* Slices tile the mesh in row-major order. Along an axis, the slice is the slower-varying part. */
#include "base/units.h"
#include "sharding/placement/parts.h"

int pod_take_slices(int axis_size, int *slices_left)
{
    int slices = (int)pod_gcd(axis_size, *slices_left);
    *slices_left /= slices;
    return slices;
}

pod_slice_mesh pod_slice_mesh_of(const pod_hardware *hardware, const pod_mesh *mesh)
{
    pod_slice_mesh part = {.hardware = hardware,
                           .whole = mesh,
                           .axes = mesh->names.count,
                           .box = pod_device_box(hardware)};
    part.device_count = pod_box_volume(part.box);
    int slices_left = hardware->slice.count;
    for (int axis = 0; axis < part.axes; axis++) {
        int slices = pod_take_slices(mesh->sizes[axis], &slices_left);
        part.dcn_sizes[axis] = slices;
        part.sizes[axis] = mesh->sizes[axis] / slices;
    }
    return part;
}

int *pod_repeat_over_slices(pod_arena *arena, const pod_slice_mesh *mesh, const int *device_at)
{
    const pod_mesh *whole = mesh->whole;
    int *devices = POD_NEW(arena, int, whole->device_count);
    for (int position = 0; position < whole->device_count; position++) {
        int slice = 0, within = 0, stride = whole->device_count;
        for (int axis = 0; axis < mesh->axes; axis++) {
            stride /= whole->sizes[axis];
            int index = position / stride % whole->sizes[axis];
            slice = slice * mesh->dcn_sizes[axis] + index / mesh->sizes[axis];
            within = within * mesh->sizes[axis] + index % mesh->sizes[axis];
        }
        devices[position] = slice * mesh->device_count + device_at[within];
    }
    return devices;
}
