"""Summaries of a sweep over its seeds, and the Python interface."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from perceptron_lab.arrays import Floats, Ints
from perceptron_lab.data.tables.writing import serialize_csv
from perceptron_lab.errors import LabError
from perceptron_lab.experiment.metrics import Metric, list_metrics
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.experiment.sweeps.factors import format_sizes
from perceptron_lab.experiment.sweeps.runner import Runner, Trial, get_epoch_count
from perceptron_lab.experiment.sweeps.sweep import DEFAULT_SEED_COUNT, Sweep, Variant
from perceptron_lab.files import write_atomically
from perceptron_lab.numerals import format_significant
from perceptron_lab.progress import track_progress
from perceptron_lab.text_table import align_columns
from perceptron_lab.training.stops import Stop
from perceptron_lab.translation import _

_CURVE_POINT_COUNT = 100


class Summary(NamedTuple):
    """A metric over the seeds whose runs did not overflow. NaN where there are too few."""

    mean: float
    deviation: float  # The sample standard deviation.

    def format_text(self, metric: Metric) -> str:
        text = metric.format_value(self.mean)
        if math.isnan(self.deviation):
            return text
        if metric.quantity == "accuracy":
            return f"{text} ± {100 * self.deviation:.1f}"
        return f"{text} ± {format_significant(self.deviation, 1 if self.deviation < 0.1 else 2)}"


def summarize_trials(trials: Sequence[Trial], metric: Metric) -> Summary:
    values = np.array([metric.get_value(trial.train, trial.test) for trial in trials if trial.stop != Stop.OVERFLOW])
    values = values[np.isfinite(values)]
    with np.errstate(over="ignore"):
        mean = float(values.mean()) if len(values) else math.nan
        return Summary(mean, float(values.std(ddof=1)) if len(values) > 1 else math.nan)


def _format_successes(trials: Sequence[Trial]) -> str:
    text = f"{sum(trial.has_succeeded for trial in trials)}/{len(trials)}"
    overflow_count = sum(trial.stop == Stop.OVERFLOW for trial in trials)
    return text + (" " + _("({count} overflowed)").format(count=overflow_count) if overflow_count else "")


def sample_curves(sweep: Sweep, variant: Variant, trials: Sequence[Trial], metric: Metric) -> tuple[Ints, Floats]:
    """Return sample epochs and a row of `metric` for each of `trials` that has a curve. A shorter run repeats its end.

    The epochs of a variant with less data are rescaled to the same number of rows seen.
    """
    scale = get_epoch_count(sweep.experiment) / get_epoch_count(variant.experiment)
    curves = [curve for trial in trials if len((curve := metric.get_curve(trial.experiment.history))[0])]
    last = max((scale * epochs[-1] for epochs, _values in curves), default=1)
    fractions = np.linspace(0, 1, _CURVE_POINT_COUNT) ** 1.5
    samples = np.unique((last * fractions).round().clip(int(metric.is_loss)).astype(np.int64))
    rows = [np.interp(samples, scale * epochs, values) for epochs, values in curves]
    return samples, np.reshape(rows, (len(rows), len(samples)))


def build_records(sweep: Sweep) -> list[dict[str, Any]]:
    return [
        {"seed": trial.experiment.seed, "settings": variant.settings} | trial.to_record()
        for variant in sweep.variants
        for trial in variant.trials
    ]


def serialize_sweep(sweep: Sweep) -> bytes:
    """Return CSV with a row for each run."""
    rows = [record.pop("settings") | record for record in build_records(sweep)]
    for row in rows:
        if "hidden" in row:  # A spreadsheet would read 8-8 as a date.
            row["hidden"] = format_sizes(row["hidden"]).replace("-", "x")
        if "batch_size" in row:
            row["batch_size"] = row["batch_size"] or "all"
    return serialize_csv([list(rows[0]) if rows else [], *(list(row.values()) for row in rows)])


def build_summary_header(sweep: Sweep) -> list[str]:
    titles = [_(metric.title) for metric in list_metrics(sweep.experiment.data)]
    return [" × ".join(_(factor.title) for factor in sweep.factors) or _("Network"), *titles, _("Succeeded")]


def build_summary_row(sweep: Sweep, variant: Variant) -> list[str]:
    trials, metrics = list(variant.trials), list_metrics(sweep.experiment.data)
    texts = [summarize_trials(trials, metric).format_text(metric) for metric in metrics]
    return [variant.label or variant.experiment.network.shape, *texts, _format_successes(trials)]


def format_summary(sweep: Sweep) -> str:
    rows = [build_summary_header(sweep), *(build_summary_row(sweep, variant) for variant in sweep.variants)]
    return "\n".join(align_columns(rows))


class SweepResult:
    """The runs of a sweep. `print` shows the mean and standard deviation of each variant."""

    def __init__(self, sweep: Sweep) -> None:
        self.sweep = sweep
        self.runs = build_records(sweep)
        self.trials = sweep.trials  # In the order of `runs`.

    def to_csv(self, path: Path | str) -> None:
        write_atomically(path, serialize_sweep(self.sweep))

    def __str__(self) -> str:
        return format_summary(self.sweep)

    def __repr__(self) -> str:
        axes = [f"{len(values)} {name}" for name, values in self.sweep.values.items()]
        return f"<SweepResult {len(self.runs)} runs: {' × '.join([*axes, f'{len(self.sweep.seeds)} seeds'])}>"


def sweep(
    experiment: Experiment,
    *,
    seeds: int | Sequence[int] = DEFAULT_SEED_COUNT,
    tune_rate: bool = False,
    workers: int | None = None,
    **vary: Any,
) -> SweepResult:
    """Train `experiment` anew for each combination of the values in `vary` and each of `seeds`, on `workers` threads.

    `vary` maps up to two factor names to their values. An integer `seeds` is a count, from seed 0.
    """
    if not isinstance(experiment, Experiment):
        message = _("experiment must be an Experiment, as from load or from_table; got {type}.")
        raise LabError(message.format(type=type(experiment).__name__))
    if not isinstance(seeds, int | np.integer | Sequence | np.ndarray):
        raise LabError(_("seeds must be a count or a sequence of seeds; got {value!r}.").format(value=seeds))
    if workers is not None and not (isinstance(workers, int) and workers > 0):
        raise LabError(_("workers must be a positive integer or None; got {value!r}.").format(value=workers))
    plan = Sweep(
        experiment, vary, range(seeds) if isinstance(seeds, int | np.integer) else seeds, tune_rate, Runner(workers)
    )
    for _trial in track_progress(plan.run_trials(), lambda: plan.progress):
        pass
    return SweepResult(plan)
