#include "runtime/ranks.h"

#include "base/units.h"
#include "base/workers.h"

#include <math.h>
#include <sched.h>
#include <time.h>

pod_ranks pod_ranks_alone(void)
{
    return (pod_ranks){.count = 1, .host_count = 1};
}

/* Each rank may be bound to a few CPUs, and a container may have fewer than its machine. */
static int count_cpus_of_host(const pod_ranks *ranks, pod_mpi_handle host)
{
    int64_t users[POD_MOST_THREADS];
    pod_mpi_handle request;
    pod_mark_usable_cpus(users);
    ranks->mpi->reduce(host, POD_MPI_SUM_INT64, users, POD_COUNT(users), &request);
    pod_ranks_wait(ranks, &request);
    int count = 0;
    for (int cpu = 0; cpu < POD_COUNT(users); cpu++)
        count += users[cpu] > 0;
    return count;
}

pod_ranks pod_ranks_of(const pod_mpi *mpi, const void *mpi_comm)
{
    pod_ranks ranks = {.mpi = mpi, .communicator = mpi->duplicate(mpi_comm)};
    ranks.rank = ranks.first_on_host = mpi->rank(ranks.communicator);
    ranks.count = mpi->size(ranks.communicator);
    pod_mpi_handle host = mpi->split_by_host(ranks.communicator), request;
    ranks.host_rank = mpi->rank(host);
    ranks.host_count = mpi->size(host);
    ranks.has_cpu_each = ranks.host_count <= count_cpus_of_host(&ranks, host);
    mpi->broadcast(host, 0, &ranks.first_on_host, sizeof ranks.first_on_host, &request);
    pod_ranks_wait(&ranks, &request);
    mpi->free(host);
    return ranks;
}

pod_status pod_ranks_join(const void *mpi_comm, pod_ranks *out, pod_error *err)
{
    const pod_mpi *mpi;
    POD_TRY_AT(pod_mpi_find(&mpi, err), err, "a communicator is given");
    if (!mpi->is_running())
        return pod_fail(err, POD_EINVAL, "a communicator is given, but MPI is not running");
    const char *objection = mpi->objection(mpi_comm);
    if (objection)
        return pod_fail(err, POD_EINVAL, "%s", objection);
    *out = pod_ranks_of(mpi, mpi_comm);
    return POD_OK;
}

void pod_ranks_free(const pod_ranks *ranks)
{
    if (ranks->mpi && ranks->mpi->is_running())
        ranks->mpi->free(ranks->communicator);
}

int pod_mpi_rank(const pod_ranks *ranks, int rank)
{
    return ranks->mpi_rank_of ? ranks->mpi_rank_of[rank] : rank;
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

/* How long a rank polls before it naps. */
#define POLLING_S 500e-6
#define LONG_POLLING_S 5e-3

static void rest(const pod_ranks *ranks, double polling_s, double *idle_since_s)
{
    const double longest_nap_s = 5e-3;
    double idle_s = pod_wall_clock_s() - *idle_since_s;
    if (ranks->attend && ranks->attend(ranks->attend_context))
        *idle_since_s = pod_wall_clock_s();
    else if (idle_s < polling_s)
        sched_yield();
    else
        nanosleep(&(struct timespec){.tv_nsec = (long)(1e9 * fmin(idle_s / 8, longest_nap_s))},
                  NULL);
}

void pod_rest(const pod_ranks *ranks, double *idle_since_s)
{
    rest(ranks, POLLING_S, idle_since_s);
}

void pod_rest_in_round(const pod_ranks *ranks, double *idle_since_s)
{
    rest(ranks, ranks->has_cpu_each ? LONG_POLLING_S : POLLING_S, idle_since_s);
}

void pod_ranks_wait(const pod_ranks *ranks, pod_mpi_handle *request)
{
    for (double idle_since_s = pod_wall_clock_s(); !ranks->mpi->test(request);)
        pod_rest(ranks, &idle_since_s);
}

static void reduce_everywhere(const pod_ranks *ranks, void *numbers, int count,
                              pod_mpi_reduction how)
{
    if (ranks->count == 1)
        return;
    pod_mpi_handle request;
    ranks->mpi->reduce(ranks->communicator, how, numbers, count, &request);
    pod_ranks_wait(ranks, &request);
}

static void share_from(const pod_ranks *ranks, int rank, void *data, size_t bytes)
{
    if (ranks->count == 1)
        return;
    pod_mpi_handle request;
    ranks->mpi->broadcast(ranks->communicator, pod_mpi_rank(ranks, rank), data, (int)bytes,
                          &request);
    pod_ranks_wait(ranks, &request);
}

void pod_ranks_sum(const pod_ranks *ranks, int64_t *numbers, int count)
{
    reduce_everywhere(ranks, numbers, count, POD_MPI_SUM_INT64);
}

double pod_ranks_max(const pod_ranks *ranks, double number)
{
    reduce_everywhere(ranks, &number, 1, POD_MPI_MAX_DOUBLE);
    return number;
}

void pod_ranks_share(const pod_ranks *ranks, void *root_data, size_t bytes)
{
    share_from(ranks, POD_ROOT_RANK, root_data, bytes);
}

pod_status pod_ranks_agree_on(const pod_ranks *ranks, pod_status status, uint64_t fingerprint,
                              const char *what, pod_error *err)
{
    /* The least complement is that of the greatest fingerprint, so one reduction finds both ends.
     */
    int64_t least[] = {status == POD_OK ? ranks->count : ranks->rank, (int64_t)fingerprint,
                       (int64_t)~fingerprint};
    reduce_everywhere(ranks, least, POD_COUNT(least), POD_MPI_MIN_INT64);
    int first_failed = (int)least[0];
    if (first_failed < ranks->count) {
        share_from(ranks, first_failed, &status, sizeof status);
        share_from(ranks, first_failed, err, sizeof *err);
    } else if (least[1] != ~least[2]) {
        return pod_fail(err, POD_EINVAL,
                        "the ranks have different %s; make them the same on every rank", what);
    }
    return status;
}

pod_status pod_ranks_agree(const pod_ranks *ranks, pod_status status, pod_error *err)
{
    return pod_ranks_agree_on(ranks, status, 0, "calls", err);
}
