#include "program/print.h"

#include "program/reducer.h"
#include "program/rewrite.h"

#include <inttypes.h>

enum { MOST_SHOWN = 16 }; /* of a constant's elements, or of a collective's members */

typedef struct printer {
    pod_arena *arena;
    const pod_mesh *mesh;
    pod_strings parts;
    int *numbers; /* by value id */
    int number_count;
} printer;

#define PRINT(p, ...) POD_PUSH((p)->arena, &(p)->parts, pod_format((p)->arena, __VA_ARGS__))

static const char *comma(int64_t index)
{
    return index > 0 ? "," : "";
}

static void print_dims(printer *p, const char *name, const pod_dims *dims)
{
    if (dims->count == 0)
        return;
    PRINT(p, " %s=[", name);
    for (int i = 0; i < dims->count; i++)
        PRINT(p, "%s%d", comma(i), dims->at[i]);
    PRINT(p, "]");
}

/* Numbers that lie `step_bytes` apart. Prints nothing if they all are `usual`. */
static void print_sizes(printer *p, const char *name, const int64_t *first, size_t step_bytes,
                        int count, int64_t usual)
{
    int kept = p->parts.count;
    bool are_usual = true;
    PRINT(p, " %s=[", name);
    for (int i = 0; i < count; i++) {
        int64_t size = *(const int64_t *)((const char *)first + i * step_bytes);
        are_usual &= size == usual;
        PRINT(p, "%s%" PRId64, comma(i), size);
    }
    PRINT(p, "]");
    if (are_usual)
        p->parts.count = kept;
}

static void print_sharded(printer *p, const pod_spec *spec, const pod_type *type)
{
    pod_dims open = {0};
    for (int d = 0; d < type->rank; d++)
        if (spec->open_dims >> d & 1)
            open.at[open.count++] = d;
    PRINT(p, "%s", pod_spec_format(p->arena, p->mesh, spec, type));
    print_dims(p, "open", &open);
}

static void print_type(printer *p, const pod_value *value)
{
    bool is_sharded = value->spec && pod_spec_axes(value->spec).count > 0;
    if (!value->spec || value->whole)
        PRINT(p, "%s%s", pod_type_format(p->arena, &value->type), is_sharded ? " of " : "");
    if (value->spec && (is_sharded || !value->whole))
        print_sharded(p, value->spec, value->whole ? &value->whole->type : &value->type);
    if (value->spec && !is_sharded && !value->spec->open_dims && !value->whole &&
        value->type.rank > 0)
        PRINT(p, " replicated");
    if (value->name)
        PRINT(p, " \"%s\"", value->name);
    if (value->is_donated)
        PRINT(p, " donated");
}

static void print_uses(printer *p, const pod_values *values)
{
    for (int i = 0; i < values->count; i++)
        PRINT(p, "%s %%%d", comma(i), p->numbers[values->items[i]->id]);
}

static void print_element(printer *p, const pod_tensor *tensor, int64_t index)
{
    pod_dtype dtype = tensor->type.dtype, part = pod_part_dtype(dtype);
    int digits = pod_dtypes[dtype].fraction_bits > 23 ? 17 : 9;
    if (pod_dtypes[dtype].kind == POD_KIND_COMPLEX)
        PRINT(p, "%.*g%+.*gi", digits, pod_load_real(part, tensor->data, 2 * index), digits,
              pod_load_real(part, tensor->data, 2 * index + 1));
    else if (dtype == POD_U64)
        PRINT(p, "%" PRIu64, (uint64_t)pod_load_integer(dtype, tensor->data, index));
    else if (pod_dtype_is_integer(dtype))
        PRINT(p, "%" PRId64, pod_load_integer(dtype, tensor->data, index));
    else
        PRINT(p, "%.*g", digits, pod_load_real(dtype, tensor->data, index));
}

