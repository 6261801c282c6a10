"""Runs the podsim program as a user would, alone or under mpirun."""

import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = str(Path(os.environ.get("PODSIM", ROOT / "build/podsim")).resolve())
# MPI leaks at exit, so only runs without it are checked for leaks.
MPIRUN = ["env", "ASAN_OPTIONS=detect_leaks=0", str(ROOT / "scripts/mpirun-local")]
os.environ["JAX_PLATFORMS"] = "cpu"
# LeakSanitizer 14 misreads the thread-local storage of MPI's libraries at some addresses, and dies.
os.environ.setdefault("ASAN_OPTIONS", "intercept_tls_get_addr=0")


class Podsim:
    program = PROGRAM
    mpirun = MPIRUN

    def run(self, *args, ranks=0, limits=None, **options):
        """The finished process. `limits` maps prlimit's names of resources to amounts."""
        launcher = [*MPIRUN, "-n", str(ranks)] if ranks else []
        if limits:  # preexec_fn would fork this process, in which JAX may have threads
            launcher = ["prlimit", *(f"--{name}={limits[name]}" for name in limits), *launcher]
        return subprocess.run(
            [*launcher, PROGRAM, *map(str, args)],
            capture_output=True,
            text=True,
            stdin=subprocess.DEVNULL,
            timeout=200,
            check=False,
            **options,
        )

    def text(self, *args, ranks=0):
        """Standard output of a run that succeeds."""
        done = self.run(*args, ranks=ranks)
        assert done.returncode == 0, f"{args}: {done.stderr}"
        return done.stdout

    def __call__(self, *args, ranks=0):
        """The JSON report of a run that succeeds."""
        return json.loads(self.text(*args, "--json", ranks=ranks))

    def time_s(self, *args):
        return self(*args, "--time-only")["time_s"]

    def fails(self, *args, status=2, ranks=0):
        """The one message of a run that fails."""
        done = self.run(*args, ranks=ranks)
        messages = [line for line in done.stderr.splitlines() if line.startswith("podsim: ")]
        assert (done.returncode, len(messages)) == (status, 1), f"{args}: {done.stderr}"
        assert ranks or len(done.stderr.splitlines()) == 1
        return messages[0]


@pytest.fixture(scope="session")
def podsim():
    return Podsim()


@pytest.fixture
def timed(podsim, tmp_path):
    """Gives the report on a program's text, which stays in p.mlir."""

    def report(text, *flags, pod="v5e-1"):
        (tmp_path / "p.mlir").write_text(text)
        return podsim("run", tmp_path / "p.mlir", "--pod", pod, "--time-only", *flags)

    return report
