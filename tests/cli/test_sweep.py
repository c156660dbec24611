import json

import pytest

from perceptron_lab.cli.main import main


def test_json_has_the_fields_of_train_for_each_run(capsys):
    assert (
        main(
            [
                "sweep",
                "xor",
                "--vary",
                "optimizer=sgd,adam",
                "--vary",
                "hidden=2,2-2",
                "--seeds",
                "2",
                "--epochs",
                "20",
                "--json",
            ]
        )
        == 0
    )
    runs = json.loads(capsys.readouterr().out)["runs"]
    assert [(run["settings"], run["seed"]) for run in runs] == [
        ({"optimizer": optimizer, "hidden": hidden}, seed)
        for optimizer in ("sgd", "adam")
        for hidden in ([2], [2, 2])
        for seed in (0, 1)
    ]
    assert (
        main(["train", "xor", "--optimizer", "adam", "--hidden", "2,2", "--seed", "1", "--epochs", "20", "--json"]) == 0
    )
    assert runs[-1] == json.loads(capsys.readouterr().out) | {"seed": 1, "settings": runs[-1]["settings"]}


def test_table_is_printed_and_an_existing_csv_is_kept(tmp_path, capsys):
    arguments = [*["sweep", "xor", "--vary", "l2", "--epochs", "5", "--out"], str(tmp_path / "runs.csv")]
    assert main(arguments) == 0
    assert len(capsys.readouterr().out.splitlines()) == 1 + 5
    assert len((tmp_path / "runs.csv").read_bytes().splitlines()) == 1 + 5 * 5
    assert main(arguments) == 2
    assert "already exists" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--vary l2=", "no values"),
        ("--vary l2=0 --vary l2=1", "twice"),
        ("--vary l2=-1", "l2="),
        ("--epochs 0", "--epochs"),
    ],
)
def test_bad_option_is_rejected(options, message, capsys):
    assert main(["sweep", "xor", *options.split()]) == 2
    assert message in capsys.readouterr().err
