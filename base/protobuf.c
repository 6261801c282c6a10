#include "base/protobuf.h"

static void *allocate(void *arena, size_t bytes)
{
    return pod_arena_alloc(arena, bytes, 1);
}

static void leave(void *arena, void *memory)
{
    (void)arena, (void)memory;
}

void *pod_unpack_message(pod_arena *arena, const ProtobufCMessageDescriptor *type,
                         const void *bytes, size_t byte_count)
{
    return protobuf_c_message_unpack(type, &(ProtobufCAllocator){allocate, leave, arena},
                                     byte_count, bytes);
}
