"""Building and changing a network on the diagram."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QApplication

from perceptron_lab import Network
from perceptron_lab.data.dataset import Dataset
from perceptron_lab.data.features import get_column_features
from perceptron_lab.experiment import edits
from perceptron_lab.experiment.examples import example
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.gui.base import theme
from perceptron_lab.gui.core.selection import Highlight
from perceptron_lab.network.layer import Parameter
from tests.support.diagram import (
    AND,
    CORNERS,
    NAND,
    OR,
    X1,
    X2,
    drag_link,
    drop_part,
    get_canvas_point,
    get_unit_center,
    predict_truth_table,
    type_and_confirm,
)


@pytest.fixture
def diagram(driver):
    return driver.ui.diagram


@pytest.fixture
def xor(driver):
    driver.open_example("xor-gates")
    driver.ui.diagram.setFocus()
    return driver.experiment


def choose_from_menu_bar(driver, title, text):
    bar, menu = driver.window.menuBar(), driver.window.menus.menus[title]
    driver.click(bar, bar.actionGeometry(menu.menuAction()).center())
    driver.click_menu_item(menu, text)


def choose_from_context_menu(driver, point, *texts):
    driver.move_mouse(driver.ui.diagram, point + QPointF(1, 0))  # Qt finds the hovered widget from a move event.
    driver.click(driver.ui.diagram, point, button=Qt.MouseButton.RightButton)
    for text in texts:
        driver.click_menu_item(QApplication.activePopupWidget(), text)


def tab_to(driver, widget):
    for _press in range(120):
        if widget.hasFocus():
            return
        driver.press_keys("Tab")
    raise AssertionError(f"Tab never reaches {widget}")


def test_xor_from_an_empty_canvas_with_the_mouse_alone(driver, diagram):
    driver.click(driver.ui.data.tiles["xor"])
    choose_from_menu_bar(driver, "&File", "New network")
    empty = driver.experiment
    assert empty.network.units == empty.network.inputs

    nand = drop_part(driver, "NAND", get_canvas_point(diagram, 0.5, 0.22))
    or_gate = drop_part(driver, "OR", get_canvas_point(diagram, 0.5, 0.78))
    and_gate = drop_part(driver, "AND", get_canvas_point(diagram, 0.88, 0.5))
    for link in ((X1, nand), (X2, nand), (X1, or_gate), (X2, or_gate), (nand, and_gate), (or_gate, and_gate)):
        drag_link(driver, *link)
    (shown,) = [column for column in driver.ui.views["truth-table"].table_layout.columns if column.unit == and_gate]
    assert driver.ui.views["truth-table"].isVisible()
    assert [shown.format_cell(row) for row in range(4)] == ["0", "1", "1", "0"]
    assert [unit.id for unit in driver.network.outputs] == [and_gate]
    assert [driver.get_pixel_class(driver.ui.plane.plot, driver.map_to_plot(*point)) for point in CORNERS] == [
        0,
        1,
        1,
        0,
    ]

    driver.click(driver.find_button("Soften to sigmoid"))
    assert {unit.activation for unit in driver.network.units[2:]} == {"sigmoid"}
    initial_loss = driver.experiment.score.train.loss
    driver.click(driver.ui.toolbar.training.train)
    driver.wait_until(lambda: driver.experiment.progress.epoch > 3 or not driver.document.is_training)
    if driver.document.is_training:
        driver.click(driver.ui.toolbar.training.train)
    assert driver.experiment.score.train.loss < initial_loss
    assert np.round(predict_truth_table(driver)).tolist() == [0, 1, 1, 0]

    for _step in range(3 + 6 + 2):
        assert driver.experiment is not empty
        driver.click(driver.find_button("Undo"))
    assert driver.experiment is empty


def test_xor_from_an_empty_canvas_with_the_keyboard_alone(driver, diagram):
    tab_to(driver, driver.ui.data.tiles["xor"])
    driver.press_keys("Space", "Ctrl+N")
    empty = driver.experiment
    for part in ("AND", "OR", "NAND"):
        tab_to(driver, driver.ui.parts.buttons[part])
        driver.press_keys("Return")
    tab_to(driver, diagram)
    for source, target_keys in (
        (("Left", "Left", "Up"), ("Right", "Up")),
        ((), ("Right", "Down")),  # The neuron stays selected, so this is a second link from it.
        (("Down",), ("Right", "Up")),
        ((), ("Right", "Down")),
        (("Right", "Up"), ("Right",)),
        (("Down",), ("Right",)),
    ):
        driver.press_keys(*source, "Ctrl+L", *target_keys, "Return")
    assert predict_truth_table(driver) == [0, 1, 1, 0]
    assert not driver.experiment.score.is_misclassified.any()

    tab_to(driver, driver.find_button("Soften to sigmoid"))
    driver.press_keys("Space")
    initial_loss = driver.experiment.score.train.loss
    driver.press_keys("F6")
    driver.wait_for_training()
    assert driver.experiment.score.train.loss < initial_loss
    driver.press_keys(*["Ctrl+Z"] * (3 + 6 + 2))
    assert driver.experiment is empty


@pytest.mark.parametrize(
    ("source", "target", "reason"), [(AND, NAND, "loop"), (X1, OR, "already linked"), (OR, X1, "An input")]
)
def test_invalid_link_is_rejected_with_reason(driver, xor, source, target, reason):
    drag_link(driver, source, target)
    assert reason in driver.popover_text
    assert driver.experiment is xor


def test_skip_link_is_routed_around_neurons(driver, diagram):
    driver.document.open_experiment(replace(example("xor"), network=Network.dense([2, 2, 3, 2, 1])), "")
    output = driver.network.outputs[0].id
    drag_link(driver, X1, output)
    points = diagram.network_layout.sample_link(Parameter(X1, output), np.linspace(0.02, 0.98, 200))
    assert not any(box.contains(point) for box in diagram.network_layout.boxes.values() for point in points)
    assert all(map(diagram.network_layout.viewport.contains, points))
    assert not any(a.intersects(b) for a, b in combinations(diagram.network_layout.labels.values(), 2))


def test_dragging_either_end_of_a_link_keeps_its_weight(driver, diagram, xor):
    driver.drag(diagram, diagram.network_layout.get_handles(Parameter(X1, NAND))[1], get_unit_center(diagram, AND))
    assert driver.network.find_parameter(Parameter(X1, NAND)) is None
    assert driver.network.get_value(Parameter(X1, AND)) == -0.5
    driver.drag(diagram, diagram.network_layout.get_handles(Parameter(X1, AND))[0], get_unit_center(diagram, X2))
    assert driver.network.get_value(Parameter(X2, AND)) == -0.5
    driver.press_keys("Ctrl+Z", "Ctrl+Z")
    assert driver.experiment is xor


def test_gate_dropped_on_link_is_inserted(driver, diagram, xor):
    new = drop_part(driver, "NOT", diagram.network_layout.sample_link(Parameter(OR, AND), np.array([0.5]))[0])
    assert driver.network.find_parameter(Parameter(OR, AND)) is None
    assert driver.network.get_value(Parameter(new, AND)) == 0.5
    assert predict_truth_table(driver) == [1, 0, 0, 0]


def test_dropping_adds_neuron_layer_and_input(driver, diagram, xor):
    drop_part(driver, "Neuron", get_unit_center(diagram, NAND))
    assert [len(column) for column in driver.network.layer_units] == [2, 3, 1]
    drop_part(driver, "Layer", get_canvas_point(diagram, 0.3, 0.5))
    assert [len(column) for column in driver.network.layer_units] == [2, 2, 3, 1]
    assert predict_truth_table(driver) == [0, 1, 1, 0]
    drop_part(driver, "Input", get_canvas_point(diagram, 0.3, 0.5))
    driver.click_menu_item(QApplication.activePopupWidget(), "x₁x₂")
    assert driver.experiment.names[driver.network.inputs[2].id] == "x₁x₂"


def test_part_drag_shows_preview_and_escape_cancels(driver, diagram, xor):
    point = get_canvas_point(diagram, 0.75, 0.85)
    drop_part(driver, "OR", point, release=False)
    assert driver.get_pixel_color(diagram, point + QPointF(0, 20)) != driver.get_pixel_color(
        diagram, point + QPointF(80, 20)
    )
    driver.press_keys("Esc")
    driver.release_mouse(diagram, point)
    assert driver.experiment is xor


def test_move_is_one_undo_step_and_tidy_resets_positions(driver, diagram, xor):
    start, destination = get_unit_center(diagram, OR), get_canvas_point(diagram, 0.7, 0.8)
    driver.drag(diagram, start, destination, release=False)
    driver.press_keys("Esc")
    driver.release_mouse(diagram, destination)
    assert driver.experiment is xor
    driver.drag(diagram, start, destination)
    assert (get_unit_center(diagram, OR) - destination).manhattanLength() < 3
    driver.press_keys("Alt+Left")
    assert get_unit_center(diagram, OR).x() < destination.x() - 8
    driver.click(driver.find_button("Tidy"))
    assert get_unit_center(diagram, OR) == start
    driver.press_keys("Ctrl+Z", "Ctrl+Z", "Ctrl+Z")
    assert driver.experiment is xor


def test_rubber_band_copy_paste_and_delete(driver, diagram, xor):
    driver.drag(diagram, get_canvas_point(diagram, 0.35, 0.01), get_canvas_point(diagram, 0.65, 0.99))
    assert driver.document.selection.units == (NAND, OR)
    driver.press_keys("Ctrl+C", "Ctrl+V")
    assert driver.network.layers[0].values[:, 2:].tolist() == xor.network.layers[0].values.tolist()
    assert predict_truth_table(driver) == [0, 1, 1, 0]
    driver.press_keys("Ctrl+D")
    assert len(driver.network.layer_units[1]) == 6
    driver.press_keys("Del", "Ctrl+A", "Ctrl+X")
    assert driver.network.units == driver.network.inputs
    driver.press_keys("Ctrl+V")
    assert predict_truth_table(driver) == [0, 1, 1, 0]


def test_dragging_and_typing_numbers_and_names(driver, diagram, xor):
    link = Parameter(X1, OR)
    label = diagram.network_layout.get_label_center(link)
    driver.drag(diagram, label, label - QPointF(0, 30))
    assert driver.network.get_value(link) == 0.8
    driver.double_click(diagram, label)
    type_and_confirm(driver, "one")
    assert "not a number" in driver.popover_text
    driver.press_keys("Ctrl+A")
    type_and_confirm(driver, "-1/4")
    assert driver.network.get_value(link) == -0.25

    driver.document.set_options(shows_thresholds=True)
    driver.double_click(diagram, diagram.network_layout.get_bias_box(AND).center())
    assert diagram.inline_field.text() == "0.7"
    type_and_confirm(driver, "2")
    assert driver.network.get_value(Parameter(None, AND)) == -2
    driver.press_keys("F2")
    type_and_confirm(driver, "<b>&")
    assert driver.experiment.names[AND] == "<b>&"
    driver.press_keys(*["Ctrl+Z"] * 4)
    assert driver.experiment is xor


def test_context_menus_mute_freeze_and_change_roles(driver, diagram, xor):
    choose_from_context_menu(driver, get_unit_center(diagram, NAND), "Muted")
    assert predict_truth_table(driver) == [0, 0, 0, 0]
    choose_from_context_menu(driver, diagram.network_layout.get_label_center(Parameter(OR, AND)), "Frozen")
    assert driver.network.is_frozen(Parameter(OR, AND))
    choose_from_context_menu(driver, get_unit_center(diagram, OR), "Frozen")
    assert all(map(driver.network.is_frozen, driver.network.get_parameters(OR)))
    assert not any(map(driver.network.is_frozen, driver.network.get_parameters(NAND)))
    choose_from_context_menu(driver, get_unit_center(diagram, OR), "Output")
    assert "feeds no other" in driver.popover_text
    choose_from_context_menu(driver, get_unit_center(diagram, AND), "Output")
    assert not driver.network.outputs
    driver.select_from_menu(diagram.controls.outputs, "Add an output")
    assert len(driver.network.outputs) == 1


def test_zoom_pan_and_fit(driver, diagram, xor):
    start = diagram.network_layout.boxes[NAND]
    driver.scroll_wheel(diagram, start.center(), 4)
    zoomed = diagram.network_layout.boxes[NAND]
    assert zoomed.width() > 1.5 * start.width()
    assert zoomed.contains(start.center())
    driver.drag(diagram, QPoint(200, 200), QPoint(170, 200), modifiers=Qt.KeyboardModifier.AltModifier)
    assert diagram.network_layout.boxes[NAND] == zoomed.translated(-30, 0)
    driver.press_keys("Ctrl+0")
    assert diagram.network_layout.boxes[NAND] == start
    assert driver.experiment is xor


def test_link_added_during_training_is_trained(driver, diagram):
    driver.document.open_experiment(edits.with_settings(example("xor"), epochs=None, until_solved=False), "")
    driver.click(driver.ui.toolbar.training.train)
    driver.wait_until(lambda: driver.experiment.progress.epoch > 0)
    skip = Parameter(X1, driver.network.outputs[0].id)
    drag_link(driver, *skip)
    first = driver.network.get_value(skip)
    driver.wait_until(lambda: driver.network.get_value(skip) != first)
    assert driver.document.is_training


def test_selected_row_dims_links_with_zero_signal(driver, diagram, xor):
    def measure_tint(link):
        color = driver.get_pixel_color(diagram, diagram.network_layout.sample_link(link, np.array([0.2]))[0])
        return color.blue() - color.red()

    before = measure_tint(Parameter(X1, OR)), measure_tint(Parameter(X2, OR))
    driver.document.update_selection(row=CORNERS.index([0, 1]))
    assert xor.data.inputs[driver.document.selection.row].tolist() == [0, 1]
    assert measure_tint(Parameter(X1, OR)) < before[0] / 2
    assert measure_tint(Parameter(X2, OR)) == before[1]


def test_highlight_dims_other_units_and_animation_stops(driver, diagram, xor):
    corner = diagram.network_layout.boxes[OR].topRight() + QPointF(-12, 12)
    before, link = driver.get_pixel_color(diagram, corner), Parameter(NAND, AND)
    driver.document.update_selection(
        highlight=Highlight(frozenset([AND, 99]), frozenset([link]), -1, {link: "δ", 99: ""})
    )
    assert driver.get_pixel_color(diagram, corner).lightness() > before.lightness() + 20
    assert diagram.flow.state() == diagram.flow.State.Running
    driver.wait_until(lambda: diagram.flow.state() == diagram.flow.State.Stopped)


def test_wide_layers_collapse_into_blocks(driver, diagram):
    rng = np.random.default_rng(0)
    data = Dataset.from_labels(rng.random((20, 784)), np.arange(20) % 10)
    network = Network.dense([784, 128, 10], output="softmax")
    driver.document.open_experiment(Experiment(network, data, get_column_features(784)), "")
    assert list(diagram.network_layout.blocks) == [0, 1]
    assert driver.get_pixel_color(diagram, diagram.network_layout.blocks[1].center()) != QColor(theme.LIGHT.card)
    driver.click(diagram, diagram.network_layout.blocks[1].center())
    assert driver.network.locations[driver.document.active_unit][0] == 1
    driver.click(diagram.inputs_button)
    assert len(diagram.inputs_button.menu().actions()) < 40
    driver.press_keys("Down", "Right", "Return")
    assert len(driver.network.inputs) == 783


def test_keyboard_selects_moves_edits_and_deletes_link(driver, xor):
    driver.press_keys("Ctrl+K", "Ctrl+K")
    assert driver.document.selection.link == (OR, AND)
    driver.press_keys("Ctrl+Shift+L", "Left", "Return", "Alt+Up")
    assert driver.network.get_value(Parameter(X2, AND)) == 0.6
    driver.press_keys("Ctrl+Shift+F")
    assert driver.window.menus.actions["freeze"].isChecked()
    driver.press_keys("Return")
    type_and_confirm(driver, "3")
    assert driver.network.get_value(Parameter(X2, AND)) == 3
    driver.press_keys("Del")
    assert driver.network.get_parameters(AND) == [(NAND, AND), (None, AND)]


def test_context_menu_starts_link_and_rename(driver, diagram, xor):
    choose_from_context_menu(driver, get_unit_center(diagram, X1), "Link to…")
    driver.click(diagram, get_unit_center(diagram, AND))
    assert driver.network.find_parameter(Parameter(X1, AND))
    choose_from_context_menu(driver, get_unit_center(diagram, OR), "Rename")
    type_and_confirm(driver, "either")
    assert driver.experiment.names[OR] == "either"


def test_clicked_part_does_not_overlap_other_units(driver, diagram):
    driver.press_keys("Ctrl+N")
    drop_part(driver, "OR", get_canvas_point(diagram, 0.5, 0.5))
    for part in ("AND", "Neuron"):
        driver.click(driver.ui.parts.buttons[part])
        assert not any(a.intersects(b) for a, b in combinations(diagram.network_layout.boxes.values(), 2))
    assert len(diagram.network_layout.boxes) == 5
