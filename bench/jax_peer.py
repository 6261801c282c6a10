"""JAX's side of bench/compare.py: a program on fake CPU devices.

Usage: jax_peer.py PROGRAM FOLDER

It writes the program and its inputs into the folder. For each line that it then reads, it runs the
compiled program once and prints the seconds. At the end it checks the results that podsim left.
"""

import math
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.sharding import AxisType, Mesh, NamedSharding, PartitionSpec

Tree = Any
Program = tuple[Any, tuple[Tree, ...]]  # a jitted function and its arguments

SIDE = 4096
LAYERS, WIDTH, HIDDEN, HEADS, VOCABULARY, BATCH, LENGTH = 4, 512, 2048, 8, 4096, 8, 256
TOLERANCE = 0.05  # of a result's largest value; XLA keeps f32 between fused bf16 ops

random = np.random.default_rng(0)


def make_mesh(**axes: int) -> Mesh:
    jax.config.update("jax_num_cpu_devices", math.prod(axes.values()))
    return jax.make_mesh(tuple(axes.values()), tuple(axes), (AxisType.Auto,) * len(axes))


def on(mesh: Mesh, *spec: str | None) -> NamedSharding:
    return NamedSharding(mesh, PartitionSpec(*spec))


def matmul() -> Program:
    mesh = make_mesh(x=4, y=4)
    a, b = (random.uniform(-1, 1, (SIDE, SIDE)).astype(jnp.bfloat16) for _ in range(2))
    sharding = on(mesh, "x", "y")
    return jax.jit(jnp.matmul, out_shardings=sharding), jax.device_put((a, b), sharding)


def rms_norm(x: Array, gain: Array) -> Array:
    wide = x.astype(jnp.float32)
    scale = jax.lax.rsqrt(jnp.mean(wide * wide, -1, keepdims=True) + 1e-5)
    return (wide * scale).astype(x.dtype) * gain


def rope(x: Array) -> Array:
    half = x.shape[-1] // 2
    angle = jnp.arange(LENGTH)[:, None, None] * 10000.0 ** (-jnp.arange(half) / half)
    a, b, cos, sin = x[..., :half], x[..., half:], jnp.cos(angle), jnp.sin(angle)
    return jnp.concatenate([a * cos - b * sin, a * sin + b * cos], -1).astype(x.dtype)


def layer(pin: Callable[[Array], Array], x: Array, weights: Tree) -> tuple[Array, None]:
    h = rms_norm(x, weights["norm1"])
    q, k, v = (pin(jnp.einsum("btd,dnh->btnh", h, weights[name])) for name in "qkv")
    context = jax.nn.dot_product_attention(rope(q), rope(k), v, is_causal=True)
    x = pin(x + jnp.einsum("btnh,nhd->btd", context, weights["out"]))
    h = rms_norm(x, weights["norm2"])
    hidden = jax.nn.silu(pin(h @ weights["gate"])) * pin(h @ weights["up"])
    return pin(x + hidden @ weights["down"]), None


def loss(pin: Callable[[Array], Array], params: Tree, tokens: Array) -> Array:
    params = jax.tree.map(lambda w: w.astype(jnp.bfloat16), params)
    x, _ = jax.lax.scan(partial(layer, pin), pin(params["embed"][tokens[:, :-1]]), params["layers"])
    logits = pin(rms_norm(x, params["norm"]) @ params["unembed"]).astype(jnp.float32)
    targets = jax.nn.one_hot(tokens[:, 1:], VOCABULARY)
    return -jnp.mean(jnp.sum(jax.nn.log_softmax(logits) * targets, -1))


def initial_params(mesh: Mesh) -> Tree:
    def weight(shape: tuple[int, ...], *spec: str | None) -> Any:
        return jax.device_put(0.02 * random.standard_normal(shape, np.float32), on(mesh, *spec))

    def stack(shape: tuple[int, ...], *spec: str | None) -> Any:
        return weight((LAYERS, *shape), None, *spec)

    head = WIDTH // HEADS
    layers = {name: stack((WIDTH, HEADS, head), "fsdp", "tp") for name in "qkv"}
    layers |= {name: stack((WIDTH, HIDDEN), "fsdp", "tp") for name in ("gate", "up")}
    layers |= {name: 1 + stack((WIDTH,)) for name in ("norm1", "norm2")}
    layers["out"] = stack((HEADS, head, WIDTH), "tp", None, "fsdp")
    layers["down"] = stack((HIDDEN, WIDTH), "tp", "fsdp")
    return {
        "embed": weight((VOCABULARY, WIDTH), "tp", "fsdp"),
        "layers": layers,
        "norm": 1 + weight((WIDTH,)),
        "unembed": weight((WIDTH, VOCABULARY), "fsdp", "tp"),
    }


def train() -> Program:
    """A step of AdamW on a Llama of 21M parameters, kept in f32 and multiplied in bf16."""
    mesh = make_mesh(fsdp=4, tp=2)
    pin = partial(jax.lax.with_sharding_constraint, shardings=on(mesh, "fsdp", None, "tp"))

    def update(weight: Array, mean: Array, square: Array) -> Array:
        return weight - 3e-4 * (mean / (jnp.sqrt(square) + 1e-8) + 0.1 * weight)

    def step(params: Tree, means: Tree, squares: Tree, tokens: Array) -> Tree:
        value, grads = jax.value_and_grad(partial(loss, pin))(params, tokens)
        means = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, means, grads)
        squares = jax.tree.map(lambda s, g: 0.95 * s + 0.05 * g * g, squares, grads)
        return value, jax.tree.map(update, params, means, squares), means, squares

    params = initial_params(mesh)
    means, squares = (jax.tree.map(jnp.zeros_like, params) for _ in range(2))
    tokens = random.integers(VOCABULARY, size=(BATCH, LENGTH + 1), dtype=np.int32)
    like = jax.tree.map(lambda w: w.sharding, params)
    jitted = jax.jit(step, out_shardings=(on(mesh), like, like, like))
    return jitted, (params, means, squares, jax.device_put(tokens, on(mesh, "fsdp")))


def widened(array: Array) -> Any:
    return np.asarray(array, np.float32 if array.dtype == jnp.bfloat16 else None)


def main() -> None:
    function, arguments = {"matmul": matmul, "train": train}[sys.argv[1]]()
    folder = Path(sys.argv[2])
    (folder / "program.mlir").write_text(function.lower(*arguments).as_text())
    for i, leaf in enumerate(jax.tree.leaves(arguments)):
        np.save(folder / f"in{i}.npy", widened(leaf))
    results = jax.block_until_ready(function(*arguments))
    for _ in sys.stdin:
        start_s = time.perf_counter()
        jax.block_until_ready(function(*arguments))
        print(time.perf_counter() - start_s, flush=True)
    for i, leaf in enumerate(jax.tree.leaves(results)):
        want = widened(leaf)
        error = np.abs(np.load(folder / f"out{i}.npy") - want).max() / np.abs(want).max()
        if not error <= TOLERANCE:
            sys.exit(f"podsim's result {i} differs from JAX's by {error:.2g} of its largest value")


if __name__ == "__main__":
    main()
