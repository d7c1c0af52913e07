"""The size that a rule needs on a Gaussian model, by simulation."""

import functools
import math
import time
from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from fastslp._core.parts import Source
from fastslp.planning._answer import UNKNOWN, Answer, Estimate, Goal, Point, per_class, percent
from fastslp.planning._exact import beyond_limit, early_dip
from fastslp.planning._measuring import Effort, Measured, measure
from fastslp.planning._search import CONFIRMATION, ladder, last_failure, narrow, peak_size, size_with_interval
from fastslp.rules._learner import Learner
from fastslp.theory import NoFormula, limit

LARGEST_SIZE = 2**15
_Z = float(ndtri(0.975))
# The climb leaves the rest of the time for bisection.
_CLIMB_SHARE = 0.6
# A step up the ladder takes at most this many times as long as the one before.
_STEP_COST = 3


def simulated_answer(
    source: Source, learner: Learner, goal: Goal, sizes: Sequence[int] | None, effort: Effort
) -> Answer:
    curve = _Curve(source, learner, goal, effort)
    target, bayes = goal.target or math.inf, source.bayes_error
    hopeless = target <= curve.known_limit or target <= bayes
    if not hopeless:
        curve.climb()
        curve.refine()
    errors, floor = dict(sorted(curve.errors.items())), curve.limit()
    points = [Point(size, curve.at(size), "simulated") for size in sizes or errors]
    answer = functools.partial(Answer, learner, method="simulated", limit=floor, points=points)
    if hopeless:
        return answer("unreachable", method="exact", words=beyond_limit(floor.value, bayes))
    top, level = max(errors), goal.level(floor.value)
    if math.isnan(errors[top].value) and not learner.shortfall((top, top), source.p):
        return answer("no fit", words=f"no fit at {per_class(top)}, as {curve.measured[top].why_no_fit}.")
    if floor.low > target:
        words = f"the target cannot be reached, as the simulated error levels off near {percent(floor.value)}."
        return answer("unreachable", words=words)
    stop = f"the simulation stops at {per_class(top)}"
    if top < LARGEST_SIZE:
        stop = f"time ran out at {per_class(top)} (allow more seconds, or take fewer replicates)"
    if math.isnan(level):
        return answer("cannot tell", words=f"cannot tell, as no formula gives its limit and {stop}.")
    size = size_with_interval(errors, Estimate(*map(goal.level, floor)))
    if math.isinf(size.value):
        words = f"cannot tell, as the goal is not yet met and {stop}."
        return answer("cannot tell", words=words, size=size._replace(value=math.nan))
    reached = errors[int(size.value)].value
    span = f"{size.low:,} to {size.high:,}" if math.isfinite(size.high) else f"{size.low:,} or more"
    words = (
        f"{per_class(size.value)}, by simulation (95% interval {span}; error {percent(reached)}"
        + (f", limit {percent(floor.value)}" if math.isfinite(floor.value) else "")
        + f"; {effort.replicates:,} replicates, checked up to {top:,} rows)."
    )
    if top <= peak_size(source.p):
        words += f" Time ran out before {peak_size(source.p):,} rows, where the error of some rules peaks."
    return answer("reachable", words=words + early_dip(points, level, size.value), size=size, error=reached)


class _Curve:
    """One rule's errors, simulated a size at a time."""

    def __init__(self, source: Source, learner: Learner, goal: Goal, effort: Effort):
        self.source, self.learner, self.goal, self.effort = source, learner, goal, effort
        self.known_limit = _known_limit(source, learner)
        self.measured: dict[int, Measured] = {}
        self.errors: dict[int, Estimate] = {}
        self.seconds: dict[int, float] = {}

    def at(self, size: int) -> Estimate:
        if size not in self.errors:
            started = time.monotonic()
            self.measured[size] = found = measure(self.source, self.learner, size, self.effort)
            self.errors[size] = UNKNOWN if found.why_no_fit else _statistic(found, self.goal.probability)
            # The first fits may have waited for the compiler.
            self.seconds[size] = time.monotonic() - started if size > 2 else 0.0
        return self.errors[size]

    def limit(self) -> Estimate:
        """By formula, or else from the two largest sizes far enough apart, if error = limit + constant / size."""
        top = max(self.errors, default=0)
        if math.isfinite(self.known_limit) or top < max(500, 20 * self.source.p):
            return Estimate(self.known_limit)
        lower = max(size for size in self.errors if size <= top / 2)
        if self.measured[top].why_no_fit or self.measured[lower].why_no_fit:
            return UNKNOWN
        late, early = (_statistic(self.measured[size], None) for size in (top, lower))
        weight = lower / (top - lower)
        rest = weight * (early.value - late.value)
        # The whole of the extrapolated part counts as doubt.
        doubt = abs(rest) + math.hypot((1 + weight) * (late.high - late.value), weight * (early.high - early.value))
        value = float(np.fmax(late.value - rest, np.fmax(self.source.bayes_error, 0)))
        return Estimate(value, max(value - doubt, 0.0), value + doubt)

    def climb(self) -> None:
        for size in ladder(self.source.p, LARGEST_SIZE):
            self.at(size)
            if self._is_settled(size) or not self._has_time(_STEP_COST * self.seconds[size], _CLIMB_SHARE):
                return

    def refine(self) -> None:
        level = self.goal.level(self.limit().value)
        failing = self._last_failure(level)
        if larger := [size for size in self.errors if size > failing]:
            cost = self.seconds[min(larger)]
            narrow(failing, min(larger), lambda size: self._has_time(cost) and self.at(size).value <= level, 0.01)

    def _has_time(self, cost: float, share: float = 1.0) -> bool:
        return sum(self.seconds.values()) + cost < share * self.effort.seconds

    def _last_failure(self, level: float) -> int:
        return last_failure({size: error.value for size, error in self.errors.items()}, level)

    def _is_settled(self, top: int) -> bool:
        if top < 2 * peak_size(self.source.p):
            return False
        if math.isnan(self.errors[top].value):
            return top >= 8  # Too few rows cannot be the cause any more.
        floor = self.limit()
        level = self.goal.level(floor.value)
        return floor.low > level or top >= max(CONFIRMATION * self._last_failure(level), 32)


def _known_limit(source: Source, learner: Learner) -> float:
    if learner.known_as == "gibbs":
        return math.nan
    try:
        # A ridge that is chosen from the rows vanishes as they grow, or else makes no difference.
        return limit(source, "fisher" if learner.known_as == "rda" and "ridge" in learner.extras else learner)
    except NoFormula:
        return math.nan


def _statistic(found: Measured, probability: float | None) -> Estimate:
    """The mean error or a quantile, with its 95% interval; a quantile's comes from order statistics."""
    errors = found.errors
    if probability is None:
        mean, reach = float(errors.mean()), _Z * float(errors.std(ddof=1)) / math.sqrt(errors.size)
        return Estimate(mean, max(mean - reach, 0.0), mean + reach)
    reach = _Z * math.sqrt(probability * (1 - probability) / errors.size)
    return Estimate(*np.quantile(errors, np.clip(probability + np.array([0, -reach, reach]), 0, 1)).tolist())
