"""The scikit-learn estimators, against scikit-learn's own checks and its own MLP."""

import numpy as np
import pytest
from sklearn import neural_network
from sklearn.datasets import load_diabetes, load_iris
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import perceptron_lab as lab
from perceptron_lab.sklearn import MLPClassifier, MLPRegressor

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
X, LABELS = load_iris(return_X_y=True)


@pytest.mark.parametrize("estimator_class", [MLPClassifier, MLPRegressor])
def test_estimator_passes_scikit_learn_checks(estimator_class):
    results = check_estimator(estimator_class(), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 45


@pytest.mark.parametrize("solver", ["adam", "sgd"])
def test_training_matches_scikit_learn_from_the_same_weights(solver):
    options = {"solver": solver, "alpha": 0.3, "batch_size": 50, "shuffle": False, "random_state": 0}
    start = MLPClassifier(5, "tanh", **options, learning_rate_init=0, max_iter=1).fit(X, LABELS)
    reference = neural_network.MLPClassifier(5, "tanh", **options)
    reference._init_coef = lambda fan_in, _fan_out, _dtype: (start.coefs_[fan_in == 5], start.intercepts_[fan_in == 5])
    actual = MLPClassifier(5, "tanh", **options, max_iter=30).fit(X, LABELS)
    expected = reference.set_params(max_iter=30).fit(X, LABELS)
    np.testing.assert_allclose(actual.predict_proba(X), expected.predict_proba(X), atol=1e-5)


def test_training_stops_at_the_first_plateau():
    model = MLPClassifier(5, "tanh", batch_size=50, tol=0.003, n_iter_no_change=4, max_iter=5000, random_state=0)
    losses = np.array(model.fit(X, LABELS).loss_curve_)
    is_stalled = losses[1:] > np.minimum.accumulate(losses)[:-1] - 0.003
    run_lengths = np.convolve(is_stalled, np.ones(5), "valid")
    assert np.flatnonzero(run_lengths == 5).tolist() == [len(run_lengths) - 1]


def test_grid_search_result_imports_with_its_scaler_and_labels():
    names = np.array(["a", "b", "c"])[LABELS]
    pipeline = make_pipeline(StandardScaler(), MLPClassifier(5, "tanh", batch_size=50, random_state=0))
    search = GridSearchCV(pipeline, {"mlpclassifier__learning_rate_init": [1e-6, 0.01]}, cv=3).fit(X, names)
    network = lab.import_network(search)
    assert search.best_score_ > 0.9 and network.class_labels == ("a", "b", "c")
    np.testing.assert_allclose(network.predict(X), search.predict_proba(X), atol=1e-9)


def test_early_stopping_and_divergence():
    x, y = load_diabetes(return_X_y=True)
    model = MLPRegressor(5, early_stopping=True, learning_rate_init=0.3, max_iter=5000, random_state=0).fit(x, y)
    assert model.n_iter_ < 5000 and model.score(x, y) > 0.4
    with pytest.raises(lab.LabError, match="learning rate"):
        MLPRegressor(5, "identity", solver="sgd", learning_rate_init=10, n_iter_no_change=500).fit(x, y)
