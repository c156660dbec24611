"""Traced matrices with NumPy's interface. Expressions are lazy: assigning one to a `Matrix` emits its loop."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from perceptron_lab.training.jit.codegen import elementary  # noqa: F401 (registers exp, tanh and log1p)
from perceptron_lab.training.jit.codegen.builder import DOUBLE, Specialization, Type
from perceptron_lab.training.jit.codegen.control import capture_value, emit_loop
from perceptron_lab.training.jit.codegen.memory import Region, Scratch
from perceptron_lab.training.jit.codegen.products import emit_product
from perceptron_lab.training.jit.codegen.shuffles import mask_lanes, reduce_lanes
from perceptron_lab.training.jit.codegen.tiles import Tile, iterate_tiles, pad_shape
from perceptron_lab.training.jit.codegen.values import SimdValue, select_values

_INTERLEAVED_VECTORS = 4


class Tensor(NDArrayOperatorsMixin):
    """A two-dimensional elementwise expression. `axis` is the one that its vectors run along."""

    def __init__(self, scratch: Scratch, shape: tuple[int, int], axis: int, emit: Callable[[Tile], Any]) -> None:
        self.scratch, self.shape, self.axis, self._emit = scratch, shape, axis, emit

    def evaluate_tile(self, tile: Tile) -> Any:
        if id(self) not in tile.values:
            tile.values[id(self)] = self._emit(tile)
        return tile.values[id(self)]

    def to_matrix(self) -> Matrix:
        matrix = Matrix(self.scratch.allocate_region(self.shape, self.axis))
        matrix[:] = self
        return matrix

    def convert_operand(self, operand: Any) -> Any:
        """Return `operand` as a tensor, or unchanged if it is a number."""
        if isinstance(operand, np.ndarray):
            return Matrix(self.scratch.create_constant(operand.ravel().tolist(), np.atleast_2d(operand).shape))
        if isinstance(operand, SimdValue):
            return Tensor(self.scratch, (1, 1), 0, lambda tile: _broadcast_scalar(tile, operand))
        return operand.to_matrix() if isinstance(operand, MatrixProduct) else operand

    @property
    def T(self) -> Matrix:
        return Matrix(self.to_matrix().region.transpose_axes())

    def __array_ufunc__(self, ufunc: Any, method: Any, *operands: Any, **options: Any) -> Any:
        if ufunc is np.matmul:
            return MatrixProduct(*(operand.to_matrix() for operand in operands))
        return self._apply_elementwise(ufunc, operands)

    def __array_function__(self, function: Any, types: Any, operands: Any, options: Any) -> Any:
        if function is np.copyto:
            (out, value), mask = operands, options["where"]
            out[:] = value if mask is True else np.where(mask, value, out)
            return None
        return self._apply_elementwise(function, operands) if function is np.where else NotImplemented

    def _apply_elementwise(self, function: Callable[..., Any], operands: Sequence[Any]) -> Tensor:
        operands = [self.convert_operand(operand) for operand in operands]
        tensors = [operand for operand in operands if isinstance(operand, Tensor)]
        rows, columns = np.broadcast_shapes(*(tensor.shape for tensor in tensors))

        def emit_tile(tile: Tile) -> Any:
            values = [x.evaluate_tile(tile) if isinstance(x, Tensor) else x for x in operands]
            if function is np.where and values[0].type.is_float:
                values[0] = values[0] != 0
            return function(*values)

        return Tensor(self.scratch, (rows, columns), max(tensor.axis for tensor in tensors), emit_tile)

    def apply_to_integers(self, function: Callable[..., SimdValue], *operands: Any) -> Tensor:
        """Return `function` of `operands`, evaluated elementwise in 32-bit integers."""
        float_type = self.scratch.builder.vector_type

        def call_function(*values: SimdValue) -> SimdValue:
            integers = (value.cast_to("fptosi", Type("i32", float_type.lanes)) for value in values)
            return function(*integers).cast_to("sitofp", float_type)

        return self._apply_elementwise(call_function, operands)

    def sum(self, axis: int | None = None, keepdims: bool = True) -> Any:
        """As in NumPy, except that the result keeps its dimensions. With no `axis`, sum one row to a scalar."""
        if axis == 1:
            return self if self.shape[1] == 1 else MatrixProduct(self.to_matrix(), None)
        if axis == 0:
            return self._reduce_rows(np.add, 0)
        builder = self.scratch.builder
        element = Type(builder.vector_type.element)
        total = self._reduce_line(np.add, 0)
        scalar = total.map_registers(lambda name: f"extractelement {total.type} {name}, i32 0", type_=element)
        return scalar if element == DOUBLE else scalar.cast_to("fpext", DOUBLE)

    def max(self, axis: int) -> Tensor:
        assert axis == 0
        return self._reduce_rows(np.maximum, -np.inf)

    def any(self, axis: int) -> Any:
        return select_values(self, 1.0, 0.0).max(axis) > 0

    def argmax(self, axis: int) -> Any:
        indices = np.arange(self.shape[0])[:, None]
        return -np.where(self == self.max(axis), -indices, -np.inf).max(axis)

    def _reduce_rows(self, operation: Callable[..., Any], identity: float) -> Tensor:
        if self.shape[0] == 1:
            return self
        builder, out = self.scratch.builder, self.scratch.allocate_region((1, self.shape[1]), self.axis)
        if self.axis == 0:
            Tile(builder, 0, 1, 1).store_region(out, self._reduce_line(operation, identity), clears_padding=True)
            return Matrix(out)
        for column in range(0, self.shape[1], _INTERLEAVED_VECTORS * builder.lanes):
            tile = Tile(builder, 1, 1, min(_INTERLEAVED_VECTORS * builder.lanes, self.shape[1] - column), 0, column)
            total = self.evaluate_tile(tile)
            carried = list(total.names)
            for index in emit_loop(builder, self.shape[0] - 1, carried):
                term = self.evaluate_tile(replace(tile, row=index + 1, values={}))
                carried[:] = operation(total.with_names(carried), term).names
            tile.store_region(out, total.with_names(carried), clears_padding=False)
        return Matrix(out)

    def _reduce_line(self, operation: Callable[..., Any], identity: float) -> SimdValue:
        """Reduce a single row or column, leaving the result in every lane."""
        builder, length = self.scratch.builder, self.shape[self.axis]
        full_count = (length - 1) // builder.lanes
        last = Tile(builder, self.axis, 1, length - full_count * builder.lanes, 0, full_count * builder.lanes)
        total: SimdValue = self.evaluate_tile(last)
        if length == 1:
            return total
        carried = [mask_lanes(builder, total.name, last.width, identity)]
        for index in emit_loop(builder, full_count, carried):
            term = self.evaluate_tile(Tile(builder, self.axis, 1, builder.lanes, 0, index * builder.lanes))
            carried[:] = operation(total.with_names(carried), term).names
        return total.with_names([reduce_lanes(builder, carried, operation)])


class Matrix(Tensor):
    """A view of memory. The padding after a column vector is always zero.

    `is_zero` promises that each element is zero until it is added to once, so `+=` need not read it.
    """

    def __init__(self, region: Region, is_zero: bool = False) -> None:
        super().__init__(region.scratch, region.shape, region.axis, lambda tile: tile.load_region(region))
        self.region, self.is_zero = region, is_zero

    def to_matrix(self) -> Matrix:
        return self

    def reshape(self, row_count: int, column_count: int) -> Matrix:
        region, shape = self.region, (row_count, column_count)
        assert region.shape == (row_count * column_count, 1)
        return Matrix(Region.from_strides(self.scratch, region.pointer, region.offset, shape, (column_count, 1)))

    def __getitem__(self, key: slice | tuple[slice, slice]) -> Matrix:
        row_key, column_key = key if isinstance(key, tuple) else (key, slice(None))
        rows, columns = range(self.shape[0])[row_key], range(self.shape[1])[column_key]
        region, shape = self.region.shift_origin(rows.start, columns.start), (len(rows), len(columns))
        view = Region.from_strides(self.scratch, region.pointer, region.offset, shape, region.strides)
        return Matrix(view, self.is_zero)

    def __setitem__(self, key: slice, value: Any) -> None:
        if value is not _ALREADY_STORED:
            self[key]._store_value(value)

    def __iadd__(self, value: Any) -> Any:
        self._store_value(value if self.is_zero else value + self)
        return _ALREADY_STORED  # Python assigns the result of `matrix[key] += value` back to `matrix[key]`.

    def _store_value(self, value: Any) -> None:
        if not isinstance(value, MatrixProduct):
            assign_all([self], [value])
        elif all(self.shape):
            addend, scale = (None if x is None else self.convert_operand(x) for x in (value.addend, value.scale))
            right = value.right.region if value.right is not None else None
            emit_product(self.region, value.left.region, right, *(_get_evaluator(x) for x in (addend, scale)))


_ALREADY_STORED = object()


@dataclass(frozen=True, eq=False)
class MatrixProduct:
    """addend + scale·(left @ right). A `right` of None sums the columns of `left`."""

    left: Matrix
    right: Matrix | None
    addend: Any = None
    scale: Any = None
    __array_ufunc__ = None  # Makes a tensor or traced scalar on the left defer to the reflected operators.

    def __add__(self, addend: Any) -> MatrixProduct:
        assert self.addend is None
        return replace(self, addend=addend)

    def __rmul__(self, scale: Any) -> Any:
        if self.addend is not None or self.scale is not None:
            return scale * self.to_matrix()
        return self if isinstance(scale, int) and scale == 1 else replace(self, scale=scale)

    def to_matrix(self) -> Matrix:
        shape = self.left.shape[0], 1 if self.right is None else self.right.shape[1]
        matrix = Matrix(self.left.scratch.allocate_region(shape, int(shape[1] > 1)))
        matrix[:] = self
        return matrix


def assign_all(outs: Sequence[Matrix], values: Sequence[Any]) -> None:
    """Store each of `values` in the matching one of `outs`, in a single loop. All are evaluated before any store."""
    first, builder = outs[0], outs[0].scratch.builder
    evaluators = [_get_evaluator(first.convert_operand(value)) for value in values]
    shape, axis, is_generic = first.shape, first.axis, builder.specialization is Specialization.GENERIC
    vector_count = -(-shape[axis] // builder.lanes)
    width = max(1, min(vector_count, _INTERLEAVED_VECTORS)) if vector_count % 3 else 3
    # Generic code clears the padding separately, so that one function serves every length.
    clears_later = axis == 0 and is_generic
    if is_generic:
        shape, width = pad_shape(builder, shape, axis), 1 if clears_later else width
    height = 1 if is_generic else _INTERLEAVED_VECTORS // width
    for tile in iterate_tiles(builder, shape, axis, height, width * builder.lanes):
        for out, value in zip(outs, [evaluate(tile) for evaluate in evaluators if evaluate], strict=True):
            tile.store_region(out.region, value, clears_padding=axis == 0)
    if clears_later and (remainder := first.shape[0] % builder.lanes):
        for out, column in product(outs, range(shape[1])):
            tile = Tile(builder, 0, 1, remainder, column, first.shape[0] - remainder)
            tile.store_region(out.region, tile.load_region(out.region), clears_padding=True)


def _get_evaluator(operand: Any) -> Callable[[Tile], SimdValue] | None:
    if operand is None or isinstance(operand, Tensor):
        return None if operand is None else operand.evaluate_tile
    return lambda tile: _fill_tile(tile, tile.builder.vector_type.format_constant(operand))


def _fill_tile(tile: Tile, vector: str) -> SimdValue:
    return SimdValue(tile.builder, tile.builder.vector_type, *[vector] * (tile.height * len(tile.columns)))


def _broadcast_scalar(tile: Tile, scalar: SimdValue) -> SimdValue:
    builder, type_ = tile.builder, tile.builder.vector_type
    scalar, element = capture_value(builder, scalar), Type(type_.element)
    if scalar.type != element:
        scalar = scalar.cast_to("fptrunc" if scalar.type.is_float else "sitofp", element)
    first_lane = builder.emit_expression(f"insertelement {type_} poison, {element} {scalar.name}, i32 0")
    return _fill_tile(tile, builder.emit_shuffle(first_lane, "poison", [0] * builder.lanes))
