"""Compares a typed answer with the expected value, rejecting trivial answers."""

import math
import re
from typing import NamedTuple

from perceptron_lab import numerals

_NUMBER_PATTERN = re.compile(r"\D*?\d*(?:[.,](\d*))?(?:[eE]([-+−]?\d{1,3}))?")
_ZERO_TOLERANCE = 1e-9  # A smaller difference counts as floating-point error.
_RELATIVE_EPSILON = 1e-12
_MAX_DECIMALS = 15


def count_decimals(text: str) -> int | None:
    """Return the decimals that `text` is rounded to, or None for an integer or a fraction."""
    match = _NUMBER_PATTERN.fullmatch(text.strip())
    if not (match and (match[1] or match[2])):
        return None
    return max(len(match[1] or "") - int(numerals.parse_number(match[2] or "0")), -300)


class ExpectedAnswer(NamedTuple):
    value: float
    previous_value: float = 0.0  # Before the update, for a quantity that an update changes.

    @property
    def trivial_values(self) -> list[float]:
        """Zero and `previous_value`, unless correct. A wrong sign of the value or its change lies beyond."""
        return [x for x in (0.0, self.previous_value) if abs(self.value - x) > self._noise_floor]

    @property
    def _noise_floor(self) -> float:
        return max(_ZERO_TOLERANCE, 100 * _RELATIVE_EPSILON * abs(self.value))

    def limit_tolerance(self, tolerance: float) -> float:
        """Return `tolerance`, or a smaller one if it reaches near a trivial value."""
        distance = min((abs(self.value - x) for x in self.trivial_values), default=math.inf)
        return tolerance if tolerance <= distance / 4 else distance / 10

    def count_required_decimals(self, tolerance: float) -> int:
        """Return how many decimals pass at `tolerance`, with a margin for rounded intermediate results."""
        limit = self.limit_tolerance(tolerance)
        return next((count for count in range(_MAX_DECIMALS) if float(f"1e-{count}") <= limit), _MAX_DECIMALS)

    def is_within(self, answer: float, tolerance: float) -> bool:
        return abs(answer - self.value) <= tolerance + _RELATIVE_EPSILON * abs(self.value)

    def accepts_answer(self, text: str, tolerance: float) -> bool:
        """Return whether `text` is within `tolerance` of the value and distinct from the trivial values."""
        answer, decimals = numerals.parse_number(text), count_decimals(text)
        if self.is_within(answer, self.limit_tolerance(tolerance)):
            return True
        if decimals is None:
            return False
        # A correctly rounded answer may have fewer decimals, if no trivial value rounds to it too.
        rounding_error = 0.5 * 10.0**-decimals
        return self.is_within(answer, min(tolerance, rounding_error)) and not any(
            ExpectedAnswer(x).is_within(answer, rounding_error) for x in self.trivial_values
        )
