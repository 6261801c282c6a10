/* Time = max(padded bytes / HBM bandwidth, pieces / row rate). No instruction timings are
 * published, so the row rate stands for them all. */
#include "chip/cost/sparse_core.h"

#include "base/units.h"
#include "chip/memory.h"
#include "program/reducer.h"

#include <math.h>

/* The rows that move: a gather's result, or a scatter's updates. */
static const pod_type *moved_type(const pod_op *op)
{
    return op->code == POD_OP_GATHER ? &op->results.items[0]->type
                                     : &op->operands.items[op->operands.count - 1]->type;
}

static int64_t row_elements(const pod_op *op)
{
    const pod_dims *dims = &op->indexing->offset_dims;
    int64_t elements = 1;
    for (int i = 0; i < dims->count; i++)
        elements *= moved_type(op)->dims[dims->at[i]];
    return elements;
}

static int64_t indexed_rows(const pod_op *op)
{
    return pod_type_elements(moved_type(op)) / pod_max(row_elements(op), 1);
}

double pod_indexed_pieces(const pod_chip_spec *chip, const pod_op *op)
{
    const pod_dims *dims = &op->indexing->offset_dims;
    const pod_type *moved = moved_type(op);
    double pieces = 1;
    int long_dims = 0;
    for (int i = dims->count - 1; i >= 0; i--) {
        int64_t size = moved->dims[dims->at[i]];
        long_dims += size != 1;
        if (long_dims == 1)
            size = pod_ceil_div(pod_packed_bytes(moved->dtype, size), 4 * (int64_t)POD_LANES);
        pieces *= (double)(long_dims == 2 ? pod_ceil_div(size, chip->sublanes) : size);
    }
    /* A slice of many tiles is moved by a transfer of its own, for the overhead of an op. */
    double transfer_cycles = chip->op_overhead_us * chip->clock_mhz;
    if (long_dims >= 2)
        pieces = fmin(pieces, fmax(1, transfer_cycles / fmax(chip->cycles_per_gathered_row, 1)));
    return pieces * (double)indexed_rows(op);
}

static bool is_scatter_add(const pod_op *op)
{
    pod_function function;
    return op->code == POD_OP_SCATTER && pod_region_reducer(op->regions.items[0], &function) &&
           function == POD_FN_ADD;
}

bool pod_sparse_cores_can_run(const pod_chip_spec *chip, const pod_op *op)
{
    if (chip->sparse_cores == 0 || !chip->offloads_lookups ||
        (op->code != POD_OP_GATHER && !is_scatter_add(op)))
        return false;
    const pod_type *table = &op->operands.items[0]->type;
    const pod_dims *indexed = &op->indexing->start_index_map;
    int first = 0;
    while (first < table->rank - 2 && table->dims[first] == 1 && pod_dims_find(indexed, first) < 0)
        first++;
    return table->rank >= 2 && indexed->count == 1 && indexed->at[0] == first &&
           pod_dims_find(&op->indexing->collapsed_dims, first) >= 0 &&
           row_elements(op) * table->dims[first] == pod_type_elements(table);
}

pod_cost pod_sparse_core_cost(const pod_chip_spec *chip, const pod_op *op)
{
    double rows = (double)indexed_rows(op);
    int64_t row_bytes = pod_round_up(pod_packed_bytes(moved_type(op)->dtype, row_elements(op)),
                                     chip->sparse_core_granule_bytes);
    /* A row is read and written, and a scatter also reads what it adds to. */
    double bytes = (op->code == POD_OP_GATHER ? 2 : 3) * rows * (double)row_bytes +
                   (double)pod_type_packed_bytes(&op->operands.items[1]->type);
    double rows_per_s = chip->sparse_core_mrows_per_s * 1e6 * chip->sparse_cores / chip->devices;
    double time_s =
        fmax(bytes / pod_hbm_bytes_per_s(chip), pod_indexed_pieces(chip, op) / rows_per_s);
    return (pod_cost){.sparse_core_ps = pod_ceil_ps(time_s * POD_PS_PER_S), .hbm_bytes = bytes};
}
