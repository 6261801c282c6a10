"""What a person at a terminal gets: progress, completion and the man page."""

import fcntl
import os
import pty
import re
import select
import shutil
import struct
import subprocess
import termios
import time
from pathlib import Path

import pytest

COMPLETION = Path(__file__).resolve().parents[2] / "packaging/completion"
LAYER = Path(__file__).with_name("programs") / "layer.mlir"
LONG_SWEEP = "sweep collective all-to-all --pod v5p-1024 --engine messages --threads 1 --bytes"
LONG_SWEEP = [*LONG_SWEEP.split(), ",".join(str(2**20 + n) for n in range(5000))]


class Terminal:
    def __init__(self, words, columns=80, **environment):
        self.ours, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
        self.process = subprocess.Popen(
            ["setsid", "--ctty", *words],
            stdin=theirs,
            stdout=theirs,
            stderr=theirs,
            env=os.environ | {"TERM": "xterm", "NO_COLOR": ""} | environment,
        )
        os.close(theirs)
        self.shown = ""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        os.close(self.ours)
        self.process.wait()

    def wait_for(self, pattern):
        deadline_s = time.monotonic() + 60
        while not re.search(pattern, self.shown):
            left_s = deadline_s - time.monotonic()
            assert left_s > 0 and select.select([self.ours], [], [], left_s)[0], self.shown
            self.shown += os.read(self.ours, 4096).decode(errors="replace")
        return self.shown

    def type(self, keys):
        os.write(self.ours, keys.encode())


@pytest.mark.parametrize(("refusal", "has_colour"), [("", True), ("1", False)])
def test_progress_and_its_colour(podsim, refusal, has_colour):
    with Terminal([podsim.program, *LONG_SWEEP], NO_COLOR=refusal) as terminal:
        shown = terminal.wait_for(r"sweeping +\d+% +\d+ s +\[.*\]")
    assert bool(re.search(r"\x1b\[\d*m", shown)) == has_colour


def test_progress_fits_a_narrow_terminal(podsim):
    with Terminal([podsim.program, *LONG_SWEEP], columns=12) as terminal:
        lines = re.findall(r"\r(.*?)\x1b\[K", terminal.wait_for(r"sweeping.*\x1b\[K"))
    assert max(map(len, lines)) <= 11


@pytest.mark.slow
def test_progress_under_mpirun(podsim):
    with Terminal([*podsim.mpirun, "-n", "2", podsim.program, *LONG_SWEEP]) as terminal:
        assert terminal.wait_for(r"sweeping +\d+%")


@pytest.mark.parametrize("to_a_terminal", [True, False])
def test_progress_leaves_nothing_behind(podsim, to_a_terminal):
    """The run lasts for as long as its program is held back."""
    feed = f"(sleep 1; echo slept >/dev/tty; read -r _; cat '{LAYER}')"
    run = f"'{podsim.program}' run /dev/stdin --pod v5e-4 --time-only"
    pipe = "" if to_a_terminal else "2>&1 | cat"
    with Terminal(["sh", "-c", f"{feed} | {run} {pipe}; echo ended"]) as terminal:
        terminal.wait_for(r"(?s)(?=.*slept)(?=.* s\x1b\[K)" if to_a_terminal else "slept")
        terminal.type("\n")
        bar, _, report = terminal.wait_for("ended").rpartition("\r\x1b[K")
    assert bool(bar) == to_a_terminal
    assert "reduce-scatter" in report
    assert "\x1b" not in report


def offers(podsim, line):
    lines = podsim.text("--complete", *line.split(" ")).splitlines()
    return [offer.split("\t")[0] for offer in lines]


@pytest.mark.parametrize(
    ("line", "wanted"),
    [
        ("s", ["search", "sweep"]),
        ("sweep s", ["search"]),
        ("sweep topo --va", ["--vary"]),
        ("topo --va", []),
        ("collective all-g", ["all-gather"]),
        ("run ", []),
        ("run x --nonsense --overlap ", ["on", "off"]),
        ("run x --numerics=i", ["--numerics=ieee"]),
        ("run x --dump cu", ["cuda", "cuda-headers"]),
        ("run x --kernel sc", ["scalar"]),
        ("topo --pod v5e-1", ["v5e-1", "v5e-16", "v5e-128"]),
        ("topo --set chip.hbm_gi", ["chip.hbm_gib="]),
        ("train --model mixtral-8x7", ["mixtral-8x7b"]),
        ("nonsense ", []),
    ],
)
def test_completions(podsim, line, wanted):
    assert offers(podsim, line) == wanted


def test_every_pod_that_is_offered_exists(podsim):
    names = offers(podsim, "topo --pod ")
    assert {"v5p-8192", "v6e-256", "tpu7x-128"} <= set(names)
    podsim("sweep", "collective", "permute", "--bytes", 8, "--pod", ",".join(names))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("shell", "setup"),
    [
        ("bash --norc", f"source '{COMPLETION}/podsim.bash'"),
        ("zsh -f", f"fpath+=('{COMPLETION}'); autoload compinit; compinit -u -D"),
        ("fish --no-config", f"source '{COMPLETION}/podsim.fish'"),
    ],
)
def test_tab_in_a_shell(podsim, tmp_path, shell, setup):
    shutil.copy(LAYER, tmp_path)
    path = f"{Path(podsim.program).parent}:{os.environ['PATH']}"
    with Terminal(shell.split(), PATH=path, HOME=str(tmp_path)) as terminal:
        terminal.type(f"{setup}; cd; echo re''ady\n")
        terminal.wait_for("ready")
        terminal.type("podsim ru\tlay\t--pod=v5e-25\t--mesh x=-1 --set chip.hbm_gi\t3 --time-o\t\n")
        assert "v5e-256" in terminal.wait_for(r"of 2\.95 GiB|podsim: ").rpartition("Pod ")[2]
        assert "podsim: " not in terminal.shown
        terminal.type("exit\n")


def test_the_man_page_has_all_that_help_has(podsim):
    page = podsim.text("--man")
    rendered = subprocess.run(
        ["mandoc", "-Tascii", "-Wall,error"], input=page, text=True, capture_output=True, check=True
    )
    text = " ".join(re.sub(".\b", "", rendered.stdout).split())
    for command in offers(podsim, ""):
        options, examples = podsim.text(command, "--help").split("Examples:")
        for line in [*re.findall(r"^  --.*", options, re.MULTILINE), examples]:
            assert " ".join(line.split()) in text
