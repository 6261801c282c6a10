/* Union-find over the numbers from 0. A set goes by the name of its lowest member. */
#ifndef POD_BASE_DISJOINT_SETS_H
#define POD_BASE_DISJOINT_SETS_H

#include "base/arena.h"

typedef struct pod_disjoint_sets {
    int *parents;
} pod_disjoint_sets;

/* Each member starts in a set of its own. */
static inline pod_disjoint_sets pod_disjoint_sets_make(pod_arena *arena, int count)
{
    pod_disjoint_sets sets = {POD_NEW(arena, int, count)};
    for (int member = 0; member < count; member++)
        sets.parents[member] = member;
    return sets;
}

static inline int pod_set_of(pod_disjoint_sets sets, int member)
{
    int *parents = sets.parents;
    for (; parents[member] != member; member = parents[member])
        parents[member] = parents[parents[member]];
    return member;
}

static inline void pod_join_sets(pod_disjoint_sets sets, int member, int other)
{
    int a = pod_set_of(sets, member), b = pod_set_of(sets, other);
    sets.parents[a > b ? a : b] = a > b ? b : a;
}

#endif
