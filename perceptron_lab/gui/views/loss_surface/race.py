"""The optimizer race on the loss surface: its controls, its background job and its painting."""

from functools import partial
from typing import Any

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QVariantAnimation, Signal
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QMenu, QWidget

from perceptron_lab.arrays import Floats, Ints
from perceptron_lab.errors import LabError
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.gui.base import theme
from perceptron_lab.gui.base.painting import (
    LEFT,
    RIGHT,
    draw_circle,
    draw_rounded_rect,
    draw_text,
    make_pen,
    measure_text,
)
from perceptron_lab.gui.core.document import FRAME_MS
from perceptron_lab.gui.plotting.axes import PlotTransform
from perceptron_lab.gui.tasks.worker import Job, Worker
from perceptron_lab.gui.views.loss_surface.loss_grid import paint_paths
from perceptron_lab.gui.widgets.buttons import IconButton, MenuButton, add_menu_item
from perceptron_lab.gui.widgets.layouts import build_form_row, build_hbox
from perceptron_lab.gui.widgets.number_field import NumberField
from perceptron_lab.gui.widgets.popover import show_popover
from perceptron_lab.insight.geometry.loss_surface import Axes
from perceptron_lab.insight.geometry.optimizer_race import STEP_COUNT, DescentPath, compute_descent
from perceptron_lab.numerals import format_significant
from perceptron_lab.training.optimizers import ADAGRAD, ADAM, OPTIMIZERS, SGD, SGD_MOMENTUM
from perceptron_lab.training.settings import check_ranges
from perceptron_lab.translation import _

_CHOICES = [name for name, optimizer in OPTIMIZERS.items() if optimizer.has_loss]
_DURATION_MS = 4000
_LINE_HEIGHT, _MARGIN = 15, 6


class OptimizerRace(QWidget):
    """A row of controls that computes and animates `paths` while it is shown."""

    options_changed = Signal()  # The owner responds with `set_start`.
    paths_changed = Signal()
    advanced = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.optimizers = {SGD.name, SGD_MOMENTUM.name, ADAGRAD.name, ADAM.name}
        self.paths: list[DescentPath] = []
        self._key: object = None
        self._job: Job[list[DescentPath]] | None = None
        self._worker = Worker(self, FRAME_MS)
        self._worker.finished.connect(self._show_result)
        self.animation = QVariantAnimation(self, startValue=0.0, endValue=1.0)
        self.animation.setDuration(_DURATION_MS)
        self.animation.valueChanged.connect(self.advanced)
        self.selector = MenuButton(_("Optimizers"), self._populate_menu, height=26)
        self.rate = NumberField(width=56)
        self.rate.show_value(0.1)
        self.rate.entered.connect(self._set_rate)
        replay = IconButton("play", _("Replay the race"), self._replay_animation, kind="soft")
        self.setLayout(
            build_hbox(replay, self.selector, None, build_form_row(_("Learning rate"), self.rate), spacing=4)
        )

    @property
    def step(self) -> int:
        """The step that the animation shows. The early steps, which move furthest, get the most time."""
        return round(STEP_COUNT * float(self.animation.currentValue()) ** 2)

    @property
    def points(self) -> Floats:
        """The points of the paths that have not diverged, which the map should contain."""
        return np.concatenate([np.empty((0, 2)), *(path.points for path in self.paths if not path.has_diverged)])

    def set_start(self, experiment: Experiment, axes: Axes, rows: Ints) -> None:
        """Compute the race from the parameters of `experiment`, unless it is up to date."""
        names, rate = [name for name in _CHOICES if name in self.optimizers], self.rate.value or 0.0
        key = experiment, axes, names, rate
        if key == self._key:
            return
        self.clear_paths()

        def compute_paths(job: Job[Any]) -> list[DescentPath]:
            return [compute_descent(experiment, axes, rows, name, rate, job.cancel_event) for name in names]

        self._key, self._job = key, Job(compute_paths)
        self._worker.submit_task(self._job.run, self._job.cancel_event)

    def clear_paths(self) -> None:
        self._worker.cancel_tasks()
        self.animation.stop()
        self._key, self._job, self.paths = None, None, []

    def _show_result(self) -> None:
        if self._job and self._job.result:
            self.paths = self._job.result
            self._replay_animation()
            self.paths_changed.emit()

    def _replay_animation(self) -> None:
        self.animation.stop()
        self.animation.start()

    def _populate_menu(self, menu: QMenu) -> None:
        for name in _CHOICES:
            title, is_checked = _(OPTIMIZERS[name].title), name in self.optimizers
            action = add_menu_item(menu, title, partial(self._toggle_optimizer, name), is_checked)
            action.setEnabled(self.optimizers != {name})

    def _toggle_optimizer(self, name: str) -> None:
        self.optimizers ^= {name}
        self.options_changed.emit()

    def _set_rate(self, rate: float) -> None:
        try:
            check_ranges({"learning_rate": rate}, use_titles=True)
        except LabError as error:
            show_popover(self.rate, str(error))
        else:
            self.rate.show_value(rate)
            self.options_changed.emit()


def _get_color(path: DescentPath) -> str:
    return theme.get_theme().get_series_color(1 + _CHOICES.index(path.optimizer))  # The first is the surface's own.


def paint_race(painter: QPainter, transform: PlotTransform, paths: list[DescentPath], step: int) -> None:
    """Paint `paths` up to `step`, and a legend with each one's loss there."""
    paint_paths(painter, transform, {_get_color(path): path.points[: step + 1] for path in paths})
    colors, font = theme.get_theme(), theme.get_number_font(11)
    titles = [_(OPTIMIZERS[path.optimizer].title) for path in paths]
    heading = _("Loss at step {step}")
    width = max(
        max(measure_text(title, font) for title in titles) + 18 + measure_text("0.0000000", font),
        measure_text(heading.format(step=STEP_COUNT), font),
    )
    box = _find_legend_box(transform, paths, width + 2 * _MARGIN, (len(paths) + 1) * _LINE_HEIGHT + _MARGIN)
    draw_rounded_rect(painter, box, 6, theme.with_alpha(colors.card, 0.92), make_pen(colors.border))
    line = QRectF(box.left() + _MARGIN, box.top() + _MARGIN / 2, width, _LINE_HEIGHT)
    draw_text(painter, line, heading.format(step=step), colors.muted, font, LEFT)
    for path, title in zip(paths, titles, strict=True):
        line.translate(0, _LINE_HEIGHT)
        draw_circle(painter, QPointF(line.left() + 4, line.center().y()), 4, _get_color(path))
        draw_text(painter, line.adjusted(12, 0, 0, 0), title, colors.text, font, LEFT)
        text = format_significant(path.losses[step], 4) if step < len(path.losses) else _("diverged")
        draw_text(painter, line, text, colors.text, font, RIGHT)


def _find_legend_box(transform: PlotTransform, paths: list[DescentPath], width: float, height: float) -> QRectF:
    """Return the corner of the plot that hides the fewest points of `paths`."""
    area = transform.box.adjusted(4, 4, -4 - width, -4 - height)
    corners = np.array([(x, y) for y in (area.top(), area.bottom()) for x in (area.left(), area.right())])
    offsets = transform.to_screen(np.concatenate([path.points for path in paths])) - corners[:, None]
    hidden_counts = ((offsets > -8) & (offsets < (width + 8, height + 8))).all(axis=2).sum(axis=1)
    left, top = corners[hidden_counts.argmin()].tolist()
    return QRectF(left, top, width, height)
