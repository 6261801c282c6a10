#include "chip/cuda/products/product.h"

#include "base/units.h"
#include "chip/cuda/scalar.h"

#include <inttypes.h>

enum { LONE_THREADS = 128 };

/* ---- the arithmetic */

static pod_dtype sum_dtype_of(const pod_cuda_planner *p, const pod_cuda_product *product)
{
    const pod_dtype_info *info = &pod_dtypes[product->dtype];
    if (info->kind == POD_KIND_FLOAT)
        return product->dtype == POD_F64 ? POD_F64 : POD_F32;
    if (info->kind == POD_KIND_COMPLEX)
        return p->numerics == POD_NUMERICS_IEEE ? product->dtype : POD_C128;
    bool wraps_anyway = product->result_dtype == POD_I32 || product->result_dtype == POD_U32;
    if (wraps_anyway || (info->bytes == 1 && product->dtype != POD_BOOL))
        return POD_I32;
    return info->kind == POD_KIND_SIGNED ? POD_I64 : POD_U64;
}

static bool is_wider_than_bf16(pod_dtype dtype)
{
    return dtype == POD_F32 || dtype == POD_F16;
}

int pod_cuda_parts_of(const pod_cuda_planner *p, const pod_cuda_product *product)
{
    bool splits = p->numerics == POD_NUMERICS_TPU && is_wider_than_bf16(product->dtype);
    return splits ? (int)product->precision + 1 : 0;
}

bool pod_cuda_may_reorder(const pod_cuda_planner *p, const pod_cuda_product *product)
{
    return p->sums == POD_SUMS_FAST && sum_dtype_of(p, product) == POD_F32 &&
           (p->numerics == POD_NUMERICS_TPU || !is_wider_than_bf16(product->dtype));
}

pod_cuda_tiling pod_cuda_tiling_of(const pod_cuda_planner *p, const pod_cuda_product *product)
{
    return pod_cuda_choose_tiling(product->size, pod_dtypes[sum_dtype_of(p, product)].bytes,
                                  pod_cuda_may_reorder(p, product));
}

const char *pod_cuda_arithmetic_of(const pod_cuda_planner *p, const pod_cuda_product *product)
{
    pod_dtype sum = sum_dtype_of(p, product);
    if (sum == POD_F32 && p->numerics == POD_NUMERICS_TPU)
        return pod_format(p->arena, "pod_mxu_sums<%d>", pod_cuda_parts_of(p, product));
    if (sum == POD_F32)
        return "pod_fused_sums";
    if (pod_dtype_is_integer(sum))
        return pod_format(p->arena, "pod_integer_sums<%s, %s>", pod_cuda_ctype(sum),
                          pod_cuda_word(pod_dtypes[sum].bytes));
    return pod_format(p->arena, "%s<%s>", sum == POD_F64 ? "pod_plain_sums" : "pod_complex_sums",
                      pod_cuda_ctype(sum));
}

/* ---- the kernel */

/* Half the range leaves room for an index to pass the end by a tile. */
const char *pod_cuda_index_type_of(const pod_cuda_product *product)
{
    pod_dot_size size = product->size;
    int64_t largest = pod_max(product->largest_index, size.depth);
    largest = pod_max(largest, size.batch * size.rows * size.columns);
    for (int i = 0; i < POD_CUDA_MOST_ARGUMENTS; i++)
        largest = pod_max(largest, pod_type_elements(&product->arguments.at[i].array.type));
    return largest < INT32_MAX / 2 ? "int" : "int64_t";
}

/* A narrow element waits in a whole register. To pack two into one would wait for their loads. */
static const char *held_type_of(pod_dtype dtype)
{
    return pod_dtypes[dtype].bytes < (int)sizeof(uint32_t) ? "uint32_t" : pod_cuda_ctype(dtype);
}

