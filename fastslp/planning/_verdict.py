"""Whether a pilot can tell the size needed, in words."""

import math

from scipy.special import ndtri

from fastslp._core.arrays import Floats
from fastslp.planning._answer import Estimate, Goal, Verdict

# The pilot cannot tell a size whose interval spans more than the first factor, or that is the second times its own.
_WIDEST, _FARTHEST = 10, 30


def beats_guessing(errors: Floats, rows: float) -> bool:
    """By a one-sided test at 5%."""
    return bool(errors.mean() <= 0.5 - ndtri(0.95) * math.sqrt(0.25 / rows + errors.var()))


def judge(
    size: Estimate, limit: Estimate, chance: float, errors: Floats, rows: float, anchor: int, goal: Goal
) -> tuple[Verdict, str]:
    """`chance` is the share of the curves that meet the goal at any size, and `errors` are draws of the anchor's."""
    design, (value, low, high) = goal.design, limit
    ends = map(goal.roughly, (low, high) if goal.is_error else (high, low))
    floor = f"its limit is about {goal.roughly(value)} ({' to '.join(ends)})"
    if value < 0.001 <= high:
        floor = f"its limit may be anything {'up' if goal.is_error else 'down'} to {goal.roughly(high)}"
    span = design.span(size.low, size.high)
    if not beats_guessing(errors, rows):
        return "cannot tell", "this pilot cannot tell, as it does not show the rule to be better than guessing."
    if goal.target is not None and low >= goal.target:
        return "unreachable", f"the target is unlikely to be reached at any size, as {floor}."
    if goal.target is not None and high >= goal.target and size.low < math.inf:
        odds = f"The chance that some size reaches it is {chance:.0%}."
        return "cannot tell", f"this pilot cannot tell whether the target can be reached, as {floor}. {odds}"
    if size.value > _FARTHEST * anchor:
        rough = f" ({span} {design.unit})" if size.low < math.inf else ""
        return "cannot tell", f"this pilot cannot tell, as the size needed is too far beyond its own{rough}."
    if size.high > max(_WIDEST * size.low, anchor):
        wide = f"{span} {design.unit} (median {design.number(size.value):,.0f})"
        return "cannot tell", f"this pilot cannot tell, as the size needed may be {wide}; {floor}."
    return "reachable", f"{design.about(size)}; {floor}."
