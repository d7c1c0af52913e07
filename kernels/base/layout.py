"""How kernels expect their arrays: C order, float64, the last axis filled with zeros to whole vectors."""

import ctypes
import math

import numpy as np
from numpy.typing import NDArray

LANES = 8

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Codes = NDArray[np.int8]


# Freeing one large array raises glibc's thresholds, so that it keeps a block's memory for the next block. Otherwise it
# hands the pages back each time, and taking them again costs as much as a Fisher fit. The array is never touched.
np.empty(30 * 2**20, np.uint8)


def padded(length: int, multiple: int = LANES) -> int:
    return -(-length // multiple) * multiple


def empty(*shape: int, single: bool = False) -> Floats:
    """An array that starts on a cache line, so that no vector straddles two. A few kernels take `single` precision."""
    size = math.prod(shape)
    buffer = np.empty(size + 2 * LANES, np.float32 if single else np.float64)
    start = -ctypes.addressof(ctypes.c_char.from_buffer(buffer.data)) % 64 // buffer.itemsize
    return buffer[start : start + size].reshape(shape)  # type: ignore[return-value]


def zeros(*shape: int, single: bool = False) -> Floats:
    array = empty(*shape, single=single)
    array.fill(0.0)
    return array


def pad(values: Floats, multiple: int = LANES, single: bool = False) -> Floats:
    """An aligned copy with the last axis padded."""
    array = zeros(*values.shape[:-1], padded(values.shape[-1], multiple), single=single)
    array[..., : values.shape[-1]] = values
    return array
