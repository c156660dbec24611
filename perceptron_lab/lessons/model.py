"""The lesson schema. Struct fields are file keys; see `docs/lesson-format.md`."""

from functools import cached_property
from typing import Annotated, Literal

from msgspec import Meta, field, structs

from perceptron_lab.experiment.model import Experiment
from perceptron_lab.experiment.speed import DEFAULT_SPEED, MAX_SPEED, MIN_SPEED
from perceptron_lab.lessons.controls import HIDEABLE, PAGES
from perceptron_lab.lessons.experiment_spec import ExperimentSpec
from perceptron_lab.lessons.goals import AnswerGoal, Attempt, GoalResult, TrainingGoal, ViewGoal
from perceptron_lab.lessons.locks import Lock, find_training_lock, find_violated_locks
from perceptron_lab.lessons.network_goals import NetworkGoal
from perceptron_lab.lessons.slide_view import SlideView
from perceptron_lab.lessons.task_text import describe_givens
from perceptron_lab.lessons.texts import Record, Text, localize_text
from perceptron_lab.lessons.variants import Variation, compute_variant_seed, draw_experiment
from perceptron_lab.numerals import format_significant

VERSION, MAX_STEPS, MAX_GOALS = 2, 50, 50
AnyGoal = NetworkGoal | AnswerGoal | TrainingGoal | ViewGoal

# A saved calculation exercise hides these by id. Never extend the set: newer views are hidden along with it.
_ORIGINAL_PAGES = {
    *("neuron", "rule", "calculation", "code", "plane", "hidden-space"),
    *("surface", "truth-table", "loss", "mistakes", "seeds"),
}


class SolutionSpec(ExperimentSpec, frozen=True, kw_only=True):
    """Changes to the step's initial experiment, and the command to run after them."""

    press: Literal["train", "step", "apply", "next-mistake"] | None = None


class LessonStep(Record, frozen=True, kw_only=True, dict=True):
    text: Text
    hint: Text | None = None
    after: Text | None = None  # Shown once the goals are met.
    lock: list[str] = field(default_factory=list)
    hide: list[str] = field(default_factory=list)
    show: list[str] | None = None  # Everything else is hidden.
    open: list[str] = field(default_factory=list)
    point_at: str | None = None
    select: str | None = None
    thresholds: bool = False
    guided: bool = False  # The diagram and the calculation page lead up to each answer goal.
    inside: Literal["histograms", "gradients", "initializers"] = "histograms"
    pace: Annotated[int, Meta(ge=MIN_SPEED, le=MAX_SPEED)] = DEFAULT_SPEED
    goals: Annotated[list[AnyGoal], Meta(max_length=MAX_GOALS)] = field(default_factory=list)
    start: ExperimentSpec
    vary: Variation | None = None
    variant_seed: Annotated[str, Meta(max_length=64)] = ""  # Set by `Lesson.build_variant`.
    show_me: SolutionSpec | None = None
    view: SlideView | None = None  # Only in a lecture.

    @cached_property
    def experiment(self) -> Experiment:
        start = self.start.build_experiment()
        return draw_experiment(start, self.vary, self.variant_seed) if self.vary and self.variant_seed else start

    @property
    def full_text(self) -> Text:
        """`text`, followed by the given values if they are drawn. Otherwise `text` already holds them."""
        if self.vary is None:
            return self.text
        goals = [goal for goal in self.goals if isinstance(goal, AnswerGoal)]
        return f"{localize_text(self.text)}\n\n{describe_givens(self.experiment, goals)}"

    @cached_property
    def start_results(self) -> list[GoalResult]:
        return self.evaluate_goals(Attempt(self.experiment))

    def is_untouched(self, attempt: Attempt) -> bool:
        """Return whether `attempt` has the initial network, no answer and no view that a goal asks for."""
        has_view = any(isinstance(goal, ViewGoal) and goal.what in attempt.seen for goal in self.goals)
        has_answer = any(text.strip() for text in attempt.answers.values())
        return attempt.experiment.network == self.experiment.network and not (has_answer or has_view)

    @cached_property
    def hidden(self) -> frozenset[str]:
        hidden = frozenset(self.hide).union(() if self.show is None else HIDEABLE.keys() - self.show)
        return hidden.union(PAGES) if self._has_answer_goal and hidden >= _ORIGINAL_PAGES else hidden

    @cached_property
    def disabled_ids(self) -> frozenset[str]:
        return self.hidden.union(self.lock, ["training"] if find_training_lock(self.lock) else [])

    @cached_property
    def is_manual_calculation(self) -> bool:
        """Whether the step asks for answers with all views hidden, so that nothing may reveal them."""
        return self.hidden.issuperset(PAGES) and self._has_answer_goal

    @property
    def _has_answer_goal(self) -> bool:
        return any(isinstance(goal, AnswerGoal) for goal in self.goals)

    def format_labels(self) -> list[str]:
        return [goal.format_label(self.experiment) for goal in self.goals]

    def evaluate_goals(self, attempt: Attempt) -> list[GoalResult]:
        return [goal.evaluate_attempt(self.experiment, attempt) for goal in self.goals]

    def find_violated_locks(self, experiment: Experiment) -> list[Lock]:
        return find_violated_locks(self.lock, self.experiment, experiment)

    def build_solution(self) -> Attempt:
        """Return the attempt that "Show me" loads before it runs `show_me.press`."""
        start = self.experiment
        return Attempt(
            self.show_me.build_experiment(start) if self.show_me else start,
            {goal.key: format_answer(goal, start) for goal in self.goals if isinstance(goal, AnswerGoal)},
            frozenset(goal.what for goal in self.goals if isinstance(goal, ViewGoal)),
        )


