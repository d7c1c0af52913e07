"""Gives each column of a table its role: the labels, a feature, or none."""

from collections.abc import Iterable, Sequence

import numpy as np

from fastslp._core.arrays import Floats
from fastslp._core.errors import InputError, TableWarning, listing, warn
from fastslp.tables._columns import Column, Columns, Field
from fastslp.tables._kinds import find_identifiers, find_label, is_plain_identifier, why_no_feature
from fastslp.tables._subjects import find_subjects


class Roles:
    """Which column holds the labels, which are features, and which are dropped: with a reason, if nobody asked."""

    def __init__(
        self,
        columns: Columns,
        label: Field | Column | None,
        group: Field | None,
        drop: Column | Iterable[Column],
        use: Column | Iterable[Column],
        categorical: Column | Iterable[Column],
    ) -> None:
        self.columns, self.group = columns, group
        self.dropped: dict[int, str | None] = dict.fromkeys(columns.find(drop, "--drop"))
        self.used, self.categorical = columns.find(use, "--use"), columns.find(categorical, "--categorical")
        self.asked = {*self.used, *self.categorical}
        for j in self.asked & set(self.dropped):
            flag = "--use" if j in self.used else "--categorical"
            raise InputError(f"Both {flag} and --drop name {columns.title(j)}; keep one.")
        kept = [j for j in range(len(columns.cells)) if j not in self.dropped]
        if len(kept) < 2 and not isinstance(label, Field):
            remedy = "drop fewer" if self.dropped else "add one" if columns.is_frame else "check --delimiter"
            raise InputError(f"A label and a feature need two columns, but {columns.name} gives {len(kept)}; {remedy}.")
        columns.refuse_formulas(kept)
        kept = [j for j in kept if Field(columns, j) != group or j in self.asked]
        idle = {j: why for j in kept if j not in self.asked and (why := why_no_feature(columns, j))}
        self.label = label if isinstance(label, Field) else self._find_label(label, kept, idle)
        if self.label == group:
            raise InputError(f"{self.label.title(columns).capitalize()} holds the labels; give --group the subjects.")
        if isinstance(label, Field) and label.heading:
            idle |= {j: "labels" for j in kept if columns.names[j].casefold() == label.heading.casefold()}
        kept = [j for j in kept if Field(columns, j) != self.label]
        self.features = [j for j in kept if j not in idle]
        self.dropped |= {j: idle[j] for j in kept if j in idle}
        self._require_features()

    def _find_label(self, label: Column | None, kept: list[int], idle: dict[int, str]) -> Field:
        columns = self.columns
        if label is None:
            # The first row of a transposed table may be its classes.
            among = [j for j in kept if (j not in idle or (columns.turned and j == 0)) and j not in self.asked]
            return Field(columns, find_label(columns, among or kept))
        found = columns.find(label, "--label")
        if len(found) != 1 or found[0] in self.dropped:
            raise InputError(f"--label is {label!r}; give one column, and not one that --drop names.")
        return Field(columns, found[0])

    def _require_features(self) -> None:
        if not set(self.features) - set(self.dropped):
            raise InputError(
                f"{self.columns.name} has no column of numbers besides the labels; check --label and --delimiter."
            )

    def leave_out_identifiers(self, labels: Sequence[str | None], settled: bool) -> None:
        columns = self.columns
        others = [j for j in sorted({*self.features, *self.dropped}) if j not in self.asked]
        reasons = dict.fromkeys(find_subjects(columns, others, labels, tell=self.group is None), "subjects")
        unasked = [] if settled else [j for j in self.features if j not in self.asked]
        reasons = {
            j: reasons.get(j, "an identifier") for j in unasked if j in reasons or is_plain_identifier(columns, j)
        }
        if len(reasons) == len(self.features):
            return
        self.features, self.dropped = [j for j in self.features if j not in reasons], self.dropped | reasons
        for j in (j for j, why in reasons.items() if why == "an identifier" or self.group):
            warn(
                f"In {columns.name}, {columns.title(j)} is an identifier, and is left out; "
                f"if it is a measurement, keep it with --use {columns.flag_value(j)}.",
                TableWarning,
            )

    def check_features(self, X: Floats, sources: Sequence[int], categories: Iterable[int]) -> None:
        """`sources` are the columns that those of X came from."""
        columns, settled = self.columns, {*self.asked, *categories}
        self._require_features()
        for k in np.flatnonzero(np.isnan(X).all(axis=0)).tolist():
            raise InputError(
                f"In {columns.name}, {columns.title(sources[k])} has no value to impute from; "
                f"leave it out with --drop {columns.flag_value(sources[k])}."
            )
        found = find_identifiers([columns.names[j] for j in sources], X)
        if suspects := [sources[k] for k in found if sources[k] not in settled]:
            warn(
                f"In {columns.name}, {listing([columns.title(j) for j in suspects])} looks like an identifier, and is "
                f"used as a feature; leave it out with --drop {','.join(map(columns.flag_value, suspects[:8]))}.",
                TableWarning,
            )
