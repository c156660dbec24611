"""Optimizers: update rules for the parameters `w`. The definitions and defaults are PyTorch's."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from perceptron_lab.network.activations import Values
from perceptron_lab.training.losses import SQUARED_ERROR
from perceptron_lab.translation import N_

SIGNIFICANT_DIGITS = 12


def update_sgd(w: Values, gradient: Values, rate: Values, step: Values) -> tuple[Values]:
    return (w - rate * gradient,)


def update_momentum(
    w: Values, gradient: Values, rate: Values, step: Values, velocity: Values, *, momentum: Values
) -> tuple[Values, ...]:
    velocity = momentum * velocity + gradient
    return w - rate * velocity, velocity


def update_nesterov(
    w: Values, gradient: Values, rate: Values, step: Values, velocity: Values, *, momentum: Values
) -> tuple[Values, ...]:
    velocity = momentum * velocity + gradient
    return w - rate * (gradient + momentum * velocity), velocity


def update_adagrad(
    w: Values, gradient: Values, rate: Values, step: Values, square: Values, *, eps: Values
) -> tuple[Values, ...]:
    square = square + gradient * gradient
    return w - rate * gradient / (np.sqrt(square) + eps), square


def update_rmsprop(
    w: Values, gradient: Values, rate: Values, step: Values, square: Values, *, alpha: Values, eps: Values
) -> tuple[Values, ...]:
    square = alpha * square + (1 - alpha) * gradient * gradient
    return w - rate * gradient / (np.sqrt(square) + eps), square


def update_adam(
    w: Values,
    gradient: Values,
    rate: Values,
    step: Values,
    mean: Values,
    square: Values,
    *,
    beta1: Values,
    beta2: Values,
    eps: Values,
) -> tuple[Values, ...]:
    mean = beta1 * mean + (1 - beta1) * gradient
    square = beta2 * square + (1 - beta2) * gradient * gradient
    # Both averages start at 0, which these factors correct for. exp(step·ln β) is β ** step without a library call.
    step_size = rate / (1 - np.exp(step * np.log(beta1)))
    square_scale = 1 / np.sqrt(1 - np.exp(step * np.log(beta2)))
    return w - step_size * mean / (np.sqrt(square) * square_scale + eps), mean, square


def update_adamw(
    w: Values, gradient: Values, rate: Values, step: Values, *state: Values, weight_decay: Values, **options: Values
) -> tuple[Values, ...]:
    """Adam with decoupled weight decay. As in PyTorch, biases decay too."""
    return update_adam(w * (1 - rate * weight_decay), gradient, rate, step, *state, **options)


def update_perceptron(w: Values, gradient: Values, rate: Values, step: Values) -> tuple[Values]:
    """w ← w + rate·(t − y)·x. `gradient` holds (y − t)·x, without the step function's derivative."""
    return (np.where(gradient != 0, add_rounded(w, -rate * gradient), w),)


def add_rounded(weight: Values, change: Values) -> Values:
    """Return `weight` + `change` rounded to `SIGNIFICANT_DIGITS`, so that 0.1 + 0.2 is 0.3."""
    total, magnitude = weight + change, np.maximum(abs(weight), abs(change))
    decimals = SIGNIFICANT_DIGITS - 1 - np.floor(np.log10(magnitude))
    power = 10.0 ** abs(decimals)
    rounded = np.where(decimals >= 0, np.rint(total * power) / power, np.rint(total / power) * power) + 0.0
    return np.where((magnitude > 1e-280) & (magnitude < 1e280), rounded, total)


def add_penalties(w: Values, gradient: Values, weight_mask: Values, l1: Values, l2: Values) -> Values:
    """Return `gradient` plus the derivative of l1·Σ|w| + ½·l2·Σw². Biases are not penalized."""
    return gradient + weight_mask * (l1 * np.sign(w) + l2 * w)


class StateVariable(NamedTuple):
    symbol: str
    title: str  # {name} is the parameter.
    formula: str  # Its new value. $old is its previous value.


@dataclass(frozen=True)
class Optimizer:
    """An update rule. Formulas are `parse_tex` templates of $g (the gradient), $s (the step) and `hyperparameters`.

    A placeholder omits the underscores of its name.
    """

    name: str
    title: str
    # (w, gradient, rate, step, *state, **hyperparameters) -> (new w, *new state). Traced: only NumPy operations.
    update: Callable[..., tuple[Values, ...]]
    # A constructor in `torch.optim`. {0} is the parameters and the learning rate, and {name} a hyperparameter.
    torch_call: str
    typical_rate: float = 0.5  # The diagnostic fixes lower the learning rate to at most this.
    direction: str = "$g"  # The formula of x in w ← w − η·x. It can also use $w and the keys of `state`.
    state: Mapping[str, StateVariable] = field(default_factory=dict)  # By address kind, in array order; at most two.
    hyperparameters: Mapping[str, tuple[str, float]] = field(default_factory=dict)  # (symbol, default) by setting name.
    legend: Mapping[str, str] = field(default_factory=dict)  # Descriptions by symbol.
    fixed_settings: Mapping[str, Any] = field(default_factory=dict)  # Overrides of `Settings` fields.
    is_adaptive: bool = False  # Whether the step size is independent of the gradient's scale.
    has_loss: bool = True  # If False, it minimizes no loss, and the history counts mistakes.
    trains_hidden_layers: bool = True


