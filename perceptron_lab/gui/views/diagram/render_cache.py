from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QSize, QTimer
from PySide6.QtGui import QColor, QImage, QPainter, QTransform
from PySide6.QtWidgets import QWidget

from perceptron_lab.arrays import Bools, Ints
from perceptron_lab.gui.base import theme
from perceptron_lab.gui.base.memo import Memo
from perceptron_lab.gui.base.painting import ANTIALIASING, get_pixel_ratio
from perceptron_lab.gui.core.document import Document
from perceptron_lab.gui.views.diagram.blocks import paint_blocks
from perceptron_lab.gui.views.diagram.layout import NetworkLayout
from perceptron_lab.gui.views.diagram.links import STYLE_TOLERANCE, compute_link_styles, paint_links
from perceptron_lab.gui.views.diagram.scene import DiagramScene, render_heatmaps
from perceptron_lab.insight.geometry.heatmaps import get_heatmap_key

_IDLE_MS = 220  # Longer than the plot's delay, so that the two are not refined in one frame.
_MAX_IMMEDIATE_UNITS = 6  # Networks up to this size skip the low-resolution pass.
_STROKE_MARGIN = 7  # The maximum distance of a stroke from its curve.


class HeatmapCache:
    """Unit heatmaps: low resolution after a change, full resolution once idle."""

    def __init__(self, widget: QWidget, document: Document) -> None:
        self._widget, self._document = widget, document
        self._heatmaps = Memo[dict[int, QImage]]()
        self._key: object = None
        self.is_full_resolution = False
        self._idle_timer = QTimer(widget, singleShot=True, interval=_IDLE_MS)
        self._idle_timer.timeout.connect(self._on_idle)

    def _on_idle(self) -> None:
        if not (self.is_full_resolution or self._document.is_changing):
            self.is_full_resolution = True
            self._widget.update()

    def get_images(self, layout: NetworkLayout, ratio: float) -> dict[int, QImage]:
        document = self._document
        experiment, input_slice = document.experiment, document.input_slice
        sizes = [(unit_id, box.width()) for unit_id, box in layout.visible_boxes.items()]
        key = get_heatmap_key(experiment), input_slice, sizes, ratio, layout.images
        if key != self._key:
            self._key = key
            self.is_full_resolution = len(experiment.network.units) <= _MAX_IMMEDIATE_UNITS and not document.is_changing
            self._idle_timer.stop()
        if not (self.is_full_resolution or document.is_changing or self._idle_timer.isActive()):
            self._idle_timer.start()
        return self._heatmaps.get_or_compute(
            (self._key, self.is_full_resolution, theme.get_theme()),
            partial(render_heatmaps, experiment, input_slice, layout, ratio, not self.is_full_resolution),
        )


class _Strip(NamedTuple):
    """The vertical strip between two column centers, and the links that cross it."""

    left: int  # In device pixels.
    right: int
    links: Bools
    curves: bytes
    styles: Ints

    def is_close(self, other: _Strip, tolerance: Ints | int) -> bool:
        has_same_geometry = (self.right, self.curves) == (other.right, other.curves)
        return has_same_geometry and bool((abs(self.styles - other.styles) <= tolerance).all())


def _iter_strips(layout: NetworkLayout, styles: Ints, width: int, ratio: float) -> Iterator[_Strip]:
    boundaries = {round(x * ratio) for x in layout.column_xs[1:-1] if 0 < x * ratio < width}
    xs = np.ascontiguousarray(layout.curves[..., 0].T)
    starts, ends = (xs.min(axis=0) - _STROKE_MARGIN) * ratio, (xs.max(axis=0) + _STROKE_MARGIN) * ratio
    for left, right in pairwise(sorted({0, *boundaries, width})):
        links = (starts < right) & (ends > left)
        yield _Strip(left, right, links, layout.curves[links].tobytes(), styles[links])


class LinkCache:
    """An image of the links on the card background. Only the strips that change are redrawn."""

    def __init__(self, widget: QWidget) -> None:
        self._widget, self._image = widget, QImage()
        self._key: object = None
        self._strips: dict[int, _Strip] = {}  # By left edge.

    def paint_cached(self, painter: QPainter, scene: DiagramScene, is_moving: bool) -> None:
        layout, styles, ratio = scene.layout, compute_link_styles(scene), get_pixel_ratio(painter)
        size = self._widget.size() * ratio + QSize(1, 1)  # The extra pixel covers rounding at the edges.
        if size != self._image.size():
            self._image = QImage(size, QImage.Format.Format_RGB32)
        self._image.setDevicePixelRatio(ratio)
        signals = None if scene.signals is None else scene.signals.tobytes()
        key = (size, ratio, theme.get_theme(), layout.blocks and (layout, scene.experiment.network, signals))
        old_strips, self._key = self._strips if key == self._key else {}, key
        self._strips, stale = {}, []
        for strip in _iter_strips(layout, styles, size.width(), ratio):
            cached = old_strips.get(strip.left)
            if cached is None or not strip.is_close(cached, STYLE_TOLERANCE if is_moving else 0):
                stale.append(cached := strip)
            self._strips[strip.left] = cached
        if len(stale) == len(self._strips):  # A single pass draws long links only once.
            self._draw_strip(scene, styles, ratio, 0, size.width(), None)
        else:
            for strip in stale:
                self._draw_strip(scene, styles, ratio, strip.left, strip.right, strip.links)
        painter.drawImage(0, 0, self._image)

    def _draw_strip(
        self, scene: DiagramScene, styles: Ints, ratio: float, left: int, right: int, links: Bools | None
    ) -> None:
        with QPainter(self._image) as painter:
            painter.scale(1 / ratio, 1 / ratio)
            painter.setClipRect(left, 0, right - left, self._image.height())
            painter.fillRect(self._image.rect(), QColor(theme.get_theme().card))
            painter.setRenderHints(ANTIALIASING)
            painter.setTransform(QTransform())
            paint_blocks(painter, scene.experiment.network, scene.layout, scene.signals)
            paint_links(painter, scene.layout, styles, links)
