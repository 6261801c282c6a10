"""Runs the CUDA back end on the stand-in; or, if scripts/test-gpu asks, on this host's GPU."""

import os
import re
import runpy
from pathlib import Path

import pytest

CLI = runpy.run_path(str(Path(__file__).parents[1] / "cli/conftest.py"))
BUILD = Path(CLI["PROGRAM"]).parent


@pytest.fixture(scope="session")
def podsim():
    return CLI["Podsim"]()


@pytest.fixture(scope="session")
def build():
    return BUILD


@pytest.fixture(scope="session")
def has_gpu():
    return "PODSIM_TEST_GPU" in os.environ


@pytest.fixture
def stand_in(monkeypatch, tmp_path):
    """Gives a function that changes its settings. What it is asked to do goes to tmp_path/log."""

    def configure(**settings):
        for name, value in settings.items():
            monkeypatch.setenv(f"STAND_IN_{name.upper()}", str(value))

    monkeypatch.setenv("LD_LIBRARY_PATH", str(BUILD / "tests/cuda/lib"), prepend=":")
    configure(log=tmp_path / "log", nvrtc=os.environ.get("STAND_IN_NVRTC", ""))
    return configure


@pytest.fixture
def gpu(request, has_gpu):
    if not has_gpu:
        request.getfixturevalue("stand_in")


@pytest.fixture(scope="session")
def nvrtc():
    """The real library: that of scripts/test-cuda, or one that CMake has found."""
    found = re.search(r"^NVRTC_LIBRARY:\w+=(/.*)", (BUILD / "CMakeCache.txt").read_text(), re.M)
    path = os.environ.get("STAND_IN_NVRTC") or (found and found[1])
    if not path:
        pytest.skip("NVRTC is not installed; scripts/test-cuda installs it")
    return Path(path)
