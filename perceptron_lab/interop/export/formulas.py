"""An expression tree that traces NumPy operations.

Calling an activation or a feature on a `Formula` records its operations, so exporters need no per-function code.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from numpy.lib.mixins import NDArrayOperatorsMixin


class Formula(NDArrayOperatorsMixin):
    """An expression node. `operation` names a NumPy function or an operation listed in `Program`."""

    def __init__(self, operation: str, *arguments: Any) -> None:
        self.operation, self.arguments = operation, arguments

    def __array_ufunc__(self, ufunc: Any, method: str, *arguments: Any, **options: Any) -> Formula:
        if ufunc.__name__ in ("maximum", "minimum", "logaddexp") and not isinstance(arguments[0], Formula):
            arguments = arguments[::-1]  # PyTorch requires a tensor as the first argument.
        return Formula(ufunc.__name__, *arguments)

    def __array_function__(
        self, function: Any, types: object, arguments: Sequence[Any], options: Mapping[str, Any]
    ) -> Formula:
        return Formula(function.__name__, *arguments)


def make_variable(name: str) -> Formula:
    return Formula("variable", name)
