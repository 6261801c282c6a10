/* Which collectives a program gets, and what the user is told. test_random_graphs.c has values. */
#include "base/units.h"
#include "program/rewrite.h"
#include "program/trips.h"
#include "sharding/partition.h"
#include "tests/sharding/programs.h"

typedef struct outcome {
    const pod_graph *program;
    pod_strings collectives, warnings; /* "all-gather x f32[8,4]", by the result's shard */
    const pod_op *last_collective, *loop;
    int64_t largest_bytes, elements; /* of the results of its ops */
} outcome;

static void note(pod_op *op, void *context)
{
    outcome *o = context;
    for (int i = 0; i < op->results.count; i++) {
        o->largest_bytes = pod_max(o->largest_bytes, pod_type_bytes(&op->results.items[i]->type));
        o->elements += pod_type_elements(pod_result_type(op, i));
    }
    if (op->code == POD_OP_WHILE)
        o->loop = op;
    if (op->code != POD_OP_COLLECTIVE)
        return;
    o->last_collective = op;
    POD_PUSH(arena, &o->collectives,
             pod_format(arena, "%s %s %s", pod_op_name(op),
                        pod_axes_format(arena, o->program->mesh, &op->collective->axes),
                        pod_type_format(arena, &op->results.items[0]->type)));
}

static outcome partitioned(const pod_graph *graph)
{
    outcome o = {0};
    pod_graph *program = pod_partition(arena, graph, &o.warnings);
    pod_merge_reductions(program);
    pod_hoist_collectives(&(pod_chip_spec){.sublanes = 8}, program, NULL);
    o.program = program;
    pod_walk(o.program->main, note, &o);
    return o;
}

static const char *collectives_of(const char *main)
{
    outcome o = partitioned(propagated(main));
    return pod_join(arena, &o.collectives, "; ");
}

static void sends_nothing_where_shardings_agree(void)
{
    CHECK_TEXT(
        collectives_of(
            "(%a: <8x6x4xf32> ON[{'x'}, {}, {}];, %w: <4x12xf32> ON[{}, {'y'}];, %i: <i32>)"
            " -> <24x4x3xf32> {"
            " %0 = $dot_general %a, %w, contracting_dims = [2] x [0]"
            " : (<8x6x4xf32>, <4x12xf32>) -> <8x6x12xf32>"
            " %1 = $slice %0 [0:8, 1:3, 0:12] : (<8x6x12xf32>) -> <8x2x12xf32>"
            " %2 = $dynamic_slice %0, %i, %i, %i, sizes = [8, 1, 12]"
            " : (<8x6x12xf32>, <i32>, <i32>, <i32>) -> <8x1x12xf32>"
            " %3 = $concatenate %1, %2, dim = 1 : (<8x2x12xf32>, <8x1x12xf32>) -> <8x3x12xf32>"
            " %4 = $reverse %3, dims = [1] : <8x3x12xf32>"
            " %5 = $reshape %4 : (<8x3x12xf32>) -> <24x4x3xf32> return %5 : <24x4x3xf32> }"),
        "");
}

static void fsdp_gathers_weights_and_scatters_gradients(void)
{
    CHECK_TEXT(collectives_of("(%a: <64x8xf32> ON[{'x'}, {}];, %w: <8x4xf32> ON[{'x'}, {}];)"
                              " -> <8x4xf32> {"
                              " %0 = $dot_general %a, %w, contracting_dims = [1] x [0]"
                              " : (<64x8xf32>, <8x4xf32>) -> <64x4xf32>"
                              " %1 = $dot_general %a, %0, contracting_dims = [0] x [0]"
                              " : (<64x8xf32>, <64x4xf32>) -> <8x4xf32>"
                              " %2 = $subtract %w, %1 : <8x4xf32> return %2 : <8x4xf32> }"),
               "all-gather x f32[8,4]; reduce-scatter x f32[2,4]");
}

static int gathers_of_a_weight_used_twice(int ops_between)
{
    pod_strings between = {0};
    for (int i = 0; i < ops_between; i++)
        POD_PUSH(arena, &between,
                 pod_format(arena, "%%v%d = $tanh %%v%d : <4096x1024xf32>", i + 1, i));
    const char *dot = "contracting_dims = [1] x [0]"
                      " : (<4096x1024xf32>, <1024x1024xf32>) -> <4096x1024xf32>";
    const char *main =
        pod_format(arena,
                   "(%%a: <4096x1024xf32> ON[{'x'}, {}];, %%w: <1024x1024xf32> ON[{'x'}, {}];)"
                   " -> <4096x1024xf32> { %%v0 = $dot_general %%a, %%w, %s %s"
                   " %%0 = $dot_general %%v%d, %%w, %s return %%0 : <4096x1024xf32> }",
                   dot, pod_join(arena, &between, " "), ops_between, dot);
    return partitioned(propagated(main)).collectives.count;
}

