#include "chip/cost/memory_spaces.h"

#include "base/units.h"
#include "chip/cost/fusion.h"
#include "chip/memory.h"
#include "program/flops.h"

#include <math.h>

typedef struct usage {
    const pod_fusion *last_reader;
    bool needs_hbm;
    /* Of the fusions that read all of it and can work in VMEM. */
    const pod_read *first_read;
    int first_index, last_index;
} usage;

typedef struct assigner {
    const pod_chip_spec *chip;
    pod_arena *arena;
    usage *usages;               /* by value id */
    bool *is_kept;               /* likewise */
    const pod_read **only_reads; /* likewise */
} assigner;

int64_t pod_spare_vmem_bytes(const pod_chip_spec *chip)
{
    return (int64_t)((double)pod_vmem_capacity_bytes(chip) * chip->spare_vmem_share / 2);
}

/* Control flow, collectives, transfers and attention kernels need their arrays in HBM. */
static bool works_in_vmem(const pod_chip_spec *chip, const pod_fusion *fusion)
{
    return !fusion->regions && !fusion->communicates && !pod_crosses_pcie(fusion->op) &&
           !pod_calls_kernel(fusion) && pod_fusion_is_launched(chip, fusion);
}

/* The two cores of a megacore each do half of every op, and neither sees the other's VMEM. */
static bool has_one_vmem(const pod_chip_spec *chip)
{
    return chip->cores == chip->devices;
}

static void find_usages(assigner *a, const pod_fusions *fusions)
{
    for (int t = 0; t < fusions->list.count; t++) {
        const pod_fusion *fusion = &fusions->list.items[t];
        bool needs_hbm = !works_in_vmem(a->chip, fusion);
        for (int i = 0; i < fusion->reads.count; i++) {
            const pod_read *read = &fusion->reads.items[i];
            usage *used = &a->usages[read->value->id];
            used->last_reader = fusion;
            used->needs_hbm |= needs_hbm;
            if (needs_hbm || read->elements < pod_type_elements(&read->value->type))
                continue;
            if (!used->first_read) {
                used->first_read = read;
                used->first_index = t;
            }
            used->last_index = t;
        }
    }
    for (int i = 0; i < fusions->block->results.count; i++)
        a->usages[fusions->block->results.items[i]->id].needs_hbm = true;
}

/* An argument that several fusions read is fetched once, if the results leave room for it until the
 * last of them. `free_bytes` gives that room by fusion. */
static void keep_arguments(assigner *a, const pod_block *block, int64_t *free_bytes)
{
    for (int i = 0; i < block->arguments.count; i++) {
        const pod_value *argument = block->arguments.items[i];
        const usage *used = &a->usages[argument->id];
        int64_t bytes = pod_stored_bytes(a->chip, argument);
        bool fits = used->first_index < used->last_index && !used->needs_hbm;
        for (int t = used->first_index; fits && t <= used->last_index; t++)
            fits = bytes <= free_bytes[t];
        for (int t = used->first_index; fits && t <= used->last_index; t++)
            free_bytes[t] -= bytes;
        a->only_reads[argument->id] = fits ? used->first_read : NULL;
    }
}

/* While no weights wait in it, the other half of the spare VMEM is free too, as far as it lies
 * outside what the running op may use. */
static int64_t borrowed_bytes(const pod_chip_spec *chip, const pod_fusion *fusion)
{
    int64_t half_bytes = pod_spare_vmem_bytes(chip);
    int64_t outside_bytes = pod_vmem_capacity_bytes(chip) - pod_scoped_vmem_bytes(chip);
    return fusion->matmul ? 0 : pod_min(half_bytes, pod_max(outside_bytes - half_bytes, 0));
}

/* Results are kept in VMEM in the order in which they are made, while there is room. A loop or a
 * branch has the room that the block around it leaves. */
