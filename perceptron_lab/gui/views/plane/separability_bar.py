"""The status bar under the plot that reports whether the data is linearly separable."""

import threading
from concurrent.futures import CancelledError
from functools import partial

from PySide6.QtCore import QRectF, QSize, QTimer, Signal
from PySide6.QtGui import QHideEvent, QPainter, QPaintEvent, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QWidget

from perceptron_lab.data.dataset import Dataset
from perceptron_lab.errors import LabError
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.gui.base import theme
from perceptron_lab.gui.base.painting import LEFT, RIGHT, draw_text, make_pen, measure_text
from perceptron_lab.gui.core.document import Document
from perceptron_lab.gui.core.view import View
from perceptron_lab.gui.tasks.worker import Worker
from perceptron_lab.gui.views.plane.legend import INDENT, LEGEND_HEIGHT
from perceptron_lab.gui.views.plane.scene import PlotScene
from perceptron_lab.gui.widgets.buttons import Button
from perceptron_lab.gui.widgets.labels import Label
from perceptron_lab.gui.widgets.layouts import build_hbox, build_vbox, wrap_layout
from perceptron_lab.insight.geometry.decision_lines import find_line_units
from perceptron_lab.insight.geometry.line_edits import has_line, set_line
from perceptron_lab.insight.geometry.separability import (
    SeparabilityResult,
    check_separability,
    format_inequalities,
    has_two_classes,
)
from perceptron_lab.translation import N_, _

_DEBOUNCE_MS, _POLL_MS, _LINE_HEIGHT = 250, 20, 17
_MAX_AUTO_COLUMNS, _MAX_AUTO_ROWS = 40, 200_000
# (is separable, has over two inputs) -> long, short and multi-output messages.
_MESSAGES = {
    (True, False): (
        N_("One line can separate this data."),
        N_("One line is enough."),
        N_("One line is enough for {output}."),
    ),
    (False, False): (
        N_("No single line separates this data."),
        N_("No line separates it."),
        N_("No single line is enough for {output}."),
    ),
    (True, True): (
        N_("One flat cut can separate this data."),
        N_("One flat cut is enough."),
        N_("One flat cut is enough for {output}."),
    ),
    (False, True): (
        N_("No flat cut separates this data."),
        N_("No flat cut separates it."),
        N_("No flat cut is enough for {output}."),
    ),
}


class InequalityTable(QWidget):
    """Two columns of inequalities; the last row of each is its sum."""

    def __init__(self) -> None:
        super().__init__()
        self.columns: list[list[tuple[str, str]]] = []
        self.setFixedHeight(3 * _LINE_HEIGHT + 4)

    def set_columns(self, columns: list[list[tuple[str, str]]]) -> None:
        self.columns = columns
        self.setAccessibleName("; ".join(": ".join(line) for column in columns for line in column))
        self.setVisible(bool(columns))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        painter, colors, width = QPainter(self), theme.get_theme(), (self.width() - 22) / 2
        for i, column in enumerate(self.columns):
            for k, (caption, inequality) in enumerate(column):
                is_sum = k == len(column) - 1
                box = QRectF(i * (width + 18), k * _LINE_HEIGHT + 3 * is_sum, width, _LINE_HEIGHT)
                color = colors.orange_text if i else colors.blue_text
                required_width = measure_text(inequality, theme.get_font(12, is_sum))
                font = theme.get_font(12 if required_width < width else 10, is_sum)
                draw_text(painter, box, inequality, color, font, RIGHT)
                if required_width + measure_text(caption, theme.get_font(11)) + 4 < width:
                    draw_text(painter, box, caption, colors.muted, theme.get_font(11), LEFT)
                if is_sum:
                    painter.setPen(make_pen(colors.faint))
                    painter.drawLine(box.translated(0, -2).topLeft(), box.translated(0, -2).topRight())


