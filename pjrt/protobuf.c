#include "pjrt/protobuf.h"

#include "base/protobuf.h"

pjrt_text pjrt_pack(pod_arena *arena, const ProtobufCMessage *message)
{
    uint8_t *bytes = POD_NEW(arena, uint8_t, protobuf_c_message_get_packed_size(message));
    return (pjrt_text){(const char *)bytes, protobuf_c_message_pack(message, bytes)};
}

void *pjrt_unpack(pod_arena *arena, const ProtobufCMessageDescriptor *type, pjrt_text bytes)
{
    return pod_unpack_message(arena, type, bytes.chars, bytes.length);
}
