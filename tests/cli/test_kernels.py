"""Pallas kernels in a program's text, as JAX lowers them for a TPU, against closed forms."""

import base64
import importlib
import json
import random
import re
from functools import partial
from pathlib import Path

import pytest

jax = pytest.importorskip("jax")
jnp = jax.numpy
pl = importlib.import_module("jax.experimental.pallas")
OPS = "jax.experimental.pallas.ops.tpu"
splash = importlib.import_module(f"{OPS}.splash_attention")
flash = importlib.import_module(f"{OPS}.flash_attention")
megablox = importlib.import_module(f"{OPS}.megablox")
paged = importlib.import_module(f"{OPS}.paged_attention")

ROOT = Path(__file__).resolve().parents[2]
PEAK, HBM, LINK = 197e12, 820e9, 45e9  # of v5e
HEADS, LENGTH, WIDTH, BLOCK = 4, 4096, 256, 512
BLOCKS = LENGTH // BLOCK
DENSE_FLOPS = 4 * HEADS * LENGTH**2 * WIDTH


def bf16(*shape):
    return jax.ShapeDtypeStruct(shape, jnp.bfloat16)


def i32(*shape):
    return jax.ShapeDtypeStruct(shape, jnp.int32)


def text_of(function, *arguments):
    lowered = jax.jit(function).trace(*arguments).lower(lowering_platforms=("tpu",))
    # With an abstract mesh, JAX writes that the program is for one device.
    return re.sub(r"mhlo.num_partitions = 1 : i32, ", "", lowered.as_text(debug_info=True))


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "kernel.mlir").write_text(text)
        return tmp_path / "kernel.mlir"

    return save


@pytest.fixture
def ideal(podsim, saved):
    def report(text, *flags, pod="v5e-1"):
        return podsim("run", saved(text), "--pod", pod, "--ideal", "--time-only", *flags)

    return report


def time_of(report, name):
    """The time of one call of the kernel."""
    (step,) = (step for step in report["steps"] if name in step["op"])
    return step["time_s"]


def splash_kernel(mask, make=splash.make_splash_mha, shards=1, **more):
    sizes = dict.fromkeys(("block_q", "block_kv", "block_q_dkv", "block_kv_dkv"), BLOCK) | more
    masks = splash.MultiHeadMask([mask] * HEADS)
    return make(masks, block_sizes=splash.BlockSizes(**sizes), head_shards=1, q_seq_shards=shards)


def gradient(attend):
    return jax.grad(lambda *qkv: attend(*qkv).astype(jnp.float32).sum(), argnums=(0, 1, 2))


QKV = [bf16(HEADS, LENGTH, WIDTH)] * 3
CAUSAL = splash.CausalMask((LENGTH, LENGTH))
CAUSAL_BLOCKS = BLOCKS * (BLOCKS + 1) / 2


@pytest.mark.parametrize(
    ("mask", "blocks", "visible"),
    [
        (splash.FullMask((LENGTH, LENGTH)), BLOCKS**2, 1),
        (CAUSAL, CAUSAL_BLOCKS, 1 / 2),
        (splash.LocalMask((LENGTH, LENGTH), (BLOCK, 0), 0), 2 * BLOCKS - 1, 1 / 8 - 1 / 128),
    ],
    ids=["full", "causal", "window"],
)
def test_splash_skips_the_blocks_that_its_mask_hides(ideal, mask, blocks, visible):
    report = ideal(text_of(lambda *qkv: splash_kernel(mask)(*qkv), *QKV))
    assert report["flops"] == pytest.approx(DENSE_FLOPS * visible)
    wanted_s = DENSE_FLOPS * blocks / BLOCKS**2 / PEAK
    assert time_of(report, "splash_mha_fwd") == pytest.approx(wanted_s, rel=0.01)


