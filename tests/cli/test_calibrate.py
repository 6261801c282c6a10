"""podsim calibrate, on timings made under known constants, and on files as people save them."""

import csv
import importlib
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
EINSUM = "matmul 'A[M,K] * B[K,N] -> C[M,N]'"
SHAPES = [(8, 8, 8), (64, 128, 256), (512, 512, 512), (1024, 1024, 1024), (8192, 4096, 8192)]
SHAPES += [(8, 8192, 8192), (16, 4096, 6144), (2048, 2048, 2048), (8, 2048, 2048)]
MATMULS = [f"{EINSUM} --dims M={m},K={k},N={n} --pod v5e-1 --same-operands" for m, k, n in SHAPES]
COLLECTIVES = [
    f"collective {op} --bytes {size} --pod v5e-4x4 --over x"
    for op in ("all-reduce", "permute")
    for size in ("1KiB", "1MiB", "1GiB")
]
TRUTH = {
    "ici.link_efficiency": 0.7,
    "ici.step_overhead_us": 2,
    "ici.launch_overhead_us": 9,
    "chip.mxu_efficiency": 0.6,
    "chip.hbm_efficiency": 0.75,
    "chip.op_overhead_us": 3,
    "chip.window_mib": 2,
    "chip.resident_mib": 16,
}
# Groups of one size cannot tell the barrier from the other latencies.
HELD = ["--set", "ici.barrier_us_per_hop=0.5"]
ROW = "collective permute --bytes 1MiB --pod v5e-4 --over x"


def write(path, rows, header=("args", "measured_s", "source"), **dialect):
    with path.open("w", newline="") as file:
        csv.writer(file, **dialect).writerows([header, *rows])
    return path


@pytest.fixture(scope="module")
def timings(podsim):
    settings = [word for key, value in TRUTH.items() for word in ("--set", f"{key}={value}")]
    return [
        (args, podsim.time_s(*shlex.split(args), *settings, *HELD), "ab"[i % 2])
        for i, args in enumerate(MATMULS + COLLECTIVES)
    ]


def fitted(report):
    return {constant["key"]: constant["fitted"] for constant in report["constants"]}


def test_known_constants_are_found_again_despite_a_stray_timing(podsim, timings, tmp_path):
    stray = (MATMULS[5].replace("K=8192", "K=16384"), 1e-2, "a")
    pod = tmp_path / "mine.cfg"
    report = podsim("calibrate", write(tmp_path / "t.csv", [*timings, stray]), *HELD, "--out", pod)
    assert fitted(report) == pytest.approx(TRUTH, rel=0.1)
    assert "version = 2;" in pod.read_text()
    for args, measured_s, _ in timings[::3]:
        args = args.replace("v5e-1", f"{pod} --shape 1x1").replace("v5e-4x4", f"{pod} --shape 4x4")
        assert podsim.time_s(*shlex.split(args)) == pytest.approx(measured_s, rel=0.04)


def test_a_new_pod_file_states_its_own_errors_and_keeps_what_was_set(podsim, timings, tmp_path):
    pod = tmp_path / "mine.cfg"
    flags = ["--pod", "v5e-4", "--set", "ici.step_overhead_us=0.25", "--set", "slice.wrap=x"]
    report = podsim("calibrate", write(tmp_path / "t.csv", timings[-6:]), *flags, "--out", pod)
    assert {"ici.link_efficiency", "ici.launch_overhead_us"} <= set(fitted(report))
    assert not {"ici.step_overhead_us", "chip.mxu_efficiency"} & set(fitted(report))
    mine, stock = (podsim("topo", "--pod", name)["hardware"] for name in (pod, "v5e-4"))
    assert (mine["ici.step_overhead_us"], mine["slice.wrap"]) == (0.25, "x")
    assert mine["chip.mxu_efficiency"] == stock["chip.mxu_efficiency"]
    assert mine["accuracy.collective.error"] == round(report["errors"]["collective"]["fitted"], 3)
    assert mine["accuracy.matmul.timings"] == 0 < stock["accuracy.matmul.timings"]


def test_a_calibrated_file_knows_when_its_hardware_was_edited(podsim, tmp_path):
    pod = tmp_path / "mine.cfg"
    podsim("calibrate", write(tmp_path / "t.csv", [(ROW, 4e-5)]), "--pod", "v5e-4", "--out", pod)
    written = pod.read_text()

    def summary(text):
        pod.write_text(text)
        return podsim(*ROW.replace("v5e-4", str(pod)).split())["accuracy"]["summary"]

    assert "unlike" not in summary(written)
    assert "unlike" not in summary(f"# Ours\n{written}price = {{ usd_per_chip_hour = 2; }};")
    assert "edited" in summary(written.replace("ici = {", "ici = { hop_latency_us = 9;"))
    assert "edited" in summary(written.replace("v5e-4", "v6e-4"))


