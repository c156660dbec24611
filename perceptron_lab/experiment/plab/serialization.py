import math
from base64 import b64encode
from functools import partial
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from perceptron_lab.data.dataset import Dataset
from perceptron_lab.data.drawing import Drawing
from perceptron_lab.data.images.dataset import ImageDataset
from perceptron_lab.data.truth_tables import build_bit_rows
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.experiment.plab import schema
from perceptron_lab.experiment.plab.compression import compress_array
from perceptron_lab.network.model import Network
from perceptron_lab.training.schedules import CONSTANT

_VERSION_1_OPTIMIZERS = ("sgd", "momentum", "adam", "perceptron")
_VERSION_1_INITIALIZERS = ("xavier", "he", "uniform", "zeros")
_MAX_LISTED_ELEMENTS = 5000
# Checkpoints with earlier versions of a large table could exceed the file size limit.
_MAX_CHECKPOINT_ELEMENTS = 10_000_000
_CHUNK_BYTES = 3 << 18  # A multiple of 3, so that base64 needs no padding between chunks.


def get_required_version(experiment: Experiment) -> int:
    """Return the oldest format version that can hold `experiment`."""
    if experiment.kept_runs:  # A reader of version 1 would drop them when it saves.
        return 2
    states = experiment, *experiment.history.checkpoints
    if any(state.data.scaling and not state.data.scaling.is_applied for state in states):
        return 2
    if any(map(_has_typed_classes, states)):
        return 2
    return 2 if _has_images(experiment) or not all(map(_has_version_1_methods, states)) else 1


def _has_version_1_methods(state: Experiment) -> bool:
    """Return whether a reader of version 1, which ignores unknown settings, would train `state` identically."""
    settings = state.settings.get_effective()
    is_known = settings.optimizer in _VERSION_1_OPTIMIZERS and state.initializer in _VERSION_1_INITIALIZERS
    return is_known and settings.schedule == CONSTANT.name and not (settings.dropout or settings.custom_hyperparameters)


def _has_typed_classes(state: Experiment) -> bool:
    """Return whether `state` has a target encoding or a truth table order that version 1 lacks."""
    data = state.data
    is_reordered = data.is_truth_table and not np.array_equal(data.inputs, build_bit_rows(data.inputs.shape[1]))
    return is_reordered or any(unit.negative_target is not None for unit in state.network.outputs)


def _has_images(experiment: Experiment) -> bool:
    return any(isinstance(state.data, ImageDataset) for state in (experiment, *experiment.history.checkpoints))


def pack_experiment(experiment: Experiment, includes_data: bool = True) -> schema.ExperimentRecord:
    is_compact = _has_images(experiment)  # Their networks are large, and version 2 is needed anyway.
    networks: dict[tuple[int, int], tuple[int, Network]] = {}
    datasets: dict[Dataset, int] = {}

    def register_network(network: Network) -> int:
        # Copies that differ only in `encoding` share a record.
        return networks.setdefault((id(network.inputs), id(network.layers)), (len(networks), network))[0]

    def pack_state(snapshot: Experiment, is_listed: bool) -> schema.StateRecord:
        progress, moments = snapshot.progress, snapshot.progress.optimizer_state
        return schema.StateRecord(
            network=register_network(snapshot.network),
            data=datasets.setdefault(snapshot.data, len(datasets)),
            features=[schema.FeatureRecord(kind=kind, columns=columns) for kind, columns in snapshot.features],
            settings=snapshot.settings,
            start=snapshot.initializer,
            seed=snapshot.seed,
            origin=None if snapshot.initial_network is None else register_network(snapshot.initial_network),
            progress=schema.ProgressRecord(
                epoch=progress.epoch,
                row=progress.row,
                loss_so_far=progress.running_loss,
                step=progress.step,
                best_epoch=progress.best_epoch,
                best_loss=progress.best_loss if math.isfinite(progress.best_loss) else None,
                memory=None if moments is None else _pack_array(moments, is_listed, is_compact),
                bits=progress.bits,
            ),
            positions={unit_id: (float(x), float(y)) for unit_id, (x, y) in snapshot.positions.items()},
        )

    present, history = pack_state(experiment, True), experiment.history
    if is_compact:
        history = history.drop_replayable_checkpoints()
    earlier = {checkpoint.data for checkpoint in history.checkpoints} - {experiment.data}
    fits = sum(data.inputs.size + data.targets.size for data in earlier) <= _MAX_CHECKPOINT_ELEMENTS
    checkpoints = [
        schema.CheckpointRecord(
            state=pack_state(checkpoint, False), reach=None if valid_until == math.inf else int(valid_until)
        )
        for checkpoint, valid_until in zip(history.checkpoints, history.valid_until_epochs, strict=True)
        if fits or checkpoint.data is experiment.data
    ]
    losses = _pack_array(np.column_stack([history.series[name] for name in schema.LOSS_COLUMNS]))
    history_record = schema.HistoryRecord(epochs=history.epochs.tolist(), losses=losses, moments=checkpoints)
    return schema.ExperimentRecord(
        present=present,
        networks=[_pack_network(network, is_compact) for _index, network in networks.values()],
        data=[_pack_dataset(data) for data in datasets if includes_data],
        history=history_record if history_record.epochs or checkpoints else None,
    )


