/* Devices and their memories, with the names and attributes that a real TPU's have. */
#include "chip/memory.h"
#include "pjrt/client.h"
#include "sharding/placement/placement.h"
#include "topologies/names.h"

#include <inttypes.h>

const char *const pjrt_memory_kind_names[PJRT_MEMORY_KINDS] = {"device", "pinned_host",
                                                               "unpinned_host"};

static void describe(pod_arena *arena, const pod_network *network, int shown, pjrt_device *device)
{
    const pod_hardware *hardware = network->hardware;
    for (int axis = 0; axis < POD_AXES; axis++)
        device->coords[axis] = pod_device_coordinate(network, shown, (pod_axis)axis);
    int core = pod_device_coordinate(network, device->pod_device, POD_AXIS_CORE);
    int slice = pod_device_coordinate(network, device->pod_device, POD_AXIS_SLICE);
    device->attributes[0] =
        PJRT_NAMED("coords", PJRT_INTEGERS, .integers = device->coords, .count = POD_AXES);
    device->attributes[1] = PJRT_NAMED_INTEGER("core_on_chip", core);
    device->attributes[2] = PJRT_NAMED_INTEGER("slice_index", slice);
    device->attributes[3] =
        PJRT_NAMED_INTEGER("num_cores", hardware->chip.cores / hardware->chip.devices);
    /* podsim's own: the coordinates say nothing of the wiring, and the ids put near chips together.
     */
    device->attributes[4] = PJRT_NAMED_INTEGER("is_on_graph", pod_has_levels(hardware));

    const char *coords = pod_format(arena, "%" PRId64 ",%" PRId64 ",%" PRId64, device->coords[0],
                                    device->coords[1], device->coords[2]);
    const char *of_slice =
        hardware->slice.count > 1 ? pod_format(arena, ", slice_index=%d", slice) : "";
    device->text =
        pod_format(arena, "TpuDevice(id=%d, process_index=0, coords=(%s), core_on_chip=%d%s)",
                   device->id, coords, core, of_slice);
    device->debug_text = pod_format(arena, "TPU_%d(process=0,(%s,%d))", device->id, coords, core);
}

static int memory_id_of(const pjrt_memory *memory)
{
    return memory->device->id * PJRT_MEMORY_KINDS + (int)memory->kind;
}

void pjrt_make_devices(pjrt_client *client)
{
    pod_arena *arena = client->arena;
    const pod_network *network = pod_script_network(client->script);
    const int *pod_devices = pod_devices_in_jax_order(arena, network->hardware);
    const int *shown = pod_devices_shown_to_jax(arena, network->hardware);
    client->device_kind = pod_device_kind(arena, network->hardware->generation);
    client->device_count = network->device_count;
    client->devices = POD_NEW(arena, pjrt_device *, client->device_count);
    client->memories =
        POD_NEW(arena, pjrt_memory *, (size_t)client->device_count * PJRT_MEMORY_KINDS);
    for (int id = 0; id < client->device_count; id++) {
        pjrt_device *device = client->devices[id] = POD_NEW(arena, pjrt_device, 1);
        *device = (pjrt_device){.client = client, .id = id, .pod_device = pod_devices[id]};
        describe(arena, network, shown[id], device);
        for (int kind = 0; kind < PJRT_MEMORY_KINDS; kind++) {
            pjrt_memory *memory = device->memories[kind] = POD_NEW(arena, pjrt_memory, 1);
            *memory = (pjrt_memory){.device = device, .kind = (pod_memory_kind)kind};
            memory->text = pod_format(arena, "Memory(id=%d, kind=%s, device_id=%d)",
                                      memory_id_of(memory), pjrt_memory_kind_names[kind], id);
            client->memories[memory_id_of(memory)] = memory;
        }
    }
}

static pjrt_device *device_of(const pjrt_query *q)
{
    return q->self;
}

static pjrt_error *id(pjrt_query *q)
{
    q->number = device_of(q)->id;
    return NULL;
}

static pjrt_error *described_attributes(pjrt_query *q)
{
    q->counted_list = (pjrt_counted_list){PJRT_DEVICE_ATTRIBUTES, device_of(q)->attributes};
    return NULL;
}

/* The answer has the shape of a loan, with a count of attributes in place of one of bytes. */
static pjrt_error *attributes(pjrt_query *q)
{
    q->loan =
        pjrt_lend((pjrt_text){(const char *)device_of(q)->attributes, PJRT_DEVICE_ATTRIBUTES});
    return NULL;
}

static pjrt_error *kind(pjrt_query *q)
{
    q->text = pjrt_text_of(device_of(q)->client->device_kind);
    return NULL;
}

