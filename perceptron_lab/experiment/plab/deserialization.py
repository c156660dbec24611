"""Conversion of .plab records to an experiment. The file is untrusted, so every invariant is checked."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from perceptron_lab import numerals
from perceptron_lab.arrays import make_read_only
from perceptron_lab.data.catalog import DATASETS
from perceptron_lab.data.dataset import MAX_ROWS, MAX_TEST_FRACTION, Dataset
from perceptron_lab.data.drawing import Drawing
from perceptron_lab.data.features import Feature
from perceptron_lab.data.images.dataset import ImageDataset, ImageFormat, ImageShape
from perceptron_lab.data.provenance import Provenance, TableFormat
from perceptron_lab.data.scaling import Scaling
from perceptron_lab.data.truth_tables import has_all_bit_rows
from perceptron_lab.errors import LabError, get_entry
from perceptron_lab.experiment.answers import AnswerKey, Answers
from perceptron_lab.experiment.arrangement import Arrangement
from perceptron_lab.experiment.history import MAX_CHECKPOINTS, History
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.experiment.plab import compression, schema
from perceptron_lab.network.activations import ACTIVATIONS
from perceptron_lab.network.gates import GATES
from perceptron_lab.network.initializers import check_seed, get_initializer
from perceptron_lab.network.layer import Layer
from perceptron_lab.network.limits import MAX_LAYERS, MAX_UNITS, check_size
from perceptron_lab.network.model import Network
from perceptron_lab.training.engine import TrainingState
from perceptron_lab.training.losses import LOSS_NAMES
from perceptron_lab.translation import _

_MAX_ID = 10_000_000


def unpack_experiment(
    record: schema.ExperimentRecord,
    format_record: schema.TableFormatRecord | None = None,
    extra_series: dict[str, schema.Array] | None = None,
    shared_data: Dataset | None = None,
) -> Experiment:
    """`shared_data` replaces `record.data`."""
    networks = [_unpack_network(item, f"networks[{i}]") for i, item in enumerate(record.networks)]
    datasets = (
        [shared_data]
        if shared_data is not None
        else [_unpack_dataset(item, f"data[{i}]") for i, item in enumerate(record.data)]
    )
    provenance = get_item(datasets, record.present.data, "present.data").provenance
    if provenance and format_record:
        lengths = {len(format_record.decimal_marks), len(format_record.units)}
        _check_field(lengths <= {0, len(provenance.columns)}, "table_format")
        restored = provenance._replace(table_format=TableFormat(**msgspec.structs.asdict(format_record)))
        # Checkpoints may hold other splits of the same table.
        datasets = [replace(data, provenance=restored) if data.provenance == provenance else data for data in datasets]
    history = History[Experiment]()
    if history_record := record.history:
        epochs = np.array(history_record.epochs, np.int64)
        _check_field(bool((np.diff(epochs, prepend=0) > 0).all()), "history.epochs")
        _check_field(len(history_record.moments) <= MAX_CHECKPOINTS, "history.moments")
        losses = _unpack_array(history_record.losses, (len(epochs), 3), "history.losses", is_finite=False)
        series = dict.fromkeys(LOSS_NAMES, np.full(len(epochs), np.nan))
        for name, raw in (extra_series or {}).items():
            if name in series:
                series[name] = _unpack_array(raw, epochs.shape, f"series.{name}", is_finite=False)
        history = History(
            epochs,
            series | dict(zip(schema.LOSS_COLUMNS, losses.T, strict=True)),
            tuple(
                _unpack_state(item.state, networks, datasets, History(), f"history.moments[{i}]")
                for i, item in enumerate(history_record.moments)
            ),
            tuple(math.inf if item.reach is None else item.reach for item in history_record.moments),
        )
    return _unpack_state(record.present, networks, datasets, history, "present")


def unpack_scores(experiment: Experiment, raw: schema.Array) -> Experiment:
    if raw is None:
        return experiment
    scores = _unpack_array(raw, (-1, 3), "scores", is_finite=False)
    epochs = scores[:, 0]
    _check_field(bool((epochs <= 2**62).all() and (np.diff(epochs, prepend=-1) >= 1).all()), "scores")
    _check_field(not (scores[:, 1:] > 1).any(), "scores")
    return replace(experiment, history=replace(experiment.history, scores=scores))


def check_kept_run(run: Experiment, path: str) -> Experiment:
    _check_field(run.fits_data and len(run.splits.train) > 0, path)
    return run


def unpack_answers(experiment: Experiment, records: list[schema.AnswerRecord]) -> Experiment:
    texts = {AnswerKey(item.step, item.kind, item.of, item.row): item.text for item in records}
    for text in texts.values():
        numerals.parse_number(text)
    return replace(experiment, answers=Answers(experiment.data, texts)) if texts else experiment


def _check_field(is_valid: bool, path: str) -> None:
    if not is_valid:
        raise LabError(_("`{path}` does not fit the rest").format(path=path))


def get_item[Item](items: Sequence[Item], index: int, path: str) -> Item:
    _check_field(index < len(items), path)
    return items[index]


def _unpack_array(
    raw: schema.Array, shape: tuple[int, ...], path: str, dtype: str = "<f8", is_finite: bool = True
) -> NDArray[Any]:
    """Decode `raw`, the field at `path`, as an array of `shape`, where −1 matches any length."""
    try:
        if isinstance(raw, dict) and compression.KEY in raw:
            array = compression.decompress_array(raw).astype(dtype, copy=False)
        elif isinstance(raw, dict):
            packed = msgspec.convert(raw, schema.PackedArray)
            array = np.frombuffer(packed.base64, "u1" if dtype == "?" else dtype).reshape(packed.shape).astype(dtype)
        else:
            element_type: Any = bool if dtype == "?" else float | None
            array = np.array(
                msgspec.convert(raw, list[element_type] if len(shape) == 1 else list[list[element_type]]), dtype
            )
    except ValueError, OverflowError:
        raise LabError(_("`{path}` is not a rectangular array of the right kind").format(path=path)) from None
    fits = array.ndim == len(shape) and all(size in (-1, n) for size, n in zip(shape, array.shape, strict=True))
    _check_field(fits, path)
    if is_finite and not np.isfinite(array).all():
        raise LabError(_("`{path}` has a missing or infinite number").format(path=path))
    make_read_only(array)
    return array


def _unpack_network(record: schema.NetworkRecord, path: str) -> Network:
    units = [*record.inputs, *(unit for layer in record.layers for unit in layer.units)]
    ids = {unit.id for unit in units}
    _check_field(len(ids) == len(units) and all(0 <= unit_id < _MAX_ID for unit_id in ids), f"{path}.id")
    _check_field(bool(record.layers) and all(layer.units for layer in record.layers[:-1]), f"{path}.layers")
    _check_field(not any(unit.muted for unit in record.layers[-1].units), f"{path}.muted")
    for unit in units:
        get_entry(ACTIVATIONS, unit.activation)
        _check_field(unit.gate in ("", *GATES), f"{path}.gate")

    layers, previous_start, start, weight_count = [], 0, len(record.inputs), 0
    for k, layer in enumerate(record.layers):
        layer_path = f"{path}.layers[{k}]"
        _check_field(layer.first_source <= previous_start, f"{layer_path}.first_source")
        shape = start - layer.first_source + 1, len(layer.units)
        weight_count += (shape[0] - 1) * shape[1]
        check_size(len(record.layers), len(units), weight_count)
        values = _unpack_array(layer.values, shape, f"{layer_path}.values")
        present, frozen = (
            np.full(shape, default) if raw is None else _unpack_array(raw, shape, f"{layer_path}.{name}", "?")
            for name, raw, default in (("present", layer.present, True), ("frozen", layer.frozen, False))
        )
        has_absent_values = values[~present].any() or frozen[~present].any()
        _check_field(bool(present[-1].all()) and not has_absent_values, f"{layer_path}.present")
        layers.append(Layer(tuple(layer.units), layer.first_source, values, present, frozen))
        previous_start, start = start, start + len(layer.units)
    return Network(tuple(record.inputs), tuple(layers))


def _unpack_dataset(record: schema.DataRecord, path: str) -> Dataset:
    column_count, output_count, class_count = len(record.input_names), len(record.target_names), len(record.classes)
    has_valid_classes = class_count != 1 and (class_count <= 2 or output_count == 1)
    _check_field(column_count > 0 and output_count > 0 and has_valid_classes, path)
    if images := record.images:
        is_uint8 = isinstance(images.pixels, dict) and images.pixels.get("dtype") == "u1"
        is_plain = not (record.is_truth_table or record.provenance or record.sheet) and output_count == 1 < class_count
        _check_field(is_uint8 and is_plain and math.prod(images.shape) == column_count, f"{path}.images")
        inputs = _unpack_array(images.pixels, (-1, column_count), f"{path}.images.pixels", "u1", is_finite=False)
    else:
        inputs = _unpack_array(record.inputs, (-1, column_count), f"{path}.inputs", is_finite=record.scaling is None)
        _check_field(not np.isinf(inputs).any(), f"{path}.inputs")
    row_count = len(inputs)
    _check_field(row_count <= MAX_ROWS, f"{path}.inputs")
    targets = _unpack_array(record.targets, (row_count, output_count), f"{path}.targets")
    _check_field(not class_count or bool(np.isin(targets, range(class_count)).all()), f"{path}.targets")
    is_test = np.zeros(row_count, bool)
    if record.is_test is not None:
        is_test = _unpack_array(record.is_test, (row_count,), f"{path}.is_test", "?")
    _check_field(0 <= record.test_share <= MAX_TEST_FRACTION and math.isfinite(record.noise), path)
    if record.is_truth_table:
        is_complete = class_count == 2 and has_all_bit_rows(inputs)
        _check_field(is_complete and not is_test.any(), f"{path}.is_truth_table")
    if record.source in DATASETS:
        sample = DATASETS[record.source].create_dataset()
        matches_source = (column_count, record.is_truth_table) == (sample.inputs.shape[1], sample.is_truth_table)
        _check_field(matches_source and isinstance(sample, ImageDataset) == bool(images), f"{path}.source")
    if record.provenance:
        count = sum(len(column.input_names) for column in record.provenance.columns)
        is_inside = all(0 <= column.position < record.provenance.width for column in record.provenance.columns)
        _check_field(count == column_count and is_inside, f"{path}.provenance")

    scaling = None
    if raw := record.scaling:
        sizes = [column_count] * 2 + [class_count if class_count > 2 else output_count] * 2
        arrays = zip((raw.mean, raw.scale, raw.target_mean, raw.target_scale), sizes, strict=True)
        mean, scale, target_mean, target_scale = (_unpack_array(item, (n,), f"{path}.scaling") for item, n in arrays)
        scaling = Scaling(mean, scale, target_mean, target_scale, raw.is_applied)
        _check_field(bool((scaling.scale > 0).all() and (scaling.target_scale > 0).all()), f"{path}.scaling")
    check_seed(record.seed)
    decoded: dict[str, Any] = {"inputs": inputs, "targets": targets, "is_test": is_test, "scaling": scaling}
    fields = msgspec.structs.asdict(record) | decoded
    fields["provenance"] = record.provenance and Provenance(*record.provenance)
    bounds, _images = fields.pop("sheet"), fields.pop("images")
    if images:
        image_format = ImageFormat(ImageShape(*images.shape), images.background, images.is_centered)
        fields |= {"image_format": image_format, "name": images.name, "has_fixed_split": images.has_fixed_split}
        return ImageDataset(**fields).fit_scaling()
    if bounds is None:
        return Dataset(**fields)
    left, right, bottom, top = bounds
    has_area = 0 < right - left < math.inf and 0 < top - bottom < math.inf
    _check_field(has_area and column_count == 2 and not record.is_truth_table, f"{path}.sheet")
    return Drawing(**fields, bounds=bounds)


def unpack_arrangement(content: object) -> Arrangement:
    arrangement = msgspec.convert(content, Arrangement)
    columns, numbers = arrangement.columns, [number for _unit_id, number in arrangement.numbers]
    ids = [unit_id for column in columns for unit_id in column if unit_id is not None]
    is_in_range = len(columns) != 1 and len(columns) <= MAX_LAYERS + 1 and all(0 < n <= MAX_UNITS for n in numbers)
    _check_field(is_in_range and all(len(set(items)) == len(items) for items in (ids, numbers)), "arrangement")
    return arrangement


def _unpack_state(
    record: schema.StateRecord,
    networks: list[Network],
    datasets: list[Dataset],
    history: History[Experiment],
    path: str,
) -> Experiment:
    network = get_item(networks, record.network, f"{path}.network")
    data = get_item(datasets, record.data, f"{path}.data")
    initial_network = None if record.origin is None else get_item(networks, record.origin, f"{path}.origin")
    _check_field(initial_network is None or initial_network.has_same_structure(network), f"{path}.origin")
    features = tuple(Feature(item.kind, item.columns) for item in record.features)
    _check_field(data.supports_features(features) and len(features) == len(network.inputs), f"{path}.features")
    get_initializer(record.start)
    is_bounded = all(abs(coordinate) < 1e6 for position in record.positions.values() for coordinate in position)
    _check_field(is_bounded and set(record.positions) <= set(network.locations), f"{path}.positions")

    raw = record.progress or schema.ProgressRecord()
    _check_field(raw.bits in (None, 32, 64) and math.isfinite(raw.loss_so_far), f"{path}.progress")
    shape = 3, len(network.parameters)
    best_loss = math.inf if raw.best_loss is None else raw.best_loss
    optimizer_state = None if raw.memory is None else _unpack_array(raw.memory, shape, f"{path}.progress.memory")
    progress = TrainingState(
        raw.epoch, raw.row, raw.loss_so_far, raw.step, raw.best_epoch, best_loss, optimizer_state, raw.bits
    )
    settings, seed = record.settings, check_seed(record.seed)
    return Experiment(
        network, data, features, settings, record.start, seed, initial_network, progress, history, record.positions
    )
