/* cuBLAS takes a bf16 operand where it lies, if that is as dense matrices. Any other is packed,
 * with the passes of an f32 product end to end in depth. Tensor cores keep subnormals, so packing
 * flushes them, and an operand that stays in place is searched for them, which costs half as much
 * as a copy. In the rare case that one is found, podsim's own kernel computes the product again.
 * flushing.h tells where the search, and the tidying of the result, can be left out. */
#include "chip/cuda/products/gemm.h"

#include "base/units.h"
#include "chip/cuda/products/flushing.h"
#include "chip/cuda/scalar.h"

#include <inttypes.h>

enum {
    RESULT = 2, /* the argument after the two sides */
    /* These are rough figures for an H100, in the cycles of pod_cuda_tiling. */
    LAUNCH_CYCLES = 1 << 14, /* of cuBLAS and the passes around it */
    BYTES_PER_CYCLE = 1700,
    MACS_PER_CYCLE = 400 * 1000,
    LEAST_MATRIX_MACS = 1 << 15, /* Smaller matrices would leave its tiles almost empty. */
    THREADS = 256,
    MOST_BLOCKS = 1024, /* of a pass that loops over an array */
    RUN_ELEMENTS = 8
};

typedef struct gemm_operand {
    pod_cuda_array array;
    bool lies_along_depth;
    bool is_in_place;
} gemm_operand;

static int count_passes(const pod_cuda_planner *p, const pod_cuda_product *product)
{
    int parts = pod_cuda_parts_of(p, product);
    return (int)pod_max(1, parts * (parts + 1) / 2);
}

static void add_pass(pod_cuda_planner *p, const char *stem, const pod_cuda_text *text,
                     int64_t blocks, const pod_cuda_arguments *arguments)
{
    pod_cuda_kernel kernel = {
        .stem = stem, .header = "gemm.h", .body = pod_cuda_body(text), .threads = THREADS};
    pod_cuda_call_named(p, kernel, blocks, arguments)->is_matmul = true;
}

static int64_t looping_blocks(int64_t elements)
{
    return pod_min(pod_ceil_div(elements, THREADS * RUN_ELEMENTS), MOST_BLOCKS);
}

/* ---- the operands */

/* Whether the groups, one after another, name the long dimensions in the order in which they lie.
 */
static bool lies_in_order(const pod_type *type, const pod_dims *groups[3])
{
    int previous = -1;
    for (int g = 0; g < 3; g++)
        for (int i = 0; i < groups[g]->count; i++) {
            int dim = groups[g]->at[i];
            if (type->dims[dim] > 1 && dim < previous)
                return false;
            previous = type->dims[dim] > 1 ? dim : previous;
        }
    return true;
}

static void write_packing(const pod_cuda_planner *p, pod_cuda_text *text,
                          const pod_cuda_product *product, pod_side side, int64_t lines)
{
    const pod_cuda_factor *factor = &product->factors[side];
    pod_cuda_line(text, "typedef %s Index;", pod_cuda_index_type_of(product));
    pod_cuda_line(text,
                  "const Index batches = %" PRId64 ", lines = %" PRId64 ", depth = %" PRId64 ";",
                  product->size.batch, lines, product->size.depth);
    pod_cuda_line(text, "auto load = [=](Index batch, Index line, Index k) {\n%s\n};",
                  factor->load);
    pod_cuda_line(text, "auto widen = [](%s element) {\nreturn %s;\n};",
                  pod_cuda_ctype(product->dtype),
                  pod_cuda_value(p->arena, product->dtype, "element"));
    pod_cuda_line(text, "pod_pack_operand<%s, %s, %s>(packed, batches, lines, depth, load, widen);",
                  pod_cuda_arithmetic_of(p, product), side == POD_LHS ? "true" : "false",
                  factor->lies_along_depth ? "true" : "false");
}

/* The copy runs the way that the operand does, so that both are walked in order. */
static pod_cuda_array pack(pod_cuda_planner *p, const pod_cuda_product *product, pod_side side)
{
    pod_dot_size size = product->size;
    int64_t lines = side == POD_LHS ? size.rows : size.columns;
    int64_t elements = size.batch * lines * size.depth;
    pod_cuda_array packed =
        pod_cuda_temporary(p, (pod_type){POD_BF16, 1, {elements * count_passes(p, product)}});
    pod_cuda_text text = {.arena = p->arena};
    write_packing(p, &text, product, side, lines);
    add_pass(p, "pack", &text, pod_ceil_div(elements, THREADS * RUN_ELEMENTS),
             &(pod_cuda_arguments){{product->arguments.at[side],
                                    {.name = "packed", .array = packed, .is_written = true}}});
    return packed;
}

