"""Random shifts of training images. A shift depends only on the seed, the epoch and the row, so a run can resume."""

import numpy as np

from perceptron_lab.arrays import Floats, Ints
from perceptron_lab.data.images.dataset import ImageFormat
from perceptron_lab.network.activations import Values
from perceptron_lab.training.row_order import compute_swap_seed


def draw_shift(seed: Values, epoch: Values, row: Values, max_shift: Values) -> tuple[Values, Values]:
    """Return (down, right) for training row number `row`, plus `max_shift` so that neither is negative."""
    bits = compute_swap_seed(compute_swap_seed(seed + (2 << 32), epoch), row)  # The offset gives it its own seeds.
    return (bits >> 32) % (2 * max_shift + 1), (bits & 0xFFFFFFFF) % (2 * max_shift + 1)


def compute_shifts(seed: int, epoch: int, rows: Ints, max_shift: int) -> Ints:
    """Return the (down, right) shift that the compiled loop applies to each of the training row numbers `rows`."""
    shifts = draw_shift(np.array([seed], np.uint64), np.uint64(epoch), rows.astype(np.uint64), int(max_shift))
    return np.array(shifts, np.int64).T - max_shift


def shift_images(x: Floats, shifts: Ints, image_format: ImageFormat) -> Floats:
    """Move the image in each row of `x` by its row of `shifts`, and fill the gap with the background."""
    shape = image_format.shape
    rows, columns = (np.arange(length) - shifts[:, axis, None] for axis, length in enumerate(shape[:2]))
    source_rows, source_columns = rows.clip(0, shape.height - 1), columns.clip(0, shape.width - 1)
    images = x.reshape(-1, *shape)[np.arange(len(x))[:, None, None], source_rows[:, :, None], source_columns[:, None]]
    images[(rows != source_rows)[:, :, None] | (columns != source_columns)[:, None]] = 0
    return np.reshape(images, x.shape)
