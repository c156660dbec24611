"""Helpers for tests of the table import page."""

from PySide6.QtWidgets import QApplication

ROWS = [f"{n};{n * 7 % 20},5;{'tall' if n * 7 % 20 > 9 else 'short'};{2007 + n % 3}" for n in range(1, 41)]
PLANTS = "\n".join(["id;<b>height;kind;year", *ROWS])


def paste_table(driver, page, text):
    QApplication.clipboard().setText(text)
    driver.press_keys("Ctrl+Shift+V")
    driver.wait_until(lambda: not page.is_busy)


def accept_import(driver, page):
    driver.click(page.accept_button)
    driver.wait_until(lambda: not page.is_busy)
