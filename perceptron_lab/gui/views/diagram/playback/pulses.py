"""Glowing dots that travel along links."""

from functools import lru_cache

import numpy as np
from PySide6.QtCore import QPointF, QRect, QRectF, QSize, QVariantAnimation
from PySide6.QtGui import QImage, QPainter, QRadialGradient
from PySide6.QtWidgets import QWidget

from perceptron_lab.arrays import Floats
from perceptron_lab.gui.base import theme
from perceptron_lab.gui.base.painting import draw_circle, make_polygon, render_image
from perceptron_lab.gui.core.selection import Highlight
from perceptron_lab.gui.views.diagram import curves
from perceptron_lab.gui.views.diagram.layout import NetworkLayout

_GLOW_RATIO, _SPRITE_RADIUS = 2.4, 32


def get_pulse_radius(layout: NetworkLayout) -> float:
    return min(6.0, max(3.0, layout.unit_size / 8))


def draw_pulse(painter: QPainter, x: float, y: float, radius: float, color: str) -> None:
    radius *= _GLOW_RATIO
    painter.drawImage(QRectF(x - radius, y - radius, 2 * radius, 2 * radius), _render_sprite(color))


@lru_cache(maxsize=8)
def _render_sprite(color: str) -> QImage:
    def draw_sprite(painter: QPainter) -> None:
        center = QPointF(_SPRITE_RADIUS, _SPRITE_RADIUS)
        glow = QRadialGradient(center, _SPRITE_RADIUS)
        glow.setColorAt(0, theme.mix_colors(color, "white", 0.6))
        for position, opacity in ((0.3, 1), (1 / _GLOW_RATIO, 1), (0.48, 0.3), (1, 0)):
            glow.setColorAt(position, theme.with_alpha(color, opacity))
        draw_circle(painter, center, _SPRITE_RADIUS, glow)

    return render_image(QSize(2 * _SPRITE_RADIUS, 2 * _SPRITE_RADIUS), 1, draw_sprite)


class HighlightPulses(QVariantAnimation):
    """Sends pulses twice along the links of a calculation step whenever they change."""

    def __init__(self, widget: QWidget) -> None:
        super().__init__(widget, startValue=0.0, endValue=1.0, duration=700)
        self.setLoopCount(2)
        self._widget, self._area = widget, QRect()
        self._state_key: object = None
        self._curves: Floats = np.empty((0, 4, 2))  # Oriented in the direction of travel.
        self._radius = 0.0
        self.valueChanged.connect(self._request_repaint)
        self.finished.connect(self._request_repaint)

    def set_highlight(self, layout: NetworkLayout, highlight: Highlight | None) -> None:
        state_key = (highlight.links, highlight.direction) if highlight and highlight.direction else None
        if state_key:
            links, direction = state_key
            indices = [layout.link_indices[link] for link in links if link in layout.link_indices]
            self._curves = layout.curves[indices, :: 1 if direction > 0 else -1]
            self._area = make_polygon(self._curves.reshape(-1, 2)).boundingRect().toAlignedRect()
            self._radius = 0.8 * get_pulse_radius(layout)
        if state_key != self._state_key:
            self._state_key = state_key
            self.stop()
            if state_key:
                self.start()

    @property
    def dots(self) -> list[QPointF]:
        if self.state() != QVariantAnimation.State.Running:
            return []
        points = curves.evaluate_curves(self._curves, np.array([self.currentValue()]))[:, 0]
        return [QPointF(x, y) for x, y in points.tolist()]

    def paint_dots(self, painter: QPainter) -> None:
        for point in self.dots:
            draw_pulse(painter, point.x(), point.y(), self._radius, theme.get_theme().accent)

    def _request_repaint(self) -> None:
        self._widget.update(self._area.adjusted(-13, -13, 13, 13))
