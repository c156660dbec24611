"""Traced scalars and SIMD vectors: applying a NumPy operator to one emits the matching instruction."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from perceptron_lab.training.jit.codegen.builder import DOUBLE, Builder, Type
from perceptron_lab.ufuncs import DECOMPOSITIONS

# The integer and floating-point instructions. `contract` allows FMA only: NaN and infinity keep their meaning.
_ARITHMETIC: dict[Any, tuple[str, str]] = {
    np.add: ("add", "fadd contract"),
    np.subtract: ("sub", "fsub contract"),
    np.multiply: ("mul", "fmul contract"),
    np.divide: ("", "fdiv"),
    np.floor_divide: ("udiv", ""),
    np.remainder: ("urem", ""),
    np.left_shift: ("shl", ""),
    np.right_shift: ("lshr", ""),
    np.bitwise_and: ("and", ""),
    np.bitwise_or: ("or", ""),
    np.bitwise_xor: ("xor", ""),
}
_COMPARISONS: dict[Any, tuple[str, str]] = {
    np.less: ("icmp slt", "fcmp olt"),
    np.less_equal: ("icmp sle", "fcmp ole"),
    np.greater: ("icmp sgt", "fcmp ogt"),
    np.greater_equal: ("icmp sge", "fcmp oge"),
    np.equal: ("icmp eq", "fcmp oeq"),
    np.not_equal: ("icmp ne", "fcmp une"),
}
_INTRINSICS: dict[Any, str] = {
    np.absolute: "fabs",
    **{getattr(np, name): name for name in ("sqrt", "sin", "cos", "log", "log10", "floor", "rint", "copysign")},
}
# Functions that are composed of the above. `elementary.py` adds the transcendental ones.
COMPOSITES: dict[Any, Callable[..., Any]] = {
    np.negative: lambda x: x.map_registers(lambda name: f"fneg {x.type} {name}"),
    np.maximum: lambda x, y: np.where(x < y, y, x),
    np.minimum: lambda x, y: np.where(y < x, y, x),
    np.isfinite: lambda x: abs(x) < np.inf,
    np.sign: lambda x: np.where(x > 0, 1, np.where(x < 0, -1, x)),
    **DECOMPOSITIONS,
}


def select_values(condition: Any, if_true: Any, if_false: Any) -> Any:
    """`np.where` for traced operands, which NumPy's type stubs reject."""
    return np.where(condition, if_true, if_false)


class SimdValue(NDArrayOperatorsMixin):
    """One or more registers of the same type. Each operation is applied to all of them in turn, which hides latency."""

    def __init__(self, builder: Builder, type_: Type, *names: str) -> None:
        self.builder, self.type, self.names = builder, type_, names

    @property
    def name(self) -> str:
        (name,) = self.names
        return name

    def with_names(self, names: Sequence[str], type_: Type | None = None) -> SimdValue:
        return SimdValue(self.builder, type_ or self.type, *names)

    def convert_operand(self, operand: Any) -> SimdValue:
        """Return `operand`, a number or a value, with the type and register count of this value."""
        if not isinstance(operand, SimdValue):
            return self.with_names([self.type.format_constant(operand)] * len(self.names))
        return operand if operand.type == self.type else operand.cast_to("sitofp", self.type)

    def map_registers(self, format_text: Callable[..., str], *operands: Any, type_: Type | None = None) -> SimdValue:
        columns = zip(self.names, *(self.convert_operand(operand).names for operand in operands), strict=True)
        return self.with_names([self.builder.emit_expression(format_text(*names)) for names in columns], type_)

    def cast_to(self, instruction: str, type_: Type) -> SimdValue:
        return self.map_registers(lambda name: f"{instruction} {self.type} {name} to {type_}", type_=type_)

    def call_intrinsic(self, name: str, *operands: Any) -> SimdValue:
        columns = zip(self.names, *(self.convert_operand(operand).names for operand in operands), strict=True)
        return self.with_names([self.builder.call_intrinsic(name, self.type, names) for names in columns])

    def emit_fma(self, factor: Any, addend: Any) -> SimdValue:
        """Return self·`factor` + `addend`."""
        return self.call_intrinsic("fmuladd", factor, addend)

    def __bool__(self) -> bool:
        raise TypeError("A traced value is unknown at compile time. Use np.where instead of a Python condition.")

    def __array_ufunc__(self, ufunc: Any, method: Any, *operands: Any, **options: Any) -> Any:
        if not all(isinstance(operand, SimdValue | int | float | np.number) for operand in operands):
            return NotImplemented
        if ufunc is np.power:
            return COMPOSITES[ufunc](*operands)
        values = [operand for operand in operands if isinstance(operand, SimdValue)]
        prototype = next((value for value in values if value.type.is_float), self)
        if not prototype.type.is_float and (ufunc is np.divide or any(isinstance(x, float) for x in operands)):
            prototype = prototype.with_names(prototype.names, DOUBLE)
        first, *others = map(prototype.convert_operand, operands)
        if ufunc in _INTRINSICS:
            return first.call_intrinsic(_INTRINSICS[ufunc], *others)
        if ufunc in COMPOSITES:
            return COMPOSITES[ufunc](first, *others)
        if ufunc not in _ARITHMETIC and ufunc not in _COMPARISONS:
            raise NotImplementedError(f"The JIT compiler does not support np.{ufunc.__name__}.")
        instruction = (_ARITHMETIC.get(ufunc) or _COMPARISONS[ufunc])[first.type.is_float]
        type_ = Type("i1", first.type.lanes) if ufunc in _COMPARISONS else first.type
        return first.map_registers(lambda x, y: f"{instruction} {first.type} {x}, {y}", *others, type_=type_)

    def __array_function__(self, function: Any, types: Any, operands: Any, options: Any) -> Any:
        if function is not np.where or set(types) != {SimdValue}:
            return NotImplemented
        condition, *choices = operands
        default_type = DOUBLE if condition.type.lanes == 1 else self.builder.vector_type
        default = condition.with_names(condition.names, default_type)
        prototype = next((choice for choice in choices if isinstance(choice, SimdValue)), default)
        type_, columns = prototype.type, (condition.names, *(prototype.convert_operand(x).names for x in choices))
        texts = (f"select {condition.type} {c}, {type_} {x}, {type_} {y}" for c, x, y in zip(*columns, strict=True))
        return prototype.with_names([self.builder.emit_expression(text) for text in texts])
