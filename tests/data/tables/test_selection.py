from dataclasses import replace

import numpy as np
import pytest

import perceptron_lab as lab
from perceptron_lab.data.tables.reading import read_text
from perceptron_lab.data.tables.selection import build_dataset, select_columns
from perceptron_lab.data.tables.summary import describe_selection
from perceptron_lab.experiment import edits

RNG = np.random.default_rng


def build_table(**columns):
    rows = [columns, *zip(*columns.values(), strict=True)]
    return read_text("\n".join(",".join(map(str, row)) for row in rows))


@pytest.fixture
def pets():
    weight = RNG(0).uniform(1000, 9000, 100).round()
    return build_table(
        id=range(1, 101),
        name=[f"pet {n}" for n in range(100)],
        weight=weight,
        age=[n % 7 if n % 5 == 0 else "NA" for n in range(100)],
        coat=["long", "short", "short", "?"] * 25,
        kind=["" if n < 10 else "dog" if w > 4000 else "cat" for n, w in enumerate(weight)],
    )


def test_dataset_drops_identifiers_and_unlabeled_rows_and_one_hot_encodes_text(pets):
    data = lab.from_table(pets, "kind").data
    assert data.input_names == ("weight", "age", "coat=long", "coat=short")
    assert (len(data), data.provenance.rows_left_out, data.classes) == (90, 10, ("cat", "dog"))
    assert np.array_equal(data.inputs[:3, 2:], [[0, 1], [np.nan, np.nan], [1, 0]], equal_nan=True)
    for label in (0, 1):
        is_class = data.labels[:, 0] == label
        assert abs(data.is_test[is_class].sum() - 0.2 * is_class.sum()) <= 1


@pytest.mark.parametrize("fraction", [0.2, 0.5])
def test_scaling_and_imputation_use_only_training_rows(pets, fraction):
    data = lab.from_table(pets, "kind").data.with_test_fraction(fraction)
    train = data.inputs[~data.is_test]
    assert data.scaling.mean == pytest.approx(np.nanmean(train, axis=0))
    assert data.scaling.scale == pytest.approx([*np.nanstd(train[:, :2], axis=0), 1, 1])
    assert (data.scale_inputs(data.inputs)[np.isnan(data.inputs)] == 0).all()


def test_constant_and_huge_columns_scale_without_overflow():
    table = build_table(flat=[14.62] * 1000, huge=RNG(0).normal(size=1000) * 1e300, y=[0, 1] * 500)
    flat, huge = lab.from_table(table, "y").inputs.T
    assert (flat == 0).all()
    assert huge.std() == pytest.approx(1, abs=0.05)


def test_class_names_do_not_affect_training():
    x = RNG(0).normal(size=40)
    tables = [build_table(x=x, y=np.where(x > 0, *pair)) for pair in ((1, 0), (1, -1), (100, 99), ("yes", "no"))]
    runs = [lab.trained(lab.from_table(table, "y")) for table in tables]
    assert [run.data.classes for run in runs] == [("0", "1"), ("-1", "1"), ("99", "100"), ("no", "yes")]
    assert all(run.network == runs[0].network for run in runs)


def test_regression_predicts_in_target_units():
    x = RNG(0).uniform(0, 600, 200)
    run = lab.trained(lab.from_table(build_table(x=x, price=5e6 + 1e5 * np.sin(x / 100)), "price"))
    assert run.score.test.r2 > 0.98
    assert run.predict([[157], [471]]).ravel() == pytest.approx([5.1e6, 4.9e6], abs=1.5e4)


