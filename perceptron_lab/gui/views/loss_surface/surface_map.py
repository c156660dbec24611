"""The loss surface map, computed incrementally between frames. A click sets the two parameters."""

import time
from collections.abc import Iterator

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, QTimer
from PySide6.QtGui import QColor, QImage, QKeyEvent, QMouseEvent, QPaintEvent, QWheelEvent

from perceptron_lab.arrays import Floats, Ints
from perceptron_lab.experiment import edits
from perceptron_lab.gui.base import theme
from perceptron_lab.gui.base.memo import Memo
from perceptron_lab.gui.base.painting import NO_BRUSH, create_painter, draw_circle, get_pixel_ratio, make_pen
from perceptron_lab.gui.core.document import FRAME_MS, Document
from perceptron_lab.gui.core.view import View
from perceptron_lab.gui.plotting.axes import PlotTransform, paint_axes
from perceptron_lab.gui.plotting.regions import compute_point_budget
from perceptron_lab.gui.views.loss_surface.loss_grid import LossGrid, paint_legend, paint_paths
from perceptron_lab.gui.views.loss_surface.race import OptimizerRace, paint_race
from perceptron_lab.gui.widgets.keys import ARROWS
from perceptron_lab.insight.diagnostics.run_statistics import sample_training_rows
from perceptron_lab.insight.geometry import loss_surface
from perceptron_lab.insight.geometry.input_slice import Bounds
from perceptron_lab.network.edits import set_values
from perceptron_lab.translation import _

COARSE_RESOLUTION, FINE_RESOLUTION = 20, 72  # Cells per axis.
LEGEND_HEIGHT = 30


