"""Task text, goal labels and advice in exercises."""

import re

import pytest

from perceptron_lab.errors import LabError
from perceptron_lab.experiment import edits
from perceptron_lab.experiment.examples import EXAMPLES, example
from perceptron_lab.insight.diagnostics.advisor import get_advice
from perceptron_lab.lessons.exercise import build_answer_goals, build_exercise, build_start
from perceptron_lab.lessons.goals import TrainingGoal, ViewGoal
from perceptron_lab.lessons.submission import Student
from perceptron_lab.training.stops import Stop


def build_task_text(name, kinds, row=1):
    start = example(name)
    return build_exercise("T", "Work it out.", start, build_answer_goals(start, kinds, row, 0.001)).steps[0].text


def test_task_text_includes_the_given_values():
    text = build_task_text("backprop-step", ["update"])
    for expected in (
        "$x₁ = 0.05$, $x₂ = 0.1$",
        "t = 0.01, 0.99",
        "y₂: sigmoid",
        "½Σ(y − t)²",
        "rate of 0.5",
        "by 0.001",
    ):
        assert expected in text
    assert "Target" not in build_task_text("and", ["sum"]) and "$x₁ = 1$, $x₂ = 0$" in build_task_text(
        "and", ["sum"], row=3
    )


def test_task_text_includes_hyperparameters_and_dropped_units():
    start = edits.with_settings(example("backprop-step"), optimizer="rmsprop", alpha=0.9, dropout=0.999)
    text = build_exercise("T", "Solve.", start, build_answer_goals(start, ["update"], 1, 0.001)).steps[0].text
    assert "α = 0.9, ε = 1e−08" in text and "p = 0.999" in text and "h₁, h₂" in text.split("Dropped for row 1")[1]


def test_weights_that_the_diagram_would_round_are_in_the_task():
    start = build_start(example("xor"), "random")
    text = build_exercise("T", "Add.", start, build_answer_goals(start, ["sum"], 1, 0.001)).steps[0].text
    stated = [float(x) for x in re.findall(r"\d\.\d{4,}", text)]
    assert sorted(stated) == pytest.approx(sorted(abs(x) for x in start.network.parameters if x), abs=1e-5)


def test_task_over_the_length_limit_is_rejected():
    with pytest.raises(LabError, match="too long"):
        build_task_text("spiral", ["loss"], row=None)


@pytest.mark.parametrize(
    ("disabled_ids", "pattern"),
    [
        ({"training"}, "[Pp]ress Train"),
        ({"data"}, "Pick"),
        ({"weights", "training"}, "sliders|Drag a weight|by hand"),
        ({"wiring"}, "to connect|more neurons|hidden layer"),
        ({"settings"}, "rate"),
    ],
)
def test_advice_omits_locked_controls(disabled_ids, pattern):
    starts = [build_start(example(name), mode) for name in EXAMPLES if name != "digits" for mode in ("as-is", "zeros")]
    cases = [(x, stop) for x in starts for stop in (Stop.NOT_YET, Stop.EPOCHS, Stop.OVERFLOW)]

    def is_suggested(disabled_ids):
        return any(re.search(pattern, get_advice(*case, lambda x: None, disabled_ids).text) for case in cases)

    assert is_suggested(frozenset()) and not is_suggested(frozenset(disabled_ids))


def test_advice_omits_disallowed_fixes():
    empty = build_start(example("and"), "empty")
    assert get_advice(empty).fix and not get_advice(empty, is_allowed=lambda fix: False).fix


def test_goal_labels_are_sentences():
    goals = TrainingGoal(at_least=1, at_most=10), TrainingGoal(of="updates", at_least=1), ViewGoal(what="mistakes")
    assert [goal.format_label(example("and")) for goal in goals] == [
        "Train for 1 to 10 epochs",
        "Make at least 1 update",
        "Open the “Confusion matrix” tab",
    ]


def test_submission_file_name_includes_the_exercise_title():
    assert Student("김민준", "007").build_file_name("NAND / 손으로?") == "007_김민준_NAND_손으로.plab"
