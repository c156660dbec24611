import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from perceptron_lab.cli import overwrite
from perceptron_lab.cli.source import check_output_path, load_source
from perceptron_lab.cli.terminal import escape_controls
from perceptron_lab.errors import LabError, get_entry
from perceptron_lab.lessons import lesson_file
from perceptron_lab.lessons.controls import PAGES
from perceptron_lab.lessons.experiment_spec import ExperimentSpec
from perceptron_lab.lessons.lecture import Lecture, Slide, find_formula_error, load_lecture
from perceptron_lab.lessons.model import LessonStep
from perceptron_lab.translation import N_, _

SUMMARY = N_("Build or edit a lecture, and list its slides.")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("lecture", metavar="LECTURE", help=_("a .plesson file; --add creates it if it is missing"))
    parser.add_argument("--title", help=_("the title of the lecture"))
    text = _("append a slide: a .plab file or an example, then a caption, then any pages to open")
    parser.add_argument("--add", nargs="+", action="append", default=[], metavar=("MODEL", "CAPTION"), help=text)
    text = _("replace the caption of slide N")
    parser.add_argument("--caption", nargs=2, action="append", default=[], metavar=("N", "CAPTION"), help=text)
    group = parser.add_mutually_exclusive_group()
    group.add_argument("--remove", metavar="N,N", help=_("delete these slides"))
    group.add_argument("--order", metavar="N,N", help=_("all slide numbers in their new order, such as 3,1,2"))
    parser.add_argument("--out", metavar="FILE", help=_("save the result here, and leave LECTURE as it is"))
    parser.add_argument("--json", action="store_true", help=_("list the slides as JSON"))
    overwrite.add_option(parser)


def run_command(options: Namespace) -> int:
    path = Path(options.lecture)
    original = Lecture("").with_title(path.stem) if options.add and not path.exists() else load_lecture(path)
    lecture = _apply_options(original, options)
    if lecture is not original or options.out:
        output = options.out or options.lecture
        check_output_path(output, lesson_file.SUFFIX)
        overwrite.write_output(Path(output), lecture.to_bytes(), options.overwrite)
    rows = [
        {"number": number, "network": x.experiment.network.shape, "epoch": x.experiment.progress.epoch}
        | {"pages": x.step.open, "caption": x.caption}
        for number, x in enumerate(lecture.slides, start=1)
    ]
    if options.json:
        print(json.dumps({"slides": rows}, ensure_ascii=False))
        return 0
    for row in rows:
        epoch = _("Epoch {epoch:,}").format(epoch=row["epoch"])
        print(f"{row['number']:>2}  {row['network']:12}  {epoch:12}  {escape_controls(str(row['caption']))}".rstrip())
    return 0


def _apply_options(lecture: Lecture, options: Namespace) -> Lecture:
    """Apply --add first. The slide numbers of all other options refer to its result."""
    if options.title is not None:
        lecture = lecture.with_title(options.title)
    for source, *details in options.add:
        step = LessonStep(text="", open=details[1:], start=ExperimentSpec())
        for page_id in step.open:
            get_entry(PAGES, page_id, "--add")
        slide = _set_caption(Slide.from_experiment(load_source(source), step), details[0] if details else "", "--add")
        lecture = lecture.insert_slide(len(lecture.slides), slide)
    for number, caption in options.caption:
        index = _parse_index(number, lecture, "--caption")
        lecture = lecture.replace_slide(index, _set_caption(lecture.slides[index], caption, "--caption"))
    if options.order is not None:
        lecture = lecture.reorder_slides([_parse_index(x, lecture, "--order") for x in options.order.split(",")])
    if options.remove is not None:
        for index in sorted({_parse_index(x, lecture, "--remove") for x in options.remove.split(",")}, reverse=True):
            lecture = lecture.remove_slide(index)
    return lecture


def _set_caption(slide: Slide, caption: str, option: str) -> Slide:
    slide = slide.with_caption(caption)
    if error := find_formula_error(slide.caption):
        raise LabError(f"{option}: {error}")
    return slide


def _parse_index(text: str, lecture: Lecture, option: str) -> int:
    indices = {str(index + 1): index for index in range(len(lecture.slides))}
    return get_entry(indices, text.strip(), option)
