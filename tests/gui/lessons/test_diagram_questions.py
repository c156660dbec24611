import pytest
from PySide6.QtCore import QPointF, QRectF

from perceptron_lab.gui.widgets.popover import Popover
from perceptron_lab.insight.calculation.expressions import format_plain
from perceptron_lab.insight.trace import Address
from perceptron_lab.lessons.controls import PAGES
from perceptron_lab.lessons.exercise import build_answer_goals, build_exercise
from perceptron_lab.lessons.goals import QUANTITY_LABELS
from tests.support.lessons import BUILTIN_LESSONS, enter_answers, open_lesson
from tests.support.playback import record_numbers
from tests.support.presentation import map_to_viewport, start_presentation

GIVENS = {1, 2, 0.3, 0.2, 0.1, -0.4, -0.6}  # The inputs, target and parameters in lessons 8 to 10.


@pytest.fixture
def get_painted_numbers(driver, monkeypatch):
    records = record_numbers(monkeypatch)

    def get_numbers():
        """Finish the animation and return the numbers on the diagram."""
        diagram = driver.ui.diagram
        diagram.player.animation.setCurrentTime(diagram.player.animation.duration())
        records.clear()
        diagram.reset_zoom()  # Discards the cached images.
        diagram.repaint()
        return [number for *_rest, number in records]

    return get_numbers


@pytest.mark.parametrize("name", ["08-forward-pass", "09-gradient-descent", "10-backpropagation"])
def test_fields_sit_on_their_subjects_and_no_answer_is_shown(driver, get_painted_numbers, name):
    open_lesson(driver, name)
    diagram, stepper = driver.ui.diagram, driver.ui.calculation.stepper
    for step in (step for step in BUILTIN_LESSONS[name].steps if step.guided):
        numbers, layout = get_painted_numbers(), diagram.network_layout
        assert set(map(float, numbers)) >= GIVENS
        rows = [
            (goal, row) for goal, row in zip(step.goals, driver.ui.lesson_panel.goal_rows, strict=True) if row.field
        ]
        assert rows[0][1].field.hasFocus()
        for goal, row in rows:
            subject, answer = goal.get_address(step.experiment).of, goal.compute_answer(step.experiment)
            boxes = {**layout.boxes, **layout.labels, None: diagram.player.renderer.cards.loss_card}
            box = boxes[subject].rect if subject is None else boxes[subject]
            assert row.field.parentWidget() is diagram and box.contains(QRectF(row.field.geometry()).center())
            precise_numbers = [number for number in numbers if float(number) not in GIVENS and number]
            assert all(abs(float(number) - answer) > 0.0005 for number in precise_numbers)
        for goal, row in rows:
            assert stepper.trace.get_address(stepper.step_index).of == goal.get_address(step.experiment).of
            assert format_plain(stepper.card.step.result) == "?"
            driver.enter_text(row.field, f"{goal.compute_answer(step.experiment):.5f}")
        assert format_plain(stepper.card.step.result) != "?"
        driver.press_keys("PgDown")


def test_backpropagation_shows_the_loss_and_the_applied_update(driver, get_painted_numbers):
    open_lesson(driver, "10-backpropagation")
    assert {0.8, 0.69, 0.49, 0.62, 0.0722} <= set(map(float, get_painted_numbers()))
    driver.press_keys("PgDown", "PgDown")
    assert {-0.0895, -0.0191, 0.0134} <= set(map(float, get_painted_numbers()))
    enter_answers(driver, "-0.0382", "0.2191")
    driver.click(driver.ui.calculation.stepper.apply)
    driver.wait_for_training()
    assert {0.3096, 0.064} <= set(map(float, get_painted_numbers()))


def test_edited_weights_return_the_fields_to_the_panel(driver):
    open_lesson(driver, "10-backpropagation")
    driver.press_keys("PgDown", "PgDown")
    driver.click(driver.find_button("Neuron"))
    driver.enter_text(driver.ui.neuron.rows[0].field, "3")
    row = driver.ui.lesson_panel.goal_rows[0]
    assert driver.ui.diagram.player.playback is None and row.field.parentWidget() is row and row.field.isVisible()
    driver.document.undo()
    assert row.is_docked


def test_exercise_shows_only_givens_even_after_correct_answers(driver, get_painted_numbers):
    start = BUILTIN_LESSONS["08-forward-pass"].steps[0].experiment
    goals = build_answer_goals(start, QUANTITY_LABELS, 1, 0.001)
    driver.window.lessons.open_lesson(build_exercise("Title", "Task", start, goals, hide=PAGES))
    driver.process_events()
    for goal in goals:
        driver.window.lessons.set_answer(goal.key, f"{goal.compute_answer(start):.6f}")
    driver.press_keys("F9")
    player = driver.ui.diagram.player
    assert set(map(float, get_painted_numbers())) == GIVENS
    assert Address("loss") in player.renderer.cards.answer_cells and not any(player.questions.values())
    assert all(row.field.isVisible() for row in driver.ui.lesson_panel.goal_rows)


def test_slide_takes_answers_on_the_diagram(driver):
    open_lesson(driver, "10-backpropagation")
    driver.press_keys("PgDown", "PgDown")
    view = start_presentation(driver)
    for row, keys in zip(view.slide.lesson.answers.rows.values(), ("-0.0382", "0.2191"), strict=True):
        assert row.field.parentWidget() is view.slide.views.diagram
        driver.click(view.viewport(), QPointF(map_to_viewport(view, row.field)))
        driver.press_keys("9", "Return")
        assert view.slide.lesson.feedback.isVisible() and not view.slide.findChild(Popover)
        driver.press_keys("Backspace")
        assert view.slide.lesson.title.isVisible() and not view.slide.lesson.feedback.isVisible()
        driver.press_keys(*keys, "Return")
    driver.click(view.viewport(), map_to_viewport(view, view.slide.controls["apply"]))
    driver.wait_for_training()
    assert driver.window.lessons.is_step_complete and view.slide.views.diagram.isVisible()


@pytest.mark.parametrize(
    ("name", "step_index", "given"),
    [("08-forward-pass", 1, "sum"), ("08-forward-pass", 2, "output"), ("10-backpropagation", 2, "delta")],
)
def test_earlier_answers_are_visible_as_soon_as_a_step_opens(driver, name, step_index, given):
    open_lesson(driver, name)
    driver.press_keys(*["PgDown"] * step_index)
    player = driver.ui.diagram.player
    assert player.playback.get_reveal_time(Address(given, driver.find_unit_id("h₁"))) <= player.time


def test_wrong_answer_tints_its_field_until_it_is_edited(driver):
    open_lesson(driver, "08-forward-pass")
    field = driver.ui.lesson_panel.goal_rows[0].field

    def get_red_excess():
        color = driver.get_pixel_color(driver.ui.diagram, field.geometry().center())
        return color.red() - color.blue()

    driver.enter_text(field, "0.7")
    assert get_red_excess() > 15
    driver.press_keys("8")
    assert get_red_excess() <= 0


def test_gradient_check_opens_on_the_weight_of_the_question(driver):
    open_lesson(driver, "10-backpropagation")
    driver.press_keys("PgDown", "PgDown", "PgDown")
    stepper = driver.ui.calculation.stepper
    driver.enter_text(driver.ui.lesson_panel.goal_rows[0].field, "-0.0383")
    driver.select_from_menu(stepper.mode, "Gradient check")
    assert format_plain(stepper.card.step.result) == "−0.0383"
