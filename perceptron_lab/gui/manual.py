"""The manual window, which shows the Markdown pages of `docs/`."""

import re
from collections.abc import Iterator
from functools import cache

from PySide6.QtCore import QEvent, Qt, QUrl, Signal
from PySide6.QtGui import (
    QColor,
    QDesktopServices,
    QFont,
    QFontDatabase,
    QKeySequence,
    QShortcut,
    QTextBlock,
    QTextBlockFormat,
    QTextCharFormat,
    QTextCursor,
    QTextDocument,
    QTextFormat,
    QTextLength,
    QTextTable,
    QTextTableCellFormat,
)
from PySide6.QtWidgets import QLineEdit, QListWidget, QListWidgetItem, QTextBrowser, QTextEdit, QWidget

from perceptron_lab.gui.base import theme
from perceptron_lab.gui.widgets.buttons import IconButton
from perceptron_lab.gui.widgets.card import Card
from perceptron_lab.gui.widgets.labels import Label
from perceptron_lab.gui.widgets.layouts import Stretch, build_hbox, build_vbox
from perceptron_lab.paths import MANUAL
from perceptron_lab.translation import N_, _

# The stems of the pages, by section.
CONTENTS = {
    N_("Start"): ("guide", "install", "lessons"),
    N_("Build and train"): ("perceptron", "editor", "plane", "training-methods", "advice"),
    N_("Analyze"): ("calculation", "inside", "exploring", "comparing"),
    N_("Your data"): ("tables", "images", "importing", "exports"),
    N_("Teach"): ("teachers", "exercises", "paper", "marking", "lectures"),
    N_("Reference"): ("command-line", "python", "file-format", "lesson-format", "performance", "comparison"),
    N_("Contribute"): ("architecture", "packaging", "translating"),
}
_TEXT_SIZE, _HEADING_SIZES = 15, {1: 28, 2: 20}
_Property = QTextFormat.Property


@cache
def read_page(name: str) -> str:
    return (MANUAL / name).read_text(encoding="utf-8")


def make_anchor(heading: str) -> str:
    """Return the anchor that GitHub gives to `heading`."""
    return re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")


def _iterate_blocks(document: QTextDocument) -> Iterator[QTextBlock]:
    return (document.findBlockByNumber(number) for number in range(document.blockCount()))


def _is_code(block: QTextBlock) -> bool:
    return block.isValid() and block.blockFormat().hasProperty(_Property.BlockCodeFence)


def _style_block(block: QTextBlock) -> None:
    cursor, block_format = QTextCursor(block), block.blockFormat()
    block_format.setLineHeight(125, QTextBlockFormat.LineHeightTypes.ProportionalHeight.value)
    if _is_code(block):
        block_format.setNonBreakableLines(False)
        block_format.setTextIndent(10)
        block_format.setLineHeight(0, QTextBlockFormat.LineHeightTypes.SingleHeight.value)
        block_format.setBackground(QColor(theme.get_theme().raised))
        block_format.setTopMargin(0 if _is_code(block.previous()) else 10)
        block_format.setBottomMargin(0 if _is_code(block.next()) else 10)
    elif cursor.currentTable() is None:
        block_format.setTopMargin(24 if block_format.headingLevel() > 1 else 4)
        block_format.setBottomMargin(4 if block.textList() and block.next().textList() else 10)
    cursor.setBlockFormat(block_format)


def _style_text(block: QTextBlock) -> None:
    level = block.blockFormat().headingLevel()
    for span in block.textFormats():
        style = QTextCharFormat(span.format)
        if level:
            style.clearProperty(_Property.FontSizeAdjustment)
            style.setFont(theme.get_font(_HEADING_SIZES.get(level, 16), bold=True))
            style.setAnchor(True)
            style.setAnchorNames([make_anchor(block.text())])
        elif _is_code(block) or style.fontFixedPitch():
            font = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
            font.setPixelSize(theme.TEXT_SIZE)
            style.clearProperty(_Property.FontPointSize)
            style.setFont(font)
        elif style.font().bold():
            style.setFontWeight(QFont.Weight.DemiBold)  # The only bold face that is bundled.
        if href := style.anchorHref():
            is_available = not href.startswith("../")  # Only `docs/` is installed.
            style.setForeground(QColor(theme.get_theme().accent if is_available else theme.get_theme().text))
            style.setFontUnderline(False)
            if not is_available:
                style.setAnchor(False)
                style.clearProperty(_Property.AnchorHref)
        cursor = QTextCursor(block)
        cursor.setPosition(block.position() + span.start)
        cursor.setPosition(cursor.position() + span.length, QTextCursor.MoveMode.KeepAnchor)
        cursor.setCharFormat(style)


def _style_table(table: QTextTable) -> None:
    table_format = table.format()
    table_format.setBorder(0)
    table_format.setCellPadding(6)
    table_format.setWidth(QTextLength(QTextLength.Type.PercentageLength, 100))
    table_format.setBottomMargin(12)
    table.setFormat(table_format)
    style = QTextTableCellFormat()
    style.setBottomBorder(1)
    style.setBottomBorderStyle(table_format.BorderStyle.BorderStyle_Solid)
    style.setBottomBorderBrush(QColor(theme.get_theme().border))
    for row in range(table.rows()):
        for column in range(table.columns()):
            table.cellAt(row, column).setFormat(style)


def render_page(name: str, document: QTextDocument) -> None:
    """Replace the contents of `document` with the page `name`, in the current theme."""
    document.setDefaultFont(theme.get_font(_TEXT_SIZE))
    document.setMarkdown(read_page(name))
    cursor = QTextCursor(document)
    cursor.beginEditBlock()  # Defers the layout to the end.
    document.setDocumentMargin(22)
    document.setIndentWidth(24)
    for block in _iterate_blocks(document):
        _style_block(block)
        _style_text(block)
    for frame in document.rootFrame().childFrames():
        if isinstance(frame, QTextTable):
            _style_table(frame)
    cursor.endEditBlock()


