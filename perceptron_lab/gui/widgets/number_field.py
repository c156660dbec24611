from collections.abc import Iterator

from PySide6.QtCore import QEvent, Qt, QTimer, Signal
from PySide6.QtGui import QFocusEvent, QKeyEvent, QKeySequence
from PySide6.QtWidgets import QLineEdit

from perceptron_lab import numerals
from perceptron_lab.errors import LabError
from perceptron_lab.gui.base import theme
from perceptron_lab.gui.base.painting import RIGHT, measure_text
from perceptron_lab.gui.widgets.popover import show_popover
from perceptron_lab.translation import _

_PADDING = 16


def _iter_formats(value: float) -> Iterator[str]:
    yield numerals.format_exact(value)
    yield numerals.format_fixed(value, 3) if 0.01 <= abs(value) < 10 else numerals.format_significant(value)
    if abs(value) < 0.01:  # Prefer fixed-point to scientific notation.
        yield from (numerals.format_significant(value, digits) for digits in (2, 1))
    yield from (numerals.format_scientific(value, digits) for digits in (3, 2, 1))


class DocumentField(QLineEdit):
    """A field whose entries are edits of the document."""

    def event(self, event: QEvent) -> bool:
        # Without uncommitted text, Undo and Redo apply to the document.
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.ShortcutOverride:
            keys = QKeySequence.StandardKey
            if not self.isModified() and (event.matches(keys.Undo) or event.matches(keys.Redo)):
                return False
        return super().event(event)


class NumberField(DocumentField):
    """Shows a changing number, and emits `entered` with the value that the user types.

    A long number is rounded to fit, and is shown exactly while the field has the focus.
    If `none_text` is set, it represents None, and an empty field emits None.
    """

    entered = Signal(object)

    def __init__(
        self, name: str = "", *, width: int = 64, is_integer: bool = False, none_text: str = "", unit: str = ""
    ) -> None:
        super().__init__()
        self.value: float | None = None
        self._is_integer, self._none_text, self._unit = is_integer, none_text, unit
        self.setAccessibleName(name)
        self.setFixedSize(width, 26)
        self.setAlignment(RIGHT)
        self.setFont(theme.get_number_font())
        self.setInputMethodHints(Qt.InputMethodHint.ImhFormattedNumbersOnly)
        self.editingFinished.connect(self._commit_text)

    def show_value(self, value: float | None) -> None:
        self.value = value
        if not (self.hasFocus() and self.isModified()):  # Never overwrite uncommitted text.
            self._update_text()

    def _update_text(self) -> None:
        text = self._none_text if self.value is None else self._format_value(self.value)
        if text != self.text() or self.isModified():
            was_selected = self.hasFocus() and self.selectedText() == self.text()
            self.setText(text)
            self.setCursorPosition(0)
            if was_selected:
                self._select_from_start()

    def _format_value(self, value: float) -> str:
        if self.hasFocus():
            return numerals.format_exact(value)
        for text in _iter_formats(value):
            if measure_text(text + self._unit, theme.get_number_font()) <= self.width() - _PADDING:
                break
        return text + self._unit

    def _select_from_start(self) -> None:
        if self.hasFocus() and not self.isModified():
            self.setSelection(len(self.text()), -len(self.text()))

    def _commit_text(self) -> None:
        if not self.isModified():
            return
        text = self.text().strip().removesuffix(self._unit.strip())
        self.setModified(False)
        try:
            value = self._parse_text(text)
        except LabError as error:
            if text:  # An empty field reverts without an error.
                show_popover(self, str(error))
        else:
            self.entered.emit(value)
        self._update_text()
        self._select_from_start()

    def _parse_text(self, text: str) -> float | None:
        if self._none_text and text.casefold() in ("", self._none_text.casefold()):
            return None
        if not self._is_integer:
            return numerals.parse_number(text)
        # In an integer, the comma in 1,000 is a thousands separator.
        value = numerals.parse_number(text + ".0" if text[-4:-3] == "," else text)
        if not value.is_integer():
            raise LabError(_("“{text}” is not a whole number. Type one such as 10.").format(text=text))
        return int(value)

    def focusInEvent(self, event: QFocusEvent) -> None:
        super().focusInEvent(event)
        if event.reason() not in (Qt.FocusReason.PopupFocusReason, Qt.FocusReason.ActiveWindowFocusReason):
            self._update_text()
            self._select_from_start()
            QTimer.singleShot(0, self, self._select_from_start)  # Again after the click has placed the cursor.

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        if not self.isModified():
            self._update_text()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape and self.isModified():
            self._update_text()
            self._select_from_start()
        else:
            super().keyPressEvent(event)
