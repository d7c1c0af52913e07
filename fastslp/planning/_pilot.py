"""The errors and the size that a pilot table foretells for a rule."""

import functools
import math
from collections.abc import Sequence

import numpy as np
from scipy.special import ndtr, ndtri, stdtrit

from fastslp._core.arrays import Floats
from fastslp._core.errors import InputError, listing
from fastslp._core.streams import stream_key
from fastslp.planning._answer import UNKNOWN, Answer, Estimate, Goal, Point
from fastslp.planning._forecast import Family, Forecast
from fastslp.planning._geometry import Geometry, estimate_geometry, varying_columns, within_rank
from fastslp.planning._measuring import Effort, Measured, measure
from fastslp.planning._search import peak_size
from fastslp.planning._verdict import judge
from fastslp.rules._learner import Learner
from fastslp.sources._table import TableSource
from fastslp.theory._problem import FISHER_FAMILY

DEFAULT_RULES = ("euclidean:transform=zscore", "fisher", "rda:transform=zscore")
FEWEST_ROWS = 5
_DRAWS = 1000
_DECIMALS = 4
_SHARES = (0.5, 0.1, 0.9)
# Curves are followed to this many times the pilot's size.
_HORIZON = 10_000


def check_pilot(pilot: TableSource, learners: Sequence[Learner], goal: Goal) -> None:
    if len(pilot.classes) != 2:
        raise InputError(
            f"{pilot.name} has {len(pilot.classes)} classes, and a plan needs two; "
            "pick the pair that is hardest to tell apart with --classes."
        )
    if (rows := pilot.class_sizes.min()) < FEWEST_ROWS:
        label = pilot.classes[pilot.class_sizes.argmin()]
        raise InputError(f"Class {label!r} has only {rows} of the {FEWEST_ROWS} rows that a plan needs; collect more.")
    if goal.probability is not None:
        raise InputError("A pilot foretells only the expected error; leave out probability, or give a Gaussian model.")
    for learner in learners:
        if learner.is_oracle or not (
            _is_fisher(learner) or (learner.known_as in ("euclidean", "rda") and learner.rule.transform != "whiten")
        ):
            raise InputError(
                f"A pilot cannot foretell the error of {learner}; use euclidean, fisher, pseudo-fisher or rda "
                "(not whitened, and no oracle), or measure it with curve."
            )


def anchor_size(pilot: TableSource) -> int:
    """The largest size that is measured: a tenth of the smaller class is held out."""
    return 9 * int(pilot.class_sizes.min()) // 10


