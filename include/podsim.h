/* libpodsim: the values a TPU pod would compute, and the time it would take.
 *
 *   pod_topology ─┐                                ┌─ pod_simulate ─> pod_profile
 *                 ├─ pod_compile ─> pod_executable ┤
 *   pod_program ──┘                                └─ pod_execute, on a pod_client's pod_buffers
 *
 * A function that makes an object gives it in `out`, which is NULL after a failure. The caller
 * releases each object with its own function, in any order: an object keeps alive those that it was
 * made from. NULL may be released. Topologies, programs, executables and profiles never change, so
 * any number of threads may use them at once.
 *
 * A function that returns a status gives POD_EINVAL if an input that it needs is NULL. But `err`
 * and the place for one output, such as `out`, must never be NULL. Nor may the pointers that any
 * other function takes, unless its comment allows that.
 *
 * Options begin with their size, so that later versions can add fields:
 *
 *     pod_compile_options options = {.size = sizeof options, .placement = "folded"};
 *
 * A field that is zero has its default, and NULL stands for all the defaults. A call that runs out
 * of memory gives POD_ECANNOT, and one that is cancelled gives POD_ECANCELLED. Neither leaks, and
 * every object stays usable. The library never prints, exits, handles signals or starts MPI. Its
 * results do not depend on the caller's floating-point mode or locale, which it leaves as they
 * were.
 *
 * Link with `pkg-config --libs podsim`, or with CMake's podsim::podsim. A program that was built
 * against one version runs with any later one that has the same soname. */
#ifndef PODSIM_H
#define PODSIM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* ---- Errors and progress */

/* The numbers are also the exit statuses of the podsim program. */
typedef enum pod_status {
    POD_OK = 0,
    POD_ECHECK = 1,      /* values failed a check */
    POD_EINVAL = 2,      /* bad input */
    POD_ECANNOT = 3,     /* cannot run: memory exhausted, chips cut off, a file not written */
    POD_ECANCELLED = 130 /* by pod_monitor_cancel */
} pod_status;

/* One sentence that names the place, the cause and, where there is one, the fix. It is set only by
 * a call that fails. */
typedef struct pod_error {
    char message[1024];
} pod_error;

/* Of the library that is loaded, such as "0.1.0". */
const char *pod_version(void);

/* Lets other threads follow one run, and cancel it. */
typedef struct pod_monitor pod_monitor;

typedef struct pod_progress {
    const char *stage;   /* such as "searching", or "" before the first; it is never freed */
    int64_t done, total; /* in the stage's own units; a total of 0 is not known */
} pod_progress;

/* NULL if memory is exhausted. */
pod_monitor *pod_monitor_create(void);
/* The run must have returned. NULL may be destroyed. */
void pod_monitor_destroy(pod_monitor *monitor);

pod_progress pod_monitor_read(const pod_monitor *monitor);

/* Makes the run free its memory and return POD_ECANCELLED, with no result, as soon as the op in
 * hand is done. A run that has yet to start is cancelled too. Safe in a signal handler. */
void pod_monitor_cancel(pod_monitor *monitor);

/* ---- Arrays */

typedef enum pod_dtype {
    POD_BOOL,
    POD_I8,
    POD_I16,
    POD_I32,
    POD_I64,
    POD_U8,
    POD_U16,
    POD_U32,
    POD_U64,
    POD_F8E4M3FN,
    POD_F8E4M3B11FNUZ,
    POD_F8E5M2,
    POD_BF16,
    POD_F16,
    POD_F32,
    POD_F64,
    POD_C64,
    POD_C128,
    POD_F8E3M4,
    POD_F8E4M3,
    POD_F8E4M3FNUZ,
    POD_F8E5M2FNUZ,
    POD_F8E5M3FNU,
    POD_F8E8M0FNU,
    /* In the host's memory each of these takes a byte, of which only the low bits count. */
    POD_I2,
    POD_I4,
    POD_U2,
    POD_U4,
    POD_F4E2M1FN,
    POD_F6E2M3FN,
    POD_F6E3M2FN,
    POD_DTYPE_COUNT
} pod_dtype;

