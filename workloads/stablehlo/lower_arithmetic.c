/* The ops that compute on elements. */
#include "base/units.h"
#include "workloads/stablehlo/lower.h"

static void read_comparison(pod_op_site *site, pod_elementwise *how)
{
    static const char *const directions[] = {"EQ", "NE", "GE", "GT", "LE", "LT", NULL};
    static const char *const orders[] = {"TOTALORDER", "FLOAT",  "SIGNED",
                                         "UNSIGNED",   "NOTYPE", NULL};
    const pod_attribute *order = pod_find_attribute(&site->attributes, "compare_type");
    how->comparison = (pod_comparison)pod_need_choice(site, "comparison_direction", directions);
    how->is_total_order = order && pod_choice_of(site, order, orders) == 0;
}

/* The pretty form is "format = e5m10". */
static void read_format(pod_op_site *site, pod_elementwise *how)
{
    enum { MOST_BITS = 1000 };
    const pod_attribute *format = pod_find_attribute(&site->attributes, "format");
    if (!format) {
        how->exponent_bits = pod_need_below(site, "exponent_bits", MOST_BITS);
        how->mantissa_bits = pod_need_below(site, "mantissa_bits", MOST_BITS);
        return;
    }
    pod_scanner in = *site->scope.reader->in;
    in.at = format->at;
    for (int i = 0; i < 2; i++) {
        if (*in.at != "em"[i])
            pod_refuse(&in, format->at, "expected a format such as e5m10");
        in.at++;
        *(i == 0 ? &how->exponent_bits : &how->mantissa_bits) =
            (int)pod_scan_integer(&in, 0, MOST_BITS);
    }
}

void pod_put_function(pod_op_site *site, pod_function function)
{
    pod_elementwise how = {.function = function};
    if (function == POD_FN_COMPARE)
        read_comparison(site, &how);
    if (function == POD_FN_REDUCE_PRECISION)
        read_format(site, &how);
    pod_put_op(site, POD_OP_ELEMENTWISE)->elementwise = how;
}

void pod_lower_elementwise(pod_op_site *site)
{
    pod_put_function(site, (pod_function)site->op->form->variant);
}

/* Two float types meet in one that holds both; other mixtures, in the type of the result. So
 * do any operands of a result in double precision, since the MXU would sum them in single. */
static void unify_operands(pod_op_site *site)
{
    pod_value **operands = site->operands.items;
    pod_dtype a = operands[0]->type.dtype, b = operands[1]->type.dtype,
              common = site->types.items[0].dtype;
    bool is_double = common == POD_F64 || common == POD_C128;
    if (a == b && !is_double)
        return;
    if (!is_double && pod_dtypes[a].kind == POD_KIND_FLOAT &&
        pod_dtypes[b].kind == POD_KIND_FLOAT) {
        int excess_bytes = pod_dtypes[a].bytes - pod_dtypes[b].bytes;
        if (excess_bytes != 0)
            common = excess_bytes > 0 ? a : b;
        else
            common = pod_dtypes[a].bytes == 1 ? POD_BF16 : POD_F32;
    }
    for (int i = 0; i < 2; i++)
        operands[i] = pod_put_convert(site, operands[i], common);
}

/* The fewest bf16 passes that are at least as accurate as the algorithm. */
static pod_precision precision_of_algorithm(pod_op_site *site, const pod_attribute *algorithm)
{
    const pod_attribute *type = pod_find_attribute(&algorithm->items, "lhs_precision_type");
    const pod_attribute *passes = pod_find_attribute(&algorithm->items, "num_primitive_operations");
    if (!type || !passes || passes->kind != POD_ATTRIBUTE_INTEGER)
        pod_refuse_op(site, "its algorithm lacks lhs_precision_type or num_primitive_operations");
    if (strcmp(type->text, "bf16") == 0 || strncmp(type->text, "f8", 2) == 0)
        return passes->integer > 3
                   ? POD_PRECISION_HIGHEST
                   : (passes->integer > 1 ? POD_PRECISION_HIGH : POD_PRECISION_DEFAULT);
    bool has_11_bits = strcmp(type->text, "tf32") == 0 || strcmp(type->text, "f16") == 0;
    return has_11_bits && passes->integer == 1 ? POD_PRECISION_HIGH : POD_PRECISION_HIGHEST;
}

static pod_precision read_precision(pod_op_site *site)
{
    static const char *const names[] = {"DEFAULT", "HIGH", "HIGHEST", NULL};
    const pod_attribute *config = pod_find_attribute(&site->attributes, "precision_config");
    const pod_attribute *algorithm = pod_find_attribute(&site->attributes, "algorithm");
    int64_t precision = algorithm ? precision_of_algorithm(site, algorithm) : POD_PRECISION_DEFAULT;
    for (int i = 0; config && i < config->items.count; i++)
        precision = pod_max(precision, pod_choice_of(site, config->items.items[i], names));
    return (pod_precision)precision;
}

