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

enum { POD_MOST_FUSION_PARTS = 3 };

/* Gives the fusion's prologues that are worth it, and then the rest of it, each with its liveness.
 * Returns how many parts that makes. */
int pod_split_prologues(pod_prologue_splitter *splitter, const pod_fusion *fusion,
                        const pod_fusion *out_parts[POD_MOST_FUSION_PARTS]);

#endif
