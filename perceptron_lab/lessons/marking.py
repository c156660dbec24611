"""Marks a class from files on disk. The window and the command line share it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from perceptron_lab.lessons import lesson_file, overrides
from perceptron_lab.lessons.file_collection import CollectedFile, collect_files
from perceptron_lab.lessons.grade import Grade
from perceptron_lab.lessons.grading import grade_files
from perceptron_lab.lessons.model import Lesson
from perceptron_lab.lessons.overrides import Override
from perceptron_lab.lessons.roster import RosterEntry, read_roster


@dataclass
class MarkedClass:
    lesson: Lesson
    grades: list[Grade]  # One for each file, and for each student on the roster who has none.
    roster: list[RosterEntry]
    store_path: Path

    @property
    def counted_grades(self) -> list[Grade]:
        """One grade for each student: that of their file with the most points."""
        counted: dict[str, Grade] = {}
        for grade in self.grades:
            candidates = counted.get(grade.key, grade), grade
            counted[grade.key] = max(candidates, key=lambda x: (x.submission is not None, x.computed_points or 0))
        return list(counted.values())

    def save_override(self, grade: Grade, goal_index: int | None, override: Override) -> None:
        """Store and apply `override` for a goal of `grade`, or for its total if `goal_index` is None."""
        store = overrides.load_store(self.store_path)  # Another process may have changed it.
        store.set_override(grade, goal_index, override)
        overrides.save_store(store, self.store_path)
        self.grades = [store.apply_overrides(x) if x.key == grade.key else x for x in self.grades]


def mark_class(
    exercise_path: Path,
    paths: Iterable[Path],
    roster_path: Path | None = None,
    excluded_paths: Iterable[Path] = (),
    on_file: Callable[[], object] = lambda: None,
) -> MarkedClass:
    """Grade the files under `paths` and apply the stored overrides. `on_file` may raise to cancel."""
    lesson, store_path = lesson_file.load_lesson(exercise_path), overrides.get_store_path(exercise_path)
    roster, store = read_roster(roster_path) if roster_path else [], overrides.load_store(store_path)

    def iterate_files() -> Iterator[CollectedFile]:
        for file in collect_files(paths, filter(None, (exercise_path, store_path, roster_path, *excluded_paths))):
            on_file()
            yield file

    grades = grade_files(lesson, iterate_files(), roster)
    return MarkedClass(lesson, [store.apply_overrides(grade) for grade in grades], roster, store_path)
