"""Hyperparameters and stop conditions."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from numbers import Integral, Real

from perceptron_lab.arrays import Bools, Floats
from perceptron_lab.errors import LabError, get_entry
from perceptron_lab.network.activations import SIGMOID, SOFTMAX, STEP
from perceptron_lab.network.initializers import check_seed
from perceptron_lab.network.model import Network
from perceptron_lab.numerals import format_exact
from perceptron_lab.training.losses import CROSS_ENTROPY, LOSSES, SQUARED_ERROR
from perceptron_lab.training.optimizers import HYPERPARAMETER_NAMES, OPTIMIZERS, PERCEPTRON, Optimizer
from perceptron_lab.training.schedules import SCHEDULES, Schedule
from perceptron_lab.translation import N_, _

MAX_COUNT = 1_000_000_000
MAX_SHIFT = 8
_REAL_TITLES = {
    "learning_rate": N_("The learning rate"),
    "l1": N_("The L1 penalty"),
    "l2": N_("The L2 penalty"),
    "weight_decay": N_("The weight decay"),
    "eta_min": N_("The final learning rate"),
    "target_loss": N_("The loss to stop at"),
}
_COUNT_TITLES = {
    "batch_size": N_("The batch size"),
    "epochs": N_("The number of epochs"),
    "patience": N_("The patience"),
    "step_size": N_("The decay interval"),
    "t_max": N_("The annealing length"),
}
# (title, minimum) of the settings that are less than 1. A smaller `eps` would not guard a division in float32.
_FRACTIONS = {
    "dropout": (N_("The dropout probability"), 0),
    "momentum": (N_("The momentum"), 0),
    "beta1": ("β₁", 0),
    "beta2": ("β₂", 0),
    "alpha": ("α", 0),
    "eps": ("ε", 1e-16),
    "gamma": (N_("The decay factor"), 0),
}
_OPTIONAL_NAMES = ("target_loss", "batch_size", "epochs", "patience", *HYPERPARAMETER_NAMES)


@dataclass(frozen=True)
class CrossValidation:
    """How the app chose some of the settings for a table."""

    names: tuple[str, ...]
    candidate_count: int
    fold_count: int  # How many of the five folds were used for validation.
    score: float | None  # The validation accuracy of the choice, or its R² for regression.


@dataclass(frozen=True)
class Settings:
    loss: str = "cross_entropy"
    optimizer: str = "sgd"
    learning_rate: float = 0.03
    batch_size: int | None = 10  # None is all the rows.
    shuffle: bool = True
    seed: int = 0  # Seeds the row order.
    l1: float = 0.0
    l2: float = 0.0
    sum_rows: bool = False  # A batch's loss is the sum of its rows', not their mean.
    # Training stops at whichever of these comes first.
    epochs: int | None = 100
    target_loss: float | None = None
    until_solved: bool = False
    patience: int | None = None  # Epochs without a better validation loss.
    # (name, value) of each setting that the app chose for a table. It has no effect on training.
    table_defaults: tuple[tuple[str, float | str], ...] = field(default=(), compare=False)
    dropout: float = 0.0  # The probability that a hidden unit is dropped for a training row.
    # Each optimizer reads only its own hyperparameters. None is that optimizer's default.
    momentum: float | None = None
    beta1: float | None = None
    beta2: float | None = None
    alpha: float | None = None
    eps: float | None = None
    weight_decay: float | None = None
    schedule: str = "constant"
    step_size: int = 30  # "step" multiplies the rate by `gamma` after this many epochs.
    gamma: float = 0.1
    t_max: int = 100  # "cosine" reaches `eta_min` after this many epochs.
    eta_min: float = 0.0
    max_shift: int = 0  # Each epoch moves each training image by up to this many pixels along each axis.
    cross_validation: CrossValidation | None = field(default=None, compare=False)  # It has no effect on training.

    def __post_init__(self) -> None:
        get_entry(LOSSES, self.loss, "loss")
        get_entry(OPTIMIZERS, self.optimizer, "optimizer")
        get_entry(SCHEDULES, self.schedule, "schedule")
        check_seed(self.seed)
        check_ranges(vars(self))

    @property
    def optimizer_spec(self) -> Optimizer:
        return OPTIMIZERS[self.optimizer]

    @property
    def schedule_spec(self) -> Schedule:
        return SCHEDULES[self.get_effective().schedule]

    @property
    def hyperparameters(self) -> dict[str, float]:
        """The value of each of the optimizer's hyperparameters."""
        return {
            name: default if getattr(self, name) is None else getattr(self, name)
            for name, (_symbol, default) in self.optimizer_spec.hyperparameters.items()
        }

    @property
    def custom_hyperparameters(self) -> dict[str, float]:
        """The `hyperparameters` that differ from the optimizer's defaults."""
        defaults = self.optimizer_spec.hyperparameters
        return {name: value for name, value in self.hyperparameters.items() if value != defaults[name][1]}

    @property
    def schedule_hyperparameters(self) -> dict[str, float]:
        return {name: getattr(self, name) for name in self.schedule_spec.hyperparameters}

    @property
    def unused_hyperparameters(self) -> frozenset[str]:
        """The names of the settings that only other optimizers and schedules read."""
        names = {*HYPERPARAMETER_NAMES, *(name for entry in SCHEDULES.values() for name in entry.hyperparameters)}
        return frozenset(names - {*self.optimizer_spec.hyperparameters, *self.schedule_spec.hyperparameters})

    def compute_learning_rate(self, epoch: int) -> float:
        """Return the rate that the schedule sets once `epoch` epochs are complete."""
        return float(self.schedule_spec.compute_rate(self.learning_rate, epoch, **self.schedule_hyperparameters))

    def format_hyperparameters(self) -> str:
        """Return the optimizer's hyperparameters as "β₁ = 0.9, …"."""
        specs = self.optimizer_spec.hyperparameters
        text = ", ".join(f"{specs[name][0]} = {format_exact(value)}" for name, value in self.hyperparameters.items())
        return text.replace("_1", "₁").replace("_2", "₂")

    def has_dropout(self, network: Network) -> bool:
        return len(network.layers) > 1 and bool(self.get_effective().dropout)

    def check_applicable(self, names: Iterable[str]) -> None:
        """Raise LabError if one of `names` is a hyperparameter that would have no effect."""
        if unused := sorted(self.unused_hyperparameters.intersection(names)):
            message = _("{name} does not apply to optimizer “{optimizer}” with schedule “{schedule}”.")
            raise LabError(message.format(name=unused[0], optimizer=self.optimizer, schedule=self.schedule_spec.name))

    @property
    def is_perceptron(self) -> bool:
        return self.optimizer == PERCEPTRON.name

    @property
    def automatic_names(self) -> frozenset[str]:
        """The names of the settings that still have their value from `table_defaults`."""
        return frozenset(name for name, value in self.table_defaults if getattr(self, name, None) == value)

    def get_trainable_mask(self, network: Network) -> Bools:
        """Return which of `network.parameters` these settings may update."""
        mask = network.trainable_mask.copy()
        if not self.optimizer_spec.trains_hidden_layers:
            mask[: network.layout.layers[-1].offset] = False
        return mask

    def get_effective(self) -> Settings:
        """Return these settings with the optimizer's `fixed_settings` applied."""
        return replace(self, **overrides) if (overrides := self.optimizer_spec.fixed_settings) else self

    def get_batch_size(self, row_count: int) -> int:
        return min(self.get_effective().batch_size or row_count, row_count)

    def check_network(self, network: Network) -> None:
        """Raise LabError if the outputs of `network` do not suit the loss or the optimizer."""
        if not network.outputs:
            raise LabError(_("The network has no output yet. Add one, then train."))
        if self.is_perceptron and network.layers[-1].activations != [STEP.name]:
            raise LabError(_("The perceptron rule needs step outputs. Choose those, or another optimizer."))
        if self.get_effective().loss == CROSS_ENTROPY.name and not has_probability_outputs(network):
            raise LabError(_("Cross-entropy needs sigmoid or softmax outputs. Choose those, or squared error."))

    def check_trainable(self, network: Network) -> None:
        """Raise LabError if training `network` would finish with an output that cannot have learned."""
        if not self.get_trainable_mask(network).any():
            raise LabError(
                _("Every parameter that optimizer “{optimizer}” updates is frozen. Unfreeze one.").format(
                    optimizer=self.optimizer
                )
            )
        if not self.is_perceptron and STEP.name in network.layers[-1].activations:
            raise LabError(
                _(
                    "optimizer “{optimizer}” cannot train a step output, whose derivative is 0. "
                    "Use optimizer “perceptron”, or a sigmoid output."
                ).format(optimizer=self.optimizer)
            )


