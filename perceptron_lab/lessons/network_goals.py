from dataclasses import replace
from functools import lru_cache
from typing import Annotated, Literal

from msgspec import Meta

from perceptron_lab.data.dataset import Dataset
from perceptron_lab.errors import LabError, get_entry
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.experiment.score import Score, format_accuracy
from perceptron_lab.lessons.experiment_spec import TargetTable, parse_truth_table
from perceptron_lab.lessons.goals import NO_RESULT, Attempt, Goal, GoalResult, RangeGoal
from perceptron_lab.lessons.unit_names import find_parameter, format_display_name
from perceptron_lab.network.activations import ACTIVATIONS
from perceptron_lab.numerals import format_significant
from perceptron_lab.training.losses import CROSS_ENTROPY
from perceptron_lab.training.settings import has_probability_outputs
from perceptron_lab.translation import N_, _


@lru_cache(maxsize=2)
def _compute_score(start: Experiment, current: Experiment, data: Dataset) -> Score | None:
    """Score the network of `current` on `data`, with the loss of `start`."""
    if any(max(feature.columns) >= data.inputs.shape[1] for feature in current.features):
        return None
    settings = replace(current.settings, loss=start.settings.get_effective().loss, patience=start.settings.patience)
    is_unchanged = current.data is data and current.settings == settings
    return (current if is_unchanged else replace(current, data=data, settings=settings)).score


def _require_rows(start: Experiment, split: str) -> None:
    if not len(start.splits.test if split == "test" else start.splits.train):
        raise LabError(_("The data has no such rows to measure. Change the goal or the test share."))


class TruthTableGoal(Goal, frozen=True, kw_only=True, tag="truth-table"):
    outputs: TargetTable | None = None  # By default, the targets of the step's own table.

    def _get_table(self, start: Experiment) -> Dataset:
        table = start.data if self.outputs is None else parse_truth_table(self.outputs)
        if not table.is_truth_table:
            raise LabError(_("This data is not a truth table. Use an accuracy goal."))
        if table.inputs.shape[1] != start.data.inputs.shape[1]:
            raise LabError(_("Give {rows} outputs, one for each row.").format(rows=2 ** start.data.inputs.shape[1]))
        return table

    def _describe_goal(self, start: Experiment) -> str:
        rows = ("".join(map(str, row)) for row in self._get_table(start).labels.tolist())
        if self.outputs is None:
            return _("Every row of the truth table is right")
        return _("From the top row down, the outputs are {outputs}").format(outputs=", ".join(rows))

    def evaluate_attempt(self, start: Experiment, attempt: Attempt) -> GoalResult:
        table = self._get_table(start)
        score = _compute_score(start, attempt.experiment, table)
        if score is None:
            return NO_RESULT
        correct_count = len(table) - int(score.is_misclassified.sum())
        template = _("{correct:,} of {total:,}")
        text = template.format(correct=correct_count, total=len(table))  # Excel parses 3/4 as a date.
        return GoalResult(text, correct_count == len(table), f"{correct_count}/{len(table)}")


class AccuracyGoal(RangeGoal, frozen=True, kw_only=True, tag="accuracy"):
    rows: Literal["all", "train", "test"] = "all"  # "all" is the test rows and the training rows, separately.

    def _format_value(self, value: float) -> str:
        return format_significant(100 * value, 6) + "%"

    def _describe_goal(self, start: Experiment) -> str:
        _require_rows(start, self.rows)
        if start.data.is_regression:
            raise LabError(_("This data has numbers as targets, so it has no accuracy. Use a loss goal."))
        if max(self.at_least or 0, self.at_most or 0) > 1:
            raise LabError(_("An accuracy goes from 0 to 1. Write 95% as 0.95."))
        titles = {"all": _("Accuracy"), "train": _("Train accuracy"), "test": _("Test accuracy")}
        return self._format_bounds(titles[self.rows])

    def evaluate_attempt(self, start: Experiment, attempt: Attempt) -> GoalResult:
        score = _compute_score(start, attempt.experiment, start.data)
        if score is None:
            return NO_RESULT
        results = [
            self._evaluate_value(correct_count / part.row_count, format_accuracy(correct_count, part.row_count))
            for name, part in (("test", score.test), ("train", score.train))
            if self.rows in ("all", name) and part and (correct_count := part.correct_count) is not None
        ]
        if len(results) < 2:
            return results[0] if results else NO_RESULT
        test, train = results
        display_text = _("test {test}, train {train}").format(test=test.display_text, train=train.display_text)
        # The value is the test accuracy, unless only the training accuracy misses the goal.
        return (train if test.is_met and not train.is_met else test)._replace(display_text=display_text)


