from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QPainter

from perceptron_lab.arrays import Floats
from perceptron_lab.data.features import Feature
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.experiment.score import Score
from perceptron_lab.gui.base import theme
from perceptron_lab.gui.base.painting import (
    NO_BRUSH,
    NO_PEN,
    draw_icon,
    draw_rounded_rect,
    draw_text,
    make_centered_rect,
    make_pen,
    measure_text,
)
from perceptron_lab.insight.diagnostics.gates import identify_gates
from perceptron_lab.numerals import format_exact, format_fixed
from perceptron_lab.translation import _

STATUS_WIDTH = 50
_MIN_ROW_HEIGHT, _MAX_ROW_HEIGHT, _NEURON_WIDTH, _MAX_WIDTH = 21, 72, 46, 150


class Column(NamedTuple):
    title: str
    values: Floats
    unit: int | None = None
    gate: str = ""
    target: int | None = None  # Index into the dataset's target columns.

    def format_cell(self, row: int) -> str:
        value = float(self.values[row])
        return format_exact(value) if value in (0, 1, -1) else format_fixed(round(value, 2))


@dataclass(frozen=True)
class TruthTableLayout:
    """The visible cells. Rows and hidden neurons scroll; input, output and target columns are fixed."""

    box: QRectF
    columns: list[Column]
    edges: list[float]  # Left x of each column, then of the status column.
    rows: range
    row_height: float
    hidden: range  # Indices of the visible hidden neurons.

    @classmethod
    def from_experiment(
        cls, experiment: Experiment, box: QRectF, first_row: int = 0, first_hidden: int = 0
    ) -> TruthTableLayout:
        network, data, gates = experiment.network, experiment.data, identify_gates(experiment)
        signals, names = network.run_forward(experiment.inputs)[1], experiment.names
        input_ids = {feature: unit.id for feature, unit in zip(experiment.features, network.inputs, strict=True)}
        inputs = []
        for i, name in enumerate(data.input_names):
            unit_id = input_ids.get(Feature("column", (i,)))
            inputs.append(Column(name if unit_id is None else names[unit_id], data.inputs[:, i], unit_id))
        targets = []
        for i, (name, values) in enumerate(zip(data.target_names, data.targets.T, strict=True)):
            title = _("Target") if len(data.target_names) == 1 else _("Target {name}").format(name=name)
            targets.append(Column(title, values, target=i))
        available_width = box.width() - STATUS_WIDTH
        hidden_width = available_width - 26 * len(inputs) - _NEURON_WIDTH * (len(network.outputs) + len(targets))
        hidden = _clamp_range(count_hidden_units(experiment), max(1, int(hidden_width // _NEURON_WIDTH)), first_hidden)
        neurons = [
            Column(names[unit.id], signals[network.get_index(unit.id)], unit.id, gates.get(unit.id, ""))
            for unit in (*(network.units[len(network.inputs) + i] for i in hidden), *network.outputs)
        ]
        columns = [*inputs, *neurons, *targets]
        widths = [
            min(_MAX_WIDTH, max(measure_text(f"{column.title} {column.gate}", theme.get_font(12, True)) + 14, minimum))
            for column, minimum in zip(columns, [26] * len(inputs) + [_NEURON_WIDTH] * len(columns), strict=False)
        ]
        scale = available_width / sum(widths)
        edges = list(accumulate((width * scale for width in widths), initial=box.left()))
        rows = _clamp_range(len(data), max(1, int(box.height() // _MIN_ROW_HEIGHT) - 1), first_row)
        return cls(box, columns, edges, rows, min(_MAX_ROW_HEIGHT, box.height() // (len(rows) + 1)), hidden)

    def get_row_rect(self, row: int | None) -> QRectF:
        """Return the rectangle of `row`, or of the header if `row` is None."""
        index = 0 if row is None else row - self.rows.start + 1
        return QRectF(self.box.left(), self.box.top() + index * self.row_height, self.box.width(), self.row_height)

    def get_cell_rect(self, row: int | None, column: int) -> QRectF:
        left, right = self.edges[column : column + 2]
        return QRectF(left, self.get_row_rect(row).top(), right - left, self.row_height)

    def find_row(self, position: QPointF) -> int | None:
        return next((row for row in self.rows if self.get_row_rect(row).contains(position)), None)

    def find_column(self, position: QPointF) -> Column | None:
        spans = zip(self.columns, self.edges, self.edges[1:], strict=False)
        return next((column for column, left, right in spans if left <= position.x() < right), None)


def count_hidden_units(experiment: Experiment) -> int:
    return experiment.network.layer_offsets[-2] - len(experiment.network.inputs)


def _clamp_range(count: int, capacity: int, first: int) -> range:
    first = max(0, min(first, count - capacity))
    return range(first, min(count, first + capacity))


def draw_truth_table(
    painter: QPainter,
    experiment: Experiment,
    score: Score | None,
    layout: TruthTableLayout,
    selected_row: int | None = None,
    units: tuple[int, ...] = (),
    focused_cell: tuple[int, int] | None = None,
) -> None:
    """Draw `layout`. `focused_cell` is the (row, target index) that a click or Space would flip."""
    colors = theme.get_theme()
    size = round(min(20, max(13, layout.row_height * 0.4)))
    if selected_row in layout.rows:
        draw_rounded_rect(painter, layout.get_row_rect(selected_row), 6, colors.accent_soft)
    for i, column in enumerate(layout.columns):
        if column.unit in units:
            column_rect = layout.get_cell_rect(None, i).united(layout.get_cell_rect(layout.rows[-1], i))
            draw_rounded_rect(painter, column_rect, 6, theme.with_alpha(colors.accent, 0.1))
    for row in layout.rows:
        row_rect = layout.get_row_rect(row)
        painter.fillRect(QRectF(row_rect.left(), row_rect.top(), row_rect.width(), 1), QColor(colors.border))
        if score:
            icon, color = ("close", colors.bad) if score.is_misclassified[row] else ("tick", colors.good)
            center = QPointF(row_rect.right() - STATUS_WIDTH / 2, row_rect.center().y())
            draw_icon(painter, icon, make_centered_rect(center, size + 2, size + 2), color)

    for i, column in enumerate(layout.columns):
        _draw_header(painter, layout.get_cell_rect(None, i), column, column.unit in units, size - 1)
        for row in layout.rows:
            cell, color = layout.get_cell_rect(row, i), colors.text
            if column.target is not None:
                is_on = column.values[row] > 0
                color = colors.blue_text if is_on else colors.orange_text
                painter.setPen(make_pen(colors.accent, 1.5) if focused_cell == (row, column.target) else NO_PEN)
                painter.setBrush(theme.with_alpha(colors.blue if is_on else colors.orange, 0.16))
                chip = make_centered_rect(cell.center() + QPointF(0, 0.5), min(2.4 * size, cell.width() - 3), size + 5)
                painter.drawRoundedRect(chip, 5, 5)
            font = theme.get_number_font(size, column.target is not None)
            draw_text(painter, cell, column.format_cell(row), color, font)
    painter.setBrush(NO_BRUSH)


def _draw_header(painter: QPainter, cell: QRectF, column: Column, is_selected: bool, size: int) -> None:
    colors, text = theme.get_theme(), f"{column.title} {column.gate}".strip()
    fonts = [theme.get_font(candidate, is_selected) for candidate in range(size, 9, -1)]
    cell = cell.adjusted(4, 0, -4, 0) if cell.width() > 36 else cell  # Padding between titles.
    if measure_text(text, fonts[-1]) > cell.width():
        text = column.title
    font = next((candidate for candidate in fonts if measure_text(text, candidate) <= cell.width()), fonts[-1])
    draw_text(painter, cell, text, colors.accent if is_selected else colors.muted, font)
