"""The gallery page: samples, the worst mistakes, or the rows that another view has marked."""

from functools import partial

import numpy as np
from PySide6.QtCore import Qt

from perceptron_lab.arrays import Ints
from perceptron_lab.gui.core.document import Document
from perceptron_lab.gui.core.view import View
from perceptron_lab.gui.views.images.gallery_grid import GalleryGrid
from perceptron_lab.gui.views.images.probabilities import format_class_score
from perceptron_lab.gui.widgets.buttons import Button, StatefulDropdown
from perceptron_lab.gui.widgets.labels import create_paragraph
from perceptron_lab.gui.widgets.layouts import Stretch, build_hbox, build_vbox
from perceptron_lab.insight.geometry.heatmaps import predict_classes
from perceptron_lab.insight.images import compute_class_scores, get_images, list_samples, rank_mistakes
from perceptron_lab.translation import _, ngettext


class GalleryPage(View):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.grid = GalleryGrid(document.experiment)
        self.grid.selected.connect(lambda row: document.update_selection(row=row, point=None))
        self.mode_buttons = {
            mode: Button(title, partial(self._set_mode, mode), kind="quiet", height=24)
            for mode, title in (("samples", _("Samples")), ("mistakes", _("Worst mistakes")))
        }
        for button in self.mode_buttons.values():
            button.setCheckable(True)
        splits = {True: _("Test rows"), False: _("Training rows")}
        self.split_selector = StatefulDropdown(_("Which rows to show"), splits, kind="quiet", height=24)
        self.split_selector.selected.connect(lambda _is_test: self._set_mode(self._mode))
        self.summary = create_paragraph("muted", size=12)
        self.summary.setWordWrap(False)
        self.summary.setAlignment(Qt.AlignmentFlag.AlignCenter)
        header = build_hbox(*self.mode_buttons.values(), None, self.split_selector, spacing=2)
        self.setLayout(build_vbox(header, Stretch(self.grid), self.summary, spacing=4, margins=(0, 2, 0, 0)))
        self._mode: str = "samples"
        self._marked_rows = document.selection.marked_rows
        document.changed.connect(self._follow_marked_rows)
        document.opened.connect(self._reset_mode)

    def is_applicable(self) -> bool:
        return get_images(self.document.experiment) is not None

    def get_state_key(self) -> object:
        return self.document.experiment.data, self.document.score, self.document.selection

    def _reset_mode(self) -> None:
        self._mode = "samples"
        self.grid.verticalScrollBar().setValue(0)
        self.refresh_view()

    def _follow_marked_rows(self) -> None:
        """Bring the page to the front when the user marks other rows. Training changes them too."""
        before, self._marked_rows = self._marked_rows, self.document.selection.marked_rows
        is_new = self._marked_rows and self._marked_rows.isdisjoint(before)
        if is_new and self.is_applicable() and not (before and self.document.is_training):
            self.grid.verticalScrollBar().setValue(0)
            self.show_requested.emit()

    def _set_mode(self, mode: str) -> None:
        self._mode = mode
        self.document.update_selection(marked_rows=frozenset())
        self.grid.verticalScrollBar().setValue(0)
        self.refresh_view()

    def refresh_view(self) -> None:
        document, selection = self.document, self.document.selection
        if (data := get_images(document.experiment)) is None:
            self.grid.show_rows(document.experiment, None, np.empty(0, np.int64), None)
            return
        if selection.row is not None and selection.row != self.grid.selected_row:  # Follow it to its split.
            self.split_selector.show_value(bool(data.is_test[selection.row]))
        for mode, button in self.mode_buttons.items():
            button.setChecked(mode == self._mode and not selection.marked_rows)
        self.split_selector.setVisible(bool(data.is_test.any()) and not selection.marked_rows)
        rows, text = self._list_rows()
        self.grid.show_rows(document.experiment, document.score, rows, selection.row)
        self.summary.setText(text if selection.row is None else self._describe_row(selection.row))
        self.grid.setAccessibleDescription(self.summary.text())

    def _list_rows(self) -> tuple[Ints, str]:
        """Return the rows to show, and a line that describes them."""
        experiment, score, marked_rows = (
            self.document.experiment,
            self.document.score,
            self.document.selection.marked_rows,
        )
        if count := len(marked_rows):
            text = ngettext("{count:,} image in the selected cell", "{count:,} images in the selected cell", count)
            return np.array(sorted(marked_rows)), text.format(count=count)
        rows = list_samples(experiment.data, self.split_selector.value and bool(experiment.data.is_test.any()))
        self.grid.empty_text = _("No mistakes.") if score else _("The network’s outputs do not fit the data.")
        if self._mode == "samples":
            return rows, _("Click an image to send it through the network.")
        mistakes = rank_mistakes(experiment, score, rows) if score else rows[:0]
        text = _("Wrong: {errors:,} of {count:,}, the most confident first.")
        return mistakes, text.format(errors=len(mistakes), count=len(rows)) if len(mistakes) else ""

    def _describe_row(self, row: int) -> str:
        experiment = self.document.experiment
        classes, network = experiment.data.classes, experiment.network
        text = _("Image {number:,} is class {true}.").format(
            number=row + 1, true=classes[experiment.data.labels[row, 0]]
        )
        if not experiment.fits_data:
            return text
        y = network.compute_outputs(experiment.encode_rows([row]))
        predicted = int(predict_classes(experiment, y)[0])
        score = format_class_score(network, compute_class_scores(network, y)[0, predicted])
        return f"{text} " + _("The network says {predicted} ({score}).").format(
            predicted=classes[predicted], score=score
        )
