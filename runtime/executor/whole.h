/* Whole arrays at the root rank, and their shards on the devices. Every rank makes these calls, and
 * all but the root pass NULL for the array. `arena` is the executor's. */
#ifndef POD_RUNTIME_EXECUTOR_WHOLE_H
#define POD_RUNTIME_EXECUTOR_WHOLE_H

#include "runtime/executor/executor.h"
#include "runtime/executor/shard.h"

void pod_deal_argument(pod_arena *arena, pod_executor *executor, int argument,
                       const pod_tensor *whole);

/* The same, and the whole is gone afterwards. */
void pod_hand_over_argument(pod_arena *arena, pod_executor *executor, int argument,
                            pod_tensor *whole);

/* Of devices that hold the same shard, the first counts. Gives how many of the others differ. */
int pod_collect_result(pod_arena *arena, pod_executor *executor, int result, pod_tensor *out_whole);

#endif
