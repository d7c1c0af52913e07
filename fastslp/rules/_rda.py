"""Regularised discriminant analysis. The kernels work with A = (n - 2) S, and so with n - 2 times the ridge."""

from typing import ClassVar, Literal, NamedTuple

import numpy as np
from pydantic import Field

from fastslp._core.arrays import Floats, Integers
from fastslp._core.options import NotNegative
from fastslp._core.sets import Sets
from fastslp.rules._least_squares import solve_pending
from fastslp.rules._plain import Fisher
from fastslp.rules._planes import Planes, class_means, keep_best, through_midpoint
from fastslp.rules._rule import Rule
from fastslp.rules._slices import gram_room, slices
from fastslp_kernels.base import layout, status
from fastslp_kernels.rules import ridge

# In units of tr(S)/p. The coarse lower end serves features of very unequal scale.
_ORACLE_GRID = 10.0 ** np.concatenate([np.arange(-30, -9) / 3, np.arange(-24, 17) / 8, [2.25, 2.5, 3, 4, 6]])
# A ridge below this share of the trace would lose over six digits to the rounding of A.
_SMALL_RIDGE = 1e-6


class RDA(Rule):
    """w = (S + ridge I)^-1 d, with the threshold at the midpoint of the class means. A ridge of 0 gives `fisher`.

    `auto` is a/(1 - a) tr(S)/p, with a the Ledoit-Wolf shrinkage of the class-centred rows. Where a is 1, or S is
    zero, the ridge is infinite and w = d. `oracle` takes, for each set, the ridge of least true error among 67 from
    1e-10 to 1e6 times tr(S)/p. For both, a study stores the ridge of each replicate.

    Args:
        ridge: "auto", "oracle" or a number, in the squared units of the features.

    Examples:
        >>> fs.fit(fs.rules.RDA(ridge=2), [[0], [2], [4], [6]], [0, 0, 1, 1]).weights
        array([1.])
    """

    name: ClassVar[str] = "rda"
    ridge: Literal["auto", "oracle"] | NotNegative = Field("auto", description="auto, oracle or a number of 0 or more")

    def _fewest_rows(self, p: int) -> int:
        return p + 2 if self.ridge == 0 else 3

    @property
    def _is_oracle(self) -> bool:
        return self.ridge == "oracle"

    @property
    def _extras(self) -> tuple[str, ...]:
        return ("ridge",) if isinstance(self.ridge, str) else ()

    def _working_floats(self, n: int, p: int) -> int:
        return super()._working_floats(n, p) + self._is_oracle * 3 * len(_ORACLE_GRID) * (p + 8)

    def _solve(self, sets: Sets) -> Planes:
        if isinstance(self.ridge, str):
            return _best(sets) if self._is_oracle else _shrunken(sets)
        if self.ridge == 0:
            return Fisher()._solve(sets)
        ridges = np.full(len(sets), self.ridge * (sets.n - 2))
        return through_midpoint(_finish(_solve_all(sets, ridges[:, None]), sets, ridges, _factored(sets).traces), sets)


class _Factors(NamedTuple):
    centred: Floats
    bases: Floats
    bands: Floats
    orders: Integers
    traces: Floats


def _factored(sets: Sets) -> _Factors:
    def compute() -> _Factors:
        count, order, is_wide = len(sets), min(sets.n, sets.p), sets.p > sets.n
        centred = layout.empty(count if is_wide else 1, sets.n, sets.width)
        own = layout.empty(count, order, layout.padded(order)), np.zeros((count, 2, order))
        factors = _Factors(centred, *own, np.empty(count, np.int64), np.empty(count))
        room = gram_room(sets, 2)
        for part in slices(sets, 4 * sets.n * sets.width * order):
            problem = sets.rows[part], sets.counts[0], sets.p, class_means(sets)[0][part]
            ridge.tridiagonalise(
                *problem, *room, centred[part] if is_wide else centred, *(a[part] for a in factors[1:])
            )
        return factors._replace(bands=layout.pad(factors.bands.transpose(1, 2, 0)))

    return sets.shared("tridiagonal form", compute)


def _solve_all(sets: Sets, ridges: Floats) -> Planes:
    planes, factors = Planes.blank(sets, planes=ridges.shape[1]), _factored(sets)
    room = layout.empty(2, factors.bases.shape[2]), layout.empty(factors.bases.shape[1], layout.LANES)
    ridge.solve_ridges(sets.p, class_means(sets)[0], *factors[:4], layout.pad(ridges.T), *room, planes.weights)
    return planes


def _finish(planes: Planes, sets: Sets, ridges: Floats, traces: Floats) -> Planes:
    """Solves again, without squaring the rows, where the ridge is small, and goes from A to S."""
    if (small := ridges < _SMALL_RIDGE * traces).any():
        planes.status[small & (ridges > 0)] = status.PENDING
        solve_pending(planes, sets, sets.counts[0], class_means(sets)[0], ridges)
    planes.weights *= sets.n - 2
    return planes


def _shrunken(sets: Sets) -> Planes:
    planes, difference = Planes.blank(sets), class_means(sets)[0]
    ridges, traces = np.empty((2, len(sets)))
    room = layout.empty(sets.n, sets.width), *gram_room(sets, 3), np.empty(min(sets.n, sets.p), np.int64)
    weights = planes.weights.reshape(len(sets), -1)
    ridge.shrunken(sets.rows, sets.counts[0], sets.p, difference, *room, weights, ridges, traces)
    _finish(planes, sets, ridges, traces)
    weights[np.isinf(ridges)] = difference[np.isinf(ridges)]
    if (plain := ridges == 0).any():
        if sets.n - 2 < sets.p:
            planes.status[plain] = status.SINGULAR
        else:
            fisher = Fisher()._solve(sets.only(plain))
            planes.weights[plain], planes.status[plain] = fisher.weights, fisher.status
    planes.extras["ridge"] = ridges / (sets.n - 2)
    return through_midpoint(planes, sets)


def _best(sets: Sets) -> Planes:
    traces = _factored(sets).traces
    ridges = np.where(traces > 0, traces / sets.p, 1.0)[:, None] * _ORACLE_GRID
    planes = _solve_all(sets, ridges)
    planes.weights *= sets.n - 2
    planes, _, best = keep_best(through_midpoint(planes, sets), sets)
    planes.extras["ridge"] = ridges[np.arange(len(sets)), best] / (sets.n - 2)
    return planes
