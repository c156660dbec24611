import csv
import io
import json
import unicodedata
import zipfile
from dataclasses import replace

import numpy as np
import pytest

from perceptron_lab.cli.main import main
from perceptron_lab.data.truth_tables import build_truth_table
from perceptron_lab.errors import LabError
from perceptron_lab.experiment import edits, plab
from perceptron_lab.experiment.examples import example
from perceptron_lab.lessons import file_collection, lesson_file, submission
from perceptron_lab.lessons.exercise import build_answer_goals, build_exercise, build_start
from perceptron_lab.lessons.file_collection import CollectedFile, collect_files
from perceptron_lab.lessons.goals import Attempt
from perceptron_lab.lessons.gradebook import format_csv
from perceptron_lab.lessons.grading import grade_file, grade_files
from perceptron_lab.lessons.network_goals import SizeGoal, TruthTableGoal
from perceptron_lab.lessons.submission import Student
from perceptron_lab.network.model import Network

NAMES = [
    family + given_name for family in "김이박최정강조윤" for given_name in ("민준", "서연", "똠방", "지우", "철수")
]


def build_neuron(w1, w2, bias):
    network = Network.from_arrays([np.array([[w1], [w2]], float)], [np.array([bias], float)], ["step"])
    return replace(example("and"), network=network)


def build_and_exercise(title="AND 만들기"):
    start = build_start(example("and"), "zeros")
    return build_exercise(title, "Make AND.", start, [TruthTableGoal(), SizeGoal(at_most=1)], ["data"])


def build_submission(lesson, name, student_id, work, answers=None):
    return submission.to_bytes(lesson, Student(name, student_id), [Attempt(work, answers or {})])


def build_zip(files, encoding=None):
    """Return a zip of `files`. With `encoding`, names are unflagged bytes, as on Windows and macOS."""
    buffer, raw_names = io.BytesIO(), {}
    with zipfile.ZipFile(buffer, "w") as archive:
        for index, (name, data) in enumerate(files.items()):
            if encoding:
                raw_name = name.encode(encoding)
                name = f"<{index}>".ljust(len(raw_name), "#")
                raw_names[name.encode()] = raw_name
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    content = buffer.getvalue()
    for placeholder, raw_name in raw_names.items():
        content = content.replace(placeholder, raw_name)
    return content


