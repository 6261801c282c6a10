/* Clients, buffers and pod_execute in one process, through podsim.h alone. */
#include "tests/library/sample.h"
#include "tests/support/check.h"

#include <pthread.h>

static pod_topology *topology;
static pod_client *client;
static pod_executable *executable;
static pod_buffer *arguments[SHARDS], *results[SHARDS];
static sample_outputs got;

static pod_topology *topology_named(const char *name)
{
    pod_topology *made;
    pod_topology_options options = {.size = sizeof options, .name = name};
    REQUIRE_OK(pod_topology_create(&options, &made, &err));
    return made;
}

static void start(const char *pod, const int *devices)
{
    make_sample();
    topology = topology_named(pod);
    pod_program *program;
    pod_compile_options options = {
        .size = sizeof options, .devices = devices, .device_count = devices ? DEVICES : 0};
    REQUIRE_OK(pod_program_parse(sample_text, NULL, &program, &err));
    REQUIRE_OK(pod_compile(program, topology, &options, &executable, &err));
    pod_program_release(program);
    REQUIRE_OK(pod_client_create(topology, NULL, &client, &err));
    for (int i = 0; i < ARRAYS; i++)
        REQUIRE_OK(shard_input(client, executable, i, arguments, &err));
}

/* The buffers go last, to show that the order is free. */
static void finish(void)
{
    pod_topology_release(topology);
    pod_client_release(client);
    pod_executable_release(executable);
    release_all(arguments, SHARDS);
    release_all(results, SHARDS);
}

static pod_status execute(const pod_execute_options *options)
{
    release_all(results, SHARDS);
    return pod_execute(client, executable, arguments, options, results, &err);
}

static void check_run(const pod_execute_options *options)
{
    REQUIRE_OK(execute(options));
    REQUIRE_OK(gather_outputs(client, executable, results, &got, &err));
    CHECK(is_expected(&got));
}

static const bool none[ARRAYS] = {false};
static const pod_execute_options keeping = {.size = sizeof keeping, .donated = none};

static void runs_on_any_devices_in_any_order(void)
{
    static const struct {
        const char *pod;
        int devices[DEVICES];
    } cases[] = {{"v5e-4", {3, 0, 1, 2}},       {"v5e-16", {4, 5, 6, 7}},
                 {"v5e-16", {15, 0, 9, 2}},     {"v5e-16", {10, 5, 6, 9}},
                 {"v4-4x4x4", {63, 1, 20, 42}}, {"v3-8", {7, 6, 0, 3}}};
    for (int i = 0; i < POD_COUNT(cases); i++) {
        test_context("case %d", i);
        start(cases[i].pod, cases[i].devices);
        check_run(NULL);
        for (int position = 0; position < DEVICES; position++)
            CHECK_EQUAL(pod_buffer_device(results[position]), cases[i].devices[position]);
        finish();
    }
}

static void only_donated_buffers_change(void)
{
    start("v5e-4", NULL);
    check_run(&keeping);
    check_run(&keeping);
    check_run(NULL);
    for (int i = 0; i < SHARDS; i++)
        CHECK_EQUAL(pod_buffer_is_deleted(arguments[i]), i / DEVICES == DONATED);
    float shard[SIDE / DEVICES][SIDE];
    CHECK_FAILS(pod_buffer_read(arguments[DONATED * DEVICES], shard, sizeof shard, &err),
                POD_EINVAL, "deleted");
    CHECK_FAILS(execute(NULL), POD_EINVAL, "argument 2, position 0: the buffer is deleted");

    release_all(&arguments[DONATED * DEVICES], DEVICES);
    REQUIRE_OK(shard_input(client, executable, DONATED, arguments, &err));
    REQUIRE_OK(pod_buffer_read(arguments[DONATED * DEVICES + 1], shard, sizeof shard, &err));
    CHECK_EQUAL(shard[1][2], (SIDE / DEVICES + 1) * SIDE + 2);
    check_run(
        &(pod_execute_options){.size = sizeof keeping, .donated = (bool[]){true, true, true}});
    for (int i = 0; i < SHARDS; i++)
        CHECK(pod_buffer_is_deleted(arguments[i]));
    finish();
}

