"""Marking a class from the roster to the gradebook."""

import csv
import struct
import zipfile
import zlib
from pathlib import Path

import pytest

from perceptron_lab.cli.main import main
from perceptron_lab.errors import LabError
from perceptron_lab.lessons import gradebook, lesson_file, submission
from perceptron_lab.lessons.file_collection import collect_files
from perceptron_lab.lessons.identity import Account, is_same_name, parse_account
from perceptron_lab.lessons.marking import mark_class
from perceptron_lab.lessons.roster import read_roster
from perceptron_lab.lessons.submission import Student
from tests.support import classroom
from tests.support.classroom import STUDENTS
from tests.support.workbooks import build_workbook

CANVAS_ROSTER = """Student,ID,SIS User ID,SIS Login ID,Section,Quiz (1)
    Points Possible,,,,,10
"Kim, Minjun",41,0012,mkim,A,
"Lee, Ann",42,0013,alee,A,
"Student, Test",49,,3f9a,A,
"""


def read_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def test_class_of_eighty_from_roster_to_gradebook(tmp_path):
    exercise, roster, archive = map(str, classroom.write_class(tmp_path))
    outputs = [x for name in ("out", "gradebook", "summary") for x in (f"--{name}", str(tmp_path / f"{name}.csv"))]
    assert main(["mark", exercise, archive, "--roster", roster, *outputs]) == 0
    header, *rows = read_rows(tmp_path / "gradebook.csv")
    assert header == ["ID number", "Email address", "Name", "역전파", "역전파 (%)", "Feedback"]
    assert [row[:3] for row in rows] == [[x.id, f"s{x.id}@example.edu", x.name] for x in STUDENTS]
    expected = dict.fromkeys(range(80), ("19", "100"))
    expected |= dict.fromkeys([*classroom.SIGN_MISTAKES, *classroom.BIAS_MISTAKES], ("18", "94.74"))
    expected |= dict.fromkeys([classroom.COPIER, classroom.UNTOUCHED], ("0", "0"))
    expected[classroom.REUPLOADER] = "1", "5.26"  # One value of the two variants agrees by chance.
    expected |= dict.fromkeys([classroom.MISPLACED, classroom.ABSENT], ("-", "-"))
    assert dict(enumerate(tuple(row[3:5]) for row in rows)) == expected
    assert "the exercise itself" in rows[classroom.MISPLACED][5] and "김민준" not in rows[classroom.COPIER][5]

    header, *rows = read_rows(tmp_path / "out.csv")
    notes = {index: row[header.index("Note")] for index, row in enumerate(rows) if row[header.index("Note")]}
    assert notes.keys() == set(range(7)) - {classroom.UNTOUCHED}
    assert notes[classroom.COPIER].startswith("The answers match those of 김민준")
    assert notes[classroom.REUPLOADER].startswith("Uploaded by 민준 박, but the typed name is 김민준.")
    assert notes[classroom.MISTYPED] == "The roster has the ID 027006, but the typed ID is 999."

    _header, most_wrong, second, *_others = read_rows(tmp_path / "summary.csv")
    assert (most_wrong[:4], most_wrong[6]) == (["δ of y", "78", "25", "1"], "23") and "sign" in most_wrong[5]
    assert (second[0], second[2]) == ("Sum of h₁", "12") and "bias" in second[5]


def test_overrides_and_comments_survive_marking_again(tmp_path, capsys):
    exercise, roster, archive = classroom.write_class(tmp_path, 8)
    command = ["mark", str(exercise), str(archive)]
    assert main([*command, "--override", "027007", "8", "0.5", "--comment", "027007", "8", "부호"]) == 0
    assert main([*command, "--roster", str(roster), "--override", "027003", "total", "5"]) == 0
    grades = mark_class(exercise, [tmp_path], roster).grades
    assert (len(grades), grades[7].points, grades[7].goals[7].comment, grades[3].points) == (8, 18.5, "부호", 5)
    assert main([*command, "--override", "027007", "8", "auto"]) == 0
    grade = next(x for x in mark_class(exercise, [archive]).grades if x.owner.id == "027007")
    assert (grade.points, grade.goals[7].comment) == (18, "부호")
    for arguments, message in (
        (["027007", "8", "2"], "from 0 to 1; got 2"),
        (["027007", "20", "1"], "up to 19; got 20"),
        (["nobody", "1", "1"], "no student has the ID nobody"),
    ):
        assert main([*command, "--override", *arguments]) == 2 and message in capsys.readouterr().err
    (tmp_path / "hw.marks.json").write_text("{")
    assert main([*command, "--comment", "027007", "total", "x"]) == 2 and "damaged" in capsys.readouterr().err
    assert (tmp_path / "hw.marks.json").read_text() == "{"


