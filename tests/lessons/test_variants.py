import hashlib
import unicodedata
from dataclasses import replace

import numpy as np
import pytest

from perceptron_lab.errors import LabError
from perceptron_lab.experiment.examples import example
from perceptron_lab.experiment.hand_calculation import build_hand_calculation
from perceptron_lab.insight.trace import Trace
from perceptron_lab.lessons import lesson_file, submission
from perceptron_lab.lessons.exercise import build_answer_goals, build_exercise, build_start
from perceptron_lab.lessons.goals import Attempt
from perceptron_lab.lessons.network_goals import TruthTableGoal
from perceptron_lab.lessons.variants import Variation, compute_variant_seed, draw_experiment
from perceptron_lab.network.model import Network
from tests.support.classroom import build_backpropagation_exercise


def build_dense_start(hidden, output, loss):
    weights, biases = [np.ones((2, 3)), np.ones((3, 2))], [np.ones(3), np.ones(2)]
    return build_hand_calculation([[2, 3]], [[1, 0]], weights, biases, [hidden, output], learning_rate=0.5, loss=loss)


def list_numbers(experiment):
    weights, biases = experiment.network.to_arrays()
    return [array.tolist() for array in (experiment.data.inputs[0], *weights, *biases)]


def test_golden_seed_and_draw():
    """A change to these values would misgrade every submission that is already made."""
    seed = compute_variant_seed("exercise", 0, "2027-A01")
    assert seed == "93c8268ebd71d75148196e2e1e37f2af"
    start = build_backpropagation_exercise().steps[0].experiment
    assert list_numbers(draw_experiment(start, Variation(rows=[1], inputs=True), seed)) == [
        [-0.6, 0.4],
        [[0.2, -0.1], [0.1, 0.2]],
        [[-0.4], [-0.8]],
        [-0.6, 0.5],
        [-0.6],
    ]


@pytest.mark.parametrize(
    ("hidden", "output", "loss", "expected_digest"),
    [
        ("sigmoid", "sigmoid", "squared_error", "0e6e7d774bd21fc0"),
        ("relu", "softmax", "cross_entropy", "0d379dd4aed1537e"),
        ("tanh", "linear", "squared_error", "a0953aefa5d82ade"),
    ],
)
def test_golden_draws_are_tidy_distinct_and_not_degenerate(hidden, output, loss, expected_digest):
    start = build_dense_start(hidden, output, loss)
    draws = [draw_experiment(start, Variation(rows=[1], inputs=True), str(seed)) for seed in range(60)]
    texts = [repr(list_numbers(draw)) for draw in draws]
    assert hashlib.sha256("".join(texts).encode()).hexdigest()[:16] == expected_digest and len(set(texts)) == 60
    for draw in draws:
        values, trace = abs(np.concatenate([draw.network.parameters, draw.data.inputs[0]])), Trace(draw)
        assert set(values.tolist()) <= {tenths / 10 for tenths in range(1, 10)}
        assert abs(trace.buffers.pre_activations[2:]).min() > 0.06 and abs(trace.gradient).min() > 1e-9


def test_spellings_of_an_id_give_one_variant():
    lesson = build_backpropagation_exercise()
    spellings = "É학-01", " é학 - 01\u200b", "É학–０１", unicodedata.normalize("NFD", "É학-01")
    assert all(lesson.build_variant(text) == lesson.build_variant(spellings[0]) for text in spellings)
    assert lesson.build_variant("É학-02") != lesson.build_variant(spellings[0])


def test_editing_goals_keeps_the_numbers():
    start = example("backprop-step")
    lessons = [
        build_exercise("A", task, start, build_answer_goals(start, kinds, 1, tolerance), is_individual=True)
        for task, kinds, tolerance in (("One", ["sum"], 0.01), ("Two", ["sum", "update"], 0.001))
    ]
    first, second = (lesson.build_variant("1").steps[0].experiment for lesson in lessons)
    assert list_numbers(first) == list_numbers(second) != list_numbers(start)
    frozen = ~start.network.trainable_mask
    assert frozen.any() and np.array_equal(first.network.parameters[frozen], start.network.parameters[frozen])


@pytest.mark.parametrize("name", ["and", "xor-gates", "iris", "spiral", "softmax"])
def test_variant_reopens_from_a_submission_with_no_broken_lock(name):
    start = build_start(example(name), "as-is")
    goals, locked = build_answer_goals(start, ["sum"], 1, 0.001), ["data", "inputs", "weights", "wiring"]
    data = lesson_file.to_bytes(build_exercise("A", "B", start, goals, locked, is_individual=True))
    variant = lesson_file.from_bytes(data, "a").build_variant("7")
    step = variant.steps[0]
    work = submission.from_bytes(
        submission.to_bytes(variant, submission.Student("A", "7"), [Attempt(step.experiment)]), "a"
    )
    assert work.load_lesson("a") == variant and not step.find_violated_locks(work.attempts[0].experiment)
    assert step.experiment.network != start.network and step.full_text.startswith("B\n\nInputs: ")


def test_unsuitable_exercise_is_rejected():
    with pytest.raises(LabError, match="typed number"):
        build_exercise("A", "B", build_start(example("and"), "zeros"), [TruthTableGoal()], is_individual=True)
    start = replace(example("xor"), network=Network.dense([2, 30, 30, 1]))
    with pytest.raises(LabError, match="at most 500"):
        build_exercise("A", "B", start, build_answer_goals(start, ["loss"], 1, 0.01), is_individual=True)
