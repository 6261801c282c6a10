"""Buffer assignment: the heap, loops, transfers, slack, and what happens when HBM is short."""

import itertools

import numpy as np
import pytest

MIB = 2**20
TRAIN = ["train", "--model", "llama-3-8b,layers=4,vocab=1024", "--pod", "v5e-4", "--batch", 8]
MESH = 'sdy.mesh @m = <["x"=4]>\n'
EXACT = "precision = [HIGHEST, HIGHEST]"  # or else what only matmuls read is stored in bf16
ROWS = '{sdy.sharding = #sdy.sharding<@m, [{"x"}, {}]>}'


def matrix(rows, columns=1024):
    """Each 256 rows of 1,024 columns take a MiB."""
    return f"tensor<{rows}x{columns}xf32>"


def hbm(size_bytes):
    return ["--set", f"chip.hbm_gib={size_bytes / 2**30}", "--set", "chip.hbm_reserved_gib=0"]


def buffers_of(report):
    """Each buffer's offset, bytes, first and last fusion, and role."""
    rows = [line.split()[:5] for line in report["dump"].splitlines()[2:]]
    return [
        (int(offset), int(size), int(first), np.inf if last == "end" else int(last), role)
        for offset, size, first, last, role in rows
    ]


def chain(widths):
    """x @ w1 @ w2 ..., whose products have 2,048 rows and these numbers of columns."""
    sides = list(itertools.pairwise(widths))
    weights = "".join(f", %w{i}: {matrix(*side)}" for i, side in enumerate(sides))
    body = "".join(
        f"%h{i + 1} = stablehlo.dot %h{i}, %w{i}, {EXACT} : "
        f"({matrix(2048, k)}, {matrix(k, n)}) -> {matrix(2048, n)}\n"
        for i, (k, n) in enumerate(sides)
    )
    last = matrix(2048, widths[-1])
    return f"""func.func @main(%h0: {matrix(2048, widths[0])}{weights}) -> {last} {{
        {body} return %h{len(sides)} : {last} }}"""


def test_a_heap_can_be_larger_than_what_is_live(timed):
    # The products take 4, 2, 2 and 4 MiB. Both of 4 lie at offset 0, so both of 2 lie above them.
    report = timed(chain([128, 512, 256, 256, 512, 128]))
    arguments = sum(4 * k * n for k, n in itertools.pairwise([2048, 128, 512, 256, 256, 512, 128]))
    assert report["hbm_live_bytes"] == arguments + 6 * MIB
    assert report["hbm_peak_bytes"] == arguments + MIB + 8 * MIB


@pytest.mark.parametrize(
    "flags", ["--mesh fsdp=4", "--mesh fsdp=2,tp=2 --offload layer_input", "--mesh pp=2,dp=2"]
)
def test_buffers_that_are_live_together_never_share_bytes(podsim, flags):
    buffers = buffers_of(podsim(*TRAIN, *flags.split(), "--dump", "buffers"))
    offset, size, first, last = np.array([buffer[:4] for buffer in buffers]).T
    share_bytes = (offset[:, None] < offset + size) & (offset < (offset + size)[:, None])
    # An op may write its result over an operand, so the two have one fusion in common.
    share_time = (first[:, None] < last) & (first < last[:, None])
    assert share_bytes.sum() > 2 * len(buffers)
    assert not np.triu(share_bytes & share_time, 1).any()
    assert max(offset + size) == podsim(*TRAIN, *flags.split())["hbm_peak_bytes"]


@pytest.mark.parametrize(("step", "copies"), [("add %v, %v : {m}", 1), ("dot %v, %v : {f}", 2)])
def test_a_loops_state_has_a_second_buffer_if_a_trip_needs_both(timed, step, copies):
    m = matrix(1024)
    report = timed(f"""func.func @main(%x: {m} {{tf.aliasing_output = 0 : i32}},
          %go: tensor<i1>) -> {m} {{
        %y = stablehlo.while(%v = %x) : {m} cond {{ stablehlo.return %go : tensor<i1> }}
        do {{ %next = stablehlo.{step.format(m=m, f=f"({m}, {m}) -> {m}")}
              stablehlo.return %next : {m} }}
        return %y : {m} }}""")
    assert report["hbm_peak_bytes"] // (4 * MIB) == copies


def test_an_operand_is_held_while_it_is_sent(timed):
    wide, m = matrix(4096, 4096), matrix(1024)
    products = "".join(
        f"%p{i + 1} = stablehlo.dot %p{i}, %p{i} : ({m}, {m}) -> {m}\n" for i in range(4)
    )
    text = f"""{MESH} func.func @main(%x: {wide} {ROWS}, %p0: {m}) -> ({wide}, {m}) {{
        %y = stablehlo.negate %x {{sdy.sharding = #sdy.sharding_per_value<[<@m, [{{"x"}}, {{}}]>]>}}
            : {wide}
        %g = sdy.sharding_constraint %y <@m, [{{}}, {{}}]> : {wide}
        {products} return %g, %p4 : {wide}, {m} }}"""

    def fusions_with_shard(*flags):
        slow = ["--set", "ici.link_efficiency=0.05", "--set", "ici.core_share=0"]
        report = timed(text, "--dump", "buffers", *slow, *flags, pod="v5e-4")
        (buffer,) = (b for b in buffers_of(report) if b[1] == 16 * MIB and b[4] == "temporary")
        return buffer[3] - buffer[2] + 1

    assert fusions_with_shard("--overlap", "off") == 2
    assert fusions_with_shard() == 2 + 4