@pytest.mark.parametrize(
    ("sizes", "matmuls"),
    [
        ({"block_q_dq": BLOCK, "block_kv_dq": BLOCK}, {"fwd": 2, "dq": 3, "dkv": 4}),
        ({"use_fused_bwd_kernel": True}, {"fwd": 2, "dkv": 5}),
    ],
)
def test_recomputed_scores_take_time_but_are_no_flops(ideal, sizes, matmuls):
    report = ideal(text_of(gradient(splash_kernel(CAUSAL, **sizes)), *QKV))
    assert report["flops"] == pytest.approx(3 * DENSE_FLOPS / 2, rel=1e-3)
    matmul_s = DENSE_FLOPS / 2 * CAUSAL_BLOCKS / BLOCKS**2 / PEAK
    for name, count in matmuls.items():
        assert time_of(report, f"splash_mha_{name}") == pytest.approx(count * matmul_s, rel=0.01)


def test_a_mask_is_found_through_a_batch_a_loop_and_a_checkpoint(ideal):
    kernel = splash_kernel(CAUSAL, splash.make_splash_mqa, use_fused_bwd_kernel=True)

    def layers(q, k, v):
        layer = jax.checkpoint(lambda q, _: (jax.vmap(kernel)(q, k, v), None))
        return jax.lax.scan(layer, q, length=3)[0]

    shared = bf16(2, LENGTH, WIDTH)
    report = ideal(text_of(gradient(layers), bf16(2, HEADS, LENGTH, WIDTH), shared, shared))
    assert report["flops"] == pytest.approx(3 * 2 * 3 * DENSE_FLOPS / 2, rel=1e-3)


def test_a_mask_that_is_an_argument_is_timed_as_dense_with_a_note(ideal):
    report = ideal(text_of(lambda kernel, *qkv: kernel(*qkv), splash_kernel(CAUSAL), *QKV))
    assert time_of(report, "splash") == pytest.approx(DENSE_FLOPS / PEAK, rel=0.01)
    assert any("with no block skipped" in note for note in report["notes"])


def test_the_device_with_the_last_queries_sets_the_time(ideal):
    mesh, spec = jax.sharding.AbstractMesh((4,), ("cp",)), jax.sharding.PartitionSpec
    kernel = splash_kernel(CAUSAL, shards=4)
    tables = kernel.manual_sharding_spec(jax.sharding.NamedSharding(mesh, spec(None, "cp")))
    attend = jax.shard_map(
        lambda kernel, *qkv: kernel(*qkv),
        mesh=mesh,
        in_specs=(tables, spec(None, "cp"), spec(), spec()),
        out_specs=spec(None, "cp"),
        check_vma=False,
    )
    report = ideal(text_of(partial(attend, kernel), *QKV), pod="v5e-4")
    assert report["flops"] == pytest.approx(DENSE_FLOPS / 2)
    wanted_s = DENSE_FLOPS * (2 * BLOCKS - 1) / BLOCKS**2 / PEAK
    assert time_of(report, "splash") == pytest.approx(wanted_s, rel=0.01)
    mean_s = DENSE_FLOPS * (BLOCKS + 1) / (2 * BLOCKS) / 4 / PEAK
    assert report["time"]["idle_s"] == pytest.approx(wanted_s - mean_s, rel=0.01)
    assert report["straggler"]["position"] == {"cp": 3}


def test_a_built_in_model_and_splash_have_one_cost(podsim, saved):
    model = (
        f"layers=1,d_model=128,d_ff=128,heads={HEADS},kv_heads={HEADS},head_dim={WIDTH},vocab=128"
    )
    flags = ["--pod", "v6e-1", "--time-only"]
    flags += ["--set", "chip.grid_step_us=0"]  # only JAX's grid visits the hidden blocks
    step = ["prefill", "--model", f"{model},gated_mlp=1,tied=0", "--seq", LENGTH, "--batch", 1]
    text = text_of(splash_kernel(CAUSAL, block_q=1024, block_kv=1024).__call__, *QKV)
    own_s = time_of(podsim(*step, *flags), "attention")
    assert time_of(podsim("run", saved(text), *flags), "splash") == pytest.approx(own_s, rel=0.01)


