#include "launcher/values/machines.h"

#include "ici/graph.h"
#include "runtime/rank_mapping.h"

/* `number_of` counts the machines from 0, by MPI's rank. */
static int machine_of_chip(const pod_invocation *inv, const int *number_of, int chip)
{
    const pod_ranks *ranks = &inv->host->ranks;
    int device = chip * inv->topology->hardware.chip.devices;
    return number_of[ranks->mpi_rank_of[pod_rank_of_device(ranks, inv->topology->network, device)]];
}

static void describe(pod_invocation *inv, const int *number_of, int machine_count)
{
    if (!inv->report)
        return;
    const pod_network *network = inv->topology->network;
    json_object *machines = pod_json_put_object(inv->report, "machines");
    pod_json_put_integer(machines, "count", machine_count);
    json_object *of_chip = pod_json_put_array(machines, "of_chip");
    pod_ici_graph graph = pod_ici_graph_of(inv->arena, network);
    int links = 0, links_between = 0;
    for (int chip = 0; chip < network->chip_count; chip++) {
        int own = machine_of_chip(inv, number_of, chip);
        pod_json_put_integer(of_chip, NULL, own);
        for (int i = graph.first_out[chip]; i < graph.first_out[chip + 1]; i++) {
            int next = graph.target[graph.out_links[i]];
            bool counts = chip < next && next < network->chip_count;
            links += counts;
            links_between += counts && machine_of_chip(inv, number_of, next) != own;
        }
    }
    pod_json_put_integer(machines, "links_between", links_between);
    if (links > 0)
        pod_note(inv, "the ranks are on %d machines; %d of the pod's %d links go between them",
                 machine_count, links_between, links);
    else
        pod_note(inv, "the ranks are on %d machines", machine_count);
}

void pod_assign_ranks(pod_invocation *inv)
{
    const pod_ranks *ranks = &inv->host->ranks;
    if (ranks->host_count == ranks->count)
        return;
    int64_t *machine_of = POD_NEW(inv->arena, int64_t, ranks->count);
    machine_of[ranks->rank] = ranks->first_on_host;
    pod_ranks_sum(ranks, machine_of, ranks->count);

    pod_host *renumbered = pod_arena_copy(inv->arena, inv->host, 1, sizeof *renumbered);
    renumbered->ranks.mpi_rank_of =
        pod_map_ranks(inv->arena, inv->topology->network, machine_of, ranks->count);
    for (int block = 0; block < ranks->count; block++)
        if (renumbered->ranks.mpi_rank_of[block] == ranks->rank)
            renumbered->ranks.rank = block;
    inv->host = renumbered;

    int *number_of = POD_NEW(inv->arena, int, ranks->count), machine_count = 0;
    for (int rank = 0; rank < ranks->count; rank++)
        number_of[rank] = machine_of[rank] == rank ? machine_count++ : number_of[machine_of[rank]];
    describe(inv, number_of, machine_count);
}
