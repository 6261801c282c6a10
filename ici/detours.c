/* A detour is exactly the network that --fail would give in place of those --slow flags, so that a
 * slow link never costs more than a dead one. */
#include "ici/detours.h"

#include "base/units.h"
#include "ici/faults.h"

#include <math.h>
#include <string.h>

/* With more slow parts than this, they are switched off by their speed, and not in every way. */
enum { MOST_IN_EVERY_WAY = 2, MOST_CHOICES = 3 };

typedef struct finder {
    pod_arena *arena;
    const pod_network *network;
    const pod_strings *failed, *slowed;
    double *speeds;           /* by slow part; 1 for one that no route can avoid */
    POD_LIST(bool *) choices; /* by slow part: whether it is off */
    POD_LIST(pod_network *) networks;
} finder;

static void add_choice(finder *f, bool *is_off)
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
    /* It fails if that would cut the pod in two. */
    if (pod_faults_apply(f->arena, network, &failed, &slowed, &(pod_strings){0}, &(pod_error){0}))
        return;
    POD_PUSH(f->arena, &f->choices, is_off);
    POD_PUSH(f->arena, &f->networks, network);
}

static void choose_every_way(finder *f, int avoidable)
{
    for (unsigned set = 1; set < 1U << avoidable; set++) {
        bool *is_off = POD_NEW(f->arena, bool, f->slowed->count);
        for (int i = 0, bit = 0; i < f->slowed->count; i++)
            is_off[i] = f->speeds[i] < 1 && set >> bit++ & 1;
        add_choice(f, is_off);
    }
}

/* The slowest parts, then the next slowest with them, and last of all every one. */
static void choose_by_speed(finder *f)
{
    double limit = 0;
    for (int choice = 1; choice <= MOST_CHOICES; choice++) {
        double next = 1;
        for (int i = 0; i < f->slowed->count; i++)
            next = f->speeds[i] > limit ? fmin(next, f->speeds[i]) : next;
        if (next == 1)
            return;
        limit = choice == MOST_CHOICES ? 1 : next;
        bool *is_off = POD_NEW(f->arena, bool, f->slowed->count);
        for (int i = 0; i < f->slowed->count; i++)
            is_off[i] = f->speeds[i] < 1 && f->speeds[i] <= limit;
        add_choice(f, is_off);
    }
}

static bool switches_off_more(const finder *f, int choice, int than)
{
    bool is_more = choice != than;
    for (int i = 0; i < f->slowed->count; i++)
        is_more &= f->choices.items[choice][i] || !f->choices.items[than][i];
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
    for (int i = 0; i < f.networks.count; i++) {
        POD_PUSH(arena, &network->detours, f.networks.items[i]);
        for (int other = 0; other < f.networks.count; other++)
            if (switches_off_more(&f, other, i))
                POD_PUSH(arena, &f.networks.items[i]->detours, f.networks.items[other]);
    }
}
