/* The geometry of one healthy slice: a mesh, a torus or a twisted torus.
 *
 * Chips count through x, y and z in row-major order. On a twisted torus, crossing the wraparound
 * of a short axis also moves halfway round every long one. */
#ifndef POD_ICI_TORUS_H
#define POD_ICI_TORUS_H

#include "base/arena.h"
#include "topologies/hardware.h"

/* Direction 2a runs up axis a, and 2a + 1 down it. */
enum { POD_DIRECTIONS = 2 * POD_AXES, POD_NO_CHIP = -1, POD_MAX_OFFSETS = 32 };

typedef struct pod_vector {
    int at[POD_AXES];
} pod_vector;

typedef struct pod_torus {
    pod_slice_spec spec;
    int chip_count;
    int twist_hops; /* the length of the short axes; 0 without a twist */
    pod_vector *coordinates;
    int (*neighbours)[POD_DIRECTIONS]; /* POD_NO_CHIP off the edge of a mesh */
} pod_torus;

pod_torus pod_torus_build(pod_arena *arena, const pod_slice_spec *spec);
int pod_torus_chip(const pod_torus *torus, pod_vector coordinates);

/* Every shortest way from one chip to another, as signed hops along each axis. The order depends
 * only on where the chips lie relative to each other. Gives how many there are. */
int pod_torus_offsets(const pod_torus *torus, int from, int to, pod_vector out[POD_MAX_OFFSETS]);
int pod_torus_hops(const pod_torus *torus, int from, int to);

/* The chip `hops` up an axis. A mesh is treated as if it closed. */
int pod_torus_shift(const pod_torus *torus, int chip, int axis, int hops);

#endif
