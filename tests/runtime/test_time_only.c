/* The driver that computes only small values, against runs with values and closed forms. */
#include "program/program.h"
#include "runtime/drivers/follow.h"
#include "runtime/reference.h"
#include "runtime/shards.h"
#include "sharding/mesh.h"
#include "simulator/profile.h"

#include "tests/sharding/programs.h"
#include "tests/support/random_graph.h"

enum { SEEDS = 400 };
static const pod_type i32 = {.dtype = POD_I32};

typedef struct rig {
    pod_topology *topology;
    pod_driver *driver;
    const pod_executable *executable;
    pod_shard **arguments, **results;
    int positions;
} rig;

static rig open_rig(const char *pod)
{
    rig r = {0};
    pod_topology_options options = {.size = sizeof options, .name = pod};
    REQUIRE_OK(pod_topology_create(&options, &r.topology, &err));
    pod_arena_adopt(arena, r.topology->arena);
    REQUIRE_OK(pod_time_only_driver_create(r.topology, &r.driver, &err));
    return r;
}

static void drop_shards(rig *r)
{
    if (!r->executable)
        return;
    for (int i = 0; i < pod_executable_argument_count(r->executable) * r->positions; i++)
        r->driver->drop(r->driver, r->arguments[i]);
    for (int i = 0; i < pod_executable_result_count(r->executable) * r->positions; i++)
        r->driver->drop(r->driver, r->results[i]);
    r->executable = NULL;
}

static void close_rig(rig *r)
{
    drop_shards(r);
    r->driver->destroy(r->driver);
}

static const pod_executable *compile(const rig *r, const pod_graph *graph, int trips)
{
    int count = graph->mesh->device_count, *devices = POD_NEW(arena, int, count);
    for (int i = 0; i < count; i++)
        devices[i] = i;
    pod_compile_options options = {.size = sizeof options,
                                   .devices = devices,
                                   .device_count = count,
                                   .has_assumed_trips = true,
                                   .assumed_trips = trips};
    pod_executable *executable;
    REQUIRE_OK(
        pod_compile(&(pod_program){.graph = graph}, r->topology, &options, &executable, &err));
    pod_arena_adopt(arena, executable->arena);
    return executable;
}

static void load(rig *r, const pod_graph *graph)
{
    drop_shards(r);
    r->executable = compile(r, graph, 1);
    r->positions = graph->mesh->device_count;
    r->arguments = POD_NEW(arena, pod_shard *, graph->main->arguments.count * r->positions);
    r->results = POD_NEW(arena, pod_shard *, graph->main->results.count * r->positions);
}

/* `main` is as in programs.h, on one axis of that many devices. */
static const pod_graph *read_main(int devices, const char *main)
{
    main = replace(replace(main, "$", "stablehlo."), "];", "]>}");
    main = replace(main, "ON[", "{sdy.sharding = #sdy.sharding<@mesh, [");
    return mlir_read(
        pod_format(arena, "sdy.mesh @mesh = <['x'=%d]> func.func @main%s", devices, main));
}

static void give(const rig *r, int argument, pod_tensor whole)
{
    const pod_graph *graph = r->executable->device_graph;
    for (int p = 0; p < r->positions; p++) {
        pod_tensor shard =
            pod_cut_shard(arena, graph->mesh, graph->main->arguments.items[argument], &whole, p);
        REQUIRE_OK(r->driver->put(r->driver, p, &shard.type, shard.data,
                                  &r->arguments[argument * r->positions + p], &err));
    }
}

static void run(const rig *r)
{
    pod_loaded *loaded;
    REQUIRE_OK(
        r->driver->load(r->driver, &(pod_compilation){.executable = r->executable}, &loaded, &err));
    REQUIRE_OK(r->driver->execute(r->driver, loaded, r->arguments, NULL, r->results, &err));
    r->driver->unload(r->driver, loaded);
}

static pod_tensor fetch(const rig *r, int result, int position, bool should_be_real)
{
    pod_tensor shard = pod_tensor_alloc(arena, &r->executable->results[result].shard);
    bool is_real;
    REQUIRE_OK(r->driver->get(r->driver, r->results[result * r->positions + position], &shard.type,
                              shard.data, &is_real, &err));
    check_that(HERE, is_real == should_be_real, "result %d is%s real", result,
               is_real ? "" : " not");
    return shard;
}

static double scalar(const rig *r, int result, bool should_be_real)
{
    pod_tensor shard = fetch(r, result, r->positions - 1, should_be_real);
    return pod_load_real(shard.type.dtype, shard.data, 0);
}

static pod_tensor small_integers(const pod_type *type, pod_random *random)
{
    pod_tensor tensor = pod_tensor_alloc(arena, type);
    for (int64_t i = 0; i < pod_type_elements(type); i++)
        pod_store_real(type->dtype, tensor.data, i, pod_random_below(random, 12) - 3);
    return tensor;
}