def test_a_pod_file_keeps_its_hardware_and_rows_must_have_it(podsim, tmp_path):
    big, mine = tmp_path / "big.cfg", tmp_path / "mine.cfg"
    big.write_text('version = 1; base = "v5e"; ici = { link_gbytes_per_s = 200; };')
    run = ["collective", "permute", "--bytes", "1GB", "--shape", "2x2", "--over", "x", "--pod"]
    rows = [(shlex.join([*run, str(big)]), 1e9 / 160e9)]
    path = write(tmp_path / "t.csv", rows)
    for flags in ([], ["--pod", big]):
        podsim("calibrate", path, *flags, "--out", mine)
        report = podsim(*run, mine, "--time-only")
        assert report["time_s"] == pytest.approx(1e9 / 160e9, rel=0.02)
        assert "unlike" not in report["accuracy"]["summary"]
    assert ":2: this row's pod" in podsim.fails("calibrate", path, "--pod", "v5e")
    mixed = write(path, [*rows, (ROW, 1e-5)])
    assert ":3: this row's pod, v5e-4, has another ici." in podsim.fails("calibrate", mixed)


def test_timings_that_agree_move_nothing(podsim, tmp_path):
    runs = [MATMULS[3], ROW, "train --model llama-3-8b --batch 32 --pod v5e-16 --mesh fsdp=16"]
    rows = [(args, podsim.time_s(*shlex.split(args))) for args in runs]
    report = podsim("calibrate", write(tmp_path / "t.csv", rows))
    assert fitted(report) == {c["key"]: c["before"] for c in report["constants"]}
    assert (len(report["constants"]) > 5, report["warnings"]) == (True, [])


@pytest.mark.parametrize(
    ("factor", "words"),
    [(1e6, "times its prediction"), (0.7, "limit of chip.mxu_efficiency = 1")],
)
def test_a_hopeless_fit_is_warned_of(podsim, tmp_path, factor, words):
    rows = [(MATMULS[4], factor * podsim.time_s(*shlex.split(MATMULS[4])))]
    text = podsim.text("calibrate", write(tmp_path / "t.csv", rows))
    assert words in text
    assert "check that measured_s is in seconds" in text


def test_matmuls_that_reused_their_operands_are_recognised(podsim, tmp_path):
    thin = [f"{EINSUM} --dims M={m},K=1024,N=8 --pod v6e-1" for m in (4096, 6144, 8000)]
    times = [podsim.time_s(*shlex.split(args), "--same-operands") for args in thin]

    def warnings(flag, factor):
        rows = [(f"{args} {flag}", factor * s) for args, s in zip(thin, times, strict=True)]
        return " ".join(podsim("calibrate", write(tmp_path / "t.csv", rows))["warnings"])

    assert " more ran much faster than predicted" in warnings("", 1)
    assert "add --same-operands" in warnings("", 1)
    assert warnings("--same-operands", 1) == ""
    wrong_unit = warnings("", 1e-3)
    assert "in seconds" in wrong_unit
    assert "--same-operands" not in wrong_unit


def test_a_row_keeps_its_own_settings_and_faults(podsim, tmp_path):
    runs = [f"{ROW} --set ici.launch_overhead_us=500", f"{ROW} --slow chip:0,0=0.1", ROW]
    flags = ["--set", "ici.launch_overhead_us=50"]
    alone = [podsim.time_s("collective", *flags, *shlex.split(args)[1:]) for args in runs]
    path = write(tmp_path / "t.csv", zip(runs, alone, strict=True))
    assert len(set(alone)) == len(runs)
    assert [row["before_s"] for row in podsim("calibrate", path, *flags)["timings"]] == alone


def test_a_source_that_is_left_out_has_no_say_in_its_own_prediction(podsim, timings, tmp_path):
    """Two sources time the same runs, one at twice the other."""
    large = [timing for timing in timings if "1GiB" in timing[0]]
    rows = [(args, s * k, f"lab{k}/repo:{args}") for args, s, _ in large for k in (1, 2)]
    report = podsim("calibrate", write(tmp_path / "t.csv", rows))
    ratios = [row["source_held_out_s"] / row["measured_s"] for row in report["timings"]]
    assert ratios == pytest.approx([2, 0.5] * 2, rel=0.1)


