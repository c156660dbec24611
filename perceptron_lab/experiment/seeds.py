"""One experiment from many seeds: a sweep with no factors."""

from collections.abc import Callable, Sequence

from perceptron_lab.experiment.model import Experiment
from perceptron_lab.experiment.sweeps.runner import Runner, Trial
from perceptron_lab.experiment.sweeps.sweep import Sweep


def train_seeds(
    experiment: Experiment,
    seeds: Sequence[int],
    on_progress: Callable[[int], object] | None = None,
    workers: int | None = None,
) -> list[Trial]:
    """Run `trained(restarted(experiment, seed))` for each seed. `on_progress` gets the completed count."""
    sweep = Sweep(experiment, {}, seeds, runner=Runner(workers))
    for count, _trial in enumerate(sweep.run_trials(), 1):
        if on_progress:
            on_progress(count)
    return sweep.trials
