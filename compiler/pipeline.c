/* The passes, in order. A new pass is a function here and a row in the table below. */
#include "compiler/pipeline.h"

#include "base/units.h"
#include "chip/cpu/evaluate.h"
#include "compiler/motion.h"
#include "compiler/passes/passes.h"
#include "compiler/rematerialisation.h"
#include "program/flops.h"
#include "program/rewrite.h"
#include "sharding/partition.h"
#include "sharding/propagate.h"

static pod_status fold_constants(pod_executable *e, pod_error *err)
{
    pod_mxu mxu = {.threads = 1, .numerics = e->numerics};
    POD_TRY(pod_kernel_find(e->arena, NULL, &mxu.kernel, err));
    return pod_fold_constants(e->graph, pod_evaluate_for_folding, &mxu, err);
}

static pod_status find_device_branches(pod_executable *e, pod_error *err)
{
    pod_constant_folder folder = {e->arena, pod_evaluate_for_folding, &(pod_mxu){.threads = 1},
                                  err};
    return pod_find_device_branches(e->device_graph, &folder, &e->fixed_flow);
}

/* A matmul's FLOPs count even if it is then simplified away. */
static void count_flops(pod_executable *e)
{
    e->flops = pod_useful_flops(e->graph, e->assumed_trips);
}

static void choose_rng_sharding(pod_executable *e)
{
    bool is_inferred = e->shards_rng == POD_RNG_BY_KEYS && e->graph->mesh->device_count > 1 &&
                       pod_derives_unsafe_keys(e->graph);
    if (is_inferred)
        POD_PUSH(e->arena, &e->notes,
                 "the program has unsafe_rbg keys, so rng_bit_generator is timed as sharded; a "
                 "real pod needs --xla_tpu_spmd_rng_bit_generator_unsafe=true in LIBTPU_INIT_ARGS "
                 "for that (see --shard-rng)");
    if (is_inferred || e->shards_rng == POD_RNG_SHARDED)
        pod_let_rng_shard(e->graph);
}

static void propagate_shardings(pod_executable *e)
{
    pod_close_arguments(e->graph, &e->signature_rules);
    pod_propagate(e->arena, e->graph);
    pod_settle_signature(e->graph, &e->signature_rules);
    e->inspections = pod_take_inspections(e->graph);
}

static void partition(pod_executable *e)
{
    e->device_graph = pod_partition(e->arena, e->graph, &e->warnings);
    pod_place_in_memories(e->graph, e->device_graph);
}

static void shrink_sums(pod_executable *e)
{
    pod_create_reduce_scatters(e->device_graph);
    pod_scatter_into_sums(e->device_graph);
}

static pod_memory_kind memory_of(const pod_value *whole, const pod_memories *stated, int index)
{
    if (index < stated->count)
        return stated->items[index];
    return whole->is_offloaded ? POD_MEMORY_PINNED_HOST : POD_MEMORY_DEVICE;
}

static pod_array_info *describe_arrays(pod_arena *arena, const pod_values *wholes,
                                       const pod_values *shards, const pod_memories *memories)
{
    pod_array_info *arrays = POD_NEW(arena, pod_array_info, wholes->count);
    for (int i = 0; i < wholes->count; i++)
        arrays[i] = (pod_array_info){.name = wholes->items[i]->name,
                                     .whole = wholes->items[i]->type,
                                     .shard = shards->items[i]->type,
                                     .is_donated = wholes->items[i]->is_donated,
                                     .memory = memory_of(wholes->items[i], memories, i)};
    return arrays;
}

static void describe_signature(pod_executable *e)
{
    const pod_block *whole = e->graph->main, *device = e->device_graph->main;
    e->arguments = describe_arrays(e->arena, &whole->arguments, &device->arguments,
                                   &e->graph->argument_memories);
    e->results =
        describe_arrays(e->arena, &whole->results, &device->results, &e->graph->result_memories);
}

typedef struct host_call_search {
    pod_executable *executable;
    const int *uses;
} host_call_search;

static void see_host_call(pod_op *op, void *context)
{
    const host_call_search *search = context;
    pod_executable *e = search->executable;
    if (pod_is_host_transfer(op) && !e->host_call)
        e->host_call = op;
    if (op->code == POD_OP_RECV && search->uses[op->results.items[0]->id] > 0 && !e->host_answer)
        e->host_answer = op;
}

static void find_host_calls(pod_executable *e)
{
    pod_arena *scratch = pod_arena_child(e->arena);
    host_call_search search = {e, pod_count_uses(scratch, e->device_graph)};
    pod_walk(e->device_graph->main, see_host_call, &search);
    pod_arena_destroy(scratch);
}

