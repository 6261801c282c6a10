#include "workloads/transformer/net.h"

#include "program/passes/passes.h"
#include "program/verify.h"

pod_array *pod_token_argument(pod_net *net, const char *name, int64_t length, bool is_next)
{
    const pod_recipe *recipe = net->recipe;
    int replicas = recipe->ways[POD_DP],
        steps = recipe->phase == POD_TRAINING ? recipe->accumulation_steps : 1;
    pod_shape whole = {{POD_I32, 2, {recipe->batch, length}}, "Bs"}, parts = {0};
    if (replicas > 1)
        pod_shape_add(&parts, 'r', replicas);
    pod_shape_add(&parts, 'b', recipe->batch / replicas / steps / recipe->microbatches);
    pod_shape_add(&parts, 'i', steps);
    if (recipe->ways[POD_PP] > 1)
        pod_shape_add(&parts, 'm', recipe->microbatches);
    pod_shape_add(&parts, 's', length);
    pod_filling filling = {.how = is_next ? POD_FILL_NEXT_TOKENS : POD_FILL_TOKENS,
                           .amount = (double)net->model->vocab};
    net->tracer.site.name = name;
    return pod_reshape(pod_net_argument(net, &whole, name, NULL, filling), &parts);
}

void pod_net_result(pod_net *net, pod_array *x, const char *name, const char *kind)
{
    x->value->name = name;
    x->value->kind = kind;
    POD_PUSH(net->tracer.arena, &net->tracer.builder.graph->main->results, x->value);
}

pod_status pod_model_build(pod_arena *arena, const pod_model *model, const pod_recipe *recipe,
                           pod_mesh *mesh, pod_model_step *out, pod_error *err)
{
    pod_graph *graph = pod_graph_create(arena, mesh);
    *out = (pod_model_step){.graph = graph};
    bool is_training = recipe->phase == POD_TRAINING;
    pod_net net = {.tracer = {.arena = arena,
                              .builder = {.graph = graph, .block = graph->main},
                              .site.useful_share = 1},
                   .model = model,
                   .recipe = recipe,
                   .step = out,
                   .dtype = pod_dtypes[recipe->dtype].bytes > 1 ? recipe->dtype : POD_BF16,
                   .sums_late = is_training && recipe->ways[POD_DP] > 1 &&
                                (recipe->accumulation_steps > 1 || recipe->ways[POD_PP] > 1)};
    pod_lay_out(&net.tracer, model, recipe);
    pod_declare_params(&net, &net.outer, pod_outer_weights(arena, model), &(pod_shape){0});
    pod_plan_segments(&net);
    (is_training ? pod_trace_training : pod_trace_serving)(&net);
    pod_remove_dead_code(graph); /* the tape also writes what no gradient needs */
    return pod_verify(graph, err);
}
