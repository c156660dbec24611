"""A class that works a backpropagation exercise, with answers from an independent calculation."""

import math
import zipfile

from msgspec import structs

from perceptron_lab.experiment.hand_calculation import build_hand_calculation
from perceptron_lab.lessons import lesson_file, submission
from perceptron_lab.lessons.exercise import (
    CALCULATION_LOCKS,
    HIDDEN_FOR_CALCULATION,
    build_answer_goals,
    build_exercise,
)
from perceptron_lab.lessons.goals import Attempt
from perceptron_lab.lessons.submission import Student

GIVEN_NAMES = "민준", "서연", "지우", "철수", "하은", "도윤", "수아", "예준", "영희", "현우"
STUDENTS = [
    Student(family_name + given_name, f"0270{8 * index + offset:02}")
    for index, given_name in enumerate(GIVEN_NAMES)
    for offset, family_name in enumerate("김이박최정강조윤")
]
SOURCE, COPIER, REUPLOADER, MISPLACED, ABSENT, UNTOUCHED, MISTYPED = range(7)  # Indices in STUDENTS.
SIGN_MISTAKES, BIAS_MISTAKES = range(7, 30), range(30, 40)


def build_backpropagation_exercise(title="역전파", **options):
    """Return an exercise on a 2-2-1 sigmoid network, with 19 typed numbers."""
    weights, biases = [[[0.1, 0.2], [0.3, 0.4]], [[0.5], [0.6]]], [[0.1, 0.2], [0.3]]
    start = build_hand_calculation([[0.5, 0.9]], [[1.0]], weights, biases, ["sigmoid"] * 2, learning_rate=0.5)
    goals = build_answer_goals(start, ["sum", "output", "loss", "delta", "gradient"], 1, 0.001)
    locked, hidden = sorted(CALCULATION_LOCKS), sorted(HIDDEN_FOR_CALCULATION)
    lesson = build_exercise(title, "Work it out.", start, goals, locked, hidden, is_individual=True, **options)
    return structs.replace(lesson, id="backpropagation")  # A fixed id fixes the draws.


def calculate_answers(variant, mistake=None):
    """Return the answers to `variant`, with `mistake` ("sign" or "bias") carried through."""
    start = variant.steps[0].experiment
    (hidden_weights, output_weights), (hidden_biases, (output_bias,)) = start.network.to_arrays()
    z, answers = dict(zip(("bias", "x1", "x2"), (1, *start.data.inputs[0]), strict=True)), {}
    weights = {
        f"h{j + 1}": {"x1": hidden_weights[0, j], "x2": hidden_weights[1, j], "bias": hidden_biases[j]} for j in (0, 1)
    }
    weights["y"] = {"h1": output_weights[0, 0], "h2": output_weights[1, 0], "bias": output_bias}
    for name, incoming in weights.items():
        total = sum(
            w * z[source] for source, w in incoming.items() if (mistake, name, source) != ("bias", "h1", "bias")
        )
        z[name] = 1 / (1 + math.exp(-total))
        answers |= {f"sum {name}": total, f"output {name}": z[name]}
    answers["loss"] = (z["y"] - 1) ** 2 / 2
    deltas = {"y": (1 - z["y"] if mistake == "sign" else z["y"] - 1) * z["y"] * (1 - z["y"])}
    deltas |= {name: weights["y"][name] * deltas["y"] * z[name] * (1 - z[name]) for name in ("h1", "h2")}
    for name, delta in deltas.items():
        answers |= {
            f"delta {name}": delta,
            **{f"gradient {source}>{name}": delta * z[source] for source in weights[name]},
        }
    return {f"{key} row 1": f"{value:.6f}" for key, value in answers.items()}


def build_submission(lesson, student, answers=None, mistake=None):
    variant = lesson.build_variant(student.id)
    answers = calculate_answers(variant, mistake) if answers is None else answers
    return submission.to_bytes(variant, student, [Attempt(variant.steps[0].experiment, answers)])


def write_class(directory, student_count=80):
    """Write an exercise, a Moodle roster and a Moodle download of the submissions, and return their paths."""
    lesson, students = build_backpropagation_exercise(), STUDENTS[:student_count]
    exercise_path, roster_path, zip_path = (directory / name for name in ("hw.plesson", "roster.csv", "moodle.zip"))
    lesson_file.save_lesson(lesson, exercise_path)
    rows = [f"{x.name[1:]},{x.name[0]},{x.id},s{x.id}@example.edu" for x in students]
    roster_path.write_text("\n".join(["First name,Last name,ID number,Email address", *rows]), "utf-8")
    source = students[SOURCE]
    special_files = {
        COPIER: build_submission(lesson, students[COPIER], calculate_answers(lesson.build_variant(source.id))),
        REUPLOADER: build_submission(lesson, source),
        MISPLACED: exercise_path.read_bytes(),
        UNTOUCHED: build_submission(lesson, students[UNTOUCHED], {}),
        MISTYPED: build_submission(lesson, Student(students[MISTYPED].name, "999")),
    }
    with zipfile.ZipFile(zip_path, "w") as archive:
        for index, student in enumerate(students):
            mistake = "sign" if index in SIGN_MISTAKES else "bias" if index in BIAS_MISTAKES else None
            name = f"{student.name[1:]} {student.name[0]}_{500 + index}_assignsubmission_file/"
            if index != ABSENT:
                data = special_files.get(index) or build_submission(lesson, student, mistake=mistake)
                archive.writestr(name + ("hw.plesson" if index == MISPLACED else "hw.plab"), data)
    return exercise_path, roster_path, zip_path
