/* Collectives and shared work, on any ranks and threads, against unsharded runs and closed forms.
 */
#include "base/workers.h"
#include "chip/cpu/steps.h"
#include "collectives/algorithm.h"
#include "program/program.h"
#include "runtime/buffer.h"
#include "runtime/reference.h"
#include "runtime/shards.h"
#include "sharding/mesh.h"
#include "simulator/profile.h"

#include "tests/sharding/programs.h"
#include "tests/support/random_graph.h"
#include "tests/support/thread_ranks.h"

static atomic_int launches, launches_in_place, multiplying_launches, packings, packed_launches;

static pod_status count_launch(pod_arena *own, const pod_compute *compute, const pod_launch *launch,
                               pod_error *error)
{
    const pod_fusion *fusion = ((const pod_cpu_fusion *)launch->fusion->code)->fusion;
    for (int i = 0; i < fusion->ops.count; i++)
        multiplying_launches += pod_op_applies(fusion->ops.items[i], POD_FN_MULTIPLY);
    launches++;
    packed_launches += launch->packed != NULL;
    launches_in_place += launch->is_in_place;
    return pod_cpu_backend.launch(own, compute, launch, error);
}

static void *count_packing(pod_arena *own, const pod_compute *compute, const pod_launch *launch)
{
    packings++;
    return pod_cpu_backend.pack(own, compute, launch);
}

/* Every fusion then seems large enough for threads. */
static void overstate_work(pod_arena *own, const pod_compute *compute, const pod_graph *graph,
                           const pod_fusion *const *fusions, int count, pod_prepared_fusion *out)
{
    pod_cpu_backend.prepare(own, compute, graph, fusions, count, out);
    for (int i = 0; i < count; i++)
        out[i].work_elements = 1e9;
}

static pod_compute compute_with(int threads)
{
    static pod_backend watched;
    watched = pod_cpu_backend;
    watched.launch = count_launch;
    watched.pack = count_packing;
    watched.prepare = overstate_work;
    pod_compute compute = {.threads = threads};
    REQUIRE_OK(pod_compute_choose(arena, &(pod_compute_choice){0}, &compute, &err));
    compute.backend = &watched;
    return compute;
}

static const pod_executable *compile(const char *pod, const pod_graph *graph, const char *algorithm,
                                     pod_random *random)
{
    static struct {
        const char *name;
        pod_topology *topology;
    } kept;
    if (kept.name != pod) {
        pod_topology_release(kept.topology);
        kept.name = pod;
        REQUIRE_OK(pod_topology_create(
            &(pod_topology_options){.size = sizeof(pod_topology_options), .name = pod},
            &kept.topology, &err));
    }
    int count = kept.topology->network->device_count, *devices = POD_NEW(arena, int, count);
    for (int i = 0, shuffles = pod_random_below(random, 2); i < count; i++) {
        int other = shuffles ? pod_random_below(random, i + 1) : i;
        devices[i] = devices[other];
        devices[other] = i;
    }
    pod_compile_options options = {.size = sizeof options,
                                   .devices = devices,
                                   .device_count = graph->mesh->device_count,
                                   .algorithm = algorithm};
    pod_executable *executable;
    REQUIRE_OK(
        pod_compile(&(pod_program){.graph = graph}, kept.topology, &options, &executable, &err));
    pod_arena_adopt(arena, executable->arena);
    return executable;
}

typedef struct trial {
    const pod_executable *executable;
    const pod_tensor *inputs;
    pod_compute compute;
    int ranks;
    bool is_unshared;
    uint64_t donations; /* a bit for each argument */
    /* The run sets the rest. */
    pod_buffer **arguments[MOST_THREAD_RANKS], **results[MOST_THREAD_RANKS];
    pod_execute_stats stats[MOST_THREAD_RANKS];
    bool *donated;
    atomic_bool has_failed;
    pod_tensor *outputs;
    int64_t *link_bytes;
} trial;

