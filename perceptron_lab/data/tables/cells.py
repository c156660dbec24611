"""Classify and parse a single cell as missing, numeric or text."""

import math
import re
import unicodedata
from collections.abc import Iterable

MISSING_MARKERS = frozenset({"", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null"})
BOOLEANS = {"false": 0.0, "true": 1.0}
# Missing only in a numeric column: in a text column these may be categories.
_MISSING_NUMBERS = frozenset({*map(str.casefold, MISSING_MARKERS), "none", "n.a.", "-", "--", "–", "—", ".", ".."})
_INVISIBLE = dict.fromkeys([0x200B, 0xFEFF])
_CURRENCY_SIGNS = "$€£¥₩₹＄￡￥￦"
_TO_ASCII = str.maketrans("−–‐‑－．，’\u00a0\u202f\u2009", "-----.,'   ", _CURRENCY_SIGNS)
_BACKSLASH_AS_WON = re.compile(r"^(\s*[-+(]?)\\")  # CP949 has ₩ at the code of the backslash.
_SPACE_AFTER_SIGN = re.compile(r"^- +(?=\d)")
_CURRENCY_ZERO = re.compile(rf"\s*([{_CURRENCY_SIGNS}\\]\s*-|-\s*[{_CURRENCY_SIGNS}])\s*")
_NEGATIVE = re.compile(r"\((.+)\)|(.+)-")
_UNGROUPED = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(?P<group>[,.' ])(\d{2,3}(?P=group))*\d{3}((?!(?P=group))[.,]\d*)?")
_AMBIGUOUS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_MAX_NUMBER_LENGTH = 400


def normalize_text(cell: str) -> str:
    """Return `cell` in NFC, without zero-width characters and with whitespace collapsed."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFC", cell.translate(_INVISIBLE))
    return " ".join(cell.split())


def normalize_category(text: str) -> str:
    """Return the key shared by spellings of `text` that differ only in case, width or spacing."""
    return unicodedata.normalize("NFKC", normalize_text(text)).casefold()


def is_padded_dash(cell: str) -> bool:
    """Return whether `cell` is zero as Excel's accounting format writes it with no currency sign."""
    return cell.endswith(" ") and cell.strip() == "-"


def is_missing_number(cell: str) -> bool:
    return cell.strip().casefold() in _MISSING_NUMBERS


def parse_number(cell: str, thousands: str = ",") -> float | None:
    """Return the finite number in `cell`, or None. The `thousands` separator disambiguates 1,234 and 1.234."""
    if len(cell) > _MAX_NUMBER_LENGTH:
        return None
    text, exponent = _normalize_number(cell), ""
    if text == "-" and _CURRENCY_ZERO.fullmatch(cell):
        return 0.0
    if text.endswith("%"):
        text, exponent = text[:-1].rstrip(), "e-2"
    grouped = _GROUPED.fullmatch(text)
    if grouped and (not _AMBIGUOUS.fullmatch(text) or grouped["group"] == thousands):
        text = text.replace(grouped["group"], "")
    elif not _UNGROUPED.fullmatch(text):
        return None
    try:
        value = float(text.replace(",", ".") + exponent)
    except ValueError:
        return None
    return value if math.isfinite(value) else None


def is_text(cell: str) -> bool:
    return not is_missing_number(cell) and parse_number(cell) is None


def is_ambiguous(cell: str) -> bool:
    return bool(_AMBIGUOUS.fullmatch(_normalize_number(cell).rstrip("% ")))


def infer_decimal_mark(cells: Iterable[str]) -> str | None:
    """Return the decimal mark of the majority of unambiguous `cells`, or None if there are none."""
    votes = {".": 0, ",": 0}
    for cell in cells:
        last = max(cell.rfind("."), cell.rfind(","))
        if last >= 0 and not _AMBIGUOUS.fullmatch(cell) and not is_ambiguous(cell) and parse_number(cell) is not None:
            mark = cell[last]
            votes[mark if cell.count(mark) == 1 else swap_mark(mark)] += 1
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None


def swap_mark(mark: str) -> str:
    return "," if mark == "." else "."


def _normalize_number(cell: str) -> str:
    if "\\" in cell:
        cell = _BACKSLASH_AS_WON.sub(r"\1", cell)
    text = cell.translate(_TO_ASCII).strip("\0 \t")
    if negative := _NEGATIVE.fullmatch(text):
        return "-" + (negative[1] or negative[2]).strip()
    # The accounting format pads between the currency sign and the digits: -$ 5.
    return _SPACE_AFTER_SIGN.sub("-", text) if text.startswith("- ") else text
