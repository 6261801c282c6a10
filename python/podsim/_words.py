"""From keyword options to the words of a command line. The library checks them all."""

import os
from collections.abc import Mapping
from typing import Any

from podsim._library import FLAGS, BadInput

Options = Mapping[str, Any]
LISTS = (list, tuple, range)


def plain(value: Any) -> Any:
    """Python's own counterpart of a NumPy array or number."""
    return value.tolist() if hasattr(value, "tolist") and not isinstance(value, type) else value


def flag_of(name: str) -> str:
    return "--" + name.rstrip("_").replace("_", "-")  # `in` is spelt `in_`


def repeats(flag: str) -> bool:
    return flag in FLAGS and FLAGS[flag].repeats


def is_swept(value: Any) -> bool:
    return isinstance(plain(value), list | range)


def _field_text(value: Any) -> str:
    """Pod files and models spell truth otherwise than flags do."""
    value = plain(value)
    if isinstance(value, LISTS):
        return ",".join(map(_field_text, value))
    return str(value).lower() if isinstance(value, bool) else text(value)


def item_texts(value: Any) -> list[str]:
    """One for each item of a list or a mapping, or else just one."""
    if isinstance(value, Mapping):
        return [f"{key}={_field_text(item)}" for key, item in value.items()]
    return [text(item) for item in value] if isinstance(value, LISTS) else [text(value)]


def swept_keys(value: Any) -> list[str]:
    return [key for key in value if is_swept(value[key])] if isinstance(value, Mapping) else []


def text(value: Any) -> str:
    """A value as a command line spells it."""
    value = plain(value)
    if isinstance(value, bool) or value is None:
        return "on" if value else "off"
    if isinstance(value, (Mapping, *LISTS)):
        return ",".join(item_texts(value))
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, type):  # such as jnp.bfloat16
        return value.__name__
    return os.fsdecode(value) if isinstance(value, os.PathLike) else str(value)


def option_words(flag: str, value: Any) -> list[str]:
    if flag not in FLAGS:  # the library will say which one was meant
        return [f"{flag}={text(value)}"]
    if value is None:
        return []
    if FLAGS[flag].is_switch:
        if value not in (True, False):
            raise BadInput(f"{flag} is True or False, not {value!r}")
        return [flag] if value else []
    return [f"{flag}={item}" for item in (item_texts(value) if repeats(flag) else [text(value)])]


def words(options: Options) -> list[str]:
    found = []
    for name, value in options.items():
        if keys := swept_keys(value):
            raise BadInput(f"{flag_of(name)}: {keys[0]} has a list, which only a sweep takes")
        found += option_words(flag_of(name), plain(value))
    return found


def _merged_words(flag: str, own_words: list[str], given: Any, *, is_sweep: bool) -> list[str]:
    """Of the pod's words for a flag that repeats, those that stay beside the call's value."""
    given_keys = {item.split("=")[0] for item in item_texts(given)}
    kept = [word for word in own_words if word.split("=")[1] not in given_keys]
    if not (is_sweep and is_swept(given)):
        return kept
    # Each run adds its own item last, where it overrides the pod's. But two speeds would multiply.
    if flag == "--slow" and kept != own_words:
        raise BadInput("--slow: to sweep a part that the pod slows, write {part: [...]}")
    return own_words


def inherited_words(own: Options, call: Options, *, is_sweep: bool) -> list[str]:
    """What a pod's options add to a call's. Flags that repeat merge, key by key; None clears."""
    given = {flag_of(name): plain(value) for name, value in call.items()}
    found = []
    for name, value in own.items():
        flag, own_words = flag_of(name), words({name: value})
        if flag not in given:
            found += own_words
        elif repeats(flag) and flag != "--in" and given[flag] is not None:
            found += _merged_words(flag, own_words, given[flag], is_sweep=is_sweep)
    return found
