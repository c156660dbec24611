"""The loss curves, with the accuracy or the kept runs beside them."""

from functools import cached_property
from typing import TYPE_CHECKING

from perceptron_lab.experiment.kept_runs import can_keep_run
from perceptron_lab.experiment.score import SplitScore, format_accuracy
from perceptron_lab.gui.core.document import Document
from perceptron_lab.gui.core.view import View
from perceptron_lab.gui.views.loss.comparison import ComparisonPanel, create_keep_button
from perceptron_lab.gui.widgets.labels import Caption, Readout
from perceptron_lab.gui.widgets.layouts import build_hbox, build_vbox, create_grid, wrap_layout
from perceptron_lab.numerals import format_fixed
from perceptron_lab.translation import _

if TYPE_CHECKING:
    from perceptron_lab.gui.views.loss.chart import LossChart


def format_metric(score: SplitScore | None) -> str | None:
    if score is None:
        return None
    if score.correct_count is not None:
        return format_accuracy(score.correct_count, score.row_count)
    return None if score.r2 is None else format_fixed(score.r2, 3)


class LossPage(View):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.train, self.test = Readout(""), Readout("")
        self.keep_button = create_keep_button(document)
        self._readouts = wrap_layout(build_vbox(self.test, self.train, None, self.keep_button, spacing=2))
        self.note = Caption()
        self._layout = create_grid(8, 0)
        self._layout.setContentsMargins(0, 0, 0, 0)
        self._layout.addWidget(self._readouts, 0, 1)
        self._note_row = build_hbox(self.note)  # Overlaps the chart, to the right of its legend.
        self._layout.addLayout(self._note_row, 1, 0, 1, 2)
        self._layout.setColumnStretch(0, 1)
        self._layout.setRowStretch(0, 1)
        self.setLayout(self._layout)
        self._was_training = self._is_comparing = False
        document.changed.connect(self._activate_on_training)
        document.score_cache.worker.idle.connect(self._preload_chart)

    def _preload_chart(self) -> None:
        """Create the chart while a large example loads, so that its first frame has less to do."""
        self.chart.ensurePolished()

    @cached_property
    def chart(self) -> LossChart:
        """Created on first use, so that the first paint does not wait for pyqtgraph."""
        from perceptron_lab.gui.views.loss.chart import LossChart

        chart = LossChart()
        chart.connect_document(self.document)
        self._layout.addWidget(chart, 0, 0, 2, 1)
        chart.lower()
        chart.show()
        self._layout.activate()
        return chart

    @cached_property
    def comparison(self) -> ComparisonPanel:
        panel = ComparisonPanel(self.document)
        panel.changed.connect(self.refresh_view)
        self._layout.addWidget(panel, 0, 1, 2, 1)
        return panel

    def _activate_on_training(self) -> None:
        was_training, self._was_training = self._was_training, self.document.is_training
        if self._was_training and not was_training and self.document.experiment.settings.optimizer_spec.has_loss:
            self.show_requested.emit()

    def get_state_key(self) -> object:
        return self.document.experiment, self.document.score, self.document.input_slice, self.document.is_training

    def refresh_view(self) -> None:
        experiment, is_training = self.document.experiment, self.document.is_training
        if bool(experiment.kept_runs) != self._is_comparing:
            self._set_comparing(not self._is_comparing)
        can_seek = experiment.history.last_epoch > 0 and bool(experiment.history.checkpoints)
        if self._is_comparing:
            runs, run_list = self.comparison.refresh_panel(), self.comparison.run_list
            bold_index = run_list.current_index if run_list.hovered_index is None else run_list.hovered_index
            self.chart.show_comparison(experiment, runs, self.comparison.selected_metric, is_training, bold_index)
        else:
            self.chart.show_run(experiment, is_training)
            self._show_readouts(can_seek)
        self.chart.set_timeline(experiment, has_handle=can_seek and not is_training)

    def _set_comparing(self, is_comparing: bool) -> None:
        self._is_comparing, self.chart.has_legend = is_comparing, not is_comparing
        self.comparison.setVisible(is_comparing)
        for widget in (self._readouts, self.note):
            widget.setVisible(not is_comparing)
        self._layout.setColumnStretch(1, int(is_comparing))

    def _show_readouts(self, can_seek: bool) -> None:
        experiment, score = self.document.experiment, self.document.score
        self._note_row.setContentsMargins(round(self.chart.legend.width()) + 10, 0, 0, 0)
        is_regression = experiment.data.is_regression
        captions = (_("Train R²"), _("Test R²")) if is_regression else (_("Train accuracy"), _("Test accuracy"))
        self.train.show_value(format_metric(score.train) if score else None, "text", captions[0])
        self.test.show_value(format_metric(score.test) if score else None, "text", captions[1])
        self.keep_button.setVisible(experiment.history.last_epoch > 0)
        self.keep_button.setEnabled(can_keep_run(experiment))
        if can_seek:
            self.note.show_text(_("Drag along the epochs to go back in time"))
        elif self.chart.series or self.document.is_training or self.document.permissions.is_lesson:
            self.note.show_text("")
        else:
            self.note.show_text(_("Press Train to see each epoch's loss"))
