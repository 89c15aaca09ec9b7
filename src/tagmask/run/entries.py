"""The file format of a cache entry: a line of JSON, the arrays' bytes, and a checksum of both."""

import json
import math
import os
import zlib
from typing import BinaryIO

import numpy as np

_MAX_HEADER_BYTES = 2**20


def write_entry(file: BinaryIO, arrays: dict[str, np.ndarray]) -> None:
    """Write C-ordered arrays of plain values."""
    if any(array.dtype.kind in "OV" for array in arrays.values()):
        raise TypeError("the cache holds only arrays of numbers and text")
    header = json.dumps([(name, array.dtype.str, array.shape) for name, array in arrays.items()])
    checksum = 0
    for part in (memoryview(f"{header}\n".encode()), *map(_bytes_of, arrays.values())):
        file.write(part)
        checksum = zlib.crc32(part, checksum)
    file.write(checksum.to_bytes(4))


def read_entry(file: BinaryIO) -> dict[str, np.ndarray]:
    """Read an entry, raising ValueError if it is damaged. Keeping one array does not keep the others."""
    header = file.readline(_MAX_HEADER_BYTES)
    try:
        layout = [(name, np.dtype(dtype), shape) for name, dtype, shape in json.loads(header)]
        size = sum(dtype.itemsize * math.prod(shape) for _, dtype, shape in layout)
        if len(header) + size + 4 != os.fstat(file.fileno()).st_size:
            raise ValueError("the entry is not the size that its header gives")
        arrays = {name: np.empty(shape, dtype) for name, dtype, shape in layout}
        parts = [_bytes_of(array) for array in arrays.values()]
    except (TypeError, SyntaxError) as error:
        raise ValueError("the entry's header is damaged") from error
    checksum = zlib.crc32(header)
    for part in parts:
        file.readinto(part)  # type: ignore[attr-defined]
        checksum = zlib.crc32(part, checksum)
    if file.read(4) != checksum.to_bytes(4):
        raise ValueError("the entry's checksum is wrong")
    return arrays


def _bytes_of(array: np.ndarray) -> memoryview:
    return array.reshape(-1).view(np.uint8).data
