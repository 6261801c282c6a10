#include "program/collective.h"

const char *const pod_collective_names[POD_COLLECTIVE_KINDS] = {
    "all-gather", "reduce-scatter", "all-reduce", "all-to-all", "permute", "broadcast"};

int *pod_groups_index(pod_arena *arena, const pod_groups *groups, int id_count)
{
    int *index = POD_NEW(arena, int, id_count);
    for (int id = 0; id < id_count; id++)
        index[id] = POD_NO_MEMBER;
    for (int i = 0; i < groups->count * groups->size; i++)
        index[groups->members[i]] = i;
    return index;
}
