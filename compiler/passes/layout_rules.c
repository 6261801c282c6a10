#include "compiler/passes/layout_rules.h"

#include "base/units.h"
#include "program/flops.h"
#include "program/window.h"

#include <stdlib.h>

/* No layout is chosen freely that takes more than this many times the least room. */
enum { MOST_PADDING = 2, NO_DIM = -1 };
/* A matmul surely takes this many rows or columns in one window. */
enum { WINDOW_SIDE = 4 * POD_LANES };

static int64_t elements_of(const pod_value *value)
{
    return pod_type_elements(&value->type);
}

/* The set of the dimensions that are longer than 1. */
static unsigned long_dims(const pod_type *type)
{
    unsigned dims = 0;
    for (int d = 0; d < type->rank; d++)
        dims |= (unsigned)(type->dims[d] > 1) << d;
    return dims;
}

bool pod_is_tiled(const pod_chip_spec *chip, const pod_value *value)
{
    return __builtin_popcount(long_dims(&value->type)) >= 2 && !pod_is_offloaded(value) &&
           elements_of(value) > (int64_t)chip->sublanes * POD_LANES;
}

static bool pads_little(const pod_chip_spec *chip, const pod_type *type, pod_layout layout)
{
    int64_t bytes = pod_bytes_in_layout(chip, type, layout) / MOST_PADDING;
    return bytes <= pod_type_packed_bytes(type) || bytes <= pod_compact_bytes(chip, type);
}

/* The layouts that tile a dimension of each of two sets, either way round. The sets hold only
 * dimensions that the array has. */
typedef struct dim_sets {
    unsigned first, second;
} dim_sets;

static bool is_among(int lane_dim, int sublane_dim, dim_sets sets)
{
    unsigned lanes = 1U << lane_dim, sublanes = 1U << sublane_dim;
    return lanes != sublanes && ((sets.first & lanes && sets.second & sublanes) ||
                                 (sets.second & lanes && sets.first & sublanes));
}

/* The one of them that pads least, and is then nearest to row-major. With a `reshape`, only those
 * count in which it moves nothing. */
static pod_layout best_among(const pod_chip_spec *chip, const pod_type *type, dim_sets sets,
                             const pod_tie *reshape)
{
    pod_layout best = {0};
    int64_t least = INT64_MAX, unpadded = pod_type_packed_bytes(type);
    for (int lanes = POD_MAX_RANK - 1; lanes >= 0 && least > unpadded; lanes--) {
        for (int sublanes = POD_MAX_RANK - 1; lanes < type->rank && sublanes >= 0; sublanes--) {
            pod_layout layout = pod_layout_make(lanes, sublanes);
            if (!is_among(lanes, sublanes, sets) ||
                (reshape && !pod_layout_is_set(pod_carry_forward(chip, *reshape, layout))))
                continue;
            int64_t bytes = pod_bytes_in_layout(chip, type, layout);
            best = bytes < least ? layout : best;
            least = pod_min(least, bytes);
        }
    }
    return best;
}

/* ---- Ties */

static pod_value *first_result_if(const pod_op *op, bool is_tied)
{
    return is_tied ? op->results.items[0] : NULL;
}

static bool keeps_dims(const pod_op *op, int i, int result)
{
    return pod_operand_type(op, i)->rank == pod_result_type(op, result)->rank;
}

pod_value *pod_tied_result(const pod_op *op, int i)
{
    switch (op->code) {
    case POD_OP_RESHAPE:
    case POD_OP_TRANSPOSE:
        return op->results.items[0];
    case POD_OP_BROADCAST_IN_DIM:
        return first_result_if(op, elements_of(op->operands.items[0]) ==
                                       elements_of(op->results.items[0]));
    case POD_OP_ELEMENTWISE:
    case POD_OP_BITCAST_CONVERT:
    case POD_OP_REVERSE:
    case POD_OP_SLICE:
    case POD_OP_DYNAMIC_SLICE:
    case POD_OP_DYNAMIC_UPDATE_SLICE:
    case POD_OP_PAD:
    case POD_OP_CONCATENATE:
    case POD_OP_TAKE_SHARD:
    case POD_OP_FILL_PADDING:
        return first_result_if(op, keeps_dims(op, i, 0));
    case POD_OP_SCATTER:
    case POD_OP_SORT:
    case POD_OP_COLLECTIVE:
    case POD_OP_OPTIMIZATION_BARRIER:
    case POD_OP_WHILE:
        return i < op->results.count && keeps_dims(op, i, i) ? op->results.items[i] : NULL;
    default:
        return NULL;
    }
}

/* The dimension of the other shape whose neighbouring elements are those of dimension `dim`. Lanes
 * must keep their length. Sublanes may also be split or merged, into whole tiles. */
static int reshaped_dim(const pod_type *from, const pod_type *to, int dim, int64_t tile)
{
    int64_t stride = 1, size = from->dims[dim];
    for (int d = dim + 1; d < from->rank; d++)
        stride *= from->dims[d];
    for (int64_t d = to->rank - 1, passed = 1; d >= 0 && passed <= stride;
         passed *= to->dims[d--]) {
        if (passed == stride && to->dims[d] > 1) {
            bool in_whole_tiles = tile > 0 && size % tile == 0 && to->dims[d] % tile == 0;
            return to->dims[d] == size || in_whole_tiles ? (int)d : NO_DIM;
        }
    }
    return NO_DIM;
}