/* Puts `wrong` in the place of the last shard, after all the others have been accepted. */
static pod_status execute_with(pod_buffer *wrong)
{
    pod_buffer *right = arguments[SHARDS - 1];
    arguments[SHARDS - 1] = wrong;
    pod_status status = execute(NULL);
    arguments[SHARDS - 1] = right;
    return status;
}

static void misuse_is_refused_and_changes_nothing(void)
{
    start("v5e-4", NULL);
    CHECK_FAILS(execute_with(NULL), POD_EINVAL, "is NULL");
    CHECK_FAILS(execute_with(arguments[SHARDS - 2]), POD_EINVAL, "must be on device");
    CHECK_FAILS(execute_with(arguments[DEVICES - 1]), POD_EINVAL,
                "is f32[8,2], but must be f32[48,192]");
    CHECK_FAILS(execute(&(pod_execute_options){0}), POD_EINVAL, "size");
    CHECK_FAILS(
        execute(&(pod_execute_options){.size = sizeof keeping, .stats = &(pod_execute_stats){0}}),
        POD_EINVAL, "size");

    pod_topology *other = topology_named("v5e-4");
    pod_client *stranger;
    pod_buffer *foreign, *unmade[SHARDS];
    const pod_type *type = pod_buffer_type(arguments[SHARDS - 1]);
    REQUIRE_OK(pod_client_create(other, NULL, &stranger, &err));
    REQUIRE_OK(pod_buffer_create(stranger, pod_executable_device(executable, 3), type, inputs.c,
                                 &foreign, &err));
    CHECK_FAILS(execute_with(foreign), POD_EINVAL, "another topology");
    CHECK_FAILS(pod_execute(stranger, executable, arguments, NULL, unmade, &err), POD_EINVAL,
                "another topology");
    pod_buffer_release(foreign);
    pod_client_release(stranger);
    pod_topology_release(other);

    CHECK_FAILS(pod_buffer_create(client, 4, type, inputs.c, unmade, &err), POD_EINVAL, "device 4");
    CHECK_FAILS(pod_buffer_create(client, 0, &(pod_type){POD_F32, 1, {-1}}, inputs.c, unmade, &err),
                POD_EINVAL, "negative");
    CHECK_FAILS(pod_buffer_read(arguments[0], &got, 3, &err), POD_EINVAL, "has 64 bytes");
    CHECK_FAILS(pod_shard_argument(client, executable, 0, inputs.a, 4, unmade, &err), POD_EINVAL,
                "has 192 bytes");
    CHECK_FAILS(pod_shard_argument(client, executable, 3, inputs.a, 4, unmade, &err), POD_EINVAL,
                "no argument 3");
    CHECK_FAILS(
        pod_gather_result(client, executable, 2, arguments, got.doubled, sizeof got.doubled, &err),
        POD_EINVAL, "result 2, position 0");
    check_run(NULL);
    finish();
}

static void a_donated_buffer_serves_one_argument(void)
{
    static const char text[] =
        "func.func @main(%a: tensor<f32>, %b: tensor<f32>) -> tensor<f32> {\n"
        "  %sum = stablehlo.add %a, %b : tensor<f32>\n"
        "  return %sum : tensor<f32>\n}\n";
    pod_program *program;
    topology = topology_named("v5e-1");
    REQUIRE_OK(pod_program_parse(text, NULL, &program, &err));
    REQUIRE_OK(pod_compile(program, topology, NULL, &executable, &err));
    pod_program_release(program);
    REQUIRE_OK(pod_client_create(topology, NULL, &client, &err));
    float number = 21;
    REQUIRE_OK(
        pod_buffer_create(client, 0, &(pod_type){.dtype = POD_F32}, &number, arguments, &err));
    arguments[1] = arguments[0];
    for (int mask = 1; mask < 4; mask++)
        CHECK_FAILS(execute(&(pod_execute_options){.size = sizeof keeping,
                                                   .donated = (bool[]){mask & 1, mask & 2}}),
                    POD_EINVAL, "another argument or call is using it");
    REQUIRE_OK(execute(NULL));
    REQUIRE_OK(pod_buffer_read(results[0], &number, sizeof number, &err));
    CHECK_EQUAL(number, 42);
    arguments[1] = NULL;
    finish();
}

