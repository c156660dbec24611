"""Reads a CSV file with a square image in each row, and its label in the first or last column."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from io import TextIOWrapper
from itertools import batched, compress, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from perceptron_lab.arrays import Floats
from perceptron_lab.data.images.dataset import PIXEL_SCALE
from perceptron_lab.data.images.stack import (
    ImageStack,
    build_stack,
    check_array_shapes,
    find_square_shape,
    open_decompressed,
)
from perceptron_lab.data.tables.table import OnProgress
from perceptron_lab.errors import LabError
from perceptron_lab.numerals import format_exact
from perceptron_lab.translation import _

_PIXEL_NAME = re.compile(r"(pixel|pix|px)[-_. ]?\d+(_\d+)?|\d+x\d+", re.IGNORECASE)
_NUMBERED_NAME = re.compile(r"[a-z]{0,2}_?\d+", re.IGNORECASE)
_ROW_ID_NAMES = ("", "id", "index", "unnamed: 0")  # pandas writes its index without a name.
_MIN_VALUES, _MIN_UNNAMED_VALUES = 8 * 8, 16 * 16
_MAX_TITLE_LINES = 10
_MAX_BYTES, _CHUNK_BYTES = 500_000_000, 1 << 20
_BLOCK_VALUES = 100_000  # Parsing holds the GIL for one block.


class PixelLayout(NamedTuple):
    separator: str
    header: list[str]  # Empty if there is none.
    column_count: int
    label_index: int | None  # 0, the last index, or None if there are only pixels.
    has_row_ids: bool = False  # Whether a column of row ids comes first. The other fields exclude it.
    title_count: int = 0  # Non-empty lines above the header.
    has_trailing_separator: bool = False

    @property
    def value_count(self) -> int:
        return self.column_count - (self.label_index is not None)

    def is_label_column(self, column: str) -> bool:
        """Return whether `column`, a name or a number from 1, is the one with the labels."""
        index = self.label_index
        return index is not None and column in (str(index + 1 + self.has_row_ids), *self.header[index : index + 1])


def detect_layout(head: bytes) -> PixelLayout | None:
    """Return the layout of the file that starts with `head`, or None if it is not a CSV file of pixels."""
    lines = [line for line in head.decode("utf-8-sig", "replace").splitlines() if line.strip()][:201]
    separator = max(",;\t", key="".join(lines).count)
    lines = [line for line in lines if line.strip().strip(separator)]
    is_wide = (line.rstrip().rstrip(separator).count(separator) >= _MIN_VALUES - 1 for line in lines)
    title_count = next(compress(range(_MAX_TITLE_LINES + 1), is_wide), 0)
    lines = lines[title_count:]
    if has_trailing_separator := all(line.rstrip(" ").endswith(separator) for line in lines[:-1] or lines):
        lines = [line.rstrip().rstrip(separator) for line in lines]
    try:
        rows = [[cell.strip() for cell in row] for row in csv.reader(lines, delimiter=separator)]
    except csv.Error:
        return None
    has_row_ids = bool(rows) and rows[0][0].lower() in _ROW_ID_NAMES
    count = len(rows[0]) - has_row_ids if rows else 0
    rows = [row[has_row_ids:] for row in rows]
    has_label = find_square_shape(count) is None
    if count < _MIN_VALUES or not find_square_shape(count - has_label):
        return None
    names = rows[0][1:-1]
    is_named = all(map(_PIXEL_NAME.fullmatch, names))
    is_range = any(names == list(map(str, range(start, start + len(names)))) for start in (0, 1, 2))
    has_header = is_named or is_range or (all(map(_NUMBERED_NAME.fullmatch, names)) and not names[0].isdigit())
    header, rows = rows[0] if has_header else [], [row for row in rows[has_header:] if len(row) == count]
    values = np.array([[_parse_number(cell) for cell in row] for row in rows[: 1 + _BLOCK_VALUES // count]])
    values = values.reshape(-1, count)
    if has_row_ids and not has_header:
        return None
    if not is_named and not (count >= _MIN_UNNAMED_VALUES and _has_pixel_values(values[:, 1:-1])):
        return None
    label_index = (count - 1) * _is_label_last(header, values) if has_label else None
    return PixelLayout(separator, header, count, label_index, has_row_ids, title_count, has_trailing_separator)


def _parse_number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return np.nan


def _has_pixel_values(values: Floats) -> bool:
    """Return whether `values` are bytes that use most of their range, unlike counts or ratings."""
    return bool(np.isin(values, range(PIXEL_SCALE + 1)).all() and values.max(initial=0) > PIXEL_SCALE / 2)


def _is_label_last(header: list[str], values: Floats) -> bool:
    if header and (is_pixel := bool(_PIXEL_NAME.fullmatch(header[0]) or _NUMBERED_NAME.fullmatch(header[0]))) != bool(
        _PIXEL_NAME.fullmatch(header[-1]) or _NUMBERED_NAME.fullmatch(header[-1])
    ):
        return is_pixel
    # A corner pixel resembles its neighbor, and a label does not.
    first, last = np.nan_to_num(abs(values[:, [0, -1]] - values[:, [1, -2]]), nan=PIXEL_SCALE).sum(axis=0)
    return bool(last > first)


def read_pixel_csv(path: Path, layout: PixelLayout, on_progress: OnProgress) -> ImageStack:
    line_count, blocks, labels = _count_lines(path, layout), [], []
    if layout.label_index is not None:  # In a file sorted by label, the first rows may not show which column it is.
        is_last = _is_label_last(layout.header, _read_end_cells(path, layout))
        layout = layout._replace(label_index=(layout.column_count - 1) * is_last)
    is_normalized, order = False, _find_pixel_order(layout)
    for batch in batched(_read_lines(path, layout), 1 + _BLOCK_VALUES // layout.column_count, strict=False):
        numbers, lines = zip(*batch, strict=True)
        if layout.label_index is not None:
            parts = [
                line.rpartition(layout.separator)[::-1] if layout.label_index else line.partition(layout.separator)
                for line in lines
            ]
            labels += [label.strip().strip('"') for label, _separator, _pixels in parts]
            lines = tuple(pixels for _label, _separator, pixels in parts)
        values = _parse_pixels(lines, numbers, layout)
        is_normalized = is_normalized or bool((values != values.round()).any())
        blocks.append(values[:, order].astype(np.float16 if is_normalized else np.uint8))
        on_progress(min(1, numbers[-1] / line_count))
    if not blocks:
        raise LabError(_("There are no images in it."))
    stack = build_stack([np.concatenate(blocks)], [_normalize_labels(labels)] if labels else [], [False])
    if layout.header or layout.label_index is None:
        return stack
    note = _("The labels are in column {number}.").format(number=layout.label_index + 1)
    return stack._replace(notes=(note, *stack.notes))


def _read_end_cells(path: Path, layout: PixelLayout) -> Floats:
    """Return the first two and the last two values of each line that has them."""
    ends = (
        [*line.split(layout.separator, 2)[:2], *line.rsplit(layout.separator, 2)[-2:]]
        for _number, line in _read_lines(path, layout)
    )
    return np.reshape(
        [[_parse_number(cell.strip('"\n')) for cell in cells] for cells in ends if len(cells) == 4], (-1, 4)
    )


def _find_pixel_order(layout: PixelLayout) -> list[int] | slice:
    """Return the index that sorts the pixel columns by the numbers in their names."""
    names = [name for index, name in enumerate(layout.header) if index != layout.label_index]
    if not (names and all(map(_PIXEL_NAME.fullmatch, names))):
        return slice(None)
    return sorted(range(len(names)), key=lambda index: [float(number) for number in re.findall(r"\d+", names[index])])


def _normalize_labels(labels: list[str]) -> NDArray[np.object_]:
    """Spell each number one way, so that 3 and 3.0 are one class. Refuse a stray word among numeric labels."""
    counts = Counter(labels)
    names = {text: format_exact(value) for text in counts if np.isfinite(value := _parse_number(text))}
    is_numeric = sum(counts[text] for text in names) >= 0.9 * len(labels)
    for text, count in counts.items():
        if is_numeric and text and text not in names and (count == 1 or text.lower() in ("nan", "na", "n/a", "null")):
            message = _("Image {number:,} has the label “{label}”, and the other labels are numbers.")
            raise LabError(message.format(number=labels.index(text) + 1, label=text[:40]))
    return np.array([names.get(text, text) for text in labels], object)


def _count_lines(path: Path, layout: PixelLayout) -> int:
    """Count the lines of `path`, so that a file past the limits is refused before it is parsed."""
    count = 0
    with open_decompressed(path) as file:
        while chunk := file.read(_CHUNK_BYTES):
            count += chunk.count(b"\n") or chunk.count(b"\r")
            check_array_shapes([(max(1, count - bool(layout.header)), layout.value_count)])
            if file.tell() > _MAX_BYTES:
                message = _("A CSV file of pixels can take at most {maximum} MB, unpacked. Use a part of it.")
                raise LabError(message.format(maximum=_MAX_BYTES // 10**6))
    return max(1, count)


def _read_lines(path: Path, layout: PixelLayout) -> Iterator[tuple[int, str]]:
    """Yield the number and text of each line after the header, except empty rows and row ids."""
    with TextIOWrapper(open_decompressed(path), "utf-8-sig", "replace") as file:  # type: ignore[type-var]
        lines = enumerate(iter(lambda: file.readline(_CHUNK_BYTES), ""), start=1)
        rows = ((number, line) for number, line in lines if line.strip().strip(layout.separator))
        for number, line in islice(rows, layout.title_count + bool(layout.header), None):
            if layout.has_trailing_separator:
                line = line.rstrip().rstrip(layout.separator)
            yield number, line.partition(layout.separator)[2] if layout.has_row_ids else line


def _parse_pixels(lines: tuple[str, ...], numbers: tuple[int, ...], layout: PixelLayout) -> Floats:
    """Parse `lines`, whose line numbers are `numbers`. Raise LabError that names the first invalid one."""
    with suppress(ValueError):
        if all(map(str.strip, lines)):
            values = np.loadtxt(lines, np.float32, None, layout.separator, ndmin=2, quotechar='"')
            if values.shape == (len(lines), layout.value_count) and 0 <= values.min() <= values.max() <= PIXEL_SCALE:
                return values
    if len(lines) == 1:
        message = _("Line {line:,} must have {count:,} pixel values from 0 to 255.")
        raise LabError(message.format(line=numbers[0], count=layout.value_count))
    return np.vstack([_parse_pixels((line,), (number,), layout) for line, number in zip(lines, numbers, strict=True)])
