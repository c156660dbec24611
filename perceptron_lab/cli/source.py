"""Resolve the SOURCE and MODEL arguments: an example name, a .plab file, a network file or a table."""

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from perceptron_lab.cli import terminal
from perceptron_lab.errors import LabError
from perceptron_lab.experiment import plab
from perceptron_lab.experiment.examples import EXAMPLES, example
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.interop.importing.opening import open_network
from perceptron_lab.interop.importing.sources import is_network_file
from perceptron_lab.network.activations import ACTIVATIONS
from perceptron_lab.translation import _


def add_source_argument(parser: ArgumentParser, **options: Any) -> None:
    text = _("a table, a .plab file, or a name from “perceptron-lab examples”")
    parser.add_argument("source", metavar="SOURCE", help=text, **options)


def add_model_argument(parser: ArgumentParser) -> None:
    text = _("a .plab, .onnx or .npz file, or a name from “perceptron-lab examples”")
    parser.add_argument("source", metavar="MODEL", help=text)


def add_activation_options(parser: ArgumentParser) -> None:
    for option, text in (
        ("--hidden-activation", _("the activation of the hidden layers of an .npz network; by default sigmoid")),
        ("--output-activation", _("that of its outputs; by default softmax, or sigmoid for one output")),
    ):
        parser.add_argument(option, choices=ACTIVATIONS, metavar="NAME", help=text)


def get_activations(options: Namespace, name: str | None) -> tuple[str | None, str | None]:
    """Return the options of `add_activation_options`. Raise LabError if they do not apply to the file `name`."""
    activations = options.hidden_activation, options.output_activation
    if any(activations) and not (name and name.lower().endswith(".npz") and is_network_file(Path(name))):
        raise LabError(_("--hidden-activation and --output-activation apply only to an .npz network."))
    return activations


def is_file_name(name: str) -> bool:
    """Return whether `name` is a path. Example names take precedence; a ./ prefix selects the file."""
    return name not in EXAMPLES and (Path(name).stem != name or os.path.lexists(name))


def is_table(name: str) -> bool:
    return is_file_name(name) and not name.lower().endswith(plab.SUFFIX) and not is_network_file(Path(name))


def load_source(name: str, hidden: str | None = None, output: str | None = None) -> Experiment:
    if is_network_file(Path(name)):
        experiment, notes = open_network(Path(name), hidden, output)
        terminal.print_messages(notes)
        return experiment
    return plab.load(name) if is_file_name(name) else example(name)


def check_output_path(name: str, suffix: str = plab.SUFFIX) -> None:
    """Raise LabError unless `name` is a writable path with `suffix`. Call it before training."""
    path = Path(name)
    if path.suffix.lower() != suffix:
        raise LabError(_("{path}: the name of a saved file must end in {suffix}.").format(path=name, suffix=suffix))
    is_protected = os.path.lexists(path) and not (os.access(path, os.W_OK) and path.is_file())
    if is_protected or not (os.access(path.parent, os.W_OK) and path.parent.is_dir()):
        raise LabError(_("{path} cannot be written. Check its folder, or try another.").format(path=name))
