"""A sweep: every combination of up to two factors' values, each trained from several seeds."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

import numpy as np

from perceptron_lab.errors import LabError, get_entry
from perceptron_lab.experiment import edits
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.experiment.sweeps.factors import FACTORS, LEARNING_RATES, Factor
from perceptron_lab.experiment.sweeps.runner import Runner, Trial
from perceptron_lab.network.initializers import check_seed
from perceptron_lab.numerals import format_exact
from perceptron_lab.training.jit.kernel import MAX_CACHED_KERNELS
from perceptron_lab.translation import _

MAX_FACTORS, MAX_SEEDS, MAX_RUNS = 2, 100, 1000
DEFAULT_SEED_COUNT = 5
# Totals over the sweep, since every run and every variant of the data is kept.
MAX_STORED_WEIGHTS, MAX_STORED_DATA_CELLS = 20_000_000, 100_000_000
_TUNED_RATE_COUNT = 6


@dataclass(eq=False)
class Variant:
    """One combination of the factors' values, and its trials so far."""

    values: dict[str, Any]  # By factor name.
    experiment: Experiment
    trials: list[Trial] = field(default_factory=list)
    is_tuned: bool = False  # Whether the sweep chose the learning rate of `experiment`.

    @property
    def settings(self) -> dict[str, Any]:
        """What the sweep set, as JSON values."""
        values = {name: list(value) if isinstance(value, tuple) else value for name, value in self.values.items()}
        return values | ({"learning_rate": self.experiment.settings.learning_rate} if self.is_tuned else {})

    @property
    def label(self) -> str:
        texts = [FACTORS[name].format_value(value) for name, value in self.values.items()]
        rate = f" (η {format_exact(self.experiment.settings.learning_rate)})" if self.is_tuned else ""
        return " × ".join(texts) + rate


class Sweep:
    """The constructor validates and plans, and `run_trials` trains. Meanwhile other threads may read `variants`.

    With `tune_rate`, each variant is first trained from one seed at several learning rates, and gets the best.
    """

    def __init__(
        self,
        experiment: Experiment,
        vary: Mapping[str, Any],
        seeds: Sequence[int],
        tune_rate: bool = False,
        runner: Runner | None = None,
    ) -> None:
        if not 1 <= len(seeds) <= MAX_SEEDS:
            raise LabError(_("Choose from 1 to {maximum} seeds.").format(maximum=MAX_SEEDS))
        self.seeds, self.runner = [check_seed(seed) for seed in seeds], runner or Runner()
        self.values = {name: get_entry(FACTORS, name, "vary").parse_values(values) for name, values in vary.items()}
        _check_factors(self.values, len(seeds), tune_rate)
        self.experiment = edits.start_new_run(replace(experiment, kept_runs=()))
        self.variants = list(_plan_variants(self.experiment, self.values, len(seeds)))
        self._pilots = [
            (variant, rate) for variant in self.variants if tune_rate for rate in _list_candidate_rates(variant)
        ]

    @property
    def factors(self) -> list[Factor]:
        return [FACTORS[name] for name in self.values]

    @property
    def has_shared_rate(self) -> bool:
        """Whether several optimizers are compared at one learning rate, which may suit only one of them."""
        return "optimizer" in self.values and "learning_rate" not in self.values and not self._pilots

    @property
    def is_tuning(self) -> bool:
        return self.runner.progress < len(self._pilots)

    @property
    def run_count(self) -> int:
        return len(self.variants) * len(self.seeds)

    @property
    def trials(self) -> list[Trial]:
        return [trial for variant in self.variants for trial in variant.trials]

    @property
    def progress(self) -> float:
        """From 0 to 1."""
        return self.runner.progress / (self.run_count + len(self._pilots))

    def run_trials(self) -> Iterator[Trial]:
        """Yield each trial after adding it to its variant."""
        self._tune_rates()
        jobs = list(product(self.variants, self.seeds))
        if len(self.variants) <= MAX_CACHED_KERNELS // 2:  # All variants appear early, and none is compiled twice.
            jobs = [(variant, seed) for seed in self.seeds for variant in self.variants]
        for (variant, _seed), trial in self.runner.run_trials(
            jobs, lambda job: edits.restarted(job[0].experiment, job[1])
        ):
            variant.trials.append(trial)
            yield trial

    def _tune_rates(self) -> None:
        def build_start(pilot: tuple[Variant, float]) -> Experiment:
            return edits.restarted(edits.with_settings(pilot[0].experiment, learning_rate=pilot[1]), self.seeds[0])

        best_losses: dict[Variant, float] = {}
        for (variant, rate), trial in self.runner.run_trials(self._pilots, build_start):
            if (loss := _compute_final_loss(trial)) < best_losses.get(variant, math.inf) or not variant.is_tuned:
                best_losses[variant], variant.is_tuned = loss, True
                variant.experiment = edits.with_settings(variant.experiment, learning_rate=rate)

    def includes_problem(self, experiment: Experiment) -> bool:
        """Return whether `experiment` differs from the swept one, or from a variant, only in its seed and weights."""
        known = (self.experiment, *(variant.experiment for variant in self.variants))
        return any(_is_same_problem(experiment, other) for other in known)


