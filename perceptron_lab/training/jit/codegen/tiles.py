"""Tiles: the blocks of a matrix that fit in registers, and the loops over them."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from typing import Any

from perceptron_lab.arrays import round_up
from perceptron_lab.training.jit.codegen.builder import Builder, Specialization
from perceptron_lab.training.jit.codegen.control import Index, capture_count, emit_loop, outline_code
from perceptron_lab.training.jit.codegen.memory import Region
from perceptron_lab.training.jit.codegen.shuffles import mask_lanes, transpose_vectors
from perceptron_lab.training.jit.codegen.values import SimdValue


@dataclass
class Tile:
    """`height` rows of `width` elements. If `axis` is 0, it is a tile of each operand's transpose."""

    builder: Builder
    axis: int
    height: int
    width: int
    row: Index = 0  # Relative to `origin`.
    column: Index = 0
    origin: tuple[int, int] = (0, 0)  # Applied outside an outlined function, so that it does not depend on it.
    values: dict[int, Any] = field(default_factory=dict)  # The evaluated expressions, by id.

    @property
    def columns(self) -> range:
        """The first column of each vector."""
        return range(0, self.width, self.builder.lanes)

    def locate_region(self, region: Region, by_row: bool = True, by_column: bool = True) -> Region:
        """Return the oriented `region`, with its origin at this tile's first row, first column or both."""
        region = region.shift_origin(self.origin[0] * by_row, self.origin[1] * by_column).capture_region()
        return region.shift_origin(self.row if by_row else 0, self.column if by_column else 0)

    def load_region(self, region: Region) -> SimdValue:
        region = self.locate_region(region if self.axis else region.transpose_axes())
        names = [region.load_vector(row, column) for row in range(self.height) for column in self.columns]
        return SimdValue(self.builder, self.builder.vector_type, *names)

    def store_region(self, region: Region, value: SimdValue, clears_padding: bool) -> None:
        region, names = self.locate_region(region if self.axis else region.transpose_axes()), iter(value.names)
        for row in range(self.height):
            for column in self.columns:
                vector = next(names)
                masked = mask_lanes(self.builder, vector, self.width - column) if clears_padding else vector
                region.store_vector(row, column, masked, vector if region.shape == (1, 1) else None)


def iterate_tiles(
    builder: Builder, shape: tuple[int, int], axis: int, height: int, width: int, may_outline: bool = True
) -> Iterator[Tile]:
    """Cover `shape` with tiles: a loop nest for the full ones, and another for each remainder."""
    row_count, column_count = shape if axis else shape[::-1]
    # Generic code covers a remainder with single rows and vectors, which need fewer distinct functions.
    row_steps, column_steps = ([1], [builder.lanes]) if builder.specialization is Specialization.GENERIC else ([], [])
    for first_column, column_tiles, tile_width in split_range(column_count, width, *column_steps):
        for first_row, row_tiles, tile_height in split_range(row_count, height, *row_steps):
            with outline_code(builder) if may_outline else nullcontext():
                counts = [capture_count(builder, count) for count in (column_tiles, row_tiles)]
                for j in emit_loop(builder, counts[0]):
                    for i in emit_loop(builder, counts[1]):
                        origin = first_row, first_column
                        yield Tile(builder, axis, tile_height, tile_width, i * tile_height, j * tile_width, origin)


def pad_shape(builder: Builder, shape: tuple[int, int], axis: int) -> tuple[int, int]:
    """Return `shape`, rounded up to whole vectors along `axis`."""
    length = round_up(shape[axis], builder.lanes)
    return (shape[0], length) if axis else (length, shape[1])


def split_range(length: int, *steps: int) -> Iterator[tuple[int, int, int]]:
    """Yield (start, count, size) for as many of each of `steps` as fit in `length`, and then for the remainder."""
    start = 0
    for step in steps:
        if count := (length - start) // step:
            yield start, count, step
            start += count * step
    if start < length:
        yield start, 1, length - start


def store_transposed(load_tile: Callable[[Tile], SimdValue], out: Region, may_outline: bool = True) -> None:
    """Store in `out` the transpose of the matrix that `load_tile` reads. Its last row fills the padding."""
    builder = out.builder
    for tile in iterate_tiles(builder, out.shape, 1, builder.lanes, builder.lanes, may_outline):
        source = replace(tile, height=tile.width, width=tile.height, row=tile.column, column=tile.row)
        source.origin = tile.origin[::-1]
        rows = load_tile(source).names
        columns = transpose_vectors(builder, [*rows, *[rows[-1]] * (builder.lanes - len(rows))])
        value = SimdValue(builder, builder.vector_type, *columns[: tile.height])
        tile.store_region(out, value, clears_padding=False)