static void apply_identities(pod_executable *e)
{
    pod_apply_identities(e->device_graph);
}

static void assign_layouts(pod_executable *e)
{
    pod_assign_layouts(&e->topology->hardware.chip, e->graph, e->device_graph);
    pod_narrow_matmul_operands(e->device_graph);
}

static void fuse(pod_executable *e)
{
    e->fusions = pod_fuse(e->arena, e->device_graph, true);
}

static void merge_fusions(pod_executable *e)
{
    pod_merge_fusions(e->arena, e->device_graph, e->fusions);
    pod_analyse_liveness(e->arena, e->device_graph, e->fusions);
}

static void overlap_trips(pod_executable *e)
{
    pod_overlap_trips(&e->topology->hardware, e->device_graph, e->fusions);
}

static void combine_collectives(pod_executable *e)
{
    double most_bytes = e->topology->hardware.compiler.combined_mib * POD_MIB;
    pod_combine_collectives(e->device_graph, e->fusions, (int64_t)most_bytes);
    pod_analyse_liveness(e->arena, e->device_graph, e->fusions);
}

/* The passes from "fuse" to "combine". */
static void fuse_again(pod_executable *e)
{
    fuse(e);
    merge_fusions(e);
    overlap_trips(e);
    combine_collectives(e);
}

static void rematerialise(pod_executable *e)
{
    pod_rematerialise(e, fuse_again);
}

static pod_status schedule_collectives(pod_executable *e, pod_error *err)
{
    return pod_schedule_collectives(e->arena, pod_network_of(e), e->device_graph, e->fusions,
                                    e->network_options, &e->collectives, err);
}

/* A pass has at most one of the three functions. */
typedef struct pass {
    const char *name; /* under which --dump prints the graph at this point; may be NULL */
    void (*rewrite)(pod_graph *graph);
    void (*run)(pod_executable *executable);
    pod_status (*attempt)(pod_executable *executable, pod_error *err);
} pass;

static const pass passes[] = {
    {.name = "read"},
    /* Inlining comes first, since it leaves a copy of the graph that the others may change. */
    {"inline", .rewrite = pod_inline_calls},
    {"fold", .attempt = fold_constants},
    {"cse", .rewrite = pod_merge_common_subexpressions},
    {"dce", .rewrite = pod_remove_dead_code},
    {.rewrite = pod_assume_even_load},
    {.rewrite = pod_read_kernel_masks},
    {.run = count_flops},
    {.run = choose_rng_sharding},
    {.rewrite = pod_slice_before_transposing},
    {.rewrite = pod_find_batched_lookups},
    {"simplify", .rewrite = pod_simplify_algebra},
    {"propagate", .run = propagate_shardings},
    {.rewrite = pod_spread_names},
    {.run = partition},
    {.run = pod_merge_reductions_within_hbm},
    {.run = shrink_sums},
    {.run = pod_hoist_collectives_within_hbm},
    {.name = "partition"}, /* by now the device graph is what a device runs */
    {"identities", .run = apply_identities},
    {.run = describe_signature},
    {.run = find_host_calls},
    {.attempt = find_device_branches},
    {"layout", .run = assign_layouts},
    {"fuse", .run = fuse},
    {"multi-output", .run = merge_fusions},
    {"overlap", .run = overlap_trips},
    {"combine", .run = combine_collectives},
    {"remat", .run = rematerialise},
    /* From here on, it matters which devices the mesh has. */
    {.attempt = schedule_collectives},
};

pod_strings pod_pass_names(pod_arena *arena)
{
    pod_strings names = {0};
    for (int i = 0; i < POD_COUNT(passes); i++)
        if (passes[i].name)
            POD_PUSH(arena, &names, passes[i].name);
    return names;
}

/* The index after that of the named pass. */
static int end_of(const char *name)
{
    int i = 0;
    while (i < POD_COUNT(passes) - 1 && !(passes[i].name && strcmp(passes[i].name, name) == 0))
        i++;
    return i + 1;
}

pod_status pod_run_passes(pod_executable *executable, const char *after, const char *last,
                          pod_error *err)
{
    const pass *end = passes + (last ? end_of(last) : POD_COUNT(passes));
    for (const pass *p = passes + (after ? end_of(after) : 0); p < end; p++) {
        pod_checkpoint(executable->arena);
        if (p->rewrite)
            p->rewrite(executable->graph);
        if (p->run)
            p->run(executable);
        if (p->attempt)
            POD_TRY(p->attempt(executable, err));
    }
    return POD_OK;
}
