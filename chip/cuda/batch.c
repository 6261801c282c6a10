#include "chip/cuda/batch.h"

#include "chip/cuda/device/batch.h"
#include "chip/cuda/memory.h"
#include "chip/cuda/scalar.h"
#include "chip/cuda/text.h"

#include <math.h>
#include <stdatomic.h>

_Static_assert((int)POD_BATCH_TEMPORARIES == (int)POD_MOST_TEMPORARIES,
               "the kernel holds them all");

/* In place of a reducer, for a batch that only copies. */
#define NO_REDUCER POD_FUNCTION_COUNT

static const char *magnitude_of(pod_arena *arena, pod_dtype dtype)
{
    const char *value = pod_cuda_value(arena, dtype, "element");
    if (pod_dtypes[dtype].kind != POD_KIND_COMPLEX)
        return pod_format(arena, "pod_magnitude_bits((double)%s)", value);
    return pod_format(arena,
                      "pod_larger_bits(pod_magnitude_bits(%s.re), pod_magnitude_bits(%s.im))",
                      value, value);
}

static pod_cuda_kernel batch_kernel(pod_arena *arena, pod_numerics numerics, pod_dtype dtype,
                                    pod_function reducer)
{
    bool reduces = reducer != NO_REDUCER;
    int bytes = pod_dtypes[dtype].bytes;
    const char *sum = "left", *magnitude = "0ULL";
    if (reduces) {
        sum = pod_cuda_apply(&(pod_cuda_planner){.arena = arena, .numerics = numerics},
                             &(pod_elementwise){.function = reducer}, dtype, dtype,
                             (const char *[]){"left", "right"});
        magnitude = magnitude_of(arena, dtype);
    }
    pod_cuda_text text = {.arena = arena};
    pod_cuda_line(&text,
                  "typedef %s T;\n"
                  "auto reduce = [](T left, T right) -> T { return %s; };\n"
                  "auto magnitude = [](T element) { return %s; };\n"
                  "pod_run_chains<T>(table, reduce, magnitude);",
                  reduces || bytes > 8 ? pod_cuda_ctype(dtype) : pod_cuda_word(bytes), sum,
                  magnitude);
    return (pod_cuda_kernel){.stem = reduces ? "collective_reduce" : "collective_copy",
                             .header = "batch.h",
                             .parameters = "pod_batch_table *table",
                             .body = pod_cuda_body(&text),
                             .threads = POD_BATCH_THREADS};
}

int pod_cuda_collective_kernels(pod_arena *arena, pod_numerics numerics, const pod_op *op,
                                pod_cuda_kernel *out)
{
    if (op->code != POD_OP_COLLECTIVE)
        return 0;
    pod_dtype dtype = pod_operand_type(op, 0)->dtype;
    out[0] = batch_kernel(arena, numerics, dtype, NO_REDUCER);
    if (op->collective->kind != POD_ALL_REDUCE && op->collective->kind != POD_REDUCE_SCATTER)
        return 1;
    out[1] = batch_kernel(arena, numerics, dtype, op->collective->reducer);
    return 2;
}

static pod_cu_function find_function(pod_arena *arena, pod_numerics numerics, pod_dtype dtype,
                                     pod_function reducer)
{
    static _Atomic(pod_cu_function) known[2][POD_DTYPE_COUNT][NO_REDUCER + 1];
    _Atomic(pod_cu_function) *slot = &known[numerics == POD_NUMERICS_TPU][dtype][reducer];
    pod_cu_function function = *slot;
    if (function)
        return function;
    pod_arena *scratch = pod_arena_child(arena);
    pod_cuda_kernel kernel = batch_kernel(scratch, numerics, dtype, reducer);
    pod_cuda_load(scratch, 1, &(pod_cuda_request){&kernel, &function}, 1);
    pod_arena_destroy(scratch);
    *slot = function;
    return function;
}

typedef struct tabulation {
    const pod_batch *batch;
    const void *on_gpu; /* where the table will lie */
    pod_batch_chain *chain;
    int64_t blocks;
    bool reduces;
} tabulation;

