#include "runtime/buffer.h"

#include "base/options.h"
#include "base/sub_byte.h"
#include "compiler/executable.h"
#include "runtime/recent_buffers.h"

#include <inttypes.h>

enum { BEING_DONATED = -1, DELETED = -2 };

typedef struct wrapping {
    const pod_client *client;
    int device;
    pod_tensor array;
    bool copies;        /* the array is the user's */
    pod_buffer *keeper; /* whose memory it is to share, or NULL */
    pod_buffer *made;
} wrapping;

static pod_status check_creation(const wrapping *w, pod_error *err)
{
    const pod_type *type = &w->array.type;
    if (!pod_client_hosts(w->client, w->device))
        return pod_fail(err, POD_EINVAL, "this process does not host a device %d", w->device);
    if ((unsigned)type->dtype >= POD_DTYPE_COUNT)
        return pod_fail(err, POD_EINVAL, "%d is no pod_dtype", (int)type->dtype);
    if (type->rank < 0 || type->rank > POD_MAX_RANK)
        return pod_fail(err, POD_EINVAL, "an array may have up to %d dimensions, and not %d",
                        POD_MAX_RANK, type->rank);
    for (int d = 0; d < type->rank; d++)
        if (type->dims[d] < 0)
            return pod_fail(err, POD_EINVAL, "dimension %d has the negative length %" PRId64, d,
                            type->dims[d]);
    POD_TRY(pod_type_check(type, err));
    return pod_type_bytes(type) > 0 ? pod_require(w->array.data, "the buffer's data", err) : POD_OK;
}

/* The caller's elements may have anything in their unused bits. */
static void *upload_sub_bytes(pod_arena *arena, const pod_backend *backend, const pod_tensor *array)
{
    size_t bytes = pod_type_bytes(&array->type);
    void *clean = pod_host_clone(arena, backend, array->data, bytes);
    pod_clear_unused_bits(array->type.dtype, clean, pod_type_elements(&array->type));
    return backend->upload(arena, clean, bytes);
}

bool pod_buffer_end_shares(pod_buffer *keeper, int shares)
{
    if (!atomic_compare_exchange_strong(&keeper->shares, &shares, 0))
        return false;
    pod_forget_recent(keeper);
    return true;
}

static void drop_share(pod_buffer *keeper)
{
    if (!keeper || --keeper->shares > 0)
        return;
    pod_forget_recent(keeper);
    keeper->backend->deallocate(keeper->array.data);
    pod_arena_release(keeper->arena);
}

/* There may be many buffers, so each takes bulk memory of its exact size and no shared chunk. */
static pod_status wrap(pod_arena *arena, void *context, pod_error *err)
{
    wrapping *w = context;
    const pod_backend *backend = w->client->compute.backend;
    pod_arena_hold(arena, w->client->topology->arena);
    pod_buffer *made = w->made = pod_bulk_alloc(arena, sizeof *w->made);
    *made =
        (pod_buffer){arena, w->client->topology, backend, w->device, w->array, .recent_slot = -1};
    if (w->keeper)
        made->array.data = w->keeper->array.data;
    else if (w->copies && pod_dtype_is_sub_byte(w->array.type.dtype))
        made->array.data = upload_sub_bytes(arena, backend, &w->array);
    else if (w->copies)
        made->array.data =
            pod_device_clone(arena, backend, w->array.data, pod_type_bytes(&w->array.type));
    else
        backend->move(arena, w->array.data);
    if (w->copies)
        POD_TRY(pod_backend_check(backend, err));
    made->keeper = w->keeper ? w->keeper : made;
    made->keeper->shares++;
    if (!w->keeper) /* All the shares have this one reference between them. */
        pod_arena_retain(arena);
    return POD_OK;
}

static pod_buffer *make_buffer(pod_arena *arena, wrapping w)
{
    pod_error unread;
    if (pod_arena_run_and_keep(NULL, wrap, &w, &unread) != POD_OK)
        pod_arena_exhaust(arena);
    return w.made;
}

pod_buffer *pod_buffer_wrap(pod_arena *arena, const pod_client *client, int device,
                            pod_tensor array)
{
    return make_buffer(arena, (wrapping){client, device, .array = array});
}

pod_buffer *pod_buffer_share(pod_arena *arena, const pod_client *client, int device,
                             const pod_type *type, pod_buffer *keeper)
{
    return make_buffer(arena, (wrapping){client, device, {*type, NULL}, .keeper = keeper});
}

