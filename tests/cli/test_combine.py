"""Small collectives become one op: what that saves, what stays apart, and what it leaves alone."""

import numpy as np
import pytest

LAUNCH_S = 100e-6
POD = ["--pod", "v5e-4x1", "--ideal", "--set", f"ici.launch_overhead_us={LAUNCH_S * 1e6}"]
APART = ["--set", "compiler.combined_mib=0"]
JITTER = ["--jitter", "1e-9"]  # gives each device a clock of its own


def tensor(side):
    return f"tensor<{side}x{side}xf32>"


def all_reduce(result, operand, side, by="add", groups="[[0, 1, 2, 3]]> : tensor<1x4xi64>"):
    return f"""{result} = "stablehlo.all_reduce"({operand})
      <{{replica_groups = dense<{groups}}}> ({{
      ^bb0(%a: tensor<f32>, %b: tensor<f32>):
        %c = stablehlo.{by} %a, %b : tensor<f32>
        stablehlo.return %c : tensor<f32>
    }}) : ({tensor(side)}) -> {tensor(side)}"""


def square(result, operand, side):
    return f"""{result} = stablehlo.dot_general {operand}, {operand}, contracting_dims = [1] x [0]
        : ({tensor(side)}, {tensor(side)}) -> {tensor(side)}"""


def program(folder, lines, count, side):
    """Takes %x0, %x1 and so on, and gives %y0, %y1 and so on."""
    arguments = ", ".join(f"%x{i}: {tensor(side)}" for i in range(count))
    results, types = ", ".join(f"%y{i}" for i in range(count)), ", ".join([tensor(side)] * count)
    body = "\n".join(lines)
    path = folder / "program.mlir"
    path.write_text(
        f"""module attributes {{mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 4 : i32}} {{
        func.func public @main({arguments}) -> ({types}) {{
          {body}
          return {results} : {types}
        }}}}"""
    )
    return ["run", path, *POD]


def sums_with_users(folder, count, side):
    lines = []
    for i in range(count):
        lines += [all_reduce(f"%s{i}", f"%x{i}", side), square(f"%y{i}", f"%s{i}", side)]
    return program(folder, lines, count, side)


def launches(podsim, *run):
    return round(podsim.time_s(*run) / LAUNCH_S)


@pytest.mark.parametrize("flags", [[], ["--overlap", "off"], JITTER, [*JITTER, "--overlap", "off"]])
def test_small_sums_pay_one_launch(podsim, tmp_path, flags):
    run = [*sums_with_users(tmp_path, 12, 8), *flags]
    assert launches(podsim, *run) == 1
    assert launches(podsim, *run, *APART) > 1


def test_the_dump_shows_them_and_an_op_holds_only_so_many_bytes(podsim, tmp_path):
    run = sums_with_users(tmp_path, 12, 256)  # 256 KiB each
    dump = podsim(*run, "--set", "compiler.combined_mib=1", "--dump", "combine")["dump"]
    assert dump.count("combined with the one above") == 12 - 12 // 4


@pytest.mark.parametrize(
    "lines",
    [
        [all_reduce("%y0", "%x0", 8), all_reduce("%y1", "%y0", 8)],
        [all_reduce("%y0", "%x0", 8), all_reduce("%y1", "%x1", 8, by="maximum")],
        [
            all_reduce("%y0", "%x0", 8),
            all_reduce("%y1", "%x1", 8, groups="[[0, 1], [2, 3]]> : tensor<2x2xi64>"),
        ],
        [
            all_reduce("%s", "%x0", 8),
            square("%q", "%s", 8),
            square("%p", "%x1", 8),
            all_reduce("%y1", "%p", 8),
            square("%y0", "%q", 8),
        ],
    ],
    ids=["one needs the other", "other reducers", "other groups", "work can hide each"],
)
def test_these_stay_apart(podsim, tmp_path, lines):
    assert "combined" not in podsim(*program(tmp_path, lines, 2, 8), "--dump", "combine")["dump"]


def test_values_keep_their_bits_and_links_their_bytes(podsim, tmp_path):
    run = sums_with_users(tmp_path, 3, 24)
    assert "combined" in podsim(*run, "--dump", "combine")["dump"]
    together = podsim(*run, "--out", tmp_path / "together")
    apart = podsim(*run, *APART, "--out", tmp_path / "apart")
    for i in range(3):
        got, want = (np.load(tmp_path / name / f"out{i}.npy") for name in ("together", "apart"))
        assert got.any() and got.tobytes() == want.tobytes()
    assert together["links"]["moved_as_priced"]
    assert together["links"]["bytes_moved"] == apart["links"]["bytes_priced"] > 0
