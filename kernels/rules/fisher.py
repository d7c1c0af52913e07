"""Fisher's linear discriminant: weights = S^-1 difference. `centred` is room for one set."""

from ..base import status
from ..base.compiling import helper, kernel
from ..base.layout import LANES, Codes, Floats, Integers
from ..base.vector import load, store
from ..data.moments import find_and_subtract_class_means, subtract_class_means
from ..linalg.algebra import add_combination_from, copy, cross_products
from ..linalg.cholesky import EPSILON, factorise, solve

# Without pivoting, a column that keeps less of its variance than this may be a dependent one, masked by rounding.
_SAFE_SHARE = 1e-4


@helper
def _solve_in_order(matrix: Floats, p: int, work: Floats, right: Floats) -> bool:
    """Solves in place by U'DU with no pivoting, which takes a third of the work. False if that is not safe."""
    factors, inverse = work[0], work[1]
    for k in range(p):
        row, whole, start = matrix[k], matrix[k, k], k & -LANES
        for i in range(k):
            factors[i] = -matrix[i, k] * inverse[i]
        add_combination_from(start, matrix[:k], factors, row)
        if not row[k] > _SAFE_SHARE * whole:
            return False
        inverse[k] = 1 / row[k]
        work[2, k] = value = right[k] * inverse[k]
        for j in range(start, right.size, LANES):
            store(right, j, load(right, j) - load(row, j) * value)
    for k in range(p - 1, -1, -1):
        right[k] = value = work[2, k]
        for i in range(k):
            work[2, i] -= matrix[i, k] * inverse[i] * value
    return True


@kernel
def well_conditioned(
    rows: Floats,
    split: int,
    p: int,
    midpoint: Floats,
    centred: Floats,
    scatter: Floats,
    weights: Floats,
    outcome: Codes,
) -> None:
    """Leaves a doubtful set pending."""
    for r in range(len(rows)):
        find_and_subtract_class_means(rows[r], split, weights[r], midpoint[r], centred)
        cross_products(centred, p, scatter)
        for j in range(0, weights.shape[1], LANES):
            store(weights, r, j, load(weights, r, j) * (rows.shape[1] - 2))
        if not _solve_in_order(scatter, p, centred, weights[r]):
            outcome[r] = status.PENDING


@kernel
def doubtful(
    rows: Floats,
    split: int,
    difference: Floats,
    centred: Floats,
    squares: Floats,
    pivots: Integers,
    weights: Floats,
    outcome: Codes,
) -> None:
    """Decides the rank of the pending sets. `squares` is room for two matrices, `pivots` for p numbers."""
    n, p = rows.shape[1], pivots.size
    scatter, factor = squares[0], squares[1]
    for r in range(len(rows)):
        if outcome[r] != status.PENDING:
            continue
        subtract_class_means(rows[r], split, centred)
        cross_products(centred, p, scatter)
        if factorise(scatter, p, 8 * EPSILON * n, factor, pivots, centred) < p:
            outcome[r] = status.SINGULAR
            continue
        copy(difference[r], centred[0])
        solve(factor, pivots, p, centred[0], centred[1], weights[r])
        for j in range(p):
            weights[r, j] *= n - 2
        outcome[r] = status.DONE
