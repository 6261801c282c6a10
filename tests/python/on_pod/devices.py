"""The devices, their memory and ahead-of-time compiling, on an emulated v5e-8."""

import gc
import threading

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.experimental import serialize_executable, topologies
from jax.sharding import AxisType, Mesh, NamedSharding
from jax.sharding import PartitionSpec as P

GIB = 2**30


def mesh_of(devices, **sizes):
    shaped = np.array(devices).reshape(*sizes.values())
    return Mesh(shaped, tuple(sizes), (AxisType.Auto,) * len(sizes))


def shaped(shape, mesh, *spec, dtype="float32"):
    return jax.ShapeDtypeStruct(shape, dtype, sharding=NamedSharding(mesh, P(*spec)))


def test_they_look_like_a_real_v5e_8():
    devices = jax.devices()
    assert {(d.platform, d.device_kind, d.slice_index) for d in devices} == {
        ("tpu", "TPU v5 lite", 0)
    }
    assert [d.coords for d in devices] == [[x, y, 0] for y in range(4) for x in range(2)]
    assert jax.make_mesh((8,), "x", (AxisType.Auto,)).device_ids.tolist() == [
        0,
        1,
        2,
        3,
        7,
        6,
        5,
        4,
    ]
    kinds = [memory.kind for memory in devices[3].addressable_memories()]
    assert kinds == ["device", "pinned_host", "unpinned_host"]


@pytest.mark.parametrize(
    ("name", "options", "kind", "count", "last"),
    [
        ("v5:4x4x8", {"wrap": (True, True, True)}, "TPU v5", 128, ([3, 3, 7], 0, 0)),
        ("v6e:2x4", {"num_slices": 3}, "TPU v6 lite", 24, ([1, 3, 0], 0, 2)),
        ("tpu7x:2x2x1", {}, "TPU7x", 8, ([1, 1, 0], 1, 0)),
        ("tpu8t:2x2x2", {}, "TPU8t", 8, ([1, 1, 1], 0, 0)),
        ("v4=2x2x2", {}, "TPU v4", 8, ([1, 1, 1], 0, 0)),
    ],
)
def test_topologies(name, options, kind, count, last):
    devices = topologies.get_topology_desc(name, "tpu", **options).devices
    end = devices[-1]
    assert (end.device_kind, len(devices)) == (kind, count)
    assert (end.coords, end.core_on_chip, end.slice_index) == last


def test_a_mesh_on_tpu_8i_keeps_a_board_together():
    devices = topologies.get_topology_desc("tpu8i:1x2x4", "tpu").devices
    assert (devices[0].device_kind, len(devices)) == ("TPU8i", 16)
    mesh = jax.make_mesh((2, 8), ("x", "y"), (AxisType.Auto,) * 2, devices=devices)
    assert mesh.device_ids.tolist() == [list(range(8)), list(range(8, 16))]


def test_an_unknown_topology_is_named():
    with pytest.raises(jax.errors.JaxRuntimeError, match="v9z"):
        topologies.get_topology_desc("v9z:2x2", "tpu")


def test_compiling_ahead_of_time_gives_memory_and_cost():
    mesh = mesh_of(topologies.get_topology_desc("v5:4x4x4", "tpu").devices, x=64)
    x, w = shaped((2**16, 4096), mesh, "x"), shaped((4096, 4096), mesh)
    compiled = jax.jit(jnp.dot, donate_argnums=0).lower(x, w).compile()
    memory, cost = compiled.memory_analysis(), compiled.cost_analysis()
    shard_bytes = 1024 * 4096 * 4
    assert memory.argument_size_in_bytes == shard_bytes + 4096 * 4096 * 4
    assert memory.output_size_in_bytes == memory.alias_size_in_bytes == shard_bytes
    assert cost["flops"] == 2 * 1024 * 4096 * 4096
    assert 1 < cost["time_s"] / (cost["flops"] / 459e12) < 2


