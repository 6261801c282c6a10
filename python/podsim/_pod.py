"""A pod, and what can be run on it."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from podsim import _studies
from podsim._report import Record, Report

if TYPE_CHECKING:
    import os

    from jax.sharding import AbstractMesh, AxisType, Mesh

    from podsim._jax import Program


def _jax() -> ModuleType:
    try:
        from podsim import _jax
    except ModuleNotFoundError as error:
        raise ImportError(f"this needs JAX ({error}); run: pip install jax") from error
    return _jax


def _save(folder: Path, arrays: Iterable[ArrayLike]) -> list[Path]:
    paths = []
    for index, given in enumerate(arrays):
        array = np.asarray(given)
        is_numpys_own = array.dtype.isbuiltin != 2  # .npy has no name for bf16 and fp8
        paths.append(folder / f"in{index}.npy")
        np.save(paths[-1], array if is_numpys_own else array.astype("float32"), allow_pickle=False)
    return paths


class Pod:
    """A Cloud name ("v5e-16"), a shape ("v5p-4x4x8") or a .cfg file, with what is changed in it:

        Pod("v4-128", twist=True, fail=["link:1,2,0:+x"], set={"ici.link_gbytes_per_s": 90})

    Each method takes its command's options too, and these win over the pod's.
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
        """As JAX counts them: two a chip on v2, v3 and tpu7x."""
        return int(self._facts["devices"])

    def command(self, name: str, /, *operands: Any, **options: Any) -> Report:
        """Runs any command of the podsim program on this pod."""
        return _studies.command(name, *operands, **(self._options | options))

    def train(self, **options: Any) -> Report:
        return self.command("train", **options)

    def prefill(self, **options: Any) -> Report:
        return self.command("prefill", **options)

    def decode(self, **options: Any) -> Report:
        return self.command("decode", **options)

    def search(self, name: str, /, *operands: Any, **options: Any) -> list[Record]:
        """As podsim.search."""
        return _studies.search(name, *operands, **(self._options | options))

    def sweep(self, name: str, /, *operands: Any, **options: Any) -> list[Record]:
        """As podsim.sweep. The pod's own options are not swept, even those that are lists."""
        own: dict[str, Any] = {
            key: tuple(value) if isinstance(value, list) else value
            for key, value in self._options.items()
        }
        return _studies.sweep(name, *operands, **(own | options))

    def matmul(
        self, einsum: str, /, *operands: ArrayLike, **options: Any
    ) -> tuple[NDArray[Any], Report]:
        """The value of a sharded einsum of whole arrays. A bf16 result comes as float32."""
        with tempfile.TemporaryDirectory(prefix="podsim-") as folder:
            results, report = self._compute(Path(folder), "matmul", einsum, operands, options)
        return results[0], report

    def mesh(self, *, axis_type: AxisType | None = None, **sizes: int) -> Mesh | AbstractMesh:
        """A JAX mesh of all the pod's devices, as in `mesh(data=-1, model=4)`.

        List the axes from least traffic to most; with none, they are the physical ones. They are
        Auto unless `axis_type` is given. Above 256 devices the mesh is abstract: it describes
        shapes, but holds no arrays.
        """
        long_axes = self.command("topo", **({"mesh": sizes} if sizes else {}))["mesh"]
        sizes = dict.fromkeys(sizes, 1) | {axis["name"]: axis["size"] for axis in long_axes}
        mesh: Mesh | AbstractMesh = _jax().make_mesh(sizes or {"x": 1}, axis_type)
        return mesh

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
        program: Program = _jax().Program(function, args, kwargs or {}, platform)
        with tempfile.TemporaryDirectory(prefix="podsim-") as folder:
            return self.command("run", program.write(Path(folder)), time_only=True, **options)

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
        call. Donated arguments are not deleted.
        """
        program: Program = _jax().Program(function, args, kwargs or {}, platform)
        with tempfile.TemporaryDirectory(prefix="podsim-") as name:
            folder = Path(name)
            results, report = self._compute(
                folder, "run", program.write(folder), program.inputs(), options
            )
        return program.outputs(results, [output["type"] for output in report["outputs"]]), report

    def _compute(
        self,
        folder: Path,
        name: str,
        operand: str | Path,
        inputs: Iterable[ArrayLike],
        options: Mapping[str, Any],
    ) -> tuple[list[NDArray[Any]], Report]:
        files = {"in_": _save(folder, inputs), "out": folder, "values": True}
        report = self.command(name, operand, **files, **options)
        return [np.load(path) for path in report["written"]], report
