/* Runs a block on every active device of this rank. Between two tasks that need them all, each
 * device works alone. */
#include "runtime/machine_state.h"

#include "base/progress.h"

/* Routines [first, end), which need no other device. */
typedef struct stretch {
    pod_machine *machine;
    const pod_routine *first, *end;
} stretch;

static void finish_task(pod_machine *m, const pod_task *task, int local)
{
    pod_device *device = &m->devices[local];
    for (int i = 0; m->observer && i < task->op->results.count; i++) {
        const pod_value *result = task->op->results.items[i];
        pod_tensor tensor = pod_register_tensor(&device->registers, result);
        m->observer->see(m->observer->context, result, device->position, &tensor);
    }
    for (int i = 0; i < task->dying.count; i++)
        pod_register_clear(&device->registers, task->dying.items[i]);
}

static void run_stretch(pod_arena *arena, const void *context, int local, const pod_mxu *mxu)
{
    const stretch *s = context;
    for (const pod_routine *routine = s->first; routine < s->end; routine++) {
        pod_error error;
        pod_checkpoint(arena);
        pod_status status =
            pod_device_run(arena, &s->machine->devices[local], mxu, routine, &error);
        if (status != POD_OK)
#pragma omp critical(pod_machine_failure)
            pod_machine_fail(s->machine, status, NULL, error.message);
        finish_task(s->machine, routine->task, local);
    }
}

static bool needs_everyone(const pod_task *task)
{
    return task->communicates || task->regions;
}

/* Checks and observed tasks go one by one, so that the same fault is always found first. */
static bool may_join_stretch(const pod_machine *m, const pod_task *task)
{
    return !m->observer && !needs_everyone(task) && task->op->code != POD_OP_CHECK;
}

/* Runs the tasks from `first` that each device can do alone, and gives the one after them. */
static const pod_routine *run_alone(pod_machine *m, const pod_routine *first,
                                    const pod_routine *block_end, const bool *is_active)
{
    stretch s = {m, first, first};
    double elements = 0;
    for (; s.end < block_end && may_join_stretch(m, s.end->task); s.end++)
        elements += s.end->work_elements;
    if (s.end == first)
        s.end++;
    pod_on_each_device(m, is_active, elements, run_stretch, &s);
    return s.end;
}

static void run_together(pod_machine *m, const pod_routine *routine, const bool *is_active)
{
    pod_opcode code = routine->task->op->code;
    if (code == POD_OP_COLLECTIVE)
        pod_execute_collective(m, routine, is_active);
    else if (code == POD_OP_WHILE)
        pod_execute_while(m, routine, is_active);
    else
        pod_execute_case(m, routine, is_active);
    FOR_EACH_ACTIVE (local, m, is_active)
        finish_task(m, routine->task, local);
}

void pod_execute_block(pod_machine *machine, const pod_routines *block, const bool *is_active)
{
    const pod_routine *end = block->items + block->tasks->list.count;
    for (const pod_routine *at = block->items, *next; at < end; at = next) {
        next = at + 1;
        if (needs_everyone(at->task))
            run_together(machine, at, is_active);
        else
            next = run_alone(machine, at, end, is_active);
        pod_progress_add(machine->arena, block == &machine->routines ? next - at : 0);
    }
}
