/* A node's value has two forms. `exact` gives its elements as they are stored, and `wide` gives an
 * f32 or a bf16 as the operand of arithmetic (loops.h). Each is compiled only if it is asked for,
 * so a chain of arithmetic stays wide, and bits that are only moved are never flushed. */
#include "base/units.h"
#include "chip/cpu/ops/lanes.h"
#include "chip/cpu/stream/code.h"
#include "chip/cpu/stream/tables.h"
#include "chip/formulas.h"

enum { NONE = -1 };
enum { LEAST_TABULATED = 16 * 1024 }; /* Fewer elements do not repay filling a table. */

typedef struct node {
    pod_dtype dtype;
    const pod_op *op; /* NULL for an input */
    int operands[POD_MAP_OPERANDS];
    int array;
    const pod_view *view;
    int exact, wide; /* its registers, or NONE */
} node;

struct pod_stream_builder {
    pod_arena *arena, *scratch;
    pod_numerics numerics;
    int64_t elements;
    POD_LIST(node) nodes;
    pod_stream code; /* Its lists lie in `scratch`. */
};

typedef pod_stream_builder builder;

static int exact(builder *b, int n);
static int wide(builder *b, int n);

builder *pod_stream_begin(pod_arena *arena, pod_arena *scratch, pod_numerics numerics,
                          int64_t elements)
{
    builder *b = POD_NEW(scratch, builder, 1);
    *b = (builder){arena, scratch, numerics, elements, .code.kept_bits = pod_kept_bits(numerics)};
    return b;
}

static int add_node(builder *b, node added)
{
    added.exact = added.wide = NONE;
    POD_PUSH(b->scratch, &b->nodes, added);
    return b->nodes.count - 1;
}

int pod_stream_input(builder *b, int array, const pod_view *view)
{
    pod_view merged = pod_view_merged(view);
    merged.offset = 0;
    bool is_dense = pod_type_elements(&merged.type) == b->elements && pod_view_is_dense(&merged);
    return add_node(
        b, (node){view->type.dtype, .array = array,
                  .view = is_dense ? NULL : pod_arena_copy(b->arena, &merged, 1, sizeof merged)});
}

static bool changes_nothing(const pod_op *op)
{
    pod_dtype dtype = pod_result_type(op, 0)->dtype;
    if (pod_op_applies(op, POD_FN_REDUCE_PRECISION))
        return pod_keeps_precision(&op->elementwise, dtype);
    return pod_op_applies(op, POD_FN_CONVERT) && pod_is_single(dtype) &&
           dtype == pod_operand_type(op, 0)->dtype;
}

int pod_stream_apply(builder *b, const pod_op *op, const int *operands)
{
    if (changes_nothing(op))
        return operands[0];
    node added = {pod_result_type(op, 0)->dtype, .op = op};
    for (int i = 0; i < POD_MAP_OPERANDS; i++)
        added.operands[i] = operands[pod_min(i, op->operands.count - 1)];
    return add_node(b, added);
}

static int add_register(builder *b, pod_register added)
{
    POD_PUSH(b->scratch, &b->code.registers, added);
    return b->code.registers.count - 1;
}

static bool is_uniform(const builder *b, int r)
{
    return b->code.registers.items[r].place == POD_UNIFORM;
}

/* Adds an instruction, and gives the new register that it writes. */
static int emit(builder *b, pod_instruction instruction, int lane_bytes, bool is_once)
{
    pod_register to = {is_once ? POD_UNIFORM : POD_IN_ROOM, .lane_bytes = lane_bytes};
    instruction.to = add_register(b, to);
    POD_PUSH(b->scratch, is_once ? &b->code.once : &b->code.body, instruction);
    return instruction.to;
}

static int emit_function(builder *b, pod_instruction instruction, int lane_bytes)
{
    const int *from = instruction.from;
    return emit(b, instruction, lane_bytes,
                is_uniform(b, from[0]) && is_uniform(b, from[1]) && is_uniform(b, from[2]));
}

static int emit_loop(builder *b, pod_loop *loop, int x, int y, int z, int lane_bytes)
{
    return emit_function(b, (pod_instruction){POD_DO_LOOP, .from = {x, y, z}, .loop = loop},
                         lane_bytes);
}

/* `y` and `z` are uniform, and the loop reads only their first lanes. */
static int emit_by_scalars(builder *b, pod_loop *loop, int x, int y, int z, int lane_bytes)
{
    pod_instruction instruction = {POD_DO_LOOP, .from = {x, y, z}, .takes_scalars = true,
                                   .loop = loop};
    return emit_function(b, instruction, lane_bytes);
}

