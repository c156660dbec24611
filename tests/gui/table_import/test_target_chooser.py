from PySide6.QtWidgets import QApplication

from tests.support.table_import import paste_table

TABLE = "width,height,label,weight\n" + "\n".join(f"{n % 7},{n % 5},{'ab'[n % 2]},{n * n % 11}" for n in range(20))


def test_suggested_target_is_chosen_with_one_click(driver):
    page = driver.window.importer
    paste_table(driver, page, TABLE)
    driver.click(driver.find_button("Suggested: label"))
    assert page.target_form.target.text() == "label" and not page.target_form.suggestion.isVisible()


def test_typing_filters_the_columns_and_enter_selects_the_first(driver):
    page = driver.window.importer
    paste_table(driver, page, TABLE)
    target = page.target_form.target
    driver.click(target)
    driver.press_keys("E", "I")
    assert [action.text() for action in target.menu().actions()[1:]] == ["height", "weight"]
    driver.press_keys("Down", "X", "Return")
    assert QApplication.activePopupWidget() and target.menu().actions()[1].text() == "No matches"
    driver.press_keys("Backspace", "Return")
    assert target.text() == "height" and not QApplication.activePopupWidget()
