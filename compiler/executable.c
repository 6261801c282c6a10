#include "compiler/executable.h"

#include "base/options.h"
#include "compiler/motion.h"
#include "compiler/pipeline.h"
#include "program/print.h"
#include "sharding/placement/placement.h"

static pod_status check_devices(pod_arena *arena, const pod_compile_options *options,
                                const pod_mesh *mesh, int pod_device_count, pod_error *err)
{
    if (options->placement)
        return pod_fail(err, POD_EINVAL, "give the devices or a placement, not both");
    if (options->device_count != mesh->device_count)
        return pod_fail(err, POD_EINVAL, "the program's mesh has %d devices, but %d are given",
                        mesh->device_count, options->device_count);
    bool *is_taken = POD_NEW(arena, bool, pod_device_count);
    for (int i = 0; i < options->device_count; i++) {
        int device = options->devices[i];
        if (device < 0 || device >= pod_device_count)
            return pod_fail(err, POD_EINVAL, "the pod has no device %d; its ids go from 0 to %d",
                            device, pod_device_count - 1);
        if (is_taken[device])
            return pod_fail(err, POD_EINVAL, "device %d is given twice", device);
        is_taken[device] = true;
    }
    return POD_OK;
}

/* A mesh that its front end has placed stays so, unless the options say otherwise. */
static pod_status place_mesh(pod_executable *e, const pod_compile_options *options, pod_error *err)
{
    pod_mesh *mesh = e->graph->mesh;
    if (!options->devices && options->device_count != 0)
        return pod_fail(err, POD_EINVAL, "device_count is %d, but no devices are given",
                        options->device_count);
    if (options->devices) {
        POD_TRY(check_devices(e->arena, options, mesh, pod_network_of(e)->device_count, err));
        mesh->device_at =
            pod_arena_copy(e->arena, options->devices, mesh->device_count, sizeof(int));
        return POD_OK;
    }
    if (mesh->device_at && !options->placement)
        return POD_OK;
    return pod_mesh_place(e->arena, &e->topology->hardware, options->placement, mesh, &e->notes,
                          err);
}

static const bool *copy_flags(pod_arena *arena, const bool *flags, const pod_values *values)
{
    return flags ? pod_arena_copy(arena, flags, values->count, sizeof *flags) : NULL;
}

static pod_status read_options(pod_executable *e, const pod_compile_options *options,
                               pod_error *err)
{
    if (options->numerics != POD_NUMERICS_TPU && options->numerics != POD_NUMERICS_IEEE)
        return pod_fail(err, POD_EINVAL, "%d is no pod_numerics", (int)options->numerics);
    if (options->assumed_trips < 0 || (options->assumed_trips > 0 && !options->has_assumed_trips))
        return pod_fail(err, POD_EINVAL,
                        "assumed_trips must be at least 0, and needs has_assumed_trips");
    if ((unsigned)options->shards_rng > POD_RNG_REPLICATED)
        return pod_fail(err, POD_EINVAL, "%d is no pod_rng_sharding", (int)options->shards_rng);
    e->numerics = options->numerics;
    e->shards_rng = options->shards_rng;
    e->signature_rules = (pod_signature_rules){
        .shards_as_jax = options->shards_as_jax,
        .open_arguments = copy_flags(e->arena, options->open_arguments, &e->graph->main->arguments),
        .open_results = copy_flags(e->arena, options->open_results, &e->graph->main->results)};
    e->assumed_trips = options->has_assumed_trips ? options->assumed_trips : 1;
    e->network_options.forbids_shortcuts = options->forbids_shortcuts;
    return options->algorithm ? pod_algorithm_find(e->arena, options->algorithm,
                                                   &e->network_options.algorithm, err)
                              : POD_OK;
}

/* The new graph shares its blocks with the original. */
static pod_graph *graph_on(pod_arena *arena, const pod_graph *original, pod_mesh *mesh)
{
    pod_graph *graph = pod_arena_copy(arena, original, 1, sizeof *original);
    graph->arena = arena;
    graph->mesh = mesh;
    return graph;
}

/* Makes `e` a copy of `base` whose later passes leave that alone. NULL keeps the devices. */
static void continue_from(pod_executable *e, pod_arena *arena, const pod_executable *base,
                          const int *devices)
{
    pod_arena_hold(arena, base->arena);
    *e = *base;
    pod_mesh *mesh = pod_mesh_copy(arena, e->graph->mesh);
    if (devices)
        mesh->device_at = pod_arena_copy(arena, devices, mesh->device_count, sizeof(int));
    e->arena = arena;
    /* A list that is full grows into a copy. */
    e->notes.capacity = e->notes.count;
    e->warnings.capacity = e->warnings.count;
    e->graph = graph_on(arena, e->graph, mesh);
    e->device_graph = graph_on(arena, e->device_graph, mesh);
}

static bool have_same_bytes(const void *a, const void *b, size_t bytes)
{
    return memcmp(a, b, bytes) == 0;
}

/* This is all that the passes up to POD_LAST_UNPLACED_PASS know of the pod and the devices. */
static bool looks_alike(const pod_executable *e, const pod_executable *earlier)
{
    const pod_hardware *own = &e->topology->hardware, *other = &earlier->topology->hardware;
    return have_same_bytes(&own->chip, &other->chip, sizeof own->chip) &&
           have_same_bytes(&own->compiler, &other->compiler, sizeof own->compiler) &&
           pod_usable_hbm_bytes(e->arena, e) == pod_usable_hbm_bytes(e->arena, earlier);
}

