"""Lesson state and navigation. The controller outlives the widgets, which a language switch rebuilds."""

from dataclasses import dataclass, field, replace

from PySide6.QtCore import QObject, Signal

from perceptron_lab.experiment.model import Experiment
from perceptron_lab.gui.base.memo import Memo
from perceptron_lab.gui.core.document import Document, EditContext
from perceptron_lab.gui.core.options import Options
from perceptron_lab.gui.core.selection import Selection
from perceptron_lab.gui.core.undo import UndoStack
from perceptron_lab.gui.lessons import progress
from perceptron_lab.lessons import catalog
from perceptron_lab.lessons.goals import AnswerGoal, Attempt, GoalResult
from perceptron_lab.lessons.model import Lesson, LessonStep
from perceptron_lab.lessons.permissions import Permissions
from perceptron_lab.lessons.submission import Student
from perceptron_lab.lessons.unit_names import find_unit
from perceptron_lab.translation import _


@dataclass(eq=False)
class StepState:
    undo_stack: UndoStack
    seen: frozenset[str] = frozenset()

    @property
    def answers(self) -> dict[str, str]:
        return self.undo_stack.answers


@dataclass(eq=False)
class LessonState:
    """A lesson and the state of each step that has been opened."""

    lesson: Lesson
    completed_steps: set[int]
    index: int = 0
    is_review: bool = False  # True while a teacher reviews a submission.
    student: Student | None = None  # Whose numbers `lesson` has, if it draws any.
    step_states: dict[int, StepState] = field(default_factory=dict)

    @property
    def step(self) -> LessonStep:
        return self.lesson.steps[self.index]


