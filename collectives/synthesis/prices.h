/* Prices that steer traffic away from the busiest links. A link's price grows exponentially with
 * its load, so a run of cheapest choices keeps the highest load low: the method of multiplicative
 * weights. Loads are in picoseconds, as if each chunk were one byte. */
#ifndef POD_COLLECTIVES_SYNTHESIS_PRICES_H
#define POD_COLLECTIVES_SYNTHESIS_PRICES_H

#include "ici/network.h"

typedef struct pod_prices {
    const pod_network *network;
    double *load_ps, *price; /* by link; the price is that of one more chunk */
    double top_ps;           /* the load at which the exponential is 1 */
    double growth_per_ps;
} pod_prices;

pod_prices pod_prices_make(pod_arena *arena, const pod_network *network);

double pod_highest_load_ps(const pod_prices *prices);

/* Sets all prices anew. Each `e_fold_ps` of load makes a link e times as dear. Gives what the
 * present loads would cost at these prices. */
double pod_prices_rebase(pod_prices *prices, double e_fold_ps);

/* Whether to do so before a pass makes the next of its `count` choices. */
bool pod_is_time_to_rebase(int pass, int done, int count);

/* Choices for neighbouring chips would load the same links, so a pass takes them far apart. With
 * this stride it comes to each of `count` once. */
int pod_scattering_stride(int count);

/* The link's price once it has so many more chunks.
 *
 * The exponential is a plain power, so that no library's rounding can change a schedule. Its ends
 * are cut off where sums of prices would overflow or vanish. */
static inline double pod_price_after(const pod_prices *prices, int link, double chunks)
{
    enum { SQUARINGS = 6 };
    double chunk_ps = prices->network->links[link].ps_per_byte;
    double load_ps = prices->load_ps[link] + chunks * chunk_ps;
    double base =
        1 + (load_ps + chunk_ps - prices->top_ps) * prices->growth_per_ps / (1 << SQUARINGS);
    base = base < 0.1 ? 0.1 : base > 100 ? 100 : base;
    for (int i = 0; i < SQUARINGS; i++)
        base *= base;
    return chunk_ps * base;
}

static inline void pod_prices_charge(pod_prices *prices, int link, double chunks)
{
    prices->price[link] = pod_price_after(prices, link, chunks);
    prices->load_ps[link] += chunks * prices->network->links[link].ps_per_byte;
}

#endif
