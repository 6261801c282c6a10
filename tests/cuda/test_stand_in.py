"""The stand-in runs a right kernel, and stops each kind of wrong one."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ABORTS, FAULTS = -6, -11
CASES = {
    "show(waits=True)": (0, "64 1 66"),
    "show(waits=False)": (0, "0 63 126"),
    "launch('at_offset')": (0, ""),
    "multiply(lda=4)": (0, ""),
    "multiply(lda=3)": (ABORTS, "leading dimension of A"),
    "multiply(lda=125)": (ABORTS, "overrun an allocation"),
    "c.string_at(numbers, 1)": (FAULTS, ""),
    "on_another_thread(download)": (ABORTS, "no current context"),
    "free(), download()": (ABORTS, "is freed"),
    "free(), launch('reverse')": (ABORTS, "is freed"),
    "launch('reverse', array=c.cast(host, c.c_void_p))": (ABORTS, "not a device address"),
    "launch('reverse', array=allocate())": (ABORTS, "reads device memory that nothing wrote"),
    "launch('reverse', threads=128)": (ABORTS, "a block cannot have 128"),
    "launch('no_barrier')": (ABORTS, "shared memory"),
    "launch('no_second_barrier', 3)": (ABORTS, "a race"),
    "launch('stale_shared')": (ABORTS, "reads shared memory that nothing wrote"),
    "launch('half_barrier')": (ABORTS, "not all threads reach the barrier"),
    "launch('across_blocks')": (ABORTS, "of another block"),
    "launch('at_offset', 1)": (ABORTS, "at offset 512 of an allocation of 512"),
    "launch('at_offset', -1)": (ABORTS, "outside device memory"),
    "launch('misaligned')": (ABORTS, "misaligned"),
    "launch('wide_shift', 32)": (ABORTS, "a shift is too wide"),
    "launch('overflow', 65536)": (ABORTS, "a signed product overflows"),
    "launch('wide_float', 1)": (ABORTS, "does not fit"),
}


def outcomes(build, cases):
    script, library = Path(__file__).with_name("misuses.py"), build / "tests/cuda/lib/libcuda.so.1"
    command = [sys.executable, script, library, *cases]
    said = subprocess.run(command, capture_output=True, text=True, timeout=120).stderr
    endings = re.findall(r"(.*?)\[status (-?\d+)\]", said, re.DOTALL)
    assert len(endings) == len(cases), said
    return endings


def test_each_misuse_is_caught(build, stand_in):
    endings = outcomes(build, CASES)
    for (case, (status, words)), (message, got) in zip(CASES.items(), endings, strict=True):
        assert (int(got), words in message) == (status, True), (case, message)


@pytest.mark.slow
def test_the_real_nvrtc_judges_each_program(build, stand_in, nvrtc):
    """Only its assembler knows that static shared memory ends at 48 KiB."""
    stand_in(nvrtc=nvrtc)
    kernel = "__global__ void f(char *a) { __shared__ char s[%d]; s[*a] = 1; *a = s[a[1]]; }"
    cases = [f"os._exit(not compile_image(b'{kernel % size}'))" for size in (49152, 49153)]
    assert [status for _, status in outcomes(build, cases)] == ["0", "1"]
