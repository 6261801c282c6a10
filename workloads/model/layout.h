/* The letters of a model's dimensions, and the mesh axes that shard each. Where two letters name
 * one dimension, relabelling from one to the other is a collective.
 *
 *   Batch     B  whole: dp, fsdp, ep        r  replica: dp       m  microbatch: pp
 *             b  the rest: fsdp, ep         c  the same, at the experts: fsdp
 *   Sequence  s  cp     S  between the matmuls: cp, tp     t  as keys     T  in the cache: cp
 *   Width     d  whole  D  of a stored weight: fsdp; in training also cp, ep and pp
 *             w  on its way to the experts: tp             Z  D in the optimizer, which may add dp
 *   Heads     k  of keys: tp     g  of queries, for each of k: what is left of tp
 *             h  width of a key  u  of a value             q, Q, a, A  latent widths, as d and D
 *   MLP       f  hidden width: tp                          v  vocabulary: tp
 *   Experts   x  all    e  where they live: ep             j  a token's choices    n  an expert's
 * slots y  all slots       o  routing group: cp      z  token in its group Stacks    p  pipeline
 * stage: pp      l  layer          i  any other index */
#ifndef POD_WORKLOADS_MODEL_LAYOUT_H
#define POD_WORKLOADS_MODEL_LAYOUT_H

#include "workloads/model/recipe.h"
#include "workloads/trace/array.h"

/* The letters of a weight as it is stored, and as a matmul uses it. */
#define POD_STORED_LETTERS "DQA"
#define POD_GATHERED_LETTERS "dqa"

/* Fills in the tracer's axes. If tp is more than the key heads can take, it is split in two. */
void pod_lay_out(pod_tracer *t, const pod_model *model, const pod_recipe *recipe);

#endif