static void keeps_a_gathered_weight_only_for_a_while(void)
{
    CHECK_EQUAL(gathers_of_a_weight_used_twice(10), 1);
    CHECK_EQUAL(gathers_of_a_weight_used_twice(1100), 2);
}

static void adds_partial_sums_before_reducing_them(void)
{
    CHECK_TEXT(collectives_of("(%a: <4x8xf32> ON[{}, {'x'}];, %b: <4x8xf32>) -> <4x4xf32> {"
                              " %0 = $dot_general %a, %b, contracting_dims = [1] x [1]"
                              " : (<4x8xf32>, <4x8xf32>) -> <4x4xf32>"
                              " %1 = $dot_general %a, %a, contracting_dims = [1] x [1]"
                              " : (<4x8xf32>, <4x8xf32>) -> <4x4xf32>"
                              " %2 = $transpose %1, dims = [1, 0] : (<4x4xf32>) -> <4x4xf32>"
                              " %3 = sdy.sharding_constraint %2 <@mesh, [{}, {}]> : <4x4xf32>"
                              " %4 = $add %0, %3 : <4x4xf32> return %4 : <4x4xf32> }"),
               "all-reduce x f32[4,4]");
}

static void looks_up_a_sharded_table_in_place(void)
{
    CHECK_TEXT(collectives_of(
                   "(%t: <1000x8xf32> ON[{'x'}, {}];, %i: <6x1xi32> ON[{'y'}, {}];) -> <6x8xf32> {"
                   " %0 = '$gather'(%t, %i) <{dimension_numbers = #$gather<offset_dims = [1],"
                   " collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>,"
                   " slice_sizes = array<i64: 1, 8>}> : (<1000x8xf32>, <6x1xi32>) -> <6x8xf32>"
                   " return %0 : <6x8xf32> }"),
               "all-reduce x f32[3,8]");
}

static void gathers_only_the_candidates_of_top_k(void)
{
    CHECK_TEXT(collectives_of("(%a: <1000xf32> ON[{'x'}];) -> <2xi32> {"
                              " %v, %i = chlo.top_k(%a, k = 2) : <1000xf32> -> (<2xf32>, <2xi32>)"
                              " return %i : <2xi32> }"),
               "all-gather x int32[8]; all-gather x f32[8]");
}

static void exchanges_only_a_halo(void)
{
    CHECK_TEXT(collectives_of("(%a: <64x5xf32> ON[{'x'}, {}];, %c: <f32>) -> <64x5xf32> {"
                              " %0 = $pad %a, %c, low = [2, 0], high = [-2, 0], interior = [0, 0]"
                              " : (<64x5xf32>, <f32>) -> <64x5xf32> return %0 : <64x5xf32> }"),
               "permute x f32[2,5]");
}

/* The elements that a device makes to join a long array and short ones, each cut in two. */
static int64_t elements_made_in_joining(int count)
{
    pod_strings arguments = {0}, names = {0};
    for (int i = 0; i < count; i++) {
        POD_PUSH(arena, &names, pod_format(arena, "%%a%d", i));
        POD_PUSH(arena, &arguments,
                 pod_format(arena, "%%a%d: <%dxf32> ON[{'y'}];", i, i == 0 ? 98 * count + 2 : 2));
    }
    const char *main = pod_format(arena,
                                  "(%s) -> (<ALL> ON[{'y'}];) {"
                                  " %%0 = $concatenate %s, dim = 0 : <ALL> return %%0 : <ALL> }",
                                  pod_join(arena, &arguments, ", "), pod_join(arena, &names, ", "));
    return partitioned(propagated(replace(main, "ALL", pod_format(arena, "%dxf32", 100 * count))))
        .elements;
}

static void joins_many_arrays_in_work_that_grows_with_their_number(void)
{
    CHECK_BETWEEN(elements_made_in_joining(200), 50 * 200, 11 * elements_made_in_joining(20));
}

