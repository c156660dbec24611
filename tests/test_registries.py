"""Every optimizer, activation and data set works in training, the worked calculation, files and exports."""

import pickle
from dataclasses import replace

import numpy as np
import onnxruntime
import pytest

import perceptron_lab as lab
from perceptron_lab.data.catalog import DATASETS
from perceptron_lab.experiment import edits, plab
from perceptron_lab.experiment.single_step import train_one_step
from perceptron_lab.insight.calculation.expressions import format_latex, format_plain
from perceptron_lab.insight.calculation.gradient_check import check_gradient
from perceptron_lab.insight.calculation.legend import Legend
from perceptron_lab.insight.calculation.notation import NOTATIONS
from perceptron_lab.insight.calculation.symbols import Symbols
from perceptron_lab.insight.calculation.update_worksheet import UpdateWorksheet
from perceptron_lab.insight.trace import Address, Trace
from perceptron_lab.interop.export.formats import FORMATS
from perceptron_lab.network.activations import ACTIVATIONS
from perceptron_lab.training.optimizers import OPTIMIZERS
from tests.support.experiments import build_experiment, execute_export
from tests.support.expressions import evaluate_expression

ENTRIES = {
    **{f"optimizer-{name}": {"optimizer": name} for name in OPTIMIZERS},
    **{f"activation-{name}": {"activation": name} for name in ACTIVATIONS},
    "dropout-and-schedule": {"dropout": 0.4, "schedule": "cosine", "t_max": 5},
    **{f"dataset-{name}": {"dataset": name} for name in DATASETS if name != "digits"},
}


@pytest.fixture(params=ENTRIES.values(), ids=ENTRIES)
def experiment(request):
    return build_experiment(**request.param)


def select_batch(experiment):
    return experiment.splits.train[: experiment.settings.get_batch_size(2)].tolist()


def test_training_changes_the_parameters(experiment):
    parameters = lab.trained(experiment).network.parameters
    assert np.isfinite(parameters).all() and (parameters != experiment.network.parameters).any()


def test_trace_matches_the_engine_and_finite_differences(experiment):
    experiment, rows = lab.trained(experiment), select_batch(experiment)
    trace, updated = Trace(experiment, rows), train_one_step(experiment, rows)
    for offset in trace.offsets:
        parameter = trace.get_parameter(offset)
        assert trace.value(Address("update", parameter)) == pytest.approx(updated.network.parameters[offset])
        for index, kind in enumerate(trace.optimizer.state):
            expected = updated.progress.optimizer_state[index, offset]
            assert trace.value(Address(kind, parameter)) == pytest.approx(expected)
        assert check_gradient(trace, offset).status != "differs"


def test_worksheet_formulas_evaluate_to_their_results(experiment):
    symbols = Symbols(Trace(lab.trained(experiment), select_batch(experiment)), NOTATIONS["default"], 12)
    worksheet, legend = UpdateWorksheet(symbols), Legend(symbols)
    for index in range(len(worksheet)):
        step, expected = worksheet.build_step(index), symbols.trace.value(symbols.trace.get_address(index))
        assert format_latex(step.formula).isascii()  # pdfLaTeX needs a command for each Greek letter.
        actual = evaluate_expression(step.substitution or step.result)
        assert actual == pytest.approx(expected, abs=1e-7), format_plain(step.equation)
    entries = [format_plain(legend.build_step(index).equation) for index in range(len(legend))]
    defined = {symbol.strip() for entry in entries for symbol in entry.split(",")}
    optimizer = symbols.trace.optimizer
    assert {variable.symbol for variable in optimizer.state.values()} <= defined
    assert {symbol for symbol, _value in optimizer.hyperparameters.values()} <= defined


def test_reopened_file_resumes_training_identically(experiment, tmp_path):
    experiment = lab.trained(experiment)
    lab.save(experiment, tmp_path / "run.plab")
    reopened = lab.load(tmp_path / "run.plab")
    assert (reopened.settings, reopened.data.source) == (experiment.settings, experiment.data.source)
    expected, actual = (lab.trained(replace(x, settings=replace(x.settings, epochs=4))) for x in (experiment, reopened))
    assert actual.network == expected.network != experiment.network


