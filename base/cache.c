#include "base/cache.h"

#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* Entries outlive the runs that make them, so they come from malloc. A run that finds no memory for
 * one must give up the lock before it leaves, so uthash only reports that. */
#define HASH_NONFATAL_OOM 1
#include <uthash.h>
#include <utlist.h>

enum { MOST_SUBJECTS = 16, LEAST_CAPACITY_BYTES = 256 };
/* One result may take one part in this many of the budget. */
enum { BUDGET_PARTS_FOR_ONE = 4 };
/* A thread that waits for a result looks this often whether its own run has been cancelled. */
enum { PATIENCE_NS = 20 * 1000 * 1000, NS_PER_S = 1000 * 1000 * 1000 };

typedef struct buffer {
    char *data;
    size_t bytes, capacity_bytes;
    bool is_incomplete; /* since it grew too large */
} buffer;

/* An entry with no value yet is being worked out by its one user. */
typedef struct entry {
    UT_hash_handle hh;
    struct entry *prev, *next; /* in the order of their last use */
    int users;
    char *value;
    size_t held_bytes;
    char key[];
} entry;

typedef struct subject_counts {
    const char *subject;
    pod_cache_counts counts;
} subject_counts;

struct pod_cache {
    pthread_mutex_t lock;
    pthread_cond_t has_changed;
    entry *entries, *oldest; /* the same ones, as a table and as a list */
    size_t held_bytes, budget_bytes;
    _Atomic int64_t list_count;
    subject_counts subjects[MOST_SUBJECTS];
};

struct pod_lookup {
    pod_arena *arena; /* of its own, which releases it however the run ends */
    pod_cache *cache;
    const char *subject;
    buffer key, value;
    entry *entry; /* which it is a user of, or NULL */
    bool is_found;
    size_t read_bytes;
};

static void drop(pod_cache *cache, entry *dropped)
{
    assert(cache->entries); /* The analyser cannot tell that the table has what the list has. */
    HASH_DELETE(hh, cache->entries, dropped);
    DL_DELETE(cache->oldest, dropped);
    cache->held_bytes -= dropped->held_bytes;
    free(dropped->value);
    free(dropped);
}

static void shrink_to(pod_cache *cache, size_t most_bytes)
{
    for (entry *at = cache->oldest, *next; at && cache->held_bytes > most_bytes; at = next) {
        next = at->next;
        if (at->users == 0)
            drop(cache, at);
    }
}

static void release_cache(void *resource)
{
    pod_cache *cache = resource;
    shrink_to(cache, 0);
    pthread_cond_destroy(&cache->has_changed);
    pthread_mutex_destroy(&cache->lock);
}

pod_cache *pod_cache_create(pod_arena *arena, size_t budget_bytes)
{
    pod_cache *cache = pod_arena_resource(arena, sizeof *cache, release_cache);
    *cache = (pod_cache){.lock = PTHREAD_MUTEX_INITIALIZER,
                         .has_changed = PTHREAD_COND_INITIALIZER,
                         .budget_bytes = budget_bytes};
    return cache;
}

static pod_cache_counts *counts_of(pod_cache *cache, const char *subject)
{
    subject_counts *own = cache->subjects;
    while (own->subject && strcmp(own->subject, subject) != 0)
        own++;
    assert(own < cache->subjects + MOST_SUBJECTS - 1);
    own->subject = subject;
    return &own->counts;
}

pod_cache_counts pod_cache_counts_of(pod_cache *cache, const char *subject)
{
    pthread_mutex_lock(&cache->lock);
    pod_cache_counts counts = *counts_of(cache, subject);
    pthread_mutex_unlock(&cache->lock);
    return counts;
}

size_t pod_cache_held_bytes(pod_cache *cache)
{
    pthread_mutex_lock(&cache->lock);
    size_t bytes = cache->held_bytes;
    pthread_mutex_unlock(&cache->lock);
    return bytes;
}

/* ---- Keys */

static void append(const pod_lookup *lookup, buffer *to, const void *data, size_t bytes)
{
    size_t needed_bytes = to->bytes + bytes;
    to->is_incomplete |= needed_bytes > lookup->cache->budget_bytes / BUDGET_PARTS_FOR_ONE;
    if (to->is_incomplete || bytes == 0)
        return;
    if (needed_bytes > to->capacity_bytes) {
        size_t capacity_bytes = needed_bytes + to->bytes + LEAST_CAPACITY_BYTES;
        char *grown = pod_bulk_alloc(lookup->arena, capacity_bytes);
        if (to->data)
            memcpy(grown, to->data, to->bytes);
        pod_bulk_free(to->data);
        to->data = grown;
        to->capacity_bytes = capacity_bytes;
    }
    memcpy(to->data + to->bytes, data, bytes);
    to->bytes = needed_bytes;
}

static void release_lookup(void *resource)
{
    pod_lookup *lookup = resource;
    pod_cache *cache = lookup->cache;
    if (!lookup->entry)
        return;
    pthread_mutex_lock(&cache->lock);
    lookup->entry->users--;
    if (!lookup->entry->value)
        drop(cache, lookup->entry);
    shrink_to(cache, cache->budget_bytes);
    if (!lookup->is_found)
        pthread_cond_broadcast(&cache->has_changed);
    pthread_mutex_unlock(&cache->lock);
}

