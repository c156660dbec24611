"""The Explain tab: reference scores, precision and recall, permutation importance and the wrong rows."""

from functools import partial

from PySide6.QtCore import QModelIndex
from PySide6.QtGui import QHideEvent, QResizeEvent
from PySide6.QtWidgets import QWidget

from perceptron_lab.gui.core.document import Document
from perceptron_lab.gui.core.view import View
from perceptron_lab.gui.tasks.worker import Job, Worker
from perceptron_lab.gui.widgets.buttons import Button
from perceptron_lab.gui.widgets.cell_table import Cell, CellTable
from perceptron_lab.gui.widgets.labels import Caption, create_heading
from perceptron_lab.gui.widgets.layouts import Stretch, build_hbox, build_vbox, create_grid, wrap_layout
from perceptron_lab.insight.diagnostics.explanation import Explanation, can_explain, explain
from perceptron_lab.insight.diagnostics.explanation_text import Bar, Section, build_sections, format_cell
from perceptron_lab.insight.geometry.heatmaps import get_values_key
from perceptron_lab.translation import N_, _

_TITLES = {"score": N_("Score"), "classes": N_("By class"), "inputs": N_("Inputs"), "mistakes": N_("Mistakes")}
_POLL_MS, _GRID_WIDTH, _GRID_HEIGHT = 100, 760, 360


class SectionPanel(QWidget):
    def __init__(self, title: str) -> None:
        super().__init__()
        self.heading, self.caption, self.table = create_heading(title), Caption(), CellTable(title)
        self.header = wrap_layout(build_hbox(6, self.heading, self.caption))
        self.setLayout(build_vbox(self.header, self.table, spacing=2))

    def show_section(self, section: Section, is_stale: bool) -> None:
        def get_cell(row: int, column: int) -> Cell:
            value = section.rows[row][column]
            fraction = value.fraction if isinstance(value, Bar) else 0
            return Cell(format_cell(value), "faint" if is_stale else "text", fraction)

        self.caption.show_text(section.caption)
        self.table.show_cells(section.headers, len(section.rows), get_cell)


class ExplanationPage(View):
    """Shows one section at a time, or all of them when the pane fills the window."""

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.explanation: Explanation | None = None
        self._job: Job[Explanation] | None = None
        self._job_key: object = None
        self._explained_key: object = None
        self._is_stale: bool | None = None  # None until the latest result is shown.
        self._data, self._section_id = document.experiment.data, "score"
        self.worker = Worker(self, _POLL_MS)
        self.worker.finished.connect(self._on_job_finished)
        self.panels = {name: SectionPanel(_(title)) for name, title in _TITLES.items()}
        self.panels["mistakes"].table.selectionModel().currentRowChanged.connect(self._select_mistake)
        self.buttons, self.status, grid = {}, Caption(), create_grid(18, 12)
        for index, (name, title) in enumerate(_TITLES.items()):
            self.buttons[name] = Button(_(title), partial(self._select_section, name), kind="quiet", height=22)
            self.buttons[name].setCheckable(True)
            grid.addWidget(self.panels[name], *divmod(index, 2))
        header = build_hbox(*self.buttons.values(), self.status, spacing=0)
        self.setLayout(build_vbox(header, Stretch(grid), spacing=0))

    def is_applicable(self) -> bool:
        return can_explain(self.document.experiment) and not self.document.experiment.data.is_truth_table

    def get_state_key(self) -> object:
        return get_values_key(self.document.experiment)

    def refresh_view(self) -> None:
        experiment, key = self.document.experiment, self.get_state_key()
        if experiment.data is not self._data:
            self._data, self.explanation, self._explained_key = experiment.data, None, None
            self.worker.cancel_tasks()
        if self.is_applicable() and key != self._explained_key and not self.worker.is_busy:
            self._job, self._job_key = Job(lambda job: explain(experiment, on_progress=job.report_progress)), key
            self.worker.submit_task(self._job.run, self._job.cancel_event)
        # During training each result is a few frames old, and dimming it would flicker.
        if (
            self._is_stale != (is_stale := key != self._explained_key and not self.document.is_changing)
            or not self.explanation
        ):
            self._is_stale = is_stale
            self._show_explanation()

    def _on_job_finished(self) -> None:
        if self._job and not self._job.cancel_event.is_set():
            self.explanation, self._explained_key = self._job.result, self._job_key
        self._is_stale = None
        if self.isVisible():
            self.refresh_view()

    def _show_explanation(self) -> None:
        sections = build_sections(self.explanation) if self.explanation else {}
        names = [name for name in _TITLES if name != "classes" or not self._data.is_regression]
        current = self._section_id if self._section_id in names else "score"
        shows_all = self.width() >= _GRID_WIDTH and self.height() >= _GRID_HEIGHT
        for name, panel in self.panels.items():
            self.buttons[name].setVisible(name in names and not shows_all)
            self.buttons[name].setChecked(name == current)
            panel.header.setVisible(shows_all)
            panel.setVisible(name in names and (shows_all or name == current))
            if not panel.isHidden():
                panel.show_section(sections.get(name, Section("", (), ())), bool(self._is_stale))
        if self.explanation is None and self._job and self._job.error:
            self.status.show_text(self._job.error, "bad")
        elif self._is_stale or not sections:
            self.status.show_text(_("Computing…"))
        else:
            self.status.show_text("" if shows_all else sections[current].caption)

    def _select_section(self, name: str) -> None:
        self._section_id = name
        self._show_explanation()

    def _select_mistake(self, index: QModelIndex) -> None:
        if self.explanation and 0 <= index.row() < len(self.explanation.mistakes):
            self.document.update_selection(row=self.explanation.mistakes[index.row()].index, point=None)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._show_explanation()

    def hideEvent(self, event: QHideEvent) -> None:
        self._state_key = None
        self.worker.cancel_tasks()
