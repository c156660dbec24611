"""Traces the forward and backward passes over a batch, one block of rows at a time."""

import math
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from perceptron_lab.arrays import round_up
from perceptron_lab.network.forward import forward
from perceptron_lab.training.backward import backward, compute_loss
from perceptron_lab.training.classification import find_misclassified
from perceptron_lab.training.dropout import compute_hash, compute_mask, compute_mask_key
from perceptron_lab.training.jit import records
from perceptron_lab.training.jit.codegen.builder import INTEGER, Type
from perceptron_lab.training.jit.codegen.control import Index, emit_if
from perceptron_lab.training.jit.codegen.memory import Record, Region, Scratch, load_scalar, offset_pointer
from perceptron_lab.training.jit.codegen.tensors import Matrix
from perceptron_lab.training.jit.codegen.tiles import Tile, store_transposed
from perceptron_lab.training.jit.codegen.values import SimdValue, select_values
from perceptron_lab.training.jit.pixels import emit_image_rows
from perceptron_lab.training.jit.records import KernelArguments, KernelSpec
from perceptron_lab.training.losses import PassBuffers
from perceptron_lab.training.optimizers import OPTIMIZERS, SGD
from perceptron_lab.training.shifts import draw_shift


class Frame:
    """The kernel's arguments as traced values, within one function."""

    def __init__(self, spec: KernelSpec, arguments: KernelArguments[SimdValue]) -> None:
        self.spec, self.arguments, self.builder = spec, arguments, arguments.state.builder
        self.options, self.progress = (
            Record(arguments.options, records.OPTIONS),
            Record(arguments.progress, records.PROGRESS),
        )
        self.scratch = Scratch(arguments.scratch)

    def view_column(self, pointer: SimdValue, length: int, offset: Index = 0) -> Any:
        pointer = offset_pointer(pointer, Type(self.builder.vector_type.element), offset)
        return Matrix(Region.from_strides(self.scratch, pointer, 0, (length, 1), (1, 1)))

    def view_state(self, row: Index) -> Any:
        size = self.spec.layout.parameter_count
        return self.view_column(self.arguments.state, size, row * size)

    def allocate_matrix(self, unit_count: int) -> Any:
        """Return a [unit, row] matrix. Vectors run along the rows of a block, or along the units of a single row."""
        return Matrix(self.scratch.allocate_region((unit_count, self.spec.block_size), int(self.spec.block_size > 1)))


def emit_block(frame: Frame, start: SimdValue, count: SimdValue, row_weight: SimdValue, is_training: SimdValue) -> Any:
    """Return the loss of `count` rows from `order[start]`, and accumulate their gradient or their error rate."""
    spec, layout, progress = frame.spec, frame.spec.layout, frame.progress
    buffers, parameters = (
        _load_block(frame, start, count, row_weight, is_training),
        frame.view_state(records.PARAMETERS),
    )
    if spec.has_dropout:
        buffers = buffers._replace(masks=_emit_masks(frame, start - progress.row, is_training))
    forward(layout, parameters, buffers.pre_activations, buffers.outputs, buffers.masks)
    loss = compute_loss(layout, buffers, spec.is_cross_entropy)
    # Otherwise LLVM sinks the output deltas below the loss, which then delays the whole backward pass.
    output_deltas: Any = buffers.deltas[layout.layers[-1].units]
    frame.scratch.commit_stores(output_deltas.region.offset, math.prod(output_deltas.shape))

    if spec.until_solved:
        with emit_if(is_training == 0):
            y = buffers.outputs[layout.layers[-1].units]
            thresholds = frame.view_column(frame.arguments.thresholds, y.shape[0])
            is_misclassified = find_misclassified(y, buffers.targets, thresholds, spec.is_multiclass)
            progress.error_rate = progress.error_rate + np.where(is_misclassified, buffers.row_weights, 0).sum()

    with emit_if((is_training != 0) & np.isfinite(loss)):
        gradient, scale = frame.view_state(records.GRADIENT), 1
        if spec.optimizer == SGD.name:
            is_in_place = frame.options.updates_in_place
            gradient = frame.view_state(records.GRADIENT + is_in_place * (records.PARAMETERS - records.GRADIENT))
            scale = np.where(is_in_place != 0, -progress.learning_rate, 1.0)
        # The deltas share memory with the output gradients, so the perceptron rule's δ = ∂L/∂y needs no copy.
        has_deltas = spec.is_cross_entropy or not OPTIMIZERS[spec.optimizer].has_loss
        backward(layout, parameters, buffers, gradient, has_deltas, scale)
    return loss


