from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QApplication, QProgressBar, QStackedLayout

from perceptron_lab.data.images.dataset import ImageDataset
from perceptron_lab.data.images.reading import IMAGE_SET_SUFFIXES, find_pixel_layout, is_image_source
from perceptron_lab.data.tables.reading import TABLE_SUFFIXES, WORKBOOK_SUFFIXES, read_table, read_text
from perceptron_lab.data.tables.summary import format_size
from perceptron_lab.data.tables.table import OnProgress, ReadOptions, Table
from perceptron_lab.errors import LabError
from perceptron_lab.experiment.given_network import extract_network, has_given_network
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.experiment.network_columns import find_named_columns
from perceptron_lab.gui.core import dialogs
from perceptron_lab.gui.core.commands import FILE, Command
from perceptron_lab.gui.core.document import Document
from perceptron_lab.gui.core.undo import FileState
from perceptron_lab.gui.core.view import View
from perceptron_lab.gui.table_import import jobs
from perceptron_lab.gui.table_import.forms import ReadOptionsForm, TargetForm
from perceptron_lab.gui.table_import.image_preview import ImagePreview
from perceptron_lab.gui.table_import.jobs import ImportResult, TableReader, TableSummary
from perceptron_lab.gui.table_import.preview import TablePreview
from perceptron_lab.gui.table_import.roles import TARGET, ColumnRoles
from perceptron_lab.gui.tasks.worker import Job, Worker
from perceptron_lab.gui.widgets.buttons import Button, Switch
from perceptron_lab.gui.widgets.card import Card
from perceptron_lab.gui.widgets.labels import Label, create_paragraph, set_label_lines
from perceptron_lab.gui.widgets.layouts import build_hbox, build_scroll_area, build_vbox, wrap_layout
from perceptron_lab.translation import _

_FORM_WIDTH, _STATUS_WIDTH, _GAP, _TICK_MS, _BAR_STEPS = 300, 420, 8, 30, 1000


