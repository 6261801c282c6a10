#include "topologies/changes.h"

#include <inttypes.h>
#include <string.h>

/* The slice does not count, nor the block of a host, which is cut to fit it. */
static bool bears_on_accuracy(const char *key)
{
    static const char *const passed_over[] = {"generation",
                                              "assumed",
                                              "slice",
                                              "chip.hbm_reserved_gib",
                                              "ici.network",
                                              "dcn.network",
                                              "host.shape",
                                              "host.chips_per_vm",
                                              "host.memory_gib_per_chip",
                                              "ocs",
                                              "software.name",
                                              "price",
                                              "accuracy",
                                              "torus",
                                              "cloud"};
    for (int i = 0; i < POD_COUNT(passed_over); i++)
        if (pod_key_is_in(key, passed_over[i]))
            return false;
    return true;
}

pod_strings pod_changed_keys(pod_arena *arena, const pod_hardware *a, const pod_hardware *b)
{
    pod_key_values left = pod_hardware_describe(arena, a), right = pod_hardware_describe(arena, b);
    pod_strings changed = {0};
    for (int k = 0; k < left.count; k++)
        if (bears_on_accuracy(left.items[k].key) &&
            strcmp(left.items[k].value, right.items[k].value) != 0)
            POD_PUSH(arena, &changed, left.items[k].key);
    return changed;
}

/* FNV-1a. */
static uint32_t hash_of(const char *text)
{
    uint32_t hash = 2166136261U;
    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * 16777619U;
    return hash;
}

/* A sum, so that the order of the lines does not matter. */
const char *pod_config_checksum(pod_arena *arena, const pod_config *config)
{
    uint32_t sum = 0;
    if (config->base.value) /* its generation, without its size */
        sum = hash_of(pod_split(arena, config->base.value, '-').items[0]);
    for (int i = 0; i < config->assignments.count; i++) {
        const pod_config_line *line = &config->assignments.items[i];
        if (bears_on_accuracy(line->key))
            sum += hash_of(pod_format(arena, "%s=%s", line->key, line->value));
    }
    return pod_format(arena, "%08" PRIx32, sum);
}
