/* Arguments on their way from the root rank to the devices, and results on their way back. Shards
 * travel in batches, so that the root talks to many ranks at once and waits for none to wake. Every
 * rank sees every call, and so they all end a batch at the same shard. */
#include "runtime/machine_state.h"

#include <assert.h>

/* About the most that the root holds for other ranks. */
#define BATCH_BYTES (32 * POD_MIB)

/* Gives the rank that hosts a position, and the device's index there. */
static int locate(const pod_machine *machine, int position, int *out_local)
{
    int device = machine->plan ? machine->program->mesh->device_at[position] : 0;
    *out_local = device - machine->mover.first_device;
    return machine->plan ? pod_rank_of_device(&machine->ranks, machine->plan->network, device) : 0;
}

/* Adds a tensor to the batch. The sender loses its data, and the receiver gets new memory. */
static void post(pod_machine *machine, int from_rank, int to_rank, pod_tensor *tensor)
{
    int rank = machine->ranks.rank;
    if (from_rank == to_rank)
        return;
    machine->posted_bytes += pod_type_bytes(&tensor->type);
    if (rank != from_rank && rank != to_rank)
        return;
    if (rank == to_rank)
        *tensor = pod_tensor_alloc(machine->arena, &tensor->type);
    POD_PUSH(machine->arena, &machine->posted,
             (pod_transfer){rank == to_rank ? from_rank : to_rank, rank == from_rank, tensor->data,
                            pod_type_bytes(&tensor->type)});
    if (rank == from_rank)
        tensor->data = NULL;
}

void pod_machine_settle(pod_machine *machine)
{
    pod_exchange(machine->arena, &machine->ranks, machine->posted.items, machine->posted.count);
    for (int i = 0; i < machine->posted.count; i++)
        if (machine->posted.items[i].is_send)
            pod_buffer_free(machine->posted.items[i].data);
    machine->posted.count = 0;
    machine->posted_bytes = 0;
}

void pod_machine_give(pod_machine *machine, int argument, int position, pod_tensor shard)
{
    const pod_value *value = machine->program->main->arguments.items[argument];
    int local, host = locate(machine, position, &local);
    shard.type = value->type;
    post(machine, POD_ROOT_RANK, host, &shard);
    if (host == machine->ranks.rank)
        pod_register_set(machine->arena, &machine->devices[local].registers, value, shard.data);
    if (machine->posted_bytes >= BATCH_BYTES)
        pod_machine_settle(machine);
}

/* A copy, unless nothing else will need the array. */
static pod_tensor take_from_registers(pod_machine *machine, pod_registers *registers,
                                      const pod_value *value, bool is_last_use)
{
    pod_tensor shard = pod_register_tensor(registers, value);
    if (is_last_use && pod_register_is_alone(registers, value))
        shard.data = pod_register_take(machine->arena, registers, value);
    else
        shard = pod_tensor_convert(machine->arena, &shard, value->type.dtype, POD_NUMERICS_IEEE);
    if (is_last_use)
        pod_register_clear(registers, value);
    return shard;
}

/* Fetches the shard at `position`, and as many after it as fill the batch. */
static void fetch_batch(pod_machine *machine, int result, int position)
{
    const pod_value *value = machine->program->main->results.items[result];
    bool is_last_use = machine->last_result_of[value->id] == result;
    machine->fetched.count = machine->taken_count = 0;
    machine->fetched_result = result;
    do {
        pod_tensor shard = {.type = value->type};
        int local, host = locate(machine, position, &local);
        if (host == machine->ranks.rank)
            shard = take_from_registers(machine, &machine->devices[local].registers, value,
                                        is_last_use);
        post(machine, host, POD_ROOT_RANK, &shard);
        POD_PUSH(machine->arena, &machine->fetched, shard);
    } while (++position < machine->device_count && machine->posted_bytes > 0 &&
             machine->posted_bytes < BATCH_BYTES);
    pod_machine_settle(machine);
}

pod_tensor pod_machine_take(pod_machine *machine, int result, int position)
{
    if (machine->taken_count == machine->fetched.count)
        fetch_batch(machine, result, position);
    assert(result == machine->fetched_result);
    return machine->fetched.items[machine->taken_count++];
}
