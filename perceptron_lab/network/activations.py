"""Activation functions z = f(a) and their derivatives. `a` is the pre-activation and `z` the output."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from perceptron_lab.translation import N_, _

type Values = Any  # A NumPy array, or a traced one in the compiled loop and the exports.

NEGATIVE_SLOPE = 0.01


@dataclass(frozen=True, eq=False)
class Activation:
    name: str
    title: str
    function: Callable[[Values], Values]
    derivative: Callable[[Values, Values], Values]  # f'(a), given both a and z = f(a)
    formulas: tuple[str, str]  # f and f' as `parse_tex` templates of $a and $z. [ ] is the Iverson bracket.
    bounds: tuple[float, float] | None = None  # The minimum and maximum output, if both exist.
    is_smooth: bool = True  # Whether f is differentiable at a = 0.
    can_saturate: bool = False  # Whether f' decays to 0 as z approaches `bounds`.

    def __reduce__(self) -> tuple[Callable[[int], Activation], tuple[int]]:
        """Pickle by kind: activations compare by identity, and lambdas cannot be pickled."""
        return _get_activation, (KINDS.index(self),)


def sigmoid(a: Values) -> Values:
    """z = 1 / (1 + exp(−a)), in a form that cannot overflow."""
    exp_negative = np.exp(-abs(a))
    return np.where(a > 0, 1, exp_negative) / (1 + exp_negative)


def softmax(a: Values) -> Values:
    """z_j = exp(a_j) / Σ exp(a_k), over the units of each row."""
    exponentials = np.exp(a - a.max(axis=0))  # The shift leaves the result unchanged and prevents overflow.
    return exponentials / exponentials.sum(axis=0)


STEP = Activation(
    "step",
    N_("step"),
    lambda a: np.where(a > 0, 1.0, 0.0),
    lambda a, z: 0 * z,
    ("[$a > 0]", "0"),
    (0, 1),
    is_smooth=False,
)
SIGMOID = Activation(
    "sigmoid",
    N_("sigmoid"),
    sigmoid,
    lambda a, z: z * (1 - z),
    (r"\frac{1}{1 + e^{−$a}}", "$z · (1 − $z)"),
    (0, 1),
    can_saturate=True,
)
TANH = Activation(
    "tanh", N_("tanh"), np.tanh, lambda a, z: 1 - z * z, ("'tanh'($a)", "1 − $z^2"), (-1, 1), can_saturate=True
)
RELU = Activation(
    "relu",
    N_("ReLU"),
    lambda a: np.maximum(a, 0),
    lambda a, z: np.where(a > 0, 1.0, 0.0),
    ("'max'(0, $a)", "[$a > 0]"),
    is_smooth=False,
)
LEAKY_RELU = Activation(
    "leaky_relu",
    N_("leaky ReLU"),
    lambda a: np.maximum(a, NEGATIVE_SLOPE * a),
    lambda a, z: np.where(a > 0, 1.0, NEGATIVE_SLOPE),
    (f"'max'($a, {NEGATIVE_SLOPE} · $a)", f"{NEGATIVE_SLOPE} + {1 - NEGATIVE_SLOPE} · [$a > 0]"),
    is_smooth=False,
)
SIN = Activation("sin", N_("sin"), np.sin, lambda a, z: np.cos(a), ("'sin'($a)", "'cos'($a)"), (-1, 1))
LINEAR = Activation("linear", N_("linear"), lambda a: a, lambda a, z: 0 * z + 1, ("$a", "1"))
# Softmax couples the units of its layer, so the backward pass completes its derivative.
SOFTMAX = Activation("softmax", N_("softmax"), softmax, lambda a, z: z, (r"\frac{e^$a}{$total}", "$z"), (0, 1))
MUTED = Activation("muted", N_("muted"), lambda a: np.where(a > 0, 0.0, 0.0), STEP.derivative, ("0", "0"))

ACTIVATIONS = {entry.name: entry for entry in (TANH, SIGMOID, RELU, LEAKY_RELU, SIN, LINEAR, STEP, SOFTMAX)}

# The passes identify an activation by its `kind`: its index in this tuple.
KINDS = (*ACTIVATIONS.values(), MUTED)
STEP_KIND = KINDS.index(STEP)


def _get_activation(kind: int) -> Activation:
    return KINDS[kind]


def get_activation_choices(allows_softmax: bool) -> dict[str, str]:
    names = [name for name in ACTIVATIONS if allows_softmax or name != SOFTMAX.name]
    return {name: _(ACTIVATIONS[name].title) for name in names}
