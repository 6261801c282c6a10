"""podsim calibrate, on profiles in a real TPU's form."""

import random

import pytest
from xplanes import Plane, space

TILED = "{1,0:T(8,128)(2,1)}"
MATMUL = f"%fusion.7 = (f32[8192]{{0:T(1024)}}, bf16[8192,4096]{TILED}) fusion(%a), kind=kOutput"
FLOPS, BYTES = 2 * 8192 * 4096 * 16384, 3 << 28
PEAK_FLOPS, PEAK_BYTES = 197e12, 819e9  # of v5e


def compute(plane):
    """The MXUs reach 0.7 of their peak, and HBM 0.6. Each op has one run that was held up."""
    loop = plane.kind("%while.1 = (s32[]) while(%t)", "while", 3 * FLOPS, 9 * BYTES)
    matmul = plane.kind(MATMUL, "convolution fusion", FLOPS, 1 << 28)
    update = plane.kind("%fusion.9 = f32[8]{0} fusion(%w)", "loop fusion", 9, BYTES, 4 * BYTES)
    plane.run(plane.kind("%splash = bf16[8] custom-call(%q)", "custom-call", FLOPS, 99), 1)
    plane.run(loop, 1)
    for factor in 1, 3, 1:
        plane.run(matmul, factor * FLOPS / PEAK_FLOPS / 0.7)
        plane.run(update, factor * BYTES / PEAK_BYTES / 0.6)
    return plane


def saved(tmp_path, data, run="2026_01_02"):
    path = tmp_path / "plugins/profile" / run / "host.xplane.pb"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


def fitted(report):
    return {constant["key"]: constant["fitted"] for constant in report["constants"]}


def test_the_rates_of_the_latest_trace_are_found(podsim, tmp_path):
    saved(tmp_path, b"older", "2026_01_01")
    sparse_core = compute(Plane("TPU v4", "/device:TPU:0 SparseCore 0"))
    saved(tmp_path, space(sparse_core, compute(Plane())))
    report = podsim("calibrate", tmp_path)
    wanted = {"chip.mxu_efficiency": 0.7, "chip.hbm_efficiency": 0.6}
    assert (report["generation"], fitted(report)) == ("v5e", pytest.approx(wanted, rel=0.04))
    assert [row["op"] for row in report["timings"]] == ["fusion.7", "fusion.9"]
    assert "M=8192,K=16384,N=4096" in report["timings"][0]["args"]


@pytest.mark.parametrize(
    ("text", "stand_in"),
    [
        (
            f"bf16[8192,4096]{TILED} all-reduce(%x), replica_groups={{{{0,2,4,6}},{{1,3,5,7}}}}",
            "all-reduce --bytes 67108864 --shape 2x4 --mesh a=1,b=4,c=2",
        ),
        (
            "f32[4096,1024]{1,0} reduce-scatter(%x), replica_groups=[2,4]<=[8], dimensions={0}",
            "reduce-scatter --bytes 67108864 --shape 2x4 --mesh a=2,b=4,c=1",
        ),
        (
            "(s8[33554432], s8[67108864]) all-gather-start(%x), replica_groups=[8,2]<=[2,8]T(1,0)",
            "all-gather --bytes 67108864 --shape 4x4 --mesh a=1,b=2,c=8",
        ),
    ],
)
def test_a_collective_is_timed_with_its_groups(podsim, tmp_path, text, stand_in):
    run = ["collective", *stand_in.split(), "--over", "b", "--pod", "v5e"]
    time_s = podsim.time_s(*run, "--set", "ici.link_efficiency=0.5")
    plane = Plane()
    kind = plane.kind(f"%c.1 = {text}", text.split("(%")[0].split()[-1])
    if "-start" in text:
        plane.run_async(kind, time_s, wait_s=time_s / 3)
        hidden = plane.kind(f"%c.2 = {text}", "all-gather")
        plane.run_async(hidden, 9 * time_s, wait_s=1e-7)
    else:
        plane.run(kind, 2 * time_s)
        plane.run(kind, time_s)
    report = podsim("calibrate", saved(tmp_path, space(plane)), "--pod", "v5e-256")
    assert [row["args"] for row in report["timings"]] == [f"collective {stand_in} --over b"]
    assert fitted(report) == pytest.approx({"ici.link_efficiency": 0.5}, rel=0.03)


def test_a_poor_fit_of_a_profile_does_not_blame_a_tables_columns(podsim, tmp_path):
    plane, text = Plane(), "s8[67108864] all-reduce(%x), replica_groups=[1,4]<=[4]"
    for number, time_s in enumerate((2e-3, 4e-3)):
        plane.run(plane.kind(f"%c.{number} = {text}", "all-reduce"), time_s)
    (warning,) = podsim("calibrate", saved(tmp_path, space(plane)))["warnings"]
    assert "shared links" in warning
    assert "measured_s" not in warning


def test_a_table_of_timings_may_come_with_it(podsim, tmp_path):
    table = tmp_path / "t.csv"
    table.write_text("args,measured_s\ncollective permute --bytes 1GiB --pod v5e-4 --over x,0.05\n")
    report = podsim("calibrate", saved(tmp_path, space(compute(Plane()))), table)
    assert {kind: e["timings"] for kind, e in report["errors"].items()} == {
        "matmul": 2,
        "collective": 1,
    }


def test_a_profile_that_cannot_serve_is_refused(podsim, tmp_path):
    def refusal(data, *flags):
        path = saved(tmp_path, data)
        message = podsim.fails("calibrate", path, *flags)
        assert str(path) in message
        return message

    assert "folder with no .xplane.pb" in podsim.fails("calibrate", tmp_path)
    whole, idle = space(compute(Plane())), Plane()
    idle.run(idle.kind("%add = f32[] add(%a)", "non-fusion elementwise", 1, 8), 1e-6)
    assert "cut short" in refusal(whole[:-9])
    assert "is not the .xplane.pb" in refusal(b"\x1f\x8b\x08 a gzipped trace")
    assert "no XLA Ops of a TPU" in refusal(b"")
    assert "no XLA Ops of a TPU" in refusal(space(compute(Plane(name="/device:GPU:0"))))
    assert "trace a whole step" in refusal(space(idle))
    assert "give its generation" in refusal(space(compute(Plane("TPU v99"))))
    assert "traced on v5e, but --pod v6e-8" in refusal(whole, "--pod", "v6e-8")
    path = saved(tmp_path, whole)
    assert "would replace" in podsim.fails("calibrate", tmp_path, "--out", path)


def test_a_damaged_profile_gives_a_fit_or_one_error(podsim, tmp_path):
    seeded, whole = random.Random(0), space(compute(Plane()))
    for _ in range(25):
        damaged = bytearray(whole)
        damaged[seeded.randrange(len(whole))] = seeded.randrange(256)
        done = podsim.run("calibrate", saved(tmp_path, damaged))
        assert (done.returncode, len(done.stderr.splitlines())) in ((0, 0), (2, 1)), done.stderr