static pjrt_error *debug_text(pjrt_query *q)
{
    q->text = pjrt_text_of(device_of(q)->debug_text);
    return NULL;
}

static pjrt_error *text(pjrt_query *q)
{
    q->text = pjrt_text_of(device_of(q)->text);
    return NULL;
}

static pjrt_error *description(pjrt_query *q)
{
    q->object = q->self;
    return NULL;
}

static pjrt_error *is_addressable(pjrt_query *q)
{
    q->flag = true;
    return NULL;
}

static pjrt_error *memories(pjrt_query *q)
{
    q->list = (pjrt_list){device_of(q)->memories, PJRT_MEMORY_KINDS};
    return NULL;
}

static pjrt_error *default_memory(pjrt_query *q)
{
    q->object = device_of(q)->memories[POD_MEMORY_DEVICE];
    return NULL;
}

typedef struct statistic {
    int64_t value;
    bool is_set;
} statistic;

/* Further statistics follow these, and podsim sets none of them. */
typedef struct memory_stats_args {
    pjrt_head head;
    const pjrt_device *device;
    int64_t bytes_in_use;
    statistic peak_bytes_in_use, allocations, largest_allocation, bytes_limit;
    statistic bytes_reserved, peak_bytes_reserved, reservable_limit, largest_free_block;
} memory_stats_args;

static pjrt_error *memory_stats(memory_stats_args *a)
{
    pod_script *script = a->device->client->script;
    int64_t limit_bytes = pod_hbm_capacity_bytes(&pod_script_network(script)->hardware->chip);
    pthread_mutex_lock(&script->lock);
    pod_device_state state = script->devices[a->device->pod_device];
    pthread_mutex_unlock(&script->lock);
    memset(&a->bytes_in_use, 0, a->head.size - offsetof(memory_stats_args, bytes_in_use));
    a->bytes_in_use = state.hbm_bytes;
    a->peak_bytes_in_use = (statistic){state.hbm_peak_bytes, true};
    a->allocations = (statistic){state.allocations, true};
    a->largest_allocation = (statistic){state.largest_array_bytes, true};
    a->bytes_limit = a->reservable_limit = (statistic){limit_bytes, true};
    a->bytes_reserved = a->peak_bytes_reserved = (statistic){0, true};
    a->largest_free_block = (statistic){limit_bytes - state.hbm_bytes, true};
    return NULL;
}

static pjrt_memory *memory_of(const pjrt_query *q)
{
    return q->self;
}

static pjrt_error *memory_id(pjrt_query *q)
{
    q->number = memory_id_of(memory_of(q));
    return NULL;
}

static pjrt_error *memory_kind(pjrt_query *q)
{
    q->text = pjrt_text_of(pjrt_memory_kind_names[memory_of(q)->kind]);
    return NULL;
}

static pjrt_error *memory_kind_id(pjrt_query *q)
{
    q->number = memory_of(q)->kind;
    return NULL;
}

static pjrt_error *memory_text(pjrt_query *q)
{
    q->text = pjrt_text_of(memory_of(q)->text);
    return NULL;
}

static pjrt_error *memory_devices(pjrt_query *q)
{
    q->list = (pjrt_list){&memory_of(q)->device, 1};
    return NULL;
}

const pjrt_slot pjrt_device_slots[] = {
    PJRT_SLOT(23, DeviceDescription_Id, id),
    PJRT_SLOT(24, DeviceDescription_ProcessIndex, pjrt_answer_zero),
    PJRT_SLOT(25, DeviceDescription_Attributes, described_attributes),
    PJRT_SLOT(26, DeviceDescription_Kind, kind),
    PJRT_SLOT(27, DeviceDescription_DebugString, debug_text),
    PJRT_SLOT(28, DeviceDescription_ToString, text),
    PJRT_SLOT(29, Device_GetDescription, description),
    PJRT_SLOT(30, Device_IsAddressable, is_addressable),
    PJRT_SLOT(31, Device_LocalHardwareId, id),
    PJRT_SLOT(32, Device_AddressableMemories, memories),
    PJRT_SLOT(33, Device_DefaultMemory, default_memory),
    PJRT_SLOT(34, Device_MemoryStats, memory_stats),
    PJRT_SLOT(128, Device_GetAttributes, attributes),
    PJRT_SLOT(35, Memory_Id, memory_id),
    PJRT_SLOT(36, Memory_Kind, memory_kind),
    PJRT_SLOT(37, Memory_DebugString, memory_text),
    PJRT_SLOT(38, Memory_ToString, memory_text),
    PJRT_SLOT(39, Memory_AddressableByDevices, memory_devices),
    PJRT_SLOT(97, Memory_Kind_Id, memory_kind_id),
    {0},
};
