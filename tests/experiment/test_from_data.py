"""Experiments from frames and arrays, with new and with given networks."""

import datetime
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.datasets import load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import perceptron_lab as lab
from perceptron_lab.experiment import edits
from perceptron_lab.experiment.examples import example
from perceptron_lab.interop.export.formats import FORMATS

XOR = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
NETWORK = lab.Network.dense([2, 8, 1])
COLUMNS = {
    "count": [3, None, 5, 8] * 5,
    "length": [0.1, 2.5, None, 1.234] * 5,
    "color": ["red", None, "a, b", "NA"] * 5,
    "grade": ["1", "2", "10", None] * 5,
    "flag": [True, False, None, True] * 5,
    "day": [datetime.date(2020, 1, 1 + index % 2) for index in range(20)],
    "kind": [True, False] * 10,
}
FRAME = pd.DataFrame(COLUMNS).astype(
    {"count": "Int64", "length": "Float32", "color": "category", "flag": "boolean", "day": "datetime64[s]"}
)


@pytest.fixture(scope="module")
def wine():
    frame = load_wine(as_frame=True).frame
    x, y = frame.drop(columns="target"), frame["target"].map({0: "c", 1: "a", 2: "b"})
    model = make_pipeline(StandardScaler(), MLPClassifier(8, solver="lbfgs", random_state=0)).fit(x, y)
    return frame.assign(target=y), model


def assert_same_data(actual, expected):
    assert (actual.input_names, actual.classes) == (expected.input_names, expected.classes)
    for name in ("inputs", "targets", "is_test"):
        np.testing.assert_array_equal(getattr(actual, name), getattr(expected, name))


@pytest.mark.filterwarnings("ignore::perceptron_lab.PredictionWarning")
@pytest.mark.parametrize("inputs", [None, list(COLUMNS)[:-1]])
@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_frame_gives_the_same_result_as_its_csv_file(library, inputs, tmp_path):
    path = tmp_path / "table.csv"
    if library == "pandas":
        (frame := FRAME).to_csv(path, index=False)
    else:
        (frame := pl.DataFrame(COLUMNS).cast({"length": pl.Float32, "color": pl.Categorical})).write_csv(path)
    from_frame, from_file = (lab.from_table(source, "kind", inputs, cross_validate=False) for source in (frame, path))
    assert_same_data(from_frame.data, from_file.data)
    assert lab.predict_table(from_file, frame[list(COLUMNS)[::-1]]) == lab.predict_table(from_frame, path)


def test_integer_label_selects_that_column_of_a_frame():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 3)))
    experiment = lab.from_table(frame, 2, cross_validate=False)
    np.testing.assert_array_equal(experiment.data.targets[:, 0], frame[2])
    for new_rows in (frame, frame[[1, 0]], frame[[0, 1]]):
        assert lab.predict_table(experiment, new_rows) == experiment.predict(frame[[0, 1]].to_numpy()).ravel().tolist()


@pytest.mark.parametrize(
    ("y", "classes", "output_count"),
    [
        (["b", "a"] * 6, ("a", "b"), 1),
        (pl.Series("kind", [5, 7, 9] * 4), ("5", "7", "9"), 3),
        (np.eye(3)[[0, 1, 2] * 4], ("0", "1", "2"), 3),
        ([[0, 1], [1, 1], [0, 0]] * 4, ("0", "1"), 2),
        (np.linspace(0, 1, 12), (), 1),
        (np.linspace(0, 1, 24).reshape(12, 2), (), 2),
    ],
)
def test_arrays_build_an_experiment_that_reopens(y, classes, output_count, tmp_path):
    x = np.random.default_rng(0).normal(size=(12, 2))
    x[0, 0] = np.nan
    lab.save(lab.build_experiment(x, y, hidden=3, cross_validate=False), tmp_path / "model.plab")
    experiment = lab.load(tmp_path / "model.plab")
    assert (experiment.data.classes, experiment.network.shape) == (classes, f"2-3-{output_count}")
    assert np.isfinite(experiment.predict(x)).all() and x.flags.writeable


