"""Write each example's program.mlir and arrays.npz: python examples/jax/make.py"""

import sysconfig
from pathlib import Path

import common
import convnet
import experts
import jax
import recurrent
import transformer
from jax.extend import source_info_util


def main() -> None:
    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_num_cpu_devices", 8)
    # To keep the text small and free of this machine's paths, a location is one line of an example.
    jax.config.update("jax_traceback_in_locations_limit", 1)
    jax.config.update("jax_hlo_source_file_canonicalization_regex", ".*/")
    source_info_util.register_exclusion(sysconfig.get_path("purelib"))
    for module in (transformer, experts, convnet, recurrent):
        common.write(module.example(), Path(__file__).parent / module.__name__)


if __name__ == "__main__":
    main()
