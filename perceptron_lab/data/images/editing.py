"""Edits of an image dataset."""

from dataclasses import replace

import numpy as np

from perceptron_lab.data.dataset import MAX_ROWS, Dataset
from perceptron_lab.data.images.dataset import ImageDataset, Pixels
from perceptron_lab.data.images.pictures import check_pixel_count
from perceptron_lab.errors import LabError
from perceptron_lab.translation import _


def append_image(data: Dataset, image: Pixels, label: int) -> ImageDataset:
    """Return `data` with `image` as its last training row. Without a `source`, no setting regenerates the rows."""
    assert isinstance(data, ImageDataset)
    check_pixel_count((len(data) + 1) * image[..., 0].size)
    if len(data) >= MAX_ROWS:
        raise LabError(_("A table can have at most {maximum:,} rows.").format(maximum=MAX_ROWS))
    return replace(
        data,
        inputs=np.vstack([data.inputs, image.reshape(1, -1)]),
        targets=np.vstack([data.targets, [[float(label)]]]),
        is_test=np.append(data.is_test, False),
        source="",
        name=data.name or data.source,
    )
