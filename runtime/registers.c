#include "runtime/registers.h"

pod_registers pod_registers_make(pod_arena *arena, int value_count, int device_count)
{
    return (pod_registers){.arena = arena,
                           .device_count = device_count,
                           .slots =
                               POD_NEW(arena, pod_array *, (size_t)value_count * device_count)};
}

void pod_register_clear(pod_registers *registers, const pod_value *value, int device)
{
    pod_array **slot = pod_register(registers, value, device), *array = *slot;
    *slot = NULL;
    if (!array || --array->names > 0)
        return;
    pod_buffer_free(array->data);
    array->next_spare = registers->spares;
    registers->spares = array;
}

void pod_register_set(pod_registers *registers, const pod_value *value, int device, void *data)
{
    pod_register_clear(registers, value, device);
    pod_array *array =
        registers->spares ? registers->spares : POD_NEW(registers->arena, pod_array, 1);
    registers->spares = array->next_spare;
    *array = (pod_array){.data = data, .names = 1};
    *pod_register(registers, value, device) = array;
}

void pod_register_copy(pod_registers *registers, const pod_value *to, const pod_value *from,
                       int device)
{
    pod_array *array = *pod_register(registers, from, device);
    array->names++;
    pod_register_clear(registers, to, device);
    *pod_register(registers, to, device) = array;
}
