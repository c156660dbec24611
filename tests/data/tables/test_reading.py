"""Parsing of table files in common formats, dialects and encodings."""

import csv
import io
import struct
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import perceptron_lab as lab
from perceptron_lab.data.tables import limits
from perceptron_lab.data.tables import text as text_tables
from perceptron_lab.data.tables.cells import parse_number
from perceptron_lab.data.tables.reading import read_text
from perceptron_lab.data.tables.table import ReadOptions
from perceptron_lab.data.tables.writing import write_csv
from tests.support.workbooks import build_workbook

SAMPLES = Path(__file__).parents[2] / "support" / "samples"
PLAIN = "a,b,kind\n1.5,1200,cat\n-2,30,dog\n0.25,4500.5,cat\n7,8,dog\n"
CELLS = [["1.5", "-2", "0.25", "7"], ["1200", "30", "4500.5", "8"], ["cat", "dog", "cat", "dog"]]
BODY = PLAIN.partition("\n")[2]
EUROPEAN = "a;b;kind\n1,5;1.200;cat\n-2;30;dog\n0,25;4.500,5;cat\n7;8;dog\n"


def get_cells(table):
    return [[column.get_text(row) for row in range(len(table))] for column in table.columns]


def get_names(table):
    return [column.name for column in table.columns]


