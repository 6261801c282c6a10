#include "launcher/script/script.h"

#include "base/file_guard.h"
#include "base/host_memory.h"
#include "launcher/compile.h"
#include "launcher/dump.h"
#include "launcher/script/ranks.h"
#include "launcher/script/summary.h"
#include "launcher/views.h"

#include <math.h>

typedef struct opening {
    const pod_ranks *ranks;
    int count;
    const char *const *words;
    pod_script *made;
} opening;

/* The flags of `run` that mean nothing for a script. */
static const struct {
    pod_option option;
    const char *reason;
} refused_options[] = {
    {POD_OPT_IN, "it makes its own arrays"},
    {POD_OPT_SEED, "it makes its own arrays"},
    {POD_OPT_SIZES, "its arrays have their own sizes"},
    {POD_OPT_OUT, "it gets its results itself"},
    {POD_OPT_MESH, "it makes its own mesh"},
    {POD_OPT_PLACEMENT, "the order of the devices in its mesh places them"},
    {POD_OPT_VERIFY, "podsim.testing.assert_same_as_unsharded checks a function"},
    {POD_OPT_TOLERANCE, "that is for --verify"},
    {POD_OPT_JSON, "standard output is its own; --summary FILE.json writes the reports"},
};

static pod_status read_flags(pod_script *script, const opening *o, pod_error *err)
{
    pod_strings words = {0};
    for (int i = 0; i < o->count; i++)
        POD_PUSH(script->arena, &words, pod_format(script->arena, "%s", o->words[i]));
    pod_request *request = &script->request;
    POD_TRY(pod_script_request_parse(script->arena, &words, request, err));
    for (int i = 0; i < POD_COUNT(refused_options); i++)
        if (pod_option_given(request, refused_options[i].option))
            return pod_fail(err, POD_EINVAL, "a script does not take %s: %s",
                            pod_options[refused_options[i].option].name, refused_options[i].reason);
    int uses_pod_clock = false;
    POD_TRY(
        pod_option_choice(script->arena, request, POD_OPT_CLOCK, "host,pod", &uses_pod_clock, err));
    script->uses_pod_clock = uses_pod_clock;
    return pod_read_lone_host(request, &script->host, err);
}

static void close_script(void *resource)
{
    pod_script *script = *(pod_script **)resource;
    pod_free_log(&script->log);
    pod_close_ledger(&script->ledger);
    script->driver->destroy(script->driver);
    pthread_mutex_destroy(&script->lock);
}

static pod_status set_up(pod_script *script, pod_error *err)
{
    pod_invocation *inv = &script->invocation;
    *inv = (pod_invocation){
        .arena = script->arena, .request = &script->request, .host = &script->host};
    pod_guard_files(script->arena);
    POD_TRY(pod_claim_summary_files(script, err));
    POD_TRY(pod_set_up_invocation(inv, err));
    POD_TRY(pod_read_dumped_pass(inv, &script->dumped_pass, err));
    script->client = (pod_client){
        .topology = inv->topology, .ranks = script->host.ranks, .compute = inv->compute};
    return pod_read_experiment_options(inv, &script->experiment, err);
}

static void delete_key(void *resource)
{
    pthread_key_t *key = *(pthread_key_t **)resource;
    if (key)
        pthread_key_delete(*key);
}

static pod_status start_accounts(pod_script *script, pod_error *err)
{
    const pod_network *network = pod_script_network(script);
    script->devices = POD_NEW(script->arena, pod_device_state, network->device_count);
    script->link_free_at_ps = POD_NEW(script->arena, int64_t, network->link_count);
    script->dram_bytes = POD_NEW(script->arena, int64_t, network->chip_count);
    pthread_key_t **key = pod_arena_resource(script->arena, sizeof(pthread_key_t *), delete_key);
    if (pthread_key_create(&script->host_time_key, NULL) != 0)
        return pod_fail(err, POD_ECANNOT, "this process has too many pods open");
    *key = &script->host_time_key;
    return POD_OK;
}

static double room_for_values_bytes(const pod_script *script)
{
    const pod_ranks *ranks = &script->host.ranks;
    const pod_backend *backend = script->client.compute.backend;
    if (!script->invocation.computes_values)
        return INFINITY;
    if (backend->has_own_memory)
        return backend->free_bytes() * ranks->count;
    return fmin(pod_host_memory_bytes() / ranks->host_count, pod_process_memory_bytes()) *
           ranks->count;
}

static pod_status open_script(pod_arena *arena, void *context, pod_error *err)
{
    opening *o = context;
    pod_script *script = o->made = POD_NEW(arena, pod_script, 1);
    script->arena = arena;
    pod_status status = read_flags(script, o, err);
    POD_TRY(o->ranks ? pod_share_host(script, o->ranks, status, err) : status);
    status = set_up(script, err);
    if (status == POD_OK)
        script->host_limit_bytes = room_for_values_bytes(script);
    POD_TRY(o->ranks ? pod_start_rank_driver(script, status, err) : status);
    POD_TRY(start_accounts(script, err));

    const pod_invocation *inv = &script->invocation;
    if (!inv->computes_values) {
        POD_TRY(pod_time_only_driver_create(inv->topology, &script->driver, err));
    } else if (!script->driver) {
        POD_TRY(pod_local_driver_create(&script->client, &script->driver, err));
    }
    pthread_mutex_init(&script->lock, NULL);
    if (pod_wants_views(&script->request))
        pod_start_log(script, &script->log);
    *(pod_script **)pod_arena_resource(arena, sizeof(pod_script *), close_script) = script;
    return POD_OK;
}

pod_status pod_script_open_on(const pod_ranks *ranks, int count, const char *const *words,
                              pod_script **out, pod_error *err)
{
    opening o = {ranks, count, words, NULL};
    pod_status status = pod_arena_run_and_keep(NULL, open_script, &o, err);
    *out = status == POD_OK ? o.made : NULL;
    return status;
}

pod_status pod_script_open(int count, const char *const *words, pod_script **out, pod_error *err)
{
    return pod_script_open_on(NULL, count, words, out, err);
}

void pod_script_release(pod_script *script)
{
    if (script)
        pod_arena_release(script->arena);
}

int64_t pod_script_time_ps(pod_script *script)
{
    pthread_mutex_lock(&script->lock);
    int64_t now_ps = script->ledger.now_ps;
    pthread_mutex_unlock(&script->lock);
    return now_ps;
}

bool pod_script_uses_pod_clock(const pod_script *script)
{
    return script->uses_pod_clock;
}
