"""A symmetric matrix times a vector, from half of the matrix."""

from ..base.compiling import helper, inlined
from ..base.layout import LANES, Floats
from ..base.vector import Vector, fold, load, splat, splat_for, store
from .algebra import Four


@helper
def pack_symmetric(matrix: Floats, tiles: Floats) -> None:
    """The lower triangle, in tiles of four rows by one vector, in the order that `add_symmetric` reads them."""
    t = 0
    for i in range(0, len(matrix), 4):
        for j in range(0, i + 1, LANES):
            for k in range(4):
                store(tiles, t, k * LANES, load(matrix, i + k, j))
            t += 1


@inlined
def apply_tile(tiles: Floats, t: int, part: Vector, sums: Four, factors: Four, mirrored: Vector) -> tuple[Four, Vector]:
    """Each row of a tile, times `part`, goes to its own sum, and times its factor to `mirrored`."""
    # A row at a time, so that few registers are needed.
    row = load(tiles, t, 0)
    a, mirrored = sums[0] + row * part, mirrored + row * factors[0]
    row = load(tiles, t, LANES)
    b, mirrored = sums[1] + row * part, mirrored + row * factors[1]
    row = load(tiles, t, 2 * LANES)
    c, mirrored = sums[2] + row * part, mirrored + row * factors[2]
    row = load(tiles, t, 3 * LANES)
    return (a, b, c, sums[3] + row * part), mirrored + row * factors[3]


@inlined
def _four_symmetric_rows(tiles: Floats, t: int, i: int, v: Floats, out: Floats) -> Vector:
    """Rows i to i + 3, whose first tile is t. Each tile off the diagonal serves its mirror image too."""
    diagonal, zero = i & -LANES, splat_for(0.0, v)
    sums, factors = (zero, zero, zero, zero), (splat(v[i]), splat(v[i + 1]), splat(v[i + 2]), splat(v[i + 3]))
    for j in range(0, diagonal, LANES):
        sums, mirrored = apply_tile(tiles, t, load(v, j), sums, factors, load(out, j))
        store(out, j, mirrored)
        t += 1
    a, b, c, d = apply_tile(tiles, t, load(v, diagonal), sums, factors, zero)[0]
    return fold(fold(a, b), fold(c, d))


@helper
def add_symmetric(tiles: Floats, v: Floats, out: Floats) -> None:
    """out += matrix v, for a packed matrix."""
    t = 0
    for i in range(0, out.size, LANES):
        across = (i >> 3) + 1
        upper = _four_symmetric_rows(tiles, t, i, v, out)
        sums = fold(upper, _four_symmetric_rows(tiles, t + across, i + 4, v, out))
        store(out, i, load(out, i) + sums)
        t += 2 * across
