"""Input features: dataset columns and simple functions of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from perceptron_lab.arrays import Floats


@dataclass(frozen=True)
class FeatureKind:
    template: str
    function: Callable[..., Floats]


FEATURE_KINDS = {
    "column": FeatureKind("{0}", lambda x: x),
    "square": FeatureKind("{0}²", lambda x: x * x),
    "product": FeatureKind("{0}{1}", lambda x, y: x * y),
    "sine": FeatureKind("sin {0}", np.sin),
}


class Feature(NamedTuple):
    kind: str
    columns: tuple[int, ...]

    def format_name(self, column_names: Sequence[str]) -> str:
        return FEATURE_KINDS[self.kind].template.format(*(column_names[i] for i in self.columns))


@lru_cache(maxsize=16)
def get_column_features(column_count: int) -> tuple[Feature, ...]:
    return tuple(Feature("column", (i,)) for i in range(column_count))


def get_available_features(column_count: int) -> tuple[Feature, ...]:
    """Return a feature for each column, then the derived features of the first two columns."""
    indices = range(min(column_count, 2))
    return (
        *get_column_features(column_count),
        *(Feature("square", (i,)) for i in indices),
        *([Feature("product", (0, 1))] if column_count > 1 else []),
        *(Feature("sine", (i,)) for i in indices),
    )


def apply_features(features: Sequence[Feature], x: Floats) -> Floats:
    """Return the (rows, features) input matrix for the dataset rows `x`."""
    if tuple(features) == get_column_features(x.shape[1]):
        return x
    inputs = x.take([feature.columns[0] for feature in features], axis=1).astype(np.float64, copy=False)
    with np.errstate(over="ignore"):
        for index, feature in enumerate(features):
            if feature.kind != "column":
                inputs[:, index] = FEATURE_KINDS[feature.kind].function(*(x[:, i] for i in feature.columns))
    return inputs
