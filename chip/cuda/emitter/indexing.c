#include "chip/cuda/emitter/indexing.h"

#include "chip/cuda/scalar.h"

#include <inttypes.h>

int pod_cuda_slice_dim(const pod_cuda_slices *s, int i)
{
    for (int d = 0;; d++)
        if (pod_dims_find(&s->indexing->collapsed_dims, d) < 0 &&
            pod_dims_find(&s->indexing->operand_batching_dims, d) < 0 && i-- == 0)
            return d;
}

int64_t pod_cuda_last_start(const pod_cuda_slices *s, int dim)
{
    const pod_dims *offset_dims = &s->indexing->offset_dims;
    for (int i = 0; i < offset_dims->count; i++)
        if (pod_cuda_slice_dim(s, i) == dim)
            return s->operand->dims[dim] - s->batch->dims[offset_dims->at[i]];
    return s->operand->dims[dim] - 1;
}

static void require_inside(pod_cuda_builder *k, const pod_cuda_node *indices, pod_index at,
                           int64_t most, pod_cuda_term *is_inside)
{
    pod_cuda_term start = pod_cuda_element(k, indices, at);
    start.text = pod_format(k->arena, "uint64_t(%s) <= %" PRId64,
                            pod_cuda_index(k->arena, indices->dtype, start.text), most);
    pod_cuda_require(k, is_inside, start);
}

pod_index pod_cuda_operand_index(pod_cuda_builder *k, const pod_cuda_slices *s,
                                 const pod_index *coordinates, pod_cuda_term *is_inside)
{
    const pod_indexing *indexing = s->indexing;
    pod_index in_operand[POD_MAX_RANK] = {0}, in_indices[POD_MAX_RANK + 1] = {0};
    for (int d = 0, next = 0; d < s->batch->rank; d++) {
        int in_window = pod_dims_find(&indexing->offset_dims, d);
        if (in_window >= 0) {
            in_operand[pod_cuda_slice_dim(s, in_window)] = coordinates[d];
        } else {
            next += next == indexing->index_vector_dim;
            in_indices[next++] = coordinates[d];
        }
    }
    for (int i = 0; i < indexing->operand_batching_dims.count; i++)
        in_operand[indexing->operand_batching_dims.at[i]] =
            in_indices[indexing->indices_batching_dims.at[i]];
    for (int i = 0; i < indexing->start_index_map.count; i++) {
        int d = indexing->start_index_map.at[i];
        int64_t most = pod_cuda_last_start(s, d);
        in_indices[indexing->index_vector_dim] = pod_index_constant(i);
        pod_index at = pod_index_ravel(&k->scope.atoms, in_indices, s->indices);
        in_operand[d] = pod_index_add(&k->scope.atoms, in_operand[d], 1,
                                      pod_cuda_clamped_start(k, s->index_node, at, most));
        if (is_inside)
            require_inside(k, s->index_node, at, most, is_inside);
    }
    return pod_index_ravel(&k->scope.atoms, in_operand, s->operand);
}
