from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from perceptron_lab.arrays import Bools, Floats, Ints, as_finite_array, encode_labels, make_read_only
from perceptron_lab.data.features import Feature, get_available_features
from perceptron_lab.data.provenance import Provenance
from perceptron_lab.data.scaling import Scaling, compute_mean_and_scale
from perceptron_lab.data.split import sample_holdout
from perceptron_lab.errors import LabError
from perceptron_lab.numerals import format_exact, format_subscript
from perceptron_lab.translation import _

MAX_ROWS = 1_000_000
MAX_TEST_FRACTION = 0.9


@dataclass(frozen=True, eq=False)
class Dataset:
    inputs: Floats  # (rows, columns). NaN is a missing value, allowed only with `scaling`.
    # (rows, columns): one column of class indices, a binary column per output, or real values.
    targets: Floats
    is_test: Bools
    input_names: tuple[str, ...]
    target_names: tuple[str, ...] = ("y",)
    classes: tuple[str, ...] = ("0", "1")  # Empty for regression.
    is_truth_table: bool = False
    test_share: float = 0.0
    seed: int = 0  # Seeds the generator and the split.
    source: str = ""  # The name of the built-in dataset, or "" if imported or edited.
    noise: float = 0.0
    scaling: Scaling | None = None  # None if the inputs are not standardized.
    provenance: Provenance | None = None  # For rows read from a table.

    def __post_init__(self) -> None:
        make_read_only(self.inputs, self.targets, self.is_test)
        if self.scaling and len(self.classes) > 2 and len(self.scaling.target_mean) != len(self.classes):
            # Resize the target scaling after a class was added.
            zeros = np.zeros(len(self.classes))
            object.__setattr__(self, "scaling", replace(self.scaling, target_mean=zeros, target_scale=zeros + 1))

    @classmethod
    def from_arrays(cls, inputs: ArrayLike, targets: ArrayLike, classes: Sequence[str] = ()) -> Dataset:
        """Build a dataset with no test rows, and inputs named x₁, x₂, …"""
        x, t = (as_finite_array(*pair).astype(np.float64) for pair in ((inputs, "x"), (targets, "targets")))
        t = t[:, None] if t.ndim == 1 else t
        if x.ndim != 2 or t.ndim != 2 or len(x) != len(t):
            message = _("inputs must be 2D, with one row for each row of targets; got shapes {inputs} and {targets}.")
            raise LabError(message.format(inputs=x.shape, targets=t.shape))
        if len(x) > MAX_ROWS:
            raise LabError(_("A table can have at most {maximum:,} rows.").format(maximum=MAX_ROWS))
        input_names, target_names = build_names("x", x.shape[1]), build_names("y", t.shape[1])
        return cls(x, t, np.zeros(len(x), bool), input_names, target_names, tuple(classes))

    @classmethod
    def from_labels(cls, inputs: ArrayLike, labels: ArrayLike) -> Dataset:
        """Build a classification dataset. Class indices follow the sorted order of `labels`."""
        names, indices = encode_labels(np.asarray(labels))
        classes = [name if isinstance(name, str) else format_exact(name) for name in names.tolist()]
        if len(classes) < 2:
            message = _("Every row has the same class, “{label}”. Add rows of another class.")
            raise LabError(message.format(label="".join(classes)))
        return cls.from_arrays(inputs, indices, classes)

    def __len__(self) -> int:
        return len(self.inputs)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {len(self):,} rows, {len(self.input_names):,} inputs>"

    @property
    def is_placeholder(self) -> bool:
        """Whether this only describes the columns of a network that has no data yet."""
        return not len(self) and self.provenance is not None and self.scaling is None

    @cached_property
    def schema(self) -> Self:
        """The columns, classes and scaling, without the rows."""
        return replace(self, inputs=self.inputs[:0].copy(), targets=self.targets[:0].copy(), is_test=np.zeros(0, bool))

    @property
    def is_regression(self) -> bool:
        return not self.classes

    @cached_property
    def labels(self) -> Ints:
        return self.targets.astype(np.int64)

    @property
    def output_count(self) -> int:
        return len(self.classes) if len(self.classes) > 2 else self.targets.shape[1]

    @property
    def strata(self) -> Ints:
        return np.zeros(len(self), np.int64) if self.is_regression else self.labels[:, 0]

    def with_test_fraction(self, fraction: float) -> Self:
        """Return a copy with `fraction` of the rows held out for testing. A truth table holds out none."""
        if not 0 <= fraction <= MAX_TEST_FRACTION:
            raise LabError(_("The test share goes from 0 to {maximum:.0%}.").format(maximum=MAX_TEST_FRACTION))
        is_test = sample_holdout(self.strata, 0 if self.is_truth_table else fraction, self.seed)
        data = replace(self, is_test=is_test, test_share=fraction)
        return data.fit_scaling() if self.scaling else data

    def fit_scaling(self) -> Self:
        """Return a copy with a scaling fitted to the non-test rows."""
        mean, scale = compute_mean_and_scale(self.inputs, ~self.is_test)
        if self.provenance:  # Do not scale one-hot columns: a rare category would get huge values.
            columns = self.provenance.columns
            scale[[bool(column.categories) for column in columns for _name in column.input_names]] = 1
        targets: tuple[Floats, Floats] = np.zeros(self.output_count), np.ones(self.output_count)
        if self.scaling and not self.scaling.is_applied:
            return replace(self, scaling=Scaling(mean, np.ones(len(mean)), *targets, is_applied=False))
        if self.is_regression:
            targets = compute_mean_and_scale(self.targets, ~self.is_test)
        return replace(self, scaling=Scaling(mean, scale, *targets))

    def supports_features(self, features: tuple[Feature, ...]) -> bool:
        """Return whether `features` may be a network's inputs."""
        return set(features) <= set(get_available_features(self.inputs.shape[1]))

    def scale_inputs(self, x: Floats) -> Floats:
        return self.scaling.scale_inputs(x) if self.scaling else x

    @cached_property
    def filled_inputs(self) -> Floats:
        """The unscaled inputs, with missing values imputed by the training mean."""
        if self.scaling is None or not (is_missing := np.isnan(self.inputs)).any():
            return self.inputs
        return np.where(is_missing, self.scaling.mean, self.inputs)


def build_names(prefix: str, count: int) -> tuple[str, ...]:
    return (prefix,) if prefix == "y" and count == 1 else tuple(prefix + format_subscript(i + 1) for i in range(count))
