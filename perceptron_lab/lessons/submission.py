"""The submission format: a .plab file with one extra key and no score."""

import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from perceptron_lab.errors import LabError
from perceptron_lab.experiment import plab
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.experiment.plab.serialization import pack_experiment
from perceptron_lab.lessons import lesson_file
from perceptron_lab.lessons.goals import AnswerGoal, Attempt
from perceptron_lab.lessons.model import MAX_GOALS, MAX_STEPS, Lesson
from perceptron_lab.lessons.texts import format_plain_text
from perceptron_lab.lessons.variants import normalize_id
from perceptron_lab.translation import _, ngettext

KEY, MAX_NAME_LENGTH, MAX_BYTES = "submission", 60, 100 * 10**6


class Student(Struct, frozen=True):
    name: Annotated[str, Meta(max_length=MAX_NAME_LENGTH)] = ""
    id: Annotated[str, Meta(max_length=MAX_NAME_LENGTH)] = ""

    def normalize_fields(self) -> Student:
        """Return a copy with NFC normalization and collapsed whitespace."""
        return Student(*(" ".join(unicodedata.normalize("NFC", x).split()) for x in (self.name, self.id)))

    def validate_fields(self) -> None:
        if not self.name or not normalize_id(self.id):
            raise LabError(_("Type both your name and your ID, so that your teacher knows whose work this is."))

    def build_file_name(self, title: str) -> str:
        """Return a file name that includes `title`, so that submissions to different exercises do not collide."""
        return re.sub(r"[^\w-]+", "_", f"{self.id}_{self.name}_{title[:40]}").strip("_") + plab.SUFFIX


class _StepRecord(Struct, omit_defaults=True):
    answers: Annotated[dict[str, str], Meta(max_length=MAX_GOALS)] = {}
    seen: list[str] = []
    experiment: Any = None  # None means the file's top-level experiment.


class _SubmissionRecord(Struct):
    student: Student
    exercise_id: str
    exercise_title: str
    step: Annotated[int, Meta(ge=0, lt=MAX_STEPS)]
    steps: Annotated[list[_StepRecord], Meta(min_length=1, max_length=MAX_STEPS)]
    exercise: str


@dataclass(frozen=True)
class Submission:
    student: Student
    exercise_id: str
    exercise_title: str
    step: int  # Index of the open step.
    attempts: list[Attempt]  # One for each step.
    exercise: str  # The student's copy of the lesson file, for resuming. Grading never reads it.

    def load_lesson(self, name: str) -> Lesson:
        lesson = lesson_file.from_bytes(self.exercise.encode(errors="replace"), name)
        self.validate_lesson(lesson)
        return lesson

    def validate_lesson(self, lesson: Lesson) -> None:
        if self.exercise_id != lesson.identity:
            raise LabError(_("This answers another exercise: “{title}”.").format(title=self.exercise_title))
        if len(self.attempts) != len(lesson.steps):
            raise LabError(_("This answers a version of the exercise with another number of steps."))


def list_warnings(lesson: Lesson, attempts: list[Attempt]) -> list[str]:
    """Return what a student should know before submitting `attempts`: untouched steps and missing answers."""
    warnings, blank_count = [], 0
    for number, (step, attempt) in enumerate(zip(lesson.steps, attempts, strict=True), start=1):
        answer_goals = [goal for goal in step.goals if isinstance(goal, AnswerGoal)]
        blank_count += sum(goal.evaluate_attempt(step.experiment, attempt).value is None for goal in answer_goals)
        if len(answer_goals) < len(step.goals) and step.is_untouched(attempt):
            template = _("You have changed nothing yet, so this earns no points.")
            template = (
                template
                if len(attempts) == 1
                else _("You have changed nothing in step {number}, so it earns no points.")
            )
            warnings.append(template.format(number=number))
    template = ngettext("{count} answer has no number yet.", "{count} answers have no number yet.", blank_count)
    return warnings + [template.format(count=blank_count)] * bool(blank_count)


def to_bytes(lesson: Lesson, student: Student, attempts: list[Attempt], step: int = 0) -> bytes:
    student = student.normalize_fields()
    student.validate_fields()
    steps = [
        _StepRecord(
            dict(attempt.answers), sorted(attempt.seen), None if i == step else pack_experiment(attempt.experiment)
        )
        for i, attempt in enumerate(attempts)
    ]
    exercise = lesson_file.to_bytes(lesson).decode()
    record = _SubmissionRecord(student, lesson.identity, format_plain_text(lesson.title), step, steps, exercise)
    return serialize_record(record, attempts[step].experiment)


def serialize_record(record: object, experiment: Experiment) -> bytes:
    """Return a submission file with `record` under `KEY`, and `experiment` for its open step."""
    data = plab.to_bytes(experiment, **{KEY: record})
    if len(data) > MAX_BYTES:
        message = _("A hand-in can take at most {maximum} MB. Use a smaller network.")
        raise LabError(message.format(maximum=MAX_BYTES // 10**6))
    return data


def is_submission_file(path: Path) -> bool:
    """Return whether `KEY` occurs in the first bytes of `path`."""
    with suppress(OSError), path.open("rb") as stream:
        return f'"{KEY}":'.encode() in stream.read(100)
    return False


def from_bytes(data: bytes, name: str) -> Submission:
    content = plab.parse_content(data, name)
    if KEY not in content:
        raise LabError(_("This is saved work with no name or ID. Ask the student to use “Hand in”."))
    return parse_submission(content, name)


def parse_submission(content: dict[str, Any], name: str) -> Submission:
    try:
        record = msgspec.convert(content[KEY], _SubmissionRecord)
        msgspec.json.encode((record.student, record.exercise_title))  # Rejects lone surrogates.
    except ValueError as error:
        raise LabError(_("{name} is damaged and was not opened: {cause}.").format(name=name, cause=error)) from None
    attempts = []
    for entry in record.steps:
        source = content if entry.experiment is None else {"experiment": entry.experiment}
        attempts.append(Attempt(plab.unpack_content(source, name), entry.answers, frozenset(entry.seen)))
    step = min(record.step, len(attempts) - 1)
    student = record.student.normalize_fields()
    return Submission(student, record.exercise_id, record.exercise_title, step, attempts, record.exercise)