static void emit_dot(pod_op_site *site, pod_dot dot)
{
    dot.precision = read_precision(site);
    unify_operands(site);
    pod_put_op(site, POD_OP_DOT_GENERAL)->dot = dot;
}

void pod_lower_dot(pod_op_site *site)
{
    emit_dot(site,
             (pod_dot){.contracting = {{1, {site->operands.items[0]->type.rank - 1}}, {1, {0}}}});
}

/* The pretty form has both sides in one attribute: "[1] x [0]". */
static void read_sides(pod_op_site *site, const char *const keys[3], pod_dims dims[2])
{
    const pod_attribute *both = pod_find_attribute(&site->attributes, keys[2]);
    if (both && both->items.count != 2)
        pod_refuse(site->scope.reader->in, both->at, "expected dimensions such as [1] x [0]");
    for (int side = POD_LHS; side <= POD_RHS; side++)
        dims[side] =
            both ? pod_dims_of(site, both->items.items[side]) : pod_get_dims(site, keys[side]);
}

void pod_lower_dot_general(pod_op_site *site)
{
    static const char *const batch[] = {"lhs_batching_dimensions", "rhs_batching_dimensions",
                                        "batching_dims"};
    static const char *const contracting[] = {"lhs_contracting_dimensions",
                                              "rhs_contracting_dimensions", "contracting_dims"};
    pod_dot dot = {0};
    read_sides(site, batch, dot.batch);
    read_sides(site, contracting, dot.contracting);
    emit_dot(site, dot);
}

static pod_window read_window(pod_op_site *site, int rank, const int64_t *sizes,
                              const char *base_dilation_key, const char *window_dilation_key)
{
    const int64_t *strides = pod_get_integers(site, "window_strides", rank, 1);
    const int64_t *padding = pod_get_integers(site, "padding", 2 * rank, 0);
    const int64_t *base_dilations = pod_get_integers(site, base_dilation_key, rank, 1);
    const int64_t *window_dilations = pod_get_integers(site, window_dilation_key, rank, 1);
    pod_window window = {0};
    for (int d = 0; d < rank; d++)
        window.dims[d] = (pod_window_dim){.size = sizes[d],
                                          .stride = strides[d],
                                          .low = padding[2 * d],
                                          .high = padding[2 * d + 1],
                                          .base_dilation = base_dilations[d],
                                          .window_dilation = window_dilations[d]};
    return window;
}

/* From "[b, 0, 1, f]": the places of the two letters, and then of 0, 1 and so on. */
static pod_dims read_layout(pod_op_site *site, const pod_attribute *layout,
                            const char *const letters[3])
{
    pod_dims dims = {.count = layout->items.count};
    unsigned seen = 0;
    for (int d = 0; d < dims.count; d++) {
        const pod_attribute *item = layout->items.items[d];
        bool is_spatial = item->kind == POD_ATTRIBUTE_INTEGER;
        int64_t role = is_spatial ? 2 + pod_min(item->integer, POD_MAX_RANK)
                                  : pod_choice_of(site, item, letters);
        if (dims.count > POD_MAX_RANK || role >= dims.count || (is_spatial && role < 2) ||
            seen >> role & 1)
            pod_refuse(site->scope.reader->in, item->at, "expected %s, %s and 0, 1, ... once each",
                       letters[0], letters[1]);
        seen |= 1U << role;
        dims.at[role] = d;
    }
    return dims;
}

void pod_lower_convolution(pod_op_site *site)
{
    static const char *const data_letters[] = {"b", "f", NULL}, *const kernel_letters[] = {"o", "i",
                                                                                           NULL};
    const pod_attribute *layouts = pod_need_attribute(site, "dimension_numbers");
    if (layouts->items.count == 1)
        layouts = layouts->items.items[0];
    if (layouts->items.count != 3)
        pod_refuse(site->scope.reader->in, layouts->at,
                   "expected dimensions such as [b, 0, f]x[0, i, o]->[b, 0, f]");
    pod_convolution c = {.precision = read_precision(site)};
    c.input = read_layout(site, layouts->items.items[0], data_letters);
    c.kernel = read_layout(site, layouts->items.items[1], kernel_letters);
    c.output = read_layout(site, layouts->items.items[2], data_letters);
    c.feature_groups = *pod_get_integers(site, "feature_group_count", 1, 1);
    c.batch_groups = *pod_get_integers(site, "batch_group_count", 1, 1);

    int rank = (int)pod_max(c.kernel.count - 2, 0);
    int64_t sizes[POD_MAX_RANK] = {0};
    for (int d = 0; d < rank; d++)
        sizes[d] = site->operands.items[1]->type.dims[c.kernel.at[2 + d]];
    c.window = read_window(site, rank, sizes, "lhs_dilation", "rhs_dilation");
    const int64_t *reversals = pod_get_integers(site, "window_reversal", rank, 0);
    for (int d = 0; d < rank; d++)
        c.window.dims[d].is_reversed = reversals[d];
    unify_operands(site);
    pod_put_op(site, POD_OP_CONVOLUTION)->convolution = POD_KEEP(site, c);
}

