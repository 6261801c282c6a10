"""topo, ocs, sweep, compare and --help."""

import csv
import io
import json
import re
import shlex

import pytest


@pytest.mark.parametrize(
    ("pod", "chips", "devices", "hosts", "diameter"),
    [
        ("v5e-16", 16, 16, 2, 6),
        ("v5litepod-128", 128, 128, 16, 15),
        ("v5p-8192", 4096, 4096, 1024, 24),
        ("tpu7x-128", 64, 128, 16, 6),
        ("v4-4x8x8 --twist --slices 3", 768, 768, 192, 6),
        ("v4-4x4x4 --wrap none", 64, 64, 16, 9),
        ("v5e-8x1 --wrap x --fail link:0,0:+x", 8, 8, 2, 7),
    ],
)
def test_topo_counts(podsim, pod, chips, devices, hosts, diameter):
    got = podsim("topo", "--pod", *pod.split())["pod"]
    assert (got["chips"], got["devices"], got["hosts"]) == (chips, devices, hosts)
    assert got["diameter"] == diameter


def test_topo_draws_wraps_and_faults(podsim):
    faults = ["--fail", "link:0,0:+y", "--slow", "link:1,1:+x=0.5"]
    drawing = podsim("topo", "--pod", "v5e-3x2", "--wrap", "x", *faults)["drawing"]
    assert drawing[:3] == ["<o--o--o>", " X  |  |", "<o--o~~o>"]


def test_topo_shows_the_links_of_each_mesh_axis(podsim):
    report = podsim("topo", "--pod", "v4-4x4x8", "--mesh", "data=8,model=16")
    data, model = report["mesh"]
    assert (data["links"], model["links"]) == ({"z": 256}, {"x": 256, "y": 256})
    assert report["placement"][:2] == ["0.0.0", "0.1.0"]


def test_a_placement_can_be_saved_and_read_back(podsim, tmp_path):
    command = ["topo", "--pod", "tpu7x-16", "--slices", "2", "--mesh", "a=4,b=8", "--placement"]
    folded = podsim(*command, "folded")["placement"]
    (tmp_path / "mesh.txt").write_text("\n".join(folded))
    assert podsim(*command, tmp_path / "mesh.txt")["placement"] == folded


def test_ocs_gives_shapes_and_the_papers_goodput(podsim):
    report = podsim("ocs", "--pod", "v4-2048", "--availability", "0.99")
    regular = {shape["shape"] for shape in report["shapes"] if not shape["twist"]}
    assert regular == {"4x4x64", "4x8x32", "4x16x16", "8x8x16"}
    assert [shape["shape"] for shape in report["shapes"] if shape["twist"]] == ["8x8x16"]
    assert report["goodput"][0]["with_switches"] == pytest.approx(0.75, abs=0.01)
    assert report["goodput"][0]["without_switches"] < 0.2


SWEEP = ["sweep", "collective", "all-gather", "--over", "x", "--ideal", "--pod", "v5e-4x1,v5e-16x1"]
SWEEP += ["--bytes", "64MiB..256MiB*4", "--set", "ici.link_gbytes_per_s=45,90"]


def test_a_sweep_runs_every_combination(podsim):
    rows = list(csv.DictReader(io.StringIO(podsim.text(*SWEEP, "--csv"))))
    assert len({(row["pod"], row["bytes"], row["ici.link_gbytes_per_s"]) for row in rows}) == 8
    for row in rows:
        share = {"v5e-4x1": 3 / 4, "v5e-16x1": 15 / 32}[row["pod"]]
        size = {"64MiB": 2**26, "256MiB": 2**28}[row["bytes"]]
        rate = float(row["ici.link_gbytes_per_s"]) * 1e9
        assert float(row["time_s"]) == pytest.approx(share * size / rate, rel=1e-6)


def test_each_point_can_be_run_again(podsim):
    points = podsim(*SWEEP, "--threads", "4")["points"]
    assert [podsim(*point["args"]) for point in points] == [point["result"] for point in points]


