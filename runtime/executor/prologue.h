/* A matmul's prologue is the fused ops that make one of its operands, such as the conversion of a
 * weight. A CPU stores that operand in any case. As a fusion of its own, the prologue runs once for
 * all the devices that have the same weight, although each multiplies it by something else. */
#ifndef POD_RUNTIME_EXECUTOR_PROLOGUE_H
#define POD_RUNTIME_EXECUTOR_PROLOGUE_H

#include "program/fusion.h"

typedef struct pod_prologue_splitter pod_prologue_splitter;

/* `fusions` is the whole program's. */
pod_prologue_splitter *pod_prologue_splitter_make(pod_arena *arena, const pod_graph *graph,
                                                  const pod_fusions *fusions);

/* Gives the prologue of one side of a matmul's fusion, and leaves the rest in place of that, each
 * with its liveness. Gives NULL if no prologue is worth it. */
const pod_fusion *pod_split_prologue(pod_prologue_splitter *s, const pod_fusion **fusion,
                                     pod_side side);

#endif
