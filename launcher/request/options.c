/* Every command's name and every option. */
#include "launcher/request/request.h"

#include <string.h>

const char *const pod_command_names[POD_COMMAND_COUNT] = {
    "topo",   "matmul",  "collective", "run", "train",     "prefill", "decode",
    "models", "compare", "jobs",       "ocs", "calibrate", "search",  "sweep"};

/* Sets of commands. */
enum {
    TOPO = 1 << POD_TOPO,
    MATMUL = 1 << POD_MATMUL,
    COLLECTIVE = 1 << POD_COLLECTIVE,
    RUN = 1 << POD_RUN,
    TRAIN = 1 << POD_TRAIN,
    PREFILL = 1 << POD_PREFILL,
    DECODE = 1 << POD_DECODE,
    CATALOGUE = 1 << POD_MODELS,
    COMPARE = 1 << POD_COMPARE,
    JOBS = 1 << POD_JOBS,
    OCS = 1 << POD_OCS,
    CALIBRATE = 1 << POD_CALIBRATE,
    SEARCH = 1 << POD_SEARCH,
    SWEEP = 1 << POD_SWEEP,
    SCRIPT = 1 << POD_COMMAND_COUNT, /* python -m podsim, which takes the options of run too */
    SERVING = PREFILL | DECODE,
    MODELS = TRAIN | SERVING,
    GRAPHS = MATMUL | RUN | MODELS,     /* that have a graph to partition */
    PROGRAMS = GRAPHS | COLLECTIVE,     /* that have a device program to run */
    SLICES = PROGRAMS | COMPARE | TOPO, /* that look at a slice's links */
    WIRED = SLICES | JOBS,              /* whose pod has links */
    PODS = WIRED | OCS
};

