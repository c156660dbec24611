"""The worked calculation, against its own printed numbers and an independent reference."""

import re
from dataclasses import replace

import numpy as np
import pytest

from perceptron_lab.data.dataset import Dataset
from perceptron_lab.data.features import get_column_features
from perceptron_lab.errors import LabError
from perceptron_lab.experiment.examples import example
from perceptron_lab.experiment.hand_calculation import build_hand_calculation
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.experiment.single_step import train_one_step
from perceptron_lab.experiment.training import Training
from perceptron_lab.insight.calculation import markup, user_answers
from perceptron_lab.insight.calculation.chain_rule import MAX_PATHS, ChainRuleWorksheet
from perceptron_lab.insight.calculation.expressions import build_number, format_plain
from perceptron_lab.insight.calculation.gradient_check import GradientCheck, check_gradient
from perceptron_lab.insight.calculation.legend import Legend
from perceptron_lab.insight.calculation.notation import NOTATIONS
from perceptron_lab.insight.calculation.symbols import Symbols
from perceptron_lab.insight.calculation.update_worksheet import UpdateWorksheet
from perceptron_lab.insight.trace import Address, Trace
from perceptron_lab.network.layer import Parameter
from perceptron_lab.network.model import Network
from perceptron_lab.training.settings import Settings
from tests.support import reference as textbook
from tests.support.expressions import evaluate_expression


