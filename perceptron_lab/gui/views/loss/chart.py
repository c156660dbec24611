"""The chart of the current run's losses, or of one metric of several runs."""

from collections.abc import Sequence

import numpy as np

from perceptron_lab.experiment.metrics import Metric
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.gui.base import theme
from perceptron_lab.gui.plotting.line_chart import Series, compute_axis_limit
from perceptron_lab.gui.plotting.timeline_chart import TimelineChart, compute_epoch_limit
from perceptron_lab.translation import _


def build_series(experiment: Experiment) -> list[Series]:
    history, series = experiment.history, list[Series]()
    for name, losses, color_role in (
        (_("train"), history.training_curve, "accent"),
        (_("validation"), history.series["validation"], "muted"),
        (_("test"), history.series["test"], "good"),
    ):
        is_finite = np.isfinite(losses)
        if is_finite.any():
            series.append(Series(name, history.epochs[is_finite], losses[is_finite], color_role))
    return series


class LossChart(TimelineChart):
    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName(_("Loss curve"))
        self._series_key: object = None
        self._run_series: dict[tuple[object, ...], Series] = {}  # An unchanged `Series` is not redrawn.

    def show_run(self, experiment: Experiment, is_training: bool) -> None:
        settings, history = experiment.settings, experiment.history
        series_key = settings, history, is_training, theme.get_theme()
        if series_key != self._series_key:  # Editing a weight or seeking leaves the curves unchanged.
            self._series_key, self.is_percentage = series_key, False
            limit = _choose_epoch_limit(experiment, history.last_epoch, is_training)
            self.set_series(build_series(experiment), limit, settings.optimizer_spec.has_loss)

    def show_comparison(
        self,
        experiment: Experiment,
        runs: Sequence[tuple[str, Experiment]],
        metric: Metric,
        is_training: bool = False,
        bold_index: int | None = None,
    ) -> None:
        """Show `metric` for each (name, run) of `runs` that has it. `experiment` sets the axes."""
        previous, self._run_series, self._series_key = self._run_series, {}, None
        for index, (name, run) in enumerate(runs):
            key = run.history, metric, name, index, index == bold_index
            if key in previous:
                self._run_series[key] = previous[key]
            elif metric.is_loss or run.data.is_regression == experiment.data.is_regression:
                epochs, values = metric.get_curve(run.history)
                if len(epochs):
                    self._run_series[key] = Series(name, epochs, values, index, 2.2 if index == bold_index else 1.4)
        self.is_percentage = metric.quantity == "accuracy"
        limit = _choose_epoch_limit(experiment, max(run.history.last_epoch for _name, run in runs), is_training)
        is_logarithmic = metric.is_loss and experiment.settings.optimizer_spec.has_loss
        self.set_series(list(self._run_series.values()), limit, is_logarithmic)


def _choose_epoch_limit(experiment: Experiment, last_epoch: int, is_training: bool) -> float:
    """Return the planned length of the run, unless the curves have stopped at under half of it."""
    limit = compute_epoch_limit(experiment.settings, last_epoch)
    return limit if is_training or not 0 < last_epoch < limit / 2 else max(5, compute_axis_limit(last_epoch))
