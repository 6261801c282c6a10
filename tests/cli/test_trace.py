"""--trace, read as JSON and by Perfetto's own trace processor."""

import json
import subprocess
from collections import defaultdict

import pytest
import shown
from shown import LARGE_MATMUL, MATMUL, TRANSFORMER

MIB = 2**20
MOST_BYTES = 50e6


class Trace:
    def __init__(self, podsim, folder, *args, name="trace.json"):
        self.path = folder / name
        self.report = podsim(*args, "--trace", self.path)
        whole = json.loads(self.path.read_bytes().decode())
        self.omissions = " ".join(whole["metadata"]["omissions"])
        for omission in whole["metadata"]["omissions"]:
            assert any(note.endswith(omission) for note in self.report["notes"])
        self.tracks, self.counters = defaultdict(list), defaultdict(list)
        names = {}
        for event in whole["traceEvents"]:
            if event["name"] in ("process_name", "thread_name"):
                names[event["pid"], event["tid"]] = event["args"]["name"]
            elif event["ph"] == "X":
                event["start"] = round(event["ts"] * 1000)
                event["end"] = event["start"] + round(event["dur"] * 1000)
                pid = event["pid"]
                self.tracks[names[pid, 0], names[pid, event["tid"]]].append(event)
            elif event["ph"] == "C":
                self.counters[event["name"]].append(event["args"]["bytes"])
        self.chips = {process for process, _ in self.tracks} - {"Step"}
        self.end_ns = (round(self.report["time_s"] * 1e12) + 500) // 1000

    def link_bytes(self):
        return {
            thread: sum(event["args"]["bytes"] for event in events)
            for (_, thread), events in self.tracks.items()
            if ":" in thread and "dead" not in thread
        }

    def check(self):
        """What holds for every trace."""
        assert self.path.stat().st_size < MOST_BYTES
        for track, events in self.tracks.items():
            open_until = [self.end_ns]
            for event in events:
                while len(open_until) > 1 and open_until[-1] <= event["start"]:
                    open_until.pop()
                assert 0 <= event["start"] <= event["end"] <= open_until[-1], (track, event)
                open_until.append(event["end"])
        assert max(self.counters["HBM held"]) == self.report["hbm_live_bytes"]
        if self.end_ns and "left out" not in self.omissions:
            on_chips = (events for (chip, _), events in self.tracks.items() if chip != "Step")
            assert max(e["end"] for events in on_chips for e in events) == self.end_ns
        if len(self.chips) == self.report["pod"]["chips"] and "left out" not in self.omissions:
            shown_bytes, priced = (
                sum(self.link_bytes().values()),
                self.report["links"]["bytes_priced"],
            )
            # The trace leaves out what idle stages send.
            assert (1 - self.report.get("pipeline", {}).get("bubble", 0)) * priced <= shown_bytes
            assert shown_bytes <= priced
        return self


def test_each_chip_has_its_units_and_links(podsim, tmp_path):
    trace = Trace(podsim, tmp_path, *LARGE_MATMUL).check()
    assert trace.chips == {f"Chip {x},{y}" for x in range(4) for y in range(4)}
    assert {thread for chip, thread in trace.tracks if chip == "Chip 0,1"} == {
        "MXU",
        "HBM",
        "link:0,1:+x",
        "link:0,1:+y",
        "link:0,1:-y",
    }
    [product] = trace.tracks["Chip 3,3", "MXU"]
    assert (product["name"], product["args"]["flops"]) == ("dot_general C", 2 * 1024 * 4096 * 1024)
    # Along a line of 4, the k-th link passes on the 2 MiB shards of the k chips behind it.
    loads = trace.link_bytes()
    assert [loads[f"link:{x},2:+x"] for x in range(3)] == [2 * MIB, 4 * MIB, 6 * MIB]


def test_slices_are_named_after_the_users_scopes(podsim, tmp_path):
    trace = Trace(podsim, tmp_path, *TRANSFORMER).check()
    names = [event["name"] for event in trace.tracks["Chip 0,0", "MXU"]]
    assert names.count("blocks/down/dot_general") == 2  # one for each layer
    gathers = {event["name"] for event in trace.tracks["Step", "y links"]}
    assert any(name.endswith("['down']['kernel'] for blocks/down/dot_general") for name in gathers)


def test_faults_are_named(podsim, tmp_path):
    faults = ["--fail", "link:1,2:+x", "--fail", "chip:3,3", "--slow", "chip:0,0=0.5"]
    trace = Trace(podsim, tmp_path, *LARGE_MATMUL, *faults).check()
    assert ("Chip 1,2", "link:1,2:+x (dead)") in trace.tracks
    assert ("Chip 0,0 (at 0.5 of full speed)", "MXU") in trace.tracks
    assert "Chip 3,3 (dead)" in trace.chips
    assert ("Chip 3,3 (dead)", "MXU") not in trace.tracks


def test_links_between_slices_and_cores(podsim, tmp_path):
    args = ["collective", "all-reduce", "--bytes", "1MiB", "--pod", "v3-8", "--slices", 2]
    trace = Trace(podsim, tmp_path, *args, "--time-only").check()
    assert {name.split(":")[0] for name in trace.link_bytes()} == {"link", "core", "pcie", "nic"}


def test_a_pipeline_that_offloads(podsim, tmp_path):
    args = [*shown.TRAIN, "--mesh", "pp=2,fsdp=2,tp=2", "--offload", "layer_input"]
    trace = Trace(podsim, tmp_path, *args).check()
    stored, fetched = (
        sum(event["args"]["bytes"] for event in trace.tracks["Chip 0,0", track])
        for track in ("To host", "From host")
    )
    assert stored == fetched > 0


