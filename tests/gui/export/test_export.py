import runpy
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QApplication

from perceptron_lab.experiment import plab
from perceptron_lab.experiment.edits import with_settings
from perceptron_lab.experiment.examples import example
from perceptron_lab.experiment.training import trained
from perceptron_lab.gui.core import dialogs
from perceptron_lab.gui.export import figures
from perceptron_lab.gui.views.plane.scene import PlotScene
from perceptron_lab.interop.export.formats import FORMATS
from perceptron_lab.interop.export.replay import replay_frames
from perceptron_lab.network.model import Network
from tests.support.export import run_export


@pytest.fixture
def output_directory(tmp_path, monkeypatch):
    """Return the directory that receives exports, under their suggested names."""
    monkeypatch.setattr(dialogs, "ask_save_path", lambda *args: tmp_path / "out" / args[-1])
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


def open_code(driver):
    driver.click(driver.find_button("Code"))
    return driver.ui.views["code"]


def test_code_reflects_network_and_threshold_option(driver):
    code = open_code(driver).text
    assert "w1, w2, b = 0.9, 0.3, -0.6" in code.toPlainText()
    driver.open_example("xor-gates")
    open_code(driver)
    assert "def XOR(x1, x2):" in code.toPlainText()
    driver.window.document.set_options(shows_thresholds=True)
    assert "w1, w2, theta = 0.5, 0.5, 0.7" in code.toPlainText()
    driver.click(driver.find_button("PyTorch"))
    assert "class Network(nn.Module):" in code.toPlainText()


def test_displayed_copied_and_saved_code_match_trained_network(driver, output_directory):
    driver.open_example("circle")
    page = open_code(driver)
    page.text.verticalScrollBar().setValue(12)
    driver.train_to_completion()
    assert repr(float(driver.network.layers[-1].biases[0])) in page.text.toPlainText()
    assert page.text.verticalScrollBar().value() == 12
    for button in (page.copy, page.save):
        driver.click(button)
        driver.wait_until(lambda: not page.exporter.is_busy)
    saved = (output_directory / "network.py").read_text(encoding="utf-8")
    assert QApplication.clipboard().text() == saved == page.text.toPlainText() + "\n"
    predict, x = runpy.run_path(str(output_directory / "network.py"))["predict"], driver.experiment.data.inputs
    np.testing.assert_allclose(predict(x), driver.experiment.predict(x), atol=1e-12)


def test_export_menu_saves_and_copies_figures(driver, output_directory):
    run_export(driver, "Diagram", "SVG drawing…")
    assert b"0.9" in (output_directory / "diagram.svg").read_bytes()
    run_export(driver, "Plot", "PNG image…")
    run_export(driver, "Plot", "Copy as image")
    copied = QApplication.clipboard().image()
    assert copied == QImage(str(output_directory / "plot.png")).convertToFormat(copied.format())
    QApplication.clipboard().clear()


def test_export_file_names_use_document_name(driver, output_directory, tmp_path):
    plab.save(example("xor"), tmp_path / "my.net.plab")
    driver.window.open_path(tmp_path / "my.net.plab")
    for path in (["NumPy code…"], ["ONNX model…"], ["Plot", "PNG image…"]):
        run_export(driver, *path)
    assert {path.name for path in output_directory.iterdir()} == {"my.net.py", "my.net.onnx", "my.net-plot.png"}
    assert (output_directory / "my.net.onnx").read_bytes() == FORMATS["onnx"].serialize(driver.experiment, False)


def test_failed_export_shows_error(driver, output_directory):
    output_directory.rmdir()
    run_export(driver, "ONNX model…")
    assert "could not be saved" in driver.popover_text


def test_gif_export_is_cancelable_and_leaves_experiment_unchanged(driver, output_directory):
    driver.open_example("blobs")
    before, button = driver.experiment, driver.ui.toolbar.export
    run_export(driver, "GIF of the run…", wait=False)
    driver.wait_until(button.cancel.isVisible)
    driver.click(button.cancel)
    assert not button.exporter.is_busy and not list(output_directory.iterdir())
    run_export(driver, "GIF of the run…")
    with Image.open(output_directory / "run.gif") as animation:
        assert animation.n_frames > 20
    assert driver.experiment is before


def test_replay_frames_match_training_run():
    start = with_settings(example("moons"), epochs=20)
    for experiment in (start, trained(start)):
        checkpoints = [frame.experiment for frame in replay_frames(experiment, 5) if frame]
        assert [checkpoint.progress.epoch for checkpoint in checkpoints] == [0, 1, 5, 11, 20]
        assert checkpoints[0].network == start.network
        for checkpoint in checkpoints[1:]:
            assert checkpoint.network == trained(with_settings(start, epochs=checkpoint.progress.epoch)).network


def render_pixels(name, experiment, suffix):
    """Return the RGB pixels of figure `name`, shape (rows, columns, 3)."""
    figure, scene = figures.FIGURES[name], PlotScene(experiment)
    image = figures.render_figure(figure, scene, ratio=1)
    if suffix == "svg":
        drawing = figures.encode_svg(figure, scene)
        assert b"<image" not in drawing
        image.fill("black")
        with QPainter(image) as painter:
            QSvgRenderer(drawing).render(painter)
    return np.array(image.constBits(), int).reshape(image.height(), -1, 4)[..., 2::-1]


@pytest.mark.parametrize("suffix", ["png", "svg"])
@pytest.mark.parametrize("activation", ["step", "sigmoid"])
def test_exported_plot_has_correct_axis_orientation(driver, suffix, activation):
    for weights, blue, orange in (([1, 0], (170, 430), (270, 90)), ([0, 1], (50, 200), (400, 300))):
        network = Network.from_arrays([np.transpose([weights])], [[-0.5]], [activation])
        pixels = render_pixels("plot", replace(example("and"), network=network), suffix)
        assert pixels[blue][2] > pixels[blue][0] + 10 and pixels[orange][0] > pixels[orange][2] + 10


@pytest.mark.parametrize("name", figures.FIGURES)
@pytest.mark.parametrize("source", ["moons", "pinwheel", "hills"])
def test_svg_has_no_bitmaps_and_matches_png(driver, name, source):
    experiment = trained(with_settings(example(source), epochs=30))
    bitmap, drawing = (render_pixels(name, experiment, suffix) for suffix in ("png", "svg"))
    assert np.mean(abs(bitmap - drawing).max(axis=2) > 24) < 0.06


def test_svg_escapes_names(driver):
    names = ("<b>x", "=1+1", '"); import os', "a\x01&b")
    experiment = example("moons")
    experiment = replace(experiment, data=replace(experiment.data, input_names=names[:2], classes=names[2:]))
    root = ElementTree.fromstring(figures.encode_svg(figures.FIGURES["plot"], PlotScene(experiment)))
    assert {*names[:3], "a &b"} <= set(root.itertext())


def test_exported_loss_chart_includes_the_kept_run(driver, output_directory):
    driver.open_example("circle")
    driver.train_to_completion()
    driver.click(driver.ui.views["loss"].keep_button)
    driver.enter_text(driver.ui.settings.controls["learning_rate"], "0.05")
    driver.train_to_completion()
    run_export(driver, "Loss curve", "SVG drawing…")
    (path,) = output_directory.iterdir()
    svg = ElementTree.parse(path).getroot()
    assert {"η 0.008", "η 0.05"} <= {text.strip() for text in svg.itertext()}
    assert sum(shape.get("d", "").count("L") > 100 for shape in svg.iter()) == 2
