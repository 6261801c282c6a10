"""The host holds no more than 1.5 times the emulated HBM and 100 MiB."""

import json
import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow  # a sanitizer's own memory would count

# A child starts with its parent's peak, so a small Python stands between.
MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)
"""

POINTS, PAIRS, BIG = "tensor<768x128xf32>", "tensor<768x768x128xf32>", "tensor<48x1048576xf32>"
PROGRAMS = {
    "a fused array of 288 MiB": f"""
      func.func @main(%x: {POINTS}) -> tensor<768x768xf32> {{
        %a = stablehlo.broadcast_in_dim %x, dims = [0, 2] : ({POINTS}) -> {PAIRS}
        %b = stablehlo.broadcast_in_dim %x, dims = [1, 2] : ({POINTS}) -> {PAIRS}
        %d = stablehlo.subtract %a, %b : {PAIRS}
        %s = stablehlo.multiply %d, %d : {PAIRS}
        %z = stablehlo.constant dense<0.0> : tensor<f32>
        %r = stablehlo.reduce(%s init: %z) applies stablehlo.add across dimensions = [2]
          : ({PAIRS}, tensor<f32>) -> tensor<768x768xf32>
        return %r : tensor<768x768xf32>
      }}""",
    "a donated array that a loop updates": f"""
      func.func @main(%x: {BIG} {{tf.aliasing_output = 0 : i32}}) -> {BIG} {{
        %zero = stablehlo.constant dense<0> : tensor<i32>
        %r:2 = stablehlo.while(%i = %zero, %a = %x) : tensor<i32>, {BIG} cond {{
          %two = stablehlo.constant dense<2> : tensor<i32>
          %more = stablehlo.compare LT, %i, %two : (tensor<i32>, tensor<i32>) -> tensor<i1>
          stablehlo.return %more : tensor<i1>
        }} do {{
          %one = stablehlo.constant dense<1> : tensor<i32>
          %j = stablehlo.add %i, %one : tensor<i32>
          %b = stablehlo.add %a, %a : {BIG}
          stablehlo.return %j, %b : tensor<i32>, {BIG}
        }}
        return %r#1 : {BIG}
      }}""",
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_host_holds_little_more_than_the_pod(podsim, tmp_path, name):
    (tmp_path / "program.mlir").write_text(PROGRAMS[name])
    words = ["run", tmp_path / "program.mlir", "--pod", "v5e-1", "--json"]
    job = subprocess.run(
        [sys.executable, "-c", MEASURE, podsim.program, *words],
        capture_output=True,
        text=True,
        check=True,
    )
    hbm_bytes = json.loads(job.stdout)["hbm_peak_bytes"]
    assert hbm_bytes < 200 * 2**20
    assert int(job.stderr) * 1024 < 1.5 * hbm_bytes + 100 * 2**20
