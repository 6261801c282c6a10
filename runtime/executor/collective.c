/* Runs a collective: it finds the trace, gives each of its results an array, and has those filled
 * in. A result that is the same as an operand, or as another result, is not made again. */
#include "runtime/executor/state.h"

#include "base/workers.h"
#include "runtime/executor/collective_buffer.h"
#include "runtime/executor/collective_executor.h"

/* An array whose blocks lie apart, and the copy in which they follow each other. */
typedef struct block_copy {
    void *array, *copy;
} block_copy;

typedef struct relayout {
    const pod_backend *backend;
    pod_block_layout layout;
    POD_LIST(block_copy) copies;
} relayout;

typedef struct collective_run {
    pod_executor *executor;
    pod_arena *scratch;
    const pod_fusion *fusion;
    const pod_schedule *schedule;
    const pod_trace *trace;
    pod_block_array *arrays;
    relayout in, out;
    pod_table_entry **operands; /* by local device; NULL for one that sits out */
    pod_table_entry **results;  /* by result of the trace */
    pod_table_entry **origins;  /* likewise: the operand in which its first term begins */
} collective_run;

/* Marks the groups whose members are all active, and tells whether that is all of them. Every rank
 * knows who is, so all find the same fault. */
static bool find_whole_groups(pod_executor *e, const pod_op *op, const pod_groups *groups,
                              const bool *is_active, bool *joins)
{
    bool all_join = true;
    for (int g = 0; g < groups->count; g++) {
        const int *members = &groups->members[g * groups->size];
        int present = 0, absentee = 0;
        for (int i = 0; i < groups->size; i++) {
            present += is_active[members[i]];
            absentee = is_active[members[i]] ? absentee : members[i];
        }
        for (int i = 0; i < groups->size; i++)
            joins[members[i]] = present == groups->size;
        all_join &= present == groups->size;
        if (0 < present && present < groups->size)
            pod_executor_fail(e, POD_EINVAL, op,
                              pod_format(e->arena,
                                         "only %d of the %d devices of a group reach this %s, and "
                                         "device %d does not; a real pod would hang. Its branch or "
                                         "loop must go the same way on them all",
                                         present, groups->size, pod_op_name(op),
                                         e->position_of[absentee]));
    }
    return all_join;
}

static const pod_term *terms_of(const collective_run *run, int result)
{
    return &run->trace->results[result * run->trace->result_slots];
}

/* Whether two terms stand for the same elements, because devices share their operands. */
static bool is_same_term(const collective_run *run, pod_term a, pod_term b)
{
    const pod_trace *trace = run->trace;
    if (a < 0 && b < 0)
        return pod_term_slot(trace, a) == pod_term_slot(trace, b) &&
               run->operands[pod_term_device(trace, a)] == run->operands[pod_term_device(trace, b)];
    if (a == b || !pod_term_temporaries(trace, a) || !pod_term_temporaries(trace, b))
        return a == b;
    return is_same_term(run, trace->nodes[a].left, trace->nodes[b].left) &&
           is_same_term(run, trace->nodes[a].right, trace->nodes[b].right);
}

/* An earlier result with the same elements, or NULL. */
static pod_table_entry *find_twin(const collective_run *run, int result)
{
    const pod_trace *trace = run->trace;
    if (trace->crossing_count > 0 || trace->result_slots == 0)
        return NULL;
    pod_term first = terms_of(run, result)[0];
    while (first > 0)
        first = trace->nodes[first].left;
    pod_table_entry *origin = first < 0 ? run->operands[pod_term_device(trace, first)] : NULL;
    for (int earlier = 0; (!origin || origin->names > 1) && earlier < result; earlier++) {
        bool is_same = run->origins[earlier] == origin;
        for (int slot = 0; is_same && slot < trace->result_slots; slot++)
            is_same = is_same_term(run, terms_of(run, earlier)[slot], terms_of(run, result)[slot]);
        if (is_same) {
            run->origins[result] = origin;
            return run->results[earlier];
        }
    }
    run->origins[result] = origin;
    return NULL;
}

/* The operand that a permute or a broadcast has brought unchanged, or NULL. */
static pod_table_entry *find_whole_operand(const collective_run *run, int result)
{
    const pod_trace *trace = run->trace;
    const pod_term *terms = terms_of(run, result);
    int filled = pod_filled_slots(trace, run->schedule, trace->result_slots);
    if (!pod_is_flat(run->schedule) || filled == 0 || terms[0] >= 0)
        return NULL;
    int device = pod_term_device(trace, terms[0]);
    for (int slot = 0; slot < filled; slot++)
        if (terms[slot] != pod_operand_term(trace, device, slot))
            return NULL;
    return run->operands[device];
}

/* An all-reduce's result may take the memory of a member's operand. In a pattern's schedule, each
 * element of that has gone into the one sum that replaces it. Only a sum that leaves the rank and
 * comes back to another of its devices may be added up again later. */
static bool may_overwrite_operand(const collective_run *run, int local)
{
    const pod_value *operand = run->fusion->op->operands.items[0];
    return run->schedule->collective.kind == POD_ALL_REDUCE &&
           (run->trace->crossing_count == 0 || run->executor->local_count == 1) &&
           run->schedule->chunks_per_block == 0 && pod_is_last_use(run->fusion, operand) &&
           pod_table_is_alone(&run->executor->devices[local].table, operand);
}

