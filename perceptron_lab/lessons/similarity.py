"""Finds submissions that are too alike to be independent work."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from perceptron_lab.experiment.model import Experiment
from perceptron_lab.lessons.grade import Grade
from perceptron_lab.translation import _

_MIN_COMMON_COUNT, _MIN_COMMON_FRACTION = 5, 0.25  # A network that this many students share is the obvious answer.
_MIN_SHARED_MISTAKES, _MIN_SHARED_FRACTION = 2, 0.8
_MAX_LISTED_NAMES = 3


def find_similar_work(grades: Sequence[Grade]) -> Iterator[tuple[int, str]]:
    """Yield the index in `grades` of each suspect submission, with a note that names its matches."""
    for matches, template in (
        (_match_networks(grades), _("The same network as {names}.")),
        (_match_answers(grades), _("The answers match those of {names}.")),
    ):
        for index, indices in matches:
            others = (grades[other] for other in indices if grades[other].key != grades[index].key)
            if names := list(dict.fromkeys(grade.display_name for grade in others)):
                listed = ", ".join(names[:_MAX_LISTED_NAMES]) + ", …" * (len(names) > _MAX_LISTED_NAMES)
                yield index, template.format(names=listed)


def _match_networks(grades: Sequence[Grade]) -> Iterator[tuple[int, list[int]]]:
    groups = defaultdict[object, list[int]](list)
    for index, grade in enumerate(grades):
        attempts = grade.submission.attempts if grade.submission else []
        for step_index, (step, attempt) in enumerate(zip(grade.lesson.steps, attempts, strict=False)):
            if not _is_obvious(step.experiment, attempt.experiment):
                network = attempt.experiment.network
                activations = tuple(unit.activation for unit in network.neurons)
                groups[step_index, network.shape, activations, (network.parameters + 0.0).tobytes()].append(index)
    common_count = max(_MIN_COMMON_COUNT, _MIN_COMMON_FRACTION * sum(bool(grade.submission) for grade in grades))
    for indices in groups.values():
        if len(indices) < common_count:
            yield from ((index, indices) for index in indices)


def _is_obvious(start: Experiment, work: Experiment) -> bool:
    """Return whether students reach `work` independently: the start, its default run, gates or round numbers."""
    network, values = work.network, work.network.parameters
    if any(
        x is not None and np.array_equal(x.parameters, start.network.parameters)
        for x in (network, work.initial_network)
    ):
        return work.initial_network is None or work.settings == start.settings
    if len(network.neurons) == 1 and np.array_equal(values.round(1), values):
        return True
    return all(unit.gate for unit in network.neurons) or bool(((values % 0.5 == 0) & (abs(values) <= 2)).all())


def _match_answers(grades: Sequence[Grade]) -> Iterator[tuple[int, list[int]]]:
    """Match nearly equal lists of answers that have mistakes with no common cause."""
    indices = [index for index, grade in enumerate(grades) if grade.goals]
    answers = np.array(
        [
            [float(x.result.value) if x.expected and x.result.value is not None else np.nan for x in grades[i].goals]
            for i in indices
        ]
    )
    for index, own_answers in zip(indices, answers, strict=True):
        is_mistake = np.array([x.is_unexplained_mistake for x in grades[index].goals]) & (own_answers != 0)
        if is_mistake.sum() >= _MIN_SHARED_MISTAKES:
            is_equal = np.isclose(answers, own_answers, rtol=0.005, atol=0)
            is_match = is_equal[:, is_mistake].sum(axis=1) >= max(_MIN_SHARED_MISTAKES, is_mistake.sum() / 2)
            is_match &= is_equal.sum(axis=1) >= _MIN_SHARED_FRACTION * np.isfinite(own_answers).sum()
            yield index, [indices[row] for row in np.flatnonzero(is_match)]
