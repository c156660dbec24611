"""Lesson files, goals and locks."""

import re
from dataclasses import replace
from pathlib import Path

import pytest

import perceptron_lab
from perceptron_lab.data.dataset import Dataset
from perceptron_lab.errors import LabError
from perceptron_lab.experiment import edits
from perceptron_lab.experiment.examples import example
from perceptron_lab.experiment.training import trained
from perceptron_lab.lessons import catalog, lesson_file, network_goals
from perceptron_lab.lessons.experiment_spec import ExperimentSpec
from perceptron_lab.lessons.goals import Attempt
from perceptron_lab.lessons.locks import LOCKS, find_violated_locks
from perceptron_lab.lessons.model import Lesson, LessonStep
from perceptron_lab.lessons.texts import CONTROL_PATTERN
from perceptron_lab.paths import RESOURCES

PATHS = sorted((RESOURCES / "lessons").glob("*.plesson"))
HEADER = 'format = 1\ntitle = "T"\n[[step]]\ntext = "Do it."\n'


def parse_step(lines):
    return lesson_file.from_bytes((HEADER + lines).encode(), "t.plesson").steps[0]


@pytest.mark.parametrize("path", PATHS, ids=lambda path: path.stem)
def test_built_in_lessons_round_trip_and_have_both_languages(path):
    lesson = lesson_file.load_lesson(path)
    assert lesson_file.from_bytes(lesson_file.to_bytes(lesson), "again") == lesson
    texts = [lesson.title, *(text for step in lesson.steps for text in (step.text, step.hint, step.after))]
    for text in (*texts, *(goal.text for step in lesson.steps for goal in step.goals if goal.text)):
        assert re.search("[가-힣]", text["ko"])
        assert sorted(CONTROL_PATTERN.findall(text["en"])) == sorted(CONTROL_PATTERN.findall(text["ko"]))


def test_lessons_reference_only_existing_controls():
    assert len(catalog.load_lessons()) == 16
    source = "".join(path.read_text("utf-8") for path in Path(perceptron_lab.__file__).parent.rglob("*.py"))
    named = {name for path in PATHS for name in CONTROL_PATTERN.findall(path.read_text("utf-8"))}
    assert named
    assert [name for name in named if f'_("{name}")' not in source] == []


def test_manual_example_loads_with_crlf_and_bom():
    manual = (Path(__file__).parents[2] / "docs" / "lesson-format.md").read_text("utf-8")
    text = re.search(r"```toml\n(.*?)```", manual, re.DOTALL)[1]
    (step,) = lesson_file.from_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"), "or").steps
    assert [result.is_met for result in step.evaluate_goals(Attempt(step.experiment))] == [False, False]
    assert [result.value for result in step.evaluate_goals(step.build_solution())] == ["4 of 4", 0.3]
    with pytest.raises(LabError, match="UTF-8"):
        lesson_file.from_bytes(text.encode("cp949"), "or")


def test_embedded_experiment_round_trips_without_history():
    solved = trained(example("first-neuron"))
    step = LessonStep(
        text="가중치", start=ExperimentSpec.from_experiment(solved), goals=[network_goals.TruthTableGoal()]
    )
    (reloaded,) = lesson_file.from_bytes(lesson_file.to_bytes(Lesson(format=1, title="T", steps=[step])), "t").steps
    assert reloaded.experiment.network == solved.network
    assert reloaded.experiment.initial_network is None
    assert reloaded.evaluate_goals(Attempt(reloaded.experiment))[0].is_met


def test_accuracy_below_the_goal_is_not_rounded_up():
    x = [[1.0, 0.0]] * 2999 + [[1.0, 1.0]]
    start = edits.with_data(example("and"), Dataset.from_arrays(x, [0] * 3000, ("0", "1")))
    assert network_goals.AccuracyGoal(at_least=1).evaluate_attempt(start, Attempt(start))[1:] == (False, "99.9%")
    assert network_goals.AccuracyGoal(at_least=0.9995).format_label(start) == "Accuracy: at least 99.95%"


def test_oversized_answer_goal_is_rejected_before_tracing():
    text = """format = 1\ntitle = "T"\n[[step]]\ntext = "T"\ngoals = [{ kind = "figure", figure = "loss" }]
    start = { example = "circle", points = 20000, hidden = [1000] }"""
    with pytest.raises(LabError, match="goal 1: Say which row"):
        lesson_file.from_bytes(text.encode(), "big")


