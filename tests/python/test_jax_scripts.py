"""python -m podsim: how a script starts and ends, and what it leaves."""

import json
import os
import re
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import jax
import pytest

from podsim._summary import _costliest_collective, show_summary

ROOT = Path(__file__).resolve().parents[2]
ON_POD = sorted(Path(__file__).with_name("on_pod").glob("*.py"))
PODSIM = [sys.executable, "-m", "podsim"]

STEPS = """
import os, sys
os.environ["JAX_ENABLE_X64"] = "1"
import jax, jax.numpy as jnp, numpy as np
from jax.sharding import AxisType, NamedSharding, PartitionSpec as P

os.chdir("/")
mesh = jax.make_mesh((8,), "x", (AxisType.Auto,))
x = jax.device_put(np.ones((1024, 512), "f4"), NamedSharding(mesh, P("x")))
gram = jax.jit(lambda x: x.T @ x, out_shardings=NamedSharding(mesh, P()))
with jax.profiler.trace(sys.argv[1]):
    for _ in range(5):
        y = gram(x).block_until_ready()

def square(a):
    return a @ a
halves = [jax.device_put(np.ones((256, 256), "f4"), device) for device in jax.devices()[:2]]
squares = [jax.jit(square)(half) for half in halves]
for i in range(3):
    def dropped(a):
        return a + 1
    jax.jit(dropped)(squares[0])
    jax.clear_caches()
print(y[0, 0], jnp.zeros(()).dtype, __name__, sys.argv[2:])
"""


def run(folder, script, *flags, argv=(), **options):
    (folder / "script.py").write_text(textwrap.dedent(script))
    command = [*PODSIM, *flags, "script.py", *argv]
    return subprocess.run(
        command, cwd=folder, capture_output=True, text=True, timeout=200, **options
    )


