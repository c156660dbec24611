"""Presentation mode: a magnified slide with a subset of the interactive views."""

from collections.abc import Mapping
from functools import partial

from PySide6.QtCore import QEvent, QRectF, QSize, Qt
from PySide6.QtGui import QAction, QHideEvent, QKeyEvent, QKeySequence, QResizeEvent, QShortcut, QTransform
from PySide6.QtWidgets import QFrame, QGraphicsScene, QGraphicsView, QLineEdit, QWidget

from perceptron_lab.gui.base import theme
from perceptron_lab.gui.core.document import Document
from perceptron_lab.gui.core.view import View
from perceptron_lab.gui.lecture.session import LectureSession
from perceptron_lab.gui.lessons.controller import LessonController, StepState
from perceptron_lab.gui.lessons.diagram_questions import DiagramQuestions
from perceptron_lab.gui.lessons.visibility import VisibilityTracker
from perceptron_lab.gui.presentation.slide_caption import SlideCaption
from perceptron_lab.gui.presentation.slide_lesson import SlideLesson
from perceptron_lab.gui.presentation.slide_pages import SlidePages
from perceptron_lab.gui.tasks.worker import Worker
from perceptron_lab.gui.views.training_controls import MetricsBar, TrainButton
from perceptron_lab.gui.widgets.buttons import Button
from perceptron_lab.gui.widgets.layouts import Stretch, build_hbox, build_vbox, wrap_layout
from perceptron_lab.gui.widgets.tab_order import update_tab_order
from perceptron_lab.lessons.model import MAX_STEPS
from perceptron_lab.translation import _

# Scales the smallest font (9 pixels, on axes) to 20 pixels at 1024×768.
_SLIDE_SIZE = QSize(455, 341)
_WIDE_SIZE = QSize(556, 417)  # Scales 11 pixels to 20. Used outside lessons, and for the playback's cards.
_GAP = 4
# Hiding the menu bar disables its shortcuts, so these commands are added to the slide.
_TRAINING_COMMANDS = ("train", "step", "rewind", "new_start", "slower", "faster")
_SHORTCUT_COMMANDS = ("present", *_TRAINING_COMMANDS, "pin", "undo", "redo", "dark", "quit")
_LECTURE_COMMANDS = ("add_slide", "update_slide", "reset_slide", "save")
# In a lecture these turn the page even if a slider or the diagram has the focus, since clickers send them.
_CLICKER_KEYS = {"Right": 1, "Down": 1, "Space": 1, "Left": -1, "Up": -1, "Home": -MAX_STEPS, "End": MAX_STEPS}


class Slide(View):
    def __init__(
        self, document: Document, lessons: LessonController, lecture: LectureSession, actions: Mapping[str, QAction]
    ) -> None:
        super().__init__(document)
        self._lessons, self._lecture = lessons, lecture
        self.caption = SlideCaption(document, lecture, actions)
        self._step_state: StepState | None = None
        self.views = SlidePages(document)
        self.lesson = SlideLesson(self.views.diagram, lessons, actions)
        self.metrics = MetricsBar(document)
        if readouts := self.metrics.layout():
            readouts.setSpacing(6)
        self.rewind = Button(icon="rewind").bind_action(actions["rewind"])
        self.reinitialize = Button(icon="dice").bind_action(actions["new_start"])
        self.train = TrainButton(actions["train"], 28)
        self.step = Button(icon="step").bind_action(actions["step"])
        self.close_button = Button(icon="close", kind="quiet", height=24).bind_action(actions["present"])
        self.close_button.setAccessibleName(_("Leave the presentation"))
        buttons = self.rewind, self.train, self.step, self.reinitialize
        self._training_controls = wrap_layout(build_hbox(*buttons, spacing=3))
        top = build_hbox(self._training_controls, None, self.metrics, self.close_button, spacing=3)
        rows = top, Stretch(self.views), self.lesson, self.caption
        self.setLayout(build_vbox(*rows, spacing=3, margins=(_GAP, 2, _GAP, _GAP)))
        self.setMinimumSize(1, 1)
        self.controls = {
            **self.views.pages,
            **self.lesson.tools,
            "verdict": self.views.separability_bar,
            "train": self.train,
            "step": self.step,
            "apply": self.views.calculation.stepper.apply,
        }
        self._tracker = VisibilityTracker(self, document, lessons, self.controls, self.views.reveal_control)
        self._questions = DiagramQuestions(lessons, self.views.diagram, self.lesson.answers, self._tracker.stepper)
        self._questions.stage_changed.connect(self._show_stage)
        self.views.page_changed.connect(self._tracker.schedule_check)

    def get_state_key(self) -> object:
        return self.document.is_training, self._lecture.is_on_slide, self._lessons.state and self._lessons.step_state

    def refresh_view(self) -> None:
        lessons, step = self._lessons, self._lessons.step
        self.train.set_training(self.document.is_training)
        self._training_controls.setVisible("training" not in lessons.hidden_ids)
        self.reinitialize.setVisible(step is None or step.point_at == "new-start")
        self.caption.setVisible(self._lecture.is_on_slide)
        self.metrics.setVisible("score" not in lessons.hidden_ids)
        self.close_button.setVisible(step is None)
        self.lesson.setVisible(step is not None)
        if (step_state := lessons.step_state if step else None) is not self._step_state:
            self._step_state = step_state
            self.views.set_up_step(step)
            self._tracker.stepper.reset_position()
            self._questions.reset_step()

    def _show_stage(self, needs_diagram: bool) -> None:
        """Show the diagram for the step's questions and their update, and in between the control that it points at."""
        step = self._lessons.step
        if not needs_diagram and step and step.point_at:
            self.views.set_up_step(step)
        else:
            self.views.maximize_diagram()


