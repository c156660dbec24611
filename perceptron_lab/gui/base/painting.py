import math
from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QPointF, QRect, QRectF, QSize, Qt
from PySide6.QtGui import (
    QColor,
    QFont,
    QFontMetricsF,
    QGradient,
    QImage,
    QPaintDevice,
    QPainter,
    QPainterPath,
    QPen,
    QPolygonF,
)
from PySide6.QtSvg import QSvgRenderer
from shiboken6 import VoidPtr

from perceptron_lab.arrays import Floats, Ints
from perceptron_lab.gui.base import theme
from perceptron_lab.gui.base.theme import Theme
from perceptron_lab.paths import RESOURCES

# Text and, for a number, the value whose sign selects its color.
TextSpan = tuple[str, float | None]
Fill = QColor | str | QGradient | Qt.BrushStyle
Align = Qt.AlignmentFlag
LEFT, RIGHT = Align.AlignLeft | Align.AlignVCenter, Align.AlignRight | Align.AlignVCenter
CENTER = Align.AlignCenter
NO_PEN, NO_BRUSH = Qt.PenStyle.NoPen, Qt.BrushStyle.NoBrush
ANTIALIASING = QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform
_ROUND_CAP, _ROUND_JOIN = Qt.PenCapStyle.RoundCap, Qt.PenJoinStyle.RoundJoin
_ARGB_FORMAT = QColor.NameFormat.HexArgb
_SINGLE_LINE = int(Qt.TextFlag.TextDontClip | Qt.TextFlag.TextSingleLine)


def make_pen(color: QColor | str, width: float = 1.0, style: Qt.PenStyle = Qt.PenStyle.SolidLine) -> QPen:
    return QPen(_get_cached_pen(color if isinstance(color, str) else color.name(_ARGB_FORMAT), width, style))


@lru_cache(maxsize=512)
def _get_cached_pen(color: str, width: float, style: Qt.PenStyle) -> QPen:
    """Return a shared pen: constructing a QPen is slower than most draw calls and much slower than copying one."""
    return QPen(QColor(color), width, style, _ROUND_CAP, _ROUND_JOIN)


def create_painter(device: QPaintDevice) -> QPainter:
    """Return an active painter on `device`, with antialiasing."""
    painter = QPainter(device)
    painter.setRenderHints(ANTIALIASING)
    return painter


def get_pixel_ratio(painter: QPainter) -> float:
    """Return the device pixels per logical pixel. Unlike `devicePixelRatioF`, it includes the presentation's scale."""
    return painter.deviceTransform().m11()


def render_image(size: QSize, pixel_ratio: float, draw: Callable[[QPainter], object]) -> QImage:
    """Return a transparent image of logical `size` at `pixel_ratio`, painted by `draw`."""
    image = QImage(size * pixel_ratio, QImage.Format.Format_ARGB32_Premultiplied)
    image.setDevicePixelRatio(pixel_ratio)
    image.fill(0)
    with create_painter(image) as painter:
        draw(painter)
    return image


@lru_cache(maxsize=4096)
def measure_text(text: str, font: QFont) -> float:
    return _get_metrics(font).horizontalAdvance(text)


_get_metrics = cache(QFontMetricsF)


def draw_text(
    painter: QPainter,
    rect: QRectF,
    text: str,
    color: QColor | str,
    font: QFont,
    align: Qt.AlignmentFlag = CENTER,
    elide_mode: Qt.TextElideMode = Qt.TextElideMode.ElideRight,
) -> None:
    """Draw one line of plain `text`, elided if `rect` is too narrow."""
    painter.setFont(font)
    painter.setPen(QColor(color))
    if measure_text(text, font) > rect.width() + 1:
        text = _get_metrics(font).elidedText(text, elide_mode, rect.width() + 1)
    painter.drawText(rect, int(align) | _SINGLE_LINE, text)


def make_centered_rect(center: QPointF, width: float, height: float) -> QRectF:
    return QRectF(center.x() - width / 2, center.y() - height / 2, width, height)


def draw_rounded_rect(
    painter: QPainter, rect: QRect | QRectF, radius: float, fill: Fill, pen: QPen | Qt.PenStyle = NO_PEN
) -> None:
    painter.setPen(pen)
    painter.setBrush(QColor(fill) if isinstance(fill, str) else fill)
    painter.drawRoundedRect(rect, radius, radius)


def draw_circle(
    painter: QPainter, center: QPointF, radius: float, fill: Fill, pen: QPen | Qt.PenStyle = NO_PEN
) -> None:
    painter.setPen(pen)
    painter.setBrush(QColor(fill) if isinstance(fill, str) else fill)
    painter.drawEllipse(center, radius, radius)


def draw_pill(painter: QPainter, center: QPointF, text: str, border_color: QColor | str, size: int = 12) -> QRectF:
    """Draw `text` on a rounded background at `center`, and return its bounds."""
    font, colors = theme.get_number_font(size), theme.get_theme()
    rect = make_centered_rect(center, max(measure_text(text, font) + size, 2.2 * size), size + 7)
    draw_rounded_rect(painter, rect, rect.height() / 2, colors.card, make_pen(border_color))
    draw_text(painter, rect, text, colors.text, font)
    return rect


