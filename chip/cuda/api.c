#include "chip/cuda/api.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#define DRIVER_ADVICE "--backend cuda needs NVIDIA's driver 525 or later, for CUDA 12"

typedef struct call {
    const char *symbol;
    size_t offset;
} call;

#define DRIVER_CALL(field, symbol, ...) {#symbol, offsetof(pod_cuda_driver, field)},
#define NVRTC_CALL(field, symbol, ...) {#symbol, offsetof(pod_nvrtc, field)},
#define CUBLAS_CALL(field, symbol, ...) {#symbol, offsetof(pod_cublas, field)},
static const call driver_calls[] = {POD_CUDA_DRIVER_CALLS(DRIVER_CALL){NULL, 0}};
static const call nvrtc_calls[] = {POD_NVRTC_CALLS(NVRTC_CALL){NULL, 0}};
static const call cublas_calls[] = {POD_CUBLAS_CALLS(CUBLAS_CALL){NULL, 0}};

/* Gives the first symbol that the library lacks, or NULL. */
static const char *bind_calls(void *library, const call *calls, void *table)
{
    for (; calls->symbol; calls++) {
        void *address = dlsym(library, calls->symbol);
        if (!address)
            return calls->symbol;
        memcpy((char *)table + calls->offset, &address, sizeof address);
    }
    return NULL;
}

pod_status pod_load_cuda_driver(pod_cuda_driver *out, pod_error *err)
{
    void *library = dlopen("libcuda.so.1", RTLD_LAZY);
    if (!library)
        return pod_fail(err, POD_ECANNOT,
                        "--backend cuda needs an NVIDIA GPU and its driver, and this host has no "
                        "driver (%s); install it, or use the default back end, cpu",
                        dlerror());
    const char *lacking = bind_calls(library, driver_calls, out);
    if (lacking)
        return pod_fail(err, POD_ECANNOT, DRIVER_ADVICE ", and this one lacks %s; upgrade it",
                        lacking);
    int version = 0;
    if (out->version(&version) == 0 && version < 1000 * POD_OLDEST_CUDA)
        return pod_fail(err, POD_ECANNOT,
                        DRIVER_ADVICE ", and this one is for CUDA %d.%d; upgrade it",
                        version / 1000, version % 1000 / 10);
    return POD_OK;
}

typedef struct toolkit_part {
    const char *name, *file, *need;
    const call *calls;
} toolkit_part;

static pod_status load_part(toolkit_part part, int newest, void *table, pod_error *err)
{
    char soname[32];
    for (int major = newest; major >= POD_OLDEST_CUDA; major--) {
        snprintf(soname, sizeof soname, "%s.so.%d", part.file, major);
        void *library = dlopen(soname, RTLD_LAZY);
        if (library && !bind_calls(library, part.calls, table))
            return POD_OK;
    }
    bool is_limited = newest < POD_NEWEST_CUDA;
    return pod_fail(
        err, POD_ECANNOT,
        "%s %s %s, which cannot be loaded (%s); install podsim with its extra [%s], or add "
        "the CUDA toolkit's libraries to LD_LIBRARY_PATH",
        part.need, part.name, is_limited ? "12 for this GPU and driver" : "12 or 13", dlerror(),
        is_limited ? "cuda12" : "cuda");
}

pod_status pod_load_nvrtc(int newest, pod_nvrtc *out, pod_error *err)
{
    toolkit_part part = {"NVRTC", "libnvrtc", "compiling for a GPU needs", nvrtc_calls};
    POD_TRY(load_part(part, newest, out, err));
    /* NVRTC opens this by name, and so would miss it in a wheel, which only podsim's path holds. */
    int major = 0, minor = 0;
    char builtins[64];
    out->version(&major, &minor);
    snprintf(builtins, sizeof builtins, "libnvrtc-builtins.so.%d.%d", major, minor);
    dlopen(builtins, RTLD_LAZY);
    return POD_OK;
}

pod_status pod_load_cublas(int newest, pod_cublas *out, pod_error *err)
{
    toolkit_part part = {"cuBLAS", "libcublas", "fast sums on a GPU need", cublas_calls};
    return load_part(part, newest, out, err);
}