enum { POD_MAX_RANK = 12 };

/* The elements of an array lie in row-major order, with no gaps. */
typedef struct pod_type {
    pod_dtype dtype;
    int rank;
    int64_t dims[POD_MAX_RANK];
} pod_type;

typedef enum pod_numerics {
    POD_NUMERICS_TPU, /* bf16 and f32 subnormals become zero, and the MXU multiplies in bf16 */
    POD_NUMERICS_IEEE /* subnormals stay, and products are taken in the operands' own type */
} pod_numerics;

/* ---- A topology: chips, links and faults */

typedef struct pod_topology pod_topology;

/* docs/pods.md and docs/interconnect.md give the notation. Each list ends with NULL. */
typedef struct pod_topology_options {
    size_t size;
    const char *name;            /* "v5e-16" or "v5p-4x4x8"; or what messages call `pod_file` */
    const char *pod_file;        /* the text of a pod file */
    const char *shape;           /* "4x4x8", in place of the pod's own */
    const char *wrap;            /* "none", "all", or axes such as "x,z" */
    const char *const *settings; /* such as "chip.hbm_gib=32" */
    const char *const *failed;   /* such as "link:1,2,0:+x" */
    const char *const *slowed;   /* such as "chip:1,2,0=0.5" */
    int slices;
    bool is_twisted;
    bool is_ideal; /* datasheet rates, with no fitted losses */
    pod_monitor *monitor;
    const char *software;      /* "sglang-jax"; or what messages call `software_file` */
    const char *software_file; /* the text of a software file */
    /* Other wiring within a slice, such as "fat-tree:leaf=8", or the name of a link file, such as
     * "links.csv", with its text. docs/networks.md has both. */
    const char *network, *link_file;
    const char *dcn_network, *dcn_link_file; /* the same between slices */
} pod_topology_options;

pod_status pod_topology_create(const pod_topology_options *options, pod_topology **out,
                               pod_error *err);
void pod_topology_release(pod_topology *topology);

/* A device's id counts through slice, x, y, z and core, in row-major order. */
int pod_topology_device_count(const pod_topology *topology);
int pod_topology_chip_count(const pod_topology *topology);
/* What was assumed, such as that the shape can be rented. NULL once `index` is past the last. */
const char *pod_topology_note(const pod_topology *topology, int index);

/* ---- A program: a graph of ops on whole arrays, with its mesh and shardings */

typedef struct pod_program pod_program;

typedef struct pod_parse_options {
    size_t size;
    const char *name; /* what messages call the text */
    /* The shapes of the first arguments, which give sizes to their symbolic dimensions. */
    const pod_type *argument_types;
    int argument_count;
    /* Sizes for the symbolic dimensions of the other arguments, in order; or one for them all. */
    const int64_t *symbolic_sizes;
    int symbolic_size_count;
    pod_monitor *monitor;
    /* Main's tokens stay among its arguments and results, as JAX passes them: as bool[0] arrays. */
    bool keeps_tokens;
} pod_parse_options;

/* Reads the StableHLO text that JAX prints. The text is not needed afterwards. */
pod_status pod_program_parse(const char *text, const pod_parse_options *options, pod_program **out,
                             pod_error *err);
void pod_program_release(pod_program *program);

/* The number of positions in its mesh. */
int pod_program_device_count(const pod_program *program);
const char *pod_program_note(const pod_program *program, int index);

/* ---- An executable: a program, compiled for some devices of a topology */

typedef struct pod_executable pod_executable;

/* Whether each device makes only its own shard of an rng_bit_generator's bits, as XLA's flag
 * xla_tpu_spmd_rng_bit_generator_unsafe has it. That changes the time and the memory, not the bits.
 */
typedef enum pod_rng_sharding {
    POD_RNG_BY_KEYS, /* sharded if the program splits keys of JAX's kind "unsafe_rbg" */
    POD_RNG_SHARDED,
    POD_RNG_REPLICATED
} pod_rng_sharding;