static void check_seed(rig *r, int seed)
{
    static const char *const meshes[] = {"x=3", "x=2,y=2", "x=4,y=1,z=2", "x=3,y=2,z=2"};
    static const int devices[] = {3, 4, 8, 12};
    pod_random random = {seed};
    pod_mesh *mesh;
    test_context("seed %d", seed);
    REQUIRE_OK(pod_mesh_parse(arena, meshes[seed % 4], devices[seed % 4], &mesh, &err));
    const pod_graph *graph = random_graph(mesh, &random);
    load(r, graph);
    pod_tensor *inputs = POD_NEW(arena, pod_tensor, graph->main->arguments.count), *want;
    for (int i = 0; i < graph->main->arguments.count; i++) {
        inputs[i] = small_integers(&graph->main->arguments.items[i]->type, &random);
        give(r, i, inputs[i]);
    }
    pod_reference_run reference = {.executable = r->executable, .compute.threads = 1};
    REQUIRE_OK(pod_compute_choose(arena, &(pod_compute_choice){0}, &reference.compute, &err));
    REQUIRE_OK(pod_run_reference(arena, &reference, inputs, &want, &err));
    run(r);
    const pod_graph *spmd = r->executable->device_graph;
    for (int i = 0; i < graph->main->results.count; i++) {
        pod_tensor got = pod_tensor_zeros(arena, &want[i].type);
        for (int p = 0; p < r->positions; p++) {
            pod_tensor shard = fetch(r, i, p, true);
            CHECK(pod_join_shard(arena, spmd->mesh, spmd->main->results.items[i], &shard, p, &got));
        }
        CHECK(memcmp(got.data, want[i].data, pod_type_bytes(&got.type)) == 0);
    }
    drop_shards(r);
}

static void small_programs_equal_runs_with_values(void)
{
    rig r = open_rig("v5e-16");
    pod_arena *outer = arena;
    for (int seed = 0; seed < SEEDS; seed++) {
        arena = pod_arena_child(outer);
        check_seed(&r, seed);
        pod_arena_destroy(arena);
    }
    arena = outer;
    close_rig(&r);
}

/* The weights would take 4 TiB. */
static void a_counter_passes_a_predicate_on_missing_data(void)
{
    rig r = open_rig("v5e-256");
    load(&r, read_main(256, "(%w: <1048576x1048576xf32> ON[{'x'}, {}];, %step: <i32>) -> "
                            "(<1048576x1048576xf32>, <f32>, <i32>, <i32>) {"
                            "%one = $constant dense<1> : <i32> "
                            "%zero = $constant dense<0.0> : <f32> "
                            "%true = $constant dense<true> : <i1> "
                            "%v = $log %w : <1048576x1048576xf32> "
                            "%sum = $reduce(%v init: %zero) applies $add across dimensions = [0, 1]"
                            " : (<1048576x1048576xf32>, <f32>) -> <f32> "
                            "%loss = $divide %sum, %sum : <f32> "
                            "%each = $is_finite %v : (<1048576x1048576xf32>) -> "
                            "<1048576x1048576xi1> "
                            "%all = $reduce(%each init: %true) applies $and across dimensions = "
                            "[0, 1] : (<1048576x1048576xi1>, <i1>) -> <i1> "
                            "%next = $add %step, %one : <i32> "
                            "%good = $select %all, %next, %step : <i1>, <i32> "
                            "return %v, %loss, %next, %good : "
                            "<1048576x1048576xf32>, <f32>, <i32>, <i32> }"));
    give(&r, 1, (pod_tensor){i32, &(int32_t){41}});
    run(&r);
    CHECK(r.results[0] == NULL);
    CHECK_EQUAL(scalar(&r, 1, false), 0);
    CHECK_EQUAL(scalar(&r, 2, true), 42);
    CHECK_EQUAL(scalar(&r, 3, false), 42);
    CHECK(r.arguments[256] == r.arguments[511]);
    CHECK(r.results[512] == r.results[767]);
    close_rig(&r);
}

/* Makes n trips, each with a product, while `test` holds. It counts in threes, and scrambles h. */
static const pod_graph *loop_on(const char *test, const char *work)
{
    return read_main(
        2, pod_format(arena,
                      "(%%w: <512x512xf32>, %%n: <i32>) -> (<512x512xf32>, <i32>, <i32>, <i32>) {"
                      "%%c0 = $constant dense<0> : <i32> %%c1 = $constant dense<1> : <i32> "
                      "%%c3 = $constant dense<3> : <i32> "
                      "%%r:4 = $while(%%x = %%w, %%i = %%c0, %%k = %%c1, %%h = %%c1) : "
                      "<512x512xf32>, <i32>, <i32>, <i32> cond { %s $return %%go : <i1> } do { %s "
                      "%%i1 = $add %%i, %%c1 : <i32> %%k1 = $add %%k, %%c3 : <i32> "
                      "%%h1 = $multiply %%h, %%c3 : <i32> "
                      "$return %%y, %%i1, %%k1, %%h1 : <512x512xf32>, <i32>, <i32>, <i32> } "
                      "%%after = $add %%n, %%c1 : <i32> "
                      "return %%r#0, %%r#2, %%r#3, %%after : <512x512xf32>, <i32>, <i32>, <i32> }",
                      test, work));
}

