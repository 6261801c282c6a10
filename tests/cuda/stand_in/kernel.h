/* What the stand-in and the kernels that it has compiled know of each other. */
#ifndef POD_TESTS_CUDA_KERNEL_H
#define POD_TESTS_CUDA_KERNEL_H

typedef struct stand_in_index {
    unsigned x, y, z;
} stand_in_index;

typedef struct stand_in_place {
    stand_in_index thread, block, block_size, grid_size;
} stand_in_place;

typedef struct stand_in_parameter {
    int bytes, is_pointer;
} stand_in_parameter;

typedef struct stand_in_kernel {
    const char *name;
    void (*run)(void **parameters);
    const stand_in_parameter *parameters; /* the last has no bytes */
    int most_threads;
} stand_in_kernel;

#pragma GCC visibility push(default)
extern stand_in_place stand_in_here;
/* A barrier is known by its line. It gives the number of threads that voted for it. */
int stand_in_barrier(int line, int vote);
#pragma GCC visibility pop

#endif
