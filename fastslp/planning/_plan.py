"""How many rows per class each rule needs."""

from collections.abc import Iterable
from typing import Any

from fastslp._core.errors import InputError, TableWarning, real_number, warn, whole_number
from fastslp._core.parts import Source
from fastslp._core.streams import announce_seed, resolve_seed
from fastslp.engine._running import checked_threads
from fastslp.engine._study import as_list
from fastslp.engine._tasks import thread_pools
from fastslp.planning._answer import Answer, Goal
from fastslp.planning._exact import LARGEST_SIZE, exact_answer
from fastslp.planning._measuring import Effort
from fastslp.planning._pilot import DEFAULT_RULES, anchor_size, check_pilot, default_replicates, pilot_answer
from fastslp.planning._report import Plan
from fastslp.planning._simulated import simulated_answer
from fastslp.rules._learner import Learner
from fastslp.sources._source import Drawable, source_of
from fastslp.sources._table import TableSource
from fastslp.studies._members import checked_rules
from fastslp.theory import NoFormula

_FEWEST_REPLICATES = 20


def plan(
    source: Drawable | Source,
    rules: Iterable[Any] | None = None,
    *,
    target: float | None = None,
    within: float | None = None,
    probability: float | None = None,
    sizes: Iterable[int] | None = None,
    replicates: int | None = None,
    seed: int | None = None,
    workers: int | None = None,
    seconds: float = 20.0,
) -> Plan:
    """The smallest size from which each rule's error stays at or below `target`, or `within` that much of its limit.

    With neither, `within` is 0.02. A size is N rows of each of two classes.

    For a Gaussian model the error is the expected one or, with `probability`, the one that so many learning sets
    stay below. It comes from exact theory where there is one. Otherwise it is simulated, with `replicates` (1,000)
    learning sets of each size, for about `seconds` a rule at most.

    A data set is taken as a pilot. Its error is cross-validated on `replicates` (up to 1,000) balanced splits, and
    carried to larger sizes by a Gaussian model with the same error. This covers `euclidean`, Fisher's rules and `rda`.

    Args:
        source: A `Gaussian` or a `Population` of two classes, or a `Dataset` of two classes as a pilot.
        rules: By default `euclidean` and `fisher`; for a pilot also `rda`, and z-scores.
        target: The error to stay at or below, as 0.05.
        within: Or the distance from the rule's own limit.
        probability: For a model, the share of learning sets on which the goal is to be met.
        sizes: Those at which the plan's `curve` gives the error. They do not affect the size needed.
        replicates: Learning sets of each size. Their noise is part of every interval.
        seed: Drawn and printed if absent.
        workers: Threads.
        seconds: The time for one rule's simulation of a model.

    Returns:
        A plan, with `summary()`, `curve()`, `conclusion()` and `plot()`.

    Examples:
        >>> fs.plan(fs.Gaussian.spherical(p=50, delta=4), ["euclidean"], target=0.05)
        The goal is an expected error that stays at or below 5%.
        euclidean: 15 rows per class, by exact theory (error 4.93%, limit 2.28%).
    """
    source, goal = source_of(source), Goal.checked(target, within, probability)
    defaults = DEFAULT_RULES if isinstance(source, TableSource) else ("euclidean", "fisher")
    learners = checked_rules("rules", defaults if rules is None else rules, source)
    if isinstance(source, TableSource):
        check_pilot(source, learners, goal)
        for doubt in source.doubts:
            warn(doubt, TableWarning)
    shown = None
    if sizes is not None:
        shown = sorted({whole_number("A size", size, most=LARGEST_SIZE) for size in as_list("sizes", sizes)})
    if replicates is None:
        replicates = (
            default_replicates(source) if isinstance(source, TableSource) else max(1000, _fewest_replicates(goal))
        )
    effort = Effort(
        whole_number("replicates", replicates, _fewest_replicates(goal)),
        resolve_seed(seed),
        checked_threads(workers),
        real_number("seconds", seconds, 0),
    )
    if isinstance(source, TableSource):
        with thread_pools().limit(limits=1):
            answers = [pilot_answer(source, learner, goal, shown, effort) for learner in learners]
    elif len(source.classes) == 2:
        answers = [_model_answer(source, learner, goal, shown, effort) for learner in learners]
    else:
        raise InputError(f"{source.name} has {len(source.classes)} classes, and a plan needs two; give two of them.")
    has_drawn = any(answer.method != "exact" for answer in answers) or any(
        point.kind != "exact" for answer in answers for point in answer.points
    )
    if seed is None and has_drawn:
        announce_seed(effort.seed)
    anchor = anchor_size(source) if isinstance(source, TableSource) else None
    return Plan(effort.seed if has_drawn else None, source.name, goal, answers, anchor)


def _fewest_replicates(goal: Goal) -> int:
    """A simulated quantile needs five replicates beyond it."""
    share = 0.5 if goal.probability is None else min(goal.probability, 1 - goal.probability)
    return max(_FEWEST_REPLICATES, round(5 / share))


def _model_answer(source: Source, learner: Learner, goal: Goal, sizes: list[int] | None, effort: Effort) -> Answer:
    try:
        return exact_answer(source, learner, goal, sizes)
    except NoFormula:
        return simulated_answer(source, learner, goal, sizes, effort)