static int emit_unary(builder *b, pod_loop *loop, int x, int lane_bytes)
{
    return emit_loop(b, loop, x, x, x, lane_bytes);
}

static int emit_read(builder *b, const node *input, bool widens)
{
    int to = b->code.registers.count;
    pod_instruction read = {widens ? POD_DO_READ_WIDE : POD_DO_READ, .from = {to, to, to},
                            .array = input->array, .view = input->view};
    return emit(b, read, widens ? (int)sizeof(float) : pod_dtypes[input->dtype].bytes,
                input->view->type.rank == 1 && input->view->strides[0] == 0);
}

/* `form` is `exact` or `wide`. */
static int emit_loops(builder *b, const node *v, pod_loops loops, int (*form)(builder *, int))
{
    int x = form(b, v->operands[0]), y = form(b, v->operands[1]);
    bool swaps = loops.swaps || (loops.commutes && is_uniform(b, x));
    int first = swaps ? y : x, second = swaps ? x : y;
    int bytes = pod_dtypes[v->dtype == POD_BF16 ? POD_F32 : v->dtype].bytes;
    return loops.by_scalar && is_uniform(b, second)
               ? emit_by_scalars(b, loops.by_scalar, first, second, second, bytes)
               : emit_loop(b, loops.by_lanes, first, second, second, bytes);
}

static int emit_select(builder *b, const node *v, int (*form)(builder *, int))
{
    int predicate = exact(b, v->operands[0]);
    int yes = form(b, v->operands[1]), no = form(b, v->operands[2]);
    return emit_loop(b, pod_selecting_loop(), yes, no, predicate, sizeof(float));
}

static int emit_map(builder *b, const node *v)
{
    pod_map map = pod_map_of(v->op, b->numerics);
    pod_instruction instruction = {POD_DO_MAP,
                                   .map = pod_arena_copy(b->arena, &map, 1, sizeof map)};
    for (int i = 0; i < POD_MAP_OPERANDS; i++)
        instruction.from[i] = exact(b, v->operands[i]);
    return emit_function(b, instruction, pod_dtypes[v->dtype].bytes);
}

static pod_dtype operand_dtype(const builder *b, const node *v)
{
    return b->nodes.items[v->operands[POD_MAP_OPERANDS - 1]].dtype;
}

static const uint16_t *table_of(const builder *b, const node *v)
{
    pod_map map = pod_map_of(v->op, b->numerics);
    return b->elements >= LEAST_TABULATED ? pod_bf16_table(&map) : NULL;
}

/* Whether the node has a loop from wide lanes to wide lanes. */
static bool has_wide_loop(const builder *b, const node *v)
{
    if (!v->op || v->op->code != POD_OP_ELEMENTWISE || !pod_is_single(v->dtype) ||
        !pod_is_single(operand_dtype(b, v)))
        return false;
    pod_function function = v->op->elementwise.function;
    return function == POD_FN_CONVERT || function == POD_FN_SELECT ||
           pod_wide_loops(&v->op->elementwise, v->dtype).by_lanes || table_of(b, v);
}

static int compile_wide(builder *b, int n)
{
    const node *v = &b->nodes.items[n];
    if (v->view)
        return emit_read(b, v, true);
    if (pod_op_applies(v->op, POD_FN_CONVERT) && operand_dtype(b, v) == POD_BOOL)
        return emit_unary(b, pod_widening_loop(POD_BOOL), exact(b, v->operands[0]), sizeof(float));
    if (!has_wide_loop(b, v))
        return emit_unary(b, pod_widening_loop(v->dtype), exact(b, n), sizeof(float));
    if (pod_op_applies(v->op, POD_FN_SELECT))
        return emit_select(b, v, wide);
    pod_loops loops = pod_wide_loops(&v->op->elementwise, v->dtype);
    if (loops.by_lanes)
        return emit_loops(b, v, loops, wide);
    int x = wide(b, v->operands[0]);
    if (pod_op_applies(v->op, POD_FN_CONVERT))
        return v->dtype == POD_F32 ? x : emit_unary(b, pod_rounding_loop(), x, sizeof(float));
    int table = add_register(b, (pod_register){POD_TABLE, .table = table_of(b, v)});
    return emit_loop(b, pod_table_loop, x, table, x, sizeof(float));
}

