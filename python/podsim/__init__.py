"""The values a TPU pod would compute, and the time it would take.

    pod = podsim.Pod("v5p-128")
    report = pod.train(model="llama-3-8b", seq=8192, batch=64)

Keyword options are the flags of `podsim COMMAND --help`, with underscores for dashes.
"""

from podsim._library import BadInput, CannotRun, CheckFailed, Error, Progress, version
from podsim._pod import Pod
from podsim._report import Record, Report
from podsim._studies import command, job, search, sweep

__all__ = [
    "BadInput",
    "CannotRun",
    "CheckFailed",
    "Error",
    "Pod",
    "Progress",
    "Record",
    "Report",
    "command",
    "job",
    "search",
    "sweep",
]
__version__ = version()

for _public in BadInput, CannotRun, CheckFailed, Error, Pod, Progress, Report:
    _public.__module__ = __name__  # as tracebacks and help() should show it
