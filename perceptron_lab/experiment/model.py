"""An experiment: everything that undo restores."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from perceptron_lab.arrays import Floats, Ints, as_float_array
from perceptron_lab.data.dataset import Dataset
from perceptron_lab.data.features import Feature, apply_features
from perceptron_lab.data.images.dataset import ImageDataset, PixelRows
from perceptron_lab.data.split import sample_holdout
from perceptron_lab.data.tables.frames import DataFrame
from perceptron_lab.data.tables.matching import emit_warnings, match_frame
from perceptron_lab.errors import LabError
from perceptron_lab.experiment.answers import AnswerKey, Answers
from perceptron_lab.experiment.arrangement import Arrangement
from perceptron_lab.experiment.history import History
from perceptron_lab.experiment.score import Score, format_accuracy, score_split
from perceptron_lab.network.layer import Unit
from perceptron_lab.network.model import Network
from perceptron_lab.numerals import format_subscript
from perceptron_lab.training.classification import classify_outputs, encode_targets, get_negative_targets
from perceptron_lab.training.engine import TrainingData, TrainingState
from perceptron_lab.training.losses import CROSS_ENTROPY
from perceptron_lab.training.passes import evaluate_rows
from perceptron_lab.training.settings import Settings, check_probabilities
from perceptron_lab.training.shifts import compute_shifts, shift_images
from perceptron_lab.translation import _

VALIDATION_FRACTION = 0.15


class Splits(NamedTuple):
    """The row indices of each split."""

    train: Ints
    validation: Ints
    test: Ints


class RuleStep(NamedTuple):
    """The last row that the perceptron rule visited, and the network before and after its update."""

    row: int
    before: Network
    after: Network  # The step is stale once the experiment has a different network.


class Encoding(NamedTuple):
    """How an experiment feeds its network. The network records it, so that it gets the same inputs when reused."""

    schema: Dataset
    features: tuple[Feature, ...]


@dataclass(frozen=True, eq=False, repr=False)
class Experiment:
    network: Network
    data: Dataset
    features: tuple[Feature, ...]  # One per network input.
    settings: Settings = field(default_factory=Settings)
    initializer: str = "xavier"  # The name of the weight initializer.
    seed: int = 0  # The seed of the last initialization.
    initial_network: Network | None = None  # None until the first update.
    progress: TrainingState = field(default_factory=TrainingState)
    history: History[Experiment] = field(default_factory=History)
    positions: Mapping[int, tuple[float, float]] = field(default_factory=dict)  # Set by dragging.
    rule_step: RuleStep | None = None
    answers: Answers | None = None
    kept_runs: tuple[Experiment, ...] = ()  # Earlier runs to compare with, each without kept runs of its own.
    arrangement: Arrangement = field(default_factory=Arrangement)

    def __post_init__(self) -> None:
        encoding = Encoding(self.data.schema, self.features) if self.data.scaling else None
        for name, network in (("network", self.network), ("initial_network", self.initial_network)):
            if network and network.encoding != encoding:
                object.__setattr__(self, name, replace(network, encoding=encoding))

    def __repr__(self) -> str:
        parts = [self.network.shape, f"{len(self.data):,} rows", f"epoch {self.progress.epoch:,}"]
        score = self.score if len(self.data) else None
        for name, split in (("train", score.train), ("test", score.test)) if score else ():
            if split and split.correct_count is not None:
                parts.append(f"{name} accuracy {format_accuracy(split.correct_count, split.row_count)}")
            elif split and split.r2 is not None:
                parts.append(f"{name} R² {split.r2:.3f}")
        return f"<Experiment {', '.join(parts)}>"

    @property
    def current_answers(self) -> Mapping[AnswerKey, str]:
        return self.answers.texts if self.answers and self.answers.data is self.data else {}

    def encode_inputs(self, x: Floats) -> Floats:
        """Return the network's inputs for `x`, which is in the data's original units."""
        return apply_features(self.features, self.data.scale_inputs(x))

    def decode_outputs(self, y: Floats) -> Floats:
        """Return the network's outputs `y` in the target's original units."""
        scaling = self.data.scaling
        return scaling.unscale_outputs(y) if scaling and self.data.is_regression and self.fits_data else y

    def predict(self, x: ArrayLike | DataFrame) -> Floats:
        """Return the outputs (rows, outputs) for `x`. Inputs and regression outputs are in original units.

        The columns of a pandas or Polars frame are matched by name.
        """
        if not isinstance(x, np.ndarray) and isinstance(x, DataFrame):
            x, notes = match_frame(x, self.data)
            emit_warnings(notes)
        rows = np.atleast_2d(np.asarray(as_float_array(x, "x"), np.float64))
        if rows.shape[1:] != (len(self.data.input_names),):
            message = _("x has the shape {shape}, but this network needs (rows, {inputs}).")
            raise LabError(message.format(shape=rows.shape, inputs=len(self.data.input_names)))
        return self.decode_outputs(self.network.compute_outputs(self.encode_inputs(rows)))

    @property
    def inputs(self) -> Floats:
        """The network's inputs for every row of the data. For images this is a large copy: use `input_rows`."""
        return self.input_rows[:]

    @property
    def input_rows(self) -> Floats | PixelRows:
        """As `inputs`, but images are scaled only when their rows are indexed."""
        if isinstance(self.data, ImageDataset):
            return PixelRows(self.data.pixels, self.data.image_format)
        return _encode_dataset(self.data, self.features)

    def encode_rows(self, rows: Ints | list[int] | slice) -> Floats:
        """Return `inputs[rows]` without encoding the other rows."""
        return self.encode_inputs(self.data.inputs[rows])

    def compute_shifts(self, rows: list[int]) -> Ints:
        """Return the (down, right) shift of each of the data's `rows` in this epoch. Only training images move."""
        settings, train = self.settings.get_effective(), self.splits.train
        max_shift = settings.max_shift if isinstance(self.data, ImageDataset) else 0
        shifts = compute_shifts(settings.seed, self.progress.epoch, np.searchsorted(train, rows), max_shift)
        return np.where(np.isin(rows, train)[:, None], shifts, 0)

    def encode_training_rows(self, rows: list[int]) -> Floats:
        """Return the inputs that training uses for `rows` in this epoch: `encode_rows`, with images shifted."""
        x = self.encode_rows(rows)
        if isinstance(self.data, ImageDataset):
            return shift_images(x, self.compute_shifts(rows), self.data.image_format)
        return x

    @property
    def fits_data(self) -> bool:
        """Whether the network has the number of outputs that the data requires."""
        output_count, data = len(self.network.outputs), self.data
        return output_count == data.output_count or (data.targets.shape[1] == 1 < output_count == len(data.classes))

    @property
    def is_multiclass(self) -> bool:
        """Whether there is one output per class, and the prediction is their argmax."""
        return not self.data.is_regression and self.data.targets.shape[1] == 1 < len(self.network.outputs)

    @cached_property
    def targets(self) -> Floats:
        """The encoded targets, (rows, outputs)."""
        return _encode_targets(self.data, tuple(get_negative_targets(self.network)))

    @property
    def splits(self) -> Splits:
        return _compute_splits(self.data, self.settings.patience is not None)

    def to_checkpoint(self) -> Experiment:
        return replace(self, history=History(), rule_step=None, kept_runs=())

    def build_training_data(self) -> TrainingData:
        """Return the encoded rows, ordered by split. Raise LabError if they cannot be trained on."""
        splits = self.splits
        if not len(splits.train):
            raise LabError(_("There are no rows to learn from. Pick or draw some data."))
        if not self.fits_data:
            message = _("The data needs {expected} outputs, and the network has {count}.")
            raise LabError(message.format(expected=self.data.output_count, count=len(self.network.outputs)))
        if self.settings.get_effective().loss == CROSS_ENTROPY.name:
            check_probabilities(self.network, self.targets)
        order = np.concatenate(splits)
        inputs, targets = self.input_rows.take(order, axis=0), self.targets.take(order, axis=0)
        return TrainingData(inputs, targets, len(splits.validation), len(splits.test), self.is_multiclass)

    @cached_property
    def score(self) -> Score | None:
        """None while the network's outputs do not fit the data."""
        return _compute_score(self)

    @cached_property
    def names(self) -> dict[int, str]:
        """Each unit's display name, by id."""
        data, output_count = self.data, len(self.network.outputs)
        labels = data.classes if self.fits_data else tuple(map(str, range(output_count)))
        inputs = _format_input_names(self.features, data.input_names)
        return _build_names(
            self.network.layer_units, self.arrangement, inputs, data.target_names, labels if self.is_multiclass else ()
        )


