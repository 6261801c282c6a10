/* The expected shardings are those that Shardy's
 * sdy-propagation-pipeline gives the same program. */
#include "tests/sharding/programs.h"

static const char *specs_of(const pod_graph *graph, const pod_values *values)
{
    pod_strings specs = {0};
    for (int i = 0; i < values->count; i++)
        POD_PUSH(arena, &specs,
                 pod_spec_format(arena, graph->mesh,
                                 values->items[i]->spec ? values->items[i]->spec : &(pod_spec){0},
                                 &values->items[i]->type));
    return pod_join(arena, &specs, " ");
}

/* "arguments -> results" */
static const char *signature(const char *main)
{
    const pod_graph *graph = propagated(main);
    return pod_format(arena, "%s -> %s", specs_of(graph, &graph->main->arguments),
                      specs_of(graph, &graph->main->results));
}

static void goes_forwards_and_sideways_through_a_dot(void)
{
    CHECK_TEXT(signature("(%a: <8x16xf32> ON[{'x'}, {'y'}];, %b: <16x4xf32>) -> <8x4xf32> {"
                         " %0 = $dot_general %a, %b, contracting_dims = [1] x [0]"
                         " : (<8x16xf32>, <16x4xf32>) -> <8x4xf32>"
                         " return %0 : <8x4xf32> }"),
               "f32[8@x,16@y] f32[16@y,4] -> f32[8@x,4]");
}

static void goes_backwards_to_an_open_argument(void)
{
    CHECK_TEXT(signature("(%a: <4x8xf32>) -> (<8x4xf32> ON[{'x'}, {'y'}];) {"
                         " %0 = $transpose %a, dims = [1, 0] : (<4x8xf32>) -> <8x4xf32>"
                         " %1 = $tanh %0 : <8x4xf32> return %1 : <8x4xf32> }"),
               "f32[4@y,8@x] -> f32[8@x,4@y]");
}

static void changes_only_open_dimensions(void)
{
    CHECK_TEXT(signature("(%a: <8x8xf32> ON[{'x', 'y'}, {}];, %b: <8x8xf32> ON[{'x', ?}, {}];,"
                         " %c: <8x8xf32> ON[{'x'}, {?}];) -> <8x8xf32> {"
                         " %0 = $clamp %a, %b, %c : <8x8xf32> return %0 : <8x8xf32> }"),
               "f32[8@(x,y),8] f32[8@(x,y),8] f32[8@x,8] -> f32[8@(x,y),8]");
}

static void gives_a_contested_axis_to_the_larger_operand(void)
{
    CHECK_TEXT(signature("(%w: <4x16xf32> ON[{'x'}, {}];, %a: <16x64xf32> ON[{}, {'x'}];)"
                         " -> <4x64xf32> { %0 = $dot_general %w, %a, contracting_dims = [1] x [0]"
                         " : (<4x16xf32>, <16x64xf32>) -> <4x64xf32>"
                         " return %0 : <4x64xf32> }"),
               "f32[4@x,16] f32[16,64@x] -> f32[4,64@x]");
}

static void hears_elementwise_ops_before_dots_and_broadcasts(void)
{
    CHECK_TEXT(signature("(%a: <8x8xf32> ON[{'x'}, {}];, %b: <8x8xf32> ON[{}, {'x'}];,"
                         " %c: <8xf32> ON[{'x'}];) -> <8x8xf32> {"
                         " %0 = $dot_general %a, %a, contracting_dims = [1] x [0]"
                         " : (<8x8xf32>, <8x8xf32>) -> <8x8xf32>"
                         " %1 = $broadcast_in_dim %c, dims = [0] : (<8xf32>) -> <8x8xf32>"
                         " %2 = $add %0, %1 : <8x8xf32> %3 = $add %2, %b : <8x8xf32>"
                         " return %3 : <8x8xf32> }"),
               "f32[8@x,8] f32[8,8@x] f32[8@x] -> f32[8,8@x]");
}

