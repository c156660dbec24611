import pytest

from perceptron_lab.gui.base import theme
from perceptron_lab.gui.presentation.slide_lesson import SlideLesson
from perceptron_lab.lessons import catalog
from tests.support.presentation import map_to_viewport, start_presentation


def test_completed_step_shows_success_text_without_layout_shift(driver):
    driver.window.lessons.open_lesson(catalog.load_lessons()[0])
    view = start_presentation(driver)
    footer = view.slide.findChild(SlideLesson)
    before = footer.geometry()
    assert footer.text.isVisible() and not footer.success_text.isVisible()
    driver.click(view.viewport(), map_to_viewport(view, footer.solution_button))
    assert footer.success_text.isVisible() and not footer.text.isVisible()
    assert "is called a perceptron" in footer.success_text.accessibleName()
    assert footer.geometry() == before
    driver.click(view.viewport(), map_to_viewport(view, footer.hint_button))
    assert footer.hint_button.text() == "Task" and footer.text.isVisible()
    driver.press_keys("PgDown", "PgUp")
    assert footer.text.isVisible() and not footer.success_text.isVisible()
    driver.press_keys("Ctrl+Z")
    assert footer.hint_button.text() == "Hint"
    assert footer.text.isVisible() and not footer.success_text.isVisible()


@pytest.mark.parametrize("language", ["en", "ko"])
@pytest.mark.parametrize("size", [(1024, 768), (1280, 640)])
def test_step_text_is_larger_than_control_text_and_not_clipped(driver, language, size):
    driver.window.menus.actions[language].trigger()
    driver.process_events()
    driver.window.lessons.open_lesson(catalog.load_lessons()[0])
    footer = start_presentation(driver).slide.lesson
    driver.window.resize(*size)
    driver.process_events()
    for _step in (step for lesson in catalog.load_lessons() for step in lesson.steps):
        assert footer.text.font().pixelSize() > theme.TEXT_SIZE
        assert footer.text.visibleRegion().boundingRect().height() >= footer.text.heightForWidth(footer.text.width())
        driver.press_keys("PgDown")
