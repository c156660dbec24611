"""What a `LineChart` plots, and the pyqtgraph items that paint it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPen

from perceptron_lab.arrays import Floats, Ints
from perceptron_lab.gui.base import painting, theme

LEGEND_ROW_HEIGHT = 17
_SAMPLE_WIDTH, _ENTRY_GAP = 17, 10


class Series(NamedTuple):
    name: str  # For the legend and the hover readout, which omit a series with no name.
    epochs: Ints
    values: Floats  # Finite, and not empty.
    color_role: str | int  # A field of `Theme`, "#rrggbb", or an index for `Theme.get_series_color`.
    width: float = 1.6
    is_dashed: bool = False
    band: tuple[Floats, Floats] | None = None  # The lower and upper edge of a filled area, one value per epoch.

    @property
    def color(self) -> str:
        colors, role = theme.get_theme(), self.color_role
        return colors.get_series_color(role) if isinstance(role, int) else getattr(colors, role, role)

    @property
    def pen(self) -> QPen:
        style = Qt.PenStyle.DashLine if self.is_dashed else Qt.PenStyle.SolidLine
        return painting.make_pen(self.color, self.width, style)


def _get_view_rect(item: pg.GraphicsObject) -> QRectF:
    """Return the visible area. `item.viewRect` has a cache that `pg.PlotCurveItem` does not clear."""
    view_box = item.getViewBox()
    return view_box.viewRect() if isinstance(view_box, pg.ViewBox) else QRectF()


class CurveItem(pg.PlotCurveItem):  # type: ignore[misc]
    def boundingRect(self) -> QRectF:
        return _get_view_rect(self)  # Much faster than the bounds of the data.

    def viewTransformChanged(self) -> None:
        super().viewTransformChanged()
        pg.GraphicsObject.viewTransformChanged(self)  # Clears the cache of `viewRect`, which `PlotCurveItem` omits.

    def paint(self, painter: QPainter, *_options: object) -> None:
        """Stroke in pixel coordinates with `stroke_path`: pyqtgraph's wide antialiased pens are many times slower."""
        pen, to_scene = self.opts["pen"], self.sceneTransform()
        path = to_scene.map(self.getPath())
        painter.setTransform(to_scene.inverted()[0], True)
        if pen.style() == Qt.PenStyle.SolidLine:
            painting.stroke_path(painter, path, pen.color().name(), pen.widthF())
        else:
            painter.strokePath(path, pen)


class BandsItem(pg.GraphicsObject):  # type: ignore[misc]
    """Fills the bands of all series. A `pg.FillBetweenItem` would need two more curves for each."""

    def __init__(self) -> None:
        super().__init__()
        self._outlines: list[tuple[Floats, str]] = []
        self.setZValue(-1)

    def set_outlines(self, outlines: list[tuple[Floats, str]]) -> None:
        """Show a polygon for each (points, color) of `outlines`, in view coordinates."""
        if outlines or self._outlines:
            self._outlines = outlines
            self.update()

    def boundingRect(self) -> QRectF:
        return _get_view_rect(self)

    def viewTransformChanged(self) -> None:
        super().viewTransformChanged()
        self.prepareGeometryChange()

    def paint(self, painter: QPainter, *_options: object) -> None:
        painter.setPen(painting.NO_PEN)
        for points, color in self._outlines:
            painter.setBrush(theme.with_alpha(color, float(np.clip(0.6 / len(self._outlines), 0.07, 0.18))))
            painter.drawPolygon(painting.make_polygon(points))


class LegendItem(pg.GraphicsObject):  # type: ignore[misc]
    """A legend that wraps into rows. Unlike `pg.LegendItem`, it never interprets a name as HTML."""

    def __init__(self) -> None:
        super().__init__()
        self.entries: list[tuple[QRectF, Series]] = []
        self.omitted_count = 0
        self._bounds = QRectF()

    def arrange_entries(self, series: Sequence[Series], width: float, max_row_count: int) -> None:
        """Lay out the named `series`. A count replaces those that do not fit in `max_row_count` rows of `width`."""
        named = [item for item in series if item.name] if max_row_count else []
        self.prepareGeometryChange()
        self.entries, self._bounds, x, row = [], QRectF(), 0.0, 0
        for item in named:
            entry_width = min(width - 30, _SAMPLE_WIDTH + painting.measure_text(item.name, theme.get_font(12)))
            is_last_row = row + 1 == max_row_count
            if x and x + entry_width > width - 30 * (is_last_row and item is not named[-1]):
                if is_last_row:
                    break
                x, row = 0.0, row + 1
            self.entries.append((QRectF(x, row * LEGEND_ROW_HEIGHT, entry_width, LEGEND_ROW_HEIGHT), item))
            self._bounds |= self.entries[-1][0]
            x += entry_width + _ENTRY_GAP
        self.omitted_count = len(named) - len(self.entries)
        self._bounds.adjust(0, 0, 34 * bool(self.omitted_count), 0)
        self.update()

    def width(self) -> float:
        return self._bounds.width() + 7

    def boundingRect(self) -> QRectF:
        return self._bounds.adjusted(-2, 0, 0, 0)

    def paint(self, painter: QPainter, *_options: object) -> None:
        font = theme.get_font(12)
        for box, item in self.entries:
            painter.setPen(item.pen)
            painter.drawLine(QPointF(box.left(), box.center().y()), QPointF(box.left() + 12, box.center().y()))
            text_box = box.adjusted(_SAMPLE_WIDTH, 0, 0, 0)
            painting.draw_text(painter, text_box, item.name, item.color, font, painting.LEFT)
        if self.omitted_count:
            last = self.entries[-1][0]
            box = QRectF(last.right() + 4, last.top(), 30, last.height())
            painting.draw_text(painter, box, f"+{self.omitted_count}", theme.get_theme().muted, font, painting.LEFT)