class SeparabilityBar(View):
    explained = Signal(object)  # The result whose convex hulls the plot paints, or None.

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.result: SeparabilityResult | None = None
        self._request_key: object = None
        self._was_solved = False
        self._is_explaining, self._error = False, ""
        self._worker, self._cancel_event = Worker(self, _POLL_MS), threading.Event()
        self._worker.finished.connect(self._on_search_finished)
        self._is_searching, self._indent = False, INDENT
        self._worker_result: SeparabilityResult | LabError | None = None
        self._debounce_timer = QTimer(self, singleShot=True, interval=_DEBOUNCE_MS)
        self._debounce_timer.timeout.connect(self._start_search)

        self.label, self.reason = Label(color_role="muted"), Label(color_role="muted", word_wrap=True)
        self.button, self.inequalities = Button("", self._on_button_clicked, kind="link", height=22), InequalityTable()
        for label in (self.label, self.reason):
            label.setFont(theme.get_font(12))
            label.setMinimumWidth(1)
        self.label.setFixedHeight(22)
        self.explanation = wrap_layout(build_vbox(self.inequalities, self.reason, spacing=2))
        self.explanation.hide()
        self._status_row = build_hbox(self.label, self.button, None, spacing=0)
        self.explanation.setContentsMargins(INDENT, 0, 0, 0)
        self.setLayout(build_vbox(self._status_row, self.explanation, spacing=0))

    @property
    def min_width(self) -> float:
        if _needs_manual_start(self.document.experiment.data):
            return _measure_width(*_get_prompt())
        return max(
            _measure_width(self._get_messages(True)[-1], _("Place it")),
            _measure_width(self._get_messages(False)[-1], _("Show why")),
        )

    def set_legend_width(self, legend_width: int | None) -> None:
        """Indent the status row by `legend_width`, or move it below the legend if that is None."""
        self._indent = legend_width or INDENT
        self._status_row.setContentsMargins(self._indent, 0 if legend_width else LEGEND_HEIGHT, 0, 0)
        self._update_status()

    def minimumSizeHint(self) -> QSize:
        return QSize(100, super().minimumSizeHint().height())

    @property
    def _output(self) -> int:
        return min(PlotScene.from_document(self.document).output, self.document.experiment.data.targets.shape[1] - 1)

    @property
    def _unit_id(self) -> int | None:
        """The neuron that receives the separating line."""
        unit_id, ids = self.document.active_unit, find_line_units(self.document.experiment)
        return unit_id if unit_id in ids else None

    @property
    def _is_placed(self) -> bool:
        result, experiment = self.result, self.document.experiment
        if not (result and result.line and result.data is experiment.data) or self._unit_id is None:
            return False
        return has_line(experiment, self._unit_id, *result.line)

    @property
    def _is_solved(self) -> bool:
        return self.document.score is not None and self.document.score.is_solved

    def get_state_key(self) -> object:
        options, data = self.document.options, self.document.experiment.data
        wording = options.shows_thresholds, options.notation, self._is_placed
        return data, self._output, self._unit_id, wording, options.tool, self._is_solved

    def refresh_view(self) -> None:
        data = self.document.experiment.data
        if self._request_key != (data, self._output):
            self._request_key, self.result = (data, self._output), None
            self._is_explaining, self._error = False, ""
            self._cancel_search()
            if has_two_classes(data) and not _needs_manual_start(data):
                self._debounce_timer.start()
        was_solved, self._was_solved = self._was_solved, self._is_solved
        if self._was_solved and not was_solved:  # The overlap proof would cover the solved plot.
            self._is_explaining = False
        self._update_status()
        self._show_explanation(self.result if self._is_explaining else None)

    def _update_status(self) -> None:
        texts, action = self._get_status()
        available_width = self.width() - self._indent
        self.label.setText(next((text for text in texts if _measure_width(text, action) <= available_width), texts[-1]))
        self.button.set_label(action)
        self.button.setVisible(bool(action))

    def _get_messages(self, is_separable: bool) -> list[str]:
        data = self.document.experiment.data
        full, brief, named = _MESSAGES[is_separable, data.inputs.shape[1] > 2]
        if len(data.target_names) > 1:
            return [_(named).format(output=data.target_names[self._output])]
        return [_(full), _(brief)]

    def _get_status(self) -> tuple[list[str], str]:
        """Return the candidate messages, longest first, and the button's text."""
        data, result = self.document.experiment.data, self.result
        if not has_two_classes(data) or self._debounce_timer.isActive() or self._error:
            return [self._error], ""
        if result is None and not _needs_manual_start(data):
            return [""], ""
        if result is None:
            text, action = (_("Looking for a flat cut…"), _("Stop")) if self._is_searching else _get_prompt()
            return [text], action
        if result.line is None:
            return self._get_messages(False), _("Hide why") if self._is_explaining else _("Show why")
        texts = self._get_messages(True) if result.line[0].any() else [_("Every row has the same class.")]
        return texts, "" if self._unit_id is None or self._is_placed else _("Place it")

    def _show_explanation(self, result: SeparabilityResult | None) -> None:
        # Showing the explanation would resize the plot while drawing.
        self.explanation.setVisible(result is not None and self.document.options.tool is None)
        # A slice of a truth table lacks some of the rows that make the hulls.
        is_partial = self.document.experiment.data.is_truth_table and self.document.input_slice.fixed_columns
        self.explained.emit(None if is_partial else result)
        if result is None:
            return
        if result.has_inequalities:
            columns = format_inequalities(result, self.document.notation, self.document.options.shows_thresholds)
            self.inequalities.set_columns(columns)
            self.reason.setText(_("The two totals contradict each other, whatever the weights."))
        else:
            self.inequalities.set_columns([])
            text = _(
                "A line would have to keep the orange shape apart from the blue one. "
                "But they overlap: the cross is inside both."
            )
            self.reason.setText(text)

    def _on_button_clicked(self) -> None:
        if self.result is None:
            (self._cancel_search if self._is_searching else self._start_search)()
        elif self.result.line is None:
            self._is_explaining = not self._is_explaining
        elif self._unit_id is not None:
            weights, bias = self.result.line
            edit = partial(set_line, unit_id=self._unit_id, weights=weights, bias=bias)
            self.document.apply_edit(edit, _("Place line"))
        self.refresh_view()

    # Background search

    def _start_search(self) -> None:
        self._is_searching = True
        if not self._worker.is_busy:  # Otherwise it restarts when the canceled search exits.
            self._cancel_event, self._worker_result = threading.Event(), None
            search = partial(self._run_search, self.document.experiment, self._output)
            self._worker.submit_task(search, self._cancel_event)

    def _run_search(self, experiment: Experiment, output: int) -> None:
        try:
            self._worker_result = check_separability(experiment, output, self._raise_if_canceled)
        except LabError as error:
            self._worker_result = error
        except CancelledError:
            pass

    def _raise_if_canceled(self) -> None:
        if self._cancel_event.is_set():
            raise CancelledError

    def _on_search_finished(self) -> None:
        if not self._is_searching:
            return
        if self._cancel_event.is_set():
            self._start_search()
            return
        self._is_searching = False
        if isinstance(self._worker_result, LabError):
            self._error = str(self._worker_result)
        else:
            self.result = self._worker_result
        self.refresh_view()

    def _cancel_search(self) -> None:
        self._cancel_event.set()
        self._is_searching = False
        self._debounce_timer.stop()

    def hideEvent(self, event: QHideEvent) -> None:
        if self.result is None:
            self._cancel_search()
            self._request_key = None

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._update_status()

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh_view()


def _needs_manual_start(data: Dataset) -> bool:
    """Return whether `data` is so large that an automatic search would slow the GUI."""
    return data.inputs.shape[1] > _MAX_AUTO_COLUMNS or len(data) > _MAX_AUTO_ROWS


def _get_prompt() -> tuple[str, str]:
    return _("Can one flat cut separate this data?"), _("Find out")


def _measure_width(text: str, action: str) -> float:
    return measure_text(text, theme.get_font(12)) + measure_text(action, theme.get_font()) + 16
