/* Buffer liveness: one backward walk, in which the first sight of a value is its last use. */
#include "program/tasks.h"

typedef struct liveness {
    pod_arena *arena;
    /* By value id: */
    const pod_block **may_die_in; /* its own block, unless it is a result of that */
    const pod_op **last_users;
} liveness;

static void see_value(const liveness *l, const pod_block *block, pod_task *task,
                      const pod_value *value)
{
    if (l->may_die_in[value->id] != block || l->last_users[value->id])
        return;
    l->last_users[value->id] = task->op;
    POD_PUSH(l->arena, &task->dying, value);
}

static void allow_deaths(const liveness *l, const pod_block *block, const pod_values *values)
{
    for (int i = 0; i < values->count; i++)
        l->may_die_in[values->items[i]->id] = block;
}

static void mark_block(const liveness *l, pod_tasks *tasks)
{
    const pod_block *block = tasks->block;
    allow_deaths(l, block, &block->arguments);
    for (int t = 0; t < tasks->list.count; t++)
        allow_deaths(l, block, &tasks->list.items[t].op->results);
    for (int i = 0; i < block->results.count; i++)
        if (l->may_die_in[block->results.items[i]->id] == block)
            l->may_die_in[block->results.items[i]->id] = NULL;

    for (int t = tasks->list.count - 1; t >= 0; t--) {
        pod_task *task = &tasks->list.items[t];
        task->dying.count = 0;
        task->last_users = l->last_users;
        for (int i = 0; i < task->reads.count; i++)
            see_value(l, block, task, task->reads.items[i].value);
        for (int i = 0; i < task->op->results.count; i++)
            see_value(l, block, task, task->op->results.items[i]);
        for (int r = 0; task->regions && r < task->op->regions.count; r++)
            mark_block(l, &task->regions[r]);
    }
}

void pod_mark_deaths(pod_arena *arena, const pod_graph *graph, pod_tasks *tasks)
{
    liveness l = {arena, POD_NEW(arena, const pod_block *, graph->value_count),
                  POD_NEW(arena, const pod_op *, graph->value_count)};
    mark_block(&l, tasks);
}
