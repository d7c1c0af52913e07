"""Cholesky's factorisation with pivoting, which also finds the rank."""

import math

from ..base.compiling import helper
from ..base.layout import LANES, Floats, Integers
from ..base.vector import first_lane, greatest, load, maximum, splat, store, where
from .algebra import add_combination

EPSILON = 2.0**-52
TINY = 1e-280  # A sum of squares below this counts as none: its inverse could overflow.


@helper
def factorise(matrix: Floats, order: int, tolerance: float, factor: Floats, pivots: Integers, work: Floats) -> int:
    """Finds matrix = factor[:rank]' factor[:rank], and returns the rank.

    Row k of `factor` is zero in the columns pivots[:k]; nothing is swapped. A column counts as dependent when
    less than `tolerance` of its own diagonal entry is left, so the units of the columns do not matter.
    `work` has three rows.
    """
    share, inverse, factors = work[0], work[1], work[2]
    width = matrix.shape[1]
    for j in range(width):
        present = j < order and matrix[j, j] > TINY
        share[j] = 1.0 if present else -1.0
        inverse[j] = 1 / matrix[j, j] if present else 0.0
    for k in range(order):
        # The column with the largest share of its variance left.
        most = splat(-1.0)
        for j in range(0, width, LANES):
            most = maximum(load(share, j), most)
        best = greatest(most)
        if not best > tolerance:
            return k
        pivot = 0
        while first_lane(load(share, pivot) == best) == LANES:
            pivot += LANES
        pivot += first_lane(load(share, pivot) == best)
        pivots[k] = pivot

        row = factor[k]
        for j in range(0, width, LANES):
            store(row, j, load(matrix, pivot, j))
        for i in range(k):
            factors[i] = -factor[i, pivot]
        add_combination(factor[:k], factors, row)
        scale = math.sqrt(inverse[pivot] / best)
        for j in range(0, width, LANES):
            left = load(share, j)
            value = where(left > -0.5, load(row, j) * scale, 0.0)
            store(row, j, value)
            store(share, j, left - value * value * load(inverse, j))
        share[pivot] = -1.0
    return order


@helper
def solve(factor: Floats, pivots: Integers, rank: int, right: Floats, work: Floats, out: Floats) -> None:
    """Solves the equations of the pivot columns, with the other unknowns zero. `right` is used up."""
    for k in range(rank):
        work[k] = value = right[pivots[k]] / factor[k, pivots[k]]
        for j in range(0, right.size, LANES):
            store(right, j, load(right, j) - load(factor, k, j) * value)
    for j in range(0, out.size, LANES):
        store(out, j, 0.0)
    for k in range(rank - 1, -1, -1):
        pivot = pivots[k]
        out[pivot] = value = work[k] / factor[k, pivot]
        for i in range(k):
            work[i] -= factor[i, pivot] * value
