/* The values that a rank's devices hold. Several values may name one array, which goes with the
 * last of them; so loops and reshapes copy nothing. */
#ifndef POD_RUNTIME_REGISTERS_H
#define POD_RUNTIME_REGISTERS_H

#include "program/graph.h"

typedef struct pod_array {
    void *data; /* bulk memory */
    int names;
    struct pod_array *next_spare;
} pod_array;

typedef struct pod_registers {
    pod_arena *arena;
    int device_count;
    pod_array **slots; /* by value id and then local device */
    pod_array *spares;
} pod_registers;

pod_registers pod_registers_make(pod_arena *arena, int value_count, int device_count);

static inline pod_array **pod_register(const pod_registers *registers, const pod_value *value,
                                       int device)
{
    return &registers->slots[(size_t)value->id * registers->device_count + device];
}

/* Borrowed. */
static inline pod_tensor pod_register_tensor(const pod_registers *registers, const pod_value *value,
                                             int device)
{
    return (pod_tensor){value->type, (*pod_register(registers, value, device))->data};
}

/* Takes `data`. Both of these let go of what the value named before. */
void pod_register_set(pod_registers *registers, const pod_value *value, int device, void *data);
void pod_register_copy(pod_registers *registers, const pod_value *to, const pod_value *from,
                       int device);

void pod_register_clear(pod_registers *registers, const pod_value *value, int device);

#endif
