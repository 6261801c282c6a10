"""Options, errors, records and Ctrl-C."""

import json
import os
import pickle
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import podsim

EINSUM = "A[I_x,J_y] * B[J_x,K_y] -> C[I_x,K_y]"
HOURS_OF_WORK = {"pod": "v5p-1024", "engine": "messages", "bytes": range(2**20, 2**20 + 5000)}


def program(*words):
    done = subprocess.run([os.environ["PODSIM"], *words, "--json"], capture_output=True, check=True)
    return json.loads(done.stdout)


def test_options_are_the_programs_flags():
    pod = podsim.Pod(
        "v4-4x4x8",
        twist=True,
        ideal=False,
        fail=["link:0,0,0:+x", "link:1,1,1:+z"],
        slow={"chip:2,2,2": 0.5},
        set={"ici.link_gbytes_per_s": np.float64(90), "chip.hbm_gib": 8},
    )
    options = {"bytes": 1e6, "over": ("x", "y"), "overlap": False, "dtype": np.float32}
    flags = "--pod v4-4x4x8 --twist --fail link:0,0,0:+x --fail link:1,1,1:+z --slow chip:2,2,2=0.5"
    flags += " --set ici.link_gbytes_per_s=90 --set chip.hbm_gib=8 --bytes 1MB --over x,y"
    flags += " --overlap off --dtype f32 --time-only"
    report = pod.command("collective", "all-reduce", time_only=True, seed=None, **options)
    assert dict(report) == program("collective", "all-reduce", *flags.split())
    assert (pod.chips, pod.devices) == (128, 128)


def test_matmul_of_arrays():
    a, b = np.random.default_rng(0).integers(-9, 9, size=(2, 64, 64))
    got, report = podsim.Pod("v5e-16").matmul(EINSUM, a, b, out_dtype="f32")
    np.testing.assert_array_equal(got, a @ b)
    assert report["flops"] == 2 * 64**3
    assert "podsim matmul on v5e-16" in repr(report)


@pytest.mark.parametrize(
    ("options", "kind", "words"),
    [
        ({"twits": True}, ValueError, "did you mean '--twist'"),
        ({"twits": None}, ValueError, "did you mean '--twist'"),
        ({"twist": "off"}, podsim.BadInput, "True or False"),
        ({"pod": "v5e-16\0x"}, podsim.BadInput, "NUL"),
        ({"pod": "v5e-2x1", "fail": "link:0,0:+x"}, podsim.CannotRun, "cut"),
    ],
)
def test_errors_are_exceptions(options, kind, words):
    with pytest.raises(kind, match=words):
        podsim.command("collective", "all-reduce", bytes=1024, **options)


def test_a_failed_check_keeps_its_report():
    options = {"dims": dict.fromkeys("IJK", 256), "verify": True, "tolerance": 0}
    with pytest.raises(podsim.CheckFailed) as raised:
        podsim.command("matmul", "A[I,J_x] * B[J_x,K] -> C[I,K]", **options)
    assert not pickle.loads(pickle.dumps(raised.value)).report["verify"]["passed"]


def test_a_sweep_is_a_table():
    pod = podsim.Pod("v5e-4x1", ideal=True)
    rates = {"ici.link_gbytes_per_s": [45, 90]}
    sizes = np.array([36, 72]) * 10**6
    table = pd.DataFrame(pod.sweep("collective", "all-gather", bytes=sizes, set=rates))
    wanted_s = 0.75 * table["bytes"] / (table["ici.link_gbytes_per_s"] * 1e9)
    assert len(table) == 4
    np.testing.assert_allclose(table["time_s"], wanted_s, rtol=1e-3)
    assert podsim.command(*table["args"][3]).time_s == table["time_s"][3]


def test_a_sweep_keeps_the_runs_that_fail():
    records = podsim.sweep(
        "topo",
        pod=["v4-4x4x4", "v4-4x4x8"],
        twist=[False, True],
        fail=[None, "link:0,0,0:+x"],
        mesh=[{"a": 4, "b": -1}, {"a": -1}],
    )
    failed = {(r["pod"], r["twist"]) for r in records if r["error"]}
    assert (len(records), failed) == (16, {("v4-4x4x4", "on")})
    assert {r["pod.diameter"] for r in records if r["pod"] == "v4-4x4x8"} == {6, 8}
    with pytest.raises(podsim.BadInput, match="cannot be twisted"):
        podsim.sweep("topo", pod=["v5e-4", "v5e-16"], twist=True)


def test_threads_do_not_disturb_each_other():
    def checksum(seed):
        return podsim.command("matmul", EINSUM, dims="I=256,J=256,K=256", seed=seed)["checksum"]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(checksum, range(8))) == [checksum(seed) for seed in range(8)]


@pytest.mark.parametrize("is_by_signal", [True, False])
def test_a_long_run_is_interrupted(is_by_signal):
    seen = []

    def watch(progress):
        seen.append(progress)
        if progress.total and is_by_signal:
            signal.raise_signal(signal.SIGINT)
        elif progress.total:
            raise TimeoutError

    # A shell's background job starts with Ctrl-C ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt if is_by_signal else TimeoutError):
        podsim.sweep("collective", "all-to-all", progress=watch, **HOURS_OF_WORK)
    assert seen[-1].total == 5000
    for thread in threading.enumerate():
        if thread.name == "podsim":
            thread.join(timeout=100)
            assert not thread.is_alive()
    assert podsim.Pod("v5e-4").chips == 4


def test_jax_is_optional():
    script = """
import sys
sys.modules["jax"] = None
import podsim, podsim.testing
pod = podsim.Pod("v5e-4")
try:
    pod.mesh()
except ImportError as error:
    print(pod.chips, error)
"""
    said = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert said.startswith("4 this needs JAX")
