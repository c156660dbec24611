from functools import partial

from PySide6.QtCore import QTimer, Signal

from perceptron_lab import numerals
from perceptron_lab.errors import LabError
from perceptron_lab.gui.base import theme
from perceptron_lab.gui.base.painting import RIGHT
from perceptron_lab.gui.core.document import Document
from perceptron_lab.gui.widgets.number_field import DocumentField
from perceptron_lab.gui.widgets.popover import show_popover
from perceptron_lab.insight.calculation import user_answers
from perceptron_lab.insight.trace import Address, Trace
from perceptron_lab.translation import _


class AnswerField(DocumentField):
    """Stores each answer as a document edit, so that it is saved and can be undone."""

    answered = Signal(bool)  # True for Enter on unmodified text, which requests the next step.

    def __init__(self, document: Document) -> None:
        super().__init__()
        self.answers: dict[Address, str] = {}
        self._document = document
        self._state_key: object = None
        self._trace: Trace | None = None
        self._address: Address | None = None
        self.setPlaceholderText(_("Your value"))
        self.setAccessibleName(_("Your value"))
        self.setFixedSize(92, 24)
        self.setAlignment(RIGHT)
        self.setFont(theme.get_number_font(12))
        self.returnPressed.connect(self._on_return_pressed)
        self.editingFinished.connect(self._on_editing_finished)

    def show_answer(self, trace: Trace, step_index: int) -> None:
        address, self.answers = trace.get_address(step_index), user_answers.get_answers(trace)
        text = self.answers.get(address, "")
        state_key = trace.experiment.data, trace.experiment.progress.step, address, text
        if state_key != self._state_key:
            if changes := self._take_pending_changes():  # A view must not edit the document while it refreshes.
                QTimer.singleShot(0, self, partial(self._apply_changes, self._trace, changes))
            self._state_key, self._address = state_key, address
            self.setText(text)
            self.setCursorPosition(0)
            if self.hasFocus():
                self.selectAll()
        self._trace = trace

    def clear_answers(self) -> None:
        self.clear()
        self.setModified(False)
        self._apply_changes(self._trace, dict.fromkeys(self.answers, ""))
        self.answered.emit(False)

    def _on_return_pressed(self) -> None:
        is_modified = self.isModified()
        if self._commit_text():
            self.selectAll()
            self.answered.emit(not is_modified)

    def _on_editing_finished(self) -> None:
        if self.isModified() and self._commit_text():
            self.answered.emit(False)

    def _commit_text(self) -> bool:
        """Store the typed answer. Return False if it is not a number."""
        self._apply_changes(self._trace, self._take_pending_changes())
        return not self.isModified()

    def _take_pending_changes(self) -> dict[Address, str]:
        if self._address is None or not self.isModified():
            return {}
        if text := self.text().strip():
            try:
                numerals.parse_number(text)
            except LabError as error:
                show_popover(self, str(error))
                return {}
        self.setModified(False)
        return {self._address: text}

    def _apply_changes(self, trace: Trace | None, changes: dict[Address, str]) -> None:
        if trace is not None and changes:
            edit = partial(user_answers.update_answers, trace=trace, changes=changes)
            self._document.apply_edit(edit, _("Your value"), allow_retrain=False)
