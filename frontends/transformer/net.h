/* What the files that write a model's graph share. frontends/model/axes.h names their axes.
 *
 * The layers are cut into segments, each of which is one loop. The body of that loop visits one or
 * more stacks of layers in turn, and takes a row of weights from each. */
#ifndef POD_FRONTENDS_TRANSFORMER_NET_H
#define POD_FRONTENDS_TRANSFORMER_NET_H

#include "frontends/model/weights.h"
#include "frontends/tracer/loop.h"
#include "frontends/transformer/axis_rules.h"
#include "frontends/transformer/build.h"
#include "program/uneven.h"

/* A weight as an argument; layers stack theirs along LAYERS and, in a pipeline, along STAGE. */
typedef struct pod_param {
    pod_weight weight;
    pod_array *array;
    pod_variable *gradient; /* the sum so far */
} pod_param;
typedef POD_LIST(pod_param *) pod_params;

/* One activation of every visit to a layer. If `all` is on the host, the newest is still in HBM, so
 * that each transfer has a whole layer's time to hide in. Otherwise `newest` is NULL. */
typedef struct pod_stash {
    pod_variable *all, *newest;
} pod_stash;

/* Layers of one kind, whose weights are stacked. */
typedef struct pod_layer_stack {
    const char *name;
    int64_t first_layer;
    pod_layer_list layers; /* by row of its weights */
    pod_params params;
    POD_LIST(pod_stash) stashes;
} pod_layer_stack;

/* Layers that one loop runs. A trip takes `period` of them, after which their kinds repeat. */
typedef struct pod_segment {
    int64_t trips, period;
    bool is_pipelined;       /* each stage then makes `trips` at each tick */
    pod_layer_stack *stacks; /* one for each layer of a trip */
    int short_stages;        /* that leave out the last trip */
} pod_segment;

/* Keys or values that later layers use too. When decoding, `lent` is their cache. */
typedef struct pod_loan {
    pod_variable *lent, *gradient;
} pod_loan;

/* The last stage is the first to be spared, since it makes the loss. Then comes the first, which
 * holds most activations, and then the others from the end. */
static inline bool pod_is_short_stage(const pod_segment *segment, int stage, int stages)
{
    bool spares_first = segment->short_stages > 1;
    return stage == 0 ? spares_first : stage >= stages - segment->short_stages + spares_first;
}

/* The neural network, while its graph is being written. */
typedef struct pod_net {
    pod_tracer tracer;
    const pod_model *model;
    const pod_run_config *run;
    pod_model_step *step;
    pod_dtype dtype;     /* of activations */
    bool sums_late;      /* gradients stay apart along REPLICA until the whole batch is done */
    pod_params params;   /* the trained ones, in the order of the arguments */
    pod_block untrained; /* holds the others as its arguments, until they go after all of main's */
    pod_layer_stack outer; /* only the weights outside the layers */
    POD_LIST(pod_segment) segments;
    pod_layer_stack *predictors; /* the extra layers of multi-token prediction */
    POD_LIST(pod_variable *) caches;
    pod_loan loans[2][2];    /* of local and global layers; of keys and values */
    pod_array *layer_inputs; /* along INPUT_LAYER, if the model has them */
    pod_variable *layer_inputs_gradient;
} pod_net;

/* One pass over a layer of a stack. Outside the layers, only the first two fields are set. */
typedef struct pod_visit {
    pod_net *net;
    pod_layer_stack *stack;
    pod_array *row;   /* along LAYERS of the weights */
    pod_array *entry; /* along VISIT of the stashes or caches */
    int64_t entries;
    pod_array *is_working; /* by stage; NULL outside a pipeline */
    int stashes_restored;
    const pod_row_groups *expert_rows; /* while dropless experts multiply; or else NULL */
} pod_visit;

/* ---- params.c */

/* `rows` has the dimensions that go before each weight's own. */
void pod_declare_params(pod_net *net, pod_layer_stack *stack, pod_weights weights,
                        const pod_shape *rows);
/* Makes the untrained weights the last arguments, where they are no part of the state that a step
 * of training replaces. */
void pod_append_untrained_weights(pod_net *net);
/* Names the ops from here on after that part of the layer. */
void pod_name_scope(const pod_visit *v, const char *part);
bool pod_has_weight(const pod_visit *v, const char *name);
/* Gives the weight gathered, in the activations' type, and on the tape if that is recording. */
pod_array *pod_weight_of(pod_visit *v, const char *name);
/* Gives a layer's untrained weight, which is in f32 and is not sharded. */
pod_array *pod_untrained_weight_of(const pod_visit *v, const char *name);
/* Multiplies x by the weight and sums over `axes`, in the run's type. */
pod_array *pod_project(pod_visit *v, const char *name, pod_array *x, pod_logical_axes axes);
/* Adds the bias that goes with the weight of that name, if there is one. */
pod_array *pod_add_bias(pod_visit *v, const char *name, pod_array *x);
/* Takes the rows of an embedding table, which lie along `axis`. */
pod_array *pod_look_up(pod_visit *v, const char *table, pod_logical_axis axis, pod_array *index);

