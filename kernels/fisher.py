"""Fisher's linear discriminant."""

from . import status
from .algebra import copy, cross_products
from .cholesky import EPSILON, factorise, solve
from .compiling import kernel
from .layout import Codes, Floats, Integers
from .moments import subtract_class_means


@kernel
def fisher(
    rows: Floats,
    split: int,
    difference: Floats,
    centred: Floats,
    squares: Floats,
    pivots: Integers,
    weights: Floats,
    outcome: Codes,
) -> None:
    """weights = S^-1 difference. `centred` is room for one set, `squares` for two matrices, `pivots` for p numbers."""
    n, p = rows.shape[1], pivots.size
    scatter, factor = squares[0], squares[1]
    for r in range(len(rows)):
        subtract_class_means(rows[r], split, centred)
        cross_products(centred, p, scatter)
        if factorise(scatter, p, 8 * EPSILON * n, factor, pivots, centred) < p:
            outcome[r] = status.SINGULAR
            continue
        copy(difference[r], centred[0])
        solve(factor, pivots, p, centred[0], centred[1], weights[r])
        for j in range(p):
            weights[r, j] *= n - 2
