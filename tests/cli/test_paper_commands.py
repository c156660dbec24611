from pathlib import Path

import pytest

from perceptron_lab.cli.main import main
from perceptron_lab.lessons.lesson_file import load_lesson, save_lesson
from tests.support import classroom
from tests.support.pdf import extract_pages


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch, qapp):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("source", "template", "goal_types", "is_individual"),
    [
        ("backprop-step", "forward", ["AnswerGoal"] * 8, True),
        ("backprop-step", "backprop", ["AnswerGoal"] * 21, True),
        ("xor-gates", "weights", ["TruthTableGoal"], False),
        ("circle", "train", ["AccuracyGoal"], False),
        ("curve", "design", ["LossGoal", "SizeGoal"], False),
    ],
)
def test_template_makes_a_printable_exercise(source, template, goal_types, is_individual):
    assert main(["exercise", source, "a.plesson", "--template", template, "--points", "10", "--title", "숙제"]) == 0
    lesson = load_lesson(Path("a.plesson"))
    assert [type(goal).__name__ for goal in lesson.steps[0].goals] == goal_types
    assert (lesson.is_individual, lesson.max_points) == (is_individual, 10)
    assert main(["worksheet", "a.plesson", "a.pdf"]) == 0
    assert "숙제" in extract_pages(Path("a.pdf").read_bytes())[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--template forwards", "forward"),
        ("--template train --row 1", "--row does not apply"),
        ("--template forward --tolerance nan", "--tolerance must be"),
        ("--template forward --quantities sum,slope", "slope"),
        ("--template forward --row 9", "9"),
        ("--template forward --points 0", "total points"),
    ],
)
def test_bad_exercise_options_write_nothing(capsys, options, message):
    assert main(["exercise", "backprop-step", "a.plesson", *options.split()]) == 2
    assert message in capsys.readouterr().err and not Path("a.plesson").exists()


def test_roster_prints_and_existing_files_need_overwrite(capsys):
    lesson, students = classroom.build_backpropagation_exercise(), classroom.STUDENTS[:2]
    save_lesson(lesson, Path("hw.plesson"))
    Path("roster.csv").write_text("".join(f"{x.name},{x.id}\n" for x in students), "utf-8")
    Path("a.plab").write_bytes(classroom.build_submission(lesson, students[0]))
    for arguments in (
        "worksheet hw.plesson a.pdf --roster roster.csv",
        "mark hw.plesson a.plab --roster roster.csv --feedback out/pdf",
    ):
        assert [main([*arguments.split(), *extra]) for extra in ([], [], ["--overwrite"])] == [0, 2, 0]
    assert len(extract_pages(Path("a.pdf").read_bytes())) == len(list(Path("out/pdf").iterdir())) == 2
    assert main(["worksheet", "hw.plesson", "b.pdf", "--roster", "roster.csv", "--student", "5"]) == 2
    assert "no student with the ID “5”" in capsys.readouterr().err
