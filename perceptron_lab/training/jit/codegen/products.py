"""Matrix products, accumulated in register tiles."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, replace

from perceptron_lab.training.jit.codegen.builder import Builder, Specialization
from perceptron_lab.training.jit.codegen.control import Index, capture_value, emit_loop
from perceptron_lab.training.jit.codegen.memory import Region
from perceptron_lab.training.jit.codegen.shuffles import reduce_lanes
from perceptron_lab.training.jit.codegen.tiles import Tile, iterate_tiles, pad_shape, split_range, store_transposed
from perceptron_lab.training.jit.codegen.values import SimdValue

type Operand = Callable[[Tile], SimdValue]
type Accumulators = list[str | None]  # None is zero.

_MIN_ACCUMULATORS = 8  # Enough independent FMAs to hide their latency.
_MAX_DEPTH = 128  # Terms per pass, so that a strip of the right factor stays in the L1 cache.
_UNROLL_COUNT = 4


@dataclass(frozen=True)
class Product:
    """out = addend + scale·(left·right), with vectors along the rows of `right`. A `left` of None is all ones."""

    out: Region
    left: Region | None
    right: Region
    addend: Operand | None
    scale: Operand | None

    @property
    def builder(self) -> Builder:
        return self.out.builder


def emit_product(
    out: Region, left: Region, right: Region | None, addend: Operand | None, scale: Operand | None
) -> None:
    """Store `addend` + `scale`·(`left`·`right`) in `out`. A `right` of None is a column of ones."""
    if out.axis:
        assert right is not None
        product = Product(out, left, right, addend, scale)
    else:
        product = Product(out, right and right.transpose_axes(), left.transpose_axes(), addend, scale)
    builder, source = out.builder, product.right
    depth, width = source.shape
    if source.axis or depth <= 1:
        _emit_in_passes(product)
    elif product.left and _is_transposing_cheaper(builder.lanes, product.left.shape[0], depth, width):
        used_size, copy = out.scratch.used_size, out.scratch.allocate_region(source.shape, 1)
        store_transposed(lambda tile: tile.load_region(source.transpose_axes()), copy)
        _emit_outer_products(replace(product, right=copy), clears_padding=True)
        out.scratch.used_size = used_size
    else:
        for tile in iterate_tiles(builder, out.shape, out.axis, 1, builder.lanes):
            tile.store_region(out, _sum_inner_products(product, tile), clears_padding=True)


def _is_transposing_cheaper(lanes: int, height: int, depth: int, width: int) -> bool:
    """Compare instruction counts: one transposition of the right factor, or a horizontal sum for every result."""
    depth_vectors, width_vectors = -(-depth // lanes), -(-width // lanes)
    transposed_cost = width_vectors * (depth_vectors * lanes * lanes.bit_length() + height * depth)
    return transposed_cost < height * width * (depth_vectors + 3)


def _emit_in_passes(product: Product) -> None:
    left, right = product.left, product.right
    depth, width = right.shape
    assert left is not None

    def emit_pass(start: Index, count: int, addend: Operand | None) -> None:
        part = replace(right.shift_origin(start, 0), shape=(count, width))
        _emit_outer_products(replace(product, left=left.shift_origin(0, start), right=part, addend=addend), width == 1)

    pass_count = 1 if left.shape[0] == 1 else max(1, round(depth / _MAX_DEPTH))
    step = depth // pass_count
    first_count = depth - step * (pass_count - 1)
    emit_pass(0, first_count, product.addend)
    for index in emit_loop(product.builder, pass_count - 1):
        emit_pass(index * step + first_count, step, lambda tile: tile.load_region(product.out))


def _choose_tile(builder: Builder, row_count: int, vector_count: int) -> tuple[int, int]:
    """Return the rows and vectors of a tile whose accumulators fit in registers beside one row of `right`."""
    if builder.specialization is Specialization.GENERIC:
        return (1, 4) if row_count == 1 else (4, 2)
    if row_count == 1:
        return 1, min(vector_count, _MIN_ACCUMULATORS)
    available = builder.target.register_count - 1

    def estimate_cost(tile: tuple[int, int]) -> float:
        return sum(
            row_steps * column_steps * max(h * w + 0.2 * (h + w), h + w, _MIN_ACCUMULATORS)
            for _, row_steps, h in split_range(row_count, tile[0])
            for _, column_steps, w in split_range(vector_count, tile[1])
        )

    widths = range(1, min(vector_count, 4) + 1)
    tiles = [(h, w) for w in widths for h in range(1, min(row_count, _MIN_ACCUMULATORS, available // w - 1) + 1)]
    return min(tiles, key=estimate_cost)


def _emit_outer_products(product: Product, clears_padding: bool) -> None:
    builder, out = product.builder, product.out
    assert product.left is not None
    height, vector_count = _choose_tile(builder, product.left.shape[0], -(-product.right.shape[1] // builder.lanes))
    is_padded = builder.specialization is Specialization.GENERIC and not clears_padding
    shape = pad_shape(builder, out.shape, out.axis) if is_padded else out.shape
    for tile in iterate_tiles(builder, shape, out.axis, height, vector_count * builder.lanes):
        tile.store_region(out, _sum_outer_products(product, product.left, tile), clears_padding)


def _sum_outer_products(product: Product, left: Region, tile: Tile) -> SimdValue:
    """For each term, broadcast a column of `left` against a row of the right factor."""
    builder, depth = product.builder, product.right.shape[0]
    left, right = tile.locate_region(left, by_column=False), tile.locate_region(product.right, by_row=False)
    # Many small terms are summed first, or they would be rounded away. A single one can be scaled instead.
    is_direct = product.scale is None or depth == 1
    scale = product.scale(tile).names[0] if product.scale and is_direct else None

    def add_term(base: Index, offset: int, sums: Accumulators) -> None:
        column, row = left.shift_origin(0, base), right.shift_origin(base, 0)
        vectors = [_emit_fma(builder, row.load_vector(offset, j), scale, None) for j in tile.columns]
        for i in range(tile.height):
            factor = column.load_broadcast(i, offset)
            for j, vector in enumerate(vectors, i * len(vectors)):
                sums[j] = _emit_fma(builder, factor, vector, sums[j])

    zeros = [None] * (tile.height * len(tile.columns))
    initial: Accumulators = list(product.addend(tile).names if is_direct and product.addend else zeros)
    value = _accumulate_terms(builder, depth, add_term, initial)
    return value if is_direct else _apply_epilogue(product, tile, value)


def _sum_inner_products(product: Product, tile: Tile) -> SimdValue:
    """Multiply along a row of the left factor and each column of the right one, then sum across lanes."""
    builder, lanes = product.builder, product.builder.lanes
    left = product.left and tile.locate_region(product.left, by_column=False)
    right = tile.locate_region(product.right, by_row=False).transpose_axes()

    def add_term(base: Index, offset: int, sums: Accumulators) -> None:
        factor = left.shift_origin(0, base * lanes).load_vector(0, offset * lanes) if left else None
        columns = right.shift_origin(0, base * lanes)
        for j, total in enumerate(sums):
            sums[j] = _emit_fma(builder, columns.load_vector(j, offset * lanes), factor, total)

    sums = _accumulate_terms(builder, -(-product.right.shape[0] // lanes), add_term, [None] * tile.width)
    return _apply_epilogue(product, tile, sums.with_names([reduce_lanes(builder, sums.names, operator.add)]))


def _apply_epilogue(product: Product, tile: Tile, value: SimdValue) -> SimdValue:
    value = value * product.scale(tile) if product.scale else value
    return value + product.addend(tile) if product.addend else value


def _emit_fma(builder: Builder, first: str, second: str | None, addend: str | None) -> str:
    """Return `first`·`second` + `addend`, where None omits an operand."""
    type_ = builder.vector_type
    if second and addend:
        return builder.call_intrinsic("fmuladd", type_, (first, second, addend))
    if second or addend:
        return builder.emit_expression(f"{'fmul' if second else 'fadd'} {type_} {first}, {second or addend}")
    return first


def _accumulate_terms(
    builder: Builder, depth: int, add_term: Callable[[Index, int, Accumulators], None], initial: Accumulators
) -> SimdValue:
    """Call `add_term(base, offset, sums)` for each of `depth` terms. A small tile uses several chains of sums."""
    zero, size = builder.vector_type.format_constant(0), len(initial)
    is_generic = builder.specialization is Specialization.GENERIC and depth > 1
    chain_count = 1 if is_generic else max(1, min(_MIN_ACCUMULATORS // size, depth // 2, _UNROLL_COUNT))
    chains: list[Accumulators] = [initial]
    chains += [[None] * size for _ in range(chain_count - 1)]
    step = 1 if is_generic else _UNROLL_COUNT
    is_rolled = is_generic or (builder.specialization is not Specialization.UNROLLED and depth > 3 * step)
    rolled_depth = depth - depth % step if is_rolled else 0
    if is_rolled:
        carried = [name or zero for chain in chains for name in chain]
        for index in emit_loop(builder, capture_value(builder, depth // step), carried):
            chains = [list(carried[i : i + size]) for i in range(0, len(carried), size)]
            for offset in range(step):
                add_term(index * step, offset, chains[offset % chain_count])
            carried[:] = [name or zero for chain in chains for name in chain]
    for offset in range(rolled_depth, depth):
        add_term(0, offset, chains[offset % chain_count])
    totals = [SimdValue(builder, builder.vector_type, *(name or zero for name in chain)) for chain in chains]
    while len(totals) > 1:
        totals = [*totals[2:], totals[0] + totals[1]]
    return totals[0]
