"""Menu order and height."""

from PySide6.QtWidgets import QMenu

from perceptron_lab.experiment.examples import EXAMPLES
from perceptron_lab.gui.core.commands import FILE, LECTURE, MENUS, VIEW


def test_file_menu_starts_with_new_and_ends_with_quit(driver):
    assert driver.window.presenter  # Builds the secondary pages, which add the remaining commands.
    texts = [action.text() for action in driver.window.menus.menus[FILE].actions()]
    assert texts[:6] == ["New network", "New hand calculation", "", "Open…", "Open recent", "Examples"]
    assert texts[-2:] == ["", "Quit"]


def test_command_order_matches_menu_table(driver):
    assert driver.window.presenter
    menus = driver.window.menus
    names = {action: name for name, action in menus.actions.items()}
    lecture_action = menus.menus[LECTURE].menuAction()
    assert lecture_action in menus.menus[VIEW].actions() and lecture_action not in driver.window.menuBar().actions()
    for title, groups in MENUS.items():
        actual = [names[action] for action in menus.menus[title].actions() if action in names]
        assert actual == [name for group in groups for name in group if name not in ("recent", "examples", "lecture")]
        assert menus.menus[title].sizeHint().height() < 600


def test_examples_are_grouped_in_short_submenus(driver):
    driver.open_example("moons")
    assert driver.experiment.data.source == "moons"
    menu = driver.ui.toolbar.examples.menu()
    groups = menu.findChildren(QMenu)
    assert len({group.title() for group in groups}) == len(groups) == len(menu.actions())
    assert sum(len(group.actions()) for group in groups) == len(EXAMPLES)
    assert all(submenu.sizeHint().height() < 400 for submenu in (menu, *groups))
