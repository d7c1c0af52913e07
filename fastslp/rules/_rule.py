"""What every rule has."""

from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from fastslp._core.errors import InputError
from fastslp._core.options import Options, join_text
from fastslp._core.sets import Sets
from fastslp._core.sizes import Counts
from fastslp._core.status import reason
from fastslp.rules._planes import Planes
from fastslp.rules._transforms import Transform, frame_of
from fastslp_kernels.base import status
from fastslp_kernels.data import scoring


class Setting(NamedTuple):
    """What a rule is about to be used on."""

    p: int
    gaussian: bool = False
    spherical: bool = False  # Two clean classes with one variance in every direction.
    sizes: Sequence[Counts] = ()


class Rule(Options):
    """The base of the rules. `transform` is fitted on the learning set; weights are always in the original units."""

    name: ClassVar[str]
    transform: Transform = "none"

    def __str__(self) -> str:
        fields = type(self).model_fields
        return join_text(self.name, {key: value for key, value in self if value != fields[key].default})

    @classmethod
    def _title(cls) -> str:
        return getattr(cls, "name", "a rule")

    def _resolved(self) -> dict[str, Any]:
        """The name and every option that is set, as JSON."""
        return {"name": self.name, **self.model_dump(mode="json", exclude_none=True)}

    # A rule overrides `_solve`, and those of the next six that it needs.

    def _solve(self, sets: Sets) -> Planes:
        """Fits two classes, in the coordinates of the transform."""
        raise NotImplementedError

    def _fewest_rows(self, p: int) -> int:
        return 2

    @property
    def _is_oracle(self) -> bool:
        return False

    @property
    def _extras(self) -> tuple[str, ...]:
        """The names of further numbers that a study stores for each replicate."""
        return ()

    def _check(self, setting: Setting) -> None:
        """Raises InputError if the rule cannot be used there."""

    def _working_floats(self, n: int, p: int) -> int:
        """Roughly the memory that fitting one set takes, in numbers."""
        return 3 * n * (p + 8) + 4 * (min(n, p) + 8) ** 2

    def _notes(self, extras: dict[str, Any]) -> list[str]:
        """Warnings about fits that exist but should not be trusted, from the `_extras` of some replicates."""
        return []

    def _shortfall(self, counts: Counts, p: int) -> str | None:
        """Why two classes of these counts are too few, if they are."""
        fewest = max(self._fewest_rows(p), 3 if self.transform == "whiten" else 2)
        if sum(counts) >= fewest:
            return None
        return f"it needs at least {fewest} rows in two classes ({-(-fewest // 2)} of each) when p is {p}"

    def _reason(self, code: int, counts: Counts, p: int) -> str:
        smallest = tuple(sorted(counts)[:2])
        return (code == status.TOO_FEW_ROWS and self._shortfall(smallest, p)) or reason(code)

    def _fit(self, sets: Sets) -> Planes:
        """Hyperplanes in the original units; NaN where there is no fit."""
        if self._is_oracle and sets.judge is None:
            raise InputError(f"{self} chooses by the true error, which only a study knows; use another option.")
        if self._shortfall(sets.counts, sets.p):
            planes = Planes.blank(sets, status.TOO_FEW_ROWS)
        else:
            planes = self._fit_transformed(sets)
        planes.weights, planes.bias = np.ascontiguousarray(planes.weights), np.ascontiguousarray(planes.bias)
        scoring.mark_undefined(planes.weights, planes.bias, planes.status)
        return planes

    def _fit_transformed(self, sets: Sets) -> Planes:
        if self.transform == "none":
            return self._solve(sets)
        frame = frame_of(sets, self.transform)
        planes = self._solve(frame.sets)
        planes.weights, planes.bias = frame.to_original(planes.weights, planes.bias)
        return planes
