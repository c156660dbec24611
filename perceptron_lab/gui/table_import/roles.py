from typing import NamedTuple

from perceptron_lab.data.tables.selection import ColumnSelection
from perceptron_lab.translation import N_

INPUT, CATEGORIES, TARGET, EXCLUDED = N_("Input"), N_("Input, as categories"), N_("Target"), N_("Left out")


class ColumnRoles(NamedTuple):
    inputs: frozenset[int] = frozenset()  # May include `target`, which is restored when it changes.
    categories: frozenset[int] = frozenset()
    target: int | None = None
    is_regression: bool = False
    ignores_invalid: bool = False

    def get_role(self, index: int) -> str:
        if index == self.target:
            return TARGET
        return CATEGORIES if index in self.categories else INPUT if index in self.inputs else EXCLUDED

    def with_role(self, index: int, role: str) -> ColumnRoles:
        if role == TARGET:
            return self._replace(target=index)
        return self._replace(
            inputs=self.inputs - {index} if role == EXCLUDED else self.inputs | {index},
            categories=self.categories | {index} if role == CATEGORIES else self.categories - {index},
            target=None if index == self.target else self.target,
        )

    @property
    def selection(self) -> ColumnSelection | None:
        if self.target is None:
            return None
        inputs = tuple(sorted(self.inputs - {self.target}))
        as_text = self.categories - {self.target} if self.is_regression else self.categories
        return ColumnSelection(self.target, inputs, self.is_regression, as_text, self.ignores_invalid)