def test_the_order_of_the_mesh_decides_its_links():
    def shift_time_s(order):
        mesh = mesh_of([jax.devices()[i] for i in order], x=8)
        ring = [(i, (i + 1) % 8) for i in range(8)]
        shift = jax.shard_map(
            lambda x: jax.lax.ppermute(x, "x", ring), mesh=mesh, in_specs=P("x"), out_specs=P("x")
        )
        return (
            jax.jit(shift)
            .lower(shaped((8 * 2**22,), mesh, "x"))
            .compile()
            .cost_analysis()["time_s"]
        )

    one_link_s = 2**24 / 45e9
    assert one_link_s < shift_time_s([0, 2, 4, 6, 7, 5, 3, 1]) < 1.2 * one_link_s
    assert shift_time_s([0, 6, 1, 7, 2, 4, 3, 5]) > 1.4 * one_link_s


def test_memory_statistics_follow_the_arrays():
    device = jax.devices()[6]
    gc.collect()
    before = device.memory_stats()["bytes_in_use"]
    x = jax.device_put(np.ones((256, 1024), np.float32), device)
    on_host = jax.device_put(x, x.sharding.with_memory_kind("pinned_host"))
    assert device.memory_stats()["bytes_in_use"] == before + 2**20
    y = jax.jit(lambda x: x + 1, donate_argnums=0)(x)
    assert x.is_deleted()
    assert device.memory_stats()["bytes_in_use"] == before + 2**20
    y.delete()
    stats = device.memory_stats()
    assert (stats["bytes_in_use"], stats["bytes_limit"]) == (before, 15.75 * GIB)
    assert np.asarray(on_host).sum() == 2**18


def test_a_program_that_cannot_fit_names_its_largest_arrays():
    with pytest.raises(jax.errors.JaxRuntimeError, match=r"RESOURCE_EXHAUSTED.*f32\[65536,65536\]"):
        jnp.ones((2**16, 2**16))


def test_images_are_not_padded_to_whole_tiles():
    images = jax.ShapeDtypeStruct((1024, 224, 224, 3), "float32")
    memory = jax.jit(lambda x: x * 2).lower(images).compile().memory_analysis()
    assert memory.argument_size_in_bytes == 1024 * 224 * 224 * 3 * 4


def test_values_that_this_host_cannot_hold_are_refused():
    mesh = mesh_of(jax.devices(), x=8)
    with open("/proc/meminfo") as file:
        if int(file.readline().split()[1]) * 1024 > 100 * GIB:
            pytest.skip("this host can hold all of a v5e-8")
    with pytest.raises(jax.errors.JaxRuntimeError, match="--time-only"):
        jax.jit(
            lambda: jnp.ones((8, 15, 2**14, 2**14)), out_shardings=NamedSharding(mesh, P("x"))
        )()


RECORDS = np.zeros(6, [("flag", "i1"), ("number", "f4")])
RECORDS["number"] = np.arange(6)


@pytest.mark.parametrize(
    "view",
    [
        np.arange(24, dtype="i4").reshape(2, 3, 4).transpose(2, 0, 1)[::-1],
        np.broadcast_to(np.arange(3, dtype="f2"), (4, 3)),
        np.zeros((0, 5), "f4")[:, ::2],
        RECORDS["number"],
    ],
)
def test_any_view_reaches_a_device_and_its_neighbour(view):
    there = jax.device_put(jax.device_put(view, jax.devices()[1]), jax.devices()[4])
    np.testing.assert_array_equal(there * 1, view)


def test_a_saved_executable_runs_again():
    x = jax.device_put(np.arange(16.0), NamedSharding(mesh_of(jax.devices(), x=8), P("x")))
    saved = serialize_executable.serialize(jax.jit(jnp.cumsum).lower(x).compile())
    loaded = serialize_executable.deserialize_and_load(*saved)
    np.testing.assert_array_equal(loaded(x), np.cumsum(np.arange(16.0)))


def test_a_buffer_cannot_be_donated_and_used_in_one_call():
    x = jnp.arange(4.0)
    with pytest.raises(jax.errors.JaxRuntimeError, match="donated"):
        jax.jit(jnp.add, donate_argnums=0)(x, x)


def test_threads_share_the_pod():
    sharding, sums = NamedSharding(mesh_of(jax.devices(), x=8), P("x")), {}
    add = jax.jit(lambda x: x + x.sum() / x.sum(), donate_argnums=0)

    def work(start):
        x = jax.device_put(np.full(64, start, np.float32), sharding)
        for _ in range(50):
            x = add(x)
        sums[start] = float(x.sum())

    threads = [threading.Thread(target=work, args=(start,)) for start in range(1, 5)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sums == {start: 64 * (start + 50) for start in range(1, 5)}
