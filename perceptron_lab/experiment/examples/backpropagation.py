from collections.abc import Sequence
from typing import Any

from perceptron_lab.data.catalog import DATASETS
from perceptron_lab.data.features import get_column_features
from perceptron_lab.experiment.defaults import get_default_output
from perceptron_lab.experiment.examples.entry import Example, ExperimentFactory
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.network.model import Network
from perceptron_lab.training.settings import Settings, get_default_loss
from perceptron_lab.translation import N_

CLASSIFICATION, REGRESSION = N_("Classes"), N_("Regression")


def _create_factory(
    source: str, hidden: Sequence[int], initializer: str = "xavier", **options: Any
) -> ExperimentFactory:
    def build_example() -> Experiment:
        data = DATASETS[source].create_dataset()
        network = Network.dense([2, *hidden, data.output_count], output=get_default_output(data), start=initializer)
        settings = Settings(loss=get_default_loss(network), **options)
        return Experiment(network, data, get_column_features(2), settings, initializer)

    return build_example


def _create_adam_factory(
    source: str,
    hidden: Sequence[int],
    rate: float,
    epochs: int,
    batch_size: int | None = 32,
    initializer: str = "xavier",
) -> ExperimentFactory:
    return _create_factory(
        source, hidden, initializer, optimizer="adam", learning_rate=rate, batch_size=batch_size, epochs=epochs
    )


EXAMPLES = (
    Example(
        "xor", CLASSIFICATION, N_("XOR learnt by backpropagation"), _create_adam_factory("xor", [6], 0.02, 150, None)
    ),
    Example(
        "blobs",
        CLASSIFICATION,
        N_("Blobs: one line is enough"),
        _create_factory("blobs", [], learning_rate=0.003, epochs=60),
    ),
    Example(
        "circle", CLASSIFICATION, N_("Circle: lines close in a ring"), _create_adam_factory("circle", [5], 0.008, 120)
    ),
    Example(
        "quadrants",
        CLASSIFICATION,
        N_("Quadrants: XOR with many points"),
        _create_adam_factory("quadrants", [6, 4], 0.004, 150),
    ),
    Example(
        "moons", CLASSIFICATION, N_("Moons: a line learns to bend"), _create_adam_factory("moons", [8], 0.006, 200)
    ),
    Example(
        "spiral",
        CLASSIFICATION,
        N_("Spiral: two hidden layers"),
        _create_adam_factory("spiral", [8, 8], 0.02, 800, None),
    ),
    Example(
        "two-spirals",
        CLASSIFICATION,
        N_("Wieland's two spirals"),
        _create_adam_factory("two-spirals", [16, 16, 16], 0.003, 2500, None, "he"),
    ),
    Example(
        "pinwheel", CLASSIFICATION, N_("Pinwheel: three classes"), _create_adam_factory("pinwheel", [8], 0.006, 160)
    ),
    Example("clusters", CLASSIFICATION, N_("Clusters: five classes"), _create_adam_factory("clusters", [], 0.005, 100)),
    Example(
        "slope",
        REGRESSION,
        N_("Slope: one linear neuron"),
        _create_factory("slope", [], learning_rate=0.0003, epochs=100),
    ),
    Example("hills", REGRESSION, N_("Hills: a curved surface"), _create_adam_factory("hills", [8, 6], 0.005, 500)),
)
