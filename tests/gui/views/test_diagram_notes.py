from perceptron_lab.gui.base.painting import draw_pill
from perceptron_lab.gui.views.diagram import overlays


def test_bias_note_of_the_bottom_neuron_is_inside_the_diagram(driver, monkeypatch):
    driver.open_example("circle")
    driver.click(driver.find_button("Forward and backward"))
    driver.ui.views["calculation"].stepper.card.setFocus()
    driver.press_keys("End", "Left")  # The update of the last hidden neuron's bias.
    boxes = []
    monkeypatch.setattr(overlays, "draw_pill", lambda *arguments: boxes.append(draw_pill(*arguments)))
    driver.window.grab()
    assert boxes and all(map(driver.ui.diagram.network_layout.viewport.contains, boxes))
