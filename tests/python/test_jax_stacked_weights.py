"""A scan over stacked weights needs no copy of them, however they are stacked."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from cpu import cpu_mesh
from jax import lax
from jax.sharding import NamedSharding
from jax.sharding import PartitionSpec as P

import podsim

POD = podsim.Pod("v5e-8")


def apply_and_decay(stack, x, axis):
    x = lax.scan(lambda x, w: (jnp.sin(x @ w), None), x, jnp.moveaxis(stack, axis, 0))[0]
    return stack * x.mean(), x


@pytest.mark.parametrize(("axis", "shape"), [(0, (16, 512, 512)), (1, (512, 16, 512))])
def test_donated_weights_are_not_copied_into_the_loop(axis, shape):
    step = jax.jit(lambda *args: apply_and_decay(*args, axis), donate_argnums=0)
    stack, x = (jax.ShapeDtypeStruct(s, "float32") for s in [shape, (8, 512)])
    assert podsim.Pod("v5e-1").time(step, stack, x).hbm_peak_bytes < 1.2 * 4 * stack.size


def test_slices_of_a_transposed_stack_have_its_values():
    def stacked(a):
        return lax.scan(lambda n, w: (n + 1, w * n), 1.0, a.transpose(2, 0, 1, 3))[1]

    a = np.arange(8 * 2 * 3 * 5, dtype="float32").reshape(8, 2, 3, 5)
    got, _ = POD.run(stacked, jax.device_put(a, NamedSharding(cpu_mesh(x=8), P("x"))))
    want = a.transpose(2, 0, 1, 3) * np.arange(1, 4).reshape(3, 1, 1, 1)
    np.testing.assert_array_equal(got, want)


def test_a_transpose_of_a_shards_single_row_takes_no_time():
    cut = NamedSharding(cpu_mesh(stage=8), P(None, "stage"))
    a = jax.ShapeDtypeStruct((4, 8, 512, 512), "float32", sharding=cut)
    squaring_s = POD.time(lambda a: a * a, a).time_s
    assert POD.time(lambda a: (a * a).swapaxes(0, 1), a).time_s == squaring_s
    assert POD.time(lambda a: (a * a).swapaxes(0, 2), a).time_s > squaring_s
