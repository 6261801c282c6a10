/* A detour is exactly the network that --fail would give in place of those --slow flags, so that a
 * slow link never costs more than a dead one. Each choice is also made without the weak cables
 * between slices, over which no load is spread. */
#include "ici/detours.h"

#include "base/units.h"
#include "ici/faults.h"
#include "ici/weak_cables.h"

#include <math.h>
#include <string.h>

/* With more slow parts than this, they are switched off by their speed, and not in every way. */
enum { MOST_IN_EVERY_WAY = 2, MOST_CHOICES = 3 };

typedef struct choice {
    const bool *is_off; /* by slow part */
    bool drops_weak_links;
    pod_network *network;
} choice;

typedef struct finder {
    pod_arena *arena;
    const pod_network *network;
    const pod_strings *failed, *slowed;
    double *speeds; /* by slow part; 1 for one that no route can avoid */
    pod_link_ids weak_links;
    POD_LIST(choice) choices;
} finder;

static void add_choice(finder *f, const bool *is_off, bool drops_weak_links)
{
    pod_strings failed = {0}, slowed = {0};
    for (int i = 0; i < f->failed->count; i++)
        POD_PUSH(f->arena, &failed, f->failed->items[i]);
    for (int i = 0; i < f->slowed->count; i++) {
        const char *text = f->slowed->items[i];
        if (is_off[i])
            POD_PUSH(f->arena, &failed, pod_trim(f->arena, text, strrchr(text, '=') - text));
        else
            POD_PUSH(f->arena, &slowed, text);
    }
    pod_network *network = pod_network_build(f->arena, f->network->hardware);
    network->has_faults = network->has_dead_links = drops_weak_links;
    for (int i = 0; drops_weak_links && i < f->weak_links.count; i++)
        network->links[f->weak_links.items[i]].ps_per_byte = 0;
    /* It fails if that would cut the pod in two. */
    if (pod_faults_apply(f->arena, network, &failed, &slowed, &(pod_strings){0}, &(pod_error){0}))
        return;
    network->cache = f->network->cache;
    network->without_faults = f->network->without_faults;
    POD_PUSH(f->arena, &f->choices, (choice){is_off, drops_weak_links, network});
}

static void choose_every_way(finder *f, int avoidable)
{
    for (unsigned set = 1; set < 1U << avoidable; set++) {
        bool *is_off = POD_NEW(f->arena, bool, f->slowed->count);
        for (int i = 0, bit = 0; i < f->slowed->count; i++)
            is_off[i] = f->speeds[i] < 1 && set >> bit++ & 1;
        add_choice(f, is_off, false);
    }
}

/* The slowest parts, then the next slowest with them, and last of all every one. */
static void choose_by_speed(finder *f)
{
    double limit = 0;
    for (int made = 1; made <= MOST_CHOICES; made++) {
        double next = 1;
        for (int i = 0; i < f->slowed->count; i++)
            next = f->speeds[i] > limit ? fmin(next, f->speeds[i]) : next;
        if (next == 1)
            return;
        limit = made == MOST_CHOICES ? 1 : next;
        bool *is_off = POD_NEW(f->arena, bool, f->slowed->count);
        for (int i = 0; i < f->slowed->count; i++)
            is_off[i] = f->speeds[i] < 1 && f->speeds[i] <= limit;
        add_choice(f, is_off, false);
    }
}

static void choose_without_weak_links(finder *f)
{
    f->weak_links = pod_weak_dcn_links(f->arena, f->network);
    if (f->weak_links.count == 0)
        return;
    for (int i = 0, count = f->choices.count; i < count; i++)
        add_choice(f, f->choices.items[i].is_off, true);
    add_choice(f, POD_NEW(f->arena, bool, f->slowed->count), true);
}

static bool switches_off_more(const finder *f, const choice *own, const choice *than)
{
    bool is_more = own != than && (own->drops_weak_links || !than->drops_weak_links);
    for (int i = 0; i < f->slowed->count; i++)
        is_more &= own->is_off[i] || !than->is_off[i];
    return is_more;
}

void pod_find_detours(pod_arena *arena, pod_network *network, const pod_strings *failed,
                      const pod_strings *slowed)
{
    finder f = {arena, network, failed, slowed, .speeds = POD_NEW(arena, double, slowed->count)};
    int avoidable = 0;
    for (int i = 0; i < slowed->count; i++) {
        f.speeds[i] = pod_avoidable_speed(arena, network, slowed->items[i]);
        avoidable += f.speeds[i] < 1;
    }
    if (avoidable <= MOST_IN_EVERY_WAY)
        choose_every_way(&f, avoidable);
    else
        choose_by_speed(&f);
    choose_without_weak_links(&f);
    const choice *choices = f.choices.items;
    for (int i = 0; i < f.choices.count; i++) {
        POD_PUSH(arena, &network->detours, choices[i].network);
        for (int other = 0; other < f.choices.count; other++)
            if (switches_off_more(&f, &choices[other], &choices[i]))
                POD_PUSH(arena, &choices[i].network->detours, choices[other].network);
    }
}
