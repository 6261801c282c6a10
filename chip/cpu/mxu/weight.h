/* A whole right operand that is packed ahead of its dots, as [part][batch][panel][depth]. A panel
 * has the whole depth, so the layout suits any blocks and any threads.
 *
 * It is still a pod_matrix: a block that begins at a panel and at a step has the right address. */
#ifndef POD_CHIP_CPU_MXU_WEIGHT_H
#define POD_CHIP_CPU_MXU_WEIGHT_H

#include "chip/cpu/mxu/pack.h"

/* How the loops that will multiply a weight want it. */
struct pod_weight_form {
    pod_packing packing; /* but for its part */
    int parts;
    int panel_columns, step_depth; /* of which it has whole numbers */
    void (*pack)(const pod_packing *packing, const pod_matrix *block, pod_word *to, int width);
    pod_matrix_unit *multiply;
    int64_t part_bytes; /* set once it is packed */
};

struct pod_packed_weight {
    const pod_kernel *kernel;
    pod_weight_form form;
    pod_operand operand;
    _Alignas(64) char panels[];
};

/* A bound for every form. */
int64_t pod_most_weight_bytes(pod_dot_size size, int parts);

pod_packed_weight *pod_pack_weight(pod_arena *arena, const pod_mxu *mxu,
                                   const pod_weight_form *form, int64_t batch,
                                   const pod_operand *operand);

/* Where a block of a packed weight lies for one pass. The last pass has a part of its own, since it
 * alone takes infinities and NaNs. */
static inline const char *pod_packed_block(const pod_weight_form *form, const pod_matrix *block,
                                           int pass)
{
    pod_part part = pod_part_in(form->parts, pass, POD_RHS);
    return block->data + (part.is_finite_only ? 1 + part.index : 0) * form->part_bytes;
}

#endif
