"""The steps that fill cells and pick features, and the way from a rule's own coordinates back to the source's."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np

from fastslp._core.arrays import Floats, Integers
from fastslp._core.errors import InputError
from fastslp._core.parts import Fit, Map, Step
from fastslp._core.quadric import Quadric
from fastslp._core.sets import EVERY, Sets
from fastslp._core.storing import Axes, Stored
from fastslp_kernels.base import layout
from fastslp_kernels.data import selecting


class Frame(NamedTuple):
    """Sets after some steps, and the maps that led there."""

    maps: Sequence[Map]
    sets: Sets

    def after(self, step: Step, value: object) -> "Frame":
        def make() -> Frame:
            maps, sets = step.fit(self.sets, value)
            if truth := sets.truth:
                outer = truth.lift or (lambda fit: fit)
                sets = replace(sets, truth=replace(truth, lift=lambda fit: outer(through(maps, fit))))
            return Frame(maps, sets)

        made = self.sets.shared((type(step), value), make)
        return Frame([*self.maps, *made.maps], made.sets)

    def pull_back(self, weights: Floats, bias: Floats) -> tuple[Floats, Floats]:
        """Through maps that can."""
        for one in reversed(self.maps):
            weights, bias = one.pull_back(weights, bias) or (np.nan * weights, np.nan * bias)
        return weights, bias


class Mapped(Fit):
    """A fit that takes its rows through a map."""

    form: ClassVar[str] = "mapped"

    def __init__(self, first: Map, fit: Fit):
        self.first, self.fit, self.status, self.extras = first, fit, fit.status, fit.extras

    @property
    def versions(self) -> int:
        return self.fit.versions

    @property
    def holds_rows(self) -> bool:
        return self.first.holds_rows or self.fit.holds_rows

    def scores(self, rows: Floats, part: slice = EVERY) -> Floats:
        return self.fit.scores(self.first.apply(rows, part), part)

    def classify(self, rows: Floats, part: slice = EVERY) -> Integers:
        return self.fit.classify(self.first.apply(rows, part), part)

    def graded(self, rows: Floats, part: slice = EVERY) -> Floats:
        return self.fit.graded(self.first.apply(rows, part), part)

    @property
    def chooses_itself(self) -> bool:
        return self.fit.chooses_itself

    def facing(self, table: Floats, chosen: Integers) -> tuple[Fit, Floats]:
        return self.fit, self.first.apply_at(table, chosen)

    def hyperplanes(self) -> tuple[Floats, Floats] | None:
        if (planes := self.fit.hyperplanes()) is None:
            return None
        count, shape = len(self.status), planes[1].shape
        pulled = self.first.pull_back(planes[0].reshape(count, -1, planes[0].shape[-1]), planes[1].reshape(count, -1))
        return pulled and (pulled[0].reshape(*shape, -1), pulled[1].reshape(shape))

    def quadric(self) -> Quadric | None:
        return (inner := self.fit.quadric()) and self.first.pull_back_quadric(inner)

    def save(self, p: int) -> Stored:
        return Stored(self.form, {}, {}, [self.first.save(p), self.fit.save(self.first.features_out(p))])

    @classmethod
    def load(cls, stored: Stored, p: int, classes: int) -> Fit:
        first = stored.parts[0].restored(Map, p, classes)
        return cls(first, stored.parts[1].restored(Fit, first.features_out(p), classes))


def through(maps: Sequence[Map], fit: Fit) -> Fit:
    for one in reversed(maps):
        fit = Mapped(one, fit)
    return fit


class Impute(Step):
    """A missing cell gets its feature's mean over the learning rows, whatever their class."""

    def fit(self, sets: Sets, value: object) -> tuple[list[Map], Sets]:
        filling = filling_of(sets.rows)
        return [filling], sets.with_rows(filling.apply(sets.rows), has_gaps=False)


