"""Jobs that share links, against closed forms and against collectives that start together."""

import pytest

ENGINES = ["messages", "fluid"]
LINE = ["--pod", "v5e-4x1", "--ideal", "--set", "ici.hop_latency_us=0"]
MODEL = "layers=4,d_model=1024,d_ff=4096,heads=8,kv_heads=8,vocab=1024"
TREE = ["--pod", "v5e-16", "--ideal", "--network", "fat-tree:leaf=4:oversubscription=16"]


def permute(chips, size="64MiB"):
    return f"collective permute --bytes {size} --chips {chips}"


def slowdowns(podsim, *args):
    return [job["slowdown"] for job in podsim("jobs", *args)["jobs"]]


@pytest.mark.parametrize("engine", ENGINES)
def test_two_equal_flows_on_one_link_take_twice_as_long(podsim, engine):
    report = podsim("jobs", *LINE, "--engine", engine, permute("0,2"), permute("1,3"))
    assert (report["engine"], report["shared_links"]) == (engine, 2)
    for job, other in zip(report["jobs"], reversed(report["jobs"]), strict=True):
        assert job["alone_s"] == pytest.approx(64 * 2**20 / 45e9)
        assert job["time_s"] == job["longest_s"] == pytest.approx(2 * job["alone_s"])
        assert job["collectives"][0]["time_s"] == pytest.approx(job["time_s"])
        (link,) = job["links"]
        assert (link["name"], link["alike"], link["others"]) == ("link:1,0:+x", 1, [other["name"]])
        assert (link["own_load"], link["others_load"]) == pytest.approx((0.5, 0.5))


@pytest.mark.parametrize("engine", ENGINES)
def test_each_of_three_flows_gets_a_third_whatever_its_size(podsim, engine):
    jobs = [permute(f"{i},{i + 3}", size) for i, size in enumerate(["64MiB", "8MiB", "1MiB"])]
    got = slowdowns(podsim, *LINE, "--shape", "6x1", "--engine", engine, *jobs)
    assert got == pytest.approx([3, 3, 3], rel=1e-3)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_job_leaves_the_link_to_the_other_while_it_waits(podsim, engine):
    """A launch takes as long as the transfer. In step, a period is 1 + 2; out of step, 1 + 1."""
    pod = [*LINE, "--engine", engine, "--set", "ici.launch_overhead_us=1000"]
    first, second = permute("0,2", "45MB"), permute("1,3", "45MB")
    assert slowdowns(podsim, *pod, first, second) == pytest.approx([1.5, 1.5])
    assert slowdowns(podsim, *pod, first, second + " --delay 1e-3") == pytest.approx([1, 1])


def test_disjoint_jobs_take_the_time_of_pods_of_their_own(podsim):
    commands = [f"train --model {MODEL} --batch 8", f"decode --model {MODEL} --software sglang-jax"]
    jobs = [f"{commands[0]} --chips x=0-1", f"{commands[1]} --chips x=2-3,y=2-3"]
    report = podsim("jobs", "--pod", "v5e-16", *jobs)
    assert report["shared_links"] == 0
    for job, command, pod in zip(report["jobs"], commands, ["v5e-2x4", "v5e-2x2"], strict=True):
        assert job["time_s"] == job["alone_s"]
        assert job["time_s"] == pytest.approx(podsim.time_s(*command.split(), "--pod", pod), 0.01)
    assert "No link carries more" in podsim.text("jobs", "--pod", "v5e-16", *jobs)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    "network",
    ["torus", "fat-tree:leaf=4:oversubscription=4", "dragonfly:router=4:group=2:global=1"],
)
def test_equal_jobs_take_as_long_as_one_collective_with_their_groups(podsim, engine, network):
    pod = ["--pod", "v5e-8x2", "--ideal", "--network", network, "--engine"]
    command = "collective all-to-all --bytes 64MiB --algorithm direct"
    groups = [range(0, 16, 4), range(2, 16, 4)]
    lists = [",".join(map(str, group)) for group in groups]
    both_s = podsim.time_s(*command.split(), *pod, "messages", "--groups", ";".join(lists))
    jobs = podsim("jobs", *pod, engine, *(f"{command} --chips {chips}" for chips in lists))["jobs"]
    assert max(job["time_s"] for job in jobs) == pytest.approx(both_s, rel=0.02)
    assert max(job["slowdown"] for job in jobs) > 1.2


def test_a_training_step_among_equals_is_one_on_links_of_half_the_rate(podsim):
    """Without overlap or latency, the two jobs are always on their one shared cable at once."""
    train = f"train --model {MODEL} --batch 2 --mesh fsdp=2 --overlap off --algorithm direct"
    jobs = [f"{train} --chips 0,2", f"{train} --chips 1,3"]
    halved = ["--set", "ici.link_gbytes_per_s=22.5"]
    want_s = podsim("jobs", *LINE, *halved, jobs[0])["jobs"][0]["time_s"]
    for engine in ENGINES:
        job = podsim("jobs", *LINE, "--engine", engine, *jobs)["jobs"][0]
        assert job["time_s"] == pytest.approx(want_s, rel=1e-3)
        assert job["slowdown"] > 1.1


