/* The placements of JAX 0.12.2's create_device_mesh: a few fixed orders, then one general rule. */
#include "sharding/placement/parts.h"

#include "base/units.h"
#include "sharding/placement/placement.h"

#include <string.h>

enum { TRAY = 8 }; /* devices in a run that v2, v3 and tpu7x close into a ring */

static bool has_shape(const pod_slice_mesh *mesh, int x, int y, int z)
{
    return memcmp(&mesh->box, &(pod_sides){{x, y, z, 1}}, sizeof mesh->box) == 0;
}

static bool is_2x2(const pod_slice_mesh *mesh)
{
    return has_shape(mesh, 2, 2, 1);
}

static bool is_2x2x2(const pod_slice_mesh *mesh)
{
    return has_shape(mesh, 2, 2, 2);
}

static bool is_one_axis_on_4x4(const pod_slice_mesh *mesh)
{
    for (int axis = 0; axis < mesh->axes; axis++)
        if (mesh->sizes[axis] == mesh->device_count)
            return has_shape(mesh, 4, 4, 1);
    return false;
}

static bool is_one_tray(const pod_slice_mesh *mesh)
{
    return mesh->device_count == TRAY;
}

static bool ends_in_trays(const pod_slice_mesh *mesh)
{
    return is_one_tray(mesh) || (mesh->axes > 0 && mesh->sizes[mesh->axes - 1] == TRAY);
}

static bool is_stack_of_trays(const pod_slice_mesh *mesh)
{
    return mesh->device_count % TRAY == 0 && mesh->device_count <= 4 * TRAY &&
           mesh->box.on[0] <= 2 && mesh->box.on[1] <= 2;
}

/* JAX lists the devices with x fastest, over the whole slice or host by host, and permutes each run
 * of that list. The first row that applies wins. */
static const struct fixed_order {
    const char *generations;
    bool (*applies)(const pod_slice_mesh *mesh); /* NULL for always */
    bool by_host;
    int run, order[16];
} fixed_orders[] = {
    {"v2 v3", ends_in_trays, true, TRAY, {0, 1, 2, 3, 6, 7, 4, 5}},
    {"v2 v3", NULL, true, 1, {0}},
    {"v5e v6e", is_2x2, false, 4, {0, 1, 3, 2}},
    {"v5e v6e", is_one_tray, false, TRAY, {0, 1, 2, 3, 7, 6, 5, 4}},
    {"v5e v6e",
     is_one_axis_on_4x4,
     false,
     16,
     {0, 1, 2, 3, 7, 6, 5, 9, 10, 11, 15, 14, 13, 12, 8, 4}},
    {"v5p", is_2x2x2, false, 8, {0, 1, 3, 2, 6, 7, 5, 4}},
    {"tpu7x", is_stack_of_trays, true, TRAY, {0, 1, 2, 3, 6, 7, 4, 5}},
};

/* Lists the devices by squares of `tile` chips a side: core fastest, then x, y and z. */
static int *list_devices(pod_arena *arena, pod_sides box, int tile)
{
    int *devices = POD_NEW(arena, int, pod_box_volume(box)), *next = devices;
    for (int z = 0; z < box.on[2]; z++)
        for (int y0 = 0; y0 < box.on[1]; y0 += tile)
            for (int x0 = 0; x0 < box.on[0]; x0 += tile)
                for (int y = y0; y < pod_min(y0 + tile, box.on[1]); y++)
                    for (int x = x0; x < pod_min(x0 + tile, box.on[0]); x++)
                        for (int core = 0; core < box.on[POD_CORE_SIDE]; core++)
                            *next++ = pod_box_index(box, (pod_sides){{x, y, z, core}});
    return devices;
}

/* The generations with two devices a chip count them host by host, as `fixed_orders` has it. */
int *pod_devices_shown_to_jax(pod_arena *arena, const pod_hardware *hardware)
{
    const int *shape = hardware->slice.shape;
    pod_sides box = {{shape[0], shape[1], shape[2], hardware->chip.devices}};
    const int *listed = list_devices(arena, box, hardware->chip.devices > 1 ? 2 : 1);
    int per_slice = (int)pod_box_volume(box), count = per_slice * hardware->slice.count;
    int *devices = POD_NEW(arena, int, count);
    for (int id = 0; id < count; id++)
        devices[id] = id - id % per_slice + listed[id % per_slice];
    return devices;
}

/* NULL where the general rule applies. */
static int *place_in_fixed_order(pod_arena *arena, const pod_slice_mesh *mesh)
{
    for (int row = 0; row < POD_COUNT(fixed_orders); row++) {
        const struct fixed_order *fixed = &fixed_orders[row];
        pod_strings generations = pod_split(arena, fixed->generations, ' ');
        if (pod_strings_find(&generations, mesh->hardware->generation) < 0 ||
            (fixed->applies && !fixed->applies(mesh)))
            continue;
        /* A host, to JAX, is one process with 2x2 chips, whatever the machine under it holds. */
        const int *listed = list_devices(arena, mesh->box, fixed->by_host ? 2 : 1);
        int *device_at = POD_NEW(arena, int, mesh->device_count);
        for (int i = 0; i < mesh->device_count; i++)
            device_at[i] = listed[i - i % fixed->run + fixed->order[i % fixed->run]];
        return device_at;
    }
    return NULL;
}

