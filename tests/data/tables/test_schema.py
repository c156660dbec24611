"""New rows are read by the model's stored schema."""

import json

import numpy as np
import pandas as pd
import pytest

import perceptron_lab as lab
from perceptron_lab.data.tables.matching import match_inputs
from perceptron_lab.data.tables.reading import read_new_rows, read_text
from perceptron_lab.experiment import plab
from perceptron_lab.experiment.examples import example

NAN = np.nan
RISK = "smoker,age,risk\n" + "No,49,low\nYes,64,high\nYes,51,high\nNo,22,low\n" * 3
LOAN = "credit,income,loan\n" + "poor,27,no\naverage,20,yes\ngood,45,yes\n" * 3
YEARS = "2019,2020,2021,y\n" + "0.2,0.6,0.1,0\n0.6,0.5,0.3,1\n" * 3
COMMA = "w\tk\n" + "2,28\theavy\n1,42\tlight\n" * 3
THOUSANDS = "w\tk\n" + "2,280.5\theavy\n1,420\tlight\n" * 3
REGIONS = "region,size,y\n" + "NA,1,0\nEU,2,1\nAS,3,1\n" * 3
HEADERLESS = "1.5,7,a\n2.5,9,b\n" * 3


def build_model(text, **options):
    table = read_text(text)
    model = lab.from_table(table, len(table.columns), hidden=[3], **options)
    return plab.from_bytes(plab.to_bytes(model), "model.plab")


@pytest.fixture
def write_table(tmp_path):
    def write_text(text):
        (tmp_path / "new.csv").write_text(text, "utf-8")
        return tmp_path / "new.csv"

    return write_text


@pytest.mark.parametrize(
    ("training", "text", "expected"),
    [
        (RISK, "smoker,age\nYes,\nNo,30\n", [[0, 1, NAN], [1, 0, 30]]),
        (RISK, "Yes,\nNo,30\n", [[0, 1, NAN], [1, 0, 30]]),
        (RISK, "Yes,\n", [[0, 1, NAN]]),
        (RISK, "Yes,40\n", [[0, 1, 40]]),
        (RISK, "Yes,40,\nNo,30,\n", [[0, 1, 40], [1, 0, 30]]),
        (RISK, "smoker,age\nNo,30\nMaybe,\n", [[1, 0, 30], [NAN, NAN, NAN]]),
        (RISK, "smoker,age\nyes,1\nYES ,2\n", [[0, 1, 1], [0, 1, 2]]),
        (RISK, "New patients\n\nAge;Smoker\n40,5;No\n\nSource: the clinic\n", [[1, 0, 40.5]]),
        (RISK, "name,smoker,age\nAl,No,30\nBo,No,20\nTotal,,50\n", [[1, 0, 30], [1, 0, 20]]),
        (RISK, "name,smoker,age\nAl,No,30\nMean,,70\n", [[1, 0, 30], [NAN, NAN, 70]]),
        (LOAN, "credit,income\ngood,5\npoor,3\naverage,4\n", [[0, 1, 0, 5], [0, 0, 1, 3], [1, 0, 0, 4]]),
        (YEARS, "2021,2020,2019\n0.1,0.2,0.3\n", [[0.3, 0.2, 0.1]]),
        (RISK, "smoker,age\n,-\nNo,30\n", [[1, 0, 30]]),
        (RISK, "Patients,\n,\nNo,30\n", [[1, 0, 30]]),
        (YEARS, "2021.0,2020.0,2019.0\n0.1,0.2,0.3\n", [[0.3, 0.2, 0.1]]),
        (RISK, "| smoker | age |\n|---|---|\n| No | 30 |\n", [[1, 0, 30]]),
        (YEARS, "1990,1991,1992\n0.1,0.2,0.3\n", [[1990, 1991, 1992], [0.1, 0.2, 0.3]]),
        (COMMA, "w\tid\n1,125\ta\n1,250\tb\n", [[1.125], [1.25]]),
        (COMMA, "w\n1,125\n1,250\n", [[1.125], [1.25]]),
        (COMMA, "1,125\n1,250\n", [[1.125], [1.25]]),
        (COMMA, "id,w\na,1.125\n", [[1.125]]),
        (THOUSANDS, "w\tid\n1,125\ta\n", [[1125]]),
        (REGIONS, "region,size\nNA,NA\n", [[0, 0, 1, NAN]]),
        (HEADERLESS, "0,1\n2,3\n", [[0, 1], [2, 3]]),
        (HEADERLESS, "a,b\n2,3\n", [[2, 3]]),
        ("a,,y\n" + "1.5,4.5,0\n2.5,3.5,1\n" * 3, "a,\n1,2\n", [[1, 2]]),
        ("a,a,y\n" + "1.5,4.5,0\n2.5,3.5,1\n" * 3, "a,a,y\n1,2,0\n", [[1, 2]]),
        ("ok,y\n" + "True,0\nFalse,1\n" * 3, "ok\nTRUE\nfalse\n", [[0, 1], [1, 0]]),
    ],
)
def test_new_rows_become_the_expected_inputs(write_table, training, text, expected):
    data = build_model(training).data
    np.testing.assert_array_equal(match_inputs(read_new_rows(write_table(text), data), data).inputs, expected)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("smoker,years\nYes,4\n", "needs a column “age”"),
        ("age,smoker,age,id\n1,Yes,4,a\n", "More than one column is named “age”"),
        ("smoker,age\nYes,40,5\n", "Row 2 has 3 cells"),
        ("smoker,age\nMaybe,old\nNo,30\n", "Row 2, column “age”: “old”"),
        ("smoker,age\nNo,30\nYes\n", "Row 3 has 1 cell"),
    ],
)
def test_a_row_that_cannot_be_read_is_an_error(write_table, text, cause):
    with pytest.raises(lab.LabError, match=cause):
        lab.predict_table(build_model(RISK), write_table(text))


