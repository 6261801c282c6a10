/* Between a collective's array and the row of equal blocks that its schedule moves. */
#ifndef POD_RUNTIME_BLOCKS_H
#define POD_RUNTIME_BLOCKS_H

#include "collectives/schedule.h"
#include "program/graph.h"

/* Gives the buffer of one member. If `may_take` and the operand already is that buffer, its memory
 * is taken and its `data` set to NULL. */
void *pod_blocks_from_operand(pod_arena *arena, const pod_op *op, const pod_schedule *schedule,
                              int member, pod_tensor *operand, bool may_take);

/* Takes the buffer. */
pod_tensor pod_blocks_to_result(pod_arena *arena, const pod_op *op, const pod_schedule *schedule,
                                int member, void *buffer);

#endif
