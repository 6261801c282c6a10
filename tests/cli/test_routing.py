"""--routing adaptive: closed forms, the orderings that it promises, and values on its routes."""

import random

import pytest

ADAPTIVE = ["--routing", "adaptive"]
NO_LATENCY = ["--ideal", "--set", "ici.hop_latency_us=0"]
LINK_S = 64 * 2**20 / 45e9  # 64 MiB over one link
PODS = {
    "--pod v5e-4x4 --wrap all": "link:1,2:+x",
    "--pod v5e-2x4": "link:0,1:+y",
    "--pod v4-2x2x4 --twist": "link:1,1,2:+z",
    "--pod v5e-4x4 --network dragonfly": "link:switch:router0:switch:router1",
    "--pod v5e-4x4 --network fat-tree": "switch:spine1",
    "--pod v5e-2x4 --network boardfly": "link:0:1",
}
MODEL = "layers=2,d_model=1024,d_ff=4096,heads=8,kv_heads=8,vocab=1024"


def one_message(podsim, pod, pair, *more):
    words = ["collective", "permute", "--bytes", "64MiB", "--pairs", pair, "--pod", pod]
    return podsim.time_s(*words, *NO_LATENCY, *more)


def test_one_message_takes_all_the_ways_out_of_its_chip(podsim):
    """Its four links lead to a neighbour by four paths that share nothing."""
    words = ["v5e-4x4", "0,0:0,1", "--wrap", "all"]
    assert one_message(podsim, *words) == pytest.approx(LINK_S)
    assert one_message(podsim, *words, *ADAPTIVE) == pytest.approx(LINK_S / 4, rel=0.01)


@pytest.mark.parametrize("speed", [1, 1 / 3, 1e-4])
def test_the_two_ways_round_a_ring_share_a_message_by_their_rates(podsim, speed):
    words = ["v5e-5x1", "0,0:1,0", "--wrap", "x", "--slow", f"link:0,0:+x={speed}"]
    assert one_message(podsim, *words) == pytest.approx(LINK_S / speed)
    assert one_message(podsim, *words, *ADAPTIVE) == pytest.approx(LINK_S / (1 + speed), rel=0.01)


def test_a_dragonfly_relays_through_its_other_groups(podsim):
    """Each of 5 groups sends 4 messages to the next. One has a cable to itself on a minimal route,
    and the group's 3 other cables carry 2 hops' worth for each message: 4 in 2.5 at the best."""
    pod = ["--pod", "v5e-5x4", "--network", "dragonfly:router=4:group=1:global=4:links=1"]
    words = ["collective", "permute", "--bytes", "64MiB", "--over", "x", *pod, *NO_LATENCY]
    assert podsim.time_s(*words) == pytest.approx(4 * LINK_S)
    assert 1 <= podsim.time_s(*words, *ADAPTIVE) / (4 / 2.5 * LINK_S) < 1.05


def check_order(podsim, words, part, speed):
    """Gives the adaptive times with the part healthy and slow."""
    faults = [], ["--slow", f"{part}={speed}"], ["--fail", part]
    healthy_s, slow_s, dead_s = times = [podsim.time_s(*words, *f, *ADAPTIVE) for f in faults]
    assert slow_s <= dead_s, words
    for fault, adaptive_s in zip(faults, times, strict=True):
        assert adaptive_s <= podsim.time_s(*words, *fault), (words, fault)
    return healthy_s, slow_s


@pytest.mark.parametrize("seed", range(12))
def test_a_slow_link_is_between_a_healthy_and_a_dead_one(podsim, seed):
    rng = random.Random(seed)
    pod, part = list(PODS.items())[seed % len(PODS)]
    op = rng.choice(["all-to-all", "all-reduce", "all-gather", "permute", "broadcast"])
    words = ["collective", op, "--bytes", rng.choice(["64KiB", "64MiB"]), *pod.split()]
    words += rng.choice([[], ["--algorithm", "direct"], ["--algorithm", "ring"]])
    healthy_s, slow_s = check_order(podsim, words, part, rng.choice([0.9, 0.5, 0.01]))
    assert healthy_s <= slow_s * (1 + 1e-5), words  # Each flow's time is rounded up.


@pytest.mark.slow
def test_so_is_one_under_a_whole_program(podsim):
    words = ["train", "--model", MODEL, "--batch", 8, "--mesh", "fsdp=2,tp=4", "--pod", "v5e-2x4"]
    healthy_s, slow_s = check_order(podsim, words, "link:0,1:+y", 0.05)
    assert healthy_s <= slow_s


