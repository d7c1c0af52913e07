"""What the studies of linear rules share."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from fastslp._core.arrays import Array, Floats
from fastslp._core.errors import unknown
from fastslp._core.sizes import Counts
from fastslp.engine._study import as_list, refuse_repeats
from fastslp.results._result import Label
from fastslp.rules._rule import Rule, Setting
from fastslp.rules._text import as_rule
from fastslp.sources._gaussian import Gaussian
from fastslp.sources._source import Source
from fastslp.studies._foreign import ForeignRule
from fastslp_kernels.base import status


class Entry(NamedTuple):
    label: str
    rule: Rule

    def resolved(self) -> dict[str, Any]:
        return self.rule._resolved() | {"label": self.label}


def checked_rules(name: str, rules: object, source: Source, sizes: Sequence[Counts] = ()) -> list[Entry]:
    """A rule given as text keeps that text as its label."""
    entries = [_entry(rule) for rule in as_list(name, rules)]
    spherical = isinstance(source, Gaussian) and source._spheres is not None
    for entry in entries:
        entry.rule._check(Setting(source.p, isinstance(source, Gaussian), spherical, sizes))
    labels = [entry.label for entry in entries]
    refuse_repeats("rule", labels)
    refuse_repeats("rule", labels, [entry.rule._resolved() for entry in entries])
    return entries


def _entry(given: Any) -> Entry:
    if hasattr(given, "fit") and hasattr(given, "predict"):
        foreign = ForeignRule(estimator=given)
        return Entry(str(foreign), foreign)
    if isinstance(given, Mapping) and "label" in given:
        return Entry(str(given["label"]), as_rule({key: value for key, value in given.items() if key != "label"}))
    rule = as_rule(given)
    return Entry(given.strip() if isinstance(given, str) else str(rule), rule)


def checked_keep(keep: Iterable[str]) -> list[str]:
    names = as_list("keep", keep) if keep else []
    for name in names:
        if name != "weights":
            raise unknown("quantity to keep", name, ["weights"])
    return names[:1]


def feature_labels(source: Source) -> list[Label]:
    names = getattr(source, "features", ())
    return list(names if len(set(names)) == source.p else range(1, source.p + 1))


def shortfall_notes(rule: Rule, codes: Array, counts: Counts, p: int) -> list[str]:
    too_few = (codes == status.TOO_FEW_ROWS).any()
    return [f"no fit, as {rule._reason(status.TOO_FEW_ROWS, counts, p)}."] if too_few else []


def mean_in_order(parts: Floats) -> Floats:
    """Over the first axis. NumPy's own mean adds in an order that depends on the block's shape."""
    return np.asarray(sum(parts[1:], parts[0]) / len(parts))
