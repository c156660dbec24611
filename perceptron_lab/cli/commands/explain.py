import json
from argparse import ArgumentParser, Namespace

from perceptron_lab.cli.source import add_model_argument, load_source
from perceptron_lab.insight.diagnostics.explanation import explain
from perceptron_lab.insight.diagnostics.explanation_text import Section, build_sections, format_cell
from perceptron_lab.text_table import align_columns
from perceptron_lab.translation import N_, _

SUMMARY = N_("Compare a network's score with simple models, and list its important inputs and its mistakes.")
_MAX_PRINTED_ROWS = 20


def add_arguments(parser: ArgumentParser) -> None:
    add_model_argument(parser)
    parser.add_argument("--json", action="store_true", help=_("print the result as one JSON object"))


def run_command(options: Namespace) -> int:
    explanation = explain(load_source(options.source))
    if options.json:
        print(json.dumps(explanation.to_record(), allow_nan=False))
    else:
        print("\n\n".join(map(_format_section, build_sections(explanation).values())))
    return 0


def _format_section(section: Section) -> str:
    rows = [section.headers, *([format_cell(cell) for cell in row] for row in section.rows[:_MAX_PRINTED_ROWS])]
    lines = ["  " + line for line in align_columns(rows)]
    if (hidden_count := len(section.rows) - _MAX_PRINTED_ROWS) > 0:
        lines.append("  " + _("{count:,} more are in --json.").format(count=hidden_count))
    return "\n".join([section.caption, *(lines if section.rows else ())])
