"""A matrix W for each set, with W S W' = I. A singular S is replaced by its Ledoit-Wolf shrinkage.

Rows go to Wx, weights go there by W^-T and come back by W'. Any two such matrices differ by a rotation, which no rule
notices, so W is the one that is cheapest to find. Vectors are [replicate, any, padded p].
"""

import numpy as np

from fastslp._core.arrays import Floats
from fastslp._core.sets import Sets
from fastslp.rules._slices import gram_room
from fastslp_kernels.base import layout
from fastslp_kernels.data import whitening


class TriangularMap:
    """The inverse of a Cholesky factor, for p <= n."""

    def __init__(self, sets: Sets):
        self._maps, self._inverses = layout.empty(2, len(sets), sets.p, sets.width)
        room = layout.empty(sets.n, sets.width), layout.empty(2, sets.width, sets.width), np.empty(sets.p, np.int64)
        whitening.triangular_maps(sets.rows, sets.counts[0], *room, self._maps, self._inverses)

    def apply(self, vectors: Floats, *, transposed: bool, inverted: bool) -> Floats:
        out: Floats = layout.empty(*vectors.shape)
        matrices = self._inverses if inverted else self._maps
        whitening.multiply(matrices, transposed != inverted, np.ascontiguousarray(vectors), out)
        return out


class ProductMap:
    """A product of n stretches along single axes, for p > n, where a p x p matrix would be too large."""

    def __init__(self, sets: Sets):
        self._axes, self._amounts = layout.empty(*sets.rows.shape), np.empty((2, len(sets), sets.n))
        self._scales = np.empty(len(sets))
        turned, (gram,) = gram_room(sets, 1)
        whitening.product_maps(sets.rows, sets.counts[0], sets.p, turned, gram, self._axes, self._amounts, self._scales)

    def apply(self, vectors: Floats, *, transposed: bool, inverted: bool) -> Floats:
        out: Floats = layout.empty(*vectors.shape)
        factors = self._axes, self._amounts[int(inverted)], 1 / self._scales if inverted else self._scales
        whitening.stretch(*factors, transposed != inverted, np.ascontiguousarray(vectors), out)
        return out