static pod_status compare_with_keeper(pod_arena *arena, void *context, pod_error *err)
{
    const wrapping *w = context;
    pod_tensor kept = pod_device_map(arena, w->keeper->backend, w->keeper->array);
    return memcmp(kept.data, w->array.data, pod_type_bytes(&kept.type)) == 0
               ? POD_OK
               : pod_fail(err, POD_ECHECK, "the arrays differ");
}

/* A replicated array comes to each device in turn. If another device has just been given the same
 * bytes as the host's `array`, this gives a buffer that shares them, and otherwise NULL. */
static pod_buffer *share_recent(const pod_client *client, int device, pod_tensor array, int slot)
{
    wrapping w = {client, device, array, .keeper = pod_share_recent(slot)};
    pod_error unread;
    bool is_made = w.keeper && w.keeper->topology == client->topology &&
                   w.keeper->backend == client->compute.backend && w.keeper->device != device &&
                   pod_type_equal(&w.keeper->array.type, &array.type) &&
                   pod_arena_run(compare_with_keeper, &w, &unread) == POD_OK &&
                   pod_arena_run_and_keep(NULL, wrap, &w, &unread) == POD_OK;
    drop_share(w.keeper);
    return is_made ? w.made : NULL;
}

pod_buffer *pod_buffer_upload(pod_arena *arena, const pod_client *client, int device,
                              pod_tensor array)
{
    pod_clear_unused_bits(array.type.dtype, array.data, pod_type_elements(&array.type));
    int slot = pod_recent_slot(&array);
    pod_buffer *made = share_recent(client, device, array, slot);
    if (made) {
        pod_tensor_free(&array);
        return made;
    }
    array.data = client->compute.backend->upload(arena, array.data, pod_type_bytes(&array.type));
    made = pod_buffer_wrap(arena, client, device, array);
    pod_remember_recent(made, slot);
    return made;
}

pod_tensor pod_buffer_unwrap(pod_arena *arena, pod_buffer **buffer)
{
    pod_buffer *own = *buffer, *keeper = own->keeper;
    pod_tensor array = own->array;
    size_t bytes = pod_type_bytes(&array.type);
    if (pod_buffer_end_shares(keeper, 1)) {
        own->keeper = NULL;
        own->backend->move(arena, array.data);
        pod_arena_release(keeper->arena);
        array.data = own->backend->download(arena, array.data, bytes);
    } else {
        array.data = pod_host_clone(arena, own->backend, array.data, bytes);
    }
    pod_buffers_release(buffer, 1);
    return array;
}

pod_status pod_buffer_create(const pod_client *client, int device, const pod_type *type,
                             const void *data, pod_buffer **out, pod_error *err)
{
    *out = NULL;
    POD_TRY(pod_require(client, "the client", err));
    POD_TRY(pod_require(type, "the buffer's type", err));
    wrapping w = {client, device, {*type, (void *)data}, .copies = true};
    POD_TRY(check_creation(&w, err));
    int slot = pod_recent_slot(&w.array);
    *out = share_recent(client, device, w.array, slot);
    if (*out)
        return POD_OK;
    POD_TRY(pod_arena_run_and_keep(NULL, wrap, &w, err));
    *out = w.made;
    pod_remember_recent(w.made, slot);
    return POD_OK;
}

void pod_buffer_release(pod_buffer *buffer)
{
    if (!buffer)
        return;
    drop_share(buffer->keeper);
    pod_arena_release(buffer->arena);
}

void pod_buffers_release(pod_buffer **buffers, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        pod_buffer_release(buffers[i]);
        buffers[i] = NULL;
    }
}

int pod_buffer_device(const pod_buffer *buffer)
{
    return buffer->device;
}

const pod_type *pod_buffer_type(const pod_buffer *buffer)
{
    return &buffer->array.type;
}

bool pod_buffer_is_deleted(const pod_buffer *buffer)
{
    return buffer && buffer->state == DELETED;
}

static pod_status claim_buffer(pod_buffer *buffer, bool donates, pod_error *err)
{
    int state = buffer->state;
    do {
        if (state == DELETED)
            return pod_fail(err, POD_EINVAL, "the buffer is deleted, since it was donated");
        if (state == BEING_DONATED || (donates && state > 0))
            return pod_fail(err, POD_EINVAL,
                            "the buffer is donated, but another argument or call is using it too");
    } while (
        !atomic_compare_exchange_weak(&buffer->state, &state, donates ? BEING_DONATED : state + 1));
    return POD_OK;
}

static void end_claim(pod_buffer *buffer)
{
    if (buffer->state == BEING_DONATED) {
        buffer->state = 0;
    } else if (buffer->state == DELETED) {
        drop_share(buffer->keeper);
        buffer->keeper = NULL;
    } else {
        buffer->state--;
    }
}