def test_reuploaded_file_does_not_take_its_authors_id_without_a_roster(tmp_path):
    exercise, _roster, archive = classroom.write_class(tmp_path, 8)
    marked = mark_class(exercise, [archive])
    assert [x.account.id for x in marked.counted_grades if x.owner.id == STUDENTS[0].id] == ["500"]
    assert gradebook.describe_omissions(marked, "moodle").endswith(": 민준 박, 민준 최")


def test_two_canvas_accounts_that_type_one_id_keep_their_own_rows(tmp_path):
    lesson = classroom.build_backpropagation_exercise()
    lesson_file.save_lesson(lesson, tmp_path / "hw.plesson")
    for name, prefix in (("Ann Lee", "leeann_41"), ("Bob Kim", "kimbob_42")):
        (tmp_path / f"{prefix}_9001_a.plab").write_bytes(classroom.build_submission(lesson, Student(name, "7")))
    marked = mark_class(tmp_path / "hw.plesson", [tmp_path])
    assert gradebook.format_gradebook(marked, "canvas").splitlines()[2:] == [
        "kimbob,42,,,,19,100",
        "leeann,41,,,,19,100",
    ]
    assert all("2 files have this ID." in grade.flags for grade in marked.grades)


@pytest.mark.parametrize(("pattern", "student_count"), [("hw_3_{id}_a.plab", 1), ("hw_3_20270108_{id}.plab", 3)])
def test_file_name_that_resembles_a_canvas_path_has_no_account(tmp_path, pattern, student_count):
    lesson, students = classroom.build_backpropagation_exercise(), [Student(f"Kim {x}", f"2027{ord(x)}") for x in "ABC"]
    lesson_file.save_lesson(lesson, tmp_path / "hw.plesson")
    for student in students[:student_count]:
        (tmp_path / pattern.format(id=student.id)).write_bytes(classroom.build_submission(lesson, student))
    (tmp_path / pattern.format(id="999")).write_bytes(b"damaged")
    grades = mark_class(tmp_path / "hw.plesson", [tmp_path]).grades
    assert [(x.owner, x.points) for x in grades] == [*((x, 19) for x in students[:student_count]), (Student(), None)]
    assert not any(grade.account or grade.flags for grade in grades)


def test_zip_name_that_resembles_a_canvas_path_keeps_the_moodle_accounts(tmp_path):
    exercise, _roster, archive = classroom.write_class(tmp_path, 7)
    grades = mark_class(exercise, [archive.rename(tmp_path / "hw_3_2027_spring.zip")]).grades
    assert sorted(grade.account.id for grade in grades) == ["500", "501", "502", "503", "505", "506"]


def test_reports_saved_among_the_submissions_are_not_graded(tmp_path, qapp):
    exercise, roster, _archive = classroom.write_class(tmp_path, 7)
    arguments = ["mark", str(exercise), str(tmp_path), "--roster", str(roster)]
    outputs = [x for name in ("out", "gradebook", "summary") for x in (f"--{name}", str(tmp_path / f"{name}.csv"))]
    assert main([*arguments, *outputs, "--feedback", str(tmp_path)]) == 0
    feedback = min(tmp_path.glob("*.pdf"))
    (tmp_path / "leeann_41_9001_a.pdf").write_bytes(feedback.read_bytes())
    (tmp_path / "korean.csv").write_text("\ufeff이름,학번,결과,", "utf-8")
    (tmp_path / "scan.pdf").write_bytes(b"%PDF-1.4")
    (tmp_path / "table.csv").write_text("x1,x2,y")
    names = {grade.file.partition("/")[0] for grade in mark_class(exercise, [tmp_path], roster).grades if grade.file}
    assert names == {"moodle.zip", "leeann_41_9001_a.pdf", "scan.pdf", "table.csv"}


def test_unreadable_file_goes_to_the_roster_id_in_its_path(tmp_path):
    exercise, roster, _archive = classroom.write_class(tmp_path, 7)
    (path := tmp_path / f"hw {STUDENTS[2].id}.plesson").write_bytes(exercise.read_bytes())
    grades = mark_class(exercise, [path], roster).grades
    assert [grade.owner for grade in grades] == STUDENTS[:7] and "the exercise itself" in grades[2].error


def test_roster_is_read_from_a_workbook(tmp_path):
    cells = {
        "A1": "수강생 명단",
        "A3": "학번",
        "B3": "성명",
        "A4": "007",
        "B4": "김민준",
        "A5": 202700100123,
        "B5": "Ann",
    }
    (path := tmp_path / "roster.xlsx").write_bytes(build_workbook(roster=cells))
    assert [entry[:2] for entry in read_roster(path)] == [("김민준", "007"), ("Ann", "202700100123")]
    path.write_bytes(build_workbook(roster=cells | {"B7": "Bob"}))
    with pytest.raises(LabError, match="Row 7 has no ID"):
        read_roster(path)