def test_weights_that_come_a_trip_early_have_two_buffers(podsim):
    words = [*TRAIN, "--seq", 512, "--set", "ici.core_share=0"]
    words += ["--set", "compiler.ahead_hbm_share=0.5"]
    schedule, dump = (podsim(*words, "--dump", name) for name in ("schedule", "buffers"))
    lines = dump["dump"].splitlines()
    held_throughout = sum(" state " in line and "after all-gather" in line for line in lines)
    assert held_throughout == schedule["dump"].count("a trip early") > 0


def test_slack_grows_with_its_constant_and_costs_no_time(podsim):
    reports = [podsim(*TRAIN, "--set", f"compiler.slack_matmuls={n}") for n in (0, 4, 100)]
    peaks = [report["hbm_peak_bytes"] for report in reports]
    assert peaks[0] < peaks[1] < peaks[2]
    assert len({(report["time_s"], report["hbm_live_bytes"]) for report in reports}) == 1
    assert reports[2]["memory"]["slack_bytes"] == peaks[2] - reports[2]["hbm_live_bytes"]


def test_slack_is_given_up_before_a_program_fails_to_fit(podsim):
    exact = ["--set", "accuracy.memory_spread=0", "--set", "compiler.ahead_hbm_share=0"]
    tight, loose = (podsim(*TRAIN, *exact, "--set", f"compiler.slack_matmuls={n}") for n in (0, 8))
    room = (tight["hbm_peak_bytes"] + loose["hbm_peak_bytes"]) / 2
    squeezed = podsim(*TRAIN, *exact, "--set", "compiler.slack_matmuls=8", *hbm(room))
    assert tight["hbm_peak_bytes"] <= squeezed["hbm_peak_bytes"] <= room
    assert (squeezed["fits"], squeezed["fit_is_close"], loose["fit_is_close"]) == (
        True,
        True,
        False,
    )


@pytest.mark.parametrize(
    ("room", "fits", "doubt"),
    [(1.3, True, ""), (1.1, True, "may not fit"), (0.9, False, "may yet fit"), (0.7, False, "")],
)
def test_fits_says_when_the_margin_is_within_the_error(podsim, timed, tmp_path, room, fits, doubt):
    text = chain([128, 1024, 128])
    flags = [*hbm(room * timed(text)["hbm_peak_bytes"]), "--set", "accuracy.memory_spread=0.2"]
    report = timed(text, *flags)
    assert (report["fits"], report["fit_is_close"]) == (fits, bool(doubt))
    shown = podsim.text("run", tmp_path / "p.mlir", "--pod", "v5e-1", "--time-only", *flags)
    assert (f"error of about 20%, so on a real pod it {doubt}" in shown) == bool(doubt)


@pytest.mark.parametrize("room", [0.99, 1.01])
def test_arguments_and_results_leave_no_doubt(timed, room):
    text = chain([1024, 1024])
    report = timed(text, *hbm(room * timed(text)["hbm_peak_bytes"]))
    assert (report["fits"], report["fit_is_close"]) == (room > 1, False)


@pytest.mark.slow
def test_a_cheap_array_is_made_again_if_only_then_the_program_fits(podsim, timed, tmp_path):
    m, vector = matrix(1024), "tensor<1024xf32>"
    text = f"""func.func @main(%x: {m}, %y: {m}) -> {vector} {{
        %s = stablehlo.multiply %x, %y : {m}
        %a = stablehlo.dot %s, %x, {EXACT} : ({m}, {m}) -> {m}
        %b = stablehlo.dot %a, %x, {EXACT} : ({m}, {m}) -> {m}
        %c = stablehlo.dot %b, %s, {EXACT} : ({m}, {m}) -> {m}
        %0 = stablehlo.constant dense<0.0> : tensor<f32>
        %r = stablehlo.reduce(%c init: %0) applies stablehlo.add across dimensions = [1]
            : ({m}, tensor<f32>) -> {vector}
        return %r : {vector} }}"""
    reports = [timed(text, *hbm(mib * MIB)) for mib in (21, 17, 15)]
    assert [r["hbm_peak_bytes"] // MIB for r in reports] == [20, 16, 20]
    assert ["computed again" in "".join(r["notes"]) for r in reports] == [False, True, False]
    assert reports[1]["fit_is_close"]
    run = ["run", tmp_path / "p.mlir", "--pod", "v5e-1"]
    assert podsim(*run, *hbm(17 * MIB), "--dump", "remat")["dump"].count("multiply+dot") == 2
    assert podsim(*run, *hbm(17 * MIB))["checksum"] == podsim(*run)["checksum"]


@pytest.mark.slow
def test_weights_that_are_gathered_again_give_the_same_step(podsim):
    words = ["train", "--model", "layers=2,d_model=256,d_ff=2048,heads=2,vocab=256", "--seq", 256]
    words += ["--pod", "v5e-4", "--mesh", "fsdp=4", "--batch", 4]
    words += ["--optimizer", "sgd", "--steps", 1]
    roomy = podsim(*words)
    short = podsim(*words, *hbm(0.94 * roomy["hbm_live_bytes"]))
    runs = [sum(each["count"] for each in report["collectives"]) for report in (roomy, short)]
    assert runs[1] > runs[0]
    assert short["checksum"] == roomy["checksum"]


def test_the_main_logits_wait_for_a_prediction_layer(podsim):
    words = ["train", "--model", "llama-3-8b,layers=1", "--pod", "v5p-1x1x1", "--batch", 4]
    plain, predicting = (podsim(*words, "--seq", 4096, "--mtp-layers", n) for n in (0, 1))
    logits_bytes = 4 * 4096 * 128256 * 2
    assert predicting["memory"]["logits_bytes"] == plain["memory"]["logits_bytes"] + logits_bytes
