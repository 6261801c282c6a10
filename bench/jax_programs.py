"""The JAX programs whose values the benchmarks compute."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.sharding import AxisType, Mesh, NamedSharding, PartitionSpec

Tree = Any
Program = tuple[Any, tuple[Tree, ...]]  # a jitted function and its arguments

random = np.random.default_rng(0)


@dataclass(frozen=True)
class Llama:
    layers: int
    width: int
    hidden: int
    heads: int
    vocabulary: int
    batch: int
    length: int


def make_mesh(**axes: int) -> Mesh:
    jax.config.update("jax_num_cpu_devices", math.prod(axes.values()))
    return jax.make_mesh(tuple(axes.values()), tuple(axes), (AxisType.Auto,) * len(axes))


def on(mesh: Mesh, *spec: str | None) -> NamedSharding:
    return NamedSharding(mesh, PartitionSpec(*spec))


def matmul(side: int, dtype: Any, **axes: int) -> Program:
    """The operands are bf16 numbers in either type."""
    sharding = on(make_mesh(**axes), *axes)
    a, b = (random.uniform(-1, 1, (side, side)).astype(jnp.bfloat16).astype(dtype) for _ in "ab")
    product = partial(jnp.matmul, precision="highest" if dtype == jnp.float32 else None)
    return jax.jit(product, out_shardings=sharding), jax.device_put((a, b), sharding)


def rms_norm(x: Array, gain: Array) -> Array:
    wide = x.astype(jnp.float32)
    scale = jax.lax.rsqrt(jnp.mean(wide * wide, -1, keepdims=True) + 1e-5)
    return (wide * scale).astype(x.dtype) * gain


def rope(x: Array) -> Array:
    half = x.shape[-1] // 2
    angle = jnp.arange(x.shape[1])[:, None, None] * 10000.0 ** (-jnp.arange(half) / half)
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
    targets = jax.nn.one_hot(tokens[:, 1:], logits.shape[-1])
    return -jnp.mean(jnp.sum(jax.nn.log_softmax(logits) * targets, -1))


def initial_params(size: Llama, mesh: Mesh) -> Tree:
    def weight(shape: tuple[int, ...], *spec: str | None) -> Any:
        return jax.device_put(0.02 * random.standard_normal(shape, np.float32), on(mesh, *spec))

    def stack(shape: tuple[int, ...], *spec: str | None) -> Any:
        return weight((size.layers, *shape), None, *spec)

    head = size.width // size.heads
    layers = {name: stack((size.width, size.heads, head), "fsdp", "tp") for name in "qkv"}
    layers |= {name: stack((size.width, size.hidden), "fsdp", "tp") for name in ("gate", "up")}
    layers |= {name: 1 + stack((size.width,)) for name in ("norm1", "norm2")}
    layers["out"] = stack((size.heads, head, size.width), "tp", None, "fsdp")
    layers["down"] = stack((size.hidden, size.width), "tp", "fsdp")
    return {
        "embed": weight((size.vocabulary, size.width), "tp", "fsdp"),
        "layers": layers,
        "norm": 1 + weight((size.width,)),
        "unembed": weight((size.width, size.vocabulary), "fsdp", "tp"),
    }


def train(size: Llama, **axes: int) -> Program:
    """A step of AdamW, with the parameters kept in f32 and multiplied in bf16."""
    mesh = make_mesh(**axes)
    pin = partial(jax.lax.with_sharding_constraint, shardings=on(mesh, "fsdp", None, "tp"))

    def update(weight: Array, mean: Array, square: Array) -> Array:
        return weight - 3e-4 * (mean / (jnp.sqrt(square) + 1e-8) + 0.1 * weight)

    def step(params: Tree, means: Tree, squares: Tree, tokens: Array) -> Tree:
        value, grads = jax.value_and_grad(partial(loss, pin))(params, tokens)
        means = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, means, grads)
        squares = jax.tree.map(lambda s, g: 0.95 * s + 0.05 * g * g, squares, grads)
        return value, jax.tree.map(update, params, means, squares), means, squares

    params = initial_params(size, mesh)
    means, squares = (jax.tree.map(jnp.zeros_like, params) for _ in range(2))
    tokens = random.integers(size.vocabulary, size=(size.batch, size.length + 1), dtype=np.int32)
    like = jax.tree.map(lambda w: w.sharding, params)
    jitted = jax.jit(step, out_shardings=(on(mesh), like, like, like))
    return jitted, (params, means, squares, jax.device_put(tokens, on(mesh, "fsdp")))


LLAMA_21M = Llama(layers=4, width=512, hidden=2048, heads=8, vocabulary=4096, batch=8, length=256)
LLAMA_600M = Llama(
    layers=8, width=2048, hidden=8192, heads=16, vocabulary=16384, batch=8, length=1024
)
PROGRAMS: dict[str, Callable[[], Program]] = {
    "matmul": partial(matmul, 4096, jnp.bfloat16, x=4, y=4),
    "train": partial(train, LLAMA_21M, fsdp=4, tp=2),
    "large-matmul": partial(matmul, 8192, jnp.bfloat16, x=1, y=1),
    "large-matmul-f32": partial(matmul, 8192, jnp.float32, x=1, y=1),
    "large-train": partial(train, LLAMA_600M, fsdp=4, tp=2),
    "large-train-unsharded": partial(train, LLAMA_600M, fsdp=1, tp=1),
}
