import io
import struct
import zlib
from zipfile import ZipFile

import numpy as np
import pytest
from PIL import Image

from perceptron_lab.data.images.digits import MNIST_FORMAT
from perceptron_lab.data.images.reading import is_image_source, load_images, read_images
from perceptron_lab.errors import LabError
from tests.support.images import (
    IMAGES,
    LABELS,
    write_file,
    write_idx,
    write_idx_directory,
    write_pictures,
    write_pixel_csv,
)


def assert_digits(path, order=slice(None)):
    data = read_images(path)
    assert is_image_source(path) and data.image_format == MNIST_FORMAT and data.classes == tuple("0123456789")
    np.testing.assert_array_equal(data.images[..., 0], IMAGES[order], strict=True)
    np.testing.assert_array_equal(data.strata, LABELS[order])
    return data


@pytest.mark.parametrize("suffix", ["", ".gz"])
def test_idx_files_keep_their_split(tmp_path, suffix):
    write_idx_directory(tmp_path, suffix)
    for name in ("", f"train-images-idx3-ubyte{suffix}", f"train-labels-idx1-ubyte{suffix}"):
        data = assert_digits(tmp_path / name)
        assert data.is_test.tolist() == [False] * 30 + [True] * 10
    assert len(read_images(tmp_path / f"t10k-images-idx3-ubyte{suffix}")) == 10
    with pytest.raises(LabError, match="own test set"):
        data.with_test_fraction(0.5)


@pytest.mark.parametrize(
    "arrays",
    [
        {"images": IMAGES, "labels": LABELS},
        {"X": IMAGES.reshape(40, -1) / 255, "y": np.eye(10)[LABELS]},
        {"data": IMAGES[:, None].astype(int), "target": LABELS.astype("S")[:, None], "target_names": [{}]},
        {"x_test": IMAGES[30:], "y_test": LABELS[30:], "x_train": IMAGES[:30], "y_train": LABELS[:30]},
    ],
)
def test_npz_layouts(tmp_path, arrays):
    np.savez(tmp_path / "a.npz", **arrays)
    assert assert_digits(tmp_path / "a.npz").has_fixed_split == ("x_test" in arrays)


