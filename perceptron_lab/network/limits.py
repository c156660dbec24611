from collections.abc import Sequence
from itertools import pairwise

from perceptron_lab.errors import LabError
from perceptron_lab.translation import _

MAX_LAYERS = 64
MAX_UNITS = 10_000
MAX_WEIGHTS = 5_000_000


def check_dense_size(sizes: Sequence[int]) -> None:
    """Raise LabError if a fully connected network with `sizes` units per layer exceeds a limit."""
    check_size(len(sizes) - 1, sum(sizes), sum(source_count * count for source_count, count in pairwise(sizes)))


def check_size(layer_count: int, unit_count: int, weight_count: int) -> None:
    """Raise LabError if a count exceeds its limit. Call it before allocating the network."""
    for count, maximum, message in (
        (layer_count, MAX_LAYERS, _("A network can have at most {maximum:,} layers; this one needs {count:,}.")),
        (unit_count, MAX_UNITS, _("A network can have at most {maximum:,} units; this one needs {count:,}.")),
        (weight_count, MAX_WEIGHTS, _("A network can store at most {maximum:,} weights; this one needs {count:,}.")),
    ):
        if count > maximum:
            raise LabError(message.format(maximum=maximum, count=count))