static void run_rank(const pod_ranks *ranks, void *context)
{
    trial *t = context;
    pod_client client = {NULL, t->executable->topology, *ranks, t->compute};
    pod_buffer **arguments = t->arguments[ranks->rank];
    pod_error unread;
    for (int i = 0; i < pod_executable_argument_count(t->executable); i++)
        if (pod_shard_argument(
                &client, t->executable, i, t->inputs[i].data, pod_type_bytes(&t->inputs[i].type),
                &arguments[i * pod_executable_device_count(t->executable)], &unread) != POD_OK)
            t->has_failed = true;
    pod_execute_options options = {.size = sizeof options,
                                   .donated = t->donated,
                                   .counts_zero_tiles = t->is_unshared,
                                   .stats = &t->stats[ranks->rank]};
    if (pod_execute(&client, t->executable, arguments, &options, t->results[ranks->rank],
                    &unread) != POD_OK)
        t->has_failed = true;
}

/* Joins the shards of an argument or a result from all the ranks, and releases them. */
static pod_tensor join(const trial *t, pod_buffer **const *by_rank, const pod_values *values,
                       int index)
{
    const pod_mesh *mesh = t->executable->device_graph->mesh;
    const pod_value *value = values->items[index];
    pod_tensor whole = pod_tensor_zeros(arena, &value->whole->type);
    for (int p = 0; p < mesh->device_count; p++) {
        for (int r = 0; r < t->ranks; r++) {
            pod_buffer *buffer = by_rank[r][index * mesh->device_count + p];
            if (buffer && !pod_buffer_is_deleted(buffer))
                CHECK(pod_join_shard(arena, mesh, value, &buffer->array, p, &whole));
            pod_buffer_release(buffer);
        }
    }
    return whole;
}

static bool have_same_bits(const pod_tensor *a, const pod_tensor *b)
{
    return pod_type_equal(&a->type, &b->type) &&
           memcmp(a->data, b->data, pod_type_bytes(&a->type)) == 0;
}

/* It also checks that the arguments which are not donated stay as they were. */
static void run(trial *t)
{
    const pod_block *block = t->executable->device_graph->main;
    int positions = pod_executable_device_count(t->executable);
    int links = pod_network_of(t->executable)->link_count;
    t->donated = POD_NEW(arena, bool, block->arguments.count);
    for (int i = 0; i < block->arguments.count; i++)
        t->donated[i] = t->donations >> i % 64 & 1;
    for (int r = 0; r < t->ranks; r++) {
        t->arguments[r] = POD_NEW(arena, pod_buffer *, block->arguments.count * positions);
        t->results[r] = POD_NEW(arena, pod_buffer *, block->results.count * positions);
        t->stats[r] =
            (pod_execute_stats){sizeof *t->stats, .link_bytes = POD_NEW(arena, int64_t, links)};
    }
    launches = launches_in_place = multiplying_launches = packings = packed_launches = 0;
    CHECK(run_on_ranks(t->ranks, run_rank, t));
    REQUIRE_OK(t->has_failed ? pod_fail(&err, POD_ECHECK, "a rank has failed") : POD_OK);
    for (int i = 0; i < block->arguments.count; i++) {
        pod_tensor after = join(t, t->arguments, &block->arguments, i);
        CHECK(t->donated[i] || have_same_bits(&after, &t->inputs[i]));
    }
    t->outputs = POD_NEW(arena, pod_tensor, block->results.count);
    for (int i = 0; i < block->results.count; i++)
        t->outputs[i] = join(t, t->results, &block->results, i);
    t->link_bytes = POD_NEW(arena, int64_t, links);
    for (int r = 0; r < t->ranks; r++)
        for (int link = 0; link < links; link++)
            t->link_bytes[link] += t->stats[r].link_bytes[link];
}

static void check_outputs(const trial *t, const pod_tensor *want)
{
    for (int i = 0; i < pod_executable_result_count(t->executable); i++)
        check_that(HERE, have_same_bits(&t->outputs[i], &want[i]), "result %d is wrong on %d ranks",
                   i, t->ranks);
}

static void check_links(const trial *t, const int64_t *want)
{
    CHECK(memcmp(t->link_bytes, want, pod_network_of(t->executable)->link_count * sizeof *want) ==
          0);
}

static pod_tensor *random_inputs(const pod_graph *graph, pod_random *random)
{
    pod_tensor *inputs = POD_NEW(arena, pod_tensor, graph->main->arguments.count);
    for (int i = 0; i < graph->main->arguments.count; i++)
        inputs[i] = pod_tensor_random(arena, &graph->main->arguments.items[i]->type, random);
    return inputs;
}

