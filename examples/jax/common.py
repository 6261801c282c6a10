"""What the examples share: a mesh, sharded training state, and the files that podsim reads."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jax
import numpy as np
import optax
from jax.sharding import AxisType, Mesh, NamedSharding, PartitionSpec

Tree = Any
Loss = Callable[[Tree, Tree, Tree], tuple[jax.Array, Tree]]

WARM_UP_STEPS = 3


@dataclass(frozen=True)
class Example:
    """`loss(params, extra, batch)` also returns the next `extra`: statistics, or a random key."""

    mesh: Mesh
    loss: Loss
    optimizer: optax.GradientTransformation
    params: Tree
    extra: Tree
    batch: Tree
    batch_spec: PartitionSpec
    # For each array of the state whose path ends in the key. The others are replicated.
    specs: Mapping[str, PartitionSpec]


def make_mesh(**axes: int) -> Mesh:
    return jax.make_mesh(
        tuple(axes.values()),
        tuple(axes),
        (AxisType.Auto,) * len(axes),
        devices=jax.devices()[: math.prod(axes.values())],
    )


def state_shardings(example: Example, state: Tree) -> Tree:
    """An optimizer's moments have their parameter's path, so they get its sharding too."""

    def sharding(path: Any, _: jax.Array) -> NamedSharding:
        name = jax.tree_util.keystr(path, simple=True, separator="/")
        matches = (spec for suffix, spec in example.specs.items() if name.endswith(suffix))
        return NamedSharding(example.mesh, next(matches, PartitionSpec()))

    return jax.tree.map_with_path(sharding, state)


def training_step(example: Example) -> tuple[Any, tuple[Tree, Tree]]:
    """The jitted step, and its arguments a few steps into training."""

    def step(state: Tree, batch: Tree) -> tuple[Tree, jax.Array]:
        params, moments, extra = state["params"], state["moments"], state["extra"]
        (loss, extra), grads = jax.value_and_grad(example.loss, has_aux=True)(params, extra, batch)
        updates, moments = example.optimizer.update(grads, moments, params)
        params = optax.apply_updates(params, updates)
        return {"params": params, "moments": moments, "extra": extra}, loss

    moments = example.optimizer.init(example.params)
    state = {"params": example.params, "moments": moments, "extra": example.extra}
    shardings = state_shardings(example, state)
    jitted = jax.jit(step, out_shardings=(shardings, None), donate_argnums=0)
    state = jax.device_put(state, shardings)
    batch = jax.device_put(example.batch, NamedSharding(example.mesh, example.batch_spec))
    for _ in range(WARM_UP_STEPS):
        state, _ = jitted(state, batch)
    return jitted, (state, batch)


def numbered(prefix: str, tree: Tree) -> dict[str, Any]:
    return {f"{prefix}{i}": np.array(leaf) for i, leaf in enumerate(jax.tree.leaves(tree))}


def write(example: Example, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    with jax.set_mesh(example.mesh):
        step, args = training_step(example)
        (folder / "program.mlir").write_text(step.lower(*args).as_text(debug_info=True))
        inputs = numbered("in", args)  # before the call, which donates them
        np.savez_compressed(folder / "arrays.npz", **inputs, **numbered("out", step(*args)))