/* Also clears the chain's `is_aligned` if the span is not. */
static pod_batch_place resolve(const tabulation *t, pod_batch_span span)
{
    if (span.array == POD_TEMPORARY)
        return (pod_batch_place){.first = span.block};
    const pod_block_array *array = &t->batch->arrays[span.array];
    int64_t bytes = pod_dtypes[t->batch->dtype].bytes, column = span.first % array->row;
    uintptr_t start = (uintptr_t)array->data + pod_batch_span_index(array, span, 0) * bytes;
    int64_t offset_bytes = (int64_t)(start - (uintptr_t)t->on_gpu);
    pod_batch_place place = {.offset_bytes = offset_bytes};
    if (array->row != array->stride && column + t->chain->elements > array->row)
        place = (pod_batch_place){offset_bytes - column * bytes, column, array->row, array->stride};
    uint64_t offsets = start | (place.first | place.row | place.stride) * bytes;
    t->chain->is_aligned &= offsets % POD_BATCH_THREAD_BYTES == 0;
    return place;
}

static pod_batch_move resolve_move(tabulation *t, const pod_move *move)
{
    pod_batch_move resolved = {.to = resolve(t, move->to)};
    if (move->kind != POD_MOVE_ZERO) {
        resolved.left = resolve(t, move->left);
        resolved.operand_count++;
    }
    if (move->kind == POD_MOVE_REDUCE) {
        resolved.right = resolve(t, move->right);
        resolved.operand_count++;
        t->reduces = true;
    }
    return resolved;
}

static void fill_table(tabulation *t, pod_batch_table *table)
{
    const pod_batch *batch = t->batch;
    pod_batch_chain *chains = (pod_batch_chain *)(table + 1);
    pod_batch_move *moves = (pod_batch_move *)(chains + batch->chain_count);
    int move_count = 0;
    for (int c = 0; c < batch->chain_count; c++) {
        const pod_chain *chain = &batch->chains[c];
        int64_t bytes = chain->elements * pod_dtypes[batch->dtype].bytes;
        t->chain = &chains[c];
        *t->chain = (pod_batch_chain){t->blocks, chain->elements, move_count, chain->move_count,
                                      bytes % POD_BATCH_THREAD_BYTES == 0};
        t->blocks += pod_ceil_div(bytes, (int64_t)POD_BATCH_THREADS * POD_BATCH_THREAD_BYTES);
        for (int m = chain->first_move; m < chain->first_move + chain->move_count; m++)
            moves[move_count++] = resolve_move(t, &batch->moves[m]);
    }
    *table = (pod_batch_table){0, batch->chain_count, batch->largest && t->reduces};
}

void pod_cuda_run_batch(pod_arena *arena, const pod_compute *compute, const pod_batch *batch)
{
    if (batch->chain_count == 0)
        return;
    size_t bytes = sizeof(pod_batch_table) + batch->chain_count * sizeof(pod_batch_chain);
    for (int c = 0; c < batch->chain_count; c++)
        bytes += batch->chains[c].move_count * sizeof(pod_batch_move);
    void *on_host = pod_bulk_alloc(arena, bytes), *on_gpu = pod_gpu_allocate(arena, bytes);
    tabulation t = {.batch = batch, .on_gpu = on_gpu};
    fill_table(&t, on_host);
    pod_gpu_copy(on_gpu, on_host, bytes);
    pod_bulk_free(on_host);
    pod_cu_function function = find_function(arena, compute->numerics, batch->dtype,
                                             t.reduces ? batch->reducer : NO_REDUCER);
    pod_cuda_start_kernel(function, t.blocks, POD_BATCH_THREADS, (void *[]){&on_gpu, &(int){0}});
    if (batch->largest && t.reduces) {
        double found;
        pod_gpu_copy(&found, on_gpu, sizeof found);
        *batch->largest = fmax(*batch->largest, found);
    }
    pod_gpu_deallocate(on_gpu);
    pod_gpu_check_job(arena);
}
