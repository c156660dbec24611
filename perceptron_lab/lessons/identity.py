"""Finds whose work a file is, from its path in a Moodle or Canvas download, the roster and the typed ID."""

import re
import unicodedata
from collections.abc import Container, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from perceptron_lab.lessons.roster import RosterEntry
from perceptron_lab.lessons.submission import Student
from perceptron_lab.lessons.variants import normalize_id

type Lms = Literal["moodle", "canvas"]
_PATTERNS: dict[Lms, re.Pattern[str]] = {
    "moodle": re.compile(r"(?P<name>.+?)_(?P<id>\d+)_assignsubmission_"),
    "canvas": re.compile(r"(?P<name>[^\W\d_A-Z][^\W_A-Z]*)?_(?:(?:LATE|late)_)?(?P<id>[1-9]\d*)_[1-9]\d{2,}_."),
}
_MIN_PATH_ID_LENGTH = 5  # A shorter word may be a year or the number of an assignment.


class Account(NamedTuple):
    """The uploader of a file. `id` is Moodle's participant number or Canvas's user ID, not the student ID."""

    lms: Lms
    name: str
    id: str


def parse_account(path: str, ignored: Container[Account] = ()) -> Account | None:
    """Return the account in the outermost component of `path` that has one: the student names the inner ones."""
    for component in path.split("/"):
        for lms, pattern in _PATTERNS.items():
            if match := pattern.match(component):
                name = (match["name"] or "").replace("_", " ").strip()
                account = Account(lms, "" if name == "Participant" else name, match["id"])  # Anonymous marking.
                if account not in ignored:
                    return account
    return None


@lru_cache(maxsize=2**15)
def _split_name(name: str) -> tuple[str, ...]:
    letters = "".join(x for x in unicodedata.normalize("NFKD", name.casefold()) if not unicodedata.combining(x))
    return tuple(re.findall(r"[^\W\d_]+", unicodedata.normalize("NFC", letters)))


def is_same_name(first: str, second: str) -> bool:
    """Compare names, ignoring case, accents, punctuation, which part leads and an omitted middle name."""
    shorter, longer = sorted(map(_split_name, (first, second)), key=lambda words: len("".join(words)))
    short_text, long_text = "".join(shorter), "".join(longer)
    if len(short_text) == len(long_text):
        return bool(short_text) and (short_text in long_text * 2 or sorted(shorter) == sorted(longer))
    return len(shorter) > 1 and all(word in (longer if len(longer) > 1 else long_text) for word in shorter)


class RosterIndex:
    def __init__(self, roster: Sequence[RosterEntry]) -> None:
        self._by_id = {normalize_id(entry.id): entry for entry in roster}
        self._by_canvas_id = {entry.canvas_cells[0]: entry for entry in roster if entry.canvas_cells}

    def find_by_id(self, student_id: str) -> RosterEntry | None:
        return self._by_id.get(normalize_id(student_id))

    def find_by_path(self, path: str) -> RosterEntry | None:
        """Return the only entry whose ID is a word of `path`, for a file that has no typed ID."""
        words = re.findall(r"[^\W_]+", path)
        entries = {self.find_by_id(word) for word in words if len(word) >= _MIN_PATH_ID_LENGTH} - {None}
        return entries.pop() if len(entries) == 1 else None

    def find_owner(self, account: Account | None, student: Student) -> RosterEntry | None:
        """Return the entry of the uploader, whom the system has authenticated, or else of what was typed."""
        if account and account.lms == "canvas" and account.id in self._by_canvas_id:
            return self._by_canvas_id[account.id]
        typed = self.find_by_id(student.id)
        for name in (account.name if account else "", "" if typed else student.name):
            if typed and is_same_name(typed.name, name):
                return typed
            matches = [entry for entry in self._by_id.values() if is_same_name(entry.name, name)] if name else []
            if matches:
                return matches[0] if len(matches) == 1 else None
        return typed
