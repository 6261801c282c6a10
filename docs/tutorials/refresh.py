"""Runs a tutorial, and puts the table that each sh block prints into the text block under it.

    refresh.py docs/tutorials/networks.md

It uses the podsim of $PODSIM_BUILD, or else of build/. Read the page again afterwards, since its
conclusions must still follow from the tables.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

BUILD = Path(__file__).resolve().parents[2] / os.environ.get("PODSIM_BUILD", "build")
PAIR = re.compile(r"^(```sh\n([^`]*)```\n\n```text\n)[^`]*", re.MULTILINE)


def table_of(commands: str, folder: str) -> str:
    """The report's first paragraph, without its title."""
    environment = os.environ | {"PATH": f"{BUILD}:{os.environ['PATH']}"}
    words = ["bash", "-e", "-c", commands]
    printed = subprocess.check_output(words, cwd=folder, env=environment, text=True)
    return "".join(f"{line[2:]}\n" for line in printed.split("\n\n")[0].splitlines()[1:])


if __name__ == "__main__":
    page = Path(sys.argv[1])
    with tempfile.TemporaryDirectory() as scratch:
        text = PAIR.sub(lambda pair: pair[1] + table_of(pair[2], scratch), page.read_text())
    page.write_text(text)
