"""The manual window."""

import re

import pytest
from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QDesktopServices, QTextCursor, QTextDocument
from PySide6.QtTest import QTest

from perceptron_lab.gui import manual
from perceptron_lab.gui.base import theme
from perceptron_lab.paths import MANUAL

PAGE_NAMES = sorted(path.name for path in MANUAL.glob("*.md"))


@pytest.fixture
def manual_window(driver):
    for _ in range(2):
        driver.click_menu_item(driver.window.menus.menus["&Help"], "Manual")
    (window,) = driver.window.findChildren(manual.ManualWindow)
    yield window
    window.close()


def click_link(driver, view, href):
    cursor = QTextCursor(view.document())
    while cursor.charFormat().anchorHref() != href:
        assert cursor.movePosition(QTextCursor.MoveOperation.NextCharacter)
    view.setTextCursor(cursor)
    driver.click(view.viewport(), view.cursorRect().center())


def test_contents_and_readmes_list_every_page():
    assert sorted(f"{stem}.md" for stems in manual.CONTENTS.values() for stem in stems) == PAGE_NAMES
    for readme in "README.md", "README.ko.md":
        text = (MANUAL.parent / readme).read_text(encoding="utf-8")
        assert sorted(set(re.findall(r"\(docs/([\w-]+\.md)", text))) == PAGE_NAMES


def test_pages_render_with_all_their_words_and_anchors(qapp):
    for name in PAGE_NAMES:
        document, source = QTextDocument(), manual.read_page(name)
        manual.render_page(name, document)
        visible_source = re.sub(r"\]\(\S*?\)|```\w*", " ", source)
        assert set(re.findall("[a-z]{3,}", visible_source)) <= set(re.findall("[a-z]{3,}", document.toPlainText()))
        html = document.toHtml()
        for other_name in PAGE_NAMES:
            for anchor in re.findall(rf"\({re.escape(name)}#(.*?)\)", manual.read_page(other_name)):
                assert f'<a name="{anchor}">' in html


def test_link_scrolls_to_its_heading_and_back_restores_the_position(driver, manual_window):
    view, contents = manual_window.view, manual_window.contents
    assert view.name == "guide.md" and not manual_window.back.isEnabled()
    driver.click(contents.viewport(), contents.visualItemRect(manual_window.items["lessons.md"]).center())
    assert view.toPlainText().startswith("Lessons")
    view.open_url(QUrl("exports.md"))
    click_link(driver, view, "guide.md#going-back-in-time")
    assert contents.currentItem().text() == "Guide"
    heading = view.document().find("Going back in time")
    assert view.verticalScrollBar().value() > 0 and view.viewport().rect().contains(view.cursorRect(heading))
    expected_position = view.history[-1][1]
    driver.click(manual_window.back)
    assert view.name == "exports.md" and view.verticalScrollBar().value() == expected_position > 0


def test_web_link_opens_in_the_browser(driver, manual_window, monkeypatch):
    opened_urls = []
    monkeypatch.setattr(QDesktopServices, "openUrl", opened_urls.append)
    manual_window.view.open_url(QUrl("lesson-format.md"))
    click_link(driver, manual_window.view, "https://toml.io")
    assert opened_urls == [QUrl("https://toml.io")] and manual_window.view.name == "lesson-format.md"


def test_search_filters_pages_and_selects_the_match(manual_window):
    QTest.keyClicks(manual_window.search, "shake-256\r")
    assert [name for name, item in manual_window.items.items() if not item.isHidden()] == ["marking.md"]
    assert manual_window.view.textCursor().selectedText() == "SHAKE-256"
    QTest.keyClicks(manual_window.search, "?\r")
    assert manual_window.no_results.isVisible() and manual_window.view.name == "marking.md"
    QTest.keyClick(manual_window.search, Qt.Key.Key_Backspace)
    assert not manual_window.no_results.isVisible()


def test_links_follow_the_theme(driver, manual_window):
    driver.window.menus.actions["dark"].trigger()
    assert theme.DARK.accent in manual_window.view.toHtml()
