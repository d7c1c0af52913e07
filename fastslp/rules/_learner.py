"""A rule under its label. It is all that other packages see of a rule, whose own methods are private."""

import contextlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from fastslp._core.arrays import Floats
from fastslp._core.errors import InputError
from fastslp._core.parts import Fit, Measure, Setting
from fastslp._core.sets import Sets
from fastslp._core.sizes import Counts
from fastslp.rules._foreign import Estimator
from fastslp.rules._perceptron import Perceptron
from fastslp.rules._rule import Rule
from fastslp.rules._text import as_rule, rule_types
from fastslp.rules._training import Training


class Learner:
    """`given` is text, which is then its label; a rule; a study file's table; or a scikit-learn classifier."""

    def __init__(self, given: Any, label: object = None):
        if isinstance(given, Learner):
            given, label = given.rule, given.label if label is None else label
        elif isinstance(given, Mapping) and "label" in given:
            given, label = {key: value for key, value in given.items() if key != "label"}, given["label"]
        is_estimator = hasattr(given, "fit") and hasattr(given, "predict")
        self.rule: Rule = Estimator(given) if is_estimator else as_rule(given)
        self.label = str(label) if label is not None else given.strip() if isinstance(given, str) else str(self.rule)
        self.identity = self.rule._resolved()
        # What theory and plans look a rule up by. A user's subclass may fit anything, and steps change the problem.
        self.known_as = self.rule.name if self.rule._is_ours and not self.rule._steps else None
        self.reads_rows_once = self.rule._reads_rows_once and bool(self.known_as) and self.rule.transform == "none"
        self.is_oracle, self.is_linear, self.extras = self.rule._is_oracle, self.rule._is_linear, self.rule._extras

    def __str__(self) -> str:
        return self.label

    def resolved(self) -> dict[str, Any]:
        return self.identity | {"label": self.label}

    def for_model(self) -> "Learner":
        if self.is_oracle:
            raise InputError(
                f"{self} is an oracle: it needs the true error, which only a study knows; use another option."
            )
        return Learner(self.rule._for_model(), self.label)

    def as_fitted(self, setting: Setting) -> dict[str, Any]:
        return self.rule._as_fitted(self._after_steps(setting))

    def check(self, setting: Setting) -> None:
        self.rule._check(self._after_steps(setting))

    def check_measure(self, measure: Measure) -> None:
        if measure.needs_log_odds and not self.rule._is_log_odds:
            able = ", ".join(name for name, kind in rule_types().items() if kind._is_log_odds)
            raise InputError(
                f"The {measure.title} needs a score that is a log-odds, and that of {self} is not; measure auc, or use "
                f"one of {able}."
            )

    def _after_steps(self, setting: Setting) -> Setting:
        if not self.rule._steps:
            return setting
        return setting._replace(p=self.rule._features_after(setting.p), spherical=False)

    def working_floats(self, n: int, p: int) -> int:
        kept = self.rule._features_after(p)
        return self.rule._working_floats(n, kept) + (n + 8) * (p + 8) * (kept < p)

    def floats_per_set(self, n: int, p: int, *, copies_rows: bool = True) -> int:
        """Features that a step drops take no room while they stay in their table."""
        kept = self.rule._features_after(p)
        return self.rule._floats_per_set(n, kept) + (n + 8 if copies_rows else 8) * (p + 8) * (kept < p)

    def fit(self, sets: Sets) -> Fit:
        return self.rule._fit(sets)

    def proves_linear(self, sets: Sets) -> bool:
        return self.rule._proves_linear(sets)

    def shortfall(self, counts: Counts, p: int) -> str | None:
        return self.rule._shortfall(self._hardest(counts), self.rule._features_after(p))

    def reason(self, code: int, counts: Counts, p: int) -> str:
        return self.rule._reason(code, self._hardest(counts), self.rule._features_after(p))

    def _hardest(self, counts: Counts) -> Counts:
        return counts if self.rule._takes_many_classes else tuple(sorted(counts)[:2])

    def diagnosis(self, code: int, sets: Sets) -> str:
        """What one set, which has no fit, adds to the reason."""
        return self.rule._diagnosis(code, self.rule._prepare(sets).sets)

    def notes(self, extras: Mapping[str, Floats]) -> list[str]:
        return self.rule._notes(dict(extras)) if extras else []

    def iterations(self) -> int:
        """Of a rule whose path can be followed to its end."""
        if isinstance(self.rule, Perceptron) and self.rule.stop == "last":
            return self.rule.iterations
        remedy = "give it stop=last, as in perceptron-cv:stop=last, or " * isinstance(self.rule, Perceptron)
        raise InputError(
            f"A trajectory follows a perceptron with stop=last, and {self} is not one; {remedy}make it a reference."
        )

    def training(self, sets: Sets) -> Training:
        assert isinstance(self.rule, Perceptron)
        steps = self.rule._prepare(sets)
        return Training(self.rule, steps.sets, self.rule._noise(steps.sets), steps.maps)


class Team(NamedTuple):
    """Neighbours in a list of rules, and a learner whose fits have a version for each."""

    learner: Learner
    members: tuple[int, ...]


def teams(learners: Sequence[Learner]) -> list[Team]:
    """Most rules are alone in theirs."""
    found: list[Team] = []
    for i, learner in enumerate(learners):
        if found and (joint := found[-1].learner.rule._joined(learner.rule)):
            found[-1] = Team(Learner(joint), (*found[-1].members, i))
        else:
            found.append(Team(learner, (i,)))
    return found


def with_defaults(identity: Mapping[str, Any]) -> dict[str, Any]:
    """A stored identity, with the options that its rule has gained since. Their defaults do as it did."""
    with contextlib.suppress(KeyError):
        defaults = rule_types()[identity["name"]].model_construct().model_dump(mode="json", exclude_none=True)
        return defaults | dict(identity)
    return dict(identity)
