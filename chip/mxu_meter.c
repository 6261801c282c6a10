#include "chip/mxu_meter.h"

#include "base/units.h"

#include <pthread.h>

struct pod_mxu_meter {
    pthread_mutex_t lock;
    int running;
    double flops, busy_s, busy_since_s;
};

pod_mxu_meter *pod_meter_make(pod_arena *arena)
{
    pod_mxu_meter *meter = POD_NEW(arena, pod_mxu_meter, 1);
    *meter = (pod_mxu_meter){.lock = PTHREAD_MUTEX_INITIALIZER};
    return meter;
}

void pod_meter_start(pod_mxu_meter *meter)
{
    if (!meter)
        return;
    pthread_mutex_lock(&meter->lock);
    if (meter->running++ == 0)
        meter->busy_since_s = pod_wall_clock_s();
    pthread_mutex_unlock(&meter->lock);
}

void pod_meter_stop(pod_mxu_meter *meter, double flops)
{
    if (!meter)
        return;
    pthread_mutex_lock(&meter->lock);
    meter->flops += flops;
    if (--meter->running == 0)
        meter->busy_s += pod_wall_clock_s() - meter->busy_since_s;
    pthread_mutex_unlock(&meter->lock);
}

void pod_meter_add(pod_mxu_meter *meter, double flops, double busy_s)
{
    if (!meter)
        return;
    pthread_mutex_lock(&meter->lock);
    meter->flops += flops;
    meter->busy_s += busy_s;
    pthread_mutex_unlock(&meter->lock);
}

double pod_meter_flops_per_s(const pod_mxu_meter *meter)
{
    return meter && meter->busy_s > 0 ? meter->flops / meter->busy_s : 0;
}
