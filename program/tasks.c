#include "program/tasks.h"

const pod_op *pod_chief_op(const pod_task *task)
{
    int last = task->ops.count - 1;
    while (last > 0 && task->ops.items[last]->code == POD_OP_RESHAPE)
        last--;
    return task->matmul ? task->matmul : task->ops.items[last];
}

static const char *label_of(pod_arena *arena, const pod_value *value)
{
    const char *name = value->name ? value->name : value->op ? pod_op_name(value->op) : "argument";
    return pod_format(arena, "%s:%s", name, pod_type_format(arena, &value->type));
}

static void add_lines(pod_arena *arena, const pod_tasks *tasks, bool shows_deaths, int indent,
                      pod_strings *lines)
{
    for (int n = 0; n < tasks->list.count; n++) {
        const pod_task *task = &tasks->list.items[n];
        pod_strings ops = {0}, reads = {0}, writes = {0}, dying = {0};
        for (int i = 0; i < task->ops.count; i++)
            POD_PUSH(arena, &ops, pod_op_name(task->ops.items[i]));
        for (int i = 0; i < task->reads.count; i++)
            POD_PUSH(arena, &reads, label_of(arena, task->reads.items[i].value));
        for (int i = 0; i < task->op->results.count; i++)
            POD_PUSH(arena, &writes, label_of(arena, task->op->results.items[i]));
        for (int i = 0; shows_deaths && i < task->dying.count; i++)
            POD_PUSH(arena, &dying, label_of(arena, task->dying.items[i]));
        POD_PUSH(arena, lines,
                 pod_format(arena, "%*s%s(%s) -> %s%s%s\n", indent, "", pod_join(arena, &ops, "+"),
                            pod_join(arena, &reads, ", "), pod_join(arena, &writes, ", "),
                            dying.count ? "; frees " : "", pod_join(arena, &dying, ", ")));
        for (int r = 0; task->regions && r < task->op->regions.count; r++) {
            POD_PUSH(arena, lines, pod_format(arena, "%*sregion %d:\n", indent + 2, "", r));
            add_lines(arena, &task->regions[r], shows_deaths, indent + 4, lines);
        }
    }
}

char *pod_tasks_format(pod_arena *arena, const pod_tasks *tasks, bool shows_deaths)
{
    pod_strings lines = {0};
    add_lines(arena, tasks, shows_deaths, 0, &lines);
    return pod_join(arena, &lines, "");
}
