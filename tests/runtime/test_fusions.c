/* Random chains of views, maps, reductions and updates give the same bits when they are simplified,
 * laid out, fused, streamed and run in place as when each op is evaluated on its own. */
#include "compiler/passes/layout_rules.h"
#include "program/verify.h"
#include "runtime/reference.h"
#include "sharding/mesh.h"
#include "tests/chip/ops.h"
#include "tests/support/mlir.h"
#include "tests/support/random_graph.h"

enum { SEEDS = 1200 };

/* Multiplies a transpose of the first result by a new argument, over some of its dimensions. */
static void add_dot(pod_graph *graph, pod_random *random)
{
    pod_builder builder = {graph, graph->main, NULL};
    pod_value *operands[2], *x = graph->main->results.items[0];
    pod_dims order = random_order(x->type.rank, random),
             shared = random_order(x->type.rank, random);
    pod_type type = x->type, other = {.dtype = type.dtype};
    for (int d = 0; d < type.rank; d++)
        type.dims[d] = x->type.dims[order.at[d]];
    int side = pod_random_below(random, 2);
    operands[side] = pod_add_unary(&builder, POD_OP_TRANSPOSE, x, &type);
    operands[side]->op->dims = order;
    pod_dot dot = {0};
    for (int count = pod_random_below(random, type.rank + 1); other.rank < count; other.rank++) {
        pod_dims *dims = pod_random_below(random, 3) ? dot.contracting : dot.batch;
        dims[side].at[dims[side].count++] = shared.at[other.rank];
        dims[!side].at[dims[!side].count++] = other.rank;
        other.dims[other.rank] = type.dims[shared.at[other.rank]];
    }
    operands[!side] = pod_add_argument(&builder, &other);
    pod_op *op = pod_add_op(&builder, POD_OP_DOT_GENERAL, operands, 2);
    op->dot = dot;
    type = pod_dot_type(&dot, &operands[0]->type, &operands[1]->type, type.dtype);
    graph->main->results.items[0] = pod_add_result(graph, op, &type);
}

static pod_graph *chain_of(int seed, pod_random *random)
{
    pod_mesh *mesh;
    REQUIRE_OK(pod_mesh_parse(arena, "x=1", 1, &mesh, &err));
    pod_graph *graph = pod_graph_create(arena, mesh);
    pod_type type = random_type(POD_F32, 2, 9, random);
    type.dims[type.rank++] = 1 + pod_random_below(random, 50);
    if (seed % 40 == 0) /* several threads, and several slabs */
        type = (pod_type){POD_F32, 3, {67, 63, 65}};
    random_chain(graph, type, random);
    if (seed % 4 == 1)
        add_dot(graph, random);
    REQUIRE_OK(pod_verify(graph, &err));
    return graph;
}

/* With one sublane, most of the random arrays are larger than a tile. */
static const pod_chip_spec small_tiles = {.sublanes = 1};

/* An elementwise op or a transpose has the same dimension along the lanes in each array that comes
 * straight from an argument or a copy. */
static void check_layouts_agree(const pod_block *block)
{
    for (int n = 0; n < block->ops.count; n++) {
        const pod_op *op = block->ops.items[n];
        const pod_value *result = op->results.items[0];
        bool is_tied = op->code == POD_OP_ELEMENTWISE || op->code == POD_OP_TRANSPOSE;
        for (int i = 0; is_tied && i < op->operands.count; i++) {
            const pod_value *operand = op->operands.items[i];
            int lanes = (unsigned char)result->layout.lanes;
            if (pod_is_tiled(&small_tiles, operand) &&
                (!operand->op || operand->op->code == POD_OP_COPY))
                CHECK_EQUAL(operand->layout.lanes,
                            op->code == POD_OP_TRANSPOSE ? op->dims.at[lanes] : lanes);
        }
    }
}

