"""Each built-in lesson can be completed in the GUI by following its instructions."""

import pytest
from PySide6.QtWidgets import QLabel

from perceptron_lab import translation
from perceptron_lab.experiment import speed
from perceptron_lab.gui.views.diagram.headers import LayerHeader
from perceptron_lab.gui.widgets.buttons import Button
from perceptron_lab.lessons import catalog
from tests.support.diagram import drag_link, drop_part, get_canvas_point, get_unit_center
from tests.support.drawing import SEVEN, draw_strokes
from tests.support.lessons import (
    BUILTIN_LESSONS,
    enter_answers,
    get_goal_states,
    open_lesson,
    set_neuron_values,
    set_setting,
)
from tests.support.plane import get_handles


def click_and_wait(driver, name):
    driver.click(driver.find_button(name))
    driver.wait_for_training()


def run_training(driver):
    driver.train_to_completion()


def drag_line(driver, start, end):
    driver.drag(driver.ui.plane.plot, driver.map_to_plot(*start), driver.map_to_plot(*end))


def drag_handle(driver, handle_index, target):
    driver.drag(driver.ui.plane.plot, get_handles(driver)[handle_index], driver.map_to_plot(*target))


def select_unit(driver, name):
    driver.click(driver.ui.diagram, get_unit_center(driver.ui.diagram, driver.find_unit_id(name)))


def set_layer_activation(driver, name):
    driver.select_from_menu(get_layer_header(driver, 0).activation, name)


def choose_sigmoid(driver):
    before = driver.experiment
    driver.select_from_menu(driver.ui.neuron.activation, "sigmoid")
    assert driver.ui.neuron.plot.isVisible()
    assert driver.network.parameters.tolist() == before.network.parameters.tolist()


def get_layer_header(driver, index):
    return [header for header in driver.ui.diagram.findChildren(LayerHeader) if header.isVisible()][index]


def click_repeatedly(driver, button, click_count):
    for _click in range(click_count):
        driver.click(button)


def show_separability_proof(driver):
    driver.wait_until(driver.ui.plane.separability.button.isVisible)
    click_and_wait(driver, "Show why")


def build_xor(driver):
    nand_gate, or_gate, and_gate = (
        drop_part(driver, part, get_canvas_point(driver.ui.diagram, *position))
        for part, position in (("NAND", (0.5, 0.22)), ("OR", (0.5, 0.78)), ("AND", (0.88, 0.5)))
    )
    for link in (
        (0, nand_gate),
        (1, nand_gate),
        (0, or_gate),
        (1, or_gate),
        (nand_gate, and_gate),
        (or_gate, and_gate),
    ):
        drag_link(driver, *link)


def build_half_adder(driver):
    build_xor(driver)
    carry = drop_part(driver, "AND", get_canvas_point(driver.ui.diagram, 0.88, 0.9))
    drag_link(driver, 0, carry)
    drag_link(driver, 1, carry)


def select_successful_seed(driver):
    page = driver.ui.views["seeds"]
    click_and_wait(driver, "Train all")
    driver.wait_until(lambda: not page.worker.is_busy)
    successes = [trial.has_succeeded for trial in page.sweep.trials]
    assert not all(successes)
    driver.click(page.grid, page.grid.boxes[successes.index(True)].center())


def grow_to_two_layers_of_eight(driver):
    click_repeatedly(driver, get_layer_header(driver, 0).add_button, 5)
    driver.click(driver.ui.layer_count.add_button)
    assert [len(layer.units) for layer in driver.network.layers] == [8, 8, 1]


def add_layer_of_three(driver):
    driver.click(driver.ui.layer_count.add_button)
    assert len(driver.network.layers[0].units) == 3
    click_and_wait(driver, "New random start")


def train_sine_layer(driver):
    driver.click(driver.ui.layer_count.remove_button)
    set_layer_activation(driver, "sin")
    for _attempt in range(12):
        click_and_wait(driver, "New random start")
        run_training(driver)
        if all(get_goal_states(driver)):
            return


def select_optimizer(driver, title):
    driver.select_from_menu(driver.ui.settings.controls["optimizer"], title)


def click_he_initializer(driver):
    button = driver.ui.views["inside"].initializer_buttons["he"]
    driver.wait_until(button.isVisible)
    driver.click(button)


def bind_action(action, *arguments):
    return lambda driver: action(driver, *arguments)


