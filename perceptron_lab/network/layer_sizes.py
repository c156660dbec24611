"""Layer sizes as text, in the window and on the command line."""

import re
from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np

from perceptron_lab.errors import LabError
from perceptron_lab.network.limits import check_dense_size
from perceptron_lab.translation import _

type HiddenSizes = Iterable[int] | int | str

# "x" is no separator here: "3x8" could mean three layers of 8.
_HIDDEN_SEPARATOR = r"\s*[,;→–-]\s*|\s+"


def parse_layer_sizes(text: str) -> list[int]:
    """Parse the sizes of all layers, inputs first, from `text` such as "2, 3, 1" or "2-3-1"."""
    sizes = _split_sizes(text, r"[\s,;x×→–-]+")
    if len(sizes) < 2:
        raise LabError(_("Type two or more layer sizes, inputs first, such as 2, 3, 1."))
    check_dense_size(sizes)
    return sizes


def parse_hidden_sizes(text: str) -> list[int]:
    """Parse the sizes of the hidden layers from `text` such as "16, 16", or "0" for none."""
    sizes = _split_sizes(text, _HIDDEN_SEPARATOR)
    if not sizes and text.strip() != "0":
        message = _("“{text}” is not a list of layer sizes. Write them as in 8,8, or 0 for none")
        raise LabError(message.format(text=text))
    return sizes


def normalize_hidden_sizes(hidden: HiddenSizes | None) -> list[int] | None:
    """Return `hidden` as a list. One integer is one layer, and 0 is none. Text is as in `parse_hidden_sizes`."""
    if hidden is None:
        return None
    value = hidden.tolist() if isinstance(hidden, np.ndarray) else hidden
    sizes: list[Any] = list(value) if isinstance(value, Iterable) else [value] if value else []
    if isinstance(hidden, str):
        sizes = _split_sizes(hidden, _HIDDEN_SEPARATOR) or ([] if hidden.strip() == "0" else [hidden])
    if not all(isinstance(size, Integral) and not isinstance(size, bool) and int(size) > 0 for size in sizes):
        message = _("hidden must be the sizes of the hidden layers, such as 8 or [8, 8]; got {value!r}.")
        raise LabError(message.format(value=hidden))
    return list(map(int, sizes))


def _split_sizes(text: str, separator: str) -> list[int]:
    """Return the positive integers in `text`, or an empty list if it contains anything else."""
    tokens = re.split(separator, text.strip("[]() ,"))
    is_valid = all(re.fullmatch(r"\d{1,30}", token) and int(token) for token in tokens)
    return list(map(int, tokens)) if is_valid else []
