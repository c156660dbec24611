"""The Code tab: the current network as a Python script."""

from functools import cached_property
from typing import Any

from pygments.token import Comment, Keyword, Name, Number, Operator, String
from PySide6.QtCore import QTimer
from PySide6.QtGui import QColor, QFont, QFontDatabase, QSyntaxHighlighter
from PySide6.QtWidgets import QApplication, QPlainTextEdit, QWidget

from perceptron_lab.errors import LabError
from perceptron_lab.gui.base import theme
from perceptron_lab.gui.core.document import Document
from perceptron_lab.gui.core.exporter import Exporter
from perceptron_lab.gui.core.view import View
from perceptron_lab.gui.widgets.buttons import Button
from perceptron_lab.gui.widgets.layouts import build_hbox, build_vbox
from perceptron_lab.interop.export.formats import LIBRARIES
from perceptron_lab.translation import _

_THROTTLE_MS = 400  # The minimum interval between updates during training.
_MAX_HIGHLIGHTED_LINES = 600  # Highlighting more would block the GUI thread.
_COLOR_ROLES = {
    Comment: "muted",
    Keyword: "accent",
    Operator.Word: "accent",
    Name.Function: "blue_text",
    Name.Class: "blue_text",
    Number: "orange_text",
    String: "good",
}
_FONTS = ("Cascadia Mono", "Consolas", "Menlo", "DejaVu Sans Mono")


class _Highlighter(QSyntaxHighlighter):
    @cached_property
    def _lexer(self) -> Any:
        from pygments.lexers.python import PythonLexer

        return PythonLexer()

    def highlightBlock(self, text: str) -> None:
        if self.document().blockCount() > _MAX_HIGHLIGHTED_LINES:
            return
        # The arrays are most of the text, and their lines hold only numbers.
        is_numbers = text.lstrip(" [-")[:1].isdigit()
        tokens: Any = [(0, Number, text)] if is_numbers else self._lexer.get_tokens_unprocessed(text)
        for start, token, word in tokens:
            if color_role := next((color_role for kind, color_role in _COLOR_ROLES.items() if token in kind), None):
                self.setFormat(start, len(word), QColor(getattr(theme.get_theme(), color_role)))


class CodePage(View):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.library = next(iter(LIBRARIES))
        self.text = QPlainTextEdit(readOnly=True, undoRedoEnabled=False, tabChangesFocus=True)
        self.text.setAccessibleName(_("The network as code"))
        self.text.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        self.text.setCornerWidget(QWidget())
        font = QFont([*_FONTS, QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont).family()])
        font.setPixelSize(12)
        self.text.setFont(font)
        self._highlighter = _Highlighter(self.text.document())
        self._lines: list[str] = []
        self._colors = theme.get_theme()
        self._throttle_timer = QTimer(self, singleShot=True, interval=_THROTTLE_MS)
        self._throttle_timer.timeout.connect(self._show_code)

        self.library_buttons = {name: self._create_library_button(name) for name in LIBRARIES}
        self.copy = Button(_("Copy"), self._copy_code, height=26)
        self.save = Button(_("Save…"), self._save_code, height=26)
        self.exporter = Exporter(self.copy, document)
        controls = build_vbox(*self.library_buttons.values(), None, self.copy, self.save, spacing=3)
        self.setLayout(build_hbox(self.text, controls, spacing=8))

    def _create_library_button(self, name: str) -> Button:
        button = Button(LIBRARIES[name].name, lambda: self._select_library(name), kind="quiet", height=26)
        button.setCheckable(True)
        button.setAutoExclusive(True)
        button.setChecked(name == self.library)
        return button

    def _select_library(self, name: str) -> None:
        self.library, self._lines = name, []
        self._show_code()

    def get_state_key(self) -> object:
        document = self.document
        return document.experiment, document.options.shows_thresholds, document.is_training

    def refresh_view(self) -> None:
        if self._colors is not theme.get_theme():
            self._colors = theme.get_theme()
            self._highlighter.rehighlight()
        if not (self.document.is_training and self._lines):
            self._show_code()
        elif not self._throttle_timer.isActive():
            self._throttle_timer.start()

    def _show_code(self) -> None:
        self._throttle_timer.stop()
        document = self.document
        try:
            code = LIBRARIES[self.library].generate_code(document.experiment, document.options.shows_thresholds, True)
        except LabError as error:
            code = f"# {error}"
        self._replace_lines(code.splitlines())

    def _replace_lines(self, lines: list[str]) -> None:
        """Replace only the changed `lines`, to preserve the scroll position and selection."""
        old_lines, self._lines = self._lines, lines
        if lines == old_lines:
            return
        top = self.text.verticalScrollBar().value()
        if lines[:1] != old_lines[:1]:  # A different script: scroll to the network's definition.
            top = next((n for n, line in enumerate(lines) if line.startswith(("def ", "class "))), 0)
        if len(lines) != len(old_lines):
            self.text.setPlainText("\n".join(lines))
        else:
            cursor = self.text.textCursor()
            for index, (old_line, line) in enumerate(zip(old_lines, lines, strict=True)):
                if line != old_line:
                    cursor.setPosition(self.text.document().findBlockByNumber(index).position())
                    cursor.movePosition(cursor.MoveOperation.EndOfBlock, cursor.MoveMode.KeepAnchor)
                    cursor.insertText(line)
        self.text.verticalScrollBar().setValue(top)

    def _copy_code(self) -> None:
        experiment, options, library = self.document.experiment, self.document.options, LIBRARIES[self.library]
        self.exporter.start_export(
            lambda _job: library.generate_code(experiment, options.shows_thresholds, False), _copy_to_clipboard
        )

    def _save_code(self) -> None:
        self.exporter.save_format(self.library)


def _copy_to_clipboard(code: str) -> str:
    QApplication.clipboard().setText(code)
    return _("The code is copied.")
