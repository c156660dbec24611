"""Places the questions of a lesson step on the timeline of one update."""

from collections.abc import Sequence

import numpy as np

from perceptron_lab.experiment.model import Experiment
from perceptron_lab.insight.calculation.playback import Phase, Playback
from perceptron_lab.insight.trace import Address
from perceptron_lab.lessons.goals import AnswerGoal, GoalResult
from perceptron_lab.lessons.model import LessonStep


class StepQuestions:
    """The answer goals of `step` that concern `row`. Unless `is_guided`, only the givens are ever revealed."""

    def __init__(self, step: LessonStep, row: int, is_guided: bool) -> None:
        self.playback, self.is_guided = Playback(step.experiment, row), is_guided
        self.addresses = {  # By goal index.
            index: goal.get_address(step.experiment)
            for index, goal in enumerate(step.goals)
            if isinstance(goal, AnswerGoal) and _find_row(step, goal) == row
        }

    def get_marks(self, results: Sequence[GoalResult]) -> dict[Address, bool]:
        """Return whether each question may be shown as answered correctly."""
        return {address: self.is_guided and results[index].is_met for index, address in self.addresses.items()}

    def find_current(self, marks: dict[Address, bool]) -> Address:
        """Return the first open question in calculation order, or else the last question."""
        addresses = sorted(marks, key=self.playback.get_reveal_time)
        return next((address for address in addresses if not marks[address]), addresses[-1])

    def find_time_range(self, marks: dict[Address, bool], experiment: Experiment) -> tuple[float, float] | None:
        """Return the times from the start of the current pass to the current question.

        Return None if `experiment` is neither the step's initial state nor the result of its update.
        """
        playback, start = self.playback, self.playback.experiment
        is_same_task = (experiment.data, experiment.features) == (start.data, start.features)
        if not (is_same_task and experiment.network.has_same_structure(start.network)):
            return None
        changes = experiment.network.parameters - start.network.parameters
        loss_time, gradient_time = (playback.phases.index(Phase(kind)) for kind in ("loss", "gradient"))
        if changes.any():
            is_applied = self.is_guided and np.allclose(changes, playback.parameter_changes, rtol=1e-6, atol=1e-12)
            return (gradient_time, playback.duration) if is_applied else None
        if not self.is_guided:
            return 1, 1
        # The weights are givens, so their labels stay until the update is applied.
        stop = min(playback.get_reveal_time(self.find_current(marks)), gradient_time)
        return (0 if stop < loss_time + 1 else loss_time), stop


def build_questions(step: LessonStep, is_exercise: bool) -> StepQuestions | None:
    """Return the questions for the diagram, or None if `step` is not a calculation on one row."""
    rows = (_find_row(step, goal) for goal in step.goals if isinstance(goal, AnswerGoal))
    row = next((row for row in rows if row is not None), None)
    if row is None or not (step.guided or step.is_manual_calculation):
        return None
    return StepQuestions(step, row, step.guided and not is_exercise)


def _find_row(step: LessonStep, goal: AnswerGoal) -> int | None:
    """Return the index of the only row that `goal` concerns, or None for a batch."""
    rows = step.experiment.splits.train if goal.row is None else [goal.row - 1]
    return int(rows[0]) if len(rows) == 1 else None
