/* Random programs with random shardings on random meshes equal the unsharded run. */
#include "program/verify.h"
#include "sharding/mesh.h"
#include "sharding/partition.h"
#include "sharding/propagate.h"
#include "tests/sharding/lockstep.h"
#include "tests/support/random_graph.h"

enum { SEEDS = 1000 };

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
    reference want = run_whole(graph, &random);
    if (seed % 4)
        pod_propagate(arena, graph);
    pod_graph *program = pod_partition(arena, graph, &(pod_strings){0});
    REQUIRE_OK(pod_verify(program, &err));
    return check_partitioned(graph, program, &want);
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
