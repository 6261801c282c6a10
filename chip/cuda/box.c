/* A box is copied as a batch, with a chain for each of its planes. */
#include "chip/cuda/box.h"

#include "chip/cuda/batch.h"
#include "chip/cuda/memory.h"

enum { PART, WHOLE };

typedef struct box_copy {
    const pod_tensor *tensors[2];
    const int64_t *start;
    int target; /* PART or WHOLE */
} box_copy;

/* Takes the last dimension off the box if both arrays run along it, and gives its length. */
static int64_t take_row(pod_type *box, int64_t strides[2][POD_MAX_RANK])
{
    int last = box->rank - 1;
    return last >= 0 && strides[PART][last] == 1 && strides[WHOLE][last] == 1
               ? box->dims[--box->rank]
               : 1;
}

static pod_status copy_planes(pod_arena *arena, void *context, pod_error *err)
{
    (void)err;
    const box_copy *c = context;
    pod_type box = pod_type_clip(c->tensors[PART]->type, c->start, &c->tensors[WHOLE]->type);
    if (pod_type_elements(&box) == 0)
        return POD_OK;
    int64_t strides[2][POD_MAX_RANK], corners[2] = {0}, index[POD_MAX_RANK] = {0};
    pod_type_strides(&c->tensors[PART]->type, strides[PART]);
    pod_type_strides(&c->tensors[WHOLE]->type, strides[WHOLE]);
    for (int d = 0; d < box.rank; d++)
        corners[WHOLE] += c->start[d] * strides[WHOLE][d];
    pod_merge_dims(&box, strides[PART], strides[WHOLE]);
    int64_t row = take_row(&box, strides), rows = box.rank > 0 ? box.dims[--box.rank] : 1;
    POD_LIST(pod_block_array) arrays = {0};
    POD_LIST(pod_move) moves = {0};
    POD_LIST(pod_chain) chains = {0};
    do {
        POD_PUSH(arena, &chains, (pod_chain){row * rows, moves.count, 1});
        POD_PUSH(arena, &moves,
                 (pod_move){.kind = POD_MOVE_COPY,
                            .to.array = arrays.count + c->target,
                            .left.array = arrays.count + !c->target});
        for (int side = PART; side <= WHOLE; side++) {
            int64_t first = corners[side];
            for (int d = 0; d < box.rank; d++)
                first += index[d] * strides[side][d];
            char *data = (char *)c->tensors[side]->data + first * pod_dtypes[box.dtype].bytes;
            POD_PUSH(arena, &arrays,
                     (pod_block_array){data, row, rows > 1 ? strides[side][box.rank] : row});
        }
    } while (pod_index_next(index, &box));
    pod_cuda_run_batch(arena, &(pod_compute){0},
                       &(pod_batch){.dtype = box.dtype,
                                    .arrays = arrays.items,
                                    .moves = moves.items,
                                    .chains = chains.items,
                                    .array_count = arrays.count,
                                    .move_count = moves.count,
                                    .chain_count = chains.count});
    return POD_OK;
}

static void copy_box(box_copy copy)
{
    pod_error cause;
    if (pod_arena_run(copy_planes, &copy, &cause) != POD_OK)
        pod_gpu_fail("copy a part of an array", cause.message);
}

void pod_cuda_cut(const pod_tensor *part, const pod_tensor *from, const int64_t *start)
{
    pod_type box = pod_type_clip(part->type, start, &from->type);
    if (!pod_type_equal(&box, &part->type))
        pod_gpu_zero(part->data, pod_type_bytes(&part->type));
    copy_box((box_copy){{part, from}, start, PART});
}

void pod_cuda_paste(pod_tensor *to, const int64_t *start, const pod_tensor *part)
{
    copy_box((box_copy){{part, to}, start, WHOLE});
}
