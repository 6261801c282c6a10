"""From options that hold lists to the words of a sweep, and from each run back to its settings."""

import itertools
import re
from collections.abc import Sequence
from typing import Any

from podsim._library import BadInput
from podsim._words import (
    Options,
    flag_of,
    is_swept,
    item_texts,
    option_words,
    plain,
    repeats,
    swept_keys,
    text,
)

SWEPT_BY_KEY = ("--set", "--dims")  # the library itself reads lists in these


def _listed(what: str, values: Any) -> list[Any]:
    if not len(values):
        raise BadInput(f"{what}: the list to sweep is empty")
    return [plain(value) for value in values]


def _varied_words(flag: str, values: list[Any]) -> list[str]:
    for value in values:
        if swept_keys(value) or (repeats(flag) and len(item_texts(value)) > 1):
            raise BadInput(f"{flag}: each item of a list to sweep is one setting, not {value!r}")
    if repeats(flag) or any(v is None or isinstance(v, bool) for v in values):
        return [f"--vary={flag}={';'.join(map(text, values))}"]
    return [f"{flag}={text(value)}" for value in values]


def _keyed_words(flag: str, fields: Options) -> list[str]:
    """Of a mapping that holds lists."""
    lists = {key: _listed(f"{flag} {key}", fields[key]) for key in swept_keys(fields)}
    if flag in SWEPT_BY_KEY:
        return option_words(flag, fields)
    if not repeats(flag):
        choices = (dict(zip(lists, row, strict=True)) for row in itertools.product(*lists.values()))
        return _varied_words(flag, [{**fields, **choice} for choice in choices])
    found = option_words(flag, {key: fields[key] for key in fields if key not in lists})
    for key, values in lists.items():
        found += _varied_words(flag, [{key: value} for value in values])
    return found


def sweep_words(options: Options) -> list[str]:
    """A list, a range or an array is swept, in a mapping too. A tuple stays one value."""
    found = []
    for name, value in options.items():
        flag = flag_of(name)
        if is_swept(value):
            found += _varied_words(flag, _listed(flag, value))
        elif swept_keys(value):
            found += _keyed_words(flag, value)
        else:
            found += option_words(flag, plain(value))
    return found


def swept_settings(options: Options, args: Sequence[str]) -> dict[str, str]:
    """What a sweep's report leaves out for the run `args`: lists of one, and lists in mappings."""
    settings = {}
    for name, value in options.items():
        flag = flag_of(name)
        if is_swept(value) and len(value) == 1:
            settings[flag[2:]] = text(value[0])
        fields = ",".join(after for word, after in itertools.pairwise(args) if word == flag)
        for key in swept_keys(value):
            if found := re.search(f"(?:^|,){re.escape(key)}=([^,]*)", fields):
                settings[key if flag in SWEPT_BY_KEY else f"{flag[2:]}.{key}"] = found[1]
    return settings
