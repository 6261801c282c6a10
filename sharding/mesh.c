#include "sharding/mesh.h"

#include "base/units.h"
#include "ici/network.h"
#include "sharding/specs.h"

#include <ctype.h>
#include <math.h>

pod_mesh *pod_mesh_physical(pod_arena *arena, const pod_hardware *hardware)
{
    static const pod_axis order[] = {POD_AXIS_SLICE, POD_AXIS_X, POD_AXIS_Y, POD_AXIS_Z,
                                     POD_AXIS_CORE};
    pod_mesh *mesh = POD_NEW(arena, pod_mesh, 1);
    mesh->device_count = 1;
    for (int i = 0; i < POD_COUNT(order); i++) {
        if (order[i] == POD_AXIS_Z && hardware->slice.axes < 3)
            continue;
        mesh->device_count *= mesh->sizes[mesh->names.count] = pod_axis_length(hardware, order[i]);
        POD_PUSH(arena, &mesh->names, pod_axis_names[order[i]]);
    }
    mesh->device_at = POD_NEW(arena, int, mesh->device_count);
    for (int position = 0; position < mesh->device_count; position++)
        mesh->device_at[position] = position;
    return mesh;
}

static bool is_name(const char *text)
{
    const char *at = text;
    while (isalnum((unsigned char)*at) || *at == '_')
        at++;
    return isalpha((unsigned char)*text) && !*at;
}

/* axis = name "=" size */
static pod_status parse_axis(pod_arena *arena, const char *text, pod_mesh *mesh, pod_error *err)
{
    pod_strings sides = pod_split(arena, text, '=');
    int64_t size;
    if (sides.count != 2 || !is_name(sides.items[0]))
        return pod_fail(err, POD_EINVAL, "'%s' is not an axis; write the mesh as data=4,model=-1",
                        text);
    if (pod_parse_integer(sides.items[1], -1, INT32_MAX, &size, err) || size == 0)
        return pod_fail(err, POD_EINVAL, "the size of '%s' must be a count, or -1 for the rest",
                        sides.items[0]);
    if (pod_strings_find(&mesh->names, sides.items[0]) >= 0)
        return pod_fail(err, POD_EINVAL, "axis '%s' is named twice", sides.items[0]);
    if (mesh->names.count == POD_MAX_MESH_AXES)
        return pod_fail(err, POD_EINVAL, "a mesh has at most %d axes", POD_MAX_MESH_AXES);
    mesh->sizes[mesh->names.count] = (int)size;
    POD_PUSH(arena, &mesh->names, sides.items[0]);
    return POD_OK;
}

/* A mesh that fills the pod: each axis keeps what it can, and the `free` one takes the rest. */
static char *nearest_mesh(pod_arena *arena, const pod_mesh *mesh, int free)
{
    int sizes[POD_MAX_MESH_AXES] = {0}, rest = mesh->device_count;
    for (int axis = mesh->names.count - 1; axis >= 0; axis--) {
        sizes[axis] = axis == free ? 1 : (int)pod_min(mesh->sizes[axis], rest);
        while (rest % sizes[axis])
            sizes[axis]--;
        rest /= sizes[axis];
    }
    pod_strings axes = {0};
    for (int axis = 0; axis < mesh->names.count; axis++)
        POD_PUSH(
            arena, &axes,
            pod_format(arena, "%s=%d", mesh->names.items[axis], axis == free ? rest : sizes[axis]));
    return pod_join(arena, &axes, ",");
}

pod_status pod_mesh_parse(pod_arena *arena, const char *text, int device_count, pod_mesh **out,
                          pod_error *err)
{
    pod_mesh *mesh = *out = POD_NEW(arena, pod_mesh, 1);
    mesh->device_count = device_count;
    pod_strings axes = pod_split(arena, text, ',');
    int free = -1;
    double product = 1;
    for (int axis = 0; axis < axes.count; axis++) {
        POD_TRY(parse_axis(arena, axes.items[axis], mesh, err));
        if (mesh->sizes[axis] > 0)
            product *= mesh->sizes[axis];
        else if (free >= 0)
            return pod_fail(err, POD_EINVAL, "only one axis can be -1");
        else
            free = axis;
    }
    if (free < 0 ? product != device_count : fmod(device_count, product) != 0)
        return pod_fail(err, POD_EINVAL,
                        "the sizes multiply to %.0f, which %s the pod's %d devices; %s would fit",
                        product, free < 0 ? "is not" : "does not divide", device_count,
                        nearest_mesh(arena, mesh, free < 0 ? 0 : free));
    if (free >= 0)
        mesh->sizes[free] = (int)(device_count / product);
    return POD_OK;
}

pod_status pod_mesh_take_axis(pod_arena *arena, const pod_mesh *mesh, const char *name,
                              pod_axes *axes, unsigned *used, pod_error *err)
{
    int axis = pod_strings_find(&mesh->names, name);
    if (axis < 0 && pod_choose(arena, "mesh axis", name, &mesh->names, &axis, err))
        return POD_EINVAL;
    if (*used >> axis & 1)
        return pod_fail(err, POD_EINVAL, "mesh axis '%s' is used twice; it can serve only once",
                        name);
    *used |= 1U << axis;
    pod_axes_add(axes, axis);
    return POD_OK;
}

pod_groups pod_mesh_groups(pod_arena *arena, const pod_mesh *mesh, const pod_axes *axes)
{
    pod_axes order = pod_axes_of_mask(~pod_axes_mask(axes) & pod_all_axes_mask(mesh));
    pod_axes_append(&order, axes);
    int *members = POD_NEW(arena, int, mesh->device_count), size = pod_axes_size(mesh, axes);
    for (int position = 0; position < mesh->device_count; position++)
        members[pod_axes_index(mesh, &order, position)] = position;
    return (pod_groups){mesh->device_count / size, size, members};
}

pod_groups pod_mesh_devices(pod_arena *arena, const pod_mesh *mesh, const pod_groups *positions)
{
    int count = positions->count * positions->size, *devices = POD_NEW(arena, int, count);
    for (int i = 0; i < count; i++)
        devices[i] = mesh->device_at[positions->members[i]];
    return (pod_groups){positions->count, positions->size, devices};
}
