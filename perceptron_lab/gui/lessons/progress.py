from hashlib import sha256

from perceptron_lab.gui.base import preferences
from perceptron_lab.lessons.model import Lesson


def _get_preference_key(lesson: Lesson) -> str:
    return "lessons/" + sha256(lesson.identity.encode()).hexdigest()[:16]


def load_completed_steps(lesson: Lesson) -> set[int]:
    stored = str(preferences.open_settings().value(_get_preference_key(lesson), "")).split()
    return {index for index in range(len(lesson.steps)) if str(index) in stored}


def save_completed_step(lesson: Lesson, index: int) -> None:
    completed = sorted({*load_completed_steps(lesson), index})
    preferences.open_settings().setValue(_get_preference_key(lesson), " ".join(map(str, completed)))
