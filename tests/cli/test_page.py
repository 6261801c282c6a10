"""--report, opened in Chromium as a user would open it."""

import contextlib
import csv
import io
import json
import re
import shutil

import pytest
import shown
from shown import AWKWARD_NAME, LARGE_MATMUL, TRANSFORMER

MOST_BYTES = 5e6
DEAD = [220, 38, 38]
# The centre of all the pixels of a canvas that have one colour, and their number.
FIND_COLOUR = """(canvas, colour) => {
    const { data, width } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    let [x, y, count] = [0, 0, 0];
    for (let i = 0; i < data.length / 4; i++)
        if (colour.every((part, c) => data[4 * i + c] === part))
            [x, y, count] = [x + i % width, y + Math.floor(i / width), count + 1];
    return [x / count, y / count, count];
}"""


@pytest.fixture(scope="module")
def browser():
    from browser import chromium

    with chromium() as running:
        yield running


@pytest.fixture
def opened(podsim, browser, tmp_path):
    """Gives a run's page and report. The page may raise no error and ask for no other file."""
    problems, path = [], tmp_path / "report.html"
    with contextlib.closing(browser.new_page(offline=True)) as page:
        page.set_default_timeout(20_000)
        for event in "pageerror", "dialog":
            page.on(event, lambda problem: problems.append(problem))
        page.on("console", lambda message: message.type != "error" or problems.append(message))
        page.on("request", lambda r: r.url == path.as_uri() or problems.append(r.url))

        def open_page(*args):
            report = json.loads(podsim.run(*args, "--json", "--report", path).stdout)
            assert path.stat().st_size < MOST_BYTES
            page.goto(path.as_uri())
            page.wait_for_function(
                "() => [...document.querySelectorAll('canvas')].every(c => c.style.height)"
            )
            for word in "NaN", "undefined", "Infinity", "null":
                assert word not in page.inner_text("main")
            return page, report

        yield open_page
    assert not problems


def tip_at(page, selector, x, y):
    page.hover(selector, position={"x": x, "y": y})
    return page.inner_text("#tip")


def drag(page, selector, from_x, to_x):
    page.hover(selector, position={"x": from_x, "y": 10})
    page.mouse.down()
    page.hover(selector, position={"x": to_x, "y": 10})
    page.mouse.up()


def cells(page, selector):
    return [row.split("\t") for row in page.locator(f"{selector} tbody tr").all_inner_texts()]


@pytest.mark.slow
def test_a_matmul(opened):
    page, report = opened(*LARGE_MATMUL)
    assert f"{report['time_s'] * 1e6:.0f} µs" in page.inner_text(".verdict")
    assert page.locator("#arrays .array").all_inner_texts()[0].splitlines()[2:] == [
        "A",
        "bf16[4096@x, 4096@y]",
        "a device holds [1024, 1024]",
        "2 MiB",
    ]
    assert page.locator("#arrays .array >> nth=0").locator("rect").count() == 16
    page.hover("#chip .mark")
    assert "dot_general C" in page.inner_text("#tip")

    width = page.locator("#timeline canvas").bounding_box()["width"]
    assert "dot_general C" in tip_at(page, "#timeline canvas", width - 5, 38)
    drag(page, "#timeline canvas", 110, 200)
    assert "all-gather" in tip_at(page, "#timeline canvas", width - 5, 90)
    page.get_by_text("Whole step").click()
    # The shards of A, B and C are 2 MiB each, and A and B are gathered to 8 MiB.
    assert "22 MiB of HBM held" in tip_at(page, "#timeline canvas", width - 5, 200)

    # The chips stand 86 pixels apart, about the middle of what the compass and the caption leave.
    # The third along x sends on three shards.
    box = page.locator("#pod canvas").bounding_box()
    x, y = (box["width"] + 64) / 2 + 43, (box["height"] + 22) / 2 + 43
    assert "link:2,1:+x\nto chip 3,1\n6 MiB" in tip_at(page, "#pod canvas", x + 30, y)
    page.click("#arrays .array >> nth=0")
    assert tip_at(page, "#pod canvas", x, y) == "Chip 2,1\nx = 2, y = 1\nShard of A: 9"