class PageView(QTextBrowser):
    page_changed = Signal()

    def __init__(self) -> None:
        super().__init__(openLinks=False)
        self.name, self._theme = "", theme.get_theme()
        self.history: list[tuple[str, int]] = []  # The name and scroll position of each earlier page.
        self.anchorClicked.connect(self.open_url)

    def open_url(self, url: QUrl) -> None:
        if url.scheme():
            QDesktopServices.openUrl(url)
            return
        if self.name:
            self.history.append((self.name, self.verticalScrollBar().value()))
        self._show_page(url.path() or self.name, 0)
        self.scrollToAnchor(url.fragment())

    def go_back(self) -> None:
        if self.history:
            self._show_page(*self.history.pop())

    def _show_page(self, name: str, scroll_position: int) -> None:
        self.name, self._theme = name, theme.get_theme()
        render_page(name, self.document())
        self.moveCursor(QTextCursor.MoveOperation.Start)
        self.document().size()  # Completes the lazy layout, which sets the scroll range.
        self.verticalScrollBar().setValue(scroll_position)
        self.page_changed.emit()

    def highlight_matches(self, text: str) -> None:
        selections, cursor = [], QTextCursor(self.document())
        while len(text) > 1 and not (cursor := self.document().find(text, cursor)).isNull():
            selection = QTextEdit.ExtraSelection()
            selection.cursor = cursor
            selection.format.setBackground(theme.with_alpha(self._theme.orange, 0.35))
            selections.append(selection)
        self.setExtraSelections(selections)

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.StyleChange and self.name and self._theme is not theme.get_theme():
            self._show_page(self.name, self.verticalScrollBar().value())


class ManualWindow(QWidget):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent, Qt.WindowType.Window)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(_("Manual"))
        self.view, self.contents = PageView(), QListWidget()
        self.search = QLineEdit(placeholderText=_("Search the manual"), clearButtonEnabled=True)
        self.back = IconButton("arrow-left", _("Back"), self.view.go_back)
        self.no_results = Label(_("No page contains this text."), "muted", word_wrap=True)
        self.view.setAccessibleName(_("Manual"))
        self.search.setAccessibleName(_("Search the manual"))
        self.contents.setAccessibleName(_("Contents"))
        self.contents.setFixedWidth(230)
        self.contents.setAutoScroll(False)  # It would scroll the first heading out of view when the window opens.
        self.contents.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.items: dict[str, QListWidgetItem] = {}
        self._headings: dict[str, QListWidgetItem] = {}
        for section, stems in CONTENTS.items():
            heading = self._headings[section] = QListWidgetItem(_(section).upper(), self.contents)
            heading.setFlags(Qt.ItemFlag.NoItemFlags)
            heading.setFont(theme.get_font(11, bold=True))
            for name in (f"{stem}.md" for stem in stems):
                self.items[name] = QListWidgetItem(read_page(name).partition("\n")[0].lstrip("# "), self.contents)
        sidebar = build_vbox(build_hbox(self.back, self.search), self.no_results, self.contents, margins=(8, 8, 8, 8))
        self.setLayout(build_hbox(Card(sidebar), Stretch(self.view), spacing=8, margins=(8, 8, 8, 8)))
        self.resize(1080, 620)

        self.contents.currentItemChanged.connect(self._open_item)
        self.view.page_changed.connect(self._sync_with_page)
        self.search.textChanged.connect(self._filter_pages)
        self.search.returnPressed.connect(self._find_next)
        keys = QKeySequence.StandardKey
        QShortcut(keys.Find, self, self.search.setFocus)
        QShortcut(keys.Back, self, self.view.go_back)
        for key in keys.Close, keys.Cancel:
            QShortcut(key, self, self.close)
        self.no_results.hide()
        self.view.open_url(QUrl("guide.md"))
        self.contents.scrollToTop()
        self.view.setFocus()

    def _open_item(self, current: QListWidgetItem) -> None:
        for name, item in self.items.items():
            if item is current and name != self.view.name:
                self.view.open_url(QUrl(name))
                self.view.find(self.search.text())

    def _sync_with_page(self) -> None:
        self.contents.setCurrentItem(self.items[self.view.name])
        self.contents.scrollToItem(self.items[self.view.name])
        self.back.setEnabled(bool(self.view.history))
        self.view.highlight_matches(self.search.text())

    def _filter_pages(self, text: str) -> None:
        for name, item in self.items.items():
            item.setHidden(text.casefold() not in " ".join(read_page(name).split()).casefold())
        for section, heading in self._headings.items():
            heading.setHidden(all(self.items[f"{stem}.md"].isHidden() for stem in CONTENTS[section]))
        self.no_results.setVisible(all(item.isHidden() for item in self.items.values()))
        self.view.highlight_matches(text)

    def _find_next(self) -> None:
        """Select the next match, on this page or else on the next page that has one."""
        if not self.search.text() or self.view.find(self.search.text()):
            return
        names = list(self.items)
        start = names.index(self.view.name) + 1
        if name := next((name for name in names[start:] + names[:start] if not self.items[name].isHidden()), None):
            self.view.open_url(QUrl(name))
            self.view.find(self.search.text())


def show_manual(parent: QWidget) -> ManualWindow:
    visible_windows = (window for window in parent.findChildren(ManualWindow) if window.isVisible())
    window = next(visible_windows, None) or ManualWindow(parent)
    window.setWindowState(window.windowState() & ~Qt.WindowState.WindowMinimized)
    window.show()
    window.raise_()
    window.activateWindow()
    return window