def test_identifier_is_not_matched_as_input(write_table):
    with pytest.raises(lab.LabError, match=r"needs 2 columns \(x₁, x₂\)"):
        lab.predict_table(example("and"), write_table("id,a,b\n0,1,1\n1,1,0\n"))
    assert lab.predict_table(example("xor-gates"), write_table("a,b,y\n0,1,1\n")) == ["1"]


def test_an_empty_first_row_keeps_its_index_without_a_header(write_table):
    assert lab.predict_table(example("xor-gates"), write_table(",\n0,1\n")) == [None, "1"]


def test_a_table_is_read_again_by_the_schema_and_filled_cells_are_reported(write_table):
    path = write_table("smoker,age\nYes,\nNo,30\nNo,41\n")
    table = lab.read_table(path)
    path.unlink()
    with pytest.warns(lab.PredictionWarning, match="“age” in row 2") as caught:
        predictions = lab.predict_table(build_model(RISK), table)
    assert (len(predictions), predictions.notes) == (3, (str(caught[0].message),))
    assert caught[0].filename == __file__


def test_stored_decimal_mark_overrides_training_range(write_table):
    data = build_model("w\tk\n" + "2280,5\theavy\n1420,5\tlight\n" * 3).data
    table = read_new_rows(write_table("w\tid\n1,125\ta\n"), data)
    assert (table.columns[0].mean, table.notes) == (1.125, ())


@pytest.mark.parametrize(("training", "expected"), [(COMMA, 1.125), (THOUSANDS, 1125)])
def test_a_model_without_a_stored_format_uses_its_training_range(write_table, training, expected):
    content = json.loads(plab.to_bytes(build_model(training)))
    del content["table_format"]
    assert len(content["experiment"]["data"][0]["provenance"]) == 6  # Earlier releases reject more.
    data = plab.from_bytes(json.dumps(content).encode(), "old.plab").data
    table = read_new_rows(write_table("w\tid\n1,125\ta\n"), data)
    assert table.columns[0].mean == expected and f"read as {expected}" in table.notes[0]


