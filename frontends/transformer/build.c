/* A step's graph as a whole, with its arguments and results. */
#include "frontends/transformer/net.h"

#include "program/rewrite.h"
#include "program/verify.h"

#include <inttypes.h>

pod_array *pod_net_argument(pod_net *net, const pod_shape *shape, const char *name,
                            const char *kind, pod_initializer initializer)
{
    pod_array *x = pod_argument(&net->tracer, shape);
    pod_label(x, name, kind);
    POD_PUSH(net->tracer.arena, &net->step->initializers, initializer);
    return x;
}

pod_array *pod_token_argument(pod_net *net, const char *name, int64_t length, bool are_targets)
{
    const pod_run_config *run = net->run;
    int replicas = run->degrees[POD_DP];
    int steps = run->phase == POD_TRAINING ? run->accumulation_steps : 1;
    pod_shape whole = {{POD_I32, 2, {run->batch, length}}, AXES(GLOBAL_BATCH, ACTIVATION_LENGTH)},
              parts = {0};
    if (replicas > 1)
        pod_shape_add(&parts, REPLICA, replicas);
    pod_shape_add(&parts, ACTIVATION_BATCH, run->batch / replicas / steps / run->microbatches);
    pod_shape_add(&parts, ACCUMULATION_STEP, steps);
    if (run->degrees[POD_PP] > 1)
        pod_shape_add(&parts, MICROBATCH, run->microbatches);
    pod_shape_add(&parts, ACTIVATION_LENGTH, length);
    pod_initializer initializer = {.how = are_targets ? POD_INIT_NEXT_TOKENS : POD_INIT_TOKENS,
                                   .amount = (double)net->model->vocab};
    net->tracer.scope.name = name;
    return pod_reshape(pod_net_argument(net, &whole, name, NULL, initializer), &parts);
}

void pod_net_result(pod_net *net, pod_array *x, const char *name, const char *kind)
{
    pod_label(x, name, kind);
    POD_PUSH(net->tracer.arena, &net->tracer.builder.graph->main->results, x->value);
}

pod_status pod_model_build(pod_arena *arena, const pod_model *model, const pod_run_config *run,
                           pod_mesh *mesh, pod_model_step *out, pod_error *err)
{
    pod_graph *graph = pod_graph_create(arena, mesh);
    *out = (pod_model_step){.graph = graph, .dispatch = run->dispatch};
    bool is_training = run->phase == POD_TRAINING;
    graph->picks_layouts = !is_training; /* A server lays its weights and cache out once. */
    bool splits_batch = run->accumulation_steps > 1 || run->degrees[POD_PP] > 1;
    pod_net net = {.tracer = {.arena = arena,
                              .builder = {.graph = graph, .block = graph->main},
                              .scope.useful_share = 1},
                   .model = model,
                   .run = run,
                   .step = out,
                   .dtype = pod_is_quantised(run->dtype) ? POD_BF16 : run->dtype,
                   .sums_late = is_training && run->degrees[POD_DP] > 1 && splits_batch};
    pod_set_axis_rules(&net.tracer, model, run);
    pod_declare_params(&net, &net.outer, pod_outer_weights(arena, model), &(pod_shape){0});
    pod_plan_segments(&net);
    if (is_training)
        pod_trace_training(&net);
    else
        pod_trace_serving(&net);
    pod_append_untrained_weights(&net);
    pod_remove_dead_code(graph); /* the tape also writes what no gradient needs */
    /* The graph is podsim's own, so only its sizes can be at fault. */
    POD_TRY_AT(pod_verify(graph, err), err, "a batch of %" PRId64 " is too large; lower --batch%s",
               run->batch, is_training ? ", or add --accumulate" : "");
    return POD_OK;
}
