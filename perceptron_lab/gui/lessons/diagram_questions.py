"""Shows a lesson step's givens and answer fields on the diagram, and moves the calculation page to its question."""

from PySide6.QtCore import QEvent, QObject, Qt, QTimer, Signal

from perceptron_lab.gui.base.memo import Memo
from perceptron_lab.gui.lessons.controller import LessonController
from perceptron_lab.gui.lessons.goal_list import GoalList
from perceptron_lab.gui.views.calculation.stepper import Stepper
from perceptron_lab.gui.views.diagram.view import Diagram
from perceptron_lab.lessons.questions import StepQuestions, build_questions


class DiagramQuestions(QObject):
    stage_changed = Signal(bool)  # False once all questions are answered, until their update is applied.

    def __init__(self, lessons: LessonController, diagram: Diagram, goal_list: GoalList, stepper: Stepper) -> None:
        super().__init__(diagram)
        self._lessons, self._diagram, self._goal_list, self._stepper = lessons, diagram, goal_list, stepper
        self._cache = Memo[StepQuestions | None]()
        self.questions: StepQuestions | None = None  # None unless they are on the diagram.
        self._state_key: object = None
        diagram.document.changed.connect(self._sync_answers)
        diagram.document.opened.connect(self.reset_step)  # The calculation page has just reset itself.
        # Docking can resize the diagram, so it must not run inside a resize.
        diagram.player.cards_changed.connect(self._dock_fields, Qt.ConnectionType.QueuedConnection)
        goal_list.rows_built.connect(self._dock_fields)
        diagram.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Show, QEvent.Type.Hide) and self.questions:
            QTimer.singleShot(0, self, self._dock_fields)
        return False

    def reset_step(self) -> None:
        """Show the current question again, after the calculation page has been reset."""
        self._state_key = None
        self._sync_answers()

    def _sync_answers(self) -> None:
        lessons, step = self._lessons, self._lessons.step
        questions: StepQuestions | None = None
        if step is not None:
            questions = self._cache.get_or_compute(
                (lessons.step_state, id(step)), lambda: build_questions(step, lessons.is_exercise)
            )
        marks = questions.get_marks(lessons.get_results()) if questions else {}
        experiment = self._diagram.document.experiment
        time_range = questions.find_time_range(marks, experiment) if questions else None
        if (state_key := (questions, marks, time_range)) == self._state_key:
            return
        self._state_key, previous = state_key, self.questions
        self.questions = questions if time_range else None
        if questions and time_range:
            self._diagram.player.show_questions(questions.playback, marks, *time_range)
        elif previous:
            self._diagram.player.show_questions(None, {})
        self._dock_fields()
        if questions is None:
            return
        is_initial = time_range is not None and time_range[1] < questions.playback.duration
        if time_range:
            self.stage_changed.emit(not (is_initial and all(marks.values())))
        if questions.is_guided:
            mode, current = self._stepper.mode.value, questions.find_current(marks)
            self._stepper.follow_question(current if is_initial else None, is_initial and not marks[current])
            if questions is previous and mode != self._stepper.mode.value:  # Keep the learner's choice.
                self._stepper.show_mode(mode)

    def _dock_fields(self) -> None:
        renderer = self._diagram.player.renderer if self.questions and self._diagram.isVisible() else None
        cells = renderer.cards.answer_cells if renderer else {}
        addresses = self.questions.addresses if self.questions else {}
        # Two goals may share an address. Only one of them gets its cell.
        indices = {address: index for index, address in addresses.items() if address in cells}
        self._goal_list.dock_fields(self._diagram, {index: cells[address] for address, index in indices.items()})