static pod_tensor *run_unsharded(const pod_graph *graph, const pod_tensor *inputs)
{
    pod_tensor *outputs;
    REQUIRE_OK(pod_run_reference(arena,
                                 &(pod_reference_run){.graph = graph, .compute = compute_with(1)},
                                 inputs, &outputs, &err));
    return outputs;
}

static const char *random_algorithm(pod_random *random)
{
    int count = 0;
    while (pod_algorithms[count].name)
        count++;
    return pod_algorithms[pod_random_below(random, count + 1)].name;
}

static void for_each_seed(int count, void (*check)(int seed))
{
    pod_arena *outer = arena;
    for (int seed = 0; seed < count; seed++) {
        arena = pod_arena_child(outer);
        test_context("seed %d", seed);
        check(seed);
        pod_arena_destroy(arena);
    }
    arena = outer;
    pod_workers_stop();
}

static int saved_launches;

static void check_random_program(int seed)
{
    static const char *const meshes[] = {"x=3", "x=2,y=2", "x=4,y=1,z=2", "x=3,y=2,z=2"};
    static const int devices[] = {3, 4, 8, 12};
    pod_random random = {seed};
    pod_mesh *mesh;
    REQUIRE_OK(pod_mesh_parse(arena, meshes[seed % 4], devices[seed % 4], &mesh, &err));
    const pod_graph *graph = random_graph(mesh, &random);
    trial apart = {.executable = compile("v5e-16", graph, random_algorithm(&random), &random),
                   .compute = compute_with(1),
                   .ranks = 1,
                   .is_unshared = true};
    pod_tensor *inputs = POD_NEW(arena, pod_tensor, graph->main->arguments.count);
    for (int i = 0; i < graph->main->arguments.count; i++) {
        inputs[i] = pod_tensor_alloc(arena, &graph->main->arguments.items[i]->type);
        for (int64_t e = 0; e < pod_type_elements(&inputs[i].type); e++)
            pod_store_real(inputs[i].type.dtype, inputs[i].data, e,
                           pod_random_below(&random, 12) - 3);
    }
    apart.inputs = inputs;
    run(&apart);
    int unshared_launches = launches;
    for (int ranks = 1; ranks <= 5; ranks += 1 + seed % 3) {
        trial shared = {apart.executable, inputs, compute_with(1 + pod_random_below(&random, 5)),
                        ranks, .donations = pod_random_below(&random, 1 << 30)};
        run(&shared);
        check_outputs(&shared, apart.outputs);
        check_links(&shared, apart.link_bytes);
        saved_launches += unshared_launches - launches;
    }
}

static void sharing_ranks_and_threads_change_no_bit(void)
{
    for_each_seed(120, check_random_program);
    CHECK(saved_launches > 1000);
}

/* Deals some of the axes x and y, in any order, to `rank` dimensions. */
static const char *random_sharding(pod_random *random, int rank)
{
    pod_strings dims = {0};
    int x = pod_random_below(random, rank + 1), y = pod_random_below(random, rank + 1);
    const char *both = pod_random_below(random, 2) ? "{'x', 'y'}" : "{'y', 'x'}";
    for (int d = 0; d < rank; d++)
        POD_PUSH(arena, &dims,
                 d == x && d == y ? both
                 : d == x         ? "{'x'}"
                 : d == y         ? "{'y'}"
                                  : "{}");
    return pod_format(arena, "ON[%s];", pod_join(arena, &dims, ", "));
}

static pod_graph *read_main(const char *mesh, const char *main)
{
    main = replace(replace(main, "$", "stablehlo."), "];", "]>}");
    main = replace(main, "ON[", "{sdy.sharding = #sdy.sharding<@mesh, [");
    return mlir_read(pod_format(arena, "sdy.mesh @mesh = <[%s]> func.func @main%s", mesh, main));
}

/* It shards an array in another way, and sums another one along its first dimension. The sizes give
 * blocks with short rows, long rows and padding, and now and then long messages. */
