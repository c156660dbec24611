import json

import pytest

from perceptron_lab.errors import LabError
from perceptron_lab.experiment import plab
from perceptron_lab.experiment.examples import example
from perceptron_lab.insight.calculation import user_answers
from perceptron_lab.insight.trace import Trace


def load_with_answers(answers):
    content = json.loads(plab.to_bytes(example("backprop-step")))
    return plab.from_bytes(json.dumps({**content, "figures": answers}).encode(), "mine.plab")


def test_answers_round_trip_without_changing_the_experiment_record():
    start = example("backprop-step")
    trace = Trace(start, [0])
    typed = {trace.get_address(index): str(index) for index in range(len(trace))}
    data = plab.to_bytes(user_answers.update_answers(start, trace, typed))
    assert user_answers.get_answers(Trace(plab.from_bytes(data, "mine.plab"), [0])) == typed
    content = json.loads(data)
    del content["figures"]
    assert content == json.loads(plab.to_bytes(start))


@pytest.mark.parametrize("answers", [7, [{}], [{"step": 0, "kind": "loss", "text": "oops"}]])
def test_malformed_answers_are_rejected(answers):
    with pytest.raises(LabError, match="damaged"):
        load_with_answers(answers)


@pytest.mark.parametrize("kind", ["rows", "gradient", "sum", "loss_after", "nothing"])
@pytest.mark.parametrize("of", [None, 99, [None, 99], [0, 2], [99, 2]])
def test_answer_with_an_unknown_address_is_ignored(kind, of):
    experiment = load_with_answers([{"step": 0, "kind": kind, "of": of, "row": 5, "text": "1"}])
    assert user_answers.get_answers(Trace(experiment, [0])) == {}