def test_given_network_predicts_as_its_source_and_survives_training(wine, tmp_path):
    frame, model = wine
    experiment = lab.from_table(frame[frame.columns[::-1]], "target", network=lab.import_network(model))
    x = frame.drop(columns="target")
    np.testing.assert_allclose(experiment.predict(frame), model.predict_proba(x), atol=1e-9)
    np.testing.assert_allclose(experiment.network.predict(frame[frame.columns[::-1]]), experiment.predict(frame))
    assert "learning_rate" in experiment.settings.automatic_names
    lab.save(lab.trained(experiment), tmp_path / "wine.plab")
    result = lab.load(tmp_path / "wine.plab")
    assert result.score.train.accuracy == result.score.test.accuracy == 1
    np.testing.assert_array_equal(result.data.with_test_fraction(0.5).scale_inputs(x.to_numpy()), x)
    wrecked = lab.trained(edits.with_settings(experiment, learning_rate=0.005, epochs=1))
    assert wrecked.score.train.loss > 100 * result.score.train.loss


def test_missing_cell_is_the_training_mean_also_in_an_export(wine, tmp_path):
    frame, model = wine
    x = frame.drop(columns="target").to_numpy(copy=True)
    x[0, -1] = np.nan
    experiment = lab.build_experiment(x, frame["target"], lab.import_network(model))
    filled = np.where(np.isnan(x), np.nanmean(x[~experiment.data.is_test], axis=0), x)
    namespace = {"__name__": "exported"}
    exec(FORMATS["numpy"].serialize(experiment, False), namespace)
    for predict in (experiment.predict, namespace["predict"]):
        np.testing.assert_allclose(predict(x), experiment.network.predict(filled), atol=1e-9)


def test_class_labels_keep_their_order():
    identity = lab.Network.from_arrays([np.eye(3)], None, "linear")
    network = replace(identity, class_labels=("z", "a", "m"))
    experiment = lab.build_experiment(np.eye(3)[[0, 2]], ["z", "m"], network)
    assert experiment.data.classes == ("z", "a", "m") and experiment.score.train.accuracy == 1
    assert experiment.network.layers[-1].activations == ["softmax"]
    with pytest.raises(lab.LabError, match="classes z, a, m"):
        lab.build_experiment(np.eye(3), ["z", "a", "other"], network)


@pytest.mark.parametrize(("weight", "bias", "activation"), [(3, -2.9, "sigmoid"), (0.8, 0.1, "linear")])
def test_single_linear_output_keeps_its_predicted_classes(weight, bias, activation):
    network = lab.Network.from_arrays([[[weight]]], [[bias]], "linear")
    experiment = lab.build_experiment([0, 1], [0, 1], network)
    assert experiment.network.outputs[0].activation == activation and experiment.score.train.accuracy == 1


def test_boolean_column_feeds_one_input(tmp_path):
    frame = pd.DataFrame({"flag": [True, False] * 6, "size": np.arange(12.0) % 5, "kind": ["a", "b"] * 6})
    model = LogisticRegression().fit(frame[["flag", "size"]], frame["kind"])
    experiment = lab.from_table(frame, "kind", network=lab.import_network(model))
    frame.to_csv(tmp_path / "new.csv", index=False)
    for table in (frame, tmp_path / "new.csv"):
        assert lab.predict_table(experiment, table) == frame["kind"].tolist()


@pytest.mark.filterwarnings("ignore::perceptron_lab.PredictionWarning")
@pytest.mark.parametrize(("target", "inputs"), [("kind", ["color", "count"]), ("length", ["flag", "count"])])
def test_experiment_and_its_onnx_file_keep_their_predictions(target, inputs, tmp_path):
    source = lab.from_table(FRAME, target, inputs, regression=target == "length", cross_validate=False)
    (tmp_path / "model.onnx").write_bytes(FORMATS["onnx"].serialize(source, False))
    rows = FRAME.iloc[[0, 3] if target == "length" else [0, 2]]
    for network in (source, lab.import_network(tmp_path / "model.onnx")):
        experiment = lab.from_table(FRAME[FRAME.columns[::-1]], target, network=network)
        assert experiment.data.classes == source.data.classes
        np.testing.assert_allclose(experiment.predict(rows), source.predict(rows))


def test_network_and_run_are_saved_and_reopened(tmp_path):
    run = lab.train(NETWORK, XOR[0], ["no", "yes", "yes", "no"], epochs=5, validation=([[0, 0]], ["no"]))
    for model, row_count in ((run.network, 0), (run, 5)):
        lab.save(model, tmp_path / "model.plab")
        experiment = lab.load(tmp_path / "model.plab")
        assert (experiment.network, experiment.data.classes) == (run.network, ("no", "yes"))
        assert len(experiment.data) == row_count
    np.testing.assert_array_equal(experiment.history.series["train"], run.losses)
    assert edits.restore_initial_weights(experiment).network == NETWORK


