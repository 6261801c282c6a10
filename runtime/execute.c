/* Runs a block on every active device of this rank. Between two tasks that need them all, each
 * device works alone, and so on a thread of its own if there are enough devices. */
#include "runtime/machine_state.h"

#include "base/progress.h"
#include "runtime/blocks.h"

/* Elements that repay waking the threads, which on a busy host can take a millisecond. */
enum { LEAST_SHARED_WORK = 1024 * 1024, COPIES_PER_ELEMENT_OF_WORK = 4 };

/* What each active device does for itself. */
typedef struct errand {
    pod_machine *m;
    void (*run)(pod_arena *arena, const struct errand *e);
    const pod_routine *first, *end;
    const struct collective_run *collective;
    int local;
    pod_mxu mxu;
} errand;

static pod_status run_errand(pod_arena *arena, void *context, pod_error *err)
{
    (void)err;
    const errand *e = context;
    e->run(arena, e);
    return POD_OK;
}

/* How many devices work at once. If only one, its ops share their work among the threads; that is
 * slower, but keeps them all busy when the devices are few. */
static int count_abreast(const pod_machine *m, const bool *is_active, double work)
{
    int devices = 0, threads = m->mxu->threads;
    FOR_EACH_ACTIVE (local, m, is_active)
        devices++;
    if (m->observer || work * devices < LEAST_SHARED_WORK)
        return 1;
    bool fills_threads = devices >= 0.8 * (double)pod_round_up(devices, threads);
    return fills_threads || work < LEAST_SHARED_WORK ? (int)pod_min(devices, threads) : 1;
}

/* `work` is that of one device. */
static void send_everyone(errand e, const bool *is_active, double work)
{
    pod_machine *m = e.m;
    int abreast = count_abreast(m, is_active, work);
    e.mxu = *m->mxu;
    e.mxu.threads = abreast > 1 || work < LEAST_SHARED_WORK ? 1 : e.mxu.threads;
    FOR_EACH_ACTIVE (local, m, is_active)
        m->devices[local].abreast = abreast;
    if (abreast == 1) {
        FOR_EACH_ACTIVE (local, m, is_active) {
            e.local = local;
            e.run(m->arena, &e);
        }
        return;
    }
    int failures = 0;
#pragma omp parallel for num_threads(m->mxu->threads) schedule(dynamic) firstprivate(e) reduction(+ : failures)
    for (int local = 0; local < m->mover.device_count; local++) {
        pod_monitor part = {.whole = pod_arena_monitor(m->arena)};
        pod_error unread;
        e.local = local;
        if (is_active[m->mover.first_device + local])
            failures += pod_arena_run_monitored(&part, run_errand, &e, &unread) != POD_OK;
    }
    pod_checkpoint(m->arena);
    if (failures > 0) /* no one cancelled, so a thread ran out of memory: now this one does */
        pod_buffer_alloc(m->arena, SIZE_MAX);
}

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

static void run_routines(pod_arena *arena, const errand *e)
{
    for (const pod_routine *routine = e->first; routine < e->end; routine++) {
        pod_error error;
        pod_checkpoint(arena);
        pod_status status =
            pod_device_run(arena, &e->m->devices[e->local], &e->mxu, routine, &error);
        if (status != POD_OK)
#pragma omp critical(pod_machine_failure)
            pod_machine_fail(e->m, status, NULL, error.message);
        finish_task(e->m, routine->task, e->local);
    }
}

/* All ranks know who is active here, so all find the same fault. */
static void check_attendance(pod_machine *m, const pod_op *op, const pod_groups *groups,
                             const bool *is_active, bool *joins)
{
    for (int g = 0; g < groups->count; g++) {
        const int *members = &groups->members[g * groups->size];
        int present = 0, absentee = 0;
        for (int i = 0; i < groups->size; i++) {
            present += is_active[members[i]];
            absentee = is_active[members[i]] ? absentee : members[i];
        }
        for (int i = 0; i < groups->size; i++)
            joins[members[i]] = present == groups->size;
        if (0 < present && present < groups->size)
            pod_machine_fail(m, POD_EINVAL, op,
                             pod_format(m->arena,
                                        "only %d of the %d devices of a group reach this %s, and "
                                        "device %d does not; a real pod would hang. Its branch or "
                                        "loop must go the same way on them all",
                                        present, groups->size, pod_op_name(op),
                                        m->position_of[absentee]));
    }
}

