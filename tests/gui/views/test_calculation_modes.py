"""The matrix form, the computational graph, likely causes and lessons' questions in the stepper."""

from itertools import combinations

import pytest
from PySide6.QtCore import QRectF
from PySide6.QtWidgets import QApplication

from perceptron_lab import Network
from perceptron_lab.experiment import edits
from perceptron_lab.experiment.examples import example
from perceptron_lab.insight.calculation.expressions import format_plain
from perceptron_lab.insight.trace import Address
from tests.support.presentation import start_presentation


@pytest.fixture
def stepper(driver):
    driver.open_example("backprop-step")
    driver.click(driver.find_button("Forward and backward"))
    return driver.ui.calculation.stepper


def read_graph_labels(card):
    card.grab()
    rects = [rect for _text, rect in card.labels]
    assert all(QRectF(card.rect()).contains(rect) for rect in rects)
    assert not any(first.intersects(second) for first, second in combinations(rects, 2))
    return [float(text.replace("−", "-")) for text, _rect in card.labels]


def test_graph_draws_each_value_and_derivative_and_restores_the_pane(driver, stepper):
    height = driver.ui.neuron_pane.height()
    driver.document.update_selection(units=(driver.find_unit_id("h₁"),))
    driver.press_keys("Ctrl+G")
    delta, weights = 0.008771355, (0.15, 0.2)
    expected = [
        x for z, w in zip((0.05, 0.1), weights, strict=True) for x in (z, delta * w, w, delta * z, z * w, delta)
    ]
    expected += [0.35, delta, 0.3775, delta, 0.593269992, 0.036350306, 0.298371109, 1]
    assert read_graph_labels(stepper.graph_card) == pytest.approx(expected, rel=5e-3)
    driver.click(stepper.next)
    assert stepper.graph_card.graph.title == "Graph of h₂"
    driver.select_from_menu(stepper.mode, "Steps")
    assert driver.ui.neuron_pane.height() == height


def test_context_menu_and_presentation_open_the_graph(driver):
    driver.open_example("backprop-step")
    driver.document.update_selection(units=(driver.find_unit_id("h₂"),))
    driver.ui.diagram.setFocus()
    driver.press_keys("Shift+F10")
    menu = QApplication.activePopupWidget()
    (text,) = [action.text() for action in menu.actions() if action.text().startswith("Computational graph")]
    driver.click_menu_item(menu, text)
    card = driver.ui.calculation.stepper.graph_card
    assert card.isVisible() and card.graph.title == "Graph of h₂"
    slide_card = start_presentation(driver).slide.views.calculation.stepper.graph_card
    driver.press_keys("Ctrl+G")
    assert slide_card.isVisible() and len(read_graph_labels(slide_card)) == 20


def test_wide_network_opens_in_matrix_form(driver, stepper):
    wide = edits.with_network(example("spiral"), Network.dense([2, 40, 1]))
    driver.document.open_experiment(wide, "Open")
    assert stepper.mode.value == "matrix" and len(stepper.worksheet) < 40
    for _index in range(len(stepper.worksheet)):
        stepper.card.grab()
        driver.press_keys("F8")
    assert stepper.card.step.title == "Loss after the update"
    driver.document.update_selection(units=(driver.find_unit_id("y"),))
    assert stepper.card.step.title == "Layer 2: weighted sums"
    driver.select_from_menu(stepper.more, "Copy as Markdown")
    driver.wait_until(lambda: driver.popover_text == "Copied.")
    assert r"\underset{40 \times 1}" in QApplication.clipboard().text()
    driver.press_keys("Ctrl+G")
    assert stepper.graph_card.graph.omitted_count == 38 and len(read_graph_labels(stepper.graph_card)) == 22


def test_wrong_value_is_told_its_cause(driver, stepper):
    driver.enter_text(stepper.answer, "0.0275")
    assert stepper.card.note.startswith("The bias seems to be left out")


def test_open_question_hides_its_numbers_in_every_mode(driver, stepper):
    stepper.follow_question(Address("loss"), True)
    assert (stepper.card.step.title, format_plain(stepper.card.step.result)) == ("Loss", "?")
    assert not stepper.card.step.substitution and not stepper.answer.isVisible()
    driver.press_keys("F7")
    assert format_plain(stepper.card.step.result) == "0.0236"
    for mode in ("Matrices", "Computational graph", "Chain rule", "Gradient check"):
        driver.select_from_menu(stepper.mode, mode)
        assert stepper.worksheet is None and "question first" in stepper.message.text()
    stepper.follow_question(Address("loss"), False)
    assert format_plain(stepper.card.step.result) == "0.2984"