AND = 'start.example = "and"\n'


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("start = {", "at end of document"),
        ("start = {}", "step 1, start: Give either"),
        ('start.experiment = "{}"', "not a Perceptron Lab file"),
        (AND + "gaols = []", "unknown field `gaols`"),
        (AND + 'lock = ["all"]', "lock: “all” is not known"),
        (AND + "start.table = [0, 1, 1]", "2, 4, 8 or 16 rows"),
        (AND + "start.rows = []", "step 1, start"),
        (AND + "start.rows = [[[], []]]", "step 1, start"),
        (AND + "start.rows = [[[1], [1]], [[1, 2], [1]]]", "step 1, start"),
        (AND + "start.hidden = [100000]", "10,000"),
        (AND + 'start.weights = { "x1>y" = nan }', "finite"),
        (AND + 'start.weights = { "y>x1" = 1 }', "no weight of this network"),
        (AND + 'start.settings = { epochs = "many" }', "epochs"),
        (AND + "start.settings = { learning_rate = -1 }", "learning_rate"),
        (AND + 'goals = [{ kind = "accuracy", at_least = 95 }]', "Write 95% as 0.95"),
        (AND + 'goals = [{ kind = "loss" }]', "Give at_least"),
        (AND + 'goals = [{ kind = "loss", rows = "test", at_most = 1 }]', "no such rows"),
        (AND + 'goals = [{ kind = "truth-table", outputs = [0, 1] }]', "goal 1"),
        (AND + 'goals = [{ kind = "figure", figure = "sum", of = "y" }]', "which row"),
        (AND + 'goals = [{ kind = "figure", figure = "sum", of = "y", row = 5 }]', "no row 5"),
        (AND + 'goals = [{ kind = "figure", figure = "delta", of = "x1", row = 1 }]', "no such value"),
        (AND + 'lock = ["data"]\nshow_me.data = "or"', "locked: data"),
        (AND + "hint = " + "[" * 5000, "nested too deeply"),
    ],
    ids=lambda value: value[-30:],
)
def test_invalid_lesson_file_reports_the_cause(lines, message):
    with pytest.raises(LabError, match=re.escape(message)):
        parse_step(lines)


def test_answers_are_graded_against_the_initial_experiment():
    step = parse_step(
        """start.example = "backprop-step"
        goals = [
            { kind = "figure", figure = "sum", of = "h1" },
            { kind = "figure", figure = "delta", of = "y1" },
            { kind = "figure", figure = "update", of = "h1>y1", tolerance = 1e-6 },
            { kind = "figure", figure = "loss" },
        ]"""
    )

    def grade_answers(*texts):
        answers = {goal.key: text for goal, text in zip(step.goals, texts, strict=True)}
        return [result.is_met for result in step.evaluate_goals(Attempt(example("or"), answers))]

    assert grade_answers("0.3775", "0.1385", "0.35891648", "0.2984") == [True] * 4
    assert grade_answers("0.38", "−0.1385", "0.3589", "nan") == [False] * 4


def test_goals_use_the_data_and_loss_of_the_step():
    step = parse_step(
        """start = { example = "xor" }
        goals = [
            { kind = "truth-table" }, { kind = "accuracy", at_least = 1 }, { kind = "loss", at_most = 0.2 }
        ]"""
    )
    assert [result.value for result in step.evaluate_goals(Attempt(example("or")))] == ["3 of 4", 0.75, None]
    other_loss = edits.with_settings(step.experiment, loss="squared_error")
    assert other_loss.score.train.loss < 0.2
    assert step.evaluate_goals(Attempt(other_loss))[2].value == step.experiment.score.train.loss
    for incompatible in (
        example("softmax"),
        example("half-adder"),
        ExperimentSpec(example="xor", empty=True).build_experiment(),
    ):
        assert not any(result.is_met for result in step.evaluate_goals(Attempt(incompatible)))


def test_size_and_activation_goals_measure_the_network():
    start = example("xor-gates")
    sizes = [
        network_goals.SizeGoal(of=of, at_most=2).evaluate_attempt(start, Attempt(start))[:2]
        for of in network_goals.SIZE_LABELS
    ]
    assert sizes == [(3, False), (2, True), (1, True), (9, False)]
    mixed = Attempt(ExperimentSpec(output="sigmoid").build_experiment(start))
    assert not network_goals.ActivationGoal(allowed=["step"]).evaluate_attempt(start, mixed).is_met
    assert network_goals.ActivationGoal(allowed=["step"], of="hidden").evaluate_attempt(start, mixed).is_met


@pytest.mark.parametrize(
    ("change", "violated"),
    [
        (ExperimentSpec(), []),
        (ExperimentSpec(data="xor"), []),
        (ExperimentSpec(data="or"), ["data"]),
        (ExperimentSpec(weights={"x1>h1": 9}), ["weights"]),
        (ExperimentSpec(weights={"bias>y": 9}), ["weights", "frozen"]),
        (ExperimentSpec(activation="relu"), ["activations"]),
        (ExperimentSpec(settings={"learning_rate": 9}), ["settings"]),
        (ExperimentSpec(hidden=[3]), ["wiring", "activations", "weights", "frozen"]),
    ],
)
def test_edit_violates_the_expected_locks(change, violated):
    start = ExperimentSpec(example="xor", frozen=["bias>y"]).build_experiment()
    assert [lock.name for lock in find_violated_locks(LOCKS, start, change.build_experiment(start))] == violated


def test_training_and_feature_changes_violate_their_locks():
    start = example("first-neuron")
    assert [lock.name for lock in find_violated_locks(LOCKS, start, trained(start))] == ["weights", "training"]
    swapped = replace(start, features=start.features[::-1])
    assert [lock.name for lock in find_violated_locks(LOCKS, start, swapped)] == ["inputs"]
