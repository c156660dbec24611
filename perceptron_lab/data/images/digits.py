"""The 5,000 bundled MNIST digits. scripts/pack_digits.py writes their file."""

from functools import cache

import numpy as np

from perceptron_lab.arrays import Ints, make_read_only
from perceptron_lab.data.images.dataset import ImageDataset, ImageFormat, ImageShape, Pixels
from perceptron_lab.errors import LabError
from perceptron_lab.paths import RESOURCES
from perceptron_lab.translation import _

DIGITS_PATH = RESOURCES / "data" / "digits.npz"
DIGIT_COUNT, _CLASS_COUNT = 5000, 10
MNIST_FORMAT = ImageFormat(ImageShape(28, 28), "dark", is_centered=True)


@cache
def _load_arrays() -> tuple[Pixels, Ints]:
    with np.load(DIGITS_PATH) as archive:
        arrays = archive["images"], archive["labels"]
    make_read_only(*arrays)
    return arrays


def load_digits(size: int) -> ImageDataset:
    """Return the first `size` digits, whose labels cycle from 0 to 9."""
    if not isinstance(size, int | np.integer) or not _CLASS_COUNT <= size <= DIGIT_COUNT:
        raise LabError(_("Choose from {minimum} to {maximum:,} points.").format(minimum=10, maximum=DIGIT_COUNT))
    images, labels = _load_arrays()
    classes = [str(digit) for digit in range(_CLASS_COUNT)]
    return ImageDataset.from_pixels(images[:size], labels[:size], classes, MNIST_FORMAT, None)
