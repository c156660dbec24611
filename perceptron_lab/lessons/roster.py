"""Reads a class list: a plain table of names and IDs, or a Moodle or Canvas export."""

import csv
import io
import re
import unicodedata
from pathlib import Path
from typing import NamedTuple

from perceptron_lab.data.tables.reading import WORKBOOK_SUFFIXES
from perceptron_lab.errors import LabError
from perceptron_lab.files import read_bytes
from perceptron_lab.lessons.variants import normalize_id
from perceptron_lab.translation import _

ROSTER_SUFFIXES = (".csv", ".tsv", ".txt", *WORKBOOK_SUFFIXES)
MAX_BYTES, MAX_STUDENTS, _MAX_HEADER_INDEX = 10 * 10**6, 10_000, 10
# Normalized column titles, in order of preference.
_ID_TITLES = (
    *("sisuserid", "idnumber", "studentid", "studentnumber", "학번", "id번호", "sisloginid", "id"),
    *("username", "아이디", "번호", "emailaddress", "email", "이메일주소"),
)
_NAME_TITLES = ("student", "fullname", "studentname", "name", "성명", "학생", "학생명", "이름")
_NAME_PARTS = (("firstname", "lastname"), ("firstname", "surname"), ("성", "이름"))
_CANVAS_TITLES = ("id", "sisuserid", "sisloginid", "section")


class RosterEntry(NamedTuple):
    name: str
    id: str
    email: str = ""
    canvas_cells: tuple[str, ...] = ()  # ID, SIS User ID, SIS Login ID and Section, from a Canvas export.


def read_roster(path: Path) -> list[RosterEntry]:
    """Return the students listed in the CSV file, TSV file or workbook at `path`."""
    data = read_bytes(path, MAX_BYTES)
    try:
        rows = _read_workbook_rows(path) if path.suffix.lower() in WORKBOOK_SUFFIXES else _split_rows(data)
        return _parse_rows([[unicodedata.normalize("NFC", " ".join(cell.split())) for cell in row] for row in rows])
    except LabError as error:
        raise LabError(f"{path}: {error}") from None


def _read_workbook_rows(path: Path) -> list[list[str]]:
    from perceptron_lab.data.tables.workbook import read_cells

    return read_cells(path, 2 * MAX_STUDENTS)  # Enough to exceed MAX_STUDENTS, after any title rows.


def _split_rows(data: bytes) -> list[list[str]]:
    from charset_normalizer import from_bytes

    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = str(from_bytes(data, cp_isolation=["utf_16", "cp949", "cp1252"]).best() or "")
    if not text or "\0" in text:
        raise LabError(_("A roster is a table with a name and an ID for each student. Save it as CSV or xlsx."))
    text = text.removeprefix("\ufeff")
    separator = max(",;\t", key=text[:10_000].count)
    try:
        return list(csv.reader(io.StringIO(text, newline=""), delimiter=separator))
    except csv.Error as error:
        raise LabError(str(error)) from None


def _find_header(rows: list[list[str]]) -> tuple[int, list[str]]:
    """Return the index of the first student's row, and the normalized column titles."""
    for index, row in enumerate(rows[:_MAX_HEADER_INDEX]):
        titles = [re.sub(r"[\W_]", "", cell.casefold()) for cell in row]
        if set(titles) & set(_ID_TITLES):
            return index + 1, titles
    first_row = next(filter(any, rows), [])
    has_digits = [any(map(str.isdigit, cell)) for cell in first_row]
    if sorted(has_digits) not in ([True], [False, True]):
        raise LabError(_("No column of IDs was found. Put “Name” and “ID” in the first row."))
    return 0, ["id" if x else "name" for x in has_digits]


def _parse_rows(rows: list[list[str]]) -> list[RosterEntry]:
    first_index, titles = _find_header(rows)
    is_canvas = titles[:2] == ["student", "id"] and "section" in titles
    entries: dict[str, RosterEntry] = {}
    for number, row in enumerate(rows[first_index:], start=first_index + 1):
        cells = dict(zip(titles, row, strict=False))
        name = _get_name(cells)
        # Canvas adds rows for the points and the posting policy, and a test student with no SIS ID.
        if is_canvas and not (cells.get("id") and (cells.get("sisuserid") or name != "Student, Test")):
            continue
        student_id = re.sub(r"^(\d+)\.0$", r"\1", _get_first_cell(cells, _ID_TITLES))  # From a column of floats.
        if not (key := normalize_id(student_id)):
            if name:
                raise LabError(_("Row {row} has no ID.").format(row=number))
            continue
        canvas_cells = tuple(cells.get(title, "") for title in _CANVAS_TITLES) if is_canvas else ()
        entry = RosterEntry(name, student_id, _get_first_cell(cells, _ID_TITLES[-3:]), canvas_cells)
        if entries.setdefault(key, entry).name != name:
            raise LabError(_("Row {row} repeats the ID {id} with another name.").format(row=number, id=student_id))
    if not 1 <= len(entries) <= MAX_STUDENTS:
        raise LabError(_("A roster must list from 1 to {maximum:,} students.").format(maximum=MAX_STUDENTS))
    return list(entries.values())


def _get_first_cell(cells: dict[str, str], titles: tuple[str, ...]) -> str:
    return next(filter(None, map(cells.get, titles)), "")


def _get_name(cells: dict[str, str]) -> str:
    for first, second in _NAME_PARTS:
        if first in cells and second in cells:
            if re.fullmatch(r"[가-힣]+", cells[first] + cells[second]):  # The family name leads, with no space.
                return cells[first] + cells[second] if first == "성" else cells[second] + cells[first]
            return f"{cells[first]} {cells[second]}".strip()
    return _get_first_cell(cells, _NAME_TITLES)
