"""The hidden space page: interpolates from the input plane to two hidden neurons' outputs."""

from functools import partial

import numpy as np
from PySide6.QtCore import QEasingCurve, QPointF, QRectF, QSize, QVariantAnimation
from PySide6.QtGui import QHideEvent, QMouseEvent, QPainter, QPaintEvent, QShowEvent
from PySide6.QtWidgets import QMenu, QSizePolicy, QWidget

from perceptron_lab.arrays import Floats
from perceptron_lab.gui.base import theme
from perceptron_lab.gui.base.memo import Memo
from perceptron_lab.gui.base.painting import ANTIALIASING, NO_PEN, make_pen, make_polygon, make_polyline_path
from perceptron_lab.gui.core.document import Document
from perceptron_lab.gui.core.view import View
from perceptron_lab.gui.plotting import markers
from perceptron_lab.gui.plotting.axes import PlotTransform, paint_axes, paint_border, to_array
from perceptron_lab.gui.plotting.regions import compute_point_budget
from perceptron_lab.gui.tasks.worker import Worker
from perceptron_lab.gui.views.plane.lines import Segment, format_line_label, paint_arrow
from perceptron_lab.gui.views.plane.overlays import paint_callout, paint_equation
from perceptron_lab.gui.views.plane.scene import PlotScene
from perceptron_lab.gui.views.plane.slice_controls import assign_or_swap, populate_menu
from perceptron_lab.gui.widgets.buttons import IconButton, MenuButton
from perceptron_lab.gui.widgets.labels import Label
from perceptron_lab.gui.widgets.layouts import build_hbox, build_vbox
from perceptron_lab.gui.widgets.slider import Slider
from perceptron_lab.insight.geometry.hidden_space import (
    HiddenSpace,
    compute_hidden_space,
    describe_overlaps,
    find_default_pair,
    find_informative_pair,
)
from perceptron_lab.insight.images import get_images
from perceptron_lab.translation import _

_STEPS, _MORPH_MS, _TICK_MS = 100, 1400, 20
_REQUIRED_POINT_COUNT = 1400  # Rows plus grid vertices.


def interpolate_positions(
    scene: PlotScene, space: HiddenSpace, area: QRectF, endpoints: tuple[Floats, Floats], fraction: float
) -> Floats:
    """Interpolate screen positions from the input plane (`fraction` 0) to hidden space (1)."""
    before, after = PlotTransform.from_area(area, scene.input_slice.extent), PlotTransform.from_area(area, space.bounds)
    if fraction == 1:  # A row with a missing input has a position only in hidden space.
        return after.to_screen(endpoints[1])
    return (1 - fraction) * before.to_screen(endpoints[0]) + fraction * after.to_screen(endpoints[1])


def compute_row_positions(scene: PlotScene, space: HiddenSpace, area: QRectF, fraction: float) -> Floats:
    positions = np.full((len(scene.experiment.data), 2), np.nan, order="F")
    positions[space.rows] = interpolate_positions(scene, space, area, space.points, fraction)
    return scene.hide_test_rows(positions)


def paint_hidden_space(
    painter: QPainter, scene: PlotScene, space: HiddenSpace, area: QRectF, fraction: float = 1, is_moving: bool = False
) -> None:
    experiment, colors, transform = scene.experiment, theme.get_theme(), PlotTransform.from_area(area, space.bounds)
    painter.save()
    painter.setRenderHints(ANTIALIASING)
    painter.setOpacity(abs(2 * fraction - 1))
    if fraction < 0.5:
        paint_axes(painter, PlotTransform.from_area(area, scene.input_slice.extent), scene.axis_names)
    else:
        paint_axes(painter, transform, [experiment.names[unit_id] for unit_id in space.pair])
    painter.setClipRect(transform.box)
    painter.setOpacity(fraction**4)
    _paint_line(painter, scene, space, transform)

    painter.setOpacity(1)
    paint_border(painter, transform)
    grid = make_polyline_path(interpolate_positions(scene, space, area, space.grid, fraction))
    painter.strokePath(grid, make_pen(colors.faint, 0))
    positions = compute_row_positions(scene, space, area, fraction)
    is_draft = is_moving or fraction < 1
    markers.paint_rows(painter, experiment, positions, transform, scene.output, scene.selection.marked_rows, is_draft)
    markers.paint_selection(painter, positions, transform, scene.selection.row, None)
    for row_index, message in describe_overlaps(experiment, space).items() if fraction == 1 else ():
        paint_callout(painter, QPointF(*positions[row_index].tolist()), message, transform.box)
    if space.line and space.next_neuron is not None and fraction == 1:
        text = _("{neuron}’s line")
        if space.has_fixed_inputs:
            text = _("{neuron}’s line, with its other inputs at their means")
        paint_equation(painter, transform, text.format(neuron=format_line_label(experiment, space.next_neuron)))
    painter.restore()


def _paint_line(painter: QPainter, scene: PlotScene, space: HiddenSpace, transform: PlotTransform) -> None:
    if space.line is None:
        return
    colors = theme.get_theme()
    painter.fillRect(transform.box, theme.mix_colors(colors.card, colors.orange, colors.tint_strength))
    if len(side := space.line.compute_positive_region(transform.bounds)):
        painter.setPen(NO_PEN)
        painter.setBrush(theme.mix_colors(colors.card, colors.blue, colors.tint_strength))
        painter.drawPolygon(make_polygon(transform.to_screen(side)))
    if segment := Segment.from_line(space.line, transform):
        painter.setPen(make_pen(colors.accent, 2.4))
        painter.drawLine(QPointF(*segment.start.tolist()), QPointF(*segment.end.tolist()))
        paint_arrow(painter, segment)


