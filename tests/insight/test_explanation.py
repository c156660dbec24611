import csv
import json

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import precision_recall_fscore_support

import perceptron_lab as lab
from perceptron_lab.cli.main import main
from perceptron_lab.data.tables.reading import read_text
from perceptron_lab.experiment.edits import with_network
from perceptron_lab.experiment.examples import example
from perceptron_lab.insight.diagnostics.explanation_text import build_sections


def build_model(class_count):
    """Return a linear network that reads only the column "signal". A `class_count` of 0 is regression."""
    rng = np.random.default_rng(class_count)
    signal, noise, site = rng.normal(size=300), rng.normal(size=300), rng.choice(["east", "west", ""], 300)
    y = signal + rng.normal(size=300) / 2
    y = np.digitize(y, np.linspace(-0.5, 0.5, class_count - 1)) if class_count else y
    lines = (",".join(map(str, row)) for row in zip(noise, site, signal, y, strict=True))
    start = lab.from_table(read_text("\n".join(["noise,site,signal,y", *lines])), "y", cross_validate=False)
    weights = np.zeros((4, start.data.output_count))
    weights[3] = [-1, 0, 1] if class_count == 3 else 1
    return with_network(start, lab.Network.from_arrays([weights], None, start.network.layers[-1].activations))


@pytest.mark.parametrize("class_count", [0, 2, 3])
def test_explanation_matches_scikit_learn(class_count):
    model = build_model(class_count)
    explanation, x, y, is_test = lab.explain(model), model.inputs, model.data.targets[:, 0], model.data.is_test
    references = (LogisticRegression(tol=1e-8), DummyClassifier()) if class_count else (Ridge(), DummyRegressor())
    expected = [reference.fit(x[~is_test], y[~is_test]).score(x[is_test], y[is_test]) for reference in references]
    assert [explanation.linear_score, explanation.baseline_score] == pytest.approx(expected)
    assert explanation.score == pytest.approx(model.score.test.accuracy or model.score.test.r2)
    first, *others = explanation.importances
    assert first.column == "signal" and first.mean > 0.1
    assert {(item.column, item.mean) for item in others} == {("noise", 0), ("site", 0)}
    assert ("classes" in build_sections(explanation)) == bool(class_count)
    if class_count:
        outputs = model.score.outputs[is_test]
        predicted = outputs.argmax(axis=1) if class_count == 3 else outputs[:, 0] > 0.5
        precision, recall, *_others = precision_recall_fscore_support(
            y[is_test], predicted, average=None, zero_division=0
        )
        assert [item.precision or 0 for item in explanation.classes] == pytest.approx(precision)
        assert [item.recall for item in explanation.classes] == pytest.approx(recall)
        assert {item.index for item in explanation.mistakes} == {*np.flatnonzero(is_test)[predicted != y[is_test]]}
    for mistake in explanation.mistakes:
        noise, east, west, signal = model.data.inputs[mistake.index]
        site = "east" if east == 1 else "west" if west == 1 else None
        assert mistake.inputs == {"noise": noise, "site": site, "signal": signal}


def test_command_prints_the_same_explanation(capsys):
    assert main(["explain", "iris", "--json"]) == 0
    assert capsys.readouterr().out.strip() == json.dumps(lab.explain(example("iris")).to_record())
    assert main(["explain", "iris"]) == 0 and "Logistic regression" in capsys.readouterr().out


def test_network_without_data_is_refused():
    with pytest.raises(lab.LabError, match="needs rows"):
        lab.explain(lab.Network.dense([2, 1]))


def test_far_value_is_flagged_and_predictions_are_saved_with_inputs(tmp_path, capsys):
    model, path, output_path = build_model(2), tmp_path / "new.csv", tmp_path / "out.csv"
    path.write_text("signal,site,noise\n1,east,0\n50,west,0\n")
    with pytest.warns(lab.PredictionWarning, match="Row 3, column “signal”: 50 is far outside"):
        lab.predict_table(model, path)
    lab.save(model, tmp_path / "m.plab")
    arguments = ["predict", str(tmp_path / "m.plab"), str(path), "--out"]
    assert main([*arguments, str(output_path), "--with-inputs"]) == 0 and "far outside" in capsys.readouterr().err
    text = output_path.read_text("utf-8")
    assert text.startswith("\ufeffprediction") and [*csv.reader(text.splitlines())][2][3:] == ["50", "west", "0"]
    assert main([*arguments, str(output_path)]) == main([*arguments, str(path), "--overwrite"]) == 2
    assert output_path.read_text("utf-8") == text and path.read_text().startswith("signal")
