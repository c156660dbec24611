"""Configures the workspace for a lesson step: visible pages and the highlighted control."""

from collections.abc import Mapping, Sequence
from typing import cast

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtWidgets import QScrollArea, QSplitter, QWidget

from perceptron_lab.gui.core.document import Document
from perceptron_lab.gui.lessons.controller import LessonController, StepState
from perceptron_lab.gui.lessons.diagram_questions import DiagramQuestions
from perceptron_lab.gui.lessons.goal_list import GoalList
from perceptron_lab.gui.lessons.highlight_ring import HighlightRing
from perceptron_lab.gui.lessons.visibility import VisibilityTracker
from perceptron_lab.gui.views.diagram.view import Diagram
from perceptron_lab.gui.widgets.card import Pane
from perceptron_lab.gui.widgets.disclosure import Disclosure
from perceptron_lab.lessons.controls import PAGES
from perceptron_lab.lessons.model import LessonStep

_LAYOUT_DELAY_MS = 100
_LESSON_SIZES = [5500, 4500]  # The lesson panel takes more width from the diagram than from the plot.


class StepSetup(QObject):
    finished = Signal()

    def __init__(
        self,
        host: QWidget,
        document: Document,
        lessons: LessonController,
        controls: Mapping[str, QWidget],
        panes: Sequence[Pane],
        sidebar: QWidget,
        splitter: QSplitter,
        goal_list: GoalList,
    ) -> None:
        super().__init__(host)
        self._lessons = lessons
        self._controls, self._panes, self._sidebar, self._splitter = controls, panes, sidebar, splitter
        self.ring = HighlightRing(host)
        self._step_state: StepState | None = None
        self._user_pages: list[QWidget] = []
        self._user_sizes: list[int] = []
        self._expanded: list[Disclosure] = []
        document.changed.connect(self.sync_step)
        self._tracker = VisibilityTracker(host, document, lessons, self._controls, self._reveal_control)
        diagram = cast(Diagram, controls["network"])
        self._questions = DiagramQuestions(lessons, diagram, goal_list, self._tracker.stepper)
        self._tracker.checked.connect(self._update_highlight)
        for pane in self._panes:
            for tab in pane.tabs.values():
                tab.toggled.connect(self._tracker.schedule_check)

    def sync_step(self) -> None:
        step = self._lessons.step
        step_state = self._lessons.step_state if step else None
        if step_state is not self._step_state:
            if self._step_state is None:
                self._user_pages = [pane.page for pane in self._panes]
                self._user_sizes = self._splitter.sizes()
                self._splitter.setSizes(_LESSON_SIZES)
            elif step_state is None and all(self._user_sizes):
                self._splitter.setSizes(self._user_sizes)
            self._step_state = step_state
            self._set_up_step(step)
            self._tracker.schedule_check()

    def _set_up_step(self, step: LessonStep | None) -> None:
        self.ring.set_target(None)
        while self._expanded:
            if not (disclosure := self._expanded.pop()).isHidden():
                disclosure.toggle_expanded()
        for pane, user_page in zip(self._panes, self._user_pages, strict=True):
            if pane.is_maximized:
                pane.toggle_maximized()
            pane.show_page(user_page if step is None and user_page in pane.available_pages else pane.available_pages[0])
        if step:
            self._tracker.stepper.reset_position()
            self._questions.reset_step()
            for name in step.open:
                self._reveal_control(self._controls[name])
            if step.point_at and step.point_at not in PAGES:
                self._reveal_control(self._controls[step.point_at])
        self.finished.emit()

    def _reveal_control(self, control: QWidget) -> None:
        """Make `control` visible: select its tab, expand its disclosure and scroll to it."""
        for pane in self._panes:
            for page in pane.available_pages:
                if page.isAncestorOf(control):
                    pane.show_page(page)
        for disclosure in self._sidebar.findChildren(Disclosure):
            if disclosure.isAncestorOf(control) and disclosure.isHidden():
                disclosure.toggle_expanded()
                self._expanded.append(disclosure)
        for area in self._sidebar.findChildren(QScrollArea):
            if area.isAncestorOf(control):
                QTimer.singleShot(_LAYOUT_DELAY_MS, self, lambda area=area: area.ensureWidgetVisible(control))

    def _update_highlight(self) -> None:
        step = self._lessons.step
        if step is None:
            return
        control = self._controls[step.point_at] if step.point_at else None
        if control and isinstance(pane := control.parentWidget(), Pane) and control in pane.tabs:
            control = pane if control is pane.page else pane.tabs[control]
        self.ring.set_target(None if step.goals and self._lessons.is_step_complete else control)