static const char *collectives_of_a_roll(int size, int shift)
{
    const char *main =
        pod_format(arena,
                   "(%%a: <ALL> ON[{'x'}, {}];) -> (<ALL> ON[{'x'}, {}];) {"
                   " %%0 = $slice %%a [CUT:%d, 0:5] : (<ALL>) -> <TAIL>"
                   " %%1 = $slice %%a [0:CUT, 0:5] : (<ALL>) -> <CUTx5xf32>"
                   " %%2 = $concatenate %%0, %%1, dim = 0 : (<TAIL>, <CUTx5xf32>) -> <ALL>"
                   " return %%2 : <ALL> }",
                   size);
    main = replace(main, "ALL", pod_format(arena, "%dx5xf32", size));
    main = replace(main, "TAIL", pod_format(arena, "%dx5xf32", shift));
    return collectives_of(replace(main, "CUT", pod_format(arena, "%d", size - shift)));
}

static void a_roll_sends_only_what_changes_device(void)
{
    CHECK_TEXT(collectives_of_a_roll(4, 1), "permute x f32[1,5]");
    CHECK_TEXT(collectives_of_a_roll(64, 3), "permute x f32[3,5]");
    CHECK_TEXT(collectives_of_a_roll(64, 62), "permute x f32[2,5]");
    CHECK_TEXT(collectives_of_a_roll(64, 20), "permute x f32[4,5]; permute x f32[12,5]");
}

/* As vmap(dynamic_update_slice) writes a KV cache: every dimension has an index, heads included. */
static void updates_a_cache_where_it_lies(void)
{
    CHECK_TEXT(
        collectives_of(
            "(%c: <8x64x4xf32> ON[{'x'}, {}, {'y'}];, %i: <8x2xi32>, %n: <8x1x4xf32>) -> "
            "tensor<8x64x4xf32> {"
            " %0 = '$scatter'(%c, %i, %n) <{scatter_dimension_numbers = #$scatter<"
            "update_window_dims = [1, 2], input_batching_dims = [0],"
            " scatter_indices_batching_dims = [0], scatter_dims_to_operand_dims = [1, 2],"
            " index_vector_dim = 1>}> ({ ^bb0(%old: <f32>, %new: <f32>): $return %new : <f32> })"
            " : (<8x64x4xf32>, <8x2xi32>, <8x1x4xf32>) -> <8x64x4xf32>"
            " return %0 : <8x64x4xf32> }"),
        "");
}

static void builds_only_its_shard_of_a_mask(void)
{
    outcome o = partitioned(
        propagated("(%a: <64x64xi32> ON[{'x'}, {'y'}];) -> <64x64xi32> {"
                   " %0 = $iota dim = 0 : <64x64xi32> %1 = $constant dense<7> : <64x64xi32>"
                   " %2 = $and %0, %1 : <64x64xi32> %3 = $add %a, %2 : <64x64xi32>"
                   " return %3 : <64x64xi32> }"));
    CHECK_EQUAL(o.collectives.count, 0);
    CHECK_EQUAL(o.largest_bytes, 16 * 32 * 4);
}

static void keeps_a_loop_countable_and_gathers_once_for_it_and_after_it(void)
{
    outcome o = partitioned(
        propagated("(%a: <8xf32> ON[{'x'}];, %b: <8xf32> ON[{}];) -> (<8xf32>, <8xf32> ON[{}];) {"
                   " %c = $constant dense<0> : <i32> %n = $constant dense<5> : <i32>"
                   " %0:2 = $while(%i = %c, %v = %b) : <i32>, <8xf32>"
                   " cond { %1 = $compare LT, %i, %n : (<i32>, <i32>) -> <i1> $return %1 : <i1> }"
                   " do { %1 = $constant dense<1> : <i32> %2 = $add %i, %1 : <i32>"
                   " %3 = sdy.sharding_constraint %2 <@mesh, []> : <i32>"
                   " %4 = sdy.sharding_constraint %a <@mesh, [{}]> : <8xf32>"
                   " $return %3, %4 : <i32>, <8xf32> }"
                   " return %0#1, %a : <8xf32>, <8xf32> }"));
    CHECK_EQUAL(pod_trip_count(o.loop), 5);
    CHECK_TEXT(pod_join(arena, &o.collectives, "; "), "all-gather x f32[8]");
}