class LossGoal(RangeGoal, frozen=True, kw_only=True, tag="loss"):
    rows: Literal["train", "test"] = "train"

    def _describe_goal(self, start: Experiment) -> str:
        _require_rows(start, self.rows)
        return self._format_bounds(_("Test loss") if self.rows == "test" else _("Train loss"))

    def evaluate_attempt(self, start: Experiment, attempt: Attempt) -> GoalResult:
        current = attempt.experiment
        if start.settings.get_effective().loss == CROSS_ENTROPY.name and not has_probability_outputs(current.network):
            return NO_RESULT
        score = _compute_score(start, current, start.data)
        part = score and (score.test if self.rows == "test" else score.train)
        return self._evaluate_value(part.loss) if part else NO_RESULT


SIZE_LABELS = {
    "neurons": N_("Neurons"),
    "hidden-neurons": N_("Hidden neurons"),
    "hidden-layers": N_("Hidden layers"),
    "weights": N_("Weights and biases"),
}


class SizeGoal(RangeGoal, frozen=True, kw_only=True, tag="size"):
    of: str = "neurons"

    def _describe_goal(self, start: Experiment) -> str:
        return self._format_bounds(_(get_entry(SIZE_LABELS, self.of)))

    def evaluate_attempt(self, start: Experiment, attempt: Attempt) -> GoalResult:
        layers = attempt.experiment.network.layers
        if self.of == "hidden-layers":
            return self._evaluate_value(len(layers) - 1)
        if self.of == "weights":
            return self._evaluate_value(sum(int(layer.present.sum()) for layer in layers))
        selected = layers if self.of == "neurons" else layers[:-1]
        return self._evaluate_value(sum(len(layer.units) for layer in selected))


class ActivationGoal(Goal, frozen=True, kw_only=True, tag="activations"):
    allowed: Annotated[list[str], Meta(min_length=1)]
    of: Literal["all", "hidden", "outputs"] = "all"

    def _describe_goal(self, start: Experiment) -> str:
        templates = {
            "all": _("Every neuron uses {activations}"),
            "hidden": _("The hidden neurons use {activations}"),
            "outputs": _("The outputs use {activations}"),
        }
        titles = (_(get_entry(ACTIVATIONS, name).title) for name in self.allowed)
        return templates[self.of].format(activations=" / ".join(titles))

    def evaluate_attempt(self, start: Experiment, attempt: Attempt) -> GoalResult:
        layers = attempt.experiment.network.layers
        selected = {"all": layers, "hidden": layers[:-1], "outputs": layers[-1:]}[self.of]
        used = sorted({name for layer in selected for name in layer.activations})
        return GoalResult(" ".join(used), set(used) <= set(self.allowed)) if used else NO_RESULT


class WeightGoal(RangeGoal, frozen=True, kw_only=True, tag="weight"):
    of: str

    def _describe_goal(self, start: Experiment) -> str:
        return self._format_bounds(format_display_name(start, find_parameter(start.network, self.of)))

    def evaluate_attempt(self, start: Experiment, attempt: Attempt) -> GoalResult:
        parameter, network = find_parameter(start.network, self.of), attempt.experiment.network
        return self._evaluate_value(network.get_value(parameter)) if network.find_parameter(parameter) else NO_RESULT


NetworkGoal = TruthTableGoal | AccuracyGoal | LossGoal | SizeGoal | ActivationGoal | WeightGoal
