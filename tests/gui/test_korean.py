"""The window in Korean: all text is translated, the fonts have every glyph, and switching keeps the state."""

import re

import pytest
from PySide6.QtGui import QAction, QFontMetricsF, QPainter, QRawFont, QTextDocumentFragment
from PySide6.QtWidgets import QAbstractButton, QLabel, QLineEdit, QMenu, QPlainTextEdit, QWidget

from perceptron_lab.experiment.examples import example
from perceptron_lab.gui.base import preferences
from perceptron_lab.gui.core.commands import VIEW
from perceptron_lab.gui.widgets.buttons import MenuButton
from perceptron_lab.lessons.catalog import load_challenges, load_lessons
from perceptron_lab.paths import RESOURCES
from perceptron_lab.translation import _, get_language

# Terms that Korean textbooks keep in Latin script: math, formats, keys and authors.
UNTRANSLATED_TERMS = re.compile(
    r"AND|NAND|X?N?OR|NOT|ReLU|Leaky|tanh|sin|cos|exp|log|max|sign|SGD|AdamW?|AdaGrad|RMSprop|Xavier"
    r"|MNIST|px|NumPy|PyTorch|ONNX|CSV|PNG|SVG|GIF|zip|Markdown|LaTeX|English"
    r"|Ctrl|Shift|Alt|Enter|Return|Esc|Del|Backspace|Page|Down"
    r"|Mazur|Wieland|Goodfellow|Bengio|Courville|Graves"
)
FUNCTION_CALL = re.compile(r"(sigmoid|step|linear|softmax|leaky ReLU)\(")
HANGUL = re.compile("[가-힣]")
TABLE = "길이,색,종류\n" + "".join(f"{n / 2},{'빨강' if n % 3 else ''},{'배감'[n % 2]}\n" for n in range(20))


class TextCollector:
    """Collects the text of widgets, tooltips, accessible names, menus and paint calls."""

    def __init__(self, driver, monkeypatch):
        self.driver, self.texts = driver, set()
        self._spy_on(monkeypatch, QPainter, "drawText")
        self._spy_on(monkeypatch, QFontMetricsF, "elidedText")

    def _spy_on(self, monkeypatch, owner, name):
        method = getattr(owner, name)

        def record_call(*arguments):
            self.texts.update(argument for argument in arguments if isinstance(argument, str) and argument[-1:] != "…")
            return method(*arguments)

        monkeypatch.setattr(owner, name, record_call)

    def collect_visible(self):
        self.driver.process_events()
        window = self.driver.window
        window.grab()
        for widget in filter(QWidget.isVisible, window.findChildren(QWidget)):
            texts = [widget.toolTip(), widget.accessibleName(), widget.accessibleDescription()]
            if isinstance(widget, QLabel | QAbstractButton):
                texts.append(widget.text())
            if isinstance(widget, QLineEdit | QPlainTextEdit):
                texts.append(widget.placeholderText())
            self.texts.update(QTextDocumentFragment.fromHtml(text).toPlainText() for text in texts)

    def collect_tabs(self):
        self.collect_visible()
        for pane in self.driver.ui.panes:
            for tab in reversed(pane.tabs.values()):
                if tab.isVisible():
                    self.driver.click(tab)
                    self.collect_visible()
                    self.collect_menus()

    def collect_menus(self):
        window = self.driver.window
        buttons = [child for child in window.findChildren(MenuButton) if child.isVisible() and child.isEnabled()]
        menus = [*window.menus.menus.values(), *(button.menu() for button in buttons)]
        while menus:
            menu = menus.pop()
            menu.aboutToShow.emit()
            self.texts.update(map(QAction.text, menu.actions()))
            menus += [child for child in menu.findChildren(QMenu) if child.menuAction() in menu.actions()]

    def assert_all_korean(self):
        assert len([text for text in self.texts if HANGUL.search(text)]) > 20
        words = {
            (word, text) for text in self.texts for word in re.findall("[A-Za-z]{3,}", FUNCTION_CALL.sub("", text))
        }
        assert sorted({text for word, text in words if not UNTRANSLATED_TERMS.fullmatch(word)}) == []
        assert find_missing_glyphs("".join(self.texts), "*.otf") == set()


def find_missing_glyphs(text, pattern):
    fonts = [QRawFont(str(path), 13) for path in (RESOURCES / "fonts").glob(pattern)]
    characters = {character for character in text if character.isprintable()}
    return {character for character in characters if not any(font.supportsCharacter(ord(character)) for font in fonts)}


def choose_language(driver, name):
    menu, bar = driver.window.menus.menus[VIEW], driver.window.menuBar()
    driver.click(bar, bar.actionGeometry(menu.menuAction()).center())
    driver.click_menu_item(menu, name)


