/* Writes a graph in terms of arrays whose dimensions are named by logical axes.
 *
 * Ops match dimensions by name and broadcast the rest, so code written for one sequence also serves
 * a batch of them, or all the stages of a pipeline. The tracer's rules say which mesh axes shard
 * each logical axis, so to relabel an array is to reshard it.
 *
 * Each call appends ops. C does not say in which order a call's arguments are evaluated, so only
 * one of them may do that, or the graph would depend on the compiler. */
#ifndef POD_FRONTENDS_TRACER_ARRAY_H
#define POD_FRONTENDS_TRACER_ARRAY_H

#include "frontends/tracer/logical_axes.h"
#include "program/graph.h"

typedef struct pod_array pod_array;
/* Passes an array's gradient on to its inputs. */
typedef void pod_adjoint(pod_array *array, pod_array *gradient);

/* What the ops being written belong to. */
typedef struct pod_scope {
    const char *name;
    double useful_share, idle_share; /* of a product's work; see pod_op */
    double cached_sequences;
} pod_scope;

/* Takes the place of an axis's rule, for its dimensions of just that size. */
typedef struct pod_sized_rule {
    int64_t size;
    pod_axes mesh_axes;
} pod_sized_rule;

typedef struct pod_tracer {
    pod_arena *arena;
    pod_builder builder;
    /* The mesh axes that shard each logical axis. Of an array's dimensions, the first to want a
     * mesh axis gets it. */
    pod_axes rules[POD_MOST_LOGICAL_AXES];
    pod_sized_rule sized_rules[POD_MOST_LOGICAL_AXES];
    pod_scope scope;
    enum { POD_FORWARD, POD_RECOMPUTING, POD_BACKWARD } pass;
    bool is_recording;
    bool scales_each_token; /* of a matmul in 8 bits, as servers do; or else the whole array */
    POD_LIST(pod_array *) tape;
    struct pod_loop *loop; /* the innermost that is open */
} pod_tracer;

struct pod_array {
    pod_tracer *tracer;
    pod_value *value;
    pod_logical_axes axes;
    pod_array *codes, *scale; /* its 8-bit form, if it has one: codes times a scale */
    pod_array *backward_form; /* of an int8 weight: as its backward product takes it, quantised */
    /* While it is on the tape: */
    pod_adjoint *adjoint;
    pod_array *inputs[3], *gradient;
    void *context; /* whatever else the adjoint needs */
    pod_scope scope;
};

/* An array's type, with its logical axes. */
typedef struct pod_shape {
    pod_type type;
    pod_logical_axes axes;
} pod_shape;

/* ---- shape.c */

pod_shape pod_shape_of(const pod_array *x);
int64_t pod_size_of(const pod_array *x, pod_logical_axis axis);
void pod_shape_add(pod_shape *shape, pod_logical_axis axis, int64_t size);
/* Adds those of x's dimensions that the shape lacks and `except` does not name. */
void pod_shape_merge(pod_shape *shape, const pod_array *x, pod_logical_axes except);
pod_shape pod_shape_without(const pod_array *x, pod_logical_axes axes);
/* Gives x's shape with one more dimension, in front. */
pod_shape pod_shape_of_many(const pod_array *x, pod_logical_axis axis, int64_t count);
/* Each axis of `from` that the shape has becomes the one of `to` in its place. */
void pod_shape_relabel(pod_shape *shape, pod_logical_axes from, pod_logical_axes to);

static inline pod_dtype pod_dtype_of(const pod_array *x)
{
    return x->value->type.dtype;
}

/* Wraps a value, and shards it by the rules. */
pod_array *pod_array_of(pod_tracer *t, pod_value *value, pod_logical_axes axes);
/* Gives x its name and its kind for a report of memory. Either may be NULL. */
void pod_label(pod_array *x, const char *name, const char *kind);
/* Gives the same value, off the tape. */
pod_array *pod_detach(pod_array *x);
/* Gives the builder, set to name its ops after the scope. */
pod_builder *pod_builder_of(pod_tracer *t);

/* These two write an op that this header lacks. The caller sets its attributes. */
pod_op *pod_trace_op(pod_opcode code, pod_array *const *operands, int count);
pod_array *pod_trace_result(pod_tracer *t, pod_op *op, const pod_shape *shape);
/* Adds an argument to the program. */
pod_array *pod_argument(pod_tracer *t, const pod_shape *shape);

/* ---- arithmetic.c */