@pytest.fixture
def read_content(tmp_path):
    def read_content(content, name="t.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return lab.read_table(tmp_path / name, **options)

    return read_content


VARIANTS = {
    "plain": PLAIN,
    "windows": PLAIN.replace("\n", "\r\n"),
    "old mac": PLAIN.replace("\n", "\r"),
    "bom": "\ufeff" + PLAIN,
    "utf-16": PLAIN.replace(",", "\t").encode("utf-16"),
    "doubled tabs": PLAIN.replace(",", "\t").replace("30\t", "30\t\t"),
    "aligned": "  " + PLAIN.replace(",", "   ").replace("\n", " \n  "),
    "padded": PLAIN.replace(",", ", "),
    "decimal commas": EUROPEAN,
    "separator line": "sep=;\n" + EUROPEAN,
    "thousands": PLAIN.replace("1200", '"1,200"').replace("4500.5", '"4,500.5"'),
    "minus sign": PLAIN.replace("-", "−"),
    "title": "Pets of 2024\n\n" + PLAIN,
    "padded title": "Pets,,\nRows:,4,\n,,\n" + PLAIN,
    "group names": "size,,label\n" + PLAIN,
    "units": "a,b,kind\ncm,g,\n" + BODY,
    "empty rows": PLAIN.replace("dog\n", "dog\n\n,,\n"),
    "total": PLAIN + "6.75,5738.5,Total\n",
    "footnote": PLAIN + "\nSource: a survey\n",
    "trailing separator": PLAIN.replace("\n", ",\n"),
    "comment header": "# " + PLAIN.replace(",", " "),
    "code fence": f"```csv\n{PLAIN}```\n",
    "arff": "% Pets\n@RELATION pets\n@attribute a REAL\n"
    + "@Attribute 'b' numeric\n@attribute kind{cat,dog}\n@DATA\n"
    + BODY.replace("30,dog", '30, "dog" % barks\n% more').replace("8,dog", "8,'dog'"),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_format_variants_parse_to_same_table(read_content, variant):
    table = read_content(VARIANTS[variant])
    assert (get_names(table), get_cells(table)) == (["a", "b", "kind"], CELLS)
    assert [column.kind for column in table.columns] == ["number", "number", "text"]


@pytest.mark.parametrize("encoding", ["utf-8", "cp949", "utf-16"])
def test_korean_text_is_decoded(read_content, encoding):
    table = read_content('관서명,절도 발생\n중부서,"1,395"\n종로서,"1,070"\n혜화서,988\n'.encode(encoding))
    assert get_names(table) == ["관서명", "절도 발생"]
    assert get_cells(table) == [["중부서", "종로서", "혜화서"], ["1395", "1070", "988"]]
    assert "“1,395” was read as 1395" in table.notes[0]


@pytest.mark.parametrize(
    ("content", "names", "row_count"),
    [
        (BODY, ["column 1", "column 2", "column 3"], 4),
        ("1,5;2,5;0\n3,5;4,5;1\n", ["column 1", "column 2", "column 3"], 2),
        ("0,0,0\n0,1,1\n1,0,1\n1,1,0\n", ["column 1", "column 2", "column 3"], 4),
        ("5.1,3.5", ["column 1", "column 2"], 1),
        ("?,?,3\n1,2,3\n4,5,6\n", ["column 1", "column 2", "column 3"], 3),
        ("sepal length\n1.5\n2.5\n", ["sepal length"], 2),
        ("0,5 1,25\n1,5 3,25\n2,5 6,25\n", ["column 1", "column 2"], 3),
        ("0,1,2\n.5,.1,1\n.2,.7,0\n", ["0", "1", "2"], 2),
        ("land,2019,2020\nPeru,5,6\nChad,7,9\n", ["land", "2019", "2020"], 2),
        ('"a" "b"\n"r1" 1 5\n"r2" 3 4\n"r3" 5 9\n', ["column 1", "a", "b"], 3),
        (",a\n0,1.5\n1,2.5\n", ["column 1", "a"], 2),
        ("a,a,Na\n1,5,3\n", ["a", "a (2)", "Na"], 1),
        ("sky,play\nsun,no\nrain,yes\nsun,yes\n", ["sky", "play"], 3),
        ("sun,no\nrain,yes\nsun,yes\n", ["column 1", "column 2"], 3),
    ],
)
def test_header_is_detected(content, names, row_count):
    table = read_text(content)
    assert (get_names(table), len(table)) == (names, row_count)


def test_read_options_override_inference():
    assert get_names(read_text("7,3\n1,2\n5,4\n", ReadOptions(has_header=True))) == ["7", "3"]
    assert len(read_text(PLAIN, ReadOptions(has_header=False))) == 5
    ambiguous = "a;b\n1,200;1\n3,400;2\n"
    assert get_cells(read_text(ambiguous))[0] == ["1.2", "3.4"]
    assert get_cells(read_text(ambiguous, ReadOptions(decimal=".")))[0] == ["1200", "3400"]


@pytest.mark.parametrize(
    ("cell", "number"),
    [
        *[("1 234,5", 1234.5), ("1,234,567", 1234567), ("0,125", 0.125), ("(7.5)", -7.5), ("$1,200", 1200)],
        *[("12.5%", 0.125), ("１２", 12), ("1e-3", 0.001)],
        *[(text, None) for text in ("inf", "1e999", "1_000", "10²", "1.2.3", "2024-01-31", "3+", "1 2")],
    ],
)
def test_number_formats_are_parsed(cell, number):
    assert parse_number(cell) == number
    assert read_text(f"a;b\n1.5;1\n2.5;2\n3.5;3\n{cell};4\n").columns[0].missing_count == (number is None)


def test_missing_cells_are_not_invalid_and_none_is_a_category():
    a, b = read_text("a,b\n1,None\nNA,?\n?,x\n,x\n3,NA\n5,None\n").columns
    assert (a.missing_count, a.mean, len(a.invalid_cells), b.missing_count, b.strings) == (3, 3, 0, 2, ("None", "x"))


def test_a_removed_unit_is_named():
    rows = [f"{n}.5 mm,{n}{'ab'[n % 2]},{n}\n" for n in range(6)]
    (note,) = read_text("length,seat,y\n" + "".join(rows)).notes
    assert note.startswith("Column “length” is read as numbers in “mm”")


def test_invalid_cells_in_later_blocks_keep_row_numbers(read_content, monkeypatch):
    monkeypatch.setattr(text_tables, "_BLOCK_SIZE", 500)
    numbers = np.random.default_rng(0).normal(size=(900, 3))
    lines = ["a,b,c", *(",".join(map(repr, row)) for row in numbers.tolist())]
    lines[400] += "\n"
    lines[700] = "1,없음,inf"
    table = read_content("\n".join(lines).encode("cp949"))
    assert np.array_equal(table.columns[0].numbers[:699], numbers[:699, 0])
    assert table.describe_invalid(table.columns[1]) == "Row 702, column “b”: “없음” is not a number."
    assert (len(table), table.row_numbers[-1], len(table.columns[2].invalid_cells)) == (900, 902, 1)


@pytest.mark.parametrize("block", range(4200, 4216))
def test_a_total_is_skipped_wherever_the_blocks_end(read_content, monkeypatch, block):
    monkeypatch.setattr(text_tables, "_BLOCK_SIZE", block)
    table = read_content("a,kind\n" + "1.5,cat\n" * 1050 + "1575,Total\n\nSource: a survey\n")
    assert (len(table), table.columns[1].strings) == (1050, ("cat",))


@pytest.mark.parametrize(("separator", "encoding"), [(",", "utf-8"), ("\t", "utf-16"), (" ", "cp949")])
def test_text_columns_are_independent_of_block_size(read_content, monkeypatch, separator, encoding):
    rng = np.random.default_rng(0)
    rows = [[f"{x:.3f}", str(rng.choice(["cat", "강아지", "NA"])), str(n)] for n, x in enumerate(rng.random(3000))]
    rows[700][1], rows[1200][0], rows[1700][2] = '"big dog"', "?", "many"
    content = "\r\n".join(map(separator.join, [["a", "kind", "n"], *rows])).encode(encoding)
    expected = read_content(content)
    monkeypatch.setattr(text_tables, "_BLOCK_SIZE", 1500)
    assert get_cells(read_content(content)) == get_cells(expected)
    assert expected.columns[1].strings == ("big dog", "cat", "강아지")


def test_reading_reports_progress_and_can_be_canceled(read_content):
    content, fractions = "a,b\n" + "1.5,2.5\n" * 200_000, []
    read_content(content, on_progress=fractions.append)
    assert len(fractions) > 3 and fractions == sorted(fractions) and fractions[-1] == 1
    with pytest.raises(ZeroDivisionError):
        read_content(content, on_progress=lambda fraction: 1 / 0)


def test_workbook_skips_notes_sheet_and_finds_offset_table(read_content):
    data = {
        "B2": "Title",
        "B4": "a",
        "C4": "b",
        "B5": 1.234,
        "C5": "oops",
        "B6": 2,
        "C6": 5,
        "B7": 3,
        "C7": 6,
    }
    content = build_workbook(Notes={"A1": "Cite us"}, Data=data, More={"A1": "z", "A2": 9})
    table = read_content(content, "t.xlsx")
    assert (table.options.sheet, get_names(table), get_cells(table)[0]) == (
        "Data",
        ["a", "b"],
        ["1.234", "2", "3"],
    )
    assert table.describe_invalid(table.columns[1]).startswith("Row 5,")
    assert get_cells(read_content(content, "t.xlsx", sheet="More")) == [["9"]]
    with pytest.raises(lab.LabError, match="Notes, Data, More"):
        read_content(content, "t.xlsx", sheet="Other")


def test_xls_workbook_is_read(read_content):
    content = (SAMPLES / "table.xls").read_bytes()
    table = read_content(content, "t.xls")
    assert (get_names(table), table.sheets, len(table)) == (["size", "colour", "kind"], ("S", "More"), 12)
    assert [cells[:2] for cells in get_cells(table)] == [["0", "1.5"], ["파랑", "red"], ["a", "b"]]
    more = get_cells(read_content(content, "t.xls", sheet="More", has_header=False))
    assert (more[3][0], more[4][0]) == ("0.123456789", "True")


def test_xls_with_out_of_range_cell_is_rejected(read_content):
    content = (SAMPLES / "table.xls").read_bytes()
    near, far = (struct.pack("<4H", 0xFD, 10, *position) for position in ((12, 2), (65535, 65535)))
    with pytest.raises(lab.LabError, match="not a workbook"):
        read_content(content.replace(near, far), "t.xls")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.csv", "", "nothing"),
        ("t.csv", "a,b\n", "no rows"),
        ("t.csv", PLAIN.replace("30,", "30,5,"), "Row 3 has 4 cells"),
        ("t.csv", PLAIN.replace("-2,30,dog", "-2,30"), "Row 3 has 2 cells"),
        ("t.csv", PLAIN.replace("30,dog", '30,"dog'), "Row 3 has a quotation mark"),
        ("t.csv", bytes(range(256)), "not text"),
        ("t.csv", "1," * 2500 + "1\n", "2,000 columns"),
        ("t.csv", "1," * 3_000_000, "2,000 columns"),
        ("t.xlsx", PLAIN, "not a workbook"),
        ("t.xlsx", build_workbook(S={"A1": 1})[:300], "not a workbook"),
        ("t.xlsx", build_workbook(S={"A1": 1, "XFD1048576": 2}), "at most"),
        ("t.arff", "@relation r\n@attribute a real\n@data\n{0 1}\n", "sparse"),
    ],
    ids=lambda value: str(value)[:16],
)
def test_error_names_file_and_cause(read_content, name, content, cause):
    with pytest.raises(lab.LabError, match=f"^{name}: .*{cause}"):
        read_content(content, name)


