/* Buffer liveness: one backward walk, in which the first sight of a value is its last use. */
#include "program/tasks.h"

/* `may_die` holds a value's own block until the walk has met it there. */
static void bury(pod_arena *arena, pod_task *task, const pod_value *value,
                 const pod_block **may_die, const pod_block *block)
{
    if (may_die[value->id] != block)
        return;
    may_die[value->id] = NULL;
    POD_PUSH(arena, &task->dying, value);
}

static void mark_values(const pod_values *values, const pod_block **may_die, const pod_block *block)
{
    for (int i = 0; i < values->count; i++)
        may_die[values->items[i]->id] = block;
}

static void mark_block(pod_arena *arena, pod_tasks *tasks, const pod_block **may_die)
{
    const pod_block *block = tasks->block;
    mark_values(&block->arguments, may_die, block);
    for (int t = 0; t < tasks->list.count; t++)
        mark_values(&tasks->list.items[t].op->results, may_die, block);
    for (int i = 0; i < block->results.count; i++)
        if (may_die[block->results.items[i]->id] == block)
            may_die[block->results.items[i]->id] = NULL;

    for (int t = tasks->list.count - 1; t >= 0; t--) {
        pod_task *task = &tasks->list.items[t];
        task->dying.count = 0;
        for (int i = 0; i < task->reads.count; i++)
            bury(arena, task, task->reads.items[i].value, may_die, block);
        for (int i = 0; i < task->op->results.count; i++)
            bury(arena, task, task->op->results.items[i], may_die, block);
        for (int r = 0; task->regions && r < task->op->regions.count; r++)
            mark_block(arena, &task->regions[r], may_die);
    }
}

void pod_mark_deaths(pod_arena *arena, const pod_graph *graph, pod_tasks *tasks)
{
    mark_block(arena, tasks, POD_NEW(arena, const pod_block *, graph->value_count));
}

bool pod_dies_in(const pod_task *task, const pod_value *value)
{
    for (int i = 0; i < task->dying.count; i++)
        if (task->dying.items[i] == value)
            return true;
    return false;
}
