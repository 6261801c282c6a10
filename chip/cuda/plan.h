/* A fusion as a GPU runs it: calls of generated kernels, on numbered buffers. Making a plan needs
 * no GPU and no CUDA library, so --dump and the tests can do it anywhere. */
#ifndef POD_CHIP_CUDA_PLAN_H
#define POD_CHIP_CUDA_PLAN_H

#include "chip/backend.h"

typedef enum pod_cuda_buffer_kind {
    POD_CUDA_READ,     /* one of the fusion's reads */
    POD_CUDA_WRITE,    /* one of its writes */
    POD_CUDA_CONSTANT, /* uploaded once, and kept with the program */
    POD_CUDA_TEMPORARY /* lives from the first call that names it to the last */
} pod_cuda_buffer_kind;

/* It begins at a multiple of 16 bytes. */
typedef struct pod_cuda_buffer {
    pod_cuda_buffer_kind kind;
    int index; /* among the reads or the writes */
    int64_t bytes;
    const void *data; /* of a constant, on the host */
} pod_cuda_buffer;

/* A dense, row-major array that begins where its buffer does. Its elements lie as on the CPU. */
typedef struct pod_cuda_array {
    pod_type type;
    int buffer;
} pod_cuda_array;

/* A kernel takes a pointer for each buffer of its call, and then `int position`, its device's place
 * in the mesh. Its grid and its blocks have one dimension, and its shared memory is static. Calls
 * with the same text share one compiled kernel. */
typedef struct pod_cuda_kernel {
    const char *stem;       /* of its name, such as "reduce" */
    const char *header;     /* of chip/cuda/device/ that it needs, such as "mxu.h"; may be NULL */
    const char *parameters; /* but the last, such as "float *out, const float *in" */
    const char *body;       /* without its braces */
    int threads;            /* of a block */
    int least_blocks;       /* that must fit on a multiprocessor at once; 0 leaves it open */
} pod_cuda_kernel;

/* A batch of products, which cuBLAS computes under fast sums. The buffers are the left operand, the
 * right one and the result, all dense and row-major. Every sum, and every part of one, is f32. */
typedef struct pod_cuda_gemm {
    pod_dtype dtype;        /* of the operands: bf16 */
    pod_dtype result_dtype; /* bf16 or f32 */
    int64_t batch, rows, columns, depth;
    bool is_lhs_transposed, is_rhs_transposed;
} pod_cuda_gemm;

typedef struct pod_cuda_call {
    const pod_cuda_kernel *kernel; /* NULL for a gemm */
    const pod_cuda_gemm *gemm;
    int64_t blocks; /* at least 1, and below 2^31 */
    POD_LIST(int) buffers;
    bool is_matmul;           /* its time counts as the MXU's */
    bool is_skipped_in_place; /* it only copies the overwritten read to the first write */
} pod_cuda_call;

typedef struct pod_cuda_plan {
    POD_LIST(pod_cuda_buffer) buffers;
    POD_LIST(pod_cuda_call) calls;
    int overwritten; /* as in pod_prepared_fusion; the calls are right with or without it */
} pod_cuda_plan;

typedef struct pod_cuda_planner {
    pod_arena *arena;
    const pod_mesh *mesh; /* NULL for an unsharded run */
    pod_numerics numerics;
    pod_sums sums;
    struct pod_flushing *flushing; /* of the whole program; may be NULL */
    pod_cuda_plan plan;
} pod_cuda_planner;

static inline pod_cuda_array pod_cuda_temporary(pod_cuda_planner *p, pod_type type)
{
    POD_PUSH(p->arena, &p->plan.buffers,
             (pod_cuda_buffer){.kind = POD_CUDA_TEMPORARY, .bytes = pod_type_bytes(&type)});
    return (pod_cuda_array){type, p->plan.buffers.count - 1};
}

/* The tensor must last as long as the plan. */
static inline pod_cuda_array pod_cuda_constant(pod_cuda_planner *p, pod_tensor tensor)
{
    pod_cuda_array array = pod_cuda_temporary(p, tensor.type);
    p->plan.buffers.items[array.buffer].kind = POD_CUDA_CONSTANT;
    p->plan.buffers.items[array.buffer].data = tensor.data;
    return array;
}

/* The call that it gives lasts until the next one is added. */
static inline pod_cuda_call *pod_cuda_add_call(pod_cuda_planner *p, pod_cuda_kernel kernel,
                                               int64_t blocks, const pod_cuda_array *arrays,
                                               int count)
{
    pod_cuda_kernel *kept = POD_NEW(p->arena, pod_cuda_kernel, 1);
    *kept = kernel;
    pod_cuda_call call = {.kernel = kept, .blocks = blocks};
    for (int i = 0; i < count; i++)
        POD_PUSH(p->arena, &call.buffers, arrays[i].buffer);
    POD_PUSH(p->arena, &p->plan.calls, call);
    return &p->plan.calls.items[p->plan.calls.count - 1];
}

/* Adds the calls for one op that takes and gives whole arrays. The results are not empty, and share
 * no memory with the operands. */
typedef void pod_cuda_lowering(pod_cuda_planner *p, const pod_op *op,
                               const pod_cuda_array *operands, const pod_cuda_array *results);

/* Loops overwrite all of such a fusion's result, so it is only allocated. A small one is filled all
 * the same, since memory checkers would object if it were copied while only partly written. */
static inline bool pod_cuda_is_blank(const pod_fusion *fusion)
{
    return fusion->is_unread && fusion->ops.count == 1 &&
           pod_type_bytes(pod_result_type(fusion->op, 0)) >= 1 << 20;
}

/* Plans a fusion that has its liveness. For a collective, a host transfer or a check, which the
 * executor or the host does, the plan has no calls. It fails the arena's job if a region is not
 * scalar. */
pod_cuda_plan pod_cuda_plan_fusion(pod_cuda_planner *p, const pod_fusion *fusion);

#endif
