/* A command and its options, as text. One table of options serves the command line, its help, the
 * library's interface and sweeps. */
#ifndef POD_LAUNCHER_REQUEST_REQUEST_H
#define POD_LAUNCHER_REQUEST_REQUEST_H

#include "base/text.h"

#include <stdbool.h>

typedef enum pod_command {
    POD_TOPO,
    POD_MATMUL,
    POD_COLLECTIVE,
    POD_RUN,
    POD_TRAIN,
    POD_PREFILL,
    POD_DECODE,
    POD_MODELS,
    POD_COMPARE,
    POD_JOBS,
    POD_OCS,
    POD_CALIBRATE,
    POD_SEARCH,
    POD_SWEEP,
    POD_COMMAND_COUNT
} pod_command;
extern const char *const pod_command_names[POD_COMMAND_COUNT];

typedef enum pod_option {
    POD_OPT_MODEL,
    POD_OPT_SEQ,
    POD_OPT_CONTEXT,
    POD_OPT_BATCH,
    POD_OPT_BATCH_PER_DEVICE,
    POD_OPT_DIMS,
    POD_OPT_DTYPE,
    POD_OPT_PARAM_DTYPE,
    POD_OPT_GRAD_DTYPE,
    POD_OPT_MU_DTYPE,
    POD_OPT_KV_DTYPE,
    POD_OPT_SHARD_CACHE,
    POD_OPT_ATTENTION,
    POD_OPT_CONTEXT_PARALLEL,
    POD_OPT_KERNELS,
    POD_OPT_SEQUENCE_PARALLEL,
    POD_OPT_CAPACITY_FACTOR,
    POD_OPT_EXPERT_SKEW,
    POD_OPT_EXPERT_DISPATCH,
    POD_OPT_TP_AS_EP,
    POD_OPT_MICROBATCHES,
    POD_OPT_PIPELINE_REPEATS,
    POD_OPT_PIPELINE_SCHEDULE,
    POD_OPT_ACCUMULATE,
    POD_OPT_REMAT,
    POD_OPT_SAVE,
    POD_OPT_OFFLOAD,
    POD_OPT_VOCAB_TILES,
    POD_OPT_MTP_LAYERS,
    POD_OPT_OPTIMIZER,
    POD_OPT_SHARD_OPTIMIZER,
    POD_OPT_LEARNING_RATE,
    POD_OPT_STEPS,
    POD_OPT_TOKENS,
    POD_OPT_PRICE,
    POD_OPT_CHIP_MTBF,
    POD_OPT_CHECKPOINT_EVERY,
    POD_OPT_RESTART,
    POD_OPT_STORAGE,
    POD_OPT_LATENCY,
    POD_OPT_OUT_DTYPE,
    POD_OPT_PRECISION,
    POD_OPT_BYTES,
    POD_OPT_OVER,
    POD_OPT_GROUPS,
    POD_OPT_PAIRS,
    POD_OPT_SIZES,
    POD_OPT_TRIPS,
    POD_OPT_SHARD_RNG,
    POD_OPT_VERIFY,
    POD_OPT_TOLERANCE,
    POD_OPT_DUMP,
    POD_OPT_AVAILABILITY,
    POD_OPT_TOP,
    POD_OPT_BUDGET,
    POD_OPT_EXHAUSTIVE,
    POD_OPT_VARY,
    POD_OPT_POD,
    POD_OPT_SHAPE,
    POD_OPT_WRAP,
    POD_OPT_TWIST,
    POD_OPT_NETWORK,
    POD_OPT_SLICES,
    POD_OPT_DCN_NETWORK,
    POD_OPT_SOFTWARE,
    POD_OPT_ROUTING,
    POD_OPT_SET,
    POD_OPT_IDEAL,
    POD_OPT_FAIL,
    POD_OPT_SLOW,
    POD_OPT_MESH,
    POD_OPT_PLACEMENT,
    POD_OPT_ALGORITHM,
    POD_OPT_SCHEDULE,
    POD_OPT_WRITE_SCHEDULE,
    POD_OPT_OVERLAP,
    POD_OPT_JITTER,
    POD_OPT_SKIP_ZERO_TILES,
    POD_OPT_SAME_OPERANDS,
    POD_OPT_ENGINE,
    POD_OPT_TIME_ONLY,
    POD_OPT_VALUES,
    POD_OPT_IN,
    POD_OPT_OUT,
    POD_OPT_SEED,
    POD_OPT_NUMERICS,
    POD_OPT_SUMS,
    POD_OPT_BACKEND,
    POD_OPT_KERNEL,
    POD_OPT_THREADS,
    POD_OPT_TRACE,
    POD_OPT_REPORT,
    POD_OPT_JSON,
    POD_OPT_CSV,
    POD_OPT_SUMMARY,
    POD_OPT_CLOCK,
    POD_OPTION_COUNT
} pod_option;

