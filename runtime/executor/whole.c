#include "runtime/executor/whole.h"

/* An unsharded program's values are their own shards. */
static bool is_sharded(const pod_graph *program, const pod_value *value)
{
    return value->whole && program->mesh->device_count > 1;
}

void pod_deal_argument(pod_arena *arena, pod_executor *executor, int argument,
                       const pod_tensor *whole)
{
    const pod_graph *program = pod_executor_program(executor);
    const pod_value *value = program->main->arguments.items[argument];
    int count = is_sharded(program, value) ? program->mesh->device_count : 1;
    for (int position = 0; position < count; position++) {
        int64_t start[POD_MAX_RANK] = {0};
        if (count > 1)
            pod_shard_start(program->mesh, value->spec, &value->type, position, start);
        pod_executor_give(executor, argument, position,
                          whole ? pod_tensor_window(arena, whole, start, &value->type)
                                : (pod_tensor){0});
    }
}

void pod_hand_over_argument(pod_arena *arena, pod_executor *executor, int argument,
                            pod_tensor *whole)
{
    const pod_graph *program = pod_executor_program(executor);
    if (is_sharded(program, program->main->arguments.items[argument])) {
        pod_deal_argument(arena, executor, argument, whole);
    } else {
        pod_executor_give(executor, argument, 0, whole ? *whole : (pod_tensor){0});
        if (whole)
            whole->data = NULL;
    }
    if (whole)
        pod_tensor_free(whole);
}

static bool repeats_whole(pod_arena *arena, const pod_tensor *shard, const pod_tensor *whole,
                          const int64_t *start, const pod_type *extent)
{
    pod_tensor own = pod_tensor_window(arena, shard, (int64_t[POD_MAX_RANK]){0}, extent);
    pod_tensor first = pod_tensor_window(arena, whole, start, extent);
    bool is_same = memcmp(own.data, first.data, pod_type_bytes(extent)) == 0;
    pod_tensor_free(&own);
    pod_tensor_free(&first);
    return is_same;
}

int pod_collect_result(pod_arena *arena, pod_executor *executor, int result, pod_tensor *out_whole)
{
    const pod_graph *program = pod_executor_program(executor);
    const pod_mesh *mesh = program->mesh;
    const pod_value *value = program->main->results.items[result];
    if (!is_sharded(program, value)) {
        pod_tensor only = pod_executor_take(executor, result, 0);
        if (out_whole)
            *out_whole = only;
        return 0;
    }
    if (out_whole)
        *out_whole = pod_tensor_alloc(arena, &value->whole->type);
    pod_axes used = pod_spec_axes(value->spec);
    pod_axes copies = pod_axes_of_mask(~pod_axes_mask(&used) & pod_all_axes_mask(mesh));
    int unequal = 0;
    for (int position = 0; position < mesh->device_count; position++) {
        pod_tensor shard = pod_executor_take(executor, result, position);
        if (!out_whole)
            continue;
        int64_t start[POD_MAX_RANK];
        pod_type extent = pod_shard_extent(mesh, value, position, start);
        if (pod_axes_index(mesh, &copies, position) == 0)
            pod_tensor_paste(out_whole, start, &shard);
        else
            unequal += !repeats_whole(arena, &shard, out_whole, start, &extent);
        pod_tensor_free(&shard);
    }
    return unequal;
}
