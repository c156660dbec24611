from collections.abc import Mapping
from typing import NamedTuple

from perceptron_lab.data.dataset import Dataset
from perceptron_lab.network.layer import Parameter


class AnswerKey(NamedTuple):
    """Identifies a quantity: the number of preceding updates, then the fields of `insight.trace.Address`."""

    step: int
    kind: str
    of: int | Parameter | None
    row: int | None


class Answers(NamedTuple):
    """Answers persist across network edits, to be graded again, but apply only to `data`."""

    data: Dataset
    texts: Mapping[AnswerKey, str]