static pod_graph *resharding_and_sum(const char *mesh, const char *dtype, int seed,
                                     pod_random *random)
{
    static const int sizes[] = {1, 5, 8, 24, 67, 128};
    int rows = seed % 16 == 0 ? 256 : sizes[pod_random_below(random, 5)];
    int columns = seed % 16 == 0 ? 512 : sizes[pod_random_below(random, POD_COUNT(sizes))];
    const char *a = random_sharding(random, 3), *b = random_sharding(random, 3);
    const char *c = random_sharding(random, 2), *terms = seed % 2 ? "{'x', 'y'}" : "{'x'}";
    const char *text = pod_format(arena,
                                  "(%%a: BOX %s, %%b: BOX ON[%s, {}, {}];) -> (BOX %s, FACE %s) {"
                                  "%%zero = $constant dense<%s> : <TYPE> "
                                  "%%sum = $reduce(%%b init: %%zero) applies $add across "
                                  "dimensions = [0] : (BOX, <TYPE>) -> FACE "
                                  "return %%a, %%sum : BOX, FACE }",
                                  a, terms, b, c, *dtype == 'i' ? "0" : "0.0");
    text = replace(text, "BOX", pod_format(arena, "<8x%dx%dxTYPE>", rows, columns));
    text = replace(text, "FACE", pod_format(arena, "<%dx%dxTYPE>", rows, columns));
    return read_main(mesh, replace(text, "TYPE", dtype));
}

static void check_collectives(int seed)
{
    static const char *const dtypes[] = {"i32", "bf16", "i4"};
    static const char *const meshes[] = {"'x'=4, 'y'=2", "'x'=2, 'y'=3", "'x'=8, 'y'=1"};
    pod_random random = {seed};
    const char *dtype = dtypes[seed % 3];
    const pod_graph *graph =
        resharding_and_sum(meshes[pod_random_below(&random, 3)], dtype, seed, &random);
    const pod_executable *executable =
        compile(seed < 100 ? "v4-2x2x2" : "v3-8", graph, random_algorithm(&random), &random);
    const pod_tensor *inputs = random_inputs(graph, &random);
    pod_tensor *want = run_unsharded(graph, inputs);
    pod_profile *profile;
    REQUIRE_OK(pod_simulate(executable, NULL, &profile, &err));
    for (int i = 0; i < 3; i++) {
        trial t = {executable, inputs, compute_with(1 + seed % 4),
                   i == 0   ? 1
                   : i == 1 ? 2 + seed % 4
                            : 8,
                   .donations = pod_random_below(&random, 4)};
        run(&t);
        if (i == 0 && *dtype == 'b') /* The first run's roundings are those of the schedule. */
            want[1] = t.outputs[1];
        check_outputs(&t, want);
        check_links(&t, pod_executed_link_bytes(arena, profile));
    }
    pod_profile_release(profile);
}

static void collectives_give_the_unsharded_values_and_the_simulated_traffic(void)
{
    for_each_seed(130, check_collectives);
}

/* One launch sums each device's rows. The step's other work is the same on all eight. */
static void a_replicated_update_runs_once_and_in_place(void)
{
    pod_random random = {1};
    const pod_graph *graph = read_main(
        "'x'=8", "(%w: <64xi32> ON[{}];, %g: <16x64xi32> ON[{'x'}, {}];) -> (<64xi32> ON[{}];) {"
                 "%zero = $constant dense<0> : <i32> "
                 "%sum = $reduce(%g init: %zero) applies $add across dimensions = [0] : "
                 "(<16x64xi32>, <i32>) -> <64xi32> "
                 "%new = $subtract %w, %sum : <64xi32> return %new : <64xi32> }");
    const pod_executable *executable = compile("v5e-8", graph, NULL, &random);
    const pod_tensor *inputs = random_inputs(graph, &random), *want = run_unsharded(graph, inputs);
    for (int threads = 1; threads <= 3; threads++) {
        trial t = {executable, inputs, compute_with(threads), 1, .donations = 1};
        run(&t);
        check_outputs(&t, want);
        CHECK_EQUAL(launches, 8 + 1);
        CHECK_EQUAL(launches_in_place, 1);
    }
}

/* The weight's scale is also used after the product, and the activations have a prologue too. The
 * numbers are small and whole, so the product is exact. */
