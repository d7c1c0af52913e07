"""Cross-validation: fitting to many splits of one table, and choosing among rules by it."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import numpy as np
from pydantic import PrivateAttr

from fastslp._core.arrays import Array, Floats, Integers
from fastslp._core.fingerprint import fingerprint
from fastslp._core.parts import Fit, Scored, Split, Tests
from fastslp._core.sets import EVERY, Sets
from fastslp._core.sizes import Counts
from fastslp._core.stopping import check_stop
from fastslp.rules._learner import Learner
from fastslp.rules._rule import Rule
from fastslp.sources._splitters import Folds, equal_weights, inner_splits
from fastslp.sources._table import TableSource
from fastslp_kernels.base import layout, status

BATCH_FLOATS = 2**22
INNER_FOLDS = 5


class Batch(NamedTuple):
    """Splits of one shape, which are fitted as a block. `tested` is their test rows, [split, m]."""

    places: list[int]
    sets: Sets
    tested: Integers


def batches(
    table: TableSource,
    labels: Integers,
    splits: Sequence[Split],
    seed: int,
    replicate: int,
    learners: Sequence[Learner],
) -> Iterator[Batch]:
    """Each is small enough for these learners. What a fit draws does not depend on them."""
    floats = max(one.floats_per_set(len(labels), table.p, copies_rows=table.has_gaps) for one in learners)
    alike, classes = defaultdict(list), len(table.classes)
    for place, (learn, test) in enumerate(splits):
        alike[tuple(np.bincount(labels[learn], minlength=classes).tolist()), len(test)].append(place)
    number, length = replicate * len(splits), max(1, BATCH_FLOATS // floats)
    for (counts, _), places in alike.items():
        for some in (places[start : start + length] for start in range(0, len(places), length)):
            chosen, tested = (np.array([splits[place][side] for place in some]) for side in (0, 1))
            yield Batch(some, table.sets(chosen, counts, seed, number), tested)
            number += len(some)


def scored_at(fit: Fit, table: Floats, chosen: Integers, classes: int) -> Scored:
    """Each replicate on its own rows of a table, for their scores and classes alone."""
    fit, rows = fit.facing(table, chosen)
    return Scored(fit, Tests(rows, np.empty(0, np.int64), np.empty((1, 0))), classes)


class Predictions:
    """What one rule made of each split's test rows. Arrays are [split, ..., m], and `rows` is -1 past a split's end.

    A score over its fit's `spread`, the deviation of the scores of the learning rows, is on one scale in all splits.
    """

    def __init__(self, splits: Sequence[Split], classes: int, *, with_spreads: bool):
        shape = len(splits), max(len(split.test) for split in splits)
        self.rows, self.predicted = np.full(shape, -1), np.zeros(shape, np.int64)
        self.scores, self.spread = np.zeros((shape[0], classes if classes > 2 else 1, shape[1])), np.ones(shape[0])
        self.status, self.extras = np.full(shape[0], status.DONE, np.int8), dict[str, Floats]()
        self.classes, self.with_spreads = classes, with_spreads

    def add(self, batch: Batch, learner: Learner) -> None:
        check_stop()
        places, m = batch.places, batch.tested.shape[1]
        if not all(batch.sets.counts):  # All of a class's groups fell into one fold.
            self.status[places] = status.TOO_FEW_GROUPS
            return
        fit = shared_fit(learner, batch.sets)
        self.status[places], self.rows[places, :m] = fit.status, batch.tested
        for name in fit.extras.keys() & learner.extras:
            self.extras.setdefault(name, np.full(len(self.status), np.nan))[places] = fit.extras[name]
        if (fit.status == status.DONE).all():
            scored = scored_at(fit, batch.sets.pool, batch.tested, self.classes)
            scores = scored.fit.graded(scored.tests.rows) if self.with_spreads and self.classes > 2 else scored.scores
            self.scores[places, :, :m], self.predicted[places, :m] = scores[:, -1], scored.predicted[:, -1]
            if self.with_spreads:
                self.spread[places] = spread_of(fit, batch.sets)

    @property
    def code(self) -> int:
        """The status of the whole: a figure from the folds that happen to have a fit would flatter the rule."""
        return int(self.status.max())

    def pooled(self) -> tuple[Integers, Floats]:
        """The rows tested, and their scores [class, row] on one scale."""
        scaled = self.scores / self.spread[:, None, None]
        return self.rows[self.rows >= 0], scaled.swapaxes(0, 1)[:, self.rows >= 0]


def spread_of(fit: Fit, sets: Sets) -> Floats:
    fit, rows = fit.facing(*sets.as_table())
    scores = fit.graded(rows)[:, -1]
    centred = scores - scores.mean(axis=2, keepdims=True)
    unit = np.abs(centred).max(axis=(1, 2), keepdims=True).clip(min=1e-300)  # Squares could overflow.
    spread = unit[:, 0, 0] * np.sqrt(np.square(centred / unit).reshape(len(unit), -1).mean(axis=1))
    return np.where(spread > 0, spread, 1.0)


def shared_fit(learner: Learner, sets: Sets) -> Fit:
    """Fitted once, for the rule's own figure and for `best`."""
    return sets.shared(("fit", repr(learner.identity)), lambda: learner.fit(sets))


