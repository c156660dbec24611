"""The boundaries of a sweep's runs: a matrix with a factor on each side, or a wrapped list."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QEvent, QPointF, QRectF, QSize
from PySide6.QtGui import QPainter, QPaintEvent

from perceptron_lab.experiment.metrics import TRAIN_LOSS, Metric
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.experiment.sweeps.runner import Trial
from perceptron_lab.experiment.sweeps.sweep import Sweep, Variant
from perceptron_lab.gui.base import painting, theme
from perceptron_lab.gui.plotting.thumbnails import Thumbnail, paint_thumbnail
from perceptron_lab.gui.widgets.cell_picker import CellPicker, fit_square_cells
from perceptron_lab.translation import _

_GAP, _TEXT_HEIGHT, _MAX_HEADER_WIDTH = 3, 16, 130
_MIN_SEED_SIDE, _MIN_CAPTIONED_SIDE, _MAX_SIDE = 40, 56, 220


class Cell(NamedTuple):
    variant: Variant
    trial: Trial | None  # None until it is trained.
    caption: str = ""


def get_variant_color(sweep: Sweep, index: int) -> str:
    """Return a hue for each value of the first factor, which darkens along the second."""
    colors, shade_count = theme.get_theme(), len([*sweep.values.values(), [0], [0]][1])
    hue_index, shade_index = divmod(index, shade_count)
    fraction = 0.6 * (shade_count - 1 - shade_index) / max(1, shade_count - 1)
    return theme.mix_colors(colors.get_series_color(hue_index), colors.card, fraction).name()


def get_median_trial(variant: Variant) -> Trial | None:
    """Return the trial with the median training loss, or the worse of the middle two."""
    trials = sorted(variant.trials, key=lambda trial: trial.train_loss)
    return trials[len(trials) // 2] if trials else None


def _list_seed_cells(sweep: Sweep, variant: Variant, has_captions: bool) -> list[Cell]:
    trials = {trial.experiment.seed: trial for trial in list(variant.trials)}
    return [Cell(variant, trials.get(seed), str(seed) * has_captions) for seed in sweep.seeds]


class BoundaryGrid(CellPicker):
    def __init__(self) -> None:
        super().__init__()
        self.cells: list[Cell] = []
        self.is_stale = False
        self._sweep: Sweep | None = None
        self._thumbnails: Mapping[Trial, Thumbnail] = {}
        self._metric: Metric = TRAIN_LOSS
        self._current: Experiment | None = None
        self._headers: list[tuple[QRectF, str, str]] = []  # (box, text, color)
        self.setAccessibleName(_("Boundaries of the trained networks"))

    def minimumSizeHint(self) -> QSize:
        return QSize(120, 60)

    @property
    def hovered_cell(self) -> Cell | None:
        index = self.hovered_index
        return self.cells[index] if index is not None and index < len(self.cells) else None

    def show_sweep(
        self, sweep: Sweep, thumbnails: Mapping[Trial, Thumbnail], metric: Metric, current: Experiment
    ) -> None:
        self._sweep, self._thumbnails, self._metric, self._current = sweep, thumbnails, metric, current
        self._arrange_cells()
        self.update()

    def resizeEvent(self, event: QEvent) -> None:
        self._arrange_cells()

    def _arrange_cells(self) -> None:
        if (sweep := self._sweep) is None:
            return
        variants, factors, self._headers = sweep.variants, sweep.factors, []
        if len(factors) == 2:
            self.cells = [Cell(variant, get_median_trial(variant)) for variant in variants]
            rows, columns = ([item.format_value(value) for value in sweep.values[item.name]] for item in factors)
            self._arrange_matrix(_(factors[0].title), rows, _(factors[1].title), columns)
        elif factors:
            self.cells = [cell for variant in variants for cell in _list_seed_cells(sweep, variant, False)]
            labels, seeds = [variant.label for variant in variants], list(map(str, sweep.seeds))
            if self._arrange_matrix(_(factors[0].title), labels, _("Seed"), seeds) < _MIN_SEED_SIDE:
                self.cells = [
                    Cell(variant, get_median_trial(variant), factors[0].format_value(*variant.values.values()))
                    for variant in variants
                ]
                self._arrange_list(_TEXT_HEIGHT)
        else:
            self.cells = _list_seed_cells(sweep, variants[0], True)
            if self._arrange_list(_TEXT_HEIGHT) < _MIN_CAPTIONED_SIDE:
                self.cells = _list_seed_cells(sweep, variants[0], False)
                self._arrange_list(0)
        networks = [cell.trial.experiment.network if cell.trial else None for cell in self.cells]
        self.current_index = next(
            (i for i, item in enumerate(networks) if self._current and item is self._current.network), None
        )

    def _arrange_list(self, caption_height: int) -> int:
        width, self._headers = self.width() - 4, []
        self.column_count, side = fit_square_cells(len(self.cells), width, self.height() - 4, caption_height, _GAP)
        side = min(side, _MAX_SIDE)
        stride = max(side + _GAP, min(60, width / self.column_count) if caption_height else 0)
        self._place_boxes(QPointF(2 + (stride - side - _GAP) // 2, 2), side, stride, side + _GAP + caption_height)
        colors = theme.get_theme()
        for index, (cell, box) in enumerate(zip(self.cells, self.boxes, strict=True)):
            if cell.caption:
                color = colors.get_series_color(index) if cell.variant.values else colors.muted
                self._headers.append(
                    (QRectF(box.center().x() - stride / 2, box.bottom(), stride, caption_height), cell.caption, color)
                )
        return side

    def _arrange_matrix(self, row_title: str, rows: list[str], column_title: str, columns: list[str]) -> int:
        colors, font, has_titles = theme.get_theme(), theme.get_font(12), self.height() > 200
        text_width = max(painting.measure_text(text, font) for text in (*rows, row_title * has_titles))
        left, top = min(_MAX_HEADER_WIDTH, self.width() // 3, round(text_width) + 10), _TEXT_HEIGHT * (1 + has_titles)
        stride = int(min((self.width() - left) / len(columns), (self.height() - top) / len(rows), _MAX_SIDE))
        side, self.column_count = max(2, stride - _GAP), len(columns)
        self._place_boxes(QPointF(left, top), side, max(1, stride), max(1, stride))
        for index in range(0, len(rows), -(-12 // max(1, stride))):  # Without overlap.
            box = QRectF(0, top + index * stride, left - 4, side)
            self._headers.append((box, rows[index], colors.get_series_color(index)))
        for index, text in enumerate(columns):
            self._headers.append(
                (QRectF(left + index * stride, top - _TEXT_HEIGHT, side, _TEXT_HEIGHT), text, colors.text)
            )
        if has_titles:
            self._headers.append((QRectF(0, _TEXT_HEIGHT, left - 4, _TEXT_HEIGHT), row_title, colors.muted))
            self._headers.append((QRectF(left, 0, stride * len(columns), _TEXT_HEIGHT), column_title, colors.muted))
        return side

    def _place_boxes(self, origin: QPointF, side: int, x_stride: float, y_stride: float) -> None:
        positions = (divmod(index, self.column_count) for index in range(len(self.cells)))
        self.boxes = [
            QRectF(column * x_stride, row * y_stride, side, side).translated(origin) for row, column in positions
        ]

    def paintEvent(self, event: QPaintEvent) -> None:
        painter, colors = painting.create_painter(self), theme.get_theme()
        for box, text, color in self._headers:
            painting.draw_text(painter, box, text, color, theme.get_font(12 if self.height() > 200 else 10))
        for index, (cell, box) in enumerate(zip(self.cells, self.boxes, strict=True)):
            painter.setOpacity(0.4 if self.is_stale and index != self.hovered_index else 1)
            paint_thumbnail(painter, box, self._thumbnails.get(cell.trial) if cell.trial else None)
            if cell.trial and not cell.trial.has_succeeded:
                _paint_cross(painter, box)
            if cell.trial and box.width() >= 64:
                self._paint_score(painter, box, cell.trial)
            if index in (self.current_index, self.hovered_index):
                pen = painting.make_pen(colors.accent if index == self.current_index else colors.text, 2)
                painting.draw_rounded_rect(painter, box.adjusted(-0.5, -0.5, 0.5, 0.5), 5, painting.NO_BRUSH, pen)

    def _paint_score(self, painter: QPainter, box: QRectF, trial: Trial) -> None:
        colors, font = theme.get_theme(), theme.get_number_font(10)
        text = self._metric.format_value(self._metric.get_value(trial.train, trial.test))
        label = QRectF(
            box.left() + 3, box.bottom() - 16, min(box.width() - 6, painting.measure_text(text, font) + 8), 13
        )
        painting.draw_rounded_rect(painter, label, 4, theme.with_alpha(colors.card, 0.85))
        painting.draw_text(painter, label, text, colors.text, font)


def _paint_cross(painter: QPainter, box: QRectF) -> None:
    size = float(np.clip(box.width() / 7, 3, 6.5))
    center = box.topRight() + QPointF(-size - 1, size + 1)
    painting.draw_circle(painter, center, size, theme.get_theme().bad)
    painter.setPen(painting.make_pen("white", size / 4))
    arms = painting.make_centered_rect(center, 0.75 * size, 0.75 * size)
    painter.drawLine(arms.topLeft(), arms.bottomRight())
    painter.drawLine(arms.topRight(), arms.bottomLeft())
