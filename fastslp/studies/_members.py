"""What the studies of rules share: their rules and sizes, with the defaults, and the notes on missing fits."""

import collections
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from fastslp._core.arrays import Array
from fastslp._core.errors import InputError, NoFitWarning, unknown
from fastslp._core.parts import Source
from fastslp._core.sizes import Counts, Size, size_label
from fastslp.engine._study import Note, Study, as_list, refuse_repeats
from fastslp.results._result import Label
from fastslp.rules._learner import Learner, with_defaults
from fastslp_kernels.base import status

LARGEST_DEFAULT_SIZE = 200


Entry = collections.namedtuple("Entry", "label rule")  # Plans that the first release pickled hold these.


class RuleStudy(Study):
    """A study whose members are rules."""

    source: Source
    learners: list[Learner]
    counts: list[Counts]
    _diagnoses: dict[tuple[int, int, int], str]

    def take_rules(self, rules: object) -> None:
        self.learners = checked_rules("rules", rules, self.source, self.counts)
        self.members, self._diagnoses = [learner.label for learner in self.learners], {}

    def completed(self, options: Mapping[str, Any]) -> dict[str, Any]:
        plain = super().completed(options)
        return plain | {
            name: list(map(with_defaults, plain[name])) for name in ("rules", "references") if name in plain
        }

    def no_fit_notes(self, member: int, group: int, codes: Array, seed: int) -> list[Note]:
        """What the rule itself can say. The result counts the sets, and gives the plain reason."""
        learner, counts, notes = self.learners[member], self.counts[group], []
        for code in np.unique(codes[codes != status.DONE]).tolist():
            if code == status.TOO_FEW_ROWS:
                notes.append(f"no fit, as {learner.reason(code, counts, self.source.p)}.")
            elif code > status.DONE:
                if (member, group, code) not in self._diagnoses:
                    first = self.source.draw(counts, seed, int(np.argmax(codes == code)), 1)
                    self._diagnoses[member, group, code] = learner.diagnosis(code, first)
                if found := self._diagnoses[member, group, code]:
                    notes.append(f"in the first set without a fit, {found.rstrip('.')}.")
        return list(map(NoFitWarning, notes))


def listed_rules(name: str, rules: object) -> list[Any]:
    """A dictionary labels its rules, unless it is one rule's table."""
    if isinstance(rules, Mapping) and not isinstance(rules.get("name"), str):
        return as_list(
            name,
            [{**one, "label": key} if isinstance(one, Mapping) else Learner(one, key) for key, one in rules.items()],
        )
    return as_list(name, rules)


def checked_rules(name: str, rules: object, source: Source, sizes: Sequence[Counts] = ()) -> list[Learner]:
    learners = [Learner(rule) for rule in listed_rules(name, rules)]
    for learner in learners:
        learner.check(source.setting(sizes))
    labels = [learner.label for learner in learners]
    refuse_repeats("rule", labels)
    refuse_repeats("rule", labels, [learner.identity for learner in learners])
    return learners


def checked_sizes(source: Source, sizes: Size | Iterable[Size]) -> tuple[list[Counts], list[Label]]:
    counts = [source.counts(size) for size in as_list("sizes", sizes)]
    labels: list[Label] = [size_label(one) for one in counts]
    refuse_repeats("size", labels)
    return counts, labels


def checked_keep(keep: Iterable[str]) -> list[str]:
    names = as_list("keep", keep) if keep else []
    for name in names:
        if name != "weights":
            raise unknown("quantity to keep", name, ["weights"])
    return names[:1]


def feature_labels(source: Source) -> list[Label]:
    names = source.features or ()
    return list(names if len(set(names)) == source.p else range(1, source.p + 1))


def default_rules(source: Source) -> list[str]:
    if source.has_own_units:  # The first and third rules would take them at face value.
        return ["euclidean:transform=zscore", "pseudo-fisher", "rda:transform=zscore", "perceptron-cv"]
    return ["euclidean", "pseudo-fisher", "rda", "perceptron"]


def default_sizes(source: Source) -> list[int]:
    """Evenly spaced in the logarithm, and dense around the peak of the error where two classes hold p + 2 rows."""
    largest = LARGEST_DEFAULT_SIZE
    if source.class_sizes is not None and source.largest_sizes is not None:
        rows = int(source.class_sizes.min())
        if rows < 3:
            label = source.classes[source.class_sizes.argmin()]
            raise InputError(
                f"Class {label!r} has only {rows} of the 3 rows that a curve needs; drop it with --classes."
            )
        # A fifth of the smallest class is left to test on.
        largest = min(largest, max(2, min(4 * rows // 5, int(source.largest_sizes.min()))))
    peak = (source.p + 2) / 2
    dense = [round(peak * factor) for factor in (0.7, 0.85, 1, 1.2, 1.5) if 3 <= peak * factor < largest]
    spaced = np.geomspace(min(3, largest), largest, 8).round().astype(int).tolist()
    apart = [size for size in spaced[:-1] if all(abs(size - other) > 0.12 * size for other in dense)]
    return sorted({*apart, *dense, largest})