@pytest.mark.parametrize(("causal", "blocks"), [(False, BLOCKS**2), (True, CAUSAL_BLOCKS)])
def test_flash_attention_has_its_blocks_and_its_mask_in_its_body(ideal, causal, blocks):
    sizes = flash.BlockSizes(BLOCK, BLOCK, BLOCK, 1, *[BLOCK] * 7)
    attend = partial(flash.flash_attention, causal=causal, block_sizes=sizes)
    text = text_of(gradient(attend), *[bf16(1, HEADS, LENGTH, WIDTH)] * 3)
    report = ideal(text, "--set", "chip.grid_step_us=10")
    assert report["flops"] == pytest.approx(3 * DENSE_FLOPS / (1 + causal), rel=1e-3)
    matmul_s, steps_s = DENSE_FLOPS / 2 * blocks / BLOCKS**2 / PEAK, HEADS * BLOCKS**2 * 10e-6
    for name, count in {"attention_kernel": 2, "dq": 3, "dkv": 4}.items():
        assert time_of(report, name) == pytest.approx(count * matmul_s + steps_s, rel=0.01)


def test_paged_attention_reads_the_pages_in_its_table(ideal):
    sequences, pages, page_size = 8, 64, 64
    cache = bf16(2, 10_000, page_size, 128)
    attend = partial(paged.paged_attention, pages_per_compute_block=8)
    arguments = bf16(sequences, 16, 128), cache, cache, i32(sequences), i32(sequences, pages)
    read_bytes = 2 * sequences * pages * page_size * 2 * 128 * 2
    found_s = time_of(ideal(text_of(attend, *arguments)), "paged")
    assert found_s == pytest.approx(read_bytes / HBM, rel=0.01)


def gmm_text(rows, groups, side, tiling):
    multiply = partial(megablox.gmm, preferred_element_type=jnp.bfloat16, tiling=tiling)
    return text_of(multiply, bf16(rows, side), bf16(groups, side, side), i32(groups))


def test_each_boundary_between_groups_costs_a_tile(ideal):
    report = ideal(gmm_text(8192, 8, 4096, (1024, 1024, 1024)), "--set", "chip.vector_alus=1024")
    assert report["flops"] == pytest.approx(2 * 8192 * 4096**2)
    wanted_s = 2 * (8192 + 7 * 1024) * 4096**2 / PEAK
    assert time_of(report, "gmm") == pytest.approx(wanted_s, rel=0.01)


def test_small_tiles_of_gmm_wait_for_hbm(ideal):
    report = ideal(gmm_text(8192, 1, 4096, (128, 256, 512)))
    moved = 64 * 8 * (16 * (128 * 256 + 256 * 512) + 128 * 512) * 2
    assert time_of(report, "gmm") == pytest.approx(moved / HBM, rel=0.01)


def test_the_gradient_of_gmm_is_gmm_and_tgmm(ideal, tmp_path):
    def loss(x, w, sizes):
        return megablox.gmm(x, w, sizes, tiling=(256, 256, 256)).sum()

    text = text_of(jax.grad(loss, (0, 1)), bf16(1024, 512), bf16(4, 512, 256), i32(4))
    report = ideal(text, "--trace", tmp_path / "trace.json")
    assert report["flops"] == pytest.approx(2 * 2 * 1024 * 512 * 256)
    operands = {step["op"]: step["operands"] for step in report["steps"]}
    assert operands["tgmm"][0] == "bf16[1024,512]"  # The tables of groups come before it.
    spans = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert {"gmm", "tgmm"} <= {span["name"].split("/")[-1].split()[0] for span in spans}


RAGGED_DOT = """
func.func @main(%x: {x}, %w: {w}, %sizes: tensor<8xi32>) -> {x} {{
  %0 = "chlo.ragged_dot"(%x, %w, %sizes) {{{marks} ragged_dot_dimension_numbers = #chlo.ragged_dot<
    lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [1],
    lhs_ragged_dimensions = [0], rhs_group_dimensions = [0]>}} : ({x}, {w}, tensor<8xi32>) -> {x}
  return %0 : {x}
}}
"""


def ragged_dot_text(tiling=None):
    marks = f'mhlo.frontend_attributes = {{ragged_dot_tiling = "{tiling}"}},' if tiling else ""
    return RAGGED_DOT.format(x="tensor<8192x4096xbf16>", w="tensor<8x4096x4096xbf16>", marks=marks)


