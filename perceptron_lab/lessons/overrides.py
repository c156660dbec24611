"""The teacher's overrides and comments, stored in a JSON file beside the exercise."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct, field

from perceptron_lab.errors import LabError
from perceptron_lab.files import check_output_size, read_bytes, write_atomically
from perceptron_lab.lessons.goals import MAX_POINTS, AnswerGoal
from perceptron_lab.lessons.grade import Grade
from perceptron_lab.lessons.model import Lesson
from perceptron_lab.lessons.scoring import format_points
from perceptron_lab.translation import _

SUFFIX, MAX_BYTES, MAX_COMMENT_LENGTH = ".marks.json", 50 * 10**6, 2000
_TOTAL = "total"


class Override(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    points: Annotated[float, Meta(ge=0, le=MAX_POINTS**2)] | None = None
    comment: str = ""


class OverrideStore(Struct, forbid_unknown_fields=True):
    """Overrides by lesson identity, then `Grade.key`, then goal key or "total"."""

    exercises: dict[str, dict[str, dict[str, Override]]] = field(default_factory=dict)

    def apply_overrides(self, grade: Grade) -> Grade:
        students = self.exercises.get(grade.lesson.identity, {})
        entries = {name: x for key in reversed(grade.keys) for name, x in students.get(key, {}).items()}
        total, *overrides = (entries.get(key, Override()) for key in (_TOTAL, *_list_goal_keys(grade.lesson)))
        pairs = zip(grade.goals, overrides, strict=False)  # An ungraded file has no goals.
        goals = tuple(replace(goal, override=x.points, comment=x.comment) for goal, x in pairs)
        return replace(grade, goals=goals, override=total.points, comment=total.comment)

    def set_override(self, grade: Grade, goal_index: int | None, override: Override) -> None:
        """Set the override of one goal of `grade`, or of its total if `goal_index` is None."""
        maximum = grade.max_points if goal_index is None else grade.goals[goal_index].max_points
        if override.points is not None and not 0 <= override.points <= max(maximum, round(maximum, 2)):
            message = _("The points must be from 0 to {maximum}; got {points}.")
            raise LabError(message.format(maximum=format_points(maximum), points=format_points(override.points)))
        if len(override.comment) > MAX_COMMENT_LENGTH:
            raise LabError(_("A comment can have at most {maximum:,} characters.").format(maximum=MAX_COMMENT_LENGTH))
        students = self.exercises.setdefault(grade.lesson.identity, {})
        name = _TOTAL if goal_index is None else _list_goal_keys(grade.lesson)[goal_index]
        for key in grade.keys:
            students.get(key, {}).pop(name, None)
        if override != Override():
            students.setdefault(grade.key, {})[name] = override


def _list_goal_keys(lesson: Lesson) -> list[str]:
    """Return a key for each goal that survives a change to its bounds, or to the other goals."""
    keys, counts = [], Counter[str]()
    for number, step in enumerate(lesson.steps, start=1):
        for goal in step.goals:
            subjects = (goal.__struct_config__.tag, *(getattr(goal, x, "") for x in ("of", "rows", "what")))
            key = f"step {number}: " + (
                goal.key if isinstance(goal, AnswerGoal) else " ".join(filter(None, map(str, subjects)))
            )
            counts[key] += 1
            keys.append(key if counts[key] == 1 else f"{key} ({counts[key]})")
    return keys


def get_store_path(exercise_path: Path) -> Path:
    return exercise_path.with_suffix(SUFFIX)


def load_store(path: Path) -> OverrideStore:
    if not path.exists():
        return OverrideStore()
    try:
        return msgspec.json.decode(read_bytes(path, MAX_BYTES).decode("utf-8-sig"), type=OverrideStore)
    except ValueError as error:
        raise LabError(_("{name} is damaged and was not opened: {cause}.").format(name=path, cause=error)) from None


def save_store(store: OverrideStore, path: Path) -> None:
    data = msgspec.json.format(msgspec.json.encode(store)) + b"\n"
    check_output_size(data, MAX_BYTES)
    write_atomically(path, data)
