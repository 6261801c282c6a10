#include "runtime/client.h"

#include "base/options.h"
#include "base/workers.h"
#include "compiler/executable.h"
#include "runtime/fingerprint.h"

typedef struct creation {
    const pod_topology *topology;
    const pod_client_options *options;
    pod_ranks ranks;
    pod_client *made;
} creation;

static pod_status create(pod_arena *arena, void *context, pod_error *err)
{
    creation *c = context;
    POD_TRY(pod_require(c->topology, "the topology", err));
    int threads = c->options->threads;
    if (threads < 0 || threads > POD_MOST_THREADS)
        return pod_fail(err, POD_EINVAL, "a client may have up to %d threads, and not %d",
                        POD_MOST_THREADS, threads);
    pod_compute compute = {
        .threads = threads ? threads : (int)pod_max(1, pod_usable_cpus() / c->ranks.host_count)};
    pod_compute_choice choice = {
        .backend = c->options->backend, .kernel = c->options->kernel, .sums = c->options->sums};
    POD_TRY(pod_compute_choose(arena, &choice, &compute, err));
    POD_TRY(pod_compute_start(&compute, c->ranks.host_rank, c->ranks.host_count, err));
    pod_arena_hold(arena, c->topology->arena);
    c->made = POD_NEW(arena, pod_client, 1);
    *c->made = (pod_client){arena, c->topology, c->ranks, compute};
    return POD_OK;
}

pod_status pod_client_create(const pod_topology *topology, const pod_client_options *options,
                             pod_client **out, pod_error *err)
{
    pod_client_options own;
    *out = NULL;
    pod_status own_status = pod_copy_options(&own, sizeof own, options, err);
    creation c = {topology, &own, pod_ranks_alone(), NULL};
    if (own.mpi_comm)
        POD_TRY(pod_ranks_join(own.mpi_comm, &c.ranks, err));
    if (own_status == POD_OK)
        own_status = pod_arena_run_and_keep(NULL, create, &c, err);
    uint64_t fingerprint = topology && own.mpi_comm ? pod_topology_fingerprint(topology) : 0;
    pod_status status = pod_ranks_agree_on(&c.ranks, own_status, fingerprint, "topologies", err);
    if (status == POD_OK)
        *out = c.made;
    else if (own_status == POD_OK)
        pod_client_release(c.made);
    else
        pod_ranks_free(&c.ranks);
    return status;
}

void pod_client_release(pod_client *client)
{
    if (!client)
        return;
    pod_ranks_free(&client->ranks);
    pod_arena_release(client->arena);
}

int pod_client_rank_of(const pod_client *client, int device)
{
    return pod_rank_of_device(&client->ranks, client->topology->network, device);
}

bool pod_client_hosts(const pod_client *client, int device)
{
    return device >= 0 && device < client->topology->network->device_count &&
           pod_client_rank_of(client, device) == client->ranks.rank;
}

int pod_client_link_count(const pod_client *client)
{
    return client->topology->network->link_count;
}

pod_status pod_client_check(const pod_client *client, const pod_executable *executable,
                            pod_error *err)
{
    if (executable->topology != client->topology)
        return pod_fail(err, POD_EINVAL,
                        "the executable was compiled for another topology than the client's");
    return POD_OK;
}
