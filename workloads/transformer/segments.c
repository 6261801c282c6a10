/* The layers as loops over stacked weights, so that a graph's size does not grow with the depth.
 * Backwards, each trip makes its layers again from what was kept, and differentiates them. */
#include "workloads/transformer/net.h"

#include "base/units.h"

static const char *name_layers(pod_arena *arena, int64_t first, int64_t end, int64_t step)
{
    return pod_format(arena, "layers[%d:%d%s]", (int)first, (int)end,
                      step > 1 ? pod_format(arena, ":%d", (int)step) : "");
}

/* Gives the layer after its last. */
static int64_t add_segment(pod_net *net, int64_t first, pod_segment segment)
{
    pod_arena *arena = net->tracer.arena;
    int64_t stages = segment.is_pipelined ? net->recipe->ways[POD_PP] : 1;
    int64_t rows = segment.trips * (segment.is_pipelined ? net->recipe->pipeline_repeats : 1);
    int64_t end = first + stages * rows * segment.period;
    if (end == first)
        return end;
    pod_shape stack = {0};
    if (segment.is_pipelined)
        pod_shape_add(&stack, 'p', stages);
    pod_shape_add(&stack, 'l', rows);
    segment.slots = POD_NEW(arena, pod_slot, segment.period);
    for (int j = 0; j < segment.period; j++) {
        pod_slot *slot = &segment.slots[j];
        slot->first_layer = first + j;
        for (int64_t row = 0; row < stages * rows; row++) {
            int64_t stage = row / rows, repeat = row % rows / segment.trips,
                    trip = row % segment.trips;
            POD_PUSH(arena, &slot->layers,
                     first + j +
                         ((repeat * stages + stage) * segment.trips + trip) * segment.period);
        }
        slot->name = name_layers(arena, first + j, end, segment.period);
        pod_declare_params(net, slot, pod_layer_weights(arena, net->model, first + j), &stack);
    }
    POD_PUSH(arena, &net->segments, segment);
    return end;
}

/* Whole periods, and then what is left of one. */
static void add_plain_segments(pod_net *net, int64_t first, int64_t end, int64_t period)
{
    first =
        add_segment(net, first, (pod_segment){.trips = (end - first) / period, .period = period});
    add_segment(net, first, (pod_segment){.trips = 1, .period = end - first});
}

void pod_plan_segments(pod_net *net)
{
    const pod_model *model = net->model;
    const pod_recipe *recipe = net->recipe;
    int64_t period = model->window ? pod_max(model->global_period, 1) : 1;
    int64_t first = model->experts.count && model->experts.dense_layers < model->layers
                        ? model->experts.dense_layers
                        : 0;
    add_plain_segments(net, 0, first, period);
    if (recipe->ways[POD_PP] > 1) {
        int64_t trips =
            (model->layers - first) / (period * recipe->ways[POD_PP] * recipe->pipeline_repeats);
        int64_t end = add_segment(net, first, (pod_segment){trips, period, true, NULL});
        net->step->pipelined_layers = end - first;
        net->step->bubble_share =
            1 - (double)pod_working_ticks(recipe) / (double)pod_all_ticks(recipe);
        int64_t full_ticks = pod_max(pod_working_ticks(recipe), recipe->ways[POD_PP]);
        net->step->draining_share = 1 - (double)full_ticks / (double)pod_all_ticks(recipe);
        first = end;
    }
    add_plain_segments(net, first, model->layers, period);
}

/* The layer's input has the shape of its output, and is always kept. So the output's gradient can
 * stand in for it, until pod_keep puts it there. */
static pod_array *differentiate_layer(pod_visit *v, pod_array *gradient)
{
    pod_array *x = pod_watch(gradient, NULL, NULL);
    x->tracer->pass = POD_RECOMPUTING;
    pod_backpropagate(pod_layer(v, x), gradient);
    return x->gradient;
}

static pod_visit visit_at(pod_net *net, const pod_segment *segment, pod_tick tick, pod_array *trip)
{
    const pod_recipe *recipe = net->recipe;
    pod_visit v = {.net = net,
                   .row = trip,
                   .entry = trip,
                   .entries = segment->trips,
                   .is_working = tick.is_working};
    if (tick.repeat)
        v.row = pod_plus(pod_scaled(tick.repeat, (double)segment->trips), trip);
    if (tick.number) {
        /* A cache has no entries for the ticks in which a stage is idle. */
        int64_t ticks =
            recipe->phase == POD_TRAINING ? pod_all_ticks(recipe) : pod_working_ticks(recipe);
        pod_array *turn = pod_combine_number(POD_FN_REMAINDER, tick.number, (double)ticks);
        v.entry = pod_plus(pod_scaled(turn, (double)segment->trips), trip);
        v.entries *= ticks;
    }
    return v;
}

pod_array *pod_run_segment(pod_net *net, const pod_segment *segment, pod_direction direction,
                           pod_tick tick, pod_array *x)
{
    pod_tracer *t = &net->tracer;
    pod_shape shape = pod_shape_of(x);
    pod_variable *carried = pod_variable_of(x);
    pod_array *trip = pod_loop_begin(t, segment->trips);
    if (direction == POD_BACKWARDS)
        trip = pod_offset(pod_scaled(trip, -1), (double)segment->trips - 1);
    x = pod_get(carried);
    for (int64_t j = 0; j < segment->period; j++) {
        pod_visit v = visit_at(net, segment, tick, trip);
        v.slot = &segment->slots[direction == POD_FORWARDS ? j : segment->period - 1 - j];
        x = pod_arrange((direction == POD_FORWARDS ? pod_layer : differentiate_layer)(&v, x),
                        &shape);
    }
    pod_set(carried, x);
    t->site.name = direction == POD_FORWARDS ? "layers" : "layers, backward";
    pod_loop_end(t);
    return pod_get(carried);
}

pod_array *pod_run_layers(pod_net *net, pod_direction direction, pod_array *x)
{
    for (int i = 0, count = net->segments.count; i < count; i++) {
        const pod_segment *segment =
            &net->segments.items[direction == POD_FORWARDS ? i : count - 1 - i];
        x = segment->is_pipelined ? pod_run_pipeline(net, segment, direction, x)
                                  : pod_run_segment(net, segment, direction, (pod_tick){0}, x);
    }
    return x;
}
