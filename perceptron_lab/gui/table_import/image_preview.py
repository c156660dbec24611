"""The import page's preview of an image dataset: a row of samples for each class."""

import numpy as np
from PySide6.QtCore import QRectF
from PySide6.QtGui import QImage, QPaintEvent
from PySide6.QtWidgets import QWidget

from perceptron_lab.data.images.dataset import ImageDataset
from perceptron_lab.gui.base import theme
from perceptron_lab.gui.base.painting import LEFT, RIGHT, create_painter, draw_text
from perceptron_lab.translation import _

_NAME_WIDTH, _COUNT_WIDTH, _GAP, _MIN_SIDE, _MAX_SIDE = 130, 60, 4, 28, 72


class ImagePreview(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.data: ImageDataset | None = None
        self.setAccessibleName(_("Images"))

    def show_data(self, data: ImageDataset | None) -> None:
        self.data = data
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if (data := self.data) is None:
            return
        painter, colors = create_painter(self), theme.get_theme()
        height, width, channels = data.image_format.shape
        pixel_format = QImage.Format.Format_Grayscale8 if channels == 1 else QImage.Format.Format_RGB888
        side = min(max(self.height() // len(data.classes) - _GAP, _MIN_SIDE), _MAX_SIDE)
        stride, scale, left = side + _GAP, side / max(height, width), _NAME_WIDTH + _COUNT_WIDTH + 4 * _GAP
        for label, name in enumerate(data.classes[: self.height() // stride]):
            rows, top = np.flatnonzero(data.strata == label), label * stride
            draw_text(painter, QRectF(_GAP, top, _NAME_WIDTH, side), name, colors.text, theme.get_font(13), LEFT)
            count_box = QRectF(_NAME_WIDTH, top, _COUNT_WIDTH, side)
            draw_text(painter, count_box, f"{len(rows):,}", colors.muted, theme.get_number_font(12), RIGHT)
            for index, row in enumerate(rows[: max(0, self.width() - left) // stride]):
                image = QImage(data.pixels[row].tobytes(), width, height, width * channels, pixel_format)
                box = QRectF(left + index * stride, top + (side - height * scale) / 2, width * scale, height * scale)
                painter.drawImage(box, image)
