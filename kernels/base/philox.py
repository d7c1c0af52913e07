"""Random numbers from Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011).

A stream is a 64-bit key with a replicate and a substream. Those two are the high words of the counter, and the position
in the stream is the low two, so any part of any stream can be made without the rest.
"""

from .compiling import helper, inlined, kernel
from .elementary import ONE_BITS, cosine_and_sine, log
from .gathering import load_apart, store_apart
from .layout import LANES, Floats
from .vector import WIDE, Vector, as_floats, lane_numbers, splat_word, sqrt, store, wide_lane_numbers

BATCH = 2 * LANES  # Lengths and positions are multiples of this.
_LOW = 0xFFFFFFFF

Words = tuple[Vector, Vector, Vector, Vector]


@inlined
def _round(words: Words, key: int, number: int) -> Words:
    a, b, c, d = words
    first, second = (a & _LOW) * 0xD2511F53, (c & _LOW) * 0xCD9E8D57
    b, d = b ^ (key + number * 0x9E3779B9), d ^ ((key >> 32) + number * 0xBB67AE85)
    return (second >> 32) ^ b, second, (first >> 32) ^ d, first


@inlined
def philox(a: Vector, b: Vector, c: Vector, d: Vector, key: int) -> Words:
    """The generator's four 32-bit words, in the low halves of the lanes. The high halves are ignored, in and out."""
    # Written out, as LLVM would keep a loop, which takes nearly twice as long.
    half = _round(_round(_round(_round(_round((a, b, c, d), key, 0), key, 1), key, 2), key, 3), key, 4)
    return _round(_round(_round(_round(_round(half, key, 5), key, 6), key, 7), key, 8), key, 9)


@inlined
def _uniform(high: Vector, low: Vector) -> Vector:
    """52 random bits as the midpoint of one of 2^52 equal parts of (0, 1)."""
    return as_floats(((high & 0xFFFFF) << 32) | (low & _LOW) | ONE_BITS) - (1 - 2.0**-53)


@helper
def fill_uniform(out: Floats, key: int, replicate: int, substream: int, position: int) -> None:
    for i in range(0, out.size, BATCH):
        counter = lane_numbers() + ((position + i) >> 1)
        a, b, c, d = philox(counter, counter >> 32, splat_word(replicate), splat_word(substream), key)
        store(out, i, _uniform(a, b))
        store(out, i + LANES, _uniform(c, d))


@inlined
def _store_polar(high: Vector, low: Vector, out: Floats, i: int) -> None:
    """Two uniforms from 64 bits, as midpoints: 40 bits for a radius, and 24 for an angle."""
    radius = as_floats(((high & _LOW) << 20) | ((low & 0xFF000000) >> 12) | ONE_BITS) - (1 - 2.0**-41)
    store_apart(out, i, 2 * BATCH, radius)
    store_apart(out, i + LANES, 2 * BATCH, as_floats(((low & 0xFFFFFF) << 28) | ONE_BITS) - (1 - 2.0**-25))


@helper
def fill_normal(out: Floats, key: int, replicate: int, substream: int, position: int) -> None:
    """Box and Muller's method, four numbers to a counter. It reaches 7.5 standard deviations, as all but 5e-14 do.

    The position's top bit is set, so these are independent of the same stream's uniforms.
    """
    for i in range(-(position & BATCH), out.size, 4 * WIDE):
        counter = wide_lane_numbers() + ((position + i) >> 2)
        zero = counter & 0
        a, b, c, d = philox(counter, (counter >> 32) | 2**31, zero + replicate, zero + substream, key)
        _store_polar(a, b, out, i)
        _store_polar(c, d, out, i + BATCH)
    for i in range(0, out.size, 2 * WIDE):
        radius = sqrt(log(load_apart(out, i, BATCH)) * -2.0)
        cosine, sine = cosine_and_sine(load_apart(out, i + LANES, BATCH))
        store_apart(out, i, BATCH, radius * cosine)
        store_apart(out, i + LANES, BATCH, radius * sine)


@kernel
def uniforms(key: int, first: int, substream: int, out: Floats) -> None:
    """A row of `out` for each replicate from `first`."""
    for r in range(len(out)):
        fill_uniform(out[r], key, first + r, substream, 0)


@kernel
def normals(key: int, first: int, substream: int, out: Floats) -> None:
    for r in range(len(out)):
        fill_normal(out[r], key, first + r, substream, 0)
