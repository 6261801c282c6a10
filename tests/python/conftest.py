"""Makes `import podsim` find the checkout's package and the library that was built."""

import os
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("PODSIM", ROOT / "build/podsim")).resolve()
os.environ["PODSIM"] = str(PROGRAM)
os.environ["PODSIM_LIBRARY"] = str(PROGRAM.with_name("libpodsim.so"))
os.environ["PYTHONPATH"] = str(ROOT / "python")
os.environ["JAX_PLATFORMS"] = "cpu"
sys.path.insert(0, str(ROOT / "python"))
