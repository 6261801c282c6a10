/* The collectives of sums, loops, boxes, reshapes and windows, and how often each runs.
 * test_random_graphs.c has their values. */
#include "program/trips.h"
#include "sharding/partition.h"
#include "tests/sharding/programs.h"

static void list_collectives(const pod_block *block, int64_t times, pod_strings *out)
{
    for (int i = 0; i < block->ops.count; i++) {
        const pod_op *op = block->ops.items[i];
        if (op->code == POD_OP_WHILE)
            list_collectives(op->regions.items[1], times * pod_trip_count(op), out);
        if (op->code == POD_OP_COLLECTIVE && times > 0)
            POD_PUSH(arena, out,
                     pod_format(arena, "%d %s %s", (int)times, pod_op_name(op),
                                pod_type_format(arena, pod_result_type(op, 0))));
    }
}

/* "5 all-gather f32[8,4]": how often each runs, and its result. */
static const char *traffic_within(const pod_graph *graph, const int64_t *room_bytes)
{
    pod_strings collectives = {0};
    pod_graph *program = pod_partition(arena, graph, &(pod_strings){0});
    pod_merge_reductions(program);
    pod_hoist_collectives(&(pod_chip_spec){.sublanes = 8}, program, room_bytes);
    list_collectives(program->main, 1, &collectives);
    return pod_join(arena, &collectives, "; ");
}

/* Besides the shorthand of programs.h, M is a matrix type, GRAM(%v) is a product of %v with itself
 * that sums along its rows, and UNREDUCED declares a matrix to be partial along x. */
static const char *expand(const char *main)
{
    main = replace(main, "GRAM(%a)",
                   "$dot_general %a, %a, contracting_dims = [0] x [0] : (M, M) -> M");
    main = replace(main, "GRAM(%b)",
                   "$dot_general %b, %b, contracting_dims = [0] x [0] : (M, M) -> M");
    main = replace(main, "UNREDUCED", "<@mesh, [{}, {}], unreduced={'x'}>");
    return replace(main, "M", "tensor<8x8xf32>");
}

static const char *traffic_of(const char *main)
{
    return traffic_within(propagated(expand(main)), NULL);
}

/* The body makes %next of %v, which starts as %start. It may use %b, which changes on each trip. */
static const char *in_loop(int trips, const char *before, const char *body, const char *result)
{
    return pod_format(arena,
                      "(%%a: M ON[{'x'}, {}];, %%w: M ON[{}, {}];) -> (M ON[%s];) {"
                      " %%zeros = $constant dense<0.0> : M %s"
                      " %%first = $constant dense<0> : <i32> %%end = $constant dense<%d> : <i32>"
                      " %%r:3 = $while(%%i = %%first, %%b = %%a, %%v = %%start) : <i32>, M, M"
                      " cond { %%go = $compare LT, %%i, %%end : (<i32>, <i32>) -> <i1>"
                      " $return %%go : <i1> }"
                      " do { %%one = $constant dense<1> : <i32> %%j = $add %%i, %%one : <i32>"
                      " %%c = $tanh %%b : M %s $return %%j, %%c, %%next : <i32>, M, M }"
                      " return %%r#2 : M }",
                      result, before, trips, body);
}

static void a_sum_from_any_start_is_reduced_once(void)
{
    const char *main = "(%a: M ON[{'x'}, {}];, %b: M ON[{'x'}, {}];, %w: M) -> (M ON[OUT];) {"
                       " %z = $constant dense<0.0> : M %k = $constant dense<4.0> : M"
                       " %0 = GRAM(%a) %1 = $add START, %0 : M %2 = GRAM(%b)"
                       " %3 = $divide %2, %k : M %4 = $subtract %1, %3 : M return %4 : M }";
    static const char *const starts[] = {"%z", "%w"};
    for (int i = 0; i < POD_COUNT(starts); i++) {
        const char *text = replace(main, "START", starts[i]);
        CHECK_TEXT(traffic_of(replace(text, "OUT", "{}, {}")), "1 all-reduce f32[8,8]");
        CHECK_TEXT(traffic_of(replace(text, "OUT", "{'x'}, {}")), "1 reduce-scatter f32[2,8]");
    }
}