static void a_shared_weight_is_converted_once(void)
{
    enum { ROWS = 8 * 128, SIDE = 128 };
    pod_random random = {3};
    const pod_graph *graph =
        read_main("'x'=8", "(%w: <128x128xi8> ON[{}, {}];, %x: <1024x128xi8> ON[{'x'}, {}];, %s: "
                           "<f32>) -> (<1024x128xf32> ON[{'x'}, {}];) {"
                           "%wide = $convert %w : (<128x128xi8>) -> <128x128xf32> "
                           "%scales = $broadcast_in_dim %s, dims = [] : (<f32>) -> <128x128xf32> "
                           "%weight = $multiply %wide, %scales : <128x128xf32> "
                           "%rows = $convert %x : (<1024x128xi8>) -> <1024x128xf32> "
                           "%y = $dot_general %rows, %weight, contracting_dims = [1] x [0] : "
                           "(<1024x128xf32>, <128x128xf32>) -> <1024x128xf32> "
                           "%shifts = $broadcast_in_dim %s, dims = [] : (<f32>) -> <1024x128xf32> "
                           "%z = $add %y, %shifts : <1024x128xf32> return %z : <1024x128xf32> }");
    pod_tensor *inputs = random_inputs(graph, &random);
    *(float *)inputs[2].data = 2;
    const int8_t *w = inputs[0].data, *x = inputs[1].data;
    pod_tensor want = pod_tensor_alloc(arena, &graph->main->results.items[0]->type);
    for (int i = 0; i < ROWS * SIDE; i++) {
        int sum = 2;
        for (int k = 0; k < SIDE; k++)
            sum += x[i / SIDE * SIDE + k] * 2 * w[k * SIDE + i % SIDE];
        ((float *)want.data)[i] = (float)sum;
    }
    trial t = {compile("v5e-8", graph, NULL, &random), inputs, compute_with(3), 1, .donations = 7};
    run(&t);
    check_outputs(&t, &want);
    CHECK_EQUAL(multiplying_launches, 1);
}

/* How a trip makes its %weight from %w, and the next trip's %w2. */
typedef struct weight_case {
    const char *name, *weight, *next;
    int packings_alone, packings_shared; /* with one device, and with eight */
} weight_case;

enum { TRIPS = 18 };

#define SAME_W "%w2 = $optimization_barrier %w : WEIGHT "
#define SCALED_BY(scalar)                                                                          \
    "%f = $convert " scalar " : (<i32>) -> <TYPE> "                                                \
    "%scales = $broadcast_in_dim %f, dims = [] : (<TYPE>) -> WEIGHT "                              \
    "%weight = $multiply %w, %scales : WEIGHT "
#define TURNED "%weight = $transpose %w, dims = [1, 0] : (WEIGHT) -> WEIGHT "

static const weight_case weight_cases[] = {
    {"transposed", TURNED, SAME_W, 1, 1},
    {"scaled", SCALED_BY("%n"), SAME_W, 1, 1},
    {"scaled by the trip", SCALED_BY("%i"), SAME_W, 0, TRIPS},
    {"negated in place", TURNED, "%w2 = $negate %w : WEIGHT ", 0, TRIPS},
    {"updated in place", TURNED,
     "%w2 = $dynamic_update_slice %w, %patch, %i, %i : (WEIGHT, <2x2xTYPE>, <i32>, <i32>) -> "
     "WEIGHT ",
     0, TRIPS},
    {"changed halfway", TURNED,
     "%half = $constant dense<8> : <i32> %is = $compare EQ, %i, %half : (<i32>, <i32>) -> <i1> "
     "%w2 = 'stablehlo.if'(%is) ({ %neg = $negate %w : WEIGHT $return %neg : WEIGHT }, "
     "{ $return %w : WEIGHT }) : (<i1>) -> WEIGHT ",
     2, 2},
};

static pod_graph *recurrence(const weight_case *c, int devices, int rows, int side,
                             const char *dtype)
{
    const char *text = pod_format(
        arena,
        "(%%w0: WEIGHT ON[{}, {}];, %%h0: STATE ON[{'x'}, {}];, %%patch: <2x2xTYPE>, %%n: <i32>) "
        "-> "
        "(STATE ON[{'x'}, {}];) {"
        "%%zero = $constant dense<0> : <i32> "
        "%%r:3 = $while(%%i = %%zero, %%w = %%w0, %%h = %%h0) : <i32>, WEIGHT, STATE cond {"
        "%%trips = $constant dense<%d> : <i32> "
        "%%more = $compare LT, %%i, %%trips : (<i32>, <i32>) -> <i1> $return %%more : <i1> } do {"
        "%s %%y = $dot_general %%h, %%weight, contracting_dims = [1] x [0] : (STATE, WEIGHT) -> "
        "STATE "
        "%%h2 = $sine %%y : STATE %s %%one = $constant dense<1> : <i32> "
        "%%i2 = $add %%i, %%one : <i32> $return %%i2, %%w2, %%h2 : <i32>, WEIGHT, STATE } "
        "return %%r#2 : STATE }",
        TRIPS, c->weight, c->next);
    text = replace(text, "WEIGHT", pod_format(arena, "<%dx%dxTYPE>", side, side));
    text = replace(text, "STATE", pod_format(arena, "<%dx%dxTYPE>", devices * rows, side));
    return read_main(pod_format(arena, "'x'=%d", devices), replace(text, "TYPE", dtype));
}

