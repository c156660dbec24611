"""The compressed arrays of version 2: zlib, over the smallest type that holds every value exactly."""

import math
import zlib
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from perceptron_lab.experiment.plab import schema

KEY = "zlib"


def compress_array(values: NDArray[Any]) -> schema.Array:
    """Return `values` as in `schema.CompressedArray`."""
    dtype = "u1"
    if values.dtype.kind == "f":
        with np.errstate(over="ignore"):
            dtype = "<f4" if np.array_equal(values.astype(np.float32), values) else "<f8"
    content = zlib.compress(np.ascontiguousarray(values, dtype), level=1)
    return {"shape": values.shape, "dtype": dtype, KEY: np.frombuffer(content, np.uint8)}


def decompress_array(raw: dict[str, Any]) -> NDArray[Any]:
    """Decode the `schema.CompressedArray` `raw`. Raise ValueError unless its content has exactly its shape."""
    record, decompressor = msgspec.convert(raw, schema.CompressedArray), zlib.decompressobj()
    byte_count = math.prod(record.shape) * np.dtype(record.dtype).itemsize
    try:
        content = decompressor.decompress(record.zlib, byte_count + 1)
    except zlib.error as error:
        raise ValueError(error) from None
    if not decompressor.eof:
        raise ValueError("the zlib stream does not end with the array")
    return np.frombuffer(content, record.dtype).reshape(record.shape)


def count_decompressed_bytes(content: object) -> int:
    """Return the memory that the compressed arrays in the parsed JSON `content` declare, without decoding them."""
    total, pending = 0, [("", content)]
    while pending:
        key, value = pending.pop()
        if isinstance(value, list):
            pending += [("", item) for item in value if isinstance(item, dict)]
        elif isinstance(value, dict) and KEY in value:
            shape = msgspec.convert(value.get("shape"), schema.Shape)
            total += math.prod(shape) * (1 if key in ("pixels", "present", "frozen") else 8)
        elif isinstance(value, dict):
            pending += value.items()
    return total
