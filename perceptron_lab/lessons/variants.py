"""Draws each student's own weights and inputs.

Submissions are graded against a new draw, so no change here may alter a result: golden tests pin them.
All randomness is SHAKE-256. No threshold is a finite decimal, so rounding cannot decide a comparison.
"""

import hashlib
import unicodedata
from dataclasses import replace
from typing import Annotated

import numpy as np
from msgspec import Meta

from perceptron_lab.arrays import Floats
from perceptron_lab.data.images.dataset import ImageDataset
from perceptron_lab.errors import LabError
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.lessons.texts import Record
from perceptron_lab.network.activations import ACTIVATIONS
from perceptron_lab.network.edits import set_values
from perceptron_lab.network.layer import Parameter, Unit
from perceptron_lab.training.passes import run_passes
from perceptron_lab.translation import _

MAX_ROWS, MAX_PARAMETERS = 32, 500
_WEIGHTS = [sign * tenths / 10 for tenths in range(1, 10) for sign in (1, -1)]
_INPUT_MAGNITUDES = [tenths / 10 for tenths in range(2, 10)]
_MAX_NEURON_ATTEMPTS, _MAX_NETWORK_ATTEMPTS = 40, 16
_MIN_MAGNITUDE, _MIN_SEPARATION, _MAX_BOUNDED_SUM = 1 / 15, 1 / 300, 7 / 3
_ZERO_GRADIENT, _SMALL_GRADIENT = 1e-8 / 3, 1 / 3000
_MAX_SMALL_NETWORK = 20  # In trainable parameters. A larger one nearly always has a small gradient.


class Variation(Record, frozen=True, kw_only=True):
    """What is drawn: every weight and bias that is not frozen and, if `inputs`, the inputs of `rows`."""

    rows: Annotated[list[Annotated[int, Meta(ge=1)]], Meta(min_length=1, max_length=MAX_ROWS)]  # One-based.
    inputs: bool = False

    def validate_start(self, start: Experiment) -> None:
        if max(self.rows) > len(start.data):
            raise LabError(_("The data has no row {row}.").format(row=max(self.rows)))
        if self.inputs and not can_draw_inputs(start):
            raise LabError(_("Inputs cannot be drawn for images or standardized data. Set inputs = false."))
        if sum(int(layer.present.sum()) for layer in start.network.layers) > MAX_PARAMETERS:
            message = _("Own numbers can be drawn for at most {maximum} weights and biases. Use a smaller network.")
            raise LabError(message.format(maximum=MAX_PARAMETERS))
        if not (self.inputs or start.network.trainable_mask.any()):
            raise LabError(_("Every weight is frozen, so there are no numbers to draw."))


def can_draw_inputs(start: Experiment) -> bool:
    return not (start.data.scaling or isinstance(start.data, ImageDataset))


def normalize_id(student_id: str) -> str:
    """Return `student_id` in NFKC and case-folded, with one kind of dash and no spaces or invisible characters."""
    text = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", student_id).casefold())
    characters = ((x, unicodedata.category(x)) for x in text if not x.isspace())
    return "".join("-" if category == "Pd" or x == "−" else x for x, category in characters if category != "Cf")


def compute_variant_seed(lesson_id: str, step_index: int, student_id: str) -> str:
    return hashlib.shake_256(f"{lesson_id}\n{step_index}\n{normalize_id(student_id)}".encode()).hexdigest(16)


def draw_experiment(start: Experiment, variation: Variation, seed: str) -> Experiment:
    """Return `start` with the numbers of `seed`: the first draw in which the fewest gradients vanish."""
    variation.validate_start(start)
    rows, candidates = [row - 1 for row in variation.rows], []
    for attempt in range(_MAX_NETWORK_ATTEMPTS):
        key = f"{seed} {attempt}"
        experiment = _draw_weights(_draw_inputs(start, rows, key) if variation.inputs else start, rows, key)
        if not any(counts := _count_vanishing_gradients(experiment, rows)):
            return experiment
        candidates.append((counts, attempt, experiment))
    return min(candidates)[2]


def _draw_integers(key: str, count: int) -> list[int]:
    digest = hashlib.shake_256(key.encode()).digest(4 * count)
    return [int.from_bytes(digest[offset : offset + 4], "big") for offset in range(0, len(digest), 4)]


