"""The workspace's initial layout and tab order."""

from itertools import groupby

from PySide6.QtWidgets import QApplication, QWidget, QWidgetItem
from shiboken6 import Shiboken

from perceptron_lab.gui.base import preferences
from perceptron_lab.lessons import catalog


def collect_tab_stops(driver, start, key="Tab"):
    start.setFocus()
    stops = []
    while (stop := QApplication.focusWidget()) not in stops:
        stops.append(stop)
        driver.press_keys(key)
    return stops


def test_tab_order_visits_each_pane_in_sequence(driver):
    driver.open_example("xor")  # Its sliders and layer buttons are created last.
    ui = driver.ui
    driver.wait_until(ui.plane.separability.button.isVisible)  # The asynchronous result adds a tab stop.
    parts = [ui.toolbar, ui.sidebar, ui.network_pane, ui.neuron_pane, ui.plane_pane, ui.score_pane]
    stops = collect_tab_stops(driver, ui.toolbar.lessons)
    owners = (next(part for part in parts if part.isAncestorOf(stop)) for stop in stops)
    assert [part for part, _stops in groupby(owners)] == parts
    x_positions = [stop.x() for stop in stops if stop.parentWidget() is ui.toolbar]
    assert x_positions == sorted(x_positions)
    assert collect_tab_stops(driver, ui.toolbar.lessons, "Shift+Backtab")[1:] == stops[:0:-1]


def test_tab_creates_no_layout_item_wrappers(driver):
    def get_layout_item_ids():
        return {id(wrapper) for wrapper in Shiboken.getAllValidWrappers() if isinstance(wrapper, QWidgetItem)}

    before = get_layout_item_ids()
    driver.press_keys("Tab")
    assert get_layout_item_ids() <= before


def test_tab_moves_from_answer_fields_to_hint(driver):
    driver.window.lessons.open_lesson(catalog.load_lessons()[0])
    driver.press_keys("PgDown")
    panel = driver.ui.lesson_panel
    assert collect_tab_stops(driver, panel.close_button)[1:4] == [
        *(goal.field for goal in panel.goal_rows),
        panel.hint_button,
    ]


def test_single_page_pane_shows_title_instead_of_tabs(driver):
    pane = driver.ui.plane_pane
    assert pane.title.isVisible() and pane.title.text() == "Input plane"
    assert not any(tab.isVisible() for tab in pane.tabs.values())
    driver.open_example("xor")
    assert not pane.title.isVisible() and sum(tab.isVisible() for tab in pane.tabs.values()) == 3


def test_activation_converter_is_collapsed_until_step_units_block_training(driver):
    settings = driver.ui.settings
    for is_offered in (False, True):
        assert settings.converter.isVisible() == is_offered
        driver.click(settings.more.button)
    assert not settings.converter.isVisible()
    driver.open_example("xor-gates")
    assert settings.converter.isVisible()


def test_expanding_more_scrolls_it_into_view(driver):
    driver.open_example("iris")
    more = driver.ui.settings.more
    driver.click(more.button)
    driver.wait_until(lambda: more.visibleRegion().boundingRect().height() > 150, timeout=5)
    assert not more.button.visibleRegion().isEmpty()


def test_window_size_is_restored(driver):
    driver.window.resize(700, 500)
    driver.process_events()
    size = driver.window.size().boundedTo(driver.window.screen().availableSize())
    assert driver.window.close()
    new_window = QWidget()
    preferences.restore_window_size(new_window)
    assert new_window.size() == size
