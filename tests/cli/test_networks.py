"""--network and --dcn-network: generators, link files, and the other flags on a graph."""

import csv
import io
import json
import random

import numpy as np
import pytest

HEADER = "from,to,gbytes_per_s,latency_us\n"
RING = HEADER + "0,1,50,1\n1,2,50,1\n2,3,12.5,1.5\n3,0,50,1\n"
FOUR = ["--pod", "v5e-4"]
IDEAL = ["--ideal", "--set", "ici.link_gbytes_per_s=50"]
GIB = 2**30
NAMES = ["=1+1", '@a,"b";c', "</script><b>x", "é:1=2", "-2\\n"]


def saved(folder, text, name="links.csv"):
    (folder / name).write_bytes(text.encode())
    return folder / name


def rows_of(text):
    return list(csv.reader(io.StringIO(text)))


def text_of(rows):
    out = io.StringIO()
    csv.writer(out, lineterminator="\n").writerows(rows)
    return out.getvalue()


def renumbered(text, chips):
    header, *rows = rows_of(text)
    new = random.Random(0).sample(range(chips), chips)
    move = lambda end: new[int(end)] if end.isdigit() else end  # noqa: E731
    return text_of([header, *([move(a), move(b), *rest] for a, b, *rest in rows)]), new


def awkward_switches(folder):
    rows = [[chip, f"switch:{name}", 50, 1] for chip in range(4) for name in NAMES]
    return saved(folder, HEADER + text_of(rows))


@pytest.mark.parametrize(
    ("network", "op", "share"),
    [
        ("switch:links=1", "all-gather", 63 / 64),
        ("switch:links=1", "all-reduce", 2 * 63 / 64),
        ("switch", "all-to-all", 63 / 64 / 4),
        # A leaf of 8 has the rate of 2 chips upwards, and needs 56 of the 64 blocks from outside.
        ("fat-tree:links=1:oversubscription=4", "all-gather", 63 / 64),
        ("fat-tree:links=1:oversubscription=4", "all-to-all", 8 * 56 / 64 / 2),
        ("fat-tree:links=1:oversubscription=4:spines=3", "all-to-all", 8 * 56 / 64 / 2),
    ],
)
def test_large_collectives_take_their_closed_forms(podsim, network, op, share):
    flags = ["--pod", "v5e-64", "--network", network, *IDEAL]
    time_s = podsim.time_s("collective", op, "--bytes", GIB, *flags)
    assert 1 <= time_s / (share * GIB / 50e9) < 1.1


@pytest.mark.parametrize("op", ["all-reduce", "all-to-all", "broadcast"])
def test_a_better_graph_is_no_slower_for_a_small_collective(podsim, op):
    command = ["collective", op, "--bytes", "32KiB", "--pod", "v5e-128", "--network"]
    switch_s, tree_s = (podsim.time_s(*command, network) for network in ("switch", "fat-tree"))
    assert switch_s < tree_s
    assert switch_s < 1.1 * podsim.time_s(*command, "switch", "--slow", "switch:hub0=0.99")
    assert tree_s < 1.1 * podsim.time_s(*command, "fat-tree", "--slow", "switch:leaf0=0.99")


def test_the_bound_finds_the_trunk_of_a_tree(podsim, tmp_path):
    """Of 255 chips, 127 lie behind one link of the root."""
    tree = HEADER + "".join(f"{chip},{(chip - 1) // 2},50,1\n" for chip in range(1, 255))
    flags = ["--pod", "v5e-15x17", "--network", saved(tmp_path, tree), "--ideal", "--time-only"]
    report = podsim("collective", "all-to-all", "--bytes", 255 * 2**20, *flags)
    wanted_s = 127 * 128 * 2**20 / 50e9
    assert report["collectives"][0]["lower_bound"]["time_s"] == pytest.approx(wanted_s)


