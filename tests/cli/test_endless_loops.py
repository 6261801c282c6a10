"""Loops that depend on the data: those that cannot end are stopped, and no others."""

import numpy as np
import pytest

PRELUDE = """
  %zero = stablehlo.constant dense<0> : I
  %one = stablehlo.constant dense<1> : I
  %three = stablehlo.constant dense<3> : I
  %seven = stablehlo.constant dense<7> : I
  %late = stablehlo.constant dense<500> : I
"""

SUM = """"stablehlo.all_reduce"(%next_b) ({
    ^bb0(%p: I, %q: I):
      %s = stablehlo.add %p, %q : I
      stablehlo.return %s : I
    }) {replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>, use_global_device_ids,
        channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>} : (I) -> I"""
STUCK = "%next_a = stablehlo.multiply %a, %a : I\n%next_b = stablehlo.add %b, %one : I"
ROUND_THREE = """%up = stablehlo.add %a, %one : I
  %next_a = stablehlo.remainder %up, %three : I
  %next_b = stablehlo.add %b, %a : I"""
LATE = """%next_b = stablehlo.add %b, %one : I
  %is_time = stablehlo.compare GE, %next_b, %late : (I, I) -> tensor<i1>
  %next_a = stablehlo.select %is_time, %seven, %a : tensor<i1>, I"""
LATE_IN_A_BRANCH = """%next_b = stablehlo.add %b, %one : I
  %next_a = "stablehlo.case"(%zero) ({
    %is_time = stablehlo.compare GE, %b, %late : (I, I) -> tensor<i1>
    %picked = stablehlo.select %is_time, %seven, %a : tensor<i1>, I
    stablehlo.return %picked : I
  }) : (I) -> I"""
# Only device 1 counts, so device 0's own state repeats from the start.
LATE_ON_ONE_DEVICE = f"""%id = stablehlo.partition_id : tensor<ui32>
  %step = stablehlo.convert %id : (tensor<ui32>) -> I
  %next_b = stablehlo.add %b, %step : I
  %sum = {SUM}
  %is_time = stablehlo.compare GE, %sum, %late : (I, I) -> tensor<i1>
  %next_a = stablehlo.select %is_time, %seven, %a : tensor<i1>, I"""
GROWING = "%next_a = stablehlo.subtract %a, %b : I\n%next_b = stablehlo.abs %b : I"


@pytest.fixture
def loop(tmp_path):
    """A run of a loop that goes on until %a is 7, and returns its trips. I stands for i32."""

    def arguments(body, start):
        text = f"""sdy.mesh @mesh = <["x"=2]>
        func.func @main(%x: I) -> I {{
          %out = sdy.manual_computation(%x) in_shardings=[<@mesh, []>] out_shardings=[<@mesh, []>]
              manual_axes={{"x"}} (%own: I) {{
            {PRELUDE}
            %r:3 = stablehlo.while(%a = %own, %b = %own, %count = %zero) : I, I, I
            cond {{
              %goes_on = stablehlo.compare NE, %a, %seven : (I, I) -> tensor<i1>
              stablehlo.return %goes_on : tensor<i1>
            }} do {{
              {body}
              %next_count = stablehlo.add %count, %one : I
              stablehlo.return %next_a, %next_b, %next_count : I, I, I
            }}
            sdy.return %r#2 : I
          }} : (I) -> I
          return %out : I
        }}"""
        (tmp_path / "loop.mlir").write_text(text.replace("I", "tensor<i32>"))
        np.save(tmp_path / "in0.npy", np.int32(start))
        return (
            "run",
            tmp_path / "loop.mlir",
            "--pod",
            "v5e-2x1",
            "--in",
            tmp_path,
            "--out",
            tmp_path,
        )

    return arguments


@pytest.mark.parametrize(
    ("body", "ranks"),
    [(STUCK, 0), (ROUND_THREE, 0), (ROUND_THREE, 2)],
    ids=["stuck", "cycle", "ranks"],
)
def test_a_loop_whose_state_repeats_is_stopped_at_once(podsim, loop, body, ranks):
    message = podsim.fails(*loop(body, 0), status=3, ranks=ranks)
    assert "loop.mlir:12: this loop has not ended and never will" in message


@pytest.mark.parametrize(
    ("body", "ranks", "trips"),
    [(LATE, 0, 500), (LATE_IN_A_BRANCH, 0, 501), (LATE_ON_ONE_DEVICE, 2, 500)],
    ids=["late", "branch", "one device"],
)
def test_a_loop_that_only_seems_stuck_runs_to_its_end(podsim, loop, tmp_path, body, ranks, trips):
    podsim(*loop(body, 0), ranks=ranks)
    assert np.load(tmp_path / "out0.npy") == trips


@pytest.mark.slow
def test_a_loop_that_never_repeats_is_stopped_at_the_limit(podsim, loop):
    assert "after the limit of 1000000 trips" in podsim.fails(*loop(GROWING, 1), status=3)
