"""The compiled loop scales and shifts uint8 images as NumPy does on a float copy."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

import perceptron_lab as lab
from perceptron_lab.data.images.dataset import ImageDataset, ImageFormat, ImageShape
from perceptron_lab.experiment import edits
from perceptron_lab.experiment.image_defaults import from_images
from perceptron_lab.experiment.single_step import get_next_rows, train_one_step
from perceptron_lab.experiment.training import Training
from perceptron_lab.training.passes import run_passes
from perceptron_lab.training.shifts import compute_shifts


def build_experiment(image_format, **settings):
    pixels = np.random.default_rng(0).integers(0, 256, (30, image_format.shape.size), np.uint8)
    data = ImageDataset.from_pixels(pixels, np.arange(30) % 3, "abc", image_format, None)
    return edits.with_settings(from_images(data, hidden=[4]), optimizer="sgd", learning_rate=0.1, **settings)


@pytest.mark.parametrize(
    ("image_format", "batch_size", "max_shift"),
    [(ImageFormat(ImageShape(5, 7)), 5, 2), (ImageFormat(ImageShape(3, 2, 3), "light"), 1, 8)],
)
def test_updates_match_images_shifted_by_scipy(image_format, batch_size, max_shift):
    start = build_experiment(image_format, batch_size=batch_size, max_shift=max_shift, schedule="constant")
    training = Training(start)
    for _step in range(30):
        before = training.experiment
        rows = get_next_rows(before)
        pixels = 255 - start.data.images[rows] if image_format.background == "light" else start.data.images[rows]
        images = zip(pixels / 255, before.compute_shifts(rows), strict=True)
        x = np.array([ndimage.shift(image, (*shift, 0), order=0).ravel() for image, shift in images])
        gradient = run_passes(before.network, x, before.targets[rows], before.settings).gradient
        training.advance(1)
        np.testing.assert_array_equal(before.encode_training_rows(rows), x)
        np.testing.assert_allclose(training.experiment.network.parameters, before.network.parameters - 0.1 * gradient)
    np.testing.assert_allclose(train_one_step(before, rows).network.parameters, training.experiment.network.parameters)


def test_scoring_uses_unshifted_images_and_resuming_repeats_the_shifts():
    start = build_experiment(ImageFormat(ImageShape(5, 7)), batch_size=5, max_shift=2, schedule="constant", epochs=3)
    result, training = lab.trained(start), Training(start)
    assert result.history.series["test"][-1] == pytest.approx(result.score.test.loss)
    assert result.history.training_curve[-1] == pytest.approx(result.score.train.loss)
    assert not result.compute_shifts(result.splits.test.tolist()).any()
    training.advance(7)
    assert lab.trained(training.experiment).network == result.network
    assert lab.trained(edits.with_settings(start, max_shift=0)).network != result.network


def test_shifts_are_uniform_and_depend_on_seed_and_epoch():
    rows = np.arange(9000)
    shifts = compute_shifts(0, 0, rows, 1)
    values, counts = np.unique(shifts, axis=0, return_counts=True)
    assert values.tolist() == [[down, right] for down in (-1, 0, 1) for right in (-1, 0, 1)]
    assert counts == pytest.approx([1000] * 9, abs=120)
    for other in (compute_shifts(1, 0, rows, 1), compute_shifts(0, 1, rows, 1)):
        assert (other == shifts).all(axis=1).mean() == pytest.approx(1 / 9, abs=0.02)


@pytest.mark.parametrize("value", [-1, 9, 1.5, None])
def test_invalid_max_shift_is_rejected(value):
    with pytest.raises(lab.LabError, match="max_shift must be an integer from 0 to 8"):
        replace(build_experiment(ImageFormat(ImageShape(2, 2))).settings, max_shift=value)
