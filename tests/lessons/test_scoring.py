"""Points, follow-through and similar work."""

from dataclasses import replace

import numpy as np
import pytest

from perceptron_lab.experiment.examples import example
from perceptron_lab.experiment.hand_calculation import build_hand_calculation
from perceptron_lab.insight.trace import Address, Trace
from perceptron_lab.lessons import submission
from perceptron_lab.lessons.exercise import build_answer_goals, build_exercise, build_start
from perceptron_lab.lessons.file_collection import CollectedFile
from perceptron_lab.lessons.follow_through import DerivedValue, Recalculation
from perceptron_lab.lessons.goals import Attempt
from perceptron_lab.lessons.grading import grade_files
from perceptron_lab.lessons.network_goals import SizeGoal, TruthTableGoal
from perceptron_lab.lessons.scoring import score_attempt
from perceptron_lab.network.edits import set_values
from perceptron_lab.network.layer import Parameter
from perceptron_lab.network.model import Network
from tests.support.classroom import build_backpropagation_exercise, calculate_answers


@pytest.fixture(scope="module")
def variant():
    return build_backpropagation_exercise().build_variant("1")


def score_answers(variant, answers):
    return {x.goal.key[:-6]: x for x in score_attempt(variant, 0, Attempt(variant.steps[0].experiment, answers))}


def test_sign_mistake_costs_one_point_and_is_named(variant):
    grades = score_answers(variant, calculate_answers(variant, "sign"))
    assert [(key, x.cause) for key, x in grades.items() if not x.points] == [("delta y", "residual_flipped")]
    followers = [x for x in grades.values() if x.status == "follow_through"]
    assert len(followers) == 11 and all("“δ of y”" in x.explanation for x in followers)


@pytest.mark.parametrize("mistake", ["sign", "bias"])
def test_one_mistake_costs_one_point_in_every_variant(variant, mistake):
    for other in map(variant.build_variant, map(str, range(25))):
        assert sum(x.points for x in score_answers(other, calculate_answers(other, mistake)).values()) == 18


def test_answer_that_follows_from_an_accepted_rounding_earns_credit():
    start = build_hand_calculation([[9]], [[1]], [[[0.0123]]], [[0]], ["linear"], learning_rate=0.1)
    lesson = build_exercise("A", "B", start, build_answer_goals(start, ["delta", "gradient"], 1, 0.001)[:2])
    grades = score_answers(lesson, {"delta y row 1": "-0.889", "gradient x1>y row 1": "-8.001"})
    assert [x.status for x in grades.values()] == ["correct", "follow_through"]


def test_second_mistake_and_empty_answer_earn_nothing(variant):
    answers = calculate_answers(variant, "bias") | {"gradient x1>h1 row 1": "7", "output h1 row 1": ""}
    statuses = {key: x.status for key, x in score_answers(variant, answers).items() if not x.points}
    assert statuses == {"sum h1": "wrong", "output h1": "empty", "gradient x1>h1": "wrong"}


def test_copied_or_constant_answers_earn_no_follow_through(variant):
    keys = calculate_answers(variant)
    copies = [calculate_answers(variant.build_variant(str(student_id))) for student_id in range(2, 22)]
    for answers in (*copies, dict.fromkeys(keys, "0"), dict.fromkeys(keys, "1")):
        grades = score_answers(variant, answers).values()
        assert "follow_through" not in {x.status for x in grades} and sum(x.points for x in grades) <= 4


@pytest.mark.parametrize(
    ("hidden", "output", "loss", "settings"),
    [
        ("tanh", "softmax", "cross_entropy", {"optimizer": "adam"}),
        ("sin", "softmax", "mean_squared_error", {"l2": 0.1}),
        ("leaky_relu", "sigmoid", "cross_entropy", {"sum_rows": True}),
        ("sigmoid", "linear", "sum_squared_error", {"dropout": 0.3}),
    ],
)
def test_changed_sum_propagates_like_a_changed_bias(hidden, output, loss, settings):
    rng, sizes = np.random.default_rng(0), [2, 3, 3, 2]
    weights, biases = [rng.normal(size=sizes[k : k + 2]) for k in range(3)], [rng.normal(size=n) for n in sizes[1:]]
    x, activations = rng.normal(size=(2, 2)), [hidden, hidden, output]
    start = build_hand_calculation(x, np.eye(2), weights, biases, activations, learning_rate=0.5, loss=loss)
    start = replace(start, settings=replace(start.settings, **settings))
    bias = Parameter(None, start.network.hidden[0].id)
    trace, expected = Trace(start), Trace(replace(start, network=set_values(start.network, {bias: 0.7})))
    recalculation = Recalculation()
    for row in trace.rows:
        address = Address("sum", bias.target, row)
        recalculation.record_value(trace, address, DerivedValue(expected.value(address), frozenset({0})))
    for address in map(trace.get_address, range(len(trace))):
        if address.kind in ("sum", "output", "delta", "loss", "gradient", "update") and address != (
            "update",
            bias,
            None,
        ):
            assert recalculation.derive_value(trace, address).value == pytest.approx(expected.value(address)), address


def build_neuron(w1, w2, bias):
    return replace(example("and"), network=Network.from_arrays([[[w1], [w2]]], [[bias]], ["step"]))


def test_constraint_earns_points_only_with_a_main_goal():
    goals = [TruthTableGoal(points=3), SizeGoal(at_most=1)]
    lesson = build_exercise("AND", "Make AND.", build_start(example("and"), "zeros"), goals, ["data"])
    start = lesson.steps[0].experiment
    for work, expected in (
        (start, [0, 0]),
        (build_neuron(1, 1, 0), [0, 0]),
        (build_neuron(1, 1, -1), [3, 1]),
        (replace(build_neuron(1, 1, -1), data=example("or").data), [0, 0]),
    ):
        assert [x.points for x in score_attempt(lesson, 0, Attempt(work))] == expected
    assert "changed nothing" in submission.list_warnings(lesson, [Attempt(start)])[0]
    assert not submission.list_warnings(lesson, [Attempt(build_neuron(1, 1, 0))])


def test_identical_networks_are_flagged_unless_obvious():
    lesson = build_exercise("AND", "Make AND.", build_start(example("and"), "random"), [TruthTableGoal()])
    start, common = lesson.steps[0].experiment, build_neuron(0.51, 0.51, -0.75)
    trained = replace(build_neuron(0.123, 0.456, -0.5), initial_network=start.network, settings=start.settings)
    works = [*[build_neuron(0.37, 0.62, -0.81), start, build_neuron(0.5, 0.5, -0.7), trained] * 2, *[common] * 5]
    students = [submission.Student(f"S{index}", str(index)) for index in range(len(works))]
    files = [
        CollectedFile("a", submission.to_bytes(lesson, x, [Attempt(y)])) for x, y in zip(students, works, strict=True)
    ]
    notes = {grade.owner.name: grade.note for grade in grade_files(lesson, files) if grade.note}
    assert notes == {"S0": "The same network as S4.", "S4": "The same network as S0."}