def draw_icon(painter: QPainter, name: str, rect: QRectF, color: str) -> None:
    _load_icon(name, color).render(painter, rect)


@cache
def _load_icon(name: str, color: str) -> QSvgRenderer:
    svg = (RESOURCES / "icons" / f"{name}.svg").read_bytes()
    return QSvgRenderer(svg.replace(b"currentColor", color.encode()))


def make_polygon(points: Floats) -> QPolygonF:
    result = QPolygonF()
    result.resize(len(points))
    if len(points):  # Written directly to Qt's buffer, which stores x and y as doubles.
        first_point: Any = result.data()
        memory: Any = VoidPtr(first_point, 16 * len(points), True)  # type: ignore[call-arg]
        np.frombuffer(memory)[:] = points.ravel()
    return result


def make_polyline_path(polylines: Iterable[Floats]) -> QPainterPath:
    path = QPainterPath()
    for points in polylines:
        path.addPolygon(make_polygon(points))
    return path


def stroke_path(painter: QPainter, path: QPainterPath, color: str, width: float) -> None:
    """Stroke `path`. A long, thin path is drawn as offset hairlines, which Qt rasterizes many times faster."""
    pixel, engine = 1 / get_pixel_ratio(painter), painter.paintEngine()
    radius = max(0.0, width - pixel) / 2
    if engine.type() != engine.Type.Raster or path.elementCount() < 50 or radius > 1.2 * pixel:
        painter.strokePath(path, make_pen(color, width))
        return
    hairline, offsets = make_pen(color, 0), [(-radius, 0.0), (radius, 0.0), (0.0, -radius), (0.0, radius)]
    if radius > pixel / 2:  # Fill the gap between the offset hairlines.
        offsets.append((0.0, 0.0))
    for offset in offsets:
        painter.strokePath(path.translated(*offset), hairline)


# Each class has its own shape: (corner count, rotation in degrees, scale). Zero corners is a circle.
_MARKERS = (
    (4, 45, 1.25),
    (0, 0, 1.0),
    (3, 0, 1.4),
    (4, 0, 1.3),
    (3, 180, 1.4),
    (5, 0, 1.15),
    (3, 90, 1.4),
    (6, 0, 1.1),
)


@lru_cache(maxsize=256)
def get_marker_path(class_index: int, radius: float) -> QPainterPath:
    """Return the marker shape of `class_index`, centered on the origin."""
    corner_count, rotation, scale = _MARKERS[class_index % len(_MARKERS)]
    path = QPainterPath()
    if corner_count:
        angles = math.radians(rotation) + np.arange(corner_count) * 2 * math.pi / corner_count
        path.addPolygon(make_polygon(scale * radius * np.column_stack([np.sin(angles), -np.cos(angles)])))
        path.closeSubpath()
    else:
        path.addEllipse(QPointF(), radius, radius)
    return path


def get_level_color(level: float, strength: float = 1.0) -> QColor:
    return QColor.fromRgb(int(_build_colormap(theme.get_theme(), strength)[_quantize_levels(np.array([level]))[0]]))


def colorize_levels(levels: Floats, strength: float) -> NDArray[np.uint32]:
    """Map `levels` to pixels: orange at −1, the card color at 0 and blue at 1."""
    return _build_colormap(theme.get_theme(), strength).take(_quantize_levels(levels))


def colorize_classes(classes: Ints, confidence: Floats, strength: float) -> NDArray[np.uint32]:
    colors = theme.get_theme()
    colormaps = np.array([_build_class_colormap(colors, index, strength) for index in range(classes.max() + 1)])
    return colormaps.take(classes * 256 + _quantize_levels(confidence))


def convert_to_image(pixels: NDArray[np.uint32]) -> QImage:
    height, width = pixels.shape
    return QImage(np.ascontiguousarray(pixels).data, width, height, QImage.Format.Format_RGB32).copy()


def _quantize_levels(levels: Floats) -> Ints:
    # fmin and fmax drop NaN, which clip would keep.
    return (np.fmax(np.fmin(levels, 1), -1) * 127.5 + 127.5).astype(np.intp)


@cache
def _build_colormap(colors: Theme, strength: float) -> NDArray[np.uint32]:
    levels = np.linspace(-1, 1, 256)
    fractions = strength * abs(levels) ** 0.8
    orange, blue = (_blend_pixels(colors.card, color, fractions) for color in (colors.orange, colors.blue))
    return np.where(levels > 0, blue, orange)


@cache
def _build_class_colormap(colors: Theme, class_index: int, strength: float) -> NDArray[np.uint32]:
    fractions = strength * (0.25 + 0.75 * np.linspace(-1, 1, 256).clip(0))
    return _blend_pixels(colors.card, colors.get_class_color(class_index), fractions)


def _blend_pixels(background: str, color: QColor | str, fractions: Floats) -> NDArray[np.uint32]:
    """Return pixels that blend `background` toward `color`: a vectorized `theme.mix_colors` over `fractions`."""
    first, second = (np.array([QColor(endpoint).rgb()], np.uint32).view(np.uint8) for endpoint in (background, color))
    channels = first + (second - first.astype(float)) * fractions[:, None]
    return np.frombuffer(channels.round().astype(np.uint8).tobytes(), np.uint32)