@pytest.mark.parametrize(
    "text",
    [
        f'\ufeffMeasured S;Args\r\n"2,5E-05";{ROW}\r\n;\r\n',
        f'sep=,\nOur timings,,\n\nnote,args,measured_s,\n"two\nlines", {ROW} ,0.000025,,\n',
        f"args\tmeasured_s\tsource\n# no source\n{ROW}\t25e-6",
        f'args;measured_s;note\r{ROW};25e-6;a 19" rack\r',
    ],
)
def test_reads_what_spreadsheets_save(podsim, tmp_path, text):
    (tmp_path / "t.csv").write_bytes(text.encode())
    (row,) = podsim("calibrate", tmp_path / "t.csv")["timings"]
    assert (row["args"], row["measured_s"]) == (ROW, 25e-6)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (f"{ROW},fast", "measured_s is 'fast'"),
        (f"{ROW},0", "positive time"),
        (f"{ROW},nan", "positive time"),
        (ROW, "measured_s is ''"),
        (",1", "args is empty"),
        (f"{ROW},y,1", "3 cells and the header 2"),
        (f'"{ROW},1', "double quote is not closed"),
        (f'"{ROW}"x,1\n"{ROW}",1', "double quote is not closed"),
        ("matmul 'A[I],1", "never closed"),
        ("topo --pod v5e-4,1", "not a run that can be timed"),
        (f"{ROW} --ideal,1", "--ideal has no place"),
        (f"{ROW} --out x,1", "--out has no place"),
        (f"{ROW} --byts 1,1", "unknown flag '--byts'"),
        (f"{ROW.replace('v5e', 'v9')},1", "unknown generation"),
        (f"{ROW}w,1", "'xw'"),
    ],
)
def test_a_malformed_row_is_named_by_its_line(podsim, tmp_path, row, cause):
    path, pod = tmp_path / "t.csv", tmp_path / "mine.cfg"
    path.write_text(f'args,measured_s\n"{ROW}\n",1e-5\n\n{row}\n')
    pod.write_text("older")
    message = podsim.fails("calibrate", path, "--out", pod)
    assert f"{path}:5: " in message
    assert cause in message
    assert pod.read_text() == "older"


def test_a_file_that_cannot_serve_is_refused(podsim, tmp_path):
    path = write(tmp_path / "t.csv", [(ROW, 1), (ROW.replace("v5e", "v6e"), 1)])
    assert "choose one, as in --pod v5e" in podsim.fails("calibrate", path)
    assert "no timings of v4, only of v5e, v6e" in podsim.fails("calibrate", path, "--pod", "v4")
    assert "would replace" in podsim.fails("calibrate", path, "--pod", "v5e", "--out", path)
    assert "no timings" in podsim.fails("calibrate", write(path, []))
    assert "named args" in podsim.fails("calibrate", write(path, [], header=["measured_s"]))
    assert "named measured_s" in podsim.fails("calibrate", write(path, [], header=["args", "ms"]))


def test_the_new_pod_file_does_not_replace_a_file_that_a_row_reads(podsim, tmp_path):
    program = tmp_path / "layer.mlir"
    program.write_bytes((ROOT / "tests/cli/programs/layer.mlir").read_bytes())
    path = write(tmp_path / "t.csv", [(shlex.join(["run", str(program), "--pod", "v5e-4"]), 1e-5)])
    assert "would replace" in podsim.fails("calibrate", path, "--out", program)


@pytest.mark.slow
def test_the_timing_script_writes_what_calibrate_reads(podsim, tmp_path):
    path = tmp_path / "t.csv"
    script = [ROOT / "measurements/time_on_tpu.py", "--pod", "v5e-2x1", "--quick", "--out", path]
    environment = os.environ | {"JAX_NUM_CPU_DEVICES": "2"}
    subprocess.run([sys.executable, *script], env=environment, timeout=200, check=True)
    text = podsim.text("calibrate", path)
    assert "Fitted v5e to 8 timings" in text
    assert "ici.launch_overhead_us" in text


@pytest.mark.slow
def test_the_timing_script_refuses_another_pod(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "measurements")
    check_pod = importlib.import_module("time_on_tpu").check_pod
    check_pod("v5p-16", "TPU v5", [2, 2, 2])
    check_pod("v5e-2x4", "TPU v5 lite", [2, 4, 1])
    for pod, cause in [("v6e-8", "runs on"), ("v5e-16", "v5e-2x4"), ("v5e-4x2", "v5e-2x4")]:
        with pytest.raises(SystemExit, match=cause):
            check_pod(pod, "TPU v5 lite", [2, 4, 1])
