"""The loss surface and the confusion matrix, against direct computation."""

from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest

from perceptron_lab.experiment.examples import example
from perceptron_lab.insight.diagnostics.confusion import compute_confusion_matrix
from perceptron_lab.insight.geometry.input_slice import Bounds
from perceptron_lab.insight.geometry.loss_surface import compute_loss_rows
from perceptron_lab.network.edits import set_values
from perceptron_lab.network.layer import Parameter
from perceptron_lab.network.model import Network


def test_loss_surface_equals_the_training_loss_for_any_parameter_pair():
    experiment = replace(example("circle"), network=Network.dense([2, 2, 2, 1], seed=3))
    bounds = Bounds(-2, 3, -1, 0.5)
    parameters = [Parameter(0, 2), Parameter(None, 2), Parameter(2, 4), Parameter(3, 4), Parameter(None, 6)]
    for axes in permutations(parameters, 2):
        actual = list(compute_loss_rows(experiment, axes, bounds, 3, experiment.splits.train))
        moved = (
            set_values(experiment.network, dict(zip(axes, point, strict=True))) for point in bounds.build_grid(3, 3)
        )
        expected = [replace(experiment, network=network).score.train.loss for network in moved]
        assert np.ravel(actual) == pytest.approx(expected, rel=1e-12)


def test_the_confusion_matrix_counts_each_row_once():
    experiment = example("clusters")
    rows, labels = experiment.splits.test, experiment.data.labels[:, 0]
    predictions = experiment.network.predict(experiment.inputs).argmax(axis=1)
    actual = compute_confusion_matrix(experiment, experiment.score, rows)
    for true, predicted in np.ndindex(5, 5):
        expected = {row for row in rows if (labels[row], predictions[row]) == (true, predicted)}
        assert actual.find_rows(true, predicted) == expected
        assert actual.counts[true, predicted] == len(expected)
