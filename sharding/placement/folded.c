/* Each logical axis winds through its block, so that its neighbours are neighbours on the torus. */
#include "sharding/placement/parts.h"

#include "base/units.h"
#include "ici/winding.h"

/* Whether `length` chips in a row make a ring. A twist breaks the rings of the short sides. */
static bool closes(const pod_slice_spec *slice, int side, int length)
{
    if (side == POD_CORE_SIDE || !slice->wrap[side] || length != slice->shape[side])
        return false;
    const int *shape = slice->shape;
    return !slice->twist || length == pod_max(shape[0], pod_max(shape[1], shape[2]));
}

/* The side for a comb's rows, or -1. The last row must end next to its first chip: so the rows are
 * even in number, or are rings. Any block of three or more that holds a cycle has such a side. */
static int comb_side(const pod_slice_spec *slice, pod_sides block)
{
    for (int side = POD_SIDES - 1; side >= 0; side--) {
        int length = block.on[side];
        if (length > 1 && (pod_box_volume(block) / length % 2 == 0 || closes(slice, side, length)))
            return side;
    }
    return -1;
}

static pod_sides wind(const pod_hardware *hardware, pod_sides block, int step)
{
    /* A cycle that finishes each chip before it moves on crosses the fewest links. */
    int cores = block.on[POD_CORE_SIDE];
    pod_sides chips = block;
    chips.on[POD_CORE_SIDE] = 1;
    int chips_side = comb_side(&hardware->slice, chips), side = comb_side(&hardware->slice, block);
    pod_sides point;
    if (chips_side >= 0) {
        pod_comb_point(chips.on, POD_SIDES, chips_side, step / cores, point.on);
        point.on[POD_CORE_SIDE] = step % cores;
    } else if (side >= 0) {
        pod_comb_point(block.on, POD_SIDES, side, step, point.on);
    } else {
        pod_snake_point(block.on, POD_SIDES, step, point.on);
    }
    return point;
}

/* Whether an axis can take `factor` of `side` and leave every axis one hop between neighbours. A
 * ring of four is also a 2x2 grid, so in the order 0 1 3 2 two axes can share it. */
static bool keeps_one_hop(const pod_slice_mesh *mesh, int side, int factor)
{
    return factor == 1 || factor == mesh->box.on[side] || side == POD_CORE_SIDE ||
           closes(&mesh->hardware->slice, side, 4);
}

static void fold_square(const pod_slice_mesh *mesh, int side, int *device_at)
{
    for (int i = 0; i < mesh->device_count; i++) {
        pod_sides point = pod_box_point(mesh->box, device_at[i]);
        point.on[side] ^= point.on[side] >> 1;
        device_at[i] = pod_box_index(mesh->box, point);
    }
}

/* Finds blocks that keep one hop, out of what is `left`, for `axis` and those before it. It tries
 * the block that `assignment` has first, and changes nothing unless it succeeds. */
static bool find_blocks(pod_arena *arena, const pod_slice_mesh *mesh, int axis, pod_sides left,
                        pod_assignment *assignment)
{
    if (axis < 0)
        return true;
    pod_blocks blocks = pod_blocks_of(arena, left, mesh->sizes[axis]);
    for (int i = -1; i < blocks.count; i++) {
        pod_sides block = i < 0 ? assignment->block[axis] : blocks.items[i];
        bool usable = true;
        for (int side = 0; side < POD_SIDES; side++)
            usable &=
                left.on[side] % block.on[side] == 0 && keeps_one_hop(mesh, side, block.on[side]);
        if (usable && find_blocks(arena, mesh, axis - 1, pod_box_divide(left, block), assignment)) {
            assignment->block[axis] = block;
            return true;
        }
    }
    return false;
}

pod_placement pod_place_folded(pod_arena *arena, const pod_slice_mesh *mesh, pod_strings *notes)
{
    pod_assignment assignment = pod_jax_assignment(arena, mesh);
    find_blocks(arena, mesh, mesh->axes - 1, mesh->box, &assignment);
    int *device_at = pod_assignment_devices(arena, mesh, &assignment, wind);
    for (int axis = 0; axis < mesh->axes; axis++)
        for (int side = 0; side < POD_AXES; side++) {
            int factor = assignment.block[axis].on[side];
            int stride = pod_assignment_stride(mesh, &assignment, axis, side);
            if (factor == 1 || stride == 1)
                continue;
            if (keeps_one_hop(mesh, side, factor))
                fold_square(mesh, side, device_at);
            else
                POD_PUSH(arena, notes,
                         pod_format(arena,
                                    "mesh axis '%s' shares %s with a later axis, so its chips are "
                                    "%d apart there even when folded",
                                    mesh->whole->names.items[axis], pod_axis_names[side], stride));
        }
    return (pod_placement){
        pod_format(arena, "%s, folded", pod_assignment_describe(arena, mesh, &assignment)),
        device_at};
}
