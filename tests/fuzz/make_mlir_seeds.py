"""Writes seeds/mlir: one small sharded program for each family of ops, as JAX prints it.

Run it in this folder, with JAX_PLATFORMS=cpu.
"""

from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from jax import export, lax
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P

jax.config.update("jax_num_cpu_devices", 4)
jax.config.update("jax_hlo_source_file_canonicalization_regex", ".*/")
MESH = Mesh(np.array(jax.devices()).reshape(2, 2), ("x", "y"))
TILED = NamedSharding(MESH, P("x", "y"))
X = jax.ShapeDtypeStruct((4, 6), np.float32, sharding=TILED)


def per_device(body):
    return jax.shard_map(body, mesh=MESH, in_specs=P("x", "y"), out_specs=P("x", "y"))


def pool(x):
    return lax.reduce_window(x, -np.inf, lax.max, (2, 3), (2, 1), "SAME")


PROGRAMS = {
    "layout": lambda x: lax.pad(x[::-1, 1::2].T, 1.0, ((1, 2, 1), (-1, 0, 0))).reshape(-1, 1),
    "join": lambda x: jnp.concatenate([x, lax.broadcasted_iota(x.dtype, (2, 6), 1)]),
    "update": lambda x: lax.dynamic_update_slice(x, lax.dynamic_slice(x, (1, 2), (2, 2)), (2, 1)),
    "gather": lambda x: x.at[np.array([3, 1])].get(mode="promise_in_bounds"),
    "scatter": lambda x: x.at[np.array([3, 1])].add(1, mode="promise_in_bounds"),
    "convolution": lambda x: lax.conv(x[None, None], jnp.ones((2, 1, 2, 3)), (2, 1), "SAME"),
    "pool": jax.grad(lambda x: jnp.sum(pool(x) ** 2)),
    "argmax": lambda x: jnp.argmax(x, axis=1),
    "sort": lambda x: (lax.sort(x.astype(jnp.int8), 0), lax.top_k(x, 2)),
    "approximate": lambda x: lax.approx_max_k(x, 2),
    "bits": lambda x: lax.bitcast_convert_type(lax.reduce_precision(x, 5, 2), jnp.uint8) >> 3,
    "complex": lambda x: jnp.abs(x[0, :2] * np.array([1j, 3 - 1j], np.complex64)),
    "random": lambda x: x + lax.rng_bit_generator(jnp.arange(4, dtype=jnp.uint32), x.shape)[1],
    "dot": lambda x: jnp.dot(x, x.T, precision=lax.DotAlgorithmPreset.BF16_BF16_F32_X3),
    "scan": lambda x: lax.scan(lambda total, row: (total + row, total), x[0], x),
    "branch": lambda x: lax.switch(x[0, 0].astype(int), [jnp.sin, jnp.negative, jnp.abs], x),
    "until": lambda x: lax.while_loop(lambda x: x[0, 0] > 0.1, lambda x: x / 2, x),
    "fourier": lambda x: jnp.fft.irfft(jnp.fft.fft(jnp.fft.rfft(x), axis=0)),
    "triangular": lambda x: lax.linalg.triangular_solve(
        lax.linalg.cholesky(x @ x.T), x, left_side=True, lower=True
    ),
    "special": lambda x: lax.lgamma(x) + lax.erf_inv(x / 2) + lax.bessel_i1e(x) + lax.digamma(x),
    "prefix": lambda x: lax.cumsum(x, 1, reverse=True) + lax.cummax(x, 0),
    "constraint": lambda x: lax.with_sharding_constraint(
        lax.erf(x), NamedSharding(MESH, P(("y", "x"), P.UNCONSTRAINED))
    ),
    "exchange": per_device(
        lambda x: lax.all_to_all(lax.ppermute(x, "y", [(0, 1), (1, 0)]), "x", 0, 1, tiled=True)
    ),
    "sum": per_device(
        lambda x: (
            lax.psum_scatter(lax.all_gather(x, "y", tiled=True), "x", tiled=True)
            + lax.pmax(x, "y") * lax.axis_index("x")
        )
    ),
}


def save(name, text):
    Path(f"seeds/mlir/{name}.mlir").write_text(text)


def lowered(name):
    return jax.jit(PROGRAMS[name]).trace(X).lower(lowering_platforms=("tpu",))


for name in PROGRAMS:
    save(name, lowered(name).as_text(debug_info=name == "dot"))
for name in ["constraint", "convolution", "exchange"]:
    operation = lowered(name).compiler_ir().operation
    save(f"{name}-generic", operation.get_asm(print_generic_op_form=True))
rows = jax.ShapeDtypeStruct(export.symbolic_shape("b, 2"), np.float32)
flatten = jax.jit(lambda x: x[1:].ravel() + 1)
module = export.export(flatten, platforms=["tpu"])(rows).mlir_module()
save("rows", module)
jax.config.update("jax_use_shardy_partitioner", False)
for name in ["constraint", "sum"]:
    save(f"{name}-gspmd", lowered(name).as_text())
