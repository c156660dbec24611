import csv
import io
import json
from pathlib import Path

import numpy as np
import pytest

import perceptron_lab as lab
from perceptron_lab.cli.main import main


@pytest.fixture(autouse=True)
def pets(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sizes = np.random.default_rng(0).uniform(0, 10, 60).round(2)
    rows = [f"{'=1+1' if size > 5 else '<b>x'},{size},{2007 + n % 3}\n" for n, size in enumerate(sizes)]
    Path("pets.csv").write_text("kind,size,year\n" + "".join(rows) + "NA,1,2007\n<b>x,1,NA\n")
    Path("stray.csv").write_text("a,y\n1,0\n2,1\nten,1\n6,0\n")


@pytest.fixture
def run_cli(capsys):
    def run_cli(line, status=0):
        assert main(line.split()) == status
        return capsys.readouterr()

    return run_cli


def test_data_describes_each_column(run_cli):
    assert json.loads(run_cli("data stray.csv --json").out)["columns"] == [
        {"name": "a", "kind": "number", "missing": 1, "mean": 3, "strays": [{"row": 4, "text": "ten"}]},
        {"name": "y", "kind": "number", "missing": 0, "mean": 0.5},
    ]
    assert "62 rows, 3 columns, with a header, separated by commas" in run_cli("data pets.csv").out


def test_a_saved_model_predicts_without_its_table(run_cli):
    out, err = run_cli("train pets.csv --target 1 --out m.plab --json")
    assert (json.loads(out)["rows"], json.loads(out)["test_accuracy"] > 0.9) == (61, True)
    assert "1 row has no target" in err
    Path("pets.csv").unlink()
    Path("new.csv").write_text("year,size\n2008,9\nNA,0.5\n")
    rows = list(csv.DictReader(io.StringIO(run_cli("predict m.plab new.csv").out)))
    assert [row["prediction"] for row in rows] == ["'=1+1", "<b>x"]
    assert float(rows[1]["p(<b>x)"]) > 0.9


def test_resumed_run_matches_uninterrupted_run(run_cli):
    run_cli("train pets.csv --target kind --epochs 7 --out m.plab")
    assert (
        run_cli("train m.plab --epochs 5 --json").out == run_cli("train pets.csv --target kind --epochs 12 --json").out
    )


def test_seed_sweep_matches_single_runs_and_saves_best(run_cli):
    line = "train pets.csv --target size --inputs kind --hidden 3 --epochs 5 --json"
    runs = json.loads(run_cli(f"{line} --seed 4 --seeds 3 --out m.plab").out)["runs"]
    assert runs == [{"seed": seed} | json.loads(run_cli(f"{line} --seed {seed}").out) for seed in (4, 5, 6)]
    assert lab.load("m.plab").score.train.loss == min(record["train_loss"] for record in runs)


@pytest.mark.parametrize("header", ["", "a,b\n", "x1,x2\n"])
def test_an_example_predicts(run_cli, header):
    Path("in.csv").write_text(header + "0,0\n0,1\n1,0\n1,1\n")
    assert run_cli("predict xor-gates in.csv").out.split() == ["prediction", "0", "1", "1", "0"]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("train pets.csv", "--target and its name or number: 1 “kind”, 2 “size”, 3 “year”"),
        ("train pets.csv --target 4", "pets.csv: There is no column “4”"),
        ("train stray.csv --target y", "stray.csv: Row 4, column “a”: “ten”"),
        ("train pets.csv --target 1 --out pets.csv", ".plab"),
        ("train pets.csv --target 1 --out nowhere/m.plab", "cannot be written"),
        ("train xor --target 1", "--target is for tables"),
        ("train xor --seeds 0", "--seeds"),
        ("data absent.csv", "absent.csv: There is no such file"),
        ("absent.csv", "absent.csv: There is no such file"),
        ("data .", "subdirectory of pictures"),
        ("predict iris pets.csv", "“sepal length”"),
        ("predict pets.csv pets.csv", "not a Perceptron Lab file"),
    ],
)
def test_invalid_arguments_print_one_error_line(run_cli, line, expected):
    out, err = run_cli(line, status=2)
    assert (out, expected in err, err.count("\n")) == ("", True, 1)


def test_predict_ignores_invalid_cells_by_stored_or_explicit_option(run_cli):
    run_cli("train stray.csv --target y --ignore-strays --epochs 1 --out lenient.plab")
    out, err = run_cli("predict lenient.plab stray.csv")
    assert len(out.splitlines()) == 5 and "“ten”" in err
    Path("clean.csv").write_text("a,y\n1,0\n2,1\n6,0\n")
    run_cli("train clean.csv --target y --epochs 1 --out strict.plab")
    assert "--ignore-strays" in run_cli("predict strict.plab stray.csv", 2).err
    assert len(run_cli("predict strict.plab stray.csv --ignore-strays").out.splitlines()) == 5


def test_empty_row_keeps_its_index_in_predictions(run_cli):
    run_cli("train pets.csv --target kind --out m.plab")
    Path("new.csv").write_text('size,year,note\n,,\n9,2008,"two\nlines"\n,,\n1,2007,a\n,,\n')
    rows = csv.DictReader(io.StringIO(run_cli("predict m.plab new.csv").out))
    assert [row["prediction"] for row in rows] == ["", "'=1+1", "", "<b>x", ""]


def test_an_exported_table_trains_again_without_its_part_column(run_cli):
    run_cli("train pets.csv --target kind --epochs 2 --out m.plab")
    run_cli("export m.plab out.csv")
    run_cli("train out.csv --target kind --epochs 0 --out again.plab")
    assert lab.load("again.plab").data.input_names == ("size", "year")
