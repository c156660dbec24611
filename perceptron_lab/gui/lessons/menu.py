from functools import partial

from PySide6.QtWidgets import QMenu

from perceptron_lab.gui.lessons import progress
from perceptron_lab.gui.lessons.controller import LessonController
from perceptron_lab.gui.widgets.buttons import add_menu_item, append_menu_hint
from perceptron_lab.lessons import catalog
from perceptron_lab.lessons.model import Lesson
from perceptron_lab.lessons.texts import format_plain_text
from perceptron_lab.translation import _


def format_lesson_title(lesson: Lesson) -> str:
    title = format_plain_text(lesson.title)
    if lesson in catalog.load_lessons():
        return f"{catalog.load_lessons().index(lesson) + 1}. {title}"
    return _("Challenge: {title}").format(title=title) if lesson in catalog.load_challenges() else title


def populate_lesson_menu(lessons: LessonController, menu: QMenu) -> None:
    for group in (catalog.load_lessons(), catalog.load_challenges()):
        for lesson in group:
            completed, total = len(progress.load_completed_steps(lesson)), len(lesson.steps)
            text = format_lesson_title(lesson)
            if 0 < completed < total:
                text = append_menu_hint(text, f"{completed}/{total}")
            add_menu_item(menu, text, partial(lessons.open_lesson, lesson), completed == total)
        menu.addSeparator()
