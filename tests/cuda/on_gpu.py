"""A script for a v5e-4 that uses what only a script can. It prints a hash of each result."""

import hashlib

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.experimental import pallas as pl
from jax.sharding import AxisType, NamedSharding
from jax.sharding import PartitionSpec as P

mesh = jax.make_mesh((4,), ("x",), (AxisType.Auto,))
rows = NamedSharding(mesh, P("x"))
random = np.random.default_rng(0)


def show(name, array):
    print(name, hashlib.sha1(np.asarray(array).tobytes()).hexdigest())


def step(w, x):
    return w - 0.1 * jax.grad(lambda w: jnp.tanh(x @ w).sum())(w)


def double(x, out):
    out[...] = 2 * x[...]


def exchange(x):
    """Each device sends its row i to device i."""
    ones, here = jnp.ones(4, "int32"), jnp.full(4, lax.axis_index("x"))
    return lax.ragged_all_to_all(x, x, jnp.arange(4), ones, here, ones, axis_name="x")


numbers = random.normal(size=(16, 8)).astype("float32")
x, w = jax.device_put((numbers, numbers[:8]), rows)
for _ in range(2):
    w = jax.jit(step, donate_argnums=0)(w, x)
show("trained", w)

answer = jax.jit(lambda x: jax.pure_callback(lambda a: np.asarray(a)[::-1], x, x))(x)
np.testing.assert_array_equal(answer, numbers[::-1])

kernel = pl.pallas_call(double, jax.ShapeDtypeStruct(numbers.shape, numbers.dtype))
np.testing.assert_array_equal(jax.jit(kernel)(numbers), 2 * numbers)

turned = jax.jit(jax.shard_map(exchange, mesh=mesh, in_specs=P("x"), out_specs=P("x")))(x)
np.testing.assert_array_equal(turned, numbers.reshape(4, 4, 8).swapaxes(0, 1).reshape(16, 8))

on_host = jax.device_put(x, rows.with_memory_kind("pinned_host"))
columns = jax.device_put(on_host, NamedSharding(mesh, P(None, "x"), memory_kind="device"))
np.testing.assert_array_equal(columns, numbers)

nibbles = np.arange(-3, 3).astype(jnp.int4)
first, *_, last = jax.devices()
np.testing.assert_array_equal(jax.device_put(jax.device_put(nibbles, first), last), nibbles)