def _draw_inputs(start: Experiment, rows: list[int], key: str) -> Experiment:
    inputs = start.data.inputs.copy()
    for row in rows:
        magnitudes: list[float] = []
        for column, integer in enumerate(_draw_integers(f"{key} row {row}", inputs.shape[1])):
            magnitudes = magnitudes or list(_INPUT_MAGNITUDES)  # Without replacement: equal inputs hide a swap.
            inputs[row, column] = magnitudes.pop(integer // 2 % len(magnitudes)) * (-1 if integer % 2 else 1)
    return replace(start, data=replace(start.data, inputs=inputs, is_truth_table=False, source=""))


def _draw_weights(start: Experiment, rows: list[int], key: str) -> Experiment:
    """Draw the neurons in forward order, each until its sums on `rows` have no defect."""
    network = start.network
    signals: dict[int | None, Floats] = {None: np.ones(len(rows))}
    signals |= {unit.id: x for unit, x in zip(network.inputs, start.encode_rows(rows).T, strict=True)}
    targets = {unit.id: t for unit, t in zip(network.outputs, start.targets[rows].T, strict=True)}
    values: dict[Parameter, float] = {}
    first_sums: list[float] = []
    for index, unit in enumerate(network.neurons):
        # Sorted, so that the draw does not depend on the order that `get_parameters` returns.
        links = sorted(network.get_parameters(unit.id), key=lambda x: -1 if x.source is None else x.source)
        frozen = {link: network.get_value(link) for link in links if network.is_frozen(link)}
        x, candidates = np.array([signals[link.source] for link in links]), []
        for attempt in range(_MAX_NEURON_ATTEMPTS):
            integers = _draw_integers(f"{key} neuron {index} {attempt}", len(links))
            weights = [frozen.get(link, _WEIGHTS[n % len(_WEIGHTS)]) for link, n in zip(links, integers, strict=True)]
            sums = np.array(weights) @ x
            defect_count = _count_defects(unit, sums, weights[0], targets.get(unit.id))
            defect_count += any(abs(abs(sums[0]) - abs(other)) < _MIN_SEPARATION for other in first_sums[-8:])
            candidates.append((defect_count, attempt, weights, sums))
            if not defect_count:
                break
        _count, _attempt, weights, sums = min(candidates)
        values |= zip(links, weights, strict=True)
        first_sums.append(sums[0])
        signals[unit.id] = ACTIVATIONS[unit.activation].function(sums.round(12)) * (not unit.muted)
    return replace(start, network=set_values(network, values))


def _count_defects(unit: Unit, sums: Floats, bias: float, targets: Floats | None) -> int:
    """Count what would make the calculation trivial: a zero, saturation, a dead neuron or nothing to learn."""
    activation = ACTIVATIONS[unit.activation]
    defects = [*(abs(sums) < _MIN_MAGNITUDE), abs(sums - bias).max() < _MIN_MAGNITUDE]
    if activation.name in ("sigmoid", "tanh", "softmax"):
        defects += [*(abs(sums) > _MAX_BOUNDED_SUM)]
    if activation.name == "relu" or (activation.name == "step" and targets is None):
        defects.append(sums.max() < _MIN_MAGNITUDE)
    if targets is not None and activation.name != "softmax":
        defects.append(abs(activation.function(sums.round(12)) - targets).max() < _MIN_MAGNITUDE)
    return sum(map(bool, defects))


def _count_vanishing_gradients(experiment: Experiment, rows: list[int]) -> tuple[int, int]:
    """Count the gradients that are 0 and, in a small network, those that would need many decimals."""
    network = experiment.network
    if any(unit.activation == "step" for unit in network.neurons):
        return 0, 0
    gradient = run_passes(network, experiment.encode_rows(rows), experiment.targets[rows], experiment.settings).gradient
    magnitudes = abs(gradient[network.trainable_mask])
    small_count = int((magnitudes < _SMALL_GRADIENT).sum()) if len(magnitudes) <= _MAX_SMALL_NETWORK else 0
    return int((magnitudes < _ZERO_GRADIENT).sum()), small_count
