"""Splits the text of a lesson step into prose, control names and formulas."""

import re
from typing import NamedTuple

from perceptron_lab.insight.calculation.expressions import Expression
from perceptron_lab.insight.calculation.latex_parser import parse_formula
from perceptron_lab.lessons.texts import CONTROL_PATTERN, translate_control

# No space just inside the dollar signs and no digit after them, so that "$5 or $6" is prose.
_FORMULA_PATTERN = re.compile(r"(?<!\\)\$\$?([^\s$](?:[^$\n]*[^\s$\\])?)\$\$?(?!\d)")


class Span(NamedTuple):
    text: str  # Of a formula, its source.
    is_control: bool = False
    formula: Expression | None = None


def split_spans(text: str, has_formulas: bool) -> tuple[Span, ...]:
    """Split `text`. Without `has_formulas`, a dollar sign is prose. Raise LabError for a malformed formula."""
    spans = []
    for index, piece in enumerate(_FORMULA_PATTERN.split(text) if has_formulas else [text]):
        if index % 2:
            spans.append(Span(piece, formula=parse_formula(piece)))
        else:
            parts = CONTROL_PATTERN.split(piece.replace(r"\$", "$") if has_formulas else piece)
            spans += [
                Span(translate_control(part), is_control=True) if i % 2 else Span(part)
                for i, part in enumerate(parts)
                if part
            ]
    return tuple(spans)


def escape_dollars(text: str) -> str:
    return text.replace("$", r"\$")
