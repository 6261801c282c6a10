"""podsim's own declarations of CUDA's calls and constants, against NVIDIA's headers."""

import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.mark.slow
def test_they_match_the_headers(nvrtc):
    """cuBLAS's are checked only where its headers lie beside the others, as in the toolkit."""
    headers = nvrtc.resolve().parents[1] / "include"
    if not (headers / "cuda.h").exists():
        pytest.skip(f"{headers} has no cuda.h; scripts/test-cuda installs it")
    names = re.findall(r"^ +POD_(CU\w+) =", (ROOT / "chip/cuda/api.h").read_text(), re.M)
    has_cublas = (headers / "cublas_api.h").exists()
    if not has_cublas:
        names = [name for name in names if not name.startswith(("CUBLAS_", "CUDA_R_"))]
    assert "CUDA_ERROR_NO_DEVICE" in names
    source = '#include "tests/cuda/declarations.cpp"\n' + "".join(
        f"static_assert(int(POD_{name}) == int({name}));\n" for name in names
    )
    folders = [f"-I{folder}" for folder in (ROOT, ROOT / "include", headers)]
    command = ["g++", "-std=c++17", "-fsyntax-only", f"-DHAS_CUBLAS={has_cublas:d}", *folders]
    subprocess.run([*command, "-x", "c++", "-"], input=source, text=True, check=True)