static void write_factors(const pod_cuda_planner *p, pod_cuda_text *text,
                          const pod_cuda_product *product)
{
    pod_dtype sum = sum_dtype_of(p, product);
    const char *held = held_type_of(product->dtype);
    pod_cuda_line(text, "auto widen = [](%s held) {\n%s element = held;", held,
                  pod_cuda_ctype(product->dtype));
    pod_cuda_line(text, "return (Sums::number)%s;\n};",
                  sum == POD_F32 ? pod_cuda_value(p->arena, product->dtype, "element")
                                 : pod_cuda_convert(p->arena, POD_NUMERICS_IEEE, sum,
                                                    product->dtype, "element"));
    for (int side = POD_LHS; side <= POD_RHS; side++) {
        const pod_cuda_factor *factor = &product->factors[side];
        pod_cuda_line(text,
                      "auto %s_lines = pod_operand_of<%s, %s>([=](Index line, Index k) -> %s {",
                      side == POD_LHS ? "lhs" : "rhs", side == POD_LHS ? "true" : "false",
                      factor->lies_along_depth ? "true" : "false", held);
        pod_cuda_line(text, "%s\n}, widen);", product->size.depth ? factor->load : "return {};");
    }
}

/* All that follows from `batch`. A sum of f32 has already been flushed, if it is to be. */
static void write_product(const pod_cuda_planner *p, pod_cuda_text *text,
                          const pod_cuda_product *product)
{
    pod_dot_size size = product->size;
    pod_dtype sum = sum_dtype_of(p, product);
    pod_cuda_line(text, "pod_product_size<Index> size = {%" PRId64 ", %" PRId64 ", %" PRId64 "};",
                  size.rows, size.columns, size.depth);
    if (product->setup)
        pod_cuda_line(text, "%s", product->setup);
    write_factors(p, text, product);
    pod_cuda_line(text, "auto store = [=](Index row, Index column, Sums::number sum) {");
    pod_cuda_line(text, "%s value = %s;\n%s\n};", pod_cuda_ctype(product->result_dtype),
                  pod_cuda_convert(p->arena, sum == POD_F32 ? POD_NUMERICS_IEEE : p->numerics,
                                   product->result_dtype, sum, "sum"),
                  product->store);
}

static void write_types(const pod_cuda_planner *p, pod_cuda_text *text,
                        const pod_cuda_product *product)
{
    pod_cuda_line(text, "typedef %s Index;\ntypedef %s Sums;", pod_cuda_index_type_of(product),
                  pod_cuda_arithmetic_of(p, product));
}

static int64_t count_tiles(pod_dot_size size, const pod_cuda_tile *tile)
{
    return size.batch * pod_ceil_div(size.rows, tile->rows) *
           pod_ceil_div(size.columns, tile->columns);
}

/* The work of one block, whose tile is the one numbered `block`. */
static void write_tile(const pod_cuda_planner *p, pod_cuda_text *text,
                       const pod_cuda_product *product, const pod_cuda_tile *tile)
{
    if (tile->own_rows)
        pod_cuda_line(text, "typedef pod_ordered_unit<Sums, %d, %d, %d, %d, %d> Unit;", tile->rows,
                      tile->columns, tile->depth, tile->own_rows, tile->own_columns);
    else
        pod_cuda_line(text, "typedef pod_tensor_unit<Sums, %d> Unit;", tile->rows);
    pod_cuda_line(text, "const Index down = %" PRId64 ", across = %" PRId64 ";",
                  pod_ceil_div(product->size.rows, tile->rows),
                  pod_ceil_div(product->size.columns, tile->columns));
    pod_cuda_line(text, "Index batch = block / (down * across);\n"
                        "Index top = block / across %% down * Unit::ROWS;\n"
                        "Index left = block %% across * Unit::COLUMNS;");
    write_product(p, text, product);
    pod_cuda_line(text, "pod_multiply_tile<Unit>(size, top, left, lhs_lines, rhs_lines, store);");
}

void pod_cuda_write_tile_loop(const pod_cuda_planner *p, pod_cuda_text *text,
                              const pod_cuda_product *product, const pod_cuda_tile *tile)
{
    write_types(p, text, product);
    pod_cuda_line(text, "for (Index block = blockIdx.x; block < %" PRId64 "; block += gridDim.x) {",
                  count_tiles(product->size, tile));
    write_tile(p, text, product, tile);
    pod_cuda_line(text, "__syncthreads();\n}");
}