class HiddenSpacePlot(QWidget):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self.document, self.fraction = document, 1.0
        self.selected_ids: tuple[int, ...] = ()
        self._space: Memo[HiddenSpace] = Memo()
        self._default_pair: Memo[tuple[int, int] | None] = Memo()
        self._pair_epoch = 0
        self._request_key: object = None
        self._last_result: tuple[object, HiddenSpace] | None = None
        self._worker = Worker(self, _TICK_MS)
        self._worker.finished.connect(self.update)
        self.setAccessibleName(_("Hidden space"))
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def minimumSizeHint(self) -> QSize:
        return QSize(200, 80)

    @property
    def scene(self) -> PlotScene:
        return PlotScene.from_document(self.document)

    @property
    def pair(self) -> tuple[int, int] | None:
        network = self.document.experiment.network
        layer_indices = [network.locations.get(unit_id, (0, 0))[0] for unit_id in self.selected_ids]
        if layer_indices and all(0 < k < len(network.layers) for k in layer_indices):
            return self.selected_ids[0], self.selected_ids[1]
        experiment = self.document.experiment
        if not self.document.is_training:  # The axes must not change during training.
            self._pair_epoch = experiment.progress.epoch
        key = network.layer_units, experiment.data, self._pair_epoch
        return self._default_pair.get_or_compute(key, partial(find_informative_pair, experiment))

    def showEvent(self, event: QShowEvent) -> None:
        self._pair_epoch = self.document.experiment.progress.epoch

    @property
    def space(self) -> HiddenSpace | None:
        scene, pair = self.scene, self.pair
        if pair is None:
            return None
        arguments = scene.experiment, scene.input_slice, pair, self.document.active_unit, scene.output
        if compute_point_budget(scene.experiment.network, is_moving=False) >= _REQUIRED_POINT_COUNT:
            return self._space.get_or_compute(arguments, lambda: compute_hidden_space(*arguments))
        # Until the worker finishes, reuse the last result for the same neurons and data.
        result_key = scene.experiment.network.layer_units, scene.experiment.data, pair
        if arguments != self._request_key and not self._worker.is_busy:
            self._request_key = arguments

            def compute_space() -> None:
                self._last_result = result_key, compute_hidden_space(*arguments)

            self._worker.submit_task(compute_space)
        last = self._last_result
        return last[1] if last and last[0] == result_key else None

    @property
    def positions(self) -> Floats:
        space, area = self.space, QRectF(self.rect())
        return compute_row_positions(self.scene, space, area, self.fraction) if space else np.empty((0, 2))

    def paintEvent(self, event: QPaintEvent) -> None:
        if space := self.space:
            area = QRectF(self.rect())
            paint_hidden_space(QPainter(self), self.scene, space, area, self.fraction, self.document.is_changing)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        transform = PlotTransform.from_area(QRectF(self.rect()), self.document.input_slice.extent)
        row = markers.find_nearest_row(self.positions, transform, to_array(event.position()))
        self.document.update_selection(row=row, point=None)


class HiddenSpacePage(View):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.plot = HiddenSpacePlot(document)
        self.axis_selectors = [
            MenuButton("", partial(self._populate_menu, k), tooltip=tip, height=24)
            for k, tip in enumerate((_("The neuron across"), _("The neuron up")))
        ]
        self.play_button = IconButton(
            "play", _("Morph from the input plane"), self._play_animation, kind="soft", height=24
        )
        self.slider = Slider(_("From the input plane to the hidden space"))
        self.slider.setRange(0, _STEPS)
        self.slider.setValue(_STEPS)
        self.slider.moved.connect(self._seek_animation)
        self._animation = QVariantAnimation(self, startValue=0.0, endValue=1.0)
        self._animation.setDuration(_MORPH_MS)
        self._animation.setEasingCurve(QEasingCurve.Type.InOutCubic)
        self._animation.valueChanged.connect(self._set_fraction)
        before, after = Label(_("Inputs"), "muted"), Label(_("Hidden"), "muted")
        controls = build_hbox(self.play_button, 2, before, self.slider, after, 2, *self.axis_selectors, spacing=4)
        controls.setStretchFactor(self.slider, 1)
        self.setLayout(build_vbox(self.plot, controls, spacing=4))

    def is_applicable(self) -> bool:
        """Return False for images, which have no input plane to morph from."""
        experiment = self.document.experiment
        return get_images(experiment) is None and find_default_pair(experiment.network) is not None

    def refresh_view(self) -> None:
        for button, unit_id in zip(self.axis_selectors, self.plot.pair or (), strict=False):
            button.set_label(self.document.experiment.names[unit_id])
        self.plot.update()

    def _populate_menu(self, axis: int, menu: QMenu) -> None:
        experiment = self.document.experiment
        hidden = [unit.id for layer in experiment.network.layers[:-1] for unit in layer.units]
        if pair := self.plot.pair:
            names = [(unit_id, experiment.names[unit_id]) for unit_id in hidden]
            populate_menu(menu, names, pair[axis], partial(self._set_axis, pair, axis))

    def _set_axis(self, pair: tuple[int, int], axis: int, unit_id: int) -> None:
        self.plot.selected_ids = tuple(assign_or_swap(pair, axis, unit_id))
        self.refresh_view()

    def _play_animation(self) -> None:
        self._animation.stop()
        self._animation.start()

    def _seek_animation(self, step: int) -> None:
        self._animation.stop()
        self._set_fraction(step / _STEPS)

    def _set_fraction(self, fraction: float) -> None:
        self.plot.fraction = fraction
        self.slider.show_value(round(fraction * _STEPS))
        self.plot.update()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        if not event.spontaneous():
            self._play_animation()

    def hideEvent(self, event: QHideEvent) -> None:
        self._seek_animation(_STEPS)
