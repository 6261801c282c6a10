/* A whole run with values, or several in a row that carry state. */
#include "launcher/values/values.h"

#include "launcher/values/admission.h"
#include "launcher/values/execute.h"
#include "launcher/values/verify.h"

/* On one device an array is its own shard, so the host need not hold it twice. */
static pod_tensor hand_over(pod_arena *arena, const void *context, int position)
{
    (void)position;
    pod_tensor *whole = *(pod_tensor *const *)context, shard = *whole;
    pod_bulk_move(arena, shard.data);
    whole->data = NULL;
    return shard;
}

/* Sends an argument from the root rank, which frees its own array unless it `keeps` that. */
static pod_status send_argument(const pod_runner *runner, int index, bool keeps, pod_tensor *whole,
                                pod_error *err)
{
    pod_sharded_array argument = pod_runner_argument(runner, index);
    if (runner->positions == 1 && !keeps)
        return pod_infeed(argument, hand_over, &whole, err);
    POD_TRY(pod_infeed_whole(argument, whole, err));
    if (!keeps)
        pod_tensor_free(whole);
    return POD_OK;
}

/* Brings a result to the root rank, in place of the one that `whole` holds. */
static pod_status fetch_result(const pod_runner *runner, int index, bool releases,
                               pod_tensor *whole, pod_whole_run *run, pod_error *err)
{
    pod_sharded_array result = pod_runner_result(runner, index);
    pod_tensor_free(whole);
    if (releases && runner->positions == 1 && runner->client.ranks.count == 1) {
        *whole = pod_buffer_unwrap(runner->inv->arena, result.shards);
        return POD_OK;
    }
    if (pod_is_root(runner->inv))
        *whole = pod_tensor_alloc(runner->inv->arena,
                                  &runner->profile->executable->results[index].whole);
    return pod_outfeed_whole(result, releases, whole, &run->unequal_copies, err);
}

/* Result `index` + 1 becomes argument `index` of the next run. It stays on its ranks, unless it is
 * sharded in another way. If `shows`, the root rank gets a copy of it as its input. */
static pod_status carry_state(const pod_runner *runner, int index, bool shows, pod_whole_run *run,
                              pod_error *err)
{
    const pod_block *block = runner->profile->executable->device_graph->main;
    bool stays =
        pod_spec_equal(block->arguments.items[index]->spec, block->results.items[index + 1]->spec);
    pod_sharded_array argument = pod_runner_argument(runner, index);
    if (shows || !stays)
        POD_TRY(fetch_result(runner, index + 1, !stays, &run->inputs[index], run, err));
    if (!stays)
        return send_argument(runner, index, shows, &run->inputs[index], err);
    pod_buffer **shards = pod_runner_result(runner, index + 1).shards;
    for (size_t position = 0; position < runner->positions; position++) {
        argument.shards[position] = shards[position];
        shards[position] = NULL;
    }
    return POD_OK;
}

static pod_status run_all(pod_runner *runner, const pod_feed *feed, pod_whole_run *run,
                          pod_error *err)
{
    const pod_executable *executable = runner->profile->executable;
    int argument_count = pod_executable_argument_count(executable);
    bool verifies = pod_option_given(runner->inv->request, POD_OPT_VERIFY);
    for (int i = 0; i < argument_count; i++)
        POD_TRY(send_argument(runner, i, verifies, &run->inputs[i], err));
    for (int runs_left = feed->runs - 1; runs_left >= 0; runs_left--) {
        POD_TRY(pod_runner_execute(runner, runs_left ? feed->state_count : argument_count, err));
        for (int i = 0; i < (runs_left ? 1 : pod_executable_result_count(executable)); i++)
            POD_TRY(fetch_result(runner, i, true, &run->outputs[i], run, err));
        if (pod_is_root(runner->inv) && feed->see)
            feed->see(feed->context, run->outputs);
        for (int i = 0; runs_left && i < feed->state_count; i++)
            POD_TRY(carry_state(runner, i, verifies && runs_left == 1, run, err));
    }
    run->rounding_error = runner->rounding_error;
    return POD_OK;
}

/* What the root rank does with the last run. */
static pod_status conclude(pod_invocation *inv, const pod_graph *graph, const pod_profile *profile,
                           const pod_feed *feed, pod_whole_run *run, pod_error *err)
{
    const pod_block *block = graph->main;
    bool verifies = pod_option_given(inv->request, POD_OPT_VERIFY);
    if (feed->returns_inputs && !verifies) /* --out may replace their files. */
        POD_TRY(pod_read_inputs(inv, &block->arguments, feed, run->inputs, err));
    POD_TRY(pod_deliver_outputs(inv, run, block->results.count, err));
    if (verifies)
        POD_TRY(pod_verify_sharding(inv, graph, profile, run->inputs, feed->slacks, err));
    if (run->unequal_copies > 0 && !feed->may_have_unequal_copies)
        return pod_fail(err, POD_ECHECK,
                        "%d devices hold copies of a result that differ from the first",
                        run->unequal_copies);
    return POD_OK;
}

pod_status pod_values_run(pod_invocation *inv, const pod_graph *graph, const pod_profile *profile,
                          const pod_feed *feed, pod_whole_run *out, pod_error *err)
{
    const pod_block *block = graph->main;
    const pod_ranks *ranks = &inv->host->ranks;
    bool is_root = pod_is_root(inv);
    *out = (pod_whole_run){.inputs = POD_NEW(inv->arena, pod_tensor, block->arguments.count),
                           .outputs = POD_NEW(inv->arena, pod_tensor, block->results.count)};
    if (!feed->may_exceed_hbm)
        POD_TRY(pod_check_hbm(inv, profile, err));
    pod_runner runner;
    int64_t root_bytes = pod_values_bytes(&block->arguments) + pod_values_bytes(&block->results);
    POD_TRY(pod_runner_start(inv, profile, root_bytes, &runner, err));
    runner.bounds_rounding = feed->bounds_rounding;
    POD_TRY(pod_ranks_agree(
        ranks, is_root ? pod_read_inputs(inv, &block->arguments, feed, out->inputs, err) : POD_OK,
        err));
    POD_TRY(run_all(&runner, feed, out, err));
    return pod_ranks_agree(ranks, is_root ? conclude(inv, graph, profile, feed, out, err) : POD_OK,
                           err);
}