def test_the_defaults_learn_xor_from_four_rows_and_three_spirals():
    xor = lab.from_table(read_text("0,0,0\n0,1,1\n1,0,1\n1,1,0"), 3)
    assert lab.trained(xor).score.train.correct_count == 4
    turn, arm = np.tile(np.linspace(1, 7, 100), 3), np.repeat([0, 1, 2], 100)
    angle = turn + arm * 2 * np.pi / 3
    spirals = build_table(x=turn * np.cos(angle), y=turn * np.sin(angle), arm=arm)
    assert lab.trained(lab.from_table(spirals, "arm")).score.test.accuracy >= 0.9


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        ("a,y\n1,cat\n2,cat\n5,cat\n4,cat\n7,cat", {}, "same class, “cat”"),
        ("a,y\n1,0\nten,1\n3,1\n5,0", {}, "Row 3, column “a”: “ten”"),
        ("a,y\n1,cat\n2,dog", {"regression": True}, "holds text"),
        ("a,y\n1,0\n2,1", {"inputs": ["a", "y"]}, "also be an input"),
        ("a,y\n1,\n2,", {}, "is empty"),
        ("a,b\n1,0\n2,1", {}, "no column “y”.*1 “a”, 2 “b”"),
        ("a,y\n" + "".join(f"w{n},{n % 2}\n" for n in range(5000)), {"inputs": ["a"]}, "20,000,000"),
    ],
    ids=lambda value: str(value)[:16],
)
def test_invalid_selection_is_rejected(content, options, cause):
    with pytest.raises(lab.LabError, match=cause):
        lab.from_table(read_text(content), "y", **options)


def test_invalid_cells_can_be_missing_or_categories():
    table = read_text("kids,y\n0,0\n1,1\n3+,1\n1,0")
    assert np.isnan(lab.from_table(table, "y", ignore_strays=True).data.inputs[2, 0])
    by_category = lab.from_table(table, "y", categories=["kids"])
    assert by_category.data.input_names == ("kids=0", "kids=1", "kids=3+")


def test_a_table_that_gains_a_class_still_saves_and_reopens(pets, tmp_path):
    start = lab.from_table(pets, "kind")
    grown = edits.with_rows(start, replace(start.data, classes=("cat", "dog", "fox")))
    lab.save(grown, tmp_path / "pets.plab")
    assert lab.load(tmp_path / "pets.plab").predict(start.data.inputs).shape == (90, 3)


@pytest.mark.filterwarnings("ignore::perceptron_lab.PredictionWarning")
@pytest.mark.filterwarnings("ignore:.*(filled|training data)")
def test_new_columns_are_matched_by_name_or_position(pets, tmp_path):
    lab.save(lab.trained(lab.from_table(pets, "kind")), tmp_path / "pets.plab")
    model = lab.load(tmp_path / "pets.plab")
    for content in (
        "Coat,extra,age,weight\nlong,1,,1500\ncurly,2,,8000",
        "1500,3,long\n8000,NA,short",
        "1,Tom,1500,3,long,cat\n7,Rex,8000,2,short,cat",
    ):
        assert lab.predict_table(model, read_text(content)) == ["cat", "dog"]
    for content, cause in (
        ("weight,years,coat\n1,5,long", "needs a column “age”"),
        ("1500,3", "needs 3 columns"),
        ("weight,age,coat\nheavy,2,long", "Row 2, column “weight”: “heavy”"),
    ):
        with pytest.raises(lab.LabError, match=cause):
            lab.predict_table(model, read_text(content))


@pytest.mark.parametrize(
    ("labels", "classes", "note"),
    [
        (["null", "alternative"], {"null", "alternative"}, "“null” is read as a class"),
        (["null", "low", "high", ""], {"null", "low", "high"}, "“null” is read as a class"),
        (["NA", "sick"], {"NA", "sick"}, "“NA” is read as a class"),
        (["NA", "low", "high"], {"low", "high"}, "“NA” means a missing value. To keep it"),
    ],
)
def test_a_marker_in_the_target_is_a_class_or_is_reported(labels, classes, note):
    table = build_table(x=RNG(0).random(5 * len(labels)), y=labels * 5)
    selection = select_columns(table, "y")
    data = build_dataset(table, selection)
    assert [data.classes[int(code)] for code in data.targets[:, 0]] == [y for y in labels * 5 if y in classes]
    assert note in next(describe_selection(table, selection))


def test_the_single_class_error_names_the_marker():
    with pytest.raises(lab.LabError, match=r"same class.*“\?” means a missing value"):
        lab.from_table(build_table(x=RNG(0).random(10), y=["?", "yes"] * 5), "y")