def as_it_stands(fit: Fit, p: int, label: str) -> Learner:
    """A rule that learns nothing, and gives this fit of one replicate."""
    return Learner(_Standing(fit, p), label)


class _Standing(Rule):
    name: ClassVar[str] = "model"
    _is_linear: ClassVar[bool] = False
    _model: tuple[Fit, int] = PrivateAttr()

    def __init__(self, fit: Fit, p: int):
        super().__init__()
        self._model = fit, p

    def _resolved(self) -> dict[str, Any]:
        return {"name": self.name, "fingerprint": fingerprint(self._model[0].save(self._model[1]))}

    def _working_floats(self, n: int, p: int) -> int:
        return 3 * n * (p + 8)

    def _fit(self, sets: Sets) -> Fit:
        return self._model[0]


def best_of(learners: Sequence[Learner], label: str = "best") -> Learner:
    return Learner(_Best(learners), label)


class _Best(Rule):
    """The rule of least balanced error in a cross-validation within the learning set. The first wins a tie."""

    name: ClassVar[str] = "best"
    _takes_many_classes: ClassVar[bool] = True
    _is_linear: ClassVar[bool] = False
    _among: Sequence[Learner] = PrivateAttr()

    def __init__(self, among: Sequence[Learner]):
        super().__init__()
        self._among = among

    def _resolved(self) -> dict[str, Any]:
        return {"name": self.name, "among": len(self._among), "of": [learner.identity for learner in self._among]}

    @property
    def _extras(self) -> tuple[str, ...]:
        return ("choice",)

    def _working_floats(self, n: int, p: int) -> int:
        return sum(learner.working_floats(n, p) for learner in self._among)

    def _reason(self, code: int, counts: Counts, p: int) -> str:
        return "none of the rules has one in every inner fold"

    def _fit(self, sets: Sets) -> Fit:
        fits, classes = [shared_fit(learner, sets) for learner in self._among], len(sets.counts)
        errors = np.array([np.where(fit.status == status.DONE, 0, np.inf) for fit in fits])
        units = [equal_weights(sets.labels, groups) for groups in ([None] if sets.groups is None else sets.groups)]
        shares = np.array([weights / np.bincount(sets.labels, weights)[sets.labels] for weights in units])
        is_validated, (table, chosen) = np.zeros(len(sets), bool), sets.as_table()
        for part, (inside, outside) in inner_splits(sets, Folds(INNER_FOLDS)):
            inner, is_validated[part] = sets.subset(inside, part), True
            for learner, own in zip(self._among, errors, strict=True):
                check_stop()
                fit = learner.fit(inner)
                predicted = scored_at(fit, table, chosen[part].take(outside, axis=1), classes).predicted[:, -1]
                wrong = np.ascontiguousarray((predicted != sets.labels[outside]) * shares[part][:, outside])
                own[part] += np.where(fit.status == status.DONE, wrong.sum(axis=1), np.inf)
        choice = errors.round(9).argmin(axis=0)
        codes = np.where(is_validated & (errors.min(axis=0) < np.inf), status.DONE, status.TOO_FEW_ROWS)
        return _Chosen(fits, choice, codes.astype(np.int8), {"choice": choice * 1.0})


@dataclass(eq=False)
class _Chosen(Fit):
    fits: list[Fit]
    choice: Integers
    status: layout.Codes
    extras: dict[str, Floats] = field(default_factory=dict)

    @property
    def chooses_itself(self) -> bool:
        return any(fit.chooses_itself for fit in self.fits)

    def _each(self, part: slice, call: Callable[[Fit], Array]) -> Array:
        choice = self.choice[part]
        found = {k: call(self.fits[k])[:, -1:] for k in np.unique(choice).tolist()}
        return np.stack([found[k][r] for r, k in enumerate(choice.tolist())])

    def scores(self, rows: Floats, part: slice = EVERY) -> Floats:
        return self._each(part, lambda fit: fit.scores(rows, part))

    def classify(self, rows: Floats, part: slice = EVERY) -> Integers:
        return self._each(part, lambda fit: fit.classify(rows, part))