static void keep_results(assigner *a, const pod_fusions *fusions, int64_t free_bytes)
{
    find_usages(a, fusions);
    int64_t *left_bytes = POD_NEW(a->arena, int64_t, fusions->list.count);
    for (int t = 0; t < fusions->list.count; t++) {
        const pod_fusion *fusion = &fusions->list.items[t];
        for (int r = 0; fusion->regions && r < fusion->op->regions.count; r++)
            keep_results(a, &fusion->regions[r], free_bytes);
        bool may_keep =
            has_one_vmem(a->chip) && works_in_vmem(a->chip, fusion) && !pod_is_update(fusion->op);
        for (int i = 0; may_keep && i < fusion->writes.count; i++) {
            const pod_value *result = fusion->writes.items[i];
            const usage *used = &a->usages[result->id];
            int64_t bytes = pod_stored_bytes(a->chip, result);
            a->is_kept[result->id] = used->last_reader && !used->needs_hbm && bytes <= free_bytes;
            free_bytes -= a->is_kept[result->id] ? bytes : 0;
        }
        left_bytes[t] = fusion->regions ? 0 : free_bytes + borrowed_bytes(a->chip, fusion);
        for (int i = 0; i < fusion->reads.count; i++) {
            const pod_value *value = fusion->reads.items[i].value;
            if (a->is_kept[value->id] && a->usages[value->id].last_reader == fusion)
                free_bytes += pod_stored_bytes(a->chip, value);
        }
    }
    keep_arguments(a, fusions->block, left_bytes);
}

/* XLA turns a product with a vector into a multiply and a sum, and fetches nothing for those. */
static bool multiplies_matrices(const pod_fusion *fusion)
{
    if (!fusion->matmul)
        return false;
    pod_dot_size size = pod_matmul_size(fusion->matmul);
    return size.rows > 1 && size.columns > 1;
}

/* XLA ends a program by fetching one operand of a matmul for the next run. */
static const pod_value *largest_matmul_argument(const pod_chip_spec *chip,
                                                const pod_fusions *fusions)
{
    const pod_value *largest = NULL;
    int64_t largest_bytes = 0;
    for (int t = 0; t < fusions->list.count; t++) {
        const pod_fusion *fusion = &fusions->list.items[t];
        for (int i = 0; multiplies_matrices(fusion) && i < fusion->reads.count; i++) {
            const pod_value *value = fusion->reads.items[i].value;
            int64_t bytes = pod_stored_bytes(chip, value);
            if (!value->op && !value->is_donated && bytes > largest_bytes) {
                largest = value;
                largest_bytes = bytes;
            }
        }
    }
    return largest;
}

pod_memory_spaces pod_assign_memory_spaces(pod_arena *arena, const pod_chip_spec *chip,
                                           const pod_graph *graph, const pod_fusions *fusions,
                                           bool has_same_operands)
{
    int64_t spare_bytes = pod_spare_vmem_bytes(chip);
    assigner a = {chip, arena, POD_NEW(arena, usage, graph->value_count),
                  POD_NEW(arena, bool, graph->value_count),
                  POD_NEW(arena, const pod_read *, graph->value_count)};
    keep_results(&a, fusions, spare_bytes);
    double room_bytes = fmin(chip->resident_mib * (double)POD_MIB, 2 * (double)spare_bytes);
    const pod_value *argument =
        has_same_operands && room_bytes > 0 ? largest_matmul_argument(chip, fusions) : NULL;
    return (pod_memory_spaces){
        a.is_kept, a.only_reads, argument,
        argument ? fmin(1, room_bytes / (double)pod_stored_bytes(chip, argument)) : 0};
}

double pod_share_on_chip(const pod_memory_spaces *memory_spaces, const pod_value *value)
{
    return value == memory_spaces->argument ? memory_spaces->argument_share
                                            : memory_spaces->is_kept[value->id];
}

bool pod_is_already_fetched(const pod_memory_spaces *memory_spaces, const pod_read *read)
{
    const pod_read *only = memory_spaces->only_reads[read->value->id];
    return only && only != read;
}
