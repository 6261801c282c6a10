"""search, and sweeps of the model commands."""

import csv
import io
import itertools
import math
import os
import re
import shlex
import subprocess
import sys

import pytest

MODEL = ["--model", "layers=4,d_model=1024,d_ff=4096,heads=8,kv_heads=2,vocab=4096"]
# Chips so small that memory decides between the plans.
SMALL_POD = ["--pod", "v5e-4", "--set", "chip.hbm_gib=0.39"]
TRAIN = ["train", *MODEL, "--seq", 1024, "--batch", 4, *SMALL_POD]
DECODE = ["decode", *MODEL, "--context", 4096, "--pod", "v5e-4"]


def meshes(devices, axes):
    for sizes in itertools.product(range(1, devices + 1), repeat=len(axes)):
        if math.prod(sizes) == devices:
            yield ",".join(f"{axis}={n}" for axis, n in zip(axes, sizes, strict=True) if n > 1)


def try_all(podsim, *args):
    """The reports of a sweep over every mesh that divides."""
    flags = [f"--mesh={mesh}" for mesh in meshes(4, ["pp", "dp", "fsdp", "cp", "tp"])]
    table = podsim.run("sweep", *args, *flags, "--csv").stdout
    return [row for row in csv.DictReader(io.StringIO(table)) if not row["error"]]


@pytest.mark.slow
def test_search_finds_what_trying_every_plan_finds(podsim):
    command = ["search", *TRAIN, "--shard-optimizer", "--accumulate", 1, "--pipeline-repeats", 1]
    found, everything = podsim(*command, "--budget", 40), podsim(*command, "--exhaustive")
    assert everything["search"]["is_complete"]
    assert found["search"]["timed"] < everything["search"]["timed"] / 2
    assert found["plans"][0]["time_s"] == everything["plans"][0]["time_s"]
    by_hand = try_all(podsim, *TRAIN, "--remat", "none,minimal,full")
    fitting = [float(row["time_s"]) for row in by_hand if row["fits"] == "true"]
    assert min(float(row["time_s"]) for row in by_hand) < min(fitting)
    assert found["plans"][0]["time_s"] <= min(fitting)


def test_plans_are_in_order_and_rerun_as_flags_and_as_maxtext_settings(podsim):
    report = podsim("search", *TRAIN, "--budget", 16, "--top", 4, "--placement", "split")
    times = [plan["time_s"] for plan in report["plans"]]
    assert times == sorted(times)
    assert len(times) == 4
    for plan in report["plans"]:
        again = podsim(*plan["args"])
        assert (again["time_s"], again["fits"]) == (plan["time_s"], True)
        pasted = podsim("train", *SMALL_POD, *shlex.split(plan["maxtext"], comments=True))
        assert pasted["time_s"] == plan["time_s"]
    reasons = " ".join(reject["reason"] for reject in report["rejected"])
    assert "cannot fit" in reasons
    assert "the next best" in report["why"][1]


def test_bounds_drop_no_plan_that_belongs_on_the_list(podsim):
    """Large matmuls at ideal rates come closest to their bounds."""
    command = ["search", "prefill", "--model", "llama-3-70b,layers=4", "--seq", 4096, "--batch", 8]
    command += ["--pod", "v5p-8", "--ideal", "--placement", "split"]
    everything = podsim(*command, "--exhaustive")
    for top in 1, 5:
        found = podsim(*command, "--top", top, "--budget", 1000)
        assert found["plans"] == everything["plans"][:top] and found["search"]["is_complete"]
        assert top > 1 or found["search"]["timed"] < everything["search"]["timed"]
    assert not podsim(*command, "--budget", 1)["search"]["is_complete"]


