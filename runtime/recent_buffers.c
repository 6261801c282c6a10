#include "runtime/recent_buffers.h"

#include <pthread.h>

enum { SLOTS = 4096, SAMPLES = 5, SAMPLE_BYTES = 32 };

static struct {
    pthread_mutex_t lock;
    pod_buffer *keepers[SLOTS];
} recent = {.lock = PTHREAD_MUTEX_INITIALIZER};

int pod_recent_slot(const pod_tensor *array)
{
    int64_t bytes = pod_type_bytes(&array->type);
    if (bytes == 0)
        return -1;
    pod_tensor sample = {{POD_U8, 1, {pod_min(bytes, SAMPLE_BYTES)}}, NULL};
    int64_t step = (bytes - sample.type.dims[0]) / (SAMPLES - 1);
    uint64_t checksum = bytes;
    for (int i = 0; i < SAMPLES; i++) {
        sample.data = (char *)array->data + i * step;
        checksum = pod_tensor_checksum(&sample, checksum);
    }
    return (int)((checksum ^ checksum >> 32) % SLOTS);
}

void pod_remember_recent(pod_buffer *keeper, int slot)
{
    if (slot < 0)
        return;
    keeper->recent_slot = slot;
    pthread_mutex_lock(&recent.lock);
    recent.keepers[slot] = keeper;
    pthread_mutex_unlock(&recent.lock);
}

void pod_forget_recent(pod_buffer *keeper)
{
    if (keeper->recent_slot < 0)
        return;
    pthread_mutex_lock(&recent.lock);
    if (recent.keepers[keeper->recent_slot] == keeper)
        recent.keepers[keeper->recent_slot] = NULL;
    pthread_mutex_unlock(&recent.lock);
}

pod_buffer *pod_share_recent(int slot)
{
    if (slot < 0)
        return NULL;
    pthread_mutex_lock(&recent.lock);
    pod_buffer *keeper = recent.keepers[slot];
    int shares = keeper ? keeper->shares : 0;
    while (shares > 0 && !atomic_compare_exchange_weak(&keeper->shares, &shares, shares + 1))
        continue;
    pthread_mutex_unlock(&recent.lock);
    return shares > 0 ? keeper : NULL;
}
