"""A fixed table of rows as a source."""

import hashlib
from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastslp._core.arrays import Floats, Integers, finite_array
from fastslp._core.errors import InputError
from fastslp._core.labels import encode_labels
from fastslp._core.sets import Judge, Sets, labels_of
from fastslp._core.sizes import Counts, Size, size_label
from fastslp._core.streams import stream_key
from fastslp.sources._source import Source
from fastslp_kernels.base import layout, philox
from fastslp_kernels.data import drawing, scoring


class Dataset(Source):
    """Rows X [rows, p] with labels y [rows].

    A learning set takes exactly N rows of each class without replacement, and is scored on all the other rows.
    `classes` holds the sorted labels, and `y` each row's position in it.
    """

    def __init__(self, X: ArrayLike, y: ArrayLike, *, name: str = "data", features: Sequence[str] | None = None):
        self.X = finite_array("X", X)
        if self.X.ndim != 2 or self.X.size == 0:
            raise InputError(f"X has shape {self.X.shape}; give a row for each example and a column for each feature.")
        self.classes, self.y = encode_labels(y, len(self.X))
        self.X.flags.writeable = self.y.flags.writeable = False
        self.name, self.p = str(name), self.X.shape[1]
        names: Any = getattr(X, "columns", range(1, self.p + 1))
        self.features = tuple(map(str, names if features is None else features))
        if len(self.features) != self.p:
            raise InputError(f"There are {len(self.features)} feature names for {self.p} columns; give one for each.")
        self._class_sizes = np.bincount(self.y)
        # Set by read_table: the options that read this table again, and a sentence on what was assumed.
        self._reading: dict[str, Any] | None = None
        self._assumed = ""

    def __repr__(self) -> str:
        return f"<Dataset {self.name}: {len(self.X)} rows, {self.p} features, {len(self.classes)} classes>"

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("_rows", "_columns")}

    @cached_property
    def _rows(self) -> Floats:
        return np.asarray(layout.pad(self.X))

    @cached_property
    def _columns(self) -> Floats:
        return np.asarray(layout.pad(self.X.T))

    def _counts(self, size: Size) -> Counts:
        counts = super()._counts(size)
        for label, wanted, rows in zip(self.classes, counts, self._class_sizes, strict=True):
            if wanted >= rows:
                remedy = f"use at most {rows - 1}" if rows > 1 else "leave that class out with --classes"
                raise InputError(
                    f"The size {size_label(counts)} leaves no row of class {label!r} to test on, as it has only "
                    f"{rows}; {remedy}."
                )
        return counts

    def _draw(self, counts: Counts, seed: int, first: int, count: int) -> Sets:
        labels = labels_of(counts)
        chosen = np.empty((count, labels.size), np.int64)
        members, bounds = np.argsort(self.y, kind="stable"), np.append(0, np.cumsum(self._class_sizes))
        chance = layout.empty(layout.padded(labels.size, philox.BATCH))
        drawing.choose_rows(stream_key(seed, "rows", counts), first, labels, members, bounds, chance, chosen)
        rows = np.take(self._rows, chosen, axis=0, mode="clip", out=layout.empty(*chosen.shape, self._rows.shape[1]))
        judge = self._judge(chosen, counts, (0, 1)) if len(counts) == 2 else None
        return Sets(rows, self.p, counts, seed, first, judge=judge, chosen=chosen)

    def _judge(self, chosen: Integers, counts: Counts, pair: tuple[int, int]) -> Judge:
        return partial(self._pair_errors, chosen, (self._class_sizes - counts)[list(pair)], pair)

    def _pair_errors(
        self, chosen: Integers, tested: Integers, pair: tuple[int, int], weights: Floats, bias: Floats
    ) -> Floats:
        sides = layout.pad((self.y == pair[1]) * 1.0 - (self.y == pair[0]))
        mistakes, scores = np.empty((bias.size, 2)), layout.empty(scoring.GROUP, sides.size)
        scoring.table_mistakes(
            weights.reshape(bias.size, -1), bias.ravel(), self._columns, sides, chosen, scores, mistakes
        )
        mistakes[np.isnan(bias.ravel())] = np.nan
        return (mistakes / tested).reshape(*bias.shape, 2)

    def _class_errors(self, sets: Sets, predicted: Integers) -> Floats:
        """From the class predicted for every row, [replicate, row], to the errors [replicate, class]."""
        assert sets.chosen is not None
        wrong = predicted != self.y
        np.put_along_axis(wrong, sets.chosen, False, axis=1)
        mistakes = np.stack([wrong[:, self.y == k].sum(axis=1) for k in range(len(self.classes))], axis=1)
        return np.asarray(mistakes / (self._class_sizes - sets.counts))

    def _record(self) -> dict[str, Any]:
        content = hashlib.sha256(repr(self.X.shape).encode())
        content.update(self.X.astype("<f8", copy=False).data)
        content.update(self.y.astype("<i8", copy=False).data)
        return {
            "kind": "table",
            "name": self.name,
            "hash": content.hexdigest(),
            "p": self.p,
            "class_sizes": self._class_sizes,
        }

    def _options(self) -> dict[str, Any]:
        return {name: value for name, value in (self._reading or {"table": self.name}).items() if value is not None}
