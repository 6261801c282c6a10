"""Times MaxText's own trainer on podsim, for jobs that were timed on real pods.

scripts/check-maxtext runs this. Without arguments, it rewrites the table in docs/maxtext.md.
"""

import csv
import re
import shlex
import statistics
import sys
from pathlib import Path
from typing import NamedTuple

from check_runs import GIB, TRAINER, built_in, run

ROOT = Path(__file__).resolve().parents[2]
MANUAL = ROOT / "docs/maxtext.md"
HEADINGS = ["Job", "Pod", "Experts", "Real step", "MaxText on podsim", "`podsim train`", "HBM"]


class Job(NamedTuple):
    pod: str
    source: str  # a part of its row's source in measurements/
    flags: str  # and of that row's args
    experts: str
    settings: str


def fused_splash(size: int) -> str:
    blocks = ("q", "kv", "kv_compute", "q_dkv", "kv_dkv", "kv_dkv_compute")
    return (
        " ".join(f"sa_block_{block}={size}" for block in blocks) + " sa_use_fused_bwd_kernel=true"
    )


def keeping(place: str, tensors: str) -> str:
    return "remat_policy=custom " + " ".join(f"{name}={place}" for name in tensors.split())


OFFLOADING = keeping("offload", "decoder_layer_input query_proj key_proj value_proj out_proj")
SAVING = keeping("device", "decoder_layer_input context query_proj key_proj value_proj")
TUNED = f"attention=flash use_iota_embed=true {fused_splash(2048)}"
JOBS = {
    "llama3.1-8b": Job(
        "v6e-16",
        "Llama3.1-8B-MaxText/v6e-16",
        "--batch 48",
        "None",
        f"per_device_batch_size=3 max_target_length=8192 {OFFLOADING} {TUNED}",
    ),
    "llama3.1-70b": Job(
        "tpu7x-4x4x4",
        "ironwood",
        "--mesh fsdp=128 --remat full --save layer_input,context,q,k,v",
        "None",
        f"per_device_batch_size=2 max_target_length=8192 {SAVING} {TUNED} "
        "use_tokamax_splash=true mu_dtype=bfloat16",
    ),
    "gpt3-175b": Job(
        "v6e-16x16",
        "GPT3-175B-MaxText/bf16",
        "--batch 768",
        "None",
        f"per_device_batch_size=3 max_target_length=2048 remat_policy=full {TUNED}",
    ),
    "mixtral-8x7b": Job(
        "v6e-16x16",
        "Mixtral-8x7B-MaxText",
        "--batch 3072",
        "Capacity 1.25",
        f"per_device_batch_size=12 max_target_length=4096 {OFFLOADING} {TUNED} "
        "sparse_matmul=false megablox=false capacity_factor=1.25",
    ),
    "deepseek2-16b": Job(
        "v5p-8",
        "understand_logs_and_metrics",
        "--batch 96",
        "Dropless",
        "per_device_batch_size=24 max_target_length=2048",
    ),
    "deepseek3-671b": Job(
        "tpu7x-4x4x8",
        "ironwood",
        "--model deepseek-v3",
        "Dropless",
        f"per_device_batch_size=8 max_target_length=4096 {TUNED} use_tokamax_splash=true "
        f"{keeping('offload', 'decoder_layer_input')} mu_dtype=bfloat16 grad_dtype=bfloat16 "
        "float32_weight_sum=false allow_split_physical_axes=true use_tokamax_gmm=true "
        "shard_exp_on_fsdp=true",
    ),
}


def measured_s(job: Job) -> float:
    rows = []
    for table in ("tpu-times", "more-times"):
        with (ROOT / f"measurements/{table}.csv").open(newline="") as file:
            rows += csv.DictReader(file)
    (row,) = (
        row
        for row in rows
        if job.source in row["source"]
        and job.flags in row["args"]
        and job.pod in shlex.split(row["args"])
        and "--dtype" not in row["args"]
    )
    return float(row["measured_s"])


def time_job(name: str) -> tuple[list[str], float, float]:
    """Gives a row of the table, and the errors of MaxText's graph and of podsim's own."""
    job = JOBS[name]
    real_s, settings = measured_s(job), f"model_name={name} {job.settings}"
    # MaxText waits for each step only after it has timed the next, so its first two times are ~0.
    done = run(f"-m podsim --pod {job.pod} --time-only --clock pod", TRAINER, f"{settings} steps=4")
    own = built_in(job.pod, settings)
    times_s = done.figures("seconds")[-1], own["time_s"]
    (hbm_gib,) = done.figures("Total estimated memory size")
    row = [f"`{name}`", job.pod, job.experts, f"{real_s:.2f} s"]
    row += [f"{time_s:.2f} s ({time_s / real_s - 1:+.0%})" for time_s in times_s]
    row.append(f"{hbm_gib:.1f} and {own['hbm_peak_bytes'] / GIB:.1f} GiB")
    print(f"{'  '.join(row)}  ({done})", flush=True)
    return row, abs(times_s[0] / real_s - 1), abs(times_s[1] / real_s - 1)


def main(names: list[str]) -> None:
    if unknown := set(names) - set(JOBS):
        sys.exit(f"There is no job {min(unknown)}; choose from {', '.join(JOBS)}")
    rows, *errors = zip(*map(time_job, names or JOBS), strict=True)
    means = [f"{statistics.mean(column):.0%}" for column in errors]
    print(f"Mean absolute error: {means[0]} for MaxText, {means[1]} for podsim train")
    if names:
        return
    last = ["Mean absolute error", "", "", "", *means, ""]
    lines = ["| " + " | ".join(row) + " |\n" for row in (HEADINGS, *rows, last)]
    lines.insert(1, "|---" * len(HEADINGS) + "|\n")
    text, count = re.subn(r"(?m)^\| Job \|.*\n(?:\|.*\n)+", "".join(lines), MANUAL.read_text())
    if count != 1:
        sys.exit(f"{MANUAL} has no table of jobs")
    MANUAL.write_text(text)


if __name__ == "__main__":
    main(sys.argv[1:])
