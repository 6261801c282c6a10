"""--backend cuda from end to end. Its bits and its times are the CPU's."""

import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
CUDA = ("--backend", "cuda")
PRODUCT = ("matmul", "A[I_x,J_y] * B[J_y,K] -> C[I_x,K]", "--pod", "v5e-4")
MATMUL = (*PRODUCT, "--dims", "I=21,J=40,K=9")
costly = pytest.mark.skipif(
    os.environ.keys().isdisjoint({"STAND_IN_NVRTC", "PODSIM_TEST_GPU"}),
    reason="it is for scripts/test-cuda",
)


def outcome(report):
    return report["checksum"], report["time_s"]


def test_a_part_of_the_conformance_suite(build, gpu):
    groups = ["memory", "movement", "indexing", "checks"]
    subprocess.run([build / "tests/conformance", "cuda", *groups], check=True, timeout=200)


def test_a_sharded_matmul(podsim, gpu):
    assert outcome(podsim(*MATMUL, *CUDA)) == outcome(podsim(*MATMUL))


def test_ranks_share_the_gpus_of_their_host(podsim, stand_in, tmp_path):
    stand_in(gpus=2)
    assert outcome(podsim(*MATMUL, *CUDA, ranks=4)) == outcome(podsim(*MATMUL))
    lines = Counter((tmp_path / "log").read_text().splitlines())
    assert (lines["context 0"], lines["context 1"]) == (2, 2)


@costly
def test_fast_sums_repeat_on_any_ranks(podsim, gpu, has_gpu, tmp_path):
    fast = (*PRODUCT, "--dims", "I=64,J=2048,K=64", *CUDA, "--sums", "fast")
    assert outcome(podsim(*fast, ranks=3)) == outcome(podsim(*fast, "--threads", 1))
    assert has_gpu or "gemm" in (tmp_path / "log").read_text()


@costly
def test_narrow_elements_cross_between_ranks(podsim, gpu):
    kinds = ("all-reduce", "all-gather:x", "all-to-all:y", "reduce-scatter")
    words = ("collective", *kinds, "--bytes", 148, "--dtype", "int4", "--pod", "v5e-4")
    assert outcome(podsim(*words, *CUDA, ranks=3)) == outcome(podsim(*words))


@pytest.mark.parametrize("name", ["convnet", "experts", "recurrent", "transformer"])
def test_the_examples(podsim, has_gpu, tmp_path, name):
    if not has_gpu:
        pytest.skip("it is for scripts/test-gpu")
    folder = ROOT / "examples/jax" / name
    shutil.unpack_archive(folder / "arrays.npz", tmp_path, "zip")
    words = ("run", folder / "program.mlir", "--pod", "v5e-8", "--in", tmp_path)
    want = outcome(podsim(*words))
    assert outcome(podsim(*words, *CUDA)) == outcome(podsim(*words, *CUDA, ranks=4)) == want


@costly
def test_a_jax_script(build, gpu):
    library = {"PODSIM_LIBRARY": str(build / "libpodsim.so"), "PYTHONPATH": str(ROOT / "python")}

    def printed(*flags):
        script = Path(__file__).with_name("on_gpu.py")
        command = [sys.executable, "-m", "podsim", "--pod", "v5e-4", *flags, script]
        done = subprocess.run(
            command, env=os.environ | library, capture_output=True, text=True, timeout=200
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    assert printed(*CUDA) == printed() != ""


@pytest.mark.parametrize(
    ("library", "words"),
    [("libcuda.so.1", "no driver"), ("libnvrtc.so", "NVRTC"), ("libcublas.so", "cuBLAS")],
)
def test_a_library_is_missing(podsim, stand_in, monkeypatch, tmp_path, library, words):
    """The loader stops at an empty file, and so does not come to a real library."""
    for ending in ("", ".12", ".13"):
        (tmp_path / f"{library}{ending}").touch()
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path), prepend=":")
    assert words in podsim.fails(*MATMUL, *CUDA, "--sums", "fast", status=3)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"gpus": 0}, "finds none"),
        ({"driver": 11080}, "CUDA 11.8"),
        ({"capability": 61}, "has 6.1"),
        ({"memory": 1000}, "memory"),
        ({"fail": "cuDevicePrimaryCtxRetain:2"}, "too full"),
        ({"fail": "nvrtcCompileProgram:6"}, "NVRTC cannot compile"),
        ({"fail": "cuModuleLoadData:2"}, "cannot load"),
        ({"fail": "cuMemAllocAsync:2:9"}, "ran out of memory"),
        ({"fail": "cuLaunchKernel:700:3"}, "illegal memory access"),
        ({"fail": "cuStreamSynchronize:719"}, "launch failure"),
    ],
)
def test_the_gpu_cannot_do_it(podsim, stand_in, settings, words):
    stand_in(**settings)
    assert words in podsim.fails(*MATMUL, *CUDA, status=3)


@pytest.mark.parametrize("failure", ["cuInit:100", "cuLaunchKernel:700", "cuMemAllocAsync:2:4"])
def test_one_rank_fails_and_none_hangs(podsim, stand_in, failure):
    rank = ["-n", "1", podsim.program, *MATMUL, *CUDA]
    failing = [*rank[:2], "env", f"STAND_IN_FAIL={failure}", *rank[2:]]
    command = [*podsim.mpirun, *rank, ":", *failing]
    done = subprocess.run(command, capture_output=True, text=True, timeout=100)
    messages = [line for line in done.stderr.splitlines() if line.startswith("podsim: ")]
    assert (done.returncode, len(messages)) == (3, 1), done.stderr
    assert "GPU" in messages[0]


def test_a_run_that_cannot_fit_is_refused_before_it_compiles(podsim, stand_in, tmp_path):
    stand_in(memory=2**20)
    message = podsim.fails(*PRODUCT, "--dims", "I=2048,J=2048,K=8", *CUDA, status=3)
    assert "of the GPU's memory" in message and "1.00 MiB free" in message
    assert (tmp_path / "log").read_text() == "context 0\n"


@pytest.mark.parametrize(
    ("flags", "words"), [("--kernel scalar", "'scalar'"), ("--skip-zero-tiles 0.5", "only the cpu")]
)
def test_what_only_a_cpu_does_is_refused(podsim, stand_in, flags, words):
    assert words in podsim.fails(*MATMUL, *CUDA, *flags.split())


def test_timing_and_dumping_need_no_gpu(podsim, stand_in):
    stand_in(gpus=0)
    assert podsim.time_s(*MATMUL, *CUDA) == podsim.time_s(*MATMUL)
    assert "\n// chip/cuda/device/prelude.h\n" in podsim.text(*MATMUL, "--dump", "cuda-headers")


def test_the_dump_shows_the_kernels_that_run(podsim, stand_in, tmp_path):
    podsim(*MATMUL, *CUDA)
    launched = set(re.findall(r"^launch (\w+)", (tmp_path / "log").read_text(), re.M))
    dump = podsim(*MATMUL, "--dump", "cuda")["dump"]
    called = set(re.findall(r"^// +(\w+)<<<", dump, re.M))
    assert called and called <= launched  # The others are of collectives and of the check.
    assert sorted(called) == sorted(re.findall(r"__global__ .*\n(\w+)\(", dump))


def test_the_ptx_has_an_entry_for_each_call(podsim, nvrtc, monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", str(nvrtc.parent), prepend=":")
    dump = podsim(*MATMUL, "--dump", "ptx")["dump"]
    entries = set(re.findall(r"\.entry (\w+)\(", dump))
    assert entries == set(re.findall(r"^// +(\w+)<<<", dump, re.M)) != set()
