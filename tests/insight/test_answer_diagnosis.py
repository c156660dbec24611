import math

import pytest

from perceptron_lab.experiment.examples import example
from perceptron_lab.insight.calculation.answer_diagnosis import diagnose_answer
from perceptron_lab.insight.trace import Address, Trace
from perceptron_lab.network.layer import Parameter


def sigmoid(a):
    return 1 / (1 + math.exp(-a))


# The example's pass, written out. Units 0 and 1 are the inputs, 2 and 3 hidden, and 4 and 5 the outputs.
H1, H2 = sigmoid(0.3775), sigmoid(0.3925)
Y1, Y2 = sigmoid(0.4 * H1 + 0.45 * H2 + 0.6), sigmoid(0.5 * H1 + 0.55 * H2 + 0.6)
D1, D2, SLOPE = (Y1 - 0.01) * Y1 * (1 - Y1), (Y2 - 0.99) * Y2 * (1 - Y2), H1 * (1 - H1)
EARLY_DELTA = ((0.4 - 0.5 * D1 * H1) * D1 + (0.5 - 0.5 * D2 * H1) * D2) * SLOPE


@pytest.mark.parametrize(
    ("kind", "subject", "answer", "expected"),
    [
        ("sum", 2, 0.15 * 0.05 + 0.2 * 0.1, "bias_omitted"),
        ("output", 2, sigmoid(0.0275), "bias_omitted"),
        ("output", 2, 0.3775, "activation_omitted"),
        ("output", 2, sigmoid(-0.3775), "exponent_flipped"),
        ("loss", None, (Y1 - 0.01) ** 2 + (Y2 - 0.99) ** 2, "half_omitted"),
        ("delta", 4, -D1, "residual_flipped"),
        ("delta", 4, Y1 - 0.01, "slope_omitted"),
        ("delta", 2, 0.4 * D1 + 0.5 * D2, "slope_omitted"),
        ("delta", 2, (D1 + D2) * SLOPE, "weight_omitted"),
        ("delta", 2, EARLY_DELTA, "updated_weight"),
        ("gradient", Parameter(2, 4), D1, "input_omitted"),
        ("gradient", Parameter(0, 2), EARLY_DELTA * 0.05, "updated_weight"),
        ("update", Parameter(0, 2), 0.15 - 0.5 * EARLY_DELTA * 0.05, "updated_weight"),
        ("update", Parameter(2, 4), 0.4 + 0.5 * D1 * H1, "update_flipped"),
        ("update", Parameter(2, 4), 0.4 - D1 * H1, "rate_omitted"),
        ("update", Parameter(2, 4), 0.4 - 0.5 * (Y1 - 0.01) * H1, "slope_omitted"),
        ("delta", 4, 0.5, None),
    ],
)
def test_wrong_answer_gets_its_cause(kind, subject, answer, expected):
    assert diagnose_answer(Trace(example("backprop-step")), Address(kind, subject), f"{answer:.6f}") == expected


@pytest.mark.parametrize("name", ["backprop-step", "relu-xor", "softmax", "xor-gates", "xor"])
def test_correct_answer_has_no_cause_even_where_a_mistake_gives_the_same_value(name):
    trace = Trace(example(name))
    for address in map(trace.get_address, range(len(trace))):
        for decimals in (1, 3, 6):
            assert diagnose_answer(trace, address, f"{trace.value(address):.{decimals}f}") is None
        assert diagnose_answer(trace, address, "123.456") is None
