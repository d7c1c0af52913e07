"""A short set on which the linear unit trains exactly as it does on a long one.

Its cost depends on the rows only through the classes' means and their pooled scatter, and p + 2 rows can hold those.
"""

import math

from ..base.compiling import kernel
from ..base.layout import Floats, Integers
from ..data.scatter import centre
from ..linalg.algebra import add_scaled, clear, copy, cross_products, rescale
from ..linalg.cholesky import EPSILON, factorise


@kernel
def condense(
    rows: Floats, bounds: Integers, roots: Floats, centred: Floats, work: Floats, pivots: Integers, out: Floats
) -> None:
    """The first row is its class's mean. The p + 1 others lie about the second class's, and carry all the scatter.

    `roots` has the root of each row's share of the cost, over that of one of the p + 1. `work` has 2p + 6 rows.
    """
    p = pivots.size
    scatter, factor, means, sums = work[:p], work[p : 2 * p], work[2 * p : 2 * p + 2], work[2 * p + 2]
    root = math.sqrt(p + 1)
    for r in range(len(rows)):
        centre(rows[r], bounds, means, centred)
        for i in range(len(centred)):
            rescale(roots[i], centred[i], centred[i])
        cross_products(centred, p, scatter)
        rank = factorise(scatter, p, p * EPSILON, factor, pivots, work[2 * p + 3 :])
        clear(sums)
        for k in range(rank):
            add_scaled(1.0, factor[k], sums)
        # Householder's reflection of the factor's rows and a zero row keeps their scatter, and makes their sum zero.
        copy(means[0], out[r, 0])
        for k in range(p + 1):
            copy(means[1], out[r, k + 1])
            add_scaled(-1 / (p + 1 + root) if k < p else -1 / root, sums, out[r, k + 1])
            if k < rank:
                add_scaled(1.0, factor[k], out[r, k + 1])
