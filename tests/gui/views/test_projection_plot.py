import numpy as np
from PySide6.QtCore import QPointF

from perceptron_lab.gui.plotting.axes import AXIS_WIDTH
from perceptron_lab.insight.geometry.projection import Projection


def test_projection_is_still_during_training_and_states_its_agreement(driver):
    driver.open_example("iris")
    document, plot, planes = driver.document, driver.ui.plane.plot, set()
    document.changed.connect(lambda: planes.add(document.input_slice) if document.is_training else None)
    driver.train_to_completion()
    driver.wait_until(lambda: not document.projection_tracker.worker.is_busy)
    plane = document.input_slice
    assert len(planes) == 1 and isinstance(plane, Projection)
    points = np.array([plot.transform.to_data(QPointF(*position)) for position in plot.positions.tolist()])
    colors = driver.experiment.predict(plane.to_rows(points)).argmax(axis=1)
    count = (colors == document.score.outputs.argmax(axis=1)).sum()
    assert count >= 0.95 * 150 and f"{1000 * count // 150 / 10:g}% of the rows" in plot.plane_caption


def test_slice_is_a_choice_and_test_points_can_be_hidden(driver):
    driver.open_example("iris")
    plot, slices = driver.ui.plane.plot, driver.ui.plane.slices
    driver.select_from_menu(slices.mode, "Slice")
    assert driver.document.input_slice.axes == (0, 1) and slices.slots[0].isVisible()
    assert plot.transform.box.left() > AXIS_WIDTH + 12  # The long y axis name has its own margin.
    driver.select_from_menu(slices.mode, "Projection")
    assert "match the network" in plot.plane_caption and not slices.slots[0].isVisible()
    driver.window.menus.actions["shows_test_rows"].trigger()
    assert (np.isnan(plot.positions[:, 0]) == driver.experiment.data.is_test).all()
