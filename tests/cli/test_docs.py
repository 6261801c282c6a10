"""The commands in the manual run."""

import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
TEXT = "".join((ROOT / name).read_text() for name in ["README.md", "docs/commands.md"])
COMMANDS = re.findall(
    r"^(?:build/)?podsim ((?:topo|matmul|collective|run|sweep|compare) .*)",
    TEXT.replace("\\\n", ""),
    re.MULTILINE,
)


def test_there_are_commands():
    assert len(COMMANDS) > 10


@pytest.mark.parametrize("command", COMMANDS)
def test_command_runs(podsim, command):
    done = podsim.run(*shlex.split(command), cwd=ROOT)
    assert (done.returncode, done.stderr) == (0, "")