def test_with_a_pod_as_the_back_end():
    """A process has one default back end, so these tests get a process of their own."""
    words = ["-m", "pytest", "-q", "--noconftest", "-p", "no:cacheprovider", "--tb=short", *ON_POD]
    command = [*PODSIM, "--pod", "v5e-8", *words]
    done = subprocess.run(
        command,
        env=os.environ | {"JAX_NUM_CPU_DEVICES": "8"},
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert done.returncode == 0, done.stdout + done.stderr


def check_summary(summary, stderr):
    programs = {}
    for program in summary["programs"]:
        programs.setdefault(program["name"], []).append(program)
    [gram], squares, [dropped] = (programs[f"jit_{n}"] for n in ("_lambda", "square", "dropped"))
    assert (gram["calls"], gram["flops"], dropped["calls"]) == (5, 2 * 1024 * 512 * 512, 3)
    assert gram["total_time_s"] == pytest.approx(5 * gram["time_s"])
    assert gram["collectives"][0]["op"] == "all-reduce"
    # The two squares are on different devices, and so run side by side. So do the copies of the
    # index of y[0, 0], which only JAX 0.10 makes. The longest has 4 hops of 1 us.
    copies_s = 4e-6 if summary["copies"]["count"] else 0
    all_s = sum(program["total_time_s"] for program in summary["programs"])
    assert summary["time_s"] == pytest.approx(all_s + copies_s - squares[0]["time_s"], abs=1e-9)
    assert summary["hbm_peak_bytes"] >= 2**20 + 2**18
    assert re.search(
        r"jit__lambda at script.py:10:\d+ +5 .* all-reduce of 1 MiB at script.py:10", stderr
    )
    assert "a whole script" in summary["accuracy"]["summary"]
    for timed in summary, gram:
        assert timed["accuracy"]["low_s"] < timed["time_s"] < timed["accuracy"]["high_s"]
    return gram


def check_trace(trace, summary):
    slices = [event for event in trace["traceEvents"] if event["ph"] == "X"]
    names = [event["name"] for event in slices]
    assert (names.count("jit__lambda"), names.count("jit_square")) == (5, 2)
    end_us = max(event["ts"] + event["dur"] for event in slices)
    assert end_us == pytest.approx(summary["time_s"] * 1e6, abs=0.002)


def check_profile(folder, gram):
    [file] = folder.rglob("*.xplane.pb")
    planes = {p.name: p for p in jax.profiler.ProfileData.from_file(str(file)).planes}
    lines = {line.name: list(line.events) for line in planes["/device:TPU:7"].lines}
    durations = [event.duration_ns for event in lines["XLA Modules"]]
    assert durations == pytest.approx([gram["time_s"] * 1e9] * 5, abs=1)
    assert sum(event.duration_ns for event in lines["XLA Ops"]) == pytest.approx(
        sum(durations), rel=0.01
    )
    assert any("all-reduce" in event.name for event in lines["Async XLA Ops"])


def test_the_files_cover_the_whole_run(tmp_path):
    flags = ["--pod=v5e-8", "--summary", "s.json", "--trace", "t.json", "--report", "r.html"]
    flags += ["--sums=fast", "--kernel=scalar"]
    done = run(tmp_path, STEPS, *flags, argv=[tmp_path / "profile", "--token", "secret"])
    assert done.stdout == "1024.0 float64 __main__ ['--token', 'secret']\n", done.stderr
    summary = json.loads((tmp_path / "s.json").read_text())
    gram = check_summary(summary, done.stderr)
    assert summary["host"] == {"backend": "cpu", "sums": "fast", "kernel": "scalar"}
    assert "Note: the sums are exact, by the scalar kernel" in done.stderr
    check_trace(json.loads((tmp_path / "t.json").read_text()), summary)
    check_profile(tmp_path / "profile", gram)
    assert not any("secret" in (tmp_path / name).read_text() for name in ("t.json", "r.html"))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--pod", "v5e-8"], "name a script"),
        (["missing.py"], "there is no script 'missing.py'"),
        (["-m", "no_such_module"], "there is no module named 'no_such_module'"),
        (["--pdo", "v5e-8", "a.py"], "did you mean '--pod'?"),
        (["--mesh", "x=8", "a.py"], "it makes its own mesh"),
        (["--clock", "wall", "a.py"], "--clock"),
        (["a.py", "--pod", "v5e-8"], "put --pod before that name"),
        (["--summary", "a.py", "a.py"], "--summary"),
        (["--summary", "x", "--trace", "x", "a.py"], "--trace"),
    ],
)
def test_a_bad_command_line_runs_nothing(tmp_path, words, message):
    (tmp_path / "a.py").write_text("print('ran')")
    done = subprocess.run([*PODSIM, *words], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert message in done.stderr
    assert (tmp_path / "a.py").read_text() == "print('ran')"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--time-only x --pod v5e-8", "holds 'x'"),
        ("--pod 'v5e-8", "no closing quotation"),
        ("--pod", "needs a value"),
    ],
)
def test_a_bad_variable_runs_nothing(tmp_path, options, message):
    done = run(tmp_path, "print('ran')", env=os.environ | {"PODSIM_OPTIONS": options})
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert "PODSIM_OPTIONS" in done.stderr and message in done.stderr


def test_the_variable_gives_defaults_for_the_command_line(tmp_path):
    variables = os.environ | {"PODSIM_OPTIONS": "--pod v5e-4 --summary=s.json"}
    run(tmp_path, "", "--pod=v5e-8", env=variables)
    assert json.loads((tmp_path / "s.json").read_text())["pod"]["name"] == "v5e-8"


@pytest.mark.parametrize("target", [["job/__main__.py"], ["job"], ["-m", "job"]])
def test_the_script_is_started_as_python_starts_it(tmp_path, target):
    script = """
        import atexit, pickle, sys
        class State: pass
        print(__file__, sys.argv, sys.path[:2], __package__, sorted(globals()), type(__loader__))
        atexit.register(lambda: print(pickle.dumps(State()), sys.argv))
    """
    (tmp_path / "job").mkdir()
    (tmp_path / "job/__main__.py").write_text(textwrap.dedent(script))
    want, got = (
        subprocess.check_output([*start, *target, "a"], cwd=tmp_path, text=True)
        for start in ([sys.executable], PODSIM)
    )
    assert got == want and "State" in got


