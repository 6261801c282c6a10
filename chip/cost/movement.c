#include "chip/cost/movement.h"

#include "base/units.h"
#include "chip/cost/cost.h"
#include "chip/memory.h"

/* To shift rows against each other, a copy turns lanes into sublanes, regroups those, and turns
 * them back. */
enum { SHIFTING_PASSES = 3, WORD_BITS = 32 };

/* Whether a core has room for one whole row of the array's tiles. */
static bool holds_row_of_tiles(const pod_chip_spec *chip, const pod_value *value)
{
    int64_t words = value->type.dims[pod_layout_of(chip, value).lanes] * chip->sublanes;
    return value->type.rank < 2 ||
           (double)words * WORD_BITS / 8 <= chip->scoped_vmem_mib_per_core * (double)POD_MIB;
}

double pod_copy_passes(const pod_chip_spec *chip, const pod_op *copy)
{
    const pod_value *from = copy->operands.items[0], *to = copy->results.items[0];
    if (pod_type_equal(&from->type, &to->type))
        return !pod_layouts_equal(from->layout, to->layout);
    if (!copy->shifts_lanes)
        return 1;
    /* Without that room, XLA writes a loop, each trip of which fills one row of each register. */
    bool loops = !holds_row_of_tiles(chip, from) || !holds_row_of_tiles(chip, to);
    int64_t rows = chip->sublanes * pod_max(1, WORD_BITS / pod_dtypes[to->type.dtype].bits);
    return SHIFTING_PASSES * (double)(loops ? rows : 1);
}

static const pod_value *source_of(const pod_value *value, const pod_value *read)
{
    while (value != read && value->op &&
           (pod_is_bitcast(value->op) || pod_op_applies(value->op, POD_FN_CONVERT)))
        value = value->op->operands.items[0];
    return value;
}

/* The product of the dimensions that a broadcast adds outside all those of its operand. */
static int64_t outer_repeats(const pod_op *broadcast)
{
    const pod_type *from = pod_operand_type(broadcast, 0), *to = pod_result_type(broadcast, 0);
    int64_t repeats = 1;
    for (int d = 0; d < to->rank; d++) {
        int source = pod_dims_find(&broadcast->dims, d);
        if (source >= 0 && from->dims[source] > 1)
            break;
        repeats *= to->dims[d];
    }
    return repeats;
}

/* A fusion steps through its result from the major end. So an array that VMEM cannot keep, such as
 * a bias of attention, is fetched again for each index of the dimensions outside it. */
int64_t pod_fetches_of(const pod_chip_spec *chip, const pod_fusion *fusion, const pod_value *value)
{
    int64_t fetches = 1;
    if (pod_stored_bytes(chip, value) < pod_scoped_vmem_bytes(chip))
        return fetches;
    for (int i = 0; i < fusion->ops.count; i++) {
        const pod_op *op = fusion->ops.items[i];
        if (op->code == POD_OP_BROADCAST_IN_DIM && source_of(op->operands.items[0], value) == value)
            fetches = pod_max(fetches, outer_repeats(op));
    }
    return fetches;
}