def test_a_plan_that_reuses_prices_takes_the_time_that_it_does_alone(podsim):
    """The default plan goes first, and has the same collectives as the winner."""
    command = ["search", "train", "--model", "llama-3-8b,layers=2", "--batch", 8, "--budget", 2]
    command += ["--pod", "v5p-8", "--slices", 2, "--mesh", "fsdp=8", "--placement", "split"]
    best = podsim(*command)["plans"][0]
    alone = podsim(*best["args"])
    assert best["recipe"]["remat"] != "full"
    assert (alone["time"], alone["communication"]) == (best["time"], best["communication"])


def test_given_flags_are_held_and_threads_do_not_show(podsim):
    command = ["search", *TRAIN, "--mesh", "tp=2", "--remat", "full", "--budget", 8]
    plans = podsim(*command, "--threads", 1)["plans"]
    assert plans == podsim(*command, "--threads", 3)["plans"] == podsim(*command, ranks=2)["plans"]
    assert len(plans) > 1
    for plan in plans:
        assert plan["recipe"]["mesh"].endswith("tp=2")
        assert (plan["recipe"]["remat"], plan["recipe"]["saved"]) == ("full", [])


def test_serving_takes_the_most_tokens_within_the_latency(podsim):
    best = podsim("search", *DECODE, "--latency", "300us", "--budget", 48)["plans"][0]
    by_hand = try_all(podsim, *DECODE, "--batch", "8..128")
    in_time = [float(row["tokens_per_s"]) for row in by_hand if float(row["time_s"]) <= 300e-6]
    assert 0 < len(in_time) < len(by_hand)
    assert best["time_s"] <= 300e-6
    assert best["tokens_per_s"] >= max(in_time)


@pytest.mark.parametrize(
    ("model", "flags", "unsaid"),
    [
        ("llama-3.1-8b", [], ""),
        ("mixtral-8x7b,layers=2,gated_mlp=0,tied=1", [], "tuned tiles for the experts"),
        (
            "qwen3-0.6b",
            ["--placement", "folded", "--param-dtype", "int8"],
            "--param-dtype int8, or --placement folded",
        ),
        ("gemma-3-1b,kv_heads=4", [], ""),
        ("gemma-3-1b,kv_heads=4,query_scale=0.5", [], "the model's query_scale=0.5"),
    ],
)
def test_maxtext_settings_give_the_model_or_say_what_they_lack(podsim, model, flags, unsaid):
    flags = [*(flags or ["--placement", "split"]), "--mesh", "tp=4", "--batch", 4, "--pod", "v5e-4"]
    report = podsim("search", "decode", "--model", model, *flags, "--budget", 1)
    settings, _, comment = report["plans"][0]["maxtext"].partition(" # no setting gives ")
    assert comment == unsaid
    assert podsim("decode", *shlex.split(settings), "--pod", "v5e-4")["params"] == report["params"]


def test_search_tiles_logits_that_do_not_fit(podsim):
    """The logits of 65,536 tokens take 32 GiB in f32, and a v5e has 16."""
    model = "layers=2,d_model=256,d_ff=256,heads=2,vocab=131072"
    job = ["train", "--model", model, "--pod", "v5e-1", "--seq", 65536, "--batch", 1]
    best = podsim("search", *job, "--budget", 4)["plans"][0]
    assert best["fits"] and not podsim(*job)["fits"]
    assert podsim(*best["args"])["recipe"]["vocab_tiles"] == 8


def test_search_takes_a_ring_for_keys_that_do_not_fit(podsim):
    """Gathered, the keys and values of a million tokens take 16 GiB."""
    model = "layers=1,d_model=256,d_ff=256,heads=32,kv_heads=32,head_dim=128,vocab=256"
    job = ["train", "--model", model, "--pod", "v5e-16", "--mesh", "cp=16", "--seq", 2**20]
    best = podsim("search", *job, "--batch", 1, "--budget", 4)["plans"][0]
    assert best["fits"] and podsim(*best["args"])["recipe"]["context_parallel"] == "ring"