static void a_loop_that_only_accumulates_reduces_once(void)
{
    const char *adds = "%g = GRAM(%b) %next = $add %v, %g : M";
    static const char *const starts[] = {"%start = $negate %zeros : M", "%start = $abs %w : M",
                                         "%start = GRAM(%a)"};
    for (int i = 0; i < POD_COUNT(starts); i++)
        CHECK_TEXT(traffic_of(in_loop(5, starts[i], adds, "{}, {}")), "1 all-reduce f32[8,8]");
    CHECK_TEXT(traffic_of(in_loop(0, starts[0], adds, "{}, {}")), "");
    const char *reads = "%g = GRAM(%b) %s = $add %v, %g : M %next = $multiply %s, %v : M";
    CHECK_TEXT(traffic_of(in_loop(5, starts[1], reads, "{}, {}")), "5 all-reduce f32[8,8]");
}

/* Each body adds to %v what some linear ops make of the partial sum %g. */
static void linear_ops_do_not_hold_a_reduction_in_its_loop(void)
{
    static const char *const terms[] = {
        "%k = $reshape %g : (M) -> <1x8x8xf32> %t = $reduce(%k init: %z) applies $add"
        " across dimensions = [0] : (<1x8x8xf32>, <f32>) -> M",
        "%k = $abs %w : M %t = $multiply %k, %g : M",
        "%t = $reverse %g, dims = [0] : M",
        "%t = $pad %g, %z, low = [1, 0], high = [-1, 0], interior = [0, 0] : (M, <f32>) -> M",
        "%k = $compare GT, %w, %zeros : (M, M) -> <8x8xi1>"
        " %t = $select %k, %g, %zeros : <8x8xi1>, M",
        "%k = $slice %g [0:4, 0:8] : (M) -> <4x8xf32>"
        " %t = $dynamic_update_slice %zeros, %k, %i, %first : (M, <4x8xf32>, <i32>, <i32>) -> M"};
    const char *before = "%start = $abs %w : M %z = $constant dense<0.0> : <f32>";
    for (int i = 0; i < POD_COUNT(terms); i++) {
        test_context("%s", terms[i]);
        const char *body =
            pod_format(arena, "%%g = GRAM(%%b) %s %%next = $add %%v, %%t : M", terms[i]);
        CHECK_TEXT(traffic_of(in_loop(5, before, body, "{}, {}")), "1 all-reduce f32[8,8]");
    }
}

#define SUM_OF_ROWS(x)                                                                             \
    "%z = $constant dense<0.0> : <f32> %s = $reduce(" x " init: %z) applies $add"                  \
    " across dimensions = [0] : (M, <f32>) -> <8xf32>"                                             \
    " %row = $broadcast_in_dim %s, dims = [1] : (<8xf32>) -> <1x8xf32>"

/* The rows of five trips are fewer bytes than the matrix, and those of nine are more. */
static void a_reduction_leaves_its_loop_only_to_move_fewer_bytes(void)
{
    const char *body =
        SUM_OF_ROWS("%b") " %t = $pad %row, %z, low = [7, 0], high = [0, 0],"
                          " interior = [0, 0] : (<1x8xf32>, <f32>) -> M %next = $add %v, %t : M";
    const char *before = "%start = $abs %w : M";
    CHECK_TEXT(traffic_of(in_loop(5, before, body, "{}, {}")), "5 all-reduce f32[8]");
    CHECK_TEXT(traffic_of(in_loop(9, before, body, "{}, {}")), "1 all-reduce f32[8,8]");
}

/* Alone, a scan over layers keeps its reductions, which overlap its work. */
static void a_stack_of_partial_sums_is_reduced_once_if_it_is_accumulated(void)
{
    const char *layers =
        "%eight = $constant dense<8> : <i32> %unit = $constant dense<1> : <i32>"
        " %q:3 = $while(%l = %first, %h = %b, %stack = %zeros) : <i32>, M, M"
        " cond { %on = $compare LT, %l, %eight : (<i32>, <i32>) -> <i1> $return %on : <i1> }"
        " do { %m = $add %l, %unit : <i32> %n = $tanh %h : M " SUM_OF_ROWS(
            "%h") " %u = $dynamic_update_slice %stack, %row, %l, %first"
                  " : (M, <1x8xf32>, <i32>, <i32>) -> M $return %m, %n, %u : <i32>, M, M }"
                  " %next = $OP %v, %q#2 : M";
    const char *main = in_loop(5, "%start = $abs %w : M", layers, "{}, {}");
    CHECK_TEXT(traffic_of(replace(main, "OP", "add")), "1 all-reduce f32[8,8]");
    CHECK_TEXT(traffic_of(replace(main, "OP", "maximum")), "40 all-reduce f32[8]");
}