def _check_factors(values: Mapping[str, Sequence[Any]], seed_count: int, tune_rate: bool) -> None:
    if len(values) > MAX_FACTORS:
        raise LabError(_("A sweep varies at most two factors; got {names}.").format(names=", ".join(values)))
    if "hidden" in values and values.keys() & {"width", "depth"}:
        raise LabError(_("The hidden layers set both the width and the depth. Vary only one of the two factors."))
    if tune_rate and "learning_rate" in values:
        raise LabError(_("The learning rate cannot be both varied and tuned."))
    if (run_count := seed_count * math.prod(map(len, values.values()))) > MAX_RUNS:
        message = _("A sweep can have at most {maximum:,} runs; this one needs {count:,}. Use fewer values or seeds.")
        raise LabError(message.format(maximum=MAX_RUNS, count=run_count))


def _plan_variants(base: Experiment, values: Mapping[str, Sequence[Any]], seed_count: int) -> Iterator[Variant]:
    weight_count, data_cell_count, has_hidden_units = 0, 0, False
    for combination in product(*values.values()):
        chosen, experiment = dict(zip(values, combination, strict=True)), base
        for name in filter(chosen.__contains__, FACTORS):
            try:
                experiment = FACTORS[name].apply_value(experiment, chosen[name])
            except LabError as error:
                raise LabError(f"{name}={FACTORS[name].format_value(chosen[name])}: {error}") from None
        experiment.settings.check_network(experiment.network)
        has_hidden_units |= bool(experiment.network.hidden)
        weight_count += seed_count * len(experiment.network.parameters)
        data_cell_count += 0 if experiment.data is base.data else experiment.data.inputs.size
        for count, maximum, message in (
            (weight_count, MAX_STORED_WEIGHTS, _("A sweep can store at most {maximum:,} weights over all its runs.")),
            (data_cell_count, MAX_STORED_DATA_CELLS, _("A sweep can store at most {maximum:,} cells of data.")),
        ):
            if count > maximum:
                raise LabError(message.format(maximum=maximum) + " " + _("Use fewer values or seeds."))
        ignored = values.keys() & experiment.settings.optimizer_spec.fixed_settings.keys()
        if ignored and "optimizer" not in values:
            raise LabError(_("{name} has no effect on the perceptron rule.").format(name=min(ignored)))
        yield Variant(chosen, experiment)
    if not has_hidden_units and (ignored := values.keys() & {"activation", "dropout"}):
        raise LabError(_("{name} applies to hidden layers, and this network has none.").format(name=min(ignored)))


def _list_candidate_rates(variant: Variant) -> list[float]:
    max_rate = 10 * variant.experiment.settings.optimizer_spec.typical_rate
    return [rate for rate in LEARNING_RATES if rate <= max_rate][-_TUNED_RATE_COUNT:]


def _compute_final_loss(trial: Trial) -> float:
    """Return the mean training loss over the last tenth of the run, which an unstable rate cannot win by luck."""
    losses = trial.experiment.history.training_curve
    if trial.train_loss == math.inf or not len(losses):
        return math.inf
    with np.errstate(over="ignore"):
        return float(losses[-max(1, len(losses) // 10) :].mean())


def _is_same_problem(first: Experiment, second: Experiment) -> bool:
    if (first.data, first.features, first.initializer) != (second.data, second.features, second.initializer):
        return False
    if replace(first.settings, seed=second.settings.seed) != second.settings:
        return False
    is_fixed = ~first.network.trainable_mask
    return first.network.has_same_structure(second.network) and np.array_equal(
        first.network.parameters[is_fixed], second.network.parameters[is_fixed]
    )
