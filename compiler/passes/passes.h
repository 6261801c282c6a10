/* The passes that only the compiler runs. Each takes linear time, and compiler/pipeline.c gives
 * their order. */
#ifndef POD_COMPILER_PASSES_PASSES_H
#define POD_COMPILER_PASSES_PASSES_H

#include "program/constant_folding.h"
#include "program/flow.h"
#include "program/fusion.h"
#include "topologies/hardware.h"

/* Replaces main by a copy that has no POD_OP_CALL. The old blocks are only read. */
void pod_inline_calls(pod_graph *graph);

/* Computes once what equal ops compute from equal operands. */
void pod_merge_common_subexpressions(pod_graph *graph);

/* Sets `taken_branches` of each case that only the device's index decides, and adds to `flow`. */
pod_status pod_find_device_branches(pod_graph *device_graph, const pod_constant_folder *folder,
                                    pod_flow *flow);

/* Gives each attention kernel the mask that its constant table of blocks describes. */
void pod_read_kernel_masks(pod_graph *graph);

/* Replaces each dot, convolution or sum that adds nothing up by cheaper ops. */
void pod_simplify_algebra(pod_graph *graph);

/* In a device graph, an all-reduce of which each device keeps a shard becomes a reduce-scatter. */
void pod_create_reduce_scatters(pod_graph *graph);

/* In a device graph, a sum with a scatter into zeros becomes a scatter into the other term. */
void pod_scatter_into_sums(pod_graph *graph);

/* Gives gathers and scatters the batching dimensions that their indices imply. It leaves dead code.
 */
void pod_find_batched_lookups(pod_graph *graph);

/* Has a loop slice an argument, in place of a transposed copy of it. It leaves dead code. */
void pod_slice_before_transposing(pod_graph *graph);

/* Says for how many rows each ragged all-to-all is timed, and each ragged dot of its rows. */
void pod_assume_even_load(pod_graph *graph);

/* Whether the program splits keys of JAX's kind "unsafe_rbg", or folds data into them. */
bool pod_derives_unsafe_keys(const pod_graph *graph);
/* Lets each device make only its own shard of an rng_bit_generator's bits. */
void pod_let_rng_shard(pod_graph *graph);

/* Removes the inspect_sharding ops and what only they need, and gives their answers. */
pod_inspections pod_take_inspections(pod_graph *graph);

/* Names main's arguments if the user did not, and passes names on to values that restate one. */
void pod_spread_names(pod_graph *graph);

/* Marks the shards that lie in the host's memory, and writes the transfers to and from there. */
void pod_place_in_memories(const pod_graph *whole, pod_graph *device_graph);

/* In a device graph, reductions whose results are only summed become one, after the sum. An
 * all-reduce that a loop only accumulates runs once, after the loop. Says whether any were merged.
 * This pass and the next take a graph without dead code, and leave none. */
bool pod_merge_reductions(pod_graph *graph);

/* In a device graph, a collective that gives the same result on every trip runs once, before its
 * loop. Says whether any was hoisted. `room_bytes` bounds the results that leave each loop, with
 * the loops in the order in which they begin; NULL sets no bound. */
bool pod_hoist_collectives(const pod_chip_spec *chip, pod_graph *graph, const int64_t *room_bytes);

/* Removes the ops of a device graph that do nothing, and has broadcasts come late. */
void pod_apply_identities(pod_graph *device_graph);

/* Gives each array of a device graph its layout, and writes the copies that this costs. */
void pod_assign_layouts(const pod_chip_spec *chip, const pod_graph *whole, pod_graph *device_graph);

/* Marks the f32 arrays that are stored as bf16. It follows layout assignment. */
void pod_narrow_matmul_operands(pod_graph *device_graph);

/* The fusions of main. Without `fuses`, every op is one. */
pod_fusions *pod_fuse(pod_arena *arena, const pod_graph *graph, bool fuses);

/* Marks the transfers that may run a trip of their loop early or late, as far as their second
 * buffers fit in pod_ahead_bytes. */
void pod_overlap_trips(const pod_hardware *hardware, const pod_graph *device_graph,
                       pod_fusions *fusions);

/* Merges fusions into ones with several outputs. */
void pod_merge_fusions(pod_arena *arena, const pod_graph *graph, pod_fusions *fusions);

/* Puts small collectives side by side as one op, of up to `most_bytes`. It outdates liveness. */
void pod_combine_collectives(const pod_graph *graph, pod_fusions *fusions, int64_t most_bytes);

/* Finds each value's last use, for the order in which the fusions now stand. A block frees neither
 * its own results nor the values of the blocks around it, except that a branch frees what its case
 * does, and so can work on that in place. */
void pod_analyse_liveness(pod_arena *arena, const pod_graph *graph, pod_fusions *fusions);
/* Without that exception, for devices that share their values but may take different branches. */
void pod_analyse_joint_liveness(pod_arena *arena, const pod_graph *graph, pod_fusions *fusions);

#endif
