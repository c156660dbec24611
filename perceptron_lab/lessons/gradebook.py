"""Writes grades as CSV: the detailed marks, and the gradebooks that Moodle and Canvas import."""

import io
import re
from collections.abc import Iterable, Iterator, Sequence

from perceptron_lab.data.tables.writing import write_csv
from perceptron_lab.lessons.grade import Grade
from perceptron_lab.lessons.grading import format_goal_titles
from perceptron_lab.lessons.identity import Lms
from perceptron_lab.lessons.marking import MarkedClass
from perceptron_lab.lessons.model import Lesson
from perceptron_lab.lessons.texts import format_plain_text
from perceptron_lab.translation import _

BOM = "\ufeff"  # Without it, Excel reads a CSV in the system's code page.
_NUMBER_LIKE = re.compile(r"[-+.,:/%()$\s\d]*\d[-+.,:/%()$\s\deE]*")
_SAFE_INTEGER = re.compile(r"[1-9]\d{0,10}")

type Row = list[str | float | None]


def format_rows(rows: Iterable[Iterable[str | float | None]]) -> str:
    text = io.StringIO()
    write_csv(text, rows)
    return text.getvalue()


def format_csv(lesson: Lesson, grades: Sequence[Grade]) -> str:
    return format_rows(_generate_rows(format_goal_titles(lesson), grades))


def _generate_rows(titles: list[str], grades: Sequence[Grade]) -> Iterator[Row]:
    goals = [text for title in titles for text in (title, _("{goal}: met").format(goal=title))]
    yield [
        *(_("Name"), _("ID"), _("Result"), _("Goals met"), *goals, _("Broken locks"), _("Note"), _("File")),
        *(_("Points earned"), _("Out of"), _("Percentage"), _("Uploaded by"), _("Comment")),
    ]
    for grade in grades:
        cells = [cell for x in grade.results for cell in (x.value, int(x.is_met))]
        yield [
            _protect_text(grade.student.name or grade.owner.name),
            _protect_text(grade.student.id or grade.owner.id),
            grade.status,
            *([grade.met_count, *cells] if grade.submission else [None] * (1 + len(goals))),
            *("; ".join(grade.violated_locks), grade.note, grade.file),
            *(grade.points, grade.max_points, grade.percentage),
            grade.account.name if grade.account else "",
            _join_comments(grade),
        ]


def _protect_text(text: str) -> str:
    """Append a tab if a spreadsheet would convert `text` (0012 to 12, 3-12 to a date, a long ID to 2.02E+11)."""
    return text + "\t" if _NUMBER_LIKE.fullmatch(text) and not _SAFE_INTEGER.fullmatch(text) else text


def _join_comments(grade: Grade) -> str:
    comments = grade.comment, *(f"{goal.title}: {goal.comment}" for goal in grade.goals if goal.comment)
    return " ".join(" ".join(comments).split())


def infer_lms(marked: MarkedClass) -> Lms:
    """Return the system that the roster or the submissions came from; Moodle by default."""
    has_canvas_roster = any(entry.canvas_cells for entry in marked.roster)
    systems = [grade.account.lms for grade in marked.grades if grade.account]
    return "canvas" if has_canvas_roster or systems.count("canvas") > systems.count("moodle") else "moodle"


def _is_importable(marked: MarkedClass, grade: Grade, lms: Lms) -> bool:
    """Return whether `lms` can match the owner of `grade`. One unknown ID aborts a whole Moodle import."""
    if grade.roster_entry or (lms == "canvas" and grade.account and grade.account.lms == lms):
        return True
    return not marked.roster and bool(grade.owner.id)


def describe_omissions(marked: MarkedClass, lms: Lms) -> str:
    """Return a message that names who is missing from the gradebook, or "" if no one is."""
    names = [grade.display_name for grade in marked.counted_grades if not _is_importable(marked, grade, lms)]
    message = _("Not in the gradebook, because no student is known for them: {names}")
    return message.format(names=", ".join(names[:10]) + ", …" * (len(names) > 10)) if names else ""


def format_gradebook(marked: MarkedClass, lms: Lms) -> str:
    """Return a row for each student. The systems match the English column titles and the exact IDs."""
    grades = [grade for grade in marked.counted_grades if _is_importable(marked, grade, lms)]
    title = " ".join(format_plain_text(marked.lesson.title).split())
    if lms == "canvas":
        # Canvas skips "Final Score", its own name for a percentage. Any other title would create an assignment.
        rows: list[Row] = [
            ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", title, "Final Score"],
            ["Points Possible", "", "", "", "", marked.lesson.max_points, "(read only)"],
        ]
        return format_rows(rows + [[x.owner.name, *_get_canvas_cells(x), x.points, x.percentage] for x in grades])
    rows = [["ID number", "Email address", "Name", title, f"{title} (%)", "Feedback"]]
    for grade in grades:
        email = grade.roster_entry.email if grade.roster_entry else ""
        feedback = " ".join(filter(None, (grade.error, _join_comments(grade))))
        # Moodle reads "-" as no grade, also in a new grade item.
        scores = ["-" if x is None else x for x in (grade.points, grade.percentage)]
        rows.append([grade.owner.id, email, grade.owner.name, *scores, feedback])
    return format_rows(rows)


def _get_canvas_cells(grade: Grade) -> tuple[str, ...]:
    if grade.roster_entry and grade.roster_entry.canvas_cells:
        return grade.roster_entry.canvas_cells
    user_id = grade.account.id if grade.account and grade.account.lms == "canvas" else ""
    return user_id, grade.owner.id, grade.owner.id, ""