# The actions that each step's text and hint specify.
SCRIPTS = {
    "01-a-neuron": [
        [bind_action(set_neuron_values, "", "", "1.5")],
        [bind_action(enter_answers, "1", "0")],
        [bind_action(set_neuron_values, "0.6", "0.6")],
    ],
    "02-nand-or-bias": [
        [bind_action(set_neuron_values, "", "", "0.3")],
        [bind_action(set_neuron_values, "-0.5", "-0.5", "-0.7")],
        [lambda driver: driver.select_from_menu(driver.ui.neuron.form, "bias b"), bind_action(enter_answers, "0.3")],
    ],
    "03-a-line": [
        [bind_action(drag_line, (0.25, 0.25), (0.75, 0.75))],
        [bind_action(drag_handle, 0, (1.4, 1.1))],
        [bind_action(drag_handle, 0, (-3, 3)), bind_action(drag_handle, 1, (3, -3))],
    ],
    "04-perceptron-rule": [
        [bind_action(click_and_wait, "Next mistake")],
        [bind_action(enter_answers, "0.3", "-0.7")],
        [run_training],
    ],
    "05-xor": [[bind_action(drag_line, (0.7, 0.7), (0.25, 0.25))], [run_training], [show_separability_proof]],
    "06-three-gates": [
        [build_xor],
        [bind_action(click_and_wait, "Hidden space")],
        [bind_action(select_unit, "h₂"), bind_action(set_neuron_values, "", "", "-0.3")],
    ],
    "07-activations": [[choose_sigmoid], [run_training], [bind_action(set_layer_activation, "tanh"), run_training]],
    "08-forward-pass": [
        [bind_action(enter_answers, "0.8", "0")],
        [bind_action(enter_answers, "0.690", "0.5")],
        [bind_action(enter_answers, "0.49", "0.620")],
    ],
    "09-gradient-descent": [
        [bind_action(enter_answers, "0.072")],
        [run_training],
        [bind_action(set_setting, "learning_rate", "0.1"), run_training],
    ],
    "10-backpropagation": [
        [bind_action(enter_answers, "-0.0895")],
        [bind_action(enter_answers, "-0.0191", "0.0134")],
        [bind_action(enter_answers, "-0.0382", "0.2191"), bind_action(click_and_wait, "Apply")],
        [
            bind_action(enter_answers, str(round((0.071781 - 0.072547) / 0.02, 4))),
            lambda driver: driver.select_from_menu(driver.find_button("Steps"), "Gradient check"),
        ],
    ],
    "11-starting-weights": [
        [run_training],
        [bind_action(click_and_wait, "New random start"), run_training],
        [select_successful_seed],
        [grow_to_two_layers_of_eight, run_training],
    ],
    "12-overfitting-softmax": [
        [run_training],
        [bind_action(set_setting, "l2", "0.02"), run_training],
        [bind_action(enter_answers, "0.823")],
        [run_training, bind_action(click_and_wait, "Confusion matrix")],
    ],
    "13-optimizers": [
        [run_training],
        [bind_action(select_optimizer, "Momentum"), run_training],
        [bind_action(enter_answers, "-5.5", "0.5")],
        [bind_action(click_and_wait, "Race")],
        [run_training, bind_action(click_and_wait, "Keep run"), bind_action(select_optimizer, "Adam"), run_training],
    ],
    "14-initialization": [
        [bind_action(click_and_wait, "Initializers")],
        [run_training],
        [click_he_initializer, run_training],
        [
            run_training,
            bind_action(click_and_wait, "Rewind"),
            bind_action(set_setting, "learning_rate", "0.01"),
            run_training,
        ],
    ],
    "15-regularization": [
        [run_training],
        [bind_action(enter_answers, "1.5")],
        [bind_action(set_setting, "l2", "0.01"), run_training],
        [bind_action(set_setting, "dropout", "0.5"), run_training],
    ],
    "16-digits": [
        [run_training],
        [run_training, bind_action(click_and_wait, "Confusion matrix")],
        [run_training, bind_action(draw_strokes, SEVEN)],
    ],
    "challenge-half-adder": [[build_half_adder]],
    "challenge-parity": [[add_layer_of_three, run_training]],
    "challenge-spiral": [[train_sine_layer]],
}


@pytest.mark.parametrize("name", BUILTIN_LESSONS)
def test_goals_are_met_only_after_following_instructions(driver, name):
    open_lesson(driver, name)
    panel = driver.ui.lesson_panel
    for step, actions in zip(BUILTIN_LESSONS[name].steps, SCRIPTS[name], strict=True):
        assert panel.controller.step is step
        assert get_goal_states(driver)
        assert not any(get_goal_states(driver))
        assert not panel.success_text.isVisible()
        if step.point_at:
            driver.wait_until(driver.ui.step_setup.ring.isVisible, 20)
        for action in actions:
            action(driver)
        driver.wait_until(lambda: all(get_goal_states(driver)), 20)
        assert panel.success_text.isVisible()
        assert not driver.ui.step_setup.ring.isVisible()
        driver.click(panel.next_button)
    next_lesson = catalog.find_next_lesson(BUILTIN_LESSONS[name])
    assert (panel.controller.state and panel.controller.state.lesson) is next_lesson


def assert_nothing_is_clipped(driver):
    panel = driver.ui.lesson_panel
    driver.process_events()
    assert driver.window.minimumSizeHint().width() <= 1280
    assert driver.window.minimumSizeHint().height() <= 640
    assert panel.scroll_area.verticalScrollBar().maximum() == 0
    for label in filter(QLabel.isVisible, panel.findChildren(QLabel)):
        assert label.visibleRegion().boundingRect() == label.rect() or not label.text()
        assert label.heightForWidth(label.width()) <= label.height(), label.text()
    tabs = [tab for pane in driver.ui.panes for tab in pane.tabs.values()]
    for button in filter(Button.isVisible, (*panel.findChildren(Button), *tabs)):
        assert button.width() >= button.sizeHint().width() - 8, button.text()  # Padding may shrink.


@pytest.mark.parametrize("language", translation.LANGUAGES)
def test_show_me_meets_all_goals_without_clipping_at_1280x640(driver, language):
    driver.window.switch_language(language)
    panel = driver.ui.lesson_panel
    for name, lesson in BUILTIN_LESSONS.items():
        open_lesson(driver, name)
        for _step in lesson.steps:
            driver.click(panel.hint_button)
            assert panel.hint_text.isVisible()
            assert_nothing_is_clipped(driver)
            driver.document.set_options(speed=speed.MAX_SPEED)
            driver.click(panel.solution_button)
            driver.wait_for_training()
            driver.wait_until(lambda: all(get_goal_states(driver)), 20)
            assert_nothing_is_clipped(driver)
            driver.press_keys("PgDown")