class LessonController(QObject):
    solution_applied = Signal()  # Emitted by "Show me" after the solution is applied; slots perform its UI actions.
    views_seen = Signal()  # The current step has displayed a view for the first time.
    state_created = Signal(object)  # Emitted before a new LessonState is shown, so slots can restore a draft.

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._document = document
        self._states: list[LessonState] = []
        self._results = Memo[list[GoalResult]]()
        document.changed.connect(self._record_progress)

    @property
    def state(self) -> LessonState | None:
        return self._states[-1] if self._document.permissions.is_lesson else None

    @property
    def states(self) -> tuple[LessonState, ...]:
        """All lesson states, the most recently opened last."""
        return tuple(self._states)

    @property
    def step(self) -> LessonStep | None:
        return self.state.step if self.state else None

    @property
    def is_exercise(self) -> bool:
        return self.state is not None and self.state.lesson.hand_in

    @property
    def hidden_ids(self) -> frozenset[str]:
        return self._document.permissions.hidden_ids

    @property
    def _active_state(self) -> LessonState:
        assert self.state is not None
        return self.state

    @property
    def step_state(self) -> StepState:
        return self._active_state.step_states[self._active_state.index]

    # Navigation

    def open_lesson(self, lesson: Lesson) -> None:
        """Open `lesson` at its first incomplete step, keeping any existing step states."""
        self._document.pause_training()
        self._document.end_gesture()
        state = self.ensure_state(lesson)
        self._enter_step(state, min(set(range(len(lesson.steps))) - state.completed_steps, default=0))

    def ensure_state(self, lesson: Lesson) -> LessonState:
        """Return the state of `lesson`, creating it if necessary, without opening the lesson."""
        template = lesson.build_variant(None)
        state = next((other for other in self._states if other.lesson.build_variant(None) == template), None)
        if state is None:
            state = LessonState(lesson, progress.load_completed_steps(lesson))
            self._states.insert(0, state)
            self.state_created.emit(state)
        return state

    def set_student(self, student: Student) -> None:
        """Load the numbers of `student` into the open lesson, keeping all answers and any edited network."""
        state = self._active_state
        previous, state.lesson, state.student = state.lesson, state.lesson.build_variant(student.id), student
        for index, step_state in state.step_states.items():
            old_step, step, current = previous.steps[index], state.lesson.steps[index], step_state.undo_stack.current
            if step is not old_step:
                undo_stack = UndoStack(step.experiment)
                if current.network != old_step.experiment.network:
                    undo_stack.push_state(replace(current, data=step.experiment.data), _("Your own numbers"))
                undo_stack.answers = step_state.answers
                state.step_states[index] = StepState(undo_stack, step_state.seen)
        self.resume_lesson(state)

    def resume_lesson(self, state: LessonState) -> None:
        self._enter_step(state, state.index)

    def can_move_step(self, offset: int) -> bool:
        return self.state is not None and 0 <= self.state.index + offset < len(self.state.lesson.steps)

    def move_step(self, offset: int) -> None:
        if self.can_move_step(offset):
            self._enter_step(self._active_state, self._active_state.index + offset)

    def advance_step(self) -> bool:
        """Open the next step, or else the next lesson. Return False if there is neither."""
        if self.can_move_step(1):
            self.move_step(1)
        elif self.state and (lesson := catalog.find_next_lesson(self.state.lesson)):
            self.open_lesson(lesson)
        else:
            return False
        return True

    def close_lesson(self) -> None:
        self._document.restore_user_context()

    def _enter_step(self, state: LessonState, index: int) -> None:
        document, step = self._document, state.lesson.steps[index]
        document.pause_training()
        document.end_gesture()
        document.set_options(tool=None)
        self._states = [*(other for other in self._states if other is not state), state]
        state.index = index
        step_state = state.step_states.setdefault(index, StepState(UndoStack(step.experiment)))
        units = (find_unit(step.experiment.network, step.select),) if step.select else ()
        options = Options(speed=step.pace, shows_thresholds=step.thresholds, inside_mode=step.inside)
        permissions = Permissions.from_step(step)
        document.enter_context(EditContext(step_state.undo_stack, Selection(units), options, permissions=permissions))

    # Attempts and results

    def get_attempts(self) -> list[Attempt]:
        """Return an attempt for every step of the open lesson."""
        return [self._get_attempt(index) for index in range(len(self._active_state.lesson.steps))]

    def _get_attempt(self, index: int) -> Attempt:
        state = self._active_state
        if (step_state := state.step_states.get(index)) is None:
            return Attempt(state.lesson.steps[index].experiment)
        experiment = self._document.experiment if index == state.index else step_state.undo_stack.current
        return Attempt(experiment, step_state.answers, step_state.seen)

    def get_experiment(self, step_state: StepState) -> Experiment:
        """Return the latest experiment of `step_state`, including a run or gesture in progress."""
        stack = step_state.undo_stack
        return self._document.experiment if stack is self._document.undo_stack else stack.current

    def get_modified_attempts(self, state: LessonState) -> dict[int, Attempt]:
        return {
            index: Attempt(self.get_experiment(step_state), step_state.answers, step_state.seen)
            for index, step_state in state.step_states.items()
            if step_state.answers or self.get_experiment(step_state) is not state.lesson.steps[index].experiment
        }

    def get_results(self) -> list[GoalResult]:
        state = self._active_state
        attempt, cache = self._get_attempt(state.index), self._document.score_cache
        if self._document.is_training and not cache.is_current:  # Scoring each frame would block the window.
            attempt = replace(attempt, experiment=cache.scored_experiment)
        return self._results.get_or_compute((state, state.index, attempt), lambda: state.step.evaluate_goals(attempt))

    @property
    def is_step_complete(self) -> bool:
        """Whether all goals are met. In an exercise, any numeric answer counts; grading checks its value."""
        state = self._active_state
        return all(
            result.value is not None if state.lesson.hand_in and isinstance(goal, AnswerGoal) else result.is_met
            for goal, result in zip(state.step.goals, self.get_results(), strict=True)
        )

    def set_answer(self, key: str, text: str) -> None:
        self._document.set_answers({**self.step_state.answers, key: text})

    def mark_seen(self, view_ids: frozenset[str]) -> None:
        if not view_ids <= self.step_state.seen:
            self.step_state.seen |= view_ids
            self._record_progress()
            self.views_seen.emit()

    def reset_step(self) -> None:
        answers = self.step_state.answers if self.is_exercise else {}
        self._apply_attempt(Attempt(self._active_state.step.experiment, answers), _("Start over"))

    def apply_solution(self) -> None:
        self._apply_attempt(self._active_state.step.build_solution(), _("Show me"), is_solution=True)

    def _apply_attempt(self, attempt: Attempt, label: str, *, is_solution: bool = False) -> None:
        """Apply `attempt` and any edits made by `solution_applied` slots as one undo step."""
        document = self._document
        document.set_auto_retrain(False)
        document.begin_gesture(label)
        stack, previous_experiment = document.undo_stack, document.undo_stack.current
        document.apply_edit(lambda _current: attempt.experiment, label)
        if is_solution:
            self.solution_applied.emit()
        document.end_gesture()
        has_new_entry = stack.current is not previous_experiment
        replaces_answers = attempt.answers != stack.answers
        if replaces_answers:
            document.replace_answers(dict(attempt.answers), label, merges_undo=has_new_entry)
        if has_new_entry or replaces_answers:
            document.merge_job_into_last_entry()

    def _record_progress(self) -> None:
        state = self.state
        if state and state.index not in state.completed_steps and self.is_step_complete:
            state.completed_steps.add(state.index)
            progress.save_completed_step(state.lesson, state.index)
