"""Traced memory access: strided matrices, scratch allocation and records."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from perceptron_lab.arrays import round_up
from perceptron_lab.training.jit.codegen.builder import DOUBLE, INTEGER, POINTER, Builder, Specialization, Type
from perceptron_lab.training.jit.codegen.control import Index, capture_value
from perceptron_lab.training.jit.codegen.values import SimdValue


def offset_pointer(pointer: SimdValue, type_: Type, index: Index) -> SimdValue:
    if isinstance(index, int) and index == 0:
        return pointer
    operand = index if isinstance(index, int) else index.name
    return pointer.map_registers(lambda name: f"getelementptr {type_}, ptr {name}, i64 {operand}")


def load_scalar(pointer: SimdValue, type_: Type, index: Index) -> SimdValue:
    address = offset_pointer(pointer, type_, index)
    return SimdValue(pointer.builder, type_, pointer.builder.emit_instruction(f"load {type_}, ptr {address.name}"))


def store_scalar(pointer: SimdValue, type_: Type, index: Index, value: Any) -> None:
    operand = SimdValue(pointer.builder, type_, "").convert_operand(value)
    pointer.builder.append_line(f"store {type_} {operand.name}, ptr {offset_pointer(pointer, type_, index).name}")


class Record:
    """Attribute access to a NumPy record of 8-byte fields at `pointer`."""

    def __init__(self, pointer: SimdValue, dtype: np.dtype[Any]) -> None:
        names = dtype.names or ()
        vars(self)["_fields"] = {
            name: (pointer, DOUBLE if dtype[name].kind == "f" else INTEGER, index) for index, name in enumerate(names)
        }

    def __getattr__(self, name: str) -> Any:
        return load_scalar(*self._fields[name])

    def __setattr__(self, name: str, value: Any) -> None:
        store_scalar(*self._fields[name], value)  # type: ignore[call-arg]


@dataclass
class _PendingStore:
    vector: str
    broadcast: str | None  # Its first element in every lane, if known.
    line_index: int
    line: str


class Scratch:
    """Allocates temporary matrices at `pointer`. Unrolled code keeps them in registers where it can."""

    def __init__(self, pointer: SimdValue) -> None:
        self.pointer, self.builder = pointer, pointer.builder
        self.size = 0  # In elements: the peak of `used_size`.
        self.used_size = 0
        self.pending_stores: dict[int, _PendingStore] = {}  # By offset.

    def allocate_region(self, shape: tuple[int, int], axis: int) -> Region:
        """Return a region of `shape` that is contiguous along `axis`, and padded to whole vectors."""
        lanes, stride = self.builder.lanes, round_up(shape[axis], self.builder.lanes)
        if stride % (16 * lanes) == 0:  # Rows at a large power-of-two stride would compete for a few cache sets.
            stride += 2 * lanes
        offset, self.used_size = self.used_size, self.used_size + stride * shape[1 - axis]
        self.size = max(self.size, self.used_size)
        return Region.from_strides(self, self.pointer, offset, shape, (stride, 1) if axis else (1, stride))

    def commit_stores(self, first_offset: int, count: int) -> None:
        """Write the vectors from `first_offset` to memory, even if they are otherwise kept in registers."""
        for offset, store in self.pending_stores.items():
            if 0 <= offset - first_offset < count:
                self.builder.function.lines[store.line_index] = store.line

    def create_constant(self, values: Sequence[float], shape: tuple[int, int]) -> Region:
        pointer = SimdValue(self.builder, POINTER, self.builder.define_constant(values))
        return Region.from_strides(self, pointer, 0, shape, (shape[1], 1))


@dataclass(frozen=True, eq=False)
class Region:
    """A strided matrix in memory. A dimension of length 1 has stride 0, and so broadcasts.

    Vectors run along axis 1, and may extend past the end of a row into padding.
    """

    scratch: Scratch
    pointer: SimdValue
    offset: int
    shape: tuple[int, int]
    strides: tuple[Index, Index]

    @classmethod
    def from_strides(
        cls, scratch: Scratch, pointer: SimdValue, offset: int, shape: tuple[int, int], strides: tuple[int, int]
    ) -> Region:
        return cls(scratch, pointer, offset, shape, (strides[0] * (shape[0] != 1), strides[1] * (shape[1] != 1)))

    @property
    def builder(self) -> Builder:
        return self.scratch.builder

    @property
    def axis(self) -> int:
        """The contiguous axis."""
        return int(self.strides[1] == 1)

    def transpose_axes(self) -> Region:
        return replace(self, shape=self.shape[::-1], strides=self.strides[::-1])

    def shift_origin(self, row: Index, column: Index) -> Region:
        pointer, offset = self.pointer, self.offset
        for index, stride in zip((row, column), self.strides, strict=True):
            if not (_is_zero(index) or _is_zero(stride)):
                distance = stride if _is_one(index) else index if _is_one(stride) else index * stride
                if isinstance(distance, int):
                    offset += distance
                else:
                    pointer = offset_pointer(pointer, Type(self.builder.vector_type.element), distance)
        return Region(self.scratch, pointer, offset, self.shape, self.strides)

    def capture_region(self) -> Region:
        """Return this region for use in the current function, which may be outlined."""
        builder = self.builder
        if builder.function.arguments is None:
            return self
        callee = builder.stack.pop()
        address = self._emit_address()
        builder.stack.append(callee)
        is_generic = builder.specialization is Specialization.GENERIC
        first, second = (capture_value(builder, step) if is_generic and step > 1 else step for step in self.strides)
        return Region(self.scratch, capture_value(builder, address), 0, self.shape, (first, second))

    def load_vector(self, row: Index, column: Index) -> str:
        if _is_zero(self.strides[1]):
            return self.load_broadcast(row, 0)
        element = self.shift_origin(row, column)
        if store := element._find_pending_store():
            return store.vector
        return element._emit_load(str(self.builder.vector_type))

    def load_broadcast(self, row: Index, column: Index) -> str:
        element, builder = self.shift_origin(row, column), self.builder
        if store := element._find_pending_store():
            if store.broadcast and element.offset % builder.lanes == 0:
                return store.broadcast
            builder.function.lines[store.line_index] = store.line  # A load is cheaper than a shuffle.
        type_: Any = f"<1 x {builder.vector_type.element}>"
        return builder.emit_shuffle(element._emit_load(type_), "poison", [0] * builder.lanes, type_)

    def store_vector(self, row: Index, column: Index, vector: str, broadcast: str | None = None) -> None:
        element, builder = self.shift_origin(row, column), self.builder
        line = f"store {builder.vector_type} {vector}, ptr {element._emit_address().name}, align 4"
        if element.pointer is self.scratch.pointer and builder.specialization is Specialization.UNROLLED:
            self.scratch.pending_stores[element.offset] = _PendingStore(
                vector, broadcast, builder.append_line(""), line
            )
        else:
            builder.append_line(line)

    def _find_pending_store(self) -> _PendingStore | None:
        if self.pointer is not self.scratch.pointer:
            return None
        return self.scratch.pending_stores.get(self.offset - self.offset % self.builder.lanes)

    def _emit_address(self) -> SimdValue:
        return offset_pointer(self.pointer, Type(self.builder.vector_type.element), self.offset)

    def _emit_load(self, type_: str) -> str:
        return self.builder.emit_instruction(f"load {type_}, ptr {self._emit_address().name}, align 4")


def _is_zero(index: Index) -> bool:
    return isinstance(index, int) and index == 0


def _is_one(index: Index) -> bool:
    return isinstance(index, int) and index == 1
