#include "chip/cost/systolic.h"

#include "base/units.h"

#include <math.h>

double pod_systolic_beats(pod_systolic_array array, pod_systolic_work work)
{
    if (work.tiles == 0 || work.rows == 0)
        return 0;
    /* Each cell holds a second weight, so a tile loads while the one before it is in use. */
    double load = (double)pod_ceil_div(array.weight_rows, array.weight_rows_per_beat);
    double tile_to_tile = fmax((double)work.rows, load), fill_and_drain = 2.0 * (array.side - 1);
    return load + (work.tiles - 1) * tile_to_tile + (double)work.rows + fill_and_drain;
}

static pod_systolic_work split_rows(pod_systolic_array array, int64_t arrays,
                                    pod_systolic_work work, int64_t ways)
{
    return (pod_systolic_work){
        .tiles = ceil(work.tiles * (double)ways / (double)arrays),
        .rows = pod_round_up(pod_ceil_div(work.rows, ways), array.sublanes),
    };
}

pod_systolic_work pod_systolic_share(pod_systolic_array array, int64_t count,
                                     pod_systolic_work work)
{
    pod_systolic_work best = split_rows(array, count, work, 1);
    for (int64_t ways = 2; ways < 2 * count; ways *= 2) {
        pod_systolic_work share = split_rows(array, count, work, pod_min(ways, count));
        if (pod_systolic_beats(array, share) < pod_systolic_beats(array, best))
            best = share;
    }
    return best;
}
