#include "chip/backend.h"

#include "base/text.h"

#include <strings.h>

static const pod_backend *const backends[] = {&pod_cpu_backend, &pod_cuda_backend};

pod_status pod_backend_find(pod_arena *arena, const char *name, const pod_backend **out,
                            pod_error *err)
{
    pod_strings names = {0};
    for (int i = 0; i < POD_COUNT(backends); i++) {
        *out = backends[i];
        if (!name || strcasecmp(name, backends[i]->name) == 0)
            return POD_OK;
        POD_PUSH(arena, &names, backends[i]->name);
    }
    /* The closest name would mislead: it is "cpu" for "gpu". */
    return pod_fail(err, POD_EINVAL, "unknown back end '%s'; have %s", name,
                    pod_join(arena, &names, ", "));
}

pod_status pod_compute_choose(pod_arena *arena, const pod_compute_choice *choice,
                              pod_compute *compute, pod_error *err)
{
    if (choice->sums != POD_SUMS_EXACT && choice->sums != POD_SUMS_FAST)
        return pod_fail(err, POD_EINVAL, "sums must be POD_SUMS_EXACT or POD_SUMS_FAST, and not %d",
                        (int)choice->sums);
    compute->sums = choice->sums;
    POD_TRY(pod_backend_find(arena, choice->backend, &compute->backend, err));
    return compute->backend->find_kernel(arena, choice, &compute->kernel, err);
}

pod_status pod_compute_start(const pod_compute *compute, int host_rank, int host_count,
                             pod_error *err)
{
    return compute->backend->start ? compute->backend->start(compute, host_rank, host_count, err)
                                   : POD_OK;
}

pod_status pod_backend_check(const pod_backend *backend, pod_error *err)
{
    return backend->check ? backend->check(err) : POD_OK;
}

void *pod_device_zeros(pod_arena *arena, const pod_backend *backend, size_t bytes)
{
    void *memory = backend->allocate(arena, bytes);
    backend->zero(memory, bytes);
    return memory;
}

void *pod_device_clone(pod_arena *arena, const pod_backend *backend, const void *from, size_t bytes)
{
    void *memory = backend->allocate(arena, bytes);
    backend->copy(memory, from, bytes);
    return memory;
}

void *pod_host_clone(pod_arena *arena, const pod_backend *backend, const void *from, size_t bytes)
{
    void *bulk = pod_bulk_alloc(arena, bytes);
    backend->copy(bulk, from, bytes);
    return bulk;
}

pod_tensor pod_device_map(pod_arena *arena, const pod_backend *backend, pod_tensor array)
{
    return (pod_tensor){array.type, backend->map(arena, array.data, pod_type_bytes(&array.type))};
}
