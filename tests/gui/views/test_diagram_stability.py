"""Sizes, positions and names stay unchanged from one edit to the next, until Tidy."""

import json

import numpy as np
import pytest

from perceptron_lab.errors import LabError
from perceptron_lab.experiment import plab
from perceptron_lab.experiment.examples import example
from perceptron_lab.lessons.unit_names import find_unit
from tests.support.diagram import X1, X2, drag_link, drop_part, get_canvas_point, get_unit_center


def get_boxes(driver):
    return {unit_id: box.getRect() for unit_id, box in driver.ui.diagram.network_layout.boxes.items()}


def get_hidden_names(driver):
    return {unit.id: driver.experiment.names[unit.id] for unit in driver.network.hidden}


def test_units_hold_still_and_keep_their_names_until_tidy(driver):
    output, boxes, names = driver.network.outputs[0].id, get_boxes(driver), {}

    def assert_unchanged():
        assert boxes.items() <= get_boxes(driver).items()
        assert names.items() <= get_hidden_names(driver).items()
        boxes.update(get_boxes(driver))
        names.update(get_hidden_names(driver))

    ids = []
    for point in ((0.65, 0.15), (0.35, 0.12), (0.35, 0.5), (0.35, 0.88)):
        ids.append(drop_part(driver, "Neuron", get_canvas_point(driver.ui.diagram, *point)))
        assert_unchanged()
    late, *early = ids
    for source, target in ((X1, early[0]), (X2, early[2]), (early[0], late), (early[1], late), (late, output)):
        drag_link(driver, source, target)
        assert (source, target) in driver.network.get_parameters(target)
        assert_unchanged()
    assert names[late] == "h₁"
    assert find_unit(driver.network, "h4") == late
    driver.press_keys("Ctrl+Z", "Ctrl+Y")
    driver.document.open_experiment(plab.from_bytes(plab.to_bytes(driver.experiment), "wired.plab"), "Open")
    driver.process_events()
    assert_unchanged()
    driver.click(driver.find_button("Tidy"))
    assert list(get_hidden_names(driver).values()) == ["h₁", "h₂", "h₃", "h₄"]
    driver.press_keys("Ctrl+Z")
    assert_unchanged()


def test_deleting_a_neuron_leaves_the_others_unchanged(driver):
    driver.open_example("moons")
    boxes, names, first = get_boxes(driver), get_hidden_names(driver), driver.network.hidden[0].id
    driver.click(driver.ui.diagram, get_unit_center(driver.ui.diagram, first))
    driver.press_keys("Del")
    del boxes[first], names[first]
    assert (get_boxes(driver), get_hidden_names(driver)) == (boxes, names)


def test_dropped_neurons_do_not_overlap(driver):
    for point in np.random.default_rng(0).uniform(0.3, 0.7, (12, 2)).tolist():
        drop_part(driver, "Neuron", get_canvas_point(driver.ui.diagram, *point))
        boxes = list(driver.ui.diagram.network_layout.boxes.values())
        assert not any(box.intersects(other) for i, box in enumerate(boxes) for other in boxes[:i])
    assert len(boxes) == 15


@pytest.mark.parametrize("arrangement", [{"columns": [[0]]}, {"columns": [[0], [0]]}, {"numbers": [[2, 1], [3, 1]]}, 7])
def test_invalid_arrangement_is_rejected(arrangement):
    content = json.loads(plab.to_bytes(example("xor")))
    with pytest.raises(LabError, match="damaged"):
        plab.from_bytes(json.dumps({**content, "arrangement": arrangement}).encode(), "xor.plab")
