"""From keyword options to the words of a command line. The library checks them all."""

import itertools
import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

from podsim._library import FLAGS, BadInput, Flag

Options = Mapping[str, Any]
UNKNOWN = Flag(is_switch=False, repeats=False)
LISTS = (list, tuple, range)
SWEPT_BY_KEY = ("--set", "--dims")  # the library itself reads lists in these


def _plain(value: Any) -> Any:
    """Python's own counterpart of a NumPy array or number."""
    return value.tolist() if hasattr(value, "tolist") and not isinstance(value, type) else value


def flag_of(name: str) -> str:
    return "--" + name.rstrip("_").replace("_", "-")  # `in` is spelt `in_`


def _is_swept(value: Any) -> bool:
    return isinstance(_plain(value), list | range)


def _field_text(value: Any) -> str:
    """Pod files and models spell truth otherwise than flags do."""
    value = _plain(value)
    if isinstance(value, LISTS):
        return ",".join(map(_field_text, value))
    return str(value).lower() if isinstance(value, bool) else text(value)


def _items(value: Any) -> list[str]:
    if isinstance(value, Mapping):
        return [f"{key}={_field_text(item)}" for key, item in value.items()]
    return [text(item) for item in value] if isinstance(value, LISTS) else [text(value)]


def _swept_keys(value: Any) -> list[str]:
    return [key for key in value if _is_swept(value[key])] if isinstance(value, Mapping) else []


def text(value: Any) -> str:
    value = _plain(value)
    if isinstance(value, bool) or value is None:
        return "on" if value else "off"
    if isinstance(value, (Mapping, *LISTS)):
        return ",".join(_items(value))
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, type):  # such as jnp.bfloat16
        return value.__name__
    return os.fsdecode(value) if isinstance(value, os.PathLike) else str(value)


def _option_words(flag: str, value: Any) -> list[str]:
    form = FLAGS.get(flag, UNKNOWN)
    if value is None and flag in FLAGS:
        return []
    if form.is_switch:
        if value not in (True, False):
            raise BadInput(f"{flag} is True or False, not {value!r}")
        return [flag] if value else []
    return [f"{flag}={item}" for item in (_items(value) if form.repeats else [text(value)])]


def words(options: Options) -> list[str]:
    found = []
    for name, value in options.items():
        if keys := _swept_keys(value):
            raise BadInput(f"{flag_of(name)}: {keys[0]} has a list, which only a sweep takes")
        found += _option_words(flag_of(name), _plain(value))
    return found


def inherited_words(own: Options, call: Options, *, is_sweep: bool = False) -> list[str]:
    """What a pod's options add to a call's. Flags that repeat merge, key by key; None clears."""
    given = {flag_of(name): _plain(value) for name, value in call.items()}
    found = []
    for name, value in own.items():
        flag, own_words = flag_of(name), words({name: value})
        if flag not in given:
            found += own_words
        elif FLAGS.get(flag, UNKNOWN).repeats and flag != "--in" and given[flag] is not None:
            keys = {item.split("=")[0] for item in _items(given[flag])}
            kept = [word for word in own_words if word.split("=")[1] not in keys]
            if is_sweep and _is_swept(given[flag]):  # each run adds its own item, last
                if flag == "--slow" and kept != own_words:  # the speeds would multiply
                    raise BadInput(
                        "--slow: to sweep a part that the pod slows, write {part: [...]}"
                    )
                kept = own_words
            found += kept
    return found


def _listed(what: str, values: Any) -> list[Any]:
    if not len(values):
        raise BadInput(f"{what}: the list to sweep is empty")
    return [_plain(value) for value in values]


def _varied_words(flag: str, values: list[Any]) -> list[str]:
    repeats = FLAGS.get(flag, UNKNOWN).repeats
    for value in values:
        if _swept_keys(value) or (repeats and len(_items(value)) > 1):
            raise BadInput(f"{flag}: each item of a list to sweep is one setting, not {value!r}")
    if repeats or any(v is None or isinstance(v, bool) for v in values):
        return [f"--vary={flag}={';'.join(map(text, values))}"]
    return [f"{flag}={text(value)}" for value in values]


def _keyed_words(flag: str, fields: Options) -> list[str]:
    """Of a mapping that holds lists."""
    lists = {key: _listed(f"{flag} {key}", fields[key]) for key in _swept_keys(fields)}
    if flag in SWEPT_BY_KEY:
        return _option_words(flag, fields)
    if not FLAGS.get(flag, UNKNOWN).repeats:
        choices = (dict(zip(lists, row, strict=True)) for row in itertools.product(*lists.values()))
        return _varied_words(flag, [{**fields, **choice} for choice in choices])
    found = _option_words(flag, {key: fields[key] for key in fields if key not in lists})
    for key, values in lists.items():
        found += _varied_words(flag, [{key: value} for value in values])
    return found


def sweep_words(options: Options) -> list[str]:
    """A list, a range or an array is swept, in a mapping too. A tuple stays one value."""
    found = []
    for name, value in options.items():
        flag = flag_of(name)
        if _is_swept(value):
            found += _varied_words(flag, _listed(flag, value))
        elif _swept_keys(value):
            found += _keyed_words(flag, value)
        else:
            found += _option_words(flag, _plain(value))
    return found


def swept_settings(options: Options, args: Sequence[str]) -> dict[str, str]:
    """What a sweep's report leaves out for the run `args`: lists of one, and lists in mappings."""
    settings = {}
    for name, value in options.items():
        flag = flag_of(name)
        if _is_swept(value) and len(value) == 1:
            settings[flag[2:]] = text(value[0])
        fields = ",".join(after for word, after in itertools.pairwise(args) if word == flag)
        for key in _swept_keys(value):
            if found := re.search(f"(?:^|,){re.escape(key)}=([^,]*)", fields):
                settings[key if flag in SWEPT_BY_KEY else f"{flag[2:]}.{key}"] = found[1]
    return settings
