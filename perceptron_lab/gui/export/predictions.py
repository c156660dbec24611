"""The page that shows predictions beside their inputs, and saves them."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QWidget

from perceptron_lab.data.images.dataset import ImageDataset
from perceptron_lab.data.images.pictures import PICTURE_SUFFIXES
from perceptron_lab.data.images.reading import IMAGE_SET_SUFFIXES
from perceptron_lab.data.tables.reading import TABLE_SUFFIXES, read_new_rows
from perceptron_lab.data.tables.summary import format_size
from perceptron_lab.data.tables.table import Column, Table
from perceptron_lab.data.tables.writing import serialize_csv
from perceptron_lab.errors import LabError
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.experiment.predicting import (
    Predictions,
    compute_image_predictions,
    compute_predictions,
    takes_images,
)
from perceptron_lab.gui.core import dialogs
from perceptron_lab.gui.core.exporter import write_export
from perceptron_lab.gui.tasks.worker import Job, Worker
from perceptron_lab.gui.widgets.buttons import Button, Switch
from perceptron_lab.gui.widgets.card import Card
from perceptron_lab.gui.widgets.cell_table import Cell, CellTable
from perceptron_lab.gui.widgets.labels import create_paragraph, set_label_lines
from perceptron_lab.gui.widgets.layouts import build_hbox, build_scroll_area, build_vbox
from perceptron_lab.numerals import format_significant
from perceptron_lab.translation import _

_PREVIEW_ROW_COUNT, _MAX_NOTE_COUNT = 1000, 20
_FORM_WIDTH, _GAP, _POLL_MS = 300, 8, 20


class Preview(NamedTuple):
    table: Table | None  # None for images.
    headers: Sequence[str]  # Of the predictions.
    rows: list[tuple[int, Sequence[str | float | None]]]  # (row index, predictions): the first rows, and far ones.
    far_rows: dict[int, set[int]]  # By column index.
    notes: Sequence[str]

    @property
    def columns(self) -> Sequence[Column]:
        return () if self.table is None else self.table.columns


def _predict_source(
    experiment: Experiment, path: Path, table: Table | None, job: Job[Any], with_inputs: bool = False
) -> Predictions:
    if table is None:
        return compute_image_predictions(experiment, path, job.report_progress)
    return compute_predictions(experiment, table, with_inputs=with_inputs)


def _compute_preview(experiment: Experiment, path: Path, job: Job[Any]) -> Preview:
    is_images = takes_images(experiment, path)
    table = None if is_images else read_new_rows(path, experiment.data, on_progress=job.report_progress)
    predictions = _predict_source(experiment, path, table, job)
    far_rows = {far.column: set(far.rows[:_PREVIEW_ROW_COUNT].tolist()) for far in predictions.far_values}
    shown = {*range(_PREVIEW_ROW_COUNT), *sorted(set[int]().union(*far_rows.values()))[:_PREVIEW_ROW_COUNT]}
    headers = [str(header) for header in next(predictions.rows)]
    filled = islice((row for row in predictions.rows if row[0] is not None), max(shown) + 1)
    rows = [(index, row) for index, row in enumerate(filled) if index in shown]
    return Preview(table, headers, rows, far_rows, predictions.notes)


class PredictionPage(QWidget):
    show_requested = Signal()
    finished = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._source: tuple[Experiment, Path] | None = None
        self._job: Job[Any] | None = None
        self._preview: Preview | None = None
        self.worker = Worker(self, _POLL_MS)
        self.worker.finished.connect(self._on_job_finished)
        self.title, self.size_label = create_paragraph(bold=True), create_paragraph("muted")
        self.status, self.notes = create_paragraph(), create_paragraph("muted")
        self.table = CellTable(_("Predictions"))
        self.table.horizontalHeader().setStretchLastSection(False)
        self.with_inputs = Switch(_("Save the table's columns too"))
        self.close_button = Button(_("Close"), self._close_page, height=32)
        self.save_button = Button(_("Save as CSV…"), self._save_predictions, kind="primary", height=32)
        heading = build_vbox(self.title, self.size_label, spacing=2)
        scroll_area = build_scroll_area(build_vbox(heading, self.notes, None, spacing=14, margins=(14, 12, 12, 8)))
        buttons = build_hbox(self.close_button, self.save_button)
        footer = build_vbox(self.status, self.with_inputs, buttons, margins=(14, 0, 12, 10))
        form = Card(build_vbox(scroll_area, footer, margins=(0, 2, 2, 2)))
        form.setFixedWidth(_FORM_WIDTH)
        table_card = Card(build_vbox(self.table, margins=(8, 6, 6, 6)))
        self.setLayout(build_hbox(form, table_card, spacing=_GAP, margins=(_GAP, 4, _GAP, _GAP)))

    def choose_table(self, experiment: Experiment) -> None:
        file_filter = dialogs.format_file_filter(_("Tables"), TABLE_SUFFIXES)
        if isinstance(experiment.data, ImageDataset):
            file_filter = dialogs.format_file_filter(_("Images"), (*PICTURE_SUFFIXES, *IMAGE_SET_SUFFIXES, ".csv"))
        if path := dialogs.ask_open_path(self.window(), _("Predict a table…").rstrip("…"), file_filter):
            self._source = experiment, path
            self.title.setText(_("Predictions for {name}").format(name=path.name))
            self._show_preview(None)
            self.show_requested.emit()
            self.close_button.setFocus()
            self._start_job(Job(partial(_compute_preview, experiment, path)), _("Reading the table…"))

    def _start_job(self, job: Job[Any], status: str) -> None:
        self._job = job
        self._show_status(status, "muted")
        self.save_button.setEnabled(False)
        self.worker.submit_task(job.run, job.cancel_event)

    def _on_job_finished(self) -> None:
        if job := self._job:
            if isinstance(job.result, Preview):
                self._show_preview(job.result)
            message = job.result if isinstance(job.result, str) else job.error
            self._show_status(message, "bad" if job.error else "good")
            self.save_button.setEnabled(self._preview is not None)

    def _show_status(self, text: str, color_role: str) -> None:
        self.status.set_color_role(color_role)
        set_label_lines(self.status, [text])

    def _show_preview(self, preview: Preview | None) -> None:
        self._preview = preview
        table = preview.table if preview else None
        self.with_inputs.setVisible(table is not None)
        lines = [] if table is None else [format_size(table)]
        if preview and len(preview.rows) >= _PREVIEW_ROW_COUNT:
            lines.append(_("The preview shows {count:,} rows.").format(count=len(preview.rows)))
        set_label_lines(self.size_label, lines)
        set_label_lines(self.notes, ["\n\n".join(preview.notes[:_MAX_NOTE_COUNT])] if preview else [])
        if preview is None:
            self.table.show_cells((), 0, lambda _row, _column: Cell(""))
            return
        first, *details = preview.headers
        headers = [_("Row"), first, *(column.name for column in preview.columns), *details]
        self.table.show_cells(headers, len(preview.rows), partial(_get_cell, preview))

    def _save_predictions(self) -> None:
        assert self._source and self._preview
        (experiment, input_path), table, with_inputs = self._source, self._preview.table, self.with_inputs.isChecked()
        default_name = f"{input_path.stem}-predictions.csv"
        if not (path := dialogs.ask_save_path(self, _("Export"), f"{_('Tables')} (*.csv)", default_name)):
            return

        def write_predictions(job: Job[Any]) -> str:
            with suppress(OSError):
                if path.samefile(input_path):
                    raise LabError(_("That would replace the table itself. Save the predictions under another name."))
            rows = _predict_source(experiment, input_path, table, job, with_inputs).rows
            return write_export(job, path, serialize_csv(rows))

        self._start_job(Job(write_predictions), _("Saving…"))

    def _close_page(self) -> None:
        if self._preview is None:  # A save that is under way completes.
            self.worker.cancel_tasks()
        self._job = self._source = None
        self._show_preview(None)
        self.finished.emit()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self._close_page()
        else:
            super().keyPressEvent(event)


def _get_cell(preview: Preview, row: int, column: int) -> Cell:
    """Return a cell of the row number, the prediction, the table's columns, and then the separate outputs."""
    (index, (prediction, *details)), columns, table_column = preview.rows[row], preview.columns, column - 2
    if column == 0:
        is_far = any(index in rows for rows in preview.far_rows.values())
        return Cell(
            str(index + 1 if preview.table is None else preview.table.row_numbers[index]), "bad" if is_far else "muted"
        )
    if column == 1:
        return Cell(format_significant(prediction, 6) if isinstance(prediction, float) else str(prediction), "accent")
    if table_column >= len(columns):
        if not isinstance(value := details[table_column - len(columns)], float):
            return Cell(str(value))  # A picture's file name.
        is_probability = preview.headers[1].startswith("p(")
        return Cell(
            f"{value:.3f}" if is_probability else format_significant(value, 6), bar_fraction=value * is_probability
        )
    text = columns[table_column].get_text(index)
    if index in preview.far_rows.get(table_column, ()):
        return Cell(text, "bad", 1)
    return Cell(text) if text else Cell(_("missing"), "faint")