def test_mark_command_grades_eighty_submissions(tmp_path, capsys):
    lesson, directory, rng = build_and_exercise(), tmp_path / "과제", np.random.default_rng(0)
    (directory / "늦은 제출").mkdir(parents=True)
    lesson_file.save_lesson(lesson, directory / "and.plesson")
    expected, files = {}, {}
    for n in range(72):
        w1, w2, bias = (int(x) for x in (*rng.integers(1, 4, 2), rng.integers(-5, 0)))
        correct_count = sum((w1 * a + w2 * b + bias > 0) == (a and b) for a in (0, 1) for b in (0, 1))
        name, student_id = NAMES[n % 40], f"{n:06}"
        expected[student_id] = name, "Pass" if correct_count == 4 else "Fail", str(correct_count)
        text = unicodedata.normalize("NFD", name) if n % 5 == 0 else name
        files[f"{student_id}_{name}.plab"] = build_submission(lesson, text, student_id, build_neuron(w1, w2, bias))
    assert {status for _name, status, _count in expected.values()} == {"Pass", "Fail"}
    entries = list(files.items())
    for n, (name, data) in enumerate(entries[:32]):
        (directory / ("늦은 제출" if n % 2 else "") / name).write_bytes(data)
    (directory / "windows.zip").write_bytes(build_zip({f"1반/{k}": v for k, v in entries[32:52]}, "cp949"))
    mac = {unicodedata.normalize("NFD", k): v for k, v in entries[52:]}
    (directory / "mac.zip").write_bytes(build_zip({**mac, "__MACOSX/._a.plab": b"\0", ".DS_Store": b"\0"}, "utf-8"))

    good, wrong = build_neuron(1, 1, -1), build_neuron(1, 1, 0)
    tampered = json.loads(build_submission(lesson, "점수", "901", wrong))
    tampered["score"] = tampered["submission"]["score"] = tampered["submission"]["steps"][0]["met"] = 100
    tampered["submission"]["exercise"] = tampered["submission"]["exercise"].replace("truth-table", "size")
    edge_cases = {
        "tampered.plab": json.dumps(tampered).encode(),
        "own-data.plab": build_submission(
            lesson, "자료", "902", edits.with_data(wrong, build_truth_table([[0], [1], [1], [1]]))
        ),
        "other.plab": build_submission(build_and_exercise("다른 과제"), "다른", "904", good),
        "first.plab": build_submission(lesson, "=1+1", "904", wrong),
        "second.plab": build_submission(lesson, "=1+1", "904", good),
        "damaged.plab": build_submission(lesson, "손상", "905", good)[:-200],
        "report.hwp": b"\xd0\xcf\x11\xe0",
        "saved.plab": plab.to_bytes(good),
    }
    for name, data in edge_cases.items():
        (directory / name).write_bytes(data)

    assert main(["mark", str(directory / "and.plesson"), str(directory)]) == 0
    printed = capsys.readouterr().out
    assert main(["mark", str(directory / "and.plesson"), str(directory), "--out", str(directory / "marks.csv")]) == 0
    assert (directory / "marks.csv").read_bytes() == printed.encode()
    assert printed.encode().startswith(b"\xef\xbb\xbfName,ID,")
    rows = list(csv.DictReader(io.StringIO(printed[1:])))
    assert len(rows) == 80
    table, by_file = (
        "Every row of the truth table is right",
        {row["File"].rpartition("/")[2]: row for row in rows},
    )
    for student_id, (name, status, correct_count) in expected.items():
        row = by_file[f"{student_id}_{name}.plab"]
        assert (row["Name"], row["ID"], row["Result"], row[table]) == (
            name,
            student_id + "\t",
            status,
            f"{correct_count} of 4",
        )
        assert (row[table + ": met"], row["Note"]) == (str(int(correct_count == "4")), "")

    def get_cells(name, *columns):
        return [by_file[name][column] for column in columns]

    assert get_cells("tampered.plab", "Result", table, "Goals met") == ["Fail", "2 of 4", "1"]
    assert get_cells("own-data.plab", "Result", table, "Broken locks") == ["Fail", "2 of 4", "Data"]
    assert get_cells("other.plab", "Name", "Result", table) == ["다른", "Not marked", ""]
    assert by_file["other.plab"]["Note"] == "This answers another exercise: “다른 과제”."
    assert get_cells("first.plab", "Name", "Result", "Note") == ["'=1+1", "Fail", "2 files have this ID."]
    assert get_cells("second.plab", "Result", "Note") == ["Pass", "2 files have this ID."]
    for name, message in (
        ("damaged.plab", "damaged"),
        ("report.hwp", "not a Perceptron"),
        ("saved.plab", "Hand in"),
    ):
        assert by_file[name]["Result"] == "Not marked" and message in by_file[name]["Note"]


@pytest.mark.parametrize(
    ("text", "cell"),
    [("20241234", "20241234"), ("202412345678", "202412345678\t"), ("3-12", "3-12\t"), ("A07", "A07")],
)
def test_csv_protects_ids_from_spreadsheet_conversion(text, cell):
    lesson = build_and_exercise()
    grades = grade_files(lesson, [CollectedFile("a.plab", build_submission(lesson, "A", text, build_neuron(1, 1, -1)))])
    assert list(csv.reader(io.StringIO(format_csv(lesson, grades))))[1][1] == cell


def test_zip_limits_and_corruption_are_reported_per_file(tmp_path, monkeypatch):
    monkeypatch.setattr(file_collection, "MAX_BYTES", 5000)
    monkeypatch.setattr(file_collection, "MAX_UNPACKED_BYTES", 9000)
    deep = b"x"
    for _level in range(4):
        deep = build_zip({"in.zip": deep})
    inner = build_zip({"../d": bytes(4000), "e": bytes(4000)})
    (tmp_path / "a.zip").write_bytes(build_zip({"big": bytes(5001), "c": bytes(4000), "more.zip": inner}))
    (tmp_path / "cut.zip").write_bytes(inner[:50])
    (tmp_path / "deep.zip").write_bytes(deep)
    (tmp_path / "flipped.zip").write_bytes(inner[:36] + b"\xff\xff" + inner[38:])
    before = sorted(tmp_path.parent.rglob("*"))
    collected = {item.name: item.error or len(item.data) for item in collect_files([tmp_path, tmp_path / "a.zip"])}
    assert collected["a.zip/c"] == collected["a.zip/more.zip/../d"] == collected["flipped.zip/e"] == 4000
    assert "too large" in collected["a.zip/big"] and "too large" in collected["a.zip/more.zip/e"]
    assert "damaged" in collected["cut.zip"] and "damaged" in collected["flipped.zip/../d"]
    assert "too many" in collected["deep.zip/in.zip/in.zip/in.zip"]
    assert sorted(tmp_path.parent.rglob("*")) == before


