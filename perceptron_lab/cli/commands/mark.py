import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from perceptron_lab.cli import overwrite, terminal
from perceptron_lab.errors import LabError
from perceptron_lab.translation import N_, _

if TYPE_CHECKING:
    from perceptron_lab.lessons.marking import MarkedClass

SUMMARY = N_("Mark what students handed in, as CSV with a row for each file.")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("lesson", metavar="LESSON", type=Path, help=_("your own copy of the exercise"))
    parser.add_argument("paths", metavar="PATH", type=Path, nargs="+", help=_("a file, a folder or a zip"))
    parser.add_argument("--out", metavar="F.csv", type=Path, help=_("save the marks to this file"))
    parser.add_argument("--roster", metavar="F.csv", type=Path, help=_("the names and IDs of the class"))
    parser.add_argument("--gradebook", metavar="F.csv", type=Path, help=_("save a gradebook for Moodle or Canvas"))
    parser.add_argument(
        "--lms", choices=("moodle", "canvas"), help=_("the gradebook's format; by default, that of the hand-ins")
    )
    parser.add_argument("--summary", metavar="F.csv", type=Path, help=_("save how often each goal was wrong"))
    parser.add_argument("--feedback", metavar="DIR", type=Path, help=_("save a feedback PDF for each student here"))
    for flag, value, text in (
        ("--override", "POINTS", _("store a student's points for a goal's number or “total”; “auto” removes them")),
        ("--comment", "TEXT", _("store a comment on a goal's number or “total”")),
    ):
        parser.add_argument(flag, nargs=3, metavar=("ID", "GOAL", value), action="append", default=[], help=text)
    overwrite.add_option(parser)


def run_command(options: Namespace) -> int:
    from perceptron_lab.lessons import class_summary, gradebook, marking

    output_paths = [path for path in (options.out, options.gradebook, options.summary) if path]
    input_paths = [options.roster.resolve()] if options.roster else []
    for path in output_paths:
        if path.suffix.lower() != ".csv":
            raise LabError(_("{path}: the name of the marks' file must end in .csv.").format(path=path))
        if [*input_paths, *map(Path.resolve, output_paths)].count(path.resolve()) > 1:
            raise LabError(_("{path} is given for two options. Use another name for each.").format(path=path))
    marked = marking.mark_class(options.lesson, options.paths, options.roster, output_paths)
    _save_overrides(marked, options)
    text, lms = gradebook.format_csv(marked.lesson, marked.grades), options.lms or gradebook.infer_lms(marked)
    for path, content in (
        (options.out, text),
        (options.gradebook, gradebook.format_gradebook(marked, lms)),
        (options.summary, class_summary.format_summary(marked.counted_grades)),
    ):
        if path:
            overwrite.write_output(path, (gradebook.BOM + content).encode(), options.overwrite)
    if options.feedback:
        _write_feedback(marked, options)
    if options.gradebook and (omissions := gradebook.describe_omissions(marked, lms)):
        print(terminal.escape_controls(omissions), file=sys.stderr)
    if options.out:
        return 0
    if sys.stdout.isatty():
        print(*(terminal.escape_controls(line.replace("\t", "")) for line in text.splitlines()), sep="\n")
    else:
        sys.stdout.write(gradebook.BOM + text)
    return 0


def _write_feedback(marked: MarkedClass, options: Namespace) -> None:
    from perceptron_lab.gui.base.requirements import check_image_libraries

    check_image_libraries()

    from perceptron_lab.gui.export.offscreen import start_offscreen
    from perceptron_lab.gui.paper.feedback import write_feedback

    start_offscreen()
    write_feedback(marked.counted_grades, options.feedback, options.overwrite)


def _save_overrides(marked: MarkedClass, options: Namespace) -> None:
    from perceptron_lab.lessons.overrides import Override
    from perceptron_lab.lessons.variants import normalize_id
    from perceptron_lab.numerals import parse_number

    for flag, entries in (("--override", options.override), ("--comment", options.comment)):
        for student_id, goal, text in entries:
            grade = next(
                (x for x in marked.counted_grades if normalize_id(x.owner.id) == normalize_id(student_id)), None
            )
            if grade is None or not grade.owner.id:
                raise LabError(_("{option}: no student has the ID {id}.").format(option=flag, id=student_id))
            indices: dict[str, int | None] = {"total": None, **{str(x + 1): x for x in range(len(grade.goals))}}
            if goal not in indices:
                message = _("{option}: GOAL must be “total” or a goal's number, up to {count}; got {goal}.")
                raise LabError(message.format(option=flag, count=len(grade.goals), goal=goal))
            index = indices[goal]
            current = grade if index is None else grade.goals[index]
            if flag == "--comment":
                marked.save_override(grade, index, Override(current.override, text.strip()))
            else:
                points = None if text == "auto" else parse_number(text)
                marked.save_override(grade, index, Override(points, current.comment))
