"""The order in which messages arrive shows in neither the bits nor the time."""

import subprocess
from pathlib import Path

import pytest

SUM = "collective all-reduce --bytes 3KiB --dtype bf16 --pod v5e-2x3 --wrap all"
PRODUCT = "matmul A[I_x,J_y]*B[J_y,K_x]->C[I_y,K_x] --dims I=24,J=50,K=12 --pod v5e-2x3"
# Each of its messages goes in several pieces.
LONG = "collective reduce-scatter --bytes 2MiB --dtype f32 --pod v5e-3x1 --algorithm direct"


@pytest.mark.parametrize(
    ("command", "runs"),
    [(f"{SUM} --fail link:0,0:+x --algorithm direct", 30), (PRODUCT, 200), (LONG, 5)],
)
def test_random_delays_give_one_checksum_and_one_time(podsim, command, runs):
    delayed = Path(podsim.program).parent / "tests/delayed"
    launch = [*podsim.mpirun, "-n", "3", delayed, str(runs), *command.split()]
    lines = subprocess.check_output(launch, stdin=subprocess.DEVNULL, text=True, timeout=200)
    rows = [line.split() for line in lines.splitlines()]
    alone = podsim(*command.split())
    results = [(checksum, float(time_s)) for checksum, time_s, _ in rows]
    assert results == [(alone["checksum"], alone["time_s"])] * runs
    assert len({order for _, _, order in rows}) > min(runs / 2, 20), "the delays changed nothing"
