"""Between JAX's functions and arrays, and the files that `podsim run` takes."""

import functools
import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import AbstractMesh, AxisType, Mesh, NamedSharding, PartitionSpec
from jaxlib import xla_client
from numpy.typing import NDArray

from podsim._library import BadInput

MOST_CPU_DEVICES = 256  # each takes two threads


@functools.cache
def _cpu_devices(count: int) -> Sequence[Any]:
    """JAX fixes its number of CPU devices at its first use, but a second client has its own."""
    own = jax.devices("cpu")
    if len(own) >= count:
        return own[:count]
    client: Any = xla_client.make_cpu_client(num_devices=count)
    return list(client.devices())


def make_mesh(sizes: Mapping[str, int], axis_type: AxisType | None) -> Mesh | AbstractMesh:
    """Only its shape matters: podsim places the mesh on the torus itself."""
    names, shape = tuple(sizes), tuple(sizes.values())
    types = (axis_type or AxisType.Auto,) * len(names)
    if math.prod(shape) > MOST_CPU_DEVICES:
        return AbstractMesh(shape, names, types)
    return Mesh(np.array(_cpu_devices(math.prod(shape))).reshape(shape), names, types)


def _is_key(array: Any) -> bool:
    return hasattr(array, "dtype") and jnp.issubdtype(array.dtype, jax.dtypes.prng_key)


def _spec(type_text: str, shape: tuple[int, ...], mesh: Mesh) -> PartitionSpec:
    """From "f32[8@(a,b),4]". JAX cannot hold an uneven split, or one over part of an axis."""
    dims = re.findall(r"\d+(?:@(\([^)]*\)|[^,\]]+))?", type_text.partition("[")[2])
    entries = []
    for size, axes_text in zip(shape, dims, strict=False):  # a key's data has one more
        axes = tuple(axes_text.strip("()").split(","))
        is_held = (
            set(axes) <= set(mesh.shape) and size % math.prod(mesh.shape[a] for a in axes) == 0
        )
        entries.append(axes if is_held else None)
    return PartitionSpec(*entries)


class Program:
    """A function, lowered for one call."""

    def __init__(
        self,
        function: Callable[..., Any],
        args: Sequence[Any],
        kwargs: Mapping[str, Any],
        platform: str,
    ) -> None:
        jitted: Any = function if hasattr(function, "trace") else jax.jit(function)
        self._lowered = jitted.trace(*args, **kwargs).lower(lowering_platforms=(platform,))
        self._jitted, self._args, self._kwargs = jitted, args, kwargs

    def write(self, folder: Path) -> Path:
        path = folder / "program.mlir"
        path.write_text(self._lowered.as_text(debug_info=True), encoding="utf-8")
        return path

    def _arguments(self) -> list[Any]:
        """The leaves that the program takes: JAX drops those that are static or unused.

        It has no public way to say which those are.
        """
        static = self._jitted._jit_info
        positions = {n + len(self._args) if n < 0 else n for n in static.static_argnums}
        args = [arg for n, arg in enumerate(self._args) if n not in positions]
        kwargs = {k: v for k, v in self._kwargs.items() if k not in static.static_argnames}
        leaves = jax.tree.leaves((args, kwargs))
        return [leaves[n] for n in sorted(self._lowered._lowering.compile_args["kept_var_idx"])]

    def inputs(self) -> Iterator[Any]:
        for leaf in self._arguments():
            if isinstance(leaf, jax.ShapeDtypeStruct):
                raise BadInput(f"{leaf} has no values to run with; Pod.time takes shapes alone")
            yield jax.random.key_data(leaf) if _is_key(leaf) else leaf

    def _mesh(self) -> Mesh | None:
        shardings = [getattr(leaf, "sharding", None) for leaf in self._arguments()]
        shardings += self._jitted._jit_info.out_shardings_leaves
        meshes = [getattr(sharding, "mesh", None) for sharding in shardings] + [
            jax.sharding.get_mesh()
        ]
        return next((mesh for mesh in meshes if isinstance(mesh, Mesh) and not mesh.empty), None)

    def outputs(self, results: Sequence[NDArray[Any]], types: Sequence[str]) -> Any:
        """The function's own tree, from podsim's arrays and the types that its report gives."""
        wanted, tree = jax.tree.flatten(self._lowered.out_info)
        mesh = self._mesh()
        leaves = []
        for result, type_text, info in zip(results, types, wanted, strict=True):
            array = (
                jax.random.wrap_key_data(jnp.asarray(result), dtype=info.dtype)
                if _is_key(info)
                else result.astype(info.dtype, copy=False)
            )
            sharding = mesh and NamedSharding(mesh, _spec(type_text, info.shape, mesh))
            leaves.append(jax.device_put(array, sharding))
        return jax.tree.unflatten(tree, leaves)