typedef struct pod_compile_options {
    size_t size;
    /* The device at each position of the mesh, in row-major order: any of the topology's, in any
     * order. Without this the program needs the whole pod, and is placed by `placement`. */
    const int *devices;
    int device_count;
    const char *placement; /* "jax", "split", "contiguous" or "folded"; see docs/placement.md */
    const char *algorithm; /* for the collectives that it can do, in place of the fastest */
    pod_numerics numerics;
    bool forbids_shortcuts; /* simulate the collectives message by message */
    /* A loop that depends on the data is timed for one trip, unless it has assumed trips. */
    bool has_assumed_trips;
    int assumed_trips;
    pod_monitor *monitor;
    /* By argument and by result, whether the compiler chooses its sharding if the program gives it
     * none. Otherwise it is replicated. NULL stands for all. */
    const bool *open_arguments, *open_results;
    /* Whole axes of the mesh cut each argument and result evenly, as JAX's arrays need. And an
     * argument is donated only if some result's shard has its size. */
    bool shards_as_jax;
    pod_rng_sharding shards_rng;
} pod_compile_options;

pod_status pod_compile(const pod_program *program, const pod_topology *topology,
                       const pod_compile_options *options, pod_executable **out, pod_error *err);
void pod_executable_release(pod_executable *executable);

int pod_executable_device_count(const pod_executable *executable);
/* The id of the device at a position of the mesh, or -1 if the mesh has no such position. */
int pod_executable_device(const pod_executable *executable, int position);
/* Notes, and then warnings such as that of a costly reshard. */
const char *pod_executable_note(const pod_executable *executable, int index);

/* Where an array lies. Those in the host's memory take no HBM, and cross PCIe to be used. */
typedef enum pod_memory_kind {
    POD_MEMORY_DEVICE,
    POD_MEMORY_PINNED_HOST,
    POD_MEMORY_UNPINNED_HOST
} pod_memory_kind;

/* An argument or a result. Its memory is the executable's. */
typedef struct pod_array_info {
    const char *name; /* may be NULL */
    pod_type whole;
    pod_type shard;  /* the same on each device, so the last shards may end in padding */
    bool is_donated; /* the program lets a result take this argument's memory */
    pod_memory_kind memory;
} pod_array_info;

int pod_executable_argument_count(const pod_executable *executable);
int pod_executable_result_count(const pod_executable *executable);
/* NULL if there is none of that index. */
const pod_array_info *pod_executable_argument(const pod_executable *executable, int index);
const pod_array_info *pod_executable_result(const pod_executable *executable, int index);

/* ---- A profile: the time and the memory that an executable takes */

typedef struct pod_profile pod_profile;

typedef struct pod_simulate_options {
    size_t size;
    bool forbids_overlap;   /* each op waits for the one before */
    bool has_same_operands; /* as the run before, so that one may have stayed on the chip */
    double skipped_share;   /* of the MXUs' tiles of weights, as if they were zero and skipped */
    pod_monitor *monitor;
    /* Each stretch of a device's work between two collectives takes up to this share longer, from 0
     * to 1. The seed chooses by how much. */
    double jitter;
    uint64_t seed;
} pod_simulate_options;

/* It computes no value, and allocates nothing by the size of an array. */
pod_status pod_simulate(const pod_executable *executable, const pod_simulate_options *options,
                        pod_profile **out, pod_error *err);
void pod_profile_release(pod_profile *profile);

/* Its memory is the profile's. Later versions may add fields at the end. */
typedef struct pod_summary {
    double time_s;
    /* These are means over the devices, and add up to `time_s`. The last is the wait for other
     * devices' work: bubbles, skew and stragglers. */
    double compute_s, memory_s, network_s, overhead_s, sparse_core_s, host_s, idle_s;
    double period_s; /* between the starts of runs in a row, if a pipeline is kept full */
    double flops;    /* of the products, over all devices, without padding or recomputation */
    double mfu;      /* their share of the bf16 peak of the devices that run */
    int64_t hbm_peak_bytes, hbm_capacity_bytes; /* of the fullest device */
    int64_t offloaded_bytes;                    /* to the host, by each device */
    bool fits, fits_host;
} pod_summary;

