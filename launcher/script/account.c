#include "launcher/script/account.h"

#include "chip/memory.h"
#include "launcher/script/array.h"
#include "launcher/script/shortage.h"

#include <utlist.h>

int64_t pod_array_hbm_bytes(const pod_chip_spec *chip, const pod_type *type, pod_memory_kind memory)
{
    return memory == POD_MEMORY_DEVICE ? pod_compact_bytes(chip, type) : 0;
}

int64_t pod_array_dram_bytes(const pod_type *type, pod_memory_kind memory)
{
    return memory == POD_MEMORY_DEVICE ? 0 : pod_type_packed_bytes(type);
}

pod_claim pod_claim_of_array(const pod_chip_spec *chip, const pod_type *type,
                             pod_memory_kind memory)
{
    return (pod_claim){.hbm_bytes = pod_array_hbm_bytes(chip, type, memory),
                       .dram_bytes = pod_array_dram_bytes(type, memory),
                       .value_bytes = (double)pod_type_bytes(type)};
}

/* The chips of one host share its DRAM. */
static int64_t *dram_bytes_of(const pod_script *script, int device)
{
    const pod_network *network = pod_script_network(script);
    return &script->dram_bytes[pod_host_start(network, pod_device_chip(network, device))];
}

static void add_dram(pod_script *script, int device, int64_t bytes)
{
    if (bytes != 0)
        *dram_bytes_of(script, device) += bytes;
}

static pod_status check_dram(const pod_script *script, int device, int64_t bytes, const char *what,
                             pod_error *err)
{
    const pod_network *network = pod_script_network(script);
    double gib = network->hardware->host.memory_gib_per_chip;
    if (bytes == 0 || gib == 0)
        return POD_OK;
    int64_t capacity_bytes =
        (int64_t)(gib * (double)POD_GIB * network->chip_count / network->host_count);
    int64_t free_bytes = capacity_bytes - *dram_bytes_of(script, device);
    if (bytes <= free_bytes)
        return POD_OK;
    return pod_fail_for_dram(
        (pod_shortage){script, what, device, bytes, free_bytes, capacity_bytes}, err);
}

static pod_status reserve_on(pod_script *script, int device, const pod_claim *claim,
                             const char *what, pod_error *err)
{
    pod_device_state *state = &script->devices[device];
    int64_t capacity_bytes = pod_hbm_capacity_bytes(&pod_script_network(script)->hardware->chip);
    int64_t free_bytes = capacity_bytes - state->hbm_bytes - state->reserved_hbm_bytes;
    int64_t bytes = claim->hbm_bytes + claim->passing_hbm_bytes;
    if (bytes > free_bytes)
        return pod_fail_for_hbm(
            (pod_shortage){script, what, device, bytes, free_bytes, capacity_bytes}, err);
    POD_TRY(check_dram(script, device, claim->dram_bytes, what, err));
    state->reserved_hbm_bytes += claim->hbm_bytes;
    add_dram(script, device, claim->dram_bytes);
    return POD_OK;
}

pod_status pod_reserve(pod_script *script, const int *devices, int count, const pod_claim *claim,
                       const char *what, pod_error *err)
{
    pod_status status = POD_OK;
    int done = 0;
    while (done < count && (status = reserve_on(script, devices[done], claim, what, err)) == POD_OK)
        done++;
    script->host_bytes += claim->value_bytes;
    if (status == POD_OK && script->host_bytes > script->host_limit_bytes)
        status = pod_fail_for_values(script, what, script->host_bytes, err);
    if (status != POD_OK) {
        pod_unreserve(script, devices, done, claim);
        return status;
    }
    int64_t capacity_bytes = pod_hbm_capacity_bytes(&pod_script_network(script)->hardware->chip);
    for (int i = 0; i < count; i++) {
        pod_device_state *state = &script->devices[devices[i]];
        int64_t held_bytes = state->hbm_bytes + state->reserved_hbm_bytes;
        held_bytes += claim->passing_hbm_bytes + claim->slack_hbm_bytes;
        state->hbm_peak_bytes = pod_max(state->hbm_peak_bytes, pod_min(held_bytes, capacity_bytes));
    }
    return POD_OK;
}

void pod_unreserve(pod_script *script, const int *devices, int count, const pod_claim *claim)
{
    for (int i = 0; i < count; i++) {
        script->devices[devices[i]].reserved_hbm_bytes -= claim->hbm_bytes;
        add_dram(script, devices[i], -claim->dram_bytes);
    }
    script->host_bytes -= claim->value_bytes;
}

static void add_array(pod_script *script, const pod_script_array *array, int sign)
{
    script->devices[array->place.device].hbm_bytes += sign * array->hbm_bytes;
    add_dram(script, array->place.device,
             sign * pod_array_dram_bytes(&array->type, array->place.memory));
    script->host_bytes += sign * (double)pod_type_bytes(&array->type);
}

void pod_register_array(pod_script *script, pod_script_array *array)
{
    pod_device_state *state = &script->devices[array->place.device];
    DL_PREPEND(state->arrays, array);
    add_array(script, array, 1);
    state->allocations++;
    state->hbm_peak_bytes = pod_max(state->hbm_peak_bytes, state->hbm_bytes);
    state->largest_array_bytes = pod_max(state->largest_array_bytes, array->hbm_bytes);
}

void pod_unregister_array(pod_script *script, pod_script_array *array)
{
    DL_DELETE(script->devices[array->place.device].arrays, array);
    add_array(script, array, -1);
}
