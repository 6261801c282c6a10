/* The collectives, and the traffic that they put on the links. */
#include "report/json/describe.h"

#include "simulator/bottleneck.h"

static void describe_collective(pod_arena *arena, const pod_mesh *mesh,
                                const pod_collective_instance *instance,
                                const pod_collective_info *info, json_object *entry)
{
    const pod_collective_op *op = instance->op->collective;
    const pod_selection *selection = instance->selection;
    pod_json_put_text(entry, "op", info->op);
    pod_json_put_integer(entry, "bytes", info->bytes);
    pod_json_put_integer(entry, "group_size", info->group_size);
    pod_json_put_integer(entry, "count", info->count);
    pod_json_put_real(entry, "time_s", info->time_s);
    pod_json_put_real(entry, "alone_s", info->alone_s);
    pod_json_put_real(entry, "exposed_s", info->exposed_s);
    pod_json_put_text(entry, "over", pod_axes_format(arena, mesh, &op->axes));
    pod_json_put_text(entry, "algorithm", selection->schedule->algorithm);
    pod_json_put_text(entry, "routes", pod_routes_name(selection->schedule));
    pod_json_put_integer(entry, "chunks", selection->schedule->chunks);
    pod_json_put_text(entry, "bound", pod_is_bandwidth_bound(instance) ? "bandwidth" : "latency");
    json_object *shortcuts = pod_json_put_array(entry, "shortcuts");
    for (int i = 0; i < POD_SHORTCUT_COUNT; i++)
        if (selection->timing.shortcuts >> i & 1)
            pod_json_put_text(shortcuts, NULL, pod_shortcut_names[i]);
    pod_json_put_texts(entry, "untried", &selection->untried);
    pod_json_put_text(entry, "location", instance->op->location);
    pod_json_put_text(entry, "reason", op->reason);
}

void pod_describe_collectives(pod_arena *arena, const pod_profile *profile, json_object *report)
{
    const pod_executable *executable = profile->executable;
    json_object *entries = pod_json_put_array(report, "collectives");
    const pod_network *network = pod_network_of(executable);
    pod_arena *scratch = pod_arena_child(arena);
    pod_bounder *bounder = pod_bounder_create(scratch, network, !pod_is_healthy_torus(network));
    pod_bound **bounds = POD_NEW(scratch, pod_bound *, executable->collectives.traffic_count);
    for (int i = 0; i < executable->collectives.all.count; i++) {
        const pod_collective_instance *instance = executable->collectives.all.items[i];
        json_object *entry = pod_json_put_object(entries, NULL);
        describe_collective(arena, executable->graph->mesh, instance, &profile->collectives[i],
                            entry);
        pod_bound **bound = &bounds[instance->traffic_index];
        if (!*bound) {
            *bound = POD_NEW(scratch, pod_bound, 1);
            **bound = pod_lower_bound(bounder, &instance->selection->schedule->collective);
        }
        pod_describe_lower_bound(scratch, network, *bound, entry);
    }
    pod_arena_destroy(scratch);
}

void pod_describe_links(pod_arena *arena, const pod_profile *profile, json_object *report)
{
    pod_link_traffic traffic = pod_sum_link_traffic(arena, profile);
    json_object *links = pod_json_put_object(report, "links");
    pod_json_put_real(links, "bytes_priced", traffic.bytes);
    json_object *axes = pod_json_put_object(links, "bytes_by_axis");
    for (int axis = 0; axis < POD_AXIS_COUNT; axis++)
        if (traffic.bytes_by_axis[axis] > 0)
            pod_json_put_real(axes, pod_axis_names[axis], traffic.bytes_by_axis[axis]);
    if (traffic.bytes == 0)
        return;
    json_object *busiest = pod_json_put_object(links, "busiest");
    pod_json_put_text(
        busiest, "name",
        pod_link_name(arena, pod_network_of(profile->executable), traffic.busiest_link));
    pod_json_put_integer(busiest, "bytes", traffic.busiest_bytes);
    pod_json_put_real(busiest, "utilisation", traffic.busiest_utilisation);
}
