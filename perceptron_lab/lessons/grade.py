"""The grade of one submitted file."""

from dataclasses import dataclass

from perceptron_lab.lessons.goals import GoalResult
from perceptron_lab.lessons.identity import Account
from perceptron_lab.lessons.model import Lesson
from perceptron_lab.lessons.roster import RosterEntry
from perceptron_lab.lessons.scoring import GoalGrade, format_points
from perceptron_lab.lessons.submission import Student, Submission
from perceptron_lab.lessons.variants import normalize_id
from perceptron_lab.translation import _


@dataclass(frozen=True)
class Grade:
    file: str  # Empty for a student on the roster who submitted nothing.
    lesson: Lesson  # The student's variant.
    student: Student = Student()  # noqa: RUF009 (It is frozen.) As typed.
    owner: Student = Student()  # noqa: RUF009 (It is frozen.) Who gets the points.
    account: Account | None = None
    roster_entry: RosterEntry | None = None
    submission: Submission | None = None  # None if grading failed.
    error: str = ""
    goals: tuple[GoalGrade, ...] = ()
    violated_locks: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()  # For the teacher only: they may name other students.
    override: float | None = None  # Replaces the total.
    comment: str = ""

    @property
    def keys(self) -> list[str]:
        """The identifiers of the owner, most specific first. A roster can add the first in a later run."""
        keys = [f"id:{normalize_id(self.owner.id)}"] if self.owner.id else []
        keys += [f"{self.account.lms}:{self.account.id}"] if self.account else []
        return keys or [f"file:{self.file}"]

    @property
    def key(self) -> str:
        return self.keys[0]

    @property
    def display_name(self) -> str:
        return self.owner.name or self.owner.id or self.file

    @property
    def results(self) -> tuple[GoalResult, ...]:
        return tuple(goal.result for goal in self.goals)

    @property
    def met_count(self) -> int:
        return sum(bool(result.is_met) for result in self.results)

    @property
    def has_passed(self) -> bool:
        return self.submission is not None and self.met_count == len(self.goals) and not self.violated_locks

    @property
    def status(self) -> str:
        return _("Not marked") if self.submission is None else _("Pass") if self.has_passed else _("Fail")

    @property
    def note(self) -> str:
        return " ".join(filter(None, (self.error, *self.flags)))

    @property
    def max_points(self) -> float:
        return self.lesson.max_points

    @property
    def computed_points(self) -> float | None:
        return round(sum(goal.points for goal in self.goals), 2) if self.submission else None

    @property
    def points(self) -> float | None:
        return self.computed_points if self.override is None else self.override

    @property
    def percentage(self) -> float | None:
        return None if self.points is None or not self.max_points else round(100 * self.points / self.max_points, 2)

    def format_score(self) -> str:
        if self.points is None:
            return self.status
        return f"{format_points(self.points)} / {format_points(self.max_points)}"
