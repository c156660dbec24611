"""scikit-learn estimators that train on the app's engine. Parameters mean what they do in `sklearn.neural_network`."""

import warnings
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state, check_scalar
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from perceptron_lab.arrays import Floats, Ints
from perceptron_lab.data.split import sample_holdout
from perceptron_lab.errors import LabError, get_entry
from perceptron_lab.interop.importing.sklearn_models import ACTIVATION_NAMES
from perceptron_lab.network.activations import get_activation_choices
from perceptron_lab.network.initializers import MAX_SEED
from perceptron_lab.network.model import Network
from perceptron_lab.training.engine import TrainingData, TrainingEngine
from perceptron_lab.training.optimizers import OPTIMIZERS
from perceptron_lab.training.settings import Settings, get_default_loss
from perceptron_lab.training.stops import Stop
from perceptron_lab.translation import _

_AUTO_BATCH_SIZE = 200
_ACTIVATIONS = {name: name for name in get_activation_choices(allows_softmax=False)} | {
    "identity": "linear",
    "logistic": "sigmoid",
}
_SOLVERS = {name: optimizer for name, optimizer in OPTIMIZERS.items() if optimizer.has_loss}


class _BaseMLP(BaseEstimator):  # type: ignore[misc]
    def __init__(
        self,
        hidden_layer_sizes: int | Sequence[int] = (100,),
        activation: str = "relu",
        *,
        solver: str = "adam",
        alpha: float = 0.0001,
        batch_size: int | str = "auto",
        learning_rate_init: float = 0.001,
        max_iter: int = 200,
        shuffle: bool = True,
        random_state: Any = None,
        tol: float = 0.0001,
        momentum: float = 0.9,
        nesterovs_momentum: bool = True,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-8,
        n_iter_no_change: int = 10,
        dropout: float = 0.0,
    ) -> None:
        self.hidden_layer_sizes, self.activation, self.solver = hidden_layer_sizes, activation, solver
        self.alpha, self.batch_size, self.learning_rate_init = alpha, batch_size, learning_rate_init
        self.max_iter, self.shuffle, self.random_state, self.tol = max_iter, shuffle, random_state, tol
        self.momentum, self.nesterovs_momentum = momentum, nesterovs_momentum
        self.early_stopping, self.validation_fraction = early_stopping, validation_fraction
        self.beta_1, self.beta_2, self.epsilon = beta_1, beta_2, epsilon
        self.n_iter_no_change, self.dropout = n_iter_no_change, dropout

    @property
    def coefs_(self) -> list[Floats]:
        return self.network_.to_arrays()[0]

    @property
    def intercepts_(self) -> list[Floats]:
        return self.network_.to_arrays()[1]

    def _fit_network(self, x: Floats, targets: NDArray[Any], output: str, strata: Ints) -> None:
        self._check_parameters()
        seed = int(check_random_state(self.random_state).randint(MAX_SEED, dtype=np.int64))
        sizes = [x.shape[1], *np.ravel(self.hidden_layer_sizes).tolist(), targets.shape[1]]
        hidden = get_entry(_ACTIVATIONS, self.activation, "activation")
        network = Network.dense(sizes, hidden, ACTIVATION_NAMES[output], seed)
        is_validation = sample_holdout(strata, self.validation_fraction if self.early_stopping else 0, seed)
        if self.early_stopping and not 0 < is_validation.sum() < len(x):
            message = _("validation_fraction={value} leaves no validation or no training rows.")
            raise LabError(message.format(value=self.validation_fraction))
        order = np.argsort(is_validation, kind="stable")
        data = TrainingData(x[order], targets[order].astype(x.dtype), int(is_validation.sum()))
        engine = TrainingEngine(network, data, self._build_settings(network, data.train_count, seed))
        self.loss_curve_ = self._run_until_plateau(engine)
        self.network_: Network = engine.network
        self.n_iter_, self.loss_, self.out_activation_ = len(self.loss_curve_), self.loss_curve_[-1], output
        self.n_layers_, self.n_outputs_ = len(sizes), targets.shape[1]

    def _check_parameters(self) -> None:
        get_entry(_SOLVERS, self.solver, "solver")
        for size in np.ravel(self.hidden_layer_sizes).tolist():
            check_scalar(size, "hidden_layer_sizes", Integral, min_val=1)
        for name in ("max_iter", "n_iter_no_change", *["batch_size"] * (self.batch_size != "auto")):
            check_scalar(getattr(self, name), name, Integral, min_val=1)
        for name in ("alpha", "learning_rate_init", "tol"):
            check_scalar(getattr(self, name), name, Real, min_val=0)
        for name in ("momentum", "validation_fraction", "beta_1", "beta_2", "epsilon", "dropout"):
            check_scalar(getattr(self, name), name, Real, min_val=0, max_val=1, include_boundaries="left")

    def _build_settings(self, network: Network, row_count: int, seed: int) -> Settings:
        batch_size = min(_AUTO_BATCH_SIZE if self.batch_size == "auto" else int(self.batch_size), row_count)
        momentum_optimizer = "nesterov" if self.nesterovs_momentum else "momentum"
        return Settings(
            loss=get_default_loss(network),
            optimizer=momentum_optimizer if self.solver == "sgd" and self.momentum else self.solver,
            learning_rate=self.learning_rate_init,
            batch_size=batch_size,
            shuffle=self.shuffle,
            seed=seed,
            l2=self.alpha * -(-row_count // batch_size) / row_count,  # `alpha` is divided by each batch's row count.
            epochs=self.max_iter,
            patience=self.n_iter_no_change if self.early_stopping else None,
            dropout=self.dropout,
            momentum=self.momentum,
            beta1=self.beta_1,
            beta2=self.beta_2,
            eps=self.epsilon,
        )

    def _run_until_plateau(self, engine: TrainingEngine) -> list[float]:
        """Train until more than `n_iter_no_change` epochs in a row lower the best loss by less than `tol`."""
        losses: list[float] = []
        best_loss, stalled_count, stop = np.inf, 0, Stop.NOT_YET
        while not stop and stalled_count <= self.n_iter_no_change:
            epoch_count = min(self.n_iter_no_change + 1 - stalled_count, self.max_iter)
            new_losses, stop = engine.run_steps(engine.steps_left_in_epoch + (epoch_count - 1) * engine.steps_per_epoch)
            for loss in new_losses[:, 0].tolist():
                stalled_count = stalled_count + 1 if loss > best_loss - self.tol and not self.early_stopping else 0
                best_loss = min(best_loss, loss)
                losses.append(loss)
        if stop == Stop.OVERFLOW:
            raise LabError(stop.message)
        if stop == Stop.EPOCHS and stalled_count <= self.n_iter_no_change:
            message = _("Training reached max_iter={value} before the loss stopped falling.")
            warnings.warn(message.format(value=self.max_iter), ConvergenceWarning, stacklevel=4)
        return losses

    def _compute_outputs(self, x: ArrayLike) -> Floats:
        check_is_fitted(self, "network_")
        return self.network_.predict(validate_data(self, x, dtype=np.float64, reset=False))


class MLPClassifier(ClassifierMixin, _BaseMLP):  # type: ignore[misc]
    """A multilayer perceptron classifier, with binary, multiclass or multilabel targets."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        x, labels = validate_data(self, X, y, dtype=np.float64, multi_output=True)
        labels = column_or_1d(labels, warn=True) if labels.shape[1:] == (1,) else labels
        self._is_multilabel = labels.ndim == 2 and type_of_target(labels, "y") == "multilabel-indicator"
        if self._is_multilabel:
            self.classes_ = np.arange(labels.shape[1])
            self._fit_network(x, labels > 0, "logistic", np.zeros(len(x), int))
            return self
        if labels.dtype.kind not in "biuU":  # These are always classes, and the check is slow.
            check_classification_targets(labels)
        self.classes_, indices = np.unique(column_or_1d(labels) if labels.ndim > 1 else labels, return_inverse=True)
        if (class_count := len(self.classes_)) < 2:
            raise LabError(_("y has only one class. Add rows of another class."))
        targets = indices[:, None] == (np.arange(class_count) if class_count > 2 else 1)
        self._fit_network(x, targets, "softmax" if class_count > 2 else "logistic", indices)
        return self

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        probabilities = self.predict_proba(X)
        return (probabilities > 0.5).astype(int) if self._is_multilabel else self.classes_[probabilities.argmax(axis=1)]

    def predict_proba(self, X: ArrayLike) -> Floats:
        outputs = self._compute_outputs(X)
        return np.hstack([1 - outputs, outputs]) if self.n_outputs_ == 1 else outputs

    def predict_log_proba(self, X: ArrayLike) -> Floats:
        return np.log(self.predict_proba(X))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


class MLPRegressor(RegressorMixin, _BaseMLP):  # type: ignore[misc]
    """A multilayer perceptron regressor, with one target or several."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        x, targets = validate_data(self, X, y, dtype=np.float64, multi_output=True, y_numeric=True)
        self._fit_network(x, targets.reshape(len(x), -1), "identity", np.zeros(len(x), int))
        return self

    def predict(self, X: ArrayLike) -> Floats:
        outputs = self._compute_outputs(X)
        return outputs[:, 0] if self.n_outputs_ == 1 else outputs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
