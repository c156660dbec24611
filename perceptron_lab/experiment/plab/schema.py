"""The .plab format, field by field. `docs/file-format.md` describes it."""

from typing import Annotated, Any, Literal, NamedTuple

from msgspec import Meta, Struct

from perceptron_lab.data.provenance import InputColumn
from perceptron_lab.network.layer import Parameter, Unit
from perceptron_lab.training.settings import Settings

FORMAT, VERSION = "perceptron-lab", 2  # The newest version. A file has the oldest that can hold it.
LOSS_COLUMNS = ("train", "validation", "test")  # Of `history.losses`. Other series are in the top-level `series`.

Count = Annotated[int, Meta(ge=0, le=2**62)]
Shape = Annotated[list[Count], Meta(max_length=2)]
# Nested lists with null for NaN, or for a large array a `PackedArray` or a `CompressedArray`.
Array = Any


class Record(Struct, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    pass


class PackedArray(Record):
    shape: list[Count]
    base64: bytes  # Row-major: little-endian float64, or one byte per boolean.


class CompressedArray(Record):
    shape: Shape
    dtype: Literal["u1", "<f4", "<f8"]
    zlib: bytes  # Row-major.


class LayerRecord(Record):
    units: list[Unit]
    first_source: Count
    values: Array
    present: Array = None  # None: every link is present.
    frozen: Array = None  # None: no parameter is frozen.


class NetworkRecord(Record):
    inputs: list[Unit]
    layers: list[LayerRecord]


class ScalingRecord(Record):
    mean: Array
    scale: Array
    target_mean: Array
    target_scale: Array
    is_applied: bool = True


class ProvenanceRecord(NamedTuple):
    """A JSON array, which earlier releases reject if it grows. Add new fields to `TableFormatRecord`."""

    name: str
    columns: tuple[InputColumn, ...]
    has_header: bool
    width: int
    rows_left_out: int = 0
    ignores_strays: bool = False


class TableFormatRecord(Struct, kw_only=True, omit_defaults=True):
    separator: Literal[",", ";", "\t", " ", "|"] | None = None
    decimal_marks: tuple[Literal[".", ","] | None, ...] = ()
    units: tuple[str | None, ...] = ()


class ImagesRecord(Record):
    shape: tuple[Count, Count, Literal[1, 3]]  # Height, width and channels.
    pixels: Array
    background: Literal["dark", "light"] | None = None
    is_centered: bool = False
    name: str = ""
    has_fixed_split: bool = False


class DataRecord(Record, kw_only=True):
    input_names: tuple[str, ...]
    target_names: tuple[str, ...]
    classes: tuple[str, ...]
    inputs: Array = None  # None if there are `images`.
    targets: Array
    is_test: Array = None
    is_truth_table: bool = False
    test_share: float = 0.0
    seed: Count = 0
    source: str = ""
    noise: float = 0.0
    scaling: ScalingRecord | None = None
    provenance: ProvenanceRecord | None = None
    sheet: tuple[float, float, float, float] | None = None  # The bounds of hand-drawn data.
    images: ImagesRecord | None = None


class FeatureRecord(Record):
    kind: str
    columns: tuple[Count, ...]


class ProgressRecord(Record):
    epoch: Count = 0
    row: Count = 0
    loss_so_far: float = 0.0
    step: Count = 0
    best_epoch: Count = 0
    best_loss: float | None = None
    memory: Array = None
    bits: int | None = None


class StateRecord(Record):
    """A snapshot. `network`, `origin` and `data` are indices into the file's shared lists."""

    network: Count
    data: Count
    features: list[FeatureRecord]
    settings: Settings
    start: str = "xavier"
    seed: Count = 0
    origin: Count | None = None
    progress: ProgressRecord | None = None
    positions: dict[int, tuple[float, float]] = {}


class CheckpointRecord(Record):
    state: StateRecord
    reach: Count | None = None


class HistoryRecord(Record):
    epochs: list[Count]
    losses: Array
    moments: list[CheckpointRecord]


class AnswerRecord(Record, kw_only=True):
    step: Count
    kind: str
    of: int | Parameter | None = None
    row: Count | None = None
    text: str


class ExperimentRecord(Record):
    present: StateRecord
    networks: list[NetworkRecord]
    data: list[DataRecord]
    history: HistoryRecord | None = None
