"""Pallas kernels of one's own: their values against NumPy, and their times against closed forms."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.experimental import pallas as pl
from jax.experimental.pallas import tpu as pltpu
from jax.sharding import AbstractDevice, AbstractMesh
from jax.sharding import PartitionSpec as P

import podsim

CHIP = podsim.Pod("v5e-1")
POD = podsim.Pod("v5e-4")
ANY = pl.BlockSpec(memory_space=pl.ANY)
DMA = pltpu.SemaphoreType.DMA


def numbers(*shape):
    """Small whole numbers, whose products are exact in bf16."""
    return np.random.default_rng(sum(shape)).integers(-4, 5, shape).astype(np.float32)


def shaped(*shape, dtype="float32"):
    return jax.ShapeDtypeStruct(shape, dtype)


def like(x):
    return shaped(*x.shape, dtype=x.dtype)


def run(function, *args, pod=CHIP):
    return pod.run(function, *args)[0]


def matmul(a, b, block, semantics=None):
    def accumulate(a, b, out, sums):
        @pl.when(pl.program_id(2) == 0)
        def _():
            sums[...] = jnp.zeros_like(sums)

        sums[...] += jnp.dot(a[...], b[...], preferred_element_type="float32")

        @pl.when(pl.program_id(2) == pl.num_programs(2) - 1)
        def _():
            out[...] = sums[...].astype(out.dtype)

    return pl.pallas_call(
        accumulate,
        shaped(len(a), b.shape[1], dtype=a.dtype),
        grid=[pl.cdiv(size, block) for size in (len(a), b.shape[1], len(b))],
        in_specs=[
            pl.BlockSpec((block, block), lambda i, j, k: (i, k)),
            pl.BlockSpec((block, block), lambda i, j, k: (k, j)),
        ],
        out_specs=pl.BlockSpec((block, block), lambda i, j, k: (i, j)),
        scratch_shapes=[pltpu.VMEM((block, block), "float32")],
        compiler_params=pltpu.CompilerParams(dimension_semantics=semantics),
    )(a, b)


def test_a_matmul_with_ragged_edges_under_vmap():
    a, b = numbers(2, 200, 256), numbers(2, 256, 130)
    np.testing.assert_array_equal(run(jax.vmap(lambda a, b: matmul(a, b, 128)), a, b), a @ b)


def test_a_computed_grid_with_a_table_and_an_alias():
    def double(_, x, __, out):
        out[...] = 2 * x[...]

    def double_some(count, rows, x, rest):
        spec = pl.BlockSpec((None, 8, 128), lambda i, rows: (rows[i], 0, 0))
        grid = pltpu.PrefetchScalarGridSpec(1, (count,), [spec, ANY], spec)
        call = pl.pallas_call(double, like(x), grid_spec=grid, input_output_aliases={2: 0})
        return call(rows, x, rest)

    x, wanted = numbers(5, 8, 128), np.ones((5, 8, 128), np.float32)
    got = run(double_some, 2, np.array([3, 0, 4], np.int32), x, wanted)
    wanted[[3, 0]] = 2 * x[[3, 0]]
    np.testing.assert_array_equal(got, wanted)


def test_copies_of_computed_sizes_in_a_loop():
    def compact(lengths, x, out, place):
        place[0] = 0

        def copy_row(i, buffer, semaphore):
            pltpu.sync_copy(x.at[i], buffer)
            buffer[0::2] = -buffer[0::2]
            source, target = buffer.at[pl.ds(0, lengths[i])], out.at[pl.ds(place[0], lengths[i])]
            pltpu.async_copy(source, target, semaphore).wait()
            place[0] += lengths[i]

        pl.loop(0, 3)(
            lambda i: pl.run_scoped(functools.partial(copy_row, i), pltpu.VMEM((8, 128), "f4"), DMA)
        )

    x, lengths = numbers(3, 8, 128), np.array([5, 2, 7], np.int32)
    grid = pltpu.PrefetchScalarGridSpec(1, (), [ANY], ANY, [pltpu.SMEM((1,), "int32")])
    got = run(pl.pallas_call(compact, shaped(14, 128), grid_spec=grid), lengths, x)
    x[:, 0::2] *= -1
    np.testing.assert_array_equal(
        got, np.concatenate([r[:n] for r, n in zip(x, lengths, strict=True)])
    )


def on_tpu(function, kind="TPU v5 lite", cores=1):
    """Pallas asks which chip it is traced for. Only the JAX back end has devices that say so."""

    def traced_for_tpu(*args):
        names = AbstractDevice.__dataclass_fields__
        device = AbstractDevice(*(kind, cores, "tpu")[: len(names)])
        with jax.sharding.use_abstract_mesh(AbstractMesh((), (), abstract_device=device)):
            return function(*args)

    return traced_for_tpu


def pipelined_add(x, y, rows):
    def add(x, y, out):
        out[...] = x[...] + y[...]

    def kernel(*refs):
        spec = pl.BlockSpec((rows, x.shape[1]), lambda i: (i, 0))
        grid = (pl.cdiv(len(x), rows),)
        pltpu.emit_pipeline(add, grid=grid, in_specs=[spec, spec], out_specs=[spec])(*refs)

    return pl.pallas_call(kernel, like(x), in_specs=[ANY, ANY], out_specs=ANY)(x, y)


def test_an_inner_pipeline():
    x, y = numbers(40, 128), numbers(40, 128)[::-1]
    np.testing.assert_array_equal(run(on_tpu(lambda x, y: pipelined_add(x, y, 16)), x, y), x + y)


def test_the_tpus_own_operations():
    def kernel(x, rolled, words, bits, samples):
        rolled[...] = pltpu.roll(x[...], 3, 1)
        words[...] = pltpu.bitcast(x[...].astype("int16"), "int32")
        pl.debug_print("step {}", pl.program_id(0))
        for i, seed in enumerate([1, 2, 1]):
            pltpu.prng_seed(seed)
            bits[i] = pltpu.prng_random_bits((8, 128))
        samples[...] = pltpu.stateful_uniform((64, 128))

    x = numbers(16, 128)
    types = like(x), shaped(8, 128, dtype="i4"), shaped(3, 8, 128, dtype="i4"), shaped(64, 128)
    rolled, words, bits, samples = run(pl.pallas_call(kernel, types, grid=1), x)
    np.testing.assert_array_equal(rolled, np.roll(x, 3, 1))
    np.testing.assert_array_equal(words, x.T.astype("i2", order="C").view("i4").T)
    assert (bits[0] == bits[2]).all() and not (bits[0] == bits[1]).any()
    assert (samples.mean(), samples.var()) == pytest.approx((1 / 2, 1 / 12), rel=0.05)


def on_ring(kernel, shape, scratch=(DMA, DMA), **options):
    call = pl.pallas_call(
        kernel, shaped(*shape), in_specs=[ANY], out_specs=ANY, scratch_shapes=scratch, **options
    )
    return jax.shard_map(
        call, mesh=POD.mesh(x=4), in_specs=P("x"), out_specs=P("x"), check_vma=False
    )


def pass_right(x, out, sent, received):
    right, barrier = lax.rem(lax.axis_index("x") + 1, 4), pltpu.get_barrier_semaphore()
    pl.semaphore_signal(barrier, device_id={"x": lax.rem(right + 2, 4)})
    pl.semaphore_wait(barrier)
    pltpu.async_remote_copy(x, out, sent, received, (right,)).wait()


@pytest.mark.filterwarnings("ignore:device_id_type")
def test_an_all_gather_around_a_ring():
    def gather(x, out, sent, received):
        own, step = lax.axis_index("x"), pl.program_id(0)
        pl.when(step == 0)(lambda: pltpu.sync_copy(x, out.at[own]))
        slot, right = out.at[(own - step) % 4], (own + 1) % 4
        logical = pl.DeviceIdType.LOGICAL
        pltpu.async_remote_copy(slot, slot, sent, received.at[step], right, logical).wait()

    x = numbers(32, 128)
    got = run(on_ring(gather, (4, 8, 128), (DMA, DMA((3,))), grid=3), x, pod=POD)
    np.testing.assert_array_equal(got, np.tile(x.reshape(4, 8, 128), (4, 1, 1)))
    np.testing.assert_array_equal(run(on_ring(pass_right, (8, 128)), x, pod=POD), np.roll(x, 8, 0))


def relay(last_sender, x, out, sent, received):
    """Each device waits in the text before the place where its neighbour sends."""
    own = lax.axis_index("x")
    copy = pltpu.make_async_remote_copy(out, out, sent, received, (own + 1,))
    lax.cond(own == 0, lambda: pltpu.sync_copy(x, out), copy.wait_recv)

    @pl.when(own <= last_sender)
    def _():
        copy.start()
        copy.wait_send()


def test_devices_that_do_not_keep_in_step():
    x = numbers(32, 128)
    got = run(
        on_ring(functools.partial(relay, 2), (8, 128), input_output_aliases={0: 0}), x, pod=POD
    )
    np.testing.assert_array_equal(got, np.tile(x[:8], (4, 1)))
    with pytest.raises(podsim.Error, match="kernel 'stuck' deadlocks"):
        run(on_ring(functools.partial(relay, 1), (8, 128), name="stuck"), x, pod=POD)


def wait_for_no_signal(x, out, semaphore, _):
    pl.when(pl.program_id(0) == 1)(lambda: pl.semaphore_wait(semaphore))


def wait_for_no_copy(x, out, _, semaphore):
    pltpu.make_async_copy(x, out, semaphore).wait()


def send_past_the_end(x, out, _, semaphore):
    pltpu.async_remote_copy(x, out, semaphore, semaphore, (lax.axis_index("x") + 1,)).wait()


@pytest.mark.parametrize(
    ("kernel", "message"),
    [
        (wait_for_no_signal, "deadlocks"),
        (wait_for_no_copy, "deadlocks"),
        (send_past_the_end, "sends to a device or core outside its mesh"),
    ],
)
def test_a_kernel_that_would_hang_a_tpu_fails(kernel, message):
    call = on_ring(kernel, (8, 128), (pltpu.SemaphoreType.REGULAR, DMA), grid=2)
    with pytest.raises(podsim.Error, match=f"kernel '{kernel.__name__}' {message}"):
        run(call, numbers(32, 128), pod=POD)


def copy(x, **options):
    def kernel(x, out):
        out[...] = x[...]

    return pl.pallas_call(kernel, like(x), **options)(x)


def test_a_kernel_must_keep_to_its_own_limit_on_vmem():
    def limited(limit):
        params = pltpu.CompilerParams(vmem_limit_bytes=limit)
        return CHIP.time(functools.partial(copy, compiler_params=params), shaped(512, 512))

    assert limited(2 << 20).time_s > 0
    with pytest.raises(jax.errors.JaxRuntimeError, match=r"RESOURCE_EXHAUSTED.* 2097152 bytes"):
        limited(1 << 20)


def test_a_kernel_on_several_devices_needs_a_shard_map():
    rows = jax.sharding.NamedSharding(POD.mesh(x=4), P("x"))
    with pytest.raises(NotImplementedError, match="cannot be automatically partitioned"):
        POD.time(jax.jit(copy, in_shardings=rows), shaped(32, 128))


def test_a_fault_in_podsim_is_not_taken_for_a_kernel_that_it_cannot_follow(monkeypatch):
    monkeypatch.setattr("podsim._pallas.grid.describe", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        CHIP.time(copy, shaped(8, 128))


def test_two_cores_that_meet_at_a_barrier():
    def swap_halves(x):
        x, between, out = (jax.new_ref(array) for array in (x, 0 * x, 0 * x))

        def on_each_core():
            own = lax.axis_index("core")
            pltpu.sync_copy(x.at[own], between.at[own])
            barrier = pltpu.get_barrier_semaphore()
            pl.semaphore_signal(barrier, core_index=1 - own)
            pl.semaphore_wait(barrier)
            pltpu.sync_copy(between.at[1 - own], out.at[own])

        make_mesh = getattr(pltpu, "create_tensorcore_mesh", None) or pltpu.TensorCoreMesh
        pl.core_map(make_mesh(axis_name="core", num_cores=2))(on_each_core)
        return out[...]

    x = numbers(2, 8, 128)
    np.testing.assert_array_equal(run(on_tpu(swap_halves, "TPU v5", 2), x), x[::-1])


def test_a_kernel_without_values_says_why_and_is_still_timed():
    mystery = jax.extend.core.Primitive("mystery")
    mystery.def_abstract_eval(lambda x: x)

    def puzzle(x, out):
        out[...] = mystery.bind(x[...])

    call, x = pl.pallas_call(puzzle, shaped(8, 128)), numbers(8, 128)
    assert CHIP.time(call, x).time_s > 0
    with pytest.raises(podsim.Error, match=r"'puzzle' can be timed.*'mystery' at .*test_jax_"):
        run(call, x)


def test_other_lowerings_for_tpus_stay_as_they_were():
    function, a = jax.jit(lambda a: matmul(a, a, 128)), shaped(128, 128)
    before = function.trace(a).lower(lowering_platforms=("tpu",)).as_text()
    assert "tpu_custom_call" in before
    CHIP.run(function, numbers(128, 128))
    assert function.trace(a).lower(lowering_platforms=("tpu",)).as_text() == before


def test_the_time_of_a_matmul_follows_its_blocks():
    a = shaped(8192, 8192, dtype="bfloat16")
    large, small = (CHIP.time(functools.partial(matmul, block=n), a, a) for n in (1024, 128))
    assert large.time_s == pytest.approx(CHIP.time(jnp.dot, a, a).time_s, rel=0.1)
    assert large["flops"] == small["flops"] == pytest.approx(2 * 8192**3)
    assert small.time_s > 4 * large.time_s
    with pytest.raises(podsim.Error, match=r"kernel 'accumulate' take \d+ bytes.*VMEM"):
        CHIP.time(functools.partial(matmul, block=8192), a, a)


def test_two_cores_share_only_parallel_dimensions():
    a, chip = shaped(8192, 8192, dtype="bfloat16"), podsim.Pod("v5p", shape="1x1x1")
    one, two = (
        chip.time(
            functools.partial(matmul, block=1024, semantics=(first, "arbitrary", "arbitrary")), a, a
        )
        for first in ("arbitrary", "parallel")
    )
    assert one.time_s == pytest.approx(2 * two.time_s, rel=0.02)


def scores(q, mask, runs):
    def kernel(mask, q, out):
        runs(
            mask, pl.program_id(0), pl.program_id(1), lambda: out.__setitem__(..., q[...] @ q[...])
        )

    spec = pl.BlockSpec((1024, 1024), lambda *_: (0, 0))
    grid = pltpu.PrefetchScalarGridSpec(1, mask.shape, [spec], spec)
    return jax.jit(pl.pallas_call(kernel, like(q), grid_spec=grid))(mask, q)


def test_only_the_branches_and_trips_that_run_are_counted():
    q, mask = shaped(1024, 1024), np.tri(32, dtype=np.int32)

    def by_table(mask, i, j, work):
        pl.when(mask[i, j] > 0)(work)

    ways = [
        lambda _, i, j, work: pl.when(j <= i)(work),
        lambda _, i, j, work: pl.loop(0, jnp.where(j == 0, i + 1, 0))(lambda _: work()),
        by_table,
    ]
    full = CHIP.time(functools.partial(scores, runs=by_table), q, mask)
    assert full["flops"] == 32 * 32 * 2 * 1024**3
    assert any("a branch depends on the data" in note for note in full["notes"])
    for runs in ways:
        causal = CHIP.time(functools.partial(scores, mask=mask, runs=runs), q)
        assert causal["flops"] == mask.sum() * 2 * 1024**3
        assert causal.time_s == pytest.approx(full.time_s * mask.mean(), rel=0.05)


def test_a_grid_of_a_billion_steps():
    def a_third(_, i, j, work):
        pl.when((i + j) % 3 == 0)(work)

    mask = shaped(1 << 15, 1 << 15, dtype="int8")
    report = CHIP.time(functools.partial(scores, runs=a_third), shaped(1024, 1024), mask)
    assert report["flops"] == pytest.approx(2**30 / 3 * 2 * 1024**3, rel=0.01)


def test_manual_copies_take_the_time_of_hbm():
    x = shaped(1 << 18, 1024)
    report = CHIP.time(on_tpu(lambda x, y: pipelined_add(x, y, 256)), x, x)
    assert report.time_s == pytest.approx(CHIP.time(jnp.add, x, x).time_s, rel=0.05)


def test_a_remote_copy_takes_the_time_of_its_link():
    x = shaped(4 << 15, 1024)
    ring = [(i, (i + 1) % 4) for i in range(4)]
    permute = jax.shard_map(
        lambda x: lax.ppermute(x, "x", ring), mesh=POD.mesh(x=4), in_specs=P("x"), out_specs=P("x")
    )
    report = POD.time(on_ring(pass_right, (1 << 15, 1024)), x)
    assert report.time_s == pytest.approx(POD.time(permute, x).time_s, rel=0.05)