class ImportPage(View):
    finished = Signal()  # The import was accepted or canceled.

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.confirm_replace: Callable[[], bool] = lambda: True
        self._reader: TableReader | None = None
        self._image_path: Path | None = None  # Set while the page imports images instead of a table.
        self._is_pixel_table = False
        self._is_workbook, self._read_options, self._roles = False, ReadOptions(), ColumnRoles()
        self._sheets: tuple[str, ...] = ()
        self._column_names: list[str] = []  # The columns that `_roles` indexes.
        self._summary: TableSummary | None = None
        self._job: Job[TableSummary | ImportResult] | None = None
        self._accepted_job: Job[TableSummary | ImportResult] | None = None
        self._worker = Worker(self, _TICK_MS)
        self._worker.polled.connect(self._show_progress)
        self._worker.finished.connect(self._on_job_finished)

        self.title, self.size_label = create_paragraph("text", bold=True), create_paragraph("muted")
        self.target_form, self.options_form, self.preview = TargetForm(), ReadOptionsForm(), TablePreview()
        self.target_form.changed.connect(self._on_roles_changed)
        self.options_form.changed.connect(self._on_option_changed)
        self.preview.role_selected.connect(self._set_role)
        self.cancel_button = Button(_("Cancel"), self._close_page, height=32)
        self.accept_button = Button(_("Use this table"), self._accept_import, kind="primary", height=32)
        self.image_preview = ImagePreview()
        self.table_button = Button(_("Read as a table instead"), lambda: self._open_table(Path(self._image_path or "")))
        heading = build_vbox(self.title, self.size_label, spacing=2)
        self.keep_network = Switch(_("Keep the open network"))
        self.keep_network.clicked.connect(self._on_keep_network_clicked)
        sections = heading, self.keep_network, self.target_form, self.options_form, self.table_button, None
        scroll_area = build_scroll_area(build_vbox(*sections, spacing=18, margins=(14, 12, 12, 8)))
        buttons = build_hbox(self.cancel_button, self.accept_button, margins=(14, 0, 12, 10))
        form = Card(build_vbox(scroll_area, buttons, margins=(0, 2, 2, 2)))
        form.setFixedWidth(_FORM_WIDTH)

        self.status, self.progress_bar = Label(word_wrap=True), QProgressBar(maximum=_BAR_STEPS, textVisible=False)
        self.status.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.progress_bar.setAccessibleName(_("Reading the table…"))
        self.browse_button = Button(_("Choose another file…"), self.choose_file)
        for widget in (self.status, self.progress_bar):
            widget.setFixedWidth(_STATUS_WIDTH)
        self.directory_button = Button(_("Choose a directory…"), self.choose_directory)
        browse_row = build_hbox(None, self.browse_button, self.directory_button, None)
        middle = build_vbox(None, self.status, self.progress_bar, browse_row, None, spacing=14)
        self._stack = QStackedLayout()
        preview_card = Card(build_vbox(self._stack, margins=(8, 6, 6, 6)))
        self._stack.addWidget(wrap_layout(build_hbox(None, middle, None)))
        self._stack.addWidget(self.preview)
        self._stack.addWidget(self.image_preview)
        self.setLayout(build_hbox(form, preview_card, spacing=_GAP, margins=(_GAP, 4, _GAP, _GAP)))

    def create_commands(self) -> list[Command]:
        return [
            Command("import", FILE, _("Import a table…"), self.choose_file, ("Ctrl+Shift+O",)),
            Command("import_images", FILE, _("Import an image directory…"), self.choose_directory),
            Command("paste_table", FILE, _("Paste a table"), self.paste_table, ("Ctrl+V", "Ctrl+Shift+V")),
        ]

    def get_state_key(self) -> object:
        return None

    # Opening and closing

    def choose_file(self) -> None:
        file_filter = dialogs.format_file_filter(_("Tables and image sets"), (*TABLE_SUFFIXES, *IMAGE_SET_SUFFIXES))
        if path := dialogs.ask_open_path(self, _("Import a table"), file_filter):
            self.open_file(path)

    def choose_directory(self) -> None:
        if path := dialogs.ask_directory(self, _("Import images")):
            self.open_file(path)

    def paste_table(self) -> None:
        content = QApplication.clipboard().mimeData()
        files = [url.toLocalFile() for url in content.urls() if url.isLocalFile()] if content else []
        if files:
            self.open_file(files[0])
        elif content and len(content.text().strip().splitlines()) > 1:
            self.open_text(content.text())
        else:
            self.document.rejected.emit(_("There is no table to paste. Copy some cells first."))

    def open_file(self, path: Path | str) -> None:
        path = Path(path)
        if path.is_dir() or is_image_source(path):
            self._start_import(None, path.absolute().name, image_path=path)
        else:
            self._open_table(path)

    def _open_table(self, path: Path) -> None:
        def read_file(options: ReadOptions, on_progress: OnProgress) -> Table:
            return read_table(path, **options._asdict(), on_progress=on_progress)

        self._start_import(read_file, path.name, path.suffix.lower() in WORKBOOK_SUFFIXES)

    def open_text(self, text: str) -> None:
        self._start_import(partial(read_text, text), _("Pasted table"))

    def _start_import(
        self, reader: TableReader | None, title: str, is_workbook: bool = False, image_path: Path | None = None
    ) -> None:
        self.document.pause_training()
        self._reader, self._is_workbook, self._read_options, self._sheets = reader, is_workbook, ReadOptions(), ()
        self._column_names, self._image_path = [], image_path
        self._is_pixel_table = bool(image_path and find_pixel_layout(image_path))
        self.keep_network.setChecked(has_given_network(self.document.experiment))
        self.keep_network.setVisible(self.keep_network.isChecked())
        self.title.setText(title)
        self.show_requested.emit()
        self._reload_table()
        self.cancel_button.setFocus()

    def _accept_import(self) -> None:
        """Import the table, or ask for a target, report the error, or defer until the job finishes."""
        if self._job is None:
            self.target_form.target.showMenu()
        elif self._job.error:
            self.document.rejected.emit(self._job.error)
        elif self.is_busy:
            self._accepted_job = self._job
        elif (result := self._result) and self.confirm_replace():
            title = _("Import images") if self._image_path else _("Import a table")
            self.document.open_experiment(result.experiment, title, FileState(None))
            self._close_page()

    def _close_page(self) -> None:
        self._reader = self._summary = self._accepted_job = self._image_path = None
        self.preview.clear_table()
        self._start_job(None)
        self.finished.emit()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self._close_page()
        else:
            super().keyPressEvent(event)

    # Form changes

    def _on_option_changed(self, field: str, value: Any) -> None:
        options = ReadOptions() if field == "sheet" else self._read_options
        self._read_options = options._replace(**{field: value})
        self._reload_table()

    def _on_keep_network_clicked(self) -> None:
        if self._summary:
            self._apply_roles(self._roles._replace(inputs=self._get_default_inputs(self._summary)))
        else:
            self._reload_table()

    @property
    def _given(self) -> Experiment | None:
        """The experiment whose network the import keeps."""
        return self.document.experiment if self.keep_network.isChecked() else None

    def _get_default_inputs(self, summary: TableSummary) -> frozenset[int]:
        with suppress(LabError):  # The import job reports it.
            if self._given and (named := find_named_columns(summary.table, extract_network(self._given))):
                return frozenset(named)
        return frozenset(summary.default_inputs)

    def _on_roles_changed(self, field: str, value: Any) -> None:
        if field == "target":
            self._set_role(value, TARGET)
        else:
            self._apply_roles(self._roles._replace(**{field: value}))

    def _set_role(self, index: int, role: str) -> None:
        roles = self._roles.with_role(index, role)
        if self._summary and roles.target == index != self._roles.target:
            is_categorical = self._summary.is_categorical[index] or index in roles.categories
            roles = roles._replace(is_regression=not is_categorical)
        self._apply_roles(roles)

    # Background jobs

    def _reload_table(self) -> None:
        self._summary = None
        if self._image_path:
            self._start_job(Job(partial(jobs.prepare_images, self._image_path, self._given)))
        elif self._reader:
            self._start_job(Job(partial(jobs.summarize_table, self._reader, self._read_options)))

    def _apply_roles(self, roles: ColumnRoles) -> None:
        self._roles, summary, selection = roles, self._summary, roles.selection
        self._start_job(
            Job(partial(jobs.prepare_import, summary.table, selection, self._given)) if summary and selection else None
        )

    def _start_job(self, job: Job[TableSummary | ImportResult] | None) -> None:
        if self._job:
            self._job.cancel_event.set()
        self._job = job
        if job:
            self._worker.submit_task(job.run, job.cancel_event)
        self.refresh_view()

    def _on_job_finished(self) -> None:
        job = self._job
        if job and isinstance(summary := job.result, TableSummary):
            names = [entry.name for entry in summary.table.columns]
            roles = self._roles if names == self._column_names else ColumnRoles(self._get_default_inputs(summary))
            self._summary, self._column_names, self._sheets = summary, names, summary.table.sheets
            self._apply_roles(roles)
            if roles.target is None:
                self.target_form.target.setFocus()
        else:
            self.refresh_view()
            if job and job is self._accepted_job:
                self._accept_import()

    @property
    def is_busy(self) -> bool:
        return self._worker.is_busy

    @property
    def _result(self) -> ImportResult | None:
        return self._job.result if self._job and isinstance(self._job.result, ImportResult) else None

    # Display

    def _show_progress(self) -> None:
        self.progress_bar.setValue(round(_BAR_STEPS * self._job.progress) if self._job else 0)

    def refresh_view(self) -> None:
        summary, error = self._summary, self._job.error if self._job else ""
        result, has_images = self._result, self._image_path is not None
        images = result.experiment.data if result and isinstance(result.experiment.data, ImageDataset) else None
        self.image_preview.show_data(images)
        self._stack.setCurrentIndex(2 if images else 1 if summary else 0)
        self.options_form.setVisible(not has_images)
        self.table_button.setVisible(has_images and self._is_pixel_table)
        self.accept_button.set_label(_("Use these images") if has_images else _("Use this table"))
        self.target_form.setVisible(summary is not None)
        self.accept_button.setVisible(bool(summary or images))
        lines = []
        if result and images:
            lines = result.notes
        elif summary:
            table = summary.table
            self.preview.show_summary(summary, self._roles)
            lines = [format_size(table)]
            if (row_count := self.preview.row_count) < len(table):
                lines.append(_("The preview shows {count:,} rows.").format(count=row_count))
            self.target_form.show_roles(summary, self._roles, self._result, error.removeprefix(table.name + ": "))
            detected = table.options._replace(decimal=self._read_options.decimal or table.options.decimal)
            self.options_form.show_options(detected, self._sheets, table.notes, self._is_workbook)
        else:
            self.options_form.show_options(self._read_options, self._sheets, (), self._is_workbook)
            self.status.setText(error or (_("Reading the images…") if has_images else _("Reading the table…")))
            self.progress_bar.setVisible(not error)
            self.browse_button.setVisible(bool(error))
            self.directory_button.setVisible(bool(error) and has_images)
            self._show_progress()
        set_label_lines(self.size_label, lines)
