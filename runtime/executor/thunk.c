#include "runtime/executor/thunk.h"

#include "base/units.h"
#include "chip/cpu/shard.h"
#include "runtime/executor/prologue.h"

enum { MOST_FUSION_PARTS = 3 }; /* two prologues, and the rest */

typedef struct loader {
    pod_arena *arena;
    const pod_fusion **inner_reader; /* by value: the last loop found to read it from inside */
    const pod_fusion **outer_reader; /* by value: the last loop or branch found to read it at all */
    const pod_fusion **launched;     /* all but the control flow, at any depth */
    pod_prepared_fusion *prepared;   /* likewise */
    int64_t *operand_bytes;          /* likewise: what the prologues before it have made */
    int launched_count;
    pod_prologue_splitter *splitter; /* NULL if fusions stay whole */
    pod_weight_finder *weights;
    int loop_depth;
    const pod_op *bodiless_kernel;
} loader;

/* What a region merely returns from outside is still needed there. */
static void find_leftovers(loader *l, pod_thunk *thunk)
{
    const pod_fusion *fusion = thunk->fusion;
    for (int i = 0; i < fusion->reads.count; i++)
        l->outer_reader[fusion->reads.items[i].value->id] = fusion;
    thunk->leftovers = POD_NEW(l->arena, pod_values, fusion->op->regions.count);
    for (int region = 0; region < fusion->op->regions.count; region++) {
        const pod_block *block = fusion->op->regions.items[region];
        for (int i = 0; i < block->arguments.count; i++)
            POD_PUSH(l->arena, &thunk->leftovers[region], block->arguments.items[i]);
        for (int i = 0; i < block->results.count; i++)
            if (l->outer_reader[block->results.items[i]->id] != fusion)
                POD_PUSH(l->arena, &thunk->leftovers[region], block->results.items[i]);
    }
}

static void find_handed_over(loader *l, pod_thunk *thunk)
{
    const pod_fusion *loop = thunk->fusion;
    for (int region = 0; region < loop->op->regions.count; region++) {
        const pod_fusions *fusions = &loop->regions[region];
        for (int t = 0; t < fusions->list.count; t++)
            for (int i = 0; i < fusions->list.items[t].reads.count; i++)
                l->inner_reader[fusions->list.items[t].reads.items[i].value->id] = loop;
        for (int i = 0; i < fusions->block->results.count; i++)
            l->inner_reader[fusions->block->results.items[i]->id] = loop;
    }
    for (int i = 0; i < loop->op->operands.count; i++) {
        pod_value *operand = loop->op->operands.items[i];
        if (l->inner_reader[operand->id] != loop && pod_is_last_use(loop, operand))
            POD_PUSH(l->arena, &thunk->handed_over, operand);
    }
}

static int add_prologue(loader *l, const pod_fusion **fusion, pod_side side, const pod_fusion **to)
{
    *to = l->splitter && (*fusion)->matmul ? pod_split_prologue(l->splitter, fusion, side) : NULL;
    return *to != NULL;
}

/* A weight is shared once it is packed, so it needs no prologue. */
static void add_launched(loader *l, pod_thunks *block, const pod_fusion *fusion)
{
    const pod_fusion *parts[MOST_FUSION_PARTS];
    int count = add_prologue(l, &fusion, POD_LHS, parts);
    const pod_weight_recipe *weight = pod_find_weight(l->weights, fusion, l->loop_depth > 0);
    if (!weight)
        count += add_prologue(l, &fusion, POD_RHS, parts + count);
    parts[count++] = fusion;
    for (int p = 0; p < count; p++) {
        pod_thunk *thunk = &block->items[block->count++];
        thunk->fusion = l->launched[l->launched_count] = parts[p];
        thunk->weight = p == count - 1 ? weight : NULL;
        thunk->prepared = &l->prepared[l->launched_count];
        for (int made = 0; made <= p && made < count - 1; made++)
            l->operand_bytes[l->launched_count] +=
                pod_type_bytes(&parts[made]->writes.items[0]->type);
        l->launched_count++;
        for (int i = 0; i < parts[p]->ops.count; i++)
            if (pod_op_depends_on_position(parts[p]->ops.items[i]))
                POD_PUSH(l->arena, &thunk->placed_ops, parts[p]->ops.items[i]);
    }
}

