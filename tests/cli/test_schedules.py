"""Synthesized schedules with real values, lower bounds in reports, and schedule files."""

import csv

import numpy as np
import pytest
from test_collective import by_definition

OPS = ["all-gather", "reduce-scatter", "all-reduce", "all-to-all", "broadcast"]
LINE = ["--pod", "v5e-3x1", "--ideal", "--bytes", "9MB"]
GATHER = ["0,0,1,0", "0,1,2,1", "0,1,0,1", "0,2,1,2", "1,1,2,0", "1,1,0,2"]
SUM = ["0,0,1,add", "1,1,2,add", "2,2,1,copy", "3,1,0,copy"]


def write(path, header, rows):
    path.write_text("\n".join([header, *rows]) + "\n")
    return path


def random_pod(seed, folder):
    """Flags for a connected graph with switches and uneven links, and its number of chips."""
    rng = np.random.default_rng(seed)
    chips = int(rng.integers(4, 11))
    nodes = rng.permutation([*map(str, range(chips)), *(f"switch:s{i}" for i in range(seed % 4))])
    later = [*range(1, len(nodes)), *rng.integers(1, len(nodes), chips)]
    links = {(nodes[i], nodes[rng.integers(i)]) for i in later}
    rows = [f"{a},{b},{rng.choice([1, 2, 8])},0.01" for a, b in sorted(links)]
    path = write(folder / "links.csv", "from,to,gbytes_per_s,latency_us", rows)
    return ["--pod", f"v5p-{chips}x1x1", "--network", path, "--ideal"], chips