def test_either_of_two_slow_links_is_no_worse_than_dead(podsim):
    words = ["collective", "all-to-all", "--bytes", "8MiB", "--pod", "v5e-4x4", *ADAPTIVE]
    first, second = "link:1,1:+x", "link:2,2:+y"
    both_s = podsim.time_s(*words, "--slow", f"{first}=0.01", "--slow", f"{second}=0.6")
    assert both_s <= podsim.time_s(*words, "--fail", first, "--slow", f"{second}=0.6")
    assert both_s <= podsim.time_s(*words, "--slow", f"{first}=0.01", "--fail", second)


@pytest.mark.parametrize("fault", [[], ["--slow", "link:0/0,0:+x=0.5"]])
def test_a_slow_cable_between_slices_is_avoided(podsim, tmp_path, fault):
    star = "from,to,gbytes_per_s,latency_us\n" + "".join(f"{i},switch:a,25,1\n" for i in range(3))
    (tmp_path / "star.csv").write_text(star)
    (tmp_path / "more.csv").write_text(star + "0,1,0.1,1\n")
    words = [
        "collective",
        "all-to-all",
        "--bytes",
        "192KiB",
        "--pod",
        "v5e-4",
        "--slices",
        3,
        *fault,
    ]
    star_s = podsim.time_s(*words, "--dcn-network", tmp_path / "star.csv", *ADAPTIVE)
    words += ["--dcn-network", tmp_path / "more.csv"]
    assert podsim.time_s(*words) > 10 * star_s
    assert podsim(*words, *ADAPTIVE)["time_s"] == pytest.approx(star_s, rel=0.01)


def test_a_link_that_cannot_be_avoided_keeps_its_traffic(podsim):
    words = ["v5e-3x1", "0,0:2,0", "--slow", "link:0,0:+x=0.1", *ADAPTIVE]
    assert one_message(podsim, *words) == pytest.approx(10 * LINK_S)


@pytest.mark.parametrize(("size", "routes"), [("2MiB", "spread"), ("1KiB", "detour")])
def test_values_travel_on_the_routes_that_were_timed(podsim, size, routes):
    """Each run with values checks its results, and the bytes on every link."""
    words = ["collective", "all-to-all", "--bytes", size, "--algorithm", "direct", *ADAPTIVE]
    words += ["--pod", "v5e-4x4", "--wrap", "all", "--slow", "link:1,2:+x=0.0001"]
    report = podsim(*words)
    assert report["collectives"][0]["routes"] == routes
    other = podsim(*words, "--threads", 1, ranks=2 if routes == "spread" else 0)
    assert (other["time_s"], other["checksum"]) == (report["time_s"], report["checksum"])
    plain_s = podsim.time_s(*words, "--engine", "messages")
    assert plain_s == pytest.approx(report["time_s"], rel=1e-4)


def test_collectives_on_different_routes_share_the_links(podsim):
    words = ["collective", "all-to-all", "permute", "--bytes", "1MiB", "--pod", "v5e-2x4"]
    report = podsim(*words, "--slow", "link:0,1:+y=0.2", *ADAPTIVE)
    assert all(one["time_s"] > one["alone_s"] for one in report["collectives"])


@pytest.mark.slow
def test_a_search_finds_the_time_that_its_plan_has(podsim):
    words = ["train", "--model", MODEL, "--batch", 4, "--pod", "v5e-4", "--remat", "full"]
    plans = podsim("search", *words, "--slow", "link:0,0:+x=0.01", *ADAPTIVE, "--budget", 4)[
        "plans"
    ]
    assert podsim(*plans[0]["args"])["time_s"] == plans[0]["time_s"]


def test_a_run_that_a_slow_link_dominates_points_to_the_flag(podsim):
    words = ["collective", "all-to-all", "--bytes", "8MiB", "--algorithm", "direct", "--time-only"]

    def warnings(*more):
        return " ".join(podsim(*words, "--slow", *more)["warnings"])

    assert "link:1,1:+x is busy for 100% of the time; try --routing adaptive" in warnings(
        "link:1,1:+x=0.01"
    )
    assert warnings("link:1,1:+x=0.01", *ADAPTIVE) == warnings("link:0,0:+x=0.99") == ""
    assert "--routing: unknown value 'ugal'" in podsim.fails(*words, "--routing", "ugal")
