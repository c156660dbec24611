"""Awards points for the goals of one attempt."""

import math
from dataclasses import dataclass, replace
from typing import Literal

from perceptron_lab.insight.calculation.answer_diagnosis import CAUSES
from perceptron_lab.insight.tolerance import ExpectedAnswer
from perceptron_lab.lessons.follow_through import DerivedValue, Recalculation
from perceptron_lab.lessons.goals import AnswerGoal, Attempt, GoalResult
from perceptron_lab.lessons.model import AnyGoal, Lesson, LessonStep, format_answer
from perceptron_lab.lessons.network_goals import ActivationGoal, SizeGoal
from perceptron_lab.numerals import format_exact
from perceptron_lab.translation import _

type Status = Literal["correct", "follow_through", "wrong", "empty", "withheld"]
_SYMBOLS = {"correct": "✓", "follow_through": "↳", "wrong": "✗", "empty": "–", "withheld": "–"}
_STAGES = {"loss": 1, "gradient": 2, "update": 3}  # These follow the quantities of the neurons.


@dataclass(frozen=True)
class GoalGrade:
    goal: AnyGoal
    step_index: int
    title: str
    result: GoalResult
    status: Status
    expected: str = ""  # For a typed number.
    cause: str | None = None  # A key of CAUSES. For follow-through, the cause of the earlier mistake.
    explanation: str = ""
    override: float | None = None
    comment: str = ""

    @property
    def answer(self) -> str:
        return self.result.display_text or str(self.result.value or "")

    @property
    def symbol(self) -> str:
        return _SYMBOLS[self.status]

    @property
    def max_points(self) -> float:
        return self.goal.points

    @property
    def computed_points(self) -> float:
        return self.max_points if self.status in ("correct", "follow_through") else 0

    @property
    def points(self) -> float:
        return self.computed_points if self.override is None else self.override

    @property
    def is_unexplained_mistake(self) -> bool:
        return isinstance(self.goal, AnswerGoal) and self.status == "wrong" and self.cause is None


def format_points(points: float) -> str:
    return format_exact(round(points, 2))


def add_step_prefix(lesson: Lesson, step_index: int, text: str) -> str:
    return text if len(lesson.steps) == 1 else _("Step {number}: {text}").format(number=step_index + 1, text=text)


def score_attempt(lesson: Lesson, step_index: int, attempt: Attempt) -> list[GoalGrade]:
    step, grades = lesson.steps[step_index], []
    for goal, label, result in zip(step.goals, step.format_labels(), step.evaluate_goals(attempt), strict=True):
        title = add_step_prefix(lesson, step_index, label)
        grade = GoalGrade(goal, step_index, title, result, "correct" if result.is_met else "wrong")
        if isinstance(goal, AnswerGoal):
            grade = replace(grade, expected=format_answer(goal, step.experiment))
            if result.value is None:
                grade = replace(grade, status="empty", explanation=_("No number was given."))
        grades.append(grade)
    if any(isinstance(x.goal, AnswerGoal) and x.status == "wrong" for x in grades):
        grades = _apply_follow_through(step, attempt, grades)
    return _withhold_points(step, attempt, grades)


def _apply_follow_through(step: LessonStep, attempt: Attempt, grades: list[GoalGrade]) -> list[GoalGrade]:
    """Return `grades` with the cause of each mistake, and credit for the answers that follow from one."""
    start, grades = step.experiment, list(grades)
    entries = [
        (index, goal, goal.build_trace(start), goal.get_address(start))
        for index, goal in enumerate(step.goals)
        if isinstance(goal, AnswerGoal) and grades[index].status != "empty"
    ]
    entries.sort(key=lambda entry: (_STAGES.get(entry[1].figure, 0), entry[2].find_index(entry[3]) or 0))
    # A student continues either with the calculator's digits or with the rounded number that they typed.
    unrounded, rounded = Recalculation(), Recalculation()
    for index, goal, trace, address in entries:
        grade, text = grades[index], attempt.answers[goal.key]
        expected, answer = trace.get_expected_answer(address), float(grade.result.value or 0)
        candidates = (x.derive_value(trace, address) for x in (unrounded, rounded))
        derived = next((x for x in candidates if _accepts_derived_value(goal, text, x, expected)), None)
        if grade.status == "correct":  # It may still carry a mistake whose effect here is within the tolerance.
            carried = derived if derived and derived.sources else DerivedValue(expected.value)
        elif derived:
            carried, grades[index] = derived, _credit_answer(grade, [grades[x] for x in sorted(derived.sources)])
        else:
            cause = goal.find_cause(start, text)
            grades[index] = replace(grade, cause=cause, explanation=_(CAUSES[cause]) if cause else "")
            # All that follows from a typed 0 needs no calculation, so it earns no credit.
            carried = DerivedValue(answer, frozenset({index})) if answer else DerivedValue(math.nan)
        unrounded.record_value(trace, address, carried)
        rounded.record_value(trace, address, carried if math.isnan(carried.value) else carried._replace(value=answer))
    # Copied or invented numbers agree with each other, but not with the given ones.
    has_correct_answer = any(grades[index].status == "correct" for index, *_rest in entries)
    if sum(grade.is_unexplained_mistake for grade in grades) > max(1, has_correct_answer * len(entries) / 3):
        explanation = _("No follow-through credit: too many answers do not come from the given numbers.")
        return [
            replace(x, status="wrong", cause=None, explanation=explanation) if x.status == "follow_through" else x
            for x in grades
        ]
    return grades


def _accepts_derived_value(goal: AnswerGoal, text: str, derived: DerivedValue, expected: ExpectedAnswer) -> bool:
    return math.isfinite(derived.value) and goal.accepts_answer(text, expected._replace(value=derived.value))


def _credit_answer(grade: GoalGrade, mistakes: list[GoalGrade]) -> GoalGrade:
    if not mistakes:
        return replace(grade, status="follow_through", explanation=_("Follows correctly from rounded earlier answers."))
    explanation = _("Follows correctly from the mistake in “{goal}”.").format(goal=mistakes[0].title)
    return replace(grade, status="follow_through", cause=mistakes[0].cause, explanation=explanation)


def _withhold_points(step: LessonStep, attempt: Attempt, grades: list[GoalGrade]) -> list[GoalGrade]:
    """Withhold the points of the network's goals if a lock is broken, and of constraints if nothing else is met.

    A goal that the start already meets is a constraint too, so an untouched start earns nothing.
    """
    if all(isinstance(goal, AnswerGoal) for goal in step.goals):
        return grades
    is_constraint = [result.is_met for result in step.start_results]
    with_limits = [
        x or isinstance(y, SizeGoal | ActivationGoal) for x, y in zip(is_constraint, step.goals, strict=True)
    ]
    if not all(with_limits):  # Otherwise the limits are the task.
        is_constraint = with_limits
    has_progress = any(x.status == "correct" and not y for x, y in zip(grades, is_constraint, strict=True))
    if step.is_untouched(attempt):
        explanation = _("The start was handed in unchanged.")
    elif step.find_violated_locks(attempt.experiment):
        explanation = _("No points, because something locked was changed.")
    elif not has_progress:
        explanation = _("This earns its points only together with a main goal.")
    else:
        return grades
    return [
        replace(x, status="withheld", explanation=explanation)
        if x.status == "correct" and not isinstance(x.goal, AnswerGoal)
        else x
        for x in grades
    ]