pod_status pod_buffer_read(pod_buffer *buffer, void *data, size_t bytes, pod_error *err)
{
    POD_TRY(pod_require(buffer, "the buffer", err));
    size_t own_bytes = pod_type_bytes(&buffer->array.type);
    if (bytes != own_bytes)
        return pod_fail(err, POD_EINVAL, "the buffer has %zu bytes, and not %zu", own_bytes, bytes);
    if (bytes > 0)
        POD_TRY(pod_require(data, "the room for the data", err));
    POD_TRY(claim_buffer(buffer, false, err));
    if (bytes > 0)
        buffer->backend->copy(data, buffer->array.data, bytes);
    end_claim(buffer);
    return pod_backend_check(buffer->backend, err);
}

typedef struct copying {
    const pod_client *client;
    const pod_buffer *buffer;
    int device;
    pod_buffer **out;
} copying;

/* Within a back end, the copy shares the memory. Otherwise the array passes through the host. */
static pod_status copy_buffer(pod_arena *arena, void *context, pod_error *err)
{
    const copying *c = context;
    pod_tensor array = c->buffer->array;
    if (c->buffer->backend != c->client->compute.backend) {
        array = pod_device_map(arena, c->buffer->backend, array);
        return pod_buffer_create(c->client, c->device, &array.type, array.data, c->out, err);
    }
    POD_TRY(check_creation(&(wrapping){c->client, c->device, .array = array}, err));
    *c->out = pod_buffer_share(arena, c->client, c->device, &array.type, c->buffer->keeper);
    return POD_OK;
}

pod_status pod_buffer_copy(const pod_client *client, pod_buffer *buffer, int device,
                           pod_buffer **out, pod_error *err)
{
    *out = NULL;
    POD_TRY(claim_buffer(buffer, false, err));
    pod_status status = pod_arena_run(copy_buffer, &(copying){client, buffer, device, out}, err);
    end_claim(buffer);
    return status;
}

struct pod_claims {
    pod_arena *arena;
    size_t count;
    pod_buffer *buffers[];
};

static void end_claims(void *resource)
{
    pod_claims *claims = resource;
    for (size_t i = 0; i < claims->count; i++)
        end_claim(claims->buffers[i]);
}

pod_claims *pod_claims_make(pod_arena *arena, size_t most)
{
    pod_claims *claims =
        pod_arena_resource(arena, sizeof *claims + most * sizeof(pod_buffer *), end_claims);
    claims->arena = arena;
    return claims;
}

static pod_status claim_shard(pod_claims *claims, const pod_client *client, int device,
                              pod_shard_claim claim, pod_buffer *buffer, pod_error *err)
{
    if (!buffer && !pod_client_hosts(client, device))
        return POD_OK;
    if (!buffer)
        return pod_fail(err, POD_EINVAL, "the buffer for device %d is NULL", device);
    if (buffer->topology != client->topology || buffer->backend != client->compute.backend)
        return pod_fail(err, POD_EINVAL, "the buffer belongs to another topology or back end");
    if (buffer->device != device)
        return pod_fail(err, POD_EINVAL, "the buffer is on device %d, but must be on device %d",
                        buffer->device, device);
    if (!pod_client_hosts(client, device))
        return pod_fail(err, POD_EINVAL, "another rank hosts device %d, so give NULL", device);
    if (!pod_type_equal(&buffer->array.type, claim.type))
        return pod_fail(err, POD_EINVAL, "the buffer is %s, but must be %s",
                        pod_type_format(claims->arena, &buffer->array.type),
                        pod_type_format(claims->arena, claim.type));
    POD_TRY(claim_buffer(buffer, claim.is_donated, err));
    claims->buffers[claims->count++] = buffer;
    return POD_OK;
}

pod_status pod_claim_shards(pod_claims *claims, const pod_client *client,
                            const pod_executable *executable, pod_shard_claim claim,
                            pod_buffer *const *shards, pod_error *err)
{
    POD_TRY(pod_require(shards, "the list of shards", err));
    const pod_mesh *mesh = executable->graph->mesh;
    for (int position = 0; position < mesh->device_count; position++)
        POD_TRY_AT(
            claim_shard(claims, client, mesh->device_at[position], claim, shards[position], err),
            err, "%s %d, position %d", claim.kind, claim.index, position);
    return POD_OK;
}

void pod_claims_delete_donated(pod_claims *claims)
{
    for (size_t i = 0; i < claims->count; i++)
        if (claims->buffers[i]->state == BEING_DONATED)
            claims->buffers[i]->state = DELETED;
}
