#include "runtime/execute.h"

#include "base/options.h"
#include "base/workers.h"
#include "chip/cpu/evaluate.h"
#include "compiler/buffer_assignment.h"
#include "runtime/executor/executor.h"
#include "runtime/fingerprint.h"

#include <string.h>

typedef struct execution {
    const pod_client *client;
    const pod_executable *executable;
    pod_buffer *const *arguments;
    const pod_execute_options *options;
    pod_buffer **results;
    size_t positions, result_count;
    bool bounds_rounding;
    pod_execute_stats stats;
    pod_table_entry **lent; /* as the arguments */
} execution;

static const void *load(pod_arena *arena, const void *context)
{
    const execution *x = context;
    pod_compute compute = x->client->compute;
    compute.numerics = x->executable->numerics;
    return pod_load_program(arena, &compute, x->executable->device_graph, x->executable->fusions);
}

/* The first run with a back end and its sums loads the program, which then stays with the
 * executable. */
static const pod_loaded_program *loaded_program(pod_arena *arena, const execution *x)
{
    const pod_compute *compute = &x->client->compute;
    const char *key = (const char *)compute->backend + compute->sums;
    return pod_arena_memo(arena, x->executable->arena, key, load, x);
}

static bool is_donated(const execution *x, int argument)
{
    return x->options->donated ? x->options->donated[argument]
                               : x->executable->arguments[argument].is_donated;
}

static pod_status lend_arguments(const execution *x, pod_claims *claims, pod_executor *executor,
                                 pod_error *err)
{
    for (int i = 0; i < pod_executable_argument_count(x->executable); i++) {
        POD_TRY(pod_require(x->arguments, "the list of arguments", err));
        pod_buffer *const *shards = &x->arguments[i * x->positions];
        pod_shard_claim claim = {"argument", i, &x->executable->arguments[i].shard,
                                 is_donated(x, i)};
        POD_TRY(pod_claim_shards(claims, x->client, x->executable, claim, shards, err));
        for (int position = 0; position < (int)x->positions; position++)
            if (shards[position])
                x->lent[i * x->positions + position] = pod_executor_lend(
                    executor, i, position, shards[position]->array.data, shards[position]->keeper,
                    shards[position]->keeper->shares > 1);
    }
    return POD_OK;
}

/* The run may have memory only if all the buffers that share it are donated. */
static void donate(pod_executor *executor, pod_buffer *buffer, pod_table_entry *entry)
{
    pod_buffer *keeper = entry->owner;
    if (keeper && entry->tally > 0 && pod_buffer_end_shares(keeper, entry->tally)) {
        pod_executor_adopt(executor, entry);
        pod_arena_release(keeper->arena);
    }
    entry->tally = 0;
    if (!entry->owner)
        buffer->keeper = NULL;
}

static void donate_arguments(const execution *x, pod_claims *claims, pod_executor *executor)
{
    size_t count = pod_executable_argument_count(x->executable) * x->positions;
    for (size_t i = 0; i < count; i++)
        if (x->lent[i] && is_donated(x, (int)(i / x->positions)))
            x->lent[i]->tally++;
    for (size_t i = 0; i < count; i++)
        if (x->lent[i] && is_donated(x, (int)(i / x->positions)))
            donate(executor, x->arguments[i], x->lent[i]);
    pod_claims_delete_donated(claims);
}

static pod_buffer *take_result(pod_arena *arena, const pod_client *client, int device,
                               const pod_type *type, pod_table_entry *entry)
{
    if (entry->owner)
        return pod_buffer_share(arena, client, device, type, entry->owner);
    return entry->owner = pod_buffer_wrap(arena, client, device, (pod_tensor){*type, entry->data});
}

static void take_results(pod_arena *arena, const execution *x, pod_executor *executor)
{
    for (int position = 0; position < (int)x->positions; position++) {
        int device = pod_executable_device(x->executable, position);
        if (!pod_client_hosts(x->client, device))
            continue;
        for (int i = 0; i < pod_executable_result_count(x->executable); i++)
            x->results[i * x->positions + position] =
                take_result(arena, x->client, device, &x->executable->results[i].shard,
                            pod_executor_result(executor, i, position));
    }
}

static pod_status check_host(const execution *x, pod_error *err)
{
    const pod_host_callbacks *host = x->options->host;
    if (host && (!host->send || !host->receive))
        return pod_fail(err, POD_EINVAL, "the host's callbacks need both .send and .receive");
    if (host || !x->executable->host_answer)
        return POD_OK;
    const char *location = x->executable->host_answer->location;
    return pod_fail(err, POD_EINVAL,
                    "%s: the program needs the answer of a callback on the host; run its script "
                    "with `python -m podsim`, or only time it",
                    location ? location : "recv");
}

