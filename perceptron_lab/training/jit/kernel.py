"""Chooses a kernel for a network, compiles it, and caches it in memory."""

import ctypes
import threading
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from perceptron_lab.arrays import round_up
from perceptron_lab.network.layout import PackedLayout
from perceptron_lab.network.model import Network
from perceptron_lab.training.jit.codegen.builder import Builder, Specialization
from perceptron_lab.training.jit.codegen.target import compile_module, get_host_target
from perceptron_lab.training.jit.loop import ENTRY_POINT, emit_kernel
from perceptron_lab.training.jit.records import KernelArguments, KernelSpec
from perceptron_lab.training.losses import CROSS_ENTROPY
from perceptron_lab.training.settings import Settings

MAX_CACHED_KERNELS = 64
_L1_CACHE_BYTES = 32 << 10
_SMALL_BLOCK_VECTORS, _LARGE_BLOCK_VECTORS = 6, 16
_MAX_UNROLLED_INSTRUCTIONS = 1500
_MAX_INLINE_LAYERS = 3
_MAX_SPECIALIZED_SHAPES = 10
# Tracing holds the GIL, so a second tracing thread would gain nothing and would starve the GUI thread.
_TRACE_LOCK = threading.Lock()
# ctypes releases the GIL during the call.
_SIGNATURE = ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_void_p] * len(KernelArguments._fields), ctypes.c_int64)


def build_spec(network: Network, settings: Settings, dtype: Any, batch_size: int, is_multiclass: bool) -> KernelSpec:
    target, dtype = get_host_target(), np.dtype(dtype)
    lanes = target.vector_bytes // dtype.itemsize
    layout = network.build_aligned_layout(lanes, lanes if batch_size == 1 else 1)
    # A block's values should stay in the L1 cache. Weights that exceed it are reread less often in larger blocks.
    is_large = layout.parameter_count * dtype.itemsize > _L1_CACHE_BYTES
    max_size = lanes * (_LARGE_BLOCK_VECTORS if is_large else _SMALL_BLOCK_VECTORS)
    block_count = -(-batch_size // max_size)
    block_size = batch_size if block_count == 1 else round_up(-(-batch_size // block_count), lanes)
    is_cross_entropy, until_solved = settings.loss == CROSS_ENTROPY.name, settings.until_solved
    has_dropout = settings.has_dropout(network)
    return KernelSpec(
        target,
        dtype,
        layout,
        block_size,
        settings.optimizer,
        is_cross_entropy,
        until_solved,
        is_multiclass,
        settings.schedule,
        has_dropout,
    )


def choose_specialization(layout: PackedLayout, block_size: int, lanes: int) -> Specialization:
    """Return the fastest specialization whose compile time is acceptable."""
    weight_count = sum(len(layer.kinds) * (layer.source_stop - layer.first_source) for layer in layout.layers)
    activation_count = sum(len(layer.kinds) * len(layer.activations) for layer in layout.layers)
    vector_count = 1 / lanes if block_size == 1 else -(-block_size // lanes)
    if (3 * weight_count + 25 * activation_count) * vector_count + 50 * len(layout.layers) < _MAX_UNROLLED_INSTRUCTIONS:
        return Specialization.UNROLLED
    if len(layout.layers) <= _MAX_INLINE_LAYERS:
        return Specialization.INLINE
    shapes = {(layer.source_stop - layer.first_source, len(layer.kinds)) for layer in layout.layers}
    return Specialization.SHARED if len(shapes) <= _MAX_SPECIALIZED_SHAPES else Specialization.GENERIC


def trace_kernel(spec: KernelSpec) -> tuple[Builder, int]:
    """Return the module for `spec`, and the number of scratch elements that it needs."""
    lanes = spec.target.vector_bytes // spec.dtype.itemsize
    specialization = choose_specialization(spec.layout, spec.block_size, lanes)
    if spec.image_format and specialization is Specialization.UNROLLED:  # Image rows must be staged in memory.
        specialization = Specialization.INLINE
    builder = Builder(spec.target, spec.dtype, specialization)
    return builder, emit_kernel(builder, spec)


class Kernel(NamedTuple):
    """A compiled training loop. It holds no state, so any number of runs and threads can share it."""

    run: Callable[..., int]
    scratch_size: int
    code_owners: tuple[object, ...]  # They keep the machine code alive.


class _CacheEntry:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.kernel: Kernel | None = None


@lru_cache(MAX_CACHED_KERNELS)
def _get_cache_entry(spec: KernelSpec) -> _CacheEntry:
    return _CacheEntry()


def load_kernel(spec: KernelSpec) -> Kernel:
    """Return the kernel for `spec`. The first caller compiles it, and concurrent ones wait."""
    entry = _get_cache_entry(spec)
    with entry.lock:
        if entry.kernel is None:
            with _TRACE_LOCK:
                builder, scratch_size = trace_kernel(spec)
                source = builder.format_module()
            engine = compile_module(source, spec.target)
            builder.leaf_functions.register_compiled(engine)
            run = _SIGNATURE(engine.get_function_address(ENTRY_POINT))
            entry.kernel = Kernel(run, scratch_size, (engine, builder.leaf_functions))
        return entry.kernel
