#include "chip/cuda/modules.h"

#include "base/map.h"
#include "base/workers.h"
#include "chip/cuda/source.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>

/* Each module costs a reading of the headers, and the compiler's memory grows with its size. */
enum { LEAST_KERNELS_A_MODULE = 4, MOST_KERNELS_A_MODULE = 64 };

typedef struct loaded_kernel {
    const char *text;
    pod_cu_function function;
} loaded_kernel;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *loaded; /* a tree of loaded_kernel */

static int compare_texts(const void *a, const void *b)
{
    return strcmp(((const loaded_kernel *)a)->text, ((const loaded_kernel *)b)->text);
}

static pod_cu_function find_loaded(const char *text)
{
    pthread_mutex_lock(&lock);
    loaded_kernel **found = tfind(&(loaded_kernel){text, NULL}, &loaded, compare_texts);
    pod_cu_function function = found ? (*found)->function : NULL;
    pthread_mutex_unlock(&lock);
    return function;
}

static pod_status keep_loaded(const char *text, pod_cu_function function, pod_error *err)
{
    size_t bytes = strlen(text) + 1;
    loaded_kernel *added = malloc(sizeof *added + bytes);
    if (!added)
        return pod_fail_no_memory(err);
    *added = (loaded_kernel){memcpy(added + 1, text, bytes), function};
    pthread_mutex_lock(&lock);
    loaded_kernel **kept = tsearch(added, &loaded, compare_texts);
    if (!kept || *kept != added) /* Another thread may have compiled it too. */
        free(added);
    pthread_mutex_unlock(&lock);
    return kept ? POD_OK : pod_fail_no_memory(err); /* NOLINT(clang-analyzer-unix.Malloc) */
}

typedef struct module {
    POD_LIST(pod_cuda_source) kernels;
    const char *text;
    pod_status status;
    pod_error error;
} module;

static pod_status load_image(const module *m, const char *image, pod_error *err)
{
    const pod_gpu *gpu = pod_gpu_enter();
    pod_cu_module handle;
    int result = gpu->driver.load_module(&handle, image);
    for (int i = 0; result == 0 && i < m->kernels.count; i++) {
        pod_cu_function function;
        result = gpu->driver.find_function(&function, handle, m->kernels.items[i].name);
        if (result == 0)
            POD_TRY(keep_loaded(m->kernels.items[i].text, function, err));
    }
    if (result == 0)
        return POD_OK;
    return pod_fail(err, POD_ECANNOT, "the GPU cannot load the program's kernels: %s; %s",
                    pod_gpu_error_text(result),
                    result == POD_CUDA_ERROR_OUT_OF_MEMORY
                        ? "end other programs on it, or use fewer ranks"
                        : "check that its driver is as new as NVRTC");
}

static void build_module(void *modules, int index)
{
    module *m = (module *)modules + index;
    char *image;
    m->status = pod_cuda_compile(&pod_gpu_enter()->compiler, m->text, &image, &m->error);
    if (m->status == POD_OK)
        m->status = load_image(m, image, &m->error);
    free(image);
}

static void build_modules(pod_arena *arena, int threads, const pod_cuda_source *kernels, int count)
{
    int module_count = (int)pod_max(pod_min(threads, pod_ceil_div(count, LEAST_KERNELS_A_MODULE)),
                                    pod_ceil_div(count, MOST_KERNELS_A_MODULE));
    module *modules = POD_NEW(arena, module, module_count);
    for (int m = 0; m < module_count; m++) {
        for (int i = m; i < count; i += module_count)
            POD_PUSH(arena, &modules[m].kernels, kernels[i]);
        modules[m].text =
            pod_cuda_module_text(arena, modules[m].kernels.items, modules[m].kernels.count);
    }
    pod_parallel_for(threads, module_count, build_module, modules);
    for (int m = 0; m < module_count; m++)
        if (modules[m].status != POD_OK)
            pod_arena_fail(arena, &modules[m].error);
}

void pod_cuda_load(pod_arena *arena, int threads, const pod_cuda_request *requests, int count)
{
    pod_gpu_check_job(arena);
    pod_arena *scratch = pod_arena_child(arena);
    pod_cuda_source *sources = POD_NEW(scratch, pod_cuda_source, count);
    POD_LIST(pod_cuda_source) missing = {0};
    pod_map seen = {0};
    for (int i = 0; i < count; i++) {
        sources[i] = pod_cuda_source_of(scratch, requests[i].kernel);
        void **slot = pod_name_slot(scratch, &seen, sources[i].text);
        if (!*slot && !find_loaded(sources[i].text))
            POD_PUSH(scratch, &missing, sources[i]);
        *slot = &sources[i];
    }
    if (missing.count > 0)
        build_modules(scratch, threads, missing.items, missing.count);
    for (int i = 0; i < count; i++)
        *requests[i].function = find_loaded(sources[i].text);
    pod_arena_destroy(scratch);
}

void pod_cuda_start_kernel(pod_cu_function function, int64_t blocks, int threads, void **arguments)
{
    const pod_gpu *gpu = pod_gpu_enter();
    pod_gpu_did(gpu->driver.launch(function, (unsigned)blocks, 1, 1, (unsigned)threads, 1, 1, 0,
                                   gpu->stream, arguments, NULL),
                "run a kernel");
}