pod_lookup *pod_lookup_begin(pod_arena *arena, pod_cache *cache, const char *subject)
{
    if (!cache)
        return NULL;
    pod_arena *own = pod_arena_child(arena);
    pod_lookup *lookup = pod_arena_resource(own, sizeof *lookup, release_lookup);
    *lookup = (pod_lookup){.arena = own, .cache = cache, .subject = subject};
    pod_lookup_key(lookup, subject, strlen(subject) + 1);
    return lookup;
}

void pod_lookup_key(pod_lookup *lookup, const void *data, size_t bytes)
{
    if (lookup)
        append(lookup, &lookup->key, data, bytes);
}

/* A list that was dropped gets a new number when it comes again, so no number has two meanings. */
void pod_lookup_key_list(pod_lookup *lookup, const int *items, int count)
{
    if (!lookup)
        return;
    pod_lookup *list = pod_lookup_begin(lookup->arena, lookup->cache, "list");
    pod_lookup_key(list, items, count * sizeof *items);
    int64_t number = pod_lookup_find(list) ? 0 : ++lookup->cache->list_count;
    pod_lookup_transfer(list, &number, sizeof number);
    pod_lookup_end(list);
    POD_LOOKUP_KEY(lookup, number);
}

/* uthash's own functions take a byte at a time, and a key may list every device of a pod. */
static unsigned hash_of(const buffer *key)
{
    const uint64_t golden_ratio = 0x9E3779B97F4A7C15;
    uint64_t hash = key->bytes, word;
    size_t at = 0;
    for (; at + sizeof word <= key->bytes; at += sizeof word) {
        memcpy(&word, key->data + at, sizeof word);
        hash = ((hash << 23 | hash >> 41) ^ word) * golden_ratio;
    }
    word = 0;
    memcpy(&word, key->data + at, key->bytes - at);
    return (unsigned)((hash ^ hash >> 32 ^ word) * golden_ratio >> 32);
}

/* ---- Finding */

static entry *entry_for(const pod_cache *cache, const buffer *key, unsigned hash)
{
    entry *found;
    HASH_FIND_BYHASHVALUE(hh, cache->entries, key->data, key->bytes, hash, found);
    return found;
}

static entry *claim(pod_cache *cache, const buffer *key, unsigned hash)
{
    entry *added = malloc(sizeof *added + key->bytes);
    if (!added)
        return NULL;
    memset(added, 0, sizeof *added);
    memcpy(added->key, key->data, key->bytes);
    HASH_ADD_KEYPTR_BYHASHVALUE(hh, cache->entries, added->key, key->bytes, hash, added);
    if (added->hh.tbl)
        return added;
    free(added);
    return NULL;
}

static void wait_a_little(pod_lookup *lookup)
{
    pod_cache *cache = lookup->cache;
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_sec += (until.tv_nsec + PATIENCE_NS) / NS_PER_S;
    until.tv_nsec = (until.tv_nsec + PATIENCE_NS) % NS_PER_S;
    pthread_cond_timedwait(&cache->has_changed, &cache->lock, &until);
    pthread_mutex_unlock(&cache->lock);
    pod_checkpoint(lookup->arena);
    pthread_mutex_lock(&cache->lock);
}

bool pod_lookup_find(pod_lookup *lookup)
{
    if (!lookup || lookup->key.is_incomplete)
        return false;
    pod_cache *cache = lookup->cache;
    unsigned hash = hash_of(&lookup->key);
    pthread_mutex_lock(&cache->lock);
    entry *known;
    while ((known = entry_for(cache, &lookup->key, hash)) && !known->value)
        wait_a_little(lookup);
    lookup->is_found = known != NULL;
    if (known)
        DL_DELETE(cache->oldest, known);
    lookup->entry = known ? known : claim(cache, &lookup->key, hash);
    if (lookup->entry) {
        lookup->entry->users++;
        DL_APPEND(cache->oldest, lookup->entry);
    }
    pod_cache_counts *counts = counts_of(cache, lookup->subject);
    ++*(known ? &counts->hits : &counts->misses);
    pthread_mutex_unlock(&cache->lock);
    if (!lookup->entry)
        pod_arena_exhaust(lookup->arena);
    return lookup->is_found;
}

/* ---- Results */

void pod_lookup_transfer(pod_lookup *lookup, void *data, size_t bytes)
{
    if (!lookup || !lookup->entry || bytes == 0)
        return;
    if (lookup->is_found) {
        memcpy(data, lookup->entry->value + lookup->read_bytes, bytes);
        lookup->read_bytes += bytes;
    } else {
        append(lookup, &lookup->value, data, bytes);
    }
}

void *pod_lookup_transfer_array(pod_lookup *lookup, pod_arena *arena, const void *items,
                                size_t bytes)
{
    void *array = lookup && lookup->is_found ? pod_bulk_alloc(arena, bytes) : (void *)items;
    pod_lookup_transfer(lookup, array, bytes);
    return array;
}

static void keep(pod_lookup *lookup)
{
    pod_cache *cache = lookup->cache;
    entry *own = lookup->entry;
    char *value = malloc(lookup->value.bytes);
    if (!value)
        pod_arena_exhaust(lookup->arena);
    memcpy(value, lookup->value.data, lookup->value.bytes);
    pthread_mutex_lock(&cache->lock);
    own->value = value;
    own->held_bytes = sizeof *own + lookup->key.bytes + lookup->value.bytes;
    cache->held_bytes += own->held_bytes;
    pthread_mutex_unlock(&cache->lock);
}

void pod_lookup_end(pod_lookup *lookup)
{
    if (!lookup)
        return;
    if (lookup->value.bytes > 0 && !lookup->value.is_incomplete)
        keep(lookup);
    pod_arena_destroy(lookup->arena);
}
