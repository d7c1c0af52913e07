"""A block of learning sets, as sources make it and rules take it."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar, cast

import numpy as np

from fastslp._core.arrays import Floats, Integers
from fastslp._core.sizes import Counts
from fastslp._core.streams import stream_key
from fastslp_kernels.base import layout

T = TypeVar("T")


class Judge(Protocol):
    """Knows the true errors of hyperplanes fitted to a block's sets."""

    def __call__(self, weights: Floats, bias: Floats) -> Floats:
        """From [replicate, hyperplane, padded p] and [replicate, hyperplane] to [replicate, hyperplane, class]."""


@dataclass(frozen=True, eq=False)
class Sets:
    """`rows` is [replicate, n, padded p], sorted by class, and is never changed."""

    rows: Floats
    p: int
    counts: Counts
    seed: int = 0
    first: int = 0  # The number of the first replicate.
    substream: int = 0  # Tells apart the pairs of classes in one set.
    judge: Judge | None = None  # For the rows as they stand. There is none for a user's own set.
    delta: float | None = None  # Of a Gaussian source.
    spheres: tuple[Floats, float] | None = None  # The means and deviation of two clean, spherical Gaussian classes.
    chosen: Integers | None = None  # The rows' numbers in a data set, [replicate, n].
    _shared: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def n(self) -> int:
        return sum(self.counts)

    @property
    def width(self) -> int:
        return int(self.rows.shape[2])

    @property
    def labels(self) -> Integers:
        return labels_of(self.counts)

    def key(self, purpose: str) -> int:
        return stream_key(self.seed, purpose, self.counts)

    def shared(self, name: Hashable, make: Callable[[], T]) -> T:
        """Work that several rules need, done once. It must not depend on which rule asks first."""
        if name not in self._shared:
            self._shared[name] = make()
        return cast(T, self._shared[name])

    def take(self, places: Integers) -> Floats:
        """The rows at the same `places` of every set."""
        rows: Floats = layout.empty(len(self), len(places), self.width)
        return np.take(self.rows, places, axis=1, mode="clip", out=rows)


def labels_of(counts: Counts) -> Integers:
    return np.repeat(np.arange(len(counts), dtype=np.int64), counts)
