"""The worksheet protocol: a sequence of calculation steps that are built on demand."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

from perceptron_lab.insight.calculation.expressions import Expression, join_terms, parse_tex
from perceptron_lab.network.layer import Parameter

ALL_TERMS = 1 << 30


@dataclass(frozen=True)
class WorksheetStep:
    """symbol = formula = substitution = result. A legend entry has only a symbol."""

    title: str
    symbol: Expression
    formula: Expression = ()
    substitution: Expression = ()
    result: Expression = ()
    note: str = ""
    color_role: str = "muted"  # Of the note: "muted", "good" or "bad".
    relation: str = "="
    # What the diagram highlights.
    units: Sequence[int] = ()
    links: Sequence[Parameter] = ()
    direction: int = 0
    labels: Mapping[int | Parameter, str] = field(default_factory=dict)

    @property
    def sides(self) -> list[Expression]:
        """The formula, substitution and result, without duplicates."""
        sides = dict.fromkeys((self.symbol, self.formula, self.substitution, self.result))
        return [side for side in list(sides)[1:] if side]

    @property
    def equation(self) -> Expression:
        if not self.sides:
            return self.symbol
        return self.symbol + parse_tex(self.relation) + join_terms(self.sides, "=")


class Worksheet(Protocol):
    def __len__(self) -> int: ...

    def build_step(self, index: int, max_terms: int = ALL_TERMS) -> WorksheetStep: ...


class MaskedWorksheet:
    """`worksheet` without the numbers of its steps from `first_index` on, which would answer a question."""

    def __init__(self, worksheet: Worksheet, first_index: int) -> None:
        self._worksheet, self._first_index = worksheet, first_index

    def __len__(self) -> int:
        return len(self._worksheet)

    def build_step(self, index: int, max_terms: int = ALL_TERMS) -> WorksheetStep:
        step = self._worksheet.build_step(index, max_terms)
        if index < self._first_index:
            return step
        return replace(step, substitution=(), result=parse_tex("?"), note="", labels={})


def build_sum[Item](items: Sequence[Item], build_term: Callable[[Item], Expression], max_terms: int) -> Expression:
    """Build the sum of `items`, with an ellipsis in place of the terms beyond `max_terms`."""
    if len(items) <= max_terms:
        return join_terms([build_term(item) for item in items]) or parse_tex("0")
    last = [build_term(items[-1])] if max_terms > 1 else []
    return join_terms([*map(build_term, items[: max_terms - len(last)]), parse_tex("…"), *last])