def test_a_frame_is_matched_by_name():
    model = build_model(RISK)
    expected = model.predict([[0, 1, 60], [1, 0, 25]])
    for values in (
        {"age": [60, 25], "id": [1, 2], "Smoker": ["yes", "No"]},
        {"age": [60, 25], "smoker=Yes": [True, False], "smoker=No": [False, True]},
        {0: [0, 1], 1: [1, 0], 2: [60, 25]},
    ):
        np.testing.assert_array_equal(model.predict(pd.DataFrame(values)), expected)
    with pytest.raises(lab.LabError, match="needs a column “age”"):
        model.predict(pd.DataFrame({"smoker": ["No"], "years": [3]}))
    with pytest.warns(lab.PredictionWarning, match="“smoker” in row 2"):
        assert len(lab.predict_table(model, pd.DataFrame({"age": [1, 2], "smoker": ["No", None]}))) == 2


def test_an_array_with_too_few_columns_is_not_broadcast():
    with pytest.raises(lab.LabError, match=r"needs \(rows, 3\)"):
        build_model(RISK).predict([[40.0]])


@pytest.mark.parametrize("text", ["39 mm,2\n1.125 mm,3\n", "length,age\n39mm,2\n1.125,3\n"])
def test_amounts_are_read_in_the_training_unit(write_table, text):
    data = build_model("length,age,y\n" + "".join(f"{n}.5 mm,{n * 7 % 5},{n % 2}\n" for n in range(9))).data
    assert match_inputs(read_new_rows(write_table(text), data), data).inputs.tolist() == [[39, 2], [1.125, 3]]


PERCENT = "rate,y\n" + "2%,0\n40%,0\n95%,1\n" * 3


@pytest.mark.parametrize(
    ("training", "text", "expected", "note"),
    [
        (PERCENT, "rate\n10\n0\n", [0.1, 0], "read as 10%"),
        (PERCENT, "rate\n10%\n20\n", [0.1, 0.2], "read as 20%"),
        (PERCENT, "rate\n0.3\n", [0.3], "read as 30%"),
        (PERCENT.replace("%", ""), "rate\n10%\n20\n", [10, 20], "10% is read as 10"),
    ],
)
def test_the_training_range_determines_the_percent_scale(write_table, training, text, expected, note):
    data = build_model(training).data
    inputs, notes, _far_values = match_inputs(read_new_rows(write_table(text), data), data)
    assert inputs[:, 0] == pytest.approx(expected)
    assert note in notes[0]


@pytest.mark.parametrize(
    ("training", "text", "cause"),
    [
        (PERCENT, "rate\n5000\n", "“5000” has no percent sign"),
        (PERCENT + "0.1%,0\n", "rate\n0.5\n", "“0.5” has no percent sign"),
        ("length,y\n" + "".join(f"{n}.5 mm,{n % 2}\n" for n in range(9)), "length\n5 cm\n", "numbers in “mm”"),
        (RISK, "smoker,age,age\nYes,30,60\n", "More than one column is named “age”"),
    ],
)
def test_an_ambiguous_cell_or_column_is_an_error(write_table, training, text, cause):
    with pytest.raises(lab.LabError, match=cause):
        lab.predict_table(build_model(training), write_table(text))


@pytest.mark.parametrize("header", ["a,a,y", "a,b,a"])
def test_the_training_header_may_repeat_a_name(write_table, header):
    text = f"{header}\n" + "1.5,4.5,0\n2.5,3.5,1\n" * 3
    assert len(lab.predict_table(build_model(text, inputs=[1]), write_table(text))) == 6


def test_a_trailing_empty_row_has_a_result(write_table):
    assert lab.predict_table(example("xor-gates"), write_table("a,b\n0,1\n,\n1,1\n,\n\n")) == ["1", None, "0", None]


def test_a_total_and_a_mean_get_no_predictions(write_table):
    text = "name,smoker,age\nAl,No,30\nBo,No,20\nTotal,,50\nAverage,,25\n"
    with pytest.warns(lab.PredictionWarning, match="Rows 4, 5 were skipped"):
        assert len(lab.predict_table(build_model(RISK), write_table(text))) == 2


@pytest.mark.parametrize("rows", [{"age": [9]}, [["a", "b", "c"]], [[1, 2, 3], [4]]])
def test_an_unsupported_argument_raises_lab_error(rows):
    with pytest.raises(lab.LabError, match="table must be a path"):
        lab.predict_table(build_model(RISK), rows)
    with pytest.raises(lab.LabError, match="x must be a rectangular array"):
        build_model(RISK).predict(rows)
