"""A bar for each class, as long as the network's output for it."""

import numpy as np
from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPaintEvent
from PySide6.QtWidgets import QWidget

from perceptron_lab.arrays import Floats
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.gui.base import painting, theme
from perceptron_lab.gui.widgets.keys import ARROWS
from perceptron_lab.network.model import Network
from perceptron_lab.numerals import format_fixed
from perceptron_lab.training.settings import has_probability_outputs
from perceptron_lab.translation import _

_MAX_BARS, _MAX_ROW_HEIGHT, _VALUE_WIDTH = 10, 40, 42


def format_class_score(network: Network, score: float) -> str:
    return f"{score:.0%}" if has_probability_outputs(network) else format_fixed(round(float(score), 2))


class ProbabilityBars(QWidget):
    selected = Signal(object)  # A class index, or None.

    def __init__(self, experiment: Experiment) -> None:
        super().__init__()
        self._experiment = experiment
        self.scores: Floats | None = None
        self.selected_class: int | None = None
        self._class_indices: list[int] = []
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setAccessibleName(_("Class probabilities"))

    def show_scores(self, experiment: Experiment, scores: Floats | None, selected_class: int | None) -> None:
        """Show the classes with the highest `scores` and `selected_class`, in the data's order."""
        self._experiment, self.scores, self.selected_class = experiment, scores, selected_class
        priorities = np.zeros(len(experiment.data.classes)) if scores is None else -scores
        if selected_class is not None:
            priorities[selected_class] = -np.inf
        self._class_indices = sorted(priorities.argsort(kind="stable")[:_MAX_BARS].tolist())
        self.update()

    def get_row_box(self, class_index: int) -> QRectF:
        height = min(self.height() / len(self._class_indices), _MAX_ROW_HEIGHT)
        top = (self.height() - height * len(self._class_indices)) / 2
        return QRectF(1, top + self._class_indices.index(class_index) * height, self.width() - 2, height)

    def paintEvent(self, event: QPaintEvent) -> None:
        painter, colors, names = painting.create_painter(self), theme.get_theme(), self._experiment.data.classes
        widths = (painting.measure_text(names[index], theme.get_font(13, True)) for index in self._class_indices)
        name_width, scores = min(max(widths, default=0) + 2, 0.4 * self.width()), self.scores
        for index in self._class_indices:
            box, is_predicted = self.get_row_box(index), scores is not None and index == scores.argmax()
            if index == self.selected_class:
                pen = painting.make_pen(colors.accent) if self.hasFocus() else painting.NO_PEN
                painting.draw_rounded_rect(painter, box.adjusted(0, 0.5, 0, -0.5), 6, colors.accent_soft, pen)
            color = colors.accent if is_predicted else colors.muted
            font = theme.get_number_font(13 if box.height() >= 16 else 11, bold=bool(is_predicted))
            name_box = QRectF(6, box.top(), name_width, box.height())
            painting.draw_text(painter, name_box, names[index], color, font, painting.RIGHT)
            thickness = min(0.45 * box.height(), 14)
            track = QRectF(name_box.right() + 8, box.center().y() - thickness / 2, 0, thickness)
            track.setRight(box.right() - _VALUE_WIDTH - 6)
            painting.draw_rounded_rect(painter, track, thickness / 2, theme.with_alpha(colors.faint, 0.2))
            if scores is not None:
                track.setWidth(track.width() * min(max(scores[index], 0), 1))
                painting.draw_rounded_rect(
                    painter, track, thickness / 2, colors.accent if is_predicted else colors.faint
                )
                text = format_class_score(self._experiment.network, scores[index])
                painting.draw_text(painter, box.adjusted(0, 0, -5, 0), text, color, font, painting.RIGHT)
        if self.hasFocus() and self.selected_class is None:
            pen = painting.make_pen(theme.with_alpha(colors.accent, 0.6), 1.5)
            painting.draw_rounded_rect(painter, self.rect().adjusted(1, 1, -1, -1), 6, painting.NO_BRUSH, pen)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        index = next((i for i in self._class_indices if self.get_row_box(i).contains(event.position())), None)
        self.selected.emit(None if index == self.selected_class else index)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in ARROWS:
            index = 0 if self.selected_class is None else self.selected_class + sum(ARROWS[event.key()])
            self.selected.emit(index % len(self._experiment.data.classes))
        elif event.key() == Qt.Key.Key_Escape and self.selected_class is not None:
            self.selected.emit(None)
        else:
            super().keyPressEvent(event)
