import pytest
from PySide6.QtCore import QPointF

from perceptron_lab.gui.base import theme
from perceptron_lab.network.layer import Parameter
from tests.support.neuron_panel import enter_parameters, get_parameters


def test_one_slider_drag_solves_the_default_experiment_and_can_be_undone(driver):
    assert driver.ui.toolbar.metrics.correct.text == "3 of 4"
    assert "sliders" in driver.ui.notice.label.text()
    before, slider = get_parameters(driver), driver.ui.neuron.rows[0].slider
    driver.drag(slider, QPointF(slider.map_to_x(90), 12), QPointF(slider.map_to_x(50), 12))
    weight = get_parameters(driver)[0]
    assert weight == pytest.approx(0.5, abs=0.011)
    assert driver.ui.neuron.rows[0].field.text() == repr(weight) == repr(round(weight, 2))
    assert driver.ui.toolbar.metrics.correct.text == "4 of 4"

    driver.press_keys("Ctrl+Z")
    assert get_parameters(driver) == before
    assert not driver.ui.toolbar.undo.isEnabled()
    driver.click(driver.ui.toolbar.redo)
    assert get_parameters(driver)[0] == weight


def test_escape_cancels_a_slider_drag_and_arrow_keys_step_the_value(driver):
    before, slider = get_parameters(driver), driver.ui.neuron.rows[2].slider
    driver.drag(slider, None, QPointF(slider.width() - 20, 12), release=False)
    assert get_parameters(driver) != before
    driver.press_keys("Esc")
    driver.release_mouse(slider)
    assert get_parameters(driver) == before
    driver.press_keys("Right")
    assert get_parameters(driver)[2] == -0.55


def test_field_parses_unicode_minus_and_slider_range_expands(driver):
    enter_parameters(driver, "−0.5", "37", "0,125")
    assert get_parameters(driver) == [-0.5, 37, 0.125]
    assert driver.ui.neuron.formula.text == "y = step( −0.50 x₁ + 37.00 x₂ + 0.125 )"
    slider = driver.ui.neuron.rows[1].slider
    assert 0 < slider.value() < slider.maximum()


@pytest.mark.parametrize("text", ["abc", "nan", "1e999"])
def test_field_rejects_non_numeric_and_non_finite_input(driver, text):
    before = get_parameters(driver)
    enter_parameters(driver, text)
    assert get_parameters(driver) == before
    assert "not a number" in driver.popover_text
    assert driver.ui.neuron.rows[0].field.text() == "0.9"


def test_overflowing_weights_render_without_nan(driver):
    driver.open_example("slope")
    enter_parameters(driver, "1e308", "-1e308", "1e308")
    driver.move_mouse(driver.ui.plane.plot)
    driver.window.grab()
    assert driver.ui.toolbar.metrics.train_loss.text == "too large"
    assert "nan" not in " ".join(driver.ui.plane.plot.readout).lower()


def test_selecting_a_dataset_preserves_parameters(driver):
    enter_parameters(driver, "1", "1", "-1")
    for name, correct in [("nand", "0 of 4"), ("or", "2 of 4"), ("xor", "1 of 4"), ("and", "4 of 4")]:
        driver.click(driver.ui.data.tiles[name])
        assert get_parameters(driver) == [1, 1, -1]
        assert driver.ui.toolbar.metrics.correct.text == correct


def test_editing_the_output_bias_updates_every_readout(driver):
    driver.open_example("circle")
    plot, score = driver.ui.plane.plot, driver.ui.toolbar.metrics
    bias = driver.ui.neuron.get_row(Parameter(None, driver.find_unit_id("y")))
    driver.enter_text(bias.field, "-9")
    driver.move_mouse(plot, driver.map_to_plot(3, 0))
    before = (
        score.train_loss.text,
        score.test_loss.text,
        plot.readout[1],
        driver.get_pixel_class(plot, driver.map_to_plot(-3, 0.3)),
    )
    driver.press_keys("Ctrl+A", "8", "Return")
    after = (
        score.train_loss.text,
        score.test_loss.text,
        plot.readout[1],
        driver.get_pixel_class(plot, driver.map_to_plot(-3, 0.3)),
    )
    assert all(old != new for old, new in zip(before, after, strict=True))


def test_theme_toggle_repaints_cards(driver):
    driver.press_keys("Ctrl+Shift+D")
    pane = driver.ui.neuron_pane
    assert driver.get_pixel_color(pane, QPointF(pane.width() - 60, 4)).name() == theme.DARK.card
    driver.press_keys("Ctrl+Shift+D")
    assert driver.get_pixel_color(pane, QPointF(pane.width() - 60, 4)).name() == theme.LIGHT.card


def test_every_pane_can_be_maximized_and_restored(driver):
    for pane in driver.ui.panes:
        size = pane.size()
        driver.click(pane.maximize_button)
        assert pane.width() > 1200
        assert pane.height() > 500
        driver.click(pane.maximize_button)
        assert pane.size() == size
