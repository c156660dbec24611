"""Writes LLVM IR as text, which is several times faster than llvmlite's object model."""

import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import count
from typing import NamedTuple

import numpy as np

from perceptron_lab.training.jit.codegen.leaf_functions import LeafFunctions
from perceptron_lab.training.jit.codegen.target import Target


class Type(NamedTuple):
    element: str
    lanes: int = 1

    def __str__(self) -> str:
        return self.element if self.lanes == 1 else f"<{self.lanes} x {self.element}>"

    @property
    def is_float(self) -> bool:
        return self.element in ("float", "double")

    def format_constant(self, value: float) -> str:
        if self.is_float:  # LLVM writes both precisions as the bits of a double.
            rounded = float(np.float32(value)) if self.element == "float" else value
            text = "0x" + struct.pack(">d", rounded).hex()
        else:
            text = str(int(value))
        return text if self.lanes == 1 else f"splat ({self.element} {text})"


INTEGER, DOUBLE, BOOLEAN, POINTER = Type("i64"), Type("double"), Type("i1"), Type("ptr")


class Specialization(Enum):
    """Trades compile time against run time."""

    UNROLLED = auto()  # Straight-line code, with scratch values in registers.
    INLINE = auto()  # Loops with constant bounds.
    SHARED = auto()  # Each loop nest is a function, which equal shapes share.
    GENERIC = auto()  # As SHARED, but counts and strides are arguments, so all shapes share a few functions.


@dataclass
class Function:
    parameters: list[str] = field(default_factory=list)
    arguments: list[str] | None = None  # For an outlined function, what its caller passes.
    lines: list[str] = field(default_factory=lambda: ["entry:"])
    block: str = "entry"
    counter: Iterator[int] = field(default_factory=count)
    expressions: dict[str, str] = field(default_factory=dict)  # For common subexpression elimination.


class Builder:
    """Builds one module. Operands are names such as "%4", or constants."""

    def __init__(self, target: Target, dtype: np.dtype[np.floating], specialization: Specialization) -> None:
        self.target, self.dtype, self.specialization = target, dtype, specialization
        self.lanes = target.vector_bytes // dtype.itemsize
        self.vector_type = Type("double" if dtype.itemsize == 8 else "float", self.lanes)
        self.stack: list[Function] = []
        self._declarations: dict[str, str] = {}
        self._definitions: dict[str, str] = {}  # The name of each function or constant, by its text.
        self.leaf_functions = LeafFunctions(target)

    @property
    def function(self) -> Function:
        return self.stack[-1]

    def create_name(self, prefix: str = "%v") -> str:
        return f"{prefix}{next(self.function.counter)}"

    def append_line(self, line: str) -> int:
        self.function.lines.append(line)
        return len(self.function.lines) - 1

    def emit_instruction(self, text: str) -> str:
        name = self.create_name()
        self.function.lines.append(f"{name} = {text}")
        return name

    def emit_expression(self, text: str) -> str:
        """Emit the side-effect-free instruction `text`, unless its result is already available."""
        expressions = self.function.expressions
        if text not in expressions:
            expressions[text] = self.emit_instruction(text)
        return expressions[text]

    def call_intrinsic(self, name: str, type_: Type, operands: Sequence[str]) -> str:
        suffix = ("f64" if type_.element == "double" else "f32", f"v{type_.lanes}" * (type_.lanes > 1))
        function = f"@llvm.{name}.{suffix[1]}{suffix[0]}"
        self._declarations[function] = f"declare {type_} {function}({', '.join([str(type_)] * len(operands))})"
        return self.emit_expression(f"call {type_} {function}({', '.join(f'{type_} {name}' for name in operands)})")

    def call_with_pointer(self, name: str, pointer: str) -> None:
        self._declarations[name] = f"declare void @llvm.{name}(ptr)"
        self.append_line(f"call void @llvm.{name}(ptr {pointer})")

    def emit_shuffle(self, first: str, second: str, indices: Sequence[int], type_: Type | None = None) -> str:
        type_, mask = type_ or self.vector_type, ", ".join(f"i32 {index}" for index in indices)
        return self.emit_expression(f"shufflevector {type_} {first}, {type_} {second}, <{len(indices)} x i32> <{mask}>")

    def begin_block(self, label: str) -> None:
        self.function.block = label
        self.append_line(f"{label}:")

    @contextmanager
    def enter_scope(self) -> Iterator[None]:
        """Forget the enclosed expressions afterward, as they do not dominate the code that follows."""
        expressions = self.function.expressions.copy()
        yield
        self.function.expressions = expressions

    def add_parameter(self, type_: Type) -> str:
        name = self.create_name()
        self.function.parameters.append(f"{type_} {name}")
        return name

    def end_function(self, result_type: Type | str, public_name: str = "") -> str:
        """Pop the current function and return its name, which is that of any identical earlier function."""
        function = self.stack.pop()
        header = f"define {result_type} @@({', '.join(function.parameters)}) nounwind {{"
        text = "\n".join([header, *function.lines, "}"])
        if function.arguments is None or "@global" in text:
            return self._define_global(text, public_name)
        if address := self.leaf_functions.find_address(text):
            return f"inttoptr (i64 {address} to ptr)"
        self.leaf_functions.new_names[text] = name = self._define_global(text)
        return name

    def define_constant(self, values: Sequence[float]) -> str:
        """Return the address of an array of `values`, padded with a vector of zeros."""
        type_ = Type(self.vector_type.element)
        texts = {value: f"{type_} {type_.format_constant(value)}" for value in {0, *values}}
        items = [texts[value] for value in (*values, *[0] * self.lanes)]
        return self._define_global(f"@@ = private constant [{len(items)} x {type_}] [{', '.join(items)}], align 64")

    def format_module(self) -> str:
        definitions = (text.replace("@@", name, 1) for text, name in self._definitions.items())
        return "\n".join([*self._declarations.values(), *definitions])

    def _define_global(self, text: str, name: str = "") -> str:
        return self._definitions.setdefault(text, "@" + (name or f"global{len(self._definitions)}"))
