"""The boundary of a quadratic rule between two classes, as a source needs it to give the error by formula."""

from typing import NamedTuple

import numpy as np

from fastslp._core.arrays import Floats, Integers

MOST_ORDER = 500  # Of a matrix that is factored for each set. A larger one would keep Ctrl-C waiting.


class Quadric(NamedTuple):
    """The score is constant + |F_0 (x - means[0])|^2 / 2 - |F_1 (x - means[1])|^2 / 2, for x of `order` features.

    Each array has the replicates first. `factors` is [replicate, 2, order, padded order], or holds diagonals,
    [replicate, 2, padded order]. `constant` is NaN where there is no fit.
    """

    means: Floats
    factors: Floats
    constant: Floats
    order: int
    columns: Integers | None = None  # Which features those are, if not all.

    @property
    def is_diagonal(self) -> bool:
        return self.factors.ndim == 3

    def with_matrices(self) -> "Quadric | None":
        if self.order > MOST_ORDER:
            return None
        if not self.is_diagonal:
            return self
        matrices = self.factors[:, :, None] * np.eye(self.order, self.factors.shape[2])
        return Quadric(self.means, matrices, self.constant, self.order, self.columns)