/* The inner loop adds each layer's row straight to the outer loop's sum. */
static void rows_added_in_an_inner_loop_are_reduced_once(void)
{
    const char *layers =
        "%eight = $constant dense<8> : <i32> %unit = $constant dense<1> : <i32>"
        " %q:3 = $while(%l = %first, %h = %b, %sum = %v) : <i32>, M, M"
        " cond { %on = $compare LT, %l, %eight : (<i32>, <i32>) -> <i1> $return %on : <i1> }"
        " do { %m = $add %l, %unit : <i32> %n = $tanh %h : M " SUM_OF_ROWS(
            "%h") " %at = $reshape %l : (<i32>) -> <1xi32>"
                  " %u = '$scatter'(%sum, %at, %s) <{scatter_dimension_numbers = #$scatter<"
                  "update_window_dims = [0], inserted_window_dims = [0], "
                  "scatter_dims_to_operand_dims = [0]>}>"
                  " ({ ^bb0(%x: <f32>, %y: <f32>): %xy = $add %x, %y : <f32> $return %xy : <f32> })"
                  " : (M, <1xi32>, <8xf32>) -> M $return %m, %n, %u : <i32>, M, M }"
                  " %next = $reshape %q#2 : (M) -> M";
    CHECK_TEXT(traffic_of(in_loop(5, "%start = $abs %w : M", layers, "{}, {}")),
               "1 all-reduce f32[8,8]");
}

static void a_sum_over_joined_partial_sums_is_reduced_once(void)
{
    CHECK_TEXT(traffic_of("(%a: M ON[{'x'}, {}];, %b: M ON[{'x'}, {}];) -> (<8xf32> ON[{}];) {"
                          " %0 = GRAM(%a) %1 = GRAM(%b) %z = $constant dense<0.0> : <f32>"
                          " %2 = $concatenate %0, %1, dim = 0 : (M, M) -> <16x8xf32>"
                          " %3 = $reduce(%2 init: %z) applies $add across dimensions = [0]"
                          " : (<16x8xf32>, <f32>) -> <8xf32> return %3 : <8xf32> }"),
               "1 all-reduce f32[8]");
}

/* Unreduced, the sum would take four times the memory. So that is for the program to ask. */
static void a_sharded_sum_stays_unreduced_only_if_declared(void)
{
    CHECK_TEXT(traffic_of(in_loop(5, "%start = $abs %a : M",
                                  "%g = GRAM(%b) %next = $add %v, %g : M", "{'x'}, {}")),
               "5 reduce-scatter f32[2,8]");
    CHECK_TEXT(traffic_of(in_loop(5, "%start = sdy.sharding_constraint %zeros UNREDUCED : M",
                                  "%g = GRAM(%b) %h = sdy.sharding_constraint %g UNREDUCED : M"
                                  " %s = $add %v, %h : M"
                                  " %next = sdy.sharding_constraint %s UNREDUCED : M",
                                  "{'x'}, {}")),
               "1 reduce-scatter f32[2,8]");
}

static const char *gathers_in_loop(int trips, const char *source)
{
    const char *body = pod_format(arena,
                                  "%%e = $exponential %s : M"
                                  " %%g = sdy.sharding_constraint %%e <@mesh, [{}, {}]> : M"
                                  " %%next = $multiply %%v, %%g : M",
                                  source);
    return in_loop(trips, "%start = $abs %w : M", body, "{}, {}");
}

static void a_gather_leaves_its_loop_if_no_trip_changes_it(void)
{
    CHECK_TEXT(traffic_of(gathers_in_loop(5, "%a")), "1 all-gather f32[8,8]");
    CHECK_TEXT(traffic_of(gathers_in_loop(5, "%b")), "5 all-gather f32[8,8]");
    CHECK_TEXT(traffic_of(gathers_in_loop(0, "%a")), "");
}

static void a_gather_stays_if_its_loop_has_no_room(void)
{
    const char *main = replace(expand(gathers_in_loop(5, "%a")), "8x8", "128x128");
    int64_t bytes = (int64_t)128 * 128 * 4, fewer_bytes = bytes - 1;
    CHECK_TEXT(traffic_within(propagated(main), &bytes), "1 all-gather f32[128,128]");
    CHECK_TEXT(traffic_within(propagated(main), &fewer_bytes), "5 all-gather f32[128,128]");
}

