/* Ways through every point of a box, each from neighbour to neighbour. A box has `sides` lengths,
 * and `out` gets as many coordinates. */
#ifndef POD_ICI_WINDING_H
#define POD_ICI_WINDING_H

#include "ici/network.h"

/* Row-major order, but with every other row run backwards, at every level. */
void pod_snake_point(const int *lengths, int sides, int step, int *out);

/* A cycle. Rows run along `row_side`; it snakes through all but their first points, and comes home
 * through those. Unless the rows are even in number, or are rings, one step is long.
 *
 *    0  1  2
 *   11  4  3
 *   10  5  6
 *    9  8  7
 */
void pod_comb_point(const int *lengths, int sides, int row_side, int step, int *out);

#endif
