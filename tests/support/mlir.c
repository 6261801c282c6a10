#include "tests/support/mlir.h"

#include "chip/evaluate.h"
#include "program/print.h"
#include "program/verify.h"

pod_strings mlir_notes;

pod_status mlir_try(const char *text, pod_graph **out)
{
    char *full = POD_NEW(arena, char, strlen(text) * strlen("tensor<") + 1), *to = full;
    for (const char *at = text; *at; at++) {
        if (*at == '<' && at > text && strchr(" (", at[-1]) && strchr("0123456789?fiubc", at[1]))
            to = stpcpy(to, "tensor");
        *to++ = (char)(*at == '\'' ? '"' : *at);
    }
    mlir_notes = (pod_strings){0};
    return pod_stablehlo_read_text(arena, "t.mlir", full, &(pod_stablehlo_options){0}, out,
                                   &mlir_notes, &err);
}

pod_graph *mlir_read(const char *text)
{
    pod_graph *graph;
    REQUIRE_OK(mlir_try(text, &graph));
    return graph;
}

const char *mlir_dump(const pod_graph *graph)
{
    REQUIRE_OK(pod_verify(graph, &err));
    char *text = pod_graph_format(arena, graph), *to = text;
    for (const char *at = text + strcspn(text, "\n") + 1; *at; at++) {
        if (strncmp(at, "  // ", strlen("  // ")) == 0)
            at += strcspn(at, "\n");
        *to++ = (char)(*at == '"' ? '\'' : *at);
    }
    *to = '\0';
    return text;
}

pod_status mlir_evaluate(pod_arena *results_arena, const void *context, const pod_op *op,
                         const pod_tensor *operands, pod_tensor *results, pod_error *error)
{
    (void)context;
    pod_mxu mxu = {.threads = 1, .numerics = POD_NUMERICS_IEEE};
    POD_TRY(pod_kernel_find(results_arena, NULL, &mxu.kernel, error));
    return pod_evaluate(results_arena, &mxu, op, operands, results, error);
}

static pod_tensor *gather(const pod_tensor *by_id, const pod_values *values)
{
    pod_tensor *tensors = POD_NEW(arena, pod_tensor, values->count);
    for (int i = 0; i < values->count; i++)
        tensors[i] = by_id[values->items[i]->id];
    return tensors;
}

static pod_status run_block(pod_tensor *by_id, const pod_block *block, const pod_tensor *inputs,
                            pod_tensor **out);

static pod_status run_op(pod_tensor *by_id, const pod_op *op, pod_tensor **out)
{
    pod_tensor *operands = *out = gather(by_id, &op->operands), *holds;
    if (op->code == POD_OP_CASE) {
        int64_t branch = pod_load_integer(POD_I32, operands->data, 0), last = op->regions.count - 1;
        return run_block(by_id, op->regions.items[branch < 0 || branch > last ? last : branch],
                         NULL, out);
    }
    while (op->code == POD_OP_WHILE) {
        POD_TRY(run_block(by_id, op->regions.items[0], *out, &holds));
        if (!pod_load_integer(POD_BOOL, holds->data, 0))
            return POD_OK;
        POD_TRY(run_block(by_id, op->regions.items[1], *out, out));
    }
    if (op->code == POD_OP_OPTIMIZATION_BARRIER || op->code == POD_OP_SHARDING_CONSTRAINT)
        return POD_OK;
    *out = POD_NEW(arena, pod_tensor, op->results.count);
    return mlir_evaluate(arena, NULL, op, operands, *out, &err);
}

static pod_status run_block(pod_tensor *by_id, const pod_block *block, const pod_tensor *inputs,
                            pod_tensor **out)
{
    for (int i = 0; inputs && i < block->arguments.count; i++)
        by_id[block->arguments.items[i]->id] = inputs[i];
    for (int i = 0; i < block->ops.count; i++) {
        const pod_op *op = block->ops.items[i];
        pod_tensor *results;
        POD_TRY(run_op(by_id, op, &results));
        for (int k = 0; k < op->results.count; k++)
            by_id[op->results.items[k]->id] = results[k];
    }
    *out = gather(by_id, &block->results);
    return POD_OK;
}

pod_status mlir_interpret(const pod_graph *graph, const pod_tensor *inputs, pod_tensor **out)
{
    return run_block(POD_NEW(arena, pod_tensor, graph->value_count), graph->main, inputs, out);
}