static int carried_dim(pod_tie tie, bool goes_forward, int dim, int64_t tile)
{
    const pod_type *from = goes_forward ? &tie.from->type : &tie.to->type;
    const pod_type *to = goes_forward ? &tie.to->type : &tie.from->type;
    pod_opcode code = tie.op->code;
    if (code == POD_OP_RESHAPE)
        return reshaped_dim(from, to, dim, tile);
    if (code == POD_OP_TRANSPOSE || code == POD_OP_BROADCAST_IN_DIM)
        dim = goes_forward == (code == POD_OP_TRANSPOSE) ? pod_dims_find(&tie.op->dims, dim)
                                                         : tie.op->dims.at[dim];
    return dim >= 0 && to->dims[dim] > 1 ? dim : NO_DIM;
}

/* An all-to-all keeps the number of elements, but may leave very few along a tiled dimension. */
static bool keeps_padding(pod_tie tie)
{
    return tie.op->code == POD_OP_COLLECTIVE ? pod_type_equal(&tie.from->type, &tie.to->type)
                                             : elements_of(tie.from) == elements_of(tie.to);
}

static pod_layout carry(const pod_chip_spec *chip, pod_tie tie, bool goes_forward,
                        pod_layout layout)
{
    int lanes = carried_dim(tie, goes_forward, layout.lanes, 0);
    int sublanes = carried_dim(tie, goes_forward, layout.sublanes, chip->sublanes);
    pod_layout carried = pod_layout_make(lanes, sublanes);
    if (lanes == NO_DIM || sublanes == NO_DIM || lanes == sublanes)
        return (pod_layout){0};
    bool is_kept = keeps_padding(tie) ||
                   pads_little(chip, goes_forward ? &tie.to->type : &tie.from->type, carried);
    return is_kept ? carried : (pod_layout){0};
}

pod_layout pod_carry_forward(const pod_chip_spec *chip, pod_tie tie, pod_layout layout)
{
    return carry(chip, tie, true, layout);
}

pod_layout pod_carry_back(const pod_chip_spec *chip, pod_tie tie, pod_layout layout)
{
    return carry(chip, tie, false, layout);
}

static pod_layout if_it_pads_little(const pod_chip_spec *chip, const pod_type *type,
                                    pod_layout layout)
{
    return pod_layout_is_set(layout) && pads_little(chip, type, layout) ? layout : (pod_layout){0};
}

pod_layout pod_bitcast_layout(const pod_chip_spec *chip, const pod_op *reshape)
{
    pod_tie tie = {reshape, reshape->operands.items[0], reshape->results.items[0]};
    const pod_type *type = &tie.from->type;
    dim_sets any = {long_dims(type), long_dims(type)};
    return if_it_pads_little(chip, type, best_among(chip, type, any, &tie));
}

/* ---- Needs */

static unsigned set_of(const pod_dims *dims)
{
    unsigned set = 0;
    for (int i = 0; i < dims->count; i++)
        set |= 1U << dims->at[i];
    return set;
}

/* The MXUs take tiles of a free and a contracted dimension, and give tiles of a free dimension of
 * each operand. */
static dim_sets dot_dims(const pod_op *op, int port)
{
    const pod_dot *dot = &op->dot;
    if (port < op->operands.count) {
        unsigned contracted = set_of(&dot->contracting[port]);
        return (dim_sets){contracted, ~(contracted | set_of(&dot->batch[port]))};
    }
    int batch_end = dot->batch[POD_LHS].count;
    int lhs_end = pod_operand_type(op, POD_LHS)->rank - dot->contracting[POD_LHS].count;
    return (dim_sets){(1U << lhs_end) - (1U << batch_end), ~((1U << lhs_end) - 1)};
}

/* An operand that is fetched only once can have its sublanes gathered on the way. */
static bool is_gathered_by_dot(const pod_op *op, int port, pod_layout layout)
{
    if (port >= op->operands.count || !pod_layout_is_set(layout))
        return false;
    pod_dot_size size = pod_matmul_size(op);
    return (port == POD_LHS ? size.columns : size.rows) <= WINDOW_SIDE &&
           pod_dims_find(&op->dot.batch[port], layout.lanes) < 0;
}

static pod_layout needed_by_dot(const pod_chip_spec *chip, const pod_op *op, int port)
{
    const pod_value *value = pod_port(op, port);
    pod_dot_size size = pod_matmul_size(op);
    dim_sets sets = dot_dims(op, port);
    sets = (dim_sets){sets.first & long_dims(&value->type), sets.second & long_dims(&value->type)};
    if (size.rows == 1 || size.columns == 1) /* The vector unit multiplies by a vector. */
        return (pod_layout){0};
    if (is_among(value->layout.lanes, value->layout.sublanes, sets) ||
        is_gathered_by_dot(op, port, value->layout))
        return value->layout;
    return if_it_pads_little(chip, &value->type, best_among(chip, &value->type, sets, NULL));
}