static void makes_a_hoisted_splat_inside_the_loop(void)
{
    outcome o = partitioned(propagated(
        "(%a: <8xf32> ON[{'x'}];, %p: <i1>) -> <8xf32> { %c = $constant dense<2.0> : <8xf32>"
        " %0:2 = $while(%k = %c, %v = %a) : <8xf32>, <8xf32> cond { $return %p : <i1> }"
        " do { %1 = $add %v, %k : <8xf32> $return %k, %1 : <8xf32>, <8xf32> }"
        " %2 = $add %0#0, %0#1 : <8xf32> return %2 : <8xf32> }"));
    CHECK_EQUAL(o.loop->operands.count, 1);
    CHECK_EQUAL(o.largest_bytes, 2 * 4);
}

static void says_where_and_why(void)
{
    outcome o = partitioned(propagated(
        "(%a: <8xf32> {sdy.sharding = #sdy.sharding<@mesh, [{'x'}]>, jax.buffer_donor = true},"
        " %c: <f32>) -> <f32> {"
        " %0 = $reduce(%a init: %c) applies $maximum across dimensions = [0]"
        " : (<8xf32>, <f32>) -> <f32> loc('model.py':31:8) return %0 : <f32> }"));
    CHECK_TEXT(o.last_collective->location, "model.py:31:8");
    CHECK_TEXT(o.last_collective->collective->reason,
               "combines the partial results of reduce by maximum into f32[]");
    CHECK(o.program->main->arguments.items[0]->is_donated);
    CHECK(!o.program->main->arguments.items[1]->is_donated);
}

static void warns_of_the_largest_replicated_arrays(void)
{
    const char *main =
        "(%a: <16384x4096xf32> ON[{}, {}];, %b: <16383x4096xf32>) -> <16384x4096xf64> {"
        " %0 = $tanh %a : <16384x4096xf32> %1 = $sine %0 : <16384x4096xf32>"
        " %2 = $log %1 : <16384x4096xf32> %3 = $abs %2 : <16384x4096xf32>"
        " %4 = $convert %3 : (<16384x4096xf32>) -> <16384x4096xf64> loc('m.py':2:1)"
        " return %4 : <16384x4096xf64> }";
    pod_strings warnings = partitioned(propagated(main)).warnings;
    if (CHECK_EQUAL(warnings.count, 5))
        CHECK_TEXT(warnings.items[0], "m.py:2:1: the result of convert, f64[16384,4096], is "
                                      "replicated: each of 8 devices holds all 512 MiB of it");
    CHECK_EQUAL(partitioned(propagated_on("'x'=1", main)).warnings.count, 0);
}

static void warns_of_a_detour_but_not_of_a_gathered_weight(void)
{
    pod_strings warnings =
        partitioned(
            propagated_on("'x'=3, 'y'=2",
                          "(%a: <65536x8192xf32> ON[{'x'}, {}];,"
                          " %b: <6144x6144xf32> ON[{'x'}, {'y'}];,"
                          " %w: <8192x8192xf32> ON[{'x'}, {}];) -> <65536x8192xf32> {"
                          " %0 = $dot_general %a, %w, contracting_dims = [1] x [1]"
                          " : (<65536x8192xf32>, <8192x8192xf32>) -> <65536x8192xf32>"
                          " %1 = sdy.sharding_constraint %b <@mesh, [{'y'}, {'x'}]>"
                          " : <6144x6144xf32> loc('m.py':9:4) return %0 : <65536x8192xf32> }"))
            .warnings;
    if (CHECK_EQUAL(warnings.count, 1))
        CHECK_TEXT(warnings.items[0],
                   "m.py:9:4: costly reshard: to go from f32[6144@x,6144@y] to f32[6144@y,6144@x], "
                   "an argument is gathered to 48.0 MiB a device and cut up again");
}

TEST_MAIN(TEST(sends_nothing_where_shardings_agree),
          TEST(fsdp_gathers_weights_and_scatters_gradients),
          TEST(keeps_a_gathered_weight_only_for_a_while),
          TEST(adds_partial_sums_before_reducing_them), TEST(looks_up_a_sharded_table_in_place),
          TEST(gathers_only_the_candidates_of_top_k), TEST(exchanges_only_a_halo),
          TEST(joins_many_arrays_in_work_that_grows_with_their_number),
          TEST(a_roll_sends_only_what_changes_device), TEST(updates_a_cache_where_it_lies),
          TEST(builds_only_its_shard_of_a_mask),
          TEST(keeps_a_loop_countable_and_gathers_once_for_it_and_after_it),
          TEST(makes_a_hoisted_splat_inside_the_loop), TEST(says_where_and_why),
          TEST(warns_of_the_largest_replicated_arrays),
          TEST(warns_of_a_detour_but_not_of_a_gathered_weight))
