"""Each fitted or assumed mechanism, alone on an ideal pod, against its closed form."""

import pytest

HBM = 820e9  # of v5e, as are the next two
PEAK = 197e12
NIC = 3.125e9
TWO_MATMULS = """
func.func public @main(%x: {0}, %w: tensor<1024x1024xbf16>) -> {0} {{
  %0 = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0] : {1}
  %1 = stablehlo.dot_general %0, %w, contracting_dims = [1] x [0] : {1}
  return %1 : {0}
}}
"""


@pytest.fixture
def ideal(podsim):
    def report(*args, **settings):
        flags = [f"--set={key.replace('_', '.', 1)}={value}" for key, value in settings.items()]
        return podsim(*args, "--ideal", "--time-only", *flags)

    return report


def matmul(m, k, n):
    return ["matmul", "A[M,K] * B[K,N] -> C[M,N]", "--dims", f"M={m},K={k},N={n}", "--pod", "v5e-1"]


def two_matmuls(folder, rows):
    activations = f"tensor<{rows}x1024xbf16>"
    path = folder / "two.mlir"
    path.write_text(
        TWO_MATMULS.format(activations, f"({activations}, tensor<1024x1024xbf16>) -> {activations}")
    )
    return ["run", path, "--pod", "v5e-1"]


def hbm_bytes(report):
    return pytest.approx(report["hbm_utilisation"] * HBM * report["time_s"], rel=1e-6)


def test_as_much_of_the_largest_argument_stays_as_there_is_room_for(ideal):
    thin, small, mib = [*matmul(8, 2048, 2048), "--same-operands"], 2 * 8 * 2048, 2**20
    large = 8 * mib
    assert hbm_bytes(ideal(*thin, chip_resident_mib=8)) == 2 * small
    assert hbm_bytes(ideal(*thin, chip_resident_mib=7)) == mib + 2 * small
    cramped = ideal(*thin, chip_resident_mib=8, chip_vmem_mib_per_core=4)
    assert hbm_bytes(cramped) == large - 3 * mib + 2 * small
    by_vector = ideal(*matmul(1, 2048, 2048), "--same-operands", chip_resident_mib=8)
    assert by_vector["time_s"] > large / HBM


@pytest.mark.parametrize(
    "generation", ["v2", "v3", "v4", "v5e", "v5p", "v6e", "tpu7x", "tpu8t", "tpu8i"]
)
def test_by_default_every_operand_comes_from_hbm(podsim, generation):
    thin = [*matmul(8, 4096, 2048)[:-1], f"{generation}-1x1", "--time-only"]
    chip = podsim("topo", "--pod", generation)["hardware"]
    bytes_per_s = 1e9 * chip["chip.hbm_gbytes_per_s"] / chip["chip.devices"]
    for flags in [], ["--ideal"], ["--set", "chip.resident_mib=16"]:
        assert podsim(*thin, *flags)["time_s"] > 2 * 4096 * 2048 / bytes_per_s


def test_a_note_tells_of_a_resident_argument_just_if_it_saves_time(podsim, ideal):
    def notes(*dims):
        return " ".join(ideal(*matmul(*dims), "--same-operands", chip_resident_mib=8)["notes"])

    assert "stay on the chip from run to run (6% of B" in notes(8, 8192, 8192)
    assert "stay on the chip" not in notes(2048, 2048, 2048)
    sweep = podsim.text("sweep", *matmul(8, 2048, "1024..8192")[:-1], "v6e-1", "--same-operands")
    assert sweep.count("stay on the chip") == 1


def test_a_result_stays_in_vmem_if_there_is_room(ideal, tmp_path):
    program, mib = two_matmuls(tmp_path, 8192), 2**20
    outer_bytes = 2 * 16 * mib + 2 * 2 * mib
    assert hbm_bytes(ideal(*program, chip_spare_vmem_share=0.25)) == outer_bytes
    # The room that the result cannot use holds the weights, which are then read once.
    spilled_bytes = outer_bytes + 2 * 16 * mib - 2 * mib
    assert hbm_bytes(ideal(*program, chip_spare_vmem_share=0.24)) == spilled_bytes


def test_a_matmul_takes_as_long_among_others_as_alone(podsim, tmp_path):
    lone = podsim(*matmul(65536, 1024, 1024), "--time-only")["time"]["compute_s"]
    both = podsim(*two_matmuls(tmp_path, 65536), "--time-only")["time"]["compute_s"]
    assert both == pytest.approx(2 * lone, rel=1e-6)


