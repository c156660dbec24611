"""A network taken from an experiment gets the inputs that it was trained on."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import perceptron_lab as lab
from perceptron_lab.data.features import Feature
from perceptron_lab.data.images.dataset import ImageDataset, ImageFormat, ImageShape
from perceptron_lab.experiment import edits, plab
from perceptron_lab.network.edits import freeze_neurons
from perceptron_lab.network.growth import add_neuron

X = np.random.default_rng(0).normal([500, -20], [100, 3], (40, 2))
FRAME = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "kind": np.where(X[:, 0] > 500, "high", "low"), "size": X @ [9, 2]})


def build_model(target="kind"):
    return lab.from_table(FRAME, target, ["a", "b"], hidden=3, cross_validate=False)


@pytest.mark.parametrize("target", ["kind", "size"])
def test_network_keeps_its_scaling_and_column_names(target, tmp_path):
    model = build_model(target)
    loaded = plab.from_bytes(plab.to_bytes(model), "model")
    for network in (model.network, loaded.network, pickle.loads(pickle.dumps(model.network))):
        reused = lab.from_table(FRAME[[target, "b", "a"]][::2], target, network=network)
        assert_allclose(reused.predict(X), model.predict(X))
    assert_allclose(lab.build_experiment(X, FRAME[target], model.network).predict(X), model.predict(X))
    assert lab.predict_table(model.network, FRAME) == pytest.approx(lab.predict_table(model, FRAME))
    lab.save(model.network, tmp_path / "network.plab")
    assert_allclose(lab.load(tmp_path / "network.plab").predict(X), model.predict(X))


def test_scaling_follows_training_edits_and_a_new_split():
    model = lab.trained(build_model(), epochs=2)
    for experiment in (
        model,
        edits.on_network(add_neuron, 1)(model),
        edits.with_rows(model, model.data.with_test_fraction(0.5)),
    ):
        network = freeze_neurons(experiment.network, [2])
        assert_allclose(lab.build_experiment(X, FRAME["kind"], network).predict(X), experiment.predict(X))
    content = plab.to_bytes(model)
    assert plab.to_bytes(plab.from_bytes(content, "model")) == content


def test_train_records_no_scaling():
    network = lab.train(build_model().network, X, FRAME["kind"], epochs=0).network
    assert_allclose(lab.build_experiment(X, FRAME["kind"], network).predict(X), network.predict(X))


def test_network_with_a_derived_input_is_rejected():
    network = edits.with_feature(build_model(), Feature("square", (0,)), True).network
    with pytest.raises(lab.LabError, match="one input for each column"):
        lab.build_experiment(np.c_[X, X[:, 0] ** 2], FRAME["kind"], network)


@pytest.mark.parametrize("divisor", [1, 255])
def test_image_network_takes_pixels_in_either_range(divisor):
    pixels, labels = np.random.default_rng(0).integers(256, size=(20, 4), dtype=np.uint8), np.arange(20) % 2
    model = lab.from_images(ImageDataset.from_pixels(pixels, labels, "01", ImageFormat(ImageShape(2, 2)), None))
    for source in (model, model.network):
        reused = lab.build_experiment(pixels / divisor, labels, source)
        assert_allclose(reused.predict(pixels / divisor), model.predict(pixels))
    assert lab.predict_table(model.network, pixels) == lab.predict_table(model, pixels)
