"""Helpers that drive the exercise form, the grading page and file drops."""

from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication

from perceptron_lab.gui.core.commands import FILE
from tests.support.dialogs import queue_answers


def select_from_file_menu(driver, text):
    bar, menu = driver.window.menuBar(), driver.window.menus.menus[FILE]
    driver.click(bar, bar.actionGeometry(menu.menuAction()).center())
    driver.click_menu_item(menu, text)


def click_and_answer(driver, button, *answers):
    queue_answers(*answers)
    driver.click(button)
    driver.window.activateWindow()
    driver.process_events()


def drop_files(driver, *paths):
    content = QMimeData()
    content.setUrls([QUrl.fromLocalFile(path) for path in paths])
    event_arguments = Qt.DropAction.CopyAction, content, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    QApplication.sendEvent(driver.window, QDragEnterEvent(QPointF(9, 9), *event_arguments))
    QApplication.sendEvent(driver.window, QDropEvent(QPointF(9, 9), *event_arguments))
    driver.process_events()


def fill_exercise_form(driver, name):
    driver.open_example(name)
    select_from_file_menu(driver, "Save as exercise…")
    form = driver.window.teaching.exercise_page
    driver.enter_text(form.title, "게이트")
    driver.enter_text(form.task, "Make it work.")
    if form.details.isHidden():
        driver.click(form.details.button)
    return form


def click_grade_row(driver, row_index):
    table = driver.window.teaching.grading_page.table
    driver.click(table.viewport(), table.visualRect(table.model().index(row_index, 0)).center())