def pack_answers(experiment: Experiment) -> list[schema.AnswerRecord]:
    return [schema.AnswerRecord(**key._asdict(), text=text) for key, text in experiment.current_answers.items()]


def pack_series(experiment: Experiment) -> dict[str, schema.Array]:
    """Return the measured series that `history.losses` has no column for."""
    return {
        name: _pack_array(values)
        for name, values in experiment.history.series.items()
        if name not in schema.LOSS_COLUMNS and not np.isnan(values).all()
    }


def pack_scores(experiment: Experiment) -> schema.Array:
    return _pack_array(experiment.history.scores) if len(experiment.history.scores) else None


def pack_table_format(experiment: Experiment) -> dict[str, Any]:
    """Return the known fields of the training table's format, as in `schema.TableFormatRecord`."""
    provenance = experiment.data.provenance
    fields = provenance.table_format._asdict() if provenance else {}
    return {name: value for name, value in fields.items() if value}


def _pack_array(values: NDArray[Any], is_listed: bool = True, is_compact: bool = False) -> schema.Array:
    if is_listed and 0 < values.size <= _MAX_LISTED_ELEMENTS:
        return values.tolist()
    if is_compact:
        return compress_array(values)
    dtype = "?" if values.dtype == bool else "<f8"
    return {"shape": values.shape, "base64": np.ascontiguousarray(values, dtype)}  # See `schema.PackedArray`.


def encode_json(content: object) -> bytes:
    """Encode `content` as one line. Arrays are encoded in chunks, so as not to hold the GIL for long."""
    arrays: list[memoryview] = []

    def encode_value(value: object) -> Any:
        if isinstance(value, np.ndarray):
            arrays.append(value.reshape(-1).view(np.uint8).data)
            return msgspec.Raw(b'"\0"')  # A placeholder: this byte never occurs in JSON.
        if isinstance(value, np.generic):
            return value.item()
        raise NotImplementedError(type(value))

    first, *rest = msgspec.json.encode(content, enc_hook=encode_value).split(b"\0")
    chunks = [first]
    for array, after in zip(arrays, rest, strict=True):
        chunks += [b64encode(array[offset : offset + _CHUNK_BYTES]) for offset in range(0, len(array), _CHUNK_BYTES)]
        chunks.append(after)
    return b"".join([*chunks, b"\n"])


def _pack_network(network: Network, is_compact: bool) -> schema.NetworkRecord:
    pack_array = partial(_pack_array, is_compact=is_compact)
    layers = [
        schema.LayerRecord(
            units=list(layer.units),
            first_source=int(layer.first_source),
            values=pack_array(layer.values),
            present=None if layer.present.all() else pack_array(layer.present),
            frozen=pack_array(layer.frozen) if layer.frozen.any() else None,
        )
        for layer in network.layers
    ]
    return schema.NetworkRecord(inputs=list(network.inputs), layers=layers)


def _pack_images(data: ImageDataset) -> schema.ImagesRecord:
    fields: dict[str, Any] = data.image_format._asdict() | {"name": data.name, "has_fixed_split": data.has_fixed_split}
    return schema.ImagesRecord(pixels=compress_array(data.pixels), **fields)


def _pack_dataset(data: Dataset) -> schema.DataRecord:
    images = _pack_images(data) if isinstance(data, ImageDataset) else None
    scaling = {
        name: value if isinstance(value, bool) else _pack_array(value)
        for name, value in (vars(data.scaling) if data.scaling and not images else {}).items()
    }
    return schema.DataRecord(
        input_names=data.input_names,
        target_names=data.target_names,
        classes=data.classes,
        inputs=None if images else _pack_array(data.inputs),
        targets=_pack_array(data.targets),
        is_test=_pack_array(data.is_test) if data.is_test.any() else None,
        is_truth_table=data.is_truth_table,
        test_share=data.test_share,
        seed=data.seed,
        source=data.source,
        noise=data.noise,
        scaling=schema.ScalingRecord(**scaling) if scaling else None,
        provenance=data.provenance and schema.ProvenanceRecord(*data.provenance[:-1]),
        sheet=data.bounds if isinstance(data, Drawing) else None,
        images=images,
    )