@pytest.mark.slow
def test_a_graph_shows_its_loads_and_its_names_as_text(opened, tmp_path):
    name, links = "</script><img src=x onerror=alert(1)>", tmp_path / "links.csv"
    rows = [f"{chip},switch:{name},{10 if chip == 2 else 100},1\n" for chip in range(4)]
    links.write_text("from,to,gbytes_per_s,latency_us\n" + "".join(rows))
    command = ["collective", "all-to-all", "--bytes", "1GiB", "--time-only", "--pod", "v5e-4"]
    page, _ = opened(*command, "--ideal", "--network", links)
    assert cells(page, "#pod")[0] == [f"link:2:switch:{name}", "100%"]
    box = page.locator("#pod canvas").bounding_box()
    assert tip_at(page, "#pod canvas", box["width"] / 2, box["height"] / 2).startswith(
        f"Switch {name}"
    )


@pytest.mark.slow
def test_zooming_in_on_a_trip(opened, tmp_path):
    page, _ = opened(*shown.loop(tmp_path, 10**8))
    assert "folded" in page.inner_text("#summary")
    assert "to 99999999, folded" in tip_at(page, "#timeline canvas", 600, 58)
    page.get_by_text("One trip").click()
    assert tip_at(page, "#timeline canvas", 600, 58).startswith("trip 1\n")
    assert cells(page, "#ops")[0][3] == "100,000,000"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("pod", "link"),
    [
        (["v5e-16"], "1,2:"),
        (["v4-4x4x8", "--twist", "--slices", 2], "1/0,3,5:"),
        (["v5p-4x4x4", "--slices", 1024], "700/1,3,0:"),
    ],
)
def test_a_dead_link_is_where_it_is_drawn(opened, pod, link):
    page, _ = opened("topo", "--pod", *pod, "--fail", f"link:{link}+x")
    if "--twist" in pod:
        before = page.eval_on_selector("#pod canvas", FIND_COLOUR, DEAD)
        drag(page, "#pod canvas", 300, 400)
        assert abs(page.eval_on_selector("#pod canvas", FIND_COLOUR, DEAD)[0] - before[0]) > 5
    if "/" in link:
        page.get_by_text("In planes", exact=True).click()
        slice_, z = link.split("/")[0], link[-2]
        page.get_by_label("Show").select_option(f"slice {slice_}, z = {z}")
    x, y, _ = page.eval_on_selector("#pod canvas", FIND_COLOUR, DEAD)
    name, _, state = tip_at(page, "#pod canvas", x - 9, y).splitlines()
    assert (name, state) == (f"link:{link}+x", "dead")


@pytest.mark.slow
def test_a_jax_program(opened):
    page, report = opened(*TRANSFORMER)
    assert page.locator("nav a").count() == 7
    page.get_by_placeholder("Find arrays").fill("qkv")
    wanted = {array["name"] for array in report["inputs"] if "qkv" in array["name"]}
    assert set(page.locator(".array b").all_inner_texts()) == wanted
    page.click("#collectives .more:visible")
    runs = sum(int(row[4]) for row in cells(page, "#collectives > .scroller"))
    assert runs == sum(collective["count"] for collective in report["collectives"])
    longest = max(report["collectives"], key=lambda each: each["count"] * each["alone_s"])
    assert longest["lower_bound"]["cut"] in page.inner_text("#collectives")


@pytest.mark.slow
def test_a_training_step(opened):
    page, report = opened(*shown.TRAIN, "--mesh", "fsdp=4,tp=2", "--set", "chip.hbm_gib=0.125")
    assert "does not fit" in page.inner_text(".verdict")
    assert f"{report['params']:,} parameters" in page.inner_text("main")
    assert f"weights: {report['memory']['weights_bytes'] / 2**20:.3g} MiB" in page.inner_text(
        "#chip"
    )


@pytest.mark.slow
def test_a_search(opened):
    page, report = opened("search", *shown.TRAIN, "--budget", 8)
    assert [row[1] for row in cells(page, "#ranking")] == [p["choice"] for p in report["plans"]]
    page.get_by_label("Plan").select_option(index=1)
    assert " ".join(report["plans"][1]["args"]) in page.inner_text("#use")
    assert report["plans"][1]["jax"] in page.text_content("#use")
    assert "--report" not in report["plans"][1]["args"]


@pytest.mark.slow
def test_a_long_program(opened, tmp_path):
    page, report = opened(*shown.chain(tmp_path, 4000, "<" * 1000))
    assert "shortest ops" in page.inner_text("#summary")
    assert "shortest ops" in report["notes"][-1]


@pytest.mark.slow
def test_a_sweep(opened):
    pods = "v5e-4,v5e-16,v5e-64,v5e-nonsense"
    page, _ = opened("sweep", *LARGE_MATMUL[:2], "--pod", pods, "--dims", "I=512,1024,J=64,K=64")
    assert "2 failed" in page.inner_text(".verdict")
    assert "perfect scaling" in page.inner_text("#curves")
    marks = page.locator("svg[aria-label=Time] .mark")
    xs = sorted({float(mark.get_attribute("cx")) for mark in marks.all()})
    assert marks.count() == 6 and xs[1] - xs[0] == pytest.approx(xs[2] - xs[1])
    assert [row[:3] for row in cells(page, "#runs")[2:4]] == [
        ["v5e-16", "512", "16"],
        ["v5e-16", "1024", "16"],
    ]


