"""Inference that needs a whole column: its kind, its missing markers and its categories."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from perceptron_lab.data.tables.cells import MISSING_MARKERS, normalize_category
from perceptron_lab.data.tables.table import NO_CODE, Column
from perceptron_lab.data.tables.units import convert_amounts, find_unit
from perceptron_lab.translation import _

_AMBIGUOUS_MARKER = "NA"  # Also North America and Namibia.
_REGIONS = frozenset({"eu", "emea", "apac", "latam"})
_COUNTRY_CODE = re.compile(r"[A-Z]{2}")
# "PC 17599" and "A/5 21171", but not "About 30" or "USD 30".
_CODE = re.compile(r"(?!USD|EUR|GBP|JPY|KRW)[A-Z](?![a-z]{2})\D*\d.*")
_OPEN_RANGE = re.compile(r"[<>≤≥]=? ?\d+|\d+ ?(\+|plus|or more|or less|\w? ?(이상|이하|미만|초과))", re.IGNORECASE)
_MIN_CODE_COUNT, _MIN_CODE_FRACTION = 3, 0.8
_MAX_LEVEL_COUNT = 12
_MAX_SYMBOL_LENGTH = 2
_MAX_COMPARED_STRINGS = 1000
_IGNORED_CHARS = re.compile(r"\s|\.$")


def infer_column(column: Column) -> tuple[Column, list[str]]:
    """Return `column` with its final kind and categories, and a note on each decision."""
    notes = []
    markers = [text for text in column.strings if text in MISSING_MARKERS]
    if _AMBIGUOUS_MARKER in markers and _is_marker_a_category(column):
        markers.remove(_AMBIGUOUS_MARKER)
        note = _("Column “{name}”: “NA” is read as a category. For a missing value, leave the cell empty.")
        notes.append(note.format(name=column.name))
    if markers:
        marker_rows = {marker: np.flatnonzero(column.codes == column.strings.index(marker)) for marker in markers}
        column = column.replace_strings([None if text in markers else text for text in column.strings])
        column = replace(column, marker_rows=marker_rows)
    if len(column.invalid_cells):
        if _is_mostly_text(column) or _has_codes(column):
            column = column.to_text()
        elif _has_levels(column):
            note = _("Column “{name}” is read as categories, because it has “{text}” among a few numbers.")
            notes.append(note.format(name=column.name, text=column.strings[0][:60]))
            column = column.to_text()
    if unit := find_unit(column):
        converted = convert_amounts(column, unit)
        # A few integers with a suffix, such as grades or age bands, work as categories.
        if converted.distinct_count > _MAX_LEVEL_COUNT or not converted.is_integer:
            index = int(converted.is_missing.argmin())
            note = _("Column “{name}” is read as numbers in “{unit}”: “{text}” is {number}.")
            notes.append(
                note.format(name=column.name, unit=unit, text=column.get_text(index), number=converted.get_text(index))
            )
            column = converted
    if column.numbers is None:
        spellings = _choose_spellings(column)
        if variants := [pair for pair in zip(column.strings, spellings, strict=True) if pair[0] != pair[1]]:
            note = _("Column “{name}”: letter case is ignored, so “{variant}” is read as “{text}”.")
            notes.append(note.format(name=column.name, variant=variants[0][0][:60], text=variants[0][1][:60]))
            column = column.replace_strings(spellings)
    return column, notes


def restore_marker_class(column: Column) -> Column:
    """Return the target `column` with a marker as a class: "null" beside words, or any word beside a single class."""
    if column.numbers is not None or column.codes is None or not column.strings:
        return column
    marker_rows = dict(column.marker_rows)
    words = [marker for marker in marker_rows if marker == "null" or (len(column.strings) == 1 and marker[0].isalpha())]
    if not words:
        return column
    marker, codes = max(words, key=lambda word: len(marker_rows[word])), column.codes.copy()
    codes[marker_rows.pop(marker)] = len(column.strings)
    return replace(column, strings=(*column.strings, marker), codes=codes, marker_rows=marker_rows)


def describe_missing_markers(column: Column) -> list[str]:
    note = _("Column “{name}”: “{marker}” means a missing value. To keep it as a class, rename it in the table.")
    return [note.format(name=column.name, marker=marker) for marker in column.marker_rows if column.numbers is None]


def describe_similar_strings(column: Column) -> str:
    seen: dict[str, str] = {}
    for text in column.strings if len(column.strings) <= _MAX_COMPARED_STRINGS else ():
        key = _IGNORED_CHARS.sub("", unicodedata.normalize("NFKC", text).casefold())
        if seen.setdefault(key, text) != text:
            template = _("Column “{name}” has both “{first}” and “{second}”, which count as different.")
            return template.format(name=column.name, first=seen[key], second=text)
    return ""


def _is_marker_a_category(column: Column) -> bool:
    """Return whether the other values are region or country codes, such as EU and AS."""
    if column.numbers is not None and not column.is_missing.all():
        return False
    strings = [text for text in column.strings if text not in MISSING_MARKERS]
    keys = {normalize_category(text) for text in strings}
    code_count = sum(1 for text in strings if _COUNTRY_CODE.fullmatch(text))
    has_regions = len(keys) <= _MAX_LEVEL_COUNT and not _REGIONS.isdisjoint(keys)
    return has_regions or code_count > max(1, len(keys) / 2)


def _is_mostly_text(column: Column) -> bool:
    return len(column.invalid_cells) > len(column.is_missing) - column.missing_count


def _has_codes(column: Column) -> bool:
    """Return whether integers are mixed with alphanumeric codes, as in ticket numbers."""
    code_count = sum(1 for text in column.strings if _CODE.fullmatch(text))
    return code_count >= max(_MIN_CODE_COUNT, _MIN_CODE_FRACTION * len(column.strings)) and column.is_integer


def _has_levels(column: Column) -> bool:
    """Return whether a few values recur, strings included, as in 2, 3, 4, 5plus. A typo does not recur."""
    number_count, text_count = len(column.is_missing) - column.missing_count, len(column.invalid_cells)
    if len(column.strings) > _MAX_LEVEL_COUNT or any(text.startswith("#") for text in column.strings):
        return False  # #DIV/0! and #REF! are spreadsheet errors.
    are_levels = text_count >= 2 * len(column.strings) or all(map(_OPEN_RANGE.fullmatch, column.strings))
    return are_levels and column.distinct_count <= min(_MAX_LEVEL_COUNT, number_count / 2)


def _choose_spellings(column: Column) -> Sequence[str]:
    """Return, for each string of `column`, its most frequent case variant."""
    keys = [normalize_category(text) for text in column.strings]
    key_count = len(set(keys))
    is_case_significant = key_count == 1 and len(keys[0]) <= _MAX_SYMBOL_LENGTH  # Genotypes: AA, Aa, aa.
    if key_count == len(keys) or is_case_significant or column.codes is None:
        return column.strings
    counts = np.bincount(column.codes[column.codes != NO_CODE], minlength=len(keys))
    spellings: dict[str, str] = {}
    for index in np.argsort(-counts, kind="stable").tolist():
        spellings.setdefault(keys[index], column.strings[index])
    return [spellings[key] for key in keys]