class Magnifier(QGraphicsView):
    """Scales `content` by the largest factor that leaves it at least `content_size` logical pixels."""

    def __init__(self, content: QWidget, content_size: QSize) -> None:
        super().__init__()
        self._content_size = content_size
        self.setScene(QGraphicsScene(self))
        self._proxy = self.scene().addWidget(content)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setViewportUpdateMode(QGraphicsView.ViewportUpdateMode.FullViewportUpdate)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.set_content_size(self._content_size)
        super().resizeEvent(event)

    def set_content_size(self, content_size: QSize) -> None:
        self._content_size = content_size
        factor = min(self.width() / self._content_size.width(), self.height() / self._content_size.height())
        self.setTransform(QTransform.fromScale(factor, factor))
        area = QRectF(0, 0, int(self.width() / factor), int(self.height() / factor))
        self._proxy.setGeometry(area)
        self.setSceneRect(area)


class Presentation(Magnifier):
    def __init__(
        self, document: Document, lessons: LessonController, lecture: LectureSession, actions: Mapping[str, QAction]
    ) -> None:
        self.slide, self._lecture = Slide(document, lessons, lecture, actions), lecture
        theme.apply_stylesheet(self.slide)
        super().__init__(self.slide, _SLIDE_SIZE)
        self._document, self._lessons, self._player = document, lessons, self.slide.views.diagram.player
        self.setAccessibleName(_("Presentation"))
        self.addActions([actions[name] for name in (*_SHORTCUT_COMMANDS, *_LECTURE_COMMANDS)])
        for widget in self.slide.findChildren(QWidget):
            widget.setToolTip("")  # Tooltips are not magnified.
        QShortcut(actions["play_update"].shortcut(), self, self._player.toggle_playing)
        for key, offset in (("PgDown", 1), ("PgUp", -1)):
            QShortcut(QKeySequence(key), self, partial(self._move_step, offset))
        self._clicker_shortcuts = [
            QShortcut(QKeySequence(key), self, partial(self._move_step, offset))
            for key, offset in _CLICKER_KEYS.items()
        ]
        QShortcut(QKeySequence("Shift+F5"), self, actions["train"].trigger)
        self.blank_screen = QFrame(self)
        self.blank_screen.setStyleSheet("background: black; border: none; border-radius: 0")
        self.blank_screen.hide()
        for key in (".", "B"):
            QShortcut(QKeySequence(key), self, lambda: self.blank_screen.setVisible(self.blank_screen.isHidden()))
        for signal in (self._player.viewport_changed, document.opened):
            signal.connect(self._update_mode)
        self._update_mode()

    def _update_mode(self) -> None:
        for shortcut in self._clicker_shortcuts:
            shortcut.setEnabled(self._lecture.is_on_slide)
        is_lesson = self._lessons.state is not None
        self.set_content_size(_SLIDE_SIZE if is_lesson and not self._player.playback else _WIDE_SIZE)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.blank_screen.setGeometry(self.rect())
        super().resizeEvent(event)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.ShortcutOverride and self._lecture.is_on_slide:
            is_typing = isinstance(self.slide.focusWidget(), QLineEdit)
            has_menu = self.scene().focusItem() not in (None, self._proxy)
            if QKeySequence(event.key()).toString() in _CLICKER_KEYS and not (is_typing or has_menu):
                return False
        return super().event(event)

    def focusNextPrevChild(self, is_forward: bool) -> bool:
        update_tab_order(self.slide)
        return super().focusNextPrevChild(is_forward)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        super().keyPressEvent(event)  # A drag, menu or field handles Escape first.
        if event.key() != Qt.Key.Key_Escape or event.isAccepted():
            return
        if self.blank_screen.isVisible():
            self.blank_screen.hide()
        elif self._lecture.is_on_slide and self._document.is_training:  # A clicker's button alternates F5 and Escape.
            self._document.pause_training()
        else:
            self.slide.close_button.click()

    def hideEvent(self, event: QHideEvent) -> None:
        if not event.spontaneous():  # The slide is a separate window and receives no hide event.
            for worker in self.slide.findChildren(Worker):
                worker.close()

    def _move_step(self, offset: int) -> None:
        document, lessons = self._document, self._lessons
        if self.blank_screen.isVisible():
            self.blank_screen.hide()
        elif self._lecture.is_on_slide:
            if focused := self.slide.focusWidget():
                focused.clearFocus()  # Commits typed text to the slide that it was typed on.
            self._lecture.turn_page(offset)
        elif lessons.state and offset > 0:
            lessons.advance_step()
        elif lessons.state:
            lessons.move_step(offset)
        elif offset > 0:
            document.step_training("epoch")
        else:
            document.pause_training()
            progress = document.experiment.progress
            document.seek_epoch(progress.epoch if progress.row else max(progress.epoch - 1, 0))
