/* Memory-space assignment: which arrays a program keeps in VMEM, and so never sends through HBM. */
#ifndef POD_CHIP_COST_MEMORY_SPACES_H
#define POD_CHIP_COST_MEMORY_SPACES_H

#include "program/fusion.h"
#include "topologies/hardware.h"

/* The running op leaves some VMEM spare. Half of that keeps results for later ops, and half takes
 * in their weights early. This gives the size of one half. */
int64_t pod_spare_vmem_bytes(const pod_chip_spec *chip);

typedef struct pod_memory_spaces {
    const bool *is_kept; /* by value id: the results that never leave VMEM */
    /* By value id: of an argument that stays in VMEM once it is fetched, the read that does so. */
    const pod_read *const *only_reads;
    const pod_value *argument; /* the one that stays from run to run; may be NULL */
    double argument_share;     /* the part of it that VMEM has room for */
} pod_memory_spaces;

/* The fusions are still in the program's order. An argument can stay only if the run before had the
 * same operands. */
pod_memory_spaces pod_assign_memory_spaces(pod_arena *arena, const pod_chip_spec *chip,
                                           const pod_graph *graph, const pod_fusions *fusions,
                                           bool has_same_operands);

double pod_share_on_chip(const pod_memory_spaces *memory_spaces, const pod_value *value);
bool pod_is_already_fetched(const pod_memory_spaces *memory_spaces, const pod_read *read);

#endif
