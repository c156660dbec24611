from collections.abc import Callable, Mapping
from typing import Any

from perceptron_lab.experiment.model import Experiment
from perceptron_lab.experiment.sweeps.runner import Runner, Trial
from perceptron_lab.experiment.sweeps.sweep import Sweep
from perceptron_lab.gui.core.options import Options
from perceptron_lab.gui.plotting.thumbnails import Thumbnail
from perceptron_lab.gui.tasks.worker import Job, call_on_gui_thread, lower_thread_priority
from perceptron_lab.insight.geometry.projection import select_plane


class SweepSession:
    """A sweep as a job for a worker, and the thumbnails of its trials."""

    def __init__(
        self,
        experiment: Experiment,
        options: Options,
        vary: Mapping[str, str],
        seed_count: int,
        tune_rate: bool,
        on_validated: Callable[[], object],
    ) -> None:
        """`on_validated` runs on the GUI thread once `sweep` is set, and training waits for it."""
        self._on_validated = on_validated
        self._experiment, self._options = experiment, options
        self._vary, self._seed_count, self._tune_rate = vary, seed_count, tune_rate
        self.sweep: Sweep | None = None  # Set once it is validated.
        self.thumbnails: dict[Trial, Thumbnail] = {}
        self.job = Job(self._run_sweep)

    def _run_sweep(self, job: Job[Any]) -> None:
        runner = Runner(records_scores=True, cancel_event=job.cancel_event)
        sweep = Sweep(self._experiment, self._vary, range(self._seed_count), self._tune_rate, runner)
        start = sweep.variants[0].experiment
        start.settings.check_trainable(start.network)  # Fail before the previous results are replaced.
        start.build_training_data()
        self.sweep, shown_count = sweep, len(sweep.variants) if len(sweep.values) > 1 else sweep.run_count
        call_on_gui_thread(self._on_validated)
        lower_thread_priority()
        for trial in sweep.run_trials():
            input_slice = select_plane(trial.experiment, self._options.axes, self._options.fixed_inputs)
            self.thumbnails[trial] = Thumbnail(trial.experiment, input_slice, 88 if shown_count <= 40 else 52)

    def is_stale(self, experiment: Experiment, options: Options) -> bool:
        has_same_slice = (options.axes, options.fixed_inputs) == (self._options.axes, self._options.fixed_inputs)
        return not (has_same_slice and self.sweep and self.sweep.includes_problem(experiment))