pod_block *pod_lower_per_element(pod_op_site *site, int index)
{
    pod_op_scope scope = site->scope;
    scope.is_per_element = true;
    const pod_mlir_op *owner = site->op;
    if (owner->regions.count == 0)
        owner =
            pod_function_named(scope.reader, pod_need_attribute(site, "called_computations"))->op;
    return pod_lower_region(scope, owner->regions.items[index], NULL, site->op->at);
}

pod_op *pod_put_combining(pod_op_site *site, pod_opcode code)
{
    pod_block *body = pod_lower_per_element(site, 0);
    pod_values *operands = &site->operands;
    int count = body->results.count;
    for (int i = 0; 2 * count <= operands->count && i < count; i++) {
        pod_dtype dtype = body->results.items[i]->type.dtype;
        pod_value **input = &operands->items[i],
                  **other = &operands->items[operands->count - count + i];
        if (pod_dtypes[dtype].bytes > pod_dtypes[(*input)->type.dtype].bytes) {
            *input = pod_put_convert(site, *input, dtype);
            *other = pod_put_convert(site, *other, dtype);
        }
    }
    pod_op *op = pod_put_op(site, code);
    POD_PUSH(site->scope.builder.graph->arena, &op->regions, body);
    return op;
}

void pod_lower_reduce(pod_op_site *site)
{
    pod_dims dims = pod_dims_of(site, pod_need_attribute(site, "dimensions"));
    pod_put_combining(site, POD_OP_REDUCE)->dims = dims;
}

static const pod_window *read_sliding_window(pod_op_site *site)
{
    int rank = site->operands.items[0]->type.rank;
    pod_window window =
        read_window(site, rank, pod_get_integers(site, "window_dimensions", rank, 1),
                    "base_dilations", "window_dilations");
    return POD_KEEP(site, window);
}

void pod_lower_reduce_window(pod_op_site *site)
{
    const pod_window *window = read_sliding_window(site);
    pod_put_combining(site, POD_OP_REDUCE_WINDOW)->window = window;
}

void pod_lower_select_and_scatter(pod_op_site *site)
{
    pod_op *op = pod_put_op(site, POD_OP_SELECT_AND_SCATTER);
    op->window = read_sliding_window(site);
    for (int r = 0; r < 2; r++)
        POD_PUSH(site->scope.builder.graph->arena, &op->regions, pod_lower_per_element(site, r));
}

static void emit_sort(pod_op_site *site, int64_t dim)
{
    int rank = site->operands.items[0]->type.rank;
    if (dim < -rank || dim >= rank)
        pod_refuse_op(site, "the dimension to sort is out of range for rank %d", rank);
    pod_op *op = pod_put_op(site, POD_OP_SORT);
    op->dim = pod_wrap((int)dim, rank);
    POD_PUSH(site->scope.builder.graph->arena, &op->regions, pod_lower_per_element(site, 0));
}

void pod_lower_sort(pod_op_site *site)
{
    emit_sort(site, *pod_get_integers(site, "dimension", 1, -1));
}

void pod_lower_top_k(pod_op_site *site)
{
    pod_open_dictionary(site, "composite_attributes");
    pod_open_dictionary(site, "mhlo.attributes");
    pod_type *values = &site->types.items[0];
    values->dims[pod_max(values->rank - 1, 0)] = pod_need_below(site, "k", INT32_MAX);
    pod_put_op(site, POD_OP_TOP_K);
}

/* The exact answer meets any recall target. The operands are the inputs and their initial values.
 */
void pod_lower_approx_top_k(pod_op_site *site)
{
    if (site->operands.count != 2 * site->types.count)
        pod_refuse_op(site, "ApproxTopK needs an input and an initial value for each result");
    pod_open_dictionary(site, "mhlo.backend_config");
    int dim = pod_need_below(site, "reduction_dim", site->operands.items[0]->type.rank);
    int64_t kept = site->types.items[0].dims[dim];
    site->operands.count /= 2;
    site->types = pod_types_of(site->scope.reader->scratch, &site->operands);
    emit_sort(site, dim);
    pod_slice slice = {0};
    for (int d = 0; d < POD_MAX_RANK; d++)
        slice.stride[d] = 1;
    for (int i = 0; i < site->results.count; i++) {
        site->types.items[i].dims[dim] = kept;
        site->results.items[i] =
            pod_put_slice(site, site->results.items[i], &slice, &site->types.items[i]);
    }
    pod_reader_note(site->scope.reader, "approx_top_k is computed exactly, and timed as a sort");
}

void pod_lower_rng(pod_op_site *site)
{
    static const char *const algorithms[] = {"DEFAULT", "THREE_FRY", "PHILOX", NULL};
    int algorithm = pod_need_choice(site, "rng_algorithm", algorithms);
    pod_take_shape(site, 1);
    pod_put_op(site, POD_OP_RNG_BIT_GENERATOR)->rng_algorithm = (pod_rng_algorithm)algorithm;
}
