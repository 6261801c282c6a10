#include "launcher/values/execute.h"

#include "launcher/values/admission.h"
#include "launcher/values/describe_compute.h"
#include "launcher/values/result_folder.h"
#include "runtime/execute.h"

#include <inttypes.h>

typedef struct buffer_list {
    size_t count;
    pod_buffer *items[];
} buffer_list;

static void release_list(void *resource)
{
    buffer_list *list = resource;
    pod_buffers_release(list->items, list->count);
}

static pod_buffer **new_buffer_list(pod_arena *arena, size_t count)
{
    buffer_list *list =
        pod_arena_resource(arena, sizeof *list + count * sizeof(pod_buffer *), release_list);
    list->count = count;
    return list->items;
}

pod_status pod_check_hbm(const pod_invocation *inv, const pod_profile *profile, pod_error *err)
{
    pod_status status = pod_profile_check_fit(inv->arena, profile, err);
    if (status == POD_OK)
        return POD_OK;
    return pod_fail(err, status, "%s%s", pod_format(inv->arena, "%s", err->message),
                    pod_time_only_proviso(inv));
}

pod_status pod_runner_start(pod_invocation *inv, const pod_profile *profile, int64_t root_bytes,
                            pod_runner *out, pod_error *err)
{
    const pod_executable *executable = profile->executable;
    pod_arena_advise(inv->arena, pod_format(inv->arena, "--time-only needs none for arrays%s",
                                            pod_time_only_proviso(inv)));
    size_t positions = pod_executable_device_count(executable);
    int result_count = pod_executable_result_count(executable);
    *out = (pod_runner){.inv = inv,
                        .profile = profile,
                        .client = {.topology = executable->topology,
                                   .ranks = inv->host->ranks,
                                   .compute = inv->compute},
                        .positions = positions,
                        .arguments = new_buffer_list(
                            inv->arena, pod_executable_argument_count(executable) * positions),
                        .results = new_buffer_list(inv->arena, result_count * positions)};
    if (executable->host_call && !executable->host_answer)
        pod_note(inv, "what the program sends to the host, such as a debug print, is timed and "
                      "then dropped; `python -m podsim` runs a script with its callbacks");
    double own_bytes = pod_execute_bytes(inv->arena, &out->client, executable);
    pod_status status = pod_check_memory(inv, own_bytes, root_bytes, err);
    if (status == POD_OK && inv->compute.backend->has_own_memory)
        inv->compute.backend->reserve((size_t)own_bytes);
    pod_result_folder folder = pod_result_folder_of(inv);
    if (status == POD_OK && pod_is_root(inv))
        status = pod_result_folder_check(&folder, result_count, err);
    return pod_ranks_agree(&inv->host->ranks, status, err);
}

static pod_sharded_array array_in(const pod_runner *runner, pod_buffer **buffers, int index)
{
    return (pod_sharded_array){&runner->client, runner->profile->executable, index,
                               &buffers[index * runner->positions],
                               pod_arena_monitor(runner->inv->arena)};
}

pod_sharded_array pod_runner_argument(const pod_runner *runner, int index)
{
    return array_in(runner, runner->arguments, index);
}

pod_sharded_array pod_runner_result(const pod_runner *runner, int index)
{
    return array_in(runner, runner->results, index);
}

static pod_status audit_links(pod_arena *scratch, const pod_invocation *inv,
                              const pod_profile *profile, int64_t *moved, pod_error *err)
{
    const pod_network *network = inv->topology->network;
    pod_ranks_sum(&inv->host->ranks, moved, network->link_count);
    const int64_t *simulated = pod_executed_link_bytes(scratch, profile);
    double total_bytes = 0;
    int unequal = -1;
    for (int link = 0; link < network->link_count; link++) {
        total_bytes += (double)moved[link];
        unequal = moved[link] != simulated[link] ? link : unequal;
    }
    if (pod_is_root(inv)) {
        pod_json_put_real(pod_json_at(inv->report, "links"), "bytes_moved", total_bytes);
        pod_json_put_bool(pod_json_at(inv->report, "links"), "moved_as_priced", unequal < 0);
    }
    if (unequal >= 0 && profile->timeline.knows_all_traffic)
        return pod_fail(
            err, POD_ECHECK, "%s carried %" PRId64 " bytes, but %" PRId64 " were simulated",
            pod_link_name(inv->arena, network, unequal), moved[unequal], simulated[unequal]);
    return POD_OK;
}

/* A step waits for the slowest device, so the least share counts. */
static void describe_zero_tiles(const pod_invocation *inv, const pod_execute_stats *stats)
{
    double share = -pod_ranks_max(&inv->host->ranks, -stats->zero_tile_share);
    if (share <= 1)
        pod_json_put_real(inv->report, "zero_tile_share", share);
}

static void describe_host(pod_invocation *inv, const pod_execute_stats *stats)
{
    int threads = pod_workers_allowed(inv->compute.threads);
    json_object *host = pod_describe_compute(inv);
    pod_json_put_real(host, "mxu_gflops", stats->mxu_flops_per_s / 1e9);
    pod_json_put_real(host, "execute_s", stats->execute_s);
    pod_json_put_integer(host, "ranks", inv->host->ranks.count);
    pod_json_put_integer(host, "threads", threads);
    if (threads < inv->compute.threads)
        pod_note(inv,
                 "this process's limits left room for %d of its %d threads; results are the same",
                 threads, inv->compute.threads);
    pod_json_put_text(host, "binding", pod_describe_binding(inv, threads));
}

static void warn_of_trips(pod_invocation *inv, const pod_profile *profile,
                          const pod_execute_stats *stats)
{
    double trips = pod_ranks_max(&inv->host->ranks, (double)stats->most_trips);
    if (trips >= 0 && trips != profile->executable->assumed_trips)
        pod_warn(inv,
                 "with these inputs a loop took %.0f trips, but was timed for %d; %s --trips %.0f",
                 trips, profile->executable->assumed_trips,
                 pod_option_given(inv->request, POD_OPT_TRIPS) ? "use" : "add", trips);
}

pod_status pod_runner_execute(pod_runner *runner, int donated_count, pod_error *err)
{
    pod_invocation *inv = runner->inv;
    const pod_executable *executable = runner->profile->executable;
    pod_arena *scratch = pod_arena_child(inv->arena);
    bool *donated = POD_NEW(scratch, bool, pod_executable_argument_count(executable));
    memset(donated, true, donated_count);
    pod_execute_stats stats = {
        .size = sizeof stats,
        .link_bytes = POD_NEW(scratch, int64_t, pod_client_link_count(&runner->client))};
    pod_execute_options options = {.size = sizeof options,
                                   .donated = donated,
                                   .counts_zero_tiles =
                                       pod_option_given(inv->request, POD_OPT_SKIP_ZERO_TILES),
                                   .stats = &stats,
                                   .monitor = pod_arena_monitor(inv->arena)};
    pod_buffers_release(runner->results,
                        pod_executable_result_count(executable) * runner->positions);
    POD_TRY(pod_execute_keeping_workers(&runner->client, executable, runner->arguments, &options,
                                        runner->bounds_rounding, runner->results, err));
    pod_buffers_release(runner->arguments, donated_count * runner->positions);
    runner->rounding_error = pod_ranks_max(&inv->host->ranks, stats.rounding_error);
    describe_host(inv, &stats);
    describe_zero_tiles(inv, &stats);
    warn_of_trips(inv, runner->profile, &stats);
    pod_status status = audit_links(scratch, inv, runner->profile, stats.link_bytes, err);
    pod_arena_destroy(scratch);
    return status;
}
