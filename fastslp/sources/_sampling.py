"""A Gaussian model in the kernels' layout: drawing from it, and scoring hyperplanes on it."""

from typing import NamedTuple

import numpy as np

from fastslp._core.arrays import Floats
from fastslp._core.sets import labels_of
from fastslp._core.sizes import Counts
from fastslp._core.streams import stream_key
from fastslp.sources._covariance import Covariance
from fastslp_kernels.base import layout, philox
from fastslp_kernels.data import drawing, scoring


class Contamination(NamedTuple):
    swap: float = 0.0
    outliers: float = 0.0
    scale: float = 10.0


class Sampler:
    def __init__(self, means: Floats, covariances: list[Covariance], contamination: Contamination):
        self.p, self.means, self.contamination = means.shape[1], layout.pad(means), contamination
        self.is_diagonal = all(one.is_diagonal for one in covariances)
        roots = [np.diag(one.root) if one.is_diagonal and not self.is_diagonal else one.root for one in covariances]
        self.roots = layout.pad(np.stack(roots))
        self.transposed_roots = [layout.pad(root.T) for root in roots]
        self.scales = layout.pad(np.broadcast_to(np.stack(roots) if self.is_diagonal else 1.0, means.shape))

    def draw(self, counts: Counts, seed: int, first: int, count: int, purpose: str = "rows") -> Floats:
        """[replicate, n, padded p]. Only learning sets, whose purpose is "rows", are contaminated."""
        origins = labels_of(counts)[None]
        n, width = origins.size, self.means.shape[1]
        swap, outliers, scale = self.contamination if purpose == "rows" else Contamination()
        if swap or outliers:
            chance = layout.empty(count, layout.padded(2 * n, philox.BATCH))
            philox.uniforms(stream_key(seed, "contamination", counts), first, 0, chance)
            # Below `swap` the chance is uniform again, and picks the other class.
            other = 1 + (chance[:, :n] / (swap or 1) * (len(counts) - 1)).astype(np.int64)
            origins = (origins + np.where(chance[:, :n] < swap, other, 0)) % len(counts)

        rows: Floats = layout.empty(count, n, width)
        noise = layout.zeros(drawing.RUN * self.p + philox.BATCH)
        means = self.means if self.is_diagonal else layout.zeros(*self.means.shape)
        drawing.draw_diagonal(
            stream_key(seed, purpose, counts), first, origins, means, self.scales, self.p, noise, rows
        )
        if outliers:
            far = chance[:, n : 2 * n] < outliers
            rows[far] = means[origins[far]] + scale * (rows[far] - means[origins[far]])
        if not self.is_diagonal:
            drawing.correlate(origins, self.means, self.roots, layout.empty(drawing.RUN, width), rows)
        return rows

    def errors(self, weights: Floats, bias: Floats) -> Floats:
        flat = weights.reshape(bias.size, -1)
        spreads, work = np.empty((len(self.roots), bias.size)), layout.empty(scoring.GROUP, flat.shape[1])
        spread = scoring.diagonal_spreads if self.is_diagonal else scoring.correlated_spreads
        for root, out in zip(self.transposed_roots, spreads, strict=True):
            spread(flat, root, work, out)
        errors = np.empty((bias.size, 2))
        scoring.gaussian_errors(flat, bias.ravel(), self.means, spreads, errors)
        return errors.reshape(*bias.shape, 2)
