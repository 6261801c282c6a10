/* How a mesh lies on the pod. */
#include "report/json/describe.h"

#include "collectives/grid.h"
#include "ici/route.h"
#include "sharding/mesh.h"
#include "sharding/placement/placement.h"

/* "a ring of 4 on x, a line of 2 on y", or on a graph with levels "4 leaves, 8 chips" */
static char *shape_on_pod(pod_arena *arena, const pod_network *network, const pod_grid *grid)
{
    pod_strings parts = {0};
    for (const pod_grid_dim *dim = grid->dims; dim < grid->dims + grid->dim_count; dim++) {
        const char *form = dim->is_closed ? "ring" : "line";
        if (pod_has_levels(network->hardware) && pod_is_ici_dim(dim)) {
            POD_PUSH(arena, &parts,
                     dim->axis == POD_AXIS_COUNT
                         ? pod_format(arena, "%d scattered devices", dim->length)
                         : pod_format(arena, "%d %s", dim->length,
                                      network->wiring->locality.nouns[dim->axis]));
            continue;
        }
        POD_PUSH(arena, &parts,
                 dim->axis == POD_AXIS_SLICE ? pod_format(arena, "%d slices", dim->length)
                 : dim->axis == POD_AXIS_CORE
                     ? pod_format(arena, "%d devices of a chip", dim->length)
                 : dim->axis == POD_AXIS_COUNT
                     ? pod_format(arena, "a winding %s of %d", form, dim->length)
                     : pod_format(arena, "a %s of %d on %s", form, dim->length,
                                  pod_axis_names[dim->axis]));
    }
    return pod_join(arena, &parts, ", ");
}

/* Marks the links between neighbours along each dimension of the grid. Gives the longest way. */
static int mark_links(pod_router *router, const pod_grid *grid, unsigned bit, unsigned *users)
{
    int most_hops = 0;
    for (int cell = 0; cell < grid->cell_count; cell++) {
        for (int d = 0; d < grid->dim_count; d++) {
            const pod_grid_dim *dim = &grid->dims[d];
            int own = pod_grid_position(grid, cell, d);
            for (int next = own - 1; next <= own + 1; next += 2) {
                if (!dim->is_closed && next != pod_wrap(next, dim->length))
                    continue;
                int other = cell + (pod_wrap(next, dim->length) - own) * dim->stride;
                pod_route(router, grid->device_at[cell], grid->device_at[other], POD_MIB);
                for (int i = 0; i < router->links.count; i++)
                    users[router->links.items[i]] |= bit;
                if (pod_is_ici_dim(dim))
                    most_hops = (int)pod_max(most_hops, router->paths.items[0].count);
            }
        }
    }
    return most_hops;
}

static void describe_links_of_axis(const pod_network *network, const pod_mesh *mesh, int axis,
                                   const unsigned *users, json_object *entry)
{
    int counts[POD_AXIS_COUNT] = {0};
    unsigned sharers = 0;
    for (int link = 0; link < network->link_count; link++) {
        if (users[link] >> axis & 1) {
            counts[pod_link_axis(network, link)]++;
            sharers |= users[link] & ~(1U << axis);
        }
    }
    json_object *links = pod_json_put_object(entry, "links");
    for (int physical = 0; physical < POD_AXIS_COUNT; physical++)
        if (counts[physical])
            pod_json_put_integer(links, pod_axis_names[physical], counts[physical]);
    json_object *shares = pod_json_put_array(entry, "shares_links_with");
    for (int other = 0; other < mesh->names.count; other++)
        if (sharers >> other & 1)
            pod_json_put_text(shares, NULL, mesh->names.items[other]);
}

void pod_describe_mesh(pod_arena *arena, const pod_network *network, const pod_mesh *mesh,
                       json_object *report)
{
    pod_arena *scratch = pod_arena_child(arena);
    pod_router router = pod_router_make(scratch, network);
    unsigned *users = POD_NEW(scratch, unsigned, network->link_count);
    json_object *axes = pod_json_put_array(report, "mesh"), *entries[POD_MAX_MESH_AXES] = {0};
    for (int axis = 0; axis < mesh->names.count; axis++) {
        if (mesh->sizes[axis] == 1)
            continue;
        pod_axes along = pod_axes_of_mask(1U << axis);
        pod_groups positions = pod_mesh_groups(scratch, mesh, &along);
        pod_groups groups = pod_mesh_devices(scratch, mesh, &positions);
        const pod_grid *grid = pod_grid_along_axes(scratch, network, &groups);
        json_object *entry = entries[axis] = pod_json_put_object(axes, NULL);
        pod_json_put_text(entry, "name", mesh->names.items[axis]);
        pod_json_put_integer(entry, "size", mesh->sizes[axis]);
        pod_json_put_text(entry, "lies_as", shape_on_pod(scratch, network, grid));
        pod_json_put_integer(entry, "neighbour_hops", mark_links(&router, grid, 1U << axis, users));
    }
    for (int axis = 0; axis < mesh->names.count; axis++)
        if (entries[axis])
            describe_links_of_axis(network, mesh, axis, users, entries[axis]);
    pod_arena_destroy(scratch);
}

/* The device at each position, as a placement file lists them. */
void pod_describe_placement(pod_arena *arena, const pod_hardware *hardware, const pod_mesh *mesh,
                            json_object *report)
{
    json_object *devices = pod_json_put_array(report, "placement");
    for (int position = 0; position < mesh->device_count; position++)
        pod_json_put_text(devices, NULL,
                          pod_device_name(arena, hardware, mesh->device_at[position]));
}
