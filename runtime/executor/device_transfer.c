#include "runtime/executor/device_transfer.h"

#include "base/sub_byte.h"

static pod_transfer stage(pod_arena *arena, const pod_backend *backend, pod_dtype dtype,
                          pod_transfer transfer)
{
    bool packs = pod_dtype_is_sub_byte(dtype);
    pod_transfer staged = transfer;
    if (packs)
        staged.bytes = pod_packed_bytes(dtype, transfer.bytes);
    staged.data = pod_bulk_alloc(arena, staged.bytes);
    if (transfer.is_send && packs)
        pod_pack_bits(dtype, staged.data, 0,
                      pod_host_clone(arena, backend, transfer.data, transfer.bytes),
                      transfer.bytes);
    else if (transfer.is_send)
        backend->copy(staged.data, transfer.data, transfer.bytes);
    return staged;
}

static void deliver(pod_arena *arena, const pod_backend *backend, pod_dtype dtype,
                    const pod_transfer *transfer, void *arrived)
{
    if (pod_dtype_is_sub_byte(dtype)) {
        void *packed = arrived;
        arrived = pod_bulk_alloc(arena, transfer->bytes);
        pod_unpack_bits(dtype, arrived, packed, transfer->bytes);
    }
    backend->copy(transfer->data, arrived, transfer->bytes);
}

void pod_transfer_on_devices(pod_epoch *epoch, const pod_backend *backend, pod_dtype dtype,
                             const pod_transfer *transfers, int count)
{
    if (count == 0)
        return;
    if (!backend->has_own_memory && !pod_dtype_is_sub_byte(dtype)) {
        pod_transfer_all(epoch, transfers, count);
        return;
    }
    pod_arena *scratch = pod_arena_child(epoch->arena);
    pod_transfer *staged = POD_NEW(scratch, pod_transfer, count);
    for (int i = 0; i < count; i++)
        staged[i] = stage(scratch, backend, dtype, transfers[i]);
    pod_transfer_all(epoch, staged, count);
    for (int i = 0; i < count; i++)
        if (!transfers[i].is_send)
            deliver(scratch, backend, dtype, &transfers[i], staged[i].data);
    pod_arena_destroy(scratch);
}
