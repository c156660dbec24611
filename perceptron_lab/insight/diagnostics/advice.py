from collections.abc import Iterable
from typing import NamedTuple

from perceptron_lab.experiment.edits import Edit
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.translation import _

MAX_NAMES = 3


class Advice(NamedTuple):
    text: str
    action: str = ""
    fix: Edit | None = None
    units: frozenset[int] = frozenset()  # Ids of the affected neurons.
    is_warning: bool = False
    cause: str = ""  # An identifier of the problem, or "" if there is none.
    trial_score: float | None = None  # The accuracy or R² that `fix` reached in a trial run.


def format_unit_names(experiment: Experiment, ids: Iterable[int]) -> str:
    """Join the names of the first `MAX_NAMES` of `ids`, and count the rest."""
    ordered = sorted(ids, key=experiment.network.get_index)
    names = [experiment.names[unit_id] for unit_id in ordered[:MAX_NAMES]]
    text, omitted_count = ", ".join(names), len(ordered) - len(names)
    return _("{names} and {count:,} more").format(names=text, count=omitted_count) if omitted_count else text