@pytest.fixture(autouse=True)
def restore_english(driver):
    yield
    preferences.set_preferred_language("en")  # Also resets Qt's translator.


@pytest.fixture
def collector(driver, monkeypatch):
    choose_language(driver, "한국어")
    return TextCollector(driver, monkeypatch)


@pytest.mark.parametrize("name", ["and", "xor-gates", "half-adder", "circle", "pinwheel", "hills"])
def test_every_tab_is_in_korean(driver, collector, name):
    driver.document.open_experiment(example(name), "")
    driver.click(driver.ui.settings.more.button)
    collector.collect_tabs()
    driver.press_keys("F6")
    driver.wait_for_training()
    collector.collect_tabs()
    collector.assert_all_korean()


def test_every_full_page_is_in_korean(driver, collector):
    window = driver.window
    window.importer.open_text(TABLE)
    driver.wait_until(lambda: not window.importer.is_busy)
    collector.collect_visible()
    collector.collect_menus()
    for title in ("Save as exercise…", "Mark hand-ins…", "Presentation"):
        window.pages.show_home()
        (action,) = [action for action in window.menus.actions.values() if action.text() == _(title)]
        action.trigger()
        assert window.pages.current is not window.pages.home
        collector.collect_visible()
    collector.assert_all_korean()


def test_every_step_of_every_lesson_is_in_korean(driver, collector):
    controller = driver.window.lessons
    for lesson in (*load_lessons(), *load_challenges()):
        controller.open_lesson(lesson)
        collector.collect_visible()
        while controller.can_move_step(1):
            controller.move_step(1)
            collector.collect_visible()
    controller.close_lesson()
    collector.assert_all_korean()


def test_text_generated_in_english_is_translated_after_switch(driver, monkeypatch):
    driver.open_example("circle")
    driver.train_to_completion()
    driver.press_keys("Ctrl+P")
    driver.enter_text(driver.ui.settings.controls["learning_rate"], "0.02")
    collector = TextCollector(driver, monkeypatch)
    collector.collect_tabs()
    choose_language(driver, "한국어")
    collector.texts.clear()
    collector.collect_tabs()
    collector.assert_all_korean()


def test_collector_detects_untranslated_text(driver, collector):
    QLabel("Forgotten", driver.ui).show()
    collector.collect_visible()
    with pytest.raises(AssertionError, match="Forgotten"):
        collector.assert_all_korean()


def test_bundled_fonts_cover_catalog_and_lessons():
    paths = [*RESOURCES.glob("translations/*/*/*.po"), *RESOURCES.glob("lessons/*.plesson")]
    text = "".join(path.read_text("utf-8") for path in paths)
    assert find_missing_glyphs(text, "*.otf") == set()
    for font in ("Pretendard-Regular.otf", "Pretendard-SemiBold.otf"):
        assert find_missing_glyphs(HANGUL.findall(text), font) == set()


def test_language_switch_preserves_experiment_and_undo(driver):
    initial_experiment = driver.experiment
    driver.open_example("circle")
    driver.press_keys("F6")
    driver.wait_for_training()
    experiment = driver.experiment
    for name, code, train_text in (("한국어", "ko", "학습"), ("English", "en", "Train")):
        choose_language(driver, name)
        assert (get_language(), driver.ui.toolbar.training.train.text()) == (code, train_text)
        assert preferences.open_settings().value("language") == code
        assert driver.experiment is experiment
    driver.press_keys("Ctrl+Z", "Ctrl+Z")
    assert driver.network == initial_experiment.network


def test_training_continues_through_language_switch(driver):
    driver.open_example("spiral")
    driver.click(driver.ui.toolbar.training.train)
    for name, pause_text in (("한국어", "일시 정지"), ("English", "Pause")):
        epoch = driver.experiment.progress.epoch
        choose_language(driver, name)
        driver.wait_until(lambda epoch=epoch: driver.experiment.progress.epoch > epoch)
        assert driver.document.is_training
        assert driver.ui.toolbar.training.train.text() == pause_text
    driver.click(driver.find_button("Pause"))
    assert not driver.document.is_training


def test_language_switch_commits_pending_rename_without_duplicate_shortcuts(driver):
    window, diagram = driver.window, driver.ui.diagram
    assert window.teaching.grading_page
    driver.click(diagram, diagram.network_layout.get_box(driver.find_unit_id("y")).center())
    driver.press_keys("F2", "End", "1")
    window.menus.actions["ko"].trigger()
    driver.process_events()
    assert "y1" in driver.experiment.names.values()
    keys = [key.toString() for action in window.menuBar().findChildren(QAction) for key in action.shortcuts()]
    assert keys.count("Ctrl+V") == 1
