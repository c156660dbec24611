import json
from contextlib import nullcontext

from perceptron_lab.cli import terminal
from perceptron_lab.cli.main import main
from perceptron_lab.experiment import plab
from perceptron_lab.experiment.training import Training


def test_ctrl_c_saves_the_best_unfinished_run_of_several_seeds(tmp_path, monkeypatch, capsys):
    advance, handlers = Training.advance, []
    monkeypatch.setattr(terminal, "handle_interrupt", lambda handler: nullcontext(handlers.append(handler)))

    def interrupt_after_first_slice(training, steps):
        handlers[-1]()
        return advance(training, steps)

    monkeypatch.setattr(Training, "advance", interrupt_after_first_slice)
    path = tmp_path / "m.plab"
    arguments = ["train", "spiral", "--seeds", "2", "--epochs", "1000000000", "--out", str(path)]
    assert main([*arguments, "--json"]) == 130
    runs = json.loads(capsys.readouterr().out)["runs"]
    assert {run["stop"] for run in runs} == {"interrupted"}
    assert plab.load(path).score.train.loss == min(run["train_loss"] for run in runs)
    assert main([*arguments, "--overwrite"]) == 130
    assert "after 0 of 2 runs" in capsys.readouterr().err
