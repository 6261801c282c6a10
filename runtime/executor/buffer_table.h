/* The arrays that a rank's devices hold during a run. Several values may name one array, on one
 * device or on several, and it goes with the last of them. So loops and reshapes copy nothing, and
 * what is the same on several devices is held once.
 *
 * Only the run's own thread names arrays and lets go of names. */
#ifndef POD_RUNTIME_EXECUTOR_BUFFER_TABLE_H
#define POD_RUNTIME_EXECUTOR_BUFFER_TABLE_H

#include "chip/backend.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct pod_cached_weight pod_cached_weight;
typedef struct pod_weight_link pod_weight_link;

typedef struct pod_table_entry {
    void *data;  /* device memory */
    void *owner; /* who has lent the memory, which then never changes; NULL if it is the run's */
    int names;
    atomic_int users;         /* the launches that have yet to read it or write it */
    atomic_bool is_ready;     /* it has its data */
    atomic_bool is_taken;     /* of a packed weight: some launch has begun to pack it */
    pod_weight_link *weights; /* that are made from it; see weight_cache.c */
    int latest_reader;        /* for stretch.c */
    int tally;                /* for whoever gives the arguments or takes the results */
    struct pod_table_entry *next_spare;
} pod_table_entry;

/* The memory of all the devices. */
typedef struct pod_hbm {
    const pod_backend *backend;
    pod_arena *arena;
    pod_table_entry *spares;
    bool is_contended; /* several threads are launching, so `lock` guards the two above */
    pthread_mutex_t lock;
    pod_cached_weight *spare_weights;
    int64_t packed_bytes; /* at most, of the weights that are kept */
} pod_hbm;

/* One device's names. */
typedef struct pod_buffer_table {
    pod_hbm *hbm;
    pod_table_entry **slots; /* by value id */
} pod_buffer_table;

pod_hbm *pod_hbm_make(pod_arena *arena, const pod_backend *backend);

/* A new entry, without names or data. */
pod_table_entry *pod_entry_make(pod_hbm *hbm);
void pod_entry_drop_name(pod_hbm *hbm, pod_table_entry *entry);
void pod_forget_weights(pod_hbm *hbm, pod_table_entry *source);
/* Any thread may call these two. The first takes `data` out of that thread's arena. */
void pod_entry_fill(pod_hbm *hbm, pod_table_entry *entry, void *data);
void pod_entry_end_use(pod_arena *arena, pod_hbm *hbm, pod_table_entry *entry);

static inline pod_table_entry *pod_table_entry_of(const pod_buffer_table *table,
                                                  const pod_value *value)
{
    return table->slots[value->id];
}

/* These two only lend the memory. */
static inline void *pod_table_data(const pod_buffer_table *table, const pod_value *value)
{
    return table->slots[value->id]->data;
}

static inline pod_tensor pod_table_tensor(const pod_buffer_table *table, const pod_value *value)
{
    return (pod_tensor){value->type, pod_table_data(table, value)};
}

/* Whether the run may change the array, since nothing else names it or stands for it. */
static inline bool pod_table_is_alone(const pod_buffer_table *table, const pod_value *value)
{
    const pod_table_entry *entry = table->slots[value->id];
    return entry->names == 1 && !entry->owner && !entry->weights;
}

/* Each of these lets go of what the value named before. */
void pod_table_name(pod_buffer_table *table, const pod_value *value, pod_table_entry *entry);
/* Takes `data` out of its arena. */
void pod_table_set(pod_buffer_table *table, const pod_value *value, void *data);
void pod_table_copy(pod_buffer_table *table, const pod_value *to, const pod_value *from);
void pod_table_clear(pod_buffer_table *table, const pod_value *value);

#endif
