"""Summarizes which goals a class got wrong, and why."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from perceptron_lab.insight.calculation.answer_diagnosis import CAUSES
from perceptron_lab.lessons.grade import Grade
from perceptron_lab.lessons.gradebook import Row, format_rows
from perceptron_lab.translation import _


class GoalSummary(NamedTuple):
    title: str
    student_count: int
    wrong_count: int  # A mistake counts where it was made, and not in the values that follow from it.
    empty_count: int
    follow_through_count: int
    cause: str  # The message of the most common cause, or "".
    cause_count: int


def summarize_goals(grades: Sequence[Grade]) -> list[GoalSummary]:
    """Return a summary for each goal, the most often wrong first."""
    summaries = []
    for goals in zip(*(grade.goals for grade in grades if grade.submission), strict=True):
        counts = Counter(goal.status for goal in goals)
        causes = Counter(_(CAUSES[goal.cause]) for goal in goals if goal.status == "wrong" and goal.cause)
        cause = next(iter(causes.most_common(1)), ("", 0))
        summaries.append(
            GoalSummary(goals[0].title, len(goals), counts["wrong"], counts["empty"], counts["follow_through"], *cause)
        )
    return sorted(summaries, key=lambda summary: (-summary.wrong_count, -summary.empty_count))


def format_summary(grades: Sequence[Grade]) -> str:
    header: Row = [_("Goal"), _("Students"), _("Wrong"), _("Empty"), _("Followed through")]
    header += [_("Most common mistake"), _("Students with that mistake")]
    return format_rows([header, *summarize_goals(grades)])
