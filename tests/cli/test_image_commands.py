import csv
import json

import numpy as np
import pytest
from PIL import Image

import perceptron_lab as lab
from perceptron_lab.cli.main import main
from tests.support.images import IMAGES, write_idx_directory, write_pictures, write_pixel_csv


def run_command(capsys, *arguments, status=0):
    assert main(list(map(str, arguments))) == status
    return capsys.readouterr()


def test_idx_directory_is_described_trained_and_used_to_predict(tmp_path, capsys):
    directory, model_path = write_idx_directory(tmp_path, ".gz"), tmp_path / "a.plab"
    record = json.loads(run_command(capsys, "data", directory, "--json").out)
    assert (record["rows"], record["images"]["width"], record["images"]["test_rows"]) == (40, 28, 10)
    out, err = run_command(capsys, "train", directory, "--epochs", 25, "--max-shift", 2, "--out", model_path, "--json")
    assert json.loads(out)["train_accuracy"] > 0.9 and "40 images of 28×28 pixels" in err
    settings = lab.load(model_path).settings
    assert (settings.epochs, settings.t_max, settings.max_shift) == (25, 25, 2)

    def predict_rows(path):
        return list(csv.DictReader(run_command(capsys, "predict", model_path, path).out.splitlines()))

    Image.fromarray(np.pad(255 - IMAGES[3], 9, constant_values=255)).resize((400, 400)).save(tmp_path / "3.jpg")
    assert [row["prediction"] for row in predict_rows(tmp_path / "3.jpg")] == ["3"]
    assert lab.predict_images(lab.load(model_path), tmp_path / "3.jpg") == ["3"]
    rows = predict_rows(write_pictures(tmp_path / "new", IMAGES[:2], "ab"))
    from_csv = predict_rows(write_pixel_csv(tmp_path / "a.csv"))
    assert [row["file"][-7:] for row in rows] == ["000.png", "001.png"]
    assert [row["prediction"] for row in rows] == [row["prediction"] for row in from_csv[:2]]
    assert [row["prediction"] for row in from_csv[30:]] == [
        row["prediction"] for row in predict_rows(directory / "t10k-images-idx3-ubyte.gz")
    ]


@pytest.mark.parametrize(("options", "is_images"), [(["--target", "label"], True), (["--target", "pixel400"], False)])
def test_pixel_csv_is_a_table_if_the_options_say_so(tmp_path, capsys, options, is_images):
    err = run_command(capsys, "train", write_pixel_csv(tmp_path / "a.csv"), "--epochs", 0, *options).err
    assert ("40 images" in err) == is_images


def test_inapplicable_arguments_are_refused(tmp_path, capsys):
    directory = write_pictures(write_idx_directory(tmp_path))
    for arguments, message in (
        (["train", directory, "--inputs", "1"], "--inputs is for tables"),
        (["train", directory, "--test-share", 0.5], "own test set"),
        (["train", "xor", "--max-shift", 1], "only to images"),
        (["predict", "xor", directory / "0/000.png"], "not trained on images"),
    ):
        assert message in run_command(capsys, *arguments, status=2).err
