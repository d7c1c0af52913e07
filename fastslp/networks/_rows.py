"""Labelled rows, their folds, and the scaled tiles that the kernels take."""

from typing import NamedTuple

import numpy as np

from fastslp._core.arrays import Array, Floats, Integers
from fastslp.networks._options import Transform
from fastslp_kernels.base import layout
from fastslp_kernels.data import moments
from fastslp_kernels.rules import network


class Scaling(NamedTuple):
    mean: Floats
    scale: Floats

    def tiles(self, rows: Floats, chosen: Integers) -> Floats:
        out = layout.zeros(-(-len(chosen) // network.TILE), len(self.mean), network.TILE)
        network.fill_tiles(rows, chosen, self.mean, self.scale, out)
        return np.asarray(out)


class Part(NamedTuple):
    """Some of `rows` [n, padded p]. `chosen` is sorted by class, and in random order within a class."""

    rows: Floats
    chosen: Integers
    labels: Integers
    shares: Floats  # The weight of each row in a mean.

    @classmethod
    def balanced(cls, rows: Floats, chosen: Integers, labels: Integers) -> "Part":
        """Every class weighs the same, as it does in `error`."""
        counts = np.bincount(labels)
        return cls(rows, chosen, labels, 1 / (np.count_nonzero(counts) * counts[labels]))

    def split(self, folds: int, fold: int) -> tuple["Part", "Part"]:
        """The rows to train on and those held out, which keep their shares of the whole.

        Rows are dealt to the folds in turn, which stratifies them. A class's only row is never held out.
        """
        held = (np.arange(len(self.labels)) % folds == fold) & (np.bincount(self.labels) > 1)[self.labels]
        training = Part.balanced(self.rows, self.chosen[~held], self.labels[~held])
        return training, self.subset(held)

    def subset(self, mask: Array) -> "Part":
        return Part(self.rows, self.chosen[mask], self.labels[mask], self.shares[mask])

    def scaling(self, p: int, transform: Transform) -> Scaling:
        if transform == "none":
            return Scaling(np.zeros(p), np.ones(p))
        rows = self.rows[self.chosen][None]
        (mean, scale), scaled = layout.empty(2, 1, rows.shape[2]), layout.empty(*rows.shape)
        moments.standardise(rows, True, mean, scale, scaled)
        # The weights of a constant feature stay at their random start, so it must not count in other rows.
        return Scaling(mean[0, :p], scale[0, :p] * scaled[0, :, :p].any(axis=0))

    def tiles(self, scaling: Scaling, codes: Floats) -> network.Tiles:
        unscaled = Scaling(np.zeros(codes.shape[1]), np.ones(codes.shape[1]))
        shares = layout.zeros(layout.padded(len(self.shares), network.TILE))
        shares[: len(self.shares)] = self.shares
        inputs, targets = scaling.tiles(self.rows, self.chosen), unscaled.tiles(codes, self.labels)
        return network.Tiles(inputs, targets, shares.reshape(-1, network.TILE))
