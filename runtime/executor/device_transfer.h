/* Moves device memory between ranks. MPI sees only the host's memory. */
#ifndef POD_RUNTIME_EXECUTOR_DEVICE_TRANSFER_H
#define POD_RUNTIME_EXECUTOR_DEVICE_TRANSFER_H

#include "chip/backend.h"
#include "runtime/transport.h"

/* pod_transfer_all, for elements of `dtype` in device memory. Sub-byte elements travel packed. */
void pod_transfer_on_devices(pod_epoch *epoch, const pod_backend *backend, pod_dtype dtype,
                             const pod_transfer *transfers, int count);

#endif
