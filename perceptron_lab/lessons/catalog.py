"""The built-in lessons and challenges. A new one is one file in resources/lessons."""

from functools import cache

from perceptron_lab.lessons import lesson_file
from perceptron_lab.lessons.model import Lesson
from perceptron_lab.paths import RESOURCES


@cache
def _load_matching(pattern: str) -> tuple[Lesson, ...]:
    paths = sorted((RESOURCES / "lessons").glob(pattern + lesson_file.SUFFIX))
    return tuple(lesson_file.parse_lesson(path.read_bytes(), path.name) for path in paths)


def load_lessons() -> tuple[Lesson, ...]:
    return _load_matching("[0-9]*")


def load_challenges() -> tuple[Lesson, ...]:
    return _load_matching("challenge-*")


def find_next_lesson(lesson: Lesson) -> Lesson | None:
    lessons = load_lessons()
    return lessons[lessons.index(lesson) + 1] if lesson in lessons[:-1] else None
