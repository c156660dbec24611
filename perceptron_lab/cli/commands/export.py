from argparse import ArgumentParser, Namespace
from pathlib import Path

from perceptron_lab.cli import overwrite
from perceptron_lab.cli.source import add_activation_options, add_model_argument, get_activations, load_source
from perceptron_lab.errors import LabError
from perceptron_lab.experiment import plab
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.translation import N_, _

SUMMARY = N_("Write a network as code, ONNX, a picture, a GIF or CSV.")

# The valid `--what` values for each suffix. The first is the default.
_IMAGE_KINDS = ("diagram", "plot", "losses")
_KINDS_BY_SUFFIX = {
    plab.SUFFIX: ("experiment",),
    ".py": ("numpy", "torch"),
    ".onnx": ("onnx",),
    ".png": _IMAGE_KINDS,
    ".svg": _IMAGE_KINDS,
    ".gif": ("run", "update"),
    ".csv": ("data", "losses"),
}


def add_arguments(parser: ArgumentParser) -> None:
    add_model_argument(parser)
    add_activation_options(parser)
    template = _("the file to write, ending in one of: {suffixes}")
    parser.add_argument("out", metavar="OUT", type=Path, help=template.format(suffixes=" ".join(_KINDS_BY_SUFFIX)))
    parser.add_argument(
        "--what",
        metavar="NAME",
        help=_(
            "numpy or torch for .py; diagram, plot or losses for .png and .svg; run or update for .gif; "
            "data or losses for .csv. The first is the default"
        ),
    )
    parser.add_argument(
        "--row", metavar="N", type=int, help=_("the row that --what update plays, from 1. By default, training's next")
    )
    parser.add_argument(
        "--thresholds", action="store_true", help=_("give gates and the diagram thresholds in place of biases")
    )
    parser.add_argument("--dark", action="store_true", help=_("draw pictures in the dark theme"))
    overwrite.add_option(parser)


def run_command(options: Namespace) -> int:
    suffix = options.out.suffix.lower()
    if suffix not in _KINDS_BY_SUFFIX:
        message = _("{path} has no ending that can be exported. End its name in one of: {suffixes}.")
        raise LabError(message.format(path=options.out, suffixes=", ".join(_KINDS_BY_SUFFIX)))
    kind = options.what or _KINDS_BY_SUFFIX[suffix][0]
    if kind not in _KINDS_BY_SUFFIX[suffix]:
        message = _("{path} cannot hold “{kind}”. For {suffix}, give --what one of: {choices}.")
        choices = ", ".join(_KINDS_BY_SUFFIX[suffix])
        raise LabError(message.format(path=options.out, kind=kind, suffix=suffix, choices=choices))
    if options.row is not None and kind != "update":
        raise LabError(_("--row applies only to a .gif with --what update."))
    experiment = load_source(options.source, *get_activations(options, options.source))
    if suffix == ".gif":  # Rendering a GIF can take long.
        overwrite.check_unused(options.out, options.overwrite)
    overwrite.write_output(options.out, _build_content(experiment, kind, suffix, options), options.overwrite)
    return 0


def _build_content(experiment: Experiment, kind: str, suffix: str, options: Namespace) -> bytes:
    if suffix == plab.SUFFIX:
        return plab.to_bytes(experiment)
    if suffix not in (".png", ".svg", ".gif"):
        from perceptron_lab.interop.export.formats import FORMATS

        return FORMATS[kind].serialize(experiment, options.thresholds)

    from perceptron_lab.gui.base.requirements import check_image_libraries

    check_image_libraries()

    from perceptron_lab.gui.export.offscreen import render_offscreen

    row = None if options.row is None else options.row - 1
    return render_offscreen(experiment, kind, suffix, options.thresholds, options.dark, row)
