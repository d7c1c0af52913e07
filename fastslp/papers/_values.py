"""Our side of a claim: a number with its standard error. Replicates with no fit are NaN, and are left out."""

import math
from typing import NamedTuple

import numpy as np

from fastslp._core.arrays import Array, Floats
from fastslp.results._statistics import estimate


class Value(NamedTuple):
    mean: float
    se: float = 0.0  # Zero for a formula, and NaN where it cannot be estimated.
    replicates: float = math.inf

    def over(self, divisor: float) -> "Value":
        return Value(self.mean / divisor, self.se / divisor, self.replicates)


def mean(values: Floats) -> Value:
    found = estimate(values)
    return Value(found.mean, found.se, found.valid)


def ratio(above: Floats, below: Floats) -> Value:
    """Of two means over the same learning sets, with its standard error by the delta method."""
    both = ~np.isnan(above + below)
    if not both.any():
        return Value(math.nan, math.nan, 0)
    above, below = above[both], below[both]
    quotient = float(above.mean() / below.mean())
    return mean((above - quotient * below) / below.mean())._replace(mean=quotient)


def unpaired_ratio(above: Floats, below: Floats) -> Value:
    """Of two means over independent learning sets, as those of two sizes are."""
    top, bottom = mean(above), mean(below)
    quotient = top.mean / bottom.mean
    se = math.hypot(top.se, quotient * bottom.se) / bottom.mean
    return Value(quotient, se, min(top.replicates, bottom.replicates))


def share(events: Array) -> Value:
    """Agresti and Coull's standard error, which does not vanish when every replicate is alike."""
    count, hits = events.size, int(np.count_nonzero(events))
    shrunk = (hits + 2) / (count + 4)
    return Value(hits / count if count else math.nan, math.sqrt(shrunk * (1 - shrunk) / (count + 4)), count)
