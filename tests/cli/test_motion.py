"""Collectives leave their loops as far as HBM allows, and never cause a program not to fit."""

import pytest

MIB = 2**20
TRIPS = 6
WHOLE, ROWS = "<@mesh, [{}, {}]>", '<@mesh, [{"x"}, {}]>'
MATRIX = "tensor<4096x4096xf32>"  # 64 MiB


def argument(name, sharding, more=""):
    return f"{name}: {MATRIX} {{{more}sdy.sharding = #sdy.sharding{sharding}}}"


def loop_program(arguments, body):
    """The body makes %next of %v, which starts as %start."""
    return f"""sdy.mesh @mesh = <["x"=4]>
    func.func @main({", ".join(arguments)}) -> {MATRIX} {{
      %0 = stablehlo.constant dense<0> : tensor<i32>
      %1 = stablehlo.constant dense<1> : tensor<i32>
      %n = stablehlo.constant dense<{TRIPS}> : tensor<i32>
      %r:2 = stablehlo.while(%i = %0, %v = %start) : tensor<i32>, {MATRIX} cond {{
        %go = stablehlo.compare LT, %i, %n : (tensor<i32>, tensor<i32>) -> tensor<i1>
        stablehlo.return %go : tensor<i1>
      }} do {{
        {body}
        %j = stablehlo.add %i, %1 : tensor<i32>
        stablehlo.return %j, %next : tensor<i32>, {MATRIX}
      }}
      return %r#1 : {MATRIX} }}"""


def gathering_program(layers):
    names = ["%v", *(f"%h{i}" for i in range(1, layers)), "%next"]
    body = "".join(
        f"""%g{i} = sdy.sharding_constraint %w{i} {WHOLE} : {MATRIX}
        %d{i} = stablehlo.dot {names[i]}, %g{i} : ({MATRIX}, {MATRIX}) -> {MATRIX}
        {names[i + 1]} = sdy.sharding_constraint %d{i} {ROWS} : {MATRIX}\n"""
        for i in range(layers)
    )
    weights = [argument(f"%w{i}", ROWS) for i in range(layers)]
    return loop_program([argument("%start", ROWS), *weights], body)


@pytest.fixture
def timed(podsim, tmp_path):
    def report(text, hbm_mib):
        (tmp_path / "p.mlir").write_text(text)
        hbm = ["--set", f"chip.hbm_gib={hbm_mib / 1024}", "--set", "chip.hbm_reserved_gib=0"]
        return podsim("run", tmp_path / "p.mlir", "--pod", "v5e-4", "--time-only", *hbm)

    return report


def runs(report):
    return sum(collective["count"] for collective in report["collectives"])


def test_gathers_leave_their_loop_as_far_as_they_fit(timed):
    text = gathering_program(8)
    too_small = timed(text, 64)
    assert (too_small["fits"], runs(too_small)) == (False, 8 * TRIPS)
    least_mib = too_small["hbm_peak_bytes"] / MIB + 1
    for spare_matrices, hoisted in (0, 0), (1, 1), (3, 3), (7, 8):
        report = timed(text, least_mib + 64 * spare_matrices)
        assert (report["fits"], runs(report)) == (True, hoisted + (8 - hoisted) * TRIPS)


def test_a_huge_gather_leaves_its_loop_if_there_is_room(timed):
    report = timed(gathering_program(2).replace("4096", "32768"), 32 * 1024)
    assert (report["fits"], runs(report)) == (True, 2)


def test_a_reduction_stays_in_its_loop_if_only_then_the_program_fits(timed):
    body = f"""%k = stablehlo.convert %i : (tensor<i32>) -> tensor<f32>
        %s = stablehlo.broadcast_in_dim %k, dims = [] : (tensor<f32>) -> {MATRIX}
        %b = stablehlo.multiply %a, %s : {MATRIX}
        %g = stablehlo.dot_general %b, %b, contracting_dims = [0] x [0]
            : ({MATRIX}, {MATRIX}) -> {MATRIX}
        %h = stablehlo.reverse %g, dims = [0] : {MATRIX}
        %next = stablehlo.add %v, %h : {MATRIX}"""
    start = argument("%start", WHOLE, "jax.buffer_donor = true, ")
    text = loop_program([start, argument("%a", ROWS)], body)
    reports = [timed(text, mib) for mib in range(96, 288, 16)]
    fitting = [runs(report) for report in reports if report["fits"]]
    assert (fitting[0], fitting[-1]) == (TRIPS, 1)
    assert [report["fits"] for report in reports] == sorted(report["fits"] for report in reports)