static pod_thunks load_block(loader *l, const pod_fusions *fusions)
{
    int most = 0;
    for (int f = 0; f < fusions->list.count; f++)
        most += fusions->list.items[f].matmul ? MOST_FUSION_PARTS : 1;
    pod_thunks block = {POD_NEW(l->arena, pod_thunk, most), 0};
    for (int f = 0; f < fusions->list.count; f++) {
        const pod_fusion *fusion = &fusions->list.items[f];
        if (fusion->op->code == POD_OP_KERNEL && !fusion->body)
            l->bodiless_kernel = fusion->op;
        if (!pod_runs_blocks(fusion->op)) {
            add_launched(l, &block, fusion);
            continue;
        }
        pod_thunk *thunk = &block.items[block.count++];
        pod_thunks *regions = POD_NEW(l->arena, pod_thunks, fusion->op->regions.count);
        l->loop_depth += fusion->op->code == POD_OP_WHILE;
        for (int i = 0; i < fusion->op->regions.count; i++)
            regions[i] = load_block(l, fusion->body ? fusion->body : &fusion->regions[i]);
        l->loop_depth -= fusion->op->code == POD_OP_WHILE;
        *thunk = (pod_thunk){.fusion = fusion, .regions = regions};
        find_leftovers(l, thunk);
        if (fusion->op->code == POD_OP_WHILE)
            find_handed_over(l, thunk);
    }
    return block;
}

pod_loaded_program *pod_load_program(pod_arena *arena, const pod_compute *compute,
                                     const pod_graph *graph, const pod_fusions *fusions)
{
    size_t most = (size_t)fusions->id_count * MOST_FUSION_PARTS;
    loader l = {.arena = arena,
                .inner_reader = POD_NEW(arena, const pod_fusion *, graph->value_count),
                .outer_reader = POD_NEW(arena, const pod_fusion *, graph->value_count),
                .launched = POD_NEW(arena, const pod_fusion *, most),
                .operand_bytes = POD_NEW(arena, int64_t, most),
                .prepared = POD_NEW(arena, pod_prepared_fusion, most),
                .weights = pod_weight_finder_make(arena, compute, graph)};
    if (graph->mesh && graph->mesh->device_count > 1 && !compute->backend->has_own_memory)
        l.splitter = pod_prologue_splitter_make(arena, graph, fusions);
    pod_loaded_program *program = POD_NEW(arena, pod_loaded_program, 1);
    *program =
        (pod_loaded_program){.graph = graph, .fusions = fusions, .main = load_block(&l, fusions)};
    program->traces = pod_trace_cache_make(arena, fusions->id_count);
    program->bodiless_kernel = l.bodiless_kernel;
    compute->backend->prepare(arena, compute, graph, l.launched, l.launched_count, l.prepared);
    for (int i = 0; i < l.launched_count; i++) {
        program->most_reads = (int)pod_max(program->most_reads, l.launched[i]->reads.count);
        program->most_results = (int)pod_max(program->most_results, l.launched[i]->writes.count);
        program->scratch_bytes =
            pod_max(program->scratch_bytes,
                    pod_saturating_add(l.prepared[i].scratch_bytes, l.operand_bytes[i]));
    }
    return program;
}

/* An op with a sharding depends only on which shard the device has. A piece is a list of those
 * numbers, as digits, or else the position itself. */
int64_t pod_piece_at(const pod_placed_ops *ops, const pod_mesh *mesh, int position)
{
    int64_t piece = 0;
    for (int i = 0; i < ops->count; i++) {
        const pod_op *op = ops->items[i];
        if (op->code == POD_OP_PARTITION_ID || piece > INT32_MAX)
            return -1 - position;
        const pod_spec *spec = &op->sharding->spec;
        pod_axes axes = pod_spec_axes(spec);
        piece =
            piece * mesh->device_count + pod_axes_index(mesh, &axes, pod_role_at(spec, position));
    }
    return piece;
}