SMALL_MODEL = "--model qwen3-0.6b,layers=2,vocab=512 --seq 256"
EXPERTS = "--model mixtral-8x7b,layers=1,d_model=256,d_ff=512,vocab=512 --seq 256"


@pytest.mark.parametrize(
    "words",
    [
        f"train {SMALL_MODEL} --batch 8,16 --mesh fsdp=4,tp=2 --algorithm ring,auto",
        f"train {SMALL_MODEL} --batch 8 --mesh fsdp=4,tp=2 --placement jax,folded,best",
        f"train {SMALL_MODEL} --batch 8 --vary fail=off;link:0,1:+x;chip:1,1",
        f"train {SMALL_MODEL} --batch 8 --set chip.hbm_gib=0.8,16 --set ici.link_gbytes_per_s=1,90",
        f"train {EXPERTS} --batch 8 --mesh ep=8 --set ici.hop_latency_us=0,1000",
        "collective all-gather --bytes 1MiB,64MiB --slow link:0,1:+x=0.1 --routing static,adaptive",
    ],
)
def test_what_the_runs_of_a_sweep_share_does_not_show(podsim, words):
    points = podsim("sweep", *words.split(), "--pod", "v5e-8", "--threads", "1")["points"]
    assert len(points) > 1
    for point in points:  # A plain run would add advice on memory.
        assert podsim("sweep", *point["args"])["points"][0]["result"] == point["result"]


def test_sweeps_of_dimensions_and_switches(podsim):
    einsum = ["sweep", "matmul", "A[I_x,J] * B[J,K] -> C[I_x,K]", "--pod", "v5e-4"]
    points = podsim(*einsum, "--dims", "I=8,16,J=4,K=1..4")["points"]
    assert [point["result"]["flops"] for point in points] == [
        8 * i * k for i in [8, 16] for k in [1, 2, 4]
    ]
    points = podsim("sweep", "topo", "--pod", "v4-256", "--vary", "twist=off,on")["points"]
    assert [point["result"]["pod"]["diameter"] for point in points] == [8, 6]


def test_a_sweep_gives_each_kind_of_remark_once(podsim):
    report = podsim("sweep", "decode", "--model", "gpt2,layers=1", "--pod", "v5e-1x2,v5e-4,v5e-1x3")
    starts = [" ".join(note.split()[:2]) for note in report["notes"]]
    assumed = [start for start in starts if start.startswith("assumed")]
    assert sorted(assumed) == ["assumed --batch", "assumed --context", "assumed --mesh"]
    assert any("other runs have 2 more like this" in note for note in report["notes"])


def test_a_failed_point_is_shown_and_fails_the_sweep(podsim):
    done = podsim.run("sweep", "topo", "--pod", "v4-128,v4-256", "--twist", "--json")
    assert done.returncode == 2
    assert [point["status"] for point in json.loads(done.stdout)["points"]] == [2, 0]
    assert "1 of 2 runs failed" in done.stderr


def test_compare_and_the_default_agree_on_the_fastest(podsim):
    flags = ["all-reduce", "--pod", "v4-2x2x4", "--slices", "2"]
    points = podsim("compare", *flags, "--bytes", "1KiB,256MiB")["points"]
    for size in ["1KiB", "256MiB"]:
        times = [
            point["result"]["time_s"] for point in points if point["settings"]["bytes"] == size
        ]
        assert len(times) == 7
        assert podsim.time_s("collective", *flags, "--bytes", size) == pytest.approx(
            min(times), rel=0.01
        )
    table = podsim.text("compare", "all-gather", "--pod", "v4-128").split("\nAccuracy: ")[0]
    assert table.split()[-1] == "bucket"


@pytest.mark.parametrize("command", ["", "topo", "matmul", "collective", "compare", "ocs", "sweep"])
def test_the_examples_in_the_help_run(podsim, command):
    text = podsim.text(*command.split(), "--help").split("Examples:\n")[1].replace("\\\n", "")
    examples = re.findall(r"^  podsim (.*)", text, re.MULTILINE)
    assert examples
    for example in examples:
        assert podsim.text(*shlex.split(example), "--time-only")
