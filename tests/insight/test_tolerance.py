"""Correctly rounded answers pass, and trivial answers fail."""

import numpy as np
import pytest

from perceptron_lab.experiment.examples import example
from perceptron_lab.insight.calculation import user_answers
from perceptron_lab.insight.tolerance import ExpectedAnswer
from perceptron_lab.insight.trace import Address, Trace
from perceptron_lab.lessons import lesson_file, submission
from perceptron_lab.lessons.exercise import build_answer_goals, build_exercise
from perceptron_lab.lessons.file_collection import CollectedFile
from perceptron_lab.lessons.goals import AnswerGoal, Attempt
from perceptron_lab.lessons.grading import grade_file
from perceptron_lab.lessons.submission import Student
from perceptron_lab.lessons.unit_names import find_parameter
from tests.support import reference as textbook

MAZUR = example("backprop-step")


def compute_reference(goals):
    """Return the old weights and the reference gradients for `goals`."""
    network, trace = MAZUR.network, Trace(MAZUR)
    indices = [trace.get_offset(find_parameter(network, goal.of)) for goal in goals]
    gradient = textbook.compute_exact_gradient(
        network, network.parameters, MAZUR.inputs, MAZUR.targets, "squared_error"
    )
    return network.parameters[indices], gradient[indices]


def count_goals_met(goals, values, decimals):
    """Grade a submission that answers `goals` with `values`, rounded to `decimals`."""
    lesson = lesson_file.from_bytes(lesson_file.to_bytes(build_exercise("T", "Work it out.", MAZUR, goals)), "exercise")
    answers = {goal.key: f"{value:.{decimals}f}" for goal, value in zip(goals, values, strict=True)}
    data = submission.to_bytes(lesson, Student("Kim", "1"), [Attempt(lesson.steps[0].experiment, answers)])
    result = grade_file(lesson, CollectedFile("kim.plab", data))
    assert not result.error
    return result.met_count


@pytest.mark.parametrize("tolerance", [0.001, 0.1])
@pytest.mark.parametrize("decimals", [4, 5, 9])
def test_only_correct_answers_pass_on_mazurs_example(tolerance, decimals):
    updates, gradients = (build_answer_goals(MAZUR, [kind], 1, tolerance) for kind in ("update", "gradient"))
    weights, gradient = compute_reference(updates)
    assert count_goals_met(updates, weights - 0.5 * gradient, decimals) == 8
    assert count_goals_met(gradients, gradient, decimals) == 8
    for wrong_values in (weights, weights + 0.5 * gradient, 0 * weights, 0.5 * gradient - weights):
        assert count_goals_met(updates, wrong_values, decimals) == 0
    for wrong_values in (0 * gradient, -gradient):
        assert count_goals_met(gradients, wrong_values, decimals) == 0


def test_the_prompt_names_the_decimals_only_where_the_tolerance_is_too_wide():
    prompts = [AnswerGoal(figure="update", of=name).format_prompt(MAZUR) for name in ("x1>h1", "h1>y1")]
    assert prompts[0].endswith(", to 5 decimals") and "decimal" not in prompts[1]


def test_the_required_decimals_always_pass_and_trivial_answers_never_do():
    rng = np.random.default_rng(0)
    for _ in range(2000):
        previous, change = rng.choice([-1, 1], 2) * 10 ** rng.uniform(-7, 2, 2)
        expected, tolerance = ExpectedAnswer(previous + change, previous), 10 ** rng.uniform(-6, 0)
        required_decimals = expected.count_required_decimals(tolerance)
        assert expected.accepts_answer(f"{expected.value:.{required_decimals}f}", tolerance)
        for value in (0, previous, previous - change, -expected.value):
            for decimals in (required_decimals, required_decimals + 3):
                assert not expected.accepts_answer(f"{value:.{decimals}f}", tolerance)


def test_exactly_zero_or_unchanged_value_passes():
    assert ExpectedAnswer(0.1 + 0.2 - 0.3).accepts_answer("0", 0.001)
    assert ExpectedAnswer(0.3, 0.3).accepts_answer("0.3", 0.001)


@pytest.mark.parametrize(
    ("kind", "text", "is_correct"),
    [
        ("update", "0.15", False),
        ("update", "0.150", False),
        ("update", "0.1498", True),
        ("gradient", "0.000", False),
        ("gradient", "-0.001", False),
        ("gradient", "4e-4", True),
        ("loss_after", "0.3", False),
        ("loss_after", "0.29", True),
    ],
)
def test_worksheet_answers_reject_trivial_values(kind, text, is_correct):
    parameter = None if kind == "loss_after" else find_parameter(MAZUR.network, "x1>h1")
    grades = user_answers.grade_answers(Trace(MAZUR), {Address(kind, parameter): text})
    assert list(grades.values()) == [is_correct]