@pytest.mark.slow
def test_a_serving_sweep_shows_its_whole_frontier(opened):
    choices = ["--pod", "v5e-4..32,v6e-4..32", "--batch", "8..128*4", "--kv-dtype", "bf16,int8"]
    page, report = opened("sweep", "decode", "--model", "llama-3-8b", *choices)
    best = [point for point in report["points"] if point["is_on_frontier"]]
    assert {point["result"]["pod"]["generation"] for point in best} == {"v5e", "v6e"}
    assert page.locator("#frontier .mark[r='5']").count() == len(best)
    assert len(cells(page, "#frontier")) == len(best)


@pytest.mark.slow
def test_a_comparison(opened):
    page, report = opened("compare", "all-gather", "--pod", "v5e-16")
    assert page.locator("svg[aria-label=Time] .mark").count() == len(report["points"])
    page.get_by_label("Against").select_option("algorithm")
    assert page.locator("svg[aria-label=Time] rect.mark").count() == len(report["points"])


@pytest.mark.slow
def test_names_stay_text_in_a_page(opened, tmp_path):
    page, _ = opened(*shown.awkward(tmp_path))
    assert page.text_content(".array b") == AWKWARD_NAME + "??"
    page.hover("#chip .mark")
    assert AWKWARD_NAME in page.text_content("#tip")
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 0)


@pytest.mark.parametrize(
    "job",
    [
        ["--pod", "v5p-128"],
        ["--pod", "v6e-64"],
        ["--pod", "v5e-64", "--skip-zero-tiles", 0.5],
        ["--pod", "tpu7x-128", "--attention", "dense"],
    ],
)
def test_no_dot_is_above_the_roof(podsim, tmp_path, job):
    path = tmp_path / "report.html"
    podsim("train", "--model", "llama-3-8b", "--seq", 8192, "--batch", 128, *job, "--report", path)
    data = json.loads(re.search('id="data">(.*?)</script>', path.read_text(), re.DOTALL)[1])
    dots = [op for op in data["timeline"]["ops"] if op.get("flops")]
    assert "dense" in job or "attention_query_grad" in {op["op"] for op in dots}
    roof = data["roof"]["flops_per_s"] / (1 - data["roof"]["skipped_share"])
    assert 0.5 < max(op["flops"] / op["time_s"] for op in dots) / roof <= 1
    assert max(op["hbm_bytes"] / op["time_s"] for op in dots) <= data["roof"]["hbm_bytes_per_s"]


@pytest.mark.slow
def test_skipped_tiles_have_a_roof_of_their_own(opened):
    page, _ = opened(*LARGE_MATMUL, "--skip-zero-tiles", 0.5)
    assert "of the tiles skipped" in page.inner_text("#chip")


@pytest.mark.slow
def test_link_colours_span_the_loads_that_occur(opened):
    args = "collective all-reduce --bytes 1GiB --pod v4-4x4x8 --fail link:1,2,0:+x --time-only"
    page, _ = opened(*args.split(), "--algorithm", "bucket")
    legend = re.search(r"busy for ([\d.]+)%\s*([\d.]+)%", page.inner_text("#pod"))
    assert 0 < float(legend[1]) < float(legend[2])


def test_names_stay_text_in_json(podsim, tmp_path):
    page = tmp_path / "report.html"
    report = podsim(*shown.awkward(tmp_path), "--report", page)
    assert report["inputs"][0]["name"] == AWKWARD_NAME + "??"
    assert "onerror" in page.read_bytes().decode()
    assert "<img" not in page.read_text()


@pytest.mark.parametrize("name", ["=1+1", "+a", "-a", "@a", 'a"b', "a\nb"])
def test_names_stay_text_in_csv(podsim, tmp_path, name):
    shutil.copy(shown.ROOT / "topologies/examples/fast-links.cfg", tmp_path / f"{name}.cfg")
    done = podsim.run("sweep", "topo", f"--pod={name}.cfg", "--pod=v5e-4", "--csv", cwd=tmp_path)
    cell = next(csv.DictReader(io.StringIO(done.stdout)))["pod"]
    assert cell == ("'" if name[0] in "=+-@" else "") + name + ".cfg"
