/* A pipeline in one program for all devices, as MaxText has it: the stages are a sharded dimension,
 * and at each tick all of them run their layers and pass the result on. The last one's goes round
 * to the first, which queues it as a result, or for the next repeat. A stage with no microbatch
 * works on zeros; that is the bubble.
 *
 * The gradients take the same way with time, stages and microbatches all in reverse. */
#include "workloads/transformer/net.h"

int64_t pod_working_ticks(const pod_recipe *recipe)
{
    return (int64_t)recipe->microbatches * recipe->pipeline_repeats;
}

int64_t pod_all_ticks(const pod_recipe *recipe)
{
    return pod_working_ticks(recipe) + recipe->ways[POD_PP] - 1;
}

/* Of `count` things, the one that comes at that turn. */
static pod_array *in_order(pod_direction direction, pod_array *turn, int64_t count)
{
    turn = pod_combine_number(POD_FN_REMAINDER, turn, (double)count);
    return direction == POD_FORWARDS ? turn : pod_offset(pod_scaled(turn, -1), (double)count - 1);
}

static pod_tick tick_at(const pod_recipe *recipe, pod_array *number, pod_array *stages)
{
    pod_array *item = pod_minus(number, stages);
    pod_array *nearest =
        pod_combine_number(POD_FN_MINIMUM, pod_combine_number(POD_FN_MAXIMUM, item, 0),
                           (double)pod_working_ticks(recipe) - 1);
    pod_tick tick = {.number = number, .is_working = pod_compare(item, POD_EQ, nearest)};
    if (recipe->pipeline_repeats > 1)
        tick.repeat = pod_combine_number(POD_FN_DIVIDE, nearest, recipe->microbatches);
    return tick;
}

pod_array *pod_run_pipeline(pod_net *net, const pod_segment *segment, pod_direction direction,
                            pod_array *x)
{
    const pod_recipe *recipe = net->recipe;
    pod_tracer *t = &net->tracer;
    const char *name = t->site.name =
        direction == POD_FORWARDS ? POD_PIPELINE_NAME : POD_PIPELINE_NAME ", backward";
    int64_t count = recipe->ways[POD_PP], microbatches = recipe->microbatches,
            ticks = pod_all_ticks(recipe);
    pod_array *stages = pod_count_along(t, 'p', count);
    pod_array *is_entrance = pod_compare_number(in_order(direction, stages, count), POD_EQ, 0);
    pod_variable *queue = pod_variable_of(pod_spread(pod_relabel(x, "m", "i"), 'p', count));
    pod_shape microbatch = pod_shape_without(queue->array, "i");
    pod_variable *arrived = pod_variable_of(pod_zeros(t, &microbatch));

    pod_array *turn = pod_loop_begin(t, ticks);
    pod_array *next = pod_pick(pod_get(queue), 'i', in_order(direction, turn, microbatches));
    next =
        pod_where(pod_compare_number(turn, POD_LT, (double)pod_working_ticks(recipe)), next, NULL);
    x = pod_where(is_entrance, next, pod_get(arrived));
    t->site.useful_share = 1 - net->step->bubble_share;
    x = pod_run_segment(net, segment, direction,
                        tick_at(recipe, in_order(direction, turn, ticks), stages), x);
    t->site = (pod_site){.name = name, .useful_share = 1};
    x = pod_roll(x, 'p', direction == POD_FORWARDS ? 1 : -1);
    pod_set(arrived, x);
    pod_array *place = in_order(
        direction, pod_offset(turn, (double)((count - 1) * (microbatches - 1))), microbatches);
    x = pod_where(pod_compare_number(turn, POD_GE, (double)count - 1), x,
                  pod_pick(pod_get(queue), 'i', place));
    pod_set(queue, pod_set_at(pod_get(queue), "i", &place, x));
    pod_loop_end(t);

    return pod_relabel(pod_sum(pod_where(is_entrance, pod_get(queue), NULL), "p"), "i", "m");
}
