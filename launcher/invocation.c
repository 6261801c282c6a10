/* What the commands share. dispatch.c sets an invocation up, and calls its command. */
#include "launcher/invocation.h"

#include "launcher/pod_files.h"
#include "sharding/mesh.h"
#include "sharding/placement/placement.h"

#include <strings.h>

pod_status pod_from_root(const pod_invocation *inv, pod_status status, void *data, size_t bytes,
                         pod_error *err)
{
    POD_TRY(pod_ranks_agree(&inv->host->ranks, status, err));
    if (bytes > 0)
        pod_ranks_share(&inv->host->ranks, data, bytes);
    return POD_OK;
}

const char *pod_text_from_root(const pod_invocation *inv, const char *text)
{
    if (inv->host->ranks.count == 1)
        return text;
    size_t bytes = pod_is_root(inv) ? strlen(text) + 1 : 0;
    pod_ranks_share(&inv->host->ranks, &bytes, sizeof bytes);
    char *copy = pod_is_root(inv) ? pod_arena_copy(inv->arena, text, bytes, 1)
                                  : POD_NEW(inv->arena, char, bytes);
    pod_ranks_share(&inv->host->ranks, copy, bytes);
    return copy;
}

const char *pod_describe_binding(const pod_invocation *inv, int threads)
{
    const char *where = inv->host->where_bound;
    return where
               ? pod_format(inv->arena, "%d thread%s, %s", threads, threads == 1 ? "" : "s", where)
               : NULL;
}

void pod_warn_if_idle(pod_invocation *inv, pod_option option, const char *reason)
{
    if (pod_option_given(inv->request, option))
        pod_warn(inv, "%s, so %s changes nothing", reason, pod_options[option].name);
}

void pod_move_to_whole_pod(const pod_invocation *inv, pod_experiment *experiment)
{
    if (!inv->tenancy)
        return;
    int *devices = POD_NEW(inv->arena, int, experiment->compile.device_count);
    for (int at = 0; at < experiment->compile.device_count; at++)
        devices[at] = inv->tenancy->devices[experiment->compile.devices[at]];
    experiment->topology = inv->tenancy->whole;
    experiment->compile.devices = devices;
}

pod_status pod_read_mesh(pod_invocation *inv, pod_mesh **out, pod_error *err)
{
    const char *text = pod_option_value(inv->request, POD_OPT_MESH);
    if (text)
        return pod_blame_option(
            POD_OPT_MESH,
            pod_mesh_parse(inv->arena, text, inv->topology->network->device_count, out, err), err);
    if (pod_option_given(inv->request, POD_OPT_PLACEMENT))
        return pod_fail(
            err, POD_EINVAL,
            "--placement places a logical mesh; name one, as in --mesh data=4,model=-1");
    *out = pod_mesh_physical(inv->arena, &inv->topology->hardware);
    return POD_OK;
}

bool pod_wants_best_placement(const pod_invocation *inv)
{
    const char *method = pod_option_value(inv->request, POD_OPT_PLACEMENT);
    return method && strcasecmp(method, "best") == 0;
}

pod_status pod_place_as_asked(pod_invocation *inv, pod_mesh *mesh, pod_error *err)
{
    inv->mesh = mesh;
    if (mesh->device_at)
        return POD_OK;
    pod_arena *arena = inv->arena;
    const char *method = pod_option_value(inv->request, POD_OPT_PLACEMENT);
    pod_status status = POD_OK;
    if (!pod_is_root(inv))
        mesh->device_at = POD_NEW(arena, int, mesh->device_count);
    else if (pod_wants_best_placement(inv)) /* its notes would be of a placement that may lose */
        status =
            pod_mesh_place(arena, &inv->topology->hardware, NULL, mesh, &(pod_strings){0}, err);
    else
        status = pod_place_by_method_or_file(arena, &inv->topology->hardware, method, mesh,
                                             &inv->notes, err);
    return pod_from_root(inv, status, mesh->device_at, mesh->device_count * sizeof(int), err);
}

pod_status pod_read_dtype(const pod_invocation *inv, pod_option option, pod_dtype *out,
                          pod_error *err)
{
    const char *name = pod_option_value(inv->request, option);
    return name ? pod_blame_option(option, pod_dtype_parse(inv->arena, name, out, err), err)
                : POD_OK;
}

pod_status pod_expect_operands(const pod_request *request, int least, int most, const char *example,
                               pod_error *err)
{
    const char *command = pod_command_names[request->command];
    if (request->operands.count < least)
        return pod_fail(err, POD_EINVAL, "%s needs something to run, as in: podsim %s %s", command,
                        command, example);
    if (request->operands.count > most)
        return pod_fail(err, POD_EINVAL, "unexpected argument '%.200s'; write it as: podsim %s %s",
                        request->operands.items[most], command, example);
    return POD_OK;
}
