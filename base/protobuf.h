/* Protocol Buffers, in arenas. */
#ifndef POD_BASE_PROTOBUF_H
#define POD_BASE_PROTOBUF_H

#include "base/arena.h"

#include <protobuf-c/protobuf-c.h>

/* Gives NULL if the bytes are not such a message. */
void *pod_unpack_message(pod_arena *arena, const ProtobufCMessageDescriptor *type,
                         const void *bytes, size_t byte_count);

#endif
