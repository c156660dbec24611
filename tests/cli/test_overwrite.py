"""No command replaces a file that has other content, unless it is given --overwrite."""

from pathlib import Path

import pytest

from perceptron_lab.cli import training
from perceptron_lab.cli.main import main
from perceptron_lab.experiment import plab
from perceptron_lab.experiment.examples import example
from perceptron_lab.lessons import lesson_file, submission
from perceptron_lab.lessons.exercise import build_exercise
from perceptron_lab.lessons.goals import Attempt
from perceptron_lab.lessons.network_goals import SizeGoal
from perceptron_lab.lessons.submission import Student


def run_command(line):
    return main(line.split())


@pytest.fixture(autouse=True)
def use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def lesson():
    lesson = build_exercise("XOR", "Learn XOR.", example("xor"), [SizeGoal(at_most=1)], [])
    lesson_file.save_lesson(lesson, Path("xor.plesson"))
    attempt = Attempt(example("xor"), {"0": "0.25"})
    Path("kim.plab").write_bytes(submission.to_bytes(lesson, Student("김하나", "007"), [attempt]))
    return lesson


@pytest.mark.parametrize("suffix", [".py", ".plab", ".onnx", ".csv"])
def test_export_replaces_other_content_only_with_overwrite(suffix, capsys):
    path = Path("hw" + suffix)
    path.touch()
    assert run_command(f"export xor {path}") == run_command(f"export xor {path}") == 0
    exported = path.read_bytes()
    assert run_command(f"export moons {path}") == 2
    assert path.read_bytes() == exported
    path.write_bytes(exported + b"# edited\n")
    assert run_command(f"export xor {path}") == 2
    assert path.read_bytes() == exported + b"# edited\n"
    assert f"{path} already exists" in capsys.readouterr().err
    assert run_command(f"export xor {path} --overwrite") == 0
    assert path.read_bytes() == exported


@pytest.mark.parametrize("line", ["train xor --out m.plab", "train xor --seeds 2 --out m.plab", "export xor m.gif"])
def test_existing_file_is_rejected_before_training(line, monkeypatch, capsys):
    for name in ("training.run_trial", "training.run_sweep", "commands.export._build_content"):
        monkeypatch.setattr(f"perceptron_lab.cli.{name}", lambda *_arguments: pytest.fail("Training began."))
    path = Path(line.split()[-1])
    path.write_text("other content")
    assert run_command(line) == 2
    assert "--overwrite" in capsys.readouterr().err
    assert path.read_text() == "other content"


def test_train_replaces_another_model_with_overwrite():
    plab.save(example("moons"), "m.plab")
    assert run_command("train xor --epochs 3 --out m.plab --overwrite") == 0
    assert len(plab.load("m.plab").data) == 4


def test_a_file_named_like_an_example_is_not_trained_in_place():
    plab.save(example("moons"), "xor")
    Path("m.plab").hardlink_to("xor")
    assert run_command("train xor --epochs 3 --out m.plab") == 2


@pytest.mark.parametrize("options", ["", "--overwrite", "--seeds 2", "--hidden 3"])
def test_training_a_submission_in_place_keeps_the_student_and_answers(lesson, options, tmp_path):
    assert main(["train", "kim.plab", "--epochs", "3", "--out", str(tmp_path / "kim.plab"), *options.split()]) == 0
    assert submission.is_submission_file(Path("kim.plab"))
    loaded = submission.from_bytes(Path("kim.plab").read_bytes(), "kim.plab")
    loaded.validate_lesson(lesson)
    assert (loaded.student, loaded.attempts[0].answers) == (Student("김하나", "007"), {"0": "0.25"})
    assert loaded.attempts[0].experiment.progress.epoch == 3


@pytest.mark.parametrize("source", ["xor", "source.plab"])
def test_a_file_written_during_training_is_kept_and_so_is_the_result(source, monkeypatch, capsys):
    plab.save(example("xor"), "source.plab")
    path, run_trial = Path("new.plab" if source == "xor" else source), training.run_trial
    path.with_stem(f"{path.stem}-2").write_text("taken")

    def write_then_train(start):
        path.write_text("saved by a window")
        return run_trial(start)

    monkeypatch.setattr(training, "run_trial", write_then_train)
    assert run_command(f"train {source} --epochs 3 --out {path} --json") == 2
    output = capsys.readouterr()
    assert '"epochs": 3' in output.out and f"{path.stem}-3.plab" in output.err
    assert path.read_text() == "saved by a window"
    assert plab.load(f"{path.stem}-3.plab").progress.epoch == 3


@pytest.mark.usefixtures("lesson")
def test_mark_keeps_edited_marks():
    line, path = "mark xor.plesson kim.plab --out marks.csv", Path("marks.csv")
    assert run_command(line) == run_command(line) == 0
    original = path.read_bytes()
    edited = original + b"Lee,008,handed in on paper\n"
    path.write_bytes(edited)
    assert run_command(line) == 2
    assert path.read_bytes() == edited
    assert run_command(f"{line} --overwrite") == 0
    assert path.read_bytes() == original
