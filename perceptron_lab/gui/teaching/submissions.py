"""Opens submissions, recovers drafts and tracks unsaved exercise work."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from perceptron_lab.errors import LabError
from perceptron_lab.files import read_bytes
from perceptron_lab.gui.core.document import Document
from perceptron_lab.gui.core.undo import UndoStack
from perceptron_lab.gui.lessons.controller import LessonController, LessonState, StepState
from perceptron_lab.lessons import submission
from perceptron_lab.lessons.goals import Attempt
from perceptron_lab.lessons.model import Lesson
from perceptron_lab.lessons.submission import Student, Submission
from perceptron_lab.translation import _

_UNKNOWN_STUDENT = Student("?", "?")


def load_submission(lessons: LessonController, lesson: Lesson, submitted: Submission, is_review: bool = False) -> None:
    """Open `lesson` with the attempts in `submitted`. This can be undone unless `is_review`."""
    state = lessons.ensure_state(lesson)
    can_undo = not is_review and state.lesson == lesson  # Undo must not restore another student's numbers.
    state.lesson, state.student, state.is_review = lesson, submitted.student, is_review
    for index, attempt in enumerate(submitted.attempts):
        keeps_history = can_undo and index in state.step_states
        undo_stack = state.step_states[index].undo_stack if keeps_history else UndoStack(attempt.experiment)
        undo_stack.push_state(attempt.experiment, _("Open file"))
        undo_stack.answers = dict(attempt.answers)
        state.step_states[index] = StepState(undo_stack, attempt.seen)
    state.index = submitted.step
    lessons.resume_lesson(state)


def restore_attempts(state: LessonState, attempts: Sequence[Attempt]) -> None:
    """Load `attempts` into `state`, which is not open, and mark them as unsaved."""
    for index, attempt in enumerate(attempts):
        undo_stack = UndoStack(attempt.experiment)
        undo_stack.file_state.saved = state.lesson.steps[index].experiment
        undo_stack.answers = dict(attempt.answers)
        state.step_states[index] = StepState(undo_stack, attempt.seen)


def serialize_draft(lesson: Lesson, student: Student, modified: Mapping[int, Attempt], step_index: int) -> bytes:
    """Serialize a draft as a submission. Steps that are not in `modified` get their initial state."""
    attempts = [modified.get(index) or Attempt(step.experiment) for index, step in enumerate(lesson.steps)]
    return submission.to_bytes(lesson, student if student.name else _UNKNOWN_STUDENT, attempts, step_index)


def read_submission(path: Path) -> Submission:
    return submission.from_bytes(read_bytes(path, submission.MAX_BYTES), path.name)


class SubmissionController(QObject):
    """Tracks unsaved work. It is a child of the document, so it outlives the widgets."""

    saved = Signal()

    def __init__(self, document: Document, lessons: LessonController) -> None:
        super().__init__(document)
        self._document, self._lessons = document, lessons
        self.student = Student()
        self.is_reviewing = False  # True during an exercise preview or a submission review.
        self.confirm_replacement: Callable[[LessonState], bool] = lambda _state: True
        self._tracked_states: dict[LessonState, None] = {}
        self._answers: dict[StepState, dict[str, str]] = {}
        document.changed.connect(self._on_document_changed)

    def open_submission(self, path: Path, is_draft: bool = False) -> LessonState | None:
        """Open the submission or draft at `path`. Return None if the user declines to replace existing work."""
        submitted = read_submission(path)
        lesson = self._find_unmodified_lesson(submitted) or submitted.load_lesson(path.name)
        self._document.pause_training()
        state = self._lessons.ensure_state(lesson)
        if not self.confirm_replacement(state):
            return None
        load_submission(self._lessons, lesson, submitted)
        if submitted.student != _UNKNOWN_STUDENT:
            self.student = submitted.student
            if not is_draft:
                self.mark_saved(submitted.student)
        return state

    def recover_draft(self, path: Path) -> LessonState | None:
        """Load the draft at `path` without opening its exercise. Return None if that has unsaved work."""
        submitted = read_submission(path)
        lesson = self._find_unmodified_lesson(submitted) or submitted.load_lesson(path.name)
        state = self._lessons.ensure_state(lesson)
        if self.is_unsaved(state):
            return None
        state.lesson, state.student = lesson, submitted.student
        if state is self._lessons.state:
            load_submission(self._lessons, state.lesson, submitted)
        else:
            restore_attempts(state, submitted.attempts)
            state.index, self._tracked_states[state] = submitted.step, None
        if submitted.student != _UNKNOWN_STUDENT and not self.student.name:
            self.student = submitted.student
        return state

    def _find_unmodified_lesson(self, submitted: Submission) -> Lesson | None:
        state = self._lessons.state
        if state is None or any(
            step_state.answers or step_state.undo_stack.undo_entries for step_state in state.step_states.values()
        ):
            return None
        with suppress(LabError):
            submitted.validate_lesson(state.lesson)
            return state.lesson.build_variant(submitted.student.id)
        return None

    def get_student(self, state: LessonState) -> Student:
        """Return the student whose numbers `state` has, or else the one who was last entered."""
        return state.student if state.student and state.lesson.is_individual else self.student

    def mark_saved(self, student: Student) -> None:
        self.student = student
        if self._lessons.state:
            self._lessons.state.student = student
        for step in self._lessons.state.step_states.values() if self._lessons.state else ():
            step.undo_stack.file_state.saved, self._answers[step] = step.undo_stack.current, step.answers
        self.saved.emit()

    def is_unsaved(self, state: LessonState) -> bool:
        return state in self._tracked_states and any(
            step.undo_stack.file_state.saved is not self._lessons.get_experiment(step)
            for step in state.step_states.values()
        )

    def list_unsaved(self) -> list[LessonState]:
        return [state for state in reversed(self._lessons.states) if self.is_unsaved(state)]

    def _on_document_changed(self) -> None:
        state = self._lessons.state
        if state is None or not state.lesson.hand_in or self.is_reviewing:
            return
        self._tracked_states[state], step = None, self._lessons.step_state
        if step.answers != self._answers.get(step, {}):
            step.undo_stack.file_state.saved, self._answers[step] = None, step.answers
