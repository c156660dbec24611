"""Draws one perceptron rule update as an equation for each parameter."""

from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from perceptron_lab.gui.base import theme
from perceptron_lab.gui.base.painting import CENTER, TextSpan, draw_text, measure_text
from perceptron_lab.insight.calculation.notation import Notation
from perceptron_lab.insight.calculation.perceptron_rule import RuleUpdate
from perceptron_lab.numerals import MINUS, format_factor, format_significant, format_subscript
from perceptron_lab.translation import _

_MIN_ROW_HEIGHT = 17  # Fits two weights and a threshold in a short pane.
_DIGITS = 5


def build_update_rows(
    update: RuleUpdate | None, rate: float, notation: Notation, as_threshold: bool
) -> list[list[TextSpan]]:
    """Return the rows of cells for `update`: the symbolic rule, then its values for each parameter."""
    error = f"({_('target')} {MINUS} {_('output')})"
    rows = [_build_row("w", "w", "+", _("rate"), error, _("input"), ("", None))]
    if as_threshold:  # θ is −b, so its rule subtracts.
        rows.append(_build_row(notation.threshold, notation.threshold, MINUS, _("rate"), error, "1", ("", None)))
    if update is None or not update.is_mistake:
        return rows
    error = f"({format_significant(update.target)} {MINUS} {format_significant(update.output)})"
    for number, change in enumerate(update.changes, start=1):
        name, sign = "w" + format_subscript(number), 1
        if change.parameter.source is None:
            name, sign = (notation.threshold, -1) if as_threshold else (notation.bias, 1)
        before, after = format_significant(sign * change.before, _DIGITS), sign * change.after
        if change.is_frozen:
            cells = [name, "←", before, "", "", "", _("frozen"), "", "", "", ""]
            rows.append([(text, None) for text in cells])
        else:
            operator, signal = "+" if sign > 0 else MINUS, format_factor(change.signal, _DIGITS)
            result = format_significant(after, _DIGITS), after
            rows.append(_build_row(name, before, operator, format_significant(rate, _DIGITS), error, signal, result))
    return rows


def _build_row(
    name: str, before: str, operator: str, rate: str, error: str, signal: str, after: TextSpan
) -> list[TextSpan]:
    cells = name, "←", before, operator, rate, "×", error, "×", signal, "=" if after[0] else ""
    return [*((text, None) for text in cells), after]


def draw_rows(painter: QPainter, rows: list[list[TextSpan]], box: QRectF) -> None:
    colors, height = theme.get_theme(), min(44.0, box.height() / max(4, len(rows)))
    widths = [
        max(measure_text(text, theme.get_number_font(13, True)) for text, _value in cells) + 7
        for cells in zip(*rows, strict=True)
    ]
    size = max(9, int(min(13 * box.width() / sum(widths), max(13, height / 2))))
    for index, row in enumerate(rows):
        left = box.left()
        for (text, value), width in zip(row, widths, strict=True):
            color = colors.muted if index == 0 else colors.text if value is None else colors.get_sign_text_color(value)
            cell = QRectF(left, box.top() + index * height, width * size / 13, height)
            draw_text(painter, cell, text, color, theme.get_number_font(size, value is not None), CENTER)
            left = cell.right()


class RuleWorksheet(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.rows: list[list[TextSpan]] = []
        self.setAccessibleName(_("The update in numbers"))

    @property
    def texts(self) -> list[str]:
        return [" ".join(text for text, _value in row if text) for row in self.rows]

    def set_rows(self, rows: list[list[TextSpan]]) -> None:
        self.rows = rows
        self.setMinimumSize(120, _MIN_ROW_HEIGHT * len(rows))
        self.setAccessibleDescription("; ".join(self.texts))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.rows:
            draw_rows(QPainter(self), self.rows, QRectF(self.rect()))
