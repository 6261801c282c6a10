#include "chip/cpu/mxu/weight.h"

#include "base/workers.h"

enum {
    MOST_STEP_DEPTH = 64,
    BAND_COLUMNS = 4 * POD_TILE_COLUMNS,
    LEAST_BYTES_PER_THREAD = 128 << 10
};

/* Each job packs a band of columns. */
typedef struct packer {
    const pod_operand *from;
    const pod_packed_weight *to;
    int bands; /* of one matrix */
    int64_t band_columns;
} packer;

static int stored_parts(int parts)
{
    return parts > 1 ? parts + 1 : 1;
}

int64_t pod_most_weight_bytes(pod_dot_size size, int parts)
{
    return stored_parts(parts) * size.batch * pod_round_up(size.depth, MOST_STEP_DEPTH) *
           pod_round_up(size.columns, POD_TILE_COLUMNS) * (int)sizeof(pod_word);
}

static void pack_band(void *context, int index)
{
    const packer *p = context;
    const pod_weight_form *form = &p->to->form;
    int64_t batch = index / p->bands, first = index % p->bands * p->band_columns;
    pod_matrix from = pod_operand_rows(p->from, batch, first, p->band_columns);
    char *to = (char *)pod_operand_rows(&p->to->operand, batch, first, p->band_columns).data;
    pod_packing packing = form->packing;
    for (int i = 0; i < stored_parts(form->parts); i++) {
        packing.part = (pod_part){i > 0 ? i - 1 : 0, form->parts, .is_finite_only = i > 0};
        form->pack(&packing, &from, (pod_word *)(to + i * form->part_bytes), form->panel_columns);
    }
}

pod_packed_weight *pod_pack_weight(pod_arena *arena, const pod_mxu *mxu,
                                   const pod_weight_form *form, int64_t batch,
                                   const pod_operand *operand)
{
    pod_matrix matrix = operand->first;
    int element_bytes = pod_dtypes[form->packing.packed].bytes;
    matrix.free_stride_bytes = pod_round_up(matrix.depth, form->step_depth) * element_bytes;
    matrix.depth_stride_bytes = form->panel_columns * element_bytes;
    int64_t matrix_bytes =
        pod_round_up(matrix.free, form->panel_columns) * matrix.free_stride_bytes;
    int64_t bytes = stored_parts(form->parts) * batch * matrix_bytes;

    pod_packed_weight *packed = pod_bulk_alloc(arena, sizeof *packed + bytes);
    matrix.data = packed->panels;
    *packed = (pod_packed_weight){
        mxu->kernel, *form, {.first = matrix, .batch_rank = 1, .batch = {{batch, matrix_bytes}}}};
    packed->form.part_bytes = batch * matrix_bytes;

    packer p = {operand, packed, .band_columns = pod_round_up(BAND_COLUMNS, form->panel_columns)};
    p.bands = (int)pod_ceil_div(matrix.free, p.band_columns);
    int threads = (int)pod_min(mxu->threads, pod_ceil_div(bytes, LEAST_BYTES_PER_THREAD));
    pod_parallel_for(threads, (int)batch * p.bands, pack_band, &p);
    return packed;
}