@pytest.mark.parametrize("axes", [(0, 1, 2, 3), (0, 3, 1, 2)])
@pytest.mark.parametrize("is_flat", [False, True])
def test_rgb_channel_order_is_detected(tmp_path, axes, is_flat):
    rgb = np.stack([IMAGES, IMAGES // 2, 255 - IMAGES], axis=3)
    stored = rgb.transpose(axes)
    np.savez(tmp_path / "a.npz", stored.reshape(40, -1) if is_flat else stored, LABELS)
    np.testing.assert_array_equal(read_images(tmp_path / "a.npz").images, rgb)


@pytest.mark.parametrize(("name", "separator"), [("a.csv", ","), ("a.csv.gz", ";")])
@pytest.mark.parametrize("has_header", [True, False])
@pytest.mark.parametrize("is_label_first", [True, False])
def test_pixel_csv_layouts(tmp_path, name, separator, has_header, is_label_first):
    assert_digits(write_pixel_csv(tmp_path / name, has_header, is_label_first, separator))


@pytest.mark.parametrize("has_header", [True, False])
@pytest.mark.parametrize(
    ("title", "suffix"), [("Digits, 2027\r\n\r\n", ""), ("", ","), ("Digits" + "," * 785 + "\r\n", ",")]
)
def test_pixel_csv_may_have_a_title_and_trailing_separators(tmp_path, has_header, title, suffix):
    path = write_pixel_csv(tmp_path / "a.csv", has_header, is_label_first=False)
    path.write_text(title + "".join(f"{line}{suffix}\n" for line in path.read_text().splitlines()), newline="")
    assert_digits(path)


def test_pixel_columns_follow_their_names_and_numeric_labels_their_values(tmp_path):
    header = ",".join([*(f"pixel{index}" for index in reversed(range(784))), "label"])
    rows = np.column_stack([IMAGES.reshape(40, -1)[:, ::-1], LABELS])
    np.savetxt(tmp_path / "a.csv", rows, "%.1f", ",", header=header, comments="")
    assert_digits(tmp_path / "a.csv")


@pytest.mark.parametrize("id_name", ["", "ID"])
def test_row_ids_and_empty_rows_are_skipped(tmp_path, id_name):
    header = ",".join([id_name, "label", *(f"pixel{index}" for index in range(784))])
    rows = np.column_stack([np.arange(1000, 1040), LABELS, IMAGES.reshape(40, -1)])
    np.savetxt(tmp_path / "a.csv", rows, "%d", ",", header=header, footer="," * 785, comments="")
    assert_digits(tmp_path / "a.csv")


def test_label_column_is_found_when_the_first_rows_have_label_0(tmp_path):
    rows = np.repeat(np.column_stack([IMAGES.reshape(40, -1), LABELS])[:2], [200, 5], axis=0)
    np.savetxt(tmp_path / "a.csv", rows, "%d", ",")
    np.testing.assert_array_equal(read_images(tmp_path / "a.csv").strata, rows[:, -1])


def test_wide_tables_are_not_images(tmp_path):
    rng = np.random.default_rng(0)
    for values in (rng.integers(1, 6, (20, 785)), rng.normal(size=(20, 785)), rng.integers(0, 256, (20, 65))):
        np.savetxt(tmp_path / "a.csv", values, "%g", ",")
        assert not is_image_source(tmp_path / "a.csv")


def test_picture_directories(tmp_path):
    assert_digits(write_pictures(tmp_path / "flat"), np.argsort(LABELS, kind="stable"))
    write_pictures(tmp_path / "split/train", IMAGES[:30], LABELS[:30])
    write_pictures(tmp_path / "split/test", IMAGES[30:], LABELS[30:])
    data = read_images(tmp_path / "split")
    np.testing.assert_array_equal(data.images[data.is_test, ..., 0], IMAGES[30:])


def test_mixed_pictures_are_resized_and_other_files_are_reported(tmp_path):
    images = [np.full((height, 2 * height, 3), (200, 0, 0), np.uint8) for height in (90, 100, 300)]
    write_pictures(tmp_path, images, ["10", "9", "9"])
    (tmp_path / "9/notes.txt").touch()
    (tmp_path / "9/._000.png").touch()
    data, notes = load_images(tmp_path)
    assert data.classes == ("9", "10") and data.images.shape == (3, 26, 52, 3) and (data.images == (200, 0, 0)).all()
    assert "52×26 RGB" in notes[0] and notes[1].startswith("1 file")


def write_npz(directory, **arrays):
    np.savez(directory / "a.npz", **arrays)
    return directory / "a.npz"


def write_npz_bomb(directory):
    with ZipFile(directory / "a.npz", "w") as archive:
        for name, shape in (("images", (10**6, 28, 28)), ("labels", (10**6,))):
            with archive.open(name + ".npy", "w") as file:
                np.lib.format.write_array_header_1_0(file, {"descr": "u1", "fortran_order": False, "shape": shape})
    return directory / "a.npz"


def write_png_bomb(directory, side):
    Image.new("1", (1, 1)).save(stream := io.BytesIO(), "PNG")
    content = stream.getvalue()
    header = b"IHDR" + struct.pack(">II", side, side) + content[24:29]
    write_file(
        write_pictures(directory) / "3/big.png",
        content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:],
    )
    return directory


def replace_idx(directory, name, *arguments):
    return write_idx(write_idx_directory(directory, ".gz") / name, *arguments).parent


def edit_file(path, change):
    path.write_bytes(change(path.read_bytes()))
    return path


@pytest.mark.parametrize(
    ("write_source", "message"),
    [
        (lambda d: replace_idx(d, "train-images-idx3-ubyte.gz", IMAGES, (10**6, 28, 28)), "100,000,000 pixels"),
        (lambda d: replace_idx(d, "train-images-idx3-ubyte.gz", IMAGES, (30, 28, 28)), "length of train-images"),
        (lambda d: replace_idx(d, "t10k-labels-idx1-ubyte.gz", LABELS), r"labels \(40\).*images \(10\)"),
        (lambda d: replace_idx(d, "t10k-images-idx3-ubyte.gz", IMAGES[30:, :20]), "28×20, 28×28"),
        (lambda d: write_idx(d / "train-images-idx3-ubyte", IMAGES), "train-labels-idx1-ubyte is missing"),
        (
            lambda d: edit_file(write_idx_directory(d, ".gz") / "train-images-idx3-ubyte.gz", lambda x: x[:-99]),
            "truncated",
        ),
        (write_npz_bomb, "100,000,000 pixels"),
        (lambda d: write_npz(d, images=IMAGES, labels=LABELS.astype(object)), "labels.npy has the type object"),
        (lambda d: write_npz(d, images=IMAGES - 1.0, labels=LABELS), "from -1 to 254"),
        (lambda d: write_npz(d, images=IMAGES * np.nan, labels=LABELS), "from nan"),
        (lambda d: write_npz(d, images=IMAGES, labels=0 * LABELS), "same class"),
        (lambda d: write_npz(d, weights=IMAGES), "got: weights"),
        (lambda d: write_file(d / "a.npz", b"\x80\x04K\x01."), "damaged"),
        (lambda d: edit_file(write_pixel_csv(d / "a.csv"), lambda x: x.replace(b"\n2,0,", b"\n2,256,")), "Line 4 "),
        (lambda d: edit_file(write_pixel_csv(d / "a.csv"), lambda x: x[:-100]), "Line 41 "),
        (
            lambda d: edit_file(write_pixel_csv(d / "a.csv"), lambda x: x.replace(b"\n2,", b"\nNaN,", 1)),
            "“NaN”",
        ),
        (lambda d: write_png_bomb(d, 10_001), r"big\.png: .*100,000,000 pixels"),
        (lambda d: write_png_bomb(d, 100_000), r"big\.png: .*100,000,000 pixels"),
        (lambda d: edit_file(write_pictures(d) / "3/003.png", lambda x: x[:90]).parents[1], r"003\.png: .*damaged"),
        (lambda d: d, "subdirectory of pictures for each class"),
        (lambda d: d / "absent.npz", "could not be opened"),
    ],
)
def test_invalid_sources_are_refused_by_name(tmp_path, write_source, message):
    path = write_source(tmp_path)
    with pytest.raises(LabError, match=message) as error:
        read_images(path)
    assert str(path) in str(error.value)


def test_corrupted_files_raise_only_lab_errors(tmp_path):
    rng = np.random.default_rng(0)
    labels_path = write_idx_directory(tmp_path) / "train-labels-idx1-ubyte"
    for path in (labels_path, write_npz(tmp_path, x=IMAGES, y=LABELS), write_pixel_csv(tmp_path / "a.csv.gz")):
        original, error_count = path.read_bytes(), 0
        for _trial in range(25):
            content = np.frombuffer(original, np.uint8).copy()
            content[rng.integers(-min(200, len(content)), min(200, len(content)), 3)] = rng.integers(0, 256, 3)
            path.write_bytes(content.tobytes())
            try:
                read_images(path)
            except LabError:
                error_count += 1
        assert error_count
