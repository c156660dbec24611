"""A scrolling grid of images. Only the visible rows are painted, so its cost does not depend on their number."""

import math

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSizeF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QAbstractScrollArea, QFrame

from perceptron_lab.arrays import Ints
from perceptron_lab.data.images.dataset import ImageDataset
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.experiment.score import Score
from perceptron_lab.gui.base import painting, theme
from perceptron_lab.gui.plotting.images import TileGrid, draw_framed_pixels, fit_image, pack_colors
from perceptron_lab.gui.widgets.keys import ARROWS
from perceptron_lab.insight.geometry.heatmaps import predict_classes
from perceptron_lab.insight.images import get_images, list_samples
from perceptron_lab.translation import _

_CAPTION_HEIGHT, _SPACING, _MIN_SIDE, _MAX_NAME_SIDE, _MAX_COLUMNS = 17, 6, 42, 72, 15


def build_grid(data: ImageDataset, area: QRectF, image_count: int) -> TileGrid:
    """Return a grid as wide as `area`. Its tiles are wider for long class names."""
    name_width = max(painting.measure_text(name, theme.get_font(11)) for name in data.classes[:50])
    min_side = min(max(_MIN_SIDE, name_width + 4), _MAX_NAME_SIDE)
    column_count = min(max(1, int(area.width() // (min_side + _SPACING))), _MAX_COLUMNS)
    width, shape = max(2 * _SPACING, area.width() // column_count), data.image_format.shape
    tile = fit_image(shape, QRectF(0, 0, width - _SPACING, width - _SPACING)).size()
    cell = QSizeF(width, math.ceil(tile.height()) + _CAPTION_HEIGHT + _SPACING / 2)
    return TileGrid(area.topLeft() + QPointF(_SPACING, _SPACING) / 2, cell, tile, column_count, image_count)


def paint_cell(painter: QPainter, data: ImageDataset, tile: QRectF, row: int, predicted: int | None) -> None:
    """Paint the image of `row` above its class, and the `predicted` class too if that is wrong."""
    colors, true = theme.get_theme(), int(data.labels[row, 0])
    draw_framed_pixels(painter, tile, pack_colors(data.images[row]))
    text, color, font = data.classes[true], colors.muted, theme.get_font(11)
    box = QRectF(tile.left() - 2, tile.bottom() + 2, tile.width() + 4, _CAPTION_HEIGHT - 2)
    if predicted is not None and predicted != true:
        painting.draw_rounded_rect(painter, tile, 5, painting.NO_BRUSH, painting.make_pen(colors.bad, 2))
        text, color, font = f"{text} → {data.classes[predicted]}", colors.bad, theme.get_font(11, bold=True)
        text = text if painting.measure_text(text, font) <= box.width() else f"→ {data.classes[predicted]}"
    painting.draw_text(painter, box, text, color, font)


def paint_gallery(painter: QPainter, experiment: Experiment, marked_rows: frozenset[int], area: QRectF) -> None:
    """Fill `area` with `marked_rows`, or else with test images, or else with training images."""
    data = get_images(experiment)
    assert data is not None
    rows = np.array(sorted(marked_rows)) if marked_rows else list_samples(data, bool(data.is_test.any()))
    grid = build_grid(data, area, len(rows))
    rows = rows[: grid.column_count * int(area.height() // grid.cell.height())]
    y = experiment.network.compute_outputs(experiment.encode_rows(rows))
    predictions = predict_classes(experiment, y).tolist() if experiment.fits_data else [None] * len(rows)
    for index, (row, predicted) in enumerate(zip(rows.tolist(), predictions, strict=True)):
        paint_cell(painter, data, grid.get_tile(index), row, predicted)


class GalleryGrid(QAbstractScrollArea):
    selected = Signal(object)  # A row index, or None.

    def __init__(self, experiment: Experiment) -> None:
        super().__init__()
        self._experiment = experiment
        self._score: Score | None = None
        self.rows: Ints = np.empty(0, np.int64)
        self.selected_row: int | None = None
        self.empty_text = ""
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)  # The tiles keep their size.
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAccessibleName(_("Gallery"))
        self.viewport().setAutoFillBackground(False)
        self.viewport().setCursor(Qt.CursorShape.PointingHandCursor)

    @property
    def grid(self) -> TileGrid | None:
        """In the coordinates of the viewport."""
        data, area = get_images(self._experiment), QRectF(self.viewport().rect())
        offset = -self.verticalScrollBar().value()
        return build_grid(data, area.translated(0, offset), len(self.rows)) if data and len(self.rows) else None

    def show_rows(self, experiment: Experiment, score: Score | None, rows: Ints, selected_row: int | None) -> None:
        is_new_selection, self.selected_row = selected_row != self.selected_row, selected_row
        self._experiment, self._score, self.rows = experiment, score, rows
        self._update_scroll_range()
        if is_new_selection and (grid := self.grid) and (index := self._find_selected_index()) is not None:
            bar, top = self.verticalScrollBar(), round(grid.get_tile(index).top()) - _SPACING // 2
            bar.setValue(bar.value() + min(top, max(0, top + round(grid.cell.height()) - self.viewport().height())))
        self.viewport().update()

    def _find_selected_index(self) -> int | None:
        indices = np.flatnonzero(self.rows == self.selected_row)
        return int(indices[0]) if len(indices) else None

    def _update_scroll_range(self) -> None:
        bar, grid, height = self.verticalScrollBar(), self.grid, self.viewport().height()
        bar.setRange(0, max(0, round(grid.bounds.height()) + _CAPTION_HEIGHT + _SPACING - height) if grid else 0)
        bar.setPageStep(height)
        bar.setSingleStep(20)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._update_scroll_range()

    def paintEvent(self, event: QPaintEvent) -> None:
        painter, colors = painting.create_painter(self.viewport()), theme.get_theme()
        area, data, grid = QRectF(self.viewport().rect()), get_images(self._experiment), self.grid
        if data is None or grid is None:
            painting.draw_text(painter, area, self.empty_text, colors.muted, theme.get_font())
            return
        for index in grid.get_visible_range(area):
            row, tile, score = int(self.rows[index]), grid.get_tile(index), self._score
            is_wrong = score is not None and score.is_misclassified[row]
            predicted = int(predict_classes(self._experiment, score.outputs[[row]])[0]) if score and is_wrong else None
            if row == self.selected_row:
                box, pen = tile.adjusted(-2, -2, 2, _CAPTION_HEIGHT), painting.make_pen(colors.accent, 2)
                painting.draw_rounded_rect(painter, box, 7, colors.accent_soft, pen)
            paint_cell(painter, data, tile, row, predicted)
        if self.hasFocus() and self._find_selected_index() is None:
            pen = painting.make_pen(theme.with_alpha(colors.accent, 0.6), 1.5)
            painting.draw_rounded_rect(painter, area.adjusted(1, 1, -1, -1), 8, painting.NO_BRUSH, pen)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        index = grid.find_index(event.position()) if (grid := self.grid) else None
        row = None if index is None else int(self.rows[index])
        self.selected.emit(None if row == self.selected_row else row)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, grid, index = event.key(), self.grid, self._find_selected_index()
        if grid and key in ARROWS:
            dx, dy = ARROWS[key]
            first = max(0, grid.get_visible_range(QRectF(self.viewport().rect())).start)
            index = first if index is None else index + dx + dy * grid.column_count
            self.selected.emit(int(self.rows.take(index, mode="clip")))
        elif grid and key in (Qt.Key.Key_Home, Qt.Key.Key_End):
            self.selected.emit(int(self.rows[0 if key == Qt.Key.Key_Home else -1]))
        elif key == Qt.Key.Key_Escape and self.selected_row is not None:
            self.selected.emit(None)
        else:
            super().keyPressEvent(event)