pod_array *pod_scalar(pod_tracer *t, pod_dtype dtype, double number);
pod_array *pod_zeros(pod_tracer *t, const pod_shape *shape);
/* Counts from 0, in int32. */
pod_array *pod_iota(pod_tracer *t, pod_logical_axis axis, int64_t size);

/* These two have no gradient. */
pod_array *pod_binary(pod_function function, pod_array *a, pod_array *b);
pod_array *pod_compare(pod_array *a, pod_comparison how, pod_array *b);
/* These three take numbers of the array's type, and have no gradient. */
pod_array *pod_binary_scalar(pod_function function, pod_array *a, double b);
pod_array *pod_compare_scalar(pod_array *a, pod_comparison how, double b);
pod_array *pod_clamp(pod_array *x, double least, double most);

pod_array *pod_add(pod_array *a, pod_array *b);
pod_array *pod_sub(pod_array *a, pod_array *b);
pod_array *pod_mul(pod_array *a, pod_array *b);
pod_array *pod_div(pod_array *a, pod_array *b);
pod_array *pod_add_scalar(pod_array *x, double term);
pod_array *pod_mul_scalar(pod_array *x, double factor);
/* Exponential, logistic, tanh and rsqrt have gradients. */
pod_array *pod_unary(pod_function function, pod_array *x);
pod_array *pod_cast(pod_array *x, pod_dtype dtype);
/* A NULL `no` is zero. */
pod_array *pod_where(pod_array *which, pod_array *yes, pod_array *no);
/* Gives booleans, along a new dimension. */
pod_array *pod_one_hot(pod_array *index, pod_logical_axis axis, int64_t size);

pod_array *pod_sum(pod_array *x, pod_logical_axes axes);
pod_array *pod_mean(pod_array *x, pod_logical_axis axis);
/* These two have no gradient. */
pod_array *pod_reduce_max(pod_array *x, pod_logical_axes axes);
pod_array *pod_cumsum(pod_array *x, pod_logical_axis axis);

/* ---- contract.c */

/* An array of such a type holds codes, which need a scale. */
static inline bool pod_is_quantised(pod_dtype dtype)
{
    return pod_dtypes[dtype].bytes == 1;
}

/* Sums the product over those axes; other axes that both have are batch dimensions. */
pod_array *pod_contract(pod_array *a, pod_array *b, pod_logical_axes axes);

/* Rows that come in groups, one after another. */
typedef struct pod_row_groups {
    pod_array *sizes; /* int32, with the rows' other axes and `group_axis` */
    pod_logical_axis row_axis, group_axis;
    int64_t filled_rows;          /* that the groups are taken to cover; 0 for all of them */
    pod_tiles tiles;              /* zeros for tuned ones */
    bool fuses;                   /* With tuned tiles, other ops may join the matmul. */
    pod_logical_axis column_axis; /* which the tiles' columns follow, even where it is the depth */
    /* By position along that mesh axis, a device's rows over `filled_rows`; NULL if all are alike.
     */
    const double *shares;
    int uneven_axis;
} pod_row_groups;

/* Works as pod_contract does, with the operands rounded to `dtype` if it has 8 bits, here and for
 * the gradients. Unless `groups` is NULL it is a ragged dot, in which each row meets only the
 * matrix of its group: either b has the group axis, or the row axis is summed and the result has
 * it. */
pod_array *pod_contract_in(pod_dtype dtype, const pod_row_groups *groups, pod_array *a,
                           pod_array *b, pod_logical_axes axes);
/* Gives the scale at which the largest element along `axes` has the largest code. */
pod_array *pod_scale_along(pod_array *x, pod_dtype dtype, pod_logical_axes axes);
/* Sets x's codes and scale, by its largest magnitude unless `scale` is given. */
void pod_quantise(pod_array *x, pod_dtype dtype, pod_array *scale);
/* Gives an array of the scale's type, which remembers its codes. */
pod_array *pod_dequantise(pod_array *codes, pod_array *scale);
/* The largest finite value of a quantised type. */
double pod_largest_code(pod_dtype dtype);
/* Says how much of a product's work is useful, by the scope and the pass. */
void pod_mark_useful_work(const pod_tracer *t, pod_op *op);

/* ---- movement.c */

