"""Checkpoints and replay. Runs are deterministic, so a few checkpoints reproduce every epoch."""

from dataclasses import replace

from perceptron_lab.experiment.history import MAX_CHECKPOINTS
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.experiment.training import Training
from perceptron_lab.training.stops import Stop


def add_checkpoint(experiment: Experiment) -> Experiment:
    """Return `experiment` with its current state as the last checkpoint."""
    before = experiment.history
    history = before.truncate_after(experiment.progress.epoch, experiment.progress.row)
    if list(map(id, before.paused_state)) == list(map(id, _get_state_parts(experiment))):
        # No edit followed the pause, so a replay from an earlier checkpoint can pass through it.
        history = replace(history, valid_until_epochs=before.valid_until_epochs[: len(history.checkpoints)])
    return replace(experiment, history=history.with_checkpoint(experiment))


def _get_state_parts(experiment: Experiment) -> tuple[object, ...]:
    """Return everything that the next training step depends on."""
    return experiment.network, experiment.progress, experiment.settings, experiment.data, experiment.features


class RecordedTraining(Training):
    """Training that records evenly spaced checkpoints and scores at any speed."""

    def __init__(self, experiment: Experiment) -> None:
        super().__init__(add_checkpoint(experiment))
        self._planned_epochs = min(experiment.settings.epochs or 0, 2000)
        self._is_replayable = True

    @property
    def experiment(self) -> Experiment:
        """A snapshot, with `history.paused_state` set if a replay would pass through it."""
        current = super().experiment
        if self._is_replayable and not self.stop and not current.history.paused_state:
            history = replace(current.history, paused_state=_get_state_parts(current))
            current = self._snapshot = replace(current, history=history)
        return current

    def advance(self, steps: int, batch_size: int | None = None) -> Stop:
        self._is_replayable &= batch_size is None
        if not len(self._history.scores):
            self.record_scores()
        while True:
            last = self._history.checkpoints[-1].progress.epoch
            next_epoch = last + max(1, max(last, self._planned_epochs) // MAX_CHECKPOINTS)
            step_count = min(steps, count_steps_until(self, next_epoch))
            stop, steps = super().advance(step_count, batch_size), steps - step_count
            if stop or self.engine.epoch >= next_epoch:
                self.record_scores()
            if self.engine.epoch >= next_epoch:
                current = super().experiment
                self._history = self._history.with_checkpoint(current)
                self._snapshot = replace(current, history=self._history)
            if stop or not steps:
                return stop


def count_steps_until(training: Training, epoch: int) -> int:
    engine = training.engine
    if epoch <= engine.epoch:
        return 0
    return engine.steps_left_in_epoch + (epoch - engine.epoch - 1) * engine.steps_per_epoch


def find_replay_start(experiment: Experiment, epoch: int) -> tuple[Experiment, int]:
    """Return the checkpoint to replay from, and the reproducible epoch nearest to `epoch`."""
    history = experiment.history

    def find_nearest_epoch(checkpoint: Experiment, valid_until: float) -> int:
        return max(checkpoint.progress.epoch, int(min(epoch, valid_until, history.last_epoch)))

    candidates = [
        (checkpoint, find_nearest_epoch(checkpoint, valid_until))
        for checkpoint, valid_until in zip(history.checkpoints, history.valid_until_epochs, strict=True)
    ]
    if epoch >= history.last_epoch:
        return candidates[-1]
    # A mid-epoch checkpoint counts as half an epoch past that epoch's start.
    return min(
        reversed(candidates), key=lambda candidate: abs(max(candidate[1], _get_fractional_epoch(candidate[0])) - epoch)
    )


def _get_fractional_epoch(checkpoint: Experiment) -> float:
    return checkpoint.progress.epoch + 0.5 * (checkpoint.progress.row > 0)


def restore_checkpoint(current: Experiment, checkpoint: Experiment) -> Experiment:
    """Return `checkpoint` with the history of `current`, so that later epochs remain reachable."""
    positions = {id_: position for id_, position in current.positions.items() if id_ in checkpoint.network.locations}
    return replace(
        checkpoint,
        history=current.history,
        positions=positions,
        answers=current.answers,
        arrangement=current.arrangement,
        kept_runs=current.kept_runs,
    )