SGD = Optimizer("sgd", N_("SGD"), update_sgd, "SGD({0})")
SGD_MOMENTUM = Optimizer(
    "momentum",
    N_("Momentum"),
    update_momentum,
    "SGD({0}, momentum={momentum})",
    typical_rate=0.1,
    direction="$velocity",
    state={"velocity": StateVariable("v", N_("Velocity of {name}"), "$momentum · $old + $g")},
    hyperparameters={"momentum": ("β", 0.9)},
    legend={"v": N_("The velocity: a fading total of past gradients"), "β": N_("How much of the velocity is kept")},
)
NESTEROV = replace(
    SGD_MOMENTUM,
    name="nesterov",
    title=N_("Nesterov"),
    update=update_nesterov,
    torch_call="SGD({0}, momentum={momentum}, nesterov=True)",
    direction="($g + $momentum · $velocity)",
)
ADAGRAD = Optimizer(
    "adagrad",
    N_("AdaGrad"),
    update_adagrad,
    "Adagrad({0}, eps={eps})",
    typical_rate=0.1,
    direction=r"\frac{$g}{\root{$square} + $eps}",
    state={"square": StateVariable("h", N_("Sum of squared gradients of {name}"), "$old + ($g)^2")},
    hyperparameters={"eps": ("ε", 1e-10)},
    legend={"h": N_("The sum of all squared gradients so far")},
    is_adaptive=True,
)
RMSPROP = replace(
    ADAGRAD,
    name="rmsprop",
    title=N_("RMSprop"),
    update=update_rmsprop,
    torch_call="RMSprop({0}, alpha={alpha}, eps={eps})",
    typical_rate=0.01,
    state={
        "square": StateVariable("v", N_("Average squared gradient of {name}"), "$alpha · $old + (1 − $alpha) · ($g)^2")
    },
    hyperparameters={"alpha": ("α", 0.99), "eps": ("ε", 1e-8)},
    legend={"v": N_("The running average of the squared gradient"), "α": N_("How much of the average is kept")},
)
ADAM = Optimizer(
    "adam",
    N_("Adam"),
    update_adam,
    "Adam({0}, betas=({beta1}, {beta2}), eps={eps})",
    typical_rate=0.03,
    direction=r"\frac{$mean / (1 − $beta1^$s)}{\root{$square / (1 − $beta2^$s)} + $eps}",
    state={
        "mean": StateVariable("m", N_("Average gradient of {name}"), "$beta1 · $old + (1 − $beta1) · $g"),
        "square": StateVariable("v", N_("Average squared gradient of {name}"), "$beta2 · $old + (1 − $beta2) · ($g)^2"),
    },
    hyperparameters={"beta1": ("β_1", 0.9), "beta2": ("β_2", 0.999), "eps": ("ε", 1e-8)},
    legend={
        "m, v": N_("Running averages of the gradient and of its square"),
        "β_1, β_2": N_("How much of each average is kept"),
        "s": N_("The number of this update"),
    },
    is_adaptive=True,
)
ADAMW = replace(
    ADAM,
    name="adamw",
    title=N_("AdamW"),
    update=update_adamw,
    torch_call="AdamW({0}, betas=({beta1}, {beta2}), eps={eps}, weight_decay={weight_decay})",
    direction=f"({ADAM.direction} + $weightdecay · $w)",
    hyperparameters={**ADAM.hyperparameters, "weight_decay": ("λ", 0.01)},
    legend={**ADAM.legend, "λ": N_("The weight decay, applied separately from the gradient")},
)
PERCEPTRON = Optimizer(
    "perceptron",
    N_("Perceptron rule"),
    update_perceptron,
    "SGD({0})",
    fixed_settings={
        "loss": SQUARED_ERROR.name,
        "batch_size": 1,
        "l1": 0.0,
        "l2": 0.0,
        "dropout": 0.0,
        "schedule": "constant",
        "max_shift": 0,
    },
    has_loss=False,
    trains_hidden_layers=False,
)
OPTIMIZERS = {entry.name: entry for entry in (SGD, SGD_MOMENTUM, NESTEROV, ADAGRAD, RMSPROP, ADAM, ADAMW, PERCEPTRON)}
HYPERPARAMETER_NAMES = tuple(dict.fromkeys(name for entry in OPTIMIZERS.values() for name in entry.hyperparameters))
