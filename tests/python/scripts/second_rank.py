"""Looks at the other of two ranks on a v5e-4, and starves it. It ends with an exception."""

import os
import resource
from pathlib import Path

import jax
import numpy as np

MIB = 2**20
launcher = Path(f"/proc/{os.getppid()}/task")
ranks = {int(pid) for file in launcher.glob("*/children") for pid in file.read_text().split()}
[other] = ranks - {os.getpid()}


def status(key, pid=other):
    return int(Path(f"/proc/{pid}/status").read_text().split(f"\n{key}:")[1].split()[0])


devices = sorted(jax.devices(), key=lambda device: device.coords)  # as the ranks take them
assert "jaxlib" not in Path(f"/proc/{other}/maps").read_text()
large = np.ones(64 * MIB, np.int8)
before_kib = status("VmRSS"), status("VmRSS", "self")
held = jax.device_put(large, devices[3])
assert status("VmRSS") - before_kib[0] > 60 * 1024
assert status("VmRSS", "self") - before_kib[1] < 32 * 1024

small = jax.device_put(np.arange(4), devices[2])
with np.testing.assert_raises_regex(Exception, "callback on the host cannot use the devices"):
    jax.jit(lambda a: jax.pure_callback(lambda _: np.asarray(small + 1), a, a))(small)


def put_distinct():
    large[0] += 1
    return jax.device_put(large, devices[2])


# With room for two more such arrays, the rank can take twenty only if it frees those that go.
resource.prlimit(other, resource.RLIMIT_AS, (status("VmSize") * 1024 + 160 * MIB, -1))
for _ in range(20):
    put_distinct()
with np.testing.assert_raises_regex(Exception, "RESOURCE_EXHAUSTED: .*rank 1: "):
    kept = [put_distinct() for _ in range(20)]
copies = [jax.device_put(held, devices[2]) for _ in range(20)]  # These share its memory.
everywhere = jax.NamedSharding(jax.sharding.Mesh(np.array(devices), "x"), jax.P())
with np.testing.assert_raises_regex(Exception, "RESOURCE_EXHAUSTED"):
    jax.jit(lambda a: a + jax.lax.iota(a.dtype, 64 * MIB))(jax.device_put(1, everywhere))
np.testing.assert_array_equal(jax.device_put(1, everywhere) + 2, 3)
raise LookupError("all is well")
