/* GPUs and their primary contexts. */
#include "stand_in.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

typedef struct context {
    int gpu;
    atomic_bool is_retained;
    int lasting_error;
} context;

enum { CAPABILITY_MAJOR = 75, CAPABILITY_MINOR = 76, MEMORY_POOLS_SUPPORTED = 115 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool is_initialised;
static context contexts[MOST_GPUS];
static _Thread_local context *current;

int enter(const char *call)
{
    EXPECT(current, "%s: this thread has no current context", call);
    pthread_mutex_lock(&lock);
    if (current->lasting_error)
        return current->lasting_error;
    int error = injected_error(call);
    /* After a kernel has faulted, every call in its context fails. */
    if (error >= ILLEGAL_ADDRESS && error <= LAUNCH_FAILED)
        current->lasting_error = error;
    return error;
}

void leave(const int *status)
{
    (void)status;
    pthread_mutex_unlock(&lock);
}

int current_gpu(void)
{
    return current->gpu;
}

static int gpu_count(void)
{
    return (int)number_setting("GPUS", 1);
}

static int check_gpu(const char *call, int gpu)
{
    EXPECT(is_initialised, "%s: cuInit has not succeeded", call);
    return gpu < 0 || gpu >= gpu_count() ? INVALID_DEVICE : injected_error(call);
}

EXPORTED int cuInit(unsigned flags)
{
    EXPECT(flags == 0 && gpu_count() <= MOST_GPUS, "cuInit: flags must be 0, and GPUs few");
    int error = gpu_count() == 0 ? NO_DEVICE : injected_error(__func__);
    is_initialised = !error;
    return error;
}

EXPORTED int cuDriverGetVersion(int *version)
{
    *version = (int)number_setting("DRIVER", 13000);
    return SUCCESS;
}

EXPORTED int cuGetErrorString(int error, const char **text)
{
    *text = error == SUCCESS           ? "no error"
            : error == INVALID_VALUE   ? "invalid argument"
            : error == OUT_OF_MEMORY   ? "out of memory"
            : error == NO_DEVICE       ? "no CUDA-capable device is detected"
            : error == INVALID_DEVICE  ? "invalid device ordinal"
            : error == NOT_FOUND       ? "named symbol not found"
            : error == ILLEGAL_ADDRESS ? "an illegal memory access was encountered"
            : error == LAUNCH_FAILED   ? "unspecified launch failure"
                                       : NULL;
    return *text ? SUCCESS : INVALID_VALUE;
}

EXPORTED int cuDeviceGetCount(int *count)
{
    *count = gpu_count();
    return check_gpu(__func__, 0);
}

EXPORTED int cuDeviceGet(int *gpu, int ordinal)
{
    *gpu = ordinal;
    return check_gpu(__func__, ordinal);
}

EXPORTED int cuDeviceGetName(char *name, int length, int gpu)
{
    snprintf(name, (size_t)length, "Stand-in GPU");
    return check_gpu(__func__, gpu);
}

EXPORTED int cuDeviceGetAttribute(int *value, int attribute, int gpu)
{
    int capability = (int)number_setting("CAPABILITY", 90);
    switch (attribute) {
    case CAPABILITY_MAJOR:
        *value = capability / 10;
        break;
    case CAPABILITY_MINOR:
        *value = capability % 10;
        break;
    case MEMORY_POOLS_SUPPORTED:
        *value = 1;
        break;
    default:
        misuse("cuDeviceGetAttribute: the stand-in lacks attribute %d", attribute);
    }
    return check_gpu(__func__, gpu);
}

EXPORTED int cuDevicePrimaryCtxRetain(context **out, int gpu)
{
    int error = check_gpu(__func__, gpu);
    if (error)
        return error;
    log_line("context %d", gpu);
    contexts[gpu].gpu = gpu;
    contexts[gpu].is_retained = true;
    *out = &contexts[gpu];
    return SUCCESS;
}

EXPORTED int cuCtxSetCurrent(context *c)
{
    EXPECT(!c || (c >= contexts && c < contexts + MOST_GPUS && c->is_retained),
           "cuCtxSetCurrent: this is no context");
    current = c;
    return injected_error(__func__);
}

EXPORTED int cuCtxGetCurrent(context **out)
{
    *out = current;
    return SUCCESS;
}
