"""The chart of each layer's gradient size per epoch."""

from collections.abc import Sequence

import numpy as np

from perceptron_lab.experiment.model import Experiment
from perceptron_lab.gui.plotting.line_chart import Series
from perceptron_lab.gui.plotting.timeline_chart import TimelineChart, compute_epoch_limit
from perceptron_lab.gui.views.inside.rows import get_layer_color
from perceptron_lab.insight.diagnostics.layer_statistics import GradientCurves
from perceptron_lab.translation import _

_MAX_CURVES = 8  # Of a deeper network, evenly spaced layers are drawn, including the first and the last.


class GradientChart(TimelineChart):
    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName(_("Gradient size by epoch"))

    def set_curves(
        self, experiment: Experiment, curves: GradientCurves, names: Sequence[str], is_training: bool
    ) -> None:
        history, series = experiment.history, list[Series]()
        for k in np.linspace(0, len(names) - 1, min(len(names), _MAX_CURVES)).round().astype(int).tolist():
            is_shown = np.isfinite(curves.sizes[:, k]) & (curves.sizes[:, k] > 0)  # A log axis has no 0.
            if is_shown.any():
                color = get_layer_color(k, len(names)).name()
                series.append(Series(names[k], curves.epochs[is_shown], curves.sizes[is_shown, k], color))
        self.set_series(series, compute_epoch_limit(experiment.settings, history.last_epoch))
        self.set_timeline(experiment, history.last_epoch > 0 and bool(history.checkpoints) and not is_training)
