#include "runtime/drivers/ranks/channel.h"

#include "base/units.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

/* As in runtime/transport.c, the end of each piece keeps a waiting rank from napping. */
enum { PIECE_BYTES = 256 * 1024 };

static size_t bell_bytes(const pod_ranks *ranks)
{
    return (size_t)ranks->count * sizeof(sem_t);
}

/* Gives NULL if it cannot. */
static sem_t *map_bells(const pod_ranks *ranks, const char *name, int flags)
{
    int file = shm_open(name, O_RDWR | flags, 0600);
    if (file < 0)
        return NULL;
    void *bells = posix_fallocate(file, 0, (off_t)bell_bytes(ranks)) == 0
                      ? mmap(NULL, bell_bytes(ranks), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
                      : MAP_FAILED;
    close(file);
    return bells == MAP_FAILED ? NULL : bells;
}

/* A rank that is left without bells polls for its commands. */
static sem_t *share_bells(const pod_ranks *ranks)
{
    bool is_root = ranks->rank == POD_ROOT_RANK;
    char name[64] = "";
    sem_t *bells = NULL;
    if (is_root) {
        snprintf(name, sizeof name, "/podsim-%d-%.6f", (int)getpid(), pod_wall_clock_s());
        bells = map_bells(ranks, name, O_CREAT | O_EXCL);
        for (int rank = 0; bells && rank < ranks->count; rank++)
            sem_init(&bells[rank], true, 0);
    }
    bool root_has_bells = pod_ranks_max(ranks, bells != NULL) > 0;
    pod_ranks_share(ranks, name, sizeof name);
    if (!is_root && root_has_bells && ranks->first_on_host == POD_ROOT_RANK)
        bells = map_bells(ranks, name, 0);
    pod_ranks_max(ranks, 0); /* Once all have mapped it, the name can go. */
    if (is_root)
        shm_unlink(name);
    return bells;
}

pod_rank_channel pod_channel_open(const pod_ranks *ranks)
{
    pod_rank_channel channel = {.ranks = *ranks};
    channel.ranks.communicator = ranks->mpi->duplicate(&ranks->communicator);
    channel.bells = share_bells(&channel.ranks);
    return channel;
}

void pod_channel_close(const pod_rank_channel *channel)
{
    if (channel->bells)
        munmap(channel->bells, bell_bytes(&channel->ranks));
    pod_ranks_free(&channel->ranks);
}

void pod_ring_bell(const pod_rank_channel *channel, int rank)
{
    if (channel->bells)
        sem_post(&channel->bells[rank]);
}

void pod_await_bell(const pod_rank_channel *channel)
{
    while (channel->bells && sem_wait(&channel->bells[channel->ranks.rank]) != 0 && errno == EINTR)
        continue;
}

static int piece_bytes(size_t left_bytes)
{
    return left_bytes < PIECE_BYTES ? (int)left_bytes : PIECE_BYTES;
}

void pod_send(const pod_rank_channel *channel, int rank, const void *data, size_t bytes)
{
    const pod_ranks *ranks = &channel->ranks;
    pod_mpi_envelope to = {pod_mpi_rank(ranks, rank), channel->tag};
    for (size_t at = 0; at < bytes; at += PIECE_BYTES) {
        pod_mpi_handle request;
        ranks->mpi->send(ranks->communicator, to, (const char *)data + at, piece_bytes(bytes - at),
                         &request, 0);
        pod_ranks_wait(ranks, &request);
    }
}

void pod_receive(const pod_rank_channel *channel, int rank, void *room, size_t bytes)
{
    /* Bytes are dropped when memory has run out, so this room must be there already. */
    static char dropped[PIECE_BYTES];
    const pod_ranks *ranks = &channel->ranks;
    pod_mpi_envelope from = {pod_mpi_rank(ranks, rank), channel->tag};
    for (size_t at = 0; at < bytes; at += PIECE_BYTES) {
        pod_mpi_handle request;
        ranks->mpi->receive(ranks->communicator, from, room ? (char *)room + at : dropped,
                            piece_bytes(bytes - at), &request, 0);
        pod_ranks_wait(ranks, &request);
    }
}

void pod_send_result(const pod_rank_channel *channel, int rank, pod_status status, const void *data,
                     size_t bytes, const pod_error *err)
{
    pod_send(channel, rank, &status, sizeof status);
    if (status == POD_OK)
        pod_send(channel, rank, data, bytes);
    else
        pod_send(channel, rank, err, sizeof *err);
}

pod_status pod_receive_result(const pod_rank_channel *channel, int rank, void *room, size_t bytes,
                              pod_error *err)
{
    pod_status status = POD_OK;
    pod_receive(channel, rank, &status, sizeof status);
    if (status == POD_OK)
        pod_receive(channel, rank, room, bytes);
    else
        pod_receive(channel, rank, err, sizeof *err);
    return status;
}

typedef struct passage {
    const pod_rank_channel *channel;
    int peer;
    const pod_buffer *sent;
    const pod_client *client;
    int device;
    const pod_type *type;
    pod_buffer *received;
    bool has_passed;
} passage;

static pod_status send_buffer(pod_arena *arena, void *context, pod_error *err)
{
    const passage *p = context;
    if (pod_buffer_is_deleted(p->sent))
        return pod_fail(err, POD_EINVAL, "the buffer is deleted, since it was donated");
    pod_tensor array = pod_device_map(arena, p->sent->backend, p->sent->array);
    pod_send_result(p->channel, p->peer, POD_OK, array.data, pod_type_bytes(&array.type), err);
    return POD_OK;
}

void pod_send_buffer(const pod_rank_channel *channel, int rank, const pod_buffer *buffer)
{
    pod_error err;
    pod_status status = pod_arena_run(send_buffer, &(passage){channel, rank, .sent = buffer}, &err);
    if (status != POD_OK)
        pod_send_result(channel, rank, status, NULL, 0, &err);
}

static pod_status receive_buffer(pod_arena *arena, void *context, pod_error *err)
{
    passage *p = context;
    size_t bytes = pod_type_bytes(p->type);
    void *data = pod_bulk_alloc(arena, bytes);
    p->has_passed = true;
    POD_TRY(pod_receive_result(p->channel, p->peer, data, bytes, err));
    p->received = pod_buffer_upload(arena, p->client, p->device, (pod_tensor){*p->type, data});
    return POD_OK;
}

pod_status pod_receive_buffer(const pod_rank_channel *channel, int rank, const pod_client *client,
                              int device, const pod_type *type, pod_buffer **out, pod_error *err)
{
    passage p = {channel, rank, .client = client, .device = device, .type = type};
    pod_status status = pod_arena_run(receive_buffer, &p, err);
    if (!p.has_passed)
        pod_receive_result(channel, rank, NULL, pod_type_bytes(type), &(pod_error){0});
    *out = p.received;
    return status;
}
