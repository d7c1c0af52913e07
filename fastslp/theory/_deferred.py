"""The formulas that a study leaves until they are shown, and the work that they take.

Times are estimated from the work, for one core of an ordinary CPU, so that every machine decides alike.
"""

from typing import Any

from fastslp._core.sizes import Counts
from fastslp.theory._path import MOST_ITERATIONS, uncovered
from fastslp.theory._problem import CONVEX_FAMILY, PERCEPTRONS, starts_as_euclidean


def is_iterated(rule: Any, counts: Counts) -> bool:
    """Whether the rule's formula is solved by iteration, and takes far longer than the others."""
    if rule.name in PERCEPTRONS:
        rows = counts[0], counts[1]
        return not (getattr(rule, "iterations", 0) == 1 and starts_as_euclidean(rule, rows))
    return rule.name in CONVEX_FAMILY


def is_deferred(rule: Any, counts: Counts) -> bool:
    """With `features`, each count needs the eigenvalues of its own model."""
    return is_iterated(rule, counts) or rule.features is not None


def cell_seconds(rule: Any, counts: Counts, eigenspaces: int, iterations: int | None = None) -> float:
    if rule.name not in PERCEPTRONS:
        return 0.02 + 1e-5 * eigenspaces if rule.name in CONVEX_FAMILY else 0.003 + 2e-5 * eigenspaces
    length = iterations or rule.iterations
    if uncovered(rule, (counts[0], counts[1])) or (iterations is None and length > MOST_ITERATIONS):
        return 0.0
    length, classes = min(length, MOST_ITERATIONS), len(set(counts))
    return 3e-4 * length + 4e-6 * length**2 + 1.3e-8 * classes * length**3 + 2e-5 * eigenspaces


def spectrum_seconds(p: int) -> float:
    """Of a full covariance matrix."""
    return 1e-9 * p**3
