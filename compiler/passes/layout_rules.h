/* What each op asks of the layouts of its arrays. */
#ifndef POD_COMPILER_PASSES_LAYOUT_RULES_H
#define POD_COMPILER_PASSES_LAYOUT_RULES_H

#include "chip/memory.h"

/* Whether the layout of the array can matter: it is in HBM, two of its dimensions are longer than
 * 1, and it is larger than a register. */
bool pod_is_tiled(const pod_chip_spec *chip, const pod_value *value);

/* Two arrays that should lie alike, since an op makes the one from the other tile by tile. */
typedef struct pod_tie {
    const pod_op *op;
    pod_value *from, *to;
} pod_tie;

/* The result to which operand i is tied, or NULL. */
pod_value *pod_tied_result(const pod_op *op, int i);

/* The layout for one end of the tie that matches `layout` at the other. It is not set if there is
 * none, or if the op changes the array's size and the match would be mostly padding. */
pod_layout pod_carry_forward(const pod_chip_spec *chip, pod_tie tie, pod_layout layout);
pod_layout pod_carry_back(const pod_chip_spec *chip, pod_tie tie, pod_layout layout);

/* A layout of the operand in which the reshape moves nothing, and which pads little. It is not set
 * if there is none. */
pod_layout pod_bitcast_layout(const pod_chip_spec *chip, const pod_op *reshape);

/* An op's ports are its operands, and then its results. */
static inline pod_value *pod_port(const pod_op *op, int port)
{
    return port < op->operands.count ? op->operands.items[port]
                                     : op->results.items[port - op->operands.count];
}

/* The layout in which the op needs that port: the present one, if that will do. It is not set if
 * the op takes any. */
pod_layout pod_needed_layout(const pod_chip_spec *chip, const pod_op *op, int port);

/* The layout of an argument or result of main, which `stated` may give at that index. It is not set
 * if the compiler may choose. */
pod_layout pod_boundary_layout(const pod_chip_spec *chip, const pod_graph *whole,
                               const pod_strings *stated, int index, const pod_value *value);

/* These are the two halves of layout assignment. The first gives the arrays of a device graph their
 * layouts, and tells by value id which are generated: made from vectors alone, in any layout. The
 * second writes a copy wherever the layouts disagree. */
const bool *pod_choose_layouts(pod_arena *scratch, const pod_chip_spec *chip,
                               const pod_graph *whole, pod_graph *graph);
void pod_write_copies(pod_arena *scratch, const pod_chip_spec *chip, const pod_graph *whole,
                      pod_graph *graph, const bool *is_generated);

#endif
