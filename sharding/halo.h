/* Halo exchange. Along a sharded dimension of a slice, pad, concatenate, window or convolution, a
 * device's part of the result needs a stretch of the operand that is not quite its own shard. */
#ifndef POD_SHARDING_HALO_H
#define POD_SHARDING_HALO_H

#include "program/graph.h"

/* Beyond this many sources, its own shard included, a device does better to gather. */
enum { POD_MOST_HALO_PIECES = 3 };

/* What any device needs from the shard `hop` places on, counted from the start of its own. */
typedef struct pod_halo_piece {
    int64_t hop, begin, end;
} pod_halo_piece;

/* All in elements along the one dimension. */
typedef struct pod_halo {
    int shards;
    int64_t dilation;           /* the operand's elements are first spread this far apart */
    int64_t whole, shard;       /* its sizes after that */
    int64_t first, step, width; /* device i needs `width` from first + i * step, where they exist */
    pod_halo_piece pieces[POD_MOST_HALO_PIECES]; /* by hop */
    int piece_count;
    int64_t lowest, highest; /* of the stretches that hold any elements, counted likewise */
} pod_halo;

/* False if the stretches come from too many shards, or from none. */
bool pod_halo_plan(const pod_op *op, int operand, int dim, int shards, pod_halo *out);

/* How much comes from other devices. */
int64_t pod_halo_fetched(const pod_halo *halo);

#endif