def format_answer(goal: AnswerGoal, start: Experiment) -> str:
    """Format the answer to `goal` with the fewest significant digits that pass, at least four."""
    texts = [format_significant(goal.compute_answer(start), digits) for digits in range(4, 18)]
    return next((x for x in texts if goal.evaluate_attempt(start, Attempt(start, {goal.key: x})).is_met), texts[-1])


class Lesson(Record, frozen=True, kw_only=True, rename={"steps": "step"}):
    format: int
    id: Annotated[str, Meta(max_length=200)] = ""
    title: Text
    hand_in: bool = False  # True for a graded exercise.
    lecture: bool = False  # True if the steps are slides.
    steps: Annotated[list[LessonStep], Meta(min_length=1, max_length=MAX_STEPS)]

    @property
    def has_formulas(self) -> bool:
        """Whether $…$ in a step's texts is a formula. In format 1 it is plain text."""
        return self.format >= 2

    @property
    def max_points(self) -> float:
        return round(sum(goal.points for step in self.steps for goal in step.goals), 2)

    @property
    def is_individual(self) -> bool:
        """Whether each student gets their own numbers."""
        return any(step.vary for step in self.steps)

    @property
    def needs_student(self) -> bool:
        return any(step.vary and not step.variant_seed for step in self.steps)

    def build_review_lesson(self) -> Lesson:
        """Return a copy for a teacher's review, with all views shown and nothing to submit."""
        calculation = {"hide": ["data", "parts", "settings"], "open": ["calculation"]}
        steps = [
            structs.replace(x, show=None, guided=False, **(calculation if x.is_manual_calculation else {"hide": []}))
            for x in self.steps
        ]
        return structs.replace(self, id=f"{self.identity} marked", hand_in=False, steps=steps)

    def build_variant(self, student_id: str | None) -> Lesson:
        """Return a copy with the numbers of `student_id`, or with none drawn if that is None."""
        steps = list(self.steps)
        for index, step in enumerate(steps):
            seed = "" if student_id is None else compute_variant_seed(self.identity, index, student_id)
            if step.vary and step.variant_seed != seed:
                steps[index] = structs.replace(step, variant_seed=seed)
        return self if steps == self.steps else structs.replace(self, steps=steps)

    @property
    def identity(self) -> str:
        """The key that saved progress and submissions refer to."""
        return self.id or localize_text(self.title, "en")
