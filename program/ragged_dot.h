/* The attributes and sizes of a ragged dot, which program/ops/ragged_dot.c defines. */
#ifndef POD_PROGRAM_RAGGED_DOT_H
#define POD_PROGRAM_RAGGED_DOT_H

#include "program/dot.h"

enum { POD_GROUP_SIZES = 2 }; /* the operand after the two sides */

typedef struct pod_tiles {
    int64_t rows, depth, columns;
} pod_tiles;

/* Who chooses the tiles. Only a built-in model's are tuned. */
typedef enum pod_tile_choice { POD_TUNED_TILES, POD_XLA_TILES, POD_GIVEN_TILES } pod_tile_choice;

typedef struct pod_ragged_dot {
    int batch_rank;
    bool sums_rows;  /* as for the gradient of the groups' matrices */
    bool is_fusible; /* It is no call of a kernel, so other ops may join it. */
    pod_precision precision;
    int64_t filled_rows; /* of each list, that the groups are taken to cover; 0 for all of them */
    pod_tile_choice tiling;
    pod_tiles tiles; /* if they are given */
} pod_ragged_dot;

/* The products of B and of X, and m, g, k and n. */
typedef struct pod_ragged_size {
    int64_t batch, lists, rows, groups, depth, columns;
    int64_t filled_rows; /* the part of m that takes time */
} pod_ragged_size;

struct pod_op;
pod_ragged_size pod_ragged_size_of(const struct pod_op *op);

#endif
