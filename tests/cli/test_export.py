import os
import runpy
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

from perceptron_lab.cli.main import main
from perceptron_lab.experiment import plab
from perceptron_lab.experiment.examples import example


def test_exported_code_matches_saved_model(tmp_path):
    assert main(["export", "moons", str(tmp_path / "moons.plab")]) == 0
    assert main(["export", str(tmp_path / "moons.plab"), str(tmp_path / "moons.PY")]) == 0
    experiment = plab.load(tmp_path / "moons.plab")
    predict, x = runpy.run_path(str(tmp_path / "moons.PY"))["predict"], experiment.data.inputs
    np.testing.assert_allclose(predict(x), example("moons").predict(x), rtol=1e-12)


@pytest.mark.parametrize(
    ("line", "expected"),
    [("a.py --what torch", b"nn.Module"), ("a.py --thresholds", b"theta"), ("a.csv", b"1,1,1,train")],
)
def test_options_choose_the_content(tmp_path, line, expected):
    name, *options = line.split()
    assert main(["export", "and", str(tmp_path / name), *options]) == 0
    assert expected in (tmp_path / name).read_bytes()


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("and old.jpg", ".onnx"),
        ("and old.py --what plot", "numpy, torch"),
        ("moons old.csv --what losses", "Train the network first"),
        ("missing.plab old.py", "missing.plab"),
        ("and nowhere/old.py", "could not be saved"),
    ],
)
def test_error_names_cause_and_leaves_files_unchanged(tmp_path, monkeypatch, capsys, line, expected):
    monkeypatch.chdir(tmp_path)
    for name in ("old.jpg", "old.py", "old.csv"):
        (tmp_path / name).write_text("mine")
    assert main(["export", *line.split()]) == 2
    assert expected in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"] * 3


def test_image_export_needs_no_display(tmp_path):
    unset = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    environment = {name: value for name, value in os.environ.items() if name not in unset}
    for line in ("xor-gates a.png --dark", "xor-gates a.svg --what plot", "blobs a.gif"):
        command = [sys.executable, "-m", "perceptron_lab", "export", *line.split()]
        process = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, check=True)
        assert process.stderr == b""
    with Image.open(tmp_path / "a.png") as diagram, Image.open(tmp_path / "a.gif") as animation:
        assert diagram.size == (1920, 1080) and max(diagram.getpixel((0, 0))) < 60
        assert animation.n_frames > 20 and animation.convert("RGB").getpixel((2, 2)) == (255, 255, 255)
    assert "NAND" in "".join(ElementTree.parse(tmp_path / "a.svg").getroot().itertext())
