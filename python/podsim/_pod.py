"""A pod, and what can be run on it."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from types import ModuleType
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike, NDArray

from podsim import _arrays, _studies, _words
from podsim._library import FLAGS, BadInput, takes
from podsim._report import Record, Report
from podsim._session import Command, Session, Source
from podsim._session_cache import sessions
from podsim._words import Options, flag_of, inherited_words, text

if TYPE_CHECKING:
    import os

    from jax.sharding import AbstractMesh, AxisType, Mesh

    from podsim._jax import Program

Items = tuple[tuple[str, Any], ...]
# Values of these types cannot change, and equal ones are spelt alike, as 1 and True are not.
_KEY_TYPES = (str, bool, type(None))
# The options that can change which devices a pod has.
_WIRING = ("pod", "shape", "slices", "network", "dcn_network", "set")


@functools.cache
def import_jax_parts() -> ModuleType:
    """Only when they are used, since JAX is optional and slow to import."""
    try:
        from podsim import _jax
    except ModuleNotFoundError as error:
        raise ImportError(f"this needs JAX ({error}); run: pip install jax") from error
    return _jax


def _with_own(options: Options, hint: str, **own: Any) -> dict[str, Any]:
    """A call's options, with those that the method must set itself."""
    for name, value in own.items():
        if options.get(name) is not None and options[name] is not value:
            raise BadInput(f"{name}={options[name]!r} does not apply here; {hint}")
    return {**options, **own}


def _inherited(pod_options: Options, command: Sequence[Any], options: Options) -> list[str]:
    """The words that a pod's options add to a call's.

    Those that the command does not take are left out, unless they describe the hardware, as all of
    topo's do.
    """
    words = tuple(map(text, command))

    def applies(flag: str) -> bool:
        return flag not in FLAGS or takes(words, flag) or takes(("topo",), flag)

    own = {name: value for name, value in pod_options.items() if applies(flag_of(name))}
    own.pop("progress", None)
    return inherited_words(own, options, is_sweep=words[0] == "sweep")


def _command_words(name: str, operand: str, pod_items: Items, items: Items) -> tuple[str, ...]:
    flags = {key: value for key, value in items if key != "progress"}
    return name, text(operand), *_inherited(dict(pod_items), [name], flags), *_words.words(flags)


_known_command_words = functools.lru_cache(maxsize=256)(_command_words)


