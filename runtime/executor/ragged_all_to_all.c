/* Runs a ragged all-to-all. The ranks first share the offsets and the sizes, so that all find the
 * same fault and list the same messages. Each slice then goes straight to its receiver. */
#include "runtime/executor/state.h"

#include "ici/route.h"
#include "runtime/executor/device_transfer.h"

#include <inttypes.h>
#include <stdlib.h>

enum { LIST_COUNT = POD_RAGGED_OPERAND_COUNT - POD_RAGGED_INPUT_OFFSETS };

/* Rows that have come to a device of this rank. */
typedef struct arrival {
    char *to;
    void *from;
    int64_t bytes;
} arrival;

typedef struct exchange {
    pod_executor *executor;
    pod_arena *scratch;
    const pod_op *op;
    int slice_count; /* that each device sends */
    int64_t row_bytes;
    int64_t *numbers; /* by device, list and slice */
    pod_router router;
    POD_LIST(arrival) arrivals;
    POD_LIST(pod_transfer) transfers;
} exchange;

static int64_t *list_of(const exchange *x, int device, int operand)
{
    int64_t list = (int64_t)device * LIST_COUNT + operand - POD_RAGGED_INPUT_OFFSETS;
    return x->numbers + list * x->slice_count;
}

/* NULL for a device of another rank. */
static pod_buffer_table *table_of(const exchange *x, int device)
{
    int local = device - x->executor->first_device;
    return local >= 0 && local < x->executor->local_count ? &x->executor->devices[local].table
                                                          : NULL;
}

static void share_numbers(exchange *x, const bool *joins)
{
    pod_executor *e = x->executor;
    int64_t per_device = (int64_t)LIST_COUNT * x->slice_count;
    x->numbers = POD_NEW(x->scratch, int64_t, e->device_count * per_device);
    FOR_EACH_ACTIVE (local, e, joins) {
        for (int k = POD_RAGGED_INPUT_OFFSETS; k < POD_RAGGED_OPERAND_COUNT; k++) {
            pod_tensor list = pod_device_map(
                x->scratch, e->compute.backend,
                pod_table_tensor(&e->devices[local].table, x->op->operands.items[k]));
            for (int i = 0; i < x->slice_count; i++)
                list_of(x, e->first_device + local, k)[i] =
                    pod_load_integer(list.type.dtype, list.data, i);
        }
    }
    for (int64_t done = 0, all = e->device_count * per_device; done < all; done += INT32_MAX)
        pod_epoch_sum(e->epoch, x->numbers + done, (int)pod_min(all - done, INT32_MAX));
}

/* The result starts as the output operand, whose other rows it keeps. */
static void start_result(const exchange *x, const pod_fusion *fusion, pod_buffer_table *table)
{
    const pod_value *output = x->op->operands.items[POD_RAGGED_OUTPUT];
    const pod_value *result = x->op->results.items[0];
    if (pod_is_last_use(fusion, output) && pod_table_is_alone(table, output) &&
        output != x->op->operands.items[POD_RAGGED_INPUT])
        pod_table_copy(table, result, output);
    else
        pod_table_set(table, result,
                      pod_device_clone(x->executor->arena, x->executor->compute.backend,
                                       pod_table_data(table, output),
                                       pod_type_bytes(&output->type)));
}

typedef struct slice {
    int from, to; /* devices */
    int64_t input_offset, output_offset, rows, expected_rows;
} slice;

/* What is wrong with the slice, or NULL. */
static const char *fault_of(const exchange *x, const slice *s)
{
    int64_t input_rows = pod_operand_type(x->op, POD_RAGGED_INPUT)->dims[0];
    int64_t output_rows = pod_result_type(x->op, 0)->dims[0];
    if (s->rows != s->expected_rows)
        return pod_format(x->scratch, "which expects %" PRId64, s->expected_rows);
    if (s->rows == 0)
        return NULL;
    if (s->rows < 0 || s->input_offset < 0 || s->input_offset > input_rows - s->rows)
        return pod_format(x->scratch, "from row %" PRId64 " of an input that has %" PRId64,
                          s->input_offset, input_rows);
    if (s->output_offset < 0 || s->output_offset > output_rows - s->rows)
        return pod_format(x->scratch, "into row %" PRId64 " of an output that has %" PRId64,
                          s->output_offset, output_rows);
    return NULL;
}

static void add_message(exchange *x, const slice *s)
{
    pod_executor *e = x->executor;
    const pod_buffer_table *sender = table_of(x, s->from), *receiver = table_of(x, s->to);
    int64_t bytes = s->rows * x->row_bytes;
    if (bytes == 0 || (!sender && !receiver))
        return;
    char *data;
    if (sender) {
        data = pod_table_data(sender, x->op->operands.items[POD_RAGGED_INPUT]);
        data += s->input_offset * x->row_bytes;
        pod_route(&x->router, s->from, s->to, bytes);
        pod_route_count(&x->router, e->link_bytes);
    } else {
        data = e->compute.backend->allocate(x->scratch, bytes);
    }
    if (receiver) {
        char *result = pod_table_data(receiver, x->op->results.items[0]);
        POD_PUSH(x->scratch, &x->arrivals,
                 (arrival){result + s->output_offset * x->row_bytes, data, bytes});
    }
    if (!sender || !receiver) {
        int peer = pod_rank_of_device(e->epoch->ranks, e->network, sender ? s->to : s->from);
        POD_PUSH(x->scratch, &x->transfers, (pod_transfer){peer, sender != NULL, data, bytes});
    }
}

