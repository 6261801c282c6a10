/* Branches, loops and kernels' bodies. Devices may take different branches and different numbers of
 * trips; the ranks tell each other only where a region holds a collective. */
#include "runtime/executor/state.h"

#include "program/trips.h"
#include "runtime/executor/cycle.h"

static void copy_all(pod_executor *e, const pod_values *to, const pod_values *from,
                     const bool *is_active)
{
    FOR_EACH_ACTIVE (local, e, is_active)
        for (int i = 0; i < to->count; i++)
            pod_table_copy(&e->devices[local].table, to->items[i], from->items[i]);
}

static void clear_all(pod_executor *e, const pod_values *values, const bool *is_active)
{
    FOR_EACH_ACTIVE (local, e, is_active)
        for (int i = 0; i < values->count; i++)
            pod_table_clear(&e->devices[local].table, values->items[i]);
}

/* Finds this rank's values of a scalar, by device. */
static void fetch(pod_executor *e, const pod_value *scalar, const bool *is_active, int64_t *answers)
{
    const void *fetched = NULL;
    int64_t bits = 0;
    FOR_EACH_ACTIVE (local, e, is_active) {
        const void *data = pod_table_data(&e->devices[local].table, scalar);
        if (data != fetched)
            e->compute.backend->copy(&bits, data, pod_type_bytes(&scalar->type));
        fetched = data;
        answers[e->first_device + local] = pod_load_integer(scalar->type.dtype, &bits, 0);
    }
}

/* The answers of other ranks' devices become 0, unless the fusion communicates. The last entry
 * counts the ranks that have failed. */
static void share_answers(pod_executor *e, const pod_fusion *fusion, const bool *is_active,
                          int64_t *answers)
{
    for (int device = 0, local = -e->first_device; device < e->device_count; device++, local++)
        if (!is_active[device] || local < 0 || local >= e->local_count)
            answers[device] = 0;
    answers[e->device_count] = e->status != POD_OK;
    if (fusion->communicates)
        pod_epoch_sum(e->epoch, answers, e->device_count + 1);
}

void pod_execute_case(pod_executor *executor, const pod_thunk *thunk, const bool *is_active)
{
    const pod_fusion *fusion = thunk->fusion;
    const pod_op *op = fusion->op;
    int64_t *indices =
        pod_bulk_alloc(executor->arena, (executor->device_count + 1) * sizeof *indices);
    bool *takes = pod_bulk_alloc(executor->arena, executor->device_count);
    fetch(executor, op->operands.items[0], is_active, indices);
    share_answers(executor, fusion, is_active, indices);
    for (int branch = 0, last = op->regions.count - 1; branch <= last; branch++) {
        bool is_taken = false;
        for (int device = 0; device < executor->device_count; device++) {
            int64_t index = indices[device] < 0 ? last : pod_min(indices[device], last);
            is_taken |= takes[device] = is_active[device] && index == branch;
        }
        if (!is_taken)
            continue;
        const pod_value_list *unneeded = &fusion->regions[branch].unneeded;
        FOR_EACH_ACTIVE (local, executor, takes)
            for (int i = 0; i < unneeded->count; i++)
                pod_table_clear(&executor->devices[local].table, unneeded->items[i]);
        pod_execute_block(executor, &thunk->regions[branch], takes);
        copy_all(executor, &op->results, &op->regions.items[branch]->results, takes);
        clear_all(executor, &thunk->leftovers[branch], takes);
    }
    pod_bulk_free(takes);
    pod_bulk_free(indices);
}

void pod_execute_kernel(pod_executor *executor, const pod_thunk *thunk, const bool *is_active)
{
    const pod_op *op = thunk->fusion->op;
    const pod_block *body = op->regions.items[0];
    copy_all(executor, &body->arguments, &op->operands, is_active);
    pod_execute_block(executor, &thunk->regions[0], is_active);
    copy_all(executor, &op->results, &body->results, is_active);
    clear_all(executor, &thunk->leftovers[0], is_active);
}

/* Runs the loop's test on the devices in `goes_on`, and leaves there those that pass. A
 * known number of `trips_left` saves fetching the answer, for which a GPU would have to stop. */
static bool test_loop(pod_executor *e, const pod_thunk *thunk, int64_t trips_left, bool *goes_on,
                      int64_t *answers)
{
    const pod_fusion *fusion = thunk->fusion;
    const pod_block *test = fusion->op->regions.items[0];
    copy_all(e, &test->arguments, &fusion->op->results, goes_on);
    pod_execute_block(e, &thunk->regions[0], goes_on);
    if (trips_left < 0)
        fetch(e, test->results.items[0], goes_on, answers);
    else
        FOR_EACH_ACTIVE (local, e, goes_on)
            answers[e->first_device + local] = trips_left > 0;
    share_answers(e, fusion, goes_on, answers);
    clear_all(e, &thunk->leftovers[0], goes_on);
    bool anyone = false;
    for (int device = 0; device < e->device_count; device++)
        anyone |= goes_on[device] = answers[device] && !answers[e->device_count];
    return anyone;
}

/* Fails the run if a loop that depends on the data will not end, or takes too long. */
static bool gives_up(pod_executor *e, pod_cycle_detector *detector, const bool *goes_on,
                     int64_t trips)
{
    const char *when = NULL;
    bool may_hear_news = e->host && detector->loop->calls_host;
    if (!may_hear_news && pod_loop_cycles(detector, e, goes_on, trips))
        when = "and never will, since the values that its condition depends on repeat";
    else if (trips == POD_MOST_TRIPS)
        when = pod_format(e->arena, "after the limit of %d trips", POD_MOST_TRIPS);
    if (when)
        pod_executor_fail(
            e, POD_ECANNOT, detector->loop->op,
            pod_format(e->arena, "this loop has not ended %s; check its inputs", when));
    return when != NULL;
}

/* Between trips the op's results hold the carried values, and nothing else names them, so that the
 * body can update them in place. */
void pod_execute_while(pod_executor *executor, const pod_thunk *thunk, const bool *is_active)
{
    const pod_fusion *fusion = thunk->fusion;
    const pod_op *op = fusion->op;
    const pod_block *body = op->regions.items[1];
    int count = executor->device_count;
    int64_t *answers = pod_bulk_alloc(executor->arena, (count + 1) * sizeof *answers);
    bool *goes_on = memcpy(pod_bulk_alloc(executor->arena, count), is_active, count);
    copy_all(executor, &op->results, &op->operands, is_active);
    clear_all(executor, &thunk->handed_over, is_active);
    int64_t trips = 0, known_trips = pod_trip_count(op);
    bool depends_on_data = known_trips == POD_UNKNOWN_TRIPS;
    pod_cycle_detector detector = {.loop = fusion};
    for (; test_loop(executor, thunk, known_trips - trips, goes_on, answers); trips++) {
        if (depends_on_data && gives_up(executor, &detector, goes_on, trips))
            break;
        copy_all(executor, &body->arguments, &op->results, goes_on);
        clear_all(executor, &op->results, goes_on);
        pod_execute_block(executor, &thunk->regions[1], goes_on);
        copy_all(executor, &op->results, &body->results, goes_on);
        clear_all(executor, &thunk->leftovers[1], goes_on);
    }
    if (depends_on_data)
        executor->most_trips = pod_max(executor->most_trips, trips);
    pod_bulk_free(detector.decides);
    pod_bulk_free(goes_on);
    pod_bulk_free(answers);
}
