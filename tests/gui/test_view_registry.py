"""Every registered view works in the workspace, the presentation and lessons."""

import subprocess
import sys

import pytest

from perceptron_lab.gui.core.view import View
from perceptron_lab.lessons import controls, lesson_file
from perceptron_lab.view_registry import VIEWS
from tests.support.presentation import start_presentation

FORMAT_1_IDS = "neuron rule calculation code plane hidden-space surface truth-table loss mistakes seeds"


def build_lesson_text(*step_lines):
    return "\n".join(["format = 1", 'title = "Views"', "[[step]]", 'text = "Look."', *step_lines])


def open_lesson(driver, path, view_id, example):
    lines = f'open = ["{view_id}"]', f'point_at = "{view_id}"', f'goals = [{{ kind = "seen", what = "{view_id}" }}]'
    path.write_text(build_lesson_text(f'start = {{ example = "{example}" }}', *lines), encoding="utf-8")
    driver.window.open_path(path)
    driver.process_events()


@pytest.mark.parametrize("is_presenting", [False, True])
def test_lesson_opens_every_registered_view(driver, tmp_path, is_presenting):
    slide = start_presentation(driver).slide if is_presenting else None
    for view_id, spec in VIEWS.items():
        view = driver.ui.views[view_id]
        assert isinstance(view, View)
        assert getattr(driver.ui, f"{spec.pane}_pane").tabs[view].text() == spec.title
        for example in ("and", "xor", "circle", "digits"):
            open_lesson(driver, tmp_path / f"{view_id}-{example}.plesson", view_id, example)
            if view.is_applicable():
                break
        if not is_presenting:
            assert view.isVisible(), view_id
        elif spec.is_presentable:
            assert slide.controls[view_id].isVisible(), view_id


def test_lesson_with_format_1_ids_loads_without_qt():
    text = build_lesson_text('start = { example = "and" }', f"open = {FORMAT_1_IDS.split()}")
    program = (
        "import sys; from perceptron_lab.lessons import lesson_file;"
        "lesson_file.from_bytes(sys.argv[1].encode(), 'views'); assert 'PySide6' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program, text], check=True)


def test_saved_calculation_exercise_hides_a_newer_view(monkeypatch):
    monkeypatch.setitem(controls.PAGES, "newer", "Newer")
    goals = 'goals = [{ kind = "figure", figure = "sum", of = "y", row = 4 }]'
    text = build_lesson_text('start = { example = "and" }', f"hide = {FORMAT_1_IDS.split()}", goals)
    (step,) = lesson_file.from_bytes(text.encode(), "sums").steps
    assert step.is_manual_calculation and "newer" in step.hidden
