"""Networks from other libraries on the command line."""

import numpy as np
import pytest

import perceptron_lab as lab
from perceptron_lab.cli.main import main


@pytest.fixture(autouse=True)
def network_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savez("net.npz", W1=[[0.01], [0.0]], b1=[-10.0])
    rows = [f"{mass},{mass % 7},{'b' if mass > 1000 else 'a'}" for mass in range(500, 1600, 110)]
    (tmp_path / "table.csv").write_text("\n".join(["mass,age,kind", *rows]))
    (tmp_path / "new.csv").write_text("500,1\n1500,1\n")


def test_predict_takes_a_network_file_and_names_the_assumed_activation(capsys):
    assert main(["predict", "net.npz", "new.csv"]) == 0
    output = capsys.readouterr()
    assert [line[0] for line in output.out.splitlines()[1:]] == ["0", "1"] and "Assumed: sigmoid" in output.err


def test_options_name_the_activations_of_an_npz_file(capsys):
    np.savez("deep.npz", W1=[[0.01, -0.01], [0, 0]], b1=[0, 0], W2=[[2.0], [3.0]], b2=[1.0])
    options = ["--hidden-activation", "relu", "--output-activation", "linear"]
    assert main(["predict", "deep.npz", "new.csv", *options]) == 0
    output = capsys.readouterr()
    assert output.out.split() == ["prediction", "11", "31"] and "Assumed" not in output.err
    assert main(["export", "deep.npz", "exported.plab", *options]) == 0
    train = ["train", "table.csv", "--target", "kind", "--epochs", "0", "--out", "out.plab"]
    assert main([*train, "--network", "deep.npz", *options]) == 0
    assert [layer.activations for layer in lab.load("exported.plab").network.layers] == [["relu"], ["linear"]]
    assert lab.load("out.plab").network.layers[0].activations == ["relu"]
    for arguments in (["predict", "out.plab", "new.csv"], train[:4], ["open", "xor"]):
        assert main([*arguments, *options]) == 2
        assert "only to an .npz network" in capsys.readouterr().err


def test_train_continues_from_the_given_weights():
    options = ["--target", "kind", "--network", "net.npz", "--seed", "3", "--epochs", "5", "--out", "out.plab"]
    assert main(["train", "table.csv", *options]) == 0
    result = lab.load("out.plab")
    assert result.initial_network == lab.import_network("net.npz") and result.score.train.accuracy == 1


@pytest.mark.parametrize(
    "arguments", [["net.npz"], ["xor", "--network", "net.npz"], ["table.csv", "--network", "net.npz", "--hidden", "3"]]
)
def test_train_explains_the_network_option(arguments, capsys):
    assert main(["train", *arguments]) == 2
    assert "--network" in capsys.readouterr().err
