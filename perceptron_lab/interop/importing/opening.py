"""A network file as an experiment without data, for the window and the command line."""

from pathlib import Path

from perceptron_lab.experiment.conversion import wrap_network
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.interop.importing.sources import import_network
from perceptron_lab.network.activations import ACTIVATIONS
from perceptron_lab.translation import _


def open_network(path: Path, hidden: str | None = None, output: str | None = None) -> tuple[Experiment, list[str]]:
    """Return the network at `path` without data, and a note on any activations that were assumed."""
    network, notes = import_network(path, hidden=hidden, output=output), []
    if path.suffix.lower() == ".npz" and not (output and (hidden or not network.hidden)):
        hidden, output = (_(ACTIVATIONS[network.layers[k].activations[0]].title) for k in (0, -1))
        note = _("An .npz file stores no activations. Assumed: {hidden} in the hidden layers, {output} at the output.")
        if not network.hidden:
            note = _("An .npz file stores no activations. Assumed: {output} at the output.")
        notes.append(note.format(hidden=hidden, output=output))
    return wrap_network(network, path.name.encode(errors="replace").decode()), notes
