"""An experiment as a lesson file specifies it: an example or an embedded .plab, plus changes."""

from dataclasses import fields, replace
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, field

from perceptron_lab.data.catalog import DATASETS
from perceptron_lab.data.dataset import Dataset
from perceptron_lab.data.truth_tables import MAX_INPUTS, MAX_OUTPUTS, build_truth_table
from perceptron_lab.errors import LabError, get_entry
from perceptron_lab.experiment import edits, graph_edits, plab
from perceptron_lab.experiment.activation_conversion import convert_steps_to_sigmoids
from perceptron_lab.experiment.examples import example
from perceptron_lab.experiment.graph_edits import reset_arrangement
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.lessons.texts import Record
from perceptron_lab.lessons.unit_names import find_parameter
from perceptron_lab.network.edits import set_activation, set_frozen, set_values
from perceptron_lab.network.model import Network
from perceptron_lab.training.settings import Settings
from perceptron_lab.translation import _

TargetTable = list[Literal[0, 1] | list[Literal[0, 1]]]
SETTING_NAMES = dict.fromkeys(setting.name for setting in fields(Settings) if setting.compare)


class ExperimentSpec(Record, frozen=True, kw_only=True):
    """Changes are applied in field order."""

    example: str | None = None
    experiment: str | None = None  # The text of a .plab file.
    data: str | None = None
    points: int | None = None
    noise: float | None = None
    test_share: float | None = None
    data_seed: int = 0
    table: TargetTable | None = None
    rows: list[tuple[list[float], list[float]]] | None = None  # (inputs, targets) per row.
    hidden: Annotated[list[int], Meta(max_length=64)] | None = None
    activation: str | None = None  # Of the hidden neurons.
    output: str | None = None
    draw: str | None = None
    seed: int | None = None
    weights: dict[str, float] = field(default_factory=dict)
    frozen: list[str] = field(default_factory=list)
    soften: bool = False
    empty: bool = False
    settings: dict[str, bool | int | float | str] = field(default_factory=dict)

    @classmethod
    def from_experiment(cls, experiment: Experiment) -> ExperimentSpec:
        """Embed `experiment` without its history, whose weights could reveal the solution."""
        return cls(experiment=plab.to_bytes(edits.start_new_run(experiment)).decode())

    def build_experiment(self, base: Experiment | None = None) -> Experiment:
        """Apply the changes to the spec's own example or experiment, or else to `base`."""
        if self.experiment is not None:
            base = plab.from_bytes(self.experiment.encode(), "experiment")
        elif self.example is not None:
            base = example(self.example)
        if base is None or (self.example and self.experiment):
            raise LabError(_("Give either an example or an experiment to start from."))
        experiment = self._apply_architecture(self._apply_data(base))
        if self.draw is not None or self.seed is not None:
            experiment = edits.restarted(experiment, self.seed or 0, self.draw)
        network = experiment.network
        network = set_values(network, {find_parameter(network, k): v for k, v in self.weights.items()})
        network = set_frozen(network, [find_parameter(network, name) for name in self.frozen])
        experiment = edits.with_network(experiment, network)
        experiment = convert_steps_to_sigmoids(experiment) if self.soften else experiment
        experiment = graph_edits.clear_neurons(experiment) if self.empty else experiment
        return edits.with_settings(experiment, **self._parse_settings())

    def _apply_data(self, experiment: Experiment) -> Experiment:
        if self.table is not None:
            return edits.with_data(experiment, parse_truth_table(self.table))
        if self.rows is not None:
            if not all(x and t for x, t in self.rows):
                raise LabError(_("Give a table of inputs, and a target for each of its rows."))
            dataset = Dataset.from_arrays([x for x, _t in self.rows], [t for _x, t in self.rows])
            return edits.with_data(experiment, dataset)
        options = self.points, self.noise, self.test_share
        if self.data is None and options == (None, None, None) and not self.data_seed:
            return experiment
        source = get_entry(DATASETS, self.data or experiment.data.source)
        return edits.with_data(experiment, source.create_dataset(*options, self.data_seed))

    def _apply_architecture(self, experiment: Experiment) -> Experiment:
        network = experiment.network
        if self.hidden is not None:
            outputs = network.outputs
            sizes = [len(network.inputs), *self.hidden, len(outputs) or experiment.data.output_count]
            network = Network.dense(sizes, output=outputs[0].activation if outputs else "sigmoid")
            experiment = edits.start_new_run(replace(reset_arrangement(experiment), network=network))
        for units, name in ((network.hidden, self.activation), (network.outputs, self.output)):
            if name is not None:
                experiment = edits.on_network(set_activation, {unit.id for unit in units}, name)(experiment)
        return experiment

    def _parse_settings(self) -> dict[str, Any]:
        for name in self.settings:
            get_entry(SETTING_NAMES, name)
        raw_settings = {name: None if value == "none" else value for name, value in self.settings.items()}
        try:
            settings = msgspec.convert(raw_settings, Settings)
        except msgspec.ValidationError as error:
            raise LabError(str(error)) from None
        return {name: getattr(settings, name) for name in raw_settings}


def parse_truth_table(targets: TargetTable) -> Dataset:
    rows = [row if isinstance(row, list) else [row] for row in targets]
    is_complete = len(rows) in [2**input_count for input_count in range(1, MAX_INPUTS + 1)]
    if not is_complete or len(set(map(len, rows))) > 1 or not 1 <= len(rows[0]) <= MAX_OUTPUTS:
        raise LabError(_("A truth table needs 2, 4, 8 or 16 rows, each with the same 1 to 4 targets."))
    return build_truth_table(rows)
