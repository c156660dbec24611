"""Tests of the truth table, threshold form, activation conversion and the perceptron rule page."""

import numpy as np
from PySide6.QtCore import QPointF
from PySide6.QtGui import QImage, QPainter

from perceptron_lab.experiment import edits
from perceptron_lab.gui.views.plane.rule_step import paint_rule_step
from perceptron_lab.training.stops import Stop
from tests.support.neuron_panel import enter_parameters, get_parameters


def read_table(driver):
    layout = driver.ui.views["truth-table"].table_layout
    return {f"{c.title} {c.gate}".strip(): "".join(map(c.format_cell, layout.rows)) for c in layout.columns}


def click_cell(driver, row, title):
    page = driver.ui.views["truth-table"]
    driver.click(page, page.table_layout.get_cell_rect(row, list(read_table(driver)).index(title)).center())


def open_rule_page(driver):
    driver.click(driver.ui.neuron_pane.tabs[driver.ui.rule])
    return driver.ui.rule


def step_to_mistake(driver):
    before = driver.network
    driver.click(driver.ui.rule.next_mistake)
    driver.wait_until(lambda: driver.network != before or driver.document.stop_reason)
    driver.wait_for_training()


def test_truth_table_shows_all_xor_neurons_and_rows(driver):
    assert driver.ui.views["truth-table"].isVisible()
    driver.open_example("xor-gates")
    assert read_table(driver) == {
        "x₁": "0011",
        "x₂": "0101",
        "h₁ NAND": "1110",
        "h₂ OR": "0111",
        "y AND": "0110",
        "Target": "0110",
    }
    click_cell(driver, None, "h₁ NAND")
    assert driver.ui.neuron.formula.note == "acts as NAND"
    click_cell(driver, 2, "x₁")
    assert driver.document.selection.row == 2


def test_click_or_space_flips_a_target(driver):
    click_cell(driver, 2, "Target")
    assert read_table(driver)["Target"] == "0011"
    assert not driver.experiment.score.is_misclassified.any()
    driver.press_keys("Down", "Down", "Space")
    assert read_table(driver)["Target"] == "0111"
    driver.press_keys("Ctrl+Z", "Ctrl+Z")
    assert read_table(driver)["Target"] == "0001"


def test_resizing_the_truth_table_resizes_the_network(driver):
    page = driver.ui.views["truth-table"]
    for text, input_count, output_count in [
        ("4 inputs", 4, 1),
        ("2 outputs", 4, 2),
        ("1 input", 1, 2),
        ("1 output", 1, 1),
    ]:
        driver.select_from_menu(page.size_button, text)
        assert driver.experiment.data.targets.shape == (2**input_count, output_count)
        assert [len(column) for column in driver.network.layer_units] == [input_count, output_count]
    assert get_parameters(driver) == [0.9, -0.6]
    driver.select_from_menu(page.size_button, "4 inputs")
    click_cell(driver, 0, "x₁")
    driver.press_keys("Up")
    assert driver.document.selection.row == page.table_layout.rows[-1] == 15


def test_threshold_form_negates_the_bias_in_formula_and_slider(driver):
    panel = driver.ui.neuron
    driver.select_from_menu(panel.form, "threshold θ")
    enter_parameters(driver, "1", "1", "1")
    assert get_parameters(driver) == [1, 1, -1]
    assert (panel.formula.text, panel.formula.note) == ("y = 1 if 1.00 x₁ + 1.00 x₂ > 1.00", "acts as AND")
    assert panel.rows[2].label.text() == "threshold θ"
    click_cell(driver, 1, "x₁")
    assert all(row.visibleRegion().boundingRect() == row.rect() for row in panel.rows)
    driver.click(driver.ui.neuron_pane.maximize_button)
    assert panel.substitution.text == "1.00 × 0 + 1.00 × 1 = 1 ≤ 1.00  →  y = 0"
    driver.select_from_menu(panel.form, "bias b")
    assert panel.substitution.text == "a = 1.00 × 0 + 1.00 × 1 − 1.00 = 0  →  y = 0"


