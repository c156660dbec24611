"""PyTorch's learning rate schedules. The rate depends only on the epoch, so a run can resume anywhere."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from perceptron_lab.network.activations import Values
from perceptron_lab.translation import N_


@dataclass(frozen=True)
class Schedule:
    name: str
    title: str
    # (initial rate, completed epochs, **hyperparameters) -> rate. It is traced, so it may use only NumPy operations.
    compute_rate: Callable[..., Values]
    torch_class: str = ""  # In `torch.optim.lr_scheduler`.
    hyperparameters: Mapping[str, str] = field(default_factory=dict)  # PyTorch's keyword for each `Settings` field.


def compute_step_rate(rate: Values, epoch: Values, step_size: Values, gamma: Values) -> Values:
    return rate * gamma ** (epoch // step_size)


def compute_cosine_rate(rate: Values, epoch: Values, t_max: Values, eta_min: Values) -> Values:
    return eta_min + (rate - eta_min) * (1 + np.cos(math.pi * epoch / t_max)) / 2


CONSTANT = Schedule("constant", N_("Constant"), lambda rate, epoch: rate)
STEP_DECAY = Schedule(
    "step", N_("Step decay"), compute_step_rate, "StepLR", {"step_size": "step_size", "gamma": "gamma"}
)
COSINE = Schedule(
    "cosine", N_("Cosine"), compute_cosine_rate, "CosineAnnealingLR", {"t_max": "T_max", "eta_min": "eta_min"}
)
SCHEDULES = {schedule.name: schedule for schedule in (CONSTANT, STEP_DECAY, COSINE)}