@pytest.mark.parametrize("parameter", ["separator", "decimal"])
def test_invalid_option_error_names_parameter_and_value(read_content, parameter):
    with pytest.raises(lab.LabError, match=f"^{parameter} must be one of .*; got 'x'"):
        read_content(PLAIN, **{parameter: "x"})


def test_row_and_byte_limits_are_enforced(read_content, tmp_path):
    assert len(read_content("1\n" * limits.MAX_ROWS)) == limits.MAX_ROWS
    with pytest.raises(lab.LabError, match="1,000,000 rows"):
        read_content("1\n" * (limits.MAX_ROWS + 1))
    with (tmp_path / "big.csv").open("wb") as file:
        file.truncate(250_000_001)
    with pytest.raises(lab.LabError, match="250 MB"):
        lab.read_table(tmp_path / "big.csv")


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(*[st.floats(-1e6, 1e6) | st.integers(3, 99)] * 2), min_size=2, max_size=12),
    st.sampled_from([",", ";", "\t", " ", "|"]),
    st.sampled_from(["cat", "big dog", "a,b", 'say "hi"', "it's", "x;y"]),
)
def test_csv_writer_output_round_trips(rows, separator, text):
    file = io.StringIO()
    csv.writer(file, delimiter=separator).writerows([("a", "b", "c d"), *((*row, text) for row in rows)])
    a, b, c = read_text(file.getvalue()).columns
    assert (list(zip(a.numbers, b.numbers, strict=True)), c.name, c.strings) == (rows, "c d", (text,))


@settings(max_examples=400, derandomize=True, deadline=None)
@given(st.text('01.,;\t \n\n"-#a?\0', max_size=40), st.sampled_from([None, True, False]))
def test_any_text_parses_or_raises_lab_error(text, has_header):
    try:
        table = read_text(text, ReadOptions(has_header=has_header))
    except lab.LabError as error:
        assert str(error)
    else:
        assert table.columns and all(len(column.is_missing) == len(table) for column in table.columns)


def test_write_csv_escapes_formulas():
    file = io.StringIO()
    write_csv(file, [["=1+1", "@x", "-1", "+", "<b>x", '"); import os', -0.5, float("nan"), None]])
    (cells,) = csv.reader([file.getvalue()])
    assert cells == ["'=1+1", "'@x", "-1", "+", "<b>x", '"); import os', "-0.5", "", ""]
