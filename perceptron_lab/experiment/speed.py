"""Conversion of the speed slider's value to training steps per second."""

import math

from perceptron_lab.experiment.model import Experiment

MIN_SPEED, DEFAULT_SPEED, MAX_SPEED = 0, 10, 20

_DEFAULT_RUN_SECONDS = 6  # Duration of the configured epochs at DEFAULT_SPEED.
_MIN_STEP_RATE = 1.5  # steps per second
_MAX_SPEEDUP = 100


def compute_step_rate(experiment: Experiment, speed: int) -> float:
    if speed >= MAX_SPEED:
        return math.inf
    settings, row_count = experiment.settings, len(experiment.splits.train)
    # The perceptron rule usually converges within a few epochs, whatever the limit.
    epochs = 8 if settings.is_perceptron else min(settings.epochs or 500, 5000)
    step_count = epochs * math.ceil(row_count / settings.get_batch_size(row_count))
    rate = max(step_count / _DEFAULT_RUN_SECONDS, 2 * _MIN_STEP_RATE)
    if speed < DEFAULT_SPEED:
        return float(rate * (_MIN_STEP_RATE / rate) ** ((DEFAULT_SPEED - speed) / (DEFAULT_SPEED - MIN_SPEED)))
    return float(rate * _MAX_SPEEDUP ** ((speed - DEFAULT_SPEED) / (MAX_SPEED - 1 - DEFAULT_SPEED)))
