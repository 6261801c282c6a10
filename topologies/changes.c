#include "topologies/changes.h"

#include "base/file.h"
#include "base/units.h"

#include <string.h>

bool pod_names_a_file(const char *pod)
{
    return strpbrk(pod, "./");
}

bool pod_key_is_in(const char *key, const char *group)
{
    size_t length = strlen(group);
    return strncmp(key, group, length) == 0 && (key[length] == '.' || !key[length]);
}

pod_status pod_config_of(pod_arena *arena, const char *pod, pod_config *out, pod_error *err)
{
    *out = (pod_config){.base = {"base", pod, "--pod"}};
    if (!pod_names_a_file(pod))
        return POD_OK;
    char *text;
    POD_TRY(pod_read_text(arena, pod, POD_MIB / 16, &text, err));
    return pod_config_parse(arena, pod, text, out, err);
}

pod_strings pod_changed_keys(pod_arena *arena, const pod_hardware *a, const pod_hardware *b)
{
    static const char *const passed_over[] = {
        "generation", "slice", "host.shape", "host.memory_gib_per_chip",
        "ocs",        "price", "accuracy"};
    pod_key_values left = pod_hardware_describe(arena, a), right = pod_hardware_describe(arena, b);
    pod_strings changed = {0};
    for (int k = 0; k < left.count; k++) {
        bool counts = strcmp(left.items[k].value, right.items[k].value) != 0;
        for (int i = 0; i < POD_COUNT(passed_over); i++)
            counts &= !pod_key_is_in(left.items[k].key, passed_over[i]);
        if (counts)
            POD_PUSH(arena, &changed, left.items[k].key);
    }
    return changed;
}