def check_ranges(values: Mapping[str, object], use_titles: bool = False) -> None:
    """Raise LabError if a numeric setting in `values` is out of range. `use_titles` selects the GUI's wording."""
    for name, value in values.items():
        if value is None and name in _OPTIONAL_NAMES:
            continue
        if name in _REAL_TITLES and not (isinstance(value, Real) and 0 <= float(value) < math.inf):
            gui_message = _("{name} must be a number, 0 or more.").format(name=_(_REAL_TITLES[name]))
            message = _("{name} must be a finite number, 0 or more; got {value!r}.")
        elif name in _COUNT_TITLES and not (isinstance(value, Integral) and 1 <= int(value) <= MAX_COUNT):
            gui_message = _("{name} must be a whole number from 1 to {maximum:,}.").format(
                name=_(_COUNT_TITLES[name]), maximum=MAX_COUNT
            )
            message = _("{name} must be an integer from 1 to {maximum:,}; got {value!r}.")
        elif name == "max_shift" and not (isinstance(value, Integral) and 0 <= int(value) <= MAX_SHIFT):
            template = _("{name} must be an integer from 0 to {maximum}; got {value!r}.")
            title = _("Random shift") if use_titles else name
            raise LabError(template.format(name=title, maximum=MAX_SHIFT, value=value))
        elif name in _FRACTIONS and not (isinstance(value, Real) and _FRACTIONS[name][1] <= float(value) < 1):
            title, minimum = _FRACTIONS[name]
            template = _("{name} must be at least {minimum} and less than 1; got {value!r}.")
            raise LabError(template.format(name=_(title) if use_titles else name, minimum=minimum, value=value))
        else:
            continue
        raise LabError(gui_message if use_titles else message.format(name=name, maximum=MAX_COUNT, value=value))


def has_probability_outputs(network: Network) -> bool:
    return network.layers[-1].activations in ([SIGMOID.name], [SOFTMAX.name])


def check_probabilities(network: Network, targets: Floats) -> None:
    """Raise LabError for `targets` where δ = y − t is not the derivative of cross-entropy."""
    is_softmax = network.layers[-1].activations == [SOFTMAX.name]
    is_unnormalized = is_softmax and abs(targets.sum(axis=1) - 1).max() > 1e-6
    if targets.min() < 0 or targets.max() > 1 or is_unnormalized:
        raise LabError(_("Cross-entropy needs targets from 0 to 1. For softmax, each row's add up to 1."))


def get_default_loss(network: Network) -> str:
    return (CROSS_ENTROPY if has_probability_outputs(network) else SQUARED_ERROR).name
