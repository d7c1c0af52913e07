"""What fitting a rule to a block of sets gives."""

from dataclasses import dataclass, field

import numpy as np

from fastslp._core.arrays import Floats
from fastslp._core.sets import Sets
from fastslp_kernels.base import layout, status
from fastslp_kernels.data import moments


@dataclass
class Planes:
    """`weights` is [replicate, hyperplane, padded p], `bias` [replicate, hyperplane], `status` [replicate].

    Most rules give one hyperplane. Where there are more, a replicate's error is the mean of theirs.
    `extras` holds a number per replicate for each name in the rule's `_extras`.
    """

    weights: Floats
    bias: Floats
    status: layout.Codes
    extras: dict[str, Floats] = field(default_factory=dict)

    @classmethod
    def blank(cls, sets: Sets, code: int = status.DONE, planes: int = 1) -> "Planes":
        count = len(sets)
        return cls(layout.zeros(count, planes, sets.width), np.zeros((count, planes)), np.full(count, code, np.int8))


def scores_at(weights: Floats, points: Floats) -> Floats:
    """w'x for each hyperplane, at one point per replicate."""
    scores = np.empty(weights.shape[:2])
    moments.dots(weights, points, scores)
    return scores


def class_means(sets: Sets) -> tuple[Floats, Floats]:
    """The difference of the class means, and their midpoint."""

    def compute() -> tuple[Floats, Floats]:
        difference, midpoint = layout.empty(2, len(sets), sets.width)
        moments.class_means(sets.rows, sets.counts[0], difference, midpoint)
        return difference, midpoint

    return sets.shared("class means", compute)


def through_midpoint(planes: Planes, sets: Sets) -> Planes:
    planes.bias = -scores_at(planes.weights, class_means(sets)[1])
    return planes


def keep_best(planes: Planes, sets: Sets) -> tuple[Planes, Floats, layout.Integers]:
    """The oracle's choice: each replicate's hyperplane of least true error, with that error and its position."""
    assert sets.judge is not None
    errors = np.nan_to_num(sets.judge(planes.weights, planes.bias).mean(axis=2), nan=np.inf)
    errors[~planes.weights.any(axis=2)] = np.inf
    best = errors.argmin(axis=1)
    return pick(planes, best), errors.min(axis=1), best


def pick(planes: Planes, positions: layout.Integers) -> Planes:
    """One hyperplane of each replicate."""
    each = np.arange(len(positions))
    return Planes(planes.weights[each, positions][:, None], planes.bias[each, positions][:, None], planes.status)