def test_corrupt_submissions_do_not_abort_grading():
    lesson, rng = build_and_exercise(), np.random.default_rng(1)
    data = build_submission(lesson, "김민준", "1", build_neuron(1, 1, -1))
    damaged = [data.replace("김민준".encode(), rb"\ud800")]
    for index in rng.integers(len(data), size=400):
        damaged.append(data[:index] + bytes([rng.choice(list(b'09-[]{}",e\xff'))]) + data[index + 1 :])
    grades = grade_files(lesson, [CollectedFile("a.plab", item) for item in damaged])
    assert len(grades) == 401 and all(item.results or item.error for item in grades)
    assert format_csv(lesson, grades).encode()


def test_grading_without_files_is_an_error(tmp_path, capsys):
    lesson_file.save_lesson(build_and_exercise(), tmp_path / "a.plesson")
    for path, message in ((tmp_path, "no files to mark"), (tmp_path / "nowhere", "no such file")):
        assert main(["mark", str(tmp_path / "a.plesson"), str(path)]) == 2
        assert message in capsys.readouterr().err


@pytest.mark.parametrize("mode", ["zeros", "random", "empty"])
def test_exercise_file_excludes_the_solution(mode):
    solved = example("xor-gates")
    layers = tuple(layer.with_values(layer.values * 1.23457) for layer in solved.network.layers)
    solved = replace(solved, network=replace(solved.network, layers=layers), initial_network=solved.network)
    lesson = build_exercise("XOR", "Make it.", build_start(solved, mode), [TruthTableGoal()])
    text = lesson_file.to_bytes(lesson).decode()
    assert not any(repr(abs(value))[:6] in text for value in solved.network.parameters.tolist())
    assert not any(word in text for word in ("NAND", "nand", "origin", "history", "show_me"))
    step = lesson_file.from_bytes(text.encode(), "a").steps[0]
    assert not step.evaluate_goals(Attempt(step.experiment))[0].is_met
    assert step.evaluate_goals(Attempt(solved))[0].is_met


def test_solved_or_unsolvable_exercise_is_rejected():
    solved = example("xor-gates")
    with pytest.raises(LabError, match="already a solution"):
        build_exercise("XOR", "Make it.", build_start(solved, "as-is"), [TruthTableGoal(), SizeGoal(at_most=2)])
    with pytest.raises(LabError, match="no student could"):
        build_exercise("XOR", "Make it.", build_start(solved, "empty"), [TruthTableGoal()], ["wiring"])


def test_answers_are_graded_with_the_teachers_weights():
    start = build_neuron(0.5, 0.25, -0.125)
    lesson = build_exercise("Sum", "Work it out.", start, build_answer_goals(start, ["sum"], 4, 0.01))
    for text, work, is_met in (
        ("0.63", start, True),
        ("0.64", start, False),
        ("1", build_neuron(1, 1, -1), False),
    ):
        collected = CollectedFile("a", build_submission(lesson, "A", "1", work, {"sum y row 4": text}))
        assert grade_file(lesson, collected).has_passed == is_met


def test_submission_round_trips_all_steps_and_loads_as_plab():
    lesson = build_and_exercise()
    lesson = type(lesson)(format=1, title="Two", steps=lesson.steps * 2)
    attempts = [
        Attempt(build_neuron(1, 1, -1), {"loss": "2"}),
        Attempt(build_neuron(1, 1, 0), seen=frozenset({"loss"})),
    ]
    data = submission.to_bytes(lesson, Student("A", "1"), attempts, step=1)
    work = submission.from_bytes(data, "a")
    assert [(x.experiment.network, x.answers, x.seen) for x in work.attempts] == [
        (x.experiment.network, x.answers, x.seen) for x in attempts
    ]
    assert work.load_lesson("a") == lesson
    assert plab.from_bytes(data, "a").network == attempts[1].experiment.network
    assert [result.is_met for result in grade_file(lesson, CollectedFile("a", data)).results] == [
        True,
        True,
        False,
        True,
    ]
