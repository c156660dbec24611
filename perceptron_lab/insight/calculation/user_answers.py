from collections.abc import Mapping
from dataclasses import replace

from perceptron_lab import numerals
from perceptron_lab.experiment.answers import AnswerKey, Answers
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.insight.tolerance import ExpectedAnswer, count_decimals
from perceptron_lab.insight.trace import Address, Trace


def get_rounding_tolerance(text: str) -> float:
    """Return the error that the digits of `text` allow. An integer or a fraction is treated as exact."""
    decimals, is_zero = count_decimals(text), numerals.parse_number(text) == 0
    if decimals is None and is_zero:
        return 1e-9
    decimals = 4 if decimals is None else decimals
    return (1.5 if decimals >= 3 and not is_zero else 0.5) * 10.0**-decimals


def is_answer_correct(text: str, value: float, previous_value: float = 0.0) -> bool:
    """Return whether `text` is `value` after rounding, and distinct from 0 and `previous_value`.

    From three decimals on, the last digit may be off by one, to allow for rounded intermediate results.
    """
    return ExpectedAnswer(value, previous_value).accepts_answer(text, get_rounding_tolerance(text))


def suggest_decimals(text: str, expected: ExpectedAnswer) -> int | None:
    """Return the decimals to ask for if `text` fails only because it is rounded too coarsely."""
    tolerance = get_rounding_tolerance(text)
    if is_answer_correct(text, *expected) or not expected.is_within(numerals.parse_number(text), tolerance):
        return None
    return expected.count_required_decimals(tolerance)


def get_answers(trace: Trace) -> dict[Address, str]:
    """Return the stored answers whose addresses exist in `trace`."""
    experiment, answers = trace.experiment, {}
    for key, text in experiment.current_answers.items():
        address = Address(key.kind, key.of, key.row)
        index = trace.find_index(address) if key.step == experiment.progress.step else None
        if index is not None and index < len(trace) and trace.get_address(index) == address:
            answers[address] = text
    return answers


def update_answers(experiment: Experiment, trace: Trace, changes: Mapping[Address, str]) -> Experiment:
    """Apply `changes` to the answers for the update in `trace`. An empty text deletes an answer."""
    data, step = trace.experiment.data, trace.experiment.progress.step
    texts = {**experiment.current_answers, **{AnswerKey(step, *address): text for address, text in changes.items()}}
    texts = {key: text for key, text in texts.items() if text}
    if data is not experiment.data or texts == experiment.current_answers:
        return experiment
    return replace(experiment, answers=Answers(data, texts))


def grade_answers(trace: Trace, answers: Mapping[Address, str]) -> dict[int, bool]:
    """Return whether each of `answers` is correct, keyed and sorted by its index in `trace`."""
    indexed = ((trace.find_index(address), address, text) for address, text in answers.items())
    grades = ((i, is_answer_correct(text, *trace.get_expected_answer(x))) for i, x, text in indexed if i is not None)
    return dict(sorted(grades))
