/* Runs send and recv, by calling the caller's callbacks on the caller's thread. The devices take
 * their turns in the mesh's order. */
#include "runtime/executor/state.h"

#include "base/sub_byte.h"
#include "base/thread_mode.h"

/* NULL unless this rank runs the position's device just now. An unsharded run has only the first.
 */
static pod_device *active_device_at(const pod_executor *e, int position, const bool *is_active)
{
    if (position >= e->device_count || !is_active[e->device_at[position]])
        return NULL;
    int local = e->device_at[position] - e->first_device;
    return local >= 0 && local < e->local_count ? &e->devices[local] : NULL;
}

static bool acts(const pod_op *op, const pod_device *device)
{
    return op->host.position == POD_EVERY_POSITION || op->host.position == device->position;
}

/* A run that has failed may hold any values, so the host is shown none of them. And a callback that
 * fails leaves no answer to go on with, so the run ends at once. */
static void call_host(pod_executor *e, const pod_op *op, int position, void *data, size_t bytes)
{
    const pod_host_callbacks *host = e->host;
    if (e->status == POD_OK) {
        pod_error err = {"a callback on the host failed"};
        pod_paused_mode paused = pod_pause_default_mode();
        pod_status status =
            op->code == POD_OP_SEND
                ? host->send(host->context, position, op->host.channel, data, bytes, &err)
                : host->receive(host->context, position, op->host.channel, data, bytes, &err);
        pod_resume_default_mode(paused);
        if (status != POD_OK)
            pod_executor_fail(e, status, op, err.message);
    }
    if (e->status != POD_OK)
        pod_epoch_fail(e->epoch, e->status, &e->error);
}

static void send_operand(pod_executor *e, const pod_op *op, const pod_device *device)
{
    pod_arena *scratch = pod_arena_child(e->arena);
    pod_tensor array = pod_device_map(scratch, e->compute.backend,
                                      pod_table_tensor(&device->table, op->operands.items[0]));
    call_host(e, op, device->position, array.data, pod_type_bytes(&array.type));
    pod_arena_destroy(scratch);
}

void pod_execute_host_transfer(pod_executor *executor, const pod_op *op, const bool *is_active)
{
    const pod_value *result = op->results.items[0];
    size_t bytes = pod_type_bytes(&result->type);
    pod_checkpoint(executor->arena);
    for (int position = 0; position < executor->program->graph->mesh->device_count; position++) {
        pod_device *device = active_device_at(executor, position, is_active);
        if (!device)
            continue;
        void *data = memset(pod_bulk_alloc(executor->arena, bytes), 0, bytes);
        if (executor->host && acts(op, device)) {
            if (op->code == POD_OP_SEND)
                send_operand(executor, op, device);
            else
                call_host(executor, op, device->position, data, bytes);
        }
        pod_clear_unused_bits(result->type.dtype, data, pod_type_elements(&result->type));
        pod_table_set(&device->table, result,
                      executor->compute.backend->upload(executor->arena, data, bytes));
    }
}