static void print_constant(printer *p, const pod_tensor *tensor)
{
    int64_t count = pod_type_elements(&tensor->type);
    PRINT(p, tensor->type.rank > 0 ? " [" : " ");
    for (int64_t i = 0; i < count && i < MOST_SHOWN; i++) {
        PRINT(p, "%s", comma(i));
        print_element(p, tensor, i);
    }
    if (tensor->type.rank > 0)
        PRINT(p, count > MOST_SHOWN ? ",...]" : "]");
}

static void print_elementwise(printer *p, const pod_elementwise *how)
{
    static const char *const comparisons[] = {"EQ", "NE", "GE", "GT", "LE", "LT"};
    if (how->function == POD_FN_COMPARE)
        PRINT(p, " %s%s", comparisons[how->comparison], how->is_total_order ? " total_order" : "");
    if (how->function == POD_FN_REDUCE_PRECISION)
        PRINT(p, " e%dm%d", how->exponent_bits, how->mantissa_bits);
}

static void print_precision(printer *p, pod_precision precision)
{
    if (precision != POD_PRECISION_DEFAULT)
        PRINT(p, " precision=%s", precision == POD_PRECISION_HIGH ? "high" : "highest");
}

static void print_dot(printer *p, const pod_dot *dot)
{
    print_dims(p, "lhs_batch", &dot->batch[POD_LHS]);
    print_dims(p, "rhs_batch", &dot->batch[POD_RHS]);
    print_dims(p, "lhs_contract", &dot->contracting[POD_LHS]);
    print_dims(p, "rhs_contract", &dot->contracting[POD_RHS]);
    print_precision(p, dot->precision);
}

static void print_window(printer *p, const pod_window *window, int rank)
{
    const struct pod_window_dim *first = window->dims;
    pod_dims reversed = {0};
    for (int d = 0; d < rank; d++)
        if (window->dims[d].is_reversed)
            reversed.at[reversed.count++] = d;
    print_sizes(p, "window", &first->size, sizeof *first, rank, 1);
    print_sizes(p, "stride", &first->stride, sizeof *first, rank, 1);
    print_sizes(p, "low", &first->low, sizeof *first, rank, 0);
    print_sizes(p, "high", &first->high, sizeof *first, rank, 0);
    print_sizes(p, "base_dilation", &first->base_dilation, sizeof *first, rank, 1);
    print_sizes(p, "window_dilation", &first->window_dilation, sizeof *first, rank, 1);
    print_dims(p, "reversed", &reversed);
}

static void print_convolution(printer *p, const pod_convolution *convolution)
{
    print_dims(p, "input", &convolution->input);
    print_dims(p, "kernel", &convolution->kernel);
    print_dims(p, "output", &convolution->output);
    print_window(p, &convolution->window, convolution->input.count - 2);
    if (convolution->feature_groups > 1)
        PRINT(p, " feature_groups=%" PRId64, convolution->feature_groups);
    if (convolution->batch_groups > 1)
        PRINT(p, " batch_groups=%" PRId64, convolution->batch_groups);
    print_precision(p, convolution->precision);
}

static void print_indexing(printer *p, const pod_indexing *indexing)
{
    print_dims(p, "offset", &indexing->offset_dims);
    print_dims(p, "collapsed", &indexing->collapsed_dims);
    print_dims(p, "indexed", &indexing->start_index_map);
    print_dims(p, "operand_batch", &indexing->operand_batching_dims);
    print_dims(p, "indices_batch", &indexing->indices_batching_dims);
    PRINT(p, " index_vector=%d", indexing->index_vector_dim);
}

static void print_check(printer *p, const pod_check *check)
{
    if (check->kind == POD_EXPECT_ALMOST_EQ)
        PRINT(p, " tolerance=%g", check->tolerance);
    if (check->kind == POD_EXPECT_CLOSE)
        PRINT(p, " ulps=%" PRId64 "..%" PRId64, check->least_ulps, check->most_ulps);
}