class Pod:
    """A Cloud name ("v5e-16"), a shape ("v5p-4x4x8") or a .cfg file, with what is changed in it:

        Pod("v4-128", twist=True, fail=["link:1,2,0:+x"], set={"ici.link_gbytes_per_s": 90})

    Other options, such as `numerics`, go to each command that takes them. A call's options win
    over the pod's, but its `set`, `fail` and `slow` are added to the pod's.
    """

    def __init__(self, name: str | os.PathLike[str], **options: Any) -> None:
        self._options = {"pod": name, **options}
        self._facts = self.command("topo")["pod"]

    def __repr__(self) -> str:
        given = (repr(v) if k == "pod" else f"{k}={v!r}" for k, v in self._options.items())
        return f"Pod({', '.join(given)})"

    @property
    def chips(self) -> int:
        return int(self._facts["chips"])

    @property
    def devices(self) -> int:
        """As JAX counts them: two a chip on v2, v3, tpu7x and tpu8i."""
        return int(self._facts["devices"])

    def _inherited(self, command: Sequence[Any], options: Options) -> list[str]:
        return _inherited(self._options, command, options)

    def _watched(self, options: Options) -> dict[str, Any]:
        return {"progress": self._options.get("progress"), **options}

    def command(self, name: str, /, *operands: Any, **options: Any) -> Report:
        """Runs any command of the podsim program on this pod."""
        inherited = self._inherited([name, *operands], options)
        return _studies.command(name, *operands, *inherited, **self._watched(options))

    def train(self, **options: Any) -> Report:
        return self.command("train", **options)

    def prefill(self, **options: Any) -> Report:
        return self.command("prefill", **options)

    def decode(self, **options: Any) -> Report:
        return self.command("decode", **options)

    def jobs(self, *jobs: str | os.PathLike[str], **options: Any) -> Report:
        """Runs jobs side by side. Each comes from podsim.job, or is the path of a file of jobs."""
        return self.command("jobs", *jobs, **options)

    def search(self, name: str, /, *operands: Any, **options: Any) -> list[Record]:
        """As podsim.search."""
        inherited = self._inherited(["search", name, *operands], options)
        return _studies.search(name, *operands, *inherited, **self._watched(options))

    def sweep(self, name: str, /, *operands: Any, **options: Any) -> list[Record]:
        """As podsim.sweep. The pod's own options are not swept, even those that are lists."""
        inherited = self._inherited(["sweep", name, *operands], options)
        return _studies.sweep(name, *operands, *inherited, **self._watched(options))

    def matmul(
        self, einsum: str, /, *operands: ArrayLike, **options: Any
    ) -> tuple[NDArray[Any], Report]:
        """The value of a sharded einsum of whole arrays.

        It multiplies in bf16 unless `dtype` says otherwise. A bf16 result comes as float32.
        """
        inputs = {f"operand {n}": operand for n, operand in enumerate(operands, 1)}
        _, results, report = self._compute("matmul", einsum, None, inputs.items(), options)
        return results[0], report

    def mesh(self, *, axis_type: AxisType | None = None, **sizes: int) -> Mesh | AbstractMesh:
        """A JAX mesh of all the pod's devices, as in `mesh(data=-1, model=4)`.

        List the axes from least traffic to most; with none, they are the physical ones. They are
        Auto unless `axis_type` is given. Above 256 devices the mesh is abstract: it describes
        shapes, but holds no arrays.
        """
        topo = self.command("topo", **({"mesh": sizes} if sizes else {}))
        sizes = dict.fromkeys(sizes, 1) | {axis["name"]: axis["size"] for axis in topo["mesh"]}
        import_jax_parts()
        from podsim._jax_mesh import make_mesh

        wiring = {name: self._options[name] for name in _WIRING if name in self._options}
        return make_mesh(_words.words(wiring), sizes or {"x": 1}, axis_type)

    def time(
        self,
        function: Callable[..., Any],
        /,
        *args: Any,
        kwargs: Mapping[str, Any] | None = None,
        platform: str = "tpu",
        **options: Any,
    ) -> Report:
        """Times `function(*args, **kwargs)`. Each array may be a jax.ShapeDtypeStruct.

        `platform` is what JAX lowers the function for.
        """
        program: Program = import_jax_parts().Program(function, args, kwargs or {}, platform)
        options = _with_own(options, "Pod.run computes values", time_only=True, values=False)
        command = Command(self._words("run", program.file_name, options), program.source)
        watcher = self._watched(options)["progress"]
        return Session(command, watcher).run([], watcher)[1]

    def run(
        self,
        function: Callable[..., Any],
        /,
        *args: Any,
        kwargs: Mapping[str, Any] | None = None,
        platform: str = "tpu",
        **options: Any,
    ) -> tuple[Any, Report]:
        """What `function(*args, **kwargs)` returns on this pod, and the report of that run.

        The results are JAX arrays, sharded as they were on the pod, so they can go into the next
        call. Refs get their new contents, and donated arguments are not deleted. A later call with
        the same shapes, shardings and options does not compile again.
        """
        program: Program = import_jax_parts().Program(function, args, kwargs or {}, platform)
        session, results, report = self._compute(
            "run", program.file_name, program.source, program.inputs(), options
        )
        return program.outputs(results, session.result_types), report

    def _words(self, name: str, operand: str, options: Options) -> tuple[str, ...]:
        own, given = tuple(self._options.items()), tuple(options.items())
        is_key = all(type(value) in _KEY_TYPES for _, value in own + given)
        return (_known_command_words if is_key else _command_words)(name, operand, own, given)

    def _compute(
        self,
        name: str,
        operand: str,
        source: Source | None,
        inputs: Iterable[tuple[str, ArrayLike]],
        options: Options,
    ) -> tuple[Session, list[NDArray[Any]], Report]:
        options = _with_own(options, "Pod.time gives the time alone", time_only=False, values=True)
        options = _with_own(options, "Pod.time gives a dump", dump=None)
        options = _with_own(options, "pass the arrays", in_=None)
        named = [(label, _arrays.for_c(label, array)) for label, array in inputs]
        signature = tuple((label, array.dtype, array.shape) for label, array in named)
        watcher = self._watched(options)["progress"]
        session = sessions.get(
            Command(self._words(name, operand, options), source, signature), watcher
        )
        return session, *session.run([array for _, array in named], watcher)
