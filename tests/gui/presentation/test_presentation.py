"""Presentation mode on a projector of 1024×768."""

import numpy as np
import pytest
from PySide6.QtCore import QPointF, QRect
from PySide6.QtGui import QFontInfo, QPaintEngine, QPainter
from PySide6.QtWidgets import QLabel, QLineEdit, QWidget

from perceptron_lab.experiment import speed
from perceptron_lab.gui.views.loss.page import LossPage
from perceptron_lab.gui.views.plane.lines import Segment
from perceptron_lab.gui.widgets.buttons import Dropdown
from perceptron_lab.insight.geometry.decision_lines import compute_line
from perceptron_lab.lessons import catalog
from perceptron_lab.lessons.goals import AnswerGoal
from perceptron_lab.network.layer import Parameter
from tests.support.presentation import map_to_viewport, start_presentation


@pytest.fixture
def text_sizes(monkeypatch):
    """Record the smallest height in device pixels of each painted text, including cached ones."""
    sizes, draw_text = {}, QPainter.drawText

    def record_text_size(painter, *arguments):
        if painter.paintEngine().type() == QPaintEngine.Type.Picture:
            return draw_text(painter, *arguments)  # A QPicture is scaled on playback.
        scale = abs(painter.deviceTransform().determinant()) ** 0.5
        sizes[arguments[-1]] = min(QFontInfo(painter.font()).pixelSize() * scale, sizes.get(arguments[-1], 99))
        return draw_text(painter, *arguments)

    monkeypatch.setattr(QPainter, "drawText", record_text_size)
    return sizes


def test_every_step_fits_the_viewport_with_20_pixel_text(driver, text_sizes):
    lessons = driver.window.lessons
    start_presentation(driver)
    driver.press_keys("Escape")
    assert driver.ui.isVisible()
    view = start_presentation(driver)
    slide = view.slide
    text_sizes.clear()
    lessons.open_lesson(catalog.load_lessons()[0])
    for lesson in catalog.load_lessons():
        assert lessons.state.lesson is lesson
        for index in range(len(lesson.steps)):
            driver.process_events()
            assert lessons.state.index == index and view.isVisible()
            view.viewport().repaint()
            assert (
                slide.lesson.text.isVisible()
                and slide.lesson.text.visibleRegion().boundingRect() == slide.lesson.text.rect()
            )
            step, diagram = lessons.step, slide.views.diagram
            if "truth-table" in step.open:
                assert slide.controls["truth-table"].isVisible()
            elif step.point_at in slide.controls and not step.guided:  # A guided step asks its questions first.
                assert slide.controls[step.point_at].isVisible()
            answer_count = sum(isinstance(goal, AnswerGoal) for goal in step.goals)
            assert sum(row.field.isVisible() for row in slide.lesson.answers.rows.values()) == answer_count
            if answer_count and diagram.isVisible() and not slide.views.right.isVisible():
                assert len(diagram.network_layout.labels) == len(diagram.network_layout.links)
            for widget in filter(QWidget.isVisible, slide.findChildren(QWidget)):
                if widget.visibleRegion().isEmpty():
                    continue  # Scrolled out of view.
                corner = widget.mapTo(slide, widget.rect().topLeft())
                assert view.viewport().rect().contains(view.transform().mapRect(QRect(corner, widget.size())))
                if isinstance(widget, QLabel):
                    assert QFontInfo(widget.font()).pixelSize() * view.transform().m11() >= 20
            driver.press_keys("PgDown")
    assert {"Train", "Correct", "x₁", "0.5"} <= text_sizes.keys()
    assert {text: size for text, size in text_sizes.items() if size < 20} == {}
    driver.press_keys("PgUp")
    assert lessons.state.index == len(lesson.steps) - 2


def click_on_slide(driver, view, widget):
    assert widget.isVisible()
    driver.click(view.viewport(), map_to_viewport(view, widget))


def open_step(driver, lesson, step):
    lessons = driver.window.lessons
    lessons.open_lesson(catalog.load_lessons()[lesson - 1])
    lessons.move_step(step - 1 - lessons.state.index)
    driver.process_events()
    return lessons


def test_solution_button_completes_every_step(driver):
    view, lessons = start_presentation(driver), open_step(driver, 1, 1)
    for _step in (step for lesson in catalog.load_lessons() for step in lesson.steps):
        driver.document.set_options(speed=speed.MAX_SPEED)
        click_on_slide(driver, view, view.slide.lesson.solution_button)
        driver.wait_for_training()
        driver.wait_until(lambda: view.slide.lesson.indicator.is_checked and lessons.is_step_complete, 20)
        driver.press_keys("PgDown")


