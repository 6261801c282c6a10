"""Arrays in the host's memory: their values, their room, and their time on PCIe."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from cpu import cpu_mesh
from jax import lax
from jax.ad_checkpoint import checkpoint_name
from jax.experimental.compute_on import compute_on
from jax.sharding import NamedSharding
from jax.sharding import PartitionSpec as P

import podsim

PCIE_BYTES_PER_S = 10e9
POD = podsim.Pod("v5e-8", set="host.pcie_gbytes_per_s_per_chip=10")
ROWS, WIDTH, LAYERS = 8 * 4096, 1024, 16
SHARD_BYTES = ROWS // 8 * WIDTH * 4


def rows_in(kind, *leading):
    return NamedSharding(cpu_mesh(x=8), P(*leading, "x"), memory_kind=kind)


def shaped(kind):
    return jax.ShapeDtypeStruct((ROWS, WIDTH), "float32", sharding=rows_in(kind))


def shards_moved(report):
    return pytest.approx(
        report["time"].get("transfers_s", 0) * PCIE_BYTES_PER_S / SHARD_BYTES, 1e-6
    )


@pytest.mark.parametrize("kind", ["pinned_host", "unpinned_host"])
def test_state_on_the_host_crosses_once_each_way(kind):
    def update(state, x):
        return x + jax.device_put(state, rows_in("device"))

    step = jax.jit(update, out_shardings=rows_in(kind), donate_argnums=0)
    report = POD.time(step, shaped(kind), shaped("device"))
    assert shards_moved(report) == 2
    assert report.hbm_peak_bytes == 2 * SHARD_BYTES
    assert report["offloaded_bytes"] == SHARD_BYTES


def test_an_array_that_stays_on_its_side_is_not_moved():
    on_host = rows_in("pinned_host")
    step = jax.jit(
        lambda a, b: (a, jax.device_put(b, rows_in("device")), a),
        out_shardings=(on_host, rows_in("device"), rows_in("device")),
    )
    assert shards_moved(POD.time(step, shaped("pinned_host"), shaped("device"))) == 1


def loss_with(policy):
    def layer(x, w):
        return jnp.sin(checkpoint_name(x @ w, "product")), None

    def loss(weights, x):
        return lax.scan(jax.checkpoint(layer, policy=policy), x, weights)[0].sum()

    return jax.jit(jax.grad(loss))


SAVE = jax.checkpoint_policies.save_only_these_names("product")
OFFLOAD = jax.checkpoint_policies.save_and_offload_only_these_names(
    names_which_can_be_saved=[],
    names_which_can_be_offloaded=["product"],
    offload_src="device",
    offload_dst="pinned_host",
)


def test_activations_that_a_scan_stacks_on_the_host():
    args = jax.ShapeDtypeStruct((LAYERS, WIDTH, WIDTH), "float32"), shaped("device")
    saved, offloaded = POD.time(loss_with(SAVE), *args), POD.time(loss_with(OFFLOAD), *args)
    assert (shards_moved(saved), shards_moved(offloaded)) == (0, 2 * LAYERS)
    assert LAYERS <= offloaded["offloaded_bytes"] / SHARD_BYTES <= LAYERS + 1
    assert LAYERS - 2 <= (saved.hbm_peak_bytes - offloaded.hbm_peak_bytes) / SHARD_BYTES <= LAYERS


def test_offloading_changes_no_value():
    random = np.random.default_rng(0)
    weights, x = (random.normal(size=s).astype("float32") for s in [(3, 4, 4), (16, 4)])
    got, _ = POD.run(
        loss_with(OFFLOAD), weights, jax.device_put(x, rows_in("device")), numerics="ieee"
    )
    np.testing.assert_allclose(got, loss_with(SAVE)(weights, x), atol=1e-4)


def test_a_scan_fetches_weights_from_the_host_layer_by_layer():
    def forward(stack, x):
        return lax.scan(lambda x, w: (x * jax.device_put(w, rows_in("device")), None), x, stack)[0]

    stack = jax.ShapeDtypeStruct(
        (LAYERS, ROWS, WIDTH), "float32", sharding=rows_in("pinned_host", None)
    )
    report = POD.time(forward, stack, shaped("device"))
    assert shards_moved(report) == LAYERS
    # The argument, the result, this layer's weights, and the next one's as they arrive.
    assert report.hbm_peak_bytes < 5 * SHARD_BYTES


def on_host(function):
    if jax.__version_info__ < (0, 12):
        return compute_on("device_host")(jax.jit(function))
    return compute_on(
        function, compute_type="device_host", out_memory_spaces=jax.memory.Space.Device
    )


def test_work_on_the_host_takes_its_operands_there_and_its_result_back():
    def step(x, y):
        return 2 * on_host(lambda a, b: jnp.sin(a) * b + 1)(x + 1, y)

    report = POD.time(step, shaped("device"), shaped("device"))
    assert shards_moved(report) == 3
    assert any("compute_on" in note for note in report["notes"])
    x = jax.device_put(np.arange(16, dtype="float32"), rows_in("device"))
    np.testing.assert_allclose(POD.run(step, x, x)[0], 2 * (np.sin(x + 1) * x + 1), atol=1e-5)
