"""Legend, labels and messages of the plot and the data view."""

from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QPointF, Qt

from perceptron_lab.data.tables.reading import read_table
from perceptron_lab.data.tables.selection import build_dataset, select_columns
from perceptron_lab.experiment import plab
from perceptron_lab.experiment.defaults import build_experiment
from perceptron_lab.gui.base import theme
from perceptron_lab.gui.table_import import page as import_page
from perceptron_lab.gui.views.plane.lines import Segment, layout_labels
from perceptron_lab.insight.geometry.decision_lines import compute_line
from perceptron_lab.insight.geometry.hidden_space import describe_overlaps


def wait_for_separability(driver):
    bar = driver.ui.plane.separability
    driver.wait_until(lambda: bar.result, 30)
    return bar


def get_legend_texts(driver):
    return [entry.text for entry in driver.ui.plane.legend.entries]


def test_reloaded_drawing_keeps_its_bounds(driver):
    driver.click(driver.ui.data.draw_button)
    driver.click(driver.ui.plane.plot, driver.map_to_plot(0.4, 0.6))
    drawn, home = driver.experiment.data, driver.document.input_slice.extent
    driver.document.open_experiment(plab.from_bytes(plab.to_bytes(driver.experiment), ""), "")
    assert (driver.experiment.data.bounds, driver.document.input_slice.extent) == (drawn.bounds, home)
    flat = replace(driver.experiment, data=replace(drawn, bounds=(0, 0, 0, 1)))
    with pytest.raises(ValueError, match="sheet"):
        plab.from_bytes(plab.to_bytes(flat), "")


def test_dragging_a_point_with_auto_retrain_retrains_the_network(driver):
    driver.open_example("circle")
    driver.press_keys("Ctrl+I")
    driver.wait_for_training()
    plot, before = driver.ui.plane.plot, driver.experiment
    row = before.splits.train[0]
    transform, start = plot.transform, QPointF(*plot.positions[row])
    driver.click(plot, start)
    assert driver.experiment.data is before.data and driver.document.selection.row == row
    driver.drag(plot, start, driver.map_to_plot(5, 5))
    driver.wait_for_training()
    assert driver.experiment.data.inputs[row] == pytest.approx([5, 5], abs=0.1)
    assert plot.transform == transform and driver.network != before.network
    driver.press_keys("Ctrl+Z")
    assert driver.experiment.data is before.data


def test_changing_the_dataset_resets_the_viewport(driver):
    driver.open_example("circle")
    plot = driver.ui.plane.plot
    for change in (lambda: driver.open_example("circle"), lambda: driver.click(driver.ui.data.tiles["spiral"])):
        driver.scroll_wheel(plot, None, 3)
        assert plot.fit_button.isVisible()
        change()
        assert not plot.fit_button.isVisible()


def test_the_message_names_only_the_table_settings_that_were_reset(driver):
    driver.open_example("iris")
    driver.ui.data.document.apply_edit(lambda experiment: build_experiment(experiment.data), "Import")
    driver.click(driver.ui.data.tiles["circle"])
    assert "are reset: L2 (weight decay). " in driver.popover_text


def test_replacing_the_output_layer_shows_a_message(driver):
    driver.open_example("xor-gates")
    plot = driver.ui.plane.plot
    driver.click(driver.ui.data.draw_button)
    driver.click(plot, driver.map_to_plot(0.5, 0.2))
    assert driver.popover_text == ""
    driver.click(plot.drawing_toolbar.chips[2])
    driver.click(plot, driver.map_to_plot(1.3, 0.5))
    assert driver.popover_text == (
        "To fit this data, the network now has 3 softmax outputs. The optimizer is now SGD. Undo takes this back."
    )
    driver.click(driver.ui.data.more.button)
    driver.click(driver.ui.data.tiles["hills"])
    assert "1 linear output." in driver.popover_text


def test_overlap_marker_is_painted_above_the_points(driver):
    driver.open_example("circle")
    bar = wait_for_separability(driver)
    driver.click(bar.button)
    rows, coefficients = bar.result.overlap
    position = driver.map_to_plot(*(coefficients @ driver.experiment.data.inputs[rows] / 2))
    assert driver.get_pixel_color(driver.ui.plane.plot, position).name() == theme.LIGHT.bad


