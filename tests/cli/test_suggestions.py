"""A misspelt name gets the one that was meant."""

import pytest


@pytest.mark.parametrize(
    ("words", "meant"),
    [
        ("tpoo", "topo"),
        ("topo --pdo v5e-16", "--pod"),
        ("topo -pod v5e-16", "--pod"),
        ("matmul --time_only", "--time-only"),
        ("topo --pod v5ee-16", "v5e-16"),
        ("topo --pod V5E16", "v5e-16"),
        ("topo --pod tpu7-128", "tpu7x-128"),
        ("topo --pod tpu-v5p-4x4x8", "v5p-4x4x8"),
        ("topo --pod v5litpod-16", "v5litepod-16"),
        ("collective allreduce --bytes 1MB", "all-reduce"),
        ("train --model lama-3-8b", "llama-3-8b"),
    ],
)
def test_misspellings(podsim, words, meant):
    assert f"did you mean '{meant}'" in podsim.fails(*words.split())
