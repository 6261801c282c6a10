/* Random shardings, and random programs that carry them. */
#ifndef POD_TESTS_SUPPORT_RANDOM_GRAPH_H
#define POD_TESTS_SUPPORT_RANDOM_GRAPH_H

#include "program/graph.h"

/* `allowed` has a bit for each axis that it may use. */
pod_spec random_spec(const pod_mesh *mesh, int rank, unsigned allowed, pod_random *random);

/* A few ops, which may be loops, branches or manual regions. They compute in wrapping 32-bit
 * integers, so that no order of summation changes a bit. */
pod_graph *random_graph(pod_mesh *mesh, pod_random *random);
/* Adds as many ops, arguments and results to a graph. */
void random_graph_extend(pod_graph *graph, pod_random *random);

/* Adds an argument of that type, and a chain of views, maps, reductions and updates of it, in f32
 * and bf16. Some of its values become results. */
void random_chain(pod_graph *graph, pod_type type, pod_random *random);

#endif
