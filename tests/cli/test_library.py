"""Programs that use the C library, alone and on ranks."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pytest


def output_of(podsim, name, *words, ranks=0):
    program = Path(podsim.program).parent / "tests" / name
    launch = [*podsim.mpirun, "-n", str(ranks), program, "--mpi"] if ranks else [program]
    return subprocess.check_output(
        [*launch, *words], stdin=subprocess.DEVNULL, text=True, timeout=200
    )


def reference_losses(steps):
    row, i = np.ogrid[:64, :16]
    x = ((row + 1) * (i + 3) * (row + i) % 67 - 33) / 32
    y = 2 * x[:, :8] - x[:, 8:]
    w = np.zeros((16, 8))
    for _ in range(steps):
        error = x @ w - y
        yield np.sum(error**2)
        w -= 0.002 * x.T @ error


def test_the_example_trains_as_numpy_does(podsim):
    losses = [float(loss) for loss in re.findall(r"loss (\S+)", output_of(podsim, "train"))]
    np.testing.assert_allclose(losses, list(reference_losses(100)), rtol=1e-4)
    assert losses[-1] < losses[0] / 100


@pytest.mark.parametrize("ranks", [3, 4])
def test_the_example_gives_the_same_on_ranks(podsim, ranks):
    assert output_of(podsim, "train", ranks=ranks) == output_of(podsim, "train")


@pytest.mark.slow
def test_the_examples_memory_does_not_grow(podsim):
    """The example cannot end while its output is unread, so it is measured as it runs."""
    launch = [Path(podsim.program).parent / "tests/train", "20000"]
    peaks_kib = []
    with subprocess.Popen(launch, stdout=subprocess.PIPE, text=True) as example:
        for step, _ in enumerate(example.stdout):
            if step in (100, 10000):
                status = Path(f"/proc/{example.pid}/status").read_text()
                peaks_kib.append(int(re.search(r"VmHWM:\s*(\d+)", status)[1]))
    assert example.returncode == 0
    assert peaks_kib[1] - peaks_kib[0] < 128


@pytest.mark.parametrize("ranks", [0, 3])
def test_any_allocation_may_fail_and_any_call_be_cancelled(podsim, ranks):
    rows = [line.split() for line in output_of(podsim, "failures", ranks=ranks).splitlines()]
    failures = {(call, cause): int(count) for call, cause, count in rows}
    calls = ["client", "execute", "gather"]
    if not ranks:
        calls += [
            "topology",
            "parse",
            "compile",
            "compile-again",
            "simulate",
            "shard",
            "first-execute",
        ]
    assert all(failures[call, "exhausted"] > 0 for call in calls)
    assert failures["execute", "cancelled"] > 10


def test_ranks_that_differ_all_get_an_error(podsim):
    # The launcher may put one rank's word before another's newline.
    assert "".join(output_of(podsim, "mismatches", ranks=3).split()) == "agreed" * 3


def test_each_rank_calls_its_own_host_and_all_share_a_failure(podsim):
    lines = [line.strip() for line in output_of(podsim, "callbacks", ranks=4).splitlines()]
    failures = [f"1 program:{line}: the disk is full" for line in (14, 15, 24, 25)]
    logs = ["0 3@0 4@0", "0 3@1 4@1", "0 1@2 2@2 2@2 1@2 2@2 2@2 3@2 4@2", "0 3@3 4@3"]
    assert sorted(lines) == sorted(4 * failures + logs)


def test_a_decimal_comma_changes_nothing(podsim, tmp_path, monkeypatch):
    """The locale and its character map are made here, since a host need have neither."""
    characters = "".join(f"<U{code:04X}> \\x{code:02x}\n" for code in range(128))
    (tmp_path / "map").write_text(f"CHARMAP\n{characters}END CHARMAP\n")
    (tmp_path / "source").write_text(
        'LC_NUMERIC\ndecimal_point ","\nthousands_sep ""\ngrouping -1\nEND LC_NUMERIC\n'
    )
    # It fails for the categories that are left out, but -c makes it write the locale anyway.
    localedef = ["localedef", "-c", "-f", "./map", "-i", "./source", "./comma"]
    subprocess.run(localedef, cwd=tmp_path, capture_output=True, check=False)
    monkeypatch.setenv("LOCPATH", str(tmp_path))
    monkeypatch.setenv("LC_ALL", "comma")
    assert subprocess.check_output(["locale", "decimal_point"], text=True) == ",\n"
    output_of(podsim, "library.thread_mode")


def test_the_out_of_hbm_message_does_not_round_the_limit_up(podsim):
    message = podsim.fails("train", "--model", "llama-3-8b", "--pod", "v5e-4", "--values", status=3)
    assert re.search(r"needs \d+\.\d\d GiB of HBM and has 15\.75 GiB", message)
