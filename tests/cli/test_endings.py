"""However a job is cut short, it ends within seconds and leaves no process and no broken file."""

import contextlib
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

PATIENCE_S = 20
# Far longer than any test waits, and mostly messages.
ENDLESS = """
sdy.mesh @mesh = <["x"=4]>
func.func @main(%x: tensor<64x64xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {}]>})
    -> tensor<64x64xf32> {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %r:2 = stablehlo.while(%i = %zero, %a = %x) : tensor<i32>, tensor<64x64xf32>
  cond {
    %trips = stablehlo.constant dense<100000000> : tensor<i32>
    %more = stablehlo.compare LT, %i, %trips : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %more : tensor<i1>
  } do {
    %one = stablehlo.constant dense<1> : tensor<i32>
    %next = stablehlo.add %i, %one : tensor<i32>
    %turned = stablehlo.transpose %a, dims = [1, 0] : (tensor<64x64xf32>) -> tensor<64x64xf32>
    %b = stablehlo.subtract %a, %turned : tensor<64x64xf32>
    stablehlo.return %next, %b : tensor<i32>, tensor<64x64xf32>
  }
  return %r#1 : tensor<64x64xf32>
}
"""


def wait_until(is_so):
    deadline = time.monotonic() + PATIENCE_S
    while not is_so():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def processes_in(folder):
    """By id, the command of each live process that works in the folder."""
    found = {}
    for entry in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if (entry / "cwd").readlink() == folder:
                found[int(entry.name)] = (entry / "comm").read_text().strip()
    return found


@contextlib.contextmanager
def endless_job(podsim, folder, ranks, may_exit_0=False):
    """Gives the job, once it computes values. Checks what it leaves behind."""
    (folder / "endless.mlir").write_text(ENDLESS)
    out = folder / "out"
    out.mkdir()
    (out / "out0.npy").write_text("earlier")
    launcher = [*podsim.mpirun, "-n", str(ranks)] if ranks else []
    # The last thing before the values is to make this folder, by way of `started`.
    command = [podsim.program, "run", "endless.mlir", "--pod", "v5e-4", "--out", "started/../out"]
    job = subprocess.Popen(
        ["env", "--default-signal=INT", *launcher, *command],
        cwd=folder,
        stdin=subprocess.DEVNULL,
        start_new_session=True,
    )
    try:
        wait_until((folder / "started").exists)
        yield job
        assert job.wait(PATIENCE_S) != 0 or may_exit_0
        wait_until(lambda: not processes_in(folder))
    finally:
        for process in processes_in(folder):
            os.kill(process, signal.SIGKILL)
    assert [file.read_text() for file in out.iterdir()] == ["earlier"]


@pytest.mark.parametrize("ranks", [0, 4])
def test_ctrl_c(podsim, tmp_path, ranks):
    # MPICH's launcher now and then loses the status of ranks that it has signalled itself.
    is_mpich = ranks > 0 and "mpich" in os.environ.get("PODSIM_MPIRUN", "")
    with endless_job(podsim, tmp_path, ranks, may_exit_0=is_mpich) as job:
        os.killpg(job.pid, signal.SIGINT)


@pytest.mark.parametrize("victim", [min, max])
def test_a_killed_rank(podsim, tmp_path, victim):
    with endless_job(podsim, tmp_path, 4):
        ranks = [process for process, name in processes_in(tmp_path).items() if name == "podsim"]
        assert len(ranks) == 4
        os.kill(victim(ranks), signal.SIGKILL)


def test_a_killed_mpirun(podsim, tmp_path):
    with endless_job(podsim, tmp_path, 2) as job:
        job.kill()


@pytest.mark.parametrize("ranks", [0, 2])
def test_a_write_that_fails_halfway(podsim, tmp_path, ranks):
    """A limit on the size of files stands in for a full disk. MPI's own files are below it."""
    (tmp_path / "out0.npy").write_text("earlier")
    done = podsim.run(
        *["collective", "all-gather", "--bytes", "9MiB", "--pod", "v5e-4", "--dtype", "f32"],
        *["--out", tmp_path],
        ranks=ranks,
        limits={"fsize": 32 << 20},
    )
    assert (done.returncode, done.stderr.count("out0.npy': File too large")) == (3, 1)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize("form", [[], ["--json"], ["--help"]])
def test_a_closed_pipe_or_a_full_disk_as_output(podsim, form):
    command = [podsim.program, "topo", *form]
    reader, writer = os.pipe()
    os.close(reader)
    assert subprocess.run(command, stdout=writer, check=False).returncode == -signal.SIGPIPE
    # Some parents leave the signal ignored, as Python does here.
    done = subprocess.run(
        command, stdout=writer, stderr=subprocess.PIPE, restore_signals=False, check=False
    )
    os.close(writer)
    assert (done.returncode, b"Broken pipe" in done.stderr) == (3, True)
    with open("/dev/full", "w") as full:
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, check=False)
    assert (done.returncode, b"No space left" in done.stderr) == (3, True)