typedef struct collective_run {
    const pod_schedule *schedule;
    const int *index; /* by local device, into the groups' members */
    void **buffers;   /* likewise; NULL for one that sits out */
} collective_run;

static int member_of(const errand *e)
{
    return e->collective->index[e->local] % e->collective->schedule->collective.groups.size;
}

/* While a buffer is on the move it stays in its device's own memory. */
static void load_buffer(pod_arena *arena, const errand *e)
{
    const pod_task *task = e->first->task;
    const pod_value *operand = task->op->operands.items[0];
    const pod_schedule *schedule = e->collective->schedule;
    pod_registers *registers = &e->m->devices[e->local].registers;
    void **buffer = &e->collective->buffers[e->local];
    bool dies = pod_dies_in(task, operand);
    if (dies && pod_register_is_alone(registers, operand) &&
        pod_operand_is_blocks(task->op, schedule)) {
        *buffer = pod_register_take(registers->hbm, registers, operand);
        return;
    }
    pod_tensor tensor = pod_register_tensor(registers, operand);
    *buffer = pod_blocks_from_operand(arena, task->op, schedule, member_of(e), &tensor);
    pod_buffer_move(registers->hbm, *buffer);
    if (dies)
        pod_register_clear(registers, operand);
}

static void unload_buffer(pod_arena *arena, const errand *e)
{
    const pod_op *op = e->first->task->op;
    void *buffer = e->collective->buffers[e->local];
    pod_tensor made =
        buffer ? pod_blocks_to_result(arena, op, e->collective->schedule, member_of(e), buffer)
               : pod_tensor_zeros(arena, &op->results.items[0]->type);
    pod_register_set(arena, &e->m->devices[e->local].registers, op->results.items[0], made.data);
}

static void run_collective(pod_machine *m, const pod_routine *routine, const bool *is_active)
{
    const pod_op *op = routine->task->op;
    const pod_schedule *schedule = pod_exchange_of(&m->plan->exchanges, op)->winner->schedule;
    const pod_groups *groups = &schedule->collective.groups;
    pod_arena *scratch = pod_arena_child(m->arena);
    bool *joins = POD_NEW(scratch, bool, m->device_count);
    check_attendance(m, op, groups, is_active, joins);
    collective_run run = {
        schedule, pod_groups_index(scratch, groups, m->device_count) + m->mover.first_device,
        POD_NEW(scratch, void *, m->mover.device_count)};
    double work = routine->work / COPIES_PER_ELEMENT_OF_WORK;
    send_everyone((errand){m, load_buffer, routine, .collective = &run}, joins, work);
    pod_move(&m->mover, schedule, op->collective->reducer, joins, run.buffers);
    FOR_EACH_ACTIVE (local, m, joins) /* an all-to-all gives back other buffers */
        pod_buffer_move(m->devices[local].registers.hbm, run.buffers[local]);
    send_everyone((errand){m, unload_buffer, routine, .collective = &run}, is_active, work);
    pod_arena_destroy(scratch);
}

static bool needs_everyone(const pod_task *task)
{
    return task->communicates || task->regions;
}

/* Runs the tasks from `first` that each device can do alone, and gives the one after them. Checks
 * and observed tasks go one by one, so that the same fault is always found first. */
static const pod_routine *run_alone(pod_machine *m, const pod_routine *first,
                                    const pod_routine *last, const bool *is_active)
{
    const pod_routine *end = first;
    double work = 0;
    for (; !m->observer && end <= last && !needs_everyone(end->task) &&
           end->task->op->code != POD_OP_CHECK;
         end++)
        work += end->work;
    end += end == first;
    send_everyone((errand){m, run_routines, first, .end = end}, is_active, work);
    return end;
}

static void run_together(pod_machine *m, const pod_routine *routine, const bool *is_active)
{
    pod_opcode code = routine->task->op->code;
    if (code == POD_OP_COLLECTIVE)
        run_collective(m, routine, is_active);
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
            next = run_alone(machine, at, end - 1, is_active);
        pod_progress_add(machine->arena, block == &machine->routines ? next - at : 0);
    }
}