/* A device's lists have equally many slices for each member, in the members' order. */
static void add_group(exchange *x, const int *members, int size)
{
    pod_executor *e = x->executor;
    int per_member = x->slice_count / size;
    for (int m = 0; m < size; m++) {
        for (int i = 0; i < x->slice_count; i++) {
            int from = members[m], to = members[i / per_member];
            slice s = {.from = from,
                       .to = to,
                       .input_offset = list_of(x, from, POD_RAGGED_INPUT_OFFSETS)[i],
                       .output_offset = list_of(x, from, POD_RAGGED_OUTPUT_OFFSETS)[i],
                       .rows = list_of(x, from, POD_RAGGED_SEND_SIZES)[i],
                       .expected_rows =
                           list_of(x, to, POD_RAGGED_RECV_SIZES)[m * per_member + i % per_member]};
            const char *fault = fault_of(x, &s);
            if (fault) {
                pod_executor_fail(
                    e, POD_EINVAL, x->op,
                    pod_format(x->scratch, "device %d sends %" PRId64 " rows to device %d, %s",
                               e->position_of[from], s.rows, e->position_of[to], fault));
                return;
            }
            add_message(x, &s);
        }
    }
}

static int by_destination(const void *a, const void *b)
{
    uintptr_t first = (uintptr_t)((const arrival *)a)->to,
              second = (uintptr_t)((const arrival *)b)->to;
    return (first > second) - (first < second);
}

static bool arrivals_overlap(const exchange *x)
{
    arrival *sorted =
        pod_arena_copy(x->scratch, x->arrivals.items, x->arrivals.count, sizeof *sorted);
    qsort(sorted, x->arrivals.count, sizeof *sorted, by_destination);
    for (int i = 1; i < x->arrivals.count; i++)
        if ((uintptr_t)sorted[i - 1].to + sorted[i - 1].bytes > (uintptr_t)sorted[i].to)
            return true;
    return false;
}

static void land_at_once(const exchange *x)
{
    int count = x->arrivals.count;
    pod_block_array *arrays = POD_NEW(x->scratch, pod_block_array, 2 * (size_t)count);
    pod_move *moves = POD_NEW(x->scratch, pod_move, count);
    pod_chain *chains = POD_NEW(x->scratch, pod_chain, count);
    double bytes = 0;
    for (int i = 0; i < count; i++) {
        const arrival *a = &x->arrivals.items[i];
        arrays[i] = (pod_block_array){a->to, a->bytes, a->bytes};
        arrays[count + i] = (pod_block_array){a->from, a->bytes, a->bytes};
        moves[i] = (pod_move){.kind = POD_MOVE_COPY, .to.array = i, .left.array = count + i};
        chains[i] = (pod_chain){a->bytes, i, 1};
        bytes += (double)a->bytes;
    }
    pod_compute compute = x->executor->compute;
    compute.threads = pod_threads_for(x->executor, bytes);
    pod_batch batch = {POD_U8, POD_FN_ADD, arrays, moves, chains, 2 * count, count, count, NULL};
    compute.backend->run_batch(x->scratch, &compute, &batch);
}

/* Slices that overlap land in one order, whichever came first. */
static void land(const exchange *x)
{
    if (x->arrivals.count > 0 && !arrivals_overlap(x)) {
        land_at_once(x);
        return;
    }
    for (int i = 0; i < x->arrivals.count; i++) {
        const arrival *a = &x->arrivals.items[i];
        x->executor->compute.backend->copy(a->to, a->from, a->bytes);
    }
}

void pod_exchange_ragged(pod_executor *executor, const pod_fusion *fusion, const pod_groups *groups,
                         const bool *is_active, const bool *joins)
{
    const pod_op *op = fusion->op;
    const pod_backend *backend = executor->compute.backend;
    pod_type row = *pod_result_type(op, 0);
    row.dims[0] = 1;
    exchange x = {.executor = executor,
                  .scratch = pod_arena_child(executor->arena),
                  .op = op,
                  .slice_count = (int)pod_operand_type(op, POD_RAGGED_SEND_SIZES)->dims[0],
                  .row_bytes = pod_type_bytes(&row)};
    x.router = pod_router_make(x.scratch, executor->network);
    share_numbers(&x, joins);
    FOR_EACH_ACTIVE (local, executor, is_active)
        start_result(&x, fusion, &executor->devices[local].table);
    for (int g = 0; g < groups->count; g++)
        if (joins[groups->members[g * groups->size]])
            add_group(&x, &groups->members[g * groups->size], groups->size);
    pod_transfer_on_devices(executor->epoch, backend, POD_U8, x.transfers.items, x.transfers.count);
    land(&x);
    pod_arena_destroy(x.scratch);
}