const pod_summary *pod_profile_summary(const pod_profile *profile);

/* One collective op. Its memory is the profile's. */
typedef struct pod_collective_info {
    const char *op, *algorithm;    /* such as "all-gather" and "bucket" */
    const char *location, *reason; /* of the op that needs it; either may be NULL */
    int64_t bytes;                 /* the larger of one device's input and output */
    int64_t count;                 /* of its runs, in one run of the program */
    int group_size;
    /* Of one run: beside what starts with it, alone on the links, and as the cores wait for it. */
    double time_s, alone_s, exposed_s;
} pod_collective_info;

/* In the program's order. NULL once `index` is past the last. */
const pod_collective_info *pod_profile_collective(const pod_profile *profile, int index);
const char *pod_profile_note(const pod_profile *profile, int index);

/* ---- A client: what computes the values of a topology's devices
 *
 * Without a communicator, one process hosts all the devices, and any number of threads may use the
 * client at once. With one, each rank hosts a block of the chips, in the order of the ranks. Every
 * rank then makes the calls that are marked "collective", in the same order and one at a time. If
 * such a call fails or is cancelled on one rank, all get that rank's status and message. All
 * get POD_EINVAL if their topologies or executables differ. A rank whose client is NULL cannot tell
 * the others, which wait for it. */

typedef struct pod_client pod_client;

typedef enum pod_sums {
    POD_SUMS_EXACT, /* a matmul's terms are added in one order, on every host */
    POD_SUMS_FAST   /* the host's matrix units, if it has any, add them in their own order */
} pod_sums;

typedef struct pod_client_options {
    size_t size;
    const char *backend; /* "cpu", or "cuda" for an NVIDIA GPU */
    const char *kernel;  /* for the MXU's products, such as "avx2"; all give the same bits */
    int threads;         /* of each rank; by default, the ranks of a machine share its CPUs */
    /* Points to an MPI_Comm, which is duplicated. MPI must have the ABI of Open MPI or MPICH,
     * and must have been started with MPI_THREAD_FUNNELED or more. */
    const void *mpi_comm;
    pod_sums sums;
} pod_client_options;

/* Both are collective. Release a client before MPI_Finalize. A rank whose communicator is refused,
 * or cannot be read since the options' size is not set, fails alone, and the others wait for it. */
pod_status pod_client_create(const pod_topology *topology, const pod_client_options *options,
                             pod_client **out, pod_error *err);
void pod_client_release(pod_client *client);

/* Whether this rank hosts the device. */
bool pod_client_hosts(const pod_client *client, int device);
/* Of the pod's links, each of which carries bytes one way. */
int pod_client_link_count(const pod_client *client);

/* ---- A buffer: one device's shard of an array, which stays on the rank that hosts the device */

typedef struct pod_buffer pod_buffer;

/* Copies `data`. The buffer serves any client of the same topology and back end. */
pod_status pod_buffer_create(const pod_client *client, int device, const pod_type *type,
                             const void *data, pod_buffer **out, pod_error *err);
/* No call may still be using the buffer. */
void pod_buffer_release(pod_buffer *buffer);

int pod_buffer_device(const pod_buffer *buffer);
const pod_type *pod_buffer_type(const pod_buffer *buffer);
/* A buffer that was donated is deleted: it has no data, but must still be released. NULL,
 * as a list has for another rank's device, is not deleted. */
bool pod_buffer_is_deleted(const pod_buffer *buffer);
/* Copies the data out. `bytes` must be its size. */
pod_status pod_buffer_read(pod_buffer *buffer, void *data, size_t bytes, pod_error *err);

/* ---- Executing
 *
 * A sharded array is a list of buffers, one for each position of the executable's mesh, with NULL
 * where another rank hosts the device. A list that a call fills is all NULL after a failure. */

/* Cuts this rank's shards of an argument from a whole array of `bytes` bytes. */
pod_status pod_shard_argument(const pod_client *client, const pod_executable *executable, int index,
                              const void *whole, size_t bytes, pod_buffer **out_shards,
                              pod_error *err);