/* The array is still to be packed, unless it stays in place. */
static gemm_operand operand_of(const pod_dot *dot, const pod_cuda_product *product, pod_side side)
{
    pod_cuda_array array = product->arguments.at[side].array;
    const pod_dims *batch = &dot->batch[side], *depth = &dot->contracting[side];
    pod_dims free = pod_dot_free_dims(dot, side, array.type.rank);
    bool is_bf16 = product->dtype == POD_BF16;
    if (is_bf16 && lies_in_order(&array.type, (const pod_dims *[]){batch, &free, depth}))
        return (gemm_operand){array, true, true};
    if (is_bf16 && lies_in_order(&array.type, (const pod_dims *[]){batch, depth, &free}))
        return (gemm_operand){array, false, true};
    return (gemm_operand){array, product->factors[side].lies_along_depth, false};
}

/* Gives a flag for each of its blocks, so that none has to be cleared first. The argument has no
 * name if there is nothing to search. */
static pod_cuda_argument search_for_subnormals(pod_cuda_planner *p, const pod_op *op,
                                               const pod_cuda_product *product,
                                               const gemm_operand *operands)
{
    pod_cuda_arguments arguments = {0};
    pod_cuda_text text = {.arena = p->arena};
    int64_t blocks = 0;
    pod_cuda_line(&text, "bool sees = false;");
    for (int side = POD_LHS; side <= POD_RHS; side++) {
        if (!operands[side].is_in_place || p->numerics != POD_NUMERICS_TPU ||
            pod_has_no_subnormals(p->flushing, op->operands.items[side]))
            continue;
        int64_t elements = pod_type_elements(&operands[side].array.type);
        arguments.at[side] = product->arguments.at[side];
        blocks = pod_max(blocks, looping_blocks(elements));
        pod_cuda_line(&text, "sees |= pod_sees_subnormal(%s, %" PRId64 ");",
                      arguments.at[side].name, elements);
    }
    if (blocks == 0)
        return (pod_cuda_argument){0};
    pod_cuda_line(&text, "sees = __syncthreads_or(sees);\n"
                         "if (threadIdx.x == 0) {\nflags[blockIdx.x] = sees;\n}");
    pod_cuda_array flags = pod_cuda_temporary(p, (pod_type){POD_BOOL, 1, {blocks}});
    arguments.at[RESULT] = (pod_cuda_argument){.name = "flags", .array = flags, .is_written = true};
    add_pass(p, "find_subnormals", &text, blocks, &arguments);
    return (pod_cuda_argument){.name = "flags", .array = flags};
}

/* ---- the result */

static void write_tidying(const pod_cuda_planner *p, pod_cuda_text *text, pod_cuda_array sums,
                          pod_cuda_array result)
{
    int64_t elements = pod_type_elements(&result.type);
    const char *flushes = p->numerics == POD_NUMERICS_TPU ? "true" : "false";
    if (sums.buffer == result.buffer) {
        pod_cuda_line(text, "pod_tidy_in_place<%s>((%s *)result, %" PRId64 ");", flushes,
                      pod_cuda_word(pod_dtypes[result.type.dtype].bytes), elements);
        return;
    }
    pod_cuda_line(text,
                  "for (int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < %" PRId64
                  "; i += gridDim.x * blockDim.x) {",
                  elements);
    pod_cuda_line(text, "float sum = pod_tidy_sum<%s>(sums[i]);\nresult[i] = %s;\n}", flushes,
                  pod_cuda_convert(p->arena, POD_NUMERICS_IEEE, result.type.dtype, POD_F32, "sum"));
}