def test_a_run_of_no_time(podsim, tmp_path):
    args = ["collective", "all-reduce", "--bytes", "1MiB", "--pod", "v5e-1"]
    assert Trace(podsim, tmp_path, *args).check().end_ns == 0


@pytest.mark.parametrize("trips", [1, 3])
def test_each_trip_has_its_own_slices(podsim, tmp_path, trips):
    trace = Trace(podsim, tmp_path, *shown.loop(tmp_path, trips)).check()
    assert [e["name"] for e in trace.tracks["Chip 0,0", "MXU"]] == ["layer/square"] * trips
    assert not trace.omissions


@pytest.mark.slow
def test_a_long_loop_is_folded(podsim, tmp_path):
    trips = 10**8
    trace = Trace(podsim, tmp_path, *shown.loop(tmp_path, trips)).check()
    *_, fold, last = trace.tracks["Chip 0,0", "MXU"]
    assert fold["name"].endswith(f" to {trips - 1}, folded")
    assert last["name"] == "layer/square"
    assert "folded" in trace.omissions
    assert trace.link_bytes()["link:0,0:+x"] == trips * MIB


@pytest.mark.slow
def test_a_long_program_keeps_its_longest_ops(podsim, tmp_path):
    trace = Trace(podsim, tmp_path, *shown.chain(tmp_path, 8000, "n" * 1000)).check()
    assert "shortest ops" in trace.omissions


def test_a_large_pod_shows_one_chip_of_each_kind(podsim, tmp_path):
    args = ["collective", "all-reduce", "--bytes", "1GiB", "--pod", "v5p-4x4x4", "--slices", 64]
    trace = Trace(podsim, tmp_path, *args, "--time-only").check()
    assert f"{len(trace.chips)} of the 4096 chips" in trace.omissions
    assert trace.report["links"]["busiest"]["bytes"] in trace.link_bytes().values()


def test_files_do_not_depend_on_the_ranks(podsim, tmp_path):
    for ranks in 0, 2:
        files = ["--trace", tmp_path / f"{ranks}.json", "--report", tmp_path / f"{ranks}.html"]
        podsim(*MATMUL, "--dims", "I=64,J=64,K=64", *files, ranks=ranks)
    for kind in "json", "html":
        assert (tmp_path / f"0.{kind}").read_bytes() == (tmp_path / f"2.{kind}").read_bytes()


@pytest.mark.parametrize("flag", ["--trace", "--report"])
def test_a_bad_path_is_refused_before_the_work(podsim, tmp_path, flag):
    """The program is missing too, and is never looked for."""
    for name, cause in ("no/file", "No such file"), (".", "a folder"), ("t.json.gz", "compressed"):
        path = tmp_path / name
        message = podsim.fails("run", tmp_path / "missing.mlir", flag, path)
        assert flag in message and cause in message


def test_no_file_is_lost(podsim, tmp_path):
    args = shown.chain(tmp_path, 1)
    program, older = args[1], tmp_path / "older"
    text = program.read_text()
    older.write_text("kept")
    assert "this run reads" in podsim.fails(*args, "--report", program)
    assert "two files" in podsim.fails(*args, "--report", older, "--trace", older)
    assert "--dump" in podsim.fails(*args, "--trace", older, "--dump", "fuse")
    assert "single run" in podsim.fails("sweep", *args, "--trace", older)
    podsim.fails(*args, "--trace", older, "--fail", "link:1,0:+x", status=3)
    with older.open("a") as log:
        command = [podsim.program, "topo", "--report", older]
        assert subprocess.run(command, stdout=log, check=False).returncode == 2
    assert (program.read_text(), older.read_text()) == (text, "kept")
    assert set(tmp_path.iterdir()) == {program, older}


@pytest.mark.slow
def test_perfetto_reads_it(podsim, tmp_path):
    from browser import Perfetto, chromium

    step = Trace(podsim, tmp_path, *TRANSFORMER, "--fail", "link:0,1:+x")
    awkward = Trace(podsim, tmp_path, *shown.awkward(tmp_path), name="awkward.json")
    with chromium() as browser:
        perfetto = Perfetto(browser)
        for trace in step, awkward:
            perfetto.open(trace.path)
            assert not perfetto.query("select name from stats where value and severity != 'info'")
            assert perfetto.query("select start_ts, end_ts from trace_bounds") == [
                (0, trace.end_ns)
            ]
            found = perfetto.query(
                """select process.name, thread.name, count(*), sum(dur) from slice
                   join thread_track on track_id = thread_track.id join thread using (utid)
                   join process using (upid) where thread.name != 'About' group by utid"""
            )
            assert {row[:2]: row[2:] for row in found} == {
                track: (len(events), sum(e["end"] - e["start"] for e in events))
                for track, events in trace.tracks.items()
            }
            peak = perfetto.value(
                """select max(value) from counter join counter_track on track_id = counter_track.id
                   where name = 'HBM held bytes'"""
            )
            assert peak == trace.report["hbm_live_bytes"]
        manual = (shown.ROOT / "docs/views.md").read_text()
        [(name, _)] = perfetto.query(
            manual.split("```sql")[1].split("```")[0].replace("0,0,0", "0,0")
        )
        assert name == shown.AWKWARD_NAME + "??/0"
