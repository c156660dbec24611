"""The memory that one run passes to its kernel. Generated code checks no bounds, so all sizes are decided here."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from perceptron_lab.arrays import Bools, Floats, Ints, compute_max_abs
from perceptron_lab.data.images.dataset import PixelRows
from perceptron_lab.network.layout import PackedLayout
from perceptron_lab.network.model import Network
from perceptron_lab.training.classification import compute_thresholds
from perceptron_lab.training.jit import records
from perceptron_lab.training.jit.kernel import Kernel, load_kernel
from perceptron_lab.training.jit.pixels import compute_row_stride
from perceptron_lab.training.jit.records import KernelArguments, KernelSpec
from perceptron_lab.training.losses import LOSS_NAMES
from perceptron_lab.training.settings import MAX_SHIFT
from perceptron_lab.training.stops import Stop

type Checkpoint = tuple[Floats, Any]
_CACHE_LINE_BYTES = 64


def allocate_zeros(shape: tuple[int, ...], dtype: Any) -> Any:
    """Return zeros aligned to a cache line, so that no vector straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    buffer = np.zeros(size + _CACHE_LINE_BYTES, np.uint8)
    start = -buffer.ctypes.data % _CACHE_LINE_BYTES
    return buffer[start : start + size].view(dtype).reshape(shape)


class KernelBuffers:
    def __init__(
        self, spec: KernelSpec, network: Network, trainable_mask: Bools, x: Floats | PixelRows, targets: Floats
    ) -> None:
        self.spec, dtype = spec, spec.dtype
        self.indices = _compute_packed_indices(network, spec.layout)
        self.state = allocate_zeros((records.WEIGHT_MASK + 1, spec.layout.parameter_count), dtype)
        self.state[records.PARAMETERS, self.indices] = network.parameters
        self.state[records.TRAINABLE_MASK, self.indices] = trainable_mask
        self.state[records.WEIGHT_MASK, self.indices] = network.weight_mask
        # Aligning a source range that starts inside a layer adds links, which must stay 0.
        has_partial_range = any(layer.first_source not in network.layer_offsets for layer in network.layers)
        self.has_frozen = has_partial_range or not trainable_mask.all()

        self.options, self.progress = allocate_zeros((), records.OPTIONS), allocate_zeros((), records.PROGRESS)
        self.progress["ordered_epoch"] = -1
        self.order: Ints = allocate_zeros((len(x),), np.int64)
        self.order[:] = np.arange(len(x))
        self._losses = allocate_zeros((records.MAX_EPOCHS_PER_CALL, len(LOSS_NAMES)), np.float64)
        self._losses[:] = np.nan

        # A vector load may extend past the last element of these two.
        lanes, output_count = spec.target.vector_bytes // dtype.itemsize, targets.shape[1]
        self._table, self.max_magnitude = _build_table(x, targets, dtype, lanes)
        self._thresholds = allocate_zeros((output_count + lanes,), dtype)
        self._thresholds[:output_count] = compute_thresholds(network, targets)

    def set_options(self, **values: float) -> None:
        self.options[()] = tuple(values[name] for name in records.OPTIONS.names or ())

    @cached_property
    def _binding(self) -> tuple[Kernel, KernelArguments[Any], list[int]]:
        kernel = load_kernel(self.spec)
        scratch = allocate_zeros((kernel.scratch_size,), self.spec.dtype)
        arrays = KernelArguments(
            self.options, self.progress, self.state, self._table, self.order, self._thresholds, self._losses, scratch
        )
        return kernel, arrays, [array.ctypes.data for array in arrays]

    def run_steps(self, steps: int) -> tuple[Stop, int, Floats]:
        """Run up to `steps` updates. Return why they ended, their count and the losses of the completed epochs."""
        kernel, _arrays, addresses = self._binding
        self.progress["step_count"] = self.progress["epoch_count"] = 0
        stop = Stop(kernel.run(*addresses, steps)) if steps > 0 else Stop.NOT_YET
        if stop == Stop.OVERFLOW:  # The batch's earlier blocks may have added to it.
            self.state[records.GRADIENT] = 0
        return stop, int(self.progress["step_count"]), self._losses[: self.progress["epoch_count"]].copy()

    def create_checkpoint(self) -> Checkpoint:
        return self.state[: records.GRADIENT].copy(), self.progress.copy()

    def restore_checkpoint(self, checkpoint: Checkpoint) -> None:
        self.state[: records.GRADIENT], self.progress[()] = checkpoint
        self.progress["ordered_epoch"] = -1


def _build_table(x: Floats | PixelRows, targets: Floats, dtype: np.dtype[Any], lanes: int) -> tuple[Floats, float]:
    """Return each row's targets and then its inputs, and a bound on their magnitudes that is at least 1."""
    output_count, input_count = targets.shape[1], x.shape[1]
    margin, stride = 0, output_count + input_count
    if isinstance(x, PixelRows):  # A shifted load may start before the first row, or end after the last.
        margin = MAX_SHIFT * (x.image_format.shape.width + 1) * x.image_format.shape.channels
        stride = compute_row_stride(output_count, input_count, dtype)
    table = allocate_zeros((len(x) * stride + 2 * margin + lanes,), dtype)[margin:]
    rows = table[: len(x) * stride].reshape(len(x), stride)
    rows[:, :output_count] = targets
    if isinstance(x, PixelRows):
        rows[:, output_count:].view(np.uint8)[:, :input_count] = x.image_format.apply_inversion(x.pixels)
        return table, max(compute_max_abs(targets), 1.0)
    rows[:, output_count:] = x
    return table, max(compute_max_abs(table), 1.0)


def _compute_packed_indices(network: Network, layout: PackedLayout) -> Ints:
    """Return the index of each of `network.parameters` in the padded vector that `layout` describes."""
    positions, indices = layout.get_unit_positions(), []
    for layer, packed in zip(network.layout.layers, layout.layers, strict=True):
        row_offsets = packed.offset + (positions[layer.sources] - packed.first_source) * packed.stride
        indices.append((np.append(row_offsets, packed.bias_offset)[:, None] + np.arange(len(layer.kinds))).ravel())
    return np.concatenate(indices)
