/* A rank that leaves its job early sends an abort message to every other, and joins the ranks' next
 * agreement with its status. The others reach that agreement too: a wait for a transfer ends when
 * the message comes, and every other wait begins with an agreement. Then all ranks receive and drop
 * what is still under way, so that the next epoch finds the communicator empty. */
#include "runtime/transport.h"

#include "base/units.h"

enum { DATA_TAG, ABORT_TAG };

/* Messages travel in pieces. That keeps MPI's counts within an int, and the end of each piece tells
 * a waiting rank that bytes are moving. */
enum { PIECE_BYTES = 256 * 1024, PIECES_IN_FLIGHT = 8 };
/* A long piece takes several handshakes, and a napping rank would be late for each. So a long
 * stream opens with a piece that needs none, whose arrival ends the naps. */
enum { OPENING_BYTES = 1024, LEAST_LONG_BYTES = 64 * 1024 };

/* The transfers to one peer, or from it, which MPI matches in order. */
typedef struct stream {
    POD_LIST(const pod_transfer *) transfers;
    int mpi_peer, next;
    int64_t started_bytes; /* of the next */
} stream;

static void send_aborts(pod_epoch *epoch)
{
    const pod_ranks *ranks = epoch->ranks;
    for (int rank = 0; rank < ranks->count; rank++) {
        if (rank == ranks->rank)
            continue;
        pod_mpi_handle request;
        pod_mpi_envelope to = {pod_mpi_rank(ranks, rank), ABORT_TAG};
        ranks->mpi->send(ranks->communicator, to, NULL, 0, &request, 0);
        ranks->mpi->forget(&request);
        epoch->sent_less_received++;
    }
}

/* Gives false if no message has come. The room is on the stack, since memory may have run out. */
static bool drop_message(const pod_ranks *ranks)
{
    char piece[PIECE_BYTES];
    pod_mpi_envelope from = {POD_MPI_ANY, POD_MPI_ANY};
    if (!ranks->mpi->probe(ranks->communicator, &from))
        return false;
    pod_mpi_handle request;
    ranks->mpi->receive(ranks->communicator, from, piece, sizeof piece, &request, 0);
    ranks->mpi->wait(&request, 0);
    return true;
}

static void drain(pod_epoch *epoch)
{
    for (int64_t under_way = epoch->ranks->count > 1; under_way > 0;) {
        while (drop_message(epoch->ranks))
            epoch->sent_less_received--;
        under_way = epoch->sent_less_received;
        pod_ranks_sum(epoch->ranks, &under_way, 1);
    }
}

static void agree(pod_epoch *epoch, pod_status own)
{
    epoch->status = pod_ranks_agree(epoch->ranks, own, epoch->err);
    if (epoch->status != POD_OK)
        drain(epoch);
}

void pod_epoch_meet_on(pod_epoch *epoch, uint64_t fingerprint, const char *what)
{
    epoch->status = pod_ranks_agree_on(epoch->ranks, POD_OK, fingerprint, what, epoch->err);
    if (epoch->status != POD_OK) {
        drain(epoch);
        pod_arena_cancel(epoch->arena);
    }
}

void pod_epoch_meet(pod_epoch *epoch)
{
    pod_epoch_meet_on(epoch, 0, "calls");
}

void pod_epoch_sum(pod_epoch *epoch, int64_t *numbers, int count)
{
    pod_epoch_meet(epoch);
    pod_ranks_sum(epoch->ranks, numbers, count);
}

void pod_epoch_fail(pod_epoch *epoch, pod_status status, const pod_error *cause)
{
    epoch->failure = status;
    *epoch->err = *cause;
    pod_arena_cancel(epoch->arena);
}

typedef struct epoch_call {
    pod_epoch epoch;
    pod_epoch_job *job;
    void *context;
    bool has_returned;
} epoch_call;

static pod_status call_job(pod_arena *arena, void *context, pod_error *err)
{
    epoch_call *call = context;
    call->epoch.arena = arena;
    pod_status status = call->job(&call->epoch, call->context, err);
    call->has_returned = true;
    return status;
}

pod_status pod_run_epoch(const pod_ranks *ranks, pod_monitor *monitor, pod_epoch_job *job,
                         void *context, pod_error *err)
{
    epoch_call call = {{.ranks = ranks, .err = err}, job, context, false};
    pod_error own;
    pod_status status = pod_arena_run_monitored(monitor, call_job, &call, &own);
    if (call.epoch.status != POD_OK)
        return call.epoch.status;
    if (call.epoch.failure != POD_OK)
        status = call.epoch.failure;
    else if (status != POD_OK)
        *err = own;
    if (!call.has_returned)
        send_aborts(&call.epoch);
    agree(&call.epoch, status);
    return call.epoch.status;
}