typedef struct pod_option_info {
    const char *name;
    const char *value_name; /* NULL for a switch */
    unsigned commands;      /* a bit for each pod_command that takes it */
    enum {
        POD_ONCE,     /* one value, which may hold commas; a sweep lists several by repeating it */
        POD_ONE_WORD, /* one value without commas, so a sweep's list may use them too */
        POD_REPEATS   /* any number of values, all of which apply */
    } form;
    const char *help;
} pod_option_info;
extern const pod_option_info pod_options[POD_OPTION_COUNT];

/* `flag` has its dashes. Gives POD_OPTION_COUNT if there is none. */
pod_option pod_option_named(const char *flag);
bool pod_command_takes(pod_command command, pod_option option);
/* Whether only a script takes it. */
bool pod_is_script_option(pod_option option);
pod_strings pod_commands_that_take(pod_arena *arena, pod_option option);
/* "--seq 8192", or "--twist". */
const char *pod_option_format(pod_arena *arena, pod_option option, const char *value);

typedef struct pod_request {
    pod_command command; /* never a sweep or a search, but the command that it repeats */
    bool is_sweep, is_search;
    bool is_script;      /* It is for all the programs that a JAX script runs. */
    bool speaks_maxtext; /* its flags came from MaxText's settings */
    bool is_trial; /* It is one of many runs, and so gives no advice that takes more compiling. */
    pod_strings operands;
    pod_strings values[POD_OPTION_COUNT];
} pod_request;

/* `words` is a command line without the program's name. */
pod_status pod_request_parse(pod_arena *arena, const pod_strings *words, pod_request *out,
                             pod_error *err);
/* `words` are those of `python -m podsim`. The script's own command line gives the operands. */
pod_status pod_script_request_parse(pod_arena *arena, const pod_strings *words, pod_request *out,
                                    pod_error *err);
/* The words that give one run, or one search, of this request again. */
pod_strings pod_request_words(pod_arena *arena, const pod_request *request);

pod_status pod_command_find(pod_arena *arena, const char *name, pod_command *out, pod_error *err);
/* Counts the options of its sweep and its search too. */
bool pod_request_takes(const pod_request *request, pod_option option);
/* Fails, with advice, unless the request takes `flag`. */
pod_status pod_option_find(pod_arena *arena, const pod_request *request, const char *flag,
                           pod_option *out, pod_error *err);

static inline bool pod_is_model_command(pod_command command)
{
    return command == POD_TRAIN || command == POD_PREFILL || command == POD_DECODE;
}

/* Makes `value` the option's only one, or with NULL takes the option away. Copies of the request
 * keep theirs. */
void pod_option_set(pod_arena *arena, pod_request *request, pod_option option, const char *value);

/* NULL if the option is absent; "" for a switch that is present. */
static inline const char *pod_option_value(const pod_request *request, pod_option option)
{
    return request->values[option].count ? request->values[option].items[0] : NULL;
}

static inline bool pod_option_given(const pod_request *request, pod_option option)
{
    return request->values[option].count > 0;
}

/* Each of these leaves *out as it is if the option is absent. `choices` is "a,b,c". */
pod_status pod_option_integer(const pod_request *request, pod_option option, int least, int most,
                              int *out, pod_error *err);
pod_status pod_option_choice(pod_arena *arena, const pod_request *request, pod_option option,
                             const char *choices, int *out, pod_error *err);

/* Puts the option's name before the message, unless `status` is POD_OK. */
pod_status pod_blame_option(pod_option option, pod_status status, pod_error *err);

#endif