@pytest.mark.parametrize("seed", range(8))
def test_synthesized_collectives_give_the_defined_values_on_random_graphs(podsim, tmp_path, seed):
    pod, chips = random_pod(seed, tmp_path)
    rng = np.random.default_rng(seed)
    size = chips // 2 if seed % 2 else chips
    groups = rng.permutation(chips)[: chips // size * size].reshape(-1, size)
    inputs = rng.integers(-999, 999, (chips, 1013 * size), np.int32)
    np.save(tmp_path / "in.npy", inputs)
    flags = [*pod, "--groups", ";".join(",".join(map(str, group)) for group in groups)]
    flags += ["--algorithm", "synthesized", "--dtype", "int32", "--out", tmp_path]
    report = podsim("collective", *OPS, *flags, *["--in", tmp_path / "in.npy"] * len(OPS))
    assert report["links"]["moved_as_priced"]
    for i, op in enumerate(OPS):
        got = np.load(tmp_path / f"out{i}.npy")
        np.testing.assert_array_equal(got, by_definition(op, inputs, groups), op)
    for collective in report["collectives"]:
        assert 0 < collective["lower_bound"]["time_s"] <= collective["alone_s"]


@pytest.mark.parametrize("dtype", ["bf16", "int4"])
def test_ranks_change_neither_the_bits_nor_the_time(podsim, tmp_path, dtype):
    pod, _ = random_pod(3, tmp_path)
    args = ["collective", *OPS, *pod, "--bytes", "30001", "--dtype", dtype]
    alone, shared = (podsim(*args, "--algorithm", "synthesized", ranks=n) for n in (0, 3))
    assert shared["links"]["moved_as_priced"]
    assert (alone["checksum"], alone["time_s"]) == (shared["checksum"], shared["time_s"])


def test_the_report_names_the_cut(podsim, tmp_path):
    rows = ["0,1,100,0", "1,2,100,0", "2,0,100,0", "3,4,100,0", "2,3,4,0", "0,4,6,0"]
    links = write(tmp_path / "links.csv", "from,to,gbytes_per_s,latency_us", rows)
    args = ["all-gather", "--pod", "v5p-5x1x1", "--network", links, "--ideal", "--bytes", "5GB"]
    (gather,) = podsim("collective", *args, "--time-only")["collectives"]
    bound = gather["lower_bound"]
    assert bound["time_s"] == pytest.approx(3e9 / 10e9)
    assert (bound["kind"], bound["chips"], bound["links"]) == ("cut", ["3", "4"], 2)
    assert bound["time_s"] <= gather["time_s"] <= 1.05 * bound["time_s"]
    text = podsim.text("collective", *args, "--time-only")
    assert "300 ms  2.79 GiB must cross the 2 links (10.0 GB/s) around chips 3 4" in text


def test_a_fault_is_never_a_gain(podsim):
    args = ["collective", "all-reduce", "--pod", "v4-2x2x4", "--ideal", "--bytes", "64MiB"]
    fault = ["--fail", "link:0,0,0:+x", "--time-only"]
    damaged = podsim(*args, *fault)
    own_s = podsim(*args, *fault, "--algorithm", "synthesized")["time_s"]
    assert own_s < podsim.time_s(*args, "--algorithm", "auto") < damaged["time_s"]
    assert any("held to the healthy torus's time" in note for note in damaged["notes"])


@pytest.mark.parametrize(
    ("op", "pod"),
    [
        ("all-reduce", "--pod v5e-2x4 --algorithm synthesized --slow link:0,0:+x=0.1"),
        ("all-to-all", "--pod v5e-2x3 --wrap all --algorithm synthesized"),
        ("all-to-all", "--pod v5e-3x4 --wrap all --algorithm bucket"),
        ("all-reduce", "--pod tpu7x-2x2x1 --slices 2 --algorithm hierarchical"),
        ("reduce-scatter", "--pod v5e-2x4 --over y --algorithm halving-doubling"),
        ("all-reduce", "--pod v5e-7x1 --algorithm tree"),
        ("broadcast", "--pod v5e-2x4 --algorithm ring"),
    ],
)
def test_a_written_file_gives_the_same_bits_and_time(podsim, tmp_path, op, pod):
    path, flags = tmp_path / "schedule.csv", pod.split()
    args = ["collective", op, "--bytes", "300KB"]
    first = podsim(*args, *flags, "--write-schedule", path)
    at = flags.index("--algorithm")
    again = podsim(*args, *flags[:at], *flags[at + 2 :], "--schedule", path)
    assert again["collectives"][0]["algorithm"] == "file"
    assert again["links"]["moved_as_priced"]
    assert again["links"]["bytes_priced"] == first["links"]["bytes_priced"]
    assert again["time_s"] == pytest.approx(first["time_s"], rel=1e-4)
    assert again["checksum"] == first["checksum"]


def test_a_file_takes_the_time_of_its_steps(podsim, tmp_path):
    gather = write(tmp_path / "gather.csv", "step,from,to,block", GATHER)
    report = podsim("collective", "all-gather", *LINE, "--schedule", gather, ranks=3)
    assert report["time_s"] == pytest.approx(2 * 3e6 / 45e9, rel=1e-6)
    assert report["links"]["moved_as_priced"]
    # Nine chunks that follow each other take 4 + 8 steps of a ninth of the buffer.
    chain = write(tmp_path / "sum.csv", "step,from,to,op,repeats", [f"{row},9" for row in SUM])
    report = podsim("collective", "all-reduce", *LINE, "--schedule", chain)
    assert report["time_s"] == pytest.approx(12 * 1e6 / 45e9, rel=1e-6)


def test_members_may_add_in_different_orders(podsim, tmp_path):
    rows = [f"0,{a},{b},add" for a in range(3) for b in range(3) if a != b]
    path = write(tmp_path / "sum.csv", "step,from,to,op", rows)
    report = podsim("collective", "all-reduce", *LINE[:3], "--bytes", "9KB", "--schedule", path)
    assert report["links"]["bytes_priced"] == 8 * 9000


def test_a_spreadsheet_s_file_reads_the_same(podsim, tmp_path):
    plain = write(tmp_path / "plain.csv", "step,from,to,block", GATHER)
    rows = [
        ";".join(f'"{n}.0"' for n in row.split(",")) + ";Copy;a, b;1.2E+06;me;"
        for row in GATHER[::-1]
    ]
    saved = tmp_path / "saved.csv"
    lines = ["My ring;;;;;;", "", "Step;From;To;Block;Op;Note;Count;Author;", *rows, ";;;;;;"]
    saved.write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    args = ["collective", "all-gather", *LINE, "--schedule"]
    report = podsim(*args, saved, "--time-only")
    assert report["time_s"] == podsim.time_s(*args, plain)
    assert f"{saved}: the column 'Author' is not one that podsim reads" in report["notes"]


def test_a_switch_s_name_stays_text(podsim, tmp_path):
    name = 'switch:=a,"b" > c#2>'
    with open(tmp_path / "links.csv", "w", newline="") as file:
        rows = [[chip, name, 50, 1] for chip in range(3)]
        csv.writer(file).writerows([["from", "to", "gbytes_per_s", "latency_us"], *rows])
    args = ["collective", "all-gather", *LINE, "--network", tmp_path / "links.csv"]
    path = tmp_path / "schedule.csv"
    first_s = podsim.time_s(*args, "--algorithm", "synthesized", "--write-schedule", path)
    with open(path, newline="") as file:
        routes = {row["route"] for row in csv.DictReader(file)}
    assert routes == {f'switch:=a,"b" >> c##2>> > {chip}' for chip in range(3)}
    assert podsim.time_s(*args, "--schedule", path) == first_s


BLOCKS, OP = "step,from,to,block", "step,from,to,op"
WRONG = [
    ("all-gather", BLOCKS, GATHER[:-1], "device 0 never receives chunk 0 of block 2, which last "
     "moves in step 0 (line 5), to device 1"),
    ("all-gather", BLOCKS, [*GATHER[1:], "2,0,1,0"], "s.csv:5: deadlock: to begin step 1, device 1 "
     "waits for chunk 0 of block 0, which it receives only in step 2 (line 7)"),
    ("all-gather", BLOCKS, ["0,1,2,0", "0,2,1,0"], "s.csv:2: deadlock: to begin step 0, device 1"),
    ("all-gather", BLOCKS, GATHER[1:], "block 0, which no row brings it"),
    ("all-reduce", OP, [*SUM, "4,0,1,add"], "s.csv:6: in step 4, device 1 adds device 0's term of "
     "chunk 0 a second time"),
    ("all-reduce", OP, [SUM[0], "1,1,2,copy", *SUM[2:]], "lacks device 2's term, as last written "
     "in step 3 (line 5). That term never leaves device 2, and a copy overwrites it there in "
     "step 1"),
    ("all-reduce", OP, ["0,0,1,add", "0,1,2,add", *SUM[2:]], "That term last reaches device 1, in "
     "step 0 (line 2)"),
    ("all-reduce", OP, [*SUM, SUM[2]], "in step 2, device 1 receives chunk 0 here and on line 4"),
    ("all-reduce", "channel," + OP, ["0,0,0,1,add", "1,1,1,2,add"], "must share no chunk"),
    ("all-to-all", BLOCKS + ",origin", ["0,1,0,0,1"], "never receives chunk 0 of block 0 from "
     "origin 2, which no row sends"),
    ("all-to-all", BLOCKS, GATHER, "s.csv:2: in an all-to-all, each row needs an origin"),
    ("all-gather", OP, SUM, "s.csv:2: in this all-gather, each row needs a block"),
    ("broadcast", OP, SUM, "s.csv:2: this broadcast adds nothing"),
    ("broadcast", OP, ["0,0,3,copy"], "s.csv:2: to: '3' is not a whole number from 0 to 2"),
    ("broadcast", OP, ["0,1,1,copy"], "s.csv:2: device 1 sends to itself"),
    ("broadcast", OP, ["0,0,1,move"], "s.csv:2: op: 'move' is neither copy nor add"),
    ("broadcast", OP, [], "has no rows below its header"),
    ("broadcast", "step,from,to,chunks", ["0,0,1,2"], "did you mean 'chunk'?"),
    ("broadcast", "step,from,to,count", ["0,0,1,1.000"], "'1.000' could be read in two ways"),
    ("broadcast", "step,from", ["0,0"], "s.csv:1: the header has no column named to"),
    ("broadcast", "step,from,to,route", ["0,0,2,2"], "no working link leads from chip 0 to '2'"),
    ("broadcast", "step,from,to,route", ["0,0,2,1"], "ends at 1, but device 2 is on chip 2"),
    ("broadcast", "step,from,to,repeats", ["0,0,1,99999"] * 51, "s.csv:52: with their repeats"),
    ("permute", OP, SUM, "a permute takes no schedule"),
]  # fmt: skip


@pytest.mark.parametrize(("op", "header", "rows", "words"), WRONG, ids=range(len(WRONG)))
def test_a_wrong_schedule_is_refused_at_its_fault(podsim, tmp_path, op, header, rows, words):
    args = ["collective", op, *LINE, "--schedule", write(tmp_path / "s.csv", header, rows)]
    message = podsim.fails(*args)
    assert words in message
    assert podsim.fails(*args, "--time-only") == message


def test_a_deadlock_ends_every_rank(podsim, tmp_path):
    path = write(tmp_path / "s.csv", BLOCKS, ["0,1,2,0", "0,2,1,0"])
    assert "deadlock" in podsim.fails(
        "collective", "all-gather", *LINE, "--schedule", path, ranks=3
    )


def test_a_schedule_is_never_written_over_an_input(podsim, tmp_path):
    path = write(tmp_path / "s.csv", BLOCKS, GATHER[::-1])
    before = path.read_text()
    args = ["collective", "all-gather", *LINE, "--schedule", path, "--write-schedule", path]
    assert "--write-schedule" in podsim.fails(*args)
    assert path.read_text() == before


def test_adaptive_routes_are_not_lost_in_silence(podsim, tmp_path):
    args = ["collective", "all-to-all", "--pod", "v5e-16", "--bytes", "64MiB", "--time-only"]
    args += ["--algorithm", "direct", "--slow", "link:1,1:+x=0.01", "--routing", "adaptive"]
    message = podsim.fails(*args, "--write-schedule", tmp_path / "s.csv", status=3)
    assert "give --routing static" in message
    assert not (tmp_path / "s.csv").exists()
