import json

import pytest

import perceptron_lab as lab
from perceptron_lab.cli.main import main
from perceptron_lab.errors import LabError
from perceptron_lab.experiment import edits, plab
from perceptron_lab.experiment.examples import example
from perceptron_lab.lessons import lesson_file
from perceptron_lab.lessons.lecture import Lecture, Slide, load_lecture


@pytest.fixture
def path(tmp_path, capsys):
    path = tmp_path / "talk.plesson"
    assert main(["lecture", str(path), "--add", "and", "$w_1 x_1$", "--add", "or", "둘", "--add", "xor"]) == 0
    capsys.readouterr()
    return path


def test_slides_are_added_reordered_and_removed(path, capsys):
    trained = lab.trained(edits.with_settings(example("xor"), epochs=7))
    plab.save(trained, model := path.with_suffix(".plab"))
    options = "--add", str(model), "Trained", "inside", "--caption", "3", "Start", "--order", "4,3,1,2"
    assert main(["lecture", str(path), *options, "--overwrite", "--json"]) == 0
    rows = [(x["caption"], x["epoch"], x["pages"]) for x in json.loads(capsys.readouterr().out)["slides"]]
    assert rows == [("Trained", 7, ["inside"]), ("Start", 0, []), ("$w_1 x_1$", 0, []), ("둘", 0, [])]
    short = path.with_stem("short")
    assert main(["lecture", str(path), "--remove", "3,2", "--out", str(short)]) == 0
    first, second = load_lecture(short).slides
    assert first.experiment.network == trained.network and second.caption == "둘"
    assert first.experiment.history.training_curve.tolist() == trained.history.training_curve.tolist()
    assert len(lesson_file.load_lesson(path).steps) == 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--order", "1,1,2"], "from 1 to 3 once"),
        (["--order", "0,1,2"], "--order: “0”"),
        (["--remove", "1,2,3"], "at least one slide"),
        (["--remove", "1"], "--overwrite"),
        (["--caption", "1", r"$\frac{1$"], "--caption"),
        (["--caption", "1", "x" * 5001], "5,000 characters"),
        (["--add", "and", "Text", "nowhere"], "“nowhere”"),
    ],
)
def test_invalid_options_leave_the_file_unchanged(path, capsys, options, message):
    content = path.read_bytes()
    assert main(["lecture", str(path), *options]) == 2
    assert message in capsys.readouterr().err and path.read_bytes() == content


@pytest.mark.parametrize("view", ['maximize = "x"', 'neurons = ["h9"]', "axes = [1, 3]", "playback = nan", "row = 0"])
def test_invalid_view_is_rejected(view):
    text = f'format = 2\ntitle = "t"\nlecture = true\n[[step]]\ntext = ""\nstart.example = "and"\nview.{view}'
    with pytest.raises(LabError, match="view"):
        lesson_file.from_bytes(text.encode(), "talk")


def test_slide_past_the_limit_is_rejected():
    slide = Slide.from_experiment(example("and"))
    with pytest.raises(LabError, match="50 slides"):
        Lecture("Title", (slide,) * 50).insert_slide(0, slide)