static pod_block_array as_blocks(collective_run *run, relayout *side, void *array)
{
    pod_block_array blocks = {array, side->layout.row, side->layout.stride};
    if (side->layout.needs_copy) {
        blocks.data = side->backend->allocate(run->scratch, pod_block_copy_bytes(&side->layout));
        POD_PUSH(run->scratch, &side->copies, (block_copy){array, blocks.data});
    }
    return blocks;
}

/* `local` is the first device that has the result. */
static pod_table_entry *place_result(collective_run *run, int result, int local)
{
    pod_executor *e = run->executor;
    pod_table_entry *entry = e->shares ? find_twin(run, result) : NULL;
    entry = entry ? entry : find_whole_operand(run, result);
    if (entry)
        return entry;
    if (may_overwrite_operand(run, local)) {
        entry = run->operands[local];
    } else {
        entry = pod_entry_make(e->hbm);
        pod_entry_fill(
            e->hbm, entry,
            e->compute.backend->allocate(e->arena, pod_type_bytes(&run->out.layout.type)));
    }
    run->arrays[e->local_count + result] = as_blocks(run, &run->out, entry->data);
    return entry;
}

static void place_arrays(collective_run *run, const bool *joins)
{
    pod_executor *e = run->executor;
    run->arrays = pod_trace_arrays(run->scratch, run->trace);
    run->operands = POD_NEW(run->scratch, pod_table_entry *, e->local_count);
    run->results = POD_NEW(run->scratch, pod_table_entry *, run->trace->result_count);
    run->origins = POD_NEW(run->scratch, pod_table_entry *, run->trace->result_count);
    FOR_EACH_ACTIVE (local, e, joins) {
        run->operands[local] =
            pod_table_entry_of(&e->devices[local].table, run->fusion->op->operands.items[0]);
        run->arrays[local] = as_blocks(run, &run->in, run->operands[local]->data);
    }
    FOR_EACH_ACTIVE (local, e, joins) {
        int result = run->trace->result_of[local];
        if (!run->results[result])
            run->results[result] = place_result(run, result, local);
    }
}

static void cut_copy(void *context, int index)
{
    const relayout *side = context;
    const block_copy *pair = &side->copies.items[index];
    pod_cut_blocks(side->backend, &side->layout, pair->array, pair->copy);
}

static void paste_copy(void *context, int index)
{
    const relayout *side = context;
    const block_copy *pair = &side->copies.items[index];
    pod_paste_blocks(side->backend, &side->layout, pair->array, pair->copy);
}

static void fill_results(collective_run *run)
{
    pod_executor *e = run->executor;
    double largest = 0;
    pod_traced_collective traced = {.network = e->network,
                                    .schedule = run->schedule,
                                    .trace = run->trace,
                                    .reducer = run->fusion->op->collective->reducer,
                                    .arrays = run->arrays,
                                    .largest = e->bounds_rounding ? &largest : NULL};
    pod_compute compute = e->compute;
    compute.threads = pod_threads_for(
        e, (double)pod_type_elements(&run->in.layout.type) * e->local_count +
               (double)pod_type_elements(&run->out.layout.type) * run->trace->result_count);
    pod_parallel_for(compute.threads, run->in.copies.count, cut_copy, &run->in);
    pod_run_trace(run->scratch, e->epoch, &compute, &traced);
    pod_parallel_for(compute.threads, run->out.copies.count, paste_copy, &run->out);
    e->rounding_error += pod_rounding_error_of(run->schedule, largest);
    for (int i = 0; i < run->trace->load_count; i++)
        e->link_bytes[run->trace->loads[i].link] += run->trace->loads[i].bytes;
}

/* A device that sits out gets zeros. */
static void name_results(const collective_run *run, const bool *is_active)
{
    pod_executor *e = run->executor;
    const pod_value *value = run->fusion->op->results.items[0];
    FOR_EACH_ACTIVE (local, e, is_active) {
        pod_buffer_table *table = &e->devices[local].table;
        if (run->trace->result_of[local] != POD_NOWHERE)
            pod_table_name(table, value, run->results[run->trace->result_of[local]]);
        else
            pod_table_set(
                table, value,
                pod_device_zeros(e->arena, e->compute.backend, pod_type_bytes(&value->type)));
    }
}

void pod_execute_collective(pod_executor *executor, const pod_thunk *thunk, const bool *is_active)
{
    const pod_op *op = thunk->fusion->op;
    const pod_schedule *schedule =
        pod_instance_of(&executor->executable->collectives, op)->selection->schedule;
    const pod_groups *groups = &schedule->collective.groups;
    pod_arena *scratch = pod_arena_child(executor->arena);
    bool *joins = POD_NEW(scratch, bool, executor->device_count);
    bool all_join = find_whole_groups(executor, op, groups, is_active, joins);
    if (op->collective->is_ragged) {
        pod_exchange_ragged(executor, thunk->fusion, groups, is_active, joins);
        pod_arena_destroy(scratch);
        return;
    }
    pod_device_range devices = {executor->first_device, executor->local_count};
    collective_run run = {
        .executor = executor,
        .scratch = scratch,
        .fusion = thunk->fusion,
        .schedule = schedule,
        .trace = all_join
                     ? pod_cached_trace(scratch, executor->program->traces, thunk->fusion->id,
                                        executor->network, schedule, devices, joins)
                     : pod_trace_schedule(scratch, executor->network, schedule, devices, joins),
        .in = {executor->compute.backend, .layout = pod_operand_layout(op, schedule)},
        .out = {executor->compute.backend, .layout = pod_result_layout(op, schedule)}};
    place_arrays(&run, joins);
    fill_results(&run);
    name_results(&run, is_active);
    pod_arena_destroy(scratch);
}
