import math
from functools import cache, partial

import numpy as np
from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPaintEvent

from perceptron_lab.data.catalog import DATASETS, DatasetSpec
from perceptron_lab.data.images.dataset import ImageDataset
from perceptron_lab.gui.base import theme
from perceptron_lab.gui.base.painting import (
    NO_PEN,
    create_painter,
    draw_text,
    get_level_color,
    get_marker_path,
    get_pixel_ratio,
    make_pen,
    measure_text,
    render_image,
)
from perceptron_lab.gui.widgets.buttons import BaseButton
from perceptron_lab.insight.geometry.input_slice import build_slice, project_dataset
from perceptron_lab.translation import _

_THUMBNAIL_SIZE = 48


@cache
def _render_thumbnail(name: str, ratio: float, colors: theme.Theme) -> QImage:
    data = DATASETS[name].create_dataset(size=140, noise=0)
    if isinstance(data, ImageDataset):
        return render_image(QSize(_THUMBNAIL_SIZE, _THUMBNAIL_SIZE), ratio, partial(_draw_images, data, colors))
    input_slice = build_slice(data)
    extent = input_slice.extent
    fractions = (project_dataset(data, input_slice) - extent.corners[0]) / (extent.width, extent.height)
    positions = (fractions - 0.5) * (36 if data.is_truth_table else 39)

    def draw_points(painter: QPainter) -> None:
        painter.setPen(NO_PEN)
        for (x, y), target in zip(positions.tolist(), data.targets[:, 0].tolist(), strict=True):
            if math.isnan(x + y):
                continue
            painter.setBrush(get_level_color(target) if data.is_regression else colors.get_class_color(int(target)))
            dot_radius = 2.2 if data.is_regression else 1.3
            shape = get_marker_path(int(target), 4) if data.is_truth_table else get_marker_path(1, dot_radius)
            painter.drawPath(shape.translated(_THUMBNAIL_SIZE / 2 + x, _THUMBNAIL_SIZE / 2 - y))

    return render_image(QSize(_THUMBNAIL_SIZE, _THUMBNAIL_SIZE), ratio, draw_points)


def _draw_images(data: ImageDataset, colors: theme.Theme, painter: QPainter) -> None:
    """Draw four of the images in a 2×2 grid, each in its class color."""
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
    height, width, _channels = data.image_format.shape
    for index, (row, column) in enumerate(np.ndindex(2, 2)):
        rgba = np.empty((height, width, 4), np.uint8)
        rgba[:] = np.array(QColor(colors.get_class_color(int(data.labels[index, 0]))).getRgb())
        rgba[..., 3:] = data.images[index]
        image = QImage(rgba.data, width, height, QImage.Format.Format_RGBA8888)
        painter.drawImage(QRectF(4 + 18 * column, 3 + 19 * row, 22, 22), image)


class DatasetTile(BaseButton):
    def __init__(self, spec: DatasetSpec) -> None:
        super().__init__()
        self.spec = spec
        self.setText(_(spec.title))
        self.setCheckable(True)
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)

    def nextCheckState(self) -> None:
        """Ignore clicks: DataPanel sets the checked state from the document."""

    def sizeHint(self) -> QSize:
        return QSize(58, 62)

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint()

    def paintEvent(self, event: QPaintEvent) -> None:
        painter, colors = create_painter(self), theme.get_theme()
        border_color = colors.accent if self.isChecked() or self.hasFocus() else colors.border
        width = 2 if self.isChecked() else 1
        painter.setPen(make_pen(border_color, width))
        painter.setBrush(QColor(colors.raised if self.underMouse() or self.hasFocus() else colors.card))
        painter.drawRoundedRect(QRectF(self.rect()).adjusted(width / 2, width / 2, -width / 2, -width / 2), 8, 8)
        sizes = (size for size in (11, 10) if measure_text(self.text(), theme.get_font(size)) < self.width() - 5)
        font = theme.get_font(next(sizes, 9))
        draw_text(painter, QRectF(2, self.height() - 19, self.width() - 4, 15), self.text(), colors.text, font)
        thumbnail = _render_thumbnail(self.spec.name, get_pixel_ratio(painter), colors)
        painter.drawImage((self.width() - _THUMBNAIL_SIZE) // 2, 0, thumbnail)
