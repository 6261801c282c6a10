"""Loads the library into JAX as its TPU plug-in."""

import contextlib
import ctypes
import functools
import os
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from jax.experimental import mesh_utils
from jax.extend.backend import register_backend_factory
from jax.extend.mlir import deserialize_portable_artifact
from jax.interpreters.mlir import make_ir_context
from jaxlib import _profiler, xla_client  # type: ignore[attr-defined]

from podsim import (
    _c,
    _callbacks,
    _clock,
    _colocation,
    _flags,
    _guards,
    _inspection,
    _interrupts,
    _lowering,
    _pallas,
    _summary,
    _transfers,
)
from podsim._library import BadInput, Error
from podsim._ranks import check_alone
from podsim._script import Script

# Only under this name does JAX give a back end TPU lowerings, donation, callbacks and topologies.
PLATFORM = "tpu"


def _text_of(bytecode: bytes) -> str:
    with make_ir_context() as context:
        module = deserialize_portable_artifact(bytecode, context)
        return str(module.operation.get_asm(enable_debug_info=True))


@_c.DECODER  # type: ignore[untyped-decorator]
def _decode(
    code: int, size: int, deliver: Callable[[int, bytes, bool], None], context: int
) -> None:
    try:
        deliver(context, _text_of(ctypes.string_at(code, size)).encode(), False)
    except Exception as error:
        deliver(context, f"JAX cannot read its own program: {error}".encode(), True)


def _mesh_in_order(shape: Sequence[int], devices: Sequence[Any], **_: Any) -> Any:
    return np.asarray(sorted(devices, key=lambda device: device.id)).reshape(shape)


@functools.cache
def _follow_graphs(device_kind: str) -> None:
    """JAX would take a graph for a torus. Its own rule stays for the devices of other pods."""
    own = mesh_utils.device_kind_handler_dict.get(device_kind)

    def lay_mesh(shape: Sequence[int], devices: Sequence[Any], **options: Any) -> Any:
        if getattr(devices[0], "is_on_graph", False):
            return _mesh_in_order(shape, devices)
        return own(shape, devices, **options) if own else None

    mesh_utils.device_kind_handler_dict[device_kind] = lay_mesh


@functools.cache
def load(name: str) -> Any:
    """Makes the library known to jaxlib under a name, and gives its table of functions."""
    # JAX would take a Boardfly for a torus, or refuse it. The ids put near chips together.
    mesh_utils.device_kind_handler_dict["TPU8i"] = _mesh_in_order
    _c.lib.pod_pjrt_set_hooks(_decode, _inspection.inspect)
    api = xla_client.load_pjrt_plugin_dynamically(name, _c.PATH)
    xla_client.initialize_pjrt_plugin(name)
    return api


def make_client(name: str, script: Script, **options: bool) -> Any:
    """A client of JAX's whose devices are the script's."""
    load(name)
    client = xla_client.make_c_api_client(name, {"podsim_script": script.address, **options})
    if (first := client.devices()[0]).is_on_graph:
        _follow_graphs(first.device_kind)
    return client


def serve_jax(script: Callable[[], Script]) -> None:
    """Makes a script's pod JAX's default back end."""
    _guards.install()
    _callbacks.install()
    _pallas.install()
    _lowering.install()
    _inspection.install()
    _colocation.install()
    _interrupts.install()
    _profiler.register_plugin_profiler(load(PLATFORM))

    def start() -> Any:
        _clock.install(script())
        client = make_client(PLATFORM, script(), podsim_is_default=True)
        _transfers.install(script(), client)
        return client

    register_backend_factory(PLATFORM, start, priority=300, fail_quietly=False)
    # Callbacks get their arguments on the CPU back end.
    jax.config.update("jax_platforms", f"{PLATFORM},cpu")


def serve_jax_as_the_environment_asks() -> None:
    """The pod is opened only when JAX needs a device, which a child process may never do."""
    options = os.environ.get(_flags.VARIABLE, "")
    with contextlib.suppress(BadInput):  # That is reported with any other bad flag.
        _flags.pass_to_children(_flags.of_variable(options))

    @functools.cache
    def script() -> Script:
        try:
            check_alone()
            flags = _flags.of_variable(options)
            opened = Script(_flags.words_of(flags))
        except Error as error:
            _flags.exit_with(error)  # JAX would bury an exception among its own.
        _flags.tell_of_default_pod(flags)
        _summary.show_at_exit(opened)
        return opened

    serve_jax(script)
