import json
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from perceptron_lab.cli import image_options, table_options, terminal
from perceptron_lab.data.images.reading import LoadedImages, describe_images
from perceptron_lab.data.tables.selection import get_exclusion_reason
from perceptron_lab.data.tables.summary import describe_column, describe_invalid_columns, format_size
from perceptron_lab.data.tables.table import Column, Table
from perceptron_lab.data.tables.text import SEPARATORS
from perceptron_lab.text_table import align_columns
from perceptron_lab.translation import N_, _

SUMMARY = N_("Show how a table or a set of images is read.")
_MAX_LISTED_CELLS = 20


def add_arguments(parser: ArgumentParser) -> None:
    table_options.add_table_argument(parser)
    parser.add_argument("--json", action="store_true", help=_("print the result as one JSON object"))


def run_command(options: Namespace) -> int:
    if image_options.selects_images(options.table, options):
        _print_images(image_options.load_image_source(options.table), options.json)
        return 0
    table = table_options.load_table(options.table, options)
    notes = [*table.notes, *describe_invalid_columns(table)]
    if options.json:
        columns = [_build_record(table, column) for column in table.columns]
        record = {"rows": len(table), "columns": columns, "notes": notes}
        print(json.dumps(record, ensure_ascii=False, allow_nan=False))
    else:
        lines = [_format_heading(table), *align_columns(list(_build_rows(table))), *notes]
        print(*map(terminal.escape_controls, lines), sep="\n")
    return 0


def _print_images(loaded: LoadedImages, as_json: bool) -> None:
    data, notes = loaded
    if not as_json:
        first, *rest = describe_images(data)
        print(*map(terminal.escape_controls, [f"{data.name}: {first}", *rest, *notes]), sep="\n")
        return
    means = zip(data.input_names, data.pixels.mean(axis=0).tolist(), strict=True)
    columns = [{"name": name, "kind": "number", "missing": 0, "mean": mean} for name, mean in means]
    columns.append({"name": data.target_names[0], "kind": "text", "missing": 0, "mean": None})
    images = data.image_format.shape._asdict() | {"classes": data.classes, "test_rows": int(data.is_test.sum())}
    print(json.dumps({"rows": len(data), "images": images, "notes": notes, "columns": columns}, ensure_ascii=False))


def _build_record(table: Table, column: Column) -> dict[str, object]:
    record: dict[str, object] = {
        "name": column.name,
        "kind": column.kind,
        "missing": column.missing_count,
        "mean": column.mean,
    }
    if invalid_cells := column.invalid_cells[:_MAX_LISTED_CELLS].tolist():
        record["strays"] = [
            {"row": int(table.row_numbers[index]), "text": column.get_text(index)} for index in invalid_cells
        ]
    return record


def _format_heading(table: Table) -> str:
    options = table.options
    facts = [format_size(table), _("with a header") if options.has_header else _("no header")]
    if options.separator in SEPARATORS:
        facts.append(_("separated by {marks}").format(marks=_(SEPARATORS[options.separator])))
    if options.decimal == ",":
        facts.append(_("decimal commas"))
    if options.sheet:
        facts.append(_("sheet “{name}” of {count}").format(name=options.sheet, count=len(table.sheets)))
    return f"{table.name}: {', '.join(facts)}"


def _build_rows(table: Table) -> Iterator[tuple[str, ...]]:
    yield "", _("Name"), _("Kind"), _("Missing"), _("Values")
    for index, column in enumerate(table.columns):
        kind, values = _("text") if column.numbers is None else _("number"), describe_column(column)
        if reason := get_exclusion_reason(table, index):
            values = _("{values} (left out by default: {reason})").format(values=values, reason=reason)
        yield str(index + 1), column.name, kind, f"{column.missing_count:,}", values.strip()
