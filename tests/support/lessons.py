"""Helpers that open lessons and work on their goals through the window."""

from perceptron_lab.gui.lessons.menu import format_lesson_title
from perceptron_lab.lessons import catalog

BUILTIN_LESSONS = {lesson.id: lesson for lesson in (*catalog.load_lessons(), *catalog.load_challenges())}


def open_lesson(driver, name):
    driver.select_from_menu(driver.ui.toolbar.lessons, format_lesson_title(BUILTIN_LESSONS[name]))


def enter_answers(driver, *texts):
    fields = [row.field for row in driver.ui.lesson_panel.goal_rows if row.field]
    for field, text in zip(fields, texts, strict=True):
        driver.enter_text(field, text)


def set_neuron_values(driver, *texts):
    for row, text in zip(driver.ui.neuron.rows, texts, strict=False):
        if text:
            driver.enter_text(row.field, text)


def set_setting(driver, name, text):
    driver.enter_text(driver.ui.settings.controls[name], text)


def get_goal_states(driver):
    driver.process_events()
    return [row.indicator.is_checked for row in driver.ui.lesson_panel.goal_rows]
