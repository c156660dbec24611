"""Freezing one parameter while the user drags it during training."""

from dataclasses import dataclass, replace

from perceptron_lab.experiment.model import Experiment
from perceptron_lab.network.edits import set_frozen
from perceptron_lab.network.layer import Parameter
from perceptron_lab.network.model import Network


@dataclass(frozen=True)
class TemporaryFreeze:
    """Unlike a permanent freeze, it preserves the initial weights and the optimizer state."""

    parameter: Parameter
    earlier_checkpoints: tuple[Experiment, ...]  # Any freezes in these are permanent.

    def apply_to(self, experiment: Experiment) -> Experiment:
        # A file whose two networks differ in structure does not load, and an autosave can occur during the drag.
        initial_network = experiment.initial_network and set_frozen(experiment.initial_network, [self.parameter])
        network = set_frozen(experiment.network, [self.parameter])
        return replace(experiment, network=network, initial_network=initial_network)

    def release_from(self, experiment: Experiment) -> Experiment:
        """Unfreeze the parameter, also in newer checkpoints, which can then no longer be replayed."""
        history = experiment.history
        checkpoints, valid_until_epochs = list(history.checkpoints), list(history.valid_until_epochs)
        for i, checkpoint in enumerate(history.checkpoints):
            if checkpoint not in self.earlier_checkpoints:
                checkpoints[i], valid_until_epochs[i] = self._unfreeze_experiment(checkpoint), checkpoint.progress.epoch
        history = replace(history, checkpoints=tuple(checkpoints), valid_until_epochs=tuple(valid_until_epochs))
        return replace(self._unfreeze_experiment(experiment), history=history)

    def _unfreeze_experiment(self, experiment: Experiment) -> Experiment:
        def unfreeze_network(network: Network) -> Network:
            is_frozen = network.find_parameter(self.parameter) and network.is_frozen(self.parameter)
            return set_frozen(network, [self.parameter], False) if is_frozen else network

        initial_network = experiment.initial_network and unfreeze_network(experiment.initial_network)
        return replace(experiment, network=unfreeze_network(experiment.network), initial_network=initial_network)