static void share_passes(pod_executable *e, const pod_executable *earlier)
{
    pod_executable own = *e;
    continue_from(e, own.arena, earlier, own.graph->mesh->device_at);
    e->topology = own.topology;
    e->network_options = own.network_options;
}

typedef struct compiling {
    const pod_program *program;
    const pod_topology *topology;
    const pod_compile_options *options;
    pod_compile_extras extras;
    pod_executable *made;
} compiling;

static pod_status compile(pod_arena *arena, void *context, pod_error *err)
{
    compiling *c = context;
    pod_arena_hold(arena, c->topology->arena);
    pod_arena_hold(arena, c->program->arena);
    const pod_graph *source = c->program->graph;
    pod_executable *e = c->made = POD_NEW(arena, pod_executable, 1);
    *e = (pod_executable){.arena = arena,
                          .topology = c->topology,
                          .network_options = {.routing = c->extras.routing,
                                              .needs_only_times = c->extras.needs_only_times,
                                              .schedule = c->extras.schedule},
                          .graph = graph_on(arena, source, pod_mesh_copy(arena, source->mesh))};
    POD_TRY(read_options(e, c->options, err));
    /* This comes first, since propagation may split an axis in two. */
    if (!c->extras.skips_placement)
        POD_TRY(place_mesh(e, c->options, err));
    if (!c->extras.earlier || !looks_alike(e, c->extras.earlier))
        return pod_run_passes(e, NULL, c->extras.last_pass, err);
    share_passes(e, c->extras.earlier);
    return pod_run_passes(e, POD_LAST_UNPLACED_PASS, c->extras.last_pass, err);
}

pod_status pod_compile_with(const pod_program *program, const pod_topology *topology,
                            const pod_compile_options *options, pod_compile_extras extras,
                            pod_executable **out, pod_error *err)
{
    compiling c = {program, topology, options, extras, NULL};
    pod_status status = pod_arena_run_and_keep(options->monitor, compile, &c, err);
    *out = status == POD_OK ? c.made : NULL;
    return status;
}

/* Placement would refuse this too, but it serves the command line, which has no list of devices. */
static pod_status check_mesh_fills_pod(const pod_mesh *mesh, int pod_device_count, pod_error *err)
{
    if (mesh->device_at || mesh->device_count >= pod_device_count)
        return POD_OK;
    return pod_fail(err, POD_EINVAL,
                    "the mesh has %d devices and the pod has %d; list those to use in the options' "
                    ".devices, or make the sizes of the mesh's axes multiply to %d",
                    mesh->device_count, pod_device_count, pod_device_count);
}

pod_status pod_compile(const pod_program *program, const pod_topology *topology,
                       const pod_compile_options *options, pod_executable **out, pod_error *err)
{
    pod_compile_options own;
    *out = NULL;
    POD_TRY(pod_copy_options(&own, sizeof own, options, err));
    POD_TRY(pod_require(program, "the program", err));
    POD_TRY(pod_require(topology, "the topology", err));
    if (!own.devices && own.device_count == 0)
        POD_TRY(check_mesh_fills_pod(program->graph->mesh, topology->network->device_count, err));
    return pod_compile_with(program, topology, &own, (pod_compile_extras){0}, out, err);
}

typedef struct placing {
    const pod_executable *base;
    const int *devices;
    pod_executable *made;
} placing;

static pod_status place(pod_arena *arena, void *context, pod_error *err)
{
    placing *p = context;
    p->made = POD_NEW(arena, pod_executable, 1);
    continue_from(p->made, arena, p->base, p->devices);
    return pod_run_passes(p->made, POD_LAST_UNPLACED_PASS, NULL, err);
}

pod_status pod_executable_place(const pod_executable *base, const int *devices,
                                pod_monitor *monitor, pod_executable **out, pod_error *err)
{
    placing p = {base, devices, NULL};
    pod_status status = pod_arena_run_and_keep(monitor, place, &p, err);
    *out = status == POD_OK ? p.made : NULL;
    return status;
}

char *pod_executable_format(pod_arena *arena, const pod_executable *executable)
{
    if (executable->fusions)
        return pod_fusions_format(arena, executable->fusions, false);
    return pod_graph_format(arena, executable->device_graph ? executable->device_graph
                                                            : executable->graph);
}

void pod_executable_release(pod_executable *executable)
{
    if (executable)
        pod_arena_release(executable->arena);
}

int pod_executable_device_count(const pod_executable *executable)
{
    return executable->graph->mesh->device_count;
}

int pod_executable_device(const pod_executable *executable, int position)
{
    const pod_mesh *mesh = executable->graph->mesh;
    return position >= 0 && position < mesh->device_count ? mesh->device_at[position] : -1;
}

const char *pod_executable_note(const pod_executable *executable, int index)
{
    int note_count = executable->notes.count;
    return index < note_count ? pod_strings_at(&executable->notes, index)
                              : pod_strings_at(&executable->warnings, index - note_count);
}

int pod_executable_argument_count(const pod_executable *executable)
{
    return executable->graph->main->arguments.count;
}

int pod_executable_result_count(const pod_executable *executable)
{
    return executable->graph->main->results.count;
}

const pod_array_info *pod_executable_argument(const pod_executable *executable, int index)
{
    bool exists = index >= 0 && index < pod_executable_argument_count(executable);
    return exists ? &executable->arguments[index] : NULL;
}

const pod_array_info *pod_executable_result(const pod_executable *executable, int index)
{
    bool exists = index >= 0 && index < pod_executable_result_count(executable);
    return exists ? &executable->results[index] : NULL;
}
