"""Helpers that drive the Export menu."""


def run_export(driver, *path, wait=True):
    button = driver.ui.toolbar.export
    driver.click(button.button)
    menu = button.button.menu()
    if len(path) > 1:
        (action,) = [action for action in menu.actions() if action.text() == path[0]]
        menu.setActiveAction(action)
        driver.wait_until(action.menu().isVisible)
        menu = action.menu()
    driver.click_menu_item(menu, path[-1])
    driver.wait_until(lambda: not (wait and button.exporter.is_busy))