def default_replicates(pilot: TableSource) -> int:
    """Enough splits that their noise is small beside the pilot's own; fewer for a table that is slow to fit."""
    work = pilot.X.size * (min(pilot.X.shape) + 50)
    return max(50, min(1000, 4 * 10**9 // work))


def pilot_answer(
    pilot: TableSource, learner: Learner, goal: Goal, sizes: Sequence[int] | None, effort: Effort
) -> Answer:
    anchor = anchor_size(pilot)
    rank = within_rank(pilot.X, pilot.y) if _is_fisher(learner) else pilot.p
    measured = functools.cache(lambda size: measure(pilot, learner, size, effort))
    if why := measured(anchor).why_no_fit:
        words = f"no fit on {anchor} rows per class of this pilot, as {_cause(pilot, learner, anchor, why)}."
        return Answer(learner, "no fit", "pilot", words)
    if _is_fisher(learner) and not 0 < rank <= 2 * anchor - 2:
        words = (
            f"this pilot cannot tell, as {anchor} rows per class give no covariance of full rank, and the error "
            "peaks before they do; use rda."
        )
        return Answer(learner, "cannot tell", "pilot", words)

    random = np.random.default_rng(stream_key(effort.seed, "plan", (anchor, anchor)) % 2**64)
    error, doubtful = float(measured(anchor).errors.mean()), _doubtful_mean(measured(anchor), anchor, effort.seed)
    family = _family(pilot, learner, rank, measured(anchor), random)
    wide = pilot.p > len(pilot.X) - 2 and not _is_fisher(learner)
    forecast = Forecast.anchored(family, anchor, doubtful, 4 / float(np.sum(1 / pilot.class_sizes)), random, wide=wide)
    if wide:
        forecast = forecast.with_floors(anchor, random)
    # What the whole pilot's luck adds to a score, it adds at the smaller sizes too.
    luck = -ndtri(forecast.errors(anchor)) - _score(doubtful, forecast.rows)

    def errors_at(size: int) -> Floats:
        if size > anchor:
            return forecast.errors(size)
        if measured(size).why_no_fit:
            return np.full(_DRAWS, np.nan)
        return np.asarray(ndtr(-_score(_doubtful_mean(measured(size), size, effort.seed), forecast.rows) - luck))

    def point(size: int) -> Point:
        spread = _spread(errors_at(size))
        if size > anchor:
            return Point(size, spread, "extrapolated")
        mean = math.nan if measured(size).why_no_fit else round(float(measured(size).errors.mean()), _DECIMALS)
        return Point(size, Estimate(mean, min(spread.low, mean), max(spread.high, mean)), "measured")

    below = _measured_sizes(anchor, rank if _is_fisher(learner) else None)
    grid = sorted({*below, *np.geomspace(anchor, _HORIZON * anchor, 80).round().astype(int).tolist()})
    limits = forecast.errors(np.inf)
    levels = np.array([goal.level(limit) for limit in limits])
    needs = _sizes_needed(np.array(grid), np.array([errors_at(size) for size in grid]), levels)
    size = _spread(needs)
    verdict, words = judge(size, _spread(limits), float(np.mean(needs < np.inf)), doubtful, forecast.rows, anchor, goal)
    reached = _spread(levels).value if verdict == "reachable" else math.nan
    points = [point(one) for one in sizes or [*below, *_larger_sizes(pilot)]]
    shown = size if verdict == "reachable" else size._replace(value=math.nan) if size.low < math.inf else UNKNOWN
    words = f"{words} Its cross-validated error is {error:.1%}."
    if wide:
        words += " With more features than rows the forecast is rough, and may be too hopeful; plan by the upper ends."
    return Answer(learner, verdict, "pilot", words, shown, reached, _spread(limits), points)


def _is_fisher(learner: Learner) -> bool:
    return learner.known_as in FISHER_FAMILY or (learner.known_as == "rda" and learner.identity["ridge"] == 0)


def _cause(pilot: TableSource, learner: Learner, anchor: int, why: str) -> str:
    if not _is_fisher(learner):
        return why
    if learner.shortfall((anchor, anchor), pilot.p):
        return f"{why}; use rda"
    flat = np.all([np.ptp(pilot.X[pilot.y == k], axis=0) == 0 for k in (0, 1)], axis=0)
    if names := [repr(pilot.features[column]) for column in np.flatnonzero(flat)]:
        listed = listing(names, 5)
        subject, them = (f"features {listed} are", "them") if names[1:] else (f"feature {listed} is", "it")
        return f"{subject} constant within the classes; drop {them}, or use pseudo-fisher"
    return f"{why}; use pseudo-fisher or rda"


def _family(pilot: TableSource, learner: Learner, rank: int, measured: Measured, random: np.random.Generator) -> Family:
    if _is_fisher(learner):
        return Family(Geometry.spherical(rank, _DRAWS), lambda _: 0.0)
    geometry = estimate_geometry(varying_columns(pilot.X, learner.rule.transform == "zscore"), pilot.y, _DRAWS, random)
    ridge = learner.identity.get("ridge", math.inf)
    if ridge != "auto":
        return Family(geometry, lambda _: float(ridge))
    # Ledoit and Wolf's ridge is the sample covariance's noise over the true one's distance from a sphere.
    anchor = anchor_size(pilot)
    return Family(geometry, lambda size: math.inf if math.isinf(measured.ridge) else measured.ridge * anchor / size)


def _doubtful_mean(measured: Measured, size: int, seed: int) -> Floats:
    """Draws of the mean error over all the pilot's splits, given those that were made. Each size has its own splits."""
    errors, random = measured.errors, np.random.default_rng([stream_key(seed, "plan", (size, size)) % 2**64, 1])
    deviates = random.permutation(_student_quantiles(errors.size - 1))
    return np.asarray(np.clip(errors.mean() + deviates * errors.std(ddof=1) / math.sqrt(errors.size), 0, 1))


@functools.lru_cache(maxsize=8)
def _student_quantiles(freedom: int) -> Floats:
    return np.asarray(stdtrit(freedom, (np.arange(_DRAWS) + 0.5) / _DRAWS))


def _score(error: Floats, rows: float) -> Floats:
    """Half a mistake is added, as a pilot without any still has a finite score."""
    return np.asarray(-ndtri((error * rows + 0.5) / (rows + 1)))


def _spread(draws: Floats) -> Estimate:
    """The median and the 80% interval, without digits that the draws cannot support."""
    return Estimate(*np.quantile(draws, _SHARES, method="inverted_cdf").round(_DECIMALS).tolist())


def _measured_sizes(anchor: int, rank: int | None) -> list[int]:
    spaced = np.geomspace(3, anchor, max(2, round(1.5 * math.log2(anchor / 3)) + 1)).round().astype(int).tolist()
    return sorted({*spaced, *([peak_size(rank)] if rank and peak_size(rank) > 3 else [])})


def _larger_sizes(pilot: TableSource) -> list[int]:
    """The next four round sizes after the pilot's own."""
    rounded = (step * 10**power for power in range(10) for step in (1, 2, 5))
    return [size for size in rounded if size > pilot.class_sizes.min()][:4]


def _sizes_needed(sizes: Floats, errors: Floats, levels: Floats) -> Floats:
    """Where each curve of `errors` [size, draw] last falls through its level, between sizes by its logarithm."""
    above, draws = ~(errors <= levels), np.arange(len(levels))
    last = len(sizes) - 1 - above[::-1].argmax(axis=0)
    after = np.minimum(last + 1, len(sizes) - 1)
    with np.errstate(all="ignore"):
        share = np.nan_to_num((errors[last, draws] - levels) / (errors[last, draws] - errors[after, draws]), nan=1)
    crossing = np.ceil(sizes[last] * (sizes[after] / sizes[last]) ** np.clip(share, 0, 1) - 1e-9)
    return np.where(above[-1], np.inf, np.where(above.any(axis=0), crossing, sizes[0]))