def test_only_the_slowest_branch_counts_in_the_traffic(ideal, tmp_path):
    x = "tensor<1024xf32>"
    hop = '"stablehlo.collective_permute"({}) <{{source_target_pairs = '
    hop += f"dense<[[0, 1], [1, 0]]> : tensor<2x2xi64>}}}}> : ({x}) -> {x}"
    (tmp_path / "p.mlir").write_text(
        f"""module attributes {{mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 2 : i32}} {{
        func.func public @main(%i: tensor<i32>, %x: {x}) -> {x} {{
          %0 = "stablehlo.case"(%i) ({{
            %1 = {hop.format("%x")}
            stablehlo.return %1 : {x}
          }}, {{
            %2 = {hop.format("%x")}
            %3 = {hop.format("%2")}
            stablehlo.return %3 : {x}
          }}) : (tensor<i32>) -> {x}
          return %0 : {x}
        }}}}"""
    )
    report = ideal("run", tmp_path / "p.mlir", "--pod", "v5e-2x1")
    assert [collective["count"] for collective in report["collectives"]] == [0, 1, 1]
    assert report["links"]["bytes_priced"] == 2 * 2 * 4096


def test_a_ring_is_opened_at_a_very_slow_link(ideal):
    gather = ["collective", "all-gather", "--bytes", "1GB", "--pod", "v5e-16x1", "--wrap", "x"]
    report = ideal(*gather, "--slow", "link:5,0:+x=0.01")
    assert report["time_s"] == pytest.approx(1e9 * 15 / 16 / 45e9, rel=0.02)


def test_weights_arrive_during_collectives_but_no_faster_than_hbm(ideal):
    model = "layers=32,d_model=4096,d_ff=16384,heads=32,kv_heads=32,head_dim=128,vocab=128"
    step = ["decode", "--model", f"{model},gated_mlp=1,tied=0", "--context", 16, "--batch", 1]
    step += ["--pod", "v5e-8", "--mesh", "tp=8"]
    weights_s = 2 * 32 * (4 * 4096**2 + 3 * 4096 * 16384) / 8 / HBM
    early, late = ideal(*step), ideal(*step, chip_spare_vmem_share=0)
    assert late["time"]["communication_s"] > 0.1 * weights_s
    assert late["time_s"] >= weights_s + late["time"]["communication_s"]
    assert weights_s <= early["time_s"] <= 1.03 * weights_s


def test_more_slices_do_not_slow_the_arithmetic(podsim):
    def compute_s(slices):
        dims = ["--dims", f"I=8192,J={1024 * slices},K=8192", "--pod", "v5e-4", "--slices", slices]
        summed = "A[I,J_slice] * B[J_slice,K] -> C[I,K]"
        return podsim("matmul", summed, *dims, "--time-only")["time"]["compute_s"]

    assert compute_s(16) == compute_s(2)


def test_a_nic_reaches_its_efficiency(ideal):
    across = ["collective", "all-reduce", "--bytes", "1GB", "--over", "slice", "--slices", 2]
    report = ideal(*across, "--pod", "v5e-8", dcn_efficiency=0.5)
    assert report["time_s"] == pytest.approx(1e9 / (0.5 * NIC), rel=0.01)


def test_offloading_costs_no_hbm_and_no_time_while_the_host_keeps_up(ideal):
    step = ["train", "--model", "llama-3-8b", "--seq", 8192, "--batch", 48, "--pod", "v6e-16"]
    step += ["--mesh", "fsdp=16", "--remat", "full"]
    kept, offloaded = (ideal(*step, how, "layer_input,q,out") for how in ("--save", "--offload"))
    one_layer_bytes = 3 * 3 * 8192 * 4096 * 2
    assert offloaded["time"]["transfers_s"] == pytest.approx(2 * 32 * one_layer_bytes / 32e9)
    assert offloaded["time_s"] == pytest.approx(kept["time_s"], rel=0.02)
    # One layer's are in use and one's on their way, and early work may fill a sixteenth of HBM.
    assert kept["hbm_peak_bytes"] - offloaded["hbm_peak_bytes"] >= 30 * one_layer_bytes - 2**31