def test_a_failure_shows_only_the_scripts_frames(tmp_path):
    done = run(tmp_path, "1 / 0", "--summary", "s.json", "--trace", "t.json", "--report", "r.html")
    assert (done.returncode, re.findall(r'File ".*/(.*)"', done.stderr)) == (1, ["script.py"])
    assert done.stderr.startswith("podsim: no --pod is given, so the script runs on v5e-16\n")
    assert json.loads((tmp_path / "s.json").read_text())["programs"] == []
    assert json.loads((tmp_path / "t.json").read_text())["metadata"]["time_s"] == 0
    assert run(tmp_path, "raise SystemExit(7)").returncode == 7


def test_ctrl_c_cancels_a_call_and_leaves_the_pod_usable(tmp_path):
    script = """
        import asyncio, os, signal, threading, jax, jax.numpy as jnp
        x = jnp.eye(1024)
        power = jax.jit(lambda x: jax.lax.fori_loop(0, 10**6, lambda _, y: y @ x, x))
        hours = power.lower(x).compile()

        def press_and_call(*delays):
            for delay in delays:
                threading.Timer(delay, os.kill, (os.getpid(), signal.SIGINT)).start()
            hours(x)

        async def with_asyncios_handler():
            press_and_call(0.2, 0.7)
        try:
            asyncio.run(with_asyncios_handler())
        except (KeyboardInterrupt, jax.errors.JaxRuntimeError):
            print("cancelled")
        try:
            press_and_call(0.2)
        except KeyboardInterrupt:
            print(x.sum())
    """
    done = run(
        tmp_path,
        script,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )
    assert done.stdout == "cancelled\n1024.0\n", done.stderr
    assert "interrupted are not counted: 2." in done.stderr


ON_A_CLUSTER = """
import socket, sys

def refuse(event, args):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.bind"):
        print("network:", event, args[-1:])
sys.addaudithook(refuse)

import jax
from jax.experimental import topologies
print(len(topologies.get_topology_desc("v5e:4x4", "tpu").devices))
jax.distributed.initialize()
jax.distributed.initialize(cluster_detection_method="gcetpu")
jax.distributed.initialize("localhost:8476", 1, 0)
jax.profiler.start_server(9999)
print(jax.device_count(), jax.numpy.ones(3).sum())
print([line for kind in ("tcp", "tcp6") for line in open(f"/proc/net/{kind}").readlines()[1:]])
jax.distributed.shutdown()
"""
CLOUD = {"JAX_FORCE_TPU_INIT": "1", "TPU_WORKER_HOSTNAMES": "localhost"}
ONLY_LOOPBACK = [
    "unshare",
    "--map-root-user",
    "--net",
    "sh",
    "-c",
    'ip link set lo up; exec "$@"',
    "-",
]
# As Python does for the packages that are installed.
READ_PTH = f"import site; site.addsitedir({str(ROOT / 'python')!r}); import script"


@pytest.mark.parametrize(
    ("words", "variables"),
    [
        (["-m", "podsim", "--pod", "v5e-8", "script.py"], {}),
        (["-c", READ_PTH], {"JAX_PLATFORMS": "podsim", "PODSIM_OPTIONS": "--pod v5e-8"}),
    ],
)
def test_a_script_for_a_cluster_opens_no_socket(tmp_path, words, variables):
    (tmp_path / "script.py").write_text(ON_A_CLUSTER)
    done = subprocess.run(
        [*ONLY_LOOPBACK, sys.executable, *words],
        cwd=tmp_path,
        env=os.environ | CLOUD | variables,
        capture_output=True,
        text=True,
        timeout=100,
    )
    assert done.stdout == "16\n8 3.0\n[]\n", done.stderr
    assert "on v5e-8" in done.stderr


LAUNCHER = """
import os, subprocess, sys
for variables, rest in ({}, ""), ({"JAX_PLATFORMS": "cpu"}, "_on_cpu"):
    subprocess.run([sys.executable, "-c", sys.argv[1] + rest], env=os.environ | variables)
print(os.path.exists("s.json"))
"""
ON_CPU = "import jax; jax.distributed.initialize(); print(jax.devices()[0].platform)"


