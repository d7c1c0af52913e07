"""Orthonormal bases, built a vector at a time by Gram and Schmidt's method."""

import math

from ..base.compiling import helper, inlined
from ..base.layout import LANES, Floats
from ..base.vector import load, splat, store, total
from .algebra import add_combination, add_scaled, clear, clear_matrix, dot, project, rescale
from .cholesky import EPSILON

NEGLIGIBLE = 2.0**-44  # What is left of a dependent vector, in units of each column's own spread, is less than this.


@helper
def weighted_size(v: Floats, sizes: Floats) -> float:
    """The sum of |v| * sizes: the scale of the rounding in a product with v."""
    sums = splat(0.0)
    for j in range(0, v.size, LANES):
        sums += abs(load(v, j)) * load(sizes, j)
    return total(sums)  # type: ignore[no-any-return]


@helper
def remove_span(basis: Floats, v: Floats, change: Floats) -> None:
    """One pass of the method. `change` gets the multiples of the basis that were added to v."""
    project(basis, v, change)
    for j in range(0, len(basis), LANES):
        store(change, j, -load(change, j))
    add_combination(basis, change, v)


@inlined
def _lengths(v: Floats, scales: Floats) -> tuple[float, float, float]:
    """The squared lengths of v, of v as weights (times the spreads), and of v as a row (over the spreads)."""
    plain = as_weights = as_row = splat(0.0)
    for j in range(0, v.size, LANES):
        value = load(v, j)
        up, down = value * load(scales, 0, j), value * load(scales, 1, j)
        plain, as_weights, as_row = plain + value * value, as_weights + up * up, as_row + down * down
    return total(plain), total(as_weights), total(as_row)


@helper
def orthogonalise(basis: Floats, v: Floats, scales: Floats, coordinates: Floats, work: Floats) -> tuple[float, float]:
    """Takes from v its part in the span of `basis`, and stores that part's coordinates.

    scales[0] is each column's spread, and scales[1] its inverse. Returns v'v, and v's length in spreads.
    It repeats while v still shrinks, so that rounding in large columns does not drown what is left in small ones.
    """
    clear(coordinates)
    plain, as_weights, as_row = _lengths(v, scales)
    for _ in range(24):
        remove_span(basis, v, work)
        for j in range(0, len(basis), LANES):
            store(coordinates, j, load(coordinates, j) - load(work, j))
        plain_before, weights_before = plain, as_weights
        plain, as_weights, as_row = _lengths(v, scales)
        if as_row < NEGLIGIBLE**2 or (plain >= 0.1 * plain_before and as_weights >= 0.01 * weights_before):
            break
    return plain, math.sqrt(as_row)


@helper
def solve_upper(columns: Floats, order: int, right: Floats, out: Floats) -> None:
    """Solves R out = right, where columns[k] is column k of the upper triangular R."""
    for j in range(0, order, LANES):
        store(out, j, load(right, j))
    for k in range(order - 1, -1, -1):
        value = out[k] / columns[k, k]
        for j in range(0, k & -LANES, LANES):
            store(out, j, load(out, j) - load(columns, k, j) * value)
        for j in range(k & -LANES, k):
            out[j] -= columns[k, j] * value
        out[k] = value


@helper
def add_least_solution(basis: Floats, columns: Floats, right: Floats, out: Floats) -> None:
    """out += the shortest w with (columns[k]' basis) w = right[k] for each k. `right` is used up."""
    for k in range(len(basis)):
        value = right[k]
        for j in range(k):
            value -= columns[k, j] * right[j]
        right[k] = value / columns[k, k]
        add_scaled(right[k], basis[k], out)


@inlined
def rotate(cosine: float, sine: float, upper: Floats, lower: Floats, length: int) -> None:
    for j in range(0, length, LANES):
        a, b = load(upper, j), load(lower, j)
        store(upper, j, a * cosine + b * sine)
        store(lower, j, b * cosine - a * sine)


@inlined
def rank_tolerance(n: int) -> float:
    """The share of a vector's length that must be new for it to add to the rank: Fisher's rule draws the same line."""
    return math.sqrt(8 * EPSILON * n)


@helper
def span_scores(rows: Floats, p: int, basis: Floats, work: Floats) -> int:
    """An orthonormal basis of all the scores [n] that hyperplanes can give these rows. Returns its rank.

    `basis` has min(n, p + 1) rows or more, and the first is constant. `work` holds padded (that many) numbers.
    """
    n, rank = len(rows), 1
    clear_matrix(basis)
    for i in range(n):
        basis[0, i] = 1 / math.sqrt(n)
    for j in range(p):
        if rank == n:
            break
        column = basis[rank]
        for i in range(n):
            column[i] = rows[i, j] - rows[0, j]
        whole = dot(column, column)
        for _ in range(2):
            remove_span(basis[:rank], column, work)
        left = dot(column, column)
        if left > rank_tolerance(n) ** 2 * whole:
            rescale(1 / math.sqrt(left), column, column)
            rank += 1
        else:
            clear(column)
    return rank
