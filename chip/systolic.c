#include "chip/systolic.h"

#include "base/units.h"
#include "chip/memory.h"

#include <math.h>

double pod_systolic_beats(int side, pod_systolic_work work)
{
    if (work.tiles == 0 || work.rows == 0)
        return 0;
    /* Each cell holds a second weight, so a tile loads while the one before it is in use. */
    double first_load = side, tile_to_tile = (double)pod_max(work.rows, side);
    double fill_and_drain = 2.0 * (side - 1);
    return first_load + (work.tiles - 1) * tile_to_tile + (double)work.rows + fill_and_drain;
}

static pod_systolic_work split_rows(int64_t arrays, pod_systolic_work work, int64_t ways)
{
    return (pod_systolic_work){
        .tiles = ceil(work.tiles * (double)ways / (double)arrays),
        .rows = pod_round_up(pod_ceil_div(work.rows, ways), POD_SUBLANES),
    };
}

pod_systolic_work pod_systolic_share(int side, int64_t arrays, pod_systolic_work work)
{
    pod_systolic_work best = split_rows(arrays, work, 1);
    for (int64_t ways = 2; ways < 2 * arrays; ways *= 2) {
        pod_systolic_work share = split_rows(arrays, work, pod_min(ways, arrays));
        if (pod_systolic_beats(side, share) < pod_systolic_beats(side, best))
            best = share;
    }
    return best;
}
