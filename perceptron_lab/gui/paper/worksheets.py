"""The worksheet and the worked answer key of an exercise."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import batched

from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter

from perceptron_lab.data.dataset import Dataset
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.gui.base import theme
from perceptron_lab.gui.base.painting import NO_BRUSH, draw_rounded_rect, make_pen
from perceptron_lab.gui.paper.blocks import (
    NOTE_SIZE,
    build_cell,
    build_heading,
    build_paragraph,
    build_row,
    build_title,
    draw_rule,
    keep_with_next,
)
from perceptron_lab.gui.paper.diagram import build_network_diagram, build_step_diagram
from perceptron_lab.gui.paper.pages import WIDTH, Block, Handout, encode_pdf
from perceptron_lab.gui.paper.solutions import build_solution
from perceptron_lab.insight.tolerance import count_decimals
from perceptron_lab.lessons.goals import AnswerGoal
from perceptron_lab.lessons.model import Lesson, LessonStep, format_answer
from perceptron_lab.lessons.network_goals import TruthTableGoal
from perceptron_lab.lessons.roster import RosterEntry
from perceptron_lab.lessons.scoring import format_points
from perceptron_lab.lessons.student_selection import ANONYMOUS
from perceptron_lab.lessons.text_spans import split_spans
from perceptron_lab.lessons.texts import format_plain_text, localize_text
from perceptron_lab.numerals import format_exact, format_fixed
from perceptron_lab.translation import _

_COLUMN_WIDTH, _BOX = WIDTH // 2 + 10, QRectF(0, 0, 96, 25)
_LABEL_WIDTH, _MAX_TABLE_ROWS = 176, 16


def encode_worksheets(
    lesson: Lesson, students: Sequence[RosterEntry], is_key: bool, on_progress: Callable[[int], object] = int
) -> bytes:
    """Return one PDF with a worksheet, or a key if `is_key`, for each of `students`.

    `on_progress` gets the index of each student, and may raise to cancel.
    """

    def generate_handouts() -> Iterator[Handout]:
        for index, student in enumerate(students if lesson.is_individual or not is_key else [ANONYMOUS]):
            on_progress(index)
            yield build_worksheet(lesson, student, is_key)

    return encode_pdf(format_plain_text(lesson.title), generate_handouts())


def build_worksheet(lesson: Lesson, student: RosterEntry, is_key: bool) -> Handout:
    kind = _("Answer key") if is_key else _("Worksheet")
    footer = " · ".join(filter(None, (kind, student.name, student.id, format_plain_text(lesson.title))))
    return Handout(footer, _generate_blocks(lesson.build_variant(student.id or None), student, kind, is_key))


def _generate_blocks(lesson: Lesson, student: RosterEntry, kind: str, is_key: bool) -> Iterator[Block]:
    yield from build_title(kind, format_plain_text(lesson.title))
    if student.id or not is_key:
        score = _("Score, out of {points}").format(points=format_points(lesson.max_points))
        fields = (0, 330, _("Name"), student.name), (346, 200, _("ID"), student.id), (562, 120, score, "")
        yield build_row(*(_build_field(*field) for field in fields), padding=6, has_rule=False)
    if lesson.needs_student:
        text = _("These are the teacher's numbers. Each student has their own.")
        yield from build_paragraph(text, NOTE_SIZE, theme.LIGHT.muted)
    first_number = 1
    for index, step in enumerate(lesson.steps):
        if len(lesson.steps) > 1:
            yield from build_heading(_("Step {n} of {count}").format(n=index + 1, count=len(lesson.steps)))
        yield Block(6, keeps_with_next=True)
        yield from build_paragraph(split_spans(localize_text(step.full_text), lesson.has_formulas))
        yield Block(6)
        yield from _generate_step(step, first_number, is_key)
        first_number += len(step.goals)


def _build_field(x: int, width: int, label: str, text: str) -> tuple[int, list[Block]]:
    """Return a column with `text`, or room to write, on a line above `label`."""
    value = build_row((0, build_cell(text, width, size=14)), (0, [Block(22)]), padding=0, has_rule=False)
    line = Block(2, lambda painter: draw_rule(painter, 0, width, 0, theme.LIGHT.muted))
    return x, [value, line, *build_cell(label, width, theme.LIGHT.muted, 10)]


def _generate_step(step: LessonStep, first_number: int, is_key: bool) -> Iterator[Block]:
    start, cells, answer_goals = step.experiment, [], []
    for number, goal in enumerate(step.goals, start=first_number):
        if isinstance(goal, AnswerGoal):
            answer_goals.append((f"{number}. {goal.format_label(start)}", goal))
            answer = _format_key_answer(goal, start) if is_key else ""
            cells.append(_build_answer_cell(f"{number}. {goal.format_prompt(start)}", answer, goal.points))
    if is_key and step.show_me and not answer_goals:
        yield build_network_diagram(step.build_solution().experiment, step.thresholds)
    else:
        yield build_step_diagram(step, is_key)
    if any(isinstance(goal, TruthTableGoal) and goal.outputs is None for goal in step.goals):
        yield from _generate_truth_table(start.data)
    if len(answer_goals) < len(step.goals):
        yield from build_heading(_("Goals"))
        for number, goal in enumerate(step.goals, start=first_number):
            if not isinstance(goal, AnswerGoal):
                label = build_cell(f"{number}. {goal.format_label(start)}", WIDTH - 60)
                yield build_row((0, label), (WIDTH - 44, _build_points(goal.points)))
        if is_key:
            text = _("Any network that meets these goals is right.")
            yield from (Block(4), *build_paragraph(text, NOTE_SIZE, theme.LIGHT.muted))
    if cells:
        yield from build_heading(_("Answers"))
        for pair in batched(cells, 2, strict=False):
            yield build_row(*((i * _COLUMN_WIDTH, [x]) for i, x in enumerate(pair)), padding=2, has_rule=False)
    if is_key and answer_goals:
        yield from build_heading(_("Worked solution"))
        yield from build_solution(start, answer_goals, is_complete=True)


def _format_key_answer(goal: AnswerGoal, start: Experiment) -> str:
    """Format the answer to `goal`, with at least the decimals that its prompt asks for."""
    text, decimals = format_answer(goal, start), goal.count_required_decimals(start)
    if goal.format_prompt(start) == goal.format_label(start) or (count_decimals(text) or 0) >= decimals:
        return text
    return format_fixed(goal.compute_answer(start), decimals)


def _build_points(points: float) -> list[Block]:
    return build_cell(_("{points} pt").format(points=format_points(points)), 50, theme.LIGHT.muted, 10)


def _build_answer_cell(label: str, answer: str, points: float) -> Block:
    box_left, text = _LABEL_WIDTH + 6, build_cell(answer, int(_BOX.width()) - 10, theme.LIGHT.accent, is_bold=True)
    return build_row(
        (0, build_cell(label, _LABEL_WIDTH)),
        (box_left, [Block(_BOX.height(), _paint_box)]),
        (box_left + 7, text),
        (box_left + _BOX.width() + 6, _build_points(points)),
        padding=0,
        has_rule=False,
    )


def _paint_box(painter: QPainter) -> None:
    draw_rounded_rect(painter, _BOX, 4, NO_BRUSH, make_pen(theme.LIGHT.muted, 0.7))


def _generate_truth_table(data: Dataset) -> Iterator[Block]:
    """Yield the table transposed, with a line for each input and target."""
    yield from build_heading(_("Truth table"))
    targets = [_("Target {name}").format(name=name) for name in data.target_names]
    names = (*data.input_names, *targets)
    rows = [[*x, *t] for x, t in zip(data.inputs.tolist(), data.labels.tolist(), strict=True)]
    for chunk in batched(rows, _MAX_TABLE_ROWS, strict=False):
        build_value = partial(build_cell, width=34)
        for name, values in zip(names, zip(*chunk, strict=True), strict=True):
            cells = ((110 + 35 * i, build_value(format_exact(x))) for i, x in enumerate(values))
            yield from keep_with_next(build_row((0, build_cell(name, 100, is_bold=True)), *cells, padding=1))
        yield Block(8)