/* In brackets of `row_size` each. */
static void print_members(printer *p, const char *name, const int *members, int count, int row_size)
{
    PRINT(p, " %s=[", name);
    for (int i = 0; i < count && i < MOST_SHOWN; i++)
        PRINT(p, "%s%d", i > 0 && i % row_size == 0 ? "][" : comma(i), members[i]);
    PRINT(p, count > MOST_SHOWN ? ",...]" : "]");
}

static void print_collective(printer *p, const pod_collective_op *collective, int rank)
{
    const pod_groups *groups = &collective->groups;
    pod_dims split = {0}, concat = {0};
    for (int d = 0; d < rank; d++) {
        if (collective->split[d] > 1)
            split.at[split.count++] = d;
        if (collective->concat[d] > 1)
            concat.at[concat.count++] = d;
    }
    if (collective->kind == POD_ALL_REDUCE || collective->kind == POD_REDUCE_SCATTER)
        PRINT(p, " by=%s", pod_functions[collective->reducer].name);
    PRINT(p, " over=(%s)", pod_axes_format(p->arena, p->mesh, &collective->axes));
    print_members(p, "groups", groups->members, groups->count * groups->size, groups->size);
    if (collective->kind == POD_PERMUTE)
        print_members(p, "targets", collective->targets, groups->size, groups->size);
    print_dims(p, "split", &split);
    print_dims(p, "concat", &concat);
    if (collective->reason)
        PRINT(p, " (%s)", collective->reason);
}

static void print_boundary(printer *p, const char *name, const pod_spec *specs,
                           const pod_values *values)
{
    for (int i = 0; i < values->count; i++) {
        PRINT(p, " %s=", name);
        print_sharded(p, &specs[i], &values->items[i]->type);
    }
}

static void print_attributes(printer *p, const pod_op *op)
{
    static const char *const algorithms[] = {"default", "three_fry", "philox"};
    int rank = op->operands.count > 0 ? op->operands.items[0]->type.rank : 0;
    switch (op->code) {
    case POD_OP_CONSTANT:
        print_constant(p, &op->constant);
        break;
    case POD_OP_IOTA:
    case POD_OP_CONCATENATE:
    case POD_OP_SORT:
        PRINT(p, " dim=%d", op->dim);
        break;
    case POD_OP_ELEMENTWISE:
        print_elementwise(p, &op->elementwise);
        break;
    case POD_OP_BROADCAST_IN_DIM:
    case POD_OP_TRANSPOSE:
    case POD_OP_REVERSE:
    case POD_OP_REDUCE:
        print_dims(p, "dims", &op->dims);
        break;
    case POD_OP_SLICE:
        print_sizes(p, "start", op->slice->start, sizeof(int64_t), rank, 0);
        print_sizes(p, "stride", op->slice->stride, sizeof(int64_t), rank, 1);
        break;
    case POD_OP_PAD:
        print_sizes(p, "low", op->pad->low, sizeof(int64_t), rank, 0);
        print_sizes(p, "interior", op->pad->interior, sizeof(int64_t), rank, 0);
        break;
    case POD_OP_GATHER:
    case POD_OP_SCATTER:
        print_indexing(p, op->indexing);
        break;
    case POD_OP_DOT_GENERAL:
        print_dot(p, &op->dot);
        break;
    case POD_OP_CONVOLUTION:
        print_convolution(p, op->convolution);
        break;
    case POD_OP_REDUCE_WINDOW:
    case POD_OP_SELECT_AND_SCATTER:
        print_window(p, op->window, rank);
        break;
    case POD_OP_RNG_BIT_GENERATOR:
        PRINT(p, " algorithm=%s", algorithms[op->rng_algorithm]);
        break;
    case POD_OP_ATTENTION:
        PRINT(p, " scale=%g cap=%g window=%.0f", op->attention.scale, op->attention.cap,
              (double)op->attention.window);
        break;
    case POD_OP_CALL:
        PRINT(p, " @%s", op->callee->name);
        break;
    case POD_OP_CHECK:
        print_check(p, &op->check);
        break;
    case POD_OP_COLLECTIVE:
        print_collective(p, op->collective, rank);
        break;
    case POD_OP_MANUAL_COMPUTATION:
        PRINT(p, " over=(%s)", pod_axes_format(p->arena, p->mesh, &op->manual->axes));
        print_boundary(p, "in", op->manual->in_specs, &op->operands);
        print_boundary(p, "out", op->manual->out_specs, &op->results);
        break;
    case POD_OP_TAKE_SHARD:
        print_boundary(p, "as", &op->sharding->spec, &op->operands);
        break;
    case POD_OP_FILL_PADDING:
        PRINT(p, " of=");
        print_sharded(p, &op->sharding->spec, &op->sharding->whole);
        break;
    default:
        break;
    }
}