def test_search_prints_days_and_cost(podsim):
    text = podsim.text(
        "search", *TRAIN, "--budget", 1, "--tokens", "1T", "--price", 3, "--placement", "split"
    )
    days, chip_hours, usd = re.search(
        r"tokens +(\S+) days, (\S+) chip-hours, \$(\S+)", text
    ).groups()
    assert float(chip_hours) == pytest.approx(4 * 24 * float(days), rel=0.01)
    assert float(usd) == pytest.approx(3 * float(chip_hours), rel=0.01)


def test_a_pipeline_is_listed_with_the_time_that_meets_the_latency(podsim):
    words = ["search", *DECODE, "--mesh", "pp=4", "--placement", "jax", "--budget", 1, "--top", 1]
    best = podsim(*words)["plans"][0]
    assert best["time_per_token_s"] < 0.9 * best["time_s"]
    shown, unit = re.search(r"per token.*\n +1 +(\S+) (ms|us)", podsim.text(*words)).groups()
    shown_s = float(shown) * {"ms": 1e-3, "us": 1e-6}[unit]
    assert shown_s == pytest.approx(best["time_per_token_s"], rel=0.01)


def test_when_nothing_will_do(podsim):
    report = podsim("search", "train", "--model", "llama-3-70b", "--pod", "v5e-4", "--budget", 4)
    assert not report["plans"][0]["fits"]
    assert "no plan fits" in report["why"][0]
    report = podsim("search", *DECODE, "--latency", "1us", "--budget", 4)
    assert "no plan meets --latency" in report["why"][0]


def test_matmul_avoids_what_communication_it_can(podsim):
    flags = ["--dims", "B=256,D=4096,F=16384", "--pod", "v5e-4", "--mesh", "m=4"]
    free = podsim("search", "matmul", "X[B,D] * W[D,F] -> Y[B,F]", *flags)["plans"][0]
    assert free["args"][1] == "X[B,D] * W[D,F_m] -> Y[B,F_m]"
    assert podsim(*free["args"])["time_s"] == free["time_s"]
    held = podsim("search", "matmul", "X[B,D] * W[D_m,F] -> Y[B,F]", *flags)["plans"]
    assert all("W[D_m,F]" in plan["args"][1] for plan in held)
    assert held[0]["time_s"] > free["time_s"]


def test_a_plan_can_be_pasted_into_jax_and_into_a_shell(podsim, tmp_path):
    pod = tmp_path / "Ada's pod.cfg"
    pod.write_text('version = 1;\nbase = "v5e-4";\n')
    command = ["search", "matmul", "A[I_(y,x),J] -> B[I,J]", "--dims", "I=8,J=4", "--pod", pod]
    best = podsim(*command)["plans"][0]
    assert '"A": P(("y", "x"), None),  # 8 x 4' in best["jax"]
    line = podsim.text(*command).split("To run it here:\n")[1].splitlines()[0]
    assert shlex.split(line) == ["podsim", *best["args"]]


@pytest.mark.slow
def test_the_jax_code_runs(podsim):
    choices = [["--mesh", "tp=4"], ["--mesh", "fsdp=2,cp=2", "--offload", "q", "--save", "k"]]
    choices.append(["--mesh", "dp=2,pp=2", "--remat", "minimal", "--save", "context"])
    script = "from jax.sharding import NamedSharding\n"
    for flags in choices:
        script += podsim("search", *TRAIN, *flags, "--budget", 1)["plans"][0]["jax"]
        script += "\nassert mesh.size == 4 and callable(policy)"
        script += (
            "\nassert not all(NamedSharding(mesh, s).is_fully_replicated for s in specs.values())\n"
        )
    devices = {"XLA_FLAGS": "--xla_force_host_platform_device_count=4"}
    subprocess.run([sys.executable, "-c", script], env=os.environ | devices, check=True)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["run", "a.mlir"], "search takes train, prefill, decode or matmul"),
        ([*TRAIN, "--values"], "--values is for a single run"),
        ([*TRAIN, "--mesh", "tp=3"], "would work"),
        ([*TRAIN, "--mesh", "tq=2"], "no axis 'tq'"),
        ([*TRAIN, "--dtype", "f16"], "the nearest to f16 is bf16"),
        ([*TRAIN, "--algorithm", "rign", "--budget", 1], "unknown algorithm"),
        (["matmul", "A[I] -> B[I]"], "add I=N to --dims"),
    ],
)
def test_bad_searches(podsim, flags, words):
    assert words in podsim.fails("search", *flags)


