"""Parse ARFF headers and rows with the tokenization rules of Weka's ArffLoader."""

import re
from collections.abc import Sequence

import numpy as np

from perceptron_lab.arrays import Ints
from perceptron_lab.data.tables.cells import normalize_text
from perceptron_lab.data.tables.layout import TableLayout
from perceptron_lab.data.tables.limits import check_shape
from perceptron_lab.data.tables.table import Column, Record
from perceptron_lab.errors import LabError
from perceptron_lab.translation import _

DIALECT = {"delimiter": ",", "quotechar": "'", "escapechar": "\\"}
MISSING_VALUE = "?"
_FLAGS = re.IGNORECASE | re.MULTILINE
_RELATION = re.compile(r"^[ \t]*@relation\b", _FLAGS)
_ATTRIBUTE = re.compile(r"^[ \t]*@attribute\b", _FLAGS)
_DATA = re.compile(r"^[ \t]*@data\b", _FLAGS)
_NUMERIC = ("numeric", "real", "integer")
# Commas count as whitespace. A quoted token ends at its closing quote or at the end of the line.
_TOKEN = re.compile(r"""'(?:\\.|[^'\\])*'?|"(?:\\.|[^"\\])*"?|%.*|[{}]|[^\0- ,%'"{}]+""")
_ESCAPE_OR_QUOTE = re.compile(r"""\\([0-3][0-7]{2}|[0-7]{1,2}|.)|['"]$""")
_CONTROL_ESCAPES = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))
_NON_CSV_SYNTAX = (*" \t%'\"{}\\", ",,", ",\n", "\n,")
_WEIGHT = re.compile(r"\{([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\}")


def has_header(text: str) -> bool:
    return bool(_RELATION.search(text) and _ATTRIBUTE.search(text))


def read_header(text: str) -> tuple[TableLayout, str]:
    """Return the layout that `text` declares, and the text after @data."""
    data = _DATA.search(text)
    lines = (text[: data.start()] if data else text).split("\n")
    attributes = [_tokenize_line(line)[1:] for line in lines if _ATTRIBUTE.match(line)]
    check_shape(0, len(attributes))
    if data is None or not attributes or not all(attributes):
        raise LabError(_("This ARFF file needs its @attribute lines, and then a line that says @data."))
    names = [normalize_text(_unquote_token(tokens[0])) for tokens in attributes]
    types = ["".join(tokens[1:2]).lower() for tokens in attributes]
    if "relational" in types:
        message = _("The ARFF attribute “{name}” is relational, which is not supported.")
        raise LabError(message.format(name=names[types.index("relational")]))
    nominal_values = [
        frozenset(normalize_text(_unquote_token(token)) for token in tokens[2:] if token != "}")
        if name == "{"
        else None
        for tokens, name in zip(attributes, types, strict=True)
    ]
    layout = TableLayout(names, [name in _NUMERIC for name in types], nominal_values=nominal_values)
    return layout, text[data.end() :]


def convert_to_csv(rows: str) -> str:
    """Rewrite `rows` in DIALECT, line for line. An instance weight becomes one more cell, such as {5}."""
    if not rows.startswith(",") and not any(syntax in rows for syntax in _NON_CSV_SYNTAX):
        return rows
    return "\n".join(map(_convert_line, rows.split("\n")))


def split_weight(record: Record, attribute_count: int) -> tuple[Record, float]:
    """Return `record` without its instance weight, and the weight, which is 1 by default."""
    if len(record.cells) > attribute_count and (weight := _WEIGHT.fullmatch(record.cells[-1])):
        return Record(record.row, record.cells[:-1]), float(weight[1])
    return record, 1.0


def check_nominal_values(column: Column, declared_values: frozenset[str] | None, row_numbers: Ints) -> None:
    """Raise LabError at the first string of `column` that is not in `declared_values`, as Weka does."""
    if declared_values is None or column.codes is None:
        return
    if undeclared := [code for code, value in enumerate(column.strings) if value not in declared_values]:
        index = int(np.isin(column.codes, undeclared).argmax())
        message = _("Row {row}, column “{name}”: “{text}” is not declared in its @attribute line.")
        raise LabError(message.format(row=row_numbers[index], name=column.name, text=column.get_text(index)[:60]))


def describe_weights(weighted_rows: Sequence[int]) -> list[str]:
    note = _("Instance weights are ignored, and every row counts once ({count:,} weighted, from row {row}).")
    return [note.format(count=len(weighted_rows), row=weighted_rows[0])] if weighted_rows else []


def _tokenize_line(line: str) -> list[str]:
    """Split `line`, dropping any comment. Tokens keep their quotes."""
    return [token for token in _TOKEN.findall(line) if token[0] != "%"]


def _unquote_token(token: str) -> str:
    def decode_escape(match: re.Match[str]) -> str:
        if match[1] is None:
            return "" if match[0] == token[0] else match[0]
        return chr(int(match[1], 8)) if match[1][0] in "01234567" else _CONTROL_ESCAPES.get(match[1], match[1])

    return _ESCAPE_OR_QUOTE.sub(decode_escape, token[1:]) if token[0] in "'\"" else token


def _convert_line(line: str) -> str:
    tokens = _tokenize_line(line)
    if tokens[:1] == ["{"]:
        raise LabError(_("This is a sparse ARFF file. Save it from Weka as CSV."))
    if tokens[-3::2] == ["{", "}"]:
        tokens[-3:] = ["".join(tokens[-3:])]
    return ",".join(_quote_token(token) if token[0] in "'\"" or "\\" in token else token for token in tokens)


def _quote_token(token: str) -> str:
    """Quote `token` in DIALECT. The trailing space tells a literal '?' from MISSING_VALUE."""
    return "'" + normalize_text(_unquote_token(token)).replace("\\", "\\\\").replace("'", "\\'") + " '"
