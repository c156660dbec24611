"""Aligned columns of plain text, for a terminal."""

import unicodedata
from collections.abc import Iterator, Sequence


def align_columns(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    widths = [max(map(_measure_width, cells)) for cells in zip(*rows, strict=True)]
    for cells in rows:
        padded = (cell + " " * (width - _measure_width(cell)) for cell, width in zip(cells, widths, strict=True))
        yield "  ".join(padded).rstrip()


def _measure_width(text: str) -> int:
    """Return the terminal width of `text`, in which a Hangul syllable takes two columns."""
    return sum(1 + (unicodedata.east_asian_width(character) in "WF") for character in text)
