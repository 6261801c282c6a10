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


def test_a_calls_faults_and_settings_add_to_the_pods():
    keys = {"chip.hbm_gib": 64, "ici.link_gbytes_per_s": 10}
    pod = podsim.Pod("v5e-16", set=keys, fail="link:0,0:+x", slow={"chip:1,1": 0.5})
    call = {"set": "ici.link_gbytes_per_s=90", "fail": ["link:1,1:+y"], "slow": {"chip:2,2": 0.25}}
    flags = "--pod v5e-16 --set chip.hbm_gib=64 --set ici.link_gbytes_per_s=90 --fail link:0,0:+x"
    flags += " --fail link:1,1:+y --slow chip:1,1=0.5 --slow chip:2,2=0.25"
    assert pod.command("topo", **call).to_dict() == program("topo", *flags.split())
    assert pod.command("topo", fail=None)["pod"]["failed"] == []
    assert pod.command("topo", slow={"chip:1,1": 0.25})["pod"]["slowed"] == ["chip:1,1=0.25"]
    records = pod.sweep("topo", fail=[None, "link:1,1:+y"], set={"ici.link_gbytes_per_s": [45, 90]})
    assert sorted(len(record["pod.failed"]) for record in records) == [1, 1, 2, 2]
    assert all("chip.hbm_gib=64" in record["args"] for record in records)
    with pytest.raises(podsim.BadInput, match="the pod slows"):
        pod.sweep("topo", slow=[None, "chip:1,1=0.9"])


def test_a_pods_options_go_to_the_commands_that_take_them():
    pod = podsim.Pod("v5e-4", numerics="ieee", price=2)
    a = np.full((8, 8), 1 + 2**-12, "float32")  # bf16 would round it to 1
    got, _ = pod.matmul("A[I_x,J] * B[J,K] -> C[I_x,K]", a, np.eye(8), dtype="f32")
    np.testing.assert_array_equal(got, a)
    with pytest.raises(podsim.BadInput, match="does not take --price"):
        pod.command("topo", price=3)
    with pytest.raises(podsim.BadInput, match="does not take --twist"):  # it would be another pod
        podsim.Pod("v4-4x4x8", twist=True).command("ocs")
    with pytest.raises(podsim.BadInput, match="unknown flag '--numeric'"):
        podsim.Pod("v5e-4", numeric="ieee")
    narrow = {"dims": "I=8,J=8", "mesh": {"a": 4}}
    assert len(podsim.Pod("v5e-4", top=1).search("matmul", "A[I,J] * B[J] -> C[I]", **narrow)) == 1


def test_every_list_of_a_sweep_has_its_column():
    slow = {"chip:0,0": [0.5, 0.25], "chip:1,1": [0.75], "chip:0,1": 0.9}
    options = {"bytes": [4096], "mesh": {"a": -1, "b": [1, 2]}, "slow": slow}
    records = podsim.Pod("v5e-4").sweep("collective", "all-reduce", **options)
    columns = "bytes", "mesh.b", "slow.chip:0,0", "slow.chip:1,1"
    assert {tuple(record[column] for column in columns) for record in records} == {
        (4096, b, speed, 0.75) for b in (1, 2) for speed in (0.5, 0.25)
    }
    assert all(len(record["pod.slowed"]) == 3 for record in records)
    with pytest.raises(podsim.BadInput, match="only a sweep"):
        podsim.command("topo", slow=slow)


def test_a_report_as_a_python_object():
    report = podsim.command("topo")
    assert not hasattr(report, "time_s")
    assert json.loads(json.dumps(report.to_dict())) == program("topo")
    page = podsim.Report({"command": "topo", "name": "<b>"})._repr_html_()
    assert "<td>&lt;b&gt;</td>" in page and "<b>" not in page


@pytest.mark.parametrize("dtype", ["bool", "uint64", ">i2", "float16", "longdouble", "complex64"])
def test_matmul_takes_arrays_of_any_type_and_order(dtype):
    a = np.random.default_rng(0).integers(0, 4, size=(16, 16)).astype(dtype)
    left, right, before = a[::2], a.T, a.copy()
    got, _ = podsim.Pod("v5e-4").matmul("A[I_x,J] * B[J,K] -> C[I_x,K]", left, right)
    np.testing.assert_array_equal(
        got, left.real.astype("f4") @ right.real.astype("f4"), strict=True
    )
    np.testing.assert_array_equal(a, before)


@pytest.mark.parametrize(
    ("element", "words"),
    [(300, r"2: element \[0\] is 300"), (1j, "2: .*imaginary"), ("a", "2 .*not numbers")],
)
def test_matmul_refuses_what_its_type_would_change(element, words):
    with pytest.raises(podsim.BadInput, match=f"^operand {words}"):
        podsim.Pod("v5e-1").matmul("A[I] * B[I] -> C[I]", [1], [element], dtype="int8")


def test_matmul_without_arrays_uses_the_seed():
    pod, options = podsim.Pod("v5e-16"), {"dims": "I=16,J=16,K=16", "seed": 7}
    wanted = pod.command("matmul", EINSUM, **options)["checksum"]
    assert pod.matmul(EINSUM, **options)[1]["checksum"] == wanted
    assert pod.matmul(EINSUM, **options | {"seed": 8})[1]["checksum"] != wanted


def test_jobs_take_keywords_and_lists_of_chips():
    jobs = [
        podsim.job("collective", "permute", bytes="1GiB", chips=range(first, 4, 2), name=name)
        for first, name in enumerate(["it's", "a b"])
    ]
    report = podsim.Pod("v5e-4x1", ideal=True).jobs(*jobs)
    slowdowns = {job["name"]: job["slowdown"] for job in report["jobs"]}
    assert slowdowns == pytest.approx({"it's": 2, "a b": 2}, rel=1e-3)