def test_strong_scaling_and_where_communication_takes_over(podsim):
    report = podsim("sweep", "train", *MODEL, "--seq", 1024, "--batch", 64, "--pod", "v5e-4..64*4")
    runs = [point["result"] for point in report["points"]]
    assert [run["pod"]["chips"] for run in runs] == [4, 16, 64]
    for point, run in zip(report["points"], runs, strict=True):
        speedup = runs[0]["time_s"] / run["time_s"]
        assert point["efficiency"] == pytest.approx(speedup / (run["pod"]["chips"] / 4))
    assert [run["bound"] for run in runs] == ["compute", "compute", "network"]
    assert report["scaling"][0]["kind"] == "strong"
    assert report["scaling"][0]["communication_takes_over_at_chips"] == 64


def test_of_pods_of_one_size_the_best_stands_for_it(podsim):
    pods = "v5e-4,v5e-16x1,v5e-4x4,v5e-8x2"
    report = podsim("sweep", "train", *MODEL, "--batch", 16, "--pod", pods, "--wrap", "none")
    times = [point["result"]["time_s"] for point in report["points"]]
    assert times[2] < min(times[1], times[3])
    assert report["scaling"][0]["last_point"] == 2


def test_weak_scaling_over_slices_and_generations_with_the_best_mesh(podsim):
    command = ["sweep", "search", "train", *MODEL, "--batch-per-device", 2, "--budget", 2]
    command += ["--pod", "v5e-4,v6e-4", "--slices", "1,2", "--placement", "split"]
    command += ["--tokens", "1B", "--price", 2]
    rows = list(csv.DictReader(io.StringIO(podsim.text(*command, "--csv"))))
    assert [row["sequences"] for row in rows] == ["8", "16"] * 2
    for one, two in rows[:2], rows[2:]:
        assert float(two["efficiency"]) == pytest.approx(
            float(one["time_s"]) / float(two["time_s"])
        )
        assert float(two["usd"]) == pytest.approx(2 * 8 * 1e9 / float(two["tokens_per_s"]) / 3600)
        assert podsim(*two["plan"].split()[1:])["time_s"] == float(two["time_s"])
    assert "v6e: weak scaling from 4 to 8 chips" in podsim.text(*command)


def test_serving_frontier(podsim):
    choices = ["--batch", "4..16384*8", "--kv-dtype", "bf16,int8", "--price", "1,3"]
    report = podsim("sweep", *DECODE, *choices)
    fitting = [p["result"] for p in report["points"] if p["result"]["fits"]]
    assert 0 < len(fitting) < len(report["points"])
    for point in report["points"]:
        run = point["result"]
        is_beaten = any(
            o is not run
            and o["time_s"] <= run["time_s"]
            and o["usd_per_million_tokens"] <= run["usd_per_million_tokens"]
            for o in fitting
        )
        assert point["is_on_frontier"] == (run["fits"] and not is_beaten)


def test_a_missed_latency_shows_in_csv_and_is_not_claimed_of_untried_plans(podsim):
    command = "search", "decode", "--model", "llama-3-8b", "--pod", "v5e-8", "--budget", 4
    rows = list(csv.DictReader(io.StringIO(podsim.text(*command, "--latency", "1us", "--csv"))))
    assert {row["meets_latency"] for row in rows} == {"false"}
    report = podsim(*command, "--latency", "3ms")
    assert report["search"]["untried"] > 0
    assert "among those timed" in report["why"][0]
