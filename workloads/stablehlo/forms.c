/* Every op that the reader knows. The elementwise ones come from the list in program/function.h. */
#include "workloads/stablehlo/lower.h"

/* The name, the function that lowers it, and its numbers of operands, results and regions. */
#define OP(text, function, operands, results, regions)                                             \
    .name = (text), .lower = pod_lower_##function, .operand_count = (operands),                    \
    .result_count = (results), .region_count = (regions)
#define CONVOLUTION_NAMES                                                                          \
    .renamed = {                                                                                   \
        "dim_numbers=dimension_numbers", "stride=window_strides",   "pad=padding",                 \
        "lhs_dilate=lhs_dilation",       "rhs_dilate=rhs_dilation", "reverse=window_reversal"}

/* clang-format off */
static const pod_op_form forms[] = {
    /* Structure */
    {.name = "builtin.module", .syntax = POD_SYNTAX_MODULE},
    {.name = "func.func", .syntax = POD_SYNTAX_FUNCTION},
    {.name = "func.return", .syntax = POD_SYNTAX_RETURN},
    {.name = "stablehlo.return", .syntax = POD_SYNTAX_RETURN},
    {.name = "sdy.return", .syntax = POD_SYNTAX_RETURN},
    {.name = "sdy.mesh", .syntax = POD_SYNTAX_MESH},
    {.name = "stablehlo.custom_call", .renamed = {"=call_target_name"}},

    /* Arrays */
    {OP("stablehlo.constant", constant, 0, 1, 0), .renamed = {"=value"}},
    {OP("chlo.constant", constant, 0, 1, 0), .renamed = {"=value"}},
    {OP("sdy.constant", constant, 0, 1, 0), .renamed = {"=value"}},
    {OP("stablehlo.iota", iota, 0, 1, 0), .renamed = {"dim=iota_dimension"}},
    {OP("stablehlo.bitcast_convert", same, 1, 1, 0), .variant = POD_OP_BITCAST_CONVERT},
    {OP("stablehlo.reshape", same, 1, 1, 0), .variant = POD_OP_RESHAPE},
    {OP("stablehlo.broadcast", broadcast, 1, 1, 0), .renamed = {"sizes=broadcast_sizes"}},
    {OP("stablehlo.broadcast_in_dim", with_dims, 1, 1, 0), .variant = POD_OP_BROADCAST_IN_DIM,
     .renamed = {"dims=broadcast_dimensions"}},
    {OP("stablehlo.transpose", with_dims, 1, 1, 0), .variant = POD_OP_TRANSPOSE,
     .renamed = {"dims=permutation"}},
    {OP("stablehlo.reverse", with_dims, 1, 1, 0), .variant = POD_OP_REVERSE,
     .renamed = {"dims=dimensions"}},
    {OP("stablehlo.slice", slice, 1, 1, 0), .renamed = {"=ranges"}},
    {OP("stablehlo.dynamic_slice", same, POD_SOME, 1, 0), .variant = POD_OP_DYNAMIC_SLICE,
     .renamed = {"sizes=shape", "slice_sizes=shape"}},
    {OP("stablehlo.dynamic_update_slice", same, POD_SOME, 1, 0),
     .variant = POD_OP_DYNAMIC_UPDATE_SLICE},
    {OP("stablehlo.pad", pad, 2, 1, 0),
     .renamed = {"low=edge_padding_low", "high=edge_padding_high", "interior=interior_padding"}},
    {OP("stablehlo.concatenate", concatenate, POD_SOME, 1, 0), .renamed = {"dim=dimension"}},
    {OP("stablehlo.gather", gather, 2, 1, 0)},
    {OP("stablehlo.scatter", scatter, POD_SOME, POD_SOME, 1)},

    /* Arithmetic */
    {OP("stablehlo.compare", elementwise, 2, 1, 0), .variant = POD_FN_COMPARE,
     .renamed = {"=comparison_direction", "=compare_type"}},
    {OP("@mhlo.erf", elementwise, 1, 1, 0), .variant = POD_FN_ERF},
    {OP("@mhlo.tan", elementwise, 1, 1, 0), .variant = POD_FN_TAN},
    {OP("stablehlo.dot", dot, 2, 1, 0), .renamed = {"precision=precision_config"}},
    {OP("stablehlo.dot_general", dot_general, 2, 1, 0), .renamed = {"precision=precision_config"}},
    {OP("stablehlo.convolution", convolution, 2, 1, 0), CONVOLUTION_NAMES},
    {OP("stablehlo.reduce", reduce, POD_SOME, POD_SOME, 1), .syntax = POD_SYNTAX_REDUCE},
    {OP("stablehlo.reduce_window", reduce_window, POD_SOME, POD_SOME, 1)},
    {OP("stablehlo.select_and_scatter", select_and_scatter, 3, 1, 2)},
    {OP("stablehlo.sort", sort, POD_SOME, POD_SOME, 1)},
    {OP("chlo.top_k", top_k, 1, 2, 0)},
    {OP("@mhlo.topk", top_k, 1, 2, 0)},
    {OP("@ApproxTopK", approx_top_k, POD_SOME, POD_SOME, 0)},
    {OP("stablehlo.rng_bit_generator", rng, 1, 2, 0), .renamed = {"algorithm=rng_algorithm"}},

    /* Linear algebra */
    {OP("stablehlo.fft", fft, 1, 1, 0), .renamed = {"type=fft_type", "length=fft_length"}},
    {OP("stablehlo.cholesky", cholesky, 1, 1, 0)},
    {OP("stablehlo.triangular_solve", triangular_solve, 2, 1, 0)},
    {OP("@lapack_spotrf_ffi", potrf, 1, 2, 0)},
    {OP("@lapack_dpotrf_ffi", potrf, 1, 2, 0)},
    {OP("@lapack_cpotrf_ffi", potrf, 1, 2, 0)},
    {OP("@lapack_zpotrf_ffi", potrf, 1, 2, 0)},
    {OP("@lapack_strsm_ffi", trsm, 2, 1, 0)},
    {OP("@lapack_dtrsm_ffi", trsm, 2, 1, 0)},
    {OP("@lapack_ctrsm_ffi", trsm, 2, 1, 0)},
    {OP("@lapack_ztrsm_ffi", trsm, 2, 1, 0)},

    /* Symbolic sizes */
    {OP("stablehlo.get_dimension_size", dimension_size, 1, 1, 0), .renamed = {"dim=dimension"}},
    {OP("@shape_assertion", shape_assertion, POD_SOME, 0, 0)},
    {OP("stablehlo.dynamic_iota", iota, 0, 1, 0), .renamed = {"dim=iota_dimension"},
     .computed = {"shape"}},
    {OP("stablehlo.dynamic_reshape", same, 1, 1, 0), .variant = POD_OP_RESHAPE,
     .computed = {"shape"}},
    {OP("stablehlo.dynamic_broadcast_in_dim", with_dims, 1, 1, 0),
     .variant = POD_OP_BROADCAST_IN_DIM, .renamed = {"dims=broadcast_dimensions"},
     .computed = {"shape"}},
    {OP("stablehlo.real_dynamic_slice", real_dynamic_slice, 1, 1, 0),
     .computed = {"start_indices", "limit_indices", "strides"}},
    {OP("stablehlo.dynamic_pad", pad, 2, 1, 0),
     .computed = {"edge_padding_low", "edge_padding_high", "interior_padding"}},
    {OP("stablehlo.dynamic_gather", gather, 2, 1, 0), .computed = {"slice_sizes"}},
    {OP("stablehlo.dynamic_conv", convolution, 2, 1, 0), CONVOLUTION_NAMES,
     .computed = {"padding"}},
    {OP("@stablehlo.dynamic_reduce_window", reduce_window, POD_SOME, POD_SOME, 0),
     .computed = {"window_dimensions", "window_strides", "base_dilations", "window_dilations",
                  "padding"}},
    {OP("@stablehlo.dynamic_top_k", top_k, 1, 2, 0), .computed = {"k"}},
    {OP("@stablehlo.dynamic_rng_bit_generator", rng, 1, 2, 0), .computed = {"shape"}},

    /* Control */
    {OP("func.call", call, POD_ANY, POD_ANY, 0), .renamed = {"=callee"}},
    {OP("stablehlo.composite", composite, POD_ANY, POD_ANY, 0), .renamed = {"=name"}},
    {OP("stablehlo.while", while, POD_ANY, POD_ANY, 2), .syntax = POD_SYNTAX_WHILE},
    {OP("stablehlo.case", case, 1, POD_ANY, POD_SOME)},
    {OP("stablehlo.if", if, 1, POD_ANY, 2)},
    {OP("stablehlo.optimization_barrier", same, POD_ANY, POD_ANY, 0),
     .variant = POD_OP_OPTIMIZATION_BARRIER},
    {OP("stablehlo.tuple", identity, POD_ANY, POD_ANY, 0)},
    {OP("stablehlo.get_tuple_element", tuple_element, POD_ANY, POD_ANY, 0), .renamed = {"=index"}},
    {OP("stablehlo.create_token", identity, 0, 0, 0)},
    {OP("stablehlo.after_all", identity, 0, 0, 0)},

    /* Checks */
    {OP("@check.expect_eq", check_call, 2, 0, 0), .variant = POD_EXPECT_EQ},
    {OP("@check.expect_almost_eq", check_call, 2, 0, 0), .variant = POD_EXPECT_ALMOST_EQ},
    {OP("@check.expect_close", check_call, 2, 0, 0), .variant = POD_EXPECT_CLOSE},
    {OP("check.expect_eq", check_op, 2, 0, 0), .variant = POD_EXPECT_EQ},
    {OP("check.expect_almost_eq", check_op, 2, 0, 0), .variant = POD_EXPECT_ALMOST_EQ},
    {OP("check.expect_close", check_op, 2, 0, 0), .variant = POD_EXPECT_CLOSE},
    {OP("check.expect_eq_const", check_op, 1, 0, 0), .variant = POD_EXPECT_EQ,
     .renamed = {"=value"}},
    {OP("check.expect_almost_eq_const", check_op, 1, 0, 0), .variant = POD_EXPECT_ALMOST_EQ,
     .renamed = {"=value"}},

    /* Sharding */
    {OP("sdy.sharding_constraint", constraint, 1, 1, 0), .renamed = {"=sharding"}},
    {OP("sdy.reshard", constraint, 1, 1, 0), .renamed = {"=sharding"}},
    {OP("@Sharding", constraint, 1, 1, 0)},
    {OP("sdy.manual_computation", manual, POD_ANY, POD_ANY, 1), .syntax = POD_SYNTAX_MANUAL},
    {.name = "@SPMDFullToShardShape"},
    {.name = "@SPMDShardToFullShape"},
    {OP("sdy.sharding_group", hint, 1, 0, 0)},
    {OP("sdy.propagation_barrier", hint, 1, 1, 0)},
    {OP("@LayoutConstraint", hint, 1, 1, 0)},
    {OP("@annotate_device_placement", hint, 1, 1, 0)},

    /* Collectives */
    {OP("stablehlo.partition_id", device_id, 0, 1, 0), .variant = false},
    {OP("stablehlo.replica_id", device_id, 0, 1, 0), .variant = true},
    {OP("stablehlo.all_gather", collective, POD_SOME, POD_SOME, 0), .variant = POD_ALL_GATHER},
    {OP("stablehlo.all_reduce", collective, POD_SOME, POD_SOME, 1), .variant = POD_ALL_REDUCE},
    {OP("stablehlo.reduce_scatter", collective, 1, 1, 1), .variant = POD_REDUCE_SCATTER},
    {OP("stablehlo.all_to_all", collective, POD_SOME, POD_SOME, 0), .variant = POD_ALL_TO_ALL},
    {OP("stablehlo.collective_permute", collective, 1, 1, 0), .variant = POD_PERMUTE},
    {OP("stablehlo.collective_broadcast", collective, 1, 1, 0), .variant = POD_BROADCAST},
};
/* clang-format on */

static const char *after_prefix(const char *name, const char *prefix)
{
    return strncmp(name, prefix, strlen(prefix)) == 0 ? name + strlen(prefix) : NULL;
}

const pod_op_form *pod_find_form(pod_arena *arena, const char *name)
{
    for (int i = 0; i < POD_COUNT(forms); i++) {
        const char *bare = after_prefix(forms[i].name, "func.");
        bare = bare ? bare : after_prefix(forms[i].name, "builtin.");
        if (strcmp(name, forms[i].name) == 0 || (bare && strcmp(name, bare) == 0))
            return &forms[i];
    }
    const char *function = after_prefix(name, "stablehlo.");
    function = function ? function : after_prefix(name, "chlo.");
    for (int f = 0; function && f < POD_FUNCTION_COUNT; f++)
        if (strcmp(function, pod_functions[f].name) == 0) {
            pod_op_form form = {OP(name, elementwise, pod_functions[f].operand_count, 1, 0),
                                .variant = f};
            return pod_arena_copy(arena, &form, 1, sizeof form);
        }
    return NULL;
}