def test_step_controls_accept_input_on_the_slide(driver):
    view = start_presentation(driver)
    lesson = view.slide.lesson

    def enter_text(field, text):
        click_on_slide(driver, view, field)
        driver.press_keys("Ctrl+A", *text, "Return")

    lessons = open_step(driver, 1, 1)
    enter_text(view.slide.views.neuron.rows[2].field, "1.5")
    assert lessons.is_step_complete
    driver.press_keys("PgDown")
    for row, text in zip(lesson.answers.rows.values(), "10", strict=True):
        enter_text(row.field, text)
    assert lessons.is_step_complete
    open_step(driver, 4, 1)
    click_on_slide(driver, view, lesson.next_mistake)
    driver.wait_until(lambda: lessons.is_step_complete, 60)
    open_step(driver, 6, 1)
    start, end = map_to_viewport(view, lesson.parts["NAND"]), map_to_viewport(view, view.slide.views.diagram)
    driver.drag(view.viewport(), start, end)
    assert len(driver.network.units) == 3
    open_step(driver, 9, 3)
    enter_text(lesson.tools["learning-rate"].findChild(QLineEdit), "0.1")
    assert driver.experiment.settings.learning_rate == 0.1


def test_decision_line_and_weight_label_can_be_dragged(driver):
    driver.open_example("and")
    view = start_presentation(driver)
    plot, diagram, before = view.slide.views.plot, view.slide.views.diagram, driver.network.parameters.copy()
    line = compute_line(driver.experiment, driver.document.input_slice, driver.document.active_unit)
    middle = map_to_viewport(view, plot, QPointF(*np.mean(Segment.from_line(line, plot.transform).handles, axis=0)))
    driver.drag(view.viewport(), middle, middle + QPointF(-50, 50))
    assert (driver.network.parameters != before).tolist() == [False, False, True]

    label = map_to_viewport(
        view,
        diagram,
        diagram.network_layout.get_label_center(Parameter(driver.find_unit_id("x₁"), driver.find_unit_id("y"))),
    )
    driver.drag(view.viewport(), label, label + QPointF(0, -60))
    assert driver.network.parameters[0] > before[0]
    driver.press_keys("Ctrl+Z")
    assert driver.network.parameters[0] == before[0]
    menu_button = view.slide.views.left.menu
    driver.click(view.viewport(), map_to_viewport(view, menu_button))
    assert menu_button.menu().isVisible()
    driver.press_keys("Escape")
    assert view.isVisible() and not menu_button.menu().isVisible()
    driver.click(view.viewport(), label)
    driver.press_keys("Escape")
    assert driver.ui.isVisible() and driver.window.menuBar().isVisible() and not driver.window.isFullScreen()


def test_hint_is_shown_until_the_step_changes(driver):
    lesson = catalog.load_lessons()[0]
    driver.window.lessons.open_lesson(lesson)
    view = start_presentation(driver)
    footer = view.slide.lesson
    driver.click(view.viewport(), map_to_viewport(view, footer.hint_button))
    assert footer.text.accessibleName() == lesson.steps[0].hint["en"].replace("$", "")
    driver.press_keys("PgDown")
    assert footer.text.accessibleName() == lesson.steps[1].text["en"].replace("$", "")


def test_page_keys_step_through_epochs_without_a_lesson(driver):
    driver.open_example("xor")
    view, networks = start_presentation(driver), [driver.network]
    for epoch in (1, 2):
        driver.press_keys("PgDown")
        driver.wait_for_training()
        assert driver.experiment.progress.epoch == epoch
        networks.append(driver.network)
    for epoch in (1, 0):
        driver.press_keys("PgUp")
        driver.wait_for_training()
        assert driver.network == networks[epoch]
    driver.click(view.viewport(), map_to_viewport(view, view.slide.train))
    driver.wait_until(lambda: driver.experiment.progress.epoch > 2)
    driver.click(view.viewport(), map_to_viewport(view, view.slide.views.right.maximize_button))
    assert not view.slide.views.diagram.isVisible() and view.slide.views.right.width() > 0.95 * view.slide.width()
    driver.press_keys("F11")
    assert driver.ui.isVisible()


def test_magnified_menu_opens_below_its_button(driver):
    view = start_presentation(driver)
    button = next(dropdown for dropdown in view.slide.findChildren(Dropdown) if dropdown.isVisible())
    driver.click(view.viewport(), map_to_viewport(view, button))
    menu = button.menu()
    top = menu.graphicsProxyWidget().sceneBoundingRect().top()
    assert menu.isVisible() and abs(top - button.mapTo(view.slide, QPointF(0, button.height())).y()) <= 1
    menu.close()


def test_closing_the_presentation_ends_an_active_drag(driver):
    driver.open_example("circle")
    driver.train_to_completion()
    view = start_presentation(driver)
    page_menu = next(dropdown for dropdown in view.slide.findChildren(Dropdown) if "loss" in dropdown.choices)
    page_menu.selected.emit("loss")
    driver.process_events()
    chart = view.slide.findChild(LossPage).chart
    start = map_to_viewport(view, chart)
    driver.drag(view.viewport(), start, start + QPointF(30, 0), release=False)
    assert driver.document.is_changing
    driver.press_keys("Escape")
    driver.release_mouse(driver.window)
    assert driver.window.presenter.presentation is None and not driver.document.is_changing
