#include "ici/transport.h"

#include "base/units.h"

#include <mpi.h>
#include <sched.h>
#include <time.h>

pod_ranks pod_ranks_alone(void)
{
    return (pod_ranks){.count = 1, .host_count = 1, .piece_bytes = POD_GIB};
}

pod_ranks pod_ranks_of_world(void)
{
    pod_ranks ranks = pod_ranks_alone();
    ranks.uses_mpi = true;
    MPI_Comm_rank(MPI_COMM_WORLD, &ranks.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks.count);
    MPI_Comm host;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_rank(host, &ranks.host_rank);
    MPI_Comm_size(host, &ranks.host_count);
    MPI_Comm_free(&host);
    return ranks;
}

int pod_rank_of_device(const pod_ranks *ranks, const pod_network *network, int device)
{
    return (int)((int64_t)pod_device_chip(network, device) * ranks->count / network->chip_count);
}

int pod_first_device_of_rank(const pod_ranks *ranks, const pod_network *network, int rank)
{
    return (int)pod_ceil_div((int64_t)rank * network->chip_count, ranks->count) *
           network->hardware->chip.devices;
}

/* MPI's own waits spin, which starves the working ranks when there are more ranks than cores.
 * This one naps for an eighth of the time it has waited, so it is late by no more than that. */
static void wait_for(MPI_Request *requests, int count)
{
    const double patience_s = 200e-6, longest_nap_s = 5e-3;
    double start_s = pod_wall_clock_s();
    for (int is_done = 0;;) {
        MPI_Testall(count, requests, &is_done, MPI_STATUSES_IGNORE);
        if (is_done)
            return;
        double waited_s = pod_wall_clock_s() - start_s;
        double nap_s = waited_s / 8 < longest_nap_s ? waited_s / 8 : longest_nap_s;
        if (waited_s < patience_s)
            sched_yield();
        else
            nanosleep(&(struct timespec){.tv_nsec = (long)(nap_s * 1e9)}, NULL);
    }
}

// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it knows of no way to wait but MPI_Wait
void pod_exchange(pod_arena *arena, const pod_ranks *ranks, const pod_transfer *transfers,
                  int count)
{
    int64_t piece_count = 0;
    for (int i = 0; i < count; i++)
        piece_count += pod_ceil_div(transfers[i].bytes, ranks->piece_bytes);
    if (piece_count == 0)
        return;
    MPI_Request *requests = pod_buffer_alloc(arena, piece_count * sizeof(MPI_Request));
    MPI_Request *next = requests;
    for (const pod_transfer *transfer = transfers; transfer < transfers + count; transfer++) {
        for (int64_t done = 0; done < transfer->bytes; done += ranks->piece_bytes) {
            char *piece = (char *)transfer->data + done;
            int bytes = (int)pod_min(ranks->piece_bytes, transfer->bytes - done);
            if (transfer->is_send)
                MPI_Isend(piece, bytes, MPI_BYTE, transfer->peer, 0, MPI_COMM_WORLD, next++);
            else
                MPI_Irecv(piece, bytes, MPI_BYTE, transfer->peer, 0, MPI_COMM_WORLD, next++);
        }
    }
    wait_for(requests, (int)piece_count);
    pod_buffer_free(requests);
}

static void reduce_everywhere(const pod_ranks *ranks, void *numbers, int count, MPI_Datatype type,
                              MPI_Op op)
{
    if (ranks->count == 1)
        return;
    MPI_Request request;
    MPI_Iallreduce(MPI_IN_PLACE, numbers, count, type, op, MPI_COMM_WORLD, &request);
    wait_for(&request, 1);
}

static void share_from(const pod_ranks *ranks, int rank, void *data, size_t bytes)
{
    if (ranks->count == 1)
        return;
    MPI_Request request;
    MPI_Ibcast(data, (int)bytes, MPI_BYTE, rank, MPI_COMM_WORLD, &request);
    wait_for(&request, 1);
}
// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

void pod_ranks_sum(const pod_ranks *ranks, int64_t *numbers, int count)
{
    reduce_everywhere(ranks, numbers, count, MPI_INT64_T, MPI_SUM);
}

double pod_ranks_max(const pod_ranks *ranks, double number)
{
    reduce_everywhere(ranks, &number, 1, MPI_DOUBLE, MPI_MAX);
    return number;
}

void pod_ranks_share(const pod_ranks *ranks, void *root_data, size_t bytes)
{
    share_from(ranks, POD_ROOT_RANK, root_data, bytes);
}

pod_status pod_ranks_agree(const pod_ranks *ranks, pod_status status, pod_error *err)
{
    int first_failed = status == POD_OK ? ranks->count : ranks->rank;
    reduce_everywhere(ranks, &first_failed, 1, MPI_INT, MPI_MIN);
    if (first_failed == ranks->count)
        return status;
    share_from(ranks, first_failed, &status, sizeof status);
    share_from(ranks, first_failed, err, sizeof *err);
    return status;
}