def test_pickled_experiment_trains_identically(experiment):
    """The window pickles experiments, with their cached layouts, for its child process."""
    expected = lab.trained(experiment).network
    layout = experiment.network.layout
    unpickled = pickle.loads(pickle.dumps(experiment))
    assert unpickled.network.layout == layout
    assert lab.trained(unpickled).network == expected


def test_numpy_and_onnx_exports_match_predictions(experiment):
    x = experiment.data.inputs
    session = onnxruntime.InferenceSession(FORMATS["onnx"].serialize(experiment, False))
    for actual in (execute_export(experiment, "numpy")["predict"](x), session.run(None, {"x": x})[0]):
        np.testing.assert_allclose(actual, experiment.predict(x), atol=1e-9)


def test_torch_export_trains_to_the_same_predictions(experiment):
    compile(FORMATS["torch"].serialize(experiment, False), "exported", "exec")
    pytest.importorskip("torch")
    experiment = edits.with_settings(experiment, dropout=0.0)  # PyTorch draws other masks.
    script, x = execute_export(experiment, "torch"), experiment.data.inputs
    script["train"](script["X"], script["T"])
    np.testing.assert_allclose(script["predict"](x), lab.trained(experiment).predict(x), atol=1e-7)


@pytest.mark.parametrize(
    "options",
    [
        {"optimizer": "adamw", "weight_decay": 0.5, "beta1": 0.5, "schedule": "cosine", "t_max": 3},
        {"optimizer": "nesterov", "momentum": 0.0, "schedule": "step", "step_size": 2},
    ],
)
def test_torch_export_trains_identically_with_frozen_weights(options):
    pytest.importorskip("torch")
    experiment = edits.with_settings(build_experiment(), epochs=5, **options)
    first, last = experiment.network.layers
    layers = replace(first, frozen=np.eye(3, dtype=bool)), last
    experiment = replace(experiment, network=replace(experiment.network, layers=layers))
    script, x = execute_export(experiment, "torch"), experiment.data.inputs
    script["train"](script["X"], script["T"])
    np.testing.assert_allclose(script["predict"](x), lab.trained(experiment).predict(x), rtol=0, atol=1e-9)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("options", [{"schedule": "cosine", "t_max": 7}, {"schedule": "step", "step_size": 2}])
def test_torch_export_resumes_the_schedule(options):
    pytest.importorskip("torch")
    start = edits.with_settings(build_experiment(), optimizer="sgd", epochs=7, **options)
    paused = replace(lab.trained(edits.with_settings(start, epochs=3)), settings=start.settings)
    script, x = execute_export(paused, "torch"), start.data.inputs
    script["train"](script["X"], script["T"])
    np.testing.assert_allclose(script["predict"](x), lab.trained(start).predict(x), rtol=0, atol=1e-9)


def test_torch_export_drops_units_only_in_training():
    pytest.importorskip("torch")
    experiments = [edits.with_settings(build_experiment(), dropout=probability) for probability in (0.5, 0.0)]
    scripts, x = [execute_export(experiment, "torch") for experiment in experiments], experiments[0].data.inputs
    for script in scripts:
        np.testing.assert_allclose(script["predict"](x), experiments[0].predict(x), atol=1e-12)
        script["train"](script["X"], script["T"])
    assert np.array_equal(scripts[0]["predict"](x), scripts[0]["predict"](x))
    assert not np.allclose(scripts[0]["predict"](x), scripts[1]["predict"](x))


@pytest.mark.parametrize(
    ("options", "initializer", "expected"),
    [
        ({"optimizer": "adam", "beta1": 0.9, "alpha": 0.5, "gamma": 0.5}, "he", 1),  # Defaults and unused values.
        ({"optimizer": "adam", "beta1": 0.5}, "he", 2),
        ({"optimizer": "rmsprop"}, "he", 2),
        ({"dropout": 0.1}, "he", 2),
        ({"schedule": "step"}, "he", 2),
        ({}, "normal:2", 2),
    ],
)
def test_file_version_is_2_only_if_version_1_would_train_differently(options, initializer, expected):
    experiment = edits.restarted(edits.with_settings(build_experiment(), **options), 0, initializer)
    assert plab.parse_content(plab.to_bytes(experiment), "run.plab")["version"] == expected
