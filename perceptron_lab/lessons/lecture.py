"""A lecture: a lesson whose steps are slides. The window and the command line edit it through these methods."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from msgspec import structs

from perceptron_lab.errors import LabError
from perceptron_lab.experiment import plab
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.lessons import lesson_file
from perceptron_lab.lessons.experiment_spec import ExperimentSpec
from perceptron_lab.lessons.model import MAX_STEPS, VERSION, Lesson, LessonStep
from perceptron_lab.lessons.text_spans import escape_dollars, split_spans
from perceptron_lab.lessons.texts import MAX_TEXT_LENGTH, Text, localize_text
from perceptron_lab.translation import _, get_language

_MAX_CONTENT_BYTES = 90 * 10**6  # Leaves part of `MAX_LECTURE_BYTES` for captions and TOML escapes.


@dataclass(frozen=True)
class Slide:
    step: LessonStep
    experiment: Experiment  # That of `step`, which would parse it again after each change of caption.
    key: object = field(default_factory=object)  # Identifies the slide across changes of caption.

    @classmethod
    def from_experiment(cls, experiment: Experiment, step: LessonStep | None = None) -> Slide:
        """Embed `experiment`, with its history and kept runs, in `step`, which has the caption and the views."""
        start = ExperimentSpec(experiment=plab.to_bytes(experiment).decode())
        return cls(structs.replace(step, start=start) if step else LessonStep(text="", start=start), experiment)

    @property
    def caption(self) -> str:
        return localize_text(self.step.text)

    @property
    def display_caption(self) -> str:
        """The caption for typesetting. One with a malformed formula is saved as typed and shown as plain text."""
        return escape_dollars(self.caption) if find_formula_error(self.caption) else self.caption

    def with_caption(self, caption: str) -> Slide:
        if len(caption) > MAX_TEXT_LENGTH:
            raise LabError(_("A caption can have {maximum:,} characters.").format(maximum=MAX_TEXT_LENGTH))
        return replace(self, step=structs.replace(self.step, text=_replace_text(self.step.text, caption)))


def _replace_text(text: Text, new_text: str) -> Text:
    """Return `text` with `new_text` in the current language. Other translations are kept."""
    new_text = new_text.encode(errors="replace").decode()  # A lone surrogate cannot be saved.
    return text | {get_language(): new_text} if isinstance(text, dict) else new_text


def find_formula_error(caption: str) -> str:
    try:
        split_spans(caption, has_formulas=True)
    except LabError as error:
        return str(error)
    return ""


@dataclass(frozen=True)
class Lecture:
    title: Text
    slides: tuple[Slide, ...] = ()

    def __post_init__(self) -> None:
        if len(self.slides) > MAX_STEPS:
            raise LabError(_("A lecture can have {maximum} slides. Start another lecture.").format(maximum=MAX_STEPS))
        byte_count = sum(len(slide.step.start.experiment or "") for slide in self.slides)
        value_count = sum(lesson_file.count_values(slide.experiment) for slide in self.slides)
        if byte_count > _MAX_CONTENT_BYTES or value_count > lesson_file.MAX_LECTURE_VALUES:
            message = _("A lecture can hold {size} MB and {count:,} numbers. Use less data or smaller networks.")
            raise LabError(message.format(size=_MAX_CONTENT_BYTES // 10**6, count=lesson_file.MAX_LECTURE_VALUES))

    @classmethod
    def from_lesson(cls, lesson: Lesson) -> Lecture:
        return cls(lesson.title, tuple(Slide(step, step.experiment) for step in lesson.steps))

    def to_bytes(self) -> bytes:
        steps = [slide.step for slide in self.slides]
        return lesson_file.to_bytes(Lesson(format=VERSION, title=self.title, lecture=True, steps=steps))

    def with_title(self, title: str) -> Lecture:
        return replace(self, title=_replace_text(self.title, title))

    def insert_slide(self, index: int, slide: Slide) -> Lecture:
        return replace(self, slides=(*self.slides[:index], slide, *self.slides[index:]))

    def replace_slide(self, index: int, slide: Slide) -> Lecture:
        return replace(self, slides=(*self.slides[:index], slide, *self.slides[index + 1 :]))

    def remove_slide(self, index: int) -> Lecture:
        if len(self.slides) == 1:
            raise LabError(_("A lecture needs at least one slide."))
        return replace(self, slides=self.slides[:index] + self.slides[index + 1 :])

    def move_slide(self, index: int, new_index: int) -> Lecture:
        indices = [other for other in range(len(self.slides)) if other != index]
        return self.reorder_slides([*indices[:new_index], index, *indices[new_index:]])

    def reorder_slides(self, indices: Sequence[int]) -> Lecture:
        if sorted(indices) != list(range(len(self.slides))):
            raise LabError(_("Give each slide number from 1 to {count} once.").format(count=len(self.slides)))
        return replace(self, slides=tuple(self.slides[index] for index in indices))


def load_lecture(path: Path | str) -> Lecture:
    lesson = lesson_file.load_lesson(path)
    if not lesson.lecture:
        raise LabError(_("{path} is a lesson or an exercise, not a lecture.").format(path=path))
    return Lecture.from_lesson(lesson)
