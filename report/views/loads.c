#include "report/views/loads.h"

#include "ici/fabric.h"

#include <math.h>
#include <stdlib.h>

typedef struct ranked_chip {
    const pod_loads *loads;
    int chip, cohort;
    double busiest_ps;
    bool is_busiest, has_fault, is_copy;
} ranked_chip;

double pod_link_speed(const pod_loads *loads, int link)
{
    double healthy_ps = loads->healthy->links[link].ps_per_byte;
    double actual_ps = loads->network->links[link].ps_per_byte;
    if (actual_ps == healthy_ps)
        return 1;
    return actual_ps > 0 ? healthy_ps / actual_ps : 0;
}

int pod_chip_link_count(const pod_loads *loads, int chip)
{
    const pod_network *network = loads->network;
    if (!pod_is_graph(network))
        return network->port_count;
    const int *first = &network->healthy->working.first[chip % network->torus.chip_count];
    return network->port_count + first[1] - first[0];
}

int pod_chip_link(const pod_loads *loads, int chip, int index)
{
    const pod_network *network = loads->network;
    if (index < network->port_count)
        return pod_link_id(network, chip, index);
    const pod_adjacency *graph = &network->healthy->working;
    int per_slice = network->torus.chip_count;
    return pod_first_link_of_slice(network, chip / per_slice) +
           graph->arcs[graph->first[chip % per_slice] + index - network->port_count].id;
}

static ranked_chip rank_chip(const pod_loads *loads, int chip)
{
    const pod_network *network = loads->network;
    ranked_chip ranked = {loads, chip, .has_fault = network->chip_speed[chip] != 1};
    for (int i = 0; i < pod_chip_link_count(loads, chip); i++) {
        int link = pod_chip_link(loads, chip, i);
        ranked.busiest_ps = fmax(ranked.busiest_ps, pod_link_busy_ps(loads, link));
        ranked.has_fault |= pod_link_speed(loads, link) != 1;
    }
    return ranked;
}

static int compare_chips(const ranked_chip *left, const ranked_chip *right)
{
    const pod_loads *loads = left->loads;
    int count = pod_chip_link_count(loads, left->chip);
    if (count != pod_chip_link_count(loads, right->chip))
        return pod_chip_link_count(loads, right->chip) - count;
    for (int i = 0; i < count; i++) {
        int64_t ours = loads->bytes[pod_chip_link(loads, left->chip, i)];
        int64_t theirs = loads->bytes[pod_chip_link(loads, right->chip, i)];
        if (ours != theirs)
            return ours < theirs ? 1 : -1;
    }
    return left->cohort - right->cohort;
}

/* Chips are alike only if their clocks are, and the straggler is as telling as a fault. */
static void add_clocks(const pod_profile *profile, ranked_chip *ranked)
{
    const pod_device_times *d = &profile->devices;
    const pod_mesh *mesh = profile->executable->graph->mesh;
    for (int at = mesh->device_count - 1; at >= 0; at--) {
        ranked_chip *r = &ranked[pod_device_chip(ranked->loads->network, mesh->device_at[at])];
        r->cohort = d->cohorts.of_position[at];
        r->has_fault |= at == d->cohorts.first_position[d->straggler];
    }
}

static int more_telling_first(const void *a, const void *b)
{
    const ranked_chip *left = a, *right = b;
    if (left->is_busiest != right->is_busiest)
        return right->is_busiest - left->is_busiest;
    if (left->is_copy != right->is_copy)
        return left->is_copy - right->is_copy;
    if (left->has_fault != right->has_fault)
        return right->has_fault - left->has_fault;
    if (left->busiest_ps != right->busiest_ps)
        return left->busiest_ps < right->busiest_ps ? 1 : -1;
    int order = compare_chips(left, right);
    return order ? order : left->chip - right->chip;
}

pod_loads pod_find_loads(pod_arena *arena, const pod_network *network, const pod_profile *profile)
{
    int count = network->chip_count;
    pod_loads loads = {.network = network,
                       .healthy = pod_without_faults(arena, network),
                       .bytes = profile ? pod_simulated_link_bytes(arena, profile)
                                        : POD_NEW(arena, int64_t, network->link_count),
                       .chips = POD_NEW(arena, int, count)};
    ranked_chip *ranked = POD_NEW(arena, ranked_chip, count), *busiest = ranked;
    for (int chip = 0; chip < count; chip++)
        ranked[chip] = rank_chip(&loads, chip);
    if (profile && profile->devices.tasks)
        add_clocks(profile, ranked);
    /* Once to bring alike chips together, and again to send the copies to the back. */
    qsort(ranked, count, sizeof *ranked, more_telling_first);
    for (ranked_chip *r = ranked + 1; r < ranked + count; r++) {
        r->is_copy = !r->has_fault && !r[-1].has_fault && compare_chips(r - 1, r) == 0;
        busiest = r->busiest_ps > busiest->busiest_ps ? r : busiest;
    }
    busiest->is_busiest = true;
    qsort(ranked, count, sizeof *ranked, more_telling_first);
    for (int i = 0; i < count; i++) {
        loads.chips[i] = ranked[i].chip;
        loads.kind_count += !ranked[i].is_copy;
    }
    return loads;
}
