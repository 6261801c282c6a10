#include "runtime/reference.h"

#include "compiler/passes/passes.h"
#include "runtime/shards.h"

static void give_argument(pod_arena *arena, const pod_reference_run *run, pod_executor *executor,
                          int index, const pod_tensor *whole)
{
    const pod_backend *backend = run->compute.backend;
    if (!run->executable) {
        pod_executor_lend(executor, index, 0,
                          backend->borrow(arena, whole->data, pod_type_bytes(&whole->type)),
                          (void *)whole, false);
        return;
    }
    const pod_graph *graph = run->executable->device_graph;
    for (int position = 0; position < graph->mesh->device_count; position++) {
        pod_tensor shard =
            pod_cut_shard(arena, graph->mesh, graph->main->arguments.items[index], whole, position);
        void *memory = backend->upload(arena, shard.data, pod_type_bytes(&shard.type));
        pod_executor_adopt(executor,
                           pod_executor_lend(executor, index, position, memory, NULL, false));
    }
}

/* The caller may free each result, so memory that an input or another result has is copied. The
 * entry's tally is the number of results that have yet to take it. */
static pod_tensor take_whole(pod_arena *arena, const pod_backend *backend, pod_table_entry *entry,
                             const pod_type *type)
{
    size_t bytes = pod_type_bytes(type);
    bool is_last = --entry->tally == 0 && !entry->owner;
    return (pod_tensor){*type, is_last ? backend->download(arena, entry->data, bytes)
                                       : pod_host_clone(arena, backend, entry->data, bytes)};
}

static pod_tensor take_result(pod_arena *arena, const pod_reference_run *run,
                              pod_executor *executor, int index)
{
    const pod_backend *backend = run->compute.backend;
    if (!run->executable)
        return take_whole(arena, backend, pod_executor_result(executor, index, 0),
                          &run->graph->main->results.items[index]->type);
    const pod_graph *graph = run->executable->device_graph;
    const pod_value *value = graph->main->results.items[index];
    pod_tensor whole = pod_tensor_alloc(arena, &run->executable->results[index].whole);
    for (int position = 0; position < graph->mesh->device_count; position++) {
        pod_tensor shard = take_whole(arena, backend,
                                      pod_executor_result(executor, index, position), &value->type);
        pod_join_shard(arena, graph->mesh, value, &shard, position, &whole);
        pod_tensor_free(&shard);
    }
    return whole;
}

pod_status pod_run_reference(pod_arena *arena, const pod_reference_run *run,
                             const pod_tensor *inputs, pod_tensor **out_results, pod_error *err)
{
    const pod_graph *graph = run->executable ? run->executable->device_graph : run->graph;
    pod_fusions *fusions = pod_fuse(arena, graph, !run->observer);
    if (!run->observer)
        pod_merge_fusions(arena, graph, fusions);
    pod_analyse_liveness(arena, graph, fusions);
    pod_ranks alone = pod_ranks_alone();
    pod_epoch epoch = {.arena = arena, .ranks = &alone, .err = err};
    pod_executor *executor = pod_executor_create(
        &epoch, &run->compute, pod_load_program(arena, &run->compute, graph, fusions),
        run->executable);
    for (int i = 0; i < graph->main->arguments.count; i++)
        give_argument(arena, run, executor, i, &inputs[i]);
    POD_TRY(pod_executor_run(executor, run->observer, err));
    for (int i = 0; i < graph->main->results.count; i++)
        for (int p = 0; p < (run->executable ? graph->mesh->device_count : 1); p++)
            pod_executor_result(executor, i, p)->tally++;
    *out_results = POD_NEW(arena, pod_tensor, graph->main->results.count);
    for (int i = 0; i < graph->main->results.count; i++)
        (*out_results)[i] = take_result(arena, run, executor, i);
    return POD_OK;
}
