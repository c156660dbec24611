"""The panel beside the chart while runs are kept."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from perceptron_lab.experiment import kept_runs
from perceptron_lab.experiment.metrics import TRAIN_LOSS, Metric, get_metric_titles
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.experiment.sweeps.runner import Trial
from perceptron_lab.gui.base.memo import Memo
from perceptron_lab.gui.core.document import Document
from perceptron_lab.gui.plotting.thumbnails import Thumbnail
from perceptron_lab.gui.tasks.worker import Worker
from perceptron_lab.gui.views.loss.run_list import RunEntry, RunList
from perceptron_lab.gui.widgets.buttons import Button, StatefulDropdown
from perceptron_lab.gui.widgets.layouts import Stretch, build_hbox, build_scroll_area, build_vbox
from perceptron_lab.insight.diagnostics.differences import describe_run, name_runs
from perceptron_lab.insight.geometry.input_slice import InputSlice
from perceptron_lab.insight.geometry.projection import select_plane
from perceptron_lab.training.stops import Stop
from perceptron_lab.translation import _

_THUMBNAIL_SIDE = 140


class _Preview(NamedTuple):
    trial: Trial
    thumbnail: Thumbnail


def create_keep_button(document: Document) -> Button:
    tooltip = _("Keep this run to compare others with, and rewind")
    return Button(_("Keep run"), document.keep_run, icon="pin", tooltip=tooltip, height=24)


class ComparisonPanel(QWidget):
    changed = Signal()

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self.metric_selector = StatefulDropdown(_("What to compare"), {TRAIN_LOSS: _(TRAIN_LOSS.title)}, height=24)
        self.metric_selector.selected.connect(self.changed)
        self.keep_button = create_keep_button(document)
        self.run_list = RunList()
        self.run_list.selected.connect(self._load_run)
        self.run_list.removed.connect(self._remove_run)
        self.run_list.hovered.connect(self.changed)
        self.run_list.hovered.connect(self._scroll_to_hovered)
        self._scroll_area = build_scroll_area(build_vbox())
        self._scroll_area.setWidget(self.run_list)
        self.run_list.setAutoFillBackground(False)
        header = build_hbox(self.metric_selector, None, self.keep_button, spacing=2)
        self.setLayout(build_vbox(header, Stretch(self._scroll_area), spacing=2))
        self.worker = Worker(self, 60)
        self.worker.polled.connect(self.changed)
        self.worker.finished.connect(self.changed)
        self._previews: dict[Experiment, _Preview | None] = {}  # The worker replaces each None.
        self._slice_key: object = None
        self._names = Memo[list[str]]()

    @property
    def selected_metric(self) -> Metric:
        metric: Metric = self.metric_selector.value
        return metric

    def refresh_panel(self) -> list[tuple[str, Experiment]]:
        """Show the document's runs, and return each with its name. The current run is last, unless it is kept."""
        document, experiment, selector = self._document, self._document.experiment, self.metric_selector
        selector.choices = get_metric_titles(experiment.data)
        selector.show_value(self.selected_metric if self.selected_metric in selector.choices else TRAIN_LOSS)
        self.keep_button.setEnabled(kept_runs.can_keep_run(experiment))
        index, runs = kept_runs.find_kept_index(experiment), experiment.kept_runs
        listed = runs if index is not None else (*runs, experiment)
        names = self._names.get_or_compute((runs, index, describe_run(experiment)), lambda: name_runs(listed))
        self._request_previews(runs)
        entries = []
        for name, run in zip(names, runs, strict=False):
            preview = self._previews[run]
            score = (
                self.selected_metric.format_value(
                    self.selected_metric.get_value(preview.trial.train, preview.trial.test)
                )
                if preview
                else ""
            )
            entries.append(RunEntry(name, score, preview.thumbnail if preview else None, True))
        if index is None:
            side = 48 if document.is_changing else _THUMBNAIL_SIDE
            thumbnail = (
                Thumbnail(experiment, document.input_slice, side, document.is_changing)
                if experiment.fits_data
                else None
            )
            entries.append(
                RunEntry(
                    names[-1],
                    self.selected_metric.format_value(self.selected_metric.read_score(document.score)),
                    thumbnail,
                    False,
                )
            )
        self.run_list.current_index = len(runs) if index is None else index
        self.run_list.set_entries(entries)
        return list(zip(names, listed, strict=True))

    def _request_previews(self, runs: Sequence[Experiment]) -> None:
        document = self._document
        slice_key = document.options.axes, document.options.fixed_inputs
        if slice_key != self._slice_key:
            self._slice_key, self._previews = slice_key, {}
        for run in self._previews.keys() - runs:
            del self._previews[run]
        for run in runs:
            if run not in self._previews:
                self._previews[run] = None
                shares_slice = run.data is document.experiment.data and not document.shows_projection
                input_slice = document.input_slice if shares_slice else None
                self.worker.submit_task(partial(self._compute_preview, self._previews, run, input_slice))

    def _compute_preview(
        self, previews: dict[Experiment, _Preview | None], run: Experiment, input_slice: InputSlice | None
    ) -> None:
        """Runs on the worker, since scoring a large table is slow."""
        if previews is self._previews and run in previews:
            thumbnail = Thumbnail(run, input_slice or select_plane(run), _THUMBNAIL_SIDE)
            previews[run] = _Preview(Trial.from_experiment(run, Stop.EPOCHS), thumbnail)

    def _scroll_to_hovered(self) -> None:
        if self.run_list.hasFocus() and (index := self.run_list.hovered_index) is not None:
            center = self.run_list.boxes[index].center().toPoint()
            self._scroll_area.ensureVisible(center.x(), center.y(), 0, round(self.run_list.boxes[index].height() / 2))

    def _load_run(self, index: int) -> None:
        if index < len(runs := self._document.experiment.kept_runs):
            self._document.load_run(runs[index])

    def _remove_run(self, index: int) -> None:
        if index < len(runs := self._document.experiment.kept_runs):
            self._document.remove_run(runs[index])
