"""A feedback PDF for each student."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from perceptron_lab.errors import LabError
from perceptron_lab.files import build_unique_names, create_directory, write_atomically
from perceptron_lab.gui.base import theme
from perceptron_lab.gui.paper.blocks import (
    NOTE_SIZE,
    build_cell,
    build_heading,
    build_paragraph,
    build_row,
    build_title,
    keep_with_next,
)
from perceptron_lab.gui.paper.pages import WIDTH, Block, Handout, encode_pdf
from perceptron_lab.gui.paper.solutions import build_solution
from perceptron_lab.lessons.goals import AnswerGoal
from perceptron_lab.lessons.grade import Grade
from perceptron_lab.lessons.scoring import GoalGrade, format_points
from perceptron_lab.lessons.texts import format_plain_text
from perceptron_lab.translation import _

_COLUMN_XS = (20, 330, 470, 600, WIDTH + 8)  # Of the goal, the answer, the expected answer, the points, and the end.
_COLORS = {"correct": theme.LIGHT.good, "follow_through": theme.LIGHT.accent, "wrong": theme.LIGHT.bad}


def list_feedback_paths(grades: Sequence[Grade], directory: Path) -> list[Path]:
    stems = (f"{grade.owner.id} {grade.owner.name}".strip() or Path(grade.file).stem for grade in grades)
    return [directory / f"{name}.pdf" for name in build_unique_names(stems)]


def write_feedback(
    grades: Sequence[Grade], directory: Path, overwrite: bool = False, on_progress: Callable[[int], object] = int
) -> list[Path]:
    """Write a PDF for each of `grades`. Unless `overwrite`, raise LabError before writing if one exists.

    `on_progress` gets the index of each grade, and may raise to cancel.
    """
    paths = list_feedback_paths(grades, directory)
    if not overwrite and (path := next(filter(Path.exists, paths), None)):
        message = _("{path} already exists and was not changed. Choose another name, or add --overwrite.")
        raise LabError(message.format(path=path))
    create_directory(directory)
    for index, (grade, path) in enumerate(zip(grades, paths, strict=True)):
        on_progress(index)
        title = format_plain_text(grade.lesson.title)
        footer = " · ".join(filter(None, (_("Feedback"), grade.owner.name, grade.owner.id, title)))
        write_atomically(path, encode_pdf(title, [Handout(footer, _generate_blocks(grade))]))
    return paths


def _generate_blocks(grade: Grade) -> Iterator[Block]:
    """Yield the feedback on `grade`. Its `note` is left out, because it may name other students."""
    yield from build_title(_("Feedback"), format_plain_text(grade.lesson.title))
    total = _("Not marked")
    if grade.points is not None:
        template = _("{points} of {maximum} points")
        total = template.format(points=format_points(grade.points), maximum=format_points(grade.max_points))
    student = build_cell(" · ".join(filter(None, (grade.owner.name, grade.owner.id))), 440, size=15)
    yield build_row((0, student), (_COLUMN_XS[2], build_cell(total, 210, size=15, is_bold=True)), padding=8)
    locks = _("Broken locks: {locks}").format(locks=", ".join(grade.violated_locks)) if grade.violated_locks else ""
    for text in filter(None, (grade.error, locks)):
        yield from (Block(6), *build_paragraph(text, color=theme.LIGHT.bad))
    if grade.override is not None:
        yield from (Block(6), *build_paragraph(_("Your teacher set the total."), NOTE_SIZE, theme.LIGHT.muted))
    if grade.comment:
        yield from (*build_heading(_("Teacher's comment")), *build_paragraph(grade.comment))
    if grade.goals:
        titles = _("Goal"), _("Your answer"), _("Right answer"), _("Points earned")
        header = build_row(*_build_columns(titles, theme.LIGHT.muted, NOTE_SIZE))
        yield from (Block(12), *keep_with_next(header))
    for goal_grade in grade.goals:
        yield from _generate_goal(goal_grade)
    missed = [x for x in grade.goals if x.status != "correct"]
    solution = [
        block
        for index, step in enumerate(grade.lesson.steps)
        if (goals := [(x.title, x.goal) for x in missed if x.step_index == index and isinstance(x.goal, AnswerGoal)])
        for block in build_solution(step.experiment, goals, is_complete=False)
    ]
    if solution:
        yield from (*build_heading(_("Worked solution")), *solution)


def _build_columns(texts: Sequence[str], color: str, size: int = 12) -> Iterator[tuple[int, list[Block]]]:
    for text, left, right in zip(texts, _COLUMN_XS, _COLUMN_XS[1:], strict=False):
        yield left, build_cell(text, right - left - 8, color, size)


def _generate_goal(grade: GoalGrade) -> Iterator[Block]:
    color, points = _COLORS.get(grade.status, theme.LIGHT.muted), map(format_points, (grade.points, grade.max_points))
    columns = _build_columns((grade.title, grade.answer or "—", grade.expected, " / ".join(points)), theme.LIGHT.text)
    yield build_row((0, build_cell(grade.symbol, 18, color)), *columns, has_rule=False)._replace(keeps_with_next=True)
    override = "" if grade.override is None else _("Your teacher set these points.")
    comment = grade.comment and _("Teacher: {comment}").format(comment=grade.comment)
    for text, text_color in ((grade.explanation, color), (override, theme.LIGHT.muted), (comment, theme.LIGHT.text)):
        for line in build_paragraph(text, NOTE_SIZE, text_color, WIDTH - _COLUMN_XS[0]):
            yield from keep_with_next(build_row((_COLUMN_XS[0], [line]), padding=0, has_rule=False))
    yield build_row((0, []), padding=0.5)
