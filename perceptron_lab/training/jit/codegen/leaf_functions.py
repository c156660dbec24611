"""Shares compiled leaf functions between modules, so that an edit compiles only the layers that it changes."""

from dataclasses import dataclass
from typing import Any
from weakref import WeakValueDictionary

from perceptron_lab.training.jit.codegen.target import Target


@dataclass(frozen=True)
class _CompiledFunction:
    address: int
    execution_engine: object  # Owns the machine code.


_compiled_functions: WeakValueDictionary[tuple[Target, str], _CompiledFunction] = WeakValueDictionary()


class LeafFunctions:
    """The functions of one module that use no other global. Keep it for as long as that module's code may run."""

    def __init__(self, target: Target) -> None:
        self._target = target
        self._used: dict[str, _CompiledFunction] = {}  # By IR text.
        self.new_names: dict[str, str] = {}  # Those that the module defines, by IR text.

    def find_address(self, text: str) -> int | None:
        """Return the address of the function with the IR `text`, if another module has compiled it."""
        if function := _compiled_functions.get((self._target, text)):
            self._used[text] = function
            return function.address
        return None

    def register_compiled(self, execution_engine: Any) -> None:
        for text, name in self.new_names.items():
            function = _CompiledFunction(execution_engine.get_function_address(name[1:]), execution_engine)
            self._used.setdefault(text, _compiled_functions.setdefault((self._target, text), function))
