/* The SparseCores, which look up and update rows of an embedding table beside the TensorCores. */
#ifndef POD_CHIP_COST_SPARSE_CORE_H
#define POD_CHIP_COST_SPARSE_CORE_H

#include "chip/cost/cost.h"
#include "program/graph.h"

/* How many pieces a gather or a scatter fetches one by one. A piece is a row of 128 words, or as
 * many such rows as a slice has in one tile. */
double pod_indexed_pieces(const pod_chip_spec *chip, const pod_op *op);

/* Whether XLA gives lookups to the chip's SparseCores, and the op gathers or adds to whole rows of
 * a table. */
bool pod_sparse_cores_can_run(const pod_chip_spec *chip, const pod_op *op);

/* The cost of such an op on one device's SparseCores. Only `sparse_core_ps` and `hbm_bytes` are
 * set. */
pod_cost pod_sparse_core_cost(const pod_chip_spec *chip, const pod_op *op);

#endif