static void check_seed(int seed)
{
    pod_random random = {seed};
    pod_graph *graph = chain_of(seed, &random);
    const pod_block *block = graph->main;
    pod_mxu mxu = {.threads = 1};
    REQUIRE_OK(pod_kernel_find(arena, NULL, &mxu.kernel, &err));
    pod_tensor *inputs = POD_NEW(arena, pod_tensor, block->arguments.count), *got;
    pod_tensor *want = POD_NEW(arena, pod_tensor, graph->value_count);
    for (int i = 0; i < block->arguments.count; i++) {
        const pod_value *argument = block->arguments.items[i];
        inputs[i] = want[argument->id] = pod_tensor_random(arena, &argument->type, &random);
    }
    for (int i = 0; i < block->ops.count; i++) {
        const pod_op *op = block->ops.items[i];
        pod_tensor operands[2 + POD_MAX_RANK];
        for (int k = 0; k < op->operands.count; k++)
            operands[k] = want[op->operands.items[k]->id];
        REQUIRE_OK(pod_evaluate(arena, &mxu, op, operands, &want[op->results.items[0]->id], &err));
    }
    pod_tensor *wanted = POD_NEW(arena, pod_tensor, block->results.count);
    for (int i = 0; i < block->results.count; i++)
        wanted[i] = want[block->results.items[i]->id];
    if (seed % 3) {
        pod_apply_identities(graph);
        pod_assign_layouts(&small_tiles, graph, graph);
        REQUIRE_OK(pod_verify(graph, &err));
        check_layouts_agree(block);
    }
    pod_reference_run run = {
        .graph = graph,
        .compute = {&pod_cpu_backend, mxu.kernel, .threads = seed % 80 == 0 ? 3 : 1}};
    REQUIRE_OK(pod_run_reference(arena, &run, inputs, &got, &err));
    for (int i = 0; i < block->results.count; i++)
        check_same(HERE, got[i], wanted[i]);
}

static void fusion_does_not_show(void)
{
    pod_arena *outer = arena;
    for (int seed = 0; seed < SEEDS; seed++) {
        test_context("seed %d", seed);
        arena = pod_arena_child(outer);
        check_seed(seed);
        pod_arena_destroy(arena);
    }
    arena = outer;
}

static pod_prepared_fusion prepare_only_fusion(const pod_graph *graph, const pod_fusion **fusion)
{
    pod_fusions *fusions = pod_fuse(arena, graph, true);
    pod_analyse_liveness(arena, graph, fusions);
    CHECK_EQUAL(fusions->list.count, 1);
    *fusion = &fusions->list.items[0];
    pod_prepared_fusion prepared;
    pod_cpu_backend.prepare(arena, &(pod_compute){0}, graph, fusion, 1, &prepared);
    return prepared;
}

static void an_update_from_its_own_operand_works_in_place(void)
{
    pod_graph *graph = mlir_read("func.func @main(%x: <1000xf32>, %i: <i32>) -> <1000xf32> {"
                                 "  %0 = stablehlo.slice %x [2:6] : (<1000xf32>) -> <4xf32>"
                                 "  %1 = stablehlo.dynamic_update_slice %x, %0, %i"
                                 "      : (<1000xf32>, <4xf32>, <i32>) -> <1000xf32>"
                                 "  return %1 : <1000xf32> }");
    const pod_fusion *fusion;
    pod_prepared_fusion prepared = prepare_only_fusion(graph, &fusion);
    CHECK(prepared.overwritten >= 0 &&
          fusion->reads.items[prepared.overwritten].value == graph->main->arguments.items[0]);
    CHECK_EQUAL(prepared.scratch_bytes, 4 * sizeof(float));
}

static void a_dot_reads_through_a_transpose(void)
{
    pod_graph *graph = mlir_read("func.func @main(%x: <8x64xf32>, %w: <32x64xf32>) -> <8x32xf32> {"
                                 "  %0 = stablehlo.transpose %w, dims = [1, 0]"
                                 "      : (<32x64xf32>) -> <64x32xf32>"
                                 "  %1 = stablehlo.dot_general %x, %0, contracting_dims = [1] x [0]"
                                 "      : (<8x64xf32>, <64x32xf32>) -> <8x32xf32>"
                                 "  return %1 : <8x32xf32> }");
    const pod_fusion *fusion;
    CHECK_EQUAL(prepare_only_fusion(graph, &fusion).scratch_bytes, 0);
}

TEST_MAIN(TEST(fusion_does_not_show), TEST(a_dot_reads_through_a_transpose),
          TEST(an_update_from_its_own_operand_works_in_place))
