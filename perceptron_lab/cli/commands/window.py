import gc
from argparse import ArgumentParser, Namespace
from pathlib import Path

from perceptron_lab.cli.source import (
    add_activation_options,
    add_source_argument,
    get_activations,
    is_file_name,
    is_table,
    load_source,
)
from perceptron_lab.errors import LabError
from perceptron_lab.translation import N_, _

SUMMARY = N_("Open the window. This is the default command.")


def add_arguments(parser: ArgumentParser) -> None:
    add_source_argument(parser, nargs="?")
    add_activation_options(parser)
    parser.add_argument("--present", action="store_true", help=_("start in the presentation"))


def run_command(options: Namespace) -> int:
    from perceptron_lab.gui.base.requirements import check_requirements

    name = options.source
    path = Path(name) if name is not None and is_file_name(name) else None
    if path and not (path.is_file() or path.is_dir()):
        raise LabError(_("{path}: There is no such file. Check its name and folder.").format(path=name))
    activations = get_activations(options, name)
    experiment = None if name is None or is_table(name) or (path and path.is_dir()) else load_source(name, *activations)
    if any(activations):
        path = None  # The window would open it again with the default activations.
    check_requirements()

    gc.disable()  # Imports allocate many long-lived objects. After startup, the GUI schedules collections itself.
    try:
        from perceptron_lab.gui import app

        return app.run_app(experiment, path, options.present)
    finally:
        gc.enable()
