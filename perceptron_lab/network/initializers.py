"""Weight initializers. Biases are initialized to zero."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from perceptron_lab.arrays import Floats, Ints
from perceptron_lab.errors import LabError, get_entry
from perceptron_lab.numerals import format_exact, parse_number
from perceptron_lab.translation import N_, _


@dataclass(frozen=True)
class Initializer:
    name: str
    title: str
    # (generator, shape, fan_in of each unit, fan_out) -> weights
    sample: Callable[[np.random.Generator, tuple[int, ...], Ints, int], Floats]
    std: float = 1.0  # Multiplies the samples. Only `NORMAL` has another value.


NORMAL = Initializer("normal", N_("Normal"), lambda rng, shape, fan_in, fan_out: rng.normal(size=shape))

INITIALIZERS = {
    initializer.name: initializer
    for initializer in (
        Initializer(
            "xavier",
            N_("Xavier"),
            lambda rng, shape, fan_in, fan_out: rng.uniform(-1, 1, shape) * np.sqrt(6 / (fan_in + fan_out)),
        ),
        Initializer("he", N_("He"), lambda rng, shape, fan_in, fan_out: rng.normal(size=shape) * np.sqrt(2 / fan_in)),
        NORMAL,
        Initializer("uniform", N_("Uniform"), lambda rng, shape, fan_in, fan_out: rng.uniform(-0.1, 0.1, shape)),
        Initializer("zeros", N_("All zero"), lambda rng, shape, fan_in, fan_out: np.zeros(shape)),
    )
}

MAX_SEED = 2**32 - 1
MAX_STD = 1e6


def get_initializer(name: str, parameter: str = "") -> Initializer:
    """Return the initializer `name`: a key of `INITIALIZERS`, or "normal:σ". An error cites `parameter`, if given."""
    if not (isinstance(name, str) and name.startswith(f"{NORMAL.name}:")):
        return get_entry(INITIALIZERS, name, parameter)
    std = parse_number(name.partition(":")[2])
    if not 0 < std <= MAX_STD:
        message = _("The standard deviation σ must be above 0 and at most {maximum:,.0f}; got {value}.")
        raise LabError(message.format(maximum=MAX_STD, value=format_exact(std)))
    return replace(NORMAL, std=std)


def format_initializer(name: str) -> str:
    initializer = get_initializer(name)
    return _(initializer.title) + (f" σ = {format_exact(initializer.std)}" if initializer.name == NORMAL.name else "")


def check_seed(seed: int) -> int:
    if not isinstance(seed, int | np.integer) or not 0 <= seed <= MAX_SEED:
        message = _("The seed must be a whole number from 0 to {maximum:,}; got {value!r}.")
        raise LabError(message.format(maximum=MAX_SEED, value=seed))
    return int(seed)