def test_a_graph_between_slices_limits_their_traffic(podsim):
    """A leaf's two slices send half their data upwards, at a quarter of their rate."""
    flags = ["collective", "all-to-all", "--bytes", GIB, *FOUR, "--slices", 4, "--ideal"]
    flags += ["--set", "dcn.gbytes_per_s_per_chip=2", "--dcn-network"]
    network = "fat-tree:leaf=2:spines=2:oversubscription=4"
    wanted_s = 8 * GIB / 2 / (8 * 2e9 / 4)
    assert podsim.time_s(*flags, network) == pytest.approx(wanted_s, rel=0.02)
    halved_s = podsim.time_s(*flags, network, "--fail", "dcn:switch:spine0")
    assert halved_s == pytest.approx(2 * wanted_s, rel=0.02)
    cut = podsim.fails(*flags, network, "--fail", "dcn:3:switch:leaf1", status=3)
    assert "from slice 3 to the rest. The cut is dcn:3:switch:leaf1" in cut


@pytest.mark.parametrize(
    ("pod", "links"), [("v5e-4x4", 24), ("v5p-4x4x4", 192), ("v4-2x2x4_twisted", 48)]
)
def test_a_pod_is_read_back_from_its_links(podsim, tmp_path, pod, links):
    text = podsim.text("topo", "--pod", pod, "--csv")
    assert len(rows_of(text)) == 1 + links
    again = ["--pod", pod, "--network", saved(tmp_path, text)]
    assert podsim.text("topo", *again, "--csv") == text
    own, read = podsim("topo", "--pod", pod)["pod"], podsim("topo", *again)["pod"]
    assert (read["diameter"], read["mean_hops"]) == (own["diameter"], own["mean_hops"])
    command = ["collective", "all-reduce", "--bytes", "64MiB", "--algorithm", "ring"]
    assert podsim.time_s(*command, *again) == podsim.time_s(*command, "--pod", pod)


def test_faults_are_written_with_the_links(podsim):
    faults = ["--fail", "link:0,0:+x", "--slow", "link:0,0:+y=0.5"]
    rows = rows_of(podsim.text("topo", *FOUR, *IDEAL, *faults, "--csv"))[1:]
    assert sorted(rows) == [["0", "1", "25", "1"], ["1", "3", "50", "1"], ["2", "3", "50", "1"]]


def test_a_link_file_as_a_spreadsheet_saves_it(podsim, tmp_path):
    text = (
        "\ufeffMy ring;;;;\r\n;;;;\r\nNote;Latency us;From;TO;Gbytes per s\r\n"
        'a;1;0;1;50\r\n"b;c";1,0;1.0;2;5,00E+01\r\n\r\n;1,5; 2 ;"3";12,5\r\n;1;3;0;50\r\n;;;;'
    )
    assert podsim.text("topo", *FOUR, "--network", saved(tmp_path, text), "--csv") == RING


