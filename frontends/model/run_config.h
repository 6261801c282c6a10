/* How a model is run: on what batch, in what types, cut up how, and keeping what. */
#ifndef POD_FRONTENDS_MODEL_RUN_CONFIG_H
#define POD_FRONTENDS_MODEL_RUN_CONFIG_H

#include "base/dtype.h"
#include "frontends/model/kernels.h"
#include "frontends/model/model.h"

typedef enum pod_model_phase { POD_TRAINING, POD_PREFILLING, POD_DECODING } pod_model_phase;

/* The mesh axes, from least traffic to most. */
#define POD_PARALLELISM_NAMES "pp,dp,fsdp,cp,ep,tp"
typedef enum pod_parallelism {
    POD_PP,
    POD_DP,
    POD_FSDP,
    POD_CP,
    POD_EP,
    POD_TP,
    POD_PARALLELISM_COUNT
} pod_parallelism;

/* What a layer's forward pass can keep for its backward pass. */
#define POD_CHECKPOINT_NAMES                                                                       \
    "layer_input,q,k,v,context,out,mlp_in,mlp_gate,mlp_up,experts_gate,experts_up,mlp_out"
typedef enum pod_activation {
    POD_LAYER_INPUT,
    POD_QUERIES,
    POD_KEYS,
    POD_VALUES,
    POD_CONTEXT,
    POD_ATTENTION_OUT,
    POD_MLP_IN, /* the router's logits; as a name, also POD_MLP_IN_PARTS */
    POD_MLP_GATE,
    POD_MLP_UP,
    POD_EXPERTS_GATE,
    POD_EXPERTS_UP,
    POD_MLP_OUT,
    POD_CHECKPOINT_COUNT
} pod_activation;
/* Beside the activations that have a name: those that only `--remat none` keeps. */
#define POD_OTHER_ACTIVATION POD_CHECKPOINT_COUNT
enum {
    POD_MLP_IN_PARTS =
        1 << POD_MLP_GATE | 1 << POD_MLP_UP | 1 << POD_EXPERTS_GATE | 1 << POD_EXPERTS_UP
};

#define POD_REMAT_NAMES "none,minimal,full"
typedef enum pod_remat { POD_REMAT_NONE, POD_REMAT_MINIMAL, POD_REMAT_FULL } pod_remat;

/* With none, the step gives the gradients themselves. */
#define POD_OPTIMIZER_NAMES "adamw,sgd,muon,adafactor,none"
typedef enum pod_optimizer {
    POD_ADAMW,
    POD_SGD,
    POD_MUON,
    POD_ADAFACTOR,
    POD_NO_OPTIMIZER
} pod_optimizer;

/* How the devices of cp get each other's keys. With the first two, a short window takes only the
 * keys that it reaches. */
#define POD_CONTEXT_PARALLEL_NAMES "gather,ring,gather-all"
typedef enum pod_context_parallel {
    POD_GATHER_KEYS,
    POD_RING_OF_KEYS,
    POD_GATHER_ALL_KEYS
} pod_context_parallel;

/* How tokens reach dropless experts. A graph whose way is still to be chosen has all-to-alls. */
#define POD_DISPATCH_NAMES "auto,all-to-all,gather"
typedef enum pod_dispatch {
    POD_FASTER_DISPATCH,
    POD_ALL_TO_ALL_DISPATCH,
    POD_GATHER_DISPATCH
} pod_dispatch;

/* With repeats, 1F1B is called interleaved. */
typedef enum pod_pipeline_schedule { POD_GPIPE, POD_1F1B } pod_pipeline_schedule;
#define POD_SCHEDULE_NAMES "gpipe,1f1b,interleaved"

/* What a mesh must suit to be worth recommending. Zeros set no limit, and no graph reads these. */
typedef struct pod_mesh_limits {
    int slices;
    double hbm_capacity_bytes; /* of one device */
    double state_bytes;        /* of the weights and, in training, their gradients and moments */
    double expert_share;       /* of those bytes */
} pod_mesh_limits;

