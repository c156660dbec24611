"""The options of an exercise, and the templates that preset them. The form and the command line share them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from msgspec import structs

from perceptron_lab.errors import get_entry
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.lessons.exercise import (
    CALCULATION_LOCKS,
    HIDDEN_FOR_CALCULATION,
    HIDDEN_WITHOUT_TRAINING,
    build_answer_goals,
    build_exercise,
    build_start,
)
from perceptron_lab.lessons.model import AnyGoal, Lesson
from perceptron_lab.lessons.network_goals import AccuracyGoal, ActivationGoal, LossGoal, SizeGoal, TruthTableGoal
from perceptron_lab.network.activations import ACTIVATIONS
from perceptron_lab.translation import N_


@dataclass(frozen=True, kw_only=True)
class GoalOptions:
    kinds: frozenset[str]  # Of "table", "accuracy", "loss", "size", "activations" and "answers".
    points: Mapping[str, float] = field(default_factory=dict)  # For each goal of a kind; 1 by default.
    min_accuracy: float = 95  # In percent.
    accuracy_rows: Literal["all", "train", "test"] = "all"
    max_loss: float = 0.05
    loss_rows: Literal["train", "test"] = "train"
    max_size: float = 1
    size_measure: str = "neurons"
    activations: frozenset[str] = frozenset()
    quantities: frozenset[str] = frozenset()
    row: int | None = 1  # None for the training rows together.
    tolerance: float = 0.001

    def build_goals(self, start: Experiment) -> list[AnyGoal]:
        allowed = [name for name in ACTIVATIONS if name in self.activations]
        quantities = self.quantities if "answers" in self.kinds else ()
        goals: dict[str, list[AnyGoal]] = {
            "table": [TruthTableGoal()],
            "accuracy": [AccuracyGoal(at_least=round(min(self.min_accuracy, 100) / 100, 12), rows=self.accuracy_rows)],
            "loss": [LossGoal(at_most=self.max_loss, rows=self.loss_rows)],
            "size": [SizeGoal(at_most=self.max_size, of=self.size_measure)],
            "activations": [ActivationGoal(allowed=allowed)] if allowed else [],
            "answers": build_answer_goals(start, quantities, self.row or None, self.tolerance),
        }
        return [
            structs.replace(goal, points=self.points.get(kind, 1))
            for kind in goals
            if kind in self.kinds
            for goal in goals[kind]
        ]


class Setup(NamedTuple):
    start_mode: str  # A key of START_MODES.
    locked: frozenset[str] = frozenset({"data", "inputs"})
    hidden: frozenset[str] = frozenset({"data"})


@dataclass(frozen=True)
class ExerciseOptions:
    goals: GoalOptions
    setup: Setup
    is_individual: bool = False
    total_points: float | None = None  # By default, the sum of the goals' points.

    def build_lesson(self, solution: Experiment, title: str, task: str) -> Lesson:
        start_mode, locked, hidden = self.setup
        start = build_start(solution, start_mode)
        return build_exercise(
            *(title, task, start, self.goals.build_goals(start), sorted(locked), sorted(hidden)),
            is_individual=self.is_individual,
            total_points=self.total_points,
        )


class Template(NamedTuple):
    title: str
    summary: str  # For the teacher.
    task: str  # For the student.
    setup: Setup
    quantities: tuple[str, ...] = ()  # The typed numbers. Without any, the network is scored.
    limits_size: bool = False


CALCULATION_SETUP = Setup("as-is", CALCULATION_LOCKS, HIDDEN_FOR_CALCULATION)
DEFAULT_TEMPLATE = "train"
TEMPLATES = {
    "forward": Template(
        N_("Forward pass"),
        N_("Students calculate each neuron's sum and output."),
        N_("Calculate each value by hand, from the inputs to the outputs."),
        CALCULATION_SETUP,
        ("sum", "output"),
    ),
    "backprop": Template(
        N_("One step of backpropagation"),
        N_("Students calculate the forward pass, the loss, the deltas and the new weights."),
        N_("Calculate one step of training by hand: forward, backward, and then the update."),
        CALCULATION_SETUP,
        ("sum", "output", "loss", "delta", "update"),
    ),
    "weights": Template(
        N_("Set the weights by hand"),
        N_("Students get your neurons with weights of 0, and cannot train."),
        N_("Find weights and biases that meet the goals, without training."),
        Setup(
            "zeros", frozenset({"data", "inputs", "wiring", "training"}), HIDDEN_WITHOUT_TRAINING | {"data", "layers"}
        ),
    ),
    "train": Template(
        N_("Train a network"),
        N_("Students get your neurons with new weights, and train them on your data."),
        N_("Train the network until it meets the goals."),
        Setup("random"),
    ),
    "design": Template(
        N_("Design a small network"),
        N_("Students start from the inputs alone, and may use no more neurons than you did."),
        N_("Build a network that meets the goals."),
        Setup("empty"),
        limits_size=True,
    ),
}


def build_options(template_name: str, solution: Experiment) -> ExerciseOptions:
    """Return the options of the template `template_name`, with the goals that suit `solution`."""
    template, data, layers = get_entry(TEMPLATES, template_name), solution.data, solution.network.layers
    score_kind = "table" if data.is_truth_table else "loss" if data.is_regression else "accuracy"
    goals = GoalOptions(
        kinds=frozenset(["answers" if template.quantities else score_kind, *["size"] * template.limits_size]),
        max_size=sum(len(layer.units) for layer in layers),
        activations=frozenset(name for layer in layers for name in layer.activations),
        quantities=frozenset(template.quantities or TEMPLATES["forward"].quantities),
    )
    setup = template.setup
    # Only gradient descent needs random weights, to break the symmetry.
    if setup.start_mode == "random" and solution.settings.is_perceptron:
        setup = setup._replace(start_mode="zeros")
    return ExerciseOptions(goals, setup, is_individual=bool(template.quantities))
