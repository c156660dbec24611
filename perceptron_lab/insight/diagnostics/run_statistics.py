from functools import cached_property

import numpy as np

from perceptron_lab.arrays import Floats, Ints
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.experiment.score import Score
from perceptron_lab.experiment.success import meets_success_threshold
from perceptron_lab.insight.diagnostics.inactive_units import InactiveUnits, find_inactive_units
from perceptron_lab.network.layer import Unit
from perceptron_lab.training.losses import PassBuffers
from perceptron_lab.training.passes import evaluate_rows, run_passes

MAX_SAMPLE_ROWS = 400
MIN_EPOCHS = 10  # Before a plateau can be reported.
RECENT_POINTS = 8  # Of the loss curve.


def sample_training_rows(experiment: Experiment, max_rows: int) -> Ints:
    """Return a deterministic sample of at most `max_rows` training row indices."""
    rows = experiment.splits.train
    return rows if len(rows) <= max_rows else np.random.default_rng(0).choice(rows, max_rows, replace=False)


class RunStatistics:
    def __init__(self, experiment: Experiment, score: Score | None) -> None:
        self.experiment, self.network, self.score = experiment, experiment.network, score
        self.losses = experiment.history.series["train"]

    @cached_property
    def sample(self) -> tuple[Floats, Floats]:
        rows = sample_training_rows(self.experiment, MAX_SAMPLE_ROWS)
        return self.experiment.encode_rows(rows), self.experiment.targets[rows]

    @cached_property
    def buffers(self) -> PassBuffers:
        """The forward and backward pass on `sample`."""
        return run_passes(self.network, *self.sample, self.experiment.settings).buffers

    @cached_property
    def inactive_units(self) -> InactiveUnits:
        return find_inactive_units(self.network, self.buffers.pre_activations, self.buffers.outputs)

    @cached_property
    def hidden_layers(self) -> list[list[Unit]]:
        """The hidden neurons that are not muted, by layer."""
        layers = ([unit for unit in units if not unit.muted] for units in self.network.layer_units[1:-1])
        return [layer for layer in layers if layer]

    def get_indices(self, units: list[Unit]) -> list[int]:
        return [self.network.get_index(unit.id) for unit in units]

    def is_trainable(self, unit: Unit) -> bool:
        layer_index, index = self.network.locations[unit.id]
        layer = self.network.layers[layer_index - 1]
        return not unit.muted and bool((layer.present[:, index] & ~layer.frozen[:, index]).any())

    @cached_property
    def is_failing(self) -> bool:
        return self.experiment.progress.has_started and not meets_success_threshold(self.experiment, self.score)

    @cached_property
    def has_plateaued(self) -> bool:
        """Whether the run is failing and its second half reduced the loss by at most 5%."""
        if len(self.losses) < MIN_EPOCHS or not self.is_failing:
            return False
        if not self.experiment.settings.optimizer_spec.has_loss:  # The mistake count does not measure convergence.
            return True
        half = len(self.losses) // 2
        return bool(np.median(self.losses[-3:]) >= 0.95 * np.median(self.losses[half - 1 : half + 2]))

    @cached_property
    def initial_loss(self) -> float:
        """The loss of the initial network on `sample`."""
        initial = self.experiment.initial_network or self.network
        return float(evaluate_rows(initial, *self.sample, self.experiment.settings.get_effective().loss)[1].mean())
