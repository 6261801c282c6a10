#include "collectives/synthesis/prices.h"

#include "base/units.h"

enum { REBASES_PER_PASS = 32 };

pod_prices pod_prices_make(pod_arena *arena, const pod_network *network)
{
    return (pod_prices){.network = network,
                        .load_ps = POD_NEW(arena, double, network->link_count),
                        .price = POD_NEW(arena, double, network->link_count)};
}

double pod_highest_load_ps(const pod_prices *prices)
{
    double highest_ps = 0;
    for (int link = 0; link < prices->network->link_count; link++)
        highest_ps = prices->load_ps[link] > highest_ps ? prices->load_ps[link] : highest_ps;
    return highest_ps;
}

double pod_prices_rebase(pod_prices *prices, double e_fold_ps)
{
    const pod_network *network = prices->network;
    prices->top_ps = pod_highest_load_ps(prices);
    prices->growth_per_ps = e_fold_ps > 0 ? 1 / e_fold_ps : 0;
    double cost = 0;
    for (int link = 0; link < network->link_count; link++) {
        if (network->links[link].ps_per_byte == 0)
            continue;
        pod_prices_charge(prices, link, 0);
        cost += prices->price[link] * prices->load_ps[link] / network->links[link].ps_per_byte;
    }
    return cost;
}

/* At the very start the loads double quickly. */
bool pod_is_time_to_rebase(int pass, int done, int count)
{
    int interval = (int)pod_ceil_div(count, REBASES_PER_PASS);
    return done % interval == 0 || (pass == 0 && done < interval && (done & (done - 1)) == 0);
}

int pod_scattering_stride(int count)
{
    const double golden_section = 0.618;
    int stride = (int)(golden_section * count) + 1;
    while (pod_gcd(stride, count) != 1)
        stride++;
    return stride;
}