typedef struct pod_run_config {
    pod_model_phase phase;
    int64_t batch; /* sequences, over the whole pod and all microbatches */
    int64_t seq;   /* tokens in each; when decoding, in the cache, the new one included */
    int degrees[POD_PARALLELISM_COUNT]; /* the size of each axis, as in "8-way tensor parallel" */
    pod_dtype dtype;                    /* of the layers' weight matmuls: bf16, f32, int8 or fp8 */
    pod_dtype param_dtype, kv_dtype;
    bool shards_cache;        /* over the batch, where tp would replicate it */
    bool has_dense_attention; /* whose scores pass through HBM; or else a flash kernel */
    bool shards_sequence;     /* over tp, between the matmuls */
    double capacity_factor;   /* 0 for dropless experts */
    int microbatches;         /* in the pipeline; 1 without one */
    int pipeline_repeats;     /* how often a microbatch goes round the stages */

    pod_context_parallel context_parallel;

    /* Only for dropless experts: */
    pod_dispatch dispatch;
    double expert_skew; /* the fullest expert's load over the mean; 0 counts as 1 */
    bool uses_tp_as_ep; /* tp shares out whole experts, instead of cutting each one */

    pod_kernel_config kernels;
    pod_mesh_limits limits;

    /* Only for training: */
    int accumulation_steps;
    pod_pipeline_schedule schedule; /* POD_GPIPE without a pipeline */
    pod_remat remat;
    unsigned saved, offloaded; /* a bit for each pod_activation, beyond what `remat` keeps */
    int vocab_tiles; /* above 1, the logits are made for so many parts of a sequence in turn */
    pod_dtype grad_dtype, mu_dtype; /* of the gradients' sums, and of the first moment */
    int mtp_layers;                 /* each of which predicts one token further */
    pod_optimizer optimizer;
    bool shards_optimizer; /* over dp too */
    bool offloads_optimizer;
    double learning_rate;
} pod_run_config;

static inline double pod_step_tokens(const pod_run_config *run)
{
    return (double)run->batch * (run->phase == POD_DECODING ? 1 : (double)run->seq);
}

static inline const char *pod_schedule_name(const pod_run_config *run)
{
    return run->schedule == POD_GPIPE  ? "gpipe"
           : run->pipeline_repeats > 1 ? "interleaved"
                                       : "1f1b";
}

/* The most microbatches whose activations a stage holds at once, bubbles aside. */
static inline int pod_held_microbatches(const pod_run_config *run)
{
    bool is_limited = run->schedule == POD_1F1B && run->microbatches > run->degrees[POD_PP];
    return is_limited ? run->degrees[POD_PP] : run->microbatches;
}

static inline int pod_device_count(const pod_run_config *run)
{
    int devices = 1;
    for (int kind = 0; kind < POD_PARALLELISM_COUNT; kind++)
        devices *= run->degrees[kind];
    return devices;
}

static inline bool pod_has_moments(const pod_run_config *run)
{
    return run->optimizer != POD_SGD && run->optimizer != POD_NO_OPTIMIZER;
}

static inline bool pod_has_momentum(const pod_run_config *run)
{
    return run->optimizer == POD_ADAMW || run->optimizer == POD_MUON;
}

/* These two are for one parameter. The second leaves out any state that is offloaded. */
static inline double pod_param_bytes(const pod_run_config *run)
{
    return pod_dtypes[run->param_dtype].bits / 8.0;
}
double pod_least_moment_bytes(const pod_run_config *run);

/* A bit for each of POD_MLP_IN_PARTS that the model has. */
unsigned pod_mlp_in_parts(const pod_model *model);

/* Whether the forward pass keeps it, in HBM or on the host. */
bool pod_keeps(const pod_run_config *run, pod_activation which);
/* The same, as a bit for each. */
unsigned pod_kept_activations(const pod_run_config *run);

/* Refuses what does not divide, and names the nearest choice that does. */
pod_status pod_run_config_check(pod_arena *arena, const pod_model *model, const pod_run_config *run,
                                pod_error *err);

#endif