/* ---- gradients.c */

/* Under 1F1B, each stage uses its own copy of the weights outside the pipeline, and sums their
 * gradients by itself until the step ends. */
bool pod_is_copied_to_stages(const pod_net *net, const pod_param *param);
/* Puts a gathered weight on the tape, so that its gradient is added to the param's sum. */
pod_array *pod_watch_weight(const pod_visit *v, pod_param *param, pod_array *weight);
/* Gives the whole batch's gradient, sharded as the optimizer wants it. */
pod_array *pod_gradient_of(pod_net *net, const pod_param *param);

/* ---- stash.c and cache.c */

/* If the run keeps it, saves x on the way forward and restores it on the way back. */
pod_array *pod_keep(pod_visit *v, pod_activation which, pod_array *x);
/* Puts x in the KV cache. When decoding, gives all that the cache holds. */
pod_array *pod_update_cache(pod_visit *v, const char *name, pod_array *x);
/* Gives one entry of a cache, in the activations' type. */
pod_array *pod_read_cache(pod_net *net, pod_array *cache, pod_array *entry);

/* ---- shared_kv.c. `which` is POD_KEYS or POD_VALUES. */

/* Keeps x, which pod_update_cache has just given, if later layers borrow it. */
void pod_lend(pod_visit *v, pod_activation which, pod_array *x);
pod_array *pod_borrow(pod_visit *v, pod_activation which);

/* ---- layer_inputs.c */

/* Makes the inputs of all the layers. On the tape, it also gives them their gradient. */
void pod_make_layer_inputs(pod_visit *outer, pod_array *tokens, pod_array *embedded);
/* Gives a layer's output x, with that layer's own input added through a gate. */
pod_array *pod_mix_in_layer_input(pod_visit *v, pod_array *x);

/* ---- functions.c */

/* Gives x itself if the model has no norm of that name. */
pod_array *pod_normalise(pod_visit *v, const char *name, pod_array *x, pod_logical_axis axis);
/* Normalises over all those axes together. With a NULL name, the norm has no weights. */
pod_array *pod_normalise_over(pod_visit *v, const char *name, pod_array *x, pod_logical_axes axes);
/* Gives cap * tanh(x / cap), unless cap is 0. */
pod_array *pod_soft_cap(pod_array *x, double cap);
/* Computes in f32, and gives a result of x's own type. */
pod_array *pod_softmax(pod_array *x, pod_logical_axis axis);
/* A sink is one more score, whose share is dropped. `sinks` may be NULL. */
pod_array *pod_softmax_with_sinks(pod_array *x, pod_logical_axis axis, pod_array *sinks);

/* ---- embedding.c */

/* Gives the positions of the tokens at hand, along ACTIVATION_LENGTH. */
pod_array *pod_positions(pod_net *net);
pod_array *pod_embed(pod_net *net, pod_array *tokens);
pod_array *pod_logits(pod_net *net, pod_array *x);

/* ---- layer.c, attention.c, mlp.c and experts.c. Between blocks, an array has ACTIVATION_BATCH,
 * ACTIVATION_NORM_LENGTH and ACTIVATION_EMBED. */

pod_array *pod_layer(pod_visit *v, pod_array *x);
pod_array *pod_attention_block(pod_visit *v, pod_array *x);
/* Gives the block's result without its bias, as a partial sum along ACTIVATION_LENGTH. */
pod_array *pod_attention_parts(pod_visit *v, pod_array *x);
/* Gives the layer's attention sinks in f32, or NULL if it has none. */
pod_array *pod_sinks_of(pod_visit *v);
pod_array *pod_activate(pod_net *net, pod_array *x);
/* Uses the weights whose names begin with `prefix`. The width of x is not sharded, and the result
 * is a partial sum. */
pod_array *pod_mlp(pod_visit *v, const char *prefix, pod_array *x);
/* Adds to each row of x, at the experts, the bias of the expert that the row belongs to. */
pod_array *pod_add_experts_bias(pod_visit *v, const char *name, pod_array *x);
/* The router reads `router_input`, which is usually x itself. */
pod_array *pod_experts_block(pod_visit *v, pod_array *router_input, pod_array *x);

