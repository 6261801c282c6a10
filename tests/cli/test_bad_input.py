"""Bad input gets one message, with the cause and the fix, and leaves nothing behind."""

import shlex
import subprocess

import numpy as np
import pytest

EINSUM = "'A[I_x,J] * B[J,K_y] -> C[I_x,K_y]'"
MATMUL = f"matmul {EINSUM} --dims I=8,J=8,K=8"


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("", "a command must come first"),
        ("matmull", "did you mean 'matmul'"),
        ("topo --pods v5e-16", "did you mean '--pod'"),
        ("topo --pod", "--pod needs a value"),
        ("topo --pod v5e-16 --pod v5e-4", "given twice"),
        ("topo --bytes 4", "topo does not take --bytes"),
        ("topo v5e-16", "unexpected argument 'v5e-16'"),
        ("topo --pod v9-16", "v9"),
        ("topo --slices 0", "--slices"),
        ("topo --set ici.link_gbytes=4", "link_gbytes_per_s"),
        ("topo --set chip.hbm_gib=lots", "chip.hbm_gib"),
        ("topo --mesh a=3,b=4", "a=4,b=4 would fit"),
        ("topo --mesh a=-1,b=-1", "only one axis can be -1"),
        ("topo --placement folded", "--mesh"),
        ("matmul", "needs something to run"),
        (f"matmul {EINSUM} --dims I=8", "no size is given for J, K"),
        (f"matmul {EINSUM} --dims I=8,J=8,Q=8", "no dimension 'Q'"),
        (f"matmul {EINSUM} --dims I=-1,J=8,K=8", "--dims I"),
        (f"matmul {EINSUM} --dims I=999999999999,J=999999999999,K=8", "limit"),
        (
            "matmul 'A[I_w,J] -> A[I,J]' --dims I=8,J=8",
            "column 5: unknown mesh axis 'w'; have slice, x, y",
        ),
        ("matmul 'A[I_x,J_x] -> A[I,J]' --dims I=8,J=8", "'x' is used twice"),
        ("matmul 'A[I,J -> A[I,J]' --dims I=8,J=8", "column 7: expected ',' or ']'"),
        ("matmul 'A[I,J] -> A[I,K]' --dims I=8,J=8", "no operand has the dimension 'K'"),
        (f"{MATMUL} --dtype bf17", "did you mean 'bf16'"),
        (f"{MATMUL} --out-dtype int8", "cannot be summed in int8"),
        (f"{MATMUL} --kernel sse9", "sse9"),
        (f"{MATMUL} --threads 0", "--threads"),
        (f"{MATMUL} --time-only --values", "cannot go with --values"),
        (f"{MATMUL} --out /dev/null/x", "/dev/null"),
        ("collective allreduce --bytes 4", "did you mean 'all-reduce'"),
        ("collective all-reduce", "needs a size"),
        ("collective all-reduce --bytes 64M", "64MiB"),
        ("collective all-reduce --bytes 4 --over x,x", "used twice"),
        ("collective all-reduce --bytes 4 --groups '0,1;2'", "of one size"),
        ("collective all-reduce --bytes 4 --groups '0,1;1,2'", "listed twice"),
        ("collective all-to-all --bytes 4 --algorithm tree", "tree has no all-to-all"),
        ("collective permute --bytes 4 --pairs '0,0:1,1;2,2:1,1'", "a second time"),
        ("collective all-reduce --bytes 1TB --time-only --slow chip:0,0=1e-6 --over x", "53 days"),
        ("collective all-reduce:x --bytes 4 --over y", "leave --over out"),
        ("sweep collective all-reduce --bytes 4 --vary 'out=a;b'", "cannot differ"),
        ("sweep topo --csv --json", "not both"),
        ("sweep sweep topo", "a command must come first"),
        ("sweep topo --slices 4..1", "not a range"),
        ("sweep topo --vary twist=maybe", "on or off"),
        ("ocs --pod v5e-16", "optical"),
    ],
)
def test_bad_arguments(podsim, command, words):
    assert words in podsim.fails(*shlex.split(command))


@pytest.mark.parametrize("ranks", [0, 3])
def test_bad_files(podsim, tmp_path, ranks):
    a, b, cut, pod = (tmp_path / name for name in ["a.npy", "b.npy", "cut.npy", "pod.cfg"])
    np.save(a, np.ones((8, 16), np.float32))
    np.save(b, np.ones((12, 8), np.float32))
    cut.write_bytes(a.read_bytes()[:-5])
    pod.write_text('base = "v5e-4";\nchip = { hbm_gb = 8; };\n')
    command = ["matmul", EINSUM.strip("'"), "--out", tmp_path / "out"]
    for flags, words in [
        (["--in", a, "--in", b], "dimension J is 16"),
        (["--in", cut, "--in", b], "cut.npy"),
        (["--pod", pod], "pod.cfg:2"),
    ]:
        assert words in podsim.fails(*command, *flags, ranks=ranks)
    assert not (tmp_path / "out").exists()


def test_too_many_ranks(podsim):
    assert "use -n 4 or fewer" in podsim.fails(*shlex.split(MATMUL), "--pod", "v5e-4", ranks=5)


def test_a_pod_cut_in_two(podsim):
    faults = ["--fail", "link:0,0:+x", "--fail", "link:0,0:+y"]
    message = podsim.fails("collective", "all-reduce", "--bytes", "4", *faults, status=3, ranks=2)
    assert "from chip 0,0 to the rest. The cut is link:0,0:+x link:0,0:+y" in message


def test_values_too_large_for_the_host(podsim):
    message = podsim.fails(
        "collective", "all-reduce", "--bytes", "8GiB", "--pod", "v5p-8192", status=3
    )
    assert "--time-only" in message


def test_only_rank_0_needs_the_files(podsim, tmp_path):
    first, others = tmp_path / "first", tmp_path / "others"
    first.mkdir()
    others.mkdir()
    np.save(first / "a.npy", np.eye(8))
    (first / "pod.cfg").write_text('base = "v5e-4";')
    (first / "mesh.txt").write_text("1.1 0.0 1.0 0.1")
    command = [podsim.program, "matmul", "A[I_m,J] -> A[I,J_m]", "--in", "a.npy", "--out", "."]
    command += ["--pod", "pod.cfg", "--mesh", "m=4", "--placement", "mesh.txt"]
    launch = [*podsim.mpirun, "-n", "1", "-wdir", first, *command, ":"]
    launch += ["-n", "3", "-wdir", others, *command]
    subprocess.run(launch, check=True, timeout=100, stdin=subprocess.DEVNULL)
    np.testing.assert_array_equal(np.load(first / "out0.npy"), np.eye(8))
    assert not list(others.iterdir())
