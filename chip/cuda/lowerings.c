#include "chip/cuda/lowerings.h"

pod_cuda_lowering *pod_cuda_lowering_of(const pod_op *op)
{
    switch (op->code) {
    default:
        return NULL;
    }
}
