"""Replay a training run as the frames of an animation."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from perceptron_lab.experiment import edits, retraining, timeline
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.experiment.training import Training

_SLICE_SECONDS = 0.2


class ReplayFrame(NamedTuple):
    experiment: Experiment
    frame_count: int  # The length of the animation.


def replay_frames(experiment: Experiment, max_count: int) -> Iterator[ReplayFrame | None]:
    """Yield up to `max_count` frames, densest at the start and ending at the last epoch, each with the full history.

    Yield None several times a second, so that the caller can cancel. Train `experiment` first if it is untrained.
    """
    if not experiment.progress.epoch:
        bounded = edits.with_settings(experiment, epochs=retraining.get_epoch_limit(experiment))
        full_run = Training(timeline.add_checkpoint(bounded))
        for _epoch in full_run.run_slices():
            yield None
        experiment = full_run.experiment
    elif not experiment.history.checkpoints:
        history = experiment.history.with_checkpoint(edits.restore_initial_weights(experiment))
        experiment = replace(experiment, history=history)

    last_epoch, checkpoints = experiment.progress.epoch, dict[int, Experiment]()
    for target_epoch in np.rint(last_epoch * np.linspace(0, 1, max_count) ** 2).astype(int).tolist():
        checkpoint, epoch = timeline.find_replay_start(experiment, target_epoch)
        if max(checkpoints, default=-1) < epoch < last_epoch:
            checkpoints[epoch] = checkpoint

    source, training = None, None
    for epoch, checkpoint in checkpoints.items():
        if epoch > checkpoint.progress.epoch:
            if training is None or checkpoint is not source:
                source, training = checkpoint, Training(checkpoint)
            while steps := min(
                timeline.count_steps_until(training, epoch), training.engine.estimate_steps(_SLICE_SECONDS)
            ):
                if training.advance(steps):
                    break
                yield None
            checkpoint = training.experiment
        yield ReplayFrame(timeline.restore_checkpoint(experiment, checkpoint), len(checkpoints) + 1)
    yield ReplayFrame(experiment, len(checkpoints) + 1)
