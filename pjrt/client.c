#include "pjrt/client.h"

#define SCRIPT_OPTION "podsim_script"
#define DEFAULT_OPTION "podsim_is_default" /* It is JAX's default back end. */

typedef struct creation {
    pod_script *script;
    pjrt_client *made;
} creation;

static pjrt_text pack_pod_flags(pod_arena *arena, const pod_request *request)
{
    static const pod_option options[] = {POD_OPT_POD,     POD_OPT_SHAPE,       POD_OPT_WRAP,
                                         POD_OPT_TWIST,   POD_OPT_SLICES,      POD_OPT_SET,
                                         POD_OPT_NETWORK, POD_OPT_DCN_NETWORK, POD_OPT_IDEAL,
                                         POD_OPT_FAIL,    POD_OPT_SLOW,        POD_OPT_ROUTING};
    POD_LIST(char) packed = {0};
    for (int o = 0; o < POD_COUNT(options); o++) {
        pod_option option = options[o];
        const pod_option_info *info = &pod_options[option];
        for (int i = 0; i < request->values[option].count; i++) {
            const char *word = pod_format(arena, "%s%s%s", info->name, info->value_name ? "=" : "",
                                          request->values[option].items[i]);
            for (size_t at = 0; at <= strlen(word); at++)
                POD_PUSH(arena, &packed, word[at]);
        }
    }
    return (pjrt_text){packed.count ? packed.items : "", packed.count};
}

static pod_status build(pod_arena *arena, void *context, pod_error *err)
{
    (void)err;
    creation *c = context;
    pod_arena_hold(arena, c->script->arena);
    pjrt_client *client = c->made = POD_NEW(arena, pjrt_client, 1);
    /* If the two versions are equal, JAX 0.10 holds the GIL while it compiles ahead of time, and
     * the program can then never be decoded. */
    *client = (pjrt_client){.arena = arena,
                            .script = c->script,
                            .version = pod_format(arena, "podsim %s", pod_version()),
                            .topology_version = pod_format(arena, "podsim %s pod", pod_version()),
                            .pod_flags = pack_pod_flags(arena, &c->script->request),
                            .has_fetched_zeros = ATOMIC_FLAG_INIT};
    pjrt_make_devices(client);
    return POD_OK;
}

pod_status pjrt_client_create(pod_script *script, pjrt_client **out, pod_error *err)
{
    creation c = {script, NULL};
    pod_status status = pod_arena_run_and_keep(NULL, build, &c, err);
    *out = status == POD_OK ? c.made : NULL;
    return status;
}

typedef struct create_args {
    pjrt_head head;
    pjrt_list options;
    void *key_value_store[4];
    pjrt_client *client;
} create_args;

/* Python opens the script, since it needs it too, and passes its address as an option. */
static pjrt_error *create(create_args *a)
{
    const pjrt_named_value *address = pjrt_find_value(a->options, SCRIPT_OPTION, PJRT_INTEGER);
    if (!address)
        return pjrt_fail(PJRT_FAILED_PRECONDITION,
                         "podsim's devices need its Python package: run the script with "
                         "'python -m podsim', or set JAX_PLATFORMS=podsim");
    pod_error err;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): options cannot hold pointers */
    pod_script *script = (pod_script *)(intptr_t)address->integer;
    PJRT_TRY(pjrt_error_of(pjrt_client_create(script, &a->client, &err), &err));
    if (pjrt_find_value(a->options, DEFAULT_OPTION, PJRT_BOOL))
        pjrt_profile_client(a->client);
    return NULL;
}

pjrt_error *pjrt_client_destroy(pjrt_query *q)
{
    const pjrt_client *client = q->self;
    if (client)
        pod_arena_release(client->arena);
    return NULL;
}

/* JAX and the libraries above it choose their lowerings and kernels by this name. */
pjrt_error *pjrt_platform_name(pjrt_query *q)
{
    q->text = pjrt_text_of("tpu");
    return NULL;
}

static pjrt_error *platform_version(pjrt_query *q)
{
    q->text = pjrt_text_of(((const pjrt_client *)q->self)->version);
    return NULL;
}

pjrt_error *pjrt_client_devices(pjrt_query *q)
{
    const pjrt_client *client = q->self;
    q->list = (pjrt_list){client->devices, client->device_count};
    return NULL;
}

static pjrt_error *memories(pjrt_query *q)
{
    const pjrt_client *client = q->self;
    q->list = (pjrt_list){client->memories, (size_t)client->device_count * PJRT_MEMORY_KINDS};
    return NULL;
}

static pjrt_error *topology(pjrt_query *q)
{
    q->object = q->self;
    return NULL;
}

typedef struct look_up_args {
    pjrt_head head;
    const pjrt_client *client;
    int id;
    pjrt_device *device;
} look_up_args;

static pjrt_error *look_up(look_up_args *a)
{
    if (a->id < 0 || a->id >= a->client->device_count)
        return pjrt_fail(PJRT_INVALID_ARGUMENT, "the pod has no device %d", a->id);
    a->device = a->client->devices[a->id];
    return NULL;
}

typedef struct assignment_args {
    pjrt_head head;
    const pjrt_client *client;
    int replicas, partitions;
    size_t room;
    int *ids;
} assignment_args;

static pjrt_error *default_assignment(assignment_args *a)
{
    int64_t count = (int64_t)a->replicas * a->partitions;
    if (count > a->client->device_count || count > (int64_t)a->room)
        return pjrt_fail(PJRT_INVALID_ARGUMENT, "the pod has only %d devices",
                         a->client->device_count);
    for (int id = 0; id < count; id++)
        a->ids[id] = id;
    return NULL;
}

const pjrt_slot pjrt_client_slots[] = {
    PJRT_SLOT(10, Client_Create, create),
    PJRT_SLOT(11, Client_Destroy, pjrt_client_destroy),
    PJRT_SLOT(12, Client_PlatformName, pjrt_platform_name),
    PJRT_SLOT(13, Client_ProcessIndex, pjrt_answer_zero),
    PJRT_SLOT(14, Client_PlatformVersion, platform_version),
    PJRT_SLOT(15, Client_Devices, pjrt_client_devices),
    PJRT_SLOT(16, Client_AddressableDevices, pjrt_client_devices),
    PJRT_SLOT(17, Client_LookupDevice, look_up),
    PJRT_SLOT(18, Client_LookupAddressableDevice, look_up),
    PJRT_SLOT(19, Client_AddressableMemories, memories),
    PJRT_SLOT(21, Client_DefaultDeviceAssignment, default_assignment),
    PJRT_SLOT(95, Client_TopologyDescription, topology),
    PJRT_SLOT(113, Client_UpdateGlobalProcessInfo, pjrt_succeed),
    {0},
};
