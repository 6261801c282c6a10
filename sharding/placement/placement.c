#include "sharding/placement/parts.h"

typedef enum method_id { JAX, SPLIT, CONTIGUOUS, FOLDED, DEFAULT } method_id;

pod_strings pod_placement_methods(pod_arena *arena)
{
    return pod_split(arena, "jax,split,contiguous,folded", ',');
}

static pod_status choose_method(pod_arena *arena, const char *name, int *out, pod_error *err)
{
    *out = DEFAULT;
    if (!name)
        return POD_OK;
    if (pod_looks_like_path(name))
        return pod_fail(err, POD_EINVAL,
                        "placement '%.200s' looks like a path, but the library opens no files; "
                        "name a method, or give the device at each position as `devices`",
                        name);
    pod_strings methods = pod_placement_methods(arena);
    return pod_choose(arena, "placement", name, &methods, out, err);
}

pod_status pod_check_mesh_size(const pod_hardware *hardware, const pod_mesh *mesh, pod_error *err)
{
    int devices = hardware->slice.count * pod_box_volume(pod_device_box(hardware));
    if (mesh->device_count != devices)
        return pod_fail(err, POD_EINVAL,
                        "the mesh has %d devices and the pod has %d; make the sizes of the mesh's "
                        "axes multiply to %d",
                        mesh->device_count, devices, devices);
    return POD_OK;
}

/* On such a pod JAX, too, lays its meshes in the graph's own order. */
static pod_status place_on_levels(pod_arena *arena, const pod_slice_mesh *mesh, method_id how,
                                  int **device_at, pod_error *err)
{
    if (how == CONTIGUOUS || how == FOLDED)
        return pod_fail(err, POD_EINVAL,
                        "placement '%s' follows the axes of a torus, and the network is %s; leave "
                        "it out, or use best or a file",
                        pod_placement_methods(arena).items[how],
                        mesh->hardware->ici.network.wiring->description);
    *device_at = pod_place_in_line(arena, mesh, NULL).device_at;
    return POD_OK;
}

static pod_status place_slice(pod_arena *arena, const pod_slice_mesh *mesh, method_id how,
                              int **device_at, pod_strings *notes, pod_error *err)
{
    if (pod_has_levels(mesh->hardware))
        return place_on_levels(arena, mesh, how, device_at, err);
    if (how == CONTIGUOUS)
        return pod_place_contiguous(arena, mesh, device_at, err);
    if (how == FOLDED) {
        *device_at = pod_place_folded(arena, mesh, notes).device_at;
        return POD_OK;
    }
    int split_axis;
    pod_placement placement = pod_place_jax(arena, mesh, &split_axis);
    *device_at = placement.device_at;
    if (split_axis < 0 || how == SPLIT)
        return POD_OK;
    const char *name = mesh->whole->names.items[split_axis];
    if (how == JAX)
        return pod_fail(err, POD_EINVAL,
                        "JAX cannot place mesh axis '%s': no whole physical axes that the later "
                        "mesh axes leave free multiply to %d; change the mesh, or use placement "
                        "'split' or 'folded'",
                        name, mesh->sizes[split_axis]);
    POD_PUSH(arena, notes,
             pod_format(arena,
                        "mesh axis '%s' finds no whole physical axes, so JAX would need "
                        "allow_split_physical_axes: %s",
                        name, placement.description));
    return POD_OK;
}

pod_status pod_mesh_place(pod_arena *arena, const pod_hardware *hardware, const char *method,
                          pod_mesh *mesh, pod_strings *notes, pod_error *err)
{
    int how;
    POD_TRY(choose_method(arena, method, &how, err));
    POD_TRY(pod_check_mesh_size(hardware, mesh, err));
    pod_slice_mesh part = pod_slice_mesh_of(hardware, mesh);
    int *device_at;
    POD_TRY(place_slice(arena, &part, (method_id)how, &device_at, notes, err));
    mesh->device_at = pod_repeat_over_slices(arena, &part, device_at);
    return POD_OK;
}
