/* The values that one device holds. Several values may name one array, which goes with the last of
 * them; so loops and reshapes copy nothing. */
#ifndef POD_RUNTIME_EXECUTOR_REGISTERS_H
#define POD_RUNTIME_EXECUTOR_REGISTERS_H

#include "program/graph.h"

typedef struct pod_held_buffer {
    void *data; /* bulk memory */
    int names;
    struct pod_held_buffer *next_spare;
} pod_held_buffer;

typedef struct pod_registers {
    pod_arena *hbm; /* only keeps what is moved to it, so it serves any one thread at a time */
    pod_held_buffer **slots; /* by value id */
    pod_held_buffer *spares;
} pod_registers;

pod_registers pod_registers_make(pod_arena *arena, int value_count);

/* Borrowed. */
static inline pod_tensor pod_register_tensor(const pod_registers *registers, const pod_value *value)
{
    return (pod_tensor){value->type, registers->slots[value->id]->data};
}

/* Whether no other value names the same array. */
static inline bool pod_register_is_alone(const pod_registers *registers, const pod_value *value)
{
    return registers->slots[value->id]->names == 1;
}

/* Takes `data` out of `arena`. Both of these let go of what the value named before. */
void pod_register_set(pod_arena *arena, pod_registers *registers, const pod_value *value,
                      void *data);
void pod_register_copy(pod_registers *registers, const pod_value *to, const pod_value *from);

/* Moves the memory of a value that is alone into `arena`, and clears the value. */
void *pod_register_take(pod_arena *arena, pod_registers *registers, const pod_value *value);
void pod_register_clear(pod_registers *registers, const pod_value *value);

#endif
