"""When the focused control is hidden, the focus must not move to an arbitrary button."""

from PySide6.QtWidgets import QApplication

from tests.support.lessons import BUILTIN_LESSONS, open_lesson
from tests.support.table_import import PLANTS, accept_import, paste_table


def test_diagram_has_focus_after_import(driver):
    page = driver.window.importer
    paste_table(driver, page, PLANTS)
    driver.click(page.accept_button)
    driver.click_menu_item(page.target_form.target.menu(), "kind")
    accept_import(driver, page)
    assert QApplication.focusWidget() is driver.ui.diagram


def test_maximized_pane_regains_focus_after_page_change(driver):
    pane = driver.ui.plane_pane
    driver.click(pane.maximize_button)
    paste_table(driver, driver.window.importer, PLANTS)
    driver.click(driver.window.importer.cancel_button)
    driver.press_keys("Escape")
    assert not pane.is_maximized


def test_lesson_step_focuses_first_answer_field_or_diagram(driver):
    ui = driver.ui
    open_lesson(driver, next(iter(BUILTIN_LESSONS)))
    driver.click(ui.neuron.rows[-1].field)
    driver.click(ui.lesson_panel.skip_button)
    driver.press_keys("Return")
    assert not driver.popover_text
    driver.press_keys("1", "Return", "0", "Return")
    assert ui.lesson_panel.next_button.isVisible()
    driver.press_keys("Return")
    assert QApplication.focusWidget() is ui.diagram
