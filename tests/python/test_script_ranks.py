"""Under mpirun, rank 0 runs a script and the other ranks hold their chips' arrays."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPTS = Path(__file__).with_name("scripts")
MPIRUN = Path(__file__).resolve().parents[2] / "scripts/mpirun-local"


def run(ranks, *words, pod="v5e-4"):
    launcher = [MPIRUN, "-n", str(ranks)] if ranks else []
    return subprocess.run(
        [*launcher, sys.executable, "-m", "podsim", "--pod", pod, *words],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=200,
    )


def test_the_bits_and_the_time_are_those_of_one_process(tmp_path):
    def outcome(ranks):
        summary = tmp_path / f"{ranks}.json"
        done = run(ranks, "--summary", summary, SCRIPTS / "across_ranks.py")
        assert done.returncode == 0, done.stderr
        return done.stdout.splitlines(), json.loads(summary.read_text())["time_s"]

    lines, time_s = outcome(3)
    assert len(lines) == 2 and time_s > 0
    assert (lines, time_s) == outcome(0)


def test_a_rank_holds_its_own_arrays_and_its_failures_are_the_scripts():
    done = run(2, SCRIPTS / "second_rank.py")
    assert done.returncode == 1 and "LookupError: all is well" in done.stderr, done.stderr
    assert "---" not in done.stderr  # Open MPI frames its remarks in dashes.


@pytest.mark.parametrize(
    ("ending", "status"),
    [("sys.exit(5)", 5), ("os._exit(0)", 0), ("signal.raise_signal(signal.SIGINT)", 130)],
)
def test_the_job_ends_quietly_with_the_scripts_status(tmp_path, ending, status):
    script = tmp_path / "script.py"
    script.write_text(f"import os, signal, sys\nprint('once', flush=True)\n{ending}")
    done = run(2, "--time-only", script)
    assert (done.returncode, done.stdout.split()) == (status, ["once"])
    assert "---" not in done.stderr


def test_more_ranks_than_chips_is_one_error():
    done = run(2, SCRIPTS / "across_ranks.py", pod="v5e-1")
    assert done.returncode == 2
    # Open MPI's event library sometimes adds a warning of its own.
    [line] = (line for line in done.stderr.splitlines() if not line.startswith("[warn]"))
    assert "mpirun started 2 ranks, but v5e-1 has 1 chip" in line


def test_the_platform_alone_says_how_to_use_mpirun():
    variables = {"JAX_PLATFORMS": "podsim", "OMPI_COMM_WORLD_SIZE": "4"}
    command = [sys.executable, "-c", "import jax; jax.devices()"]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 2 and "mpirun -n 4 python -m podsim" in done.stderr


def test_a_mesh_on_a_link_file_keeps_its_last_axis_on_one_switch(tmp_path):
    """The even chips share one switch and the odd ones another, with a thin cable between them."""
    rows = [f"{chip},switch:{chip % 2},100,1\n" for chip in range(8)] + ["switch:0,switch:1,1,1"]
    (tmp_path / "links.csv").write_text("from,to,gbytes_per_s,latency_us\n" + "".join(rows))
    (tmp_path / "script.py").write_text(
        """
import jax, numpy as np
mesh = jax.make_mesh((2, 4), ("a", "b"), (jax.sharding.AxisType.Auto,) * 2)
x = jax.device_put(np.arange(64.0).reshape(8, 8), jax.NamedSharding(mesh, jax.P("a", "b")))
print(np.asarray(jax.jit(lambda x: x.sum(1))(x)).tolist())
"""
    )
    flags = ["--network", tmp_path / "links.csv", "--summary", tmp_path / "summary.json"]
    done = run(2, *flags, tmp_path / "script.py", pod="v5p-2x2x2")
    assert done.stdout == f"{[64.0 * row + 28 for row in range(8)]}\n", done.stderr
    programs = json.loads((tmp_path / "summary.json").read_text())["programs"]
    [summed] = [program for program in programs if program["collectives"]]
    assert list(summed["links"]["bytes_by_axis"]) == ["y"]