def test_single_values_stand_for_lists():
    experiment = lab.from_table(FRAME, ["kind"], "count", hidden=8, categories="count", cross_validate=False)
    assert experiment.network.shape == "3-8-1"
    assert lab.from_images(example("digits").data, hidden="4,4").network.shape.endswith("-4-4-10")


@pytest.mark.parametrize(
    ("parameter", "call"),
    [
        ("table", lambda: lab.from_table(np.eye(3), 1)),
        ("table", lambda: lab.from_table(pl.DataFrame(COLUMNS).lazy(), 1)),
        ("target", lambda: lab.from_table(FRAME, "absent")),
        ("target", lambda: lab.from_table(FRAME, FRAME["count"].dropna().rename("other"))),
        ("target", lambda: lab.from_table(FRAME, None)),
        ("inputs", lambda: lab.from_table(FRAME, "kind", "count,length")),
        ("inputs", lambda: lab.from_table(FRAME, "kind", np.eye(20))),
        ("hidden", lambda: lab.from_table(FRAME, "kind", hidden=2.5)),
        ("hidden", lambda: lab.from_table(FRAME, "kind", hidden="relu")),
        ("hidden", lambda: lab.from_table(FRAME, "kind", hidden=8, network=NETWORK)),
        ("regression", lambda: lab.from_table(FRAME, "kind", regression="no")),
        ("network", lambda: lab.from_table(FRAME, "kind", network="model.onnx")),
        ("network", lambda: lab.from_table(FRAME, "kind", network=NETWORK)),
        ("x", lambda: lab.build_experiment([["a"]], [0])),
        ("x", lambda: lab.build_experiment([[np.inf], [0]], [0, 1])),
        ("y", lambda: lab.build_experiment(XOR[0], [0, 1])),
        ("network", lambda: lab.build_experiment(XOR[0], [0, 1, 2, 0], NETWORK)),
        ("shuffle", lambda: lab.train(NETWORK, *XOR, shuffle="no")),
        ("has_header", lambda: lab.read_table("table.csv", has_header="no")),
        ("labels", lambda: lab.separating_line(XOR[0], [[0], [0, 1]])),
        ("sizes", lambda: lab.Network.dense(8)),
        ("activations", lambda: lab.Network.from_arrays([np.eye(2)], None, [None])),
        ("network", lambda: lab.train(example("xor"), *XOR)),
        ("experiment", lambda: lab.trained(NETWORK)),
        ("experiment", lambda: lab.save("model.plab", NETWORK)),
        ("experiment", lambda: lab.predict_table(FRAME, NETWORK)),
        ("experiment", lambda: lab.show(None)),
        ("images", lambda: lab.from_images(np.eye(3))),
        ("path", lambda: lab.save(NETWORK, None)),
        ("path", lambda: lab.load(NETWORK)),
        ("path", lambda: lab.read_table(FRAME)),
        ("path", lambda: lab.read_images(None)),
    ],
)
def test_invalid_argument_is_named(parameter, call):
    with pytest.raises(lab.LabError, match=rf"^(The )?{parameter}\b"):
        call()


def test_series_selects_its_column_and_an_array_is_predicted():
    frame = pd.DataFrame({"kind": ["a", "b"] * 10, "length": np.arange(20.0)})
    experiment = lab.from_table(frame, frame["kind"], cross_validate=False)
    assert experiment.data.target_names == ("kind",)
    assert lab.predict_table(experiment, frame[["length"]].to_numpy()) == lab.predict_table(experiment, frame)


def test_trained_overrides_settings():
    result = lab.trained(example("xor"), epochs=3, learning_rate=0.125)
    assert (result.progress.epoch, result.settings.learning_rate) == (3, 0.125)
    for name, value in (("lr", 0.1), ("epochs", "3"), ("gamma", 0.5)):
        with pytest.raises(lab.LabError, match=name):
            lab.trained(result, **{name: value})


def test_save_rejects_the_suffix_of_an_export(tmp_path):
    with pytest.raises(lab.LabError, match="path must name"):
        lab.save(NETWORK, tmp_path / "model.onnx")
    assert not any(tmp_path.iterdir())
