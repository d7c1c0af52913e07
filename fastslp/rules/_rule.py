"""What every rule has."""

from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from fastslp._core.errors import InputError
from fastslp._core.fingerprint import fingerprint
from fastslp._core.options import Count, Options, join_text
from fastslp._core.parts import Fit, Setting, Step
from fastslp._core.sets import Sets
from fastslp._core.sizes import Counts
from fastslp._core.status import reason
from fastslp.rules._pairs import fit_pairs
from fastslp.rules._planes import ClassScores, Planes
from fastslp.rules._steps import BestFeatures, FirstFeatures, Frame, Impute, through
from fastslp.rules._transforms import Transform, Transforming
from fastslp_kernels.base import layout, status
from fastslp_kernels.data import scoring

_HOW_MANY = Field(description="a number of features, 1 or more")


class Rule(Options):
    """The base of the rules. Their steps are learnt from the learning set alone, in this order.

    Weights are always in the original units.

    Args:
        features: Keep the first so many features.
        select: Then keep the so many with the largest one-way F ratio.
        transform: Then "centre", "zscore" or "whiten" them.

    Examples:
        >>> print(fs.rules.RDA(select=10, transform="zscore"))
        rda:select=10,transform=zscore
    """

    name: ClassVar[str]
    # The list of steps. The transform is the rule's own: each pair of classes, and each inner fold, has one.
    features: Annotated[Count | None, _HOW_MANY, FirstFeatures()] = None
    select: Annotated[Count | None, _HOW_MANY, BestFeatures()] = None
    transform: Transform = "none"

    _takes_many_classes: ClassVar[bool] = False  # Otherwise pairs of classes vote.
    _is_linear: ClassVar[bool] = True  # Its fit to two classes is a hyperplane.
    _is_log_odds: ClassVar[bool] = False  # Its score of two classes estimates the log-odds at equal priors.
    _reads_rows_once: ClassVar[bool] = False  # Its kernel takes `sets.supply`.

    def __str__(self) -> str:
        fields = type(self).model_fields
        name = self.name if "name" in vars(type(self)) else type(self).__name__
        return join_text(name, {key: value for key, value in self if value != fields[key].default})

    def __setstate__(self, state: dict[Any, Any]) -> None:
        """A rule that was pickled before an option existed has its default."""
        defaults = {name: field.default for name, field in type(self).model_fields.items()}
        super().__setstate__(state | {"__dict__": defaults | state["__dict__"]})

    @classmethod
    def _title(cls) -> str:
        return getattr(cls, "name", "a rule")

    @property
    def _is_ours(self) -> bool:
        return type(self).__module__.startswith("fastslp.rules.")

    def _resolved(self) -> dict[str, Any]:
        """Its identity: the class and every option that is set, as JSON. Our classes are known by their names."""
        kind = {} if self._is_ours else {"class": type(self).__qualname__, "code": fingerprint(self._methods())}
        return {"name": self.name, **kind, **self.model_dump(mode="json", exclude_none=True)}

    def _methods(self) -> list[object]:
        """What a user's subclass defines, less what pydantic adds."""
        theirs = [kind for kind in type(self).__mro__ if not kind.__module__.startswith(("fastslp.", "pydantic"))]
        skipped = ("__", "_abc_", "model_")
        return [item for kind in theirs for item in vars(kind).items() if not item[0].startswith(skipped)]

    # A rule overrides `_solve`, and those of the next ones that it needs. Their p counts the features after the steps.

    def _solve(self, sets: Sets) -> Fit:
        """Fits two classes, or any number, in the coordinates of the transform."""
        raise NotImplementedError

    def _fewest_rows(self, p: int) -> int:
        """In two classes together."""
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

    def _floats_per_set(self, n: int, p: int) -> int:
        """The part of that which each further set of a block adds. The rest is room that they share."""
        return self._working_floats(n, p)

    def _notes(self, extras: dict[str, Any]) -> list[str]:
        """Warnings about fits that exist but should not be trusted, from the `_extras` of some replicates."""
        return []

    def _shortfall(self, counts: Counts, p: int) -> str | None:
        """Why these counts are too few, if they are: of a pair of classes, or of all if the rule takes many."""
        fewest = max(self._fewest_rows(p), 3 if self.transform == "whiten" else 2) + len(counts) - 2
        if sum(counts) >= fewest:
            return None
        classes = "two" if len(counts) == 2 else len(counts)
        return (
            f"it needs at least {fewest} rows in {classes} classes ({-(-fewest // len(counts))} of each) when p is {p}"
        )

    def _reason(self, code: int, counts: Counts, p: int) -> str:
        """Why there is no fit; it continues "no fit, as "."""
        return (code == status.TOO_FEW_ROWS and self._shortfall(counts, p)) or reason(code)

    def _diagnosis(self, code: int, sets: Sets) -> str:
        """What more the one set here, after the steps, tells of why it has no fit."""
        return ""

    def _joined(self, other: "Rule") -> "Rule | None":
        """A rule that is quicker than the two in turn. Its fits have this one's versions, and then the other's one."""
        return None

    def _for_model(self) -> "Rule":
        """The rule as a model uses it."""
        return self

    def _as_fitted(self, setting: Setting) -> dict[str, Any]:
        """What a model file says of the rule."""
        return self._resolved()

    # The rest is shared.

    @property
    def _steps(self) -> list[tuple[Step, Any]]:
        """Those that act, with their values."""
        return [(step, value) for name, step in _STEPS if (value := getattr(self, name)) is not None]

    def _features_after(self, p: int) -> int:
        for step, value in self._steps:
            p = step.features_out(p, value)
        return p

    def _prepare(self, sets: Sets) -> Frame:
        frame = Frame((), sets)
        for step, value in [(Impute(), True)] * sets.has_gaps + self._steps:
            frame = frame.after(step, value)
        return frame

    def _frame(self, sets: Sets) -> Frame:
        return Frame((), sets) if self.transform == "none" else Frame((), sets).after(Transforming(), self.transform)

    def _fit(self, sets: Sets) -> Fit:
        """The steps, then the transform and the rule: on all classes, or on each pair."""
        if self._is_oracle and sets.truth is None:
            raise InputError(f"{self} chooses by the true error, which only a study knows; use another option.")
        maps, sets = self._prepare(sets)
        is_whole = self._takes_many_classes or len(sets.counts) == 2
        return through(maps, self._fit_whole(sets) if is_whole else fit_pairs(self._fit_whole, sets))

    def _proves_linear(self, sets: Sets) -> bool:
        """Of a user's rule, only a fit can tell."""
        return self._is_linear or self._fit(sets).hyperplanes() is not None

    def _fit_whole(self, sets: Sets) -> Fit:
        fit = no_fit(sets, status.TOO_FEW_ROWS) if self._shortfall(sets.counts, sets.p) else self._fit_transformed(sets)
        if isinstance(fit, Planes):
            fit.weights, fit.bias = np.ascontiguousarray(fit.weights), np.ascontiguousarray(fit.bias)
            scoring.mark_undefined(fit.weights, fit.bias, fit.status)
        return fit

    def _fit_transformed(self, sets: Sets) -> Fit:
        frame = self._frame(sets)
        if not isinstance(fit := self._solve(frame.sets), Planes):
            return through(frame.maps, fit)
        fit.weights, fit.bias = frame.pull_back(fit.weights, fit.bias)
        return fit


_STEPS = [(name, one) for name, field in Rule.model_fields.items() for one in field.metadata if isinstance(one, Step)]


def no_fit(sets: Sets, code: int) -> Fit:
    if (classes := len(sets.counts)) == 2:
        return Planes.blank(sets, code)
    weights = layout.zeros(len(sets), classes, sets.width)
    return ClassScores(weights, np.zeros((len(sets), classes)), np.full(len(sets), code, np.int8))
