"""Overlap across a loop's trips, and what it costs the cores, against closed forms."""

import pytest

TRIPS, SIDE = 8, 4096
MATRIX, STACK = f"tensor<{SIDE}x{SIDE}xbf16>", f"tensor<{TRIPS}x{SIDE}x{SIDE}xbf16>"
SLICE, INDEX = f"tensor<1x{SIDE}x{SIDE}xbf16>", "tensor<i32>"
LOAD = f"""%cut = stablehlo.dynamic_slice %stack, %i, %zero, %zero, sizes = [1, {SIDE}, {SIDE}]
    : ({STACK}, {INDEX}, {INDEX}, {INDEX}) -> {SLICE}
%w = stablehlo.reshape %cut : ({SLICE}) -> {MATRIX}"""
STORE = f"""%row = stablehlo.reshape %sent : ({MATRIX}) -> {SLICE}
%stored = stablehlo.dynamic_update_slice %stack, %row, %i, %zero, %zero
    : ({STACK}, {SLICE}, {INDEX}, {INDEX}, {INDEX}) -> {STACK}"""


def send(operand):
    return f"""%sent = "stablehlo.collective_permute"({operand}) <{{source_target_pairs =
        dense<[[0, 1], [1, 0]]> : tensor<2x2xi64>}}> : ({MATRIX}) -> {MATRIX}"""


def multiply(operand):
    return f"""%y = stablehlo.dot_general %x, {operand}, contracting_dims = [1] x [0]
        : ({MATRIX}, {MATRIX}) -> {MATRIX}"""


BODIES = {
    "early": ([LOAD, send("%w"), multiply("%sent")], "%stack"),
    "late": ([multiply("%x"), send("%y"), STORE], "%stored"),
    "needed": ([send("%x"), multiply("%sent")], "%stack"),
}


def loop(folder, kind):
    lines, stack = BODIES[kind]
    body = "\n".join(lines)
    path = folder / "loop.mlir"
    path.write_text(
        f"""module attributes {{mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 2 : i32}} {{
        func.func public @main(%a: {MATRIX}, %b: {STACK}) -> ({MATRIX}, {STACK}) {{
          %zero = stablehlo.constant dense<0> : {INDEX}
          %r:3 = stablehlo.while(%i = %zero, %x = %a, %stack = %b) : {INDEX}, {MATRIX}, {STACK}
          cond {{
            %n = stablehlo.constant dense<{TRIPS}> : {INDEX}
            %go = stablehlo.compare LT, %i, %n : ({INDEX}, {INDEX}) -> tensor<i1>
            stablehlo.return %go : tensor<i1>
          }} do {{
            {body}
            %one = stablehlo.constant dense<1> : {INDEX}
            %next = stablehlo.add %i, %one : {INDEX}
            stablehlo.return %next, %y, {stack} : {INDEX}, {MATRIX}, {STACK}
          }}
          return %r#1, %r#2 : {MATRIX}, {STACK}
        }}}}"""
    )
    return ["run", path, "--pod", "v5e-2x1", "--ideal", "--time-only"]


@pytest.mark.parametrize("kind", ["early", "late"])
@pytest.mark.parametrize("gbytes_per_s", [20, 200])
def test_a_pipelined_loop_waits_for_the_faster_side_only_once(podsim, tmp_path, kind, gbytes_per_s):
    run = [*loop(tmp_path, kind), "--set", f"ici.link_gbytes_per_s={gbytes_per_s}"]
    serial, shifted = podsim(*run, "--overlap", "off"), podsim(*run)
    link_s = 2 * SIDE**2 / (gbytes_per_s * 1e9)
    cores_s = serial["time_s"] / TRIPS - link_s
    want_s = link_s + cores_s + (TRIPS - 1) * max(link_s, cores_s)
    assert shifted["time_s"] == pytest.approx(want_s, rel=0.015)
    exposed_s = sum(each["exposed_s"] * each["count"] for each in shifted["collectives"])
    assert exposed_s == pytest.approx(shifted["time"]["network_s"], rel=1e-3)
    assert f"a trip {kind}" in podsim(*run, "--dump", "overlap")["dump"]


@pytest.mark.parametrize(
    ("kind", "flags"), [("needed", []), ("early", ["--set", "compiler.ahead_hbm_share=0.001"])]
)
def test_a_transfer_stays_in_its_trip_if_that_needs_it_or_it_has_no_room(
    podsim, tmp_path, kind, flags
):
    run = [*loop(tmp_path, kind), *flags]
    assert podsim(*run)["time"]["network_s"] == pytest.approx(TRIPS * 2 * SIDE**2 / 45e9, rel=0.01)
    assert "a trip" not in podsim(*run, "--dump", "overlap")["dump"]


@pytest.mark.parametrize(
    ("pod", "offloads", "lost_share"),
    [("v5e-4", "false", 0.5), ("v5p-8", "false", 0.25), ("v5p-8", "true", 0)],
)
def test_the_core_that_drives_a_hidden_gather_loses_its_share(podsim, pod, offloads, lost_share):
    einsum = ["matmul", "A[I_x,J] * B[J,K_x] -> C[I_x,K]", "--dims", "I=262144,J=8192,K=8192"]
    run = [*einsum, "--pod", pod, "--ideal", "--time-only"]
    free = podsim(*run)
    driven = podsim(*run, "--set=ici.core_share=0.5", f"--set=ici.offloads_collectives={offloads}")
    (gather,) = free["collectives"]
    lost_s = driven["time_s"] - free["time_s"]
    assert lost_s == pytest.approx(lost_share * gather["time_s"], abs=1e-9)


@pytest.mark.parametrize("pod", ["v5e-64", "v5p-128", "tpu7x-4x4x4"])
def test_halving_the_links_loses_at_least_what_doubling_them_gains(podsim, pod):
    step = ["train", "--model", "llama-3-8b", "--pod", pod, "--batch-per-device", 2, "--set"]
    half, usual, double = (
        podsim(*step, f"ici.link_gbytes_per_s={rate}")["time_s"] for rate in (45, 90, 180)
    )
    assert half - usual >= usual - double > 0


def test_a_lookup_that_queues_behind_a_collective_waits_for_the_network(podsim):
    job = "decode --model deepseek-v3 --pod tpu7x-4x4x4 --mesh dp=2,ep=64 --batch 1024"
    time = podsim(*job.split(), "--context", 2048, "--dtype", "fp8", "--time-only")["time"]
    assert 0 < time["sparse_core_s"] <= time["lookups_s"]
