"""The two classical rules. d is the difference of the class means, and S the pooled covariance with divisor n - 2."""

from typing import ClassVar

import numpy as np

from fastslp._sets import Sets
from fastslp.rules._planes import Planes, class_means, scores_at, through_midpoint
from fastslp.rules._rule import Rule
from fastslp_kernels import fisher, layout, status


class Euclidean(Rule):
    """The nearest class mean: w = d."""

    name: ClassVar[str] = "euclidean"

    def _solve(self, sets: Sets) -> Planes:
        planes = Planes.blank(sets)
        planes.weights[:, 0] = class_means(sets)[0]
        return through_midpoint(planes, sets)


class Fisher(Rule):
    """Fisher's linear discriminant: w = S^-1 d. It does not exist when S is singular, as it is for n - 2 < p."""

    name: ClassVar[str] = "fisher"

    def _fewest_rows(self, p: int) -> int:
        return p + 2

    def _solve(self, sets: Sets) -> Planes:
        planes = Planes.blank(sets)
        centred, squares = layout.empty(sets.n, sets.width), layout.empty(2, sets.width, sets.width)
        split, midpoint = sets.counts[0], layout.empty(len(sets), sets.width)
        out = planes.weights.reshape(len(sets), -1), planes.status
        fisher.well_conditioned(sets.rows, split, sets.p, midpoint, centred, squares[0], *out)
        if (planes.status == status.PENDING).any():
            fisher.doubtful(sets.rows, split, class_means(sets)[0], centred, squares, np.empty(sets.p, np.int64), *out)
        planes.bias = -scores_at(planes.weights, midpoint)
        return planes