class SurfaceMap(View):
    def __init__(self, document: Document, race: OptimizerRace) -> None:
        super().__init__(document)
        self.race = race
        race.options_changed.connect(self.refresh_view)
        race.paths_changed.connect(self._fit_race)
        race.advanced.connect(self.update)
        self.axes: loss_surface.Axes | None = None
        self.names = ["", ""]
        self.loss_grid: LossGrid | None = None
        self._path: Floats = np.zeros((1, 2))
        self._bounds: Bounds | None = None
        self._is_zoomed = self._is_dragging = False
        self._last_step = 0, 0
        self._rows: Ints = np.empty(0, np.int64)
        self._grid_key: object = None  # `loss_grid` is discarded when this changes.
        self._task_key: object = None
        self._task: Iterator[None] | None = None
        self._refine_task: Iterator[None] | None = None
        self._image: Memo[QImage] = Memo()
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._advance_task)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setCursor(Qt.CursorShape.CrossCursor)
        self.setAccessibleName(_("Loss surface"))

    @property
    def transform(self) -> PlotTransform:
        area = QRectF(self.rect()).adjusted(0, 0, 0, -LEGEND_HEIGHT)
        return PlotTransform.from_area(area, self._bounds or Bounds(-1, 1, -1, 1))

    @property
    def is_finished(self) -> bool:
        return self._task is None and self.loss_grid is not None

    def set_axes(self, axes: loss_surface.Axes | None, names: list[str]) -> None:
        self.names = names
        if axes != self.axes:
            self.axes = axes
            self.fit_view()

    def fit_view(self) -> None:
        self._bounds, self._is_zoomed = None, False
        self.refresh_view()

    def _fit_race(self) -> None:
        if self._is_zoomed:
            self.update()
        else:
            self.fit_view()

    def zoom_by(self, factor: float) -> None:
        if self._bounds and 1e-3 < self._bounds.width * factor < 1e101:
            x, y = self._path[-1].tolist()
            half_width = max(self._bounds.width * factor / 2, 1e-6 * max(abs(x), abs(y)))
            self._bounds, self._is_zoomed = Bounds(x, x, y, y).add_padding(half_width, half_width), True
            self.refresh_view()

    def get_state_key(self) -> object:
        return self.document.experiment, self.document.is_changing

    def resizeEvent(self, event: object) -> None:
        self.refresh_view()

    def hideEvent(self, event: object) -> None:
        self._timer.stop()
        self._task = self._task_key = self._state_key = self.loss_grid = None
        self.race.clear_paths()

    def refresh_view(self) -> None:
        experiment, axes = self.document.experiment, self.axes
        self.update()
        has_axes = axes and all(map(experiment.network.find_parameter, axes))
        if not (axes and has_axes and experiment.fits_data and len(experiment.splits.train) and self.isVisible()):
            self._task = self._task_key = self.loss_grid = None
            self.race.clear_paths()
            return
        if self.race.isHidden() or self.document.is_changing:
            self.race.clear_paths()
        else:
            self.race.set_start(experiment, axes, self._sample_rows())
        self._path = loss_surface.get_descent_path(experiment, axes)
        grid_key = axes, experiment.data, experiment.features, experiment.seed, experiment.network.units
        if grid_key != self._grid_key:
            self._grid_key, self._task, self.loss_grid = grid_key, None, None
            self._bounds = self._bounds if self._is_zoomed else None
        step = experiment.progress.epoch, experiment.progress.row
        if step < self._last_step and not self._is_dragging:  # Training was reset or rewound.
            self._bounds = None if self._is_range_too_wide() else self._bounds
        elif not (self._is_zoomed or self._is_dragging) and self._is_range_too_wide():
            self._bounds = None
        self._last_step = step
        if not self._is_dragging and not self._contains_points(self._path[-1:] if self._is_zoomed else self._points):
            self._bounds, self._is_zoomed = self._compute_bounds(), False
        # While the weights change, each coarse grid completes before the next starts.
        if self._task is None or not self.document.is_changing or self._is_refining:
            self._schedule_task(axes)

    @property
    def _is_refining(self) -> bool:
        return self._task is not None and self._task is self._refine_task

    @property
    def _points(self) -> Floats:
        """The points that the map should contain."""
        return np.concatenate([self._path[-1:], self.race.points]) if self.race.paths else self._path

    def _compute_bounds(self) -> Bounds:
        if self.race.paths:  # The paths are complete, so they need no margin to grow into.
            return loss_surface.compute_path_bounds(self._points, scale=0.7, min_radius=0.1)
        return loss_surface.compute_path_bounds(self._points)

    def _sample_rows(self) -> Ints:
        experiment = self.document.experiment
        max_rows = int(compute_point_budget(experiment.network, False) / 4 / FINE_RESOLUTION)
        return sample_training_rows(experiment, max(16, max_rows))

    def _is_range_too_wide(self) -> bool:
        return self._bounds is not None and self._bounds.width > 4 * self._compute_bounds().width

    def _contains_points(self, points: Floats) -> bool:
        left, right, bottom, top = self.transform.bounds
        return self._bounds is not None and bool(((points >= (left, bottom)) & (points <= (right, top))).all())

    def _schedule_task(self, axes: loss_surface.Axes) -> None:
        experiment = self.document.experiment
        others = loss_surface.get_surface_key(experiment.network, axes)
        task_key = self._grid_key, others, experiment.settings, self.transform.bounds
        if task_key != self._task_key:
            self._task_key = task_key
            self._rows = self._sample_rows()
            self._task = self._compute_grid(axes, COARSE_RESOLUTION)
        elif self._task is None and self.loss_grid and len(self.loss_grid.losses) < FINE_RESOLUTION:
            if self.document.is_training:
                return
            self._task = self._refine_task = self._compute_grid(axes, FINE_RESOLUTION)
        if self._task is not None:
            self._timer.setInterval(FRAME_MS if self.document.is_changing else 0)
            if not self._timer.isActive():
                self._timer.start()

    def _compute_grid(self, axes: loss_surface.Axes, resolution: int) -> Iterator[None]:
        bounds, grid_rows = self.transform.bounds, []
        for grid_row in loss_surface.compute_loss_rows(self.document.experiment, axes, bounds, resolution, self._rows):
            grid_rows.append(grid_row)
            yield
        self.loss_grid = LossGrid(bounds, np.array(grid_rows))

    def _advance_task(self) -> None:
        deadline = time.perf_counter() + (0.0015 if self.document.is_changing else 0.01)
        for _step in self._task or ():
            if time.perf_counter() > deadline:
                return
        self._timer.stop()
        self._task = None
        self.refresh_view()

    def format_legend(self) -> tuple[str, str]:
        """Return what the colors measure, and the rows and fixed parameters that they are measured with."""
        experiment, count = self.document.experiment, len(self._rows)
        settings, total = experiment.settings, len(experiment.splits.train)
        title = _("Loss without penalty, log scale") if settings.l1 or settings.l2 else _("Loss, log scale")
        template = _("{count:,} of {total:,} training rows") if count < total else _("All training rows")
        parts = [template.format(count=count, total=total)]
        if sum(int(layer.present.sum()) for layer in experiment.network.layers) > 2:
            parts.append(_("other parameters held fixed"))
        return title, " · ".join(parts)

    def paintEvent(self, event: QPaintEvent) -> None:
        painter, transform, colors = create_painter(self), self.transform, theme.get_theme()
        painter.fillRect(transform.box, QColor(colors.raised))
        if self._task_key is None:
            return
        paint_axes(painter, transform, self.names)
        experiment, grid = self.document.experiment, self.loss_grid
        if grid:
            legend_box = QRectF(0, self.height() - LEGEND_HEIGHT, transform.box.right(), LEGEND_HEIGHT)
            paint_legend(painter, legend_box, grid, *self.format_legend())
        painter.setClipRect(transform.box)
        if grid:
            size, (left, right, bottom, top) = (transform.box.size().toSize() * get_pixel_ratio(painter), grid.bounds)
            image = self._image.get_or_compute((grid, size, colors), lambda: grid.render_image(size))
            corners = transform.to_screen(np.array([[left, top], [right, bottom]])).clip(-1e5, 1e5).tolist()
            painter.drawImage(QRectF(QPointF(*corners[0]), QPointF(*corners[1])), image)
        is_recorded = len(experiment.history.checkpoints) > 2 or experiment.progress.epoch < 3
        if self.race.paths:
            paint_race(painter, transform, self.race.paths, self.race.step)
        else:
            path = self._path if self.race.isHidden() else self._path[-1:]
            paint_paths(painter, transform, {colors.text: path}, is_recorded)
        if self.hasFocus():
            draw_circle(painter, transform.to_screen_point(self._path[-1]), 9, NO_BRUSH, make_pen(colors.accent))

    def _move_to(self, position: QPointF) -> None:
        transform = self.transform
        if self.axes and self._task_key is not None:
            point = transform.to_data(position).tolist()
            values = (loss_surface.round_to_pixel(value, transform.bounds) for value in point)
            edit = edits.on_network(set_values, dict(zip(self.axes, values, strict=True)))
            self.document.apply_edit(edit, _("Move on the loss surface"))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and self.transform.box.contains(event.position()):
            self._is_dragging = True
            self.document.begin_gesture(_("Move on the loss surface"))
            self._move_to(event.position())

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._is_dragging:
            self._move_to(event.position())

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._is_dragging and event.button() == Qt.MouseButton.LeftButton:
            self._is_dragging = False
            self.document.end_gesture()

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.zoom_by(0.8 ** (event.angleDelta().y() / 120))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in ARROWS:
            self._move_to(self.transform.to_screen_point(self._path[-1]) + QPointF(*ARROWS[event.key()]) * 8)
        else:
            super().keyPressEvent(event)
