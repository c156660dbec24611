"""Each column's kind, missing values and default role."""

import numpy as np
import pytest

import perceptron_lab as lab
from perceptron_lab.data.tables import text as text_tables
from perceptron_lab.data.tables.cells import parse_number
from perceptron_lab.data.tables.reading import read_text
from perceptron_lab.data.tables.selection import get_exclusion_reason
from perceptron_lab.data.tables.table import ReadOptions

RANDOM_INTEGERS = np.random.default_rng(0).choice(np.arange(500, 90_000), 60, replace=False).tolist()


def read_column(values, name="x", options=None):
    """Return a table whose second column holds `values`, and that column."""
    rows = "".join(f"{index * 7 % 11}\t{value}\t{'pq'[index % 2]}\n" for index, value in enumerate(values))
    table = read_text(f"a\t{name}\ty\n{rows}", options)
    return table, table.columns[1]


def test_integers_mixed_with_codes_are_left_out():
    prefixes = ["A/5 ", "PC ", "STON/O2. ", *[""] * 9] * 5
    tickets = [f"{prefix}{number}" for prefix, number in zip(prefixes, RANDOM_INTEGERS, strict=True)]
    table, column = read_column([*tickets, "LINE"])
    assert column.kind == "text"
    assert lab.from_table(table, "y").data.input_names == ("a",)


@pytest.mark.parametrize(
    "strings", [["1O5"], ["12 kg", "13 kg", "14 kg"], ["About 5", "About 6", "About 7"], ["unknown"] * 9]
)
def test_text_in_numeric_column_stays_invalid(strings):
    assert len(read_column(strings + RANDOM_INTEGERS)[1].invalid_cells) == len(strings)


@pytest.mark.parametrize(
    ("values", "categories"),
    [
        ([2, 3, 4, "5plus"] * 5, ("2", "3", "4", "5plus")),
        ([1, 2, "many"] * 5, ("1", "2", "many")),
        (["3+", *[0, 1, 2] * 5], ("0", "1", "2", "3+")),
    ],
)
def test_a_few_numbers_with_an_open_level_are_categories(values, categories):
    table, column = read_column(values)
    assert (column.kind, column.strings, column.missing_count) == ("text", categories, 0)
    assert lab.from_table(table, "y").data.input_names[1:] == tuple(f"x={text}" for text in categories)


def test_a_first_row_of_open_levels_is_no_header():
    rows = [f"{rooms},{baths},yes\n" for rooms in ("5plus", 4, 3, 2) for baths in ("many", 2, 1)] * 3
    table = read_text("".join(rows))
    assert (len(table), table.options.has_header) == (36, False)


@pytest.mark.parametrize("strings", [["tow"], ["#DIV/0!"] * 3])
def test_a_typo_or_formula_error_is_no_level(strings):
    assert len(read_column(strings + [1, 2, 3] * 9)[1].invalid_cells) == len(strings)


@pytest.mark.parametrize(
    ("values", "is_category"),
    [
        (["AS", "EU", "NA"] * 5, True),
        (["eu", "Asia", "NA"] * 5, True),
        (["US", "GB", "FR", "other", "NA"] * 5, True),
        (["EMEA", "APAC", "NA"] * 5, True),
        (["NA"] * 500 + ["ZA", "BW"] * 5, True),
        (["male", "female", "NA"] * 5, False),
        (["M", "F", "NA"] * 5, False),
        (["YES", "NO", "NA"] * 5, False),
        (["NA"] * 500 + [1.5, 2.5], False),
    ],
)
def test_na_is_a_category_only_among_region_codes(values, is_category):
    _, column = read_column(values)
    assert ("NA" in column.strings, column.missing_count) == (is_category, 0 if is_category else values.count("NA"))


def test_letter_case_does_not_split_a_category():
    table, column = read_column(["yes", "Yes", " YES ", "Yes", "no", "Ｎｏ", "no", ""])
    assert [column.get_text(index) for index in range(8)] == ["Yes"] * 4 + ["no"] * 3 + [""]
    assert lab.from_table(table, "x").data.classes == ("Yes", "no")
    assert read_column(["AA", "Aa", "aa"] * 3)[1].strings == ("AA", "Aa", "aa")


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        *[("\\1,000", 1000), ("￦1,000", 1000), ("-\\500", -500), ("(\\500)", -500), ("1\\2", None)],
        *[(" $-   ", 0), ("$ -", 0), ("- €", 0), ("\\ -", 0), ("-$ 5.00 ", -5), (" $ (5.00)", -5)],
    ],
)
def test_currency_formats(cell, expected):
    assert parse_number(cell) == expected


