"""The PDFs, read back with an independent parser."""

import io
import ntpath
import random
import re
from dataclasses import replace

import pytest
from pypdf import PdfReader

from perceptron_lab import translation
from perceptron_lab.errors import LabError
from perceptron_lab.experiment.examples import example
from perceptron_lab.files import build_unique_names
from perceptron_lab.gui.base import theme
from perceptron_lab.gui.paper.feedback import write_feedback
from perceptron_lab.gui.paper.pages import HEIGHT, Block, paginate_blocks
from perceptron_lab.gui.paper.worksheets import encode_worksheets
from perceptron_lab.lessons.marking import mark_class
from perceptron_lab.lessons.roster import RosterEntry
from perceptron_lab.lessons.student_selection import ANONYMOUS
from perceptron_lab.lessons.templates import build_options
from tests.support import classroom
from tests.support.lessons import BUILTIN_LESSONS
from tests.support.pdf import extract_pages

pytestmark = pytest.mark.usefixtures("qapp")
STUDENTS = RosterEntry("김민준", "2026-001"), RosterEntry("<b>Ann</b> $x$ 3x4", "7")


def test_worksheet_has_each_students_givens_and_no_answer():
    lesson = classroom.build_backpropagation_exercise()
    content = encode_worksheets(lesson, STUDENTS, is_key=False)
    for student, text in zip(STUDENTS, extract_pages(content), strict=True):
        assert student.name.replace(" ", "") in text and student.id in text and "역전파" in text
        for weights in lesson.build_variant(student.id).steps[0].experiment.network.to_arrays()[0]:
            assert all(f"{weight:g}".replace("-", "−") in text for weight in weights.flat)
    for page in PdfReader(io.BytesIO(content)).pages:
        assert set(re.findall(r"\d\.\d{3,}", page.extract_text())) == {"0.001"}  # The tolerance.
        assert not page.images
        for font in page["/Resources"]["/Font"].values():
            assert "/FontFile2" in font["/DescendantFonts"][0]["/FontDescriptor"]


@pytest.mark.parametrize(("language", "heading"), [("en", "Workedsolution"), ("ko", "풀이")])
def test_key_matches_an_independent_calculation(request, language, heading):
    request.addfinalizer(lambda: translation.set_language("en"))
    translation.set_language(language)
    lesson = classroom.build_backpropagation_exercise()
    text = "".join(extract_pages(encode_worksheets(lesson, STUDENTS[:1], is_key=True)))
    answers, solution = text.split(heading)
    for value in map(float, classroom.calculate_answers(lesson.build_variant(STUDENTS[0].id)).values()):
        digits = f"{value:.6f}"[:-4].rstrip("0").rstrip(".").replace("-", "−")
        assert digits in answers and digits in solution


def test_key_wraps_long_sums_without_eliding_terms():
    lesson = build_options("forward", example("iris")).build_lesson(example("iris"), "Title", "Task")
    text = "".join(extract_pages(encode_worksheets(lesson, [ANONYMOUS], is_key=True)))
    assert "Sumofvirginica" in text and "…" not in text


def test_dark_window_does_not_change_the_pages():
    def extract_drawing():
        content = encode_worksheets(classroom.build_backpropagation_exercise(), [ANONYMOUS], is_key=False)
        return PdfReader(io.BytesIO(content)).pages[0].get_contents().get_data()

    with theme.override_theme(theme.DARK):
        dark = extract_drawing()
    assert dark == extract_drawing()


def test_lesson_with_several_steps_prints():
    lesson = BUILTIN_LESSONS["08-forward-pass"]
    text = "".join(extract_pages(encode_worksheets(lesson, [ANONYMOUS], is_key=True)))
    assert f"Step{len(lesson.steps)}of{len(lesson.steps)}" in text


def test_feedback_explains_marks_and_names_no_other_student(tmp_path):
    exercise_path, roster_path, zip_path = classroom.write_class(tmp_path, 8)
    marked = mark_class(exercise_path, [zip_path], roster_path)
    by_id = {grade.owner.id: grade for grade in marked.counted_grades}
    indices = classroom.COPIER, classroom.MISPLACED, classroom.SIGN_MISTAKES[0]
    grades = [by_id[classroom.STUDENTS[index].id] for index in indices]
    grades[2] = replace(grades[2], comment="$5 <i>and</i> $6 [[Train]]\n" * 70 + "END")
    paths = write_feedback(grades, tmp_path / "feedback")
    copier, misplaced, sign = (extract_pages(path.read_bytes()) for path in paths)
    assert paths[2].name == "027007 윤민준.pdf" and len(sign) > 1
    assert grades[0].flags and classroom.STUDENTS[classroom.SOURCE].name not in "".join(copier)
    assert "exerciseitself" in misplaced[0]
    text = "".join(sign)
    assert text.count("$5<i>and</i>$6[[Train]]") == 70
    assert all(part in text for part in ("END", "18of19points", "flipped", "Followscorrectly", "Workedsolution"))

    paths[0].unlink()
    with pytest.raises(LabError, match="already exists"):
        write_feedback(grades, tmp_path / "feedback")
    assert not paths[0].exists()


def test_file_names_are_portable_and_unique():
    rng, parts = (
        random.Random(0),
        ["../", "CON", "con", " ", ".", "\\", "\0", "김", "\u1100\u1161", "가", "(2)", "𠀀" * 70],
    )
    names = build_unique_names("".join(rng.choices(parts, k=rng.randrange(4))) for _ in range(500))
    assert len({name.casefold() for name in names}) == 500
    for name in (f"{name}.pdf" for name in names):
        assert not (ntpath.isreserved(name) or set(name) & set("/\\") or name[0] == ".") and len(name.encode()) <= 255


@pytest.mark.parametrize("seed", range(5))
def test_pages_never_overflow_or_split_a_short_run(seed):
    rng = random.Random(seed)
    blocks = [Block(rng.uniform(5, 90), print, rng.random() < 0.3) for _ in range(200)]
    pages = paginate_blocks(blocks)
    assert [block for page in pages for block in page] == blocks
    assert all(0 < sum(block.height for block in page) <= HEIGHT for page in pages)
    assert not any(page[-1].keeps_with_next for page in pages[:-1])