/* Transposes and broadcasts x, so that it has the dimensions of `shape`. */
pod_array *pod_align_to(pod_array *x, const pod_shape *shape);
/* Repeats x along one more dimension, in front. */
pod_array *pod_broadcast(pod_array *x, pod_logical_axis axis, int64_t size);
/* These two rename dimensions as pod_shape_relabel does, and so reshard the array. */
pod_array *pod_relabel(pod_array *x, pod_logical_axis from, pod_logical_axis to);
pod_array *pod_relabel_all(pod_array *x, pod_logical_axes from, pod_logical_axes to);
pod_array *pod_reshape(pod_array *x, const pod_shape *shape);
/* Splits one dimension into the two of `pair`, of which the first has `major_size`. */
pod_array *pod_split_dim(pod_array *x, pod_logical_axis axis, pod_logical_axes pair,
                         int64_t major_size);
/* Undoes pod_split_dim. */
pod_array *pod_join_dims(pod_array *x, pod_logical_axes pair, pod_logical_axis axis);
/* Takes the elements from `begin` up to `end`. */
pod_array *pod_slice_in_dim(pod_array *x, pod_logical_axis axis, int64_t begin, int64_t end);
/* Appends zeros, up to that size. */
pod_array *pod_pad_to(pod_array *x, pod_logical_axis axis, int64_t size);
pod_array *pod_concat(pod_array *a, pod_array *b, pod_logical_axis axis);
pod_array *pod_roll(pod_array *x, pod_logical_axis axis, int64_t shift);
/* Moves x to the host's memory, or back from it. */
pod_array *pod_transfer(pod_array *x);

/* ---- indexing.c. `index` is int32, and counts along the axis. */

pod_array *pod_take_along(pod_array *x, pod_logical_axis axis, pod_array *index);
/* An index that is out of range adds nothing, unless it is a scalar. */
pod_array *pod_add_at(pod_array *x, pod_logical_axis axis, pod_array *index, pod_array *rows);
/* Overwrites where pod_add_at would add. It has no gradient. */
pod_array *pod_put_at(pod_array *x, pod_logical_axis axis, pod_array *index, pod_array *rows);
/* Overwrites part of x, from a scalar index along each of `axes`. It has no gradient. */
pod_array *pod_set_at(pod_array *x, pod_logical_axes axes, pod_array *const *indices,
                      pod_array *part);

typedef struct pod_ranking {
    pod_array *values, *indices;
} pod_ranking;

/* Finds the largest elements, which lie along `rank_axis`. It has no gradient. */
pod_ranking pod_top_k(pod_array *x, pod_logical_axis axis, pod_logical_axis rank_axis,
                      int64_t count);

/* Gives the indices that would sort x along the axis, with equal elements in their order. */
pod_array *pod_argsort(pod_array *x, pod_logical_axis axis);

/* ---- exchange.c */

/* What the devices on one side of an exchange know of their slices of rows. Each list is int32, and
 * has equally many slices for each peer, in the peers' order. */
typedef struct pod_exchange_side {
    pod_array *offsets, *sizes, *offsets_at_peer;
    int64_t rows; /* of a device's array */
} pod_exchange_side;

typedef struct pod_exchange {
    pod_logical_axis device_axis, row_axis, slice_axis;
    pod_exchange_side senders, receivers;
    int64_t timed_rows; /* see pod_collective_op */
} pod_exchange;

/* A ragged all-to-all. Besides the rows and their width, x has the lists' other axes, of which each
 * device must hold one element. Rows that nothing arrives in are zeros, and take no time. */
pod_array *pod_exchange_rows(pod_array *x, const pod_exchange *how);
/* Gives the exchange that takes the rows back. */
pod_exchange pod_reverse_exchange(const pod_exchange *how);

/* ---- autodiff.c: reverse-mode differentiation */

/* Gives the same value as a source of gradients, and starts the tape. `adjoint` may be NULL. */
pod_array *pod_watch(pod_array *x, pod_adjoint *adjoint, void *context);
/* Puts `result` on the tape if any of its inputs is, and gives it back. */
pod_array *pod_record(pod_array *result, pod_adjoint *adjoint, pod_array *a, pod_array *b,
                      pod_array *c);
/* Adds to the gradient of x, if x is on the tape; sums, broadcasts and casts it to fit. */
void pod_add_gradient(pod_array *x, pod_array *gradient);
/* The adjoint of an op that only adds, repeats or converts its inputs. */
pod_adjoint pod_pass_gradient;
/* Runs the tape backwards from y, and ends it. */
void pod_backpropagate(pod_array *y, pod_array *gradient);

#endif
