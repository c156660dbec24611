"""`lab.train`: training on arrays, from start to end."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from perceptron_lab.arrays import Floats, as_finite_array, encode_labels
from perceptron_lab.errors import LabError, check_type
from perceptron_lab.network.activations import ACTIVATIONS, SOFTMAX
from perceptron_lab.network.model import Network
from perceptron_lab.numerals import format_exact
from perceptron_lab.progress import track_progress
from perceptron_lab.training.classification import encode_targets, get_negative_targets
from perceptron_lab.training.engine import AdvanceResult, TrainingData, TrainingEngine
from perceptron_lab.training.losses import CROSS_ENTROPY
from perceptron_lab.training.settings import Settings, check_probabilities, get_default_loss
from perceptron_lab.training.stops import Stop
from perceptron_lab.translation import _

type ClassLabels = tuple[float | str, ...]


class RunSetup(NamedTuple):
    """The arguments of a run, which let the window continue it."""

    network: Network
    data: TrainingData
    settings: Settings


@dataclass(frozen=True, repr=False)
class Run:
    network: Network
    losses: Floats  # One for each epoch.
    validation_losses: Floats | None
    stop: Stop
    setup: RunSetup | None = field(default=None, compare=False)

    @property
    def message(self) -> str:
        return self.stop.message

    def __repr__(self) -> str:
        loss = f", loss {self.losses[-1]:.3g}" if len(self.losses) else ""
        return f"<Run {self.network.shape}, {len(self.losses):,} epochs{loss}>"


def train(
    network: Network | Run,
    x: ArrayLike,
    targets: ArrayLike,
    *,
    loss: str | None = None,
    optimizer: str = "sgd",
    learning_rate: float = 0.03,
    batch_size: int | None = 10,
    epochs: int = 100,
    shuffle: bool = True,
    seed: int = 0,
    l1: float = 0.0,
    l2: float = 0.0,
    target_loss: float | None = None,
    until_solved: bool = False,
    validation: tuple[ArrayLike, ArrayLike] | None = None,
    patience: int | None = None,
    dropout: float = 0.0,
    momentum: float | None = None,
    betas: tuple[float, float] | None = None,
    alpha: float | None = None,
    eps: float | None = None,
    weight_decay: float | None = None,
    schedule: str = "constant",
    step_size: int | None = None,
    gamma: float | None = None,
    t_max: int | None = None,
    eta_min: float | None = None,
) -> Run:
    """Train a copy of `network` on `x` as given. `targets` is (rows, outputs), or a class for each row.

    `loss` is by default cross-entropy for sigmoid and softmax outputs, and otherwise squared error.
    The optimizer's and the schedule's hyperparameters have PyTorch's defaults; `t_max` defaults to `epochs`.
    """
    check_type(network, (Network, Run), "network", _("Train an experiment with lab.trained."))
    network = network.network if isinstance(network, Run) else network
    if network.encoding:  # The result is trained on `x` as given.
        network = replace(network, encoding=None)
    for name, flag in (("shuffle", shuffle), ("until_solved", until_solved)):
        check_type(flag, (bool, np.bool, int), name)
    if epochs is None:  # The run might never end.
        raise LabError(_("epochs must be an integer; got None."))
    if betas is not None and not (isinstance(betas, tuple | list) and len(betas) == 2):
        raise LabError(_("betas must be a pair (beta1, beta2); got {value!r}.").format(value=betas))
    beta1, beta2 = betas or (None, None)
    options: dict[str, Any] = {
        "momentum": momentum,
        "beta1": beta1,
        "beta2": beta2,
        "alpha": alpha,
        "eps": eps,
        "weight_decay": weight_decay,
        "step_size": step_size,
        "gamma": gamma,
        "t_max": t_max,
        "eta_min": eta_min,
    }
    options = {name: value for name, value in options.items() if value is not None}
    values: dict[str, Any] = {"t_max": epochs or 1, **options}
    settings = Settings(
        loss=loss or get_default_loss(network),
        optimizer=optimizer,
        learning_rate=learning_rate,
        batch_size=batch_size,
        shuffle=shuffle,
        seed=seed,
        l1=l1,
        l2=l2,
        epochs=1 if epochs == 0 else epochs,
        target_loss=target_loss,
        until_solved=until_solved,
        patience=patience,
        dropout=dropout,
        schedule=schedule,
        **values,
    )
    settings.check_applicable(options)
    settings.check_network(network)
    if patience and validation is None:
        raise LabError(
            _("patience={value} needs validation rows. Pass validation=(x, targets).").format(value=patience)
        )
    if validation is not None and not (isinstance(validation, tuple | list) and len(validation) == 2):
        raise LabError(_("validation must be a pair (x, targets)."))
    data, class_labels = _build_training_data(network, [(x, targets), *([validation] if validation else [])], settings)
    setup = RunSetup(network, data, settings)
    if epochs == 0:
        return Run(network, np.empty(0), None, Stop.EPOCHS, setup)
    settings.check_trainable(network)
    engine = TrainingEngine(replace(network, class_labels=class_labels), data, settings)
    results = list(track_progress(train_in_slices(engine), lambda: engine.epoch / epochs))
    losses = np.concatenate([result.losses for result in results])
    return Run(engine.network, losses[:, 0], losses[:, 1] if validation else None, results[-1].stop, setup)


def train_in_slices(engine: TrainingEngine, seconds: float = 0.1) -> Iterator[AdvanceResult]:
    """Run `engine` until it stops, yielding about every `seconds` so that the caller can interrupt it."""
    steps = engine.estimate_steps(seconds)
    while True:
        start_time = time.perf_counter()
        result = engine.run_steps(steps)
        elapsed = time.perf_counter() - start_time
        yield result
        if result.stop:
            return
        steps = max(1, min(8 * steps, int(steps * seconds / (elapsed + 1e-6)), 1 << 40))


def _build_training_data(
    network: Network, splits: list[tuple[ArrayLike, ArrayLike]], settings: Settings
) -> tuple[TrainingData, ClassLabels]:
    inputs = [network.check_inputs(x) for x, _targets in splits]
    try:
        raw_targets = [np.atleast_1d(targets) for _x, targets in splits]
        joined = np.concatenate(raw_targets)
    except TypeError, ValueError:
        raise LabError(_("{name} must be a rectangular array of numbers.").format(name="targets")) from None
    for x, targets in zip(inputs, raw_targets, strict=True):
        if len(x) != len(targets) or not len(x):
            raise LabError(
                _("x has {x} rows and targets has {targets}. Give one or more rows, each with a target.").format(
                    x=len(x), targets=len(targets)
                )
            )
    targets, class_labels = _build_targets(network, joined)
    is_softmax = network.layers[-1].activations == [SOFTMAX.name]
    if settings.get_effective().loss == CROSS_ENTROPY.name:
        check_probabilities(network, targets)
    is_multiclass = len(network.outputs) > 1 and (is_softmax or joined.ndim == 1)
    if settings.until_solved and not is_multiclass and any(len(np.unique(column)) > 2 for column in targets.T):
        raise LabError(_("Only classes can be solved. For other targets, stop with target_loss."))
    x = inputs[0] if len(inputs) == 1 else np.concatenate(inputs)
    return TrainingData(x, targets, len(x) - len(inputs[0]), 0, is_multiclass), class_labels


def _build_targets(network: Network, raw_targets: Floats) -> tuple[Floats, ClassLabels]:
    """Return the target matrix for `raw_targets`, and the label of each class index."""
    output_count = len(network.outputs)
    if raw_targets.ndim == 1:
        if raw_targets.dtype.kind == "O" and all(isinstance(label, Real) for label in raw_targets):
            raw_targets = as_finite_array(raw_targets, "targets")
        values = raw_targets if raw_targets.dtype.kind in "OSU" else as_finite_array(raw_targets, "targets")
        names, name_indices = encode_labels(values)
        if class_labels := _resolve_class_labels(network, names):
            class_indices = np.array([class_labels.index(name) for name in names.tolist()])
            return encode_targets(get_negative_targets(network), class_indices[name_indices, None]), class_labels
        raw_targets = values[:, None]
    if raw_targets.shape[1:] != (output_count,):
        raise LabError(
            _("targets has the shape {shape}, but this network needs (rows, {outputs}).").format(
                shape=raw_targets.shape, outputs=output_count
            )
        )
    return as_finite_array(raw_targets, "targets"), network.class_labels


def _resolve_class_labels(network: Network, names: NDArray[Any]) -> ClassLabels:
    """Return the label of each class index, such that no label of `network.class_labels` changes index.

    `names` holds the distinct targets, sorted. The result is empty if they are values and not labels.
    """
    known, labels = network.class_labels, names.tolist()
    if set(labels) <= set(known):
        return known
    inferred = _infer_class_labels(network, names)
    if any(label in known and known.index(label) != index for index, label in enumerate(inferred)):
        raise LabError(
            _(
                "targets has the labels {labels}, but this network was trained on the labels {known}. "
                "Use those, or pass targets of shape (rows, outputs)."
            ).format(labels=_format_labels(labels), known=_format_labels(known))
        )
    return inferred


def _infer_class_labels(network: Network, names: NDArray[Any]) -> ClassLabels:
    output_count = len(network.outputs)
    class_count, is_text = max(2, output_count), names.dtype.kind in "OSU"
    if not is_text and np.isin(names, range(class_count)).all():
        return tuple(range(class_count))
    # Other labels (−1 and 1, 99 and 100, words) are classes in their sorted order.
    is_bounded = ACTIVATIONS[network.outputs[0].activation].bounds is not None
    are_labels = is_text or (bool((names == names.round()).all()) and (is_bounded or output_count > 1))
    if are_labels and len(names) == class_count:
        return tuple(names.tolist() if is_text else map(int, names))
    if is_text or output_count > 1 or (are_labels and abs(names).max() > 1):
        raise LabError(
            _("targets holds {actual} different values, but this network tells {count} classes apart.").format(
                actual=len(names), count=class_count
            )
        )
    return ()


def _format_labels(labels: Iterable[float | str]) -> str:
    return ", ".join(format_exact(label) if isinstance(label, int | float) else repr(label) for label in labels)
