"""Learning curves: the error of each rule at each size."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, Unpack

import numpy as np

from fastslp._core.arrays import Array, Floats
from fastslp._core.errors import InputError
from fastslp._core.sets import Sets
from fastslp._core.sizes import Size
from fastslp.engine._grid import Grid
from fastslp.engine._runner import run
from fastslp.engine._running import Running
from fastslp.engine._study import Study, as_label, checked_sizes, checked_source
from fastslp.results._result import Label, Result
from fastslp.rules._pairs import fit_pairs, vote
from fastslp.rules._planes import Planes
from fastslp.rules._rule import Rule
from fastslp.sources._dataset import Dataset
from fastslp.sources._gaussian import Gaussian
from fastslp.sources._source import Source
from fastslp.studies._defaults import default_rules, default_sizes
from fastslp.studies._foreign import ForeignRule
from fastslp.studies._members import checked_keep, checked_rules, feature_labels, mean_in_order, shortfall_notes
from fastslp.theory._expected import predict
from fastslp.theory._prediction import NoFormula
from fastslp_kernels.base import status


def learning_curve(
    source: Source,
    rules: Iterable[Any] | None = None,
    sizes: Iterable[Size] | None = None,
    *,
    keep: Iterable[str] = (),
    **running: Unpack[Running],
) -> Result:
    """Fits every rule to the same learning sets of each size, and scores it.

    A rule is text, one of `fastslp.rules`, or a scikit-learn classifier. The result has `error`
    [rule, size, replicate], `class_error` [rule, size, class, replicate] and, where a formula applies, `theory`
    [rule, size]. `keep=["weights"]` adds `weights` and `bias`.
    """
    return run(Grid.single(Curve(source, rules=rules, sizes=sizes, keep=keep)), **running)


class Curve(Study):
    kind = "curve"
    list_options = ("keep",)
    source: Source

    def __init__(
        self, source: Source, *, rules: object = None, sizes: Iterable[Size] | None = None, keep: Iterable[str] = ()
    ):
        self.source = checked_source(source)
        if isinstance(source, Gaussian) and len(source.classes) > 2:
            raise InputError(
                f"{source.name} has {len(source.classes)} classes, and a model's analytic error needs two; "
                "use select, or draw a large set and make it a Dataset."
            )
        self.counts, self.groups = checked_sizes(source, default_sizes(source) if sizes is None else sizes)
        self.entries = checked_rules("rules", default_rules(source) if rules is None else rules, source, self.counts)
        self.members = [entry.label for entry in self.entries]
        self.keep = checked_keep(keep)
        self.pairs = list(itertools.combinations(source.classes, 2))
        self.theory_notes: dict[tuple[int, int], str] = {}

    def options(self) -> dict[str, Any]:
        return {"rules": [entry.resolved() for entry in self.entries], "sizes": self.groups, "keep": self.keep}

    def axes(self) -> dict[str, Sequence[Label]]:
        axes: dict[str, Sequence[Label]] = {"class": [as_label(name) for name in self.source.classes]}
        if self.keep:
            axes["feature"] = feature_labels(self.source)
        if self.keep and len(self.pairs) > 1:
            axes["pair"] = [f"{a} | {b}" for a, b in self.pairs]
        return axes

    def quantities(self) -> dict[str, tuple[str, ...]]:
        pair = ("pair",) if len(self.pairs) > 1 else ()
        kept = {"weights": (*pair, "feature"), "bias": pair} if self.keep else {}
        extras = {name: () for entry in self.entries for name in entry.rule._extras}
        return {"error": (), "class_error": ("class",), **kept, **extras}

    def working_floats(self, group: int) -> int:
        counts, p = self.counts[group], self.source.p
        votes = 4 * len(self.source.X) if isinstance(self.source, Dataset) and len(counts) > 2 else 0
        return votes + max(entry.rule._working_floats(sum(counts), p) for entry in self.entries)

    def compute(
        self, group: int, members: Sequence[int], seed: int, first: int, count: int
    ) -> Iterator[dict[str, Array]]:
        sets = self.source._draw(self.counts[group], seed, first, count)
        for member in members:
            values = self._fit_and_score(self.entries[member].rule, sets)
            yield values | {"error": mean_in_order(values["class_error"].T)}

    def _fit_and_score(self, rule: Rule, sets: Sets) -> dict[str, Array]:
        if isinstance(rule, ForeignRule):
            return dict(zip(("class_error", "status"), rule.class_errors(self.source, sets), strict=True))
        if sets.judge is not None:
            planes = rule._fit(sets)
            errors = sets.judge(planes.weights, planes.bias)
        else:
            planes, errors = self._vote(rule, sets)
        values = {"status": planes.status, "class_error": mean_in_order(errors.swapaxes(0, 1)), **planes.extras}
        if self.keep:
            values |= {"weights": planes.weights[:, -1, ..., : sets.p], "bias": planes.bias[:, -1]}
        return values

    def _vote(self, rule: Rule, sets: Sets) -> tuple[Planes, Floats]:
        table = self.source
        assert isinstance(table, Dataset) and sets.chosen is not None
        planes = fit_pairs(rule, sets, partial(table._judge, sets.chosen, sets.counts))
        errors = np.empty((*planes.bias.shape[:2], len(sets.counts)))
        for i in range(errors.shape[1]):
            weights, bias = np.ascontiguousarray(planes.weights[:, i]), np.ascontiguousarray(planes.bias[:, i])
            errors[:, i] = table._class_errors(
                sets, vote(weights, bias, table._columns, len(table.X), len(sets.counts))
            )
        errors[planes.status != status.DONE] = np.nan
        return planes, errors

    def constants(self) -> dict[str, tuple[tuple[str, ...], Array]]:
        shape = len(self.entries), len(self.counts)
        by_class, kinds = np.full((*shape, len(self.source.classes)), np.nan), np.full(shape, "", object)
        for member, group in np.ndindex(shape):
            rule = self.entries[member].rule
            if isinstance(rule, ForeignRule):
                continue
            try:
                prediction = predict(self.source, rule, self.counts[group])
            except NoFormula:
                continue
            by_class[member, group], kinds[member, group] = prediction.class_error, prediction.kind
            self.theory_notes[member, group] = prediction.note
        oracle = np.array([[entry.rule._is_oracle] * shape[1] for entry in self.entries], np.int8)
        return {
            "theory": ((), by_class.mean(axis=2)),
            "theory_class_error": (("class",), by_class),
            "theory_kind": ((), kinds),
            "oracle": ((), oracle),
        }

    def cell_notes(self, member: int, group: int, values: Mapping[str, Array]) -> list[str]:
        rule, codes = self.entries[member].rule, values["status"]
        notes = shortfall_notes(rule, codes, self.counts[group], self.source.p)
        notes.append(self.theory_notes.get((member, group), ""))
        if rule._is_oracle:
            basis = "the rows that score it" if isinstance(self.source, Dataset) else "the true error"
            notes.append(f"an oracle, which chooses by {basis}; no real fit can do so.")
        if rule._extras and (valid := codes == status.DONE).any():
            notes += rule._notes({name: values[name][valid] for name in rule._extras})
        return [note for note in notes if note]
