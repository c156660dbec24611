"""Training on images: the table holds their bytes, and each block scales and shifts the rows that it gathers."""

from collections.abc import Callable
from typing import Any

import numpy as np

from perceptron_lab.arrays import round_up
from perceptron_lab.data.images.dataset import PIXEL_SCALE, ImageFormat
from perceptron_lab.training.jit.codegen.builder import POINTER, Type
from perceptron_lab.training.jit.codegen.control import Index, emit_loop
from perceptron_lab.training.jit.codegen.memory import Region, Scratch, offset_pointer
from perceptron_lab.training.jit.codegen.values import SimdValue, select_values
from perceptron_lab.training.jit.records import KernelSpec


def compute_row_stride(output_count: int, pixel_count: int, dtype: np.dtype[Any]) -> int:
    """Return the elements of `dtype` in a table row: its targets, then its pixels as bytes."""
    return output_count + -(-pixel_count // dtype.itemsize)


def emit_image_rows(
    spec: KernelSpec,
    image_format: ImageFormat,
    scratch: Scratch,
    table: SimdValue,
    select_row: Callable[[Index], tuple[SimdValue, SimdValue, SimdValue]],
) -> Region:
    """Return a block of rows of targets and inputs. `select_row` gives each one's table row, and (down, right)."""
    builder, shape, output_count = scratch.builder, image_format.shape, len(spec.layout.layers[-1].kinds)
    lanes, vector_type = builder.lanes, builder.vector_type
    block = scratch.allocate_region((spec.block_size, output_count + round_up(shape.size, lanes)), 1)

    def view_vector(pointer: SimdValue) -> Region:
        return Region(scratch, pointer, 0, (1, shape.size), (0, 1))

    def load_vector(region: Region, index: Index) -> SimdValue:
        return SimdValue(builder, vector_type, region.load_vector(0, index))

    def splat_integer(value: SimdValue) -> SimdValue:
        scalar = value.cast_to("sitofp", Type(vector_type.element))
        first = builder.emit_expression(f"insertelement {vector_type} poison, {scalar.type} {scalar.name}, i32 0")
        return SimdValue(builder, vector_type, builder.emit_shuffle(first, "poison", [0] * lanes))

    # Each input's row and column, measured from the center of the image.
    ys, xs = (
        view_vector(SimdValue(builder, POINTER, builder.define_constant((indices.ravel() - (length - 1) / 2).tolist())))
        for indices, length in zip(np.indices(shape), shape[:2], strict=False)
    )
    for index in emit_loop(builder, spec.block_size):
        row, down, right = select_row(index)
        source = offset_pointer(
            table, Type(vector_type.element), row * compute_row_stride(output_count, shape.size, spec.dtype)
        )
        for step in emit_loop(builder, -(-output_count // lanes)):
            block.store_vector(index, step * lanes, view_vector(source).load_vector(0, step * lanes))
        first_byte = output_count * spec.dtype.itemsize - (down * shape.width + right) * shape.channels
        dy, dx, byte_type = splat_integer(down), splat_integer(right), Type("i8", lanes)
        for step in emit_loop(builder, -(-shape.size // lanes)):
            address = offset_pointer(source, Type("i8"), first_byte + step * lanes)
            pixels = SimdValue(
                builder, byte_type, builder.emit_instruction(f"load {byte_type}, ptr {address.name}, align 1")
            )
            y, x = load_vector(ys, step * lanes) - dy, load_vector(xs, step * lanes) - dx
            is_inside = (abs(y) < shape.height / 2) & (abs(x) < shape.width / 2)
            inputs = select_values(is_inside, pixels.cast_to("uitofp", vector_type) / PIXEL_SCALE, 0.0)
            block.store_vector(index, output_count + step * lanes, inputs.name)
    return block
