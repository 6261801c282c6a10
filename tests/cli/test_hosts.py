"""Several hosts: network namespaces that share no working folder and talk over TCP."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

pytestmark = pytest.mark.slow
ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture
def cluster(podsim, tmp_path):
    """Gives a run's report, and the bytes that each host sent."""
    if subprocess.run(["unshare", "--map-root-user", "--net", "--mount", "true"]).returncode:
        pytest.skip("this machine does not allow namespaces")

    def run(hosts, slots, mapping, *words):
        launcher = [ROOT / "scripts/mpirun-namespaces", str(hosts), str(slots), *mapping.split()]
        output = subprocess.check_output(
            [*launcher, podsim.program, *words, "--json"],
            cwd=tmp_path,
            env=os.environ | {"TRAFFIC": "traffic"},
            stdin=subprocess.DEVNULL,
            timeout=200,
        )
        return json.loads(output), np.loadtxt(tmp_path / "traffic")

    return run


@pytest.mark.parametrize(("hosts", "mapping"), [(4, "-n 16 --map-by node"), (3, "-n 5")])
def test_only_the_first_host_has_the_files(podsim, cluster, tmp_path, monkeypatch, hosts, mapping):
    monkeypatch.chdir(tmp_path)
    a = np.random.default_rng(0).integers(-9, 9, size=(96, 96))
    np.save("a.npy", a)
    Path("pod.cfg").write_text('version = 1;\nbase = "v5e-16";\n')
    words = ["matmul", "A[I_x,J_y] * B[J_x,K_y] -> C[I_x,K_y]", "--pod", "pod.cfg"]
    words += ["--in", "a.npy", "--in", "a.npy", "--out-dtype", "f32"]
    report, _ = cluster(hosts, 4 if hosts == 4 else 2, mapping, *words, "--out", "result")
    np.testing.assert_array_equal(np.load("result/out0.npy"), a @ a)
    alone = podsim(*words)
    assert (report["checksum"], report["time_s"]) == (alone["checksum"], alone["time_s"])
    assert (report["machines"]["count"], report["links"]["moved_as_priced"]) == (hosts, True)


@pytest.mark.parametrize("mapping", ["slot", "node"])
def test_neighbours_share_a_host(cluster, mapping):
    """Each host gets a 2x2 block, so of a shift along y only two chips' data leaves it."""
    words = [4, 4, f"-n 16 --map-by {mapping}", "collective", "permute", "--bytes", "1MiB"]
    report, sent_bytes = cluster(*words, "--over", "y")
    blocks = np.array(report["machines"]["of_chip"]).reshape(2, 2, 2, 2).transpose(0, 2, 1, 3)
    assert sorted(blocks.reshape(4, 4).tolist()) == [[host] * 4 for host in range(4)]
    assert report["machines"]["links_between"] == 8
    _, other_bytes = cluster(*words, "--groups", ";".join(f"{n},{n + 1}" for n in range(0, 16, 2)))
    np.testing.assert_allclose(sent_bytes - other_bytes, 2 * 2**20, rtol=0.1)