static const char *traffic_of_update(int start, int size, const char *sharding)
{
    const char *main = pod_format(arena,
                                  "(%%a: <64xf32> ON[{'x'}];, %%u: BOX ON[%s];) -> <64xf32> {"
                                  " %%i = $constant dense<%d> : <i32>"
                                  " %%0 = $dynamic_update_slice %%a, %%u, %%i"
                                  " : (<64xf32>, BOX, <i32>) -> <64xf32> return %%0 : <64xf32> }",
                                  sharding, start);
    return traffic_of(replace(main, "BOX", pod_format(arena, "<%dxf32>", size)));
}

static void a_fixed_box_moves_but_not_its_array(void)
{
    CHECK_TEXT(traffic_of_update(3, 4, "{}"), "");
    CHECK_TEXT(traffic_of_update(14, 40, "{}"), "");
    CHECK_TEXT(traffic_of_update(3, 4, "{'x'}"), "1 all-gather f32[4]");
    CHECK_TEXT(traffic_of_update(1, 63, "{'x'}"), "1 permute f32[1]");
    CHECK_TEXT(traffic_of("(%a: <64xf32> ON[{'x'}];) -> (<4xf32> ON[{}];) {"
                          " %i = $constant dense<14> : <i32> %0 = $dynamic_slice %a, %i,"
                          " sizes = [4] : (<64xf32>, <i32>) -> <4xf32> return %0 : <4xf32> }"),
               "1 all-reduce f32[4]");
}

/* Shards of 8 x 5 become shards of 39, so the last device lacks 3. */
static void an_uneven_reshape_sends_only_the_difference(void)
{
    CHECK_TEXT(traffic_of("(%a: <31x5xf32> ON[{'x'}, {}];) -> (<155xf32> ON[{'x'}];) {"
                          " %0 = $reshape %a : (<31x5xf32>) -> <155xf32> return %0 : <155xf32> }"),
               "1 permute f32[3,1]");
}

/* The windows that touch a shard begin two elements before it, and end one after it. */
static void a_pooling_gradient_exchanges_halos(void)
{
    CHECK_TEXT(
        traffic_of("(%a: <64xf32> ON[{'x'}];, %g: <32xf32> ON[{'x'}];, %z: <f32>) -> <64xf32> {"
                   " %0 = '$select_and_scatter'(%a, %g, %z) <{window_dimensions = array<i64: 3>,"
                   " window_strides = array<i64: 2>, padding = dense<[[0, 1]]> : <1x2xi64>}>"
                   " ({ ^bb0(%l: <f32>, %r: <f32>):"
                   " %1 = $compare GE, %l, %r : (<f32>, <f32>) -> <i1> $return %1 : <i1> },"
                   " { ^bb0(%l: <f32>, %r: <f32>): %1 = $add %l, %r : <f32> $return %1 : <f32> })"
                   " : (<64xf32>, <32xf32>, <f32>) -> <64xf32> return %0 : <64xf32> }"),
        "1 permute f32[2]; 1 permute f32[1]; 1 permute f32[1]");
}

static void unequal_axes_swap_without_a_gather(void)
{
    CHECK_TEXT(traffic_of("(%a: M ON[{'x'}, {'y'}];) -> (M ON[{'y'}, {'x'}];) { return %a : M }"),
               "1 all-to-all f32[4,2]; 1 permute f32[4,2]");
    CHECK_TEXT(traffic_of("(%a: M ON[{}, {'y'}];) -> (M ON[{'y'}, {'x'}];) { return %a : M }"),
               "1 permute f32[4,2]");
}

TEST_MAIN(TEST(a_sum_from_any_start_is_reduced_once),
          TEST(a_loop_that_only_accumulates_reduces_once),
          TEST(linear_ops_do_not_hold_a_reduction_in_its_loop),
          TEST(a_reduction_leaves_its_loop_only_to_move_fewer_bytes),
          TEST(a_stack_of_partial_sums_is_reduced_once_if_it_is_accumulated),
          TEST(rows_added_in_an_inner_loop_are_reduced_once),
          TEST(a_sum_over_joined_partial_sums_is_reduced_once),
          TEST(a_sharded_sum_stays_unreduced_only_if_declared),
          TEST(a_gather_leaves_its_loop_if_no_trip_changes_it),
          TEST(a_gather_stays_if_its_loop_has_no_room), TEST(a_fixed_box_moves_but_not_its_array),
          TEST(an_uneven_reshape_sends_only_the_difference),
          TEST(a_pooling_gradient_exchanges_halos), TEST(unequal_axes_swap_without_a_gather))