/* ---- router.c */

/* From f32 scores along ROUTER_EXP, gives the numbers of each token's experts along TOP_K. */
pod_array *pod_choose_experts(pod_visit *v, pod_array *scores);

/* ---- flash.c */

/* All three lie along ACTIVATION_LENGTH. */
pod_array *pod_flash_attention(pod_visit *v, pod_array *q, pod_array *keys, pod_array *values);

/* ---- loss.c and prediction.c */

typedef struct pod_targets {
    pod_array *tokens;
    double weight; /* of one token's loss */
    bool has_gaps; /* a token of -1 then has no loss */
} pod_targets;

typedef struct pod_loss {
    pod_array *value;
    pod_array *gradient; /* of the array that the logits were made from */
} pod_loss;

/* Makes logits from x, and adds to the gradients of the weights that do so. */
pod_loss pod_cross_entropy(pod_net *net, pod_array *x, pod_targets targets);
/* Only the loss, with no gradient. */
pod_array *pod_forward_loss(pod_net *net, pod_array *x, pod_targets targets);
/* Declares the weights of the extra layers that predict further tokens. */
void pod_plan_prediction_layers(pod_net *net);
/* From the last layer's output, gives these tokens' part of the step's loss, that of the extra
 * layers included. */
pod_loss pod_training_loss(pod_net *net, pod_array *x, pod_array *targets);

/* ---- segments.c, scan.c, pipeline.c and pipeline_1f1b.c */

typedef enum pod_direction { POD_FORWARDS, POD_BACKWARDS } pod_direction;

/* Says which of `count` things comes at that turn: backwards, the last comes first. */
static inline pod_array *pod_in_order(pod_direction direction, pod_array *turn, int64_t count)
{
    return direction == POD_FORWARDS ? turn
                                     : pod_add_scalar(pod_mul_scalar(turn, -1), (double)count - 1);
}

/* Cuts the layers into segments, and declares their weights. */
void pod_plan_segments(pod_net *net);
/* Runs all the layers, from their input to their output or from its gradient to the input's. */
pod_array *pod_run_layers(pod_net *net, pod_direction direction, pod_array *x);

/* Where a segment's loop is among the pipeline's ticks. Each field is NULL outside a pipeline. */
typedef struct pod_tick {
    pod_array *number;
    pod_array *repeat;     /* by stage, its microbatch's time round; NULL if there is only one */
    pod_array *is_working; /* by stage */
    /* Under 1F1B these two replace `number`. They say where each stage keeps this pass's
     * activations, which is past the last of the `slots` if it is idle. */
    pod_array *slot;
    int64_t slots;
} pod_tick;

pod_array *pod_run_segment(pod_net *net, const pod_segment *segment, pod_direction direction,
                           pod_tick tick, pod_array *x);
pod_array *pod_run_pipeline(pod_net *net, const pod_segment *segment, pod_direction direction,
                            pod_array *x);
/* Adds to every weight's gradient, and gives these tokens' part of the loss. */
pod_array *pod_learn_by_1f1b(pod_net *net, pod_array *tokens, pod_array *targets);
/* These two count the ticks of GPipe in which a stage works, and all its ticks. */
int64_t pod_working_ticks(const pod_run_config *run);
int64_t pod_all_ticks(const pod_run_config *run);
/* The turns of all stages and repeats, from tick 0. */
pod_turns pod_turns_of(const pod_net *net, pod_direction direction, int64_t period, int64_t round);
/* What is written between these two is timed only in a stage's turns, among so many ticks. */
void pod_begin_section(pod_net *net, const pod_turns *turns, int64_t ticks);
void pod_end_section(pod_net *net, const pod_turns *turns, const char *name);

/* ---- build.c, train.c, optimizer.c and serve.c */

pod_array *pod_net_argument(pod_net *net, const pod_shape *shape, const char *name,
                            const char *kind, pod_initializer initializer);
/* Adds an argument of [batch, length], and gives it with GLOBAL_BATCH split into its parts. */
pod_array *pod_token_argument(pod_net *net, const char *name, int64_t length, bool are_targets);
void pod_net_result(pod_net *net, pod_array *x, const char *name, const char *kind);
void pod_trace_training(pod_net *net);
void pod_trace_serving(pod_net *net);

/* The arguments that the optimizer adds. One that it does not have is NULL. */
typedef struct pod_moments {
    pod_array **first, **second; /* by param */
    pod_array *steps;
} pod_moments;

pod_moments pod_declare_moments(pod_net *net);
/* Gives the new weights and moments as results, or with no optimizer, the gradients. */
void pod_trace_optimizer(pod_net *net, const pod_moments *moments);

#endif