/* A run that counts zero tiles packs nothing ahead. */
static void check_recurrence(int seed)
{
    pod_random random = {seed};
    const weight_case *c = &weight_cases[seed % POD_COUNT(weight_cases)];
    int round = seed / POD_COUNT(weight_cases), devices = round % 2 ? 8 : 1;
    int rows = round < 4 ? 1 + pod_random_below(&random, 40) : 13 + pod_random_below(&random, 24);
    int side = 64 + pod_random_below(&random, 40);
    test_context("seed %d: %s", seed, c->name);
    const pod_graph *graph = recurrence(c, devices, rows, side, round < 4 ? "f32" : "bf16");
    pod_tensor *inputs = random_inputs(graph, &random);
    *(int32_t *)inputs[3].data = 3;
    trial plain = {compile("v5e-8", graph, NULL, &random), inputs, compute_with(1), 1,
                   .is_unshared = true};
    run(&plain);
    CHECK_EQUAL(packed_launches, 0);
    trial t = {plain.executable, inputs, compute_with(1 + pod_random_below(&random, 4)), 1,
               .donations = pod_random_below(&random, 4)};
    run(&t);
    check_outputs(&t, plain.outputs);
    CHECK_EQUAL(packings, devices > 1 ? c->packings_shared : c->packings_alone);
    /* A device that is alone packs a weight at its third launch, or at its eighth if stored bf16.
     */
    int waits = devices > 1 ? 0 : round >= 4 && strcmp(c->name, "scaled") != 0 ? 7 : 2;
    CHECK_EQUAL(packed_launches, packings ? devices * TRIPS - waits * packings : 0);
}

static void a_weight_is_packed_once_until_it_changes(void)
{
    for_each_seed(6 * POD_COUNT(weight_cases), check_recurrence);
}

/* Each device multiplies by its own half of an array that all of them hold. */
static void devices_share_only_the_same_part_of_a_weight(void)
{
    pod_random random = {4};
    const pod_graph *graph = read_main(
        "'x'=4, 'y'=2", "(%w: <64x256xf32> ON[{}, {}];, %x: <32x64xf32> ON[{'x'}, {}];) -> "
                        "(<32x256xf32> ON[{'x'}, {'y'}];) {"
                        "%y = $dot_general %x, %w, contracting_dims = [1] x [0] : "
                        "(<32x64xf32>, <64x256xf32>) -> <32x256xf32> return %y : <32x256xf32> }");
    const pod_tensor *inputs = random_inputs(graph, &random), *want = run_unsharded(graph, inputs);
    trial t = {compile("v5e-8", graph, NULL, &random), inputs, compute_with(3), .ranks = 1};
    run(&t);
    check_outputs(&t, want);
    CHECK_EQUAL(packings, 2);
}

static void a_layer_of_a_stack_is_shared(void)
{
    enum { ROWS = 16, SIDE = 64, LAYER = 2 };
    pod_random random = {6};
    const pod_graph *graph = read_main(
        "'x'=8", "(%stack: <4x64x64xi8>, %x: <16x64xi8> ON[{'x'}, {}];, %i: <i32>) -> "
                 "(<16x64xi32> ON[{'x'}, {}];) { %zero = $constant dense<0> : <i32> "
                 "%layer = $dynamic_slice %stack, %i, %zero, %zero, sizes = [1, 64, 64] : "
                 "(<4x64x64xi8>, <i32>, <i32>, <i32>) -> <1x64x64xi8> "
                 "%w = $reshape %layer : (<1x64x64xi8>) -> <64x64xi8> "
                 "%y = $dot_general %x, %w, contracting_dims = [1] x [0] : "
                 "(<16x64xi8>, <64x64xi8>) -> <16x64xi32> return %y : <16x64xi32> }");
    pod_tensor *inputs = random_inputs(graph, &random);
    *(int32_t *)inputs[2].data = LAYER;
    const int8_t *w = (int8_t *)inputs[0].data + LAYER * SIDE * SIDE, *x = inputs[1].data;
    pod_tensor want = pod_tensor_zeros(arena, &graph->main->results.items[0]->type);
    for (int i = 0; i < ROWS * SIDE; i++)
        for (int k = 0; k < SIDE; k++)
            ((int32_t *)want.data)[i] += x[i / SIDE * SIDE + k] * w[k * SIDE + i % SIDE];
    trial t = {compile("v5e-8", graph, NULL, &random), inputs, compute_with(3), .ranks = 1};
    run(&t);
    check_outputs(&t, &want);
    CHECK_EQUAL(packings, 1);
}