def test_the_engines_agree_on_programs_that_overlap(podsim):
    jobs = [
        f"train --model {MODEL} --batch 8 --seq 256 --mesh {mesh} --chips {first}-15:2"
        for first, mesh in enumerate(["fsdp=8", "pp=2,fsdp=4"])
    ]
    exact, fluid = (podsim("jobs", *TREE, "--engine", engine, *jobs) for engine in ENGINES)
    for want, got in zip(exact["jobs"], fluid["jobs"], strict=True):
        assert got["slowdown"] == pytest.approx(want["slowdown"], rel=0.1)
        assert want["slowdown"] > 1.02
        assert "switch:" in want["links"][0]["name"]
    assert any("train 2: its devices differ" in note for note in exact["notes"])
    assert ["fluid" in " ".join(report["notes"]) for report in (exact, fluid)] == [False, True]


@pytest.mark.parametrize("engine", ENGINES)
def test_slices_share_an_oversubscribed_data_centre_network(podsim, engine):
    pod = ["--pod", "v5e-4", "--slices", 4, "--ideal", "--engine", engine]
    tree = ["--dcn-network", "fat-tree:leaf=2:oversubscription=8"]
    command = "collective all-reduce --bytes 1GiB --over slice --chips slice="
    assert slowdowns(podsim, *pod, command + "0,2", command + "1,3") == [1, 1]
    assert slowdowns(podsim, *pod, *tree, command + "0,1", command + "2,3") == [1, 1]
    got = slowdowns(podsim, *pod, *tree, command + "0,2", command + "1,3")
    assert got == pytest.approx([2, 2], rel=0.01)


def test_a_file_reads_as_a_spreadsheet_saves_it(podsim, tmp_path):
    path = tmp_path / "my jobs.csv"
    rows = ['<a>;"0,2";collective permute --bytes 1MiB;;Ann', ";;;;"]
    rows += ["b c; 1-3:2 ;podsim collective permute --bytes 1MiB;0,00001;"]
    path.write_text("\ufeffPlan\r\n\r\nName;Chips;Args;Delay s;Owner\r\n" + "\r\n".join(rows))
    inline = [permute("0,2", "1MiB") + " --name '<a>'"]
    inline += [permute("1-3:2", "1MiB") + " --name='b c' --delay 1e-5"]
    assert podsim("jobs", *LINE, path) == podsim("jobs", *LINE, *inline)
    path.write_text("args,chips\ncollective permute --bytes 1MiB,0-1\n\ncollective permute,2-3\n")
    assert f"{path}:4: collective needs a size" in podsim.fails("jobs", path)
    path.write_text("args,chips,delay\ncollective permute --bytes 1MiB,0-1,5\n")
    assert "did you mean 'delay_s'" in podsim.fails("jobs", path)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "needs something to run"),
        (["collective permute --bytes 1"], "job 1: the job has no chips"),
        ([permute("0-2"), permute("2-3")], "job 2: chip 2 already belongs to 'collective 1'"),
        ([permute("0-4")], "chips run from 0 to 3"),
        ([permute("y=1")], "y runs from 0 to 0"),
        ([permute("3-1")], "not a number or a rising range"),
        ([permute("3-Jan")], "not a number or a rising range"),
        ([permute("0,x=1")], "either chips' numbers or coordinates"),
        ([permute("0-1") + " --pod v4-8"], "--pod is for all the jobs"),
        ([permute("0-1") + " --values"], "--values has no place"),
        ([permute("0-1") + " --delay -1"], "the delay is '-1'"),
        ([permute("0-1") + " --name 'a"], "never closed"),
        ([permute(0) + " --name a", permute(1) + " --name a"], "also named 'a'"),
        (["topo --chips 0"], "a job is one run of"),
        (["train model_name=llama3-8b compile_topology=v5e-16 --chips 0"], "settings name a pod"),
        ([permute("1-2"), "--fail", "chip:3,0", permute(3)], "chip 3 is dead"),
        ([permute(0)] * 65, "limit of 64 jobs"),
    ],
)
def test_bad_jobs_are_named(podsim, words, message):
    assert message in podsim.fails("jobs", *LINE, *words)


def test_jobs_of_very_unequal_steps_are_refused_at_once(podsim):
    jobs = [permute("0,2", "1TiB"), permute("1,3", "64")]
    assert "limit of 1e+09 flows" in podsim.fails(
        "jobs", *LINE, "--engine", "messages", *jobs, status=3
    )
    assert "closer in length" in podsim.fails("jobs", *LINE, *jobs, status=3)
