import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from perceptron_lab.cli import overwrite, table_options, terminal
from perceptron_lab.cli.source import (
    add_activation_options,
    add_model_argument,
    check_output_path,
    get_activations,
    load_source,
)
from perceptron_lab.data.tables.reading import read_new_rows
from perceptron_lab.data.tables.writing import serialize_csv, write_csv
from perceptron_lab.errors import LabError
from perceptron_lab.experiment.predicting import compute_image_predictions, compute_predictions, takes_images
from perceptron_lab.progress import create_progress_bar
from perceptron_lab.translation import N_, _

SUMMARY = N_("Print a network's prediction for each row of a table or each image, as CSV.")


def add_arguments(parser: ArgumentParser) -> None:
    add_model_argument(parser)
    add_activation_options(parser)
    table_options.add_table_argument(parser)
    table_options.add_ignore_strays(parser)
    parser.add_argument("--with-inputs", action="store_true", help=_("add the table's columns after the predictions"))
    text = _("write to this file, with a byte order mark for Excel, instead of standard output")
    parser.add_argument("--out", metavar="FILE.csv", help=text)
    overwrite.add_option(parser)


def run_command(options: Namespace) -> int:
    if options.out is not None:
        check_output_path(options.out, ".csv")
        if Path(options.out).exists() and Path(options.table).exists() and Path(options.out).samefile(options.table):
            raise LabError(_("That would replace the table itself. Save the predictions under another name."))
    experiment = load_source(options.source, *get_activations(options, options.source))
    read_options = table_options.get_read_options(options)
    with create_progress_bar(_("Reading"), 1, delay=0.5) as bar:

        def show_progress(fraction: float) -> None:
            bar.update(fraction - bar.n)

        if takes_images(experiment, path := Path(options.table)):
            predictions = compute_image_predictions(experiment, path, show_progress)
        else:
            table = read_new_rows(path, experiment.data, read_options, show_progress)
            advice = _(table_options.INVALID_CELL_ADVICE)
            predictions = compute_predictions(
                experiment, table, bool(options.ignore_strays), advice, options.with_inputs
            )
    terminal.print_messages(predictions.notes)
    if options.out is None:
        write_csv(sys.stdout, predictions.rows)
    else:
        overwrite.write_output(Path(options.out), serialize_csv(predictions.rows), options.overwrite)
    return 0