/* The right operand is made from the left one, which has a prologue. */
static void a_weight_may_come_from_the_other_operand(void)
{
    pod_random random = {5};
    const pod_graph *graph = read_main(
        "'x'=2",
        "(%a: <2x64x256xi8> ON[{'x'}, {}, {}];) -> (<2x64x64xf32> ON[{'x'}, {}, {}];) {"
        "%x = $convert %a : (<2x64x256xi8>) -> <2x64x256xf32> "
        "%y = $dot_general %x, %x, batching_dims = [0] x [0], contracting_dims = [2] x [2] "
        ": (<2x64x256xf32>, <2x64x256xf32>) -> <2x64x64xf32> return %y : <2x64x64xf32> }");
    const pod_tensor *inputs = random_inputs(graph, &random), *want = run_unsharded(graph, inputs);
    trial t = {compile("v5e-8", graph, NULL, &random), inputs, compute_with(2), .ranks = 1};
    run(&t);
    check_outputs(&t, want);
}

/* The copies on devices 0 and 1 of one array, and on device 2 of an array that differs only in an
 * element in between those that are sampled. */
static void equal_buffers_share_memory_until_one_is_donated(void)
{
    enum { LENGTH = 1000 };
    pod_random random = {2};
    const pod_graph *graph =
        read_main("'x'=1", "(%a: <1000xi32>) -> <1000xi32> {"
                           "%b = $add %a, %a : <1000xi32> return %b : <1000xi32> }");
    const pod_executable *executable = compile("v5e-8", graph, NULL, &random);
    pod_client client = {NULL, executable->topology, pod_ranks_alone(), compute_with(1)};
    int32_t numbers[LENGTH], got[LENGTH];
    for (int i = 0; i < LENGTH; i++)
        numbers[i] = i;
    pod_buffer *buffers[3], *result;
    for (int i = 0; i < 3; i++) {
        numbers[100] = i == 2 ? -1 : 100;
        REQUIRE_OK(pod_buffer_create(&client, (pod_executable_device(executable, 0) + i) % 8,
                                     &executable->arguments[0].shard, numbers, &buffers[i], &err));
    }
    CHECK(buffers[0]->array.data == buffers[1]->array.data);
    CHECK(buffers[0]->array.data != buffers[2]->array.data);
    pod_execute_options options = {.size = sizeof options, .donated = &(bool){true}};
    REQUIRE_OK(pod_execute(&client, executable, buffers, &options, &result, &err));
    pod_buffers_release(buffers, 1);
    REQUIRE_OK(pod_buffer_read(result, got, sizeof got, &err));
    CHECK(got[100] == 200 && got[LENGTH - 1] == 2 * (LENGTH - 1));
    REQUIRE_OK(pod_buffer_read(buffers[1], got, sizeof got, &err));
    CHECK(got[100] == 100 && got[LENGTH - 1] == LENGTH - 1);
    pod_buffers_release(buffers, 3);
    pod_buffer_release(result);
}

TEST_MAIN(TEST(sharing_ranks_and_threads_change_no_bit),
          TEST(collectives_give_the_unsharded_values_and_the_simulated_traffic),
          TEST(a_replicated_update_runs_once_and_in_place), TEST(a_shared_weight_is_converted_once),
          TEST(a_weight_is_packed_once_until_it_changes),
          TEST(devices_share_only_the_same_part_of_a_weight), TEST(a_layer_of_a_stack_is_shared),
          TEST(a_weight_may_come_from_the_other_operand),
          TEST(equal_buffers_share_memory_until_one_is_donated))
