from argparse import ArgumentParser, Namespace
from pathlib import Path

from perceptron_lab.cli import overwrite
from perceptron_lab.errors import LabError
from perceptron_lab.translation import N_, _

SUMMARY = N_("Write an exercise's worksheet or worked answer key as PDF.")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("lesson", metavar="LESSON", type=Path, help=_("your own copy of the exercise"))
    parser.add_argument("out", metavar="OUT.pdf", type=Path, help=_("the file to write"))
    parser.add_argument("--key", action="store_true", help=_("write the worked answer key"))
    parser.add_argument("--student", metavar="ID", help=_("use this student's numbers"))
    parser.add_argument("--roster", metavar="F.csv", type=Path, help=_("write pages for each student in this list"))
    overwrite.add_option(parser)


def run_command(options: Namespace) -> int:
    from perceptron_lab.gui.base.requirements import check_image_libraries
    from perceptron_lab.lessons.lesson_file import load_lesson
    from perceptron_lab.lessons.roster import read_roster
    from perceptron_lab.lessons.student_selection import select_students

    if options.out.suffix.lower() != ".pdf":
        raise LabError(_("{path}: the name must end in {suffix}.").format(path=options.out, suffix=".pdf"))
    overwrite.check_unused(options.out, options.overwrite)
    lesson = load_lesson(options.lesson)
    students = select_students(read_roster(options.roster) if options.roster else [], options.student or "")
    check_image_libraries()

    from perceptron_lab.gui.export.offscreen import start_offscreen
    from perceptron_lab.gui.paper.worksheets import encode_worksheets

    start_offscreen()
    overwrite.write_output(options.out, encode_worksheets(lesson, students, options.key), options.overwrite)
    return 0