def test_only_a_comment_is_passed_over(podsim, tmp_path):
    header, *rows = RING.splitlines()
    lines = ["# from,to", f"#,{header}", "# 9,0,2,50,1", "#spare,,,,", '"# a, b"']
    lines += [f"#{number},{row}" for number, row in enumerate(rows)]
    assert (
        podsim.text("topo", *FOUR, "--network", saved(tmp_path, "\n".join(lines)), "--csv") == RING
    )


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (RING + "0,4,50,1\n", ":6: to: '4' is neither a chip of this pod, from 0 to 3"),
        (RING + "#REF!,2,50,1\n", ":6: from: '#REF!' is neither"),
        ("0,2,50,1\n" + RING, ":1: this link is above the header, which is on line 2"),
        (RING + "leaf,1,50,1\n", ":6: from: 'leaf' is neither"),
        (RING + "0,switch:,50,1\n", ":6: to: a switch needs a name"),
        (RING + "0,switch:\x1b[2J,50,1\n", ":6: to: a switch needs a name"),
        (RING + "0,2,0,1\n", ":6: gbytes_per_s: '0' is not a number from 0.001"),
        (RING + "0,2,nan,1\n", ":6: gbytes_per_s: 'nan'"),
        (RING + '0,2,"1,200",1\n', ":6: gbytes_per_s: the comma of '1,200'"),
        (RING.replace(",", ";") + "0;2;1.200;1\n", ":6: gbytes_per_s: the point of '1.200'"),
        (RING + "0,2,50,-1\n", ":6: latency_us: '-1'"),
        (RING + "0,2,50\n", ":6: latency_us: ''"),
        (RING + "2,2,50,1\n", ":6: the link joins 2 to itself"),
        (HEADER + "0,1,50,1\n\n2,3,50,1\n", ":4: the network is in two parts"),
        (RING + "switch:a,switch:b,1,1\n", ":6: the network is in two parts"),
        (HEADER + "0,1,50,1\n1,2,50,1\n", ":3: the file ends with no link to chip 3"),
        (HEADER, ":1: the file ends with no link to chip 0"),
        ("from,to,gbytes_per_s\n0,1,50\n", ":1: no column is named latency_us"),
        ("from,to,gbytes_per_s,latency_us,to\n", ":1: two columns are named to"),
        (HEADER + "0,1,1,1\n" * (2**17 + 1), ":131074: the file is above the limit of 131072"),
        (
            HEADER + "".join(f"0,switch:{i},1,1\n" for i in range(4097)),
            ":4098: to: the file is above the limit of 4096 switches",
        ),
    ],
    ids=lambda value: value[-30:],
)
def test_a_bad_link_file_is_refused_with_its_line(podsim, tmp_path, text, words):
    assert f"links.csv{words}" in podsim.fails("topo", *FOUR, "--network", saved(tmp_path, text))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (RING + "0,switch:laef,1,1\n", "links.csv:6: switch:laef has no other link"),
        (RING + "1,0,1,1\n2,1,1,1\n3,2,1,1\n0,3,1,1\n", "lists every link in both directions"),
    ],
)
def test_a_likely_slip_gets_a_note(podsim, tmp_path, text, words):
    assert words in " ".join(podsim("topo", *FOUR, "--network", saved(tmp_path, text))["notes"])


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("fattree", "did you mean 'fat-tree'"),
        ("fat-tree:leafs=2", "did you mean 'leaf'"),
        ("fat-tree:oversubscription=0", "oversubscription: '0' is not a number"),
        ("dragonfly:router=1:group=2:global=1", "too few to reach 7 other groups"),
        ("boardfly --shape 3x3", "whole boards of 4 chips"),
        ("switch --shape 128x128", "above the limit of 10240"),
        ("switch --shape 2x2x4 --twist", "--twist: only a torus has a twist"),
        ("switch --wrap all", "--wrap: only a torus has wraparound links"),
        ("switch --set ici.x.link_gbytes_per_s=1", "only a torus has a rate for each axis"),
        ("switch --mesh a=16 --placement folded", "follows the axes of a torus"),
        ("switch --fail link:0,0:+x", "named by its two ends, as in link:0:switch:hub0"),
        ("switch --fail link:0:1", "no link joins 0 and 1"),
        ("switch --fail chip:16", "no chip '16'"),
        ("fat-tree --fail switch:spline0", "did you mean 'spine0'"),
        ("switch --fail dcn:0:1", "add --slices and --dcn-network"),
    ],
)
def test_bad_flags_on_a_graph(podsim, flags, words):
    assert words in podsim.fails("topo", "--pod", "v5e-16", "--network", *flags.split())


def test_switch_names_stay_text(podsim, tmp_path):
    path, trace = awkward_switches(tmp_path), tmp_path / "trace.json"
    assert podsim.text("topo", *FOUR, "--network", path, "--csv") == path.read_text()
    faults = [word for name in NAMES[1:] for word in ("--fail", f"switch:{name}")]
    faults += ["--slow", f"link:2:switch:{NAMES[0]}=0.5", "--trace", trace]
    command = ["collective", "all-to-all", "--bytes", GIB, *FOUR, "--ideal", "--network", path]
    assert podsim.time_s(*command, *faults) == pytest.approx(0.75 * GIB / 25e9, rel=0.01)
    events = json.loads(trace.read_text())["traceEvents"]
    tracks = {event["args"]["name"] for event in events if event["name"] == "thread_name"}
    assert {f"link:2:switch:{name} (dead)" for name in NAMES[1:]} <= tracks


