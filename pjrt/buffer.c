/* What JAX asks about a buffer, and its end. transfer.c makes buffers, and moves their data. */
#include "pjrt/buffer.h"

#include <stdlib.h>

static const int element_types[POD_DTYPE_COUNT] = {
    [POD_BOOL] = 1,        [POD_I8] = 2,          [POD_I16] = 3,
    [POD_I32] = 4,         [POD_I64] = 5,         [POD_U8] = 6,
    [POD_U16] = 7,         [POD_U32] = 8,         [POD_U64] = 9,
    [POD_F16] = 10,        [POD_F32] = 11,        [POD_F64] = 12,
    [POD_BF16] = 13,       [POD_C64] = 14,        [POD_C128] = 15,
    [POD_F8E5M2] = 16,     [POD_F8E4M3FN] = 17,   [POD_F8E4M3B11FNUZ] = 18,
    [POD_F8E5M2FNUZ] = 19, [POD_F8E4M3FNUZ] = 20, [POD_I4] = 21,
    [POD_U4] = 22,         [POD_I2] = 24,         [POD_U2] = 25,
    [POD_F8E4M3] = 26,     [POD_F8E3M4] = 27,     [POD_F8E8M0FNU] = 28,
    [POD_F4E2M1FN] = 29,   [POD_F6E2M3FN] = 32,   [POD_F6E3M2FN] = 33,
    [POD_F8E5M3FNU] = 34};

int pjrt_element_type(pod_dtype dtype)
{
    return element_types[dtype];
}

pjrt_error *pjrt_read_type(int element_type, pjrt_list dims, pod_type *out)
{
    if (dims.count > POD_MAX_RANK)
        return pjrt_fail(PJRT_UNIMPLEMENTED,
                         "podsim's arrays have up to %d dimensions, and this one has %zu",
                         POD_MAX_RANK, dims.count);
    *out = (pod_type){.rank = (int)dims.count};
    while (out->dtype < POD_DTYPE_COUNT && element_types[out->dtype] != element_type)
        out->dtype++;
    if (out->dtype == POD_DTYPE_COUNT)
        return pjrt_fail(PJRT_UNIMPLEMENTED, "podsim does not have PJRT's element type %d",
                         element_type);
    for (int d = 0; d < out->rank; d++)
        out->dims[d] = ((const int64_t *)dims.items)[d];
    pod_error err;
    return pjrt_error_of(pod_type_check(out, &err), &err);
}

static pjrt_buffer *buffer_of(const pjrt_query *q)
{
    return q->self;
}

static pjrt_error *delete_array(pjrt_query *q)
{
    pod_script_delete(pjrt_script_of(buffer_of(q)), &buffer_of(q)->array);
    return NULL;
}

static pjrt_error *destroy(pjrt_query *q)
{
    if (q->self)
        delete_array(q);
    free(q->self);
    return NULL;
}

static pjrt_error *is_deleted(pjrt_query *q)
{
    q->flag = pod_script_is_deleted(pjrt_script_of(buffer_of(q)), &buffer_of(q)->array);
    return NULL;
}

static pjrt_error *element_type(pjrt_query *q)
{
    q->number = pjrt_element_type(buffer_of(q)->array.type.dtype);
    return NULL;
}

static pjrt_error *dimensions(pjrt_query *q)
{
    const pod_type *type = &buffer_of(q)->array.type;
    q->list = (pjrt_list){type->dims, type->rank};
    return NULL;
}

static pjrt_error *size_on_device(pjrt_query *q)
{
    const pod_network *network = pod_script_network(pjrt_script_of(buffer_of(q)));
    q->size =
        pod_array_hbm_bytes(&network->hardware->chip, &buffer_of(q)->array.type, POD_MEMORY_DEVICE);
    return NULL;
}

static pjrt_error *device(pjrt_query *q)
{
    q->object = buffer_of(q)->device;
    return NULL;
}

static pjrt_error *memory(pjrt_query *q)
{
    q->object = buffer_of(q)->device->memories[buffer_of(q)->array.place.memory];
    return NULL;
}

/* JAX asks for this only when the script waits for the array. */
static pjrt_error *ready_event(pjrt_query *q)
{
    pod_script_wait(pjrt_script_of(buffer_of(q)), &buffer_of(q)->array);
    q->object = pjrt_done();
    return NULL;
}

/* Nothing can be read through this address. It only tells whether two arrays share a buffer. */
static pjrt_error *identity(pjrt_query *q)
{
    q->object = q->self;
    return NULL;
}

const pjrt_slot pjrt_buffer_slots[] = {
    PJRT_SLOT(58, Buffer_Destroy, destroy),
    PJRT_SLOT(59, Buffer_ElementType, element_type),
    PJRT_SLOT(60, Buffer_Dimensions, dimensions),
    PJRT_SLOT(61, Buffer_UnpaddedDimensions, dimensions),
    PJRT_SLOT(62, Buffer_DynamicDimensionIndices, pjrt_answer_none),
    PJRT_SLOT(64, Buffer_OnDeviceSizeInBytes, size_on_device),
    PJRT_SLOT(65, Buffer_Device, device),
    PJRT_SLOT(66, Buffer_Memory, memory),
    PJRT_SLOT(67, Buffer_Delete, delete_array),
    PJRT_SLOT(68, Buffer_IsDeleted, is_deleted),
    PJRT_SLOT(71, Buffer_IsOnCpu, pjrt_answer_false),
    PJRT_SLOT(72, Buffer_ReadyEvent, ready_event),
    PJRT_SLOT(73, Buffer_UnsafePointer, identity),
    {0},
};
