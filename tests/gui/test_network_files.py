"""Networks from other libraries in the window."""

import numpy as np
import pytest

import perceptron_lab as lab
from perceptron_lab.experiment.examples import example
from perceptron_lab.gui.core.view import View
from perceptron_lab.interop.export.formats import FORMATS
from perceptron_lab.paths import RESOURCES
from tests.support.table_import import PLANTS, accept_import, paste_table


@pytest.fixture
def iris_file(tmp_path):
    path = tmp_path / "iris.onnx"
    path.write_bytes(FORMATS["onnx"].serialize(lab.trained(example("iris")), False))
    return path


def test_npz_file_shows_assumed_activations_and_a_tile_keeps_its_weights(driver, tmp_path):
    weights, _biases = lab.Network.dense([2, 3, 1]).to_arrays()
    np.savez(tmp_path / "net.npz", W1=weights[0], W2=weights[1])
    driver.window.open_path(tmp_path / "net.npz")
    driver.process_events()
    assert driver.network.shape == "2-3-1" and "sigmoid in the hidden layers" in driver.popover_text.lower()
    assert "no data yet" in driver.ui.scaling.text.text()
    driver.click(driver.ui.data.tiles["xor"])
    np.testing.assert_array_equal(driver.network.to_arrays()[0][0], weights[0])
    driver.train_to_completion()
    assert driver.experiment.progress.epoch > 0


def test_table_keeps_an_onnx_network_unless_switched_off(driver, iris_file):
    driver.window.open_path(iris_file)
    network, page = driver.network, driver.window.importer
    rows = [line.split(",") for line in (RESOURCES / "data" / "iris.csv").read_text().splitlines()]
    paste_table(driver, page, "\n".join(",".join(row[::-1]) for row in rows))
    page.target_form.changed.emit("target", 0)
    accept_import(driver, page)
    assert driver.network == network and driver.experiment.score.train.accuracy > 0.95
    assert "learning rate was chosen" in driver.ui.scaling.text.text()
    driver.train_to_completion()
    assert driver.experiment.score.train.accuracy > 0.95

    paste_table(driver, page, PLANTS)
    page.target_form.changed.emit("target", 2)
    driver.wait_until(lambda: not page.is_busy)
    assert "The network has 4 inputs" in page.target_form.error.text()
    driver.click(page.keep_network)
    accept_import(driver, page)
    assert driver.experiment.data.scaling.is_applied and driver.experiment.data.classes == ("short", "tall")


def test_every_tab_shows_a_network_without_data(driver, iris_file):
    driver.window.open_path(iris_file)
    for view in driver.ui.findChildren(View):
        if view.is_applicable():
            view.show_requested.emit()
            driver.process_events()
            assert not driver.window.grab().isNull()
    assert driver.experiment.data.is_placeholder
