#include "ici/topology.h"

#include "base/cache.h"
#include "base/options.h"
#include "base/units.h"
#include "ici/detours.h"
#include "ici/faults.h"
#include "topologies/load.h"

enum { CACHE_MIB_PER_CHIP = 1, MOST_CACHE_MIB = 256 };

static pod_strings copy_strings(pod_arena *arena, const char *const *items, int most)
{
    pod_strings copy = {0};
    for (int i = 0; items && i < most && items[i]; i++)
        POD_PUSH(arena, &copy, pod_format(arena, "%s", items[i]));
    return copy;
}

static pod_cache *make_cache(pod_arena *arena, const pod_network *network)
{
    return pod_cache_create(
        arena, pod_min(CACHE_MIB_PER_CHIP * network->chip_count, MOST_CACHE_MIB) * POD_MIB);
}

static pod_status build_network(pod_topology *topology, pod_error *err)
{
    pod_network *network = pod_network_build(topology->arena, &topology->hardware);
    topology->network = network;
    POD_TRY(pod_faults_apply(topology->arena, network, &topology->failed, &topology->slowed,
                             &topology->notes, err));
    network->cache = make_cache(topology->arena, network);
    network->without_faults = network;
    if (network->has_faults) {
        pod_network *healthy = pod_network_build(topology->arena, &topology->hardware);
        healthy->cache = network->cache;
        network->without_faults = healthy;
    }
    if (topology->hardware.ici.adaptive_routing)
        pod_find_detours(topology->arena, network, &topology->failed, &topology->slowed);
    return POD_OK;
}

typedef struct loading {
    pod_topology_options options;
    pod_topology *made;
} loading;

static pod_status load(pod_arena *arena, void *context, pod_error *err)
{
    loading *l = context;
    const pod_topology_options *options = &l->options;
    if (options->slices < 0 || options->slices > POD_MAX_CHIPS)
        return pod_fail(err, POD_EINVAL, "a pod cannot have %d slices", options->slices);
    pod_choice choice = {.pod = options->name,
                         .file_text = options->pod_file,
                         .shape = options->shape,
                         .wrap = options->wrap,
                         .software = options->software,
                         .software_text = options->software_file,
                         .network = options->network,
                         .link_text = options->link_file,
                         .dcn_network = options->dcn_network,
                         .dcn_link_text = options->dcn_link_file,
                         .slices = options->slices,
                         .twist = options->is_twisted,
                         .ideal = options->is_ideal,
                         .settings = copy_strings(arena, options->settings, INT32_MAX)};
    pod_topology *topology = l->made = POD_NEW(arena, pod_topology, 1);
    *topology = (pod_topology){.arena = arena,
                               .failed = copy_strings(arena, options->failed, INT32_MAX),
                               .slowed = copy_strings(arena, options->slowed, INT32_MAX)};
    POD_TRY(pod_hardware_load(arena, &choice, &topology->hardware, &topology->notes, err));
    return build_network(topology, err);
}

pod_status pod_topology_create(const pod_topology_options *options, pod_topology **out,
                               pod_error *err)
{
    loading l = {0};
    *out = NULL;
    POD_TRY(pod_copy_options(&l.options, sizeof l.options, options, err));
    POD_TRY(pod_arena_run_and_keep(l.options.monitor, load, &l, err));
    *out = l.made;
    return POD_OK;
}

typedef struct wiring {
    const pod_hardware *hardware;
    const pod_strings *failed, *slowed;
    pod_topology *made;
} wiring;

static pod_status wire(pod_arena *arena, void *context, pod_error *err)
{
    wiring *w = context;
    w->made = POD_NEW(arena, pod_topology, 1);
    *w->made = (pod_topology){.arena = arena,
                              .hardware = *w->hardware,
                              .failed = copy_strings(arena, w->failed->items, w->failed->count),
                              .slowed = copy_strings(arena, w->slowed->items, w->slowed->count)};
    return build_network(w->made, err);
}

pod_status pod_topology_of(const pod_hardware *hardware, const pod_strings *failed,
                           const pod_strings *slowed, pod_monitor *monitor, pod_topology **out,
                           pod_error *err)
{
    wiring w = {hardware, failed, slowed, NULL};
    pod_status status = pod_arena_run_and_keep(monitor, wire, &w, err);
    *out = status == POD_OK ? w.made : NULL;
    return status;
}

void pod_topology_release(pod_topology *topology)
{
    if (topology)
        pod_arena_release(topology->arena);
}

int pod_topology_device_count(const pod_topology *topology)
{
    return topology->network->device_count;
}

int pod_topology_chip_count(const pod_topology *topology)
{
    return topology->network->chip_count;
}

const char *pod_topology_note(const pod_topology *topology, int index)
{
    return pod_strings_at(&topology->notes, index);
}
