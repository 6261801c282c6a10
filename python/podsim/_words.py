"""From keyword options to the words of a command line. The library checks them all."""

import os
from collections.abc import Mapping
from typing import Any

from podsim._library import FLAGS, BadInput, Flag

Options = Mapping[str, Any]
UNKNOWN = Flag(is_switch=False, repeats=False)
LISTS = (list, tuple, range)


def _plain(value: Any) -> Any:
    """Python's own counterpart of a NumPy array or number."""
    return value.tolist() if hasattr(value, "tolist") and not isinstance(value, type) else value


def _flag(name: str) -> str:
    return "--" + name.rstrip("_").replace("_", "-")  # `in` is spelt `in_`


def _items(value: Any) -> list[str]:
    if isinstance(value, Mapping):
        return [f"{key}={text(item)}" for key, item in value.items()]
    return [text(item) for item in value] if isinstance(value, LISTS) else [text(value)]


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
    if flag == "--set" and isinstance(value, Mapping):  # a pod file's spelling of truth
        value = {key: str(v).lower() if isinstance(v, bool) else v for key, v in value.items()}
    return [f"{flag}={item}" for item in (_items(value) if form.repeats else [text(value)])]


def words(options: Options) -> list[str]:
    return [
        word
        for name, value in options.items()
        for word in _option_words(_flag(name), _plain(value))
    ]


def _varied_words(flag: str, values: list[Any]) -> list[str]:
    if FLAGS.get(flag, UNKNOWN).repeats or any(v is None or isinstance(v, bool) for v in values):
        return [f"--vary={flag}={';'.join(map(text, values))}"]
    return [f"{flag}={text(value)}" for value in values]


def sweep_words(options: Options) -> list[str]:
    """A list, a range or an array is swept. A tuple stays one value."""
    found = []
    for name, given in options.items():
        value = _plain(given)
        if not isinstance(value, list | range):
            found += _option_words(_flag(name), value)
        elif value:
            found += _varied_words(_flag(name), [_plain(item) for item in value])
        else:
            raise BadInput(f"{_flag(name)}: the list to sweep is empty")
    return found
