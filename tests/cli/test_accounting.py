"""What a report counts, and how many times."""

from pytest import approx

T = "tensor<4096x4096xf32>"
ARRAY_BYTES = 4096 * 4096 * 4


def square(name):
    dims = "contracting_dims = [1] x [0]"
    return f"stablehlo.dot_general {name}, {name}, {dims} : ({T}, {T}) -> {T}"


def report_of(podsim, folder, body, *flags):
    path = folder / "program.mlir"
    path.write_text(f"func.func @main(%x: {T}) -> {T} {{ {body} return %y : {T} }}")
    return podsim("run", path, "--pod", "v5e-1", "--time-only", *flags)


def test_a_loop_tests_once_more_than_it_runs(podsim, tmp_path):
    loop = f"""%y = stablehlo.while(%a = %x) : {T} cond {{
      %square = {square("%a")}
      %zero = stablehlo.constant dense<0.0> : tensor<f32>
      %sum = stablehlo.reduce(%square init: %zero) applies stablehlo.add across dimensions = [0, 1]
          : ({T}, tensor<f32>) -> tensor<f32>
      %more = stablehlo.compare LT, %sum, %zero : (tensor<f32>, tensor<f32>) -> tensor<i1>
      stablehlo.return %more : tensor<i1>
    }} do {{
      %b = stablehlo.negate %a : {T}
      stablehlo.return %b : {T}
    }}"""
    none, three = (report_of(podsim, tmp_path, loop, "--trips", trips) for trips in [0, 3])
    assert (none["flops"], three["flops"]) == (2 * 4096**3, 8 * 4096**3)
    assert three["time"]["compute_s"] == approx(4 * none["time"]["compute_s"], rel=0.02)


def test_an_argument_stays_after_its_last_use(podsim, tmp_path):
    report = report_of(podsim, tmp_path, f"%a = {square('%x')} %y = {square('%a')}")
    assert report["hbm_peak_bytes"] == (1 + 0.5 + 1) * ARRAY_BYTES  # %a is stored as bf16


def test_a_stand_in_holds_the_arrays_of_two_chips(podsim):
    command = ["matmul", "A[I_x,J] * B[J,K_y] -> C[I_x,K_y]", "--dims", "I=4096,J=4096,K=4096"]
    healthy = podsim(*command, "--time-only")
    broken = podsim(*command, "--time-only", "--fail", "chip:1,1")
    assert broken["hbm_peak_bytes"] == 2 * healthy["hbm_peak_bytes"]


def test_a_chip_of_two_devices_is_rented_once(podsim):
    flags = ["--pod", "tpu7x-2x2x1", "--seq", 1000, "--batch", 8, "--price", 36]
    report = podsim("train", "--model", "gpt2", *flags)
    usd_per_step = 4 * 0.01 * report["time_s"]
    assert report["usd_per_million_tokens"] == approx(usd_per_step * 1e6 / 8000)
