#include "runtime/executor/buffer_table.h"

pod_hbm *pod_hbm_make(pod_arena *arena, const pod_backend *backend)
{
    pod_hbm *hbm = POD_NEW(arena, pod_hbm, 1);
    *hbm = (pod_hbm){backend, arena, .lock = PTHREAD_MUTEX_INITIALIZER};
    return hbm;
}

static void lock(pod_hbm *hbm)
{
    if (hbm->is_contended)
        pthread_mutex_lock(&hbm->lock);
}

static void unlock(pod_hbm *hbm)
{
    if (hbm->is_contended)
        pthread_mutex_unlock(&hbm->lock);
}

pod_table_entry *pod_entry_make(pod_hbm *hbm)
{
    pod_table_entry *entry = hbm->spares;
    if (!entry)
        return POD_NEW(hbm->arena, pod_table_entry, 1);
    hbm->spares = entry->next_spare;
    return memset(entry, 0, sizeof *entry);
}

void pod_entry_fill(pod_hbm *hbm, pod_table_entry *entry, void *data)
{
    lock(hbm);
    hbm->backend->move(hbm->arena, data);
    unlock(hbm);
    entry->data = data;
    atomic_store_explicit(&entry->is_ready, true, memory_order_release);
}

/* The memory passes to the calling thread's arena, so that it is freed outside the lock. */
static void discard(pod_arena *arena, pod_hbm *hbm, pod_table_entry *entry)
{
    void *data = entry->owner ? NULL : entry->data;
    lock(hbm);
    if (data && hbm->is_contended)
        hbm->backend->move(arena, data);
    entry->next_spare = hbm->spares;
    hbm->spares = entry;
    unlock(hbm);
    if (data)
        hbm->backend->deallocate(data);
}

void pod_entry_end_use(pod_arena *arena, pod_hbm *hbm, pod_table_entry *entry)
{
    if (--entry->users == 0 && entry->names == 0)
        discard(arena, hbm, entry);
}

void pod_entry_drop_name(pod_hbm *hbm, pod_table_entry *entry)
{
    if (--entry->names > 0)
        return;
    if (entry->weights)
        pod_forget_weights(hbm, entry);
    if (entry->users == 0)
        discard(hbm->arena, hbm, entry);
}

void pod_table_clear(pod_buffer_table *table, const pod_value *value)
{
    pod_table_entry *entry = table->slots[value->id];
    table->slots[value->id] = NULL;
    if (entry)
        pod_entry_drop_name(table->hbm, entry);
}

void pod_table_name(pod_buffer_table *table, const pod_value *value, pod_table_entry *entry)
{
    entry->names++;
    pod_table_clear(table, value);
    table->slots[value->id] = entry;
}

void pod_table_set(pod_buffer_table *table, const pod_value *value, void *data)
{
    pod_table_entry *entry = pod_entry_make(table->hbm);
    pod_entry_fill(table->hbm, entry, data);
    pod_table_name(table, value, entry);
}

void pod_table_copy(pod_buffer_table *table, const pod_value *to, const pod_value *from)
{
    pod_table_name(table, to, table->slots[from->id]);
}
