#include "launcher/cli/commands.h"

#define MODEL_DETAILS                                                                              \
    "The mesh axes are pp (pipeline), dp (data), fsdp, cp (context), ep (expert) and tp\n"         \
    "(tensor). KEY=VALUE is a setting from a MaxText command line.\n"

// clang-format off
const pod_command_help pod_command_helps[POD_COMMAND_COUNT] = {
    [POD_TOPO] = {"",
        "draw a slice, with its diameter, mean hops and bisection bandwidth",
        "",
        "  podsim topo --pod v5p-128\n"
        "  podsim topo --pod v4-4x4x8 --twist --mesh data=8,model=16\n"
        "  podsim topo --pod v5e-16 --fail link:1,2:+x\n"},
    [POD_MATMUL] = {" EINSUM",
        "run a sharded einsum, check it and time it",
        "I_x shards dimension I over mesh axis x, and I_(x,y) over both. Without --mesh the\n"
        "axes are the physical ones: slice, x, y, z and core.\n",
        "  podsim matmul 'A[I_x,J] * B[J,K_y] -> C[I_x,K_y]' --dims I=1024,J=4096,K=2048 \\\n"
        "      --pod v5e-16\n"
        "  podsim matmul 'X[B_data,D] * W[D,F_model] -> Y[B_data,F]' \\\n"
        "      --dims B=65536,D=8192,F=28672 --pod v5p-512 --mesh data=-1,model=4 --time-only\n"
        "  mpirun --oversubscribe -n 16 podsim matmul 'A[I_x,J_y] * B[J_x,K_y] -> C[I_x,K_y]' \\\n"
        "      --pod v5e-16 --in a.npy --in b.npy --out result\n"},
    [POD_COLLECTIVE] = {" OP[:AXES]...",
        "run a collective, check it and time it",
        "OP is all-gather, reduce-scatter, all-reduce, all-to-all, permute (a shift by one\n"
        "place) or broadcast (from each group's first device). Several run at once.\n",
        "  podsim collective all-reduce --bytes 1MiB --pod v5e-16\n"
        "  podsim collective all-to-all --bytes 64MiB --pod v4-4x4x8 --twist --time-only\n"
        "  podsim collective all-reduce:x all-gather:x,y --bytes 64MiB --pod v5p-128 --time-only\n"},
    [POD_RUN] = {" PROGRAM.mlir",
        "run a sharded JAX program, given as StableHLO text",
        "The text is what jax.jit(f).lower(...).as_text(debug_info=True) returns.\n",
        "  podsim run step.mlir --pod v5e-8 --in in0.npy --in in1.npy --out result\n"
        "  podsim run step.mlir --pod v5p-128 --time-only --overlap off\n"
        "  podsim run step.mlir --pod v5e-8 --dump partition\n"},
    [POD_TRAIN] = {" [KEY=VALUE]...",
        "time a model's training step, with its memory, days and cost",
        MODEL_DETAILS,
        "  podsim train --model llama-3-70b --seq 8192 --batch 1024 --pod v5p-512 --tokens 15T\n"
        "  podsim train --model mixtral-8x7b --seq 4096 --batch 512 --pod v6e-256 \\\n"
        "      --mesh fsdp=-1,ep=8 --offload layer_input\n"
        "  podsim train model_name=llama3.1-8b compile_topology=v6e-32 \\\n"
        "      per_device_batch_size=3 max_target_length=8192\n"},
    [POD_PREFILL] = {" [KEY=VALUE]...",
        "time a model's pass over its prompts, to the first token",
        MODEL_DETAILS,
        "  podsim prefill --model llama-3-8b --seq 2048 --batch 8 --pod v5e-8\n"},
    [POD_DECODE] = {" [KEY=VALUE]...",
        "time a model's step of one token for each sequence",
        MODEL_DETAILS,
        "  podsim decode --model llama-3-70b --context 8192 --batch 64 --pod v5e-16 \\\n"
        "      --param-dtype int8 --kv-dtype int8\n"},
    [POD_MODELS] = {" [MODEL]...",
        "list the built-in models, or describe others",
        "MODEL is anything that --model takes.\n",
        "  podsim models\n"
        "  podsim models llama-3-8b,layers=4 gemma-2-9b\n"},
    [POD_COMPARE] = {" OP",
        "time every algorithm for a collective, over a range of sizes",
        "Options take lists, as in a sweep. The sizes default to 1KiB..1GiB*16.\n",
        "  podsim compare all-reduce --pod v5p-128\n"
        "  podsim compare all-gather --pod v5e-256 --over y --bytes 4KiB..64MiB*4 --csv\n"},
    [POD_JOBS] = {" JOB...|JOBS.csv",
        "run several commands on one pod, and find what sharing links costs each",
        "A JOB is a command in quotes, with --chips and optionally --name and --delay SECONDS.\n"
        "Chips are numbers (0-15, or 0-30:2 for every second one) or coordinates (x=0-3,y=4-7\n"
        "or slice=0-1). A file has the columns args, chips, name and delay_s.\n",
        "  podsim jobs --pod v5e-64 'train --model llama-3-8b --batch 32 --chips x=0-6:2' \\\n"
        "      'collective all-to-all --bytes 64MiB --chips x=1-7:2'\n"},
    [POD_OCS] = {"",
        "list the slices that optical switches can form, and their goodput",
        "",
        "  podsim ocs --pod v4-2048\n"
        "  podsim ocs --pod v5p-8x8x16 --availability 0.98,0.99\n"},
    [POD_CALIBRATE] = {" TIMINGS.csv|PROFILE...",
        "fit a generation's efficiencies to times of your own",
        "A profile is the folder that jax.profiler.trace wrote, or an .xplane.pb file in it.\n",
        "  podsim calibrate timings.csv --pod v5e --out mine.cfg\n"},
    [POD_SEARCH] = {" train|prefill|decode|matmul ...",
        "rank the ways to shard a model or an einsum",
        "The command's options apply, but for values and traces; those given are held fixed.\n"
        "A mesh such as tp=4 holds those axes, and leaves the others to the search.\n",
        "  podsim search train --model llama-3-8b --seq 8192 --batch 64 --pod v6e-16\n"
        "  podsim search decode --model llama-3-8b --context 8192 --pod v5e-8 --latency 20ms\n"
        "  podsim search matmul 'X[B,D] * W[D,F] -> Y[B,F]' --dims B=512,D=8192,F=28672 \\\n"
        "      --pod v5e-16\n"},
    [POD_SWEEP] = {" COMMAND ...",
        "repeat a run over lists of pods, shapes, sizes and settings",
        "Every combination runs, in parallel and without values. Make a list with commas, or,\n"
        "where a value has commas of its own, by giving the option again. 1..16 doubles, and\n"
        "1KiB..1GiB*4 steps by four. The command's options apply, but for --out, --dump and\n"
        "--trace.\n",
        "  podsim sweep collective all-reduce --pod v5e-256,v5p-512 --bytes 1MiB..1GiB*32\n"
        "  podsim sweep collective all-to-all --bytes 64MiB --pod v4-4x4x8 --vary twist=off,on\n"
        "  podsim sweep matmul 'A[I,J_x] * B[J_x,K] -> C[I,K]' --pod v5e-16 --csv \\\n"
        "      --dims I=1024,4096,J=8192,K=8192 --set ici.link_gbytes_per_s=45,90\n"},
};
// clang-format on
