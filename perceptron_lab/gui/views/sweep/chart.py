import numpy as np

from perceptron_lab.experiment.metrics import Metric
from perceptron_lab.experiment.sweeps.results import sample_curves
from perceptron_lab.experiment.sweeps.sweep import Sweep, Variant
from perceptron_lab.gui.base import theme
from perceptron_lab.gui.plotting.line_chart import LineChart, Series
from perceptron_lab.gui.views.sweep.grid import Cell, get_variant_color
from perceptron_lab.translation import _

MAX_CURVES = 40
_MAX_BANDS = 8  # With more curves, only the highlighted one has a band.
_MIN_LOSS, _MAX_LOSS = 1e-8, 1e3  # Clipping keeps a diverged run from compressing the axis.


class SweepChart(LineChart):
    """The median of each variant over its seeds, within the band that contains them all."""

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName(_("Curves of the sweep"))
        self._cache: dict[tuple[Variant, int, Metric], Series | None] = {}

    def show_sweep(self, sweep: Sweep, metric: Metric, highlighted: Cell | None, is_stale: bool) -> None:
        previous, self._cache, series = self._cache, {}, list[Series]()
        for index, variant in enumerate(sweep.variants):
            is_highlighted = highlighted is not None and variant is highlighted.variant
            if index >= MAX_CURVES and not is_highlighted:
                continue
            key = variant, len(variant.trials), metric
            item = self._cache[key] = previous[key] if key in previous else _build_series(sweep, variant, metric)
            if item:
                color = get_variant_color(sweep, index)
                is_dimmed = highlighted is not None and not is_highlighted
                has_band = is_highlighted or (not is_dimmed and len(sweep.variants) <= _MAX_BANDS)
                color = theme.mix_colors(color, theme.get_theme().card, 0.55 * is_dimmed).name()
                series.append(item._replace(color_role=color, band=item.band if has_band else None))
        if highlighted and highlighted.trial:
            epochs, rows = sample_curves(sweep, highlighted.variant, [highlighted.trial], metric)
            series += [Series("", epochs, row.clip(max=_MAX_LOSS), "text", 1) for row in rows]
        self.ci.setOpacity(0.4 if is_stale else 1)
        self.is_percentage = metric.quantity == "accuracy"
        is_logarithmic = metric.is_loss and sweep.variants[0].experiment.settings.optimizer_spec.has_loss
        self.set_series(series, max((int(item.epochs[-1]) for item in series), default=1), is_logarithmic)


def _build_series(sweep: Sweep, variant: Variant, metric: Metric) -> Series | None:
    epochs, rows = sample_curves(sweep, variant, list(variant.trials), metric)
    if not len(rows):
        return None
    low, median, high = np.quantile(rows.clip(_MIN_LOSS, _MAX_LOSS) if metric.is_loss else rows, [0, 0.5, 1], axis=0)
    return Series(variant.label or _(metric.title), epochs, median, "accent", band=(low, high))
