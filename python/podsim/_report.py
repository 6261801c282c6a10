"""A run's JSON report, and the flat records that make a table of many."""

import copy
import html
import textwrap
from collections.abc import Iterator, Mapping
from typing import Any

Record = dict[str, Any]


def mesh_text(axes: list[Record]) -> str:
    return ",".join(f"{axis['name']}={axis['size']}" for axis in axes)


def flatten(keys: Mapping[str, Any], prefix: str = "") -> Record:
    """Nested keys are joined by dots. Of the lists, only those of words and numbers stay."""
    record: Record = {}
    for key, value in keys.items():
        if isinstance(value, dict):
            record |= flatten(value, f"{prefix}{key}.")
        elif key == "mesh" and isinstance(value, list):
            record[prefix + key] = mesh_text(value)
        elif not isinstance(value, list) or (value and not isinstance(value[0], dict)):
            record[prefix + key] = value
    return record


def _scaled(number: float, step: int, units: list[str]) -> str:
    while number >= step and len(units) > 1:
        number, units = number / step, units[1:]
    return f"{number:.4g} {units[0]}"


def show_seconds(seconds: float) -> str:
    return _scaled(seconds * 1e9, 1000, ["ns", "us", "ms", "s"])


def show_bytes(count: float) -> str:
    return _scaled(count, 1024, ["B", "KiB", "MiB", "GiB", "TiB"])


def show_collective(collective: Record) -> str:
    line = f"{collective['op']} of {show_bytes(collective['bytes'])}"
    for word, key in ("over", "over"), ("at", "location"):
        line += f" {word} {collective[key]}" if collective.get(key) else ""
    return f"{line}, {collective['count']} x {show_seconds(collective['time_s'])}"


class Report(Mapping[str, Any]):
    """What `podsim --json` prints. Every key reads as `report["key"]`, and the main ones below."""

    def __init__(self, keys: Mapping[str, Any]) -> None:
        self._keys = dict(keys)
        self._copies: dict[str, Any] = {}

    def __getitem__(self, key: str) -> Any:
        # The reports of one program share their lists, so a caller gets a copy to change.
        if key not in self._copies:
            self._copies[key] = copy.deepcopy(self._keys[key])
        return self._copies[key]

    def __contains__(self, key: object) -> bool:
        return key in self._keys

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys)

    def __len__(self) -> int:
        return len(self._keys)

    def _attribute(self, key: str) -> Any:
        if key not in self:
            raise AttributeError(f"this report of {self.get('command')} has no {key}")
        return self[key]

    @property
    def time_s(self) -> float:
        """Simulated device time of one run or step."""
        return float(self._attribute("time_s"))

    @property
    def mfu(self) -> float:
        """Useful FLOPs, as a share of the pod's bf16 peak."""
        return float(self._attribute("mfu"))

    @property
    def hbm_peak_bytes(self) -> int:
        """On the fullest device."""
        return int(self._attribute("hbm_peak_bytes"))

    @property
    def fits(self) -> bool:
        return bool(self._attribute("fits"))

    @property
    def collectives(self) -> list[Record]:
        """Each has `op`, `bytes`, `group_size`, `count`, `time_s`, `location` and `reason`."""
        return list(self._attribute("collectives"))

    def to_dict(self) -> dict[str, Any]:
        """A copy made of plain dicts and lists, as json.dumps takes."""
        return copy.deepcopy(self._keys | self._copies)

    def record(self) -> Record:
        """One row of a table."""
        return flatten(self)

    def costliest_collectives(self, most: int = 5) -> list[Record]:
        return sorted(self.collectives, key=lambda c: -c["count"] * c["time_s"])[:most]

    def _repr_html_(self) -> str:
        """For notebooks: the summary, and the whole record behind a click."""
        rows = "".join(
            f"<tr><th>{html.escape(key)}</th><td>{html.escape(str(value))}</td></tr>"
            for key, value in self.record().items()
        )
        return (
            f"<pre>{html.escape(repr(self))}</pre>"
            f"<details><summary>All figures</summary><table>{rows}</table></details>"
        )

    def __repr__(self) -> str:
        if "time_s" not in self or "collectives" not in self:
            return f"<podsim report of {self['command']}: {', '.join(self)}>"
        lines = [
            f"time {show_seconds(self.time_s)}, bound by {self['bound']}; MFU {self.mfu:.1%}",
            f"HBM {show_bytes(self.hbm_peak_bytes)} of {show_bytes(self['hbm_capacity_bytes'])}"
            + ("" if self.fits else ": it does not fit")
            + (", but the margin is within the error" if self.get("fit_is_close") else ""),
            *map(show_collective, self.costliest_collectives()),
            *(f"Note: {note}" for note in self["notes"]),
            *(f"Warning: {warning}" for warning in self["warnings"]),
        ]
        body = textwrap.indent("\n".join(lines), "  ")
        return f"podsim {self['command']} on {self['pod']['name']}\n{body}"
