"""Check a zipped workbook's expanded size before loading it, since calamine cannot be interrupted."""

import re
import zipfile
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import BinaryIO
from xml.parsers import expat

from perceptron_lab.data.tables.limits import check_byte_count, check_shape
from perceptron_lab.data.tables.merged_cells import MergedRange
from perceptron_lab.data.tables.table import OnProgress

_EXTRA_ROWS = 100  # An allowance for title, header and footer rows.
_ROW_OR_CELL = re.compile(
    rb"""<(?:\w+:)?(row|c)(?=[\s/>])(?:[^<>]*?\sr\s*=\s*["']([A-Za-z]{0,9})(\d{1,12})["'])?([^<>]*)"""
)
_STRING_END = re.compile(rb"</(?:\w+:)?si\s*>")
_STRING_USE = re.compile(rb"""t\s*=\s*["']s["'][^<>]{0,200}>\s*<(?:\w+:)?v>(\d{1,12})""")
_SHORT_STRING_BYTES = 200


def check_size(file: BinaryIO, on_progress: OnProgress) -> dict[str, list[MergedRange]] | None:
    """Return the merged ranges of an .ods file by sheet name, which calamine does not report; else None."""
    merged_ranges = None
    with zipfile.ZipFile(file) as archive:
        check_byte_count(sum(member.file_size for member in archive.infolist()))

        def read_blocks(name: str) -> Iterator[bytes]:
            with archive.open(name) as member:
                while block := member.read(1 << 20):
                    on_progress(0)
                    # Extend the block to the end of the current tag.
                    yield block + member.read(member.peek(512).find(b">") + 1)  # type: ignore[attr-defined]

        names, lengths = archive.namelist(), dict[int, int]()
        for name in names:
            if name.lower().endswith("workbook.bin"):
                raise ValueError("The sheets of an xlsb file cannot be measured.")
            if name.lower().endswith("sharedstrings.xml"):
                lengths |= _find_long_strings(b"".join(read_blocks(name)))
        for name in names:
            if name.lower() == "content.xml":
                scanner = _OdsScanner()
                scanner.scan_blocks(read_blocks(name))
                merged_ranges = scanner.merged_ranges
            else:
                _check_sheet(read_blocks(name), lengths)
    return merged_ranges


def _find_long_strings(xml: bytes) -> dict[int, int]:
    lengths, start = {}, 0
    for index, end in enumerate(_STRING_END.finditer(xml)):
        if end.start() - start > _SHORT_STRING_BYTES:
            lengths[index] = end.start() - start
        start = end.end()
    return lengths


def _check_sheet(blocks: Iterator[bytes], lengths: dict[int, int]) -> None:
    """Check a sheet's size as loaded: a dense rectangle, with a copy of a shared string for each reference."""
    row = column = height = width = char_count = 0
    for block in blocks:
        for tag, letters, digits, rest in _ROW_OR_CELL.findall(block):
            if tag == b"row":  # A row or cell without an `r` attribute follows the previous one.
                row, column = int(digits or row + 1), 0
                continue
            column = _parse_column_letters(letters) if letters else column + 1
            if not rest.endswith(b"/"):
                height, width = max(height, int(digits or row)), max(width, column)
        check_shape(height - _EXTRA_ROWS, width)
        if lengths:
            uses = Counter(_STRING_USE.findall(block))
            char_count += sum(lengths.get(int(index), 0) * count for index, count in uses.items())
            check_byte_count(char_count)


@lru_cache(maxsize=4096)
def _parse_column_letters(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters.upper())))


class _OdsScanner:
    """Checks the total size of all sheets of an .ods file, expanding repeated rows, cells and spaces."""

    def __init__(self) -> None:
        self._row = self._column = self._width = self._char_count = self._cell_count = self._sheet_offset = 0
        self._row_repeat = self._column_repeat = 1
        self._sheet_name = ""
        self.merged_ranges: dict[str, list[MergedRange]] = {}

    def scan_blocks(self, blocks: Iterator[bytes]) -> None:
        parser = expat.ParserCreate()
        parser.StartElementHandler = self._on_element
        parser.CharacterDataHandler = lambda text: self._add_chars(len(text))
        for block in blocks:
            parser.Parse(block)

    def _on_element(self, tag: str, attributes: dict[str, str]) -> None:
        def get_count(name: str) -> int:
            return max(1, int(attributes.get(name, 1)))

        if tag == "table:table":
            self._row, self._width, self._sheet_offset = 0, 0, self._cell_count
            self._sheet_name = attributes.get("table:name", "")
        elif tag == "table:table-row":
            self._row_repeat, self._column = get_count("table:number-rows-repeated"), 0
            self._row += self._row_repeat
        elif tag in ("table:table-cell", "table:covered-table-cell"):
            self._column_repeat = get_count("table:number-columns-repeated")
            if (row_span := get_count("table:number-rows-spanned")) > 1:
                merged = MergedRange(self._row - 1, self._row + row_span - 2, self._column)
                self.merged_ranges.setdefault(self._sheet_name, []).append(merged)
            self._column += self._column_repeat
            if any("value" in name or "formula" in name for name in attributes):
                self._width = max(self._width, self._column)
                check_shape(self._row - _EXTRA_ROWS, self._width)
                self._cell_count = self._sheet_offset + self._row * self._width
                check_byte_count(10 * self._cell_count)
                self._add_chars(len(attributes.get("office:string-value", "") + attributes.get("table:formula", "")))
        elif tag == "text:s":
            self._add_chars(get_count("text:c"))

    def _add_chars(self, count: int) -> None:
        self._char_count += count * self._row_repeat * self._column_repeat
        check_byte_count(self._char_count)