/* A window steps from register to register, so the two tiled dimensions are ones that it does not
 * slide along. XLA folds a spatial dimension into a batch that is shorter than a tile. */
static pod_layout needed_by_window(const pod_chip_spec *chip, const pod_value *value, int batch,
                                   int feature)
{
    bool is_short = value->type.dims[batch] < chip->sublanes;
    dim_sets sets = {is_short ? long_dims(&value->type) : 1U << batch, 1U << feature};
    if (value->type.dims[feature] == 1)
        return (pod_layout){0};
    if (is_among(value->layout.lanes, value->layout.sublanes, sets))
        return value->layout;
    if (is_short)
        return best_among(chip, &value->type, sets, NULL);
    pod_layout usual = pod_layout_make(feature, batch), turned = pod_layout_make(batch, feature);
    return pod_bytes_in_layout(chip, &value->type, turned) <
                   pod_bytes_in_layout(chip, &value->type, usual)
               ? turned
               : usual;
}

static pod_layout needed_by_convolution(const pod_chip_spec *chip, const pod_op *op, int port)
{
    const pod_dims *dims = port == POD_LHS ? &op->convolution->input : &op->convolution->output;
    return port == POD_RHS ? (pod_layout){0}
                           : needed_by_window(chip, pod_port(op, port), dims->at[POD_BATCH_DIM],
                                              dims->at[POD_FEATURE_DIM]);
}

/* A window along one dimension alone is a scan, whose cost includes its copies. */
static pod_layout needed_by_pooling(const pod_chip_spec *chip, const pod_op *op, int port)
{
    const pod_value *value = pod_port(op, port);
    pod_dims still = {0};
    for (int d = 0; d < value->type.rank; d++) {
        const pod_window_dim *window = &op->window->dims[d];
        if (window->size >= pod_operand_type(op, 0)->dims[d] && window->low > 0)
            return (pod_layout){0};
        if (window->size == 1)
            still.at[still.count++] = d;
    }
    return still.count == 2 ? needed_by_window(chip, value, still.at[0], still.at[1])
                            : (pod_layout){0};
}

/* Dimensions of size 1 are passed over. */
static pod_layout row_major(const pod_type *type)
{
    unsigned dims = long_dims(type);
    int lanes = 31 - __builtin_clz(dims);
    return pod_layout_make(lanes, 31 - __builtin_clz(dims & ~(1U << lanes)));
}

/* A grouped matmul's kernel reads its matrices either way round. */
static bool is_transposed_matrices(const pod_op *op, int port)
{
    const pod_op *maker = pod_port(op, port)->op;
    return op->code == POD_OP_RAGGED_DOT && port == POD_RHS && maker &&
           maker->code == POD_OP_TRANSPOSE;
}

pod_layout pod_needed_layout(const pod_chip_spec *chip, const pod_op *op, int port)
{
    const pod_value *value = pod_port(op, port);
    switch (op->code) {
    case POD_OP_DOT_GENERAL:
        return pod_is_tiled(chip, value) ? needed_by_dot(chip, op, port) : (pod_layout){0};
    case POD_OP_CONVOLUTION:
        return pod_is_tiled(chip, value) ? needed_by_convolution(chip, op, port) : (pod_layout){0};
    case POD_OP_REDUCE_WINDOW:
    case POD_OP_SELECT_AND_SCATTER:
        return pod_is_tiled(chip, value) ? needed_by_pooling(chip, op, port) : (pod_layout){0};
    case POD_OP_KERNEL:
    case POD_OP_ATTENTION:
    case POD_OP_RAGGED_DOT:
        return pod_is_tiled(chip, value) && !is_transposed_matrices(op, port)
                   ? if_it_pads_little(chip, &value->type, row_major(&value->type))
                   : (pod_layout){0};
    default:
        return (pod_layout){0};
    }
}

/* Reads the first two dimensions of "{0,1:T(8,128)}". */
static pod_layout parse_layout(const char *text, const pod_type *type)
{
    char *end;
    long lanes = strtol(text + 1, &end, 10);
    long sublanes = *end == ',' ? strtol(end + 1, NULL, 10) : lanes;
    bool exist = lanes >= 0 && lanes < type->rank && sublanes >= 0 && sublanes < type->rank;
    return exist && lanes != sublanes && type->dims[lanes] > 1 && type->dims[sublanes] > 1
               ? pod_layout_make((int)lanes, (int)sublanes)
               : (pod_layout){0};
}

pod_layout pod_boundary_layout(const pod_chip_spec *chip, const pod_graph *whole,
                               const pod_strings *stated, int index, const pod_value *value)
{
    const char *text = pod_strings_at(stated, index);
    pod_layout layout = text ? parse_layout(text, &value->type) : (pod_layout){0};
    if (pod_layout_is_set(layout) || whole->picks_layouts || !pod_is_tiled(chip, value))
        return layout;
    dim_sets any = {long_dims(&value->type), long_dims(&value->type)};
    return best_among(chip, &value->type, any, NULL);
}
