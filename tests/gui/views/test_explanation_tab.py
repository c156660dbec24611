import perceptron_lab as lab


def test_explain_tab_follows_training_and_selects_a_wrong_row(driver):
    driver.open_example("iris")
    page = driver.ui.views["explanation"]
    driver.click(driver.find_button("Explain"))
    driver.wait_until(lambda: not page.worker.is_busy)
    driver.click(page.buttons["mistakes"])
    table = page.panels["mistakes"].table
    driver.click(table.viewport(), table.visualRect(table.model().index(0, 1)).center())
    row = driver.document.selection.row
    assert driver.document.score.is_misclassified[row] and table.model().index(0, 0).data() == str(row + 1)
    driver.train_to_completion()
    driver.click(driver.find_button("Explain"))
    driver.wait_until(lambda: not page.worker.is_busy)
    assert page.explanation == lab.explain(driver.experiment)
    driver.click(driver.ui.score_pane.maximize_button)
    assert all(panel.isVisible() for panel in page.panels.values())
