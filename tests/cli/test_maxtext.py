"""MaxText's settings give the run that the same flags do."""

import pytest

SIZES = (
    "base_num_decoder_layers=4 base_emb_dim=256 base_mlp_dim=512 base_num_query_heads=4 "
    "base_num_kv_heads=2 head_dim=64 vocab_size=512 max_target_length=128 compile_topology=v5e-8"
)
MODEL = "--model layers=4,d_model=256,d_ff=512,heads=4,kv_heads=2,vocab=512 --pod v5e-8"
FIGURES = ["time_s", "hbm_peak_bytes", "params", "recipe", "offloaded_bytes"]


@pytest.mark.parametrize(
    ("command", "settings", "flags"),
    [
        ("train", "", "--batch 96"),
        (
            "train",
            "per_device_batch_size=0.25 ici_tensor_parallelism=4",
            "--batch 2 --mesh fsdp=2,tp=4",
        ),
        (
            "train",
            "per_device_batch_size=1 gradient_accumulation_steps=2 compile_topology_num_slices=2 "
            "shard_optimizer_over_data=True ici_fsdp_parallelism=8 weight_dtype=bfloat16",
            "--batch 32 --accumulate 2 --slices 2 --mesh dp=2,fsdp=8 --shard-optimizer "
            "--param-dtype bf16",
        ),
        (
            "train",
            "per_device_batch_size=1 dcn_fsdp_parallelism=2 ici_data_parallelism=2",
            "--batch 16 --slices 2 --mesh fsdp=8,dp=2",
        ),
        (
            "train",
            "per_device_batch_size=1 dcn_fsdp_parallelism=2 dcn_data_parallelism=2",
            "--batch 32 --slices 4 --mesh dp=2,fsdp=16",
        ),
        (
            "train",
            "per_device_batch_size=2 ici_pipeline_parallelism=2 num_pipeline_microbatches=4",
            "--batch 16 --mesh pp=2,fsdp=4 --microbatches 4 --pipeline-repeats 2",
        ),
        (
            "train",
            "remat_policy=custom decoder_layer_input=offload qkv_proj=device mlpwo=offload "
            "optimizer_memory_host_offload=true quantization=int8 attention=dot_product",
            "--batch 96 --save q,k,v --offload layer_input,mlp_out,optimizer "
            "--dtype int8 --attention dense",
        ),
        (
            "train",
            "remat_policy=save_dot_except_mlp capacity_factor=-1",
            "--batch 96 --save q,k,v,out",
        ),
        (
            "decode",
            "per_device_batch_size=1 ici_fsdp_parallelism=2 ici_autoregressive_parallelism=-1 "
            "quantize_kvcache=True",
            "--batch 8 --mesh fsdp=2,tp=4 --kv-dtype int8",
        ),
    ],
)
def test_settings_are_flags(podsim, command, settings, flags):
    launcher = "python3 -m MaxText.train configs/base.yml"
    got = podsim(command, *f"{launcher} {SIZES} {settings}".split())
    length = "--context" if command == "decode" else "--seq"
    want = podsim(command, *MODEL.split(), length, 128, *flags.split())
    assert [got[key] for key in FIGURES] == [want[key] for key in FIGURES]
    assert got["warnings"] == want["warnings"]


def test_the_parameter_scale_doubles_three_sets_of_sizes_in_turn(podsim):
    model = podsim("decode", "global_parameter_scale=32", "--pod", "v5e-1")["model"]
    sizes = [model[key] for key in ("d_ff", "heads", "d_model", "layers", "head_dim")]
    assert sizes == [7168 * 4, 16 * 4, 2048 * 4, 16 * 2, 128]


def test_no_setting_passes_in_silence(podsim):
    extras = "run_name=a enable_checkpointing=false sa_block_q=512 remat_polcy=none context=device"
    report = podsim(
        "train", *SIZES.split(), *extras.split(), "per_device_batch_size=4", "--batch", 8
    )
    notes, warnings = " ".join(report["notes"]), " ".join(report["warnings"])
    assert "run_name, enable_checkpointing" in notes
    assert "win over MaxText's settings: --batch" in notes
    assert "sa_block_q, remat_polcy (did you mean 'remat_policy'?)" in warnings
    assert "remat_policy=custom" in warnings
    assert report["recipe"]["batch"] == 8
    extras = "remat_policy=minimal gradient_accumulation_steps=4 mu_dtype=bfloat16"
    assert podsim("decode", *SIZES.split(), *extras.split())["warnings"][:2] == [
        "decode has no use for the settings that give: --accumulate, --remat",
        "these settings are not modelled: mu_dtype",
    ]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ("ici_tensor_parallelism=-1", "ici_fsdp_parallelism is too"),
        ("ici_tensor_parallelism=0", "is not a count"),
        ("dcn_data_parallelism=2 compile_topology_num_slices=3", "compile_topology_num_slices=2"),
        ("remat_policy=save_qkv", "remat_policy: unknown value"),
        ("per_device_batch_size=0.3", "--batch 2"),
        ("capacity_factor=-banana", "capacity_factor: '-banana' is not a number"),
        ("ici_tensor_parallelism=8", "is ici_fsdp_parallelism=2 ici_tensor_parallelism=4"),
        (
            "ici_pipeline_parallelism=2 num_layers_per_pipeline_stage=3",
            "per_pipeline_stage=2 would",
        ),
        ("model_name=mixtral-8x22b", "a config.json gives any other"),
        ("models/mine.yml", "unexpected argument"),
    ],
)
def test_bad_settings(podsim, settings, words):
    assert words in podsim.fails("train", *SIZES.split(), *settings.split())
