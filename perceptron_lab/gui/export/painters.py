"""QPainter subclasses that adapt the on-screen painting functions to high-resolution and vector output."""

from typing import Any

import contourpy
import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPaintDevice, QPainter, QPainterPath, QPen, QPolygonF, QTransform

from perceptron_lab.arrays import Floats
from perceptron_lab.gui.base import theme
from perceptron_lab.gui.base.painting import NO_BRUSH, make_polyline_path

_HAIRLINE_WIDTH = 0.7
_MAX_UNSPLIT_POINTS, _SEGMENT_LENGTH = 16, 40
_BAND_COUNT = 16  # Levels between the card color and each class's strongest shade.
_TOLERANCE = 0.7  # In pixels; enough to remove aliasing along a sharp edge.


class FigurePainter(QPainter):
    """Gives hairlines a width, because one device pixel is barely visible in a large image."""

    def strokePath(self, path: QPainterPath, pen: Any) -> None:
        if not pen.widthF():
            pen = QPen(pen)
            pen.setWidthF(_HAIRLINE_WIDTH)
        if not isinstance(self.device(), QImage) or path.elementCount() <= _MAX_UNSPLIT_POINTS:
            super().strokePath(path, pen)
            return
        # Qt strokes a long path in tenths of a second with the GIL held; short segments are much faster in total.
        hides_joints = pen.style() == Qt.PenStyle.SolidLine and pen.color().alpha() == 255
        for line in path.toSubpathPolygons():
            length = _SEGMENT_LENGTH if hides_joints else line.size()
            for start in range(0, line.size() - 1, length):
                segment = QPainterPath()
                segment.addPolygon(QPolygonF(line.mid(start, length + 1)))
                super().strokePath(segment, pen)


class VectorPainter(FigurePainter):
    """Draws smooth images as filled contours, for SVG. Weight heatmaps and point clouds stay bitmaps."""

    def __init__(self, device: QPaintDevice, class_count: int) -> None:
        super().__init__(device)
        self._hues = [theme.get_theme().get_class_color(n) for n in range(max(2, class_count))]

    def drawImage(self, target: Any, image: Any, *args: Any) -> None:
        is_smooth = self.testRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        if args or not (is_smooth and isinstance(target, QRectF)) or image.hasAlphaChannel():
            super().drawImage(target, image, *args)
            return
        scale_x, scale_y = target.width() / image.width(), target.height() / image.height()
        outline = QPainterPath()
        outline.addRect(target)
        self._fill_bands(outline, image, QTransform(scale_x, 0, 0, scale_y, target.left(), target.top()))

    def drawRoundedRect(self, *shape: Any) -> None:
        brush = self.brush()
        if brush.style() == Qt.BrushStyle.TexturePattern:
            outline = QPainterPath()
            outline.addRoundedRect(*shape)
            self.setBrush(NO_BRUSH)
            self._fill_bands(outline, brush.textureImage(), brush.transform())
        super().drawRoundedRect(*shape)

    def _fill_bands(self, outline: QPainterPath, image: QImage, transform: QTransform) -> None:
        card = theme.get_theme().card
        self.save()
        self.setClipPath(outline, Qt.ClipOperation.IntersectClip)
        self.fillPath(outline, QColor(card))
        for hue, fractions in zip(self._hues, _unmix_hues(image, self._hues), strict=True):
            # Zero padding closes every contour; edge padding extends the contours to the image border.
            contours = contourpy.contour_generator(z=np.pad(np.pad(fractions, 1, "edge"), 1), line_type="Separate")
            step = max(float(fractions.max()) / _BAND_COUNT, 0.01)
            for band in range(1, round(fractions.max() / step) + 1):
                loops: Any = contours.lines((band - 0.5) * step)
                path = make_polyline_path(_simplify_polyline(loop) - 1.5 for loop in loops if len(loop) > 8)
                self.fillPath(transform.map(path), theme.mix_colors(card, hue, min(1.0, band * step)))
        self.restore()


def _unmix_hues(image: QImage, hues: list[QColor]) -> list[Floats]:
    """Return, for each of `hues`, the fraction of it mixed into the card color at each pixel of `image`."""
    image = image.convertToFormat(QImage.Format.Format_RGBX8888)
    pixels = np.frombuffer(image.constBits(), np.uint8).reshape(image.height(), image.width(), 4)[..., :3]
    card, *ends = (np.array([c.red(), c.green(), c.blue()], float) for c in (QColor(theme.get_theme().card), *hues))
    tints, directions = pixels - card, np.array(ends) - card
    lengths = np.linalg.norm(directions, axis=1)
    projections = tints @ (directions / lengths[:, None]).T
    nearest = projections.argmax(axis=2)
    return [np.where(nearest == n, projections[..., n] / length, 0) for n, length in enumerate(lengths)]


def _simplify_polyline(points: Floats) -> Floats:
    """Simplify `points` with the Ramer-Douglas-Peucker algorithm."""
    z = points @ (1, 1j)
    indices, stack = [0, len(z) - 1], [(0, len(z) - 1)]
    while stack:
        first, last = stack.pop()
        chord, offsets = z[last] - z[first], z[first:last] - z[first]
        distances = abs((offsets / chord).imag * chord) if chord else abs(offsets)
        if distances.max() > _TOLERANCE:
            farthest = first + int(distances.argmax())
            indices.append(farthest)
            stack += [(first, farthest), (farthest, last)]
    return points[sorted(indices)]
