"""What every source can do."""

from abc import ABC, abstractmethod
from typing import Any

from fastslp._core.arrays import Floats, Integers
from fastslp._core.errors import whole_number
from fastslp._core.limits import require_memory
from fastslp._core.sets import Sets
from fastslp._core.sizes import Counts, Size, class_counts
from fastslp._core.streams import resolve_seed


class Source(ABC):
    name: str
    p: int
    classes: tuple[Any, ...]

    def draw(self, size: Size, *, replicates: int | None = None, seed: int | None = None) -> tuple[Floats, Integers]:
        """The learning sets that a study with this seed uses.

        X is [replicate, n, p], or [n, p] without `replicates`. y is [n], and holds positions in `classes`.
        """
        counts = self._counts(size)
        count = 1 if replicates is None else whole_number("replicates", replicates)
        require_memory(16 * count * sum(counts) * (self.p + 8), "These learning sets", "draw fewer at a time")
        sets = self._draw(counts, resolve_seed(seed), 0, count)
        X = sets.rows[..., : self.p].copy()
        return (X[0] if replicates is None else X), sets.labels

    def _counts(self, size: Size) -> Counts:
        """The class counts of a size that this source can draw."""
        return class_counts(size, len(self.classes))

    @abstractmethod
    def _draw(self, counts: Counts, seed: int, first: int, count: int) -> Sets:
        """Replicates `first` to `first + count`."""

    @abstractmethod
    def _record(self) -> dict[str, Any]:
        """What an archive keeps of this source: numbers, text and arrays. Equal hashes mean equal draws."""

    @abstractmethod
    def _options(self) -> dict[str, Any]:
        """The source's table in a study file."""
