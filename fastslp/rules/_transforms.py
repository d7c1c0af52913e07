"""Changes of coordinates, fitted on the learning set. A rule is fitted in the new ones; its weights come back."""

import copy
from dataclasses import replace
from typing import Literal

from fastslp._core.arrays import Floats
from fastslp._core.sets import Sets
from fastslp.rules._planes import scores_at
from fastslp.rules._whitening import ProductMap, TriangularMap
from fastslp_kernels.base import layout
from fastslp_kernels.data import moments

Transform = Literal["none", "centre", "zscore", "whiten"]


class Frame:
    """The rows as they are. `sets` holds them in this frame's coordinates."""

    def __init__(self, sets: Sets):
        self.sets = replace(sets)

    def to_original(self, weights: Floats, bias: Floats) -> tuple[Floats, Floats]:
        return weights, bias

    def from_original(self, weights: Floats, bias: Floats) -> tuple[Floats, Floats]:
        return weights, bias


class Standardised(Frame):
    """Centred on the mean of all rows and, with `rescale`, of unit variance."""

    def __init__(self, sets: Sets, rescale: bool):
        self.mean, self.scale = layout.empty(2, len(sets), sets.width)
        rows = layout.empty(*sets.rows.shape)
        moments.standardise(sets.rows, rescale, self.mean, self.scale, rows)
        self.sets = replace(sets, rows=rows)

    def to_original(self, weights: Floats, bias: Floats) -> tuple[Floats, Floats]:
        weights = weights * self.scale[:, None]
        return weights, bias - scores_at(weights, self.mean)

    def from_original(self, weights: Floats, bias: Floats) -> tuple[Floats, Floats]:
        return weights / self.scale[:, None], bias + scores_at(weights, self.mean)


class Whitened(Standardised):
    """Centred, and with the identity as the pooled covariance: regularised, if that is singular."""

    def __init__(self, sets: Sets):
        super().__init__(sets, rescale=False)
        self.map = ProductMap(sets) if sets.p > sets.n else TriangularMap(sets)
        self.sets = replace(sets, rows=self.map.apply(self.sets.rows, transposed=False, inverted=False))

    def to_original(self, weights: Floats, bias: Floats) -> tuple[Floats, Floats]:
        return super().to_original(self.map.apply(weights, transposed=True, inverted=False), bias)

    def from_original(self, weights: Floats, bias: Floats) -> tuple[Floats, Floats]:
        weights, bias = super().from_original(weights, bias)
        return self.map.apply(weights, transposed=True, inverted=True), bias


def frame_of(sets: Sets, transform: Transform) -> Frame:
    def make() -> Frame:
        if transform == "none":
            frame = Frame(sets)
        else:
            frame = Whitened(sets) if transform == "whiten" else Standardised(sets, transform == "zscore")
        if (judge := sets.judge) is not None:
            # The judge holds the frame without its sets: a cycle would keep a block's memory until a collection.
            mapping = copy.copy(frame)
            del mapping.sets
            frame.sets = replace(frame.sets, judge=lambda weights, bias: judge(*mapping.to_original(weights, bias)))
        return frame

    return sets.shared(("frame", transform), make)
