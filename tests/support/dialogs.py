"""Helpers for tests that edit the document and answer the modal dialogs that follow."""

from PySide6.QtCore import Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QFileDialog, QLabel, QLineEdit, QPushButton


def queue_answers(*answers):
    """Answer the next dialogs with `answers` (paths or button texts). Return a list that collects their questions."""
    questions, remaining = [], list(answers)

    def answer_dialog():
        dialog = QApplication.activeModalWidget()
        if isinstance(dialog, QFileDialog):
            dialog.findChild(QLineEdit, "fileNameEdit").setText(str(remaining.pop(0)))
            QTest.keyClick(dialog, Qt.Key.Key_Return)
        elif dialog:
            questions.append(dialog.findChild(QLabel).text())
            text = remaining.pop(0)
            (button,) = [candidate for candidate in dialog.findChildren(QPushButton) if candidate.text() == text]
            QTest.mouseClick(button, Qt.MouseButton.LeftButton)
        if remaining:
            QTimer.singleShot(10, answer_dialog)

    QTimer.singleShot(10, answer_dialog)
    return questions


def press_and_answer(driver, keys, *answers):
    questions = queue_answers(*answers)
    driver.press_keys(keys)
    driver.window.activateWindow()
    driver.process_events()
    return questions


def set_weight(driver, text):
    driver.enter_text(driver.ui.neuron.rows[0].field, text)