static void print_block(printer *p, const pod_block *block, int indent);

/* A region that only applies one function goes by that function's name. */
static void print_op(printer *p, const pod_op *op, int indent)
{
    pod_function reducer;
    bool is_brief = op->code != POD_OP_SORT && op->code != POD_OP_MANUAL_COMPUTATION &&
                    op->regions.count == 1 && pod_region_reducer(op->regions.items[0], &reducer);
    for (int i = 0; i < op->results.count; i++)
        p->numbers[op->results.items[i]->id] = p->number_count++;
    PRINT(p, "%*s", indent - 1, "");
    print_uses(p, &op->results);
    PRINT(p, "%s %s", op->results.count > 0 ? " =" : "", pod_op_name(op));
    print_uses(p, &op->operands);
    if (is_brief)
        PRINT(p, " by=%s", pod_functions[reducer].name);
    print_attributes(p, op);
    for (int i = 0; i < op->results.count; i++) {
        PRINT(p, i > 0 ? ", " : " : ");
        print_type(p, op->results.items[i]);
    }
    PRINT(p, "%s%s\n", op->location ? "  // " : "", op->location ? op->location : "");
    for (int r = 0; !is_brief && r < op->regions.count; r++) {
        PRINT(p, "%*s", indent, "");
        print_block(p, op->regions.items[r], indent);
    }
}

static void print_block(printer *p, const pod_block *block, int indent)
{
    PRINT(p, "(");
    for (int i = 0; i < block->arguments.count; i++) {
        p->numbers[block->arguments.items[i]->id] = p->number_count;
        PRINT(p, "%s%%%d: ", i > 0 ? ", " : "", p->number_count);
        p->number_count++;
        print_type(p, block->arguments.items[i]);
    }
    PRINT(p, ") {\n");
    for (int i = 0; i < block->ops.count; i++)
        print_op(p, block->ops.items[i], indent + 2);
    PRINT(p, "%*sreturn", indent + 2, "");
    print_uses(p, &block->results);
    PRINT(p, "\n%*s}\n", indent, "");
}

char *pod_graph_format(pod_arena *arena, const pod_graph *graph)
{
    pod_arena *scratch = pod_arena_child(arena);
    printer p = {.arena = scratch,
                 .mesh = graph->mesh,
                 .numbers = POD_NEW(scratch, int, graph->value_count)};
    PRINT(&p, "mesh");
    for (int axis = 0; axis < graph->mesh->names.count; axis++)
        PRINT(&p, " %s=%d", graph->mesh->names.items[axis], graph->mesh->sizes[axis]);
    PRINT(&p, "\n");
    pod_function_list functions = pod_list_functions(scratch, graph);
    for (int i = 0; i < functions.count; i++) {
        PRINT(&p, "@%s", i == 0 ? "main" : functions.items[i]->name);
        p.number_count = 0;
        print_block(&p, functions.items[i], 0);
    }
    char *text = pod_join(arena, &p.parts, "");
    pod_arena_destroy(scratch);
    return text;
}