static pod_status create_client(pod_client_options options)
{
    options.size = sizeof options;
    return pod_client_create(topology, &options, &client, &err);
}

static void bad_client_options_are_refused(void)
{
    topology = topology_named("v5e-1");
    CHECK_FAILS(create_client((pod_client_options){.backend = "gpu"}), POD_EINVAL, "cpu, cuda");
    CHECK_FAILS(create_client((pod_client_options){.kernel = "fast"}), POD_EINVAL,
                "unknown kernel");
    CHECK_FAILS(create_client((pod_client_options){.threads = -1}), POD_EINVAL, "threads");
    CHECK_FAILS(create_client((pod_client_options){.mpi_comm = ""}), POD_EINVAL,
                "no MPI library is loaded");
    pod_topology_release(topology);
}

static void statistics_count_the_bytes(void)
{
    /* On a line of four chips, the twelve blocks of the all-to-all make twenty hops. */
    start("v5e-4x1", (int[]){0, 1, 2, 3});
    int links = pod_client_link_count(client);
    pod_execute_stats stats = {.size = sizeof stats, .link_bytes = POD_NEW(arena, int64_t, links)};
    check_run(&(pod_execute_options){.size = sizeof keeping, .stats = &stats});
    int64_t sum = 0, block_bytes = sizeof inputs.c / DEVICES / DEVICES;
    for (int link = 0; link < links; link++)
        sum += stats.link_bytes[link];
    CHECK_EQUAL(stats.moved_bytes, sum);
    CHECK_BETWEEN(sum, 20 * block_bytes + 1, 20 * block_bytes + sizeof got.sum * 20 * TRIPS);
    CHECK_EQUAL(stats.most_trips, -1);
    CHECK(stats.mxu_flops_per_s > 0 && stats.zero_tile_share > 1);
    finish();
}

static void older_statistics_get_only_their_fields(void)
{
    start("v5e-4", NULL);
    pod_execute_stats stats = {.size = offsetof(pod_execute_stats, most_trips), .most_trips = 7};
    check_run(&(pod_execute_options){.size = sizeof keeping, .stats = &stats});
    CHECK(stats.moved_bytes > 0);
    CHECK_EQUAL(stats.most_trips, 7);
    finish();
}

static void overlapping_lists_are_refused_and_kept(void)
{
    start("v5e-4", NULL);
    for (int offset = 0; offset < SHARDS; offset += SHARDS - 1) {
        pod_buffer *list[2 * SHARDS];
        memcpy(list, arguments, sizeof arguments);
        CHECK_FAILS(pod_execute(client, executable, list, NULL, list + offset, &err), POD_EINVAL,
                    "overlap");
        CHECK(memcmp(list, arguments, sizeof arguments) == 0);
    }
    check_run(NULL);
    finish();
}

#define CHECK_REFUSES_NULL(call) CHECK_FAILS(call, POD_EINVAL, "is NULL")

static void null_inputs_to_the_compiler_are_refused(void)
{
    pod_program *program;
    pod_profile *profile;
    char *report;
    pod_parse_options no_types = {.size = sizeof no_types, .argument_count = 2};
    pod_parse_options negative = {.size = sizeof negative, .symbolic_size_count = -2};
    CHECK_REFUSES_NULL(pod_program_parse(NULL, NULL, &program, &err));
    CHECK_REFUSES_NULL(pod_program_parse(sample_text, &no_types, &program, &err));
    CHECK_FAILS(pod_program_parse(sample_text, &negative, &program, &err), POD_EINVAL, "of -2");
    REQUIRE_OK(pod_program_parse(sample_text, NULL, &program, &err));
    topology = topology_named("v5e-8");
    CHECK_REFUSES_NULL(pod_compile(NULL, topology, NULL, &executable, &err));
    CHECK_REFUSES_NULL(pod_compile(program, NULL, NULL, &executable, &err));
    CHECK_FAILS(pod_compile(program, topology, NULL, &executable, &err), POD_EINVAL, ".devices");
    CHECK_REFUSES_NULL(pod_simulate(NULL, NULL, &profile, &err));
    CHECK_REFUSES_NULL(pod_run(1, NULL, &report, &err));
    CHECK_REFUSES_NULL(pod_run(2, (const char *[]){"topo", NULL}, &report, &err));
    pod_program_release(program);
    pod_topology_release(topology);
}