def test_a_child_gets_the_pod_and_the_guards_but_not_the_files(tmp_path):
    files = {"launcher.py": LAUNCHER, "script.py": ON_A_CLUSTER, "script_on_cpu.py": ON_CPU}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    words = ["--pod", "v5e-8", "--summary", "s.json", "launcher.py", READ_PTH]
    done = subprocess.run(
        [*ONLY_LOOPBACK, *PODSIM, *words],
        cwd=tmp_path,
        env=os.environ | CLOUD,
        capture_output=True,
        text=True,
        timeout=100,
    )
    assert done.stdout == "16\n8 3.0\n[]\ncpu\nFalse\n", done.stderr
    assert json.loads((tmp_path / "s.json").read_text())["programs"] == []


def test_the_platform_keeps_its_files_from_children_and_reports_a_bad_flag_once(tmp_path):
    script = "import os, jax; print(os.environ['PODSIM_OPTIONS']); jax.devices()"
    (tmp_path / "script.py").write_text(script)
    variables = {"JAX_PLATFORMS": "podsim", "PODSIM_OPTIONS": "--trace t --pod v0 --report=r.html"}
    done = subprocess.run(
        [*ONLY_LOOPBACK, sys.executable, "-c", READ_PTH],
        cwd=tmp_path,
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "--pod v0\n", 1)


def test_a_program_that_does_not_ask_for_podsim_does_not_get_it(tmp_path):
    script = "import sys, jax; print(jax.devices()[0].platform, 'podsim' in sys.modules)"
    (tmp_path / "script.py").write_text(script)
    done = subprocess.run(
        [sys.executable, "-c", READ_PTH], cwd=tmp_path, capture_output=True, text=True
    )
    assert (done.stdout, done.stderr) == ("cpu False\n", "")


def test_a_cached_program_is_timed_by_todays_flags(tmp_path):
    script = """
        import jax, numpy as np
        jax.config.update("jax_compilation_cache_dir", "cache")
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
        jax.monitoring.register_event_listener(lambda name, **_: "_hits" in name and print("hit"))
        print(jax.jit(lambda x: x @ x)(np.ones((128, 128), "f4")).__array__().max())
    """
    times = []
    for flags, output in ([], "128.0\n"), (["--skip-zero-tiles", "0.9"], "hit\n128.0\n"):
        done = run(tmp_path, script, "--pod", "v5e-1", "--summary", "s.json", *flags)
        assert done.stdout == output, done.stderr
        times.append(json.loads((tmp_path / "s.json").read_text())["time_s"])
    assert times[1] < times[0]


def test_the_summary_adds_up_the_collectives_of_one_line():
    gather = dict(op="all-gather", bytes=1024, location="mlp.py:3:1", count=2, time_s=1.0)
    collectives = [gather, gather | dict(time_s=2.0), gather | dict(op="all-reduce", count=5)]
    text = _costliest_collective({"name": "jit_f", "collectives": collectives})
    assert text == "all-gather of 1 KiB at mlp.py:3:1, 4 x 1.5 s"


def test_the_summary_hides_neither_programs_nor_notes():
    def program(name, time_s, **rest):
        figures = dict(calls=1, total_time_s=time_s, flops=0, hbm_peak_bytes=0)
        return dict(name=name, **figures, collectives=[], notes=[], warnings=[]) | rest

    gather = dict(op="all-gather", bytes=1024, location="jit_b:45", count=1, time_s=1.0)
    programs = [program("jit_a", 2), program("jit_b", 1, collectives=[gather])]
    programs += [program("jit_c", 1e-6), program("jit_d", 1e-6, notes=["one trip"])]
    summary = dict(pod=dict(name="v5e-8"), time_s=1003, hbm_peak_bytes=0, hbm_capacity_bytes=1)
    summary |= dict(copies=dict(count=1, bytes=1, time_s=1000), unlisted_programs=dict(calls=0))
    summary |= dict(notes=[], warnings=[], accuracy=dict(summary=""), unfinished_calls=0)
    text = show_summary(summary | dict(programs=programs))
    assert re.search(r"jit_b .* all-gather of 1 KiB, 1 s\n  2 others", text)
    assert "Note on jit_d: one trip" in text
    interrupted = summary | dict(programs=[], copies=dict(count=0), unfinished_calls=1)
    assert show_summary(interrupted) == "podsim: the script finished no call on v5e-8"
