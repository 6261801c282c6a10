#include "workloads/stablehlo/names.h"

#include <stdint.h>
#include <string.h>

typedef struct pod_name {
    const char *text;
    void *meaning;
} pod_name;

/* FNV-1a, then linear probing. */
static pod_name **find_slot(const pod_names *names, const char *text)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (const char *c = text; *c; c++)
        hash = (hash ^ (unsigned char)*c) * UINT64_C(0x100000001b3);
    for (size_t i = hash ^ (hash >> 32);; i++) {
        pod_name **slot = &names->slots[i & (names->capacity - 1)];
        if (!*slot || strcmp((*slot)->text, text) == 0)
            return slot;
    }
}

static void grow(pod_arena *arena, pod_names *names)
{
    pod_names old = *names;
    names->capacity = old.capacity ? 2 * old.capacity : 256;
    names->slots = POD_NEW(arena, pod_name *, names->capacity);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i])
            *find_slot(names, old.slots[i]->text) = old.slots[i];
}

void **pod_meaning(pod_arena *arena, pod_names *names, const char *name)
{
    if (2 * names->count >= names->capacity)
        grow(arena, names);
    pod_name **slot = find_slot(names, name);
    if (!*slot) {
        *slot = POD_NEW(arena, pod_name, 1);
        (*slot)->text = name;
        names->count++;
    }
    return &(*slot)->meaning;
}
