"""Moments of a Wishart matrix's eigenvalues from its bidiagonal model, with no matrix drawn."""

from ..base.compiling import helper, kernel
from ..base.elementary import log
from ..base.layout import LANES, Floats
from ..base.philox import BATCH, fill_normal, fill_uniform
from ..base.vector import first_lane, load, maximum, sqrt, store, where


@helper
def _try_chi_squares(freedom: Floats, normal: Floats, uniform: Floats, out: Floats) -> None:
    """One try of Marsaglia and Tsang's gamma method for each negative entry of `out`."""
    for i in range(0, out.size, LANES):
        degrees, z = load(freedom, i), load(normal, i)
        d = degrees * 0.5 - 1 / 3
        root = maximum(z / sqrt(d * 9.0) + 1.0, 1e-100)
        cube = root * root * root
        accepted = log(load(uniform, i)) < z * z * 0.5 + d * (log(cube) + 1.0 - cube)
        value = where(degrees < 1.5, z * z, where(accepted, d * cube * 2.0, -1.0))
        store(out, i, where(load(out, i) < 0.0, value, load(out, i)))


@helper
def fill_chi_squares(freedom: Floats, key: int, replicate: int, work: Floats, out: Floats) -> None:
    normal, uniform = work[0], work[1]
    for i in range(0, out.size, LANES):
        store(out, i, -1.0)
    fill_normal(normal, key, replicate, 0, 0)
    fill_uniform(uniform, key, replicate, 1, 0)
    _try_chi_squares(freedom, normal, uniform, out)
    for i in range(0, out.size, BATCH):
        attempt = 1
        while first_lane((load(out, i) < 0.0) | (load(out, i + LANES) < 0.0)) < LANES:
            fill_normal(normal[:BATCH], key, replicate, 2 * attempt, i)
            fill_uniform(uniform[:BATCH], key, replicate, 2 * attempt + 1, i)
            _try_chi_squares(freedom[i:], normal, uniform, out[i : i + BATCH])
            attempt += 1


@helper
def traces(squares: Floats, order: int, out: Floats) -> None:
    """The traces of W, W^2, W^-1 and W^-2 over the order, for W = BB'.

    `squares` holds those of B's diagonal and then of its subdiagonal.
    """
    first = second = inverse = inverse_square = 0.0
    row = rest = 0.0  # Of B's inverse: a row's squared length, and its squared products with the rows above.
    for i in range(order):
        diagonal, below = squares[i], squares[order + i - 1] if i else 0.0
        first += diagonal + below
        second += (diagonal + below) ** 2 + (2 * below * squares[i - 1] if i else 0.0)
        reciprocal = 1 / diagonal
        rest = below * reciprocal * (rest + row * row)
        row = (1 + below * row) * reciprocal
        inverse += row
        inverse_square += row * row + 2 * rest
    out[0], out[1], out[2], out[3] = first / order, second / order, inverse / order, inverse_square / order


@kernel
def eigenvalue_moments(key: int, first: int, freedom: Floats, order: int, work: Floats, out: Floats) -> None:
    """`freedom` holds the degrees of freedom of B's entries, then ones to whole batches. `work` has three rows."""
    for r in range(len(out)):
        fill_chi_squares(freedom, key, first + r, work, work[2])
        traces(work[2], order, out[r])