// clang-format off
const pod_option_info pod_options[POD_OPTION_COUNT] = {
    [POD_OPT_MODEL] = {"--model", "MODEL", MODELS, POD_ONCE,
        "a name from 'podsim models', a config.json or layers=2,..."},
    [POD_OPT_SEQ] = {"--seq", "N", TRAIN | PREFILL, POD_ONE_WORD,
        "tokens in each sequence (default 2048)"},
    [POD_OPT_CONTEXT] = {"--context", "N", DECODE, POD_ONE_WORD,
        "tokens in each sequence's cache (default 2048)"},
    [POD_OPT_BATCH] = {"--batch", "N", MODELS, POD_ONE_WORD,
        "sequences in a step, over the whole pod"},
    [POD_OPT_BATCH_PER_DEVICE] = {"--batch-per-device", "N", MODELS, POD_ONE_WORD,
        "in place of --batch, so that it grows with the pod; may be 0.25"},
    [POD_OPT_DIMS] = {"--dims", "I=N,...", MATMUL, POD_ONCE,
        "sizes of the dimensions that no --in file gives"},
    [POD_OPT_DTYPE] = {"--dtype", "TYPE", MATMUL | COLLECTIVE | COMPARE | MODELS, POD_ONE_WORD,
        "bf16 (default), f32, int8, fp8, ...; of a model, its matmuls'"},
    [POD_OPT_PARAM_DTYPE] = {"--param-dtype", "TYPE", MODELS, POD_ONE_WORD,
        "of the stored weights (default: f32 to train, --dtype to serve)"},
    [POD_OPT_GRAD_DTYPE] = {"--grad-dtype", "TYPE", TRAIN, POD_ONE_WORD,
        "of the gradients: bf16 or f32 (default: --param-dtype)"},
    [POD_OPT_MU_DTYPE] = {"--mu-dtype", "TYPE", TRAIN, POD_ONE_WORD,
        "of the optimizer's first moment (default: --param-dtype)"},
    [POD_OPT_KV_DTYPE] = {"--kv-dtype", "TYPE", SERVING, POD_ONE_WORD,
        "of the cache: bf16 (default), f32, int8 or fp8"},
    [POD_OPT_SHARD_CACHE] = {"--shard-cache", NULL, SERVING, POD_ONCE,
        "shard the cache over the batch where tp would replicate it"},
    [POD_OPT_ATTENTION] = {"--attention", "flash|dense", MODELS, POD_ONE_WORD,
        "dense passes the scores through HBM (default flash)"},
    [POD_OPT_CONTEXT_PARALLEL] = {"--context-parallel", "HOW", TRAIN | PREFILL, POD_ONE_WORD,
        "how cp moves keys: gather (default), ring or gather-all"},
    [POD_OPT_KERNELS] = {"--kernels", "KEY=VALUE,...", MODELS, POD_ONCE,
        "blocks and tiles, as in forward=512x512 (default tuned)"},
    [POD_OPT_SEQUENCE_PARALLEL] = {"--sequence-parallel", "on|off", TRAIN | PREFILL, POD_ONE_WORD,
        "shard the sequence over tp between matmuls (default on)"},
    [POD_OPT_CAPACITY_FACTOR] = {"--capacity-factor", "X", MODELS, POD_ONE_WORD,
        "an expert's room, over an even load (default: no drops)"},
    [POD_OPT_EXPERT_SKEW] = {"--expert-skew", "R", MODELS, POD_ONE_WORD,
        "the fullest expert's load over the mean, with no drops (default 1)"},
    [POD_OPT_EXPERT_DISPATCH] = {"--expert-dispatch", "WAY", MODELS, POD_ONE_WORD,
        "all-to-all, gather, or auto (default) for the faster"},
    [POD_OPT_TP_AS_EP] = {"--tp-as-ep", NULL, MODELS, POD_ONCE,
        "let tp share out whole experts, as ep does"},
    [POD_OPT_MICROBATCHES] = {"--microbatches", "N", MODELS, POD_ONE_WORD,
        "in the pipeline (default: pp); in training without pp, as --accumulate"},
    [POD_OPT_PIPELINE_REPEATS] = {"--pipeline-repeats", "N", MODELS, POD_ONE_WORD,
        "times that a microbatch goes round the stages (default 1)"},
    [POD_OPT_PIPELINE_SCHEDULE] = {"--pipeline-schedule", "NAME", TRAIN, POD_ONE_WORD,
        "gpipe (the default), 1f1b, or interleaved, which is 1f1b with repeats"},
    [POD_OPT_ACCUMULATE] = {"--accumulate", "N", TRAIN, POD_ONE_WORD,
        "split the batch in N, and add up the gradients"},
    [POD_OPT_REMAT] = {"--remat", "none|minimal|full", TRAIN, POD_ONE_WORD,
        "minimal saves each weight matmul's result (default full)"},
    [POD_OPT_SAVE] = {"--save", "NAMES", TRAIN, POD_ONCE,
        "keep any of layer_input,q,k,v,context,out,mlp_in,mlp_gate,mlp_up,mlp_out"},
    [POD_OPT_OFFLOAD] = {"--offload", "NAMES", TRAIN, POD_ONCE,
        "keep any of those, or the optimizer, on the host"},
    [POD_OPT_VOCAB_TILES] = {"--vocab-tiles", "N", TRAIN, POD_ONE_WORD,
        "make the logits in N parts, to save memory (default 1)"},
    [POD_OPT_MTP_LAYERS] = {"--mtp-layers", "N", TRAIN, POD_ONE_WORD,
        "extra layers, each to predict one token further (default 0)"},
    [POD_OPT_OPTIMIZER] = {"--optimizer", "NAME", TRAIN, POD_ONE_WORD,
        "adamw (default), sgd, muon, adafactor, or none for gradients"},
    [POD_OPT_SHARD_OPTIMIZER] = {"--shard-optimizer", NULL, TRAIN, POD_ONCE,
        "shard the optimizer's state over dp too"},
    [POD_OPT_LEARNING_RATE] = {"--learning-rate", "X", TRAIN, POD_ONE_WORD,
        "with --values (default 0.001)"},
    [POD_OPT_STEPS] = {"--steps", "N", TRAIN | JOBS, POD_ONE_WORD,
        "to train for, with --values (default 1); of each job, at least (default 4)"},
    [POD_OPT_TOKENS] = {"--tokens", "N", MODELS, POD_ONE_WORD,
        "a budget such as 15T or 15e12, for days and cost"},
    [POD_OPT_PRICE] = {"--price", "USD", MODELS, POD_ONE_WORD,
        "of a chip for an hour (default: the list price)"},
    [POD_OPT_CHIP_MTBF] = {"--chip-mtbf", "HOURS", TRAIN, POD_ONE_WORD,
        "between one chip's failures; days and cost then include them"},
    [POD_OPT_CHECKPOINT_EVERY] = {"--checkpoint-every", "TIME", TRAIN, POD_ONE_WORD,
        "such as 30min or 2h (default: the best interval)"},
    [POD_OPT_RESTART] = {"--restart", "TIME", TRAIN, POD_ONE_WORD,
        "from a failure until the job reads its checkpoint (default 10min)"},
    [POD_OPT_STORAGE] = {"--storage", "GB/S", TRAIN, POD_ONE_WORD,
        "the rate of the checkpoints' storage (default: that of the hosts)"},
    [POD_OPT_LATENCY] = {"--latency", "TIME", SERVING, POD_ONE_WORD,
        "the longest that a step may take, such as 20ms"},
    [POD_OPT_OUT_DTYPE] = {"--out-dtype", "TYPE", MATMUL, POD_ONE_WORD,
        "type of the result (default: the operands')"},
    [POD_OPT_PRECISION] = {"--precision", "P", MATMUL, POD_ONE_WORD,
        "default, high or highest: f32 in 1, 3 or 6 bf16 passes"},
    [POD_OPT_BYTES] = {"--bytes", "SIZE", COLLECTIVE | COMPARE, POD_ONE_WORD,
        "the larger of one device's input and output, such as 64MiB"},
    [POD_OPT_OVER] = {"--over", "AXES", COLLECTIVE | COMPARE, POD_ONCE,
        "mesh axes that a group spans (default: all); groups run at once"},
    [POD_OPT_GROUPS] = {"--groups", "LISTS", COLLECTIVE | COMPARE, POD_ONCE,
        "groups of mesh positions in place of --over: '0,1,2;5,6,7'"},
    [POD_OPT_PAIRS] = {"--pairs", "LIST", COLLECTIVE, POD_ONCE,
        "for permute, chips that send and receive: '0,0:3,3;1,0:2,2'"},
    [POD_OPT_SIZES] = {"--sizes", "N,...", RUN, POD_ONCE,
        "sizes of the symbolic dimensions that no --in file gives"},
    [POD_OPT_TRIPS] = {"--trips", "N", RUN, POD_ONE_WORD,
        "time each loop that depends on the data for N trips (default 1)"},
    [POD_OPT_SHARD_RNG] = {"--shard-rng", "auto|on|off", RUN, POD_ONE_WORD,
        "each device makes only its own shard of rng_bit_generator's bits"},
    [POD_OPT_VERIFY] = {"--verify", NULL, GRAPHS, POD_ONCE,
        "run unsharded too, and name the first op whose result differs"},
    [POD_OPT_TOLERANCE] = {"--tolerance", "SHARE", GRAPHS, POD_ONE_WORD,
        "for --verify, as a share of an array's largest value"},
    [POD_OPT_DUMP] = {"--dump", "PASS", GRAPHS, POD_ONCE,
        "print the program after a pass, such as partition or cuda, and stop"},
    [POD_OPT_AVAILABILITY] = {"--availability", "P,...", OCS, POD_ONE_WORD,
        "chances that a host is up (default 0.99,0.995,0.999,0.9999)"},
    [POD_OPT_TOP] = {"--top", "N", SEARCH, POD_ONE_WORD,
        "list the N best plans (default 10)"},
    [POD_OPT_BUDGET] = {"--budget", "N", SEARCH, POD_ONE_WORD,
        "time about N plans (default: 160, and fewer on large pods)"},
    [POD_OPT_EXHAUSTIVE] = {"--exhaustive", NULL, SEARCH, POD_ONCE,
        "time every plan, however long that takes"},
    [POD_OPT_VARY] = {"--vary", "FLAG=A;B", SWEEP, POD_REPEATS,
        "sweep any flag; 'off' leaves it out: --vary 'twist=off;on'"},
    [POD_OPT_POD] = {"--pod", "POD", PODS | CALIBRATE, POD_ONE_WORD,
        "a Cloud name (v5e-16), a shape (v5p-4x4x8) or a .cfg file"},
    [POD_OPT_SHAPE] = {"--shape", "AxBxC", PODS, POD_ONE_WORD,
        "another shape for the pod's slice"},
    [POD_OPT_WRAP] = {"--wrap", "AXES", WIRED, POD_ONCE,
        "axes with wraparound links: none, all, or such as x,z"},
    [POD_OPT_TWIST] = {"--twist", NULL, WIRED, POD_ONCE,
        "a twisted torus"},
    [POD_OPT_NETWORK] = {"--network", "NETWORK", WIRED, POD_ONE_WORD,
        "torus, switch, fat-tree, dragonfly, boardfly or a .csv file of links"},
    [POD_OPT_SLICES] = {"--slices", "N", WIRED, POD_ONE_WORD,
        "join N slices over the data-centre network"},
    [POD_OPT_SOFTWARE] = {"--software", "NAME", WIRED, POD_ONE_WORD,
        "the stack: tuned-jax (default), sglang-jax or a .cfg file"},
    [POD_OPT_DCN_NETWORK] = {"--dcn-network", "NETWORK", WIRED, POD_ONE_WORD,
        "between slices: flat (the default), or a graph as for --network"},
    [POD_OPT_ROUTING] = {"--routing", "static|adaptive", WIRED, POD_ONE_WORD,
        "adaptive goes around slow links, and spreads load over longer paths"},
    [POD_OPT_SET] = {"--set", "KEY=VALUE", PODS | CALIBRATE, POD_REPEATS,
        "change a hardware key; 'podsim topo --json' lists them"},
    [POD_OPT_IDEAL] = {"--ideal", NULL, PODS, POD_ONCE,
        "datasheet rates and 1 us a hop, with no fitted losses"},
    [POD_OPT_FAIL] = {"--fail", "PART", WIRED, POD_REPEATS,
        "link:1,2,0:+x, chip:1,2,0, host:1,2,0 or switch:1,2,0:x"},
    [POD_OPT_SLOW] = {"--slow", "PART=SPEED", WIRED, POD_REPEATS,
        "such as chip:1,2,0=0.5, link:1,2,0:+x=0.1 or nic:0,0,0=0.5"},
    [POD_OPT_MESH] = {"--mesh", "A=N,...", SLICES, POD_ONCE,
        "logical axes, from least traffic to most; -1 takes the rest"},
    [POD_OPT_PLACEMENT] = {"--placement", "HOW", SLICES, POD_ONE_WORD,
        "of the mesh: jax, split, contiguous, folded, best or a file"},
    [POD_OPT_ALGORITHM] = {"--algorithm", "NAME", PROGRAMS | COMPARE, POD_ONE_WORD,
        "for collectives: auto (default), synthesized, or one from 'podsim compare'"},
    [POD_OPT_SCHEDULE] = {"--schedule", "FILE.csv", COLLECTIVE, POD_ONE_WORD,
        "check and run your own schedule, in place of an algorithm"},
    [POD_OPT_WRITE_SCHEDULE] = {"--write-schedule", "FILE.csv", COLLECTIVE, POD_ONCE,
        "write the schedule that was used, as --schedule reads it"},
    [POD_OPT_OVERLAP] = {"--overlap", "on|off", PROGRAMS, POD_ONE_WORD,
        "let communication overlap other work (default on)"},
    [POD_OPT_JITTER] = {"--jitter", "SHARE", GRAPHS, POD_ONE_WORD,
        "each device's work between collectives takes up to this share longer"},
    [POD_OPT_SKIP_ZERO_TILES] = {"--skip-zero-tiles", "SHARE", GRAPHS, POD_ONE_WORD,
        "what if the MXUs skipped this share of their tiles of weights"},
    [POD_OPT_SAME_OPERANDS] = {"--same-operands", NULL, GRAPHS, POD_ONCE,
        "one of many runs on the same arrays, so one may stay on the chip"},
    [POD_OPT_ENGINE] = {"--engine", "NAME", PROGRAMS | COMPARE | JOBS, POD_ONE_WORD,
        "auto, messages to simulate each one with no shortcut, or for jobs, fluid"},
    [POD_OPT_TIME_ONLY] = {"--time-only", NULL, PODS, POD_ONCE,
        "the same time without the values, or their memory"},
    [POD_OPT_VALUES] = {"--values", NULL, PROGRAMS | COMPARE, POD_ONCE,
        "compute the values (the default, except for models and sweeps)"},
    [POD_OPT_IN] = {"--in", "FILE.npy", PROGRAMS, POD_REPEATS,
        "inputs in order, or a folder of in0.npy, ... (default: random)"},
    [POD_OPT_OUT] = {"--out", "DIR", PROGRAMS | CALIBRATE, POD_ONCE,
        "the folder for out0.npy, ...; for calibrate, the pod file"},
    [POD_OPT_SEED] = {"--seed", "N", PROGRAMS | COMPARE, POD_ONE_WORD,
        "of the random inputs and of --jitter (default 0)"},
    [POD_OPT_NUMERICS] = {"--numerics", "tpu|ieee", PROGRAMS | COMPARE, POD_ONE_WORD,
        "ieee keeps subnormals and multiplies in the operands' type"},
    [POD_OPT_SUMS] = {"--sums", "exact|fast", PROGRAMS, POD_ONE_WORD,
        "fast lets the host's matrix units sum in their own order"},
    [POD_OPT_BACKEND] = {"--backend", "cpu|cuda", PROGRAMS, POD_ONE_WORD,
        "where the values are computed"},
    [POD_OPT_KERNEL] = {"--kernel", "NAME", PROGRAMS, POD_ONE_WORD,
        "the host's MXU kernel: scalar, avx2, ... (default: the fastest)"},
    [POD_OPT_THREADS] = {"--threads", "N", PODS | CALIBRATE, POD_ONCE,
        "host threads for each rank"},
    [POD_OPT_TRACE] = {"--trace", "FILE", PROGRAMS, POD_ONCE,
        "write the timeline as a trace for ui.perfetto.dev"},
    [POD_OPT_REPORT] = {"--report", "FILE.html", SLICES | SEARCH | SWEEP, POD_ONCE,
        "write the report as a page that stands alone"},
    [POD_OPT_JSON] = {"--json", NULL, PODS | CALIBRATE | CATALOGUE, POD_ONCE,
        "print one JSON object in place of the report"},
    [POD_OPT_CSV] = {"--csv", NULL, TOPO | SWEEP | SEARCH | COMPARE | CATALOGUE, POD_ONCE,
        "print CSV in place of the table"},
    [POD_OPT_SUMMARY] = {"--summary", "FILE.json", SCRIPT, POD_ONCE,
        "at exit, write the pod's clock and each program's report"},
    [POD_OPT_CLOCK] = {"--clock", "host|pod", SCRIPT, POD_ONCE,
        "with pod, the script's clocks advance by the pod's time"},
};
// clang-format on

pod_option pod_option_named(const char *flag)
{
    pod_option option = 0;
    while (option < POD_OPTION_COUNT && strcmp(flag, pod_options[option].name) != 0)
        option++;
    return option;
}

bool pod_command_takes(pod_command command, pod_option option)
{
    return pod_options[option].commands >> command & 1;
}

bool pod_is_script_option(pod_option option)
{
    return pod_options[option].commands == SCRIPT;
}

pod_strings pod_commands_that_take(pod_arena *arena, pod_option option)
{
    pod_strings names = {0};
    for (pod_command command = 0; command < POD_COMMAND_COUNT; command++)
        if (pod_command_takes(command, option))
            POD_PUSH(arena, &names, pod_command_names[command]);
    if (pod_is_script_option(option))
        POD_PUSH(arena, &names, "python -m podsim");
    return names;
}

const char *pod_option_format(pod_arena *arena, pod_option option, const char *value)
{
    const pod_option_info *info = &pod_options[option];
    return info->value_name ? pod_format(arena, "%s %s", info->name, value) : info->name;
}