@lru_cache(maxsize=2)
def _format_input_names(features: tuple[Feature, ...], column_names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(feature.format_name(column_names) for feature in features)


@lru_cache(maxsize=2)
def _build_names(
    layer_units: tuple[tuple[Unit, ...], ...],
    arrangement: Arrangement,
    inputs: tuple[str, ...],
    targets: tuple[str, ...],
    labels: tuple[str, ...],
) -> dict[int, str]:
    units, output_count = [unit for layer in layer_units for unit in layer], len(layer_units[-1])
    numbers = arrangement.number_units(tuple(units[len(inputs) : len(units) - output_count]))
    non_outputs = (*inputs, *("h" + format_subscript(number) for number in numbers.values()))
    outputs = tuple("y" + format_subscript(i + 1) for i in range(output_count))
    if output_count == len(targets):
        outputs = targets
    elif labels:
        used_names = {*non_outputs, *(unit.name for unit in units)}
        outputs = tuple(_format_output_name(label, used_names) for label in labels)
    return {unit.id: unit.name or name for unit, name in zip(units, non_outputs + outputs, strict=True)}


def _compute_score(experiment: Experiment) -> Score | None:
    if not experiment.fits_data:
        return None
    network, data, targets, splits = experiment.network, experiment.data, experiment.targets, experiment.splits
    y, losses = evaluate_rows(network, experiment.input_rows, targets, experiment.settings.get_effective().loss)
    is_misclassified = np.zeros(len(data), bool)
    if not data.is_regression:
        is_misclassified = (classify_outputs(network, y, experiment.is_multiclass) != data.labels).any(axis=1)
    train, test = (
        score_split(y[rows], targets[rows], losses[rows], None if data.is_regression else is_misclassified[rows])
        for rows in (splits.train, splits.test)
    )
    return Score(y, is_misclassified, train, test, not (data.is_regression or is_misclassified.any()))


def _format_output_name(label: str, used_names: set[str]) -> str:
    """Return `label`, unless it could be mistaken for a number or for one of `used_names`."""
    if re.fullmatch(r"0|[1-9][0-9]{0,8}", label):
        return "y" + format_subscript(int(label))
    return label if any(map(str.isalpha, label)) and label not in used_names else f"y({label})"


@lru_cache(maxsize=2)
def _encode_dataset(data: Dataset, features: tuple[Feature, ...]) -> Floats:
    return apply_features(features, data.scale_inputs(data.inputs))


@lru_cache(maxsize=2)
def _encode_targets(data: Dataset, negative_targets: tuple[float, ...]) -> Floats:
    if not data.is_regression:
        return encode_targets(np.array(negative_targets), data.labels)
    return data.scaling.scale_targets(data.targets) if data.scaling else data.targets


@lru_cache(maxsize=2)
def _compute_splits(data: Dataset, has_validation: bool) -> Splits:
    rest = np.flatnonzero(~data.is_test)
    fraction = VALIDATION_FRACTION if has_validation and not data.is_truth_table else 0
    is_validation = sample_holdout(data.strata[rest], fraction, data.seed)
    return Splits(rest[~is_validation], rest[is_validation], np.flatnonzero(data.is_test))
