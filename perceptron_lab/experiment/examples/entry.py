from collections.abc import Callable
from dataclasses import dataclass

from perceptron_lab.experiment.model import Experiment

ExperimentFactory = Callable[[], Experiment]


@dataclass(frozen=True)
class Example:
    name: str
    group: str
    title: str
    build: ExperimentFactory
    is_for_training: bool = True  # Others are wired by hand, or show a failure.
