"""The tables of docs/performance.md for runs that compute values."""

import os
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from running import TURNS, Run, head, jax_timer, podsim, row

MIB = 2**20
MODEL = (
    "layers=4,d_model=512,d_ff=2048,heads=8,kv_heads=8,head_dim=64,vocab=4096,gated_mlp=1,tied=0"
)


@dataclass(frozen=True)
class Work:
    title: str
    program: str  # of jax_programs.py
    pod: str
    words: str  # of the command that builds podsim's own graph of the same size

    @property
    def command(self) -> str:
        return f"{self.words} --pod {self.pod}"


MATMUL = Work(
    "bf16 4096^3 matmul, 16 chips",
    "matmul",
    "v5e-16",
    "matmul A[I_x,J_y]*B[J_x,K_y]->C[I_x,K_y] --dims I=4096,J=4096,K=4096",
)
TRAIN = Work(
    "Training step, 8 chips",
    "train",
    "v5e-8",
    f"train --model {MODEL} --seq 256 --batch 8 --mesh fsdp=4,tp=2 --values",
)


@dataclass(frozen=True)
class Race:
    """Each side's best, of turns that they took one after another."""

    jax_s: float
    script_s: float
    run: Run
    own: Run


def fastest(runs: Iterable[Run]) -> Run:
    return min(runs, key=lambda run: run.execute_s)


@cache
def race(work: Work, sums: str) -> Race:
    name, flags = work.program, f"--pod {work.pod} --sums {sums}"
    run = f"run {name}/program.mlir --in {name} {flags}"
    with (
        jax_timer(f"{name} --export {name} --check from-run from-script") as on_cpu,
        jax_timer(f"{name} --save from-script", flags) as on_pod,
    ):
        podsim(f"{run} --out from-run")
        turns = [
            (on_cpu(), on_pod(), podsim(run), podsim(f"{work.command} --sums {sums}"))
            for _ in range(TURNS)
        ]
    jax_s, script_s, runs, own_runs = zip(*turns, strict=True)
    return Race(min(jax_s), min(script_s), fastest(runs), fastest(own_runs))


def speed() -> Iterator[str]:
    has_amx = "amx_bf16" in Path("/proc/cpuinfo").read_text()
    yield head("Work", "Sums", "Run as", "podsim", "JAX", "Times as fast")
    for work in MATMUL, TRAIN:
        for sums in ["exact", "fast"] if has_amx else ["exact"]:
            best = race(work, sums)
            for way, own_s in [
                ("A JAX script", best.script_s),
                ("`run`", best.run.execute_s),
                (f"`{work.words.split()[0]}`", best.own.execute_s),
            ]:
                times = f"{own_s:.2f} s", f"{best.jax_s:.2f} s", f"{best.jax_s / own_s:.2f}"
                yield row(work.title, sums, way, *times)


def same_bits(*runs: Run) -> None:
    if len({run.report["checksum"] for run in runs}) > 1:
        sys.exit("the bits depend on the threads or the ranks")


def cores() -> Iterator[str]:
    count = len(os.sched_getaffinity(0))
    yield head(
        "Work", "One thread", f"{count} threads", "Times as fast", "A rank a chip", "Times as fast"
    )
    for work in MATMUL, TRAIN:
        chips = int(work.pod.split("-")[1])
        turns = [
            (
                podsim(f"{work.command} --threads 1"),
                podsim(work.command),
                podsim(work.command, chips),
            )
            for _ in range(TURNS)
        ]
        one, *others = (fastest(runs) for runs in zip(*turns, strict=True))
        same_bits(one, *others)
        cells = [(f"{r.execute_s:.2f} s", f"{one.execute_s / r.execute_s:.2f}") for r in others]
        yield row(work.title, f"{one.execute_s:.2f} s", *cells[0], *cells[1])


def gpu() -> Iterator[str]:
    # With Triton off, XLA gives a matmul to cuBLAS. Both sides hold memory on the GPU at once.
    cuda = {
        "JAX_PLATFORMS": "cuda",
        "XLA_FLAGS": "--xla_gpu_enable_triton_gemm=false",
        "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
    }
    yield head("Work", "Sums", "Peer", "podsim", "Peer's time", "Times as fast")
    for title, name, pod, sums, peer, peer_name in [
        (
            "bf16 8192^3 matmul",
            "large-matmul",
            "v5e-1",
            "exact",
            "cuBLAS in f32",
            "large-matmul-f32",
        ),
        ("bf16 8192^3 matmul", "large-matmul", "v5e-1", "fast", "cuBLAS in bf16", "large-matmul"),
        (
            "Training step of 600M, 8 chips",
            "large-train",
            "v5e-8",
            "fast",
            "JAX, unsharded",
            "large-train-unsharded",
        ),
    ]:
        flags = f"--pod {pod} --backend cuda --sums {sums}"
        with (
            jax_timer(f"{peer_name} --check from-script", "", **cuda) as on_gpu,
            jax_timer(f"{name} --save from-script", flags) as on_pod,
        ):
            peer_s, own_s = map(
                min, zip(*[(on_gpu(), on_pod()) for _ in range(TURNS)], strict=True)
            )
        yield row(
            title,
            sums,
            peer,
            f"{1e3 * own_s:.1f} ms",
            f"{1e3 * peer_s:.1f} ms",
            f"{peer_s / own_s:.2f}",
        )


def memory() -> Iterator[str]:
    runs = {
        "The matmul, `run`": race(MATMUL, "exact").run,
        "The matmul, `matmul`": race(MATMUL, "exact").own,
        "The training step, `run`": race(TRAIN, "exact").run,
        "The training step, `train --values`": race(TRAIN, "exact").own,
    }
    for op in "all-reduce", "reduce-scatter", "all-to-all":
        runs[f"{op} of 32 MiB, 16 chips"] = podsim(f"collective {op} --bytes 32MiB --pod v5e-16")
    runs["The matmul, `--time-only`"] = podsim(f"{MATMUL.command} --time-only")
    yield head("Run", "Emulated HBM", "Host memory", "Ratio")
    for name, run in runs.items():
        hbm_mib = run.report["hbm_peak_bytes"] * run.report["pod"]["devices"] / MIB
        yield row(
            name, f"{hbm_mib:.0f} MiB", f"{run.peak_mib:.0f} MiB", f"{run.peak_mib / hbm_mib:.2f}"
        )
