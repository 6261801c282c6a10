"""Commands that are not tied to one Pod."""

import re
import shlex
from typing import Any

from podsim import _library
from podsim._library import Error, Watcher
from podsim._report import Record, Report, flatten
from podsim._sweep_words import sweep_words, swept_settings
from podsim._words import Options, text, words


def command(
    name: str, /, *operands: Any, progress: Watcher | None = None, **options: Any
) -> Report:
    """Runs any command of the podsim program.

    `progress` is called ten times a second, on this thread. Ctrl-C cancels the run, and so does an
    exception from `progress`.
    """
    return _library.run([name, *map(text, operands), *words(options)], progress)


def job(name: str, /, *operands: Any, **options: Any) -> str:
    """A command as a job for Pod.jobs. It needs `chips`, and may have `name` and `delay`.

    `chips` is text as on the command line, or any list or range of the chips' numbers.
    """
    return shlex.join([name, *map(text, operands), *words(options)])


def search(
    name: str, /, *operands: Any, progress: Watcher | None = None, **options: Any
) -> list[Record]:
    """The plans for a command, best first. Each one's `args` run it again: `command(*args)`."""
    report = command("search", name, *operands, progress=progress, **options)
    return [flatten(plan) for plan in report["plans"]]


def _number_or_text(value: str) -> int | float | str:
    if re.fullmatch(r"-?\d+", value):
        return int(value)
    return float(value) if re.fullmatch(r"-?\d*\.?\d+(e[-+]?\d+)?", value) else value


def _point_record(point: Record, options: Options) -> Record:
    texts = swept_settings(options, point["args"]) | point["settings"]
    settings = {name: _number_or_text(value) for name, value in texts.items()}
    outcome = {"status": point["status"], "error": point.get("error"), "args": point["args"]}
    # The settings are the first columns, and win over the report's keys of the same name.
    return settings | flatten(point.get("result", {})) | settings | outcome


def sweep(
    name: str, /, *operands: Any, progress: Watcher | None = None, **options: Any
) -> list[Record]:
    """Runs a command for every combination of the options that are lists, ranges or arrays.

    A run that fails has its `error` in its record. It raises only if they all do.
    """
    try:
        report = _library.run(
            ["sweep", name, *map(text, operands), *sweep_words(options)], progress
        )
    except Error as error:
        if error.report is None:
            raise
        report = error.report
    return [_point_record(point, options) for point in report["points"]]
