"""Reads images for the commands that otherwise read a table."""

from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from perceptron_lab.data.images.reading import LoadedImages, find_pixel_layout, is_image_source, load_images
from perceptron_lab.errors import LabError
from perceptron_lab.network.initializers import check_seed
from perceptron_lab.progress import create_progress_bar
from perceptron_lab.translation import _

_TABLE_ONLY_OPTIONS = ("inputs", "task", "categories", "ignore_strays", "sheet", "header", "separator", "decimal")


def selects_images(name: str, options: Namespace) -> bool:
    """Return whether to read the path `name` as images. A table option makes a CSV file of pixels a table."""
    path, values = Path(name), vars(options)
    if not (path.is_dir() or is_image_source(path)):
        return False
    given = [option for option in ("target", *_TABLE_ONLY_OPTIONS) if values.get(option) is not None]
    if layout := find_pixel_layout(path):
        return not given or (given == ["target"] and layout.is_label_column(options.target))
    if given:
        message = _("{option} is for tables, and “{name}” holds images.")
        raise LabError(message.format(option="--" + given[0].replace("_", "-"), name=name))
    return True


def load_image_source(name: str, test_fraction: float | None = None, split_seed: int | None = None) -> LoadedImages:
    with create_progress_bar(_("Reading"), 1, delay=0.5) as bar:
        data, notes = load_images(Path(name), lambda fraction: bar.update(fraction - bar.n))
    if (test_fraction, split_seed) != (None, None):
        fraction = data.test_share if test_fraction is None else test_fraction
        data = replace(data, seed=check_seed(split_seed or 0)).with_test_fraction(fraction)
    return LoadedImages(data, notes)
