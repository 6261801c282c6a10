/* A back end is where the devices' arrays lie and their fusions are computed. The executor does all
 * its work on arrays through this table, so a new back end is a folder and a row in backend.c.
 *
 * Device memory is known by its address. The executor adds offsets to an address, but never reads
 * through it. Device memory belongs to an arena, and goes with it at the latest; a function that
 * finds no more leaves the arena's job, as any allocation does. */
#ifndef POD_CHIP_BACKEND_H
#define POD_CHIP_BACKEND_H

#include "base/units.h"
#include "chip/batch.h"
#include "chip/mxu_meter.h"
#include "program/fusion.h"

typedef struct pod_backend pod_backend;
typedef struct pod_kernel pod_kernel;

/* What a user asks for. A NULL name gives the default. */
typedef struct pod_compute_choice {
    const char *backend, *kernel;
    pod_sums sums;
} pod_compute_choice;

/* How a host computes. Only `numerics` and fast sums change the bits. */
typedef struct pod_compute {
    const pod_backend *backend;
    const pod_kernel *kernel;
    int threads;
    pod_numerics numerics;
    pod_sums sums; /* that the kernel was chosen for */
} pod_compute;

/* It never changes, and serves all devices, kernels and threads. */
typedef struct pod_prepared_fusion {
    const void *code;      /* the back end's own */
    int overwritten;       /* a dying read whose memory the first result can take, or -1 */
    double work_elements;  /* about as many as a launch touches */
    int64_t scratch_bytes; /* the most that a launch holds besides its reads and results */
} pod_prepared_fusion;

/* Tiles of weights, each counted once for every row that streams through it. */
typedef struct pod_tile_tally {
    int side; /* with a side of 0, nothing is counted */
    double zero, all;
} pod_tile_tally;

/* What a device's launches add to. */
typedef struct pod_mxu_counters {
    pod_mxu_meter *meter; /* of the whole run, or NULL; it lasts until `synchronise` returns */
    pod_tile_tally tiles;
} pod_mxu_counters;

/* One fusion on one device. */
typedef struct pod_launch {
    const pod_prepared_fusion *fusion;
    const pod_mesh *mesh;
    int position;
    void *const *reads; /* in the order of the fusion's reads */
    bool is_in_place;   /* the first result takes the memory of the overwritten read */
    void **results;     /* the launch sets these, even if it fails */
    pod_mxu_counters *counters;
    const void *packed; /* what `pack` made of the dot's right operand, or NULL */
} pod_launch;

struct pod_backend {
    const char *name;
    /* The default is the fastest kernel that keeps to the choice's sums. */
    pod_status (*find_kernel)(pod_arena *arena, const pod_compute_choice *choice,
                              const pod_kernel **out, pod_error *err);
    const char *(*kernel_name)(const pod_kernel *kernel);
    /* Whether the devices' memory is apart from the host's. If so, MPI cannot read it, and one
     * thread should give the back end its work. Only such a back end has the next four. */
    bool has_own_memory;
    /* Loads what computing values needs. The host's ranks take its processors in turn. */
    pod_status (*start)(const pod_compute *compute, int host_rank, int host_count, pod_error *err);
    const char *(*processor_name)(void);
    /* This rank's share of what can still be allocated. */
    double (*free_bytes)(void);
    /* Gets that much ready if it can, so that a run does not wait for it. */
    void (*reserve)(size_t bytes);

    /* These are as pod_bulk_alloc, pod_bulk_free and pod_bulk_move are for the host's memory. */
    void *(*allocate)(pod_arena *arena, size_t bytes);
    void (*deallocate)(void *memory);
    void (*move)(pod_arena *to, void *memory);
    /* These trade the host's bulk memory for device memory with the same contents, and back. */
    void *(*upload)(pod_arena *arena, void *bulk, size_t bytes);
    void *(*download)(pod_arena *arena, void *memory, size_t bytes);
    /* `map` lets the host read device memory, and `borrow` lets a device read the host's. What they
     * give lasts until either that memory or the arena goes. */
    void *(*map)(pod_arena *arena, void *memory, size_t bytes);
    void *(*borrow)(pod_arena *arena, void *memory, size_t bytes);

