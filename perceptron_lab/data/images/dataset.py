"""Datasets whose rows are images. Pixels stay uint8, and are scaled one block of rows at a time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from perceptron_lab.arrays import Bools, Floats, Ints
from perceptron_lab.data.dataset import Dataset, build_names
from perceptron_lab.data.features import Feature, get_column_features
from perceptron_lab.data.scaling import Scaling
from perceptron_lab.errors import LabError
from perceptron_lab.translation import _

Pixels = NDArray[np.uint8]
Background = Literal["dark", "light"]
PIXEL_SCALE = 255
MAX_PIXELS = 100_000_000
TEST_FRACTION = 0.2


class ImageShape(NamedTuple):
    height: int
    width: int
    channels: int = 1  # 1 for grayscale, 3 for RGB.

    @property
    def size(self) -> int:
        return math.prod(self)

    def __str__(self) -> str:
        return f"{self.width}×{self.height}" + " RGB" * (self.channels == 3)


class ImageFormat(NamedTuple):
    """What the training images have in common. A new picture is converted to match."""

    shape: ImageShape
    background: Background | None = None  # None if the images have no common background.
    is_centered: bool = False  # As in MNIST: fitted to a box of 20/28 of the side, and centered by mass.

    @property
    def is_inverted(self) -> bool:
        """Whether the network's inputs are the negative. Gradient descent converges faster if the background is 0."""
        return self.background == "light"

    def apply_inversion(self, pixels: Pixels) -> Pixels:
        """Return the negative of `pixels` if `is_inverted`. This is its own inverse."""
        return PIXEL_SCALE - pixels if self.is_inverted else pixels


@dataclass(frozen=True, eq=False)
class PixelRows:
    """A read-only matrix of network inputs that stores uint8. Indexing it returns the scaled rows."""

    pixels: Pixels
    image_format: ImageFormat

    @property
    def shape(self) -> tuple[int, ...]:
        return self.pixels.shape

    def __len__(self) -> int:
        return len(self.pixels)

    def __getitem__(self, rows: Any) -> Floats:
        return np.asarray(self.image_format.apply_inversion(self.pixels[rows]) / PIXEL_SCALE)

    def take(self, indices: Ints, axis: Literal[0]) -> PixelRows:
        """As `numpy.ndarray.take`: return the rows at `indices`, still as uint8."""
        return replace(self, pixels=self.pixels.take(indices, axis))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ImageDataset(Dataset):
    """`inputs` is uint8: a row per image, in (height, width, channels) order. Arithmetic on it wraps at 256."""

    image_format: ImageFormat
    name: str = ""  # Of the file or directory that was read.
    has_fixed_split: bool = False  # Whether the source defined the test rows.

    @classmethod
    def from_pixels(
        cls, pixels: Pixels, labels: Ints, classes: Sequence[str], image_format: ImageFormat, is_test: Bools | None
    ) -> ImageDataset:
        """Build a dataset from the rows of `pixels`. If `is_test` is None, sample the test rows."""
        size = image_format.shape.size
        data = cls(
            np.ascontiguousarray(pixels).reshape(-1, size),  # type: ignore[arg-type]
            labels.astype(np.float64)[:, None],
            np.zeros(len(labels), bool) if is_test is None else is_test,
            build_names("x", size),
            ("label",),
            tuple(classes),
            test_share=0.0 if is_test is None else round(float(is_test.mean()), 3),
            image_format=image_format,
            has_fixed_split=is_test is not None,
        ).fit_scaling()
        return data.with_test_fraction(TEST_FRACTION) if is_test is None else data

    @property
    def pixels(self) -> Pixels:
        return self.inputs.view(np.uint8)

    @property
    def images(self) -> Pixels:
        """A view of `pixels` as (rows, height, width, channels)."""
        return self.pixels.reshape(-1, *self.image_format.shape)

    @property
    def filled_inputs(self) -> Floats:
        return self.inputs

    def supports_features(self, features: tuple[Feature, ...]) -> bool:
        return features == get_column_features(len(self.input_names))

    def fit_scaling(self) -> Self:
        """Return a copy that maps each pixel to the range from 0 to 1, with white at 0 if the format is inverted."""
        offset, scale = (PIXEL_SCALE, -PIXEL_SCALE) if self.image_format.is_inverted else (0, PIXEL_SCALE)
        inputs, outputs = np.zeros(len(self.input_names)), np.zeros(self.output_count)
        return replace(self, scaling=Scaling(inputs + offset, inputs + scale, outputs, outputs + 1))

    def with_test_fraction(self, fraction: float) -> Self:
        if self.has_fixed_split:
            raise LabError(_("These images come with their own test set, so the test share cannot be changed."))
        return super().with_test_fraction(fraction)