def test_applying_the_line_hides_the_button_and_the_error_legend_entry(driver):
    bar, size = wait_for_separability(driver), driver.ui.plane.plot.size()
    assert "mistake" in get_legend_texts(driver)
    driver.click(bar.button)
    assert not bar.button.isVisible() and get_legend_texts(driver) == ["0", "1"]
    assert driver.ui.plane.plot.size() == size
    driver.press_keys("Ctrl+Z")
    assert bar.button.isVisible()


def test_multi_output_messages_name_the_selected_output(driver):
    driver.open_example("half-adder")
    for unit, name in zip(driver.network.outputs, driver.experiment.data.target_names, strict=True):
        driver.document.update_selection(units=(unit.id,))
        assert wait_for_separability(driver).label.text().endswith(f"for {name}.")
    driver.open_example("backprop-step")
    assert get_legend_texts(driver) == ["Showing y₁:", "0", "1"]


def test_legend_and_separability_bar_use_one_row_when_they_fit(driver):
    driver.open_example("spiral")
    page, bar = driver.ui.plane, wait_for_separability(driver)
    assert page.height() - page.plot.height() == 22
    assert bar.label.x() >= page.legend.width() and bar.label.width() >= bar.label.sizeHint().width()


def test_line_labels_do_not_overlap_points_or_lines(driver):
    driver.open_example("xor-gates")
    plot, input_slice = driver.ui.plane.plot, driver.document.input_slice
    boxes = layout_labels(plot.scene, plot.transform, plot.positions, [])
    assert len(boxes) == 2
    lines = [
        Segment.from_line(compute_line(driver.experiment, input_slice, unit_id), plot.transform) for unit_id in boxes
    ]
    covered = [*plot.positions, *(line.get_point(fraction) for line in lines for fraction in np.linspace(0, 1, 200))]
    assert not any(box.contains(QPointF(*position)) for box in boxes.values() for position in covered)


def test_hidden_space_labels_coincident_rows(driver):
    driver.open_example("xor-gates")
    messages = describe_overlaps(driver.experiment, driver.ui.views["hidden-space"].plot.space)
    assert messages == {1: "(0, 1) and (1, 0) both land here"}


def test_enter_selects_a_tile_and_a_collapsed_selection_shows_its_name(driver):
    panel = driver.ui.data
    driver.click(panel.more.button)
    panel.tiles["moons"].setFocus()
    driver.press_keys("Return")
    assert (driver.experiment.data.source, panel.name_label.text) == ("moons", "")
    driver.click(panel.more.button)
    assert panel.name_label.text == "Moons"


def test_plot_shows_focus_and_clears_the_readout_on_resize(driver):
    plot = driver.ui.plane.plot
    plot.setFocus(Qt.FocusReason.TabFocusReason)
    driver.press_keys("Space")
    assert driver.get_pixel_color(plot, plot.transform.box.topLeft() + QPointF(40, 0)).name() == theme.LIGHT.accent
    driver.move_mouse(plot)
    assert plot.readout
    driver.window.resize(1300, 660)
    driver.process_events()
    assert not plot.readout


def test_import_button_opens_the_file_dialog(driver, monkeypatch):
    titles = []
    monkeypatch.setattr(import_page.dialogs, "ask_open_path", lambda _parent, title, _kinds: titles.append(title))
    driver.click(driver.ui.data.import_button)
    assert titles == ["Import a table"]


def test_default_axes_are_numeric_columns(driver, tmp_path):
    rows = [f"{'ab'[n % 2]},{n * 7 % 20 + 0.5},{n % 7 * 100.5 if n % 9 else ''},{'pq'[n > 20]}" for n in range(40)]
    (tmp_path / "t.csv").write_text("\n".join(["site,length,mass,kind", *rows]))
    table = read_table(tmp_path / "t.csv")
    driver.document.open_experiment(build_experiment(build_dataset(table, select_columns(table, "kind")), [2]), "")
    driver.process_events()
    driver.select_from_menu(driver.ui.plane.slices.mode, "Slice")
    assert driver.ui.plane.plot.scene.axis_names == ["length", "mass"]
    assert driver.ui.data.name_label.text == "t.csv"


def test_overlap_proof_closes_when_all_rows_become_correct(driver):
    driver.open_example("xor-gates")
    bar, field = driver.ui.plane.separability, driver.ui.neuron.rows[0].field
    driver.enter_text(field, "-1")
    driver.wait_until(lambda: bar.result)
    driver.click(bar.button)
    assert bar.explanation.isVisible()
    driver.press_keys("Ctrl+Z")
    assert not bar.explanation.isVisible()
    driver.click(bar.button)
    assert bar.explanation.isVisible()
