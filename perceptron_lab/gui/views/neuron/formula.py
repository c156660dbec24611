"""Draws a neuron's formula with its current parameter values, colored by sign."""

from bisect import bisect
from collections.abc import Callable
from functools import cache
from itertools import takewhile

from PySide6.QtCore import QRectF, QSize
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from perceptron_lab.arrays import Floats
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.gui.base import theme
from perceptron_lab.gui.base.painting import LEFT, RIGHT, TextSpan, draw_text, measure_text
from perceptron_lab.network.activations import ACTIVATIONS, STEP
from perceptron_lab.network.layer import Parameter
from perceptron_lab.network.model import Network
from perceptron_lab.numerals import MINUS, format_exact, format_factor, format_fixed, format_significant
from perceptron_lab.translation import _

_FONT_SIZES, _MAX_TERMS = (15, 14, 13, 12), 16


def format_coefficient(value: float) -> str:
    """Format abs(`value`) exactly if that is short, else with two decimals, or up to four if it rounds to 0."""
    magnitude, exact = abs(value), format_exact(abs(value))
    if 4 < len(exact) <= 6 and "e" not in exact:
        return exact
    decimals = next((count for count in (2, 3, 4) if round(magnitude, count)), 2)
    return format_fixed(round(magnitude, decimals), decimals)


class FormulaLabel(QWidget):
    def __init__(self, font_sizes: tuple[int, ...] = _FONT_SIZES) -> None:
        super().__init__()
        self._font_sizes, self.note = font_sizes, ""
        self._head: list[TextSpan] = []
        self._terms: list[list[TextSpan]] = []
        self._tail: list[TextSpan] = []

    @property
    def text(self) -> str:
        return "".join(text for text, _value in self._get_spans(len(self._terms)))

    def set_unit(self, experiment: Experiment, parameters: list[Parameter], as_threshold: bool, note: str = "") -> None:
        """Show the formula for `parameters` (weights, then bias), followed by `note` if it fits."""
        network, names, bias = experiment.network, experiment.names, parameters[-1]
        activation, b = ACTIVATIONS[network.get_unit(bias.target).activation], network.get_value(bias)
        terms = _build_terms(network, parameters, lambda source: f" {names[source]}")
        if as_threshold and activation is STEP:
            head = _("{name} = 1 if").format(name=names[bias.target]) + (" " if terms else " 0")
            tail: list[TextSpan] = [(" > ", None), *_build_signed(-b, is_first=True)]
        else:
            head = f"{names[bias.target]} = {activation.title}( "
            tail = [*(_build_subtraction(-b) if as_threshold else _build_signed(b, is_first=not terms)), (" )", None)]
        self._set_spans([(head, None)], terms, tail, note)

    def set_substitution(
        self, experiment: Experiment, parameters: list[Parameter], x: Floats, as_threshold: bool, sum_name: str
    ) -> None:
        """Show the formula with the values for the input vector `x` substituted."""
        network, bias = experiment.network, parameters[-1]
        pre_activations, outputs = (values[:, 0].tolist() for values in network.run_forward(x[None]))
        a, z = pre_activations[network.get_index(bias.target)], outputs[network.get_index(bias.target)]
        b, name = network.get_value(bias), experiment.names[bias.target]
        signals = [value if abs(value) >= 1e-4 else round(value, 4) for value in outputs]
        terms = _build_terms(
            network, parameters, lambda source: " × " + format_factor(signals[network.get_index(source)])
        )
        unit = network.get_unit(bias.target)
        if as_threshold and unit.activation == STEP.name and not unit.muted:
            operator = ">" if a > 0 else "≤"
            total = f" = {format_significant(a - b, 4)} {operator} " if terms else f"0 {operator} "
            head, tail = "", [(total, None), *_build_signed(-b, is_first=True)]
        else:
            head = f"{sum_name} = "
            tail = _build_subtraction(-b) if as_threshold else _build_signed(b, is_first=not terms)
            tail.append((f" = {format_significant(a)}", None))
        self._set_spans([(head, None)], terms, [*tail, (f"  →  {name} = {format_significant(z)}", None)], "")

    def _set_spans(self, head: list[TextSpan], terms: list[list[TextSpan]], tail: list[TextSpan], note: str) -> None:
        if (head, terms, tail, note) == (self._head, self._terms, self._tail, self.note):
            return
        self._head, self._terms, self._tail, self.note = head, terms, tail, note
        self.setAccessibleName(f"{self.text} {note}".strip())
        self.update()

    def _get_spans(self, count: int) -> list[TextSpan]:
        count = min(count, _MAX_TERMS)
        ellipsis: list[TextSpan] = [(" + …", None)] if count < len(self._terms) else []
        return [*self._head, *(span for term in self._terms[:count] for span in term), *ellipsis, *self._tail]

    def sizeHint(self) -> QSize:
        return QSize(200, self._font_sizes[0] + 7)

    def minimumSizeHint(self) -> QSize:
        return QSize(80, self._font_sizes[0] + 7)

    def paintEvent(self, event: QPaintEvent) -> None:
        """Draw the formula, reducing the font size and then the term count until it fits."""
        painter, colors = QPainter(self), theme.get_theme()

        @cache
        def measure_width(term_count: int, size: int) -> float:
            spans = self._get_spans(term_count)
            return sum(measure_text(text, theme.get_number_font(size, value is not None)) for text, value in spans)

        term_count = len(self._terms)
        note_font = theme.get_font(12)
        note_width = measure_text(self.note, note_font) + 12 if self.note else 0
        if measure_width(term_count, self._font_sizes[-1]) + note_width > self.width():
            note_width = 0
        available_width = self.width() - note_width
        # Try the smallest size first: a long formula is measured on every training frame.
        fitting = takewhile(lambda size: measure_width(term_count, size) <= available_width, reversed(self._font_sizes))
        size = max(fitting, default=self._font_sizes[-1])
        if term_count > 1 and measure_width(term_count, size) > self.width():
            max_count = bisect(range(1, term_count), float(self.width()), key=lambda count: measure_width(count, size))
            term_count = max(1, max_count)
        x = 0.0
        for text, value in self._get_spans(term_count):
            font = theme.get_number_font(size, value is not None)
            box = QRectF(x, 0, measure_text(text, font), self.height())
            color = colors.text if value is None else colors.get_sign_text_color(value)
            draw_text(painter, box, text, color, font, LEFT)
            x = box.right()
        if note_width:
            draw_text(painter, QRectF(x, 0, note_width, self.height()), self.note, colors.muted, note_font, RIGHT)


def _build_terms(
    network: Network, parameters: list[Parameter], format_source: Callable[[int], str]
) -> list[list[TextSpan]]:
    return [
        [*_build_signed(network.get_value(link), is_first=i == 0), (format_source(link.source), None)]
        for i, link in enumerate(parameters[: _MAX_TERMS + 1])
        if link.source is not None
    ]


def _build_subtraction(threshold: float) -> list[TextSpan]:
    (number,) = _build_signed(threshold, is_first=True)
    return [(f" {MINUS} (", None), number, (")", None)] if threshold < 0 else [(f" {MINUS} ", None), number]


def _build_signed(value: float, is_first: bool) -> list[TextSpan]:
    if is_first:
        return [((MINUS if value < 0 else "") + format_coefficient(value), value)]
    return [(f" {MINUS if value < 0 else '+'} ", None), (format_coefficient(value), value)]