/* Leaves the request null when the stream has ended. */
static void start_piece(pod_epoch *epoch, stream *s, pod_mpi_handle *requests, int index)
{
    const pod_ranks *ranks = epoch->ranks;
    ranks->mpi->make_null(requests, index);
    if (s->next == s->transfers.count)
        return;
    const pod_transfer *transfer = s->transfers.items[s->next];
    char *piece = (char *)transfer->data + s->started_bytes;
    bool opens = s->next == 0 && s->started_bytes == 0 && transfer->bytes >= LEAST_LONG_BYTES;
    int bytes =
        (int)pod_min(opens ? OPENING_BYTES : PIECE_BYTES, transfer->bytes - s->started_bytes);
    pod_mpi_envelope envelope = {s->mpi_peer, DATA_TAG};
    if (transfer->is_send)
        ranks->mpi->send(ranks->communicator, envelope, piece, bytes, requests, index);
    else
        ranks->mpi->receive(ranks->communicator, envelope, piece, bytes, requests, index);
    epoch->sent_less_received += transfer->is_send ? 1 : -1;
    s->started_bytes += bytes;
    if (s->started_bytes == transfer->bytes) {
        s->started_bytes = 0;
        s->next++;
    }
}

static bool another_rank_has_left(const pod_epoch *epoch)
{
    const pod_ranks *ranks = epoch->ranks;
    return ranks->mpi->probe(ranks->communicator, &(pod_mpi_envelope){POD_MPI_ANY, ABORT_TAG});
}

/* A send cannot be taken back, so its memory must stay until its peer has dropped it. */
static _Noreturn void abandon(pod_epoch *epoch, stream *const *owners, pod_mpi_handle *requests,
                              int count)
{
    const pod_mpi *mpi = epoch->ranks->mpi;
    for (int i = 0; i < count; i++)
        if (owners[i]->transfers.count > 0 && !owners[i]->transfers.items[0]->is_send)
            epoch->sent_less_received += mpi->cancel(requests, i);
    agree(epoch, POD_OK);
    for (int i = 0; i < count; i++)
        mpi->wait(requests, i);
    pod_arena_cancel(epoch->arena);
}

/* Keeps a request of each entry's stream under way, until all streams have ended. */
static void run_streams(pod_epoch *epoch, pod_arena *scratch, stream *const *owners, int count)
{
    pod_mpi_handle *requests = POD_NEW(scratch, pod_mpi_handle, count);
    int *ended = POD_NEW(scratch, int, count), ended_count = count;
    for (int i = 0; i < count; i++)
        ended[i] = i;
    for (double idle_since_s = 0; ended_count >= 0;) {
        for (int i = 0; i < ended_count; i++)
            start_piece(epoch, owners[ended[i]], requests, ended[i]);
        if (ended_count > 0)
            idle_since_s = pod_wall_clock_s();
        else if (another_rank_has_left(epoch))
            abandon(epoch, owners, requests, count);
        else
            pod_rest_in_round(epoch->ranks, &idle_since_s);
        ended_count = epoch->ranks->mpi->test_some(requests, count, ended);
    }
}

void pod_transfer_all(pod_epoch *epoch, const pod_transfer *transfers, int count)
{
    if (count == 0)
        return;
    pod_arena *scratch = pod_arena_child(epoch->arena);
    stream **stream_of = POD_NEW(scratch, stream *, 2 * (size_t)epoch->ranks->count);
    POD_LIST(stream *) owners = {0}; /* by request */
    for (const pod_transfer *transfer = transfers; transfer < transfers + count; transfer++) {
        stream **own = &stream_of[2 * transfer->peer + transfer->is_send];
        if (!*own) {
            *own = POD_NEW(scratch, stream, 1);
            (*own)->mpi_peer = pod_mpi_rank(epoch->ranks, transfer->peer);
            for (int i = 0; i < PIECES_IN_FLIGHT; i++)
                POD_PUSH(scratch, &owners, *own);
        }
        if (transfer->bytes > 0)
            POD_PUSH(scratch, &(*own)->transfers, transfer);
    }
    if (owners.count > 0)
        run_streams(epoch, scratch, owners.items, owners.count);
    pod_arena_destroy(scratch);
}

pod_status pod_refuse_epoch(const pod_ranks *ranks, pod_status status, pod_error *err)
{
    pod_epoch epoch = {.ranks = ranks, .err = err};
    agree(&epoch, status);
    return epoch.status;
}
