"""The question that a plan asks, and what it finds for one rule."""

import math
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from fastslp._core.errors import InputError, real_number
from fastslp.rules._learner import Learner

DEFAULT_DISTANCE = 0.02

Verdict = Literal["reachable", "unreachable", "cannot tell", "no fit"]


@dataclass(frozen=True)
class Goal:
    """An error of at most `target`, or at most `within` above the limit; in the mean, or with a `probability`."""

    target: float | None
    within: float
    probability: float | None

    @classmethod
    def checked(cls, target: float | None, within: float | None, probability: float | None) -> "Goal":
        if target is not None and within is not None:
            raise InputError("Both target and within are given; keep one.")
        for name, value in (("target", target), ("within", within)):
            if value is not None and not 0 < real_number(name, value) < 0.5:
                raise InputError(f"{name} is {value:g}; give a share above 0 and below 0.5, as 0.05 for 5%.")
        if probability is not None:
            real_number("probability", probability, 0.001, 0.999)
        return cls(target, within or DEFAULT_DISTANCE, probability)

    def level(self, limit: float) -> float:
        return limit + self.within if self.target is None else self.target

    def __str__(self) -> str:
        points = f"{100 * self.within:g} point{'s' * (self.within != 0.01)}"
        where = f"within {points} of the rule's limit" if self.target is None else f"at or below {100 * self.target:g}%"
        if self.probability is None:
            return f"an expected error that stays {where}"
        return f"an error that stays {where} on {100 * self.probability:g}% of learning sets"


class Estimate(NamedTuple):
    """A value with its interval. An exact value has none, and an unknown one is NaN throughout."""

    value: float = math.nan
    low: float = math.nan
    high: float = math.nan


UNKNOWN = Estimate()


class Point(NamedTuple):
    size: int
    error: Estimate
    kind: str


@dataclass(frozen=True)
class Answer:
    """`words` continues "rule: ", and `error` is the error at the size needed."""

    learner: Learner
    verdict: Verdict
    method: str
    words: str
    size: Estimate = UNKNOWN
    error: float = math.nan
    limit: Estimate = UNKNOWN
    points: list[Point] = field(default_factory=list)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """The first release called the learner an entry."""
        vars(self).update({"learner" if name == "entry" else name: value for name, value in state.items()})


def per_class(size: float) -> str:
    return f"{size:,.0f} row{'s' * (size != 1)} per class"


def percent(error: float) -> str:
    return f"{100 * error:.1f}%" if error >= 0.1 else f"{100 * error:.2f}%" if error >= 5e-4 else f"{100 * error:.2g}%"
