"""Writers of image files, independent of the readers under test."""

import gzip
import struct

import numpy as np
from PIL import Image

from perceptron_lab.data.catalog import DIGITS

DIGIT_DATA = DIGITS.create_dataset(size=40)
IMAGES, LABELS = DIGIT_DATA.images[..., 0], DIGIT_DATA.strata.astype(np.uint8)


def write_file(path, content):
    path.write_bytes(gzip.compress(content, 1) if path.suffix == ".gz" else content)
    return path


def write_idx(path, array, shape=None):
    shape = shape or array.shape
    return write_file(path, struct.pack(f">4B{len(shape)}I", 0, 0, 8, len(shape), *shape) + array.tobytes())


def write_idx_directory(directory, suffix=""):
    for prefix, rows in (("train", slice(30)), ("t10k", slice(30, None))):
        write_idx(directory / f"{prefix}-images-idx3-ubyte{suffix}", IMAGES[rows])
        write_idx(directory / f"{prefix}-labels-idx1-ubyte{suffix}", LABELS[rows])
    return directory


def write_pixel_csv(path, has_header=True, is_label_first=True, separator=","):
    pairs = [(LABELS[index], image.ravel()) for index, image in enumerate(IMAGES)]
    pairs = [("label", [f"pixel{index}" for index in range(784)])] * has_header + pairs
    rows = [[label, *pixels] if is_label_first else [*pixels, label] for label, pixels in pairs]
    return write_file(path, "\r\n".join(separator.join(map(str, row)) for row in rows).encode())


def write_pictures(directory, images=IMAGES, labels=LABELS):
    for index, (image, label) in enumerate(zip(images, labels, strict=True)):
        (directory / str(label)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(directory / str(label) / f"{index:03}.png")
    return directory
