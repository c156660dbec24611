"""A short run of benchmarks/fuzz.py."""

import json

import numpy as np
import pytest
from PIL import Image

from perceptron_lab.data.images import pictures
from perceptron_lab.data.tables.reading import read_table
from perceptron_lab.errors import LabError
from perceptron_lab.experiment import plab
from tests.support import fuzzing, sample_files


@pytest.mark.parametrize("kind", fuzzing.KINDS)
def test_mutated_file_loads_or_raises_lab_error(kind, tmp_path):
    assert fuzzing.try_read_file(kind, fuzzing.build_samples(kind)[0], tmp_path)
    seeds = range(10 if kind in sample_files.SAMPLE_BUILDERS else 60)
    outcomes = {fuzzing.try_read_file(kind, fuzzing.build_mutated_file(kind, seed), tmp_path) for seed in seeds}
    assert (False in outcomes) == (kind != "zip")  # An invalid submission becomes a grade row.
    assert True in outcomes or kind in sample_files.SAMPLE_BUILDERS


@pytest.mark.parametrize("kind", ["image-npz", "weight-npz"])
def test_damaged_npz_is_rejected(kind, tmp_path):
    content = fuzzing.build_samples(kind)[0]
    members = fuzzing.read_zip_members(content)
    for old, new in ((b"}", b"'"), (b"), }" + b" " * 22, b"0" * 22 + b"), }")):  # An open string; a huge dimension.
        damaged = fuzzing.build_zip({name: member.replace(old, new, 1) for name, member in members.items()})
        assert not fuzzing.try_read_file(kind, damaged, tmp_path)
    version_offset = content.index(b"PK\1\2") + 6  # The zip version that is needed to extract the first member.
    assert not fuzzing.try_read_file(kind, content[:version_offset] + b"\xff" + content[version_offset + 1 :], tmp_path)


@pytest.mark.parametrize("code_point", [0xD800, 0x110000])
def test_npz_label_with_invalid_code_point_is_rejected(code_point, tmp_path):
    labels = np.array([97, code_point] * 3, "<u4").view("<U1")
    content = sample_files.serialize_npz(images=sample_files.PIXELS, labels=labels)
    assert not fuzzing.try_read_file("image-npz", content, tmp_path)


def test_16_bit_picture_is_scaled_by_the_maximum_of_all_blocks(monkeypatch):
    monkeypatch.setattr(pictures, "_BLOCK_PIXELS", 1)
    picture = Image.fromarray(np.array([[0], [200], [400], [600], [1000]], np.uint16))
    assert np.asarray(pictures.flatten_picture(picture)).ravel().tolist() == [0, 51, 102, 153, 255]


def test_picture_with_malformed_exif_tag_is_rejected(tmp_path):
    jpeg = next(sample for sample in fuzzing.build_samples("picture") if b"Adobe" in sample)
    orientation_tag = b"\1\x12\0\3"  # Its value count follows.
    content = jpeg.replace(orientation_tag + b"\0\0", orientation_tag + b"\xff\xff")
    assert not fuzzing.try_read_file("picture", content, tmp_path)


def test_oversized_workbooks_are_rejected_before_loading(tmp_path):
    for name, kind, content in fuzzing.generate_bombs():
        if kind in ("ods", "xlsx") and not name.startswith("declared"):
            (tmp_path / f"a.{kind}").write_bytes(content)
            with pytest.raises(LabError, match="at most"):
                read_table(tmp_path / f"a.{kind}")


def test_deeply_nested_lesson_key_is_rejected():
    with pytest.raises(LabError, match="nested too deeply"):
        fuzzing.lesson_file.from_bytes(b"a." * 1000 + b"a = 1", "a")


@pytest.mark.parametrize("name", ["size", "adam"])
def test_lone_surrogate_is_rejected_with_encodable_message(name):
    content = fuzzing.build_samples("plab")[0].replace(f'"{name}"'.encode(), rb'"\ud800"')
    with pytest.raises(LabError, match="damaged") as error:
        plab.from_bytes(content, "a")
    assert "\ud800" not in str(error.value)


def test_truncated_file_error_reports_line_number():
    content = json.dumps(json.loads(fuzzing.build_samples("plab")[0]), indent=1).encode()
    with pytest.raises(LabError, match=r"cut short or broken at line 31\."):
        plab.from_bytes(b"\n".join(content.splitlines()[:31]), "a")