static pod_status execute(pod_epoch *epoch, void *context, pod_error *err)
{
    execution *x = context;
    pod_arena *arena = epoch->arena;
    POD_TRY(pod_client_check(x->client, x->executable, err));
    if (x->options->stats && x->options->stats->size < offsetof(pod_execute_stats, moved_bytes))
        return pod_fail(err, POD_EINVAL,
                        "the statistics have a size of %zu; set .size = sizeof stats",
                        x->options->stats->size);
    POD_TRY(check_host(x, err));
    if (x->options->counts_zero_tiles && x->client->compute.backend->has_own_memory)
        return pod_fail(err, POD_EINVAL,
                        "only the cpu back end counts the tiles of weights that are zero; use "
                        "that, or only time the program");
    const pod_loaded_program *program = loaded_program(arena, x);
    if (program->bodiless_kernel)
        return pod_refuse_kernel_values(program->bodiless_kernel, err);
    pod_compute compute = x->client->compute;
    compute.numerics = x->executable->numerics;
    pod_executor *executor = pod_executor_create(epoch, &compute, program, x->executable);
    pod_executor_connect_host(executor, x->options->host);
    if (x->options->counts_zero_tiles)
        pod_executor_count_zero_tiles(executor);
    if (x->options->stats)
        pod_executor_measure_mxu(executor);
    if (x->options->stats && x->bounds_rounding)
        pod_executor_bound_rounding(executor);
    size_t argument_count = pod_executable_argument_count(x->executable) * x->positions;
    pod_claims *claims = pod_claims_make(arena, argument_count);
    x->lent = POD_NEW(arena, pod_table_entry *, argument_count);
    POD_TRY(lend_arguments(x, claims, executor, err));

    /* No rank gives up a buffer until all have accepted theirs. */
    pod_epoch_meet_on(epoch, pod_executable_fingerprint(arena, x->client, x->executable),
                      "executables (programs, devices, algorithms or numerics)");
    donate_arguments(x, claims, executor);
    double start_s = pod_wall_clock_s();
    POD_TRY(pod_executor_run(executor, NULL, err));
    x->stats.execute_s = pod_wall_clock_s() - start_s;
    take_results(arena, x, executor);
    if (x->options->stats) {
        x->stats.size = x->options->stats->size;
        x->stats.link_bytes = x->options->stats->link_bytes;
        pod_executor_stats(executor, &x->stats);
    }
    return POD_OK;
}

static bool lists_overlap(const execution *x)
{
    size_t array_bytes = x->positions * sizeof(pod_buffer *);
    uintptr_t arguments = (uintptr_t)x->arguments, results = (uintptr_t)x->results;
    uintptr_t arguments_end =
        arguments + pod_executable_argument_count(x->executable) * array_bytes;
    uintptr_t results_end = results + pod_executable_result_count(x->executable) * array_bytes;
    return arguments < arguments_end && results < results_end && arguments < results_end &&
           results < arguments_end;
}

/* Clears the list of results, unless the handles of arguments would be lost with it. */
static pod_status clear_results(execution *x, pod_error *err)
{
    POD_TRY(pod_require(x->executable, "the executable", err));
    x->positions = pod_executable_device_count(x->executable);
    x->result_count = pod_executable_result_count(x->executable) * x->positions;
    if (lists_overlap(x))
        return pod_fail(err, POD_EINVAL,
                        "the lists of arguments and results overlap; give the results a list of "
                        "their own, so that the arguments can still be released");
    for (size_t i = 0; i < x->result_count; i++) {
        POD_TRY(pod_require(x->results, "the list of results", err));
        x->results[i] = NULL;
    }
    return POD_OK;
}

pod_status pod_execute_keeping_workers(const pod_client *client, const pod_executable *executable,
                                       pod_buffer *const *arguments,
                                       const pod_execute_options *options, bool bounds_rounding,
                                       pod_buffer **out_results, pod_error *err)
{
    pod_execute_options own;
    execution x = {client,
                   executable,
                   arguments,
                   &own,
                   .results = out_results,
                   .bounds_rounding = bounds_rounding};
    pod_status status = clear_results(&x, err);
    POD_TRY(pod_require(client, "the client", err));
    if (status == POD_OK)
        status = pod_copy_options(&own, sizeof own, options, err);
    if (status != POD_OK)
        return pod_refuse_epoch(&client->ranks, status, err);
    status = pod_run_epoch(&client->ranks, own.monitor, execute, &x, err);
    if (status != POD_OK)
        pod_buffers_release(out_results, x.result_count);
    else if (own.stats) /* The caller's version may have fewer fields, or more. */
        memcpy(own.stats, &x.stats, x.stats.size < sizeof x.stats ? x.stats.size : sizeof x.stats);
    return status;
}

/* The library leaves no threads behind in a user's program. */
pod_status pod_execute(const pod_client *client, const pod_executable *executable,
                       pod_buffer *const *arguments, const pod_execute_options *options,
                       pod_buffer **out_results, pod_error *err)
{
    pod_status status =
        pod_execute_keeping_workers(client, executable, arguments, options, true, out_results, err);
    pod_workers_stop();
    return status;
}

static const void *find_peak_bytes(pod_arena *arena, const void *context)
{
    const pod_executable *executable = context;
    pod_arena *scratch = pod_arena_child(arena);
    int64_t bytes = pod_assign_buffers(scratch, &executable->topology->hardware.chip,
                                       executable->device_graph, executable->fusions, POD_ON_HOST)
                        .peak_bytes;
    pod_arena_destroy(scratch);
    return pod_arena_copy(arena, &bytes, 1, sizeof bytes);
}

double pod_execute_bytes(pod_arena *arena, const pod_client *client,
                         const pod_executable *executable)
{
    static const char key;
    const int64_t *peak_bytes =
        pod_arena_memo(arena, executable->arena, &key, find_peak_bytes, executable);
    int devices = 0;
    for (int position = 0; position < pod_executable_device_count(executable); position++)
        devices += pod_client_hosts(client, pod_executable_device(executable, position));
    const pod_loaded_program *program =
        loaded_program(arena, &(execution){.client = client, .executable = executable});
    int threads = client->compute.backend->has_own_memory ? 1 : client->compute.threads;
    return (double)*peak_bytes * devices +
           (double)program->scratch_bytes * (double)pod_min(devices, threads);
}
