/* From the last layer's output to the mean cross-entropy, and back to that output's gradient. */
#include "frontends/transformer/net.h"

#include "base/units.h"

/* Gives the sum of these tokens' weighted losses, and its gradient. */
static pod_array *cross_entropy(pod_net *net, pod_array *logits, pod_targets targets,
                                pod_array **out_gradient)
{
    int64_t vocab = net->model->vocab;
    net->tracer.scope.name = "loss";
    pod_array *plain = pod_detach(logits);
    pod_array *wide = pod_cast(plain, POD_F32), *largest = pod_reduce_max(wide, AXES(VOCAB));
    pod_array *sum = pod_sum(pod_unary(POD_FN_EXPONENTIAL, pod_sub(wide, largest)), AXES(VOCAB));
    pod_array *log_sum = pod_add(largest, pod_unary(POD_FN_LOG, sum));
    pod_array *target_logits =
        pod_sum(pod_where(pod_one_hot(targets.tokens, VOCAB, vocab), wide, NULL), AXES(VOCAB));
    pod_array *losses = pod_sub(log_sum, target_logits);

    /* This is not the one-hot mask above, or the two would be merged and then stored in HBM. */
    pod_array *is_wrong =
        pod_compare(targets.tokens, POD_NE, pod_iota(logits->tracer, VOCAB, vocab));
    pod_array *softmax = pod_unary(POD_FN_EXPONENTIAL, pod_sub(wide, log_sum));
    pod_array *errors = pod_where(is_wrong, softmax, pod_add_scalar(softmax, -1));
    if (targets.has_gaps || net->run->schedule == POD_1F1B) {
        pod_array *counts = pod_compare_scalar(targets.tokens, POD_GE, 0);
        losses = pod_where(counts, losses, NULL);
        errors = pod_where(counts, errors, NULL);
    }
    *out_gradient = pod_cast(pod_mul_scalar(errors, targets.weight), pod_dtype_of(logits));
    pod_label(*out_gradient, "gradient of logits", POD_MEMORY_LOGITS);
    /* Under 1F1B, each stage keeps its own sum until the step ends. */
    return pod_mul_scalar(pod_sum(losses, pod_shape_without(losses, AXES(STAGE)).axes),
                          targets.weight);
}

pod_array *pod_forward_loss(pod_net *net, pod_array *x, pod_targets targets)
{
    pod_array *unused;
    return cross_entropy(net, pod_logits(net, x), targets, &unused);
}

static pod_loss loss_at_once(pod_net *net, pod_array *x, pod_targets targets)
{
    x = pod_watch(x, NULL, NULL);
    pod_array *logits = pod_logits(net, x), *gradient;
    pod_array *loss = cross_entropy(net, logits, targets, &gradient);
    pod_backpropagate(logits, gradient);
    return (pod_loss){loss, x->gradient};
}

/* A tile has some tokens of each device's part of a sequence, so that cutting it moves no data. */
static pod_array *cut_into_tiles(const pod_run_config *run, pod_array *x, pod_logical_axis length)
{
    int64_t devices = (int64_t)run->degrees[POD_CP] * run->degrees[POD_TP];
    x = pod_split_dim(x, length, AXES(length, LOGITS_TILE),
                      pod_gcd(run->seq / run->vocab_tiles, devices));
    return pod_split_dim(x, LOGITS_TILE, AXES(LOGITS_TILE, SHARD_LENGTH), run->vocab_tiles);
}

static pod_array *tile_of(pod_array *tiles, pod_logical_axis length, pod_array *number)
{
    return pod_join_dims(pod_take_along(tiles, LOGITS_TILE, number), AXES(length, SHARD_LENGTH),
                         length);
}

static pod_array *sum_losses_of_tiles(pod_net *net, pod_array *tiles, pod_targets targets)
{
    pod_tracer *t = &net->tracer;
    pod_shape shape = {.type.dtype = POD_F32};
    if (pod_has_dim(tiles->axes, STAGE))
        pod_shape_add(&shape, STAGE, pod_size_of(tiles, STAGE));
    pod_variable *sum = pod_variable_of(pod_zeros(t, &shape));
    pod_array *number = pod_loop_begin(t, net->run->vocab_tiles);
    targets.tokens = tile_of(targets.tokens, ACTIVATION_LENGTH, number);
    pod_array *loss =
        pod_forward_loss(net, tile_of(tiles, ACTIVATION_NORM_LENGTH, number), targets);
    pod_variable_set(sum, pod_add(pod_variable_get(sum), loss));
    t->scope.name = "tiles of logits";
    pod_loop_end(t);
    return pod_variable_get(sum);
}

static pod_array *differentiate_tiles(pod_net *net, pod_array *tiles, pod_targets targets)
{
    pod_tracer *t = &net->tracer;
    pod_shape shape = pod_shape_of(tiles);
    pod_variable *gradients = pod_variable_of(pod_zeros(t, &shape));
    pod_array *number = pod_loop_begin(t, net->run->vocab_tiles);
    targets.tokens = tile_of(targets.tokens, ACTIVATION_LENGTH, number);
    t->pass = POD_RECOMPUTING;
    pod_loss loss = loss_at_once(net, tile_of(tiles, ACTIVATION_NORM_LENGTH, number), targets);
    pod_array *part = pod_split_dim(loss.gradient, ACTIVATION_NORM_LENGTH,
                                    AXES(ACTIVATION_NORM_LENGTH, SHARD_LENGTH),
                                    pod_size_of(tiles, ACTIVATION_NORM_LENGTH));
    pod_variable_set(gradients,
                     pod_set_at(pod_variable_get(gradients), AXES(LOGITS_TILE), &number, part));
    t->scope.name = "tiles of logits, backward";
    pod_loop_end(t);
    return pod_variable_get(gradients);
}

/* As in MaxText, no tile's logits are kept, so the backward pass makes them again. */
static pod_loss loss_by_tiles(pod_net *net, pod_array *x, pod_targets targets)
{
    pod_shape shape = pod_shape_of(x);
    net->tracer.scope.name = "tiles of logits";
    pod_array *tiles = cut_into_tiles(net->run, x, ACTIVATION_NORM_LENGTH);
    targets.tokens = cut_into_tiles(net->run, targets.tokens, ACTIVATION_LENGTH);
    pod_array *loss = sum_losses_of_tiles(net, tiles, targets);
    return (pod_loss){loss, pod_reshape(differentiate_tiles(net, tiles, targets), &shape)};
}

pod_loss pod_cross_entropy(pod_net *net, pod_array *x, pod_targets targets)
{
    return net->run->vocab_tiles > 1 ? loss_by_tiles(net, x, targets)
                                     : loss_at_once(net, x, targets);
}
