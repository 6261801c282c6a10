/* The timing of weight-stationary systolic arrays, in beats. In one beat an array takes in a row
 * of activations and some rows of its next weights. */
#ifndef POD_CHIP_COST_SYSTOLIC_H
#define POD_CHIP_COST_SYSTOLIC_H

#include <stdint.h>

typedef struct pod_systolic_array {
    int side;
    int weight_rows_per_beat;
    int sublanes;    /* activations enter in whole registers of this many rows */
    int weight_rows; /* that a tile loads; fewer than `side` if the whole matmul is shallower */
} pod_systolic_array;

/* Work for the arrays: `rows` of activations stream through each of `tiles` tiles of weights.
 * Counts are doubles, since those of the largest dots pass 2^63. */
typedef struct pod_systolic_work {
    double tiles;
    int64_t rows;
} pod_systolic_work;

/* The beats that one array takes, from loading its first weight to giving its last sum. */
double pod_systolic_beats(pod_systolic_array array, pod_systolic_work work);

/* The work of the busiest of `count` arrays, with its rows padded. Where tiles are few, several
 * arrays load the same one and split its rows. */
pod_systolic_work pod_systolic_share(pod_systolic_array array, int64_t count,
                                     pod_systolic_work work);

#endif
