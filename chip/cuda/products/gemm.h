/* A dot by cuBLAS, under fast sums. */
#ifndef POD_CHIP_CUDA_PRODUCTS_GEMM_H
#define POD_CHIP_CUDA_PRODUCTS_GEMM_H

#include "chip/cuda/products/product.h"

bool pod_cuda_gemm_pays(const pod_cuda_planner *p, const pod_dot *dot,
                        const pod_cuda_product *product);

/* The product's arguments are the dot's two operands and its result, named lhs, rhs and result. */
void pod_cuda_multiply_by_gemm(pod_cuda_planner *p, const pod_op *op,
                               const pod_cuda_product *product);

#endif