@dataclass(eq=False)
class Filling(Map):
    form: ClassVar[str] = "filling"
    axes: ClassVar[Axes] = {"fill": ("feature",)}
    fill: Floats

    def apply(self, rows: Floats, part: slice = EVERY) -> Floats:
        return np.ascontiguousarray(np.where(np.isnan(rows), self.fill[part, None], rows))

    def pull_back(self, weights: Floats, bias: Floats) -> tuple[Floats, Floats]:
        return weights, bias


def filling_of(rows: Floats) -> Filling:
    known, filled = ~np.isnan(rows), np.nan_to_num(rows)
    # From a value of the column, so that a constant column stays exactly constant.
    origin = np.take_along_axis(filled, known.argmax(axis=1)[:, None], axis=1)
    return Filling(origin[:, 0] + ((filled - origin) * known).sum(axis=1) / np.maximum(known.sum(axis=1), 1))


class FirstFeatures(Step):
    option = "features"

    def features_out(self, p: int, value: int) -> int:
        if value > p:
            raise InputError(f"{self.option}={value} asks for more than the {p} features that there are; give fewer.")
        return value

    def fit(self, sets: Sets, value: int) -> tuple[list[Map], Sets]:
        kept = Columns(self._kept(sets, value), sets.p)
        # The features have names while all the replicates keep the same ones.
        named = sets.features and (len(sets) == 1 or type(self) is FirstFeatures)
        names = tuple(sets.features[j] for j in kept.columns[0]) if sets.features and named else None
        changes: dict[str, Any] = {"p": value, "features": names, "spheres": None}
        return [kept], sets.with_rows(kept.apply_at(*sets.as_table()), **changes)

    def _kept(self, sets: Sets, count: int) -> Integers:
        return np.tile(np.arange(count), (len(sets), 1))


class BestFeatures(FirstFeatures):
    """Those with the largest one-way F ratio. The earlier column wins a tie."""

    option = "select"

    def _kept(self, sets: Sets, count: int) -> Integers:
        shares = layout.empty(len(sets), sets.width)
        selecting.explained_shares(*sets.as_table(), np.cumsum([0, *sets.counts]), shares)
        shares = shares[:, : sets.p].round(12)  # Columns that tie may differ by rounding.
        least = np.partition(shares, sets.p - count, axis=1)[:, sets.p - count, None]
        kept = shares >= least
        for r in np.flatnonzero(np.count_nonzero(kept, axis=1) > count):
            kept[r, np.flatnonzero(shares[r] == least[r])[count - kept[r].sum() :]] = False
        return np.flatnonzero(kept).reshape(len(sets), count) % sets.p


@dataclass(eq=False)
class Columns(Map):
    """Keeps some of `p` features."""

    form: ClassVar[str] = "columns"
    axes: ClassVar[Axes] = {"columns": ("kept",)}
    columns: Integers
    p: int

    def features_out(self, p: int) -> int:
        return int(self.columns.shape[1])

    def apply(self, rows: Floats, part: slice = EVERY) -> Floats:
        return np.asarray(layout.pad(np.take_along_axis(rows, self.columns[part, None], axis=2)))

    def apply_at(self, table: Floats, chosen: Integers) -> Floats:
        return np.asarray(layout.pad(table.ravel().take(chosen[:, :, None] * table.shape[1] + self.columns[:, None])))

    def pull_back(self, weights: Floats, bias: Floats) -> tuple[Floats, Floats]:
        whole = layout.zeros(*bias.shape, layout.padded(self.p))
        np.put_along_axis(whole, self.columns[:, None], weights[..., : self.columns.shape[1]], axis=2)
        whole[np.isnan(bias)] = np.nan
        return whole, bias

    def pull_back_quadric(self, quadric: Quadric) -> Quadric:
        inner = quadric.columns
        return quadric._replace(columns=self.columns if inner is None else np.take_along_axis(self.columns, inner, 1))

    @classmethod
    def load(cls, stored: Stored, p: int, classes: int) -> "Columns":
        columns = cls.block_of(stored, p, classes)["columns"]
        if columns.dtype.kind != "i" or not 0 <= columns.min() <= columns.max() < p:
            raise ValueError("columns")
        return cls(columns, p)
