"""Operations across the lanes of vectors."""

from collections.abc import Callable, Sequence

from perceptron_lab.training.jit.codegen.builder import Builder
from perceptron_lab.training.jit.codegen.values import SimdValue


def mask_lanes(builder: Builder, vector: str, count: int, fill: float = 0) -> str:
    """Replace all but the first `count` lanes of `vector` with `fill`."""
    if count >= builder.lanes:
        return vector
    indices = [i if i < count else builder.lanes + i for i in range(builder.lanes)]
    return builder.emit_shuffle(vector, builder.vector_type.format_constant(fill), indices)


def reduce_lanes(builder: Builder, vectors: Sequence[str], operation: Callable[..., SimdValue]) -> str:
    """Return a vector whose lane i is the reduction of `vectors[i]`. For one vector, every lane has the result."""
    lanes, distance = builder.lanes, 1
    while distance < lanes:
        pairs = list(zip(vectors[::2], [*vectors[1::2], vectors[-1]], strict=False))
        blend = [i + (lanes if i & distance else 0) for i in range(lanes)]
        swap = [index ^ distance for index in blend]
        kept = [x if x == y else builder.emit_shuffle(x, y, blend) for x, y in pairs]
        swapped = [builder.emit_shuffle(x, y, swap) for x, y in pairs]
        vectors = operation(*(SimdValue(builder, builder.vector_type, *names) for names in (kept, swapped))).names
        distance *= 2
    return vectors[0]


def transpose_vectors(builder: Builder, vectors: Sequence[str]) -> list[str]:
    """Return the columns of the square matrix whose rows are `vectors`, by swapping off-diagonal blocks."""
    lanes = size = builder.lanes
    while size := size // 2:
        low = [j + (lanes - size if j & size else 0) for j in range(lanes)]
        high = [j + (lanes if j & size else size) for j in range(lanes)]
        vectors = [
            builder.emit_shuffle(vectors[i & ~size], vectors[i | size], high if i & size else low) for i in range(lanes)
        ]
    return list(vectors)