/* Neighbouring threads take the elements whose factors are neighbours. */
static void write_lone_threads(const pod_cuda_planner *p, pod_cuda_text *text,
                               const pod_cuda_product *product)
{
    pod_dot_size size = product->size;
    pod_cuda_line(text,
                  "const Index batches = %" PRId64 ", down = %" PRId64 ", across = %" PRId64 ";",
                  size.batch, size.rows, size.columns);
    pod_cuda_line(text, "Index thread = (Index)blockIdx.x * %d + threadIdx.x;", LONE_THREADS);
    pod_cuda_line(text, "if (thread >= batches * down * across) {\nreturn;\n}");
    pod_cuda_line(text, "%s",
                  product->is_batch_minor
                      ? "Index batch = thread / across % batches, top = thread / across / batches;"
                      : "Index batch = thread / across / down, top = thread / across % down;");
    write_product(p, text, product);
    pod_cuda_line(text, "pod_multiply_lines<Sums>(size, top, thread %% across, lhs_lines, "
                        "rhs_lines, store);");
}

void pod_cuda_multiply(pod_cuda_planner *p, const pod_cuda_product *product)
{
    pod_dot_size size = product->size;
    pod_cuda_tile tile = pod_cuda_tiling_of(p, product).tile;
    pod_cuda_text text = {.arena = p->arena};
    write_types(p, &text, product);
    if (tile.threads) {
        pod_cuda_line(&text, "unsigned block = blockIdx.x;");
        write_tile(p, &text, product, &tile);
    } else {
        write_lone_threads(p, &text, product);
    }
    pod_cuda_kernel kernel = {.stem = product->stem,
                              .header = product->header ? product->header : "mxu.h",
                              .body = pod_cuda_body(&text),
                              .threads = tile.threads ? tile.threads : LONE_THREADS,
                              .least_blocks = tile.least_blocks};
    int64_t blocks = tile.threads
                         ? count_tiles(size, &tile)
                         : pod_ceil_div(size.batch * size.rows * size.columns, LONE_THREADS);
    pod_cuda_call_named(p, kernel, blocks, &product->arguments)->is_matmul = true;
}

/* ---- indices */

/* The digit that counts `length` steps of `inner`, in an index that is below `whole`. */
static const char *digit_text(pod_arena *arena, const char *index, int64_t inner, int64_t length,
                              int64_t whole)
{
    if (length <= 1 || whole == 0)
        return "0";
    if (inner > 1)
        index = pod_format(arena, "%s / %" PRId64, index, inner);
    return inner * length < whole ? pod_format(arena, "%s %% %" PRId64, index, length) : index;
}

static int64_t length_from(const pod_type *type, const pod_dims *dims, int first)
{
    int64_t length = 1;
    for (int i = first; i < dims->count; i++)
        length *= type->dims[dims->at[i]];
    return length;
}

const char *pod_cuda_digit(pod_arena *arena, const char *index, const pod_type *type,
                           const pod_dims *dims, int i)
{
    return digit_text(arena, index, length_from(type, dims, i + 1), type->dims[dims->at[i]],
                      length_from(type, dims, 0));
}

const char *pod_cuda_offset(pod_arena *arena, const char *index, const pod_type *type,
                            const pod_dims *dims)
{
    int64_t all[POD_MAX_RANK], strides[POD_MAX_RANK] = {0}, inner[POD_MAX_RANK] = {0};
    pod_type_strides(type, all);
    pod_type box = {.rank = dims->count};
    for (int i = 0; i < dims->count; i++) {
        box.dims[i] = type->dims[dims->at[i]];
        strides[i] = all[dims->at[i]];
    }
    int64_t whole = pod_type_elements(&box);
    if (whole <= 1)
        return "0";
    pod_type_strides(&box, inner);
    pod_merge_dims(&box, strides, inner);
    pod_strings terms = {0};
    for (int d = 0; d < box.rank; d++) {
        const char *digit = digit_text(arena, index, inner[d], box.dims[d], whole);
        POD_PUSH(arena, &terms,
                 strides[d] == 1 ? digit : pod_format(arena, "%s * %" PRId64, digit, strides[d]));
    }
    return pod_join(arena, &terms, " + ");
}

bool pod_cuda_has_minor_dim(const pod_type *type, const pod_dims *dims)
{
    int minor = type->rank - 1;
    while (minor > 0 && type->dims[minor] == 1)
        minor--;
    return pod_dims_find(dims, minor) >= 0;
}
