#include "launcher/script/shortage.h"

#include "chip/memory.h"
#include "launcher/script/array.h"

enum { MOST_NAMED_ARRAYS = 4 };

/* Arrays of one type are named together, since a model has many of each. */
static const char *name_largest_arrays(pod_arena *arena, const pod_script_array *arrays)
{
    pod_strings named = {0};
    for (int64_t below = INT64_MAX; named.count < MOST_NAMED_ARRAYS;) {
        const pod_script_array *largest = NULL;
        int count = 0;
        for (const pod_script_array *a = arrays; a; a = a->next)
            if (a->hbm_bytes < below && a->hbm_bytes > (largest ? largest->hbm_bytes : 0))
                largest = a;
        if (!largest)
            break;
        for (const pod_script_array *a = arrays; a; a = a->next)
            count += a->hbm_bytes == largest->hbm_bytes;
        below = largest->hbm_bytes;
        const char *others =
            count > 1 ? pod_format(arena, ", and %d more as large", count - 1) : "";
        POD_PUSH(arena, &named,
                 pod_format(arena, "%s (%s%s)", pod_type_format(arena, &largest->type),
                            pod_format_bytes(arena, (double)below), others));
    }
    return named.count
               ? pod_format(arena, " Its largest arrays are %s.", pod_join(arena, &named, ", "))
               : "";
}

static const char *name_chip(pod_arena *arena, const pod_shortage *s)
{
    const pod_network *network = pod_script_network(s->script);
    return pod_chip_name(arena, network, pod_device_chip(network, s->device));
}

static pod_status describe_hbm(pod_arena *arena, void *context, pod_error *err)
{
    const pod_shortage *s = context;
    return pod_fail(err, POD_ECANNOT,
                    "out of HBM: %s needs %s, but the device on chip %s has only %s of its %s "
                    "free.%s",
                    s->what, pod_format_bytes(arena, (double)s->bytes), name_chip(arena, s),
                    pod_format_bytes(arena, (double)s->free_bytes),
                    pod_format_hbm(arena, s->capacity_bytes),
                    name_largest_arrays(arena, s->script->devices[s->device].arrays));
}

static pod_status describe_dram(pod_arena *arena, void *context, pod_error *err)
{
    const pod_shortage *s = context;
    return pod_fail(err, POD_ECANNOT,
                    "out of the pod's host memory: %s needs %s, but the host of chip %s has only "
                    "%s of its %s free (host.memory_gib_per_chip)",
                    s->what, pod_format_bytes(arena, (double)s->bytes), name_chip(arena, s),
                    pod_format_bytes(arena, (double)s->free_bytes),
                    pod_format_bytes(arena, (double)s->capacity_bytes));
}

pod_status pod_fail_for_hbm(pod_shortage shortage, pod_error *err)
{
    return pod_arena_run(describe_hbm, &shortage, err);
}

pod_status pod_fail_for_dram(pod_shortage shortage, pod_error *err)
{
    return pod_arena_run(describe_dram, &shortage, err);
}

pod_status pod_fail_for_values(const pod_script *script, const char *what, double bytes,
                               pod_error *err)
{
    return pod_fail(err, POD_ECANNOT,
                    "with %s, the values on the pod would take %.1f GiB of %s memory, and "
                    "it has %.1f GiB; --time-only gives the same time without them",
                    what, bytes / POD_GIB,
                    script->client.compute.backend->has_own_memory ? "the GPU's" : "this host's",
                    script->host_limit_bytes / POD_GIB);
}
