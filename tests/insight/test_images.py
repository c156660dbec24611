"""The maths behind the image views, against direct calculations."""

import numpy as np
import pytest

import perceptron_lab as lab
from perceptron_lab.data.images.dataset import ImageShape
from perceptron_lab.insight import images
from perceptron_lab.network import connections
from tests.support.images import DIGIT_DATA


def compute_margin(network, x, class_index):
    logits = network.run_forward(x[None])[0][-len(network.outputs) :, 0]
    if len(logits) == 1:
        return logits[0] * (2 * class_index - 1)
    return logits[class_index] - np.delete(logits, class_index).mean()


@pytest.mark.parametrize(("sizes", "baseline"), [([9, 3], 0), ([9, 5, 4, 3], 1), ([9, 4, 1], 0)])
def test_attributions_add_up_to_the_change_in_the_class_margin(sizes, baseline):
    network = lab.Network.dense(sizes, "tanh", "softmax" if sizes[-1] > 1 else "sigmoid")
    if len(sizes) > 2:  # A skip link from an input.
        network = connections.add_link(network, network.inputs[3].id, network.outputs[0].id)
    rng = np.random.default_rng(0)
    network = network.with_parameters(
        network.parameters + network.trainable_mask * rng.normal(0, 0.3, network.parameters.shape)
    )
    x = np.append(baseline, rng.random(8))
    for class_index in (0, 1):
        attributions = images.compute_attributions(network, x, baseline, class_index)
        expected = compute_margin(network, x, class_index) - compute_margin(network, np.full(9, baseline), class_index)
        assert attributions.sum() == pytest.approx(expected, abs=1e-3)
        assert attributions[0] == 0


def test_weight_images_follow_the_input_order_and_pad_unlinked_inputs():
    weights = np.arange(20.0).reshape(10, 2)
    result = images.reshape_weights(weights, ImageShape(2, 2, 3))
    assert result[1].ravel().tolist() == [0, 0, *weights[:, 1]]


def test_samples_cycle_through_the_classes():
    rows = images.list_samples(DIGIT_DATA, False)
    assert sorted(rows) == np.flatnonzero(~DIGIT_DATA.is_test).tolist()
    assert DIGIT_DATA.strata[rows[:20]].tolist() == 2 * list(range(10))


def test_mistakes_are_ranked_by_the_lead_of_the_wrong_class():
    experiment = lab.from_images(DIGIT_DATA, hidden=[])
    y, labels = experiment.predict(DIGIT_DATA.pixels), DIGIT_DATA.strata
    leads = {row: y[row].max() - y[row, label] for row, label in enumerate(labels) if y[row].argmax() != label}
    ranked = images.rank_mistakes(experiment, experiment.score, np.arange(len(labels)))
    assert ranked.tolist() == sorted(leads, key=leads.get, reverse=True)
