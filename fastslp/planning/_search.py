"""The smallest size from which a curve stays at or below a level. The curve need not fall."""

import math
from collections.abc import Callable, Mapping

import numpy as np

from fastslp.planning._answer import UNKNOWN, Estimate
from fastslp.planning._design import Design

# A curve counts as staying down once it has done so while the size grew by this factor.
CONFIRMATION = 4


def peak_size(rank: int, design: Design) -> int:
    """The first size whose pooled covariance has full rank. Rules that invert it are at their worst there."""
    return design.size_holding(rank + 2)


def ladder(peak: int, largest: int) -> list[int]:
    """Sizes that grow by a factor of about sqrt(2), and those around the peak."""
    steps = np.round(np.sqrt(2) ** np.arange(2 * math.log2(largest))).astype(int).tolist()
    return sorted(size for size in {*steps, peak - 1, peak, peak + 1, largest} if 1 <= size <= largest)


def last_failure(errors: Mapping[int, float], level: float) -> int:
    """The largest size that is above the level or has no fit; 0 if there is none."""
    return max((size for size, error in errors.items() if not error <= level), default=0)


def first_success(errors: Mapping[int, float], level: float) -> float:
    """The smallest of the sizes from which all meet the level; infinite if the largest does not."""
    failure = last_failure(errors, level)
    return min((size for size in errors if size > failure), default=math.inf)


def narrow(failing: int, meeting: int, meets: Callable[[int], bool]) -> int:
    """Bisects until the two sizes are neighbours."""
    while meeting - failing > 1:
        middle = (failing + meeting) // 2
        failing, meeting = (failing, middle) if meets(middle) else (middle, meeting)
    return meeting


def size_with_interval(errors: Mapping[int, Estimate], level: Estimate) -> Estimate:
    """From the curve itself, and from the edges of its band and of the level's, if that was simulated too."""
    value, low, high = ({size: error[part] for size, error in errors.items()} for part in range(3))
    return Estimate(
        first_success(value, level.value),
        last_failure(low, np.fmax(level.high, level.value)) + 1,
        first_success(high, np.fmin(level.low, level.value)),
    )


def filled_in(errors: Mapping[int, Estimate]) -> dict[int, Estimate]:
    """With every size between the known ones, on lines in 1/size."""
    known = np.array(sorted(errors))
    sizes, parts = np.arange(known[0], known[-1] + 1), np.transpose([errors[size] for size in known])
    lines = [np.interp(-1 / sizes, -1 / known, part).tolist() for part in parts]
    return dict(zip(sizes.tolist(), map(Estimate, *lines), strict=True)) | dict(errors)


def next_guess(errors: Mapping[int, Estimate], failing: int, meeting: int, level: float) -> int:
    """The size between these two at which their line meets the level. It is midway if the first has no fit."""
    if math.isnan(errors.get(failing, UNKNOWN).value):
        return (failing + meeting) // 2
    share = (errors[failing].value - level) / (errors[failing].value - errors[meeting].value)
    return min(max(round(1 / ((1 - share) / failing + share / meeting)), failing + 1), meeting - 1)
