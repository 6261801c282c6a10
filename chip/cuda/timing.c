#include "chip/cuda/timing.h"

#include "chip/cuda/gpu.h"

#include <pthread.h>

/* A prime period does not keep step with a loop's matmuls, or with the devices. */
enum { ALL_TIMED_LAUNCHES = 64, SAMPLING_PERIOD = 17, MOST_INTERVALS = 256 };

typedef struct interval {
    pod_cu_event begin, end;
    pod_mxu_meter *meter; /* NULL once it is settled */
    double flops;
    int weight;
} interval;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static interval ring[MOST_INTERVALS];
static int next, unsettled;
static _Thread_local int64_t launches; /* since the last settling */

int pod_timing_weight(void)
{
    if (launches++ < ALL_TIMED_LAUNCHES)
        return 1;
    return launches % SAMPLING_PERIOD == 0 ? SAMPLING_PERIOD : 0;
}

static void settle(const pod_gpu *gpu, interval *i)
{
    if (!i->meter)
        return;
    float time_ms;
    if (pod_gpu_did(gpu->driver.wait_for_event(i->end), "finish its work") &&
        pod_gpu_did(gpu->driver.elapsed_ms(&time_ms, i->begin, i->end), "time a matmul"))
        pod_meter_add(i->meter, i->weight * i->flops, i->weight * (time_ms / 1e3));
    i->meter = NULL;
    unsettled--;
}

static void record(const pod_gpu *gpu, pod_cu_event *event)
{
    if (*event ||
        pod_gpu_did(gpu->driver.create_event(event, POD_CU_EVENT_DEFAULT), "time a matmul"))
        pod_gpu_did(gpu->driver.record_event(*event, gpu->stream), "time a matmul");
}

void pod_timing_begin(void)
{
    const pod_gpu *gpu = pod_gpu_enter();
    pthread_mutex_lock(&lock);
    settle(gpu, &ring[next]);
    record(gpu, &ring[next].begin);
}

void pod_timing_end(pod_mxu_meter *meter, double flops, int weight)
{
    interval *i = &ring[next];
    record(pod_gpu_enter(), &i->end);
    *i = (interval){i->begin, i->end, meter, flops, weight};
    next = (next + 1) % MOST_INTERVALS;
    unsettled++;
    pthread_mutex_unlock(&lock);
}

void pod_timing_settle(void)
{
    const pod_gpu *gpu = pod_gpu_enter();
    launches = 0;
    pthread_mutex_lock(&lock);
    for (int i = 0; unsettled > 0; i++)
        settle(gpu, &ring[i]);
    pthread_mutex_unlock(&lock);
}
