"""Detect date and time columns, whose values would never recur as categories."""

import re
from collections.abc import Sequence

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_YEAR, _DAY = r"(1[6-9]|2[01])\d\d", r"\d\d?(st|nd|rd|th)?"
_DATE = "|".join(
    (
        rf"{_YEAR}[-/.] ?\d\d?[-/.] ?\d\d?\.?",
        rf"{_YEAR}[-/](0[1-9]|1[0-2])",
        rf"\d\d?/{_YEAR}",
        rf"\d\d?[-/.] ?\d\d?[-/.] ?({_YEAR}|\d\d)",
        rf"({_YEAR}년 ?)?\d\d?월 ?\d\d?일|{_YEAR}년 ?\d\d?월",
        rf"({_DAY}[-/ .]*)?{_MONTH}[-/ ,]*({_YEAR}|\d\d)",
        rf"{_MONTH} {_DAY},? {_YEAR}",
    )
)
_TIME = r"((오전|오후) )?\d\d?:\d\d(:\d\d([.,]\d+)?)?( ?[ap]m)?( ?(z|utc|gmt|[-+]\d\d(:?\d\d)?))?"
_WEEKDAY = r"(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? "
_DATE_OR_TIME = re.compile(rf"({_WEEKDAY})?({_DATE})((t|,? ){_TIME})?|{_TIME}", re.IGNORECASE)
_TIME_ONLY = re.compile(_TIME, re.IGNORECASE)
_SAMPLE_SIZE, _MIN_DATE_FRACTION = 200, 0.8
_MAX_TIME_SLOT_COUNT = 24


def is_date_column(strings: Sequence[str]) -> bool:
    """Return whether most of a column's distinct `strings` are dates or times."""
    if len(strings) <= _MAX_TIME_SLOT_COUNT and all(map(_TIME_ONLY.fullmatch, strings)):
        return False  # Time slots, such as 09:00 and 14:00, do recur in new rows.
    sample = strings[:: max(1, len(strings) // _SAMPLE_SIZE)]
    return sum(1 for text in sample if _DATE_OR_TIME.fullmatch(text)) >= _MIN_DATE_FRACTION * len(sample)