#define BELOW_N "%go = $compare LT, %i, %n : (<i32>, <i32>) -> <i1>"
#define PRODUCT(y)                                                                                 \
    y " = $dot_general %x, %w, contracting_dims = [1] x [0] : (<512x512xf32>, <512x512xf32>) -> "  \
      "<512x512xf32> "
#define UNTIL_POSITIVE                                                                             \
    "%s = $slice %x [0:1, 0:1] : (<512x512xf32>) -> <1x1xf32> "                                    \
    "%e = $reshape %s : (<1x1xf32>) -> <f32> %z = $constant dense<0.0> : <f32> "                   \
    "%go = $compare LE, %e, %z : (<f32>, <f32>) -> <i1>"

static void run_loop(rig *r, const char *test, int32_t n)
{
    load(r, loop_on(test, PRODUCT("%y")));
    give(r, 1, (pod_tensor){i32, &n});
    run(r);
    CHECK_EQUAL(scalar(r, 3, true), n + 1);
}

static void loops_end(void)
{
    rig r = open_rig("v5e-4");
    run_loop(&r, BELOW_N, 5);
    CHECK_EQUAL(scalar(&r, 1, true), 16);
    CHECK_EQUAL(scalar(&r, 2, true), 243);

    run_loop(&r, BELOW_N, 700000000);
    CHECK_EQUAL(scalar(&r, 1, true), 2100000001);
    fetch(&r, 2, 0, false);

    run_loop(&r, UNTIL_POSITIVE, 0); /* On zeros it never would, so it makes its assumed trip. */
    CHECK_EQUAL(scalar(&r, 1, false), 4);
    close_rig(&r);
}

static const pod_profile *simulate(const pod_executable *executable, const pod_flow *flow)
{
    pod_profile *profile;
    REQUIRE_OK(pod_simulate_flow(executable, NULL, flow, &profile, &err));
    pod_arena_adopt(arena, profile->arena);
    return profile;
}

static const pod_profile *follow(rig *r, const pod_graph *graph, int32_t n)
{
    pod_flow flow;
    load(r, graph);
    give(r, 1, (pod_tensor){i32, &n});
    REQUIRE_OK(pod_follow_flow(arena, r->driver, r->executable, r->arguments, true, &flow, &err));
    return simulate(r->executable, &flow);
}

static const double product_flops = 2.0 * 512 * 512 * 512;

static void time_follows_a_bound_that_is_an_argument(void)
{
    rig r = open_rig("v5e-4");
    const pod_graph *graph = loop_on(BELOW_N, PRODUCT("%y"));
    for (int32_t n = 0; n < 100000000; n = 100 * n + 7) {
        const pod_profile *got = follow(&r, graph, n);
        const pod_profile *want = simulate(compile(&r, graph, n), &(pod_flow){0});
        CHECK_EQUAL(got->timeline.times.total_ps, want->timeline.times.total_ps);
        CHECK_NEAR(got->summary.flops, n * product_flops, 0);
        CHECK(pod_profile_note(got, 0) == NULL);
    }
    const pod_profile *assumed = follow(&r, loop_on(UNTIL_POSITIVE, PRODUCT("%y")), 9);
    CHECK_NEAR(assumed->summary.flops, product_flops, 0);
    CHECK(strstr(pod_profile_note(assumed, 0), "for 1 trip (see --trips)") != NULL);
    const char *both =
        pod_format(arena, "%s %s %%go = $and %%a, %%b : <i1>", replace(BELOW_N, "%go", "%a"),
                   replace(UNTIL_POSITIVE, "%go", "%b"));
    const pod_profile *guessed = follow(&r, loop_on(both, PRODUCT("%y")), 9);
    CHECK_NEAR(guessed->summary.flops, 9 * product_flops, 0);
    CHECK(strstr(pod_profile_note(guessed, 0), "for the 9 trips that it makes on zeros") != NULL);
    close_rig(&r);
}

static void time_follows_the_branches_that_are_taken(void)
{
    rig r = open_rig("v5e-4");
    const pod_graph *every_third = loop_on(
        BELOW_N, "%m = $remainder %i, %c3 : <i32> %y = '$case'(%m) ({" PRODUCT(
                     "%p") "$return %p : <512x512xf32> }, { $return %x : <512x512xf32> }) : "
                           "(<i32>) -> <512x512xf32>");
    const pod_summary *of_10 = &follow(&r, every_third, 10)->summary;
    const pod_summary *of_12 = &follow(&r, every_third, 12)->summary;
    const pod_summary *of_24 = &follow(&r, every_third, 24)->summary;
    CHECK_NEAR(of_10->flops, 4 * product_flops, 1e-12);
    CHECK_NEAR(of_12->time_s, of_10->time_s, 0.02);
    CHECK_NEAR(of_24->time_s, 2 * of_12->time_s, 0.02);
    close_rig(&r);
}

TEST_MAIN(TEST(small_programs_equal_runs_with_values),
          TEST(a_counter_passes_a_predicate_on_missing_data), TEST(loops_end),
          TEST(time_follows_a_bound_that_is_an_argument),
          TEST(time_follows_the_branches_that_are_taken))
