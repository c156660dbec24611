"""The page, which measures on a worker and shows the newest result."""

from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QScrollArea

from perceptron_lab.experiment import edits
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.gui.core.document import Document
from perceptron_lab.gui.core.view import View
from perceptron_lab.gui.tasks.worker import Job, Worker
from perceptron_lab.gui.views.inside.grid import HEADER_HEIGHT, LayerGrid
from perceptron_lab.gui.views.inside.rows import GradientRow, HistogramRow, InactiveRow, Row
from perceptron_lab.gui.widgets.buttons import Button
from perceptron_lab.gui.widgets.disabling import set_disabled_reason
from perceptron_lab.gui.widgets.labels import Caption
from perceptron_lab.gui.widgets.layouts import Stretch, build_hbox, build_vbox, wrap_layout
from perceptron_lab.insight.diagnostics import layer_statistics
from perceptron_lab.insight.diagnostics.layer_statistics import (
    GradientCurves,
    GradientHistory,
    Histogram,
    LayerStatistics,
)
from perceptron_lab.insight.diagnostics.run_statistics import MAX_SAMPLE_ROWS
from perceptron_lab.translation import _
from perceptron_lab.view_registry import INSIDE_MODES

if TYPE_CHECKING:
    from perceptron_lab.gui.views.inside.chart import GradientChart

_COMPARED_INITIALIZERS = {"normal:1": "σ = 1", "normal:0.01": "σ = 0.01", "xavier": "Xavier", "he": "He"}
_POLL_MS = 30
_MIN_HISTOGRAM_WIDTH = 54  # Narrower columns scroll.
_MIN_FULL_HEIGHT, _MIN_INACTIVE_HEIGHT = 270, 230  # A shorter page omits the gradients, then the inactive neurons.
_MIN_COMBINED_SIZE = QSize(700, 500)  # From this size, the chart fits under the histograms.


class Measurement(NamedTuple):
    experiment: Experiment
    mode: str
    layers: list[LayerStatistics]
    curves: GradientCurves | None
    comparison: list[list[Histogram]]  # The activations under each of `_COMPARED_INITIALIZERS`.


