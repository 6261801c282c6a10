/* Multi-token prediction, as in DeepSeek-V3. Extra layer k, from 1, joins the output of the layer
 * before it with the embedding of the token k places on, and predicts the token after that one. It
 * shares the embedding, the final norm and the logits' weights with the model. */
#include "frontends/transformer/net.h"

#include <inttypes.h>

#define LOSS_FACTOR 0.1 /* of the extra layers' mean loss; MaxText's default */

/* Each extra layer is of the same kind as the model's last. */
void pod_plan_prediction_layers(pod_net *net)
{
    pod_arena *arena = net->tracer.arena;
    int64_t layers = net->model->layers;
    net->predictors = POD_NEW(arena, pod_layer_stack, net->run->mtp_layers);
    pod_shape rows = {0};
    pod_shape_add(&rows, LAYERS, 1);
    for (int k = 0; k < net->run->mtp_layers; k++) {
        pod_layer_stack *stack = &net->predictors[k];
        stack->name =
            pod_format(arena, "layers[%" PRId64 ":%" PRId64 "]", layers + k, layers + k + 1);
        stack->first_layer = layers - 1;
        POD_PUSH(arena, &stack->layers, layers + k);
        pod_declare_params(net, stack, pod_prediction_weights(arena, net->model), &rows);
        pod_declare_params(net, stack, pod_layer_weights(arena, net->model, layers - 1), &rows);
    }
}

static pod_array *join_with_tokens(pod_net *net, pod_layer_stack *stack, pod_array *x,
                                   pod_array *tokens)
{
    pod_visit *v = POD_NEW(net->tracer.arena, pod_visit, 1);
    *v = (pod_visit){.net = net, .stack = stack, .row = pod_scalar(&net->tracer, POD_I32, 0)};
    pod_array *next =
        pod_normalise(v, "mtp_embedding_norm", pod_embed(net, tokens), ACTIVATION_EMBED);
    pod_array *both = pod_concat(next, pod_normalise(v, "mtp_hidden_norm", x, ACTIVATION_EMBED),
                                 ACTIVATION_EMBED);
    both = pod_relabel_all(both, AXES(ACTIVATION_NORM_LENGTH, ACTIVATION_EMBED),
                           AXES(ACTIVATION_LENGTH, MLP));
    pod_shape shape = pod_shape_of(x);
    return pod_align_to(pod_scatter_sequence(pod_project(v, "mtp_projection", both, AXES(MLP))),
                        &shape);
}

/* The last `depth` tokens of a sequence have nothing to predict. */
static pod_targets targets_at(pod_net *net, int depth, pod_array *targets)
{
    const pod_run_config *run = net->run;
    int64_t length = run->seq - depth;
    pod_array *counts = pod_compare_scalar(pod_positions(net), POD_LT, (double)length);
    pod_array *later = pod_roll(targets, ACTIVATION_LENGTH, -depth);
    pod_shape shape = pod_shape_of(targets);
    later = pod_where(counts, later, pod_scalar(&net->tracer, POD_I32, -1));
    return (pod_targets){.tokens = pod_align_to(later, &shape),
                         .weight = LOSS_FACTOR / run->mtp_layers / (double)(run->batch * length),
                         .has_gaps = true};
}

static pod_loss loss_from(pod_net *net, int depth, pod_array *x, pod_array *targets);

/* Runs extra layer depth + 1, and those after it, forwards and backwards. */
static pod_loss predict_further(pod_net *net, int depth, pod_array *x, pod_array *targets)
{
    pod_segment layer = {.trips = 1, .period = 1, .stacks = &net->predictors[depth]};
    pod_array *tokens = pod_roll(targets, ACTIVATION_LENGTH, -depth);
    pod_array *y = join_with_tokens(net, layer.stacks, x, tokens);
    y = pod_run_segment(net, &layer, POD_FORWARDS, (pod_tick){0}, y);
    pod_loss loss = loss_from(net, depth + 1, y, targets);
    pod_array *gradient = pod_run_segment(net, &layer, POD_BACKWARDS, (pod_tick){0}, loss.gradient);
    x = pod_watch(x, NULL, NULL);
    net->tracer.pass = POD_RECOMPUTING;
    pod_backpropagate(join_with_tokens(net, layer.stacks, x, tokens), gradient);
    return (pod_loss){loss.value, x->gradient};
}

/* x is the output of `depth` extra layers. */
static pod_loss loss_from(pod_net *net, int depth, pod_array *x, pod_array *targets)
{
    pod_targets next = {.tokens = targets, .weight = 1 / pod_step_tokens(net->run)};
    next = depth ? targets_at(net, depth, targets) : next;
    if (depth == net->run->mtp_layers)
        return pod_cross_entropy(net, x, next);
    /* Every forward pass comes before any backward one, so these logits wait for the extra layers.
     * The compiler merges them with those below. */
    pod_array *value = net->run->vocab_tiles == 1 ? pod_forward_loss(net, x, next) : NULL;
    pod_loss further = predict_further(net, depth, x, targets);
    pod_loss loss = pod_cross_entropy(net, x, next);
    loss.value = pod_add(value ? value : loss.value, further.value);
    loss.gradient = pod_add(loss.gradient, further.gradient);
    return loss;
}

pod_loss pod_training_loss(pod_net *net, pod_array *x, pod_array *targets)
{
    return loss_from(net, 0, x, targets);
}