def test_a_dash_is_zero_only_in_accounting_format():
    assert read_column([" 1,200.00 ", " -   ", " - ", " 300.00 "])[1].numbers.tolist() == [1200, 0, 0, 300]
    assert read_column([" -   "] * 4)[1].numbers.tolist() == [0] * 4
    assert read_column(["1200", "-", "300"])[1].missing_count == 1
    assert read_column(["1200  ", "-     ", "300   "])[1].missing_count == 1


@pytest.mark.parametrize(
    ("name", "values", "is_identifier"),
    [
        *[(name, RANDOM_INTEGERS, False) for name in ("Reynolds number", "Reynolds No.", "price_index")],
        *[(name, RANDOM_INTEGERS, True) for name in ("Customer number", "order_no", "PassengerId", "No.")],
        ("Reynolds number", range(1000, 61_000, 1000), False),
        ("Plot number", range(101, 161), True),
    ],
)
def test_a_quantity_called_number_is_an_input(name, values, is_identifier):
    assert bool(get_exclusion_reason(read_column(values, name)[0], 1)) == is_identifier


@pytest.mark.parametrize(
    "template",
    [
        *["2024-01-{:02}", "1/{}/24", "{}.01.2024", "2024. 1. {}.", "2024년 1월 {}일", "{}-Jan-24"],
        *["January {}, 2024", "2024-01-{:02}T09:30:00Z", "1/{}/2024 9:30 AM", "20{:02}-01", "09:{:02}:00"],
    ],
)
def test_dates_are_left_out(template):
    table, _ = read_column([template.format(day) for day in range(1, 29)] * 5)
    assert get_exclusion_reason(table, 1) == "dates or times"


@pytest.mark.parametrize("values", [["10-19", "20-29"], ["may", "jun"], ["09:00", "14:00"], ["1.2.3", "1.2.4"]])
def test_categories_that_resemble_dates_are_inputs(values):
    assert not get_exclusion_reason(read_column(values * 5)[0], 1)


def test_measurements_with_one_unit_are_numbers():
    _, column = read_column(["39,5 mm", "1,125 mm", "40mm", "41", "-", "2 mm", "NA"])
    assert np.array_equal(column.numbers, [39.5, 1.125, 40, 41, np.nan, 2, np.nan], equal_nan=True)
    assert column.to_text().get_text(0) == "39,5 mm"
    assert (column.unit, len(column.invalid_cells)) == ("mm", 0)
    assert read_column([f"{grade}등급" for grade in range(1, 10)] * 2)[1].kind == "text"
    assert read_column([f"{n}.5 {'mc'[n % 2]}m" for n in range(20)])[1].kind == "text"


def test_a_multiplier_is_not_removed_beside_bare_numbers():
    assert read_column([*(f"{n}.5k" for n in range(20)), "900"])[1].kind == "text"


@pytest.mark.parametrize(
    "values",
    [[f"{n},5 mm" for n in range(20)], ["2", "3", "4", "5plus"] * 5, ["EU", "NA", "AS", "ZA"] * 5],
    ids=["unit", "levels", "regions"],
)
def test_a_saved_model_reads_single_rows_as_it_read_its_training_table(values, tmp_path):
    labels = ["pq"[values.index(value) >= len(set(values)) / 2] for value in values]
    rows = "".join(f"{value}\t{label}\n" for value, label in zip(values, labels, strict=True))
    lab.save(lab.trained(lab.from_table(read_text("x\ty\n" + rows * 3), "y")), tmp_path / "model.plab")
    model = lab.load(tmp_path / "model.plab")
    for index in (0, 1, -1):
        assert lab.predict_table(model, read_text(f"x\n{values[index]}\n")) == [labels[index]]


def test_rows_below_the_sample_decide_the_decimal_mark(monkeypatch):
    values = ["1,125"] * 2000 + ["0,5"]
    assert read_column(values)[1].numbers[0] == 1.125
    monkeypatch.setattr(text_tables, "_BLOCK_SIZE", 1000)
    with pytest.raises(lab.LabError, match=r"“1,125” can be read in two ways.*decimal mark"):
        read_column(values)
    assert read_column(values, options=ReadOptions(decimal=","))[1].numbers[0] == 1.125
