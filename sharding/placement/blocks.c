/* Boxes of devices, and the blocks that logical axes take out of them. */
#include "sharding/placement/parts.h"

#include "base/units.h"

pod_sides pod_device_box(const pod_hardware *hardware)
{
    const int *shape = hardware->slice.shape;
    return (pod_sides){{shape[0], shape[1], shape[2], hardware->chip.devices}};
}

int pod_box_volume(pod_sides box)
{
    int volume = 1;
    for (int side = 0; side < POD_SIDES; side++)
        volume *= box.on[side];
    return volume;
}

int pod_box_index(pod_sides box, pod_sides point)
{
    int index = 0;
    for (int side = 0; side < POD_SIDES; side++)
        index = index * box.on[side] + point.on[side];
    return index;
}

pod_sides pod_box_point(pod_sides box, int index)
{
    pod_sides point;
    for (int side = POD_SIDES - 1; side >= 0; side--) {
        point.on[side] = index % box.on[side];
        index /= box.on[side];
    }
    return point;
}

pod_sides pod_box_divide(pod_sides box, pod_sides block)
{
    for (int side = 0; side < POD_SIDES; side++)
        box.on[side] /= block.on[side];
    return box;
}

/* The sides of `block` before `side` are settled, and the rest, still whole, must give `volume`. */
static void add_blocks(pod_arena *arena, pod_sides block, int side, int volume, pod_blocks *blocks)
{
    if (side == POD_SIDES) {
        if (volume == 1)
            POD_PUSH(arena, blocks, block);
        return;
    }
    int length = block.on[side];
    for (int factor = (int)pod_min(length, volume); factor >= 1; factor--)
        if (length % factor == 0 && volume % factor == 0) {
            block.on[side] = factor;
            add_blocks(arena, block, side + 1, volume / factor, blocks);
        }
}

pod_blocks pod_blocks_of(pod_arena *arena, pod_sides box, int volume)
{
    pod_blocks blocks = {0};
    add_blocks(arena, box, 0, volume, &blocks);
    return blocks;
}

int pod_assignment_stride(const pod_slice_mesh *mesh, const pod_assignment *assignment, int axis,
                          int side)
{
    int stride = 1;
    for (int other = 0; other < mesh->axes; other++)
        if (assignment->reversed[side] ? other < axis : other > axis)
            stride *= assignment->block[other].on[side];
    return stride;
}

int pod_assignment_split_axis(const pod_slice_mesh *mesh, const pod_assignment *assignment)
{
    for (int axis = mesh->axes - 1; axis >= 0; axis--)
        for (int side = 0; side < POD_SIDES; side++) {
            int factor = assignment->block[axis].on[side];
            if (factor > 1 && factor < mesh->box.on[side])
                return axis;
        }
    return -1;
}

/* "y", "2 of y" or "2 of y (4 apart)". */
static const char *describe_factor(pod_arena *arena, int side, int length, int factor, int stride)
{
    const char *name = pod_axis_names[side];
    if (factor == length)
        return name;
    return stride == 1 ? pod_format(arena, "%d of %s", factor, name)
                       : pod_format(arena, "%d of %s (%d apart)", factor, name, stride);
}

char *pod_assignment_describe(pod_arena *arena, const pod_slice_mesh *mesh,
                              const pod_assignment *assignment)
{
    pod_strings axes = {0};
    for (int axis = 0; axis < mesh->axes; axis++) {
        pod_strings parts = {0};
        if (mesh->dcn_sizes[axis] > 1)
            POD_PUSH(arena, &parts, pod_format(arena, "%d slices", mesh->dcn_sizes[axis]));
        for (int side = 0; side < POD_SIDES; side++) {
            int factor = assignment->block[axis].on[side];
            int stride = pod_assignment_stride(mesh, assignment, axis, side);
            if (factor > 1)
                POD_PUSH(arena, &parts,
                         describe_factor(arena, side, mesh->box.on[side], factor, stride));
        }
        if (parts.count)
            POD_PUSH(arena, &axes,
                     pod_format(arena, "%s on %s", mesh->whole->names.items[axis],
                                pod_join(arena, &parts, " and ")));
    }
    return axes.count ? pod_join(arena, &axes, ", ") : pod_format(arena, "one device");
}

int *pod_assignment_devices(pod_arena *arena, const pod_slice_mesh *mesh,
                            const pod_assignment *assignment, pod_block_walk *walk)
{
    int *device_at = POD_NEW(arena, int, mesh->device_count), placed = 1;
    /* Each step along an axis is a shifted copy of all that the later axes have placed. */
    for (int axis = mesh->axes - 1; axis >= 0; axis--) {
        pod_sides block = assignment->block[axis];
        for (int step = 1; step < mesh->sizes[axis]; step++) {
            pod_sides point = walk ? walk(mesh->hardware, block, step) : pod_box_point(block, step);
            for (int side = 0; side < POD_SIDES; side++)
                point.on[side] *= pod_assignment_stride(mesh, assignment, axis, side);
            int shift = pod_box_index(mesh->box, point);
            for (int i = 0; i < placed; i++)
                device_at[step * placed + i] = device_at[i] + shift;
        }
        placed *= mesh->sizes[axis];
    }
    return device_at;
}
