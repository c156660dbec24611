import numpy as np
import pytest

from perceptron_lab.gui.plotting.line_chart import LineChart, Series


@pytest.mark.parametrize(("min_loss", "decade_count"), [(0.2, 1), (0.088, 1), (0.08, 1), (0.07, 2), (0.009, 2)])
def test_logarithmic_axis_shows_all_values_without_an_empty_decade(qtbot, min_loss, decade_count):
    chart = LineChart()
    qtbot.addWidget(chart)
    chart.resize(600, 400)
    chart.set_series([Series("train", np.array([1, 2]), np.array([0.9, min_loss]), "accent")], epoch_limit=2)
    low, high = chart.view_box.viewRange()[1]
    assert low < np.log10(min_loss) and np.log10(0.9) < high
    assert int(high - low) == decade_count


def test_curve_is_painted_after_the_axis_moves_to_other_values(qtbot):
    chart = LineChart()
    qtbot.addWidget(chart)
    chart.resize(600, 400)
    chart.show()
    for value in (3e-12, 0.3):
        chart.set_series([Series("", np.array([0, 2]), np.array([value, value]), "#ff0000", 5)], epoch_limit=2)
        image = chart.grab().toImage()
        assert "#ff0000" in {image.pixelColor(300, y).name() for y in range(image.height())}