def _emit_masks(frame: Frame, first_row: SimdValue, is_training: SimdValue) -> Any:
    """Return the dropout masks [unit, row] of a block that starts at `first_row` of its batch. Scoring gets ones."""
    layout, block_size, options = frame.spec.layout, frame.spec.block_size, frame.options
    masks, first_unit = frame.allocate_matrix(layout.unit_count), 0
    probability = np.where(is_training != 0, options.dropout, 0.0)
    key = compute_mask_key(options.seed, frame.progress.step)
    rows = masks.convert_operand(np.arange(block_size)) + select_values(is_training != 0, first_row, 0)
    for layer in layout.layers[:-1]:
        units = first_unit + np.arange(len(layer.kinds))[:, None]
        masks[layer.units] = compute_mask(rows.apply_to_integers(compute_hash, key, rows, units), probability)
        first_unit += len(layer.kinds)
    return masks


def _load_block(
    frame: Frame, start: SimdValue, count: SimdValue, row_weight: SimdValue, is_training: SimdValue
) -> PassBuffers:
    """Gather the rows as [unit, row]. Copies of the last row, with weight 0, fill the block."""
    layout, block_size = frame.spec.layout, frame.spec.block_size
    output_count = len(layout.layers[-1].kinds)
    width = output_count + layout.input_count

    def load_row_index(index: Index) -> SimdValue:
        position = start if block_size == 1 else start + np.minimum(index, count - 1)
        return load_scalar(frame.arguments.order, INTEGER, position)

    def select_image(index: Index) -> tuple[SimdValue, SimdValue, SimdValue]:
        row, max_shift = load_row_index(index), frame.options.max_shift * is_training
        down, right = draw_shift(frame.options.seed, frame.progress.epoch, row, max_shift)
        return row, down - max_shift, right - max_shift

    images = None
    if image_format := frame.spec.image_format:
        images = emit_image_rows(frame.spec, image_format, frame.scratch, frame.arguments.table, select_image)

    def view_row(index: Index) -> Any:
        if images is None:
            return frame.view_column(frame.arguments.table, width, load_row_index(index) * width)
        return frame.view_column(images.pointer, width, images.offset + index * images.strides[0])

    # In a block, the targets are directly above the inputs, as in the table.
    targets, outputs = frame.allocate_matrix(output_count), frame.allocate_matrix(layout.unit_count)
    if block_size == 1:
        row = view_row(0)
        targets[:], outputs[: layout.input_count] = row[:output_count], row[output_count:]
    else:
        region = targets.region
        stride = outputs.region.strides[0]
        out = Region.from_strides(frame.scratch, region.pointer, region.offset, (width, block_size), (stride, 1))
        store_transposed(partial(_load_rows, view_row), out, may_outline=False)

    pre_activations, deltas = frame.allocate_matrix(layout.unit_count), frame.allocate_matrix(layout.unit_count)
    is_chain = all(following.first_source == layer.start for layer, following in pairwise(layout.layers))
    if not is_chain:
        deltas[:] = 0
    row_losses, row_weights = frame.allocate_matrix(1), frame.allocate_matrix(1)
    row_indices = row_weights.convert_operand(np.arange(round_up(block_size, frame.builder.lanes)))
    row_weights[:] = (
        row_weight if block_size == 1 else select_values(row_indices[:, :block_size] < count, row_weight, 0)
    )
    output_gradients: Any = Matrix(deltas.region, is_zero=is_chain)
    return PassBuffers(pre_activations, outputs, output_gradients, deltas, targets, row_losses, row_weights)


def _load_rows(view_row: Any, tile: Tile) -> SimdValue:
    first_row, column = tile.row + tile.origin[0], tile.column + tile.origin[1]
    rows = [view_row(first_row + i).region.transpose_axes().load_vector(0, column) for i in range(tile.height)]
    return SimdValue(tile.builder, tile.builder.vector_type, *rows)
