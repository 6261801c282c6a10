/* Random programs with random shardings on random meshes equal the unsharded run. */
#include "compiler/passes/passes.h"
#include "program/trips.h"
#include "program/verify.h"
#include "sharding/mesh.h"
#include "sharding/partition.h"
#include "sharding/propagate.h"
#include "tests/chip/ops.h"
#include "tests/support/lockstep.h"
#include "tests/support/random_graph.h"

enum { SEEDS = 1500 };

/* Checks the results of a device program, and all else in its main block that claims to be a shard.
 */
static bool check_shards(const pod_graph *graph, const lockstep *whole, const pod_graph *program,
                         const lockstep *sharded)
{
    for (int i = 0; i < program->main->ops.count; i++) {
        const pod_op *op = program->main->ops.items[i];
        for (int r = 0; r < op->results.count; r++) {
            const pod_value *shard = op->results.items[r], *of = shard->whole;
            if (of && !lockstep_holds(sharded, shard, lockstep_value(whole, of)))
                return check_that(HERE, false, "a shard of %s is wrong",
                                  pod_op_name(of->op ? of->op : op));
        }
    }
    for (int i = 0; i < graph->main->results.count; i++) {
        const pod_value *shard = program->main->results.items[i];
        pod_tensor want = lockstep_value(whole, graph->main->results.items[i]);
        if (!CHECK(shard->whole && lockstep_holds(sharded, shard, want)))
            return false;
    }
    return true;
}

/* The operands of all collectives. A loop that depends on the data counts twice. */
static int64_t collective_bytes(const pod_block *block)
{
    int64_t bytes = 0;
    for (int i = 0; i < block->ops.count; i++) {
        const pod_op *op = block->ops.items[i];
        int64_t trips = op->code == POD_OP_WHILE ? pod_trip_count(op) : 1;
        if (op->code == POD_OP_COLLECTIVE)
            bytes += pod_type_bytes(pod_operand_type(op, 0));
        for (int r = 0; r < op->regions.count; r++)
            bytes +=
                (trips == POD_UNKNOWN_TRIPS ? 2 : trips) * collective_bytes(op->regions.items[r]);
    }
    return bytes;
}

static bool check_seed(int seed)
{
    static const char *const meshes[] = {"x=2", "x=3",         "x=4",         "x=2,y=2",
                                         "x=6", "x=4,y=1,z=2", "x=2,y=2,z=2", "x=3,y=2,z=2"};
    static const int devices[] = {2, 3, 4, 4, 6, 8, 8, 12};
    pod_random random = {seed};
    pod_mesh *mesh;
    int which = pod_random_below(&random, POD_COUNT(meshes));
    test_context("seed %d, on %s", seed, meshes[which]);
    REQUIRE_OK(pod_mesh_parse(arena, meshes[which], devices[which], &mesh, &err));
    pod_graph *graph = random_graph(mesh, &random);
    REQUIRE_OK(pod_verify(graph, &err));
    const pod_values *arguments = &graph->main->arguments;
    pod_tensor *inputs = POD_NEW(arena, pod_tensor, arguments->count);
    for (int i = 0; i < arguments->count; i++)
        inputs[i] = whole_numbers(arguments->items[i]->type, -3, 9, &random);
    lockstep whole = lockstep_run(graph, inputs);
    if (seed % 4)
        pod_propagate(arena, graph);
    pod_graph *program = pod_partition(arena, graph, &(pod_strings){0});
    int64_t unmerged_bytes = collective_bytes(program->main);
    pod_merge_reductions(program);
    CHECK_BETWEEN(collective_bytes(program->main), 0, unmerged_bytes);
    pod_hoist_collectives(&(pod_chip_spec){.sublanes = 8}, program, NULL);
    pod_apply_identities(program);
    REQUIRE_OK(pod_verify(program, &err));
    lockstep sharded = lockstep_run(program, inputs);
    return check_shards(graph, &whole, program, &sharded);
}

static void equal_the_unsharded_run(void)
{
    pod_arena *outer = arena;
    for (int seed = 0, wrong = 0; seed < SEEDS && wrong < 5; seed++) {
        arena = pod_arena_child(outer);
        wrong += !check_seed(seed);
        pod_arena_destroy(arena);
    }
    arena = outer;
}

TEST_MAIN(TEST(equal_the_unsharded_run))
