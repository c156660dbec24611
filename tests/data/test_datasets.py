import numpy as np
import pytest

from perceptron_lab.data.catalog import DATASETS
from perceptron_lab.data.split import sample_holdout
from perceptron_lab.experiment.edits import restarted
from perceptron_lab.experiment.examples import example


@pytest.mark.parametrize("name", [name for name, spec in DATASETS.items() if spec.size and spec.generator])
def test_generator_respects_size_noise_test_fraction_and_seed(name):
    create_dataset = DATASETS[name].create_dataset
    data = create_dataset(size=201, noise=0.1, test_share=0.3, seed=5)
    assert (len(data), data.is_test.sum()) == (201, 60)
    assert np.array_equal(data.inputs, create_dataset(201, 0.1, 0.5, 5).inputs)
    assert not np.array_equal(data.inputs, create_dataset(201, 0.1, 0.3, 6).inputs)
    clean = create_dataset(201, 0, 0.3, 5)
    jitter = data.targets - clean.targets if data.is_regression else (data.inputs - clean.inputs) / 5
    assert jitter.std() == pytest.approx(0.1, rel=0.2)


@pytest.mark.parametrize("seed", range(30))
def test_holdout_is_stratified_and_leaves_each_class_a_row(seed):
    rng = np.random.default_rng(seed)
    counts, fraction = np.append(rng.integers(1, 40, rng.integers(5)), 10), rng.uniform(0, 0.9)
    strata = rng.permutation(np.repeat(np.arange(len(counts)), counts))
    holdout_counts = np.bincount(strata[sample_holdout(strata, fraction, seed)], minlength=len(counts))
    assert (holdout_counts < counts).all()
    assert (abs(holdout_counts - fraction * counts) <= 1).all()


def test_small_dataset_is_not_split():
    assert not sample_holdout(np.arange(9) % 2, 0.5, 0).any()


def test_restart_preserves_dataset():
    start = example("spiral")
    assert restarted(start).data is start.data
    assert restarted(start).network != start.network == restarted(start, 0).network