def build_random_experiment(seed, row_count=3):
    network, x, targets, loss = textbook.build_random_problem(seed, row_count)
    if loss == "squared_error":
        loss = (loss, "sum_squared_error", "mean_squared_error")[seed // 4 % 3]
    optimizer, penalty = ("sgd", "momentum", "adam")[seed % 3], 0.01 * (seed % 5 == 0)
    settings = Settings(loss, optimizer, 0.1, None, False, l1=penalty, l2=2 * penalty, sum_rows=seed % 7 == 0)
    return Experiment(network, Dataset.from_arrays(x, targets), get_column_features(x.shape[1]), settings)


def build_symbols(experiment, rows=None, notation="default", decimals=12):
    return Symbols(Trace(experiment, rows), NOTATIONS[notation], decimals)


@pytest.mark.parametrize("seed", range(14))
def test_each_substitution_evaluates_to_its_result(seed):
    worksheet = UpdateWorksheet(build_symbols(train_one_step(build_random_experiment(seed), [0, 1])))
    for index in range(len(worksheet)):
        step, address = worksheet.build_step(index), worksheet.trace.get_address(index)
        assert worksheet.trace.find_index(address) == index
        if step.substitution:
            value = worksheet.trace.value(address)
            assert evaluate_expression(step.substitution) == pytest.approx(value, abs=1e-5), format_plain(step.equation)


@pytest.mark.parametrize("seed", range(14))
def test_repeated_updates_match_the_trace(seed):
    experiment = build_random_experiment(seed)
    for rows in ([0, 1, 2], [1], [2, 0]):
        trace, experiment = Trace(experiment, rows), train_one_step(experiment, rows)
        for offset in trace.offsets:
            expected = trace.value(Address("update", trace.get_parameter(offset)))
            assert experiment.network.parameters[offset] == pytest.approx(expected, abs=1e-9)
        assert Trace(experiment, rows).loss == pytest.approx(trace.value(Address("loss_after")))


def test_update_on_all_rows_equals_one_training_epoch():
    start = example("circle")
    start = replace(start, settings=replace(start.settings, batch_size=None, shuffle=False))
    training = Training(start)
    training.advance(1)
    applied = train_one_step(start, start.splits.train.tolist())
    assert applied.network == training.experiment.network
    assert applied.progress.epoch == 1
    np.testing.assert_equal(applied.history.series, training.experiment.history.series)
    with pytest.raises(LabError, match="held back"):
        train_one_step(start, start.splits.test[:1].tolist())


def test_perceptron_worksheet_matches_the_applied_update():
    experiment = example("first-neuron")
    worksheet = UpdateWorksheet(build_symbols(experiment, [2]))
    assert format_plain(worksheet.build_step(len(worksheet) - 4).equation).endswith("0.9 − 0.1 · 1 = 0.8")
    assert train_one_step(experiment, [2]).network.parameters.tolist() == [0.8, 0.3, -0.7]


@pytest.mark.parametrize("seed", range(12))
def test_path_products_sum_to_the_reference_gradient(seed):
    network, x, targets, loss = textbook.build_random_problem(seed, 1)
    symbols = build_symbols(
        Experiment(network, Dataset.from_arrays(x, targets), get_column_features(x.shape[1]), Settings(loss))
    )
    exact = textbook.compute_exact_gradient(network, network.parameters, x, targets, loss)
    for offset in symbols.trace.offsets:
        chain = ChainRuleWorksheet(symbols, symbols.trace.get_parameter(offset), 0)
        if len(chain.paths) < MAX_PATHS:
            assert sum(map(chain.compute_product, chain.paths)) == pytest.approx(exact[offset], abs=1e-12)
        assert evaluate_expression(chain.build_step(len(chain) - 1).result) == pytest.approx(exact[offset], abs=1e-11)
        assert check_gradient(symbols.trace, offset).status != "differs"


def test_chain_rule_truncates_paths_of_a_deep_network():
    network = Network.dense([2, *[6] * 20, 1])
    experiment = Experiment(network, Dataset.from_arrays([[1, 2]], [[1]]), get_column_features(2))
    chain = ChainRuleWorksheet(build_symbols(experiment), Parameter(0, 2), 0)
    assert len(chain) == MAX_PATHS + 1
    assert "all the paths after" in chain.build_step(MAX_PATHS).note


@pytest.mark.parametrize(
    ("value", "decimals", "text"),
    [
        (0.000438568, 4, "0.000439"),
        (0.000438568, 9, "0.000438568"),
        (-0.0380982, 4, "−0.0381"),
        (0.59327, 2, "0.59"),
        (0.05, 4, "0.05"),
        (6.1234e-5, 4, "6.12×10^−5"),
    ],
)
def test_small_values_keep_significant_digits(value, decimals, text):
    assert format_plain(build_number(value, decimals)) == text


def test_gradient_check_avoids_leading_zeros_and_labels_are_short():
    symbols = Symbols(Trace(example("relu-xor")), next(iter(NOTATIONS.values())), 9)
    check = GradientCheck(symbols)
    assert not any("0.000000" in format_plain(check.build_step(index).substitution) for index in range(len(check)))
    symbols = Symbols(Trace(example("backprop-step")), symbols.notation, 9)
    for worksheet in (
        UpdateWorksheet(symbols),
        GradientCheck(symbols),
        ChainRuleWorksheet(symbols, Parameter(0, 2), 0),
    ):
        for index in range(len(worksheet)):
            for subject, note in worksheet.build_step(index).labels.items():
                assert note[0].isalpha()
                assert len(note) <= (20 if isinstance(subject, Parameter) else 13)


def test_gradient_check_reports_kinks_jumps_and_wrong_gradients():
    kinked = GradientCheck(build_symbols(example("relu-xor")))
    assert any("kink" in kinked.build_step(index).note for index in range(len(kinked)))
    assert all(kinked.build_step(index).color_role != "bad" for index in range(len(kinked)))
    on_edge = build_hand_calculation([[1]], [[3]], [[[1]], [[2]]], [[-1], None], ["step", "linear"], learning_rate=1)
    assert check_gradient(Trace(on_edge), 0).status == "jump"
    trace = Trace(example("backprop-step"))
    trace.gradient[0] *= 1.01
    assert check_gradient(trace, 0).status == "differs"


def test_textbook_examples_match_published_values():
    def compute_outputs(name):
        experiment = example(name)
        return experiment.network.predict(experiment.inputs).ravel().tolist()

    assert compute_outputs("forward-pass") == pytest.approx([0.31682708, 0.69627909], abs=1e-8)
    assert compute_outputs("softmax") == pytest.approx([0.01821127, 0.24519181, 0.73659691], abs=1e-8)
    assert compute_outputs("relu-xor") == [0, 1, 1, 0]
    assert compute_outputs("backprop-step") == pytest.approx([0.75136507, 0.77292847], abs=1e-8)


@pytest.mark.parametrize(
    ("text", "value", "is_correct"),
    [
        ("0.6", 0.59327, True),
        ("0,5932", 0.59327, True),
        ("0.5930", 0.59327, False),
        ("0.58", 0.59327, False),
        ("1", 0.59327, False),
        ("0", 0.00004, False),
        ("4.4e-4", 0.0004386, True),
        ("4.8e-4", 0.0004386, False),
        ("0.038", -0.0381, False),
        ("−1/3", -1 / 3, True),
    ],
)
def test_answer_is_correct_only_within_rounding_error(text, value, is_correct):
    assert user_answers.is_answer_correct(text, value) == is_correct


@pytest.mark.parametrize("notation", NOTATIONS)
def test_latex_export_is_ascii_with_balanced_braces(notation):
    for seed in range(6):
        symbols = build_symbols(build_random_experiment(seed, row_count=2), notation=notation)
        for worksheet in (UpdateWorksheet(symbols), Legend(symbols), GradientCheck(symbols)):
            text = "".join(markup.generate_latex(worksheet))
            assert text.isascii(), set(re.findall(r"[^\0-~]", text))
            assert text.count("{") == text.count("}")
            assert text.count(r"\begin{align*}") == len(worksheet)


def test_unit_names_are_escaped_in_markup():
    experiment = example("backprop-step")
    named = replace(experiment, data=replace(experiment.data, input_names=(r"$a_\b{", "x₂")))
    worksheet = UpdateWorksheet(build_symbols(named))
    assert r"\text{\$a\_\textbackslash{}b\{}" in "".join(markup.generate_latex(worksheet))
    assert r"Gradient of \$a\_\\b{ → h₁**" in "".join(markup.generate_markdown(worksheet))
