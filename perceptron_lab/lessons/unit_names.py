"""Names in lesson files: a neuron ("h1"), a weight ("x1>h1") or a bias ("bias>h1").

They are positional, and so independent of the language and of custom neuron names.
"""

from perceptron_lab.errors import LabError, get_entry
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.network.layer import Parameter
from perceptron_lab.network.model import Network
from perceptron_lab.translation import _

BIAS = "bias"


def _map_names_to_ids(network: Network) -> dict[str, int]:
    groups = ("x", network.inputs), ("h", network.hidden), ("y", network.outputs)
    ids = {f"{letter}{n}": unit.id for letter, units in groups for n, unit in enumerate(units, start=1)}
    return {**ids, "y": ids["y1"]} if len(network.outputs) == 1 else ids


def find_unit(network: Network, name: str) -> int:
    return get_entry(_map_names_to_ids(network), name.strip())


def find_parameter(network: Network, name: str) -> Parameter:
    source, arrow, target = name.partition(">")
    if arrow:
        source_id = None if source.strip() == BIAS else find_unit(network, source)
        parameter = Parameter(source_id, find_unit(network, target))
        if network.find_parameter(parameter):
            return parameter
    message = _("“{name}” is no weight of this network. Write one as x1>h1, and a bias as bias>h1.")
    raise LabError(message.format(name=name))


def format_file_key(network: Network, subject: int | Parameter) -> str:
    names = {unit_id: name for name, unit_id in _map_names_to_ids(network).items()}
    if isinstance(subject, Parameter):
        return f"{BIAS if subject.source is None else names[subject.source]}>{names[subject.target]}"
    return names[subject]


def format_display_name(experiment: Experiment, subject: int | Parameter) -> str:
    names = experiment.names
    if not isinstance(subject, Parameter):
        return names[subject]
    if subject.source is None:
        return _("bias of {neuron}").format(neuron=names[subject.target])
    return f"w({names[subject.source]}→{names[subject.target]})"
