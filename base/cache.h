/* Results that are slow to work out, kept for whoever needs them next, on any thread.
 *
 * A result must follow from its key alone, so that nobody can tell whether it was found or worked
 * out. Keys are compared whole. When the cache is full, it drops what has gone unused the longest.
 *
 *     pod_lookup *lookup = pod_lookup_begin(arena, cache, "primes");
 *     pod_lookup_key(lookup, &count, sizeof count);
 *     if (!pod_lookup_find(lookup))
 *         list_primes(primes, count);
 *     pod_lookup_transfer(lookup, primes, count * sizeof *primes);
 *     pod_lookup_end(lookup);
 */
#ifndef POD_BASE_CACHE_H
#define POD_BASE_CACHE_H

#include "base/arena.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct pod_cache pod_cache;
typedef struct pod_lookup pod_lookup;

/* It goes with `arena`, which may be a kept one. */
pod_cache *pod_cache_create(pod_arena *arena, size_t budget_bytes);

/* `subject` is a string literal that names the kind of result. With a NULL cache this gives NULL,
 * which the functions below take for a lookup that finds nothing and keeps nothing. */
pod_lookup *pod_lookup_begin(pod_arena *arena, pod_cache *cache, const char *subject);

/* Each adds to the key. The data must have no padding. */
void pod_lookup_key(pod_lookup *lookup, const void *data, size_t bytes);
#define POD_LOOKUP_KEY(lookup, ...)                                                                \
    pod_lookup_key(lookup, (const int64_t[]){__VA_ARGS__}, sizeof(int64_t[]){__VA_ARGS__})
/* Adds a long list that many keys have in common. The cache holds it only once. */
void pod_lookup_key_list(pod_lookup *lookup, const int *items, int count);

/* If this gives false, the caller is to work the result out. Until it ends the lookup, others who
 * ask for the same key wait for it, so that work must not itself ask for this key. */
bool pod_lookup_find(pod_lookup *lookup);

/* Copies the next part of the result: into `data` if it was found, and otherwise out of it. */
void pod_lookup_transfer(pod_lookup *lookup, void *data, size_t bytes);
/* The same for an array, which it returns: a new one in `arena` if it was found, or else `items`.
 */
void *pod_lookup_transfer_array(pod_lookup *lookup, pod_arena *arena, const void *items,
                                size_t bytes);
/* The same for a POD_LIST. */
#define POD_LOOKUP_TRANSFER_LIST(lookup, arena, list)                                              \
    do {                                                                                           \
        pod_lookup_transfer(lookup, &(list)->count, sizeof(list)->count);                          \
        (list)->capacity = (list)->count;                                                          \
        (list)->items = pod_lookup_transfer_array(lookup, arena, (list)->items,                    \
                                                  (list)->count * sizeof *(list)->items);          \
    } while (0)

/* Keeps a new result, unless none of it was transferred. It must come before any return. */
void pod_lookup_end(pod_lookup *lookup);

/* How often results of one subject were asked for and found, or not. */
typedef struct pod_cache_counts {
    int64_t hits, misses;
} pod_cache_counts;
pod_cache_counts pod_cache_counts_of(pod_cache *cache, const char *subject);
size_t pod_cache_held_bytes(pod_cache *cache);

#endif