def test_ragged_dot_and_gmm_have_one_cost(podsim, saved):
    def report(text):
        return podsim("run", saved(text), "--pod", "v5p-1x1x1", "--time-only")

    gmm_s = time_of(report(gmm_text(8192, 8, 4096, (512, 1024, 2048))), "gmm")
    assert time_of(report(ragged_dot_text("512,1024,2048")), "ragged_dot") == gmm_s
    message = podsim.fails("run", saved(ragged_dot_text("512,0")), "--pod", "v5e-1")
    assert "ragged_dot_tiling should be three sizes" in message


@pytest.mark.parametrize("expands", [False, True])
def test_an_expanded_ragged_dot_multiplies_by_every_group(ideal, expands):
    report = ideal(ragged_dot_text(), f"--set=chip.expands_ragged_dots={str(expands).lower()}")
    assert (report["time_s"] > 8 * 2 * 8192 * 4096**2 / PEAK) == expands
    assert any("every group" in note for note in report["notes"]) == expands


def double(x, **options):
    def kernel(x_ref, out_ref):
        out_ref[...] = 2 * x_ref[...]

    return pl.pallas_call(kernel, out_shape=bf16(*x.shape), name="double", **options)(x)


def estimated(flops=0, bytes_accessed=0, **more):
    estimate = pl.CostEstimate(
        flops=flops, bytes_accessed=bytes_accessed, transcendentals=0, **more
    )
    return partial(double, cost_estimate=estimate)


@pytest.mark.parametrize(("flops", "moved"), [(10**12, 10**6), (10**6, 10**9)])
def test_an_estimate_is_timed_by_its_roofline(ideal, flops, moved):
    report = ideal(text_of(estimated(flops, moved), bf16(16, 128)))
    assert report["time_s"] == pytest.approx(max(flops / PEAK, moved / HBM), rel=0.01)


def test_remote_bytes_go_on_the_links(ideal):
    mesh, rows = jax.sharding.AbstractMesh((2,), ("x",)), jax.sharding.PartitionSpec("x")
    send = estimated(10**9, remote_bytes_transferred=10**9)
    send = jax.shard_map(send, mesh=mesh, in_specs=rows, out_specs=rows, check_vma=False)
    report = ideal(text_of(send, bf16(32, 128)), pod="v5e-2x1")
    assert report["time_s"] == pytest.approx(1e9 / LINK, rel=0.01)
    assert report["links"]["bytes_priced"] == 2e9
    assert report["collectives"][0]["exposed_s"] == pytest.approx(1e9 / LINK, rel=0.01)


@pytest.mark.parametrize(("aliases", "arrays"), [({}, 3), ({0: 0}, 2)])
def test_an_aliased_result_takes_no_more_hbm(ideal, aliases, arrays):
    kernel = partial(estimated(1), input_output_aliases=aliases)
    report = ideal(text_of(lambda x: kernel(x + 1), bf16(1024, 1024)))
    assert report["hbm_peak_bytes"] == arrays * 2 * 1024**2


def test_refusals_give_the_way_out(podsim, saved):
    unknown = saved(text_of(double, bf16(16, 128)))
    message = podsim.fails("run", unknown, "--pod", "v5e-1", "--time-only")
    assert re.search("'double' cannot be timed.*cost_estimate.*python -m podsim", message)
    known = saved(text_of(estimated(1), bf16(16, 128)))
    message = podsim.fails("run", known, "--pod", "v5e-1", status=3)
    assert re.search("'double' gives no values.*--time-only.*python -m podsim", message)


def test_a_damaged_body_gives_a_time_or_one_error(podsim, saved):
    text = gmm_text(256, 2, 256, (128, 128, 128))
    body = re.search(r"body\\22: \\22([^\\]+)", text)[1]
    whole, seeded = base64.b64decode(body), random.Random(0)
    for _ in range(20):
        damaged = bytearray(whole[: seeded.choice([len(whole), seeded.randrange(1, len(whole))])])
        for _ in range(10):
            damaged[seeded.randrange(min(len(damaged), 900))] = seeded.randrange(256)
        path = saved(text.replace(body, base64.b64encode(damaged).decode()))
        done = podsim.run("run", path, "--pod", "v5e-1", "--time-only", "--json")
        assert done.returncode == 0, done.stderr
        assert json.loads(done.stdout)["flops"] == 2 * 256**3
