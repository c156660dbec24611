import csv
from argparse import ArgumentParser, ArgumentTypeError, Namespace, _ActionsContainer
from dataclasses import replace

from perceptron_lab.cli import image_options
from perceptron_lab.data.dataset import MAX_TEST_FRACTION, Dataset
from perceptron_lab.data.images.reading import describe_images
from perceptron_lab.data.tables import selection
from perceptron_lab.data.tables.reading import read_table
from perceptron_lab.data.tables.summary import describe_selection
from perceptron_lab.data.tables.table import ReadOptions, Table
from perceptron_lab.experiment.network_columns import build_network_dataset, is_regressor
from perceptron_lab.network.initializers import check_seed
from perceptron_lab.network.model import Network
from perceptron_lab.progress import create_progress_bar
from perceptron_lab.translation import N_, _

TABLE_OPTIONS = (
    *("target", "inputs", "task", "categories", "ignore_strays", "test_share", "split_seed"),
    *("sheet", "header", "separator", "decimal"),
)
INVALID_CELL_ADVICE = N_("Correct it, or add --ignore-strays to count it as missing.")
_MAX_UNAMBIGUOUS_CLASSES = 3
_SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "space": " ", "bar": "|"}
_DECIMALS = {"point": ".", "comma": ","}
_BOOLEANS = {"yes": True, "no": False}


def add_table_argument(parser: ArgumentParser) -> None:
    parser.add_argument("table", metavar="TABLE", help=_("a CSV, TSV, text, ARFF or xlsx file, or images"))
    add_read_options(parser)


def add_read_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group(_("reading a table (each is worked out from the file unless given)"))
    group.add_argument("--sheet", metavar="NAME", help=_("the workbook's sheet"))
    group.add_argument("--header", choices=_BOOLEANS, help=_("whether a row names the columns"))
    group.add_argument("--separator", choices=_SEPARATORS, help=_("what stands between cells"))
    group.add_argument("--decimal", choices=_DECIMALS, help=_("the decimal mark, for numbers like 1,234"))


def add_selection_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group(_("learning from a table (a column is a name, or a number from 1)"))
    group.add_argument("--target", metavar="COLUMN", help=_("the column to learn; a table needs this"))
    group.add_argument(
        "--inputs",
        type=_parse_columns,
        metavar="A,B",
        help=_("the input columns; by default all but identifiers and free text"),
    )
    group.add_argument(
        "--task",
        choices=("classes", "regression"),
        help=_("by default classes for text or a few whole numbers, otherwise regression"),
    )
    group.add_argument(
        "--categories", type=_parse_columns, metavar="A,B", help=_("number columns whose values are categories")
    )
    add_ignore_strays(group)
    group.add_argument(
        "--test-share", type=_parse_test_fraction, metavar="0.2", help=_("the share of rows kept back for testing")
    )
    group.add_argument("--split-seed", type=int, metavar="N", help=_("draw the test rows from this seed"))


def add_ignore_strays(parser: _ActionsContainer) -> None:
    text = _("count a stray word in a number column as missing")
    parser.add_argument("--ignore-strays", action="store_true", default=None, help=text)


def get_read_options(options: Namespace) -> ReadOptions:
    return ReadOptions(
        options.sheet, _BOOLEANS.get(options.header), _SEPARATORS.get(options.separator), _DECIMALS.get(options.decimal)
    )


def load_table(path: str, options: Namespace) -> Table:
    with create_progress_bar(_("Reading"), 1, delay=0.5) as bar:
        return read_table(
            path, **get_read_options(options)._asdict(), on_progress=lambda fraction: bar.update(fraction - bar.n)
        )


def load_dataset(path: str, options: Namespace, network: Network | None = None) -> tuple[Dataset, list[str]]:
    """Return the dataset built from the table or the images at `path`, and notes on how it was read.

    A table's columns are matched to the inputs of `network`, if given.
    """
    if image_options.selects_images(path, options):
        images, image_notes = image_options.load_image_source(path, options.test_share, options.split_seed)
        return images, [*describe_images(images), *image_notes]
    table = load_table(path, options)
    if options.target is None:
        message = _("Say which column to learn, with --target and its name or number: {columns}.")
        raise table.create_error(message.format(columns=table.format_columns()))
    regression = options.task and options.task == "regression"
    if network and regression is None:
        regression = is_regressor(network, table.columns[table.get_index(options.target)])
    columns = selection.select_columns(
        table,
        options.target,
        options.inputs,
        regression=regression,
        categorical=options.categories or (),
        ignore_invalid=bool(options.ignore_strays),
    )
    if network:
        data = build_network_dataset(table, columns, network, options.inputs is not None, _(INVALID_CELL_ADVICE))
    else:
        data = selection.build_dataset(table, columns, _(INVALID_CELL_ADVICE))
    if (options.test_share, options.split_seed) != (None, None):
        fraction = data.test_share if options.test_share is None else options.test_share
        data = replace(data, seed=check_seed(options.split_seed or 0)).with_test_fraction(fraction)
    notes, target = [*table.notes, *describe_selection(table, columns)], table.columns[columns.target]
    is_task_inferred = options.task is None and target.kind == "number" and columns.target not in columns.categorical
    if is_task_inferred and not network and len(data.classes) > _MAX_UNAMBIGUOUS_CLASSES:
        note = _("“{name}” is learnt as {count} classes. If its numbers are amounts, add --task regression.")
        notes.append(note.format(name=target.name, count=len(data.classes)))
    return data, notes


def _parse_columns(text: str) -> list[str]:
    """Split `text` as one CSV row, so that a quoted name may contain commas."""
    return next(csv.reader([" ".join(text.splitlines())], skipinitialspace=True))


def _parse_test_fraction(text: str) -> float:
    try:
        if 0 <= float(text) <= MAX_TEST_FRACTION:
            return float(text)
    except ValueError:
        pass
    raise ArgumentTypeError(_("“{text}” is not from 0 to {maximum}").format(text=text, maximum=MAX_TEST_FRACTION))