static void deals_axes_out_over_a_reshape(void)
{
    CHECK_TEXT(signature("(%a: <32xf32> ON[{'x', 'y'}];, %b: <4x6xf32> ON[{'x'}, {'y'}];,"
                         " %c: <8x6xf32> ON[{'x'}, {'y'}];) -> (<4x8xf32>, <24xf32>, <48xf32>) {"
                         " %0 = $reshape %a : (<32xf32>) -> <4x8xf32>"
                         " %1 = $reshape %b : (<4x6xf32>) -> <24xf32>"
                         " %2 = $reshape %c : (<8x6xf32>) -> <48xf32>"
                         " return %0, %1, %2 : <4x8xf32>, <24xf32>, <48xf32> }"),
               "f32[32@(x,y)] f32[4@x,6@y] f32[8@x,6@y] -> f32[4@x,8@y] f32[24@(x,y)] f32[48@x]");
}

/* Shardy does this within a program, though not for its results. */
static void splits_an_axis_that_straddles_two_dimensions(void)
{
    CHECK_TEXT(signature("(%a: <16xf32> ON[{'x'}];) -> <2x8xf32> {"
                         " %0 = $reshape %a : (<16xf32>) -> <2x8xf32> return %0 : <2x8xf32> }"),
               "f32[16@(x:(1)2,x:(2)2)] -> f32[2@x:(1)2,8@x:(2)2]");
}

static void does_not_travel_through_a_shared_splat(void)
{
    CHECK_TEXT(signature("(%a: <8xf32> ON[{'x'}];, %b: <8xf32>) -> (<8xf32>, <8xf32>) {"
                         " %c = $constant dense<1.0> : <8xf32>"
                         " %0 = $add %a, %c : <8xf32> %1 = $add %b, %c : <8xf32>"
                         " return %0, %1 : <8xf32>, <8xf32> }"),
               "f32[8@x] f32[8] -> f32[8@x] f32[8]");
}

static void goes_round_a_loop(void)
{
    CHECK_TEXT(signature("(%a: <8xf32>, %b: <8xf32> ON[{'y'}];, %p: <i1>) -> <8xf32> {"
                         " %0 = $while(%i = %a) : <8xf32> cond { $return %p : <i1> }"
                         " do { %1 = $add %i, %b : <8xf32> $return %1 : <8xf32> }"
                         " %2 = $optimization_barrier %0 : <8xf32> return %2 : <8xf32> }"),
               "f32[8@y] f32[8@y] bool[] -> f32[8@y]");
}

static void crosses_a_partly_manual_region(void)
{
    CHECK_TEXT(signature("(%a: <16x4xf32>) -> (<16x4xf32> ON[{'x', 'y'}, {}];) {"
                         " %0 = sdy.manual_computation(%a) in_shardings=[<@mesh, [{'x', ?}, {?}]>]"
                         " out_shardings=[<@mesh, [{'x', ?}, {?}]>] manual_axes={'x'}"
                         " (%b: <4x4xf32>) {"
                         " %1 = $transpose %b, dims = [1, 0] : (<4x4xf32>) -> <4x4xf32>"
                         " sdy.return %1 : <4x4xf32> } : (<16x4xf32>) -> <16x4xf32>"
                         " return %0 : <16x4xf32> }"),
               "f32[16@x,4@y] -> f32[16@(x,y),4]");
}

TEST_MAIN(TEST(goes_forwards_and_sideways_through_a_dot), TEST(goes_backwards_to_an_open_argument),
          TEST(changes_only_open_dimensions), TEST(gives_a_contested_axis_to_the_larger_operand),
          TEST(hears_elementwise_ops_before_dots_and_broadcasts),
          TEST(deals_axes_out_over_a_reshape), TEST(splits_an_axis_that_straddles_two_dimensions),
          TEST(does_not_travel_through_a_shared_splat), TEST(goes_round_a_loop),
          TEST(crosses_a_partly_manual_region))
