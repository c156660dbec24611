"""The error analysis page: a confusion matrix for classification, a scatter plot for regression."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSizePolicy

from perceptron_lab.arrays import Ints
from perceptron_lab.gui.core.document import Document
from perceptron_lab.gui.core.view import View
from perceptron_lab.gui.views.errors.confusion_matrix import Cell, ConfusionMatrix
from perceptron_lab.gui.views.errors.scatter import ScatterPlot
from perceptron_lab.gui.widgets.buttons import StatefulDropdown
from perceptron_lab.gui.widgets.labels import Label
from perceptron_lab.gui.widgets.layouts import Stretch, build_hbox, build_vbox, wrap_layout
from perceptron_lab.insight.diagnostics.confusion import compute_confusion_matrix
from perceptron_lab.insight.images import get_images
from perceptron_lab.numerals import format_significant
from perceptron_lab.translation import _, ngettext

MAX_POINT_COUNT = 600


class ErrorsPage(View):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.matrix, self.scatter = ConfusionMatrix(), ScatterPlot()
        self.matrix.selected.connect(self._on_cell_selected)
        self.scatter.selected.connect(lambda row_index: document.update_selection(row=row_index))
        splits = {"test": _("Test rows"), "train": _("Training rows")}
        self.split_selector = StatefulDropdown(_("Which rows to count"), splits)
        self.split_selector.selected.connect(self.refresh_view)
        self.summary = Label(color_role="muted", word_wrap=True, size=12)
        self.summary.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.summary.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        sidebar = wrap_layout(build_vbox(self.split_selector, self.summary))
        sidebar.setFixedWidth(118)
        self.setLayout(build_hbox(Stretch(self.matrix), Stretch(self.scatter), sidebar, spacing=10))
        self._marked_rows: frozenset[int] = frozenset()

    def is_applicable(self) -> bool:
        """Return False for truth tables, whose own view marks the errors."""
        experiment = self.document.experiment
        return experiment.fits_data and len(experiment.data) > 0 and not experiment.data.is_truth_table

    def get_title(self) -> str:
        return _("Prediction error") if self.document.experiment.data.is_regression else _("Confusion matrix")

    def get_state_key(self) -> object:
        return self.document.experiment, self.document.score, self.document.selection

    def refresh_view(self) -> None:
        data = self.document.experiment.data
        if not self.is_applicable():
            return
        if data.classes != self.matrix.names or self.document.selection.marked_rows != self._marked_rows:
            self._clear_marks()  # The classes changed, or another view changed `marked_rows`.
        has_test = len(self.document.experiment.splits.test) > 0
        self.split_selector.setVisible(has_test)
        self.matrix.setVisible(not data.is_regression)
        self.scatter.setVisible(data.is_regression)
        rows = getattr(self.document.experiment.splits, self.split_selector.value if has_test else "train")
        (self._show_regression if data.is_regression else self._show_classification)(rows)

    @property
    def _output_index(self) -> int:
        """The index of the selected output, or 0."""
        ids = [unit.id for unit in self.document.experiment.network.outputs]
        return ids.index(self.document.active_unit) if self.document.active_unit in ids else 0

    def _show_classification(self, rows: Ints) -> None:
        experiment, matrix = self.document.experiment, self.matrix
        assert self.document.score is not None
        result = compute_confusion_matrix(experiment, self.document.score, rows, self._output_index)
        names = experiment.data.classes
        if names != matrix.names or not np.array_equal(result.counts, matrix.counts):
            matrix.counts, matrix.names = result.counts, names
            matrix.update()
        if matrix.selected_cell:
            count, (true, predicted) = int(result.counts[matrix.selected_cell]), matrix.selected_cell
            text = ngettext(
                "{count:,} row of class {true} is taken for {predicted}.",
                "{count:,} rows of class {true} are taken for {predicted}.",
                count,
            ).format(count=count, true=names[true], predicted=names[predicted])
            self._marked_rows = result.find_rows(true, predicted)
            self.document.update_selection(marked_rows=self._marked_rows)
        else:
            template = (
                _("Wrong: {errors:,} of {count:,}. Click a cell to see its images.")
                if get_images(self.document.experiment)
                else _("Wrong: {errors:,} of {count:,}. Click a cell to see its points.")
            )
            text = template.format(errors=len(rows) - int(result.counts.trace()), count=len(rows))
        self.summary.setText(text)
        matrix.setAccessibleDescription(text)

    def _show_regression(self, rows: Ints) -> None:
        experiment, scatter, selected_row = self.document.experiment, self.scatter, self.document.selection.row
        assert self.document.score is not None
        true = experiment.data.targets[:, self._output_index]
        predicted = experiment.decode_outputs(self.document.score.outputs)[:, self._output_index]
        scatter.rows, scatter.selected_row = rows[:: len(rows) // MAX_POINT_COUNT + 1], selected_row
        if selected_row is not None and selected_row in rows:
            scatter.rows = np.union1d(scatter.rows, [selected_row])
        scatter.pairs = np.column_stack([true[scatter.rows], predicted[scatter.rows]])
        scatter.is_test = experiment.data.is_test[scatter.rows]
        scatter.update()
        if selected_row is not None:
            text = _("This row is {true}, and the network says {predicted}.").format(
                true=format_significant(true[selected_row]), predicted=format_significant(predicted[selected_row])
            )
        else:
            with np.errstate(all="ignore"):
                mean_error = float(abs(predicted[rows] - true[rows]).sum() / max(1, len(rows)))
            template = _("Off by {error} on average. On the dashed line, a row is exactly right.")
            text = template.format(error=format_significant(mean_error, 2))
        if len(outputs := experiment.network.outputs) > 1:
            text = _("{name}: {text}").format(name=experiment.names[outputs[self._output_index].id], text=text)
        self.summary.setText(text)

    def _on_cell_selected(self, cell: Cell | None) -> None:
        if cell is None:
            self._clear_marks()
        self.matrix.selected_cell = cell
        self.matrix.update()
        self.refresh_view()

    def _clear_marks(self) -> None:
        if self.matrix.selected_cell:
            self.matrix.selected_cell, self._marked_rows = None, frozenset()
            self.matrix.update()
            self.document.update_selection(marked_rows=frozenset())

    def hideEvent(self, event: object) -> None:
        """Clear `marked_rows`, which a hidden page does not update."""
        self._state_key = None
        self._clear_marks()
