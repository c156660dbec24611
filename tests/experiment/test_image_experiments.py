import json
import tracemalloc
import zlib
from base64 import b64encode
from dataclasses import replace

import numpy as np
import pytest

from perceptron_lab.data.catalog import DATASETS
from perceptron_lab.data.features import Feature, get_column_features
from perceptron_lab.errors import LabError
from perceptron_lab.experiment import edits, plab
from perceptron_lab.experiment.examples import example
from perceptron_lab.experiment.given_network import apply_encoding, attach_data, extract_network
from perceptron_lab.experiment.image_defaults import from_images
from perceptron_lab.experiment.single_step import train_one_step
from perceptron_lab.experiment.timeline import RecordedTraining, count_steps_until, find_replay_start
from perceptron_lab.experiment.training import Training, trained
from perceptron_lab.insight.trace import Address, Trace
from perceptron_lab.interop.export.formats import FORMATS
from tests.support.images import DIGIT_DATA

SMALL = from_images(DIGIT_DATA, hidden=[3])
LIGHT_FORMAT = DIGIT_DATA.image_format._replace(background="light")
LIGHT = from_images(
    replace(DIGIT_DATA, inputs=255 - DIGIT_DATA.pixels, image_format=LIGHT_FORMAT).fit_scaling(), hidden=[3]
)


def test_digits_reach_their_accuracy_and_reopen_from_under_10_mb():
    training = RecordedTraining(example("digits"))
    while not training.advance(10_000):
        pass
    result = training.experiment
    content = plab.to_bytes(result)
    reopened = plab.from_bytes(content, "")
    assert result.score.test.accuracy >= 0.955 and len(content) < 10_000_000
    assert (reopened.network, reopened.score.test) == (result.network, result.score.test)
    np.testing.assert_array_equal(reopened.data.inputs, result.data.inputs, strict=True)

    checkpoint = result.history.checkpoints[2]  # The file omits it, as a replay reproduces it.
    start, epoch = find_replay_start(reopened, checkpoint.progress.epoch)
    replay = Training(start)
    replay.advance(count_steps_until(replay, epoch))
    assert replay.experiment.network == checkpoint.network


def test_negatives_train_to_the_same_weights_and_export_for_their_own_pixels():
    dark, light = trained(SMALL), plab.from_bytes(plab.to_bytes(trained(LIGHT)), "")
    np.testing.assert_array_equal(light.network.parameters, dark.network.parameters)
    expected = dark.predict(DIGIT_DATA.pixels)
    np.testing.assert_allclose(light.predict(LIGHT.data.pixels), expected)
    exec(FORMATS["numpy"].serialize(light, False), script := {"__name__": "exported"})
    np.testing.assert_allclose(script["predict"](LIGHT.data.pixels), expected)


def test_network_for_light_images_is_reused_with_the_same_outputs():
    model = trained(from_images(LIGHT.data, hidden=[16]))
    pixels, expected = LIGHT.data.pixels, model.predict(LIGHT.data.pixels)
    unit_range, byte_range = extract_network(model), apply_encoding(model.network)
    np.testing.assert_allclose(unit_range.predict(pixels / 255), expected, atol=1e-9)
    np.testing.assert_allclose(byte_range.predict(pixels), expected, atol=1e-9)
    for network in (unit_range, byte_range):
        np.testing.assert_allclose(attach_data(network, LIGHT.data).predict(pixels), expected, atol=1e-9)


def test_only_files_with_images_need_version_2():
    assert [json.loads(plab.to_bytes(item))["version"] for item in (example("iris"), SMALL)] == [1, 2]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"shape": [10**7, 784]}, "larger than the limit"),
        ({"shape": "big"}, "damaged"),
        ({"zlib": b64encode(zlib.compress(bytes(10**6))).decode()}, "images.pixels"),
        ({"zlib": "AAAA"}, "images.pixels"),
        ({"dtype": "<f4"}, "images"),
    ],
)
def test_invalid_compressed_pixels_are_refused(changes, message):
    content = json.loads(plab.to_bytes(SMALL))
    content["experiment"]["data"][0]["images"]["pixels"] |= changes
    with pytest.raises(LabError, match=message):
        plab.from_bytes(json.dumps(content).encode(), "a.plab")


def test_scoring_training_and_saving_make_no_float_copy():
    experiment = from_images(DATASETS["digits"].create_dataset(), hidden=[3])
    tracemalloc.start()
    try:
        assert experiment.score.test and Training(experiment) and plab.to_bytes(experiment)
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak_bytes < 4 * experiment.data.inputs.size


def test_trace_uses_the_shifted_images_of_the_update():
    rows = SMALL.splits.train[:4].tolist()
    trace, updated = Trace(SMALL, rows), train_one_step(SMALL, rows)
    assert not np.array_equal(trace.x, SMALL.encode_rows(rows))
    offsets = range(0, len(SMALL.network.parameters), 37)
    traced = [trace.value(Address("update", trace.get_parameter(offset))) for offset in offsets]
    assert traced == pytest.approx(updated.network.parameters[offsets])


def test_changing_the_data_adapts_the_inputs_and_resets_automatic_settings():
    start = edits.with_feature(example("circle"), Feature("square", (0,)), True)
    start = edits.with_feature(start, Feature("column", (0,)), False)
    digits = edits.with_data(start, DIGIT_DATA)
    assert digits.features == get_column_features(784) and digits.fits_data
    np.testing.assert_array_equal(digits.network.layers[0].weights[1], start.network.layers[0].weights[0])
    with pytest.raises(LabError, match="inputs are the pixels"):
        edits.with_feature(digits, Feature("column", (5,)), False)
    circle = edits.with_data(SMALL, start.data)
    assert (len(circle.features), circle.settings.max_shift, circle.settings.schedule) == (2, 0, "constant")


def test_torch_export_holds_the_pixels_and_trains_to_the_same_predictions():
    torch_script = FORMATS["torch"].serialize(SMALL, False)
    compile(torch_script, "exported", "exec")
    pytest.importorskip("torch")
    exec(torch_script, script := {"__name__": "exported"})
    np.testing.assert_array_equal(script["X"], DIGIT_DATA.pixels[SMALL.splits.train], strict=True)
    assert np.shape(script["shift_images"](script["X"])) == script["X"].shape

    unshifted = replace(SMALL, settings=replace(SMALL.settings, max_shift=0, shuffle=False, epochs=2))
    exec(FORMATS["torch"].serialize(unshifted, False), script)
    script["train"](script["X"], script["T"])
    training = Training(unshifted)
    training.advance(100)
    np.testing.assert_allclose(script["predict"](script["X"]), training.experiment.predict(script["X"]), atol=1e-3)
