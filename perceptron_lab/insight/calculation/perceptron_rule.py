from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from perceptron_lab.experiment.model import Experiment, RuleStep
from perceptron_lab.experiment.timeline import RecordedTraining
from perceptron_lab.experiment.training import Training
from perceptron_lab.network.layer import Parameter


class ParameterChange(NamedTuple):
    """after = before + rate × (target − output) × signal, unless it is frozen."""

    parameter: Parameter
    before: float
    signal: float
    after: float
    is_frozen: bool


@dataclass(frozen=True)
class RuleUpdate:
    step: RuleStep
    unit: int
    output: float
    target: float
    changes: list[ParameterChange]  # The first links, then the bias.

    @property
    def is_mistake(self) -> bool:
        return self.output != self.target


def explain_last_update(experiment: Experiment, preferred: int | None = None, max_links: int = 0) -> RuleUpdate | None:
    """Return the update of a misclassified output (`preferred` if possible), or None if it is stale."""
    step, network, settings = experiment.rule_step, experiment.network, experiment.settings
    if step is None or step.after is not network or step.row >= len(experiment.data):
        return None
    if not (settings.is_perceptron and experiment.progress.has_started and experiment.fits_data):
        return None
    signals = step.before.run_forward(experiment.encode_rows([step.row]))[1][:, 0]
    outputs, targets = signals[network.layer_offsets[-2] :], experiment.targets[step.row]

    # Editing the row or the learning rate invalidates the explanation without changing the network.
    old, new = step.before.layers[-1], network.layers[-1]
    inputs = np.append(signals[new.first_source : network.layer_offsets[-2]], 1)
    with np.errstate(all="ignore"):
        increments = settings.learning_rate * np.outer(inputs, targets - outputs) * (new.present & ~new.frozen)
        if not (abs(old.values + increments - new.values) <= 1e-10 * (abs(old.values) + abs(increments))).all():
            return None

    ids = [unit.id for unit in network.outputs]
    index = max(range(len(ids)), key=lambda i: (outputs[i] != targets[i], ids[i] == preferred))
    *links, bias = network.get_parameters(ids[index])
    changes = [
        ParameterChange(
            parameter,
            step.before.get_value(parameter),
            1.0 if parameter.source is None else float(signals[network.get_index(parameter.source)]),
            network.get_value(parameter),
            network.is_frozen(parameter),
        )
        for parameter in (*links[:max_links], bias)
    ]
    return RuleUpdate(step, ids[index], float(outputs[index]), float(targets[index]), changes)


def train_to_next_mistake(experiment: Experiment) -> Training:
    """Train through the next misclassified row, or until a stop condition."""
    training = RecordedTraining(experiment)
    assert experiment.score is not None
    is_wrong = (experiment.score.outputs != experiment.targets).any(axis=1)[experiment.splits.train]
    # Correct rows cause no update, so a scratch engine only has to reveal the row order.
    engine, step_count = Training(experiment).engine, 0
    for _epoch in range(2):
        remaining = engine.steps_left_in_epoch
        engine.run_steps(remaining)
        (wrong,) = is_wrong[engine.visited_rows[-remaining:]].nonzero()
        step_count += int(wrong[0]) + 1 if len(wrong) else remaining
        if len(wrong):
            break
    training.advance(step_count)
    return training
