import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
import tomli_w

from perceptron_lab.errors import LabError, get_entry
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.files import check_output_size, read_bytes, write_atomically
from perceptron_lab.lessons.controls import CONTROLS, HIDEABLE, PAGES
from perceptron_lab.lessons.goals import AnswerGoal
from perceptron_lab.lessons.locks import LOCKS
from perceptron_lab.lessons.model import VERSION, Lesson, LessonStep
from perceptron_lab.lessons.text_spans import split_spans
from perceptron_lab.lessons.unit_names import find_unit
from perceptron_lab.translation import _

SUFFIX = ".plesson"
MAX_BYTES = 10 * 10**6
MAX_VALUES = 5_000_000  # Data values and parameters over all steps; a short file can generate many.
MAX_LECTURE_BYTES, MAX_LECTURE_VALUES = 100 * 10**6, 100_000_000  # Each slide holds its data and its history.
_LECTURE_KEY = re.compile(rb"^lecture *= *true", re.MULTILINE)
# tomllib's time and memory are quadratic in the number of dots in a key.
_DEEP_KEY = re.compile(r"""(?:\.[ \t]*+(?:[\w-]++|"(?:\\.|[^"\\\n])*+"|'[^'\n]*+')[ \t]*+){50}""")


def load_lesson(path: Path | str) -> Lesson:
    data = read_bytes(path, MAX_LECTURE_BYTES)
    if len(data) > MAX_BYTES and not _LECTURE_KEY.search(data, endpos=MAX_BYTES):  # Refuse before the slow parse.
        message = _("{path} is larger than the limit of {maximum:,} MB.")
        raise LabError(message.format(path=path, maximum=MAX_BYTES // 10**6))
    return from_bytes(data, str(path))


def save_lesson(lesson: Lesson, path: Path | str) -> None:
    write_atomically(path, to_bytes(lesson))


def to_bytes(lesson: Lesson) -> bytes:
    """Serialize `lesson`. Raise LabError if the result would not load."""
    data = tomli_w.dumps(msgspec.to_builtins(lesson), multiline_strings=True).encode()
    check_output_size(data, MAX_LECTURE_BYTES if lesson.lecture else MAX_BYTES)
    from_bytes(data, _("The lesson"))
    return data


def from_bytes(data: bytes, name: str) -> Lesson:
    lesson, value_count = parse_lesson(data, name), 0
    max_values = MAX_LECTURE_VALUES if lesson.lecture else MAX_VALUES
    for number, step in enumerate(lesson.steps, start=1):
        location = _("{name}, step {number}").format(name=name, number=number)
        with _prefix_errors(location, "start"):
            value_count += count_values(step.experiment)
            if value_count > max_values:
                message = _("A lesson can hold {maximum:,} numbers. Use less data or smaller networks.")
                raise LabError(message.format(maximum=max_values))
        _validate_step(step, location)
        if lesson.has_formulas and not lesson.lecture:  # A caption is autosaved while it is typed.
            _validate_formulas(step, location)
    return lesson


def count_values(experiment: Experiment) -> int:
    return experiment.data.inputs.size + len(experiment.network.parameters)


def parse_lesson(data: bytes, name: str) -> Lesson:
    """Parse `data` and validate its schema, without building the steps' experiments."""
    try:
        text = data.decode("utf-8-sig")
        if _DEEP_KEY.search(text):
            raise LabError(_("it is nested too deeply"))
        content = tomllib.loads(text)
        if isinstance(version := content.get("format"), int) and version > VERSION:
            raise LabError(_("it was saved by a newer Perceptron Lab. Update the app to open it"))
        return msgspec.convert(content, Lesson)
    except UnicodeDecodeError:
        cause = _("it is not UTF-8 text. Save it again with the encoding UTF-8")
    except RecursionError:
        cause = _("it is nested too deeply")
    except ValueError as error:
        cause = str(error)
    raise LabError(_("{name} cannot be read as a lesson: {cause}.").format(name=name, cause=cause))


def _validate_step(step: LessonStep, location: str) -> None:
    for field, names, known in (
        ("lock", step.lock, LOCKS),
        ("hide", step.hide, HIDEABLE),
        ("show", step.show or [], HIDEABLE),
        ("open", step.open, PAGES),
        ("point_at", [step.point_at] if step.point_at else [], CONTROLS),
    ):
        with _prefix_errors(location, field):
            for name in names:
                get_entry(known, name)
    if step.select is not None:
        with _prefix_errors(location, "select"):
            find_unit(step.experiment.network, step.select)
    if step.view:
        with _prefix_errors(location, "view"):
            step.view.validate_names(step.experiment)
    for number, goal in enumerate(step.goals, start=1):
        with _prefix_errors(location, _("goal {number}").format(number=number)):
            goal.format_label(step.experiment)
    if step.vary:
        with _prefix_errors(location, "vary"):
            if not any(isinstance(goal, AnswerGoal) for goal in step.goals):
                raise LabError(_("Own numbers need a goal with a typed number."))
            step.vary.validate_start(step.experiment)
    with _prefix_errors(location, "show_me"):
        if violated := step.find_violated_locks(step.build_solution().experiment):
            raise LabError(_("It changes what is locked: {name}.").format(name=violated[0].name))


def _validate_formulas(step: LessonStep, location: str) -> None:
    for field, text in (("text", step.text), ("hint", step.hint), ("after", step.after)):
        with _prefix_errors(location, field):
            for source in text.values() if isinstance(text, dict) else [text or ""]:
                split_spans(source, has_formulas=True)


@contextmanager
def _prefix_errors(location: str, field: str) -> Iterator[None]:
    try:
        yield
    except LabError as error:
        raise LabError(f"{location}, {field}: {error}") from None
