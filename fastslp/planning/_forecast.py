"""Learning curves that agree with a pilot's cross-validated error.

Errors are handled as scores z, with error = Phi(-z). A Gaussian model whose squared mean difference is `signal` times
that of a `Geometry` has, at each size,

    z = signal * shift / (2 sqrt(signal * spread + noise))

This is the approximation for rda. An infinite ridge makes it the Euclidean rule's, and no ridge Fisher's.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, ndtr, ndtri, owens_t, softmax

from fastslp._core.arrays import Floats, Integers
from fastslp.planning._geometry import Geometry
from fastslp.results._intervals import auc_variance
from fastslp.theory._ridge import effective_ridge, spare_share
from fastslp.theory._spectrum import Spectrum

Rows = float | tuple[int, int]  # Of both classes alike, or of each.

_CELLS = 200
# The prior probability that a wide pilot has a floor. It is a judgement, as such a pilot holds little evidence on it.
_FLOOR_CHANCE = 0.25
# The weight of Hanley and McNeil's variance of an AUC, beside the Gaussian one. In backtests, theirs alone makes the
# intervals near an AUC of 1 too wide, and the Gaussian one too narrow.
_LONG_TAILS = 0.25


class _Terms(NamedTuple):
    shift: Floats
    spread: Floats
    noise: float

    def score(self, signal: Floats) -> Floats:
        return np.asarray(signal * self.shift / (2 * np.sqrt(signal * self.spread + self.noise)))

    def signal(self, score: Floats) -> Floats:
        half = 2 * score**2 * self.spread
        return np.asarray((half + np.sqrt(half**2 + 4 * (score * self.shift) ** 2 * self.noise)) / self.shift**2)


@dataclass(frozen=True)
class Family:
    """A curve for each draw of the geometry and each signal. `ridge` gives the rule's ridge at a number of rows.

    `repeats` are the rows that are worth one independent row, for a mean and for a covariance. With `has_midpoint`,
    the threshold lies midway between the sample means, and so leans towards the rarer class.
    """

    geometry: Geometry
    ridge: Callable[[float], float]
    repeats: tuple[float, float] = (1.0, 1.0)
    has_midpoint: bool = False

    def terms(self, size: Rows) -> _Terms:
        variance, dimension, squares = self.geometry
        gain, inflation, inverses = self._weighing(size)
        unit = variance.max()
        noise = inflation * (inverses.sum() * dimension @ (gain * variance / unit) ** 2)
        # To second order, a threshold that is off by a fixed amount costs what noise of that deviation does.
        lean = self.has_midpoint * np.ptp(inverses) / 2 * dimension @ (gain * variance / unit)
        return _Terms(squares @ gain / unit, inflation * squares @ (gain**2 * variance / unit) / unit, noise + lean**2)

    def shortfall(self, size: Rows, signal: Floats, probability: float, has_threshold: bool) -> Floats:
        """The share of its expected score that a fit loses at most, on this share of learning sets.

        The weights have normal noise along each axis. To second order the loss is then a normal term plus a sum of
        chi-squares, of which a threshold adds one. Its quantile comes from three cumulants (Wilson and Hilferty).
        """
        variance, dimension, squares = self.geometry
        gain, inflation, inverses = self._weighing(size)
        # In whitened units, where the mean weights are `gain` times the means' difference.
        gain, squares = gain * variance / variance.max(), signal[:, None] * squares / variance
        shift, length, axes = squares @ gain, squares @ gain**2, dimension @ gain**2
        whole = inflation * (length + inverses.sum() * axes)
        noise = np.outer(whole - length, gain**2 / axes)
        linear = np.sum(noise * squares * (1 / shift[:, None] - gain / whole[:, None]) ** 2, axis=1)
        scales, threshold = noise / (2 * whole[:, None]), has_threshold * inverses.sum() / 8
        turning = dimension * (1 - 1 / dimension.sum())  # Noise along the weights only rescales them.
        deviation = np.sqrt(linear + 2 * (scales**2 @ turning + threshold**2))
        skew = np.maximum(8 * (scales**3 @ turning + threshold**3) / deviation**3, 1e-6)
        return np.asarray(
            deviation * 2 / skew * (np.maximum(1 + skew * (ndtri(probability) - skew / 6) / 6, 0) ** 3 - 1)
        )

    def _weighing(self, size: Rows) -> tuple[Floats, float, Floats]:
        """Each axis's gain, the factor by which a learnt covariance adds noise, and 1 over each class's rows."""
        variance, dimension, squares = self.geometry
        counts = np.broadcast_to(np.asarray(size, float), 2)
        ridge, gain, slack = self.ridge(counts.sum()), np.ones_like(variance), 1.0
        n = max(counts.sum() / self.repeats[1], 3)
        if ridge == 0:
            gain, slack = variance.max() / variance, 1 - dimension.sum() / n
        elif np.isfinite(ridge):
            effective = ridge
            if np.isfinite(n):
                spectrum = Spectrum(variance, dimension, squares[0])
                effective = effective_ridge(spectrum, n - 2, ridge)
                slack = spare_share(spectrum, n - 2, ridge, effective)
            gain = (variance.max() + effective) / (variance + effective)
        return gain, (1 + 1 / n) / slack, self.repeats[0] / counts


@dataclass(frozen=True)
class Forecast:
    """Equally likely curves. `rows` is the number of independent test rows that the anchor is worth.

    What the family's score gains beyond `start` counts `gain` times.
    """

    family: Family
    signal: Floats
    rows: float
    floor: Floats | float = 0.0
    start: Floats | float = 0.0
    gain: Floats | float = 1.0

    @classmethod
    def anchored(
        cls,
        family: Family,
        size: Rows,
        error: Floats,
        tested: float,
        random: np.random.Generator,
        *,
        wide: bool = False,
        efficiency: float = 1.0,
    ) -> "Forecast":
        """Draws each geometry's signal from its posterior, given the `error` that `tested` rows showed at `size`.

        `error` has a value for each draw, as a finite number of splits leaves it in doubt. If it was found from an
        AUC, that has the variance of an error on `efficiency` times as many rows.

        The likelihood is binomial. The prior of the limit's score is half-Cauchy, so half of it is on limits over 16%.
        With many features, nearly all such classes look like noise to a pilot, so that this prior would overrule it.
        A `wide` pilot therefore gives equal weight to the same prior on the score at `size`.
        """
        here, endless = family.terms(size), family.terms(np.inf)
        rows = tested / (_dependence(here, float(np.median(error)), tested) + (1 / efficiency - 1))
        centres = np.minimum([np.max(error), np.min(error)], 0.5)
        ends = betaincinv(rows * centres + 0.5, rows * (1 - centres) + 0.5, np.array([1 - 1e-5, 1e-5]))
        first, last = np.maximum(-ndtri(ends), 1e-6)
        edges = np.linspace(first, last, _CELLS + 1)
        errors = ndtr(-(edges[1:] + edges[:-1]) / 2)[:, None]
        likelihood = rows * (error * np.log(errors) + (1 - error) * np.log1p(-errors))
        prior = -np.diff(np.arctan2(1, endless.score(here.signal(edges[:, None]))), axis=0)
        if wide:
            prior += np.diff(np.arctan(edges))[:, None]
        shares = np.cumsum(softmax(likelihood + np.log(prior), axis=0), axis=0)
        levels = (random.permutation(len(here.shift)) + 0.5) / len(here.shift)
        cells = (shares < levels).sum(axis=0)
        return cls(family, here.signal((edges[cells] + edges[cells + 1]) / 2), rows)

    def errors(self, size: Rows) -> Floats:
        scores = self.family.terms(size).score(self.signal)
        scores += (self.gain - 1) * np.maximum(scores - self.start, 0)
        return np.asarray(self.floor + (1 - 2 * self.floor) * ndtr(-scores))

    def with_gains(self, size: Rows, gain: Floats) -> "Forecast":
        return replace(self, start=self.family.terms(size).score(self.signal), gain=gain)

    def with_floors(self, size: Rows, random: np.random.Generator) -> "Forecast":
        """Gives some curves a share of rows that no size puts right, and keeps every curve's error at `size`.

        With more features than rows, a Gaussian model puts nearly all the error down to noise that more rows would
        remove. Wrong labels and outliers look the same in the pilot, and they stay.
        """
        errors = self.errors(size)
        floor = errors * random.random(errors.size) * (random.random(errors.size) < _FLOOR_CHANCE)
        signal = self.family.terms(size).signal(-ndtri((errors - floor) / (1 - 2 * floor)))
        return replace(self, signal=signal, floor=floor)


def error_like(auc_loss: Floats) -> Floats:
    """The error of the Gaussian model whose AUC is 1 less this."""
    return np.asarray(ndtr(ndtri(auc_loss) / np.sqrt(2)))


def auc_loss_like(error: Floats) -> Floats:
    return np.asarray(ndtr(ndtri(error) * np.sqrt(2)))


def auc_efficiency(error: float, units: Integers) -> float:
    """The variance of the score from this error on test rows, over that from the AUC."""
    tested = 4 / np.sum(1 / units)
    error = min((error * tested + 0.5) / (tested + 1), 0.5)
    score = -ndtri(error)
    by_error = error * (1 - error) / tested * np.exp(score**2)
    auc = float(ndtr(np.sqrt(2) * score))
    variance = _LONG_TAILS * auc_variance(auc, units) + (1 - _LONG_TAILS) * gaussian_auc_variance(auc, units)
    return float(by_error / (variance * np.exp(2 * score**2) / 2))


def gaussian_auc_variance(auc: float, units: Integers) -> float:
    """From the variance of a pair's order, and the covariance of two pairs that share a row."""
    of_pair = auc * (1 - auc)
    shared = of_pair - 2 * owens_t(ndtri(auc), 1 / np.sqrt(3))
    return float((of_pair + (units.sum() - 2) * shared) / units.prod(dtype=float))


def _dependence(terms: _Terms, error: float, tested: float) -> float:
    """The variance of a cross-validated error, over that of as many independent test rows.

    Each row also trains the rules that test the others. If noise makes up the share u of the weights' variance, that
    multiplies the variance of the held-out distance between the classes by (1 + u)^2 (1 - u/2), by the delta method.
    """
    error = min((error * tested + 0.5) / (tested + 1), 0.5)
    score = -ndtri(error)
    u = float(np.mean(terms.noise / (terms.signal(score) * terms.spread + terms.noise)))
    density = np.exp(-(score**2) / 2) / np.sqrt(2 * np.pi)
    return float(1 + ((1 + u) ** 2 * (1 - u / 2) - 1) * density**2 / (error * (1 - error)))