    /* Either side of `copy` may be the host's memory, which it has finished with on returning. */
    void (*copy)(void *to, const void *from, size_t bytes);
    void (*zero)(void *memory, size_t bytes);
    /* These are as pod_tensor_cut and pod_tensor_paste. */
    void (*cut)(const pod_tensor *part, const pod_tensor *from, const int64_t *start);
    void (*paste)(pod_tensor *to, const int64_t *start, const pod_tensor *part);

    /* Prepares fusions, which have their liveness and are not control flow. They serve the
     * numerics and the sums of `compute`, with any kernel. */
    void (*prepare)(pod_arena *arena, const pod_compute *compute, const pod_graph *graph,
                    const pod_fusion *const *fusions, int count, pod_prepared_fusion *out);
    /* New results belong to `arena`. Only a check op fails. Threads may launch at once,
     * with the same reads. */
    pod_status (*launch)(pod_arena *arena, const pod_compute *compute, const pod_launch *launch,
                         pod_error *err);
    /* A back end that lays out the right operand of a dot before it multiplies has these two, so
     * that launches with the same operand can share that work. The first gives the most bytes that
     * it takes, or 0 if it does not repay keeping; `is_computed` says that fused arithmetic makes
     * the operand. The second does the work, into device memory of `arena`. */
    int64_t (*packed_bytes)(const pod_compute *compute, const pod_op *dot, bool is_computed);
    void *(*pack)(pod_arena *arena, const pod_compute *compute, const pod_launch *launch);
    /* `arena` is for scratch. */
    void (*run_batch)(pod_arena *arena, const pod_compute *compute, const pod_batch *batch);
    /* Work is done in order, but perhaps after its call has returned. This waits for all of it. */
    void (*synchronise)(void);
    /* Fails if any work so far has failed, such as a `copy`. It may be NULL, and does not wait. */
    pod_status (*check)(pod_error *err);
};

extern const pod_backend pod_cpu_backend, pod_cuda_backend;

/* A NULL name gives the CPU. */
pod_status pod_backend_find(pod_arena *arena, const char *name, const pod_backend **out,
                            pod_error *err);

/* Sets the back end, the kernel and the sums of `compute`. */
pod_status pod_compute_choose(pod_arena *arena, const pod_compute_choice *choice,
                              pod_compute *compute, pod_error *err);

/* These two call the back end's `start` and `check`, if it has them. */
pod_status pod_compute_start(const pod_compute *compute, int host_rank, int host_count,
                             pod_error *err);
pod_status pod_backend_check(const pod_backend *backend, pod_error *err);

void *pod_device_zeros(pod_arena *arena, const pod_backend *backend, size_t bytes);
/* `from` may be the host's memory. */
void *pod_device_clone(pod_arena *arena, const pod_backend *backend, const void *from,
                       size_t bytes);
/* Gives bulk memory of the host. */
void *pod_host_clone(pod_arena *arena, const pod_backend *backend, const void *from, size_t bytes);
/* `map`, for a whole array. */
pod_tensor pod_device_map(pod_arena *arena, const pod_backend *backend, pod_tensor array);

/* Such a fusion is prepared, but never launched: its results are its operands. */
static inline bool pod_only_renames(const pod_fusion *fusion)
{
    pod_opcode code = fusion->op->code;
    return fusion->ops.count == 1 &&
           (pod_only_reshapes(fusion->op) || code == POD_OP_OPTIMIZATION_BARRIER ||
            code == POD_OP_SHARDING_CONSTRAINT || code == POD_OP_TRANSFER);
}

/* The shape of a shard that begins at `start`, without the padding that lies past the whole. */
static inline pod_type pod_type_clip(pod_type shard, const int64_t *start, const pod_type *whole)
{
    for (int d = 0; d < shard.rank; d++)
        shard.dims[d] = pod_max(0, pod_min(shard.dims[d], whole->dims[d] - start[d]));
    return shard;
}

#endif