static void finish(pod_cuda_planner *p, const pod_cuda_product *product, pod_cuda_array sums,
                   pod_cuda_argument flags)
{
    pod_cuda_array result = product->arguments.at[RESULT].array;
    pod_cuda_arguments arguments = {{product->arguments.at[RESULT], flags}};
    pod_cuda_text text = {.arena = p->arena};
    if (sums.buffer != result.buffer)
        arguments.at[2] = (pod_cuda_argument){.name = "sums", .array = sums};
    if (flags.name) {
        arguments.at[3] = product->arguments.at[POD_LHS];
        arguments.at[4] = product->arguments.at[POD_RHS];
        pod_cuda_line(&text, "if (pod_any_is_set(flags, %" PRId64 ")) {", flags.array.type.dims[0]);
        pod_cuda_write_tile_loop(p, &text, product, &pod_cuda_small_tensor_tile);
        pod_cuda_line(&text, "return;\n}");
    }
    write_tidying(p, &text, sums, result);
    add_pass(p, "finish_gemm", &text, looping_blocks(pod_type_elements(&result.type)), &arguments);
}

/* ---- the whole */

/* What the passes around cuBLAS read and write. */
static double count_pass_bytes(const pod_cuda_planner *p, const pod_dot *dot,
                               const pod_cuda_product *product)
{
    int64_t bytes = pod_type_bytes(&product->arguments.at[RESULT].array.type);
    for (pod_side side = POD_LHS; side <= POD_RHS; side++) {
        gemm_operand operand = operand_of(dot, product, side);
        pod_type packed = pod_retype(&operand.array.type, POD_BF16);
        bytes += pod_type_bytes(&operand.array.type);
        bytes += operand.is_in_place ? 0 : pod_type_bytes(&packed) * count_passes(p, product);
    }
    return (double)bytes;
}

bool pod_cuda_gemm_pays(const pod_cuda_planner *p, const pod_dot *dot,
                        const pod_cuda_product *product)
{
    pod_dot_size size = product->size;
    int passes = count_passes(p, product);
    double macs = pod_dot_flops(size) / 2;
    int64_t longest =
        pod_max(pod_max(size.batch, size.depth * passes), pod_max(size.rows, size.columns));
    if (!pod_cuda_may_reorder(p, product) || longest > INT32_MAX ||
        macs < (double)size.batch * LEAST_MATRIX_MACS)
        return false;
    return LAUNCH_CYCLES + count_pass_bytes(p, dot, product) / BYTES_PER_CYCLE +
               passes * macs / MACS_PER_CYCLE <
           passes * pod_cuda_tiling_of(p, product).cycles;
}

void pod_cuda_multiply_by_gemm(pod_cuda_planner *p, const pod_op *op,
                               const pod_cuda_product *product)
{
    gemm_operand operands[2];
    for (pod_side side = POD_LHS; side <= POD_RHS; side++) {
        operands[side] = operand_of(&op->dot, product, side);
        if (!operands[side].is_in_place)
            operands[side].array = pack(p, product, side);
    }
    pod_cuda_argument flags = search_for_subnormals(p, op, product, operands);
    pod_cuda_array sums = product->arguments.at[RESULT].array;
    bool converts = sums.type.dtype != POD_BF16 && sums.type.dtype != POD_F32;
    if (converts)
        sums = pod_cuda_temporary(p, pod_retype(&sums.type, POD_F32));

    pod_cuda_gemm *gemm = POD_NEW(p->arena, pod_cuda_gemm, 1);
    *gemm = (pod_cuda_gemm){.dtype = POD_BF16,
                            .result_dtype = sums.type.dtype,
                            .batch = product->size.batch,
                            .rows = product->size.rows,
                            .columns = product->size.columns,
                            .depth = product->size.depth * count_passes(p, product),
                            .is_lhs_transposed = !operands[POD_LHS].lies_along_depth,
                            .is_rhs_transposed = operands[POD_RHS].lies_along_depth};
    pod_cuda_call call = {.gemm = gemm, .blocks = 1, .is_matmul = true};
    POD_PUSH(p->arena, &call.buffers, operands[POD_LHS].array.buffer);
    POD_PUSH(p->arena, &call.buffers, operands[POD_RHS].array.buffer);
    POD_PUSH(p->arena, &call.buffers, sums.buffer);
    POD_PUSH(p->arena, &p->plan.calls, call);
    if (flags.name || converts || !pod_only_feeds_arithmetic(p->flushing, op->results.items[0]))
        finish(p, product, sums, flags);
}
