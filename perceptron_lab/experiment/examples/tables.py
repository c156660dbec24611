"""Examples whose rows come from a bundled table, read as any other would be."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from perceptron_lab.data.tables.reading import read_table
from perceptron_lab.data.tables.selection import TEST_FRACTION, build_dataset, select_columns
from perceptron_lab.experiment import edits
from perceptron_lab.experiment.defaults import build_experiment
from perceptron_lab.experiment.examples.entry import Example, ExperimentFactory
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.experiment.table_defaults import mark_table_defaults
from perceptron_lab.paths import RESOURCES
from perceptron_lab.translation import N_

TABLES = N_("Tables")


def _create_factory(name: str, target: str, hidden: Sequence[int], **settings: Any) -> ExperimentFactory:
    def build_example() -> Experiment:
        table = read_table(RESOURCES / "data" / name)
        data = replace(build_dataset(table, select_columns(table, target)), seed=1).with_test_fraction(TEST_FRACTION)
        experiment = edits.with_settings(build_experiment(data, hidden), l1=0.0, **settings)
        return replace(experiment, settings=mark_table_defaults(experiment.settings))

    return build_example


EXAMPLES = (
    Example(
        "iris",
        TABLES,
        N_("Iris: three species from four measurements"),
        _create_factory("iris.csv", "species", [5], learning_rate=0.01, l2=0.003, epochs=200),
    ),
    Example(
        "curve",
        TABLES,
        N_("Curve: one input, and each neuron adds a bend"),
        _create_factory("curve.csv", "temperature", [5], learning_rate=0.02, l2=0.0, epochs=500),
    ),
)