/* Collective. Puts a result together on each rank whose `whole` is not NULL. */
pod_status pod_gather_result(const pod_client *client, const pod_executable *executable, int index,
                             pod_buffer *const *shards, void *whole, size_t bytes, pod_error *err);

/* What this rank's devices did in one run. The caller sets the first two fields, and no more than
 * `size` bytes are written. */
typedef struct pod_execute_stats {
    size_t size;
    int64_t *link_bytes;    /* NULL, or room for what they sent over each of the client's links */
    int64_t moved_bytes;    /* the sum of those */
    int64_t most_trips;     /* of any loop that depends on the data; -1 if none ran */
    double execute_s;       /* by the host's clock */
    double mxu_flops_per_s; /* of the products, by the host's clock */
    double rounding_error;  /* a bound on what the collectives' sums have left in any element */
    /* The least share of all-zero tiles of weights on a device. Infinite if none was counted. */
    double zero_tile_share;
} pod_execute_stats;

/* The host's side of a program's send and recv ops, to which JAX lowers its callbacks. Each device
 * calls these in the program's order, on the rank that hosts it and on the thread that called
 * pod_execute. `position` is the device's in the mesh, and `data` lasts only for the call. One that
 * fails ends the run on every rank, with its status and message. Without a communicator, they may
 * use the library, and even the same client. */
typedef struct pod_host_callbacks {
    void *context;
    pod_status (*send)(void *context, int position, int64_t channel, const void *data, size_t bytes,
                       pod_error *err);
    pod_status (*receive)(void *context, int position, int64_t channel, void *data, size_t bytes,
                          pod_error *err);
} pod_host_callbacks;

typedef struct pod_execute_options {
    size_t size;
    const bool *donated;    /* by argument, in place of each pod_array_info's `is_donated` */
    bool counts_zero_tiles; /* for the statistics; it reads all weights once more */
    pod_execute_stats *stats;
    pod_monitor *monitor;
    /* Without these, what the program sends is dropped, and one that needs an answer is refused. */
    const pod_host_callbacks *host;
} pod_execute_options;

/* Collective, also for a rank that hosts none of the executable's devices. With n devices, shard p
 * of argument i is arguments[i * n + p], and the results lie likewise. The caller releases them.
 * The two lists must not overlap: that is refused, and leaves both as they were.
 *
 * The run takes over the memory of donated buffers, which no other argument or call may be using.
 * A call that is refused for its arguments deletes none of them. One that fails or is cancelled
 * later deletes either all or none, on every rank. Other buffers never change. */
pod_status pod_execute(const pod_client *client, const pod_executable *executable,
                       pod_buffer *const *arguments, const pod_execute_options *options,
                       pod_buffer **out_results, pod_error *err);

/* ---- The command line, as a function */

/* Runs a command of the podsim program in this process, which hosts all the chips. `words` is its
 * command line after the program's name, such as {"topo", "--pod", "v5e-16"}.
 *
 * *out_json is the report that --json prints, which the caller frees with free(). It is NULL if the
 * run failed before it had one. A failed check leaves a report, and so does a sweep of which only
 * some runs failed. */
pod_status pod_run(int count, const char *const *words, char **out_json, pod_error *err);

/* An option of some command, as --help lists it. Its strings are never freed. */
typedef struct pod_flag {
    const char *name;       /* with its dashes */
    const char *value_name; /* NULL for a switch */
    const char *help;
    bool repeats; /* it may be given several times, and all its values apply */
} pod_flag;

/* For building a front end: count `index` up from 0 until this is false. */
bool pod_flag_at(int index, pod_flag *out);
/* Whether the command that `words` name, such as {"sweep", "train"}, takes a flag such as "--seq".
 * False also if there is no such command or flag. */
bool pod_takes_flag(int count, const char *const *words, const char *flag);

/* As pod_run. `monitor` may be NULL. */
pod_status pod_run_monitored(pod_monitor *monitor, int count, const char *const *words,
                             char **out_json, pod_error *err);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