def test_activation_conversion_with_frozen_and_muted_neurons(driver):
    driver.open_example("xor-gates")
    panel = driver.ui.neuron
    click_cell(driver, None, "h₂ OR")
    driver.click(driver.find_button("Soften to sigmoid"))
    driver.click(panel.freeze_button)
    assert all(row.lock_button.isVisible() and row.lock_button.isChecked() for row in panel.rows)
    frozen = [row.field.value for row in panel.rows]
    driver.click(driver.ui.data.tiles["or"])
    driver.train_to_completion()
    assert [row.field.value for row in panel.rows] == frozen
    driver.click(driver.find_button("Harden to step"))
    assert driver.experiment.score.outputs.ravel().tolist() == [0, 1, 1, 1]
    driver.click(panel.mute_button)
    assert read_table(driver)["h₂"] == "0000"


def test_training_does_not_update_a_parameter_during_its_slider_drag(driver):
    driver.open_example("circle")
    driver.document.apply_edit(lambda experiment: edits.with_settings(experiment, epochs=None), "")
    driver.click(driver.ui.toolbar.training.train)
    driver.wait_until(lambda: driver.experiment.progress.epoch > 0)
    row = driver.ui.neuron.rows[0]
    driver.drag(row.slider, None, QPointF(row.slider.width() * 0.6, 12), release=False)
    held_value, epoch = row.field.value, driver.experiment.progress.epoch
    driver.wait_until(lambda: driver.experiment.progress.epoch > epoch + 3)
    assert driver.network.get_value(row.parameter) == held_value
    driver.release_mouse(row.slider, QPointF(row.slider.width() * 0.6, 12))
    driver.wait_until(lambda: driver.network.get_value(row.parameter) != held_value)
    while driver.document.can_undo:
        driver.press_keys("Ctrl+Z")
        assert driver.network.trainable_mask.all()


def test_rule_page_shows_and_gate_updates_and_decision_lines(driver):
    enter_parameters(driver, "0", "0", "0")
    driver.enter_text(driver.ui.settings.controls["learning_rate"], "1")
    page = open_rule_page(driver)
    step_to_mistake(driver)
    assert page.summary.text() == "A mistake at (1, 1): y gave 0, and the target is 1."
    assert page.worksheet.texts[1:] == [f"{name} ← 0 + 1 × (1 − 0) × 1 = 1" for name in ("w₁", "w₂", "b")]
    before, after = page.equations.text().splitlines()
    assert "No line" in before
    assert "x₁ + x₂ + 1 = 0" in after

    step_to_mistake(driver)  # At (0, 0): from x₁ + x₂ + 1 = 0 to x₁ + x₂ = 0.
    step_to_mistake(driver)  # At (0, 1): on to x₁ − 1 = 0.
    assert get_parameters(driver) == [1, 0, -1]
    plot = driver.ui.plane.plot
    image = QImage(plot.size(), QImage.Format.Format_ARGB32)
    image.fill(0)
    with QPainter(image) as painter:
        paint_rule_step(painter, driver.document, plot.transform)

    def is_painted(x, y):
        position = driver.map_to_plot(x, y).toPoint()
        return any(
            image.pixelColor(position.x() + i, position.y() + j).alpha()
            for i, j in np.mgrid[-4:5, -4:5].reshape(2, -1).T.tolist()
        )

    assert [is_painted(0, 0), is_painted(1, 0.5), is_painted(0.5, 0.5)] == [True, True, False]

    click_cell(driver, 1, "Target")
    assert len(page.worksheet.texts) == 1


def test_rule_page_reports_xor_as_inseparable(driver):
    driver.click(driver.ui.data.tiles["xor"])
    driver.document.apply_edit(lambda experiment: edits.with_settings(experiment, epochs=None), "")
    page = open_rule_page(driver)
    driver.train_to_completion()
    assert driver.document.stop_reason == Stop.INSEPARABLE
    assert "No line separates" in page.summary.text()
