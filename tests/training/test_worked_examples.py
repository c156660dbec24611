"""Numbers from textbooks, and faults that tools of this kind are known for."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

import perceptron_lab as lab
from perceptron_lab.data.catalog import DATASETS
from perceptron_lab.data.dataset import Dataset
from perceptron_lab.data.features import get_column_features
from perceptron_lab.experiment import edits
from perceptron_lab.experiment.examples import example
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.experiment.training import Training, trained
from perceptron_lab.network.edits import set_frozen, set_values
from perceptron_lab.network.layer import Parameter
from perceptron_lab.training.classification import classify_outputs
from perceptron_lab.training.passes import run_passes
from perceptron_lab.training.settings import Settings

BITS = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]])
AND, NAND, OR, NOR, XOR = [0, 0, 0, 1], [1, 1, 1, 0], [0, 1, 1, 1], [1, 0, 0, 0], [0, 1, 1, 0]


def build_neuron(weights, bias, activation="step"):
    return lab.Network.from_arrays([np.reshape(weights, (-1, 1))], [[bias]], [activation])


@pytest.mark.parametrize(
    ("weights", "bias", "table"),
    [
        ((0.5, 0.5), -0.7, AND),
        ((-0.5, -0.5), 0.7, NAND),
        ((0.5, 0.5), -0.2, OR),
        ((1, 1), -1, AND),
        ((1, 1), 0, OR),
        ((-1, -1), 1, NOR),
        ((0.1, 0.2), -0.3, [0, 0, 0, 0]),
        ((0.1, 0.2), -0.29999999999, AND),
        ((0, 0), 0, [0, 0, 0, 0]),
        ((1, 0), -0.5, [0, 0, 1, 1]),
        ((0, 1), -0.5, [0, 1, 0, 1]),
    ],
)
def test_step_fires_strictly_above_zero_in_decimal_arithmetic(weights, bias, table):
    network = build_neuron(weights, bias)
    assert network.predict(BITS).ravel().tolist() == table
    run = lab.train(network, BITS, table, optimizer="perceptron", epochs=1)
    assert (run.losses.tolist(), run.network) == ([0], network)


def test_xor_from_gates_is_a_strip():
    probes = [[0.5, 0.5], [0.1, 0.2], [0.8, 0.8], [-5, 6], [100, -99], [0.1, 0.3], [0.7, 0.7]]
    y = example("xor-gates").network.predict([*BITS, *probes])
    assert y.ravel().tolist() == [*XOR, 1, 0, 0, 1, 1, 0, 0]


def test_saitos_forward_pass():
    network = lab.Network.from_arrays(
        [[[0.1, 0.3, 0.5], [0.2, 0.4, 0.6]], [[0.1, 0.4], [0.2, 0.5], [0.3, 0.6]], [[0.1, 0.3], [0.2, 0.4]]],
        [[0.1, 0.2, 0.3], [0.1, 0.2], [0.1, 0.2]],
        ["sigmoid", "sigmoid", "linear"],
    )
    pre_activations, outputs = network.run_forward(np.array([[1, 0.5]]))
    assert_allclose(pre_activations[2:7, 0], [0.3, 0.7, 1.1, 0.5161598377933344, 1.2140269561658172], rtol=1e-14)
    assert_allclose(outputs[2:5, 0], [0.574442516811659, 0.6681877721681662, 0.7502601055951177], rtol=1e-14)
    assert_allclose(outputs[5:7, 0], [0.6262493703990729, 0.7710106968556123], rtol=1e-14)
    assert_allclose(network.predict([[1, 0.5]]), [[0.3168270764110298, 0.6962790898619668]], rtol=1e-14)


def build_softmax(count):
    return lab.Network.from_arrays([np.eye(count)], None, ["softmax"])


def test_softmax_is_stable_and_normalizes_each_row():
    expected = [
        [0.01821127329554753, 0.24519181293507392, 0.7365969137693786],
        [0.999954600070331, 4.539786860886666e-05, 2.061060046209062e-09],
    ]
    assert_allclose(build_softmax(3).predict([[0.3, 2.9, 4], [1010, 1000, 990]]), expected, rtol=1e-13)
    assert_allclose(build_softmax(2).predict([[1000, 1001], [0, 1]]), [[0.268941, 0.731059]] * 2, atol=1e-6)


def test_cross_entropy_does_not_overflow():
    x, network = np.array([[-431.0, 279, 427]]), build_softmax(3)
    passes = run_passes(network, x, np.array([[1.0, 0, 0]]), Settings())
    assert passes.loss == 858
    assert_allclose(passes.buffers.deltas[3:, 0], [-1, 0, 1], atol=1e-60)
    run = lab.train(network, x, [0], learning_rate=1, epochs=1)
    assert run.losses.tolist() == [858]
    assert_allclose(run.network.to_arrays()[1][0], [1, 0, -1], atol=1e-60)
    assert lab.train(build_neuron([1], 0, "sigmoid"), [[-900]], [1], epochs=1).losses.tolist() == [900]


MAZUR = lab.Network.from_arrays(
    [[[0.15, 0.25], [0.2, 0.3]], [[0.4, 0.5], [0.45, 0.55]]], [[0.35, 0.35], [0.6, 0.6]], ["sigmoid"] * 2
)
MAZUR_ROW = np.array([[0.05, 0.1]]), np.array([[0.01, 0.99]])


def flatten_weights(flat):
    return np.concatenate([matrix[:-1].T.ravel() for matrix in MAZUR.split_by_layer(flat)])


def test_mazurs_backward_pass():
    loss, buffers, gradient = run_passes(MAZUR, *MAZUR_ROW, Settings(loss="squared_error"))
    assert loss == pytest.approx(0.2983711087600027, abs=1e-15)
    for actual, expected in [
        (buffers.pre_activations[2:], [0.3775, 0.3925, 1.10590596705977, 1.2249214040964653]),
        (buffers.outputs[2:], [0.5932699921071872, 0.596884378259767, 0.7513650695523157, 0.7729284653214625]),
        (buffers.output_gradients[4:] ** 2 / 2, [0.274811083176155, 0.023560025583847746]),
        (buffers.deltas[2:4], [0.00877135468948693, 0.009954254705217196]),
        (buffers.deltas[4:], [0.13849856162855695, -0.038098236516556236]),
        (flatten_weights(gradient)[:2], [0.0004385677344743465, 0.000877135468948693]),
        (flatten_weights(gradient)[2:4], [0.0004977127352608599, 0.0009954254705217198]),
        (flatten_weights(gradient)[4:6], [0.08216704056423077, 0.08266762784753325]),
        (flatten_weights(gradient)[6:], [-0.02260254047747507, -0.022740242215978222]),
    ]:
        assert_allclose(actual.ravel(), expected, rtol=1e-13)


def test_mazurs_steps():
    def run_epochs(network, epochs):
        return lab.train(network, *MAZUR_ROW, loss="squared_error", learning_rate=0.5, epochs=epochs)

    frozen = set_frozen(MAZUR, [Parameter(None, unit) for unit in range(2, 6)])
    expected = [
        [0.1497807161327628, 0.19956143226552567, 0.24975114363236958, 0.29950228726473915],
        [0.35891647971788465, 0.4086661860762334, 0.5113012702387375, 0.5613701211079891],
    ]
    assert_allclose(flatten_weights(run_epochs(frozen, 1).network.parameters), np.ravel(expected), rtol=1e-14)
    assert run_epochs(frozen, 2).losses[1] == pytest.approx(0.29102777369359933, abs=1e-14)
    assert_allclose(run_epochs(frozen, 10_000).network.predict(MAZUR_ROW[0]), [[0.01591362, 0.984064274]], atol=1e-9)
    assert run_epochs(MAZUR, 2).losses[1] == pytest.approx(0.280471447, abs=1e-9)


def test_goodfellows_xor():
    network = lab.Network.from_arrays([[[1, 1], [1, 1]], [[1], [-2]]], [[0, -1], [0]], ["relu", "linear"])
    pre_activations, outputs = network.run_forward(BITS)
    assert pre_activations[2:4].T.tolist() == [[0, -1], [1, 0], [1, 0], [2, 1]]
    assert outputs[2:4].T.tolist() == [[0, 0], [1, 0], [1, 0], [2, 1]]
    assert outputs[4].tolist() == XOR
    line = lab.train(build_neuron((1, -1), 0, "linear"), BITS, XOR, learning_rate=0.5, epochs=500)
    assert_allclose(line.network.parameters, [0, 0, 0.5], atol=1e-12)
    assert line.losses[-1] == pytest.approx(0.25 / 2)


def test_wielands_two_spirals():
    data = DATASETS["two-spirals"].create_dataset()
    polar = [(6.5 * (104 - i) / 104, i * math.pi / 16) for i in range(97)]
    arm = np.array([(r * math.sin(angle), r * math.cos(angle)) for r, angle in polar])
    assert_allclose(data.inputs[data.strata == 1], arm, atol=1e-14)
    assert_allclose(data.inputs[data.strata == 0], -arm, atol=1e-14)
    assert not data.is_test.any()


@pytest.mark.parametrize(
    ("table", "w1", "rate", "parameters", "clean_epoch"),
    [
        (AND, 0, 1, [2, 1, -2], 6),
        (AND, 0, 0.1, [0.2, 0.1, -0.2], 6),
        (OR, 0, 1, [1, 1, 0], 4),
        (OR, 0, 0.1, [0.1, 0.1, 0], 4),
        (NAND, 0, 1, [-2, -1, 3], 6),
        (NAND, 0, 0.1, [-0.2, -0.1, 0.3], 6),
        (OR, -0.3, 0.1, [0.1, 0.1, 0], 7),
    ],
)
def test_perceptron_rule_matches_hand_calculation(table, w1, rate, parameters, clean_epoch):
    options = {"optimizer": "perceptron", "learning_rate": rate, "shuffle": False, "until_solved": True}
    run = lab.train(build_neuron((w1, 0), 0), BITS, table, **options)
    assert run.network.parameters.tolist() == parameters
    assert (len(run.losses), run.stop) == (clean_epoch, lab.Stop.SOLVED)


def test_the_first_update_on_and_is_at_the_last_row():
    training = Training(edits.with_settings(edits.restarted(example("and"), start="zeros"), learning_rate=1))
    training.advance(3)
    before = training.experiment
    training.advance(1)
    assert training.engine.visited_rows[-1] == 3
    assert before.network.parameters.tolist() == [0, 0, 0]
    assert training.experiment.network.parameters.tolist() == [1, 1, 1]


def test_one_output_means_class_1_strictly_above_the_midpoint_and_the_first_largest_wins():
    line = build_neuron([1], 0, "linear")
    assert classify_outputs(line, line.predict([[0.49], [0.5], [0.51]]), False).ravel().tolist() == [0, 0, 1]
    assert classify_outputs(build_neuron([1], 0, "tanh"), np.array([[0], [0.01]]), False).ravel().tolist() == [0, 1]
    assert classify_outputs(build_softmax(3), np.array([[0.2, 0.4, 0.4]]), True).tolist() == [[1]]


def test_the_score_follows_an_edit_of_the_output_bias():
    before = example("and")
    after = edits.on_network(set_values, {Parameter(None, 2): -0.2})(before)
    assert (before.score.train.correct_count, before.score.train.loss) == (4, 0)
    assert (after.score.train.correct_count, after.score.train.loss) == (2, 0.25)


@pytest.mark.parametrize("names", [(-1, 1), (99, 100), ("no", "yes"), (False, True)])
def test_any_two_labels_give_the_same_run(names):
    network, labels = lab.Network.dense([2, 3, 1]), [names[bit] for bit in XOR]
    expected = lab.train(network, BITS, XOR).network
    assert lab.train(network, BITS, labels).network == expected
    assert lab.train(network, BITS, np.array(labels, object)).network == expected
    assert trained(Experiment(network, Dataset.from_labels(BITS, labels), get_column_features(2))).network == expected


def test_the_data_keeps_the_users_labels():
    assert Dataset.from_labels(BITS, [1, -1, -1, 1]).classes == ("−1", "1")
    assert Dataset.from_labels(BITS, ["b", "a", "a", "b"]).classes == ("a", "b")


def test_seven_classes():
    run = lab.train(lab.Network.dense([7, 7], output="softmax"), np.eye(7), list("abcdefg"), learning_rate=1)
    assert run.network.predict(np.eye(7)).argmax(axis=1).tolist() == list(range(7))


def test_divergence_keeps_the_last_weights_whose_loss_is_finite():
    network = set_frozen(build_neuron([0], 0, "linear"), [Parameter(None, 1)])
    run = lab.train(network, [[10]], [[10]], learning_rate=1, epochs=1000)
    w = 0.0
    while math.isfinite(0.5 * (error := 10 * (after := w - 10 * (10 * w - 10)) - 10) * error):
        w = after
    assert run.stop == lab.Stop.OVERFLOW
    assert "learning rate is too high" in run.message
    assert run.network.parameters[0] == pytest.approx(w, rel=1e-12)
    assert np.isfinite(run.losses).all()


def test_short_last_batch_is_averaged_over_its_own_rows():
    options = {"learning_rate": 0.1, "batch_size": 2, "epochs": 1, "shuffle": False}
    run = lab.train(build_neuron([0], 0, "linear"), np.zeros((5, 1)), [0, 0, 0, 0, 10], **options)
    assert (run.network.parameters.tolist(), run.losses.tolist()) == ([0, 1], [10])


def test_a_truth_table_trains_on_all_its_rows():
    experiment = edits.with_settings(example("xor"), patience=1)
    experiment = edits.with_rows(experiment, experiment.data.with_test_fraction(0.5))
    assert [len(part) for part in experiment.splits] == [4, 0, 0]
    assert trained(experiment).score.train.correct_count == 4


def test_single_class_is_rejected_by_name():
    with pytest.raises(lab.LabError, match="same class, “cat”"):
        Dataset.from_labels(np.eye(5), ["cat"] * 5)
