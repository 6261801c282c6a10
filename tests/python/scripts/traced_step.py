"""Traces one training step of a small FSDP model, into the folder that the argument names."""

import sys

import jax
import jax.numpy as jnp
from jax.sharding import AxisType, NamedSharding
from jax.sharding import PartitionSpec as P

LAYERS, WIDTH, TOKENS = 2, 2048, 2048 * jax.device_count()
rows = NamedSharding(jax.make_mesh((jax.device_count(),), ("fsdp",), (AxisType.Auto,)), P("fsdp"))


def start():
    layer = jnp.ones((WIDTH, 4 * WIDTH)), jnp.ones((4 * WIDTH, WIDTH))
    return [layer] * LAYERS, [layer] * LAYERS, jnp.ones((TOKENS, WIDTH), jnp.bfloat16)


def loss(weights, x):
    for up, down in weights:
        hidden = jax.lax.with_sharding_constraint(x @ up.astype(x.dtype), rows)
        x += jax.nn.relu(hidden) @ down.astype(x.dtype)
    return jnp.mean(x.astype(jnp.float32) ** 2)


def step(weights, momenta, x):
    momenta = jax.tree.map(lambda m, g: 0.9 * m + g, momenta, jax.grad(loss)(weights, x))
    return jax.tree.map(lambda w, m: w - 1e-3 * m, weights, momenta), momenta


state = jax.jit(start, out_shardings=rows)()
with jax.profiler.trace(sys.argv[1]):
    jax.block_until_ready(jax.jit(step, out_shardings=rows)(*state))
