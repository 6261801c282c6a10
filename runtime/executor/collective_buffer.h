/* Between a collective's arrays and the equal blocks that its schedule moves. */
#ifndef POD_RUNTIME_EXECUTOR_COLLECTIVE_BUFFER_H
#define POD_RUNTIME_EXECUTOR_COLLECTIVE_BUFFER_H

#include "chip/backend.h"
#include "collectives/schedule.h"

/* How the operand or the result is made of blocks. */
typedef struct pod_block_layout {
    pod_type type, block;
    const int *pieces; /* along each dimension */
    int block_count;
    int64_t row, stride; /* as in a pod_block_array */
    /* The blocks overhang the array, or have very short rows. `row` and `stride` are then those of
     * a copy in which they follow each other. */
    bool needs_copy;
} pod_block_layout;

pod_block_layout pod_operand_layout(const pod_op *op, const pod_schedule *schedule);
pod_block_layout pod_result_layout(const pod_op *op, const pod_schedule *schedule);

static inline int64_t pod_block_copy_bytes(const pod_block_layout *layout)
{
    return layout->block_count * pod_type_bytes(&layout->block);
}

/* These two go between an array and that copy. */
void pod_cut_blocks(const pod_backend *backend, const pod_block_layout *layout, void *array,
                    void *copy);
void pod_paste_blocks(const pod_backend *backend, const pod_block_layout *layout, void *array,
                      void *copy);

#endif
