#include "program/collective.h"

#include "base/text.h"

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

pod_status pod_collective_parse(pod_arena *arena, const char *text, pod_collective_kind *out,
                                pod_error *err)
{
    pod_strings names = {0};
    for (int kind = 0; kind < POD_COLLECTIVE_KINDS; kind++)
        POD_PUSH(arena, &names, pod_collective_names[kind]);
    int choice;
    POD_TRY(pod_choose(arena, "collective", pod_split(arena, text, ':').items[0], &names, &choice,
                       err));
    *out = (pod_collective_kind)choice;
    return POD_OK;
}
