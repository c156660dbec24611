from collections.abc import Mapping
from functools import partial

from PySide6.QtGui import QAction

from perceptron_lab.gui.core.commands import FILE, Command, populate_examples_menu
from perceptron_lab.gui.core.document import Document
from perceptron_lab.gui.core.view import View
from perceptron_lab.gui.export.menu import ExportButton
from perceptron_lab.gui.lessons.controller import LessonController
from perceptron_lab.gui.lessons.menu import populate_lesson_menu
from perceptron_lab.gui.views.training_controls import BUTTON_HEIGHT, TOOLBAR_HEIGHT, MetricsBar, TrainingControls
from perceptron_lab.gui.widgets.buttons import Button, MenuButton
from perceptron_lab.gui.widgets.layouts import build_hbox
from perceptron_lab.gui.widgets.tooltips import TooltipPlacer
from perceptron_lab.translation import _


class Toolbar(View):
    def __init__(
        self,
        document: Document,
        lessons: LessonController,
        actions: Mapping[str, QAction],
        views: Mapping[str, View],
        left_width: int,
    ) -> None:
        super().__init__(document)
        self.lessons = MenuButton(
            _("Lessons"), partial(populate_lesson_menu, lessons), kind="soft", height=BUTTON_HEIGHT
        )
        self.examples = MenuButton(_("Examples"), partial(populate_examples_menu, document), height=BUTTON_HEIGHT)
        self.training, self.metrics = TrainingControls(document, actions), MetricsBar(document)
        self.undo = Button(icon="undo", kind="quiet", height=BUTTON_HEIGHT).bind_action(actions["undo"])
        self.redo = Button(icon="redo", kind="quiet", height=BUTTON_HEIGHT).bind_action(actions["redo"])
        self.export = ExportButton(document, views)
        self.setFixedHeight(TOOLBAR_HEIGHT)  # Keeps the panes from moving when a lesson hides Train.
        for button in (self.lessons, self.examples):
            button.setFixedWidth((left_width - 6) // 2)
        history = build_hbox(self.undo, self.redo, spacing=0)
        menus = self.lessons, self.examples
        self.setLayout(build_hbox(*menus, 2, self.training, None, self.metrics, 10, history, self.export))
        TooltipPlacer(self)

    def create_commands(self) -> list[Command]:
        return [Command("lessons", FILE, _("Lessons…"), self.lessons.showMenu, ("Ctrl+Shift+G",))]

    def get_state_key(self) -> object:
        return None
