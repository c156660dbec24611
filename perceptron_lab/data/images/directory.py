"""Reads a directory of pictures that has a subdirectory for each class."""

import os
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path

import numpy as np
from PIL import ExifTags

from perceptron_lab.data.images import pictures
from perceptron_lab.data.images.dataset import ImageShape
from perceptron_lab.data.images.stack import ImageStack, check_image_count
from perceptron_lab.data.tables.table import OnProgress
from perceptron_lab.errors import LabError
from perceptron_lab.translation import _, ngettext

_TRAIN_NAMES, _TEST_NAMES = {"train", "training"}, {"test", "testing", "val", "valid", "validation"}
_DRAFT_SIDE = 128
_COLOR_SAMPLE_COUNT = 40
_MAX_GRAY_SPREAD = 8  # Between the channels of a pixel. JPEG compression tints gray by less.


def is_picture(path: Path) -> bool:
    return path.suffix.lower() in pictures.PICTURE_SUFFIXES and not path.name.startswith(".")


def sample_files(directory: Path, depth: int = 3, max_entries: int = 200) -> Iterator[Path]:
    """Yield some of the files under `directory`, quickly however many there are."""
    with suppress(OSError), os.scandir(directory) as entries:
        for entry in islice(entries, max_entries):
            if not entry.is_dir():
                yield Path(entry)
            elif depth > 1 and not entry.name.startswith("."):
                yield from sample_files(Path(entry), depth - 1, max_entries // 8 + 4)


def list_pictures(directory: Path) -> tuple[list[Path], int]:
    """Return the sorted paths of the pictures under `directory`, and the number of other visible files."""
    paths, other_count = [], 0
    for parent, subdirectories, names in os.walk(directory, followlinks=False):
        subdirectories[:] = sorted(filter(_is_visible, subdirectories))
        files = [Path(parent, name) for name in sorted(filter(_is_visible, names))]
        found = [file for file in files if is_picture(file) and file.is_file()]
        paths += found
        other_count += len(files) - len(found)
        check_image_count(len(paths) + other_count)
    return paths, other_count


@contextmanager
def prefix_errors(name: object) -> Iterator[None]:
    """Start the message of any LabError or OSError in the enclosed code with `name`."""
    try:
        yield
    except LabError as error:
        raise LabError(f"{name}: {error}") from None
    except OSError as error:
        raise LabError(_("{path} could not be opened: {cause}.").format(path=name, cause=error.strerror)) from None


def read_directory(directory: Path, on_progress: OnProgress) -> ImageStack:
    """Read `directory`/CLASS/picture, or `directory`/train/CLASS/picture and `directory`/test/CLASS/picture."""
    parts = [part for part in _list_subdirectories(directory) if part.name.lower() in _TRAIN_NAMES | _TEST_NAMES]
    parts = [part for part in parts if _list_subdirectories(part)]
    if not any(part.name.lower() in _TRAIN_NAMES for part in parts):
        parts = [directory]
    # Validation pictures are the test set only if there is no other.
    test_part = min(
        (part for part in parts if part.name.lower() in _TEST_NAMES), default=None, key=lambda part: part.name.lower()
    )
    paths, labels, is_test, skipped_count = [], [], [], 0
    for part in parts:
        skipped_count += sum(map(is_picture, part.iterdir()))
        for class_directory in _list_subdirectories(part):
            found, other_count = list_pictures(class_directory)
            paths += found
            labels += [_decode_name(class_directory)] * len(found)
            is_test += [part is test_part] * len(found)
            skipped_count += other_count
    if not paths:
        raise LabError(_("Expected IDX files, or a subdirectory of pictures for each class."))
    check_image_count(len(paths))

    shape, notes = _choose_shape(directory, paths, lambda fraction: on_progress(0.3 * fraction))
    images = np.empty((len(paths), *shape), np.uint8)
    for index, path in enumerate(paths):
        with prefix_errors(path.relative_to(directory)):
            images[index] = pictures.fit_picture(pictures.load_picture(path, _DRAFT_SIDE), shape)
        on_progress(0.3 + 0.7 * index / len(paths))
    if skipped_count:
        note = ngettext(
            "{count:,} file is not a picture in a class's directory, and is left out.",
            "{count:,} files are not pictures in a class's directory, and are left out.",
            skipped_count,
        )
        notes += (note.format(count=skipped_count),)
    return ImageStack(images, np.array(labels, object), np.array(is_test) if len(set(is_test)) > 1 else None, notes)


def _is_visible(name: str) -> bool:
    return not name.startswith((".", "__MACOSX"))


def _list_subdirectories(directory: Path) -> list[Path]:
    return sorted(path for path in directory.iterdir() if _is_visible(path.name) and path.is_dir())


def _decode_name(path: Path) -> str:
    """Return the name of `path` as valid text. macOS decomposes Hangul syllables in file names."""
    return unicodedata.normalize("NFC", path.name.encode(errors="replace").decode())


def _choose_shape(directory: Path, paths: list[Path], on_progress: OnProgress) -> tuple[ImageShape, tuple[str, ...]]:
    """Return the median shape of the pictures at `paths`, within the limit, and a note if any must be resized."""
    sizes, pixel_count, color_paths = [], 0, []
    for path in paths:
        with prefix_errors(path.relative_to(directory)), pictures.open_picture(path) as picture:
            is_jpeg = picture.format in ("JPEG", "MPO")  # Reading the EXIF tags of a PNG would decode it.
            is_rotated = is_jpeg and picture.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
            sizes.append(picture.size if is_rotated else picture.size[::-1])
            picture.draft(None, (_DRAFT_SIDE, _DRAFT_SIDE))
            pixel_count += picture.width * picture.height  # Those that will be decoded.
            color_paths += [path] * (picture.mode[0] not in "1LIF")
        pictures.check_pixel_count(pixel_count)
        on_progress(len(sizes) / len(paths))

    def has_color(path: Path) -> bool:
        with prefix_errors(path.relative_to(directory)):
            sample = pictures.fit_picture(pictures.load_picture(path, _DRAFT_SIDE), ImageShape(32, 32, 3))
        return bool(np.ptp(sample, axis=2).max() > _MAX_GRAY_SPREAD)

    channels = 3 if any(map(has_color, color_paths[:: 1 + len(color_paths) // _COLOR_SAMPLE_COUNT])) else 1
    height, width = np.median(sizes, axis=0).astype(int).tolist()
    shape = pictures.limit_shape(ImageShape(height, width, channels))
    pictures.check_pixel_count(len(paths) * shape.height * shape.width)
    return shape, () if set(sizes) == {shape[:2]} else (pictures.describe_resizing(shape),)
