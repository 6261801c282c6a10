"""Each page of the manual runs from top to bottom, in a folder of its own."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from pages import blocks_of

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
# Keeps the manual's mpirun on this machine. It moves itself to the end of the PATH first.
MPIRUN = """#!/bin/sh
if [ "$1" = --oversubscribe ]; then shift; fi # MPICH lacks it, and mpirun-local adds it
PATH="${{PATH#*:}}:${{PATH%%:*}}" exec {launcher} "$@"
"""


def case(page):
    """The page of commands touches each of them, so it alone also runs under sanitizers."""
    marks = [] if page.name == "commands.md" else [pytest.mark.slow]
    return pytest.param(page, id=str(page.relative_to(ROOT)), marks=marks)


def lay_out_checkout(folder, podsim):
    """What a reader has after scripts/demo, with podsim on the PATH."""
    for name in "examples", "topologies", "scripts", "tests", "docs":
        (folder / name).symlink_to(ROOT / name)
    (folder / "build/demo").mkdir(parents=True)
    (folder / "build/podsim").symlink_to(podsim.program)
    for name in "ab":
        np.save(folder / f"build/demo/{name}.npy", np.random.default_rng(0).normal(size=(256, 256)))


def make_tools(folder, podsim):
    folder.mkdir()
    (folder / "podsim").symlink_to(podsim.program)
    (folder / "mpirun").write_text(MPIRUN.format(launcher=shlex.join(podsim.mpirun)))
    (folder / "mpirun").chmod(0o755)


def test_there_are_commands():
    assert sum(b.text.count("podsim ") for page in PAGES for b in blocks_of(page)) > 20


@pytest.mark.parametrize("page", [case(page) for page in PAGES if blocks_of(page)])
def test_page_runs(podsim, tmp_path, page):
    work, tools = tmp_path / "work", tmp_path / "tools"
    work.mkdir()
    lay_out_checkout(work, podsim)
    make_tools(tools, podsim)
    environment = {
        "PATH": f"{tools}:{Path(sys.executable).parent}:{os.environ['PATH']}",
        "PYTHONPATH": str(ROOT / "python"),
        "PODSIM_LIBRARY": str(Path(podsim.program).with_name("libpodsim.so")),
    }
    done = subprocess.run(
        [sys.executable, Path(__file__).with_name("pages.py"), page],
        cwd=work,
        env=os.environ | environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=400,
        check=False,
    )
    assert done.returncode == 0, done.stderr
