"""ARFF rows are split by the rules of Weka's ArffLoader."""

import pytest

import perceptron_lab as lab
from perceptron_lab.data.tables import text as text_tables
from perceptron_lab.data.tables.reading import read_text

HEADER = "@relation r\n@attribute size numeric\n@attribute zone {NA,EU}\n@attribute kind {x,y}\n@data\n"
ROWS = "1,NA,x\n2,\t'EU',\t'x'\n3,NA,y% a remark\n4,EU,y,{5}\n5\tNA\tx\n6 EU y\n7,?,x\n8,,EU,y,\n"


def get_cells(column):
    return [column.get_text(index) for index in range(len(column.is_missing))]


@pytest.mark.parametrize("repeat_count", [1, 200])
def test_separators_comments_and_weights(monkeypatch, repeat_count):
    monkeypatch.setattr(text_tables, "_BLOCK_SIZE", 500)
    table = read_text(HEADER + ROWS * repeat_count)
    size, zone, kind = table.columns
    assert size.numbers.tolist() == [1, 2, 3, 4, 5, 6, 7, 8] * repeat_count
    assert get_cells(zone) == ["NA", "EU", "NA", "EU", "NA", "EU", "", "EU"] * repeat_count
    assert get_cells(kind) == list("xxyyxyxy") * repeat_count
    (note,) = table.notes
    assert f"({repeat_count} weighted, from row 9)" in note


@pytest.mark.parametrize(
    ("token", "expected"),
    [
        (r"'it\'s'", "it's"),
        (r'"it' + r"'s" + r' \"so\""', 'it\'s "so"'),
        (r"'50\% {a,b} 5%'", "50% {a,b} 5%"),
        (r"'a\tb\101\\'", "a bA\\"),
        (r"C:\temp", r"C:\temp"),
        ("'?'", "?"),
        ("null", "null"),
    ],
)
def test_quotes_and_escapes(token, expected):
    table = read_text(f"@relation r\n@attribute {token} {{{token}, z}}\n@data\n{token}\nz\n?\n")
    assert (table.columns[0].name, get_cells(table.columns[0])) == (expected, [expected, "z", ""])


def test_declared_values_that_differ_in_case_stay_distinct():
    assert read_text("@relation r\n@attribute c {a,A,b}\n@data\na\nA\nb\n").columns[0].strings == (
        "A",
        "a",
        "b",
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (HEADER + "1,NA,x\n2,AS,y\n", "Row 7, column “zone”: “AS” is not declared"),
        (HEADER + "1,NA,x\n2,,y\n", "Row 7 has 2 cells"),
        (HEADER + "1,NA,x,{heavy}\n", "Row 6 has 4 cells"),
        (HEADER.replace("numeric", "relational") + "1,NA,x\n", "“size” is relational"),
    ],
    ids=["undeclared", "short", "weight", "relational"],
)
def test_invalid_content_names_the_cause(content, cause):
    with pytest.raises(lab.LabError, match=cause):
        read_text(content)
