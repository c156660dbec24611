"""`get_next_rows` predicts the rows that the compiled training loop takes."""

from dataclasses import replace

import numpy as np
import pytest

from perceptron_lab.experiment import edits
from perceptron_lab.experiment.examples import example
from perceptron_lab.experiment.single_step import get_next_rows
from perceptron_lab.experiment.training import Training
from perceptron_lab.network.initializers import MAX_SEED
from perceptron_lab.training.row_order import compute_batch_rows
from tests.support import reference as textbook


@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize("batch_size", [1, 7, None])
@pytest.mark.parametrize(("seed", "patience"), [(0, None), (MAX_SEED, 50)])
def test_each_update_is_the_reference_update_on_the_predicted_rows(batch_size, shuffle, seed, patience):
    experiment = edits.with_settings(
        example("circle"),
        optimizer="sgd",
        batch_size=batch_size,
        shuffle=shuffle,
        seed=seed,
        patience=patience,
    )
    # The run starts mid-epoch and crosses an epoch boundary, with single-row steps between its batches.
    row_offset = len(experiment.splits.train) - 5
    experiment = replace(experiment, progress=replace(experiment.progress, epoch=3, row=row_offset))
    for step_size in (None, 1, None, None, 1, None, None, None):
        rows, network, settings = (
            get_next_rows(experiment, step_size),
            experiment.network,
            experiment.settings,
        )
        gradient = textbook.compute_exact_gradient(
            network, network.parameters, experiment.inputs[rows], experiment.targets[rows], settings.loss
        )
        training = Training(experiment)
        training.advance(1, step_size)
        experiment = training.experiment
        expected = network.parameters - settings.learning_rate * gradient
        np.testing.assert_allclose(experiment.network.parameters, expected, rtol=0, atol=1e-12)
    assert experiment.progress.epoch > 3


@pytest.mark.parametrize("example_name", ["xor", "circle"])
def test_whole_epochs_match_the_compiled_shuffle(example_name):
    engine = Training(edits.with_settings(example(example_name), batch_size=1, shuffle=True, seed=7)).engine
    for epoch in range(20):
        engine.run_steps(engine.steps_per_epoch)
        order = engine.visited_rows.tolist()
        assert compute_batch_rows(len(order), 7, epoch, slice(None)).tolist() == order