class InsidePage(View):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.worker = Worker(self, _POLL_MS)
        self.worker.finished.connect(self._on_finished)
        self.measurement: Measurement | None = None
        self._job: Job[Measurement] | None = None
        self._job_key: object = None
        self._history = GradientHistory()  # Accessed only on the worker.
        self.mode_buttons = {
            mode: Button(_(title), partial(document.set_options, inside_mode=mode), kind="quiet", height=22)
            for mode, title in INSIDE_MODES.items()
        }
        tooltip = _("Start again from these initial weights")
        self.initializer_buttons = {
            name: Button(label, partial(self._reinitialize_weights, name), tooltip=tooltip, height=26)
            for name, label in _COMPARED_INITIALIZERS.items()
        }
        for button in self.mode_buttons.values():
            button.setCheckable(True)
            button.setAutoExclusive(True)
        column = build_vbox(spacing=0, margins=(0, HEADER_HEIGHT, 0, 0))
        for button in self.initializer_buttons.values():
            button.is_caption = True
            column.addLayout(build_vbox(None, button, None, None, spacing=0), 1)
        self._initializer_column = wrap_layout(column)
        self._initializer_column.hide()
        self.note, self.grid, self.scroll_area = Caption(), LayerGrid(), QScrollArea(widgetResizable=True)
        self.scroll_area.setWidget(self.grid)
        self.scroll_area.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.scroll_area.setAccessibleName(self.grid.accessibleName())
        self.grid.setAutoFillBackground(False)
        header = build_hbox(*self.mode_buttons.values(), Stretch(self.note), 4, spacing=2)
        body = build_hbox(self._initializer_column, Stretch(self.scroll_area), spacing=4)
        self._layout = build_vbox(header, Stretch(body), spacing=2)
        self.setLayout(self._layout)
        self._has_chart = False
        document.opened.connect(self._clear_measurement)

    @cached_property
    def chart(self) -> GradientChart:
        """Created on first use, so that the first paint does not wait for pyqtgraph."""
        from perceptron_lab.gui.views.inside.chart import GradientChart

        chart = GradientChart()
        chart.connect_document(self.document)
        self._layout.addWidget(chart)
        return chart

    def is_applicable(self) -> bool:
        experiment = self.document.experiment
        return len(experiment.network.layers) > 1 and layer_statistics.can_measure(experiment)

    @property
    def _shows_chart(self) -> bool:
        mode = self.document.options.inside_mode
        has_room = self.size().expandedTo(_MIN_COMBINED_SIZE) == self.size()
        has_run = self.document.experiment.history.last_epoch > 0
        return mode == "gradients" or (mode == "histograms" and has_room and has_run)

    def _get_job_key(self) -> object:
        experiment, mode = self.document.experiment, self.document.options.inside_mode
        if mode == "initializers" and self.document.is_training:  # Training does not affect the comparison.
            return mode, experiment.initial_network, experiment.data, experiment.features, experiment.seed
        return mode, experiment, self._shows_chart

    def get_state_key(self) -> object:
        document = self.document
        return self._get_job_key(), document.options, document.selection, document.permissions, document.is_training

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._refresh_if_changed()
        self._show_measurement()

    def refresh_view(self) -> None:
        self._show_measurement()
        self._submit_job()

    def _clear_measurement(self) -> None:
        """Drop the result and the job of the previous experiment, which would show under the new one."""
        self.measurement = self._job = self._job_key = self._state_key = None
        self.grid.set_rows([], [], 0)
        if self._has_chart:
            self.chart.hide()
        self._refresh_if_changed()

    def _submit_job(self) -> None:
        """Measure the current experiment, unless a job is running: `_on_finished` then calls this again."""
        if self.worker.is_busy or self._job_key == self._get_job_key() or not self.is_applicable():
            return
        experiment, mode = self.document.experiment, self.document.options.inside_mode
        self._job_key, self._job = (
            self._get_job_key(),
            Job(partial(self._measure_network, experiment, mode, self._shows_chart)),
        )
        self.worker.submit_task(self._job.run, self._job.cancel_event)

    def _measure_network(
        self, experiment: Experiment, mode: str, has_chart: bool, job: Job[Measurement]
    ) -> Measurement:
        if mode == "initializers":
            restarts = (edits.restarted(experiment, experiment.seed, name) for name in _COMPARED_INITIALIZERS)
            return Measurement(experiment, mode, [], None, list(map(layer_statistics.measure_activations, restarts)))
        layers = layer_statistics.measure_layers(experiment)
        sizes = [layer.gradient_size for layer in layers]
        curves = self._history.compute_curves(experiment, sizes, job.report_progress) if has_chart else None
        return Measurement(experiment, mode, layers, curves, [])

    def _on_finished(self) -> None:
        job, self._job = self._job, None
        if job and job.result:
            self.measurement = job.result
            self._show_measurement()
        elif job and job.cancel_event.is_set():
            self._job_key = self._state_key = None
        if self.isVisible():
            self._submit_job()

    def _show_measurement(self) -> None:
        document, measurement = self.document, self.measurement
        self.mode_buttons[document.options.inside_mode].setChecked(True)
        set_disabled_reason(document.permissions.check_locks("weights"), *self.initializer_buttons.values())
        for name, button in self.initializer_buttons.items():
            button.set_label(_COMPARED_INITIALIZERS[name], "tick" if name == document.experiment.initializer else "")
        if measurement is None:
            return
        experiment, curves = measurement.experiment, measurement.curves
        names = [_("Layer {n}").format(n=k) for k in range(1, len(experiment.network.layers))]
        if not measurement.comparison:
            names.append(_("Outputs"))
        min_width = 0 if measurement.mode == "gradients" else _MIN_HISTOGRAM_WIDTH
        self.grid.set_rows(_build_rows(measurement, self.height()), names, min_width)
        location = experiment.network.locations.get(document.selection.units[-1]) if document.selection.units else None
        self.grid.set_selected_index(location[0] - 1 if location else None)
        self._initializer_column.setVisible(bool(measurement.comparison))
        self.note.show_text(_describe_sample(measurement))
        if curves or self._has_chart:
            self._has_chart = True
            self.chart.setVisible(curves is not None)
            self._layout.setStretch(1, 4 if measurement.mode == "gradients" else 11)
            self._layout.setStretch(2, 5)
        if curves:
            self.chart.set_curves(experiment, curves, names, document.is_training)

    def _reinitialize_weights(self, name: str) -> None:
        edit = partial(edits.restarted, seed=self.document.experiment.seed, start=name)
        self.document.apply_edit(edit, _("Reinitialize weights"))


def _build_rows(measurement: Measurement, height: int) -> list[Row]:
    layers = measurement.layers
    if measurement.comparison:
        return [HistogramRow(histograms) for histograms in measurement.comparison]
    gradients = GradientRow([layer.gradient_size for layer in layers])
    if measurement.mode == "gradients":
        return [gradients]
    return [
        HistogramRow([layer.activations for layer in layers], _("Activation values")),
        HistogramRow([layer.weights for layer in layers], _("Weights")),
        *([gradients] if height >= _MIN_FULL_HEIGHT else []),
        *([InactiveRow(layers)] if height >= _MIN_INACTIVE_HEIGHT else []),
    ]


def _describe_sample(measurement: Measurement) -> str:
    if measurement.comparison:
        return _("Activations before training")
    row_count = len(measurement.experiment.splits.train)
    if row_count > MAX_SAMPLE_ROWS:
        return _("{count:,} of {total:,} training rows").format(count=MAX_SAMPLE_ROWS, total=row_count)
    return _("All training rows")