/* Gives the register of x << i | x >> j, for uniform i and j, or else NONE. */
static int compile_rotation(builder *b, const node *v)
{
    const node *left = &b->nodes.items[v->operands[0]], *right = &b->nodes.items[v->operands[1]];
    if (!pod_op_applies(v->op, POD_FN_OR) || !pod_op_applies(left->op, POD_FN_SHIFT_LEFT) ||
        !pod_op_applies(right->op, POD_FN_SHIFT_RIGHT_LOGICAL) ||
        left->operands[0] != right->operands[0])
        return NONE;
    int i = exact(b, left->operands[1]), j = exact(b, right->operands[1]);
    if (!is_uniform(b, i) || !is_uniform(b, j))
        return NONE;
    return emit_by_scalars(b, pod_rotating_loop(), exact(b, left->operands[0]), i, j,
                           sizeof(uint32_t));
}

static int compile_exact_function(builder *b, int n)
{
    const node *v = &b->nodes.items[n];
    const pod_elementwise *op = &v->op->elementwise;
    int bytes = pod_dtypes[v->dtype].bytes;
    if (op->function == POD_FN_SELECT && bytes == sizeof(uint32_t))
        return emit_select(b, v, exact);
    if (op->function == POD_FN_SELECT || op->function == POD_FN_NEGATE ||
        op->function == POD_FN_ABS)
        return emit_map(b, v); /* These keep subnormals, and a NaN's payload. */
    if (has_wide_loop(b, v))   /* Narrowing does a convert's rounding too. */
        return emit_unary(b, pod_narrowing_loop(v->dtype),
                          wide(b, op->function == POD_FN_CONVERT ? v->operands[0] : n), bytes);
    pod_loops loops = pod_wide_loops(op, operand_dtype(b, v));
    if (loops.by_lanes)
        return emit_loops(b, v, loops, wide);
    loops = pod_integer_loops(op, operand_dtype(b, v), v->dtype);
    if (!loops.by_lanes)
        return emit_map(b, v);
    int rotated = compile_rotation(b, v);
    return rotated != NONE ? rotated : emit_loops(b, v, loops, exact);
}

static int compile_exact(builder *b, int n)
{
    const node *v = &b->nodes.items[n];
    if (v->view)
        return emit_read(b, v, false);
    if (!v->op)
        return add_register(
            b, (pod_register){POD_IN_ARRAY, pod_dtypes[v->dtype].bytes, .number = v->array});
    return v->op->code == POD_OP_ELEMENTWISE ? compile_exact_function(b, n)
                                             : exact(b, v->operands[0]);
}

static int exact(builder *b, int n)
{
    node *v = &b->nodes.items[n];
    return v->exact = v->exact == NONE ? compile_exact(b, n) : v->exact;
}

static int wide(builder *b, int n)
{
    node *v = &b->nodes.items[n];
    return v->wide = v->wide == NONE ? compile_wide(b, n) : v->wide;
}

/* The last instruction can write to the array itself. An earlier one cannot, as the array may be
 * an input that a later one reads. */
static void deliver(builder *b, int r, int array)
{
    const pod_instructions *body = &b->code.body;
    if (b->code.registers.items[r].place != POD_IN_ROOM || body->items[body->count - 1].to != r)
        r = emit(b, (pod_instruction){POD_DO_COPY, .from = {r, r, r}},
                 b->code.registers.items[r].lane_bytes, false);
    b->code.registers.items[r].place = POD_IN_ARRAY;
    b->code.registers.items[r].number = array;
}

void pod_stream_write(builder *b, int n, int array)
{
    deliver(b, exact(b, n), array);
}

#define KEEP(b, list)                                                                              \
    ((list).items = pod_arena_copy((b)->arena, (list).items, (list).count, sizeof *(list).items))

static const pod_stream *finish(builder *b, int result)
{
    deliver(b, result, POD_STREAM_RESULT);
    pod_stream_place(b->scratch, &b->code, b->elements);
    KEEP(b, b->code.registers);
    KEEP(b, b->code.moving);
    KEEP(b, b->code.once);
    KEEP(b, b->code.body);
    return pod_arena_copy(b->arena, &b->code, 1, sizeof b->code);
}

const pod_stream *pod_stream_finish(builder *b, int n)
{
    return finish(b, exact(b, n));
}

const pod_stream *pod_stream_finish_reduce(builder *b, int n, const pod_op *reduce)
{
    b->code.reduce = reduce;
    return finish(b, wide(b, n));
}
