"""What a user holds of any source, and the truth of one that has no end of rows."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastslp._core.arrays import Floats, Integers
from fastslp._core.errors import InputError, whole_number
from fastslp._core.limits import require_memory
from fastslp._core.parts import Source, Tests, Truth
from fastslp._core.sets import labels_of
from fastslp._core.sizes import Size
from fastslp._core.streams import resolve_seed

FRESH_ROWS = 2000  # Per class and replicate.


class Drawable(ABC):
    """The public face of a source. Studies work with the `Source` behind it."""

    name: str
    p: int
    classes: tuple[Any, ...]

    def draw(self, size: Size, *, replicates: int | None = None, seed: int | None = None) -> tuple[Floats, Integers]:
        """The learning sets that a study with this seed uses.

        Args:
            size: Rows per class, as 10 or "8+32".
            replicates: How many sets; one, without an axis of its own, by default.
            seed: Drawn if absent.

        Returns:
            X [replicate, n, p] or [n, p], and y [n], which holds positions in `classes`.

        Examples:
            >>> X, y = fs.Gaussian.named("C").draw(5, seed=1)
            >>> X.shape
            (10, 20)
        """
        source = self._as_source()
        counts = source.counts(size)
        count = 1 if replicates is None else whole_number("replicates", replicates)
        require_memory(16 * count * sum(counts) * (self.p + 8), "These learning sets", "draw fewer at a time")
        sets = source.draw(counts, resolve_seed(seed), 0, count)
        X = sets.rows[..., : self.p].copy()
        return (X[0] if replicates is None else X), sets.labels

    @abstractmethod
    def _as_source(self) -> Source: ...


def source_of(given: object) -> Source:
    if isinstance(given, Source):
        return given
    if not isinstance(given, Drawable):
        raise InputError(
            f"The source is a {type(given).__name__}; give a Gaussian, a Population, a Dataset, or what read_table "
            "returns."
        )
    return given._as_source()


@dataclass(frozen=True, eq=False)
class FreshRows(Truth):
    """Each replicate has its own test rows, so the standard error over replicates counts their noise."""

    source: Source
    seed: int
    first: int

    @property
    def test_floats(self) -> int:
        return FRESH_ROWS * len(self.source.classes) * (self.source.p + 8)

    def tests(self, part: slice) -> Tests:
        counts = (FRESH_ROWS,) * len(self.source.classes)
        rows = self.source.fresh(counts, self.seed, self.first + part.start, part.stop - part.start)
        if len(self.classes) < len(counts):
            rows = rows.compress(np.isin(labels_of(counts), self.classes), axis=1)
        return Tests(rows, labels_of(counts[: len(self.classes)]), np.ones((1, rows.shape[1])))
