/* Running a program with real values: where its arguments come from, and where its results go. */
#ifndef POD_LAUNCHER_VALUES_VALUES_H
#define POD_LAUNCHER_VALUES_VALUES_H

#include "base/random.h"
#include "launcher/invocation.h"
#include "runtime/reference.h"
#include "simulator/profile.h"

/* The whole arrays of a run. Only the root rank has their data, and of the inputs only if the feed
 * asks for them, since the host would otherwise hold them twice. */
typedef struct pod_whole_run {
    pod_tensor *inputs, *outputs;
    int unequal_copies;    /* shards that should repeat another's bits, and do not */
    double rounding_error; /* the collectives' bound */
} pod_whole_run;

/* What a workload wants of its runs. Only `runs` must be set. */
typedef struct pod_feed {
    int runs;
    /* This many results, after the first, are the first arguments of the next run. They stay on
     * their ranks. */
    int state_count;
    /* Makes an input that no file gives, in place of random numbers. */
    pod_tensor (*make)(pod_arena *arena, const void *context, int argument);
    /* Sees the first result of each run, on the root rank. */
    void (*see)(void *context, const pod_tensor *first_result);
    void *context;
    const double *slacks;         /* for pod_verify_sharding */
    bool bounds_rounding;         /* so that the run has its `rounding_error` */
    bool returns_inputs;          /* of a single run */
    bool may_exceed_hbm;          /* since it stands in for a program that fits */
    bool may_have_unequal_copies; /* as a user's shard_map can; otherwise they fail the run */
} pod_feed;

/* All of it: reads or makes the inputs, shards them, executes, gathers the results, writes them to
 * --out, and does what --verify asks. `graph` is the program before it was partitioned. `out` and
 * --verify are of the last run. */
pod_status pod_values_run(pod_invocation *inv, const pod_graph *graph, const pod_profile *profile,
                          const pod_feed *feed, pod_whole_run *out, pod_error *err);

/* Reads or makes each argument, whole. For the root rank alone. */
pod_status pod_read_inputs(pod_invocation *inv, const pod_values *arguments, const pod_feed *feed,
                           pod_tensor *inputs, pod_error *err);

/* Every file can be read as this, which serves until the arguments' types are known. */
#define POD_ANY_FILE_DTYPE POD_F8E4M3FN

/* The shapes of the --in files, which are to be read as `dtype`. */
pod_status pod_input_shapes(pod_invocation *inv, pod_dtype dtype, pod_type **out, pod_error *err);
/* Any --in files must be one for each argument, and of its shape. `order` ends the message. */
pod_status pod_check_input_shapes(const pod_invocation *inv, const pod_values *arguments,
                                  const pod_type *shapes, const char *order, pod_error *err);

/* Where the numbers of input number `index` come from, if no file gives them. */
pod_random pod_input_random(const pod_invocation *inv, int index);
/* Reports the results' checksum and oddities, and writes them to --out. For the root rank alone. */
pod_status pod_deliver_outputs(pod_invocation *inv, const pod_whole_run *run, int count,
                               pod_error *err);
void pod_describe_checksum(const pod_invocation *inv, uint64_t checksum);
/* For a check that the root rank runs while the others wait, and so with their cores too. */
pod_compute pod_compute_for_checking(const pod_invocation *inv);

typedef struct pod_verdict {
    const char *reference, *where; /* "the unsharded product", "element 7 of C" */
    double error, tolerance;
    double largest; /* of the results */
} pod_verdict;

/* Adds the verdict to the report, and gives POD_ECHECK if the error is above the tolerance. */
pod_status pod_judge(pod_invocation *inv, const pod_verdict *verdict, pod_error *err);

#endif
