"""Training of an experiment, shared by the GUI and the command line."""

import math
from collections.abc import Iterator
from dataclasses import fields, replace
from typing import Any

import numpy as np

from perceptron_lab.arrays import Floats, round_up
from perceptron_lab.errors import check_type, get_entry
from perceptron_lab.experiment.edits import with_settings
from perceptron_lab.experiment.feasibility import check_perceptron_feasibility
from perceptron_lab.experiment.metrics import ScoreSampler
from perceptron_lab.experiment.model import Experiment, RuleStep
from perceptron_lab.progress import track_progress
from perceptron_lab.training.engine import AdvanceResult, TrainingEngine
from perceptron_lab.training.losses import LOSS_NAMES
from perceptron_lab.training.settings import Settings, check_ranges
from perceptron_lab.training.stops import Stop
from perceptron_lab.training.train import train_in_slices
from perceptron_lab.translation import _

# The perceptron rule runs this many epochs before the feasibility check, so the user sees it fail.
FEASIBILITY_CHECK_EPOCH = 10
DEFAULT_EPOCH_LIMIT = 1000  # For a background run whose `settings.epochs` is None.
_MAX_PENDING_SLICES = 16
_SETTING_FIELDS = {field.name: field for field in fields(Settings) if field.compare}


def get_engine_settings(experiment: Experiment) -> Settings:
    settings = experiment.settings
    if experiment.data.is_regression:  # Regression has no correct or incorrect rows.
        return replace(settings, until_solved=False)
    # For the perceptron rule, an epoch with no mistakes means convergence.
    return replace(settings, until_solved=True) if settings.is_perceptron else settings


class Training:
    def __init__(self, experiment: Experiment) -> None:
        settings = get_engine_settings(experiment)
        settings.check_network(experiment.network)
        self.engine = TrainingEngine(
            experiment.network, experiment.build_training_data(), settings, experiment.progress
        )
        self.stop = Stop.NOT_YET
        self._initial, self._history = experiment, experiment.history
        self._snapshot: Experiment | None = experiment
        self._pending_losses: list[Floats] = []  # Not yet in the history.
        self._rule_step: RuleStep | None = None
        self._sampler = ScoreSampler(experiment)
        self.latest_loss = math.inf  # Of the last epoch: on the validation rows if there are any, else in training.
        self._needs_check = settings.is_perceptron and not experiment.data.is_regression

    def advance(self, steps: int, batch_size: int | None = None) -> Stop:
        if not self._initial.settings.is_perceptron:
            self._record_result(self.engine.run_steps(steps, batch_size))
            return self.stop
        # Run the last step separately, so that its update can be displayed.
        self._rule_step = None
        self._advance_perceptron(steps - 1)
        if not self.stop:
            before = self.engine.network
            self._advance_perceptron(1)
            row = int(self._initial.splits.train[self.engine.visited_rows[-1]])
            self._rule_step = RuleStep(row, before, self.engine.network)
        return self.stop

    def run_slices(self) -> Iterator[int]:
        """Train until a stop condition is met, yielding the current epoch several times a second."""
        self._initial.settings.check_trainable(self._initial.network)
        while self._needs_check:
            self._rule_step = None
            self._advance_perceptron(min(self.engine.estimate_steps(0.1), self._steps_until_check))
            yield self.engine.epoch
            if self.stop:
                return
        for result in train_in_slices(self.engine):
            self._rule_step = None
            self._record_result(result)
            yield self.engine.epoch

    def record_scores(self) -> None:
        """Add the current accuracy or R² to the history."""
        self._history = self._history.with_scores(self.engine.epoch, *self._sampler.measure_scores(self.engine.network))
        self._snapshot = self._snapshot and replace(self._snapshot, history=self._history)

    @property
    def _steps_until_check(self) -> int:
        epochs = FEASIBILITY_CHECK_EPOCH - 1 - self.engine.epoch % FEASIBILITY_CHECK_EPOCH
        return self.engine.steps_left_in_epoch + epochs * len(self._initial.splits.train)

    def _advance_perceptron(self, steps: int) -> None:
        """Run `steps` updates, checking feasibility at the same row however the steps are sliced."""
        until_check = self._steps_until_check if self._needs_check else steps + 1
        self._record_result(self.engine.run_steps(min(steps, until_check)))
        if self._needs_check and (self.stop == Stop.EPOCHS or (steps >= until_check and not self.stop)):
            self.stop = check_perceptron_feasibility(self._initial) or self.stop
            self._needs_check = self.stop in (Stop.INSEPARABLE, Stop.FROZEN)
        if steps > until_check and not self.stop:
            self._record_result(self.engine.run_steps(steps - until_check))

    def _record_result(self, result: AdvanceResult) -> None:
        self.stop, self._snapshot = result.stop, None
        if len(result.losses):
            self._pending_losses.append(result.losses)
            train, validation = (result.losses[-1, LOSS_NAMES.index(name)] for name in ("train", "validation"))
            self.latest_loss = float(train if math.isnan(validation) else validation)
        if len(self._pending_losses) >= _MAX_PENDING_SLICES:
            self._flush_losses()

    def _flush_losses(self) -> None:
        if self._pending_losses:
            self._history = self._history.with_losses(np.concatenate(self._pending_losses), self.engine.epoch)
            self._pending_losses = []

    @property
    def experiment(self) -> Experiment:
        """A snapshot of the current state."""
        if self._snapshot is None:
            self._flush_losses()
            before = self._initial
            self._snapshot = replace(
                before,
                network=self._rule_step.after if self._rule_step else self.engine.network,
                rule_step=self._rule_step,
                initial_network=before.initial_network or before.network,
                progress=self.engine.progress,
                history=self._history,
            )
        return self._snapshot


def trained(experiment: Experiment, **settings: Any) -> Experiment:
    """Train `experiment` until a stop condition is met, and return the result. `settings` override its own."""
    check_type(experiment, (Experiment,), "experiment", _("Give a network its data with lab.build_experiment."))
    if settings:
        for name in settings:
            get_entry(_SETTING_FIELDS, name, "settings")
        check_ranges(settings)
        experiment = with_settings(experiment, **settings)
        experiment.settings.check_applicable(settings)
    training, first_epoch, epochs = Training(experiment), experiment.progress.epoch, experiment.settings.epochs
    epoch_count = round_up(first_epoch + 1, epochs) - first_epoch if epochs else math.inf
    for _epoch in track_progress(training.run_slices(), lambda: (training.engine.epoch - first_epoch) / epoch_count):
        pass
    return training.experiment