static void null_inputs_to_the_runtime_are_refused(void)
{
    start("v5e-4", NULL);
    const pod_type *type = pod_buffer_type(arguments[0]);
    size_t bytes = sizeof inputs.a;
    CHECK_REFUSES_NULL(pod_client_create(NULL, NULL, &(pod_client *){0}, &err));
    CHECK_REFUSES_NULL(pod_buffer_create(NULL, 0, type, inputs.a, results, &err));
    CHECK_REFUSES_NULL(pod_buffer_create(client, 0, NULL, inputs.a, results, &err));
    CHECK_REFUSES_NULL(pod_buffer_create(client, 0, type, NULL, results, &err));
    CHECK_REFUSES_NULL(pod_buffer_read(NULL, &got, 64, &err));
    CHECK_REFUSES_NULL(pod_buffer_read(arguments[0], NULL, 64, &err));
    CHECK_REFUSES_NULL(pod_shard_argument(NULL, executable, 0, inputs.a, bytes, results, &err));
    CHECK_REFUSES_NULL(pod_shard_argument(client, NULL, 0, inputs.a, bytes, results, &err));
    CHECK_REFUSES_NULL(pod_shard_argument(client, executable, 0, inputs.a, bytes, NULL, &err));
    CHECK_REFUSES_NULL(pod_gather_result(NULL, executable, 1, arguments, got.a, bytes, &err));
    CHECK_REFUSES_NULL(pod_gather_result(client, NULL, 1, arguments, got.a, bytes, &err));
    CHECK_REFUSES_NULL(pod_gather_result(client, executable, 1, NULL, got.a, bytes, &err));
    CHECK_REFUSES_NULL(pod_execute(NULL, executable, arguments, NULL, results, &err));
    CHECK_REFUSES_NULL(pod_execute(client, NULL, arguments, NULL, results, &err));
    CHECK_REFUSES_NULL(pod_execute(client, executable, NULL, NULL, results, &err));
    CHECK_REFUSES_NULL(pod_execute(client, executable, arguments, NULL, NULL, &err));
    CHECK(!pod_buffer_is_deleted(NULL));
    check_run(NULL);
    finish();
}

enum { THREADS = 4, RUNS = 20 };

typedef struct worker {
    pthread_t thread;
    sample_outputs got;
    int right_runs;
} worker;

static void *run_many_times(void *context)
{
    worker *w = context;
    for (int run = 0; run < RUNS; run++) {
        pod_buffer *own[SHARDS];
        pod_error error;
        w->right_runs +=
            pod_execute(client, executable, arguments, &keeping, own, &error) == POD_OK &&
            gather_outputs(client, executable, own, &w->got, &error) == POD_OK &&
            is_expected(&w->got);
        release_all(own, SHARDS);
    }
    return NULL;
}

static void threads_share_an_executable_and_buffers(void)
{
    start("v5e-4", NULL);
    worker *workers = POD_NEW(arena, worker, THREADS);
    for (int i = 0; i < THREADS; i++)
        CHECK_EQUAL(pthread_create(&workers[i].thread, NULL, run_many_times, &workers[i]), 0);
    for (int i = 0; i < THREADS; i++) {
        pthread_join(workers[i].thread, NULL);
        CHECK_EQUAL(workers[i].right_runs, RUNS);
    }
    check_run(NULL);
    finish();
}

TEST_MAIN(TEST(runs_on_any_devices_in_any_order), TEST(only_donated_buffers_change),
          TEST(misuse_is_refused_and_changes_nothing), TEST(a_donated_buffer_serves_one_argument),
          TEST(bad_client_options_are_refused), TEST(statistics_count_the_bytes),
          TEST(older_statistics_get_only_their_fields),
          TEST(overlapping_lists_are_refused_and_kept),
          TEST(null_inputs_to_the_compiler_are_refused),
          TEST(null_inputs_to_the_runtime_are_refused),
          TEST(threads_share_an_executable_and_buffers))