/* JAX prefers the most devices on sides taken whole, then the most such sides, then the most
 * devices on sides already in use. `left` is what the later axes have left of `box`. */
static int64_t preference(pod_sides box, pod_sides left, pod_sides block)
{
    int64_t on_whole_sides = 1, whole_sides = 0, on_used_sides = 1;
    for (int side = 0; side < POD_SIDES; side++) {
        int factor = block.on[side];
        if (factor > 1 && factor == box.on[side]) {
            on_whole_sides *= factor;
            whole_sides++;
        }
        if (left.on[side] < box.on[side])
            on_used_sides *= factor;
    }
    return (on_whole_sides * (POD_SIDES + 1) + whole_sides) * pod_box_volume(box) + on_used_sides;
}

/* Of blocks that JAX otherwise likes equally, it takes the first, or with `favours_core`, the first
 * that has both devices of a chip. */
static pod_assignment assign(pod_arena *arena, const pod_slice_mesh *mesh, bool favours_core)
{
    pod_assignment assignment = {0};
    pod_sides left = mesh->box;
    for (int axis = mesh->axes - 1; axis >= 0; axis--) {
        pod_blocks blocks = pod_blocks_of(arena, left, mesh->sizes[axis]);
        int64_t best_rank = -1;
        for (int i = 0; i < blocks.count; i++) {
            pod_sides block = blocks.items[i];
            int64_t rank = 2 * preference(mesh->box, left, block) +
                           (favours_core && block.on[POD_CORE_SIDE] > 1);
            if (rank > best_rank) {
                assignment.block[axis] = block;
                best_rank = rank;
            }
        }
        left = pod_box_divide(left, assignment.block[axis]);
    }
    return assignment;
}

/* JAX's first rule deals out whole sides, and on tpu7x gives the later axes the fast link within a
 * chip. Where that fails, it starts again by a rule that may split sides and has no such favourite.
 * The two agree otherwise. Sets *split_axis to the axis at which the first fails, or -1. */
static pod_assignment assign_as_jax(pod_arena *arena, const pod_slice_mesh *mesh, int *split_axis)
{
    bool favours_core = strcmp(mesh->hardware->generation, "tpu7x") == 0;
    pod_assignment assignment = assign(arena, mesh, favours_core);
    *split_axis = pod_assignment_split_axis(mesh, &assignment);
    return *split_axis < 0 ? assignment : assign(arena, mesh, false);
}

pod_assignment pod_jax_assignment(pod_arena *arena, const pod_slice_mesh *mesh)
{
    int split_axis;
    return assign_as_jax(arena, mesh, &split_axis);
}

pod_placement pod_place_jax(pod_arena *arena, const pod_slice_mesh *mesh, int *split_axis)
{
    *split_axis = -1;
    int *device_at = place_in_fixed_order(arena, mesh);
    if (device_at)
        return (pod_placement){pod_format(arena, "JAX's order for %s", mesh->hardware->generation),
                               device_at};
    pod_assignment assignment = assign_as_jax(arena, mesh, split_axis);
    return (pod_placement){pod_assignment_describe(arena, mesh, &assignment),
                           pod_assignment_devices(arena, mesh, &assignment, NULL)};
}

/* "16x4 on 4x4x4", without the logical axes of size 1. */
static const char *spell_pairing(pod_arena *arena, const pod_slice_mesh *mesh)
{
    pod_strings sizes = {0};
    for (int axis = 0; axis < mesh->axes; axis++)
        if (mesh->sizes[axis] > 1)
            POD_PUSH(arena, &sizes, pod_format(arena, "%d", mesh->sizes[axis]));
    const int *length = mesh->box.on;
    return pod_format(arena, "%s on %dx%dx%d%s", sizes.count ? pod_join(arena, &sizes, "x") : "1",
                      length[0], length[1], length[2],
                      length[POD_CORE_SIDE] > 1 ? " chips of several devices" : "");
}

pod_status pod_place_contiguous(pod_arena *arena, const pod_slice_mesh *mesh, int **device_at,
                                pod_error *err)
{
    static const char pairings[] = "2x2 on 2x2x1, 4x4 on 2x2x4, 16x4 on 4x4x4, 64x4 on 4x8x8, "
                                   "4x64 on 4x8x8, 64x8 on 8x8x8, 256x8 on 8x16x16, "
                                   "8x256 on 8x16x16";
    *device_at = place_in_fixed_order(arena, mesh);
    if (*device_at)
        return POD_OK;
    pod_strings known = pod_split(arena, pairings, ',');
    const char *pairing = spell_pairing(arena, mesh);
    if (pod_strings_find(&known, pairing) < 0)
        return pod_fail(err, POD_EINVAL,
                        "JAX has no contiguous placement of %s, only of %s; use one of those, or "
                        "placement 'split' or 'folded'",
                        pairing, pairings);

    pod_assignment assignment = pod_jax_assignment(arena, mesh);
    *device_at = pod_assignment_devices(arena, mesh, &assignment, NULL);
    if (mesh->box.on[1] != mesh->box.on[2])
        return POD_OK;
    /* On the slices of whole cubes, y and z trade places. */
    for (int i = 0; i < mesh->device_count; i++) {
        pod_sides at = pod_box_point(mesh->box, (*device_at)[i]);
        (*device_at)[i] = pod_box_index(mesh->box, (pod_sides){{at.on[0], at.on[2], at.on[1], 0}});
    }
    return POD_OK;
}