def test_canvas_gradebook_has_one_row_for_each_student(tmp_path):
    lesson, directory = classroom.build_backpropagation_exercise("HW", total_points=10), tmp_path / "submissions"
    lesson_file.save_lesson(lesson, tmp_path / "hw.plesson")
    (tmp_path / "roster.csv").write_text(CANVAS_ROSTER)
    directory.mkdir()
    student = Student("Minjun Kim", "0012")
    (directory / "kimminjun_41_9001_a.plab").write_bytes(classroom.build_submission(lesson, student, {}))
    (directory / "kimminjun_LATE_41_9002_a.plab").write_bytes(
        classroom.build_submission(lesson, student, mistake="sign")
    )
    (directory / "leeann_42_9003_report.pdf").write_bytes(b"%PDF")
    marked = mark_class(tmp_path / "hw.plesson", [directory], tmp_path / "roster.csv")
    assert gradebook.format_gradebook(marked, gradebook.infer_lms(marked)).splitlines() == [
        "Student,ID,SIS User ID,SIS Login ID,Section,HW,Final Score",
        "Points Possible,,,,,10,(read only)",
        '"Kim, Minjun",41,0012,mkim,A,9.47,94.7',
        '"Lee, Ann",42,0013,alee,A,,',
    ]
    assert [grade.flags for grade in marked.grades] == [("2 files have this ID.",)] * 2 + [()]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("수강생 명단\n번호,학번,성명\n1,007,김민준\n\n", "cp949"),
        ("이름\t성\tID 번호\n민준\t김\t007\n", "utf-16"),
        ("ID;Name\r\n007;김민준\r\n007;김민준\r\n", "utf-8-sig"),
        ("김민준,007", "utf-8"),
        ("Name,ID\n김민준,007.0", "utf-8"),
    ],
)
def test_roster_formats(tmp_path, text, encoding):
    (tmp_path / "roster.csv").write_bytes(text.encode(encoding))
    assert [entry[:2] for entry in read_roster(tmp_path / "roster.csv")] == [("김민준", "007")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"PK\x03\x04\x00\x00", "Save it as CSV"),
        (b"a,b\nc,d", "No column of IDs"),
        (b"Name,ID\nAnn,", "Row 2 has no ID"),
        (b"Name,ID\nAnn,a1\nBob,A1", "Row 3 repeats the ID A1"),
        (b"Name,ID\n", "from 1 to"),
    ],
)
def test_invalid_roster_is_rejected(tmp_path, content, message):
    (tmp_path / "roster.csv").write_bytes(content)
    with pytest.raises(LabError, match=message):
        read_roster(tmp_path / "roster.csv")


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("a.zip/Ann Lee_12_assignsubmission_file_/bob_1_234_a.plab", Account("moodle", "Ann Lee", "12")),
        ("Ann Lee_12_assignsubmission_file_a.plab", Account("moodle", "Ann Lee", "12")),
        ("Participant_12_assignsubmission_file/a.plab", Account("moodle", "", "12")),
        ("a.zip/김민준_late_41_9001_a.plab", Account("canvas", "김민준", "41")),
        ("2027001_김민준_HW_1.plab", None),
        ("hw_1_2_final.plab", None),
    ],
)
def test_account_is_parsed_from_the_path(path, expected):
    assert parse_account(path) == expected


def test_names_match_across_spellings():
    for first, second in (("민준 김", "김민준"), ("nunezjose", "José Núñez"), ("Lee, Ann Marie", "ann lee")):
        assert is_same_name(first, second)
    for first, second in (("김민준", "김준민"), ("김민준", "이민준"), ("Ann Lee", "Anna Lee"), ("", "")):
        assert not is_same_name(first, second)


def test_zip_unicode_path_field_is_used(tmp_path):
    entry, name = zipfile.ZipInfo("???.plab"), "José 김.plab".encode()
    entry.extra = struct.pack("<HHBL", 0x7075, 5 + len(name), 1, zlib.crc32(b"???.plab")) + name
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr(entry, b"")
    assert [file.name for file in collect_files([tmp_path / "a.zip"])] == ["a.zip/José 김.plab"]


@pytest.mark.parametrize(("name", "points"), [("and", "2"), ("sums", "1")])
def test_format_1_files_open_and_keep_their_columns(tmp_path, name, points):
    base = Path(classroom.__file__).with_name("samples") / f"format-1-{name}"
    exercise, work = base.with_suffix(".plesson"), base.with_suffix(".plab")
    assert submission.from_bytes(work.read_bytes(), name).load_lesson(name) == lesson_file.load_lesson(exercise)
    assert main(["mark", str(exercise), str(work), "--out", str(tmp_path / "new.csv")]) == 0
    expected, rows = read_rows(base.with_suffix(".csv")), read_rows(tmp_path / "new.csv")
    column_count = len(expected[0])
    assert [row[:column_count] for row in rows] == expected and rows[1][column_count] == points
