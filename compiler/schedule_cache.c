#include "compiler/schedule_cache.h"

#include "base/map.h"

#include <pthread.h>
#include <string.h>

/* It never changes once it is listed, and so is read without the lock. */
typedef struct entry {
    const struct entry *next; /* with the same pod_traffic_key */
    pod_collective placed;
    pod_routing routing;
    const pod_network *detour; /* on which the schedule is routed, or NULL */
    const pod_algorithm *algorithm;
    int chunks;
    int64_t time_ps, least_ps;
    unsigned shortcuts;
    pod_strings untried;
    pod_link_use use;
} entry;

struct pod_schedule_cache {
    pthread_mutex_t lock;
    pod_arena *owner; /* of the entries; nothing is allocated from it */
    pod_map entries;  /* from a pod_traffic_key to the newest entry */
};

pod_schedule_cache *pod_schedule_cache_create(pod_arena *arena)
{
    pod_schedule_cache *cache = POD_NEW(arena, pod_schedule_cache, 1);
    *cache =
        (pod_schedule_cache){.lock = PTHREAD_MUTEX_INITIALIZER, .owner = pod_arena_child(arena)};
    return cache;
}

/* A written algorithm's schedule is quick to lay out again. */
static const pod_schedule *schedule_of(pod_arena *arena, const pod_network *network,
                                       const pod_collective *placed, const entry *known)
{
    if (known->algorithm->is_synthesized) {
        pod_schedule outline = {*placed,         known->algorithm->name, known->chunks,
                                known->least_ps, .is_outline = true,     .network = known->detour};
        return pod_arena_copy(arena, &outline, 1, sizeof outline);
    }
    network = known->detour ? known->detour : network;
    pod_planner planner = {.arena = arena,
                           .network = network,
                           .collective = placed,
                           .box = pod_grid_along_axes(arena, network, &placed->groups),
                           .chunks = known->chunks};
    pod_schedule *schedule = pod_plan_schedule(&planner, known->algorithm);
    schedule->network = known->detour;
    return schedule;
}

bool pod_schedule_cache_find(pod_schedule_cache *cache, pod_arena *arena,
                             const pod_network *network, pod_routing routing,
                             const pod_collective *placed, pod_selection *out_selection,
                             pod_link_use *out_use)
{
    pod_traffic_key key = pod_traffic_key_of(placed);
    pthread_mutex_lock(&cache->lock);
    const entry *known = pod_map_find(&cache->entries, &key, sizeof key);
    pthread_mutex_unlock(&cache->lock);
    while (known &&
           !(pod_same_traffic(&known->placed, placed) && known->routing.detour == routing.detour &&
             known->routing.is_static == routing.is_static))
        known = known->next;
    if (!known)
        return false;

    *out_selection =
        (pod_selection){.schedule = schedule_of(arena, network, placed, known),
                        .timing = {.time_ps = known->time_ps, .shortcuts = known->shortcuts},
                        .untried = known->untried};
    *out_use = known->use;
    return true;
}

/* Copies into a buffer that `kept` owns, since a buffer, unlike other memory, has no slack. */
static void *keep(pod_arena *kept, const void *data, size_t bytes)
{
    return data ? memcpy(pod_bulk_alloc(kept, bytes), data, bytes) : NULL;
}

static void unlock(void *resource)
{
    pthread_mutex_unlock(*(pthread_mutex_t **)resource);
}

/* The table may run out of memory while it grows. So the cache owns `kept` before that, and the
 * lock is held by an arena, which gives it up however the job ends. */
static void insert(pod_schedule_cache *cache, pod_arena *arena, pod_arena *kept, entry *added)
{
    pod_arena *locked = pod_arena_child(arena);
    *(pthread_mutex_t **)pod_arena_resource(locked, sizeof(pthread_mutex_t *), unlock) =
        &cache->lock;
    pthread_mutex_lock(&cache->lock);
    pod_bulk_move(cache->owner, kept);
    pod_traffic_key key = pod_traffic_key_of(&added->placed);
    void **newest = pod_map_slot(kept, &cache->entries, &key, sizeof key);
    added->next = *newest;
    *newest = added;
    pod_arena_destroy(locked);
}

void pod_schedule_cache_add(pod_schedule_cache *cache, pod_arena *arena, pod_routing routing,
                            const pod_selection *selection, pod_link_use use)
{
    const pod_network *own = selection->schedule->network;
    if (own && own->routes) /* They are too large to keep. */
        return;
    pod_arena *kept = pod_arena_child(arena);
    entry made = {.placed = selection->schedule->collective,
                  .routing = routing,
                  .detour = own,
                  .chunks = selection->schedule->chunks,
                  .time_ps = selection->timing.time_ps,
                  .least_ps = selection->schedule->least_ps,
                  .shortcuts = selection->timing.shortcuts,
                  .untried = selection->untried,
                  .use = use};
    (void)pod_algorithm_find(arena, selection->schedule->algorithm, &made.algorithm,
                             &(pod_error){0});
    pod_groups *groups = &made.placed.groups;
    groups->members = keep(kept, groups->members, sizeof(int) * groups->count * groups->size);
    made.placed.targets = keep(kept, made.placed.targets, sizeof(int) * groups->size);
    pod_strings *untried = &made.untried;
    untried->items = keep(kept, untried->items, untried->count * sizeof *untried->items);
    untried->capacity = untried->count;
    for (int i = 0; i < untried->count; i++)
        untried->items[i] = keep(kept, untried->items[i], strlen(untried->items[i]) + 1);
    insert(cache, arena, kept, keep(kept, &made, sizeof made));
}