def test_a_pod_file_names_a_link_file_beside_it(podsim, tmp_path):
    saved(tmp_path, RING)
    pod = saved(tmp_path, 'base = "v5e-4";\nici = { network = "links.csv"; };\n', "my.cfg")
    assert podsim.text("topo", "--pod", pod, "--csv") == RING
    assert podsim("topo", "--pod", pod, "--network", "torus")["pod"]["network"] == "torus"
    assert podsim.time_s("collective", "all-reduce", "--bytes", 64, "--pod", pod) > 0


@pytest.mark.parametrize(
    ("flags", "devices", "ranks"),
    [
        ("--pod v5e-12x1 --network boardfly --fail chip:5", 12, 0),
        ("--pod tpu7x-2x2x2 --network dragonfly", 16, 0),
        ("--pod tpu7x-5x7x1 --network switch", 70, 0),
        ("--pod v5e-4 --slices 3 --network fat-tree --dcn-network switch", 12, 0),
        ("--pod v5e-4 --network links.csv --slow link:0:1=0.5", 4, 4),
    ],
)
def test_values_on_a_graph(podsim, tmp_path, monkeypatch, flags, devices, ranks):
    monkeypatch.chdir(saved(tmp_path, RING).parent)
    inputs = np.random.default_rng(0).integers(-999, 999, (devices, 5 * devices), np.int32)
    np.save("in.npy", inputs)
    command = ["collective", "all-reduce", "all-to-all", "--dtype", "int32", *flags.split()]
    for algorithm in [[]] if ranks else [[], ["--algorithm", "hierarchical"]]:
        report = podsim(*command, *["--in", "in.npy"] * 2, "--out", ".", *algorithm, ranks=ranks)
        assert report["links"]["moved_as_priced"]
        np.testing.assert_array_equal(np.load("out0.npy"), np.tile(inputs.sum(0), (devices, 1)))
        swapped = inputs.reshape(devices, devices, 5).swapaxes(0, 1).reshape(inputs.shape)
        np.testing.assert_array_equal(np.load("out1.npy"), swapped)


def test_the_last_mesh_axis_stays_within_a_leaf(podsim, tmp_path):
    tree = podsim.text("topo", "--pod", "v5e-16", "--network", "fat-tree:leaf=4", "--csv")
    text, new = renumbered(tree, 16)
    flags = ["--pod", "v5e-16", "--network", saved(tmp_path, text), "--mesh", "data=4,model=4"]
    placement = podsim("topo", *flags)["placement"]
    leaves = np.array([new.index(int(chip)) // 4 for chip in placement]).reshape(4, 4)
    assert (leaves == leaves[:, :1]).all()

    across = np.array(placement).reshape(4, 4).T.flatten().tolist()
    listed = podsim("topo", *flags, "--placement", saved(tmp_path, " ".join(across), "at.txt"))
    assert listed["placement"] == across
    assert [axis["neighbour_hops"] for axis in listed["mesh"]] == [2, 4]


def test_the_best_placement_moves_the_busy_axis_inwards(podsim):
    command = ["collective", "all-to-all", "--bytes", GIB, "--pod", "v5e-16", *IDEAL, "--over", "a"]
    command += ["--network", "fat-tree:leaf=4:links=1:oversubscription=4", "--mesh", "a=4,b=4"]
    within_s = 0.75 * GIB / 50e9
    assert podsim.time_s(*command) == pytest.approx(4 * within_s, rel=0.01)
    assert podsim.time_s(*command, "--placement", "best") == pytest.approx(within_s, rel=0.01)


def test_a_sweep_over_networks(podsim):
    command = ["collective", "all-to-all", "--bytes", GIB, "--pod", "v5e-16"]
    networks = ["torus", "switch", "fat-tree:oversubscription=4"]
    points = podsim("sweep", *command, "--network", ",".join(networks))["points"]
    alone = [podsim.time_s(*command, "--network", network) for network in networks]
    assert [point["result"]["time_s"] for point in points] == alone
    assert len(set(alone)) == len(networks)
