"""The line chart, on pyqtgraph. Importing pyqtgraph is slow, so import this module after the first paint."""

import math
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QMouseEvent, QPicture, QResizeEvent
from PySide6.QtWidgets import QFrame

from perceptron_lab.arrays import Floats
from perceptron_lab.gui.base import theme
from perceptron_lab.gui.base.painting import create_painter, make_pen
from perceptron_lab.gui.plotting.axes import AXIS_WIDTH, compute_ticks
from perceptron_lab.gui.plotting.chart_items import LEGEND_ROW_HEIGHT, BandsItem, CurveItem, LegendItem
from perceptron_lab.gui.plotting.chart_items import Series as Series
from perceptron_lab.gui.plotting.zoom_gestures import parse_zoom_event
from perceptron_lab.numerals import format_significant
from perceptron_lab.translation import _

_MIN_LOG_VALUE = 1e-12  # Where 0 is drawn on a logarithmic axis.
_MIN_EPOCH_SPAN = 5
_MAX_READOUT_LINES = 14


class LineChart(pg.GraphicsLayoutWidget):  # type: ignore[misc]
    """Plots series against the epoch, with a legend, a hover readout and zoom along the epochs."""

    def __init__(self) -> None:
        super().__init__()
        self.setBackground(None)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setStyleSheet("background: transparent")
        self.setAntialiasing(True)
        self.ci.setContentsMargins(1, 1, 1, LEGEND_ROW_HEIGHT)
        self.ci.setSpacing(0)
        self.view_box = self.addViewBox(0, 1, enableMouse=False, enableMenu=False)
        self.view_box.disableAutoRange()
        self._y_axis, self._x_axis = (pg.AxisItem(side, linkView=self.view_box) for side in ("left", "bottom"))
        self._y_axis.setWidth(AXIS_WIDTH + 4)
        self._y_axis.setGrid(255)
        self._y_axis.setZValue(-1000)
        self._x_axis.setHeight(18)
        self.addItem(self._y_axis, 0, 0)
        self.addItem(self._x_axis, 1, 1)
        self.legend, self._bands = LegendItem(), BandsItem()
        self.legend.setParentItem(self.ci)
        self.view_box.addItem(self._bands, ignoreBounds=True)
        self.has_legend = True
        self.is_percentage = False  # Whether a linear axis shows fractions as percentages.
        self._legend_height = LEGEND_ROW_HEIGHT
        self.readout = pg.TextItem()
        self.readout.setParentItem(self.ci)
        self.readout.hide()
        self.series: Sequence[Series] = ()
        self.curves: list[Any] = []  # A `pg.PlotDataItem` for each of `series`.
        self._epoch_limit, self._is_logarithmic = 1.0, True
        self._zoom_range: tuple[float, float] | None = None
        self._style_key: object = None
        self._axes_key: object = None

    def sizeHint(self) -> QSize:
        return QSize(200, 120 + LEGEND_ROW_HEIGHT)

    def minimumSizeHint(self) -> QSize:
        return QSize(110, 60 + LEGEND_ROW_HEIGHT)

    def set_series(self, series: Sequence[Series], epoch_limit: float, is_logarithmic: bool = True) -> None:
        """Show `series` on an axis from 0 to `epoch_limit`. A new `epoch_limit` resets the zoom."""
        if epoch_limit != self._epoch_limit or not series:
            self._zoom_range = None
        previous_series = self.series
        self.series, self._epoch_limit, self._is_logarithmic = series, epoch_limit, is_logarithmic
        style_key = self.has_legend, is_logarithmic, theme.get_theme()
        if style_key != self._style_key:
            self._style_key, previous_series = style_key, ()
            self._apply_theme()
        styles, previous_styles = (list(map(_get_style, items)) for items in (series, previous_series))
        if styles != previous_styles or not series:
            self._arrange_legend()
        while len(self.curves) > len(series):
            self.view_box.removeItem(self.curves.pop())
        self.curves += [self._create_curve() for _item in series[len(self.curves) :]]
        self._update_axes()
        for curve, item, previous in zip_longest(self.curves, series, previous_series[: len(series)]):
            if previous is None or _get_style(item) != _get_style(previous):
                curve.setPen(item.pen)
                curve.setLogMode(False, is_logarithmic)
            if previous is None or item.values is not previous.values or item.epochs is not previous.epochs:
                curve.setData(item.epochs, _make_positive(item.values) if is_logarithmic else item.values)
        self._bands.set_outlines([(self._build_outline(item), item.color) for item in series if item.band])
        self.readout.hide()

    def _build_outline(self, series: Series) -> Floats:
        assert series.band is not None
        values = np.concatenate([series.band[0], series.band[1][::-1]])
        heights = np.log10(_make_positive(values)) if self._is_logarithmic else values
        return np.column_stack([np.concatenate([series.epochs, series.epochs[::-1]]), heights])

    def _format_value(self, value: float) -> str:
        return f"{format_significant(100 * value)}%" if self.is_percentage else format_significant(value)

    def epoch_to_x(self, epoch: float) -> float:
        return float(self.view_box.mapViewToScene(QPointF(epoch, 0)).x())

    def x_to_epoch(self, x: float) -> float:
        return float(self.view_box.mapSceneToView(QPointF(x, 0)).x())

    def compute_height(self, value: float) -> float:
        """Return the y coordinate of `value` in `view_box`."""
        return math.log10(value if value > 0 else _MIN_LOG_VALUE) if self._is_logarithmic else value

    def record_picture(self) -> QPicture:
        """Return the chart's drawing commands, which any thread can replay on any paint device."""
        picture, bounds = QPicture(), QRectF(self.rect())
        self.ci.layout.activate()
        self.scene().prepareForPaint()
        with create_painter(picture) as painter:
            self.scene().render(painter, bounds, bounds)
            self.drawForeground(painter, bounds)
        return picture

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        super().resizeEvent(event)
        if event:  # pyqtgraph's constructor passes None.
            self._arrange_legend()
            self._update_axes()
            for curve in self.curves:
                curve.viewRangeChanged()  # Downsampling depends on the width, but pyqtgraph tracks only the range.

    def event(self, event: QEvent) -> bool:
        return (event.type() == QEvent.Type.KeyPress and self._apply_zoom(event)) or bool(super().event(event))

    def viewportEvent(self, event: QEvent) -> bool:
        is_gesture = event.type() in (QEvent.Type.Wheel, QEvent.Type.NativeGesture)
        return (is_gesture and self._apply_zoom(event)) or bool(super().viewportEvent(event))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.readout.hide()

    def leaveEvent(self, event: QEvent) -> None:
        self.readout.hide()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        """Show each series' value at the recorded epoch nearest to the pointer."""
        position = event.position()
        named = [item for item in self.series if item.name]
        self.readout.setVisible(bool(named))
        if named:
            epochs = np.concatenate([item.epochs for item in named])
            epoch = int(epochs[abs(epochs - self.x_to_epoch(position.x())).argmin()])
            lines = [_("Epoch {epoch:,}").format(epoch=epoch)] + [
                f"{item.name} {self._format_value(float(value))}"
                for item in named
                for value in item.values[item.epochs == epoch]
            ]
            self.readout.setText("\n".join(lines[:_MAX_READOUT_LINES]))
            width = self.readout.boundingRect().width()
            x = position.x() + 8 if position.x() + 8 + width < self.width() else position.x() - 8 - width
            self.readout.setPos(max(0, x), 1)

    def get_zoom_center(self) -> QPointF:
        """Return the position that stays fixed when zooming with the keyboard."""
        return QPointF(self.view_box.sceneBoundingRect().center())

    def _apply_zoom(self, event: QEvent) -> bool:
        """Zoom or pan along the epochs, and return whether `event` asked for it."""
        zoom = parse_zoom_event(event, self.get_zoom_center())
        if not (zoom and self.series):
            return False
        factor, anchor, offset = zoom
        first, last = self._zoom_range or (0, self._epoch_limit)
        span = max(_MIN_EPOCH_SPAN, (last - first) / factor)
        fixed_epoch = min(max(self.x_to_epoch(anchor.x()), first), last)
        first = fixed_epoch - (fixed_epoch - first) * span / (last - first)
        self.set_zoom_range(first + self.x_to_epoch(0) - self.x_to_epoch(offset.x()), span)
        self.readout.hide()
        event.accept()
        return True

    def set_zoom_range(self, first_epoch: float, span: float) -> None:
        """Show `span` epochs from `first_epoch`, moved if necessary to stay on the axis."""
        first_epoch = max(0, min(first_epoch, self._epoch_limit - span))
        self._zoom_range = (first_epoch, first_epoch + span) if span < 0.999 * self._epoch_limit else None
        self._update_axes()

    def scroll_to_epoch(self, epoch: int) -> None:
        first, last = self._zoom_range or (0, math.inf)
        if not first <= epoch <= last:
            self.set_zoom_range(min(epoch, max(first, first + epoch - last)), last - first)

    def _apply_theme(self) -> None:
        colors = theme.get_theme()
        for axis in (self._y_axis, self._x_axis):
            axis.setPen(None)
            axis.setTickPen(make_pen(colors.border))
            axis.setTextPen(colors.muted)
            axis.setStyle(tickFont=theme.get_font(11), tickLength=0, hideOverlappingLabels=False, tickAlpha=255)
        self.readout.setFont(theme.get_number_font(11))
        self.readout.setColor(colors.text)
        self.readout.fill, self.readout.border = pg.mkBrush(colors.card), make_pen(colors.border)

    def _arrange_legend(self) -> None:
        self.legend.arrange_entries(self.series, self.width() - 8, max(1, self.height() // 70) * self.has_legend)
        self._legend_height = max(LEGEND_ROW_HEIGHT * self.has_legend, round(self.legend.boundingRect().height()))
        self.legend.setPos(7, self.height() - self._legend_height)
        self.ci.setContentsMargins(1, 1, 1, self._legend_height)
        self.ci.layout.activate()

    def _create_curve(self) -> Any:
        item = pg.PlotDataItem(antialias=True, dynamicRangeLimit=None, autoDownsampleFactor=0.5)
        item.curve.setParentItem(None)
        item.curve = CurveItem()
        item.curve.setParentItem(item)
        self.view_box.addItem(item, ignoreBounds=True)
        item.setDownsampling(auto=True, method="peak")
        item.setClipToView(True)
        return item

    def _update_axes(self) -> None:
        """Fit the axes to the visible values. They move in round steps, so most frames leave them unchanged."""
        first, last = self._zoom_range or (0, self._epoch_limit)
        visible = [
            values[max(0, item.epochs.searchsorted(first) - 1) : item.epochs.searchsorted(last) + 1]
            for item in self.series
            for values in (item.values, *(item.band or ()))
        ]
        values = np.concatenate(visible) if visible else np.array([0.01, 1] if self._is_logarithmic else [0])
        heights = np.log10(_make_positive(values)) if self._is_logarithmic else values
        low, high = heights.min().item(), heights.max().item()
        if self._is_logarithmic:
            low, high = min(math.floor(low + 0.1), math.ceil(high - 0.1) - 1), math.ceil(high - 0.1)
        elif self.is_percentage:
            low, high = min(0.9, math.floor(10 * low) / 10), 1
        else:
            low, high = -compute_axis_limit(-low) if low < 0 else 0, compute_axis_limit(high if high > 0 else 0.5)
        axes_key = first, last, low, high, self._is_logarithmic, self.is_percentage, self.size(), self._legend_height
        if axes_key == self._axes_key:
            return
        self._axes_key = axes_key
        levels = compute_ticks(low, high, min(10, (self.height() - self._legend_height) / 26))
        if self._is_logarithmic:
            labels = [(level, format_significant(10.0 ** min(level, 308))) for level in levels if level % 1 == 0]
        else:
            labels = [(level, self._format_value(level)) for level in levels]
        self._y_axis.setTicks([labels])
        epochs = [epoch for epoch in compute_ticks(first, last, self.width() / 70) if epoch % 1 == 0]
        self._x_axis.setTicks([[(epoch, format_significant(epoch, 7)) for epoch in epochs]])
        label_fraction = 9 / max(30, self.height() - self._legend_height - 36)  # For the end labels.
        margin = max(0.1 if self.height() < 300 else 0.05, label_fraction) * (high - low)
        margin = max(margin, 0.1 * self._is_logarithmic)  # Values may exceed the decades by this much.
        x_range = first - 0.025 * (last - first), last + 0.06 * (last - first)
        self.view_box.setRange(xRange=x_range, yRange=(low - margin, high + margin), padding=0)


def _get_style(series: Series) -> tuple[object, ...]:
    return series.name, series.color_role, series.width, series.is_dashed


def _make_positive(values: Floats) -> Floats:
    return np.where(values > 0, values, _MIN_LOG_VALUE)


def compute_axis_limit(value: float) -> float:
    power = 10.0 ** math.floor(math.log10(value))
    return next(power * size for size in (1, 1.5, 2, 3, 5, 7.5, 10) if power * size >= value)
